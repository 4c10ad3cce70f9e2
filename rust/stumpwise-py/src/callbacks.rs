//! Python objects as the core's weak learner and exchange.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use stumpwise::{CallbackError, Exchange, Lesson, Rows, WeakLearner};

/// Has `fit(attempt, seed, rows, weights)` and `predict(attempt, is_validation)`.
pub struct Learner(pub Py<PyAny>);

impl WeakLearner for Learner {
    fn fit(&mut self, lesson: Lesson) -> Result<(), CallbackError> {
        Python::attach(|py| {
            let rows = lesson.rows.map(|rows| rows.into_pyarray(py));
            let weights = lesson.weights.map(|weights| weights.into_pyarray(py));
            self.0.call_method1(py, "fit", (lesson.attempt, lesson.seed, rows, weights))?;
            Ok(())
        })
    }

    fn predict(&mut self, attempt: usize, rows: Rows) -> Result<Vec<f64>, CallbackError> {
        let predict = |py: Python<'_>| -> PyResult<Vec<f64>> {
            let predictions =
                self.0.bind(py).call_method1("predict", (attempt, rows == Rows::Validation))?;
            Ok(predictions.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec())
        };
        Ok(Python::attach(predict)?)
    }
}

/// Has `rank` and `all_gather(message)`.
pub struct Link {
    object: Py<PyAny>,
    rank: usize,
}

impl Link {
    pub fn new(object: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { rank: object.getattr("rank")?.extract()?, object: object.unbind() })
    }
}

impl Exchange for Link {
    fn rank(&self) -> usize {
        self.rank
    }

    fn all_gather(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>, CallbackError> {
        let gather = |py: Python<'_>| -> PyResult<Vec<PyBackedBytes>> {
            self.object.bind(py).call_method1("all_gather", (message,))?.extract()
        };
        Ok(Python::attach(gather)?.iter().map(|message| message.to_vec()).collect())
    }
}

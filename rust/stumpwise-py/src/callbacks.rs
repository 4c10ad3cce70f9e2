//! Python objects in the core's two roles for outside code.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use stumpwise::{Exchange, Lesson, Rows, WeakLearner};

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Has `fit(attempt, seed, rows, weights)` and `predict(attempt, is_validation)`.
pub struct Learner(pub Py<PyAny>);

impl WeakLearner for Learner {
    fn fit(&mut self, lesson: Lesson) -> Outcome<()> {
        Python::attach(|py| {
            let (rows, weights) = (
                lesson.rows.map(|rows| rows.into_pyarray(py)),
                lesson.weights.map(|weights| weights.into_pyarray(py)),
            );
            self.0.call_method1(py, "fit", (lesson.attempt, lesson.seed, rows, weights))?;
            Ok(())
        })
    }

    fn predict(&mut self, attempt: usize, rows: Rows) -> Outcome<Vec<f64>> {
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

    fn all_gather(&mut self, message: Vec<u8>) -> Outcome<Vec<Vec<u8>>> {
        let gather = |py: Python<'_>| -> PyResult<Vec<PyBackedBytes>> {
            self.object
                .bind(py)
                .call_method1("all_gather", (PyBytes::new(py, &message),))?
                .extract()
        };
        Ok(Python::attach(gather)?.iter().map(|message| message.to_vec()).collect())
    }
}

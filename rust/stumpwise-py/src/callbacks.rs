//! Python objects as the core's weak learner, loss, scorer and exchange.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use stumpwise::{CallbackError, Exchange, Lesson, Objective, Output, Rows, Validated, WeakLearner};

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

/// A function from the targets and the scores to the gradients and the hessians, as arrays of their length.
pub struct Loss(pub Py<PyAny>);

impl Objective for Loss {
    fn derivatives(
        &self,
        targets: &[f64],
        scores: &[f64],
        gradients: &mut [f64],
        hessians: &mut [f64],
    ) -> Result<(), CallbackError> {
        Python::attach(|py| {
            let inputs = (PyArray1::from_slice(py, targets), PyArray1::from_slice(py, scores));
            let found: [PyReadonlyArray1<f64>; 2] = self.0.bind(py).call1(inputs)?.extract()?;
            gradients.copy_from_slice(found[0].as_slice()?);
            hessians.copy_from_slice(found[1].as_slice()?);
            Ok(())
        })
    }
}

/// Calls `scorer(held_out, scores, prediction, probabilities)`. A regressor has no probabilities.
pub fn score(scorer: &Py<PyAny>, rows: Validated) -> Result<f64, CallbackError> {
    let outputs = [rows.evaluate(Output::Scores)?, rows.evaluate(Output::Prediction)?];
    let probabilities = rows.evaluate(Output::Probabilities).ok();
    Python::attach(|py| {
        let held_out = rows.held_out.map(|rows| PyArray1::from_slice(py, rows));
        let [scores, prediction] = outputs.map(|output| output.into_pyarray(py));
        let probabilities = probabilities.map(|output| output.into_pyarray(py));
        Ok(scorer.bind(py).call1((held_out, scores, prediction, probabilities))?.extract()?)
    })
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

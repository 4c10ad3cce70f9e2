//! The fitted model and its stages, as Python objects.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;
use stumpwise::{Ensemble, Feature, Output, Table, Training};

use crate::arrays::{Offset, Rows};
use crate::callbacks::{Learner, Loss};
use crate::errors::{bad_json, to_python};
use crate::flat::{FlatTree, flatten};
use crate::threads::Threads;

fn output(name: &str) -> PyResult<Output> {
    Ok(match name {
        "prediction" => Output::Prediction,
        "scores" => Output::Scores,
        "probabilities" => Output::Probabilities,
        "log_probabilities" => Output::LogProbabilities,
        _ => return Err(PyValueError::new_err(format!("there is no output {name:?}"))),
    })
}

/// Bytes that give an error where they cannot grow.
struct Buffer(Vec<u8>);

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyclass(frozen, module = "stumpwise._core")]
pub struct Model(pub stumpwise::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_json(py: Python<'_>, json: &[u8]) -> PyResult<Self> {
        Threads::CALLER.run(py, || stumpwise::Model::from_json(json)).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((self.to_json(py)?,))
    }

    fn to_json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut json = Buffer(Vec::new());
        Threads::CALLER.run(py, || self.0.write_json(&mut json, &self.0.metadata))?;
        // Unlike `PyBytes::new`, this does not panic where there is no memory.
        PyBytes::new_with(py, json.0.len(), |bytes| {
            bytes.copy_from_slice(&json.0);
            Ok(())
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Threads::CALLER.run(py, || stumpwise::Model::load(path)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf, metadata: &str) -> PyResult<()> {
        let metadata = serde_json::from_str(metadata).map_err(bad_json)?;
        Threads::CALLER.run(py, || self.0.save_with_metadata(path, &metadata))
    }

    /// The fields of `stumpwise._model.fitted.Header`.
    fn header(&self) -> String {
        let model = &self.0;
        let is_plain = model.features.iter().all(|feature| *feature == Feature::default());
        json!({
            "n_features": model.features.len(),
            "n_rounds": model.rounds.len(),
            "features": (!is_plain).then_some(&model.features),
            "classes": model.classes,
            "intercept": model.intercept,
            "combine": model.combine,
            "score_factor": model.score_factor(model.rounds.len()),
            "median_weight": model.median_weight(),
            "link": format!("{:?}", model.link()),
            "probability_scale": model.probability_scale,
            "options": model.options,
            "stop_reason": model.stop_reason,
            "error_goal": model.error_goal,
            "attempts": model.attempts,
            "takes_offset": model.options.method.takes_offset(),
            "is_additive": model.options.method.is_additive(),
            "source_columns": model.source_columns,
            "metadata": model.metadata,
        })
        .to_string()
    }

    /// `ensemble` is a model file's `model` object without trees, and each round gets one of `trees`.
    #[staticmethod]
    fn from_flat_trees(ensemble: &str, trees: Vec<FlatTree>) -> PyResult<Self> {
        let mut ensemble: Ensemble = serde_json::from_str(ensemble).map_err(bad_json)?;
        let rounds = ensemble.rounds.iter_mut().zip(trees);
        rounds.for_each(|(round, tree)| round.trees.push(tree.to_tree()));
        stumpwise::Model::new(ensemble).map(Self).map_err(to_python)
    }

    fn flat_trees<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let trees = self.0.rounds.get(index).into_iter().flat_map(|round| &round.trees);
        trees.map(|tree| flatten(py, &self.0, index, tree)).collect()
    }

    fn attempts(&self) -> Vec<usize> {
        self.0.rounds.iter().map(|round| round.attempt).collect()
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.final_weights().into_pyarray(py)
    }

    fn errors<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.0.rounds.iter().map(|round| round.error))
    }

    fn history<'py>(&self, py: Python<'py>) -> Vec<(&'static str, Bound<'py, PyArray1<f64>>)> {
        self.0.history().into_iter().map(|(name, values)| (name, values.into_pyarray(py))).collect()
    }

    fn used_features(&self) -> Vec<usize> {
        self.0.used_features()
    }

    /// For the features that need over seven, the digits that print all their thresholds.
    fn threshold_digits(&self) -> BTreeMap<usize, Option<u8>> {
        let mut digits = BTreeMap::new();
        for split in self.0.splits().filter(|split| split.digits.is_some()) {
            let most = digits.entry(split.question.feature).or_default();
            *most = split.digits.max(*most);
        }
        digits
    }

    fn feature_importances<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.feature_importances().into_pyarray(py)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        table: &Bound<'py, PyAny>,
        offset: Offset<'py>,
        name: &str,
        n_jobs: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (output, work) = (output(name)?, 1 + self.0.terms.len() + self.0.rounds.len() / 4);
        let job = |table: &Table| self.0.evaluate(table, output);
        Ok(Threads::run_on_table((table, offset), n_jobs, work, job)?.into_pyarray(py))
    }

    /// Each row's leaf in every tree.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        table: &Bound<'py, PyAny>,
        n_jobs: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let job = |table: &Table| self.0.apply(table);
        Ok(Threads::run_on_table((table, None), n_jobs, self.0.rounds.len(), job)?.into_pyarray(py))
    }

    /// Each row's leaf in one tree.
    fn leaves<'py>(
        &self,
        py: Python<'py>,
        table: &Bound<'py, PyAny>,
        round: usize,
        tree: usize,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let job = |table: &Table| self.0.leaves(table, round, tree);
        Ok(Threads::run_on_table((table, None), Some(1), 0, job)?.into_pyarray(py))
    }

    fn row_weights<'py>(
        &self,
        py: Python<'py>,
        rows: &Bound<'py, PyAny>,
        n_rounds: usize,
        learner: Option<Py<PyAny>>,
        loss: Option<Py<PyAny>>,
        n_jobs: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (rows, mut learner) = (Rows::borrow(rows)?, learner.map(Learner));
        let table = rows.table()?;
        let work = table.as_ref().map_or(0, Table::n_stored);
        let replay = Training::replay(&self.0, rows.examples(table)?);
        let replay = learner.iter_mut().fold(replay, |replay, learner| replay.learner(learner));
        let replay = loss.map(Loss).into_iter().fold(replay, Training::objective);
        Ok(Threads::new(py, n_jobs, work)?
            .run(py, || replay.row_weights(n_rounds))?
            .into_pyarray(py))
    }

    fn truncate(&self, py: Python<'_>, n_rounds: usize) -> PyResult<Self> {
        Threads::CALLER.run(py, || self.0.truncate(n_rounds)).map(Self)
    }

    fn compact(&self, py: Python<'_>) -> PyResult<Self> {
        Threads::CALLER.run(py, || self.0.compact()).map(Self)
    }
}

#[pyclass(module = "stumpwise._core")]
pub struct Stages {
    model: Py<Model>,
    stages: stumpwise::Stages,
}

#[pymethods]
impl Stages {
    #[new]
    fn new(model: Py<Model>, n_rows: usize) -> PyResult<Self> {
        let stages = stumpwise::Stages::new(&model.get().0, n_rows).map_err(to_python)?;
        Ok(Self { stages, model })
    }

    fn add_trees<'py>(&mut self, table: &Bound<'py, PyAny>, offset: Offset<'py>) -> PyResult<()> {
        let job = |table: &Table| self.stages.add_trees(&self.model.get().0, table);
        Threads::run_on_table((table, offset), Some(1), 0, job)
    }

    fn add_predictions(
        &mut self,
        py: Python<'_>,
        predictions: PyReadonlyArray1<f64>,
    ) -> PyResult<()> {
        let predictions = predictions.as_slice()?;
        Threads::CALLER.run(py, || self.stages.add_predictions(&self.model.get().0, predictions))
    }

    fn evaluate<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let output = output(name)?;
        let values = Threads::CALLER.run(py, || self.stages.evaluate(&self.model.get().0, output));
        Ok(values?.into_pyarray(py))
    }
}

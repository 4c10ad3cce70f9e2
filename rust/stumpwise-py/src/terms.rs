//! An additive model's terms, as arrays.

use numpy::{IntoPyArray, PyArray1, PyArray3, PyArrayDyn, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stumpwise::{Axis, Bins, Card, Table, Term};

use crate::arrays::Offset;
use crate::model::Model;
use crate::threads::Threads;

/// The fields of `stumpwise._model.terms.Axis`.
fn describe_axis<'py>(py: Python<'py>, axis: &Axis) -> PyResult<Bound<'py, PyAny>> {
    let (thresholds, range, steps) = match &axis.bins {
        Bins::Intervals { thresholds, range } => (&thresholds[..], Some(*range), &[][..]),
        Bins::Levels(steps) => (&[][..], None, &steps[..]),
    };
    let fields = (
        axis.feature,
        axis.n_steps(),
        PyArray1::from_slice(py, thresholds),
        range,
        PyArray1::from_slice(py, steps),
        axis.has_others,
    );
    Ok(fields.into_pyobject(py)?.into_any())
}

/// For each term, the fields of `stumpwise._model.terms.Term`.
#[pyfunction]
pub fn terms<'py>(py: Python<'py>, model: &Model) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let describe = |term: &Term| {
        let out = PyDict::new(py);
        out.set_item(
            "axes",
            term.axes.iter().map(|axis| describe_axis(py, axis)).collect::<PyResult<Vec<_>>>()?,
        )?;
        out.set_item("scores", PyArray1::from_slice(py, &term.scores))?;
        out.set_item("rows", PyArray1::from_iter(py, term.rows.iter().map(|&rows| rows as isize)))?;
        out.set_item("spread", PyArray1::from_slice(py, &term.spread))?;
        out.set_item("event_rates", PyArray1::from_slice(py, &term.event_rates))?;
        out.set_item("importance", term.importance())?;
        Ok(out)
    };
    model.0.terms.iter().map(describe).collect()
}

#[pyfunction]
pub fn term_scores<'py>(
    py: Python<'py>,
    model: &Model,
    table: &Bound<'py, PyAny>,
    offset: Offset<'py>,
    n_jobs: Option<isize>,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let job = |table: &Table| model.0.term_scores(table);
    Ok(Threads::run_on_table((table, offset), n_jobs, model.0.terms.len(), job)?.into_pyarray(py))
}

#[pyfunction]
pub fn drop_terms(py: Python<'_>, model: &Model, indices: Vec<usize>) -> PyResult<Model> {
    Threads::CALLER.run(py, || model.0.drop_terms(&indices)).map(Model)
}

#[pyfunction]
pub fn replace_term_scores(
    py: Python<'_>,
    model: &Model,
    index: usize,
    scores: PyReadonlyArray1<f64>,
) -> PyResult<Model> {
    let scores = scores.as_array().to_vec();
    Threads::CALLER.run(py, || model.0.replace_term_scores(index, scores)).map(Model)
}

/// The points of a scorecard's whole `scores` or, unless `are_totals`, of its terms' scores.
#[pyfunction]
pub fn points<'py>(
    py: Python<'py>,
    model: &Model,
    scores: PyReadonlyArrayDyn<f64>,
    are_totals: bool,
) -> PyResult<Bound<'py, PyArrayDyn<i64>>> {
    let card = model
        .0
        .options
        .method
        .card()
        .ok_or_else(|| PyValueError::new_err("only a scorecard has points"))?;
    let convert = if are_totals { Card::total } else { Card::points };
    Ok(scores.as_array().mapv(|score| convert(&card, score)).into_pyarray(py))
}

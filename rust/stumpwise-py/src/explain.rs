//! A model's margins, contributions and shape functions, as arrays.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use stumpwise::Table;

use crate::arrays::Offset;
use crate::model::Model;
use crate::threads::Threads;

/// The fields of `stumpwise._model.shapes.Shape`.
type Shape<'py> =
    (usize, Vec<f64>, Bound<'py, PyArray2<f64>>, Option<Vec<usize>>, Option<[f64; 2]>);

#[pyfunction]
pub fn margins<'py>(
    py: Python<'py>,
    model: &Model,
    scores: PyReadonlyArray2<f64>,
    classes: PyReadonlyArray1<u32>,
    n_rounds: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (scores, classes) = (scores.as_array(), classes.as_slice()?);
    let margins =
        Threads::CALLER.run(py, || model.0.margins_from_scores(scores, classes, n_rounds));
    Ok(margins?.into_pyarray(py))
}

#[pyfunction]
pub fn contributions<'py>(
    py: Python<'py>,
    model: &Model,
    table: &Bound<'py, PyAny>,
    offset: Offset<'py>,
    n_jobs: Option<isize>,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let work = model.0.features.len() + model.0.rounds.len() + model.0.terms.len();
    let job = |table: &Table| model.0.contributions(table);
    Ok(Threads::run_on_table((table, offset), n_jobs, work, job)?.into_pyarray(py))
}

#[pyfunction]
pub fn shape_functions<'py>(
    py: Python<'py>,
    model: &Model,
) -> PyResult<(Vec<f64>, Vec<Shape<'py>>)> {
    let found = Threads::CALLER.run(py, || model.0.shape_functions())?;
    let convert = |shape: stumpwise::Shape| {
        (shape.feature, shape.thresholds, shape.scores.into_pyarray(py), shape.rows, shape.range)
    };
    Ok((found.bias, found.shapes.into_iter().map(convert).collect()))
}

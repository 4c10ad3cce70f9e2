//! A model's margins, contributions and shape functions, as arrays.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Input, Offset};
use crate::model::Model;
use crate::threads::Threads;

/// A feature's index, its thresholds, and its scores at each step.
type Shape<'py> = (usize, Vec<f64>, Bound<'py, PyArray2<f64>>);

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
    let input = Input::borrow(table, offset)?;
    let table = input.table()?;
    let work = table.n_rows() * (table.n_columns() + model.0.rounds.len());
    Ok(Threads::new(py, n_jobs, work)?.run(py, || model.0.contributions(&table))?.into_pyarray(py))
}

#[pyfunction]
pub fn shape_functions<'py>(
    py: Python<'py>,
    model: &Model,
) -> PyResult<(Vec<f64>, Vec<Shape<'py>>)> {
    let found = Threads::CALLER.run(py, || model.0.shape_functions())?;
    let convert =
        |shape: stumpwise::Shape| (shape.feature, shape.thresholds, shape.scores.into_pyarray(py));
    Ok((found.bias, found.shapes.into_iter().map(convert).collect()))
}

//! One column of a table that is stored column by column.

use ndarray::{ArrayView1, Axis};

use super::dense::{Source, Value};
use super::sparse::{Compressed, Index, Lines};
use crate::util::Result;

/// One borrowed column, for [`Table::from_columns`](crate::Table::from_columns).
pub struct Column<'a> {
    pub(super) n_rows: Option<usize>,
    pub(super) cells: Cells<'a>,
}

pub(super) enum Cells<'a> {
    Missing,
    Dense(Box<dyn Source + 'a>),
    Sparse(Box<dyn Lines + 'a>),
}

impl<'a> Column<'a> {
    /// Borrows a slice or a one-dimensional view.
    pub fn new<T: Value>(values: impl Into<ArrayView1<'a, T>>) -> Self {
        let values = values.into();
        let n_rows = Some(values.len());
        Self { n_rows, cells: Cells::Dense(Box::new(values.insert_axis(Axis(1)))) }
    }

    /// Borrows the `values` of some `rows`, which must ascend. All others have the value `fill`.
    pub fn sparse<I: Index, T: Value>(
        n_rows: usize,
        rows: &'a [I],
        values: &'a [T],
        fill: f64,
    ) -> Result<Self> {
        let line = Compressed::new(n_rows, vec![0, rows.len()].into(), (rows, values), fill)?;
        Ok(Self { n_rows: Some(n_rows), cells: Cells::Sparse(Box::new(line)) })
    }

    /// A column whose values are all missing. Use it for those that a model does not read.
    pub fn missing() -> Self {
        Self { n_rows: None, cells: Cells::Missing }
    }
}

//! A table that borrows its numbers, in whatever type and layout the caller has them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayView2;

use super::column::{Cells, Column};
use super::dense::{NEIGHBOURS, Source, Stack, Value};
use super::feature::Feature;
use super::offset::check_offset;
use super::recoding::Recoding;
use super::sparse::{Compressed, Index, Lines};
use crate::util::{Error, MAX_COLUMNS, MAX_ROWS, Result, ensure};

enum Storage<'a> {
    Dense(Box<dyn Source + 'a>),
    Columns(Vec<Column<'a>>),
    SparseColumns(Box<dyn Lines + 'a>),
    SparseRows(Box<dyn Lines + 'a>),
}

/// Rows and columns of borrowed numbers. NaN is a missing value, and ±∞ are ordinary ones.
///
/// ```
/// use stumpwise::{Column, Feature, Table};
///
/// let (age, town) = ([31.0f32, f32::NAN, 58.0], [1u8, 0, 1]);
/// let table = Table::from_columns(vec![Column::new(&age[..]), Column::new(&town[..])])?
///     .with_features(vec![Feature::number("age"), Feature::category("town", ["Ely", "Rye"])])?;
/// assert_eq!((table.n_rows(), table.n_columns()), (3, 2));
/// # Ok::<(), stumpwise::Error>(())
/// ```
#[derive(Clone)]
pub struct Table<'a> {
    n_rows: usize,
    n_columns: usize,
    storage: Arc<Storage<'a>>,
    features: Option<Arc<[Feature]>>,
    /// An entry for each column up to the last that is recoded.
    recodings: Arc<[Option<Recoding>]>,
    offset: Option<&'a [f64]>,
}

impl<'a> Table<'a> {
    fn new(n_rows: usize, n_columns: usize, storage: Storage<'a>) -> Result<Self> {
        ensure!(
            n_rows <= MAX_ROWS,
            "X has {n_rows} rows, over the limit of {MAX_ROWS}; use a sample of them"
        );
        ensure!(
            n_columns <= MAX_COLUMNS,
            "X has {n_columns} columns, over the limit of {MAX_COLUMNS}; drop or hash some"
        );
        let (storage, recodings) = (Arc::new(storage), Arc::default());
        Ok(Self { n_rows, n_columns, storage, features: None, recodings, offset: None })
    }

    /// Borrows a matrix of any memory order.
    pub fn from_array<T: Value>(values: ArrayView2<'a, T>) -> Result<Self> {
        Self::new(values.nrows(), values.ncols(), Storage::Dense(Box::new(values)))
    }

    /// Borrows matrices as one, each below the last.
    pub fn from_blocks<T: Value>(blocks: &[ArrayView2<'a, T>]) -> Result<Self> {
        let (n_columns, mut n_rows) = (blocks.first().map_or(0, ArrayView2::ncols), 0usize);
        let mut stack = Stack(Vec::new());
        for (index, &block) in blocks.iter().enumerate() {
            let width = block.ncols();
            ensure!(
                width == n_columns,
                "block {index} has {width} columns, but the first has {n_columns}"
            );
            stack.0.push((n_rows, Box::new(block)));
            n_rows = n_rows.saturating_add(block.nrows());
        }
        Self::new(n_rows, n_columns, Storage::Dense(Box::new(stack)))
    }

    /// Borrows rows of `n_columns` values, laid one after another.
    pub fn from_rows<T: Value>(values: &'a [T], n_columns: usize) -> Result<Self> {
        let (length, n_rows) = (values.len(), values.len().checked_div(n_columns).unwrap_or(0));
        match ArrayView2::from_shape((n_rows, n_columns), values) {
            Ok(view) if view.len() == length => Self::from_array(view),
            _ => {
                Err(Error::Input(format!("{length} values do not make whole rows of {n_columns}")))
            }
        }
    }

    /// Borrows separate columns, which may differ in type.
    pub fn from_columns(columns: Vec<Column<'a>>) -> Result<Self> {
        let mut lengths = columns.iter().enumerate().filter_map(|(i, c)| Some((i, c.n_rows?)));
        let first = lengths.next();
        ensure!(
            first.is_some() || columns.is_empty(),
            "every column is Column::missing, so the rows cannot be counted; give one with values"
        );
        let n_rows = first.map_or(0, |(_, length)| length);
        for (index, length) in lengths {
            ensure!(
                length == n_rows,
                "column {index} has {length} rows, but the first has {n_rows}"
            );
        }
        Self::new(n_rows, columns.len(), Storage::Columns(columns))
    }

    /// Borrows a compressed sparse column matrix, the faster sparse layout for training.
    ///
    /// Column `j` holds `values[starts[j]..starts[j + 1]]`, at rows that must ascend.
    pub fn from_csc<I: Index, T: Value>(
        n_rows: usize,
        starts: &'a [I],
        rows: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        let lines = Compressed::new(n_rows, starts.into(), (rows, values), 0.0)?;
        Self::new(n_rows, starts.len() - 1, Storage::SparseColumns(Box::new(lines)))
    }

    /// Borrows a compressed sparse row matrix, laid out like [`Table::from_csc`] but by rows.
    pub fn from_csr<I: Index, T: Value>(
        n_columns: usize,
        starts: &'a [I],
        columns: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        let lines = Compressed::new(n_columns, starts.into(), (columns, values), 0.0)?;
        Self::new(starts.len() - 1, n_columns, Storage::SparseRows(Box::new(lines)))
    }

    /// Names the columns, and says which are categories.
    ///
    /// A fitted model checks such a table's names, and matches its levels by value. Without
    /// features, the codes must be those of the model's own.
    pub fn with_features(mut self, features: Vec<Feature>) -> Result<Self> {
        let (given, needed) = (features.len(), self.n_columns);
        ensure!(given == needed, "{given} features describe {needed} columns; give one for each");
        self.features = Some(features.into());
        Ok(self)
    }

    /// Starts each row's scores at its offset, such as the log of an exposure, or another model's scores.
    ///
    /// There is one for each row or, with more than two classes, one for each class, row by row. It
    /// counts in fitting and in predicting, for the methods that [take one](crate::Method::takes_offset).
    pub fn with_offset(self, offset: &'a [f64]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub(crate) fn has_offset(&self) -> bool {
        self.offset.is_some()
    }

    /// The offset, or nothing. Messages add `suffix` to its name.
    pub(crate) fn checked_offset(&self, n_scores: usize, suffix: &str) -> Result<&'a [f64]> {
        self.offset.map_or(Ok(&[]), |offset| check_offset(offset, [self.n_rows, n_scores], suffix))
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The number of values stored: every cell, or a sparse table's non-zeros.
    pub fn n_stored(&self) -> usize {
        match &*self.storage {
            Storage::SparseColumns(lines) | Storage::SparseRows(lines) => lines.n_stored(),
            Storage::Columns(_) => {
                let stored = |column| self.sparse_column(column).map(|own| own.0.n_stored());
                (0..self.n_columns).map(|column| stored(column).unwrap_or(self.n_rows)).sum()
            }
            Storage::Dense(_) => self.n_rows.saturating_mul(self.n_columns),
        }
    }

    pub(crate) fn features(&self) -> Option<&[Feature]> {
        self.features.as_deref()
    }

    /// The same table, with its categories read as a model codes them.
    pub(crate) fn recoded(&self, recodings: Arc<[Option<Recoding>]>) -> Self {
        Self { recodings, features: None, ..self.clone() }
    }

    /// The table as a model with these features reads it.
    pub(crate) fn for_model(&self, trained: &[Feature]) -> Result<Cow<'_, Self>> {
        let Some(given) = self.features() else { return Ok(Cow::Borrowed(self)) };
        let recodings = Recoding::for_model(given, trained)?.into_iter();
        Ok(Cow::Owned(
            self.recoded(recodings.map(|own| own.map(Recoding::marking_unknown)).collect()),
        ))
    }

    fn recoding(&self, column: usize) -> Option<&Recoding> {
        self.recodings.get(column)?.as_ref()
    }

    /// The lines that hold a sparse column, and which of them it is.
    pub(crate) fn sparse_column(&self, column: usize) -> Option<(&dyn Lines, usize)> {
        match &*self.storage {
            Storage::SparseColumns(lines) => Some((&**lines, column)),
            Storage::Columns(columns) if let Cells::Sparse(line) = &columns[column].cells => {
                Some((&**line, 0))
            }
            _ => None,
        }
    }

    pub(crate) fn sparse_rows(&self) -> Option<&dyn Lines> {
        match &*self.storage {
            Storage::SparseRows(lines) if self.recodings.is_empty() => Some(&**lines),
            _ => None,
        }
    }

    /// The same table, copied to columns if it is stored by sparse rows.
    pub(crate) fn by_columns(&self) -> Self {
        let Storage::SparseRows(lines) = &*self.storage else { return self.clone() };
        let lines = Compressed::transpose(&**lines, self.n_rows, self.n_columns);
        Self { storage: Arc::new(Storage::SparseColumns(Box::new(lines))), ..self.clone() }
    }

    /// Fills `out` with the column's values from row `start` on.
    pub(crate) fn read(&self, column: usize, start: usize, out: &mut [f64]) {
        match &*self.storage {
            Storage::Dense(source) => source.read(column, start, out),
            Storage::Columns(columns) => match &columns[column].cells {
                Cells::Dense(source) => source.read(0, start, out),
                Cells::Sparse(line) => line.read(0, start, out),
                Cells::Missing => out.fill(f64::NAN),
            },
            Storage::SparseColumns(lines) => lines.read(column, start, out),
            Storage::SparseRows(lines) => {
                out.iter_mut().zip(start..).for_each(|(out, row)| *out = lines.get(row, column));
            }
        }
        self.recoding(column).inspect(|recoding| recoding.apply(out));
    }

    /// Starts each of `tiles` with some rows of one of `columns`, which ascend.
    pub(crate) fn read_columns<const N: usize>(
        &self,
        columns: &[usize],
        rows: Range<usize>,
        tiles: &mut [[f64; N]],
    ) {
        if let (Storage::Dense(source), &[first, .., last], Some(tiles)) =
            (&*self.storage, columns, tiles.first_chunk_mut::<NEIGHBOURS>())
            && [columns.len(), last + 1 - first] == [NEIGHBOURS; 2]
            && self.recodings.is_empty()
            && let tiles = tiles.each_mut().map(|tile| &mut tile[..rows.len()])
            && source.read_across(first, rows.start, tiles)
        {
            return;
        }
        for (&column, tile) in columns.iter().zip(tiles) {
            self.read(column, rows.start, &mut tile[..rows.len()]);
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let mut value = [match &*self.storage {
            Storage::Dense(source) => source.get(row, column),
            Storage::Columns(columns) => match &columns[column].cells {
                Cells::Dense(source) => source.get(row, 0),
                Cells::Sparse(line) => line.get(0, row),
                Cells::Missing => f64::NAN,
            },
            Storage::SparseColumns(lines) => lines.get(column, row),
            Storage::SparseRows(lines) => lines.get(row, column),
        }];
        self.recoding(column).inspect(|recoding| recoding.apply(&mut value));
        value[0]
    }

    pub(crate) fn gather(&self, column: usize, rows: &[u32]) -> Vec<f64> {
        let mut values = match &*self.storage {
            Storage::Dense(source) => source.gather(column, rows),
            Storage::Columns(columns) if let Cells::Dense(source) = &columns[column].cells => {
                source.gather(0, rows)
            }
            _ => return rows.iter().map(|&row| self.get(row as usize, column)).collect(),
        };
        self.recoding(column).inspect(|recoding| recoding.apply(&mut values));
        values
    }
}

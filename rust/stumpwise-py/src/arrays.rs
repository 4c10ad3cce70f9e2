//! Borrows NumPy's buffers as the core's tables and examples.

use numpy::{
    PyArrayDescrMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyMemoryView, PyTuple};
use stumpwise::{ClassWeight, Column, Examples, Table, Target};

use crate::errors::to_python;

/// An array of any of the element types that the core reads.
macro_rules! any_dtype {
    ($($variant:ident: $element:ty = $kind:literal),*) => {
        pub enum Matrix<'py> { $($variant(PyReadonlyArray2<'py, $element>)),* }
        pub enum Vector<'py> { $($variant(PyReadonlyArray1<'py, $element>)),* }

        impl<'py> Matrix<'py> {
            fn borrow(array: &Bound<'py, PyAny>) -> PyResult<Self> {
                let dtype = dtype_of(array)?;
                $(if dtype == ($kind, size_of::<$element>()) { return Ok(Self::$variant(array.extract()?)); })*
                Err(unknown_dtype())
            }

            fn table(&self) -> stumpwise::Result<Table<'_>> {
                match self { $(Self::$variant(array) => Table::from_array(array.as_array())),* }
            }

            fn stack(blocks: &[Self]) -> PyResult<stumpwise::Result<Table<'_>>> {
                $(let views = blocks.iter().map(|block| match block {
                    Self::$variant(array) => Some(array.as_array()),
                    _ => None,
                });
                if let Some(views) = views.collect::<Option<Vec<_>>>() { return Ok(Table::from_blocks(&views)); })*
                Err(unknown_dtype())
            }
        }

        impl<'py> Vector<'py> {
            fn borrow(array: &Bound<'py, PyAny>) -> PyResult<Self> {
                let dtype = dtype_of(array)?;
                $(if dtype == ($kind, size_of::<$element>()) { return Ok(Self::$variant(array.extract()?)); })*
                Err(unknown_dtype())
            }

            fn column(&self) -> Column<'_> {
                match self { $(Self::$variant(array) => Column::new(array.as_array())),* }
            }

            fn sparse_column<'a>(&'a self, n_rows: usize, rows: &'a [i32], fill: f64) -> PyResult<Column<'a>> {
                match self { $(Self::$variant(array) => Column::sparse(n_rows, rows, array.as_slice()?, fill)),* }
                    .map_err(to_python)
            }
        }
    };
}
any_dtype!(F32: f32 = b'f', F64: f64 = b'f', I8: i8 = b'i', I16: i16 = b'i', I32: i32 = b'i', I64: i64 = b'i', U8: u8 = b'u', U16: u16 = b'u', U32: u32 = b'u');

fn dtype_of(array: &Bound<'_, PyAny>) -> PyResult<(u8, usize)> {
    let dtype = array.cast::<PyUntypedArray>()?.dtype();
    Ok((dtype.kind(), dtype.itemsize()))
}

fn unknown_dtype() -> PyErr {
    PyTypeError::new_err("the core cannot read an array of this dtype")
}

/// A column of a frame: None, an array, or a `stumpwise._data.table.SparseColumn`.
enum FrameColumn<'py> {
    Unread,
    Dense(Vector<'py>),
    Sparse { n_rows: usize, rows: PyReadonlyArray1<'py, i32>, values: Vector<'py>, fill: f64 },
}

impl<'py> FrameColumn<'py> {
    /// Each array goes through `own` first.
    fn borrow(
        column: Bound<'py, PyAny>,
        own: impl Fn(Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        if column.is_none() {
            Ok(Self::Unread)
        } else if column.is_instance_of::<PyTuple>() {
            let (n_rows, rows, values, fill) = column.extract()?;
            let (rows, values) = (own(rows)?.extract()?, Vector::borrow(&own(values)?)?);
            Ok(Self::Sparse { n_rows, rows, values, fill })
        } else {
            Ok(Self::Dense(Vector::borrow(&own(column)?)?))
        }
    }

    fn column(&self) -> PyResult<Column<'_>> {
        match self {
            Self::Unread => Ok(Column::missing()),
            Self::Dense(values) => Ok(values.column()),
            Self::Sparse { n_rows, rows, values, fill } => {
                values.sparse_column(*n_rows, rows.as_slice()?, *fill)
            }
        }
    }
}

/// The same memory, as an array that is no view of another.
///
/// rust-numpy compares each borrow with all others of the same base array, which for the columns of
/// one pandas block takes quadratic time.
fn without_base(array: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    static ASARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    ASARRAY.import(array.py(), "numpy", "asarray")?.call1((PyMemoryView::from(&array)?,))
}

/// The forms of `stumpwise._data.table.Table`, and `RowBlocks`.
enum Buffers<'py> {
    Dense(Matrix<'py>),
    Blocks(Vec<Matrix<'py>>),
    Columns(Vec<FrameColumn<'py>>),
    Sparse { by_columns: bool, n_places: usize, parts: [Vector<'py>; 3] },
}

impl<'py> Buffers<'py> {
    fn borrow(table: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(columns) = table.cast::<PyList>() {
            const FEW_COLUMNS: usize = 500;
            let own =
                |array| if columns.len() > FEW_COLUMNS { without_base(array) } else { Ok(array) };
            let columns = columns.iter().map(|column| FrameColumn::borrow(column, own));
            Ok(Self::Columns(columns.collect::<PyResult<_>>()?))
        } else if let Ok(blocks) = table.cast::<PyTuple>()
            && blocks.get_item(0)?.cast::<PyUntypedArray>().is_ok()
        {
            blocks
                .iter()
                .map(|block| Matrix::borrow(&block))
                .collect::<Result<_, _>>()
                .map(Self::Blocks)
        } else if let Ok(sparse) = table.cast::<PyTuple>() {
            let by_columns = sparse.get_item(0)?.eq("csc")?;
            let part = |index: usize| Vector::borrow(&sparse.get_item(index)?);
            let n_places = sparse.get_item(if by_columns { 1 } else { 2 })?.extract()?;
            Ok(Self::Sparse { by_columns, n_places, parts: [part(3)?, part(4)?, part(5)?] })
        } else {
            Ok(Self::Dense(Matrix::borrow(table)?))
        }
    }

    fn table(&self) -> PyResult<Table<'_>> {
        macro_rules! sparse {
            ($by_columns:expr, $n_places:expr, $parts:expr, $($index:ident $value:ident),*) => {
                match $parts {
                    $([Vector::$index(starts), Vector::$index(places), Vector::$value(values)] => {
                        let make = if $by_columns { Table::from_csc } else { Table::from_csr };
                        make($n_places, starts.as_slice()?, places.as_slice()?, values.as_slice()?)
                    })*
                    _ => return Err(unknown_dtype()),
                }
            };
        }
        let table = match self {
            Self::Dense(matrix) => matrix.table(),
            Self::Blocks(blocks) => Matrix::stack(blocks)?,
            Self::Columns(columns) => Table::from_columns(
                columns.iter().map(FrameColumn::column).collect::<PyResult<_>>()?,
            ),
            Self::Sparse { by_columns, n_places, parts } => {
                sparse!(*by_columns, *n_places, parts, I32 F32, I32 F64, I64 F32, I64 F64)
            }
        };
        table.map_err(to_python)
    }
}

pub type Offset<'py> = Option<PyReadonlyArray1<'py, f64>>;

/// X, with its offset.
pub struct Input<'py>(Buffers<'py>, Offset<'py>);

impl<'py> Input<'py> {
    pub fn borrow(table: &Bound<'py, PyAny>, offset: Offset<'py>) -> PyResult<Self> {
        Ok(Self(Buffers::borrow(table)?, offset))
    }

    pub fn table(&self) -> PyResult<Table<'_>> {
        let offset = self.1.as_ref().map(|offset| offset.as_slice()).transpose()?;
        Ok(offset.into_iter().fold(self.0.table()?, Table::with_offset))
    }
}

/// A `stumpwise._data.dataset.Dataset`.
pub struct Rows<'py> {
    input: Option<Input<'py>>,
    target: Vector<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    class_weight: Option<ClassWeight>,
}

impl<'py> Rows<'py> {
    pub fn borrow(rows: &Bound<'py, PyAny>) -> PyResult<Self> {
        type Any<'py> = Option<Bound<'py, PyAny>>;
        let (table, target, weights, class_weight, _, offset): (
            Any,
            Bound<PyAny>,
            _,
            Any,
            Any,
            Offset,
        ) = rows.extract()?;
        let by_class = |given: Bound<PyAny>| {
            given.extract().map_or(ClassWeight::Balanced, ClassWeight::Factors)
        };
        Ok(Self {
            input: table.as_ref().map(|table| Input::borrow(table, offset)).transpose()?,
            target: Vector::borrow(&target)?,
            weights,
            class_weight: class_weight.map(by_class),
        })
    }

    pub fn table(&self) -> PyResult<Option<Table<'_>>> {
        self.input.as_ref().map(Input::table).transpose()
    }

    pub fn examples<'a>(&'a self, table: Option<Table<'a>>) -> PyResult<Examples<'a>> {
        let target = match &self.target {
            Vector::U32(classes) => Target::Classes(classes.as_slice()?),
            Vector::F64(values) => Target::Values(values.as_slice()?),
            _ => return Err(unknown_dtype()),
        };
        let mut examples =
            table.map_or(Examples::without_table(target), |table| Examples::new(&table, target));
        if let Some(weights) = &self.weights {
            examples = examples.weighted(weights.as_slice()?);
        }
        Ok(self.class_weight.clone().into_iter().fold(examples, Examples::class_weighted))
    }
}

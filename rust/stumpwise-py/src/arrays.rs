//! Borrows NumPy's buffers as the core's tables and examples.

use numpy::{
    PyArrayDescrMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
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

/// The forms of `stumpwise._data.table.Table`, and `RowBlocks`.
pub enum Buffers<'py> {
    Dense(Matrix<'py>),
    Blocks(Vec<Matrix<'py>>),
    Columns(Vec<Option<Vector<'py>>>),
    Sparse { by_columns: bool, n_places: usize, parts: [Vector<'py>; 3] },
}

impl<'py> Buffers<'py> {
    pub fn borrow(table: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(columns) = table.cast::<PyList>() {
            let column = |column: Bound<'py, PyAny>| {
                (!column.is_none()).then(|| Vector::borrow(&column)).transpose()
            };
            Ok(Self::Columns(columns.iter().map(column).collect::<PyResult<_>>()?))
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

    pub fn table(&self) -> PyResult<Table<'_>> {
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
            Self::Columns(columns) => {
                let columns = columns.iter().map(|column| column.as_ref().map(Vector::column));
                Table::from_columns(
                    columns.map(|own| own.unwrap_or_else(Column::missing)).collect(),
                )
            }
            Self::Sparse { by_columns, n_places, parts } => {
                sparse!(*by_columns, *n_places, parts, I32 F32, I32 F64, I64 F32, I64 F64)
            }
        };
        table.map_err(to_python)
    }
}

/// A `stumpwise._data.dataset.Dataset`.
pub struct Rows<'py> {
    pub buffers: Option<Buffers<'py>>,
    target: Vector<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    class_weight: Option<ClassWeight>,
}

impl<'py> Rows<'py> {
    pub fn borrow(rows: &Bound<'py, PyAny>) -> PyResult<Self> {
        type Any<'py> = Option<Bound<'py, PyAny>>;
        let (table, target, weights, class_weight, _): (Any, Bound<PyAny>, _, Any, Any) =
            rows.extract()?;
        let by_class = |given: Bound<PyAny>| {
            given.extract().map_or(ClassWeight::Balanced, ClassWeight::Factors)
        };
        Ok(Self {
            buffers: table.as_ref().map(Buffers::borrow).transpose()?,
            target: Vector::borrow(&target)?,
            weights,
            class_weight: class_weight.map(by_class),
        })
    }

    pub fn table(&self) -> PyResult<Option<Table<'_>>> {
        self.buffers.as_ref().map(Buffers::table).transpose()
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

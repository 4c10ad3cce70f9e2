//! The core's errors as Python's.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use stumpwise::Error;

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Io(cause) => cause.into(),
        Error::Memory { .. } => PyMemoryError::new_err(error.to_string()),
        // An exception from Python code that the core called comes through as it was.
        Error::Callback(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn bad_json(cause: serde_json::Error) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

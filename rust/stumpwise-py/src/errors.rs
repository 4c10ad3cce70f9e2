//! The core's errors as Python's.

use std::any::Any;
use std::io;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use stumpwise::Error;

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Io(cause) => os_error(cause),
        Error::Memory { .. } => PyMemoryError::new_err(error.to_string()),
        // An exception from Python code that the core called comes through as it was.
        Error::Callback(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Given its number, OSError chooses its own subclass. On Windows it takes that from the last argument.
fn os_error(cause: io::Error) -> PyErr {
    let Some(number) = cause.raw_os_error() else { return cause.into() };
    let text = cause.to_string().replace(&format!(" (os error {number})"), "");
    PyOSError::new_err((number, text, None::<String>, number))
}

pub fn bad_json(cause: serde_json::Error) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Keeps a panic's report for its exception, in place of printing it. Other extensions have their own hook.
pub fn record_panics() {
    std::panic::set_hook(Box::new(|panic| {
        *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()
    }));
}

/// PyO3's own exception for a panic would slip past `except Exception`.
pub fn from_panic(_: Box<dyn Any + Send>) -> PyErr {
    let report = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).replace('\n', " ");
    PyRuntimeError::new_err(format!(
        "X, y or the weights changed while stumpwise was reading them; give it a copy that no other thread writes to. If they did not, this is a bug: it {report}"
    ))
}

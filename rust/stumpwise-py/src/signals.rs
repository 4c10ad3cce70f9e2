//! Runs Python's signal handlers while the core works, so that Ctrl-C can stop it.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// The time between checks. Each takes the GIL, which another thread may hold for 5 ms.
const PERIOD: Duration = Duration::from_millis(100);

pub struct Signals {
    caller: ThreadId,
    last_check: Mutex<Instant>,
    /// What a handler raised.
    pub raised: OnceLock<PyErr>,
}

impl Signals {
    pub fn new() -> Self {
        let (caller, last_check) = (thread::current().id(), Mutex::new(Instant::now()));
        Self { caller, last_check, raised: OnceLock::new() }
    }

    /// Whether a handler has raised. Only the thread that Python called can run one.
    pub fn poll(&self) -> bool {
        if thread::current().id() == self.caller {
            let mut last_check = self.last_check.lock().unwrap_or_else(PoisonError::into_inner);
            if last_check.elapsed() >= PERIOD {
                if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                    _ = self.raised.set(raised);
                }
                *last_check = Instant::now();
            }
        }
        self.raised.get().is_some()
    }
}

//! Runs the core for Python: without the GIL, on the threads asked for, and open to Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use stumpwise::Table;

use crate::arrays::{Input, Offset};
use crate::errors::{from_panic, to_python};
use crate::pools::{self, Pool};
use crate::signals::Signals;

/// Below this many cells times passes, waking other threads costs more than they give.
const WORTH_A_POOL: usize = 200_000;

/// The helpers of one call. The caller's thread leads, and so runs any Python code.
pub struct Threads(Option<Arc<Pool>>);

fn count(n_jobs: Option<isize>) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // joblib limits its workers through the first of these.
    let limit = |name: &str| {
        let text = std::env::var(name).ok()?;
        text.split(',').next()?.trim().parse().ok().filter(|&limit: &usize| limit > 0)
    };
    let limits = ["OMP_NUM_THREADS", "RAYON_NUM_THREADS"].into_iter().filter_map(limit);
    let wanted = match n_jobs {
        None => limits.min().unwrap_or(cores),
        Some(n_jobs) => {
            usize::try_from(n_jobs).unwrap_or((cores + 1).saturating_add_signed(n_jobs))
        }
    };
    wanted.clamp(1, cores)
}

impl Threads {
    /// Only the calling thread.
    pub const CALLER: Self = Self(None);

    /// Those that `n_jobs` asks for, if there is enough `work` for them and they can be started.
    pub fn new(py: Python<'_>, n_jobs: Option<isize>, work: usize) -> PyResult<Self> {
        if n_jobs == Some(0) {
            return Err(PyValueError::new_err(
                "n_jobs must not be 0; use None for all cores, or 1 for one",
            ));
        }
        let wanted = if work < WORTH_A_POOL { 1 } else { count(n_jobs) };
        Ok(Self(if wanted > 1 { pools::take(py, wanted - 1) } else { None }))
    }

    /// Runs `job` on a Python table, each of whose rows is `work_per_row`.
    pub fn run_on_table<'py, R: Send>(
        (table, offset): (&Bound<'py, PyAny>, Offset<'py>),
        n_jobs: Option<isize>,
        work_per_row: usize,
        job: impl FnOnce(&Table) -> stumpwise::Result<R> + Send,
    ) -> PyResult<R> {
        let (py, input) = (table.py(), Input::borrow(table, offset)?);
        let table = input.table()?;
        Self::new(py, n_jobs, table.n_rows() * work_per_row)?.run(py, || job(&table))
    }

    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce() -> stumpwise::Result<R> + Send,
    ) -> PyResult<R> {
        let signals = Arc::new(Signals::new());
        let watcher = signals.clone();
        let job = || {
            catch_unwind(AssertUnwindSafe(|| stumpwise::interruptible(move || watcher.poll(), job)))
        };
        let result = py.detach(|| match &self.0 {
            Some(pool) => stumpwise::with_helpers(&pool.threads, job),
            None => stumpwise::single_threaded(job),
        });
        match signals.raised.get() {
            Some(raised) => Err(raised.clone_ref(py)),
            None => result.map_err(from_panic)?.map_err(to_python),
        }
    }
}

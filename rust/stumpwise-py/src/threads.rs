//! Private thread pools. rayon's global one would hang in a forked child.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Pools not in use, with the process that made them. The lock is only taken under the GIL, so a
/// fork never copies it locked.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// Below this many cells times passes, waking other threads costs more than they give.
const WORTH_A_POOL: usize = 200_000;

/// The threads of one call.
pub struct Threads(Option<ThreadPool>);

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
    /// Lends `job` the threads that `n_jobs` asks for, if there is enough `work` for them.
    pub fn lend<R>(
        py: Python<'_>,
        n_jobs: Option<isize>,
        work: usize,
        job: impl FnOnce(&Self) -> PyResult<R>,
    ) -> PyResult<R> {
        if n_jobs == Some(0) {
            return Err(PyValueError::new_err(
                "n_jobs must not be 0; use None for all cores, or 1 for one",
            ));
        }
        let wanted = if work < WORTH_A_POOL { 1 } else { count(n_jobs) };
        if wanted == 1 {
            return job(&Self(None));
        }
        let threads = Self(Some(take_pool(py, wanted)?));
        let result = job(&threads);
        IDLE.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(threads.0.map(|pool| (std::process::id(), pool)));
        result
    }

    /// Runs `job` without the GIL.
    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce() -> stumpwise::Result<R> + Send,
    ) -> PyResult<R> {
        let result = py.detach(|| match &self.0 {
            Some(pool) => pool.install(job),
            None => stumpwise::single_threaded(job),
        });
        result.map_err(crate::errors::to_python)
    }
}

/// [`Threads::run`] for a call that has only one job.
pub fn run<R: Send>(
    py: Python<'_>,
    n_jobs: Option<isize>,
    work: usize,
    job: impl FnOnce() -> stumpwise::Result<R> + Send,
) -> PyResult<R> {
    Threads::lend(py, n_jobs, work, |threads| threads.run(py, job))
}

fn take_pool(_gil: Python<'_>, size: usize) -> PyResult<ThreadPool> {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    // A parent's pools have no threads here. They are left alone: even dropping one could hang.
    let suits = |(owner, pool): &(u32, ThreadPool)| {
        *owner == std::process::id() && pool.current_num_threads() == size
    };
    if let Some(index) = idle.iter().position(suits) {
        return Ok(idle.swap_remove(index).1);
    }
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("stumpwise-{index}"));
    builder.num_threads(size).build().map_err(|cause| {
        PyRuntimeError::new_err(format!("cannot start {size} threads ({cause}); set n_jobs=1"))
    })
}

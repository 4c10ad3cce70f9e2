//! Stops a long call from outside. It unwinds, so the code in between needs no way out of its own.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::error::{Error, Result};

/// Work of fewer nanoseconds than this needs no [`checkpoint`] inside it.
pub const WORTH_A_CHECKPOINT: usize = 100_000;

/// Says whether the call that a thread is working for should stop. The default never does.
#[derive(Clone, Default)]
pub struct Watch(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

struct Interrupted;

thread_local! {
    static WATCH: RefCell<Watch> = const { RefCell::new(Watch(None)) };
}

/// Runs `job`, and gives [`Error::Cancelled`] soon after `should_stop` first returns true.
///
/// Fits, predictions, explanations and saves ask it from any of their threads, and often, so keep
/// it cheap. A [`Booster`](crate::Booster) that was stopped must be dropped. The job ends by
/// unwinding, so do not use this in a program built with `panic = "abort"`.
///
/// ```
/// # use stumpwise::{Error, Options, Table, Target};
/// # let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let deadline = std::time::Instant::now();
/// let result = stumpwise::interruptible(
///     move || std::time::Instant::now() >= deadline,
///     || stumpwise::fit(&Options::default(), &table, Target::Classes(&[0, 1, 1, 0, 1])),
/// );
/// assert!(matches!(result, Err(Error::Cancelled)));
/// # Ok::<(), Error>(())
/// ```
pub fn interruptible<R>(
    should_stop: impl Fn() -> bool + Send + Sync + 'static,
    job: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let watched = || Watch(Some(Arc::new(should_stop))).during(job);
    catch_unwind(AssertUnwindSafe(watched)).unwrap_or_else(|cause| {
        match cause.is::<Interrupted>() {
            true => Err(Error::Cancelled),
            false => resume_unwind(cause),
        }
    })
}

/// Asks the watch of the call that this thread is working for.
pub fn should_stop() -> bool {
    // It is taken out meanwhile, since it may itself call into this crate, as a signal handler can.
    let watch = WATCH.take();
    let answer = watch.0.as_ref().is_some_and(|ask| ask());
    WATCH.set(watch);
    answer
}

/// Unwinds to [`interruptible`] if its caller wants to stop.
pub fn checkpoint() {
    if should_stop() {
        resume_unwind(Box::new(Interrupted));
    }
}

impl Watch {
    pub fn current() -> Self {
        WATCH.with_borrow(Self::clone)
    }

    /// Has this thread's checkpoints ask this watch while `job` runs.
    pub fn during<R>(self, job: impl FnOnce() -> R) -> R {
        struct Restore(Watch);
        impl Drop for Restore {
            fn drop(&mut self) {
                WATCH.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = Restore(WATCH.replace(self));
        job()
    }
}

//! All threading. Work is divided by the data's shape, so no result depends on the thread count.

use std::cell::Cell;
use std::ops::Range;

/// Rows in one unit of row-wise work: a whole number of mask words that stays in cache.
pub const BLOCK: usize = 2048;

/// Less work than this many nanoseconds is faster on one thread.
const WORTH_SHARING: usize = 4_000;

thread_local! {
    static CONFINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job` with all of this crate's work kept on the calling thread.
///
/// No thread pool is touched or started, which also makes it safe in a forked child.
pub fn single_threaded<R>(job: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            CONFINED.set(self.0);
        }
    }
    let _restore = Restore(CONFINED.replace(true));
    job()
}

/// How many threads [`map`] would use.
pub fn threads() -> usize {
    #[cfg(feature = "parallel")]
    if !CONFINED.get() {
        return rayon::current_num_threads();
    }
    1
}

/// Into how many tasks to cut `nanoseconds` of work whose result does not depend on the cuts.
pub fn n_tasks(nanoseconds: usize) -> usize {
    let threads = threads();
    if threads == 1 { 1 } else { (2 * nanoseconds / WORTH_SHARING).clamp(1, 2 * threads) }
}

/// Maps `items` in order, on several threads if they are enough `nanoseconds` of work.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    nanoseconds: usize,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if nanoseconds >= WORTH_SHARING && threads() > 1 {
        #[cfg(feature = "parallel")]
        {
            use rayon::prelude::*;
            let items: Vec<T> = items.into_iter().collect();
            let per_task = (items.len() / (4 * threads())).max(1);
            return items.into_par_iter().with_max_len(per_task).map(&job).collect();
        }
    }
    items.into_iter().map(job).collect()
}

/// `0..n_rows` in pieces of [`BLOCK`] rows.
pub fn blocks(n_rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..n_rows).step_by(BLOCK).map(move |start| start..n_rows.min(start + BLOCK))
}

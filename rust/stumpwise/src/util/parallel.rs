//! All threading. Work is divided by the data's shape, so no result depends on the thread count.

use std::cell::Cell;
use std::ops::Range;

use super::interrupt::{WORTH_A_CHECKPOINT, Watch, checkpoint};

/// Rows in one unit of row-wise work: a whole number of mask words that stays in cache.
pub const BLOCK: usize = 2048;

/// Less work than this many nanoseconds is faster on one thread.
const WORTH_SHARING: usize = 2_000;

thread_local! {
    /// How many threads work for this one, itself included. 0 leaves that to the current rayon pool.
    static WIDTH: Cell<usize> = const { Cell::new(0) };
}

fn with_width<R>(width: usize, job: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            WIDTH.set(self.0);
        }
    }
    let _restore = Restore(WIDTH.replace(width));
    job()
}

/// Cuts `out`, which has `width` values a row, into runs of whole tiles, each with its first row.
pub fn runs_of_tiles<T>(
    out: &mut [T],
    width: usize,
    tile: usize,
) -> impl Iterator<Item = (&mut [T], usize)> {
    let n_rows = (out.len() / width / (8 * threads())).next_multiple_of(tile).max(tile);
    out.chunks_mut(n_rows * width).zip((0..).step_by(n_rows))
}

/// Runs `job` with all of this crate's work kept on the calling thread.
///
/// No thread pool is touched or started, which also makes it safe in a forked child.
pub fn single_threaded<R>(job: impl FnOnce() -> R) -> R {
    with_width(1, job)
}

/// Runs `job` on the calling thread, with the threads of `pool` as its helpers.
///
/// Unlike with `ThreadPool::install`, the job and all that it calls back stay on this thread.
#[cfg(feature = "parallel")]
pub fn with_helpers<R>(pool: &std::sync::Arc<rayon::ThreadPool>, job: impl FnOnce() -> R) -> R {
    super::team::recruit_from(pool, || with_width(pool.current_num_threads() + 1, job))
}

/// How many threads [`map`] would use.
pub fn threads() -> usize {
    #[cfg(feature = "parallel")]
    if WIDTH.get() == 0 {
        return rayon::current_num_threads();
    }
    WIDTH.get().max(1)
}

/// Into how many tasks to cut `nanoseconds` of work whose result does not depend on the cuts.
pub fn n_tasks(nanoseconds: usize) -> usize {
    let threads = threads();
    if threads == 1 { 1 } else { (2 * nanoseconds / WORTH_SHARING).clamp(1, 2 * threads) }
}

/// Maps `items` in order, on several threads if they are enough `nanoseconds` of work.
///
/// Each thread starts on its own run of the items, and then takes others from the ends of theirs.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    nanoseconds: usize,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let watch = (nanoseconds >= WORTH_A_CHECKPOINT).then(Watch::current);
    let job = |item| {
        if watch.is_some() {
            checkpoint();
        }
        job(item)
    };
    #[cfg(feature = "parallel")]
    if nanoseconds >= WORTH_SHARING && threads() > 1 {
        return map_shared(items.into_iter().collect(), watch.as_ref(), job);
    }
    items.into_iter().map(job).collect()
}

#[cfg(feature = "parallel")]
fn map_shared<T: Send, R: Send>(
    items: Vec<T>,
    watch: Option<&Watch>,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    use std::sync::{Mutex, PoisonError};

    let (n_items, n_seats) = (items.len(), threads().min(items.len()));
    if n_seats < 2 {
        return items.into_iter().map(job).collect();
    }
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    let mut rest = &mut slots[..];
    let run = |seat: usize| {
        let length = (n_items + n_seats - 1 - seat) / n_seats;
        super::Padded(Mutex::new(rest.split_off_mut(..length).unwrap_or_default().iter_mut()))
    };
    let runs: smallvec::SmallVec<_, 4> = (0..n_seats).map(run).collect();
    let work = |seat: usize| {
        for owner in (seat..n_seats).chain(0..seat) {
            let take = || {
                let mut run = runs[owner].0.lock().unwrap_or_else(PoisonError::into_inner);
                if owner == seat { run.next() } else { run.next_back() }
            };
            while let Some((item, result)) = take() {
                *result = item.take().map(&job);
            }
        }
    };
    super::team::share(n_seats, &|seat| {
        single_threaded(|| watch.cloned().unwrap_or_default().during(|| work(seat)))
    });
    drop(runs);
    slots.into_iter().filter_map(|slot| slot.1).collect()
}

/// `0..n_rows` in pieces of [`BLOCK`] rows.
pub fn blocks(n_rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..n_rows).step_by(BLOCK).map(move |start| start..n_rows.min(start + BLOCK))
}

#[cfg(all(test, feature = "parallel"))]
mod tests {
    use std::panic::catch_unwind;
    use std::sync::Barrier;

    use rayon::prelude::*;

    use super::*;

    fn pool(n_threads: usize) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap()
    }

    #[test]
    fn callers_that_fill_the_pool_get_their_own_results_in_order() {
        pool(3).install(|| {
            (0..2000).into_par_iter().for_each(|caller| {
                let sum = |item| map(0..item, usize::MAX, |term| term + caller).iter().sum();
                let expected =
                    (0..caller % 20).map(|item| (0..item).sum::<usize>() + item * caller);
                assert_eq!(
                    map::<_, usize>(0..caller % 20, usize::MAX, sum),
                    Vec::from_iter(expected)
                );
            })
        });
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller_and_the_team_goes_on() {
        pool(3).install(|| {
            for failing in 0..3 {
                // No item ends until each has a thread.
                let all = Barrier::new(3);
                let job = |item| assert!((all.wait(), item != failing).1, "item {item}");
                let panic = catch_unwind(|| map(0..3, usize::MAX, job)).unwrap_err();
                assert_eq!(panic.downcast_ref(), Some(&format!("item {failing}")));
            }
        });
    }
}

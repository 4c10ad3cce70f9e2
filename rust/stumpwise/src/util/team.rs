//! Hands short jobs to the other threads of the rayon pool.
//!
//! A round forks a dozen times, often for a few microseconds. So a caller keeps a team of helpers
//! that wait in a loop, and each has the same *seat* every time, which keeps its data in its cache.

use std::any::Any;
use std::cell::{LazyCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::interrupt::should_stop;
use super::simd::Padded;

/// A helper goes back to its pool after so long without a job.
const PATIENCE: Duration = Duration::from_millis(1);
/// It also does after so long in all, in case the pool has other work.
const SHIFT: Duration = Duration::from_millis(10);

struct Job<'a> {
    run: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Holds the job that is on offer to one helper, or one of these marks.
///
/// The caller puts an offer there, and may turn it back into `WAITING`. The helper turns an offer into
/// `BUSY`, that into `WAITING`, and that into `VACANT` as it leaves.
type Seat = Padded<AtomicPtr<()>>;

/// No helper has been sent for.
const VACANT: *mut () = ptr::null_mut();
/// The helper is idle, or still on its way.
const WAITING: *mut () = ptr::without_provenance_mut(1);
const BUSY: *mut () = ptr::without_provenance_mut(2);

thread_local! {
    static SEATS: RefCell<Vec<Arc<Seat>>> = const { RefCell::new(Vec::new()) };
    /// Where new helpers come from, if not from the current pool.
    static POOL: RefCell<Weak<ThreadPool>> = const { RefCell::new(Weak::new()) };
    /// The pool that was last named. Its helpers may still be in their seats.
    static LAST_POOL: RefCell<Weak<ThreadPool>> = const { RefCell::new(Weak::new()) };
}

/// Has this thread's helpers come from `pool` while `job` runs.
pub fn recruit_from<R>(pool: &Arc<ThreadPool>, job: impl FnOnce() -> R) -> R {
    struct Restore(Weak<ThreadPool>);
    impl Drop for Restore {
        fn drop(&mut self) {
            POOL.set(std::mem::take(&mut self.0));
        }
    }
    let pool = Arc::downgrade(pool);
    // After a fork, the seats of the parent's helpers would look taken for ever.
    if !LAST_POOL.replace(pool.clone()).ptr_eq(&pool) {
        SEATS.take();
    }
    let _restore = Restore(POOL.replace(pool));
    job()
}

/// Calls `run(0)`, and offers each other seat's number to a helper. Those that are busy or late miss
/// their turn, so the first call must be able to do all the work.
pub fn share(n_seats: usize, run: &(dyn Fn(usize) + Sync)) {
    let job = Job { run, panic: Mutex::new(None) };
    let offer = ptr::from_ref(&job).cast_mut().cast();
    let mut seats = SEATS.take();
    seats.resize_with(seats.len().max(n_seats - 1), Arc::default);
    let offered = Offered { seats: &seats[..n_seats - 1], offer };
    for (number, seat) in (1..).zip(offered.seats) {
        if seat.0.swap(offer, Release) == VACANT {
            let seat = seat.clone();
            let helper = move || help(&seat.0, number);
            match POOL.with_borrow(Weak::upgrade) {
                Some(pool) => pool.spawn(helper),
                None => rayon::spawn(helper),
            }
        }
    }
    run(0);
    drop(offered);
    SEATS.set(seats);
    if let Some(panic) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        resume_unwind(panic);
    }
}

/// Dropping it withdraws the offer, and waits for the helpers that took it.
struct Offered<'a> {
    seats: &'a [Arc<Seat>],
    offer: *mut (),
}

impl Drop for Offered<'_> {
    fn drop(&mut self) {
        for Padded(state) in self.seats.iter().map(|seat| &**seat) {
            if state.load(Relaxed) == self.offer {
                _ = state.compare_exchange(self.offer, WAITING, Relaxed, Relaxed);
            }
            let is_done = || state.load(Acquire) != BUSY;
            let start = LazyCell::new(Instant::now);
            while !spin_until(is_done) {
                if start.elapsed() < PATIENCE {
                    std::thread::yield_now();
                } else {
                    // Python checks for signals only on this thread, so it must poll on the helpers' behalf.
                    should_stop();
                    std::thread::sleep(PATIENCE / 20);
                }
            }
        }
    }
}

/// Gives up after some microseconds.
fn spin_until(is_over: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| {
        is_over() || {
            std::hint::spin_loop();
            false
        }
    })
}

fn help(seat: &AtomicPtr<()>, number: usize) {
    let (start, mut last_job) = (Instant::now(), Instant::now());
    loop {
        if !spin_until(|| seat.load(Relaxed) != WAITING) {
            // Other processes may need the core.
            std::thread::yield_now();
        }
        let take = |state| (state != WAITING).then_some(BUSY);
        let is_over = if let Ok(offer) = seat.try_update(Acquire, Relaxed, take) {
            // SAFETY: only this helper marks its seat as busy or vacant, so it has replaced a pointer to
            // a job, which is `Sync`. `share` neither returns nor unwinds while the seat is busy.
            let job = unsafe { &*offer.cast::<Job>() };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (job.run)(number))) {
                *job.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
            seat.store(WAITING, Release);
            last_job = Instant::now();
            last_job - start > SHIFT
        } else {
            last_job.elapsed() > PATIENCE
        };
        if is_over && seat.compare_exchange(WAITING, VACANT, Relaxed, Relaxed).is_ok() {
            return;
        }
    }
}

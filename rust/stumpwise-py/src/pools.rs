//! Private thread pools. rayon's global one would hang in a forked child.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use pyo3::Python;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A pool ends once no call has used it for one to two times this long.
const PATIENCE: Duration = Duration::from_millis(500);

/// A pool's process and size.
type Kind = (u32, usize);

/// The lock is only taken under the GIL, so a fork never copies it locked.
static POOLS: Mutex<Vec<(Kind, Weak<Pool>)>> = Mutex::new(Vec::new());

/// It is held by the thread that waits to end it, and by the call that is using it.
pub struct Pool {
    pub threads: Arc<ThreadPool>,
    was_taken: AtomicBool,
}

/// An idle pool of `size` threads, or else a new one if the system allows it.
pub fn take(_gil: Python<'_>, size: usize) -> Option<Arc<Pool>> {
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    pools.retain(|(_, pool)| pool.strong_count() > 0);
    // A parent's pools have no threads here. They are left alone: even dropping one could hang.
    let kind = (std::process::id(), size);
    let mut idle = pools.iter().filter(|(own, pool)| *own == kind && pool.strong_count() == 1);
    if let Some(pool) = idle.find_map(|(_, pool)| pool.upgrade()) {
        pool.was_taken.store(true, Relaxed);
        return Some(pool);
    }
    let pool = start(size)?;
    pools.push((kind, Arc::downgrade(&pool)));
    Some(pool)
}

fn start(size: usize) -> Option<Arc<Pool>> {
    /// glibc may reserve this much address space for a thread, which aborts the process if it runs short.
    const ROOM: usize = 136 << 20;
    let reserve = |_| {
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(ROOM).is_ok().then_some(room)
    };
    drop(black_box((0..=size).map(reserve).collect::<Option<Vec<_>>>()?));
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("stumpwise-{index}"));
    let threads = Arc::new(builder.num_threads(size).build().ok()?);
    let pool = Arc::new(Pool { threads, was_taken: AtomicBool::new(true) });
    let kept = pool.clone();
    std::thread::Builder::new()
        .name("stumpwise-timer".into())
        .spawn(move || {
            while kept.was_taken.swap(false, Relaxed) || Arc::strong_count(&kept) > 1 {
                std::thread::sleep(PATIENCE);
            }
        })
        .ok()?;
    // glibc reserves `ROOM` at a thread's first allocation. That is made now, so that later memory checks
    // count it.
    pool.threads.broadcast(|_| drop(black_box(Box::new(0u8))));
    Some(pool)
}

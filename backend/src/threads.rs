//! The threads of one run. None starts until some work is large enough to need it.

use std::sync::{Mutex, OnceLock};

use lanekeeper_data::machine::usable_cores;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The pool of the last run that had one, with the id of the process that started it. Starting threads can take
/// longer than a short run does.
///
/// Nothing waits for this lock, since a fork may have copied it while it was held.
static SPARE_POOL: Mutex<Option<(u32, ThreadPool)>> = Mutex::new(None);

pub(crate) struct Threads {
    /// This includes the thread that called the engine, which works too.
    count: usize,
    /// The other threads, or `None` if the system refused to start them.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(crate) fn new(workers: usize) -> Self {
        Self { count: workers.min(usable_cores()), pool: OnceLock::new() }
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` on up to `threads` threads at once. The calls must share the work out among themselves, so
    /// that one alone would do it all.
    pub(crate) fn together(&self, threads: usize, work: &(dyn Fn() + Sync)) {
        let threads = threads.min(self.count);
        if threads > 1
            && let Some(pool) = self.pool.get_or_init(|| self.spare_pool().or_else(|| self.start_pool()))
        {
            pool.in_place_scope(|scope| {
                for _ in 1..threads {
                    scope.spawn(|_| work());
                }
                work();
            });
        } else {
            work();
        }
    }

    fn spare_pool(&self) -> Option<ThreadPool> {
        let spare = SPARE_POOL.try_lock().ok()?.take();
        own_pool(spare?).filter(|pool| pool.current_num_threads() == self.count - 1)
    }

    fn start_pool(&self) -> Option<ThreadPool> {
        ThreadPoolBuilder::new()
            .num_threads(self.count - 1)
            .thread_name(|index| format!("lane-{index}"))
            .build()
            .inspect_err(
                |error| tracing::warn!(%error, "no threads could be started, so one does all the work"),
            )
            .ok()
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(Some(pool)) = self.pool.take()
            && let Ok(mut spare) = SPARE_POOL.try_lock()
        {
            drop(spare.replace((std::process::id(), pool)).and_then(own_pool));
        }
    }
}

/// A pool that came through a fork has no threads, and its locks may be held, so it is not even dropped.
fn own_pool((process, pool): (u32, ThreadPool)) -> Option<ThreadPool> {
    if process == std::process::id() {
        return Some(pool);
    }
    std::mem::forget(pool);
    None
}

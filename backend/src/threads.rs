//! The threads of one run. None starts until some work is large enough to need it.

use std::sync::OnceLock;

use lanekeeper_data::machine::usable_cores;
use rayon::{ThreadPool, ThreadPoolBuilder};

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
            && let Some(pool) = self.pool.get_or_init(|| self.start_pool())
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

//! The threads of one run. None starts until some work is large enough to need it.

use std::sync::OnceLock;

use lanekeeper_data::machine::usable_cores;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) struct Threads {
    /// With the one that called the engine, which works too.
    count: usize,
    /// `None` if the system refused them.
    helpers: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(super) fn new(workers: u64) -> Self {
        Self { count: workers.min(usable_cores() as u64) as usize, helpers: OnceLock::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` on up to `threads` threads at once. The calls must share the work out among themselves, so
    /// that one alone would do it all.
    pub(crate) fn together(&self, threads: usize, work: &(dyn Fn() + Sync)) {
        let start = || {
            ThreadPoolBuilder::new()
                .num_threads(self.count - 1)
                .thread_name(|index| format!("lane-{index}"))
                .build()
                .ok()
        };
        let helpers =
            if threads > 1 && self.count > 1 { self.helpers.get_or_init(start).as_ref() } else { None };
        let Some(helpers) = helpers else { return work() };
        helpers.in_place_scope(|scope| {
            (1..threads.min(self.count)).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
}

//! How long each task of one run has taken.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use lanekeeper_plan::planner::{Plan, TaskId};

use super::Timing;

pub(super) struct Clocks(Vec<TaskClock>);

#[derive(Default)]
struct TaskClock {
    nanoseconds: AtomicU64,
    runs: AtomicU64,
    most_threads: AtomicUsize,
}

impl Clocks {
    pub(super) fn new(plan: &Plan) -> Self {
        Self(plan.tasks.iter().map(|_| TaskClock::default()).collect())
    }

    pub(super) fn record_run(&self, task: TaskId, time: Duration, threads: usize) {
        let clock = &self.0[task.0 as usize];
        clock.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        clock.runs.fetch_add(1, Relaxed);
        clock.most_threads.fetch_max(threads, Relaxed);
    }

    /// Returns the timing of each task that has been timed.
    pub(super) fn timings(&self) -> Vec<Timing> {
        let mut timings = Vec::new();
        for (task, clock) in (0..).map(TaskId).zip(&self.0) {
            let runs = clock.runs.load(Relaxed);
            if runs > 0 {
                let time = Duration::from_nanos(clock.nanoseconds.load(Relaxed));
                timings.push(Timing { task, time, runs, threads: clock.most_threads.load(Relaxed) });
            }
        }
        timings
    }
}

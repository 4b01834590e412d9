//! Lets another thread watch a run and stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The work ended early, because [`Control::stop`] was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

/// What a run shares with the thread that watches it.
#[derive(Debug, Default)]
pub struct Control {
    stopped: AtomicBool,
    reading: AtomicBool,
    done: AtomicU64,
    expected: AtomicU64,
}

impl Control {
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// The share of the work that is done, from 0 to 1. A loop with `until:` counts for all its ticks, so a run
    /// may end well before 1.
    pub fn progress(&self) -> f64 {
        let done = self.done.load(Relaxed) as f64;
        let expected = self.expected.load(Relaxed).max(1) as f64;
        (done / expected).min(1.0)
    }

    /// Starts counting afresh, toward this much work.
    pub fn expect(&self, work: u64) {
        self.reading.store(false, Relaxed);
        self.done.store(0, Relaxed);
        self.expected.store(work, Relaxed);
    }

    /// Starts counting afresh, toward this many bytes of files.
    pub fn expect_reading(&self, bytes: u64) {
        self.expect(bytes);
        self.reading.store(bytes > 0, Relaxed);
    }

    /// Whether the progress is that of reading files. It starts again from 0 when computing does.
    pub fn is_reading(&self) -> bool {
        self.reading.load(Relaxed)
    }

    /// Counts work that is done, and fails if the run should stop.
    pub fn advance(&self, work: u64) -> Result<(), Stopped> {
        self.done.fetch_add(work, Relaxed);
        if self.is_stopped() { Err(Stopped) } else { Ok(()) }
    }
}

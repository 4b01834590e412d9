//! Shares the ranges of one pass among threads.
//!
//! Each thread takes the next range, runs it, and then merges all the ranges whose turn has come.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard};

use lanekeeper_base::control::Control;

use super::peers::PassRun;
use super::ranges::{RangeInFlight, Ranges};
use crate::failure::Failure;
use crate::kernels::{CompiledPass, Partials, Registers, View};

/// How far each thread may run ahead of the merging. This bounds the memory that partials take.
const MAX_UNMERGED_PER_THREAD: usize = 8;

/// Runs all the phases of all the ranges, and returns their totals.
pub(super) fn run_ranges(run: PassRun, sources: &[View], control: &Control) -> Result<Partials, Failure> {
    let queue = RangeQueue {
        ranges: run.ranges,
        started_count: 0,
        merged_count: 0,
        max_unmerged: MAX_UNMERGED_PER_THREAD * run.threads,
        unmerged: BTreeMap::new(),
        spare_partials: Vec::new(),
        totals: Partials::default(),
    };
    let pass = ParallelPass {
        code: run.code,
        sources,
        control,
        queue: Mutex::new(queue),
        has_merged: Condvar::new(),
    };
    run.pool.together(run.threads, &|| pass.work());
    // A thread that is told to stop just returns, so the stop is reported here.
    control.advance(0)?;
    Ok(pass.queue.into_inner().expect("no thread panics").totals)
}

/// What the threads of one pass share.
struct ParallelPass<'a, 'rows> {
    code: &'a CompiledPass,
    sources: &'a [View<'a>],
    control: &'a Control,
    queue: Mutex<RangeQueue<'rows>>,
    /// This wakes the threads that have run too far ahead.
    has_merged: Condvar,
}

struct RangeQueue<'rows> {
    ranges: Ranges<'rows>,
    started_count: usize,
    merged_count: usize,
    max_unmerged: usize,
    /// The ranges that have run before their turn to merge, by their numbers.
    unmerged: BTreeMap<usize, RangeInFlight<'rows>>,
    /// Partials are used again, so that a range allocates nothing for them.
    spare_partials: Vec<Partials>,
    totals: Partials,
}

impl<'rows> RangeQueue<'rows> {
    fn is_too_far_ahead(&self) -> bool {
        self.started_count - self.merged_count >= self.max_unmerged
    }

    /// Returns the next range and its number.
    fn start_next(&mut self) -> Option<(usize, RangeInFlight<'rows>)> {
        let (rows, destinations) = self.ranges.next()?;
        let number = self.started_count;
        self.started_count += 1;
        let partials = self.spare_partials.pop().unwrap_or_default();
        Some((number, RangeInFlight { rows, destinations, partials }))
    }

    /// Merges each range whose turn has come, and moves it to `merged`.
    fn merge_due(&mut self, code: &CompiledPass, merged: &mut Vec<RangeInFlight<'rows>>) {
        while let Some(mut range) = self.unmerged.remove(&self.merged_count) {
            code.merge(range.rows.clone(), &mut range.partials, &mut self.totals);
            self.merged_count += 1;
            merged.push(range);
        }
    }
}

impl<'rows> ParallelPass<'_, 'rows> {
    fn lock(&self) -> MutexGuard<'_, RangeQueue<'rows>> {
        self.queue.lock().expect("no thread panics")
    }

    /// Runs ranges until none is left, a fault decides the pass, or the run is stopped.
    fn work(&self) {
        let code = self.code;
        let mut registers = Registers::default();
        let mut merged: Vec<RangeInFlight> = Vec::new();
        loop {
            let mut queue = self
                .has_merged
                .wait_while(self.lock(), |queue| queue.is_too_far_ahead())
                .expect("no thread panics");
            queue.spare_partials.extend(merged.drain(..).map(|range| range.partials));
            if code.is_decided(&queue.totals) {
                return;
            }
            let Some((number, mut range)) = queue.start_next() else { return };
            drop(queue);

            code.run(
                range.rows.clone(),
                self.sources,
                &mut range.destinations,
                &mut registers,
                &mut range.partials,
            );
            let is_stopped =
                self.control.advance((range.rows.end - range.rows.start) * code.row_cost).is_err();

            // Even a thread that is stopping merges its range, since others may be waiting for that.
            let mut queue = self.lock();
            let was_too_far_ahead = queue.is_too_far_ahead();
            queue.unmerged.insert(number, range);
            queue.merge_due(code, &mut merged);
            let has_bases = code.has_scans() && queue.totals.fault.is_none();
            drop(queue);
            if was_too_far_ahead {
                self.has_merged.notify_all();
            }

            if is_stopped {
                return;
            }
            if has_bases {
                for range in &mut merged {
                    code.add_bases(range.rows.clone(), &range.partials, &mut range.destinations);
                }
            }
        }
    }
}

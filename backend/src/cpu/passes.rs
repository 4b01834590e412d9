//! Cuts a pass into ranges, and shares them among threads.
//!
//! The cuts depend on the plan and the schedule alone, and ranges merge in row order whoever ran them. So
//! timing changes no bit, not even of a free kernel.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex};

use lanekeeper_plan::program::ValueId;
use smallvec::SmallVec;

use super::engine::{Engine, Scratch, WORTH_A_THREAD};
use super::peers::PassRun;
use super::store::{Reading, Writing};
use crate::control::Control;
use crate::failure::{Failure, Fault};
use crate::kernels::{CompiledPass, Partials, Registers, View};

/// Short enough that a scan's range is still in cache when its bases come.
const LONGEST_RANGE: u64 = 1 << 18;
/// A costly pass has shorter ranges, so that it notices soon when it should stop.
const COSTLIEST_RANGE: u64 = 1 << 24;
/// Enough for the others to make up for a thread that is held up.
const RANGES_PER_WORKER: u64 = 8;
/// How far each thread may run ahead of the merging. This bounds the memory that partials take.
const UNMERGED_PER_THREAD: usize = 8;

pub(crate) type Targets<'a> = SmallVec<[&'a mut [f64]; 4]>;

pub(super) struct Pass {
    code: CompiledPass,
    /// All of them, unless this is one rank of several.
    rows: Range<u64>,
    range_rows: u64,
    pub(super) threads: usize,
}

impl Pass {
    pub(super) fn new(code: CompiledPass, rows: Range<u64>, workers: u64, threads: usize) -> Self {
        let count = rows.end - rows.start;
        let is_shared =
            !code.is_serial && workers > 1 && count.saturating_mul(code.row_cost) >= WORTH_A_THREAD;
        let longest = LONGEST_RANGE.min(COSTLIEST_RANGE / code.row_cost);
        let fair_share = (count / workers.saturating_mul(RANGES_PER_WORKER))
            .max(WORTH_A_THREAD / RANGES_PER_WORKER / code.row_cost);
        let wanted = if is_shared { fair_share.min(longest) } else { longest };
        let range_rows = wanted.next_power_of_two().next_multiple_of(code.grain);
        let threads = if is_shared { count.div_ceil(range_rows).min(threads as u64) as usize } else { 1 };
        Self { code, rows, range_rows, threads }
    }

    fn ranges<'a>(&self, targets: Targets<'a>) -> Ranges<'a> {
        Ranges { rows: self.rows.clone(), range_rows: self.range_rows, targets }
    }
}

/// The ranges of a pass, each with its part of the targets.
pub(crate) struct Ranges<'a> {
    rows: Range<u64>,
    range_rows: u64,
    targets: Targets<'a>,
}

impl<'a> Iterator for Ranges<'a> {
    type Item = (Range<u64>, Targets<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let count =
            (self.range_rows - self.rows.start % self.range_rows).min(self.rows.end - self.rows.start);
        if count == 0 {
            return None;
        }
        self.rows.start += count;
        let part = |target: &mut &'a mut [f64]| {
            target.split_off_mut(..count as usize).expect("a target has all the rows")
        };
        Some((self.rows.start - count..self.rows.start, self.targets.iter_mut().map(part).collect()))
    }
}

impl Engine<'_> {
    pub(super) fn run_pass(
        &self,
        pass: &Pass,
        is_watched: bool,
        scratch: &mut Scratch,
    ) -> Result<(), Failure> {
        let code = &pass.code;
        let failure = |(step, fault): (ValueId, Fault)| self.job.failure(self.plan.program[step].node, fault);
        // Results come first too, so that one which memory cannot hold is refused before any work is done.
        let mut writings = SmallVec::<[Writing; 4]>::new();
        for &value in code.results.iter().chain(&code.destinations) {
            writings.push(self.store.write(value)?);
        }
        let (results, targets) = writings.split_at_mut(code.results.len());
        let (mut readings, mut sources, mut parts) =
            (SmallVec::<[Reading; 8]>::new(), SmallVec::<[_; 8]>::new(), Targets::new());
        code.sources.iter().for_each(|&value| readings.push(self.store.read(value)));
        readings.iter().for_each(|reading| sources.push(View::whole(reading.elements())));
        targets.iter_mut().for_each(|target| parts.push(target.elements()));

        if let Some(peers) = self.peers {
            let run =
                PassRun { code, ranges: pass.ranges(parts), pool: &self.threads, threads: pass.threads };
            let sources: Vec<_> = readings.iter().map(Reading::elements).collect();
            let mut results: Targets = results.iter_mut().map(Writing::elements).collect();
            return peers.run_pass(run, &sources, &mut results).map_err(failure);
        }
        if is_watched {
            scratch.totals = self.run_ranges(pass, &sources, pass.ranges(parts), scratch)?;
        } else {
            run_alone(code, 0..code.rows, &sources, &mut parts, scratch);
        }
        if let Some(fault) = scratch.totals.fault {
            return Err(failure(fault));
        }
        for (index, result) in results.iter_mut().enumerate() {
            code.finish(index, &mut scratch.totals, result.elements()).map_err(failure)?;
        }
        if is_watched && code.grain > LONGEST_RANGE {
            // Tables this large should not outlive their pass.
            *scratch = Scratch::default();
        }
        Ok(())
    }

    /// Returns the totals.
    fn run_ranges(
        &self,
        pass: &Pass,
        sources: &[View],
        ranges: Ranges,
        scratch: &mut Scratch,
    ) -> Result<Partials, Failure> {
        let code = &pass.code;
        if pass.threads > 1 {
            let queue = Queue {
                ranges,
                started: 0,
                merged: 0,
                waiting: BTreeMap::new(),
                spare: Vec::new(),
                totals: Partials::default(),
            };
            let crew = Crew {
                pass,
                sources,
                control: self.control,
                queue: Mutex::new(queue),
                merged: Condvar::new(),
            };
            self.threads.together(pass.threads, &|| crew.work());
            self.control.advance(0)?;
            return Ok(crew.queue.into_inner().expect("no thread panics").totals);
        }
        for (rows, mut targets) in ranges {
            run_alone(code, rows.clone(), sources, &mut targets, scratch);
            self.control.advance((rows.end - rows.start) * code.row_cost)?;
            if code.is_decided(&scratch.totals) {
                break;
            }
        }
        Ok(std::mem::take(&mut scratch.totals))
    }
}

/// All the phases of a range, whose turn it is to be merged.
fn run_alone(
    code: &CompiledPass,
    rows: Range<u64>,
    sources: &[View],
    targets: &mut [&mut [f64]],
    scratch: &mut Scratch,
) {
    code.run(rows.clone(), sources, targets, &mut scratch.registers, &mut scratch.partials);
    code.merge(rows.clone(), &mut scratch.partials, &mut scratch.totals);
    if code.has_scans() && scratch.totals.fault.is_none() {
        code.add_bases(rows, &scratch.partials, targets);
    }
}

/// The threads of one pass. Each takes the next range, runs it, and merges all that are then due.
struct Crew<'a, 'targets> {
    pass: &'a Pass,
    sources: &'a [View<'a>],
    control: &'a Control,
    queue: Mutex<Queue<'targets>>,
    merged: Condvar,
}

struct Queue<'a> {
    ranges: Ranges<'a>,
    /// How many ranges have been taken, and how many merged.
    started: usize,
    merged: usize,
    /// Those that have run before their turn.
    waiting: BTreeMap<usize, (Range<u64>, Targets<'a>, Partials)>,
    spare: Vec<Partials>,
    totals: Partials,
}

impl Crew<'_, '_> {
    fn work(&self) {
        let (code, registers, mut due) = (&self.pass.code, &mut Registers::default(), Vec::new());
        let lock = || self.queue.lock().expect("no thread panics");
        let is_far_ahead =
            |queue: &mut Queue| queue.started - queue.merged >= UNMERGED_PER_THREAD * self.pass.threads;
        loop {
            let mut queue = self.merged.wait_while(lock(), is_far_ahead).expect("no thread panics");
            queue.spare.extend(due.drain(..).map(|(_, _, partials)| partials));
            if code.is_decided(&queue.totals) {
                return;
            }
            let Some((rows, mut targets)) = queue.ranges.next() else { return };
            let (index, mut partials) = (queue.started, queue.spare.pop().unwrap_or_default());
            queue.started += 1;
            drop(queue);

            code.run(rows.clone(), self.sources, &mut targets, registers, &mut partials);
            let progress = self.control.advance((rows.end - rows.start) * code.row_cost);

            let mut guard = lock();
            let queue = &mut *guard;
            let was_far_ahead = is_far_ahead(queue);
            queue.waiting.insert(index, (rows, targets, partials));
            while let Some((rows, targets, mut partials)) = queue.waiting.remove(&queue.merged) {
                code.merge(rows.clone(), &mut partials, &mut queue.totals);
                queue.merged += 1;
                due.push((rows, targets, partials));
            }
            let has_bases = code.has_scans() && queue.totals.fault.is_none();
            drop(guard);
            if was_far_ahead {
                self.merged.notify_all();
            }
            if progress.is_err() {
                return;
            }
            if has_bases {
                due.iter_mut()
                    .for_each(|(rows, targets, partials)| code.add_bases(rows.clone(), partials, targets));
            }
        }
    }
}

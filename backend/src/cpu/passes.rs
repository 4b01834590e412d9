//! Cuts a pass into ranges, and runs them on one thread, on several, or on this rank.
//!
//! The cuts depend on the plan and the schedule alone, and ranges merge in row order whoever ran them. So
//! timing changes no bit, not even of a free kernel.

use std::ops::Range;

use smallvec::SmallVec;

use lanekeeper_base::control::Control;

use super::engine::{Engine, Scratch};
use super::keyed::{KeyedPass, Resources};
use super::parallel;
use super::peers::PassRun;
use super::ranges::{DestinationRows, Ranges};
use super::store::{ReadGuard, WriteGuard};
use super::tasks::MIN_PARALLEL_COST;
use crate::failure::Failure;
use crate::kernels::{CompiledPass, StepFault, View};

/// A range is short enough that a scan's rows are still in cache when their bases come.
const MAX_RANGE_ROWS: u64 = 1 << 18;
/// A costly pass has shorter ranges, so that it notices soon when it should stop.
const MAX_RANGE_COST: u64 = 1 << 24;
/// With this many, the other threads can make up for one that is held up.
const RANGES_PER_WORKER: u64 = 8;

pub(super) struct PreparedPass {
    code: CompiledPass,
    /// These are all the rows of the pass, unless this is one rank of several.
    rows: Range<u64>,
    range_rows: u64,
    /// How many threads share the ranges.
    threads: usize,
    /// If there is this other way to run the pass, it is tried first.
    by_groups: Option<KeyedPass>,
}

impl PreparedPass {
    /// The ranges depend on `workers`, which the schedule gives, and not on how many threads the machine has.
    pub(super) fn new(
        code: CompiledPass,
        by_groups: Option<KeyedPass>,
        rows: Range<u64>,
        workers: u64,
        max_threads: usize,
    ) -> Self {
        let count = rows.end - rows.start;
        let is_parallel =
            !code.is_serial && workers > 1 && count.saturating_mul(code.row_cost) >= MIN_PARALLEL_COST;
        let mut wanted_rows = MAX_RANGE_ROWS.min(MAX_RANGE_COST / code.row_cost);
        if is_parallel {
            let fair_share = count / workers.saturating_mul(RANGES_PER_WORKER);
            let shortest = MIN_PARALLEL_COST / RANGES_PER_WORKER / code.row_cost;
            wanted_rows = wanted_rows.min(fair_share.max(shortest));
        }
        let range_rows = wanted_rows.next_power_of_two().next_multiple_of(code.grain);
        let threads =
            if is_parallel { count.div_ceil(range_rows).min(max_threads as u64) as usize } else { 1 };
        Self { code, rows, range_rows, threads, by_groups }
    }

    /// Returns the most threads that it may use.
    pub(super) fn threads(&self) -> usize {
        self.by_groups.as_ref().map_or(self.threads, KeyedPass::threads)
    }

    fn ranges<'a>(&self, destinations: DestinationRows<'a>) -> Ranges<'a> {
        Ranges::new(self.rows.clone(), self.range_rows, destinations)
    }
}

/// Returns how many threads shared the work.
pub(super) fn run_pass(
    engine: &Engine,
    pass: &PreparedPass,
    is_watched: bool,
    scratch: &mut Scratch,
) -> Result<usize, Failure> {
    let code = &pass.code;
    let failure = |(step, fault): StepFault| engine.job.failure(engine.plan.program[step].node, fault);

    // Results are allocated now too, so that one which memory cannot hold is refused before any work is done.
    let mut write_guards = SmallVec::<[WriteGuard; 4]>::new();
    for &value in code.results.iter().chain(&code.destinations) {
        write_guards.push(engine.store.write(value)?);
    }
    let (results, destination_guards) = write_guards.split_at_mut(code.results.len());
    if let Some(by_groups) = &pass.by_groups {
        let Engine { store, threads: pool, lanes, control, key_indexes, .. } = engine;
        let mut tables: Vec<_> = results.iter_mut().map(WriteGuard::elements).collect();
        if by_groups.run(&Resources { store, pool, lanes: *lanes, control }, key_indexes, &mut tables)? {
            return Ok(by_groups.threads());
        }
    }

    let mut destinations = DestinationRows::new();
    for guard in destination_guards {
        destinations.push(guard.elements());
    }
    let mut read_guards = SmallVec::<[ReadGuard; 8]>::new();
    for &value in &code.sources {
        read_guards.push(engine.store.read(value));
    }

    if let Some(peers) = engine.peers {
        let run =
            PassRun { code, ranges: pass.ranges(destinations), pool: &engine.threads, threads: pass.threads };
        let sources: Vec<_> = read_guards.iter().map(ReadGuard::elements).collect();
        let mut results: Vec<_> = results.iter_mut().map(WriteGuard::elements).collect();
        peers.run_pass(run, &sources, &mut results).map_err(failure)?;
        return Ok(pass.threads);
    }

    let mut sources = SmallVec::<[View; 8]>::new();
    for guard in &read_guards {
        sources.push(View::whole(guard.elements()));
    }
    if !is_watched {
        run_range(code, 0..code.rows, &sources, &mut destinations, scratch);
    } else if pass.threads == 1 {
        run_ranges_in_turn(code, &sources, pass.ranges(destinations), engine.control, scratch)?;
    } else {
        let run =
            PassRun { code, ranges: pass.ranges(destinations), pool: &engine.threads, threads: pass.threads };
        scratch.totals = parallel::run_ranges(run, &sources, engine.control)?;
    }

    if let Some(fault) = scratch.totals.fault {
        return Err(failure(fault));
    }
    for (index, result) in results.iter_mut().enumerate() {
        code.finish(index, &mut scratch.totals, result.elements()).map_err(failure)?;
    }
    if is_watched && code.grain > MAX_RANGE_ROWS {
        // Only very many groups make such a grain, and their tables should not outlive the pass.
        *scratch = Scratch::default();
    }
    Ok(pass.threads)
}

/// Runs the ranges on this thread, and leaves their totals in `scratch`.
fn run_ranges_in_turn(
    code: &CompiledPass,
    sources: &[View],
    ranges: Ranges,
    control: &Control,
    scratch: &mut Scratch,
) -> Result<(), Failure> {
    for (rows, mut destinations) in ranges {
        run_range(code, rows.clone(), sources, &mut destinations, scratch);
        control.advance((rows.end - rows.start) * code.row_cost)?;
        if code.is_decided(&scratch.totals) {
            break;
        }
    }
    Ok(())
}

/// Runs all the phases of one range. `scratch` must hold the totals of the rows before it.
fn run_range(
    code: &CompiledPass,
    rows: Range<u64>,
    sources: &[View],
    destinations: &mut [&mut [f64]],
    scratch: &mut Scratch,
) {
    code.run(rows.clone(), sources, destinations, &mut scratch.registers, &mut scratch.partials);
    code.merge(rows.clone(), &mut scratch.partials, &mut scratch.totals);
    if code.has_scans() && scratch.totals.fault.is_none() {
        code.add_bases(rows, &scratch.partials, destinations);
    }
}

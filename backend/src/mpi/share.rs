//! Runs the rows of a pass that one rank holds, and hands on the totals that must merge in row order.

use std::sync::Mutex;

use lanekeeper_data::memory;
use lanekeeper_lattice::operation::Merging;

use super::ranks::Ranks;
use super::split::RowSplit;
use crate::cpu::{PassRun, RangeInFlight};
use crate::kernels::{CompiledPass, Partials, Registers, View};

/// A *wave* is this many ranges for each thread, which run between two merges. It bounds the memory of the
/// partials that need not wait for other ranks.
const RANGES_PER_WAVE: usize = 32;

/// The rows that the rank `holder` has under a split.
pub(super) struct Share<'a> {
    pub(super) ranks: &'a Ranks<'a>,
    pub(super) split: RowSplit,
    pub(super) holder: usize,
}

impl Share<'_> {
    /// Returns the totals that this rank has to join with the others'. Of a reduction that merges in order,
    /// only the last holder has a total.
    pub(super) fn run(&self, run: PassRun, sources: &[View]) -> Partials {
        if self.holder >= self.split.holders {
            run.code.empty_totals()
        } else if run.code.is_serial {
            self.run_serial(run, sources)
        } else {
            self.run_in_waves(run, sources)
        }
    }

    fn is_last(&self) -> bool {
        self.holder + 1 == self.split.holders
    }

    /// Waits for what the rank before this one hands on.
    fn receive_earlier(&self, code: &CompiledPass) -> Partials {
        if self.holder == 0 { code.empty_totals() } else { self.ranks.receive(self.holder - 1) }
    }

    fn run_serial(&self, run: PassRun, sources: &[View]) -> Partials {
        let code = run.code;
        let mut partials = self.receive_earlier(code);
        let mut registers = Registers::default();
        for (rows, mut destinations) in run.ranges {
            code.run(rows, sources, &mut destinations, &mut registers, &mut partials);
            if code.is_decided(&partials) {
                break;
            }
        }
        let mut totals = code.empty_totals();
        if self.is_last() {
            code.merge_only(Merging::InOrder, self.split.rows(self.holder), &mut partials, &mut totals);
        } else {
            self.ranks.send(self.holder + 1, &partials);
        }
        totals
    }

    fn run_in_waves(&self, mut run: PassRun, sources: &[View]) -> Partials {
        let code = run.code;
        let mut totals = code.empty_totals();
        if !code.has_reduction_that_merges(Merging::InOrder) {
            while run_wave(&mut run, sources, &mut totals).is_some() {}
            return totals;
        }

        // These ranges wait for the totals of the earlier ranks, which are received as late as possible.
        let mut waiting = Vec::new();
        let mut waiting_bytes = 0;
        let mut in_order = None;
        while let Some(wave) = run_wave(&mut run, sources, &mut totals) {
            for range in wave {
                waiting_bytes += (size_of::<RangeInFlight>() + range.partials.allocated_bytes()) as u64;
                waiting.push(range);
            }
            // A scan's partials must last until its bases are added, and are bounded by its stored column.
            if code.has_scans() {
                continue;
            }
            // Rather than fill its memory, a rank waits for those before it, and from then on merges as it goes.
            if self.holder == 0 || in_order.is_some() || !memory::fits(waiting_bytes) {
                let in_order = in_order.get_or_insert_with(|| self.receive_earlier(code));
                merge_in_order(code, &mut waiting, &totals, in_order);
                waiting.clear();
            }
        }

        let mut in_order = in_order.unwrap_or_else(|| self.receive_earlier(code));
        merge_in_order(code, &mut waiting, &totals, &mut in_order);
        if self.is_last() {
            code.join(&mut totals, &mut in_order, self.split.rows(self.holder).start);
        } else {
            self.ranks.send(self.holder + 1, &in_order);
        }
        if in_order.fault.is_none() {
            for range in &mut waiting {
                code.add_bases(range.rows.clone(), &range.partials, &mut range.destinations);
            }
        }
        totals
    }
}

/// Runs the next wave, and merges into `totals` the reductions that can start at any row. It returns `None` once
/// there is nothing more to run.
fn run_wave<'a>(
    run: &mut PassRun<'a>,
    sources: &[View],
    totals: &mut Partials,
) -> Option<Vec<RangeInFlight<'a>>> {
    let code = run.code;
    let mut wave = Vec::new();
    for (rows, destinations) in run.ranges.by_ref().take(RANGES_PER_WAVE * run.threads) {
        wave.push(RangeInFlight { rows, destinations, partials: Partials::default() });
    }
    if wave.is_empty() || code.is_decided(totals) {
        return None;
    }
    let pending = Mutex::new(wave.iter_mut());
    let take_next = || pending.lock().expect("no thread panics").next();
    run.pool.together(run.threads, &|| {
        let mut registers = Registers::default();
        while let Some(range) = take_next() {
            code.run(
                range.rows.clone(),
                sources,
                &mut range.destinations,
                &mut registers,
                &mut range.partials,
            );
        }
    });
    for range in &mut wave {
        code.merge_only(Merging::Anywhere, range.rows.clone(), &mut range.partials, totals);
        code.release_only(Merging::Anywhere, &mut range.partials);
    }
    Some(wave)
}

/// Merges `ranges` into `in_order`, which has the totals of all the rows before them. `own_totals` has any fault
/// that this rank has met.
fn merge_in_order(
    code: &CompiledPass,
    ranges: &mut [RangeInFlight],
    own_totals: &Partials,
    in_order: &mut Partials,
) {
    if let Some((step, fault)) = own_totals.fault {
        // Some of this rank's rows may not have run, so the next rank must not build on them.
        in_order.record(step, fault);
    }
    for range in ranges {
        code.merge_only(Merging::InOrder, range.rows.clone(), &mut range.partials, in_order);
    }
}

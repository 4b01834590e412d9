//! One rank's share of a pass.
//!
//! Each rank first runs its own rows. The reductions that must merge in row order then hand their totals from rank to
//! rank; the others join theirs up a tree. Rank 0 finishes them all, and tells every rank the results or the fault.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use lanekeeper_data::memory::{self, Buffer};
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::ValueId;
use rustc_hash::FxHashMap;

use super::Ranks;
use super::ranks::ALWAYS_AVAILABLE;
use super::split::Split;
use crate::cpu::{Allocate, PassRun, Peers, Targets};
use crate::failure::Fault;
use crate::kernels::{CompiledPass, Merging, Partials, Registers, View};

/// The ranges that each thread runs between two merges. This bounds the partials that need not wait for other ranks.
const RANGES_PER_WAVE: usize = 32;

type Failed = (ValueId, Fault);

pub(super) struct Rank<'a> {
    ranks: &'a Ranks<'a>,
    plan: &'a Plan,
    /// The columns that a loop gathers from and does not change, so that they are collected once for that loop.
    invariants: Mutex<FxHashMap<ValueId, Arc<Vec<f64>>>>,
}

/// A range that has run.
struct Done<'a> {
    rows: Range<u64>,
    targets: Targets<'a>,
    partials: Partials,
}

impl Done<'_> {
    fn bytes(&self) -> u64 {
        let numbers: usize = self.partials.each.iter().map(|partial| partial.numbers.capacity()).sum();
        (size_of::<Self>() + numbers * size_of::<f64>()) as u64
    }
}

impl Peers for Rank<'_> {
    fn count(&self) -> usize {
        self.ranks.count
    }

    fn own_rows(&self, length: u64) -> Range<u64> {
        self.ranks.split(length).rows(self.ranks.rank)
    }

    fn allocate(&self, length: u64, allocate: Allocate) -> Result<Buffer, Fault> {
        let rows = self.own_rows(length);
        // Where a share is large enough to ask about, none is empty, so all ranks allocate at the same times.
        let most = length.min(length / self.ranks.count as u64 + 1);
        self.ranks.agree_on_memory(most, allocate(rows.end - rows.start).map_err(Fault::from))
    }

    fn run_pass(&self, run: PassRun, own: &[&[f64]], results: &mut [&mut [f64]]) -> Result<(), Failed> {
        let code = run.code;
        let mut sources: Vec<_> = (code.sources.iter().zip(own))
            .map(|(&value, elements)| View { first: self.own_rows(self.length(value)).start, elements })
            .collect();
        let halos = code.shifts().map(|(source, by)| match code.rows {
            1 => (0, Vec::new()),
            length => self.ranks.halo(own[source], length, by),
        });
        let halos: Vec<_> = halos.collect();
        let wholes = code.gathers().into_iter().map(|(source, step)| {
            Ok((source, self.whole(code.sources[source], own[source], step).map_err(|fault| (step, fault))?))
        });
        let wholes: Vec<_> = wholes.collect::<Result<_, Failed>>()?;
        wholes.iter().for_each(|(source, whole)| sources[*source] = View::whole(whole));
        // A shift of a column that is here whole needs no halo, and reading both does no harm.
        sources.extend(halos.iter().map(|(first, elements)| View { first: *first, elements }));

        let finished = if code.rows == 1 {
            // Each rank has all that it reads, so only memory for a long table can fail on some and not on others.
            let finished = self.finish(code, self.run_rows(run, &sources, Split::new(1, 1), 0));
            let has_long_table = code.results.iter().any(|&result| self.length(result) > ALWAYS_AVAILABLE);
            if has_long_table { self.ranks.agree_on_fault(finished) } else { finished }
        } else {
            let split = self.ranks.split(code.rows);
            let totals = self.run_rows(run, &sources, split, self.ranks.rank);
            if !code.has_reductions() && code.first_fallible.is_none() {
                return Ok(());
            }
            let totals = self.ranks.combine(split.holders, totals, |left, mut right, rank| {
                code.join(left, &mut right, split.rows(rank).start)
            });
            self.ranks.broadcast(totals.map(|totals| self.finish(code, totals)))
        };
        for (result, whole) in results.iter_mut().zip(finished?) {
            result
                .copy_from_slice(&whole[self.own_rows(whole.len() as u64).start as usize..][..result.len()]);
        }
        Ok(())
    }

    fn leave_outermost_loop(&self) {
        self.invariants.lock().expect("no thread panics").clear();
    }
}

impl<'a> Rank<'a> {
    pub(super) fn new(ranks: &'a Ranks, plan: &'a Plan) -> Self {
        Self { ranks, plan, invariants: Mutex::default() }
    }

    fn length(&self, value: ValueId) -> u64 {
        self.plan.program.length(value)
    }

    fn whole(&self, column: ValueId, own: &[f64], gather: ValueId) -> Result<Arc<Vec<f64>>, Fault> {
        if self.length(column) == 1 {
            return Ok(Arc::new(own.to_vec()));
        }
        let mut invariants = self.invariants.lock().expect("no thread panics");
        if let Some(whole) = invariants.get(&column) {
            return Ok(whole.clone());
        }
        let whole = Arc::new(self.ranks.collect_everywhere(own, self.length(column))?);
        if self.plan.program[column].scope.is_none() && self.plan.program[gather].scope.is_some() {
            invariants.insert(column, whole.clone());
        }
        Ok(whole)
    }

    /// Runs the rows of `holder`, and returns what it has to join with the others.
    fn run_rows(&self, mut run: PassRun, sources: &[View], split: Split, holder: usize) -> Partials {
        let code = run.code;
        let mut totals = code.no_totals();
        if holder >= split.holders {
            return totals;
        }
        let handed_over = || if holder == 0 { code.no_totals() } else { self.ranks.receive(holder - 1) };
        let is_last = holder + 1 == split.holders;
        if code.is_serial {
            let (mut partials, registers) = (handed_over(), &mut Registers::default());
            for (rows, mut targets) in run.ranges {
                code.run(rows, sources, &mut targets, registers, &mut partials);
                if code.is_decided(&partials) {
                    break;
                }
            }
            if !is_last {
                self.ranks.send(holder + 1, &partials);
                return totals;
            }
            code.merge_those(Merging::InOrder, split.rows(holder), &mut partials, &mut totals);
            return totals;
        }
        let (mut waiting, mut waiting_bytes, mut in_order) = (Vec::new(), 0, None);
        while let Some(wave) = run_wave(&mut run, sources, &mut totals) {
            if !code.has_those(Merging::InOrder) {
                continue;
            }
            waiting_bytes += wave.iter().map(Done::bytes).sum::<u64>();
            waiting.extend(wave);
            // Rather than fill its memory, a rank waits for those before it, and from then on merges as it goes.
            // A scan's partials must last until its bases are added, and are bounded by its stored column.
            if !code.has_scans() && (holder == 0 || in_order.is_some() || !memory::fits(waiting_bytes)) {
                merge_in_order(code, &mut waiting, &totals, in_order.get_or_insert_with(handed_over));
                waiting.clear();
            }
        }
        if code.has_those(Merging::InOrder) {
            let mut in_order = in_order.unwrap_or_else(handed_over);
            merge_in_order(code, &mut waiting, &totals, &mut in_order);
            if is_last {
                code.join(&mut totals, &mut in_order, split.rows(holder).start);
            } else {
                self.ranks.send(holder + 1, &in_order);
            }
            if in_order.fault.is_none() {
                for Done { rows, targets, partials } in &mut waiting {
                    code.add_bases(rows.clone(), partials, targets);
                }
            }
        }
        totals
    }

    fn finish(&self, code: &CompiledPass, mut totals: Partials) -> Result<Vec<Vec<f64>>, Failed> {
        totals.fault.map_or(Ok(()), Err)?;
        let finish = |(index, &result): (usize, &ValueId)| {
            let mut whole = memory::zeros(self.length(result)).map_err(|refusal| (result, refusal.into()))?;
            code.finish(index, &mut totals, &mut whole).map(|()| whole)
        };
        code.results.iter().enumerate().map(finish).collect()
    }
}

/// Runs the next ranges, and merges into `totals` what can start at any row. `None` once there is no more to run.
fn run_wave<'a>(run: &mut PassRun<'a>, sources: &[View], totals: &mut Partials) -> Option<Vec<Done<'a>>> {
    let code = run.code;
    let ranges = run.ranges.by_ref().take(RANGES_PER_WAVE * run.threads);
    let mut wave: Vec<_> =
        ranges.map(|(rows, targets)| Done { rows, targets, partials: Partials::default() }).collect();
    if wave.is_empty() || code.is_decided(totals) {
        return None;
    }
    let pending = Mutex::new(wave.iter_mut());
    let next = || pending.lock().expect("no thread panics").next();
    run.pool.together(run.threads, &|| {
        let registers = &mut Registers::default();
        while let Some(Done { rows, targets, partials }) = next() {
            code.run(rows.clone(), sources, targets, registers, partials);
        }
    });
    for done in &mut wave {
        code.merge_those(Merging::Anywhere, done.rows.clone(), &mut done.partials, totals);
        code.forget_those(Merging::Anywhere, &mut done.partials);
    }
    Some(wave)
}

/// `in_order` has the totals of all rows before `ranges`, and `own` any fault that this rank has met.
fn merge_in_order(code: &CompiledPass, ranges: &mut [Done], own: &Partials, in_order: &mut Partials) {
    if let Some((step, fault)) = own.fault {
        // Some of this rank's rows may not have run, so the next must not build on them.
        in_order.record(step, fault);
    }
    for done in ranges {
        code.merge_those(Merging::InOrder, done.rows.clone(), &mut done.partials, in_order);
    }
}

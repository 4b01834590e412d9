//! A compiled pass, and the phases that a target runs it in.

use std::collections::BTreeMap;
use std::ops::Range;

use lanekeeper_lattice::operation::Merging;
use lanekeeper_plan::planner::{Pass, Plan};
use lanekeeper_plan::program::ValueId;

use super::fused::FusedLoop;
use super::instruction::{Opcode, ReductionStep, TileInstruction};
use super::partials::{Partials, StepFault};
use super::simd::Lanes;
use super::tiles::{self, Registers};
use super::{View, compiler};

/// What the code of a pass depends on, beside the plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CompileOptions {
    pub(crate) lanes: Lanes,
    /// The wanted number of rows in a tile. The compiler fits it to the pass and the SIMD width.
    pub(crate) tile: usize,
    /// How many chunks the free kernels group their additions by, whoever runs the ranges.
    pub(crate) workers: u64,
    /// The seed of `source(count:)`.
    pub(crate) world: u64,
}

pub(crate) struct CompiledPass {
    pub(crate) rows: u64,
    /// The values that [`Self::run`] needs views of, scalars too.
    pub(crate) sources: Vec<ValueId>,
    /// The columns that are written row by row, scans too. One that overwrites another must hold that one's
    /// elements at the start, and the other is not among the sources.
    pub(crate) destinations: Vec<ValueId>,
    /// The reductions that [`Self::finish`] writes.
    pub(crate) results: Vec<ValueId>,
    pub(crate) is_serial: bool,
    /// Ranges run best if their lengths are multiples of this.
    pub(crate) grain: u64,
    /// The cost of a row, roughly in additions.
    pub(crate) row_cost: u64,
    /// The earliest step that can find a fault in its data.
    pub(crate) first_fallible: Option<ValueId>,
    pub(super) options: CompileOptions,
    pub(super) tile_rows: usize,
    /// A pass that is one fused loop uses no registers there, so it takes longer tiles.
    pub(super) fused_tile_rows: usize,
    pub(super) instructions: Vec<TileInstruction>,
    /// These stand in for runs of the instructions, in order.
    pub(super) fused_loops: Vec<FusedLoop>,
    /// The reductions of `results` come first, in the same order, and then the scans.
    pub(super) reductions: Vec<ReductionStep>,
    /// The sources that are prefetched a tile ahead.
    pub(super) prefetched_sources: Vec<usize>,
    pub(super) register_count: usize,
    pub(super) generator_count: usize,
}

impl CompiledPass {
    pub(crate) fn new(plan: &Plan, pass: &Pass, options: CompileOptions) -> Self {
        compiler::compile(plan, pass, options)
    }

    /// Returns the source of each `shift`, and how many rows further on it reads.
    pub(crate) fn shifts(&self) -> Vec<(usize, i64)> {
        let mut shifts = Vec::new();
        for instruction in &self.instructions {
            if let Opcode::Shift { source, by, .. } = instruction.opcode {
                shifts.push((source, by));
            }
        }
        shifts
    }

    /// Returns each source that is read whole, by a `gather` or a reindexing, and the first step that does so.
    pub(crate) fn gathers(&self) -> BTreeMap<usize, ValueId> {
        let mut gathers = BTreeMap::new();
        for instruction in &self.instructions {
            if let Opcode::Gather { source } | Opcode::Reindex { source, .. } = instruction.opcode {
                gathers.entry(source).or_insert(instruction.step);
            }
        }
        gathers
    }

    pub(crate) fn has_reductions(&self) -> bool {
        !self.reductions.is_empty()
    }

    pub(crate) fn has_scans(&self) -> bool {
        self.reductions.len() > self.results.len()
    }

    /// Whether there is a fault that no fault in a later row can take the place of.
    pub(crate) fn is_decided(&self, partials: &Partials) -> bool {
        partials.fault.is_some_and(|(failed, _)| self.first_fallible.is_none_or(|first| failed <= first))
    }

    /// Runs `rows`, which must start at a multiple of the block and not be empty.
    ///
    /// `sources` has a view for each of [`Self::sources`]. More views may follow, one for each of
    /// [`Self::shifts`], with the rows that its source lacks. `destinations` has just these rows of each of
    /// [`Self::destinations`]. A serial pass goes on from the `partials` that the range before it left.
    #[inline]
    pub(crate) fn run(
        &self,
        rows: Range<u64>,
        sources: &[View],
        destinations: &mut [&mut [f64]],
        registers: &mut Registers,
        partials: &mut Partials,
    ) {
        if !self.is_serial || rows.start == 0 {
            partials.reset(self.reductions.iter().map(|reduction| &reduction.empty_partial));
        }
        tiles::run_range(self, rows, sources, destinations, registers, partials);
    }

    /// Merges the partials of `rows` into `totals`, which are those of all the rows before.
    pub(crate) fn merge(&self, rows: Range<u64>, partials: &mut Partials, totals: &mut Partials) {
        if rows.start == 0 {
            totals.reset(self.reductions.iter().map(|reduction| &reduction.empty_total));
        }
        self.merge_if(|_| true, rows, partials, totals);
    }

    #[inline(always)]
    fn merge_if(
        &self,
        is_wanted: impl Fn(&ReductionStep) -> bool,
        rows: Range<u64>,
        partials: &mut Partials,
        totals: &mut Partials,
    ) {
        if let Some((step, fault)) = partials.fault {
            totals.record(step, fault);
        }
        for (index, reduction) in self.reductions.iter().enumerate() {
            if totals.fault.is_some() || !is_wanted(reduction) {
                continue;
            }
            let merged =
                reduction.kernel.merge(rows.clone(), &mut partials.each[index], &mut totals.each[index]);
            if let Err(fault) = merged {
                totals.record(reduction.step, fault);
            }
        }
    }

    /// Completes the scans among the `destinations` of `rows`. The partials must have merged without a fault.
    pub(crate) fn add_bases(&self, rows: Range<u64>, partials: &Partials, destinations: &mut [&mut [f64]]) {
        for (reduction, bases) in self.reductions.iter().zip(&partials.each) {
            if let Some(destination) = reduction.destination {
                reduction.kernel.add_bases(
                    self.options.lanes,
                    rows.clone(),
                    bases,
                    destinations[destination],
                );
            }
        }
    }

    /// Writes the one of [`Self::results`] that has this index, from the totals of all rows. The totals must
    /// have no fault.
    pub(crate) fn finish(
        &self,
        result: usize,
        totals: &mut Partials,
        out: &mut [f64],
    ) -> Result<(), StepFault> {
        let reduction = &self.reductions[result];
        reduction.kernel.finish(&mut totals.each[result], out).map_err(|fault| (reduction.step, fault))
    }
}

/// These methods are for a target that merges in several places at once.
impl CompiledPass {
    /// Returns the totals of no rows.
    pub(crate) fn empty_totals(&self) -> Partials {
        let each = self.reductions.iter().map(|reduction| reduction.empty_total.clone()).collect();
        Partials { each, fault: None }
    }

    pub(crate) fn has_reduction_that_merges(&self, merging: Merging) -> bool {
        self.reductions.iter().any(|reduction| reduction.merging == merging)
    }

    /// Does what [`Self::merge`] does, for the reductions that merge in this way. Those that merge anywhere
    /// may start from [`Self::empty_totals`] at any row.
    pub(crate) fn merge_only(
        &self,
        merging: Merging,
        rows: Range<u64>,
        partials: &mut Partials,
        totals: &mut Partials,
    ) {
        self.merge_if(|reduction| reduction.merging == merging, rows, partials, totals);
    }

    /// Frees the partials of the reductions that merge in this way.
    pub(crate) fn release_only(&self, merging: Merging, partials: &mut Partials) {
        for (reduction, partial) in self.reductions.iter().zip(&mut partials.each) {
            if reduction.merging == merging {
                *partial = reduction.empty_partial.clone();
            }
        }
    }

    /// Extends the totals `left` by the totals `right`, whose rows start at `seam`, where those of `left` end.
    /// A reduction that merges in order has its whole total in `right`, if it has one in either.
    pub(crate) fn join(&self, left: &mut Partials, right: &mut Partials, seam: u64) {
        if let Some((step, fault)) = right.fault {
            left.record(step, fault);
        }
        for (index, reduction) in self.reductions.iter().enumerate() {
            let total = &mut left.each[index];
            let later = &mut right.each[index];
            if left.fault.is_some() || later.is_empty() {
                continue;
            }
            match reduction.merging {
                Merging::InOrder => std::mem::swap(total, later),
                Merging::Anywhere => {
                    if let Err(fault) = reduction.kernel.join(total, later, seam) {
                        left.record(reduction.step, fault);
                    }
                }
            }
        }
    }
}

//! Fused loops keep values in the processor's registers from the load to the accumulator.
//!
//! An instruction works through a whole tile before the next one starts, so each result goes through memory. A fused
//! loop stands for a run of instructions, and takes a *strip* of eight vectors through all of them. Choosing a step
//! costs one jump, which the eight vectors share, so the loop is nearly as fast as a compiled one and starts at once.
//!
//! For a pinned sum, each vector of the strip comes from a block of its own. The strip is transposed where it is
//! added, so that each lane adds one block in the kernel's order.
//!
//! The instructions remain as the plain form. They run the rows that fill no batch, and those where a `shift` reads
//! beyond its column. They also serve SSE2 and NEON, whose strips are too short to pay for the jump.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

mod action;
mod machine;
mod strip;
mod translate;

use std::cell::Cell;
use std::ops::Range;

use lanekeeper_data::memory;

use self::action::Action;
pub(super) use self::machine::BATCH;
use self::machine::{Machine, Memory};
use self::strip::VECTORS;
pub(super) use self::translate::fuse;
use super::instruction::WritableIndex;
use super::simd::LINE;
use super::{BLOCK, Lanes, View};

#[derive(Default)]
pub(super) struct FusedLoop {
    /// The indices of the instructions that it stands for.
    pub(super) replaces: Range<usize>,
    /// The indices of the reductions that it adds for.
    pub(super) sums: Vec<usize>,
    /// Which of those sums are trees.
    trees: Vec<usize>,
    steps: Vec<FusedStep>,
    /// The sources that are scalars.
    scalars: Vec<usize>,
    /// Each operand that has rows, once.
    columns: Vec<Operand>,
    is_across_blocks: bool,
}

#[derive(Clone, Copy, Debug)]
struct FusedStep {
    action: Action,
    operands: [Operand; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operand {
    Unused,
    /// The rows of a source, or for a `shift` those that lie `by` further on.
    Rows {
        source: usize,
        by: i64,
    },
    /// This indexes the loop's `scalars`.
    Scalar(usize),
    /// The rows of a destination, or of a register that instructions outside the loop use too.
    Written(WritableIndex),
    /// One strip of a register that only the loop uses.
    Spill(WritableIndex),
    /// This indexes the loop's `sums`.
    Totals(usize),
    /// This indexes the loop's `trees`.
    Subtrees(usize),
}

/// The rows that a fused loop runs on, which are a whole number of batches.
pub(super) struct FusedTile<'a> {
    pub(super) lanes: Lanes,
    pub(super) first: u64,
    pub(super) count: usize,
    pub(super) sources: &'a [View<'a>],
    /// The tile's rows of each destination, and then the registers.
    pub(super) writable: &'a [&'a [Cell<f64>]],
    pub(super) destination_count: usize,
    pub(super) prefetches: bool,
}

/// A worker's room for spills and totals. Any fused loop can use it, and it grows to fit.
#[derive(Default)]
pub(super) struct FusedScratch {
    elements: Vec<f64>,
}

impl FusedLoop {
    /// Returns the part of `rows` in which every `shift` finds its rows in the sources.
    pub(super) fn reachable(&self, mut rows: Range<u64>, sources: &[View]) -> Range<u64> {
        for &column in &self.columns {
            if let Operand::Rows { source, by } = column {
                let view = sources[source];
                rows.start = rows.start.max(view.first.saturating_add_signed(-by));
                rows.end = rows.end.min((view.first + view.elements.len() as u64).saturating_add_signed(-by));
            }
        }
        rows
    }

    /// Runs the tile, which must be [`Self::reachable`]. For each of [`Self::sums`] in turn, it returns one total for
    /// each block.
    pub(super) fn run<'a>(&self, tile: &FusedTile, scratch: &'a mut FusedScratch) -> &'a [f64] {
        let blocks = tile.count / BLOCK;
        let vectors = tile.count / tile.lanes.count();
        // Each register has a spill, and so has each scalar.
        let spill_batches = (tile.writable.len() + self.scalars.len()) / VECTORS + 1;
        let [spills, subtrees, totals] =
            scratch.divide([spill_batches * BATCH, self.trees.len() * vectors, self.sums.len() * blocks]);
        totals.fill(0.0);
        self.run_machine(
            tile,
            [spills, &mut *subtrees, &mut *totals].map(|part| Cell::from_mut(part).as_slice_of_cells()),
        );
        for (&sum, subtrees) in self.trees.iter().zip(subtrees.chunks_mut(vectors)) {
            join_subtrees(subtrees, &mut totals[sum * blocks..][..blocks]);
        }
        totals
    }

    fn run_machine(&self, tile: &FusedTile, [spills, subtrees, totals]: [&[Cell<f64>]; 3]) {
        let blocks = tile.count / BLOCK;
        let vectors = tile.count / tile.lanes.count();
        let mut machine = Machine::new(tile.lanes, tile.count / BATCH, self.is_across_blocks);
        // Spills whose vectors lie a block apart fill each other's gaps.
        let spill = |index: usize| {
            let step_within_batch = if self.is_across_blocks { LINE } else { BLOCK };
            &spills[index / VECTORS * BATCH + index % VECTORS * step_within_batch..]
        };
        let scalar = |index: usize| spill(tile.writable.len() + index);
        for (index, &source) in self.scalars.iter().enumerate() {
            for vector in scalar(index).chunks(machine.stride()).take(VECTORS) {
                for lane in &vector[..tile.lanes.count()] {
                    lane.set(tile.sources[source].elements[0]);
                }
            }
        }

        let memory = |operand| match operand {
            Operand::Unused => Memory::Spill(spills),
            Operand::Rows { source, by } => {
                Memory::Rows(tile.sources[source].rows(tile.first.wrapping_add_signed(by), tile.count))
            }
            Operand::Scalar(index) => Memory::Spill(scalar(index)),
            Operand::Written(index) => Memory::WritableRows(tile.writable[index]),
            Operand::Spill(index) => Memory::Spill(spill(index)),
            Operand::Totals(index) => Memory::Totals(&totals[index * blocks..][..blocks]),
            Operand::Subtrees(index) => Memory::Subtrees(&subtrees[index * vectors..][..vectors]),
        };
        for &FusedStep { action, operands: [first, second] } in &self.steps {
            machine.push(action, [memory(first), memory(second)]);
        }
        for &column in &self.columns {
            let is_register = matches!(column, Operand::Written(index) if index >= tile.destination_count);
            if tile.prefetches && !is_register {
                machine.prefetch(memory(column));
            }
        }
        machine.run();
    }
}

/// Completes the tree of each block. The subtrees of a batch are rows of one for each of its blocks.
fn join_subtrees(subtrees: &mut [f64], totals: &mut [f64]) {
    let strips_in_batch = subtrees.len() / totals.len();
    let (rows, _) = subtrees.as_chunks_mut::<VECTORS>();
    for (rows, totals) in rows.chunks_mut(strips_in_batch).zip(totals.chunks_mut(VECTORS)) {
        for level in (0..strips_in_batch.ilog2()).rev() {
            for parent in 0..1 << level {
                let [left, right] = [rows[2 * parent], rows[2 * parent + 1]];
                rows[parent] = std::array::from_fn(|block| left[block] + right[block]);
            }
        }
        totals.copy_from_slice(&rows[0]);
    }
}

impl FusedScratch {
    /// Returns parts of these lengths. The first starts at a cache line.
    fn divide(&mut self, lengths: [usize; 3]) -> [&mut [f64]; 3] {
        let needed = LINE + lengths.iter().sum::<usize>();
        if self.elements.len() < needed {
            self.elements.resize(needed, 0.0);
        }
        let skipped = memory::before_cache_line(&self.elements);
        let mut rest = &mut self.elements[skipped..];
        lengths.map(|length| rest.split_off_mut(..length).expect("there is room for all the parts"))
    }
}

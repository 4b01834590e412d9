//! The partial results of reductions: what a kernel keeps of one range of rows, or of all the ranges that
//! have been merged so far.
//!
//! MPI ranks send these to each other, so their encoded sizes are the figures in `docs/mpi.md`.

use std::mem::discriminant;

use lanekeeper_data::memory;
use lanekeeper_plan::program::ValueId;
use serde::{Deserialize, Serialize};

use crate::failure::Fault;
use crate::true_sum::TrueSum;

/// A fault in the data, and the step of the pass that found it.
pub(crate) type StepFault = (ValueId, Fault);

/// A sum that is added from left to right.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Accumulator {
    pub(super) sum: f64,
}

/// One total for each piece of a range, in row order. A piece is a block, or the range's part of a chunk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PieceTotals {
    pub(super) totals: Vec<f64>,
}

impl PieceTotals {
    /// Makes room for `count` more totals, and returns that room.
    #[inline]
    pub(super) fn append(&mut self, count: usize) -> &mut [f64] {
        let start = self.totals.len();
        self.totals.resize(start + count, 0.0);
        &mut self.totals[start..]
    }

    /// Returns the total that a piece starts from. A piece that continues the last one takes its place.
    #[inline]
    pub(super) fn start_piece(&mut self, continues_last: bool) -> f64 {
        if continues_last { self.totals.pop().unwrap_or(0.0) } else { 0.0 }
    }
}

/// A sum in which each chunk is added by itself before it joins the chunks before it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct ChunkedSum {
    /// The sum of the chunks that have ended.
    pub(super) finished: f64,
    /// The sum so far of the latest chunk.
    pub(super) open: f64,
}

impl ChunkedSum {
    #[inline]
    pub(super) fn start_chunk(&mut self) {
        self.finished += self.open;
        self.open = 0.0;
    }

    #[inline]
    pub(super) fn sum(self) -> f64 {
        self.finished + self.open
    }
}

/// The largest complete subtrees of `fold_tree` that cover some rows, from left to right.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Subtrees {
    pub(super) subtrees: Vec<Subtree>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Subtree {
    /// The number of blocks that it covers, which is a power of two.
    #[serde(with = "postcard::fixint::le")]
    pub(super) blocks: u64,
    pub(super) sum: f64,
}

/// A sum of whole numbers, with what it takes to tell whether any addition could have rounded.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct IntegerSum {
    pub(super) sum: f64,
    pub(super) sum_of_magnitudes: f64,
}

impl IntegerSum {
    pub(super) fn add(&mut self, other: Self) {
        self.sum += other.sum;
        self.sum_of_magnitudes += other.sum_of_magnitudes;
    }
}

/// The best element that a search for a minimum or a maximum has seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct BestElement {
    /// A search for a maximum negates its elements, so that the least is always the best.
    pub(super) least: f64,
    /// The lowest row that holds the element. Only `argmin` and `argmax` keep it up to date.
    #[serde(with = "postcard::fixint::le")]
    pub(super) row: u64,
}

/// One sum for each group of a keyed reduction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct GroupSums {
    pub(super) sums: Vec<f64>,
}

/// One unrounded sum for each group of a keyed reduction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct GroupTrueSums {
    pub(super) sums: Vec<TrueSum>,
}

/// What a range leaves of a keyed reduction that adds block by block.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PieceTables {
    /// The rows of a pinned block that began before the range. They cannot be added until the block's
    /// earlier rows have been.
    pub(super) leading_rows: Vec<KeyedRow>,
    /// One table of sums for each further piece of a block, end to end.
    pub(super) tables: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct KeyedRow {
    pub(super) group: usize,
    pub(super) element: f64,
}

/// The merged tables of a keyed reduction that adds block by block: one for all the blocks that have ended,
/// and one for a block that a range has ended in. The second takes no memory until it is first needed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct BlockTables {
    finished_then_open: Vec<f64>,
}

impl BlockTables {
    /// Returns the sums of the blocks that have ended.
    pub(super) fn finished(&mut self, groups: usize) -> Result<&mut [f64], Fault> {
        memory::grow(&mut self.finished_then_open, groups)?;
        Ok(&mut self.finished_then_open[..groups])
    }

    /// Returns the sums of the blocks that have ended, and those of the block that has not.
    pub(super) fn finished_and_open(&mut self, groups: usize) -> Result<(&mut [f64], &mut [f64]), Fault> {
        self.finished(groups)?;
        memory::grow(&mut self.finished_then_open, 2 * groups)?;
        Ok(self.finished_then_open.split_at_mut(groups))
    }
}

/// A type that a [`Partial`] can hold.
pub(super) trait PartialKind {
    /// Returns the partial result of no rows.
    fn empty() -> Partial;

    /// Panics if `partial` is of another kind, which [`Partials::reset`] rules out.
    fn inside(partial: &mut Partial) -> &mut Self;

    /// Does the same as [`Self::inside`] for a partial that is only read.
    fn read(partial: &Partial) -> &Self;
}

#[cold]
fn wrong_kind() -> ! {
    unreachable!("a reduction gets the kind of partial that it asked for")
}

macro_rules! partial_kinds {
    ($($variant:ident($kind:ty),)*) => {
        /// The partial result of any one reduction. A kind of fixed size is `None` until it has seen a row.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(super) enum Partial {
            $($variant($kind),)*
        }

        $(impl PartialKind for $kind {
            fn empty() -> Partial {
                Partial::$variant(Self::default())
            }

            #[inline]
            fn inside(partial: &mut Partial) -> &mut Self {
                let Partial::$variant(inside) = partial else { wrong_kind() };
                inside
            }

            #[inline]
            fn read(partial: &Partial) -> &Self {
                let Partial::$variant(inside) = partial else { wrong_kind() };
                inside
            }
        })*
    };
}

partial_kinds! {
    Accumulator(Option<Accumulator>),
    PieceTotals(PieceTotals),
    ChunkedSum(Option<ChunkedSum>),
    Subtrees(Subtrees),
    IntegerSum(Option<IntegerSum>),
    BestElement(Option<BestElement>),
    TrueSum(Option<TrueSum>),
    GroupSums(GroupSums),
    GroupTrueSums(GroupTrueSums),
    PieceTables(PieceTables),
    BlockTables(BlockTables),
}

impl Partial {
    /// Whether it has seen no rows.
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Accumulator(sum) => sum.is_none(),
            Self::PieceTotals(pieces) => pieces.totals.is_empty(),
            Self::ChunkedSum(sum) => sum.is_none(),
            Self::Subtrees(tree) => tree.subtrees.is_empty(),
            Self::IntegerSum(sum) => sum.is_none(),
            Self::BestElement(best) => best.is_none(),
            Self::TrueSum(sum) => sum.is_none(),
            Self::GroupSums(table) => table.sums.is_empty(),
            Self::GroupTrueSums(table) => table.sums.is_empty(),
            Self::PieceTables(pieces) => pieces.leading_rows.is_empty() && pieces.tables.is_empty(),
            Self::BlockTables(tables) => tables.finished_then_open.is_empty(),
        }
    }

    /// Forgets all rows, but keeps the memory.
    #[inline]
    fn clear(&mut self) {
        match self {
            Self::Accumulator(sum) => *sum = None,
            Self::PieceTotals(pieces) => pieces.totals.clear(),
            Self::ChunkedSum(sum) => *sum = None,
            Self::Subtrees(tree) => tree.subtrees.clear(),
            Self::IntegerSum(sum) => *sum = None,
            Self::BestElement(best) => *best = None,
            Self::TrueSum(sum) => *sum = None,
            Self::GroupSums(table) => table.sums.clear(),
            Self::GroupTrueSums(table) => table.sums.clear(),
            Self::PieceTables(pieces) => {
                pieces.leading_rows.clear();
                pieces.tables.clear();
            }
            Self::BlockTables(tables) => tables.finished_then_open.clear(),
        }
    }

    fn allocated_bytes(&self) -> usize {
        fn bytes_of<T>(list: &Vec<T>) -> usize {
            list.capacity() * size_of::<T>()
        }
        match self {
            Self::Accumulator(_)
            | Self::ChunkedSum(_)
            | Self::IntegerSum(_)
            | Self::BestElement(_)
            | Self::TrueSum(_) => 0,
            Self::PieceTotals(pieces) => bytes_of(&pieces.totals),
            Self::Subtrees(tree) => bytes_of(&tree.subtrees),
            Self::GroupSums(table) => bytes_of(&table.sums),
            Self::GroupTrueSums(table) => bytes_of(&table.sums),
            Self::PieceTables(pieces) => bytes_of(&pieces.leading_rows) + bytes_of(&pieces.tables),
            Self::BlockTables(tables) => bytes_of(&tables.finished_then_open),
        }
    }
}

/// One partial result for each reduction of a pass.
///
/// It can be used again for another range or another pass, and allocates nothing once it has seen them all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Partials {
    /// These are in the order of the pass's reductions. Any further ones are spares that other passes left.
    pub(super) each: Vec<Partial>,
    /// The fault in the lowest row of the earliest step that has one. If there is one, the partial results
    /// mean nothing.
    pub(crate) fault: Option<StepFault>,
}

impl Partials {
    /// Starts afresh, with an empty partial of the same kind as each of `wanted`.
    ///
    /// The passes of a loop take turns with one `Partials`. A partial of another kind is therefore moved
    /// aside and not dropped, so that the next tick finds its memory again.
    #[inline]
    pub(super) fn reset<'a>(&mut self, wanted: impl Iterator<Item = &'a Partial>) {
        for (index, empty) in wanted.enumerate() {
            let is_same_kind = |partial: &Partial| discriminant(partial) == discriminant(empty);
            match self.each[index..].iter().position(is_same_kind) {
                Some(0) => {}
                Some(offset) => self.each.swap(index, index + offset),
                None => {
                    let last = self.each.len();
                    self.each.push(empty.clone());
                    self.each.swap(index, last);
                }
            }
            self.each[index].clear();
        }
        self.fault = None;
    }

    /// Keeps the fault unless an earlier one is known. The faults of one step must come in row order.
    pub(crate) fn record(&mut self, step: ValueId, fault: Fault) {
        if self.fault.is_none_or(|(earlier, _)| step < earlier) {
            self.fault = Some((step, fault));
        }
    }

    /// Returns what a range left of the `fold_free` with this index among the results: one total for each
    /// piece of a chunk, or each element if the chunks are short.
    pub(crate) fn piece_totals(&self, result: usize) -> &[f64] {
        &PieceTotals::read(&self.each[result]).totals
    }

    /// Returns what a range left of the `keyed_free` with this index among the results: one table for each
    /// piece of a chunk, end to end.
    pub(crate) fn tables(&self, result: usize) -> &[f64] {
        &PieceTables::read(&self.each[result]).tables
    }

    /// Estimates the memory that the lists and tables take.
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.each.iter().map(Partial::allocated_bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_that_take_turns_keep_their_memory() {
        let fold = [PieceTotals::empty()];
        let keyed = [GroupSums::empty(), PieceTotals::empty()];
        let mut partials = Partials::default();

        partials.reset(fold.iter());
        let memory = PieceTotals::inside(&mut partials.each[0]).append(100).as_ptr();
        partials.reset(keyed.iter());
        GroupSums::inside(&mut partials.each[0]).sums.push(1.0);
        partials.reset(fold.iter());

        assert!(partials.each[0].is_empty());
        assert_eq!(partials.piece_totals(0).as_ptr(), memory);
        assert_eq!(partials.each.len(), 2);
    }
}

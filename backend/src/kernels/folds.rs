//! The sums of a whole column, apart from `fsum`.

use std::ops::Range;

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};

use super::BLOCK;
use super::blocks::{left_to_right, product_totals, strict_totals, tree_totals};
use super::fused::BATCH;
use super::partials::{Accumulator, ChunkedSum, IntegerSum, PieceTotals, Subtree, Subtrees};
use super::reduction::{Grouping, NO_EMPTY_COLUMN, Reduction, SummedTile, Tile, pieces};
use super::simd::{LINE, vectorized};
use crate::failure::Fault;

/// `fold_strict` adds from left to right, so its ranges hand one accumulator along.
pub(super) struct StrictFold;

impl Reduction for StrictFold {
    type Partial = Option<Accumulator>;
    type Total = Option<Accumulator>;

    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault> {
        let accumulator = partial.get_or_insert_default();
        accumulator.sum = left_to_right(accumulator.sum, tile.elements);
        Ok(())
    }

    fn merge(
        &self,
        _: Range<u64>,
        partial: &mut Self::Partial,
        total: &mut Self::Total,
    ) -> Result<(), Fault> {
        *total = *partial;
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = total.expect(NO_EMPTY_COLUMN).sum;
        Ok(())
    }
}

/// `fold_replay` adds each block from left to right, and then the blocks' totals in order. It sums one column,
/// or the product of two.
pub(super) struct ReplayFold;

impl Reduction for ReplayFold {
    type Partial = PieceTotals;
    type Total = Option<Accumulator>;

    fn absorb(&self, tile: Tile, blocks: &mut PieceTotals) -> Result<(), Fault> {
        let totals = blocks.append(tile.elements.len().div_ceil(BLOCK));
        match tile.second {
            [] => strict_totals(tile.lanes, tile.elements, totals),
            factors => product_totals(tile.lanes, tile.elements, factors, totals),
        }
        Ok(())
    }

    fn grouping(&self) -> Option<Grouping> {
        Some(Grouping::LeftToRight)
    }

    fn absorb_totals(&self, tile: SummedTile, blocks: &mut PieceTotals) {
        blocks.totals.extend_from_slice(tile.totals);
    }

    fn merge(&self, _: Range<u64>, blocks: &mut PieceTotals, total: &mut Self::Total) -> Result<(), Fault> {
        let accumulator = total.get_or_insert_default();
        accumulator.sum = left_to_right(accumulator.sum, &blocks.totals);
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = total.expect(NO_EMPTY_COLUMN).sum;
        Ok(())
    }
}

/// `fold_tree` adds neighbouring pairs, level by level. A range leaves the subtree of each of its blocks.
pub(super) struct TreeFold;

/// Appends a subtree that starts at `first_block`, and joins it with each left sibling that it finds.
fn push_subtree(total: &mut Subtrees, mut first_block: u64, mut subtree: Subtree) {
    while let Some(&left) = total.subtrees.last() {
        let is_right_child = first_block & subtree.blocks != 0;
        if left.blocks != subtree.blocks || !is_right_child {
            break;
        }
        total.subtrees.pop();
        first_block -= left.blocks;
        subtree = Subtree { blocks: 2 * subtree.blocks, sum: left.sum + subtree.sum };
    }
    total.subtrees.push(subtree);
}

impl Reduction for TreeFold {
    type Partial = PieceTotals;
    type Total = Subtrees;

    fn absorb(&self, tile: Tile, blocks: &mut PieceTotals) -> Result<(), Fault> {
        tree_totals(tile.lanes, tile.elements, blocks.append(tile.elements.len().div_ceil(BLOCK)));
        Ok(())
    }

    fn grouping(&self) -> Option<Grouping> {
        Some(Grouping::Tree)
    }

    fn absorb_totals(&self, tile: SummedTile, blocks: &mut PieceTotals) {
        blocks.totals.extend_from_slice(tile.totals);
    }

    fn merge(&self, rows: Range<u64>, blocks: &mut PieceTotals, total: &mut Subtrees) -> Result<(), Fault> {
        let mut first_block = rows.start / BLOCK as u64;
        let mut rest = &mut blocks.totals[..];
        while !rest.is_empty() {
            // A subtree starts at a multiple of its size. Take the largest that starts here and is complete.
            let levels = rest.len().ilog2().min(first_block.trailing_zeros());
            let sums = rest.split_off_mut(..1 << levels).expect("that many are left");
            for level in (0..levels).rev() {
                for parent in 0..1 << level {
                    sums[parent] = sums[2 * parent] + sums[2 * parent + 1];
                }
            }
            let subtree = Subtree { blocks: 1 << levels, sum: sums[0] };
            push_subtree(total, first_block, subtree);
            first_block += subtree.blocks;
        }
        Ok(())
    }

    fn join(&self, total: &mut Subtrees, later: &mut Subtrees, seam: u64) -> Result<(), Fault> {
        let mut first_block = seam / BLOCK as u64;
        for &subtree in &later.subtrees {
            push_subtree(total, first_block, subtree);
            first_block += subtree.blocks;
        }
        Ok(())
    }

    fn finish(&self, total: &mut Subtrees, out: &mut [f64]) -> Result<(), Fault> {
        // A subtree with no sibling moves up unchanged, so the smallest ones, on the right, meet first.
        let from_the_right = total.subtrees.iter().rev().map(|subtree| subtree.sum);
        out[0] = from_the_right.reduce(|right, left| left + right).expect(NO_EMPTY_COLUMN);
        Ok(())
    }
}

/// `fold_free` adds each worker's chunk by itself. Ranges are aligned to blocks and chunks are not, so a range
/// leaves one total for each piece of a chunk.
pub(super) struct FreeFold {
    pub(super) chunk: u64,
}

impl FreeFold {
    /// A shorter chunk is added from left to right, even across ranges, so each element is a piece.
    const MIN_REGROUPED_CHUNK: u64 = 16;

    fn is_left_to_right(&self) -> bool {
        self.chunk < Self::MIN_REGROUPED_CHUNK
    }
}

impl Reduction for FreeFold {
    type Partial = PieceTotals;
    type Total = Option<ChunkedSum>;

    fn absorb(&self, tile: Tile, partial: &mut PieceTotals) -> Result<(), Fault> {
        if self.is_left_to_right() {
            partial.totals.extend_from_slice(tile.elements);
            return Ok(());
        }
        for piece in tile.pieces(self.chunk) {
            let before = partial.start_piece(piece.continues_last);
            partial.totals.push(before + any_order(tile.lanes, &tile.elements[piece.rows]));
        }
        Ok(())
    }

    fn grouping(&self) -> Option<Grouping> {
        (self.chunk >= BATCH as u64).then_some(Grouping::Any)
    }

    /// A batch that straddles two chunks counts for the one that it ends in.
    fn absorb_totals(&self, tile: SummedTile, partial: &mut PieceTotals) {
        let totals_before = |row: usize| row / BATCH * (BATCH / BLOCK);
        for piece in tile.pieces(self.chunk) {
            let totals = &tile.totals[totals_before(piece.rows.start)..totals_before(piece.rows.end)];
            let before = partial.start_piece(piece.continues_last);
            partial.totals.push(before + any_order(tile.lanes, totals));
        }
    }

    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut PieceTotals,
        total: &mut Self::Total,
    ) -> Result<(), Fault> {
        let total = total.get_or_insert_default();
        let mut rest = &partial.totals[..];
        for piece in pieces(rows, self.chunk) {
            if piece.start.is_multiple_of(self.chunk) {
                total.start_chunk();
            }
            let count = if self.is_left_to_right() { (piece.end - piece.start) as usize } else { 1 };
            total.open = left_to_right(total.open, &rest[..count]);
            rest = &rest[count..];
        }
        Ok(())
    }

    fn forces_row_order(&self) -> bool {
        self.is_left_to_right()
    }

    fn join(&self, total: &mut Self::Total, later: &mut Self::Total, _: u64) -> Result<(), Fault> {
        let earlier = total.unwrap_or_default();
        let later = later.unwrap_or_default();
        *total = Some(ChunkedSum { finished: earlier.sum() + later.finished, open: later.open });
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = total.expect(NO_EMPTY_COLUMN).sum();
        Ok(())
    }
}

vectorized! {
    /// Adds the elements in the order that is fastest at this SIMD width.
    fn any_order<S>(simd: S, elements: &[f64]) -> f64 {
        // The processor fetches a few streams faster than one.
        const STREAMS: usize = 4;
        let (vectors, _) = S::as_simd_f64s(elements);
        let (pairs, _) = vectors.as_chunks::<2>();
        let stride = pairs.len() / STREAMS;
        let mut sums = [[simd.splat_f64s(0.0); 2]; STREAMS];
        for index in 0..stride {
            for (stream, [first, second]) in sums.iter_mut().enumerate() {
                let pair = pairs[stream * stride + index];
                *first = simd.add_f64s(*first, pair[0]);
                *second = simd.add_f64s(*second, pair[1]);
            }
        }
        let mut sum = simd.splat_f64s(0.0);
        for [first, second] in sums {
            sum = simd.add_f64s(sum, simd.add_f64s(first, second));
        }
        let done = stride * STREAMS * 2 * S::F64_LANES;
        left_to_right(simd.reduce_sum_f64s(sum), &elements[done..])
    }
}

/// `fold_integer` adds whole numbers. While the magnitudes add up to less than 2^53 no addition rounds, and from
/// there on their sum cannot come back down, so any grouping gives the same result or the same fault.
pub(super) struct IntegerFold;

impl Reduction for IntegerFold {
    type Partial = Option<IntegerSum>;
    type Total = Option<IntegerSum>;

    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault> {
        let (sum, all_are_whole) = integer_sum(tile.lanes, tile.elements);
        if !all_are_whole {
            for (row, &element) in (tile.first..).zip(tile.elements) {
                if !is_whole(element) {
                    return Err(Fault::NotWhole { row, element });
                }
            }
        }
        partial.get_or_insert_default().add(sum);
        Ok(())
    }

    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut Self::Partial,
        total: &mut Self::Total,
    ) -> Result<(), Fault> {
        self.join(total, partial, rows.start)
    }

    fn join(&self, total: &mut Self::Total, later: &mut Self::Total, _: u64) -> Result<(), Fault> {
        total.get_or_insert_default().add(later.unwrap_or_default());
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        let total = total.expect(NO_EMPTY_COLUMN);
        out[0] = total.sum;
        if total.sum_of_magnitudes < LARGEST_WHOLE { Ok(()) } else { Err(Fault::IntegersTooLarge) }
    }
}

vectorized! {
    /// Adds the elements, and also returns whether they are all whole.
    fn integer_sum<S>(_simd: S, elements: &[f64]) -> (IntegerSum, bool) {
        let mut sums = [0.0; LINE];
        let mut magnitudes = [0.0; LINE];
        let mut fractions = [0.0; LINE];
        let (lines, rest) = elements.as_chunks::<LINE>();
        let mut padded = [0.0; LINE];
        padded[..rest.len()].copy_from_slice(rest);
        for lines in [lines, &[padded]] {
            for line in lines {
                for (lane, element) in line.iter().enumerate() {
                    sums[lane] += element;
                    magnitudes[lane] += element.abs();
                    fractions[lane] += (element - element.trunc()).abs();
                }
            }
        }
        let sum = IntegerSum {
            sum: left_to_right(0.0, &sums),
            sum_of_magnitudes: left_to_right(0.0, &magnitudes),
        };
        (sum, left_to_right(0.0, &fractions) == 0.0)
    }
}

//! The reductions of a column to one number, apart from `fsum`.

use std::ops::Range;

use lanekeeper_base::number::{LARGEST_WHOLE, canonical_bits, is_whole};
use lanekeeper_lattice::operation::Extreme;
use lanekeeper_lattice::scalar;

use super::BLOCK;
use super::blocks::{left_to_right, product_totals, strict_totals, tree_totals};
use super::reduction::{Merging, Partial, Reduction, Tile, pieces};
use super::simd::{LINE, vectorized};
use crate::failure::Fault;

/// `fold_strict`. Its partial is the accumulator that is handed along.
pub(super) struct StrictFold;

impl Reduction for StrictFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let [sum] = partial.state([0.0]);
        *sum = left_to_right(*sum, tile.elements);
        Ok(())
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        total.numbers.clone_from(&partial.numbers);
        Ok(())
    }
}

/// `fold_replay`, of one column or of the product of two. Its partial is one total for each block.
pub(super) struct ReplayFold;

impl Reduction for ReplayFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let totals = partial.append(tile.elements.len().div_ceil(BLOCK));
        match tile.second {
            [] => strict_totals(tile.lanes, tile.elements, totals),
            factors => product_totals(tile.lanes, tile.elements, factors, totals),
        }
        Ok(())
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        let [sum] = total.state([0.0]);
        *sum = left_to_right(*sum, &partial.numbers);
        Ok(())
    }
}

/// `fold_tree`. Its partial is the subtree of each block.
///
/// The total is the largest aligned subtrees of its rows from left to right, each as its count of blocks and its sum.
pub(super) struct TreeFold;

/// Appends the subtree of `blocks` blocks from block `first` on, and joins it with each left sibling that it finds.
fn push_subtree(total: &mut Vec<f64>, mut first: u64, mut blocks: u64, mut sum: f64) {
    while let [.., left_blocks, left] = total[..]
        && left_blocks == blocks as f64
        && first & blocks != 0
    {
        total.truncate(total.len() - 2);
        (first, blocks, sum) = (first - blocks, 2 * blocks, left + sum);
    }
    total.extend([blocks as f64, sum]);
}

impl Reduction for TreeFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        tree_totals(tile.lanes, tile.elements, partial.append(tile.elements.len().div_ceil(BLOCK)));
        Ok(())
    }

    fn merging(&self) -> Merging {
        Merging::Anywhere
    }

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        let (mut first, mut rest) = (rows.start / BLOCK as u64, &mut partial.numbers[..]);
        while let Some(most_levels) = rest.len().checked_ilog2() {
            let levels = most_levels.min(first.trailing_zeros());
            let sums = rest.split_off_mut(..1 << levels).expect("that many are left");
            for level in (0..levels).rev() {
                (0..1 << level).for_each(|parent| sums[parent] = sums[2 * parent] + sums[2 * parent + 1]);
            }
            push_subtree(&mut total.numbers, first, 1 << levels, sums[0]);
            first += 1 << levels;
        }
        Ok(())
    }

    fn join(&self, total: &mut Partial, later: &mut Partial, seam: u64) {
        let mut first = seam / BLOCK as u64;
        for &[blocks, sum] in later.numbers.as_chunks().0 {
            push_subtree(&mut total.numbers, first, blocks as u64, sum);
            first += blocks as u64;
        }
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        let sums = total.numbers.as_chunks().0.iter().map(|&[_, sum]| sum);
        out[0] = sums.rev().reduce(|right, left| left + right).expect("no column is empty");
        Ok(())
    }
}

/// `fold_free`. Ranges are aligned and the workers' chunks are not, so the partial is one total for each piece
/// of a chunk. The total is that of the finished chunks, and that of the open one.
pub(super) struct FreeFold {
    pub(super) chunk: u64,
}

impl FreeFold {
    /// A shorter chunk is added from left to right, even across ranges, so each element is a piece.
    const SHORTEST_FREE_CHUNK: u64 = 16;

    fn is_left_to_right(&self) -> bool {
        self.chunk < Self::SHORTEST_FREE_CHUNK
    }
}

impl Reduction for FreeFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        if self.is_left_to_right() {
            partial.numbers.extend_from_slice(tile.elements);
            return Ok(());
        }
        for (rows, is_new) in tile.pieces(self.chunk) {
            let before = partial.numbers.pop_if(|_| !is_new).unwrap_or(0.0);
            partial.numbers.push(before + any_order(tile.lanes, &tile.elements[rows.clone()]));
        }
        Ok(())
    }

    fn merging(&self) -> Merging {
        if self.is_left_to_right() { Merging::InOrder } else { Merging::Anywhere }
    }

    fn join(&self, total: &mut Partial, later: &mut Partial, _: u64) {
        let ([finished, open], &mut [later_finished, later_open]) =
            (total.state([0.0; 2]), later.state([0.0; 2]));
        (*finished, *open) = (*finished + *open + later_finished, later_open);
    }

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        let [finished, open] = total.state([0.0; 2]);
        let mut numbers = &partial.numbers[..];
        for piece in pieces(rows, self.chunk) {
            if piece.start.is_multiple_of(self.chunk) {
                *finished += std::mem::take(open);
            }
            let count = if self.is_left_to_right() { (piece.end - piece.start) as usize } else { 1 };
            *open = left_to_right(*open, &numbers[..count]);
            numbers = &numbers[count..];
        }
        Ok(())
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = total.numbers[0] + total.numbers[1];
        Ok(())
    }
}

vectorized! {
    fn any_order<S>(simd: S, elements: &[f64]) -> f64 {
        // The machine fetches a few streams faster than one.
        const STREAMS: usize = 4;
        let (pairs, _) = S::as_simd_f64s(elements).0.as_chunks::<2>();
        let stride = pairs.len() / STREAMS;
        let mut sums = [[simd.splat_f64s(0.0); 2]; STREAMS];
        for index in 0..stride {
            for (stream, [first, second]) in sums.iter_mut().enumerate() {
                let pair = pairs[stream * stride + index];
                (*first, *second) = (simd.add_f64s(*first, pair[0]), simd.add_f64s(*second, pair[1]));
            }
        }
        let mut sum = simd.splat_f64s(0.0);
        for [first, second] in sums {
            sum = simd.add_f64s(sum, simd.add_f64s(first, second));
        }
        left_to_right(simd.reduce_sum_f64s(sum), &elements[stride * STREAMS * 2 * S::F64_LANES..])
    }
}

/// `fold_integer`. Its partial is the sum and the sum of the magnitudes. Below 2^53 no addition rounds, and
/// from there on the magnitudes cannot come back down, so any grouping gives the same.
pub(super) struct IntegerFold;

impl Reduction for IntegerFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let [sum, magnitude, fractions] = integer_sums(tile.lanes, tile.elements);
        if fractions != 0.0
            && let Some((row, &element)) =
                (tile.first..).zip(tile.elements).find(|(_, element)| !is_whole(**element))
        {
            return Err(Fault::NotWhole { row, element });
        }
        let state = partial.state([0.0; 2]);
        *state = [state[0] + sum, state[1] + magnitude];
        Ok(())
    }

    fn merging(&self) -> Merging {
        Merging::Anywhere
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        total.state([0.0; 2]).iter_mut().zip(&partial.numbers).for_each(|(total, part)| *total += part);
        Ok(())
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        let [sum, magnitude] = *total.state([0.0; 2]);
        out[0] = sum;
        if magnitude < LARGEST_WHOLE { Ok(()) } else { Err(Fault::IntegersTooLarge) }
    }
}

vectorized! {
    /// The sums of the elements, of their magnitudes, and of the magnitudes of their fractions.
    fn integer_sums<S>(_simd: S, elements: &[f64]) -> [f64; 3] {
        let (mut sums, mut magnitudes, mut fractions) = ([0.0; LINE], [0.0; LINE], [0.0; LINE]);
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
        [left_to_right(0.0, &sums), left_to_right(0.0, &magnitudes), left_to_right(0.0, &fractions)]
    }
}

/// `min`, `max` and their `arg` kin. The partial is the least element, negated for a maximum, and its row.
pub(super) struct ExtremeFold(pub(super) Extreme);

impl ExtremeFold {
    fn sign(&self) -> f64 {
        if matches!(self.0, Extreme::Min | Extreme::ArgMin) { 1.0 } else { -1.0 }
    }

    fn wants_row(&self) -> bool {
        matches!(self.0, Extreme::ArgMin | Extreme::ArgMax)
    }
}

/// A tie does not, so the lowest row stays.
fn improves(best: f64, later: f64) -> bool {
    canonical_bits(scalar::min(best, later)) != canonical_bits(best)
}

impl Reduction for ExtremeFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let ([best, row], sign) = (partial.state([f64::INFINITY, tile.first as f64]), self.sign());
        let least = least(tile.lanes, tile.elements, sign);
        if improves(*best, least) {
            *best = least;
            if self.wants_row() {
                let before = tile
                    .elements
                    .iter()
                    .take_while(|&element| canonical_bits(sign * element) != canonical_bits(least));
                *row = (tile.first + before.count() as u64) as f64;
            }
        }
        Ok(())
    }

    fn merging(&self) -> Merging {
        Merging::Anywhere
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        if total.numbers.first().is_none_or(|&best| improves(best, partial.numbers[0])) {
            total.numbers.clone_from(&partial.numbers);
        }
        Ok(())
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = if self.wants_row() { total.numbers[1] } else { self.sign() * total.numbers[0] };
        Ok(())
    }
}

vectorized! {
    fn least<S>(_simd: S, elements: &[f64], sign: f64) -> f64 {
        let (groups, rest) = elements.as_chunks::<{ 2 * LINE }>();
        let mut least = rest.iter().fold(f64::INFINITY, |least, element| scalar::min(least, sign * element));
        if !groups.is_empty() {
            let mut lanes = [f64::INFINITY; 2 * LINE];
            for group in groups {
                for (lane, element) in lanes.iter_mut().zip(group) {
                    *lane = scalar::min(*lane, sign * element);
                }
            }
            least = lanes.into_iter().fold(least, scalar::min);
        }
        least
    }
}

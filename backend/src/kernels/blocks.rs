//! Works on blocks of 64 with one block in each lane, so that the SIMD width never changes a grouping.
//!
//! Each lane walks a stretch of the tile of its own, not every few blocks of the whole. The processor then sees
//! a few plain streams, and fetches them ahead faster than it does a single one.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::BLOCK;
use super::simd::{LINE, vectorized};

type BlockElements = [f64; BLOCK];

/// Picks one block for each lane: block `first`, and every `stride`th one after it.
#[derive(Clone, Copy)]
struct LaneBlocks {
    first: usize,
    stride: usize,
}

impl LaneBlocks {
    /// Loads elements `row` and `row + 1` of each block. Which block gets which lane is up to the instruction
    /// set, and storing puts them back in order.
    #[inline(always)]
    fn load_pair<S: Simd>(self, simd: S, blocks: &[BlockElements], row: usize) -> [S::f64s; 2] {
        let mut vectors = [S::f64s::zeroed(); 2];
        let pairs: &mut [[f64; 2]] = cast_slice_mut(&mut vectors);
        for lane in 0..S::F64_LANES {
            pairs[lane] = blocks[self.first + lane * self.stride].as_chunks().0[row / 2];
        }
        simd.deinterleave_shfl_f64s(vectors)
    }

    #[inline(always)]
    fn pair_sum<S: Simd>(self, simd: S, blocks: &[BlockElements], row: usize) -> S::f64s {
        let [first, second] = self.load_pair(simd, blocks, row);
        simd.add_f64s(first, second)
    }

    #[inline(always)]
    fn store_pair<S: Simd>(self, simd: S, vectors: [S::f64s; 2], blocks: &mut [BlockElements], row: usize) {
        let vectors = simd.interleave_shfl_f64s(vectors);
        for (lane, &pair) in cast_slice::<_, [f64; 2]>(&vectors).iter().enumerate() {
            blocks[self.first + lane * self.stride].as_chunks_mut().0[row / 2] = pair;
        }
    }

    #[inline(always)]
    fn store_totals<S: Simd>(self, simd: S, vector: S::f64s, totals: &mut [f64]) {
        let vectors = simd.interleave_shfl_f64s([vector; 2]);
        for (lane, pair) in cast_slice::<_, [f64; 2]>(&vectors).iter().enumerate() {
            totals[self.first + lane * self.stride] = pair[0];
        }
    }
}

#[inline]
pub(super) fn left_to_right(start: f64, elements: &[f64]) -> f64 {
    elements.iter().fold(start, |sum, element| sum + element)
}

/// Writes the running sums, and returns the last.
pub(super) fn running(mut sum: f64, elements: &[f64], out: &mut [f64]) -> f64 {
    for (out, element) in out.iter_mut().zip(elements) {
        sum += element;
        *out = sum;
    }
    sum
}

/// Computes `fold_tree` of at most one block, without vectors.
fn tree(elements: &[f64]) -> f64 {
    match *elements {
        [only] => only,
        [left, right] => left + right,
        _ => {
            let (left, right) = elements.split_at(elements.len().next_power_of_two() / 2);
            tree(left) + tree(right)
        }
    }
}

/// Adds blocks from left to right, `VECTORS` vectors of them at a time. It stops when too few are left to fill
/// those vectors, and returns how many it has done.
#[inline(always)]
fn strict_totals_by_lane<S: Simd, const VECTORS: usize>(
    simd: S,
    blocks: &[BlockElements],
    totals: &mut [f64],
) -> usize {
    let stride = blocks.len() / (VECTORS * S::F64_LANES);
    for first in 0..stride {
        let lane_blocks =
            |vector: usize| LaneBlocks { first: first + vector * S::F64_LANES * stride, stride };
        let mut sums = [simd.splat_f64s(0.0); VECTORS];
        for line in 0..BLOCK / LINE {
            for pair in 0..LINE / 2 {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    let [first, second] = lane_blocks(vector).load_pair(simd, blocks, line * LINE + 2 * pair);
                    *sum = simd.add_f64s(simd.add_f64s(*sum, first), second);
                }
            }
        }
        for (vector, &sum) in sums.iter().enumerate() {
            lane_blocks(vector).store_totals(simd, sum, totals);
        }
    }
    stride * VECTORS * S::F64_LANES
}

vectorized! {
    /// Adds each block from left to right. The last block may be short.
    pub(super) fn strict_totals<S>(simd: S, elements: &[f64], totals: &mut [f64]) {
        let (blocks, _) = elements.as_chunks::<BLOCK>();
        // Two vectors at once hide the latency of an addition.
        let mut done = strict_totals_by_lane::<S, 2>(simd, blocks, totals);
        done += strict_totals_by_lane::<S, 1>(simd, &blocks[done..], &mut totals[done..]);
        for (total, block) in totals[done..].iter_mut().zip(elements[done * BLOCK..].chunks(BLOCK)) {
            *total = left_to_right(0.0, block);
        }
    }
}

vectorized! {
    /// Computes the [`strict_totals`] of the products. Each product is rounded before it is added.
    pub(super) fn product_totals<S>(simd: S, elements: &[f64], factors: &[f64], totals: &mut [f64]) {
        let (blocks, _) = elements.as_chunks::<BLOCK>();
        let (factor_blocks, _) = factors[..elements.len()].as_chunks::<BLOCK>();
        let stride = blocks.len() / S::F64_LANES;
        for first in 0..stride {
            let lane_blocks = LaneBlocks { first, stride };
            let mut sum = simd.splat_f64s(0.0);
            for line in 0..BLOCK / LINE {
                for pair in 0..LINE / 2 {
                    let [a, b] = lane_blocks.load_pair(simd, blocks, line * LINE + 2 * pair);
                    let [c, d] = lane_blocks.load_pair(simd, factor_blocks, line * LINE + 2 * pair);
                    sum = simd.add_f64s(simd.add_f64s(sum, simd.mul_f64s(a, c)), simd.mul_f64s(b, d));
                }
            }
            lane_blocks.store_totals(simd, sum, totals);
        }
        let done = stride * S::F64_LANES;
        let rest = elements[done * BLOCK..].chunks(BLOCK).zip(factors[done * BLOCK..].chunks(BLOCK));
        for (total, (block, factors)) in totals[done..].iter_mut().zip(rest) {
            *total = block.iter().zip(factors).fold(0.0, |sum, (element, factor)| sum + element * factor);
        }
    }
}

#[inline(always)]
fn tree_of_four<S: Simd>(simd: S, [a, b, c, d]: [S::f64s; 4]) -> S::f64s {
    simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d))
}

vectorized! {
    /// Adds each block as a tree of neighbouring pairs. The last block may be short.
    pub(super) fn tree_totals<S>(simd: S, elements: &[f64], totals: &mut [f64]) {
        let (blocks, _) = elements.as_chunks::<BLOCK>();
        let stride = blocks.len() / S::F64_LANES;
        for first in 0..stride {
            let lane_blocks = LaneBlocks { first, stride };
            let mut halves = [[S::f64s::zeroed(); 4]; 2];
            for (line, sum) in halves.as_flattened_mut().iter_mut().enumerate() {
                let pairs = [
                    lane_blocks.pair_sum(simd, blocks, line * LINE),
                    lane_blocks.pair_sum(simd, blocks, line * LINE + 2),
                    lane_blocks.pair_sum(simd, blocks, line * LINE + 4),
                    lane_blocks.pair_sum(simd, blocks, line * LINE + 6),
                ];
                *sum = tree_of_four(simd, pairs);
            }
            let sum = simd.add_f64s(tree_of_four(simd, halves[0]), tree_of_four(simd, halves[1]));
            lane_blocks.store_totals(simd, sum, totals);
        }
        let done = stride * S::F64_LANES;
        for (total, block) in totals[done..].iter_mut().zip(elements[done * BLOCK..].chunks(BLOCK)) {
            *total = tree(block);
        }
    }
}

vectorized! {
    /// Writes each block's running sums from +0.0, and its total. The last block may be short.
    pub(super) fn local_sums<S>(simd: S, elements: &[f64], out: &mut [f64], totals: &mut [f64]) {
        let (blocks, _) = elements.as_chunks::<BLOCK>();
        let (out_blocks, _) = out.as_chunks_mut::<BLOCK>();
        let stride = blocks.len() / S::F64_LANES;
        for first in 0..stride {
            let lane_blocks = LaneBlocks { first, stride };
            let mut sum = simd.splat_f64s(0.0);
            for pair in 0..BLOCK / 2 {
                let [first, second] = lane_blocks.load_pair(simd, blocks, 2 * pair);
                let first = simd.add_f64s(sum, first);
                sum = simd.add_f64s(first, second);
                lane_blocks.store_pair(simd, [first, sum], out_blocks, 2 * pair);
            }
            lane_blocks.store_totals(simd, sum, totals);
        }
        let done = stride * S::F64_LANES;
        let rest = elements[done * BLOCK..].chunks(BLOCK).zip(out[done * BLOCK..].chunks_mut(BLOCK));
        for (total, (block, out)) in totals[done..].iter_mut().zip(rest) {
            *total = running(0.0, block, out);
        }
    }
}

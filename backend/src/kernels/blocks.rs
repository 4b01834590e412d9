//! Works on blocks of 64 with one block in each lane, so that the SIMD width never changes a grouping.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::BLOCK;
use super::simd::{Ahead, LINE, vectorized};

type Block = [f64; BLOCK];

/// Two vectors' worth of blocks go at once, which hides the latency of an addition.
const STREAMS: usize = 2;

/// Elements `row` and `row + 1` of as many blocks as there are lanes. Which block gets which lane is up to
/// the instruction set; [`store_pair`] and [`store_totals`] put them back in order.
#[inline(always)]
fn load_pair<S: Simd>(simd: S, blocks: &[Block], row: usize) -> [S::f64s; 2] {
    let mut vectors = [S::f64s::zeroed(); 2];
    let pairs: &mut [[f64; 2]] = cast_slice_mut(&mut vectors);
    for lane in 0..S::F64_LANES {
        pairs[lane] = blocks[lane].as_chunks().0[row / 2];
    }
    simd.deinterleave_shfl_f64s(vectors)
}

#[inline(always)]
fn store_pair<S: Simd>(simd: S, vectors: [S::f64s; 2], blocks: &mut [Block], row: usize) {
    let vectors = simd.interleave_shfl_f64s(vectors);
    let pairs: &[[f64; 2]] = cast_slice(&vectors);
    for lane in 0..S::F64_LANES {
        blocks[lane].as_chunks_mut().0[row / 2] = pairs[lane];
    }
}

#[inline(always)]
fn store_totals<S: Simd>(simd: S, vector: S::f64s, totals: &mut [f64]) {
    let vectors = simd.interleave_shfl_f64s([vector; 2]);
    let pairs: &[[f64; 2]] = cast_slice(&vectors);
    for lane in 0..S::F64_LANES {
        totals[lane] = pairs[lane][0];
    }
}

/// Asks for as many lines as reading one line of each of `blocks` blocks uses up.
#[inline(always)]
fn fetch_lines(ahead: Ahead, blocks: usize, row: usize) {
    for line in 0..blocks {
        ahead.fetch(row * blocks + line * LINE);
    }
}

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

/// `fold_tree` of a short column.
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

vectorized! {
    /// Adds each block from left to right. The last may be short.
    pub(super) fn strict_totals<S>(simd: S, elements: &[f64], totals: &mut [f64], ahead: Ahead) {
        let width = STREAMS * S::F64_LANES;
        let mut done = 0;
        for blocks in elements.as_chunks::<BLOCK>().0.chunks_exact(width) {
            let mut sums = [simd.splat_f64s(0.0); STREAMS];
            for line in 0..BLOCK / LINE {
                fetch_lines(ahead.skip(done * BLOCK), width, line * LINE);
                for pair in 0..LINE / 2 {
                    for (stream, sum) in sums.iter_mut().enumerate() {
                        let [first, second] = load_pair(simd, &blocks[stream * S::F64_LANES..], line * LINE + 2 * pair);
                        *sum = simd.add_f64s(simd.add_f64s(*sum, first), second);
                    }
                }
            }
            for sum in sums {
                store_totals(simd, sum, &mut totals[done..]);
                done += S::F64_LANES;
            }
        }
        for (total, block) in totals.iter_mut().zip(elements.chunks(BLOCK)).skip(done) {
            *total = left_to_right(0.0, block);
        }
    }
}

#[inline(always)]
fn pair_sum<S: Simd>(simd: S, blocks: &[Block], row: usize) -> S::f64s {
    let [first, second] = load_pair(simd, blocks, row);
    simd.add_f64s(first, second)
}

#[inline(always)]
fn tree_of_four<S: Simd>(simd: S, [a, b, c, d]: [S::f64s; 4]) -> S::f64s {
    simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d))
}

vectorized! {
    /// Adds each block as a tree of neighbouring pairs. The last may be short.
    pub(super) fn tree_totals<S>(simd: S, elements: &[f64], totals: &mut [f64], ahead: Ahead) {
        let mut done = 0;
        for blocks in elements.as_chunks::<BLOCK>().0.chunks_exact(S::F64_LANES) {
            let mut halves = [[S::f64s::zeroed(); 4]; 2];
            for (line, sum) in halves.as_flattened_mut().iter_mut().enumerate() {
                let row = line * LINE;
                fetch_lines(ahead.skip(done * BLOCK), S::F64_LANES, row);
                let pairs = [
                    pair_sum(simd, blocks, row),
                    pair_sum(simd, blocks, row + 2),
                    pair_sum(simd, blocks, row + 4),
                    pair_sum(simd, blocks, row + 6),
                ];
                *sum = tree_of_four(simd, pairs);
            }
            let sum = simd.add_f64s(tree_of_four(simd, halves[0]), tree_of_four(simd, halves[1]));
            store_totals(simd, sum, &mut totals[done..]);
            done += S::F64_LANES;
        }
        for (total, block) in totals.iter_mut().zip(elements.chunks(BLOCK)).skip(done) {
            *total = tree(block);
        }
    }
}

vectorized! {
    /// Writes each block's running sums from +0.0, and its total. The last may be short.
    pub(super) fn local_sums<S>(simd: S, elements: &[f64], out: &mut [f64], totals: &mut [f64], ahead: Ahead) {
        let width = S::F64_LANES;
        let mut done = 0;
        let outs = out.as_chunks_mut::<BLOCK>().0.chunks_exact_mut(width);
        for (blocks, out) in elements.as_chunks::<BLOCK>().0.chunks_exact(width).zip(outs) {
            let mut sum = simd.splat_f64s(0.0);
            for line in 0..BLOCK / LINE {
                fetch_lines(ahead.skip(done * BLOCK), width, line * LINE);
                for pair in 0..LINE / 2 {
                    let row = line * LINE + 2 * pair;
                    let [first, second] = load_pair(simd, blocks, row);
                    let first = simd.add_f64s(sum, first);
                    sum = simd.add_f64s(first, second);
                    store_pair(simd, [first, sum], out, row);
                }
            }
            store_totals(simd, sum, &mut totals[done..]);
            done += width;
        }
        for ((total, block), out) in totals.iter_mut().zip(elements.chunks(BLOCK)).zip(out.chunks_mut(BLOCK)).skip(done) {
            *total = running(0.0, block, out);
        }
    }
}

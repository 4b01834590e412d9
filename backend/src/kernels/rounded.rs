//! `fsum` with vectors, by the error-free extraction of Rump, Ogita and Oishi.
//!
//! Adding and subtracting a power of two above the sum of the magnitudes cuts each element in two without
//! error. The upper parts lie on one grid and cannot outgrow it, so they add exactly in any order. The lower
//! parts are cut again, and what is left in the end goes to the long accumulator one element at a time.

use std::ops::Range;

use pulp::Simd;

use super::reduction::{Merging, Partial, Reduction, Tile};
use super::simd::{LINE, vectorized};
use crate::failure::Fault;
use crate::true_sum::TrueSum;

/// The most elements that are cut with one power of two.
const BATCH: usize = 512;
/// From one cut to the next. A lower part is at most 2^-53 of the cut, and there are at most 2^9 of them.
const NEXT_CUT: f64 = 1.0 / (1u64 << 43) as f64;
/// Each round takes some 90 bits. Elements that span more than these rounds take are rare.
const ROUNDS: usize = 4;
/// Within these, no cut overflows or is subnormal.
const SAFE_MAGNITUDES: Range<f64> = 1e-280..1e300;

/// `fold_rounded`. Its partial is one true sum.
pub(super) struct RoundedFold;

fn only_sum(partial: &mut Partial) -> &mut TrueSum {
    partial.sums.resize_with(1, TrueSum::default);
    &mut partial.sums[0]
}

impl Reduction for RoundedFold {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let sum = only_sum(partial);
        let (lines, rest) = tile.elements.split_at(tile.elements.len() / (2 * LINE) * (2 * LINE));
        if !lines.is_empty() {
            extract(tile.lanes, lines, sum);
        }
        add_each(rest, sum);
        Ok(())
    }

    fn merging(&self) -> Merging {
        Merging::Anywhere
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        only_sum(total).merge(only_sum(partial));
        Ok(())
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = std::mem::take(only_sum(total)).rounded();
        Ok(())
    }
}

#[inline(never)]
fn add_each(elements: &[f64], sum: &mut TrueSum) {
    elements.iter().for_each(|&element| sum.add(element));
}

/// Returns the upper part, and leaves the lower.
#[inline(always)]
fn split<S: Simd>(simd: S, vector: &mut S::f64s, cut: f64) -> S::f64s {
    let cut = simd.splat_f64s(cut);
    let upper = simd.sub_f64s(simd.add_f64s(*vector, cut), cut);
    *vector = simd.sub_f64s(*vector, upper);
    upper
}

#[inline(always)]
fn across<S: Simd>(simd: S, [first, second]: [S::f64s; 2]) -> f64 {
    simd.reduce_sum_f64s(simd.add_f64s(first, second))
}

#[inline(always)]
fn in_pairs<S: Simd>(elements: &mut [f64]) -> &mut [[S::f64s; 2]] {
    S::as_mut_simd_f64s(elements).0.as_chunks_mut().0
}

vectorized! {
    /// The elements must fill pairs of cache lines.
    fn extract<S>(simd: S, elements: &[f64], sum: &mut TrueSum) {
        let (mut buffer, zeros) = ([0.0; BATCH], [simd.splat_f64s(0.0); 2]);
        for batch in elements.chunks(BATCH) {
            let left = &mut buffer[..batch.len()];
            let mut magnitudes = zeros;
            for (copy, pair) in in_pairs::<S>(left).iter_mut().zip(S::as_simd_f64s(batch).0.as_chunks::<2>().0) {
                *copy = *pair;
                for side in 0..2 {
                    magnitudes[side] = simd.add_f64s(magnitudes[side], simd.abs_f64s(pair[side]));
                }
            }
            for _ in 0..ROUNDS {
                let magnitude = across(simd, magnitudes);
                if !SAFE_MAGNITUDES.contains(&magnitude) {
                    break;
                }
                let cut = 4.0 * f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
                let (mut uppers, mut middles) = (zeros, zeros);
                magnitudes = zeros;
                for pair in in_pairs::<S>(left) {
                    for (side, vector) in pair.iter_mut().enumerate() {
                        uppers[side] = simd.add_f64s(uppers[side], split(simd, vector, cut));
                        middles[side] = simd.add_f64s(middles[side], split(simd, vector, cut * NEXT_CUT));
                        magnitudes[side] = simd.add_f64s(magnitudes[side], simd.abs_f64s(*vector));
                    }
                }
                add_each(&[across(simd, uppers), across(simd, middles)], sum);
            }
            if across(simd, magnitudes) != 0.0 {
                add_each(left, sum);
            }
        }
    }
}

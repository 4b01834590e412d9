//! `fsum` with vectors, by the error-free extraction of Rump, Ogita and Oishi.
//!
//! Adding and subtracting a power of two above the sum of the magnitudes cuts each element in two without
//! error. The upper parts lie on one grid and cannot outgrow it, so they add exactly in any order. The lower
//! parts are cut again, and what is left in the end goes to the long accumulator one element at a time.

use std::ops::Range;

use pulp::Simd;

use super::reduction::{NO_EMPTY_COLUMN, Reduction, Tile};
use super::simd::{LINE, Lanes, vectorized};
use crate::failure::Fault;
use crate::true_sum::TrueSum;

/// At most this many elements are cut with one power of two.
const BATCH: usize = 512;
/// The ratio of a cut to the one before it. A lower part is at most 2^-53 of its cut, and a batch has at most
/// 2^9 of them.
const NEXT_CUT: f64 = 1.0 / (1u64 << 43) as f64;
/// Each round takes some 90 bits. Elements that span more than these rounds take are rare.
const ROUNDS: usize = 4;
/// While the sum of the magnitudes is in this range, no cut overflows or is subnormal.
const SAFE_MAGNITUDES: Range<f64> = 1e-280..1e300;

/// `fold_rounded` keeps the true sum, and rounds it once at the end.
pub(super) struct RoundedFold;

impl Reduction for RoundedFold {
    type Partial = Option<TrueSum>;
    type Total = Option<TrueSum>;

    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault> {
        add_exactly(tile.lanes, tile.elements, partial.get_or_insert_default());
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
        if let Some(later) = later {
            total.get_or_insert_default().merge(later);
        }
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        out[0] = total.take().expect(NO_EMPTY_COLUMN).rounded();
        Ok(())
    }
}

/// Adds the elements to `sum`, without rounding.
#[inline]
pub(crate) fn add_exactly(lanes: Lanes, elements: &[f64], sum: &mut TrueSum) {
    let (lines, rest) = elements.split_at(elements.len() / (2 * LINE) * (2 * LINE));
    if !lines.is_empty() {
        extract(lanes, lines, sum);
    }
    add_each(rest, sum);
}

#[inline(never)]
fn add_each(elements: &[f64], sum: &mut TrueSum) {
    for &element in elements {
        sum.add(element);
    }
}

/// Cuts each element in two. It returns the upper parts, and leaves the lower ones in `vector`.
#[inline(always)]
fn split<S: Simd>(simd: S, vector: &mut S::f64s, cut: f64) -> S::f64s {
    let cut = simd.splat_f64s(cut);
    let upper = simd.sub_f64s(simd.add_f64s(*vector, cut), cut);
    *vector = simd.sub_f64s(*vector, upper);
    upper
}

#[inline(always)]
fn sum_of_lanes<S: Simd>(simd: S, [first, second]: [S::f64s; 2]) -> f64 {
    simd.reduce_sum_f64s(simd.add_f64s(first, second))
}

#[inline(always)]
fn in_pairs<S: Simd>(elements: &mut [f64]) -> &mut [[S::f64s; 2]] {
    let (vectors, _) = S::as_mut_simd_f64s(elements);
    let (pairs, _) = vectors.as_chunks_mut();
    pairs
}

vectorized! {
    /// Adds the elements to `sum`. They must fill whole pairs of cache lines.
    fn extract<S>(simd: S, elements: &[f64], sum: &mut TrueSum) {
        let mut buffer = [0.0; BATCH];
        let zeros = [simd.splat_f64s(0.0); 2];
        for batch in elements.chunks(BATCH) {
            // This holds what has not yet been added of each element.
            let remainders = &mut buffer[..batch.len()];
            let mut magnitudes = zeros;
            let (vectors, _) = S::as_simd_f64s(batch);
            let (pairs, _) = vectors.as_chunks::<2>();
            for (copy, pair) in in_pairs::<S>(remainders).iter_mut().zip(pairs) {
                *copy = *pair;
                for side in 0..2 {
                    magnitudes[side] = simd.add_f64s(magnitudes[side], simd.abs_f64s(pair[side]));
                }
            }
            for _ in 0..ROUNDS {
                let magnitude = sum_of_lanes(simd, magnitudes);
                if !SAFE_MAGNITUDES.contains(&magnitude) {
                    break;
                }
                // Keeping only the exponent's bits rounds down to a power of two.
                let cut = 4.0 * f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
                let mut uppers = zeros;
                let mut middles = zeros;
                magnitudes = zeros;
                for pair in in_pairs::<S>(remainders) {
                    for (side, vector) in pair.iter_mut().enumerate() {
                        uppers[side] = simd.add_f64s(uppers[side], split(simd, vector, cut));
                        middles[side] = simd.add_f64s(middles[side], split(simd, vector, cut * NEXT_CUT));
                        magnitudes[side] = simd.add_f64s(magnitudes[side], simd.abs_f64s(*vector));
                    }
                }
                add_each(&[sum_of_lanes(simd, uppers), sum_of_lanes(simd, middles)], sum);
            }
            if sum_of_lanes(simd, magnitudes) != 0.0 {
                add_each(remainders, sum);
            }
        }
    }
}

//! Turns keys and row numbers into indices, several at a time.

use lanekeeper_base::number::LARGEST_WHOLE;

use super::simd::vectorized;

/// Callers convert this many numbers at a time, so that the indices stay in the nearest cache.
pub(crate) const INDEX_BATCH: usize = 128;

vectorized! {
    /// A number that is negative, huge or not whole gets an index that no column has.
    pub(crate) fn as_indices<S>(_simd: S, numbers: &[f64], indices: &mut [u64]) {
        // From here to twice this, a number's last bit is worth 1.
        const WHOLE_BITS: f64 = LARGEST_WHOLE / 2.0;
        for (index, &number) in indices.iter_mut().zip(numbers) {
            let moved = number + WHOLE_BITS;
            *index = if moved - WHOLE_BITS == number {
                moved.to_bits().wrapping_sub(WHOLE_BITS.to_bits())
            } else {
                u64::MAX
            };
        }
    }
}

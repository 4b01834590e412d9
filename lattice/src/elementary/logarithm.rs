//! `log` and `log1p`. Both write a number as 2^k · (1 + f) with 1 + f between √½ and √2. With s = f / (2 + f),
//! log(1 + f) is 2 · atanh(s), which is 2s plus s times a polynomial in s².

use super::Lane;
use super::floats::{
    EXPONENT_BIAS, FRACTION_BITS, LN_2_HEAD, LN_2_TAIL, from_high_word, from_integer, normalize, polynomial,
    two_to,
};

const SQRT_HALF: f64 = from_high_word(0x3fe6_a09e);

/// These are the coefficients of s², s⁶, s¹⁰ and s¹⁴.
const ODD_COEFFICIENTS: [f64; 4] =
    [0.666_666_666_666_673_5, 0.285_714_287_436_623_9, 0.181_835_721_616_180_5, 0.147_981_986_051_165_86];
/// These are the coefficients of s⁴, s⁸ and s¹².
const EVEN_COEFFICIENTS: [f64; 3] =
    [0.399_999_999_994_094_2, 0.222_221_984_321_497_84, 0.153_138_376_992_093_73];

#[inline]
pub fn log<L: Lane>(x: L) -> L {
    L::branch(
        x.above(0.0),
        || L::branch(x.below(f64::INFINITY), || log_of_positive(x), || x),
        || L::select(x.equals(0.0), x.splat(f64::NEG_INFINITY), x.splat(f64::NAN)),
    )
}

#[inline(always)]
fn log_of_positive<L: Lane>(x: L) -> L {
    let [normal, exponent] = normalize(x);
    let [k, f] = reduce(normal, exponent);
    log_of_reduced(k, f, k * LN_2_TAIL)
}

/// Returns log(1 + x), accurately near zero.
#[inline]
pub fn log1p<L: Lane>(x: L) -> L {
    let magnitude = x.abs();
    L::branch(
        x.above(-1.0),
        || L::branch(magnitude.at_least(two_to(-53)) & x.below(f64::INFINITY), || log1p_in_range(x), || x),
        || L::select(x.equals(-1.0), x.splat(f64::NEG_INFINITY), x.splat(f64::NAN)),
    )
}

#[inline(always)]
fn log1p_in_range<L: Lane>(x: L) -> L {
    /// These are about √½ − 1 and √2 − 1. Between them, x itself serves as f.
    const LOWER: f64 = -from_high_word(0x3fd2_bec5);
    const UPPER: f64 = from_high_word(0x3fda_827a);

    let zero = x.splat(0.0);
    let [k, f, correction] = L::branch_many(
        x.above(LOWER) & x.below(UPPER),
        || [zero, x, zero],
        || {
            let sum = x + 1.0;
            let [k, f] = reduce(sum, zero);
            // Rounding the sum changes its logarithm by the relative error, which is negligible for a large sum.
            let rounding_error = L::select(k.below(2.0), x - (sum - 1.0), x.splat(1.0) - (sum - x));
            [k, f, L::select(k.below(54.0), rounding_error / sum, zero)]
        },
    );
    log_of_reduced(k, f, k * LN_2_TAIL + correction)
}

/// Returns the k and f of `normal` · 2^`exponent`, where `normal` is a positive normal number.
#[inline(always)]
fn reduce<L: Lane>(normal: L, exponent: L) -> [L; 2] {
    // The offset carries into the exponent exactly when the significand is at least √2.
    let offset_bits = normal.to_bits() + (1.0_f64.to_bits() - SQRT_HALF.to_bits());
    let k = from_integer::<L>(offset_bits >> 52) + (exponent - EXPONENT_BIAS);
    let f = L::from_bits((offset_bits & FRACTION_BITS) + SQRT_HALF.to_bits()) - 1.0;
    [k, f]
}

/// Returns k · [`LN_2_HEAD`] + log(1 + f) + `tail`, adding the small terms first.
#[inline(always)]
fn log_of_reduced<L: Lane>(k: L, f: L, tail: L) -> L {
    let s = f / (f + 2.0);
    let s2 = s * s;
    let s4 = s2 * s2;
    let series = s2 * polynomial(s4, ODD_COEFFICIENTS) + s4 * polynomial(s4, EVEN_COEFFICIENTS);
    let half_square = f * 0.5 * f;
    s * (half_square + series) + tail - half_square + f + k * LN_2_HEAD
}

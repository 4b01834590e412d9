//! `pow`, as 2^(y · log₂ x). The logarithm and the product are each kept as a short head and a tail, since
//! the exponential would magnify their rounding errors. The special cases are those of C's Annex F.

use std::f64::consts::{LN_2, LOG2_E};

use super::Lane;
use super::exponential::exp_correction;
use super::floats::{
    EXPONENT_BIAS, FRACTION_BITS, SIGN_BIT, TWO_TO_52, biased_exponent, clear_low_word, from_high_word,
    normalize, polynomial, scale, times_sign,
};

/// From this exponent, about 2^31, only a base very near 1 has a finite power that is not zero.
const HUGE_EXPONENT: f64 = from_high_word(0x41e0_0001);
/// From this exponent, about 2^64, no base but 1 has one.
const SATURATING_EXPONENT: f64 = from_high_word(0x43f0_0001);
const NEAR_ONE_START: f64 = from_high_word(0x3fef_ffff);
const NEAR_ONE_END: f64 = from_high_word(0x3ff0_0001);

const SQRT_THREE_HALVES: f64 = from_high_word(0x3ff3_988f);
const SQRT_THREE: f64 = from_high_word(0x3ffb_b67a);

/// With P this polynomial, 3 · atanh(s) / s ≈ 3 + s² + s⁴ · P(s²).
const ATANH_COEFFICIENTS: [f64; 6] = [
    0.599_999_999_999_994_6,
    0.428_571_428_578_550_2,
    0.333_333_329_818_377_43,
    0.272_728_123_808_534,
    0.230_660_745_775_561_75,
    0.206_975_017_800_338_42,
];

/// This is 2 / (3 ln 2), which turns 3 · atanh(s) into a logarithm to base 2.
const ATANH_TO_LOG2: f64 = 0.961_796_693_925_975_6;
const ATANH_TO_LOG2_HEAD: f64 = 0.961_796_700_954_437_3;
const ATANH_TO_LOG2_TAIL: f64 = -7.028_461_650_952_758e-9;
const LOG2_THREE_HALVES_HEAD: f64 = 0.584_962_487_220_764_2;
const LOG2_THREE_HALVES_TAIL: f64 = 1.350_039_202_129_749e-8;
const LOG2_E_HEAD: f64 = 1.442_695_021_629_333_5;
const LOG2_E_TAIL: f64 = 1.925_962_991_126_617_5e-8;
const LN_2_SHORT_HEAD: f64 = 0.693_147_182_464_599_6;
const LN_2_SHORT_TAIL: f64 = -1.904_654_299_957_768e-9;

/// A power of two rounds to infinity once its exponent is within this of 1024.
const OVERFLOW_MARGIN: f64 = 8.008_566_259_537_294e-17;

#[inline]
pub fn pow<L: Lane>(x: L, y: L) -> L {
    let magnitude = pow_of_magnitude(x.abs(), y);
    L::branch(L::has_any(x.to_bits(), SIGN_BIT), || magnitude * sign_for_negative_base(x, y), || magnitude)
}

/// Returns 1, −1, or NaN where the power is not real.
#[inline(always)]
fn sign_for_negative_base<L: Lane>(x: L, y: L) -> L {
    let is_whole = |value: L| value.at_least(TWO_TO_52) | (value + TWO_TO_52 - TWO_TO_52).equal(value);
    let exponent = y.abs();
    L::branch(
        is_whole(exponent),
        || L::select(is_whole(exponent * 0.5), x.splat(1.0), x.splat(-1.0)),
        || L::select(x.equals(0.0) | x.equals(f64::NEG_INFINITY), x.splat(1.0), x.splat(f64::NAN)),
    )
}

#[inline(always)]
fn pow_of_magnitude<L: Lane>(x: L, y: L) -> L {
    let is_simple = y.equals(2.0) | y.equals(0.5) | y.abs().equals(1.0);
    L::branch(is_simple, || simple_power(x, y), || general_power(x, y))
}

/// Returns the correctly rounded power for an exponent of 2, ½, 1 or −1.
#[inline(always)]
fn simple_power<L: Lane>(x: L, y: L) -> L {
    L::branch(
        y.at_least(1.0),
        || x * L::select(y.equals(2.0), x, y),
        || L::branch(y.above(0.0), || x.sqrt(), || x.splat(1.0) / x),
    )
}

#[inline(always)]
fn general_power<L: Lane>(x: L, y: L) -> L {
    let is_moderate = y.abs().below(HUGE_EXPONENT);
    let needs_logarithm = (is_moderate & x.above(0.0) & x.below(f64::INFINITY))
        | (y.abs().below(SATURATING_EXPONENT) & x.at_least(NEAR_ONE_START) & x.below(NEAR_ONE_END));
    L::branch(
        needs_logarithm,
        || {
            let [log_head, log_tail] = L::branch_many(is_moderate, || log2(x), || log2_near_one(x));
            let y_head = clear_low_word(y);
            exp2(y_head * log_head, (y - y_head) * log_head + y * log_tail)
        },
        || limiting_power(x, y),
    )
}

/// Returns the power where it can only be 0, 1, infinity or NaN.
#[inline(always)]
fn limiting_power<L: Lane>(x: L, y: L) -> L {
    // This has the sign of the result's logarithm, and is NaN if an argument is.
    let growth = (x - 1.0) * times_sign(y.abs() + 1.0, y);
    let limit = L::select(growth.below(0.0), x.splat(0.0), growth + f64::INFINITY);
    L::select(x.equals(1.0) | y.equals(0.0), x.splat(1.0), limit)
}

/// Rewrites a sum as a head of 21 bits and a tail.
#[inline(always)]
fn shorten<L: Lane>(larger: L, smaller: L) -> [L; 2] {
    let head = clear_low_word(larger + smaller);
    [head, smaller - (head - larger)]
}

/// Returns the head and tail of log₂ x from four terms of its Taylor series, for x within 2^−20 of 1.
#[inline(always)]
fn log2_near_one<L: Lane>(x: L) -> [L; 2] {
    let t = x - 1.0;
    let higher_terms = t * t * (x.splat(0.5) - t * (x.splat(1.0 / 3.0) - t * 0.25));
    shorten(t * LOG2_E_HEAD, t * LOG2_E_TAIL - higher_terms * LOG2_E)
}

/// Returns the head and tail of log₂ x, for a positive finite x.
///
/// It writes x as 2^n · m, with m near a centre c of 1 or 1½. Then ln(m / c) is 2 · atanh((m − c) / (m + c)).
#[inline(always)]
fn log2<L: Lane>(x: L) -> [L; 2] {
    let [normal, exponent] = normalize(x);
    let significand = L::from_bits((normal.to_bits() & FRACTION_BITS) | 1.0_f64.to_bits());
    let n = biased_exponent(normal) + (exponent - EXPONENT_BIAS);
    let is_near_two = significand.at_least(SQRT_THREE);
    let n = L::select(is_near_two, n + 1.0, n);
    let m = L::select(is_near_two, significand * 0.5, significand);
    // This is 1 for a centre of 1½, and 0 for a centre of 1.
    let upper_centre = L::select(m.at_least(SQRT_THREE_HALVES), x.splat(1.0), x.splat(0.0));

    let [atanh_head, atanh_tail] = triple_atanh(m, upper_centre);
    let larger = atanh_head * ATANH_TO_LOG2_HEAD;
    let smaller =
        atanh_head * ATANH_TO_LOG2_TAIL + atanh_tail * ATANH_TO_LOG2 + upper_centre * LOG2_THREE_HALVES_TAIL;
    let centre_log = upper_centre * LOG2_THREE_HALVES_HEAD;
    let head = clear_low_word(larger + smaller + centre_log + n);
    [head, smaller - (head - n - centre_log - larger)]
}

/// Returns the head and tail of 3 · atanh(s), where s is (m − c) / (m + c) for the centre c.
#[inline(always)]
fn triple_atanh<L: Lane>(m: L, upper_centre: L) -> [L; 2] {
    let centre = upper_centre * 0.5 + 1.0;
    let numerator = m - centre;
    let reciprocal = m.splat(1.0) / (m + centre);
    let s = numerator * reciprocal;
    let s_head = clear_low_word(s);

    // Halving the bits of m and adding an offset gives the leading bits of m + 1, or nearly so below 1.
    let m_plus_one = clear_low_word(L::from_bits((m.to_bits() >> 1) + 0x2008_0000_0000_0000));
    let denominator_head = m_plus_one + upper_centre * 0.5;
    let denominator_tail = m - (denominator_head - centre);
    let s_tail = reciprocal * (numerator - s_head * denominator_head - s_head * denominator_tail);

    let square = s * s;
    let higher_terms = square * square * polynomial(square, ATANH_COEFFICIENTS) + s_tail * (s_head + s);
    let head_square = s_head * s_head;
    let series_head = clear_low_word(head_square + 3.0 + higher_terms);
    let series_tail = higher_terms - (series_head - 3.0 - head_square);
    shorten(s_head * series_head, s_tail * series_head + series_tail * s)
}

/// Returns 2^(head + tail).
#[inline(always)]
fn exp2<L: Lane>(head: L, tail: L) -> L {
    let sum = tail + head;
    let rounded_tail = sum - head;
    let overflows = sum.above(1024.0) | (sum.equals(1024.0) & rounded_tail.less(tail + OVERFLOW_MARGIN));
    let underflows = sum.below(-1075.0) | (sum.equals(-1075.0) & tail.less_equal(rounded_tail));
    L::branch(
        overflows | underflows,
        || L::select(overflows, sum.splat(f64::INFINITY), sum.splat(0.0)),
        || {
            let n = L::branch(
                sum.abs().below(from_high_word(0x3fe0_0001)),
                || sum.splat(0.0),
                || (clear_low_word(sum) + times_sign(sum.splat(0.5), sum)).truncate(),
            );
            scale(exp2_near_zero(head - n, tail), n)
        },
    )
}

/// Returns 2^(head + tail), for a sum within about ±½.
#[inline(always)]
fn exp2_near_zero<L: Lane>(head: L, tail: L) -> L {
    let [head, tail] = shorten(head, tail);
    let larger = head * LN_2_SHORT_HEAD;
    let smaller = tail * LN_2 + head * LN_2_SHORT_TAIL;
    let r = larger + smaller;
    let rounding_error = smaller - (r - larger);
    let c = exp_correction(r);
    let shortfall = r * c / (c - 2.0) - (rounding_error + r * rounding_error);
    r.splat(1.0) - (shortfall - r)
}

//! Takes binary64 numbers apart and puts them together. Whole numbers, such as exponents, stay in
//! floating point, since most SIMD instruction sets cannot convert 64-bit integers.

use super::Lane;

pub(super) const SIGN_BIT: u64 = 1 << 63;
pub(super) const FRACTION_BITS: u64 = (1 << 52) - 1;
pub(super) const EXPONENT_BIAS: f64 = 1023.0;

/// From here to 2^53 the last bit of a number is worth one, so adding this rounds to a whole number.
pub(super) const TWO_TO_52: f64 = two_to(52);

/// These add up to ln 2. The head is short, so that its product with any exponent is exact.
pub(super) const LN_2_HEAD: f64 = 0.693_147_180_369_123_8;
pub(super) const LN_2_TAIL: f64 = 1.908_214_929_270_587_7e-10;

pub(super) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Returns the least number whose upper 32 bits are `word`. fdlibm's thresholds are all such numbers.
pub(super) const fn from_high_word(word: u32) -> f64 {
    f64::from_bits((word as u64) << 32)
}

/// Keeps the leading 21 bits, so that the product of two such numbers is exact.
#[inline(always)]
pub(super) fn clear_low_word<L: Lane>(x: L) -> L {
    L::from_bits(x.to_bits() & 0xffff_ffff_0000_0000)
}

/// Converts a whole number from 0 to 2^52 − 1.
#[inline(always)]
pub(super) fn to_integer<L: Lane>(whole: L) -> L::Bits {
    (whole + TWO_TO_52).to_bits() & FRACTION_BITS
}

/// Converts an integer below 2^52.
#[inline(always)]
pub(super) fn from_integer<L: Lane>(integer: L::Bits) -> L {
    L::from_bits(integer | TWO_TO_52.to_bits()) - TWO_TO_52
}

/// Returns the exponent field, which includes the bias.
#[inline(always)]
pub(super) fn biased_exponent<L: Lane>(x: L) -> L {
    from_integer((x.to_bits() >> 52) & 0x7ff)
}

/// Returns `x`, negated if the sign bit of `sign` is set.
#[inline(always)]
pub(super) fn times_sign<L: Lane>(x: L, sign: L) -> L {
    L::from_bits(x.to_bits() ^ (sign.to_bits() & SIGN_BIT))
}

/// Returns 2^`exponent`, for a whole exponent from −1022 to 1023.
#[inline(always)]
pub(super) fn power_of_two<L: Lane>(exponent: L) -> L {
    L::from_bits((exponent + (TWO_TO_52 + EXPONENT_BIAS)).to_bits() << 52)
}

/// Returns `x` · 2^`exponent`, rounded once, for a whole exponent within ±1500 and `x` within 2^±500.
#[inline(always)]
pub fn scale<L: Lane>(x: L, exponent: L) -> L {
    L::branch(
        exponent.abs().below(1023.0),
        || x * power_of_two(exponent),
        || {
            // The power is not a normal number, so it is applied in two steps, of which the first is exact.
            let first = times_sign(x.splat(512.0), exponent);
            x * power_of_two(first) * power_of_two(exponent - first)
        },
    )
}

/// Returns a normal number and the exponent of the power of two that scales it to the positive number `x`.
#[inline(always)]
pub(super) fn normalize<L: Lane>(x: L) -> [L; 2] {
    L::branch_many(x.below(f64::MIN_POSITIVE), || [x * two_to(54), x.splat(-54.0)], || [x, x.splat(0.0)])
}

/// Evaluates a polynomial by Horner's rule. The constant term comes first.
#[inline(always)]
pub(super) fn polynomial<L: Lane, const N: usize>(x: L, coefficients: [f64; N]) -> L {
    let mut value = x.splat(coefficients[N - 1]);
    for index in (0..N - 1).rev() {
        value = x * value + coefficients[index];
    }
    value
}

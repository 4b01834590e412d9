//! `sin` and `cos`. The argument is reduced to a quadrant and an angle within ±π/4, where polynomials apply.

use super::Lane;
use super::floats::{from_high_word, polynomial, times_sign, to_integer, two_to};
use super::range_reduction::reduce;

const QUARTER_PI: f64 = from_high_word(0x3fe9_21fc);

/// This is the sine's coefficient of x³. The next two tables go on from x⁵ to x¹³.
const SIN_CUBIC: f64 = -0.166_666_666_666_666_32;
const SIN_LOWER: [f64; 3] =
    [0.008_333_333_333_322_49, -0.000_198_412_698_298_579_5, 2.755_731_370_707_006_8e-6];
const SIN_UPPER: [f64; 2] = [-2.505_076_025_340_686_3e-8, 1.589_690_995_211_55e-10];

/// These two tables are the cosine's coefficients from x⁴ to x¹⁴.
const COS_LOWER: [f64; 3] = [0.041_666_666_666_666_6, -0.001_388_888_888_887_411, 2.480_158_728_947_673e-5];
const COS_UPPER: [f64; 3] =
    [-2.755_731_435_139_066_3e-7, 2.087_572_321_298_175e-9, -1.135_964_755_778_819_5e-11];

#[inline]
pub fn sin<L: Lane>(x: L) -> L {
    let magnitude = x.abs();
    L::branch(
        magnitude.below(QUARTER_PI),
        || L::branch(magnitude.below(two_to(-26)), || x, || sin_near_zero(x)),
        || times_sign(shifted_sin(magnitude, 0), x),
    )
}

#[inline]
pub fn cos<L: Lane>(x: L) -> L {
    let magnitude = x.abs();
    L::branch(
        magnitude.below(QUARTER_PI),
        || L::branch(magnitude.below(two_to(-27)), || x.splat(1.0), || cos_of_sum(x, x.splat(0.0))),
        || shifted_sin(magnitude, 1),
    )
}

/// Returns sin(x + `quarter_turns` · π/2), for x above π/4.
#[inline(always)]
fn shifted_sin<L: Lane>(x: L, quarter_turns: u64) -> L {
    let [quadrant, head, tail] = reduce(x);
    let quadrant = to_integer(quadrant) + quarter_turns;
    let value = L::branch(L::has_any(quadrant, 1), || cos_of_sum(head, tail), || sin_of_sum(head, tail));
    // The second bit of the quadrant is the sign.
    times_sign(value, L::from_bits(quadrant << 62))
}

/// Returns the sine's terms from x⁵ on, divided by x⁵.
#[inline(always)]
fn sin_series<L: Lane>(square: L) -> L {
    polynomial(square, SIN_LOWER) + square * (square * square) * polynomial(square, SIN_UPPER)
}

#[inline(always)]
fn sin_near_zero<L: Lane>(x: L) -> L {
    let square = x * x;
    x + square * x * (square * sin_series(square) + SIN_CUBIC)
}

/// Returns sin(head + tail), where the tail is below the head's last bit.
#[inline(always)]
fn sin_of_sum<L: Lane>(head: L, tail: L) -> L {
    let square = head * head;
    let cube = square * head;
    head - ((square * (tail * 0.5 - cube * sin_series(square)) - tail) - cube * SIN_CUBIC)
}

/// Returns cos(head + tail), where the tail is below the head's last bit.
#[inline(always)]
fn cos_of_sum<L: Lane>(head: L, tail: L) -> L {
    let one = head.splat(1.0);
    let square = head * head;
    let fourth = square * square;
    let series = square * polynomial(square, COS_LOWER) + fourth * fourth * polynomial(square, COS_UPPER);
    let half_square = square * 0.5;
    let leading = one - half_square;
    let rounding_error = (one - leading) - half_square;
    leading + (rounding_error + (square * series - head * tail))
}

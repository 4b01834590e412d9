//! `exp`, `expm1` and `tanh`. Each writes its argument as k · ln 2 + r with |r| ≤ ½ ln 2, approximates e^r by
//! a rational function, and scales it by 2^k.

use std::f64::consts::LOG2_E;

use super::Lane;
use super::floats::{
    LN_2_HEAD, LN_2_TAIL, from_high_word, polynomial, power_of_two, scale, times_sign, two_to,
};

/// Above this, e^x rounds to infinity.
const MAX_ARGUMENT: f64 = 709.782_712_893_384;
/// Below this, e^x rounds to zero.
const MIN_ARGUMENT: f64 = -745.133_219_101_941_1;
/// Below this magnitude, about 2^−28, e^x is taken to be 1 + x.
const LINEAR_LIMIT: f64 = from_high_word(0x3e30_0001);
const HALF_LN_2: f64 = from_high_word(0x3fd6_2e43);

/// With P this polynomial, r · coth(r / 2) ≈ 2 + r² · P(r²).
const EXP_COEFFICIENTS: [f64; 5] = [
    0.166_666_666_666_666_02,
    -0.002_777_777_777_701_559_3,
    6.613_756_321_437_934e-5,
    -1.653_390_220_546_525_2e-6,
    4.138_136_797_057_238_5e-8,
];

/// This polynomial in r² / 2 approximates (6 / r) · (coth(r / 2) − 2 / r).
const EXPM1_COEFFICIENTS: [f64; 6] = [
    1.0,
    -0.033_333_333_333_333_13,
    0.001_587_301_587_254_814_6,
    -7.936_507_578_674_88e-5,
    4.008_217_827_329_362e-6,
    -2.010_992_181_836_243_7e-7,
];

/// An argument written as `k` · ln 2 + `head` − `excess`, where `k` is whole and `head` is exact.
struct Reduced<L> {
    k: L,
    head: L,
    excess: L,
}

#[inline(always)]
fn reduce<L: Lane>(x: L) -> Reduced<L> {
    let k = L::branch(
        x.abs().below(HALF_LN_2),
        || x.splat(0.0),
        || (x * LOG2_E + times_sign(x.splat(0.5), x)).truncate(),
    );
    Reduced { k, head: x - k * LN_2_HEAD, excess: k * LN_2_TAIL }
}

/// Returns the c for which e^r = 1 + r + r · c / (2 − c), given |r| ≤ ½ ln 2.
#[inline(always)]
pub(super) fn exp_correction<L: Lane>(r: L) -> L {
    let square = r * r;
    r - square * polynomial(square, EXP_COEFFICIENTS)
}

#[inline]
pub fn exp<L: Lane>(x: L) -> L {
    let in_range = x.at_least(MIN_ARGUMENT) & x.less_equal(x.splat(MAX_ARGUMENT));
    L::branch(
        in_range,
        || exp_in_range(x),
        // The sum keeps a NaN.
        || L::select(x.below(0.0), x.splat(0.0), x + f64::INFINITY),
    )
}

/// Returns e^x, given that it rounds to neither zero nor infinity.
#[inline(always)]
pub(super) fn exp_in_range<L: Lane>(x: L) -> L {
    L::branch(x.abs().below(LINEAR_LIMIT), || x + 1.0, || exp_by_reduction(x))
}

#[inline(always)]
fn exp_by_reduction<L: Lane>(x: L) -> L {
    let Reduced { k, head, excess } = reduce(x);
    let r = head - excess;
    let c = exp_correction(r);
    scale(r * c / (x.splat(2.0) - c) - excess + head + 1.0, k)
}

/// Returns e^x − 1, accurately near zero.
#[inline]
pub fn expm1<L: Lane>(x: L) -> L {
    /// From here down, at about −56 ln 2, the result rounds to −1.
    const SATURATION: f64 = -from_high_word(0x4043_687a);

    let in_range = x.above(SATURATION) & x.less_equal(x.splat(MAX_ARGUMENT));
    L::branch(
        in_range,
        || L::branch(x.abs().below(two_to(-54)), || x, || expm1_by_reduction(x, scale_expm1)),
        // The sum keeps a NaN.
        || L::select(x.below(0.0), x.splat(-1.0), x + f64::INFINITY),
    )
}

/// Returns e^x − 1. The last step is [`scale_expm1`], or a shorter form of it that covers the caller's range.
#[inline(always)]
fn expm1_by_reduction<L: Lane>(x: L, last_step: impl FnOnce(L, L, L) -> L) -> L {
    let Reduced { k, head, excess } = reduce(x);
    let r = head - excess;
    let half = r * 0.5;
    let half_square = r * half;
    let series = polynomial(half_square, EXPM1_COEFFICIENTS);
    let t = x.splat(3.0) - series * half;
    let quotient = half_square * ((series - t) / (x.splat(6.0) - r * t));
    L::branch(
        k.equals(0.0),
        || r - (r * quotient - half_square),
        || {
            let rounding_error = (head - r) - excess;
            let shortfall = r * (quotient - rounding_error) - rounding_error - half_square;
            last_step(r, shortfall, k)
        },
    )
}

/// Returns 2^k · (1 + r − shortfall) − 1, for a whole k that is not zero. The order of the sum depends on
/// k, so that the ones cancel without error.
#[inline(always)]
fn scale_expm1<L: Lane>(r: L, shortfall: L, k: L) -> L {
    L::branch(
        k.below(-1.0) | k.above(56.0),
        || scale(r - shortfall + 1.0, k) - 1.0,
        || {
            L::branch(
                k.equals(1.0) & r.below(-0.25),
                || (shortfall - (r + 0.5)) * -2.0,
                || scale_expm1_for_tanh(r, shortfall, k),
            )
        },
    )
}

/// This is the part of [`scale_expm1`] that `tanh` needs, which takes e^x − 1 only for −0.52 < x < 0 and
/// 0.51 < x < 41.
#[inline(always)]
fn scale_expm1_for_tanh<L: Lane>(r: L, shortfall: L, k: L) -> L {
    let difference = r - shortfall;
    L::branch(
        k.below(2.0),
        || L::select(k.below(0.0), difference * 0.5 - 0.5, difference * 2.0 + 1.0),
        || {
            let scaled_one = power_of_two(-k);
            let sum = L::branch(
                k.below(20.0),
                || difference + (r.splat(1.0) - scaled_one),
                || r - (shortfall + scaled_one) + 1.0,
            );
            sum * power_of_two(k)
        },
    )
}

#[inline]
pub fn tanh<L: Lane>(x: L) -> L {
    let magnitude = x.abs();
    let result = L::branch(
        magnitude.at_least(two_to(-55)) & magnitude.below(20.0),
        || tanh_in_range(magnitude),
        // Out here the result rounds to 1 or to the argument. A NaN also takes the second choice.
        || L::select(magnitude.above(1.0), x.splat(1.0), magnitude),
    );
    times_sign(result, x)
}

#[inline(always)]
fn tanh_in_range<L: Lane>(x: L) -> L {
    /// tanh is about ¼ here.
    const QUARTER: f64 = from_high_word(0x3fd0_58af);
    /// tanh is about ½ here.
    const HALF: f64 = from_high_word(0x3fe1_93eb);

    let doubled = x * L::select(x.below(QUARTER), x.splat(-2.0), x.splat(2.0));
    let t = expm1_by_reduction(doubled, scale_expm1_for_tanh);
    let denominator = t + 2.0;
    L::branch(x.below(HALF), || t.abs() / denominator, || x.splat(1.0) - x.splat(2.0) / denominator)
}

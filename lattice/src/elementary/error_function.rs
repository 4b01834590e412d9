//! The error function. It is odd, and each of four ranges of |x| has a rational approximation of its own.

use super::Lane;
use super::exponential::exp_in_range;
use super::floats::{clear_low_word, from_high_word, polynomial, times_sign, two_to};

/// A quotient of two polynomials, whose constant terms come first.
struct Rational<const N: usize, const D: usize> {
    numerator: [f64; N],
    denominator: [f64; D],
}

impl<const N: usize, const D: usize> Rational<N, D> {
    #[inline(always)]
    fn at<L: Lane>(self, x: L) -> L {
        polynomial(x, self.numerator) / polynomial(x, self.denominator)
    }
}

const NEAR_ONE_START: f64 = 0.843_75;
const NEAR_TAIL_START: f64 = 1.25;
/// This is about 1 / 0.35.
const FAR_TAIL_START: f64 = from_high_word(0x4006_db6d);
/// From here on, the result rounds to 1.
const SATURATION: f64 = 6.0;

/// The slope at zero, 2 / √π, exceeds 1 by this much.
const EXCESS_SLOPE: f64 = 0.128_379_167_095_512_6;
/// This is erf(1), cut to 24 bits.
const ERF_ONE_HEAD: f64 = 0.845_062_911_510_467_5;

/// This function of x² approximates erf(x) / x − 1.
const NEAR_ZERO: Rational<5, 6> = Rational {
    numerator: [
        0.128_379_167_095_512_56,
        -0.325_042_107_247_001_5,
        -0.028_481_749_575_598_51,
        -0.005_770_270_296_489_442,
        -2.376_301_665_665_016_3e-5,
    ],
    denominator: [
        1.0,
        0.397_917_223_959_155_35,
        0.065_022_249_988_767_3,
        0.005_081_306_281_875_766,
        0.000_132_494_738_004_321_64,
        -3.960_228_278_775_368e-6,
    ],
};

/// This function of x − 1 approximates erf(x) − [`ERF_ONE_HEAD`].
const NEAR_ONE: Rational<7, 7> = Rational {
    numerator: [
        -0.002_362_118_560_752_659_4,
        0.414_856_118_683_748_33,
        -0.372_207_876_035_701_3,
        0.318_346_619_901_161_75,
        -0.110_894_694_282_396_68,
        0.035_478_304_325_618_236,
        -0.002_166_375_594_868_791,
    ],
    denominator: [
        1.0,
        0.106_420_880_400_844_23,
        0.540_397_917_702_171,
        0.071_828_654_414_196_27,
        0.126_171_219_808_761_64,
        0.013_637_083_912_029_05,
        0.011_984_499_846_799_107,
    ],
};

/// This function of 1 / x² approximates log(x · erfc(x)) + x² + 0.5625.
const NEAR_TAIL: Rational<8, 9> = Rational {
    numerator: [
        -0.009_864_944_034_847_148,
        -0.693_858_572_707_181_8,
        -10.558_626_225_323_291,
        -62.375_332_450_326_006,
        -162.396_669_462_573_47,
        -184.605_092_906_711_04,
        -81.287_435_506_306_6,
        -9.814_329_344_169_145,
    ],
    denominator: [
        1.0,
        19.651_271_667_439_257,
        137.657_754_143_519_04,
        434.565_877_475_229_23,
        645.387_271_733_267_9,
        429.008_140_027_567_83,
        108.635_005_541_779_44,
        6.570_249_770_319_282,
        -0.060_424_415_214_858_1,
    ],
};

/// This takes over from [`NEAR_TAIL`] at [`FAR_TAIL_START`].
const FAR_TAIL: Rational<7, 8> = Rational {
    numerator: [
        -0.009_864_942_924_700_1,
        -0.799_283_237_680_523,
        -17.757_954_917_754_752,
        -160.636_384_855_821_92,
        -637.566_443_368_389_6,
        -1_025.095_131_611_077_2,
        -483.519_191_608_651_4,
    ],
    denominator: [
        1.0,
        30.338_060_743_482_46,
        325.792_512_996_573_9,
        1_536.729_586_084_437,
        3_199.858_219_508_595_5,
        2_553.050_406_433_164_4,
        474.528_541_206_955_37,
        -22.440_952_446_585_82,
    ],
};

#[inline]
pub fn erf<L: Lane>(x: L) -> L {
    let magnitude = x.abs();
    let result = L::branch(
        magnitude.below(SATURATION),
        || {
            L::branch(
                magnitude.below(NEAR_ONE_START),
                || erf_near_zero(magnitude),
                || x.splat(1.0) - erfc(magnitude),
            )
        },
        // A NaN takes the second choice.
        || L::select(magnitude.above(1.0), x.splat(1.0), magnitude),
    );
    times_sign(result, x)
}

#[inline(always)]
fn erf_near_zero<L: Lane>(x: L) -> L {
    L::branch(
        x.below(two_to(-28)),
        // The terms are scaled up, so that the smaller keeps its bits when x is near the least normal number.
        || (x * 8.0 + x * (8.0 * EXCESS_SLOPE)) * 0.125,
        || x + x * NEAR_ZERO.at(x * x),
    )
}

/// Returns 1 − erf(x), for x from [`NEAR_ONE_START`] to [`SATURATION`].
#[inline(always)]
fn erfc<L: Lane>(x: L) -> L {
    L::branch(
        x.below(NEAR_TAIL_START),
        || x.splat(1.0 - ERF_ONE_HEAD) - NEAR_ONE.at(x - 1.0),
        || erfc_in_tail(x),
    )
}

#[inline(always)]
fn erfc_in_tail<L: Lane>(x: L) -> L {
    let inverse_square = x.splat(1.0) / (x * x);
    let correction =
        L::branch(x.below(FAR_TAIL_START), || NEAR_TAIL.at(inverse_square), || FAR_TAIL.at(inverse_square));
    // The exponential would magnify the rounding error of x², so the head's exact square is taken apart.
    let head = clear_low_word(x);
    let head_factor = exp_in_range(-head * head - 0.5625);
    let rest_factor = exp_in_range((head - x) * (head + x) + correction);
    head_factor * rest_factor / x
}

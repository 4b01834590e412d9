//! Writes an angle as n · π/2 + head + tail, where n is whole and |head| is at most about π/4.
//!
//! Moderate angles subtract π/2 in pieces, after Cody and Waite. Huge ones are multiplied by just those
//! digits of 2/π that affect the fraction, after Payne and Hanek.

use std::f64::consts::FRAC_2_PI;

use super::Lane;
use super::floats::{
    EXPONENT_BIAS, FRACTION_BITS, TWO_TO_52, biased_exponent, clear_low_word, from_high_word, from_integer,
    power_of_two, times_sign, to_integer, two_to,
};

/// From here, about 2^20 · π/2, n times a piece of π/2 is no longer exact.
const HUGE: f64 = from_high_word(0x4139_21fb);

/// These are successive 33-bit pieces of π/2.
const PIECES: [f64; 3] = [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_711_166_5e-21];
/// Each of these is what remains of π/2 after the piece at the same index.
const REMAINDERS: [f64; 3] =
    [6.077_100_506_506_192e-11, 2.022_266_248_795_950_6e-21, 8.478_427_660_368_9e-32];

/// Below this, about 9π/4, an angle is in its first turn.
const FIRST_TURN: f64 = from_high_word(0x401c_463c);
/// In the first turn, n steps up at these angles, which are about 3π/4, 5π/4 and 7π/4.
const QUADRANT_STARTS: [f64; 3] =
    [from_high_word(0x4002_d97d), from_high_word(0x400f_6a7b), from_high_word(0x4015_fdbd)];

/// Returns n (or a number equal to it modulo 4), the head and the tail, for x above π/4.
/// The head is NaN if x is not finite.
#[inline(always)]
pub(super) fn reduce<L: Lane>(x: L) -> [L; 3] {
    L::branch_many(x.below(HUGE), || reduce_moderate(x), || x.call_cold("reduce_huge", reduce_huge))
}

#[inline(always)]
fn reduce_moderate<L: Lane>(x: L) -> [L; 3] {
    let in_first_turn = x.below(FIRST_TURN);
    let n = L::branch(
        in_first_turn,
        || {
            let mut n = x.splat(1.0);
            for (start, quadrant) in QUADRANT_STARTS.into_iter().zip([2.0, 3.0, 4.0]) {
                n = L::select(x.below(start), n, x.splat(quadrant));
            }
            n
        },
        || x * FRAC_2_PI + TWO_TO_52 - TWO_TO_52,
    );

    // The angle is `rest` − `excess`. The more of its bits cancel, the more pieces are needed.
    let cancels = |[rest, excess]: [L; 2], bits: i32| {
        let leading_bit = L::from_bits(x.to_bits() & !FRACTION_BITS);
        (rest - excess).abs().less(leading_bit * two_to(-bits))
    };
    let subtract_piece = |[rest, _]: [L; 2], index: usize| {
        let product = n * PIECES[index];
        let difference = rest - product;
        [difference, n * REMAINDERS[index] - ((rest - difference) - product)]
    };
    let multiple = n * PIECES[0];
    let first = [x - multiple, n * REMAINDERS[0]];
    // In the first turn, only an angle that shares its upper word with the multiple gets a second piece.
    let may_refine = !in_first_turn | clear_low_word(x).equal(clear_low_word(multiple));
    let [rest, excess] = L::branch_many(
        cancels(first, 16) & may_refine,
        || {
            let second = subtract_piece(first, 1);
            L::branch_many(cancels(second, 49), || subtract_piece(second, 2), || second)
        },
        || first,
    );
    let head = rest - excess;
    [n, head, (rest - head) - excess]
}

/// Huge angles are reduced in base 2^24, where a sum of three products of digits is exact.
const DIGIT_BITS: u64 = 24;
const DIGIT_MASK: u64 = (1 << DIGIT_BITS) - 1;

/// The product with 2/π is carried this many places past its first digit that is not zero.
const GUARD_PLACES: usize = 4;
/// No binary64 number is within 2^−62 of a multiple of π/2, so that first digit is at place 3 at the latest.
const LAST_PLACE: usize = 3 + GUARD_PLACES;

/// These are the digits of 2/π, after two zeros that let the smallest huge angles be treated like the rest.
const TWO_OVER_PI_DIGITS: [f64; 51] = digits_as_floats([
    0, 0, 0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb,
    0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5,
    0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8,
    0x97ffde, 0x05980f, 0xef2f11, 0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d,
    0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7, 0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330,
]);

/// These are successive 24-bit pieces of π/2.
const SHORT_PIECES: [f64; 5] = [
    1.570_796_251_296_997,
    7.549_789_415_861_596e-8,
    5.390_302_529_957_765e-15,
    3.282_003_415_807_913e-22,
    1.270_655_753_080_676e-29,
];

const fn digits_as_floats<const N: usize>(digits: [u32; N]) -> [f64; N] {
    let mut floats = [0.0; N];
    let mut index = 0;
    while index < N {
        floats[index] = digits[index] as f64;
        index += 1;
    }
    floats
}

/// The product x · 2/π before its carries, without the leading places, which only count whole turns.
struct Product<L> {
    /// The column at place p is in units of 2^(`exponent` − 24p).
    columns: [L; LAST_PLACE + 1],
    exponent: L,
}

/// A product, split into the nearest whole number and the distance from it.
struct Split<L> {
    quadrant: L,
    /// The sign bit of this is set if the product is below the whole number.
    sign: L,
    /// The distance's digits run from place −1, so the one at place p has the index p + 1.
    digits: [L; LAST_PLACE + 2],
}

#[inline(always)]
fn reduce_huge<L: Lane>(x: L) -> [L; 3] {
    let product = multiply_by_two_over_pi(x);
    let zero = x.splat(0.0);
    // How many places are needed shows only once the leading ones have cancelled.
    let [_, quadrant, head, tail] =
        L::repeat([x.splat(GUARD_PLACES as f64), zero, zero, zero], |[places, ..]| {
            let split = split(&product, places);
            let [head, tail] = multiply_by_half_pi(&split.digits, places);
            let unit = times_sign(power_of_two(product.exponent), split.sign);
            let needed = places_needed(&split.digits);
            ([needed, split.quadrant, head * unit, tail * unit], places.less(needed))
        });
    [quadrant, L::select(x.below(f64::INFINITY), head, x.splat(f64::NAN)), tail]
}

#[inline(always)]
fn multiply_by_two_over_pi<L: Lane>(x: L) -> Product<L> {
    let significand = (x.to_bits() & FRACTION_BITS) | (1 << 52);
    let high: L = from_integer(significand >> 29);
    let middle: L = from_integer((significand >> 5) & DIGIT_MASK);
    let low: L = from_integer((significand << 19) & DIGIT_MASK);
    let high_exponent = biased_exponent(x) - (EXPONENT_BIAS + 23.0);

    // A digit of 2/π is skipped if it adds only a multiple of 8 to the product.
    let spare_bits = high_exponent - 3.0;
    let skipped = L::select(spare_bits.above(0.0), (spare_bits / 24.0).truncate(), x.splat(0.0));
    let digits: [L; LAST_PLACE + 3] = L::look_up(&TWO_OVER_PI_DIGITS, to_integer(skipped));
    let mut columns = [x; LAST_PLACE + 1];
    for (place, column) in columns.iter_mut().enumerate() {
        *column = high * digits[place + 2] + middle * digits[place + 1] + low * digits[place];
    }
    Product { columns, exponent: high_exponent - (skipped + 1.0) * 24.0 }
}

/// Returns `value` if `place` is one of the `places` in use, and otherwise zero.
#[inline(always)]
fn if_in_use<L: Lane>(value: L, place: usize, places: L) -> L {
    if place <= GUARD_PLACES { value } else { L::select(places.below(place as f64), value.splat(0.0), value) }
}

#[inline(always)]
fn split<L: Lane>(product: &Product<L>, places: L) -> Split<L> {
    let column = |place: usize| to_integer(if_in_use(product.columns[place], place, places));
    let mut sums = [column(LAST_PLACE); LAST_PLACE + 1];
    for place in (1..LAST_PLACE).rev() {
        sums[place] = column(place) + (sums[place + 1] >> DIGIT_BITS);
    }
    // The binary point falls within places 0 and 1, so they are joined. Only whole turns are shifted out.
    let top = ((column(0) + (sums[1] >> DIGIT_BITS)) << DIGIT_BITS) + (sums[1] & DIGIT_MASK);
    let half_bit = to_integer(places.splat(23.0) - product.exponent);
    let point = half_bit + 1;
    let whole = top >> point;
    let rounds_up = (top >> half_bit) & 1;

    // After rounding up, the distance is the fraction's two's complement: flip each bit, and add one.
    let mut digits = [places; LAST_PLACE + 2];
    let digit_flips = (rounds_up << DIGIT_BITS) - rounds_up;
    let mut carry = rounds_up;
    for place in (2..=LAST_PLACE).rev() {
        let sum = ((sums[place] & DIGIT_MASK) ^ digit_flips) + carry;
        digits[place + 1] = from_integer(sum & DIGIT_MASK);
        carry = sum >> DIGIT_BITS;
    }
    let top_flips = (rounds_up << point) - rounds_up;
    let top_distance = ((top - (whole << point)) ^ top_flips) + carry;
    digits[2] = from_integer(top_distance & DIGIT_MASK);
    digits[1] = from_integer((top_distance >> DIGIT_BITS) & DIGIT_MASK);
    digits[0] = from_integer(top_distance >> (2 * DIGIT_BITS));
    Split { quadrant: from_integer((whole + rounds_up) & 3), sign: L::from_bits(rounds_up << 63), digits }
}

#[inline(always)]
fn places_needed<L: Lane>(digits: &[L; LAST_PLACE + 2]) -> L {
    let mut needed = digits[0].splat(GUARD_PLACES as f64);
    let mut leading = digits[0];
    for place in 0..LAST_PLACE - GUARD_PLACES {
        leading = leading + digits[place + 1];
        needed = L::select(leading.equals(0.0), leading.splat((place + 1 + GUARD_PLACES) as f64), needed);
    }
    needed
}

/// Returns the head and tail of the distance times π/2, in units of place 0.
#[inline(always)]
fn multiply_by_half_pi<L: Lane>(digits: &[L; LAST_PLACE + 2], places: L) -> [L; 2] {
    let mut columns = *digits;
    for (index, column) in columns.iter_mut().enumerate() {
        let term = |piece: usize| {
            let place = (index - piece) as i32 - 1;
            digits[index - piece] * (SHORT_PIECES[piece] * two_to(-24 * place))
        };
        let mut sum = term(0);
        for piece in 1..SHORT_PIECES.len().min(index + 1) {
            sum = sum + term(piece);
        }
        *column = if_in_use(sum, index.saturating_sub(1), places);
    }
    let [larger @ .., mut head] = columns;
    for column in larger.into_iter().rev() {
        head = head + column;
    }
    let mut tail = -head;
    for column in columns {
        tail = tail + column;
    }
    [head, tail]
}

//! Arguments on which two implementations of an elementary function are most likely to differ.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2};

use fastrand::Rng;

/// The upper 32 bits of the arguments at which fdlibm's functions change method.
const THRESHOLD_WORDS: [u64; 41] = [
    0x00100000, 0x3c800000, 0x3c900000, 0x3ca00000, 0x3e300000, 0x3e400000, 0x3e46a09e, 0x3e500000,
    0x3fd058ae, 0x3fd2bec4, 0x3fd62e42, 0x3fda827a, 0x3fdc5c85, 0x3fe193ea, 0x3fe6a09e, 0x3fe921fb,
    0x3feb0000, 0x3ff00000, 0x3ff0a2b2, 0x3ff3988e, 0x3ff40000, 0x3ff6a09e, 0x3ff921fb, 0x3ffbb67a,
    0x3ffd413c, 0x4002d97c, 0x4006db6d, 0x400921fb, 0x400f6a7a, 0x4012d97c, 0x4015fdbc, 0x40180000,
    0x401921fb, 0x401c463b, 0x40340000, 0x4043687a, 0x4086232b, 0x413921fb, 0x41e00000, 0x4346a09e,
    0x43f00000,
];

/// Adds `value` and the numbers next to it, with both signs.
fn push_neighbours(values: &mut Vec<f64>, value: f64) {
    for near in [value.next_down(), value, value.next_up()] {
        values.extend([near, -near]);
    }
}

fn special_values() -> Vec<f64> {
    let mut values = vec![f64::NAN, -f64::NAN];
    let ordinary = [0.0, 0.5, 1.0, 2.0, 3.0, 10.0, 1023.0, 1024.0, 1074.0, 1075.0, 1e22, 1e300];
    let limits = [f64::MIN_POSITIVE, f64::MAX, f64::INFINITY];
    let powers = [31, 32, 52, 53, 64].map(|exponent| (1_u128 << exponent) as f64);
    for value in ordinary.into_iter().chain(limits).chain(powers) {
        push_neighbours(&mut values, value);
    }
    values
}

fn near_threshold(rng: &mut Rng) -> f64 {
    let word = THRESHOLD_WORDS[rng.usize(..THRESHOLD_WORDS.len())];
    let reach = 1 << rng.u32(32..40);
    f64::from_bits((word << 32) - reach + rng.u64(..2 * reach))
}

fn within(rng: &mut Rng, bound: f64) -> f64 {
    (rng.f64() * 2.0 - 1.0) * bound
}

/// Returns special values, thresholds and their neighbours, and then `random_cases` seeded random numbers.
pub fn hard_arguments(random_cases: usize) -> Vec<f64> {
    let mut values = special_values();
    for word in THRESHOLD_WORDS {
        push_neighbours(&mut values, f64::from_bits(word << 32));
        push_neighbours(&mut values, f64::from_bits((word + 1) << 32));
    }
    // These are where `exp` overflows and underflows, and the number that is nearest to a multiple of π/2.
    for value in [709.782712893384, 745.1332191019411, 5.319372648326541e255] {
        push_neighbours(&mut values, value);
    }
    for multiple in 1..130 {
        push_neighbours(&mut values, f64::from(multiple) * FRAC_PI_4);
        push_neighbours(&mut values, f64::from(multiple) * LN_2 / 4.0);
    }
    let mut rng = Rng::with_seed(1);
    for case in 0..random_cases {
        values.push(match case % 7 {
            0 | 1 => f64::from_bits(rng.u64(..)),
            2 => within(&mut rng, 2.0),
            3 => within(&mut rng, 25.0),
            4 => within(&mut rng, 760.0),
            5 => near_threshold(&mut rng),
            _ => (rng.u64(..) >> rng.u32(10..60)) as f64 * FRAC_PI_2,
        });
    }
    values
}

/// Returns bases and exponents: every pair of special values, and then `random_cases` seeded random pairs.
pub fn hard_powers(random_cases: usize) -> Vec<(f64, f64)> {
    let special = special_values();
    let mut pairs = Vec::new();
    for &x in &special {
        for &y in &special {
            pairs.push((x, y));
        }
    }
    let mut rng = Rng::with_seed(2);
    for case in 0..random_cases {
        let x = match case % 5 {
            0 => f64::from_bits(rng.u64(..)),
            1 => f64::from_bits(rng.u64(..) >> rng.u32(1..20)),
            2 => within(&mut rng, 10.0),
            3 => near_threshold(&mut rng),
            _ => 1.0 + within(&mut rng, 1.0) / (1_u64 << rng.u32(..53)) as f64,
        };
        // Most exponents are chosen by the size of the result, which would otherwise be zero or infinite.
        let log2 = x.abs().log2();
        let y = match rng.u32(..7) {
            0 => f64::from_bits(rng.u64(..)),
            1 => special[rng.usize(..special.len())],
            2 => within(&mut rng, 1100.0) / log2,
            3 => (within(&mut rng, 1100.0) / log2).round(),
            4 => [1024.0, -1022.0, -1074.0, -1075.0, 0.5, -0.5, 1.5][rng.usize(..7)] / log2,
            5 => within(&mut rng, 2.0) / log2,
            _ => within(&mut rng, 4.0),
        };
        pairs.push((x, y));
    }
    pairs
}

//! Division of whole numbers with one rounding, for decimals and times.

/// The binary64 number nearest to `numerator / denominator`, with ties to even. The denominator is from 1 to 2^127.
#[inline]
pub fn rounded(numerator: i128, denominator: u128) -> f64 {
    const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
    let magnitude = numerator.unsigned_abs();
    if magnitude <= EXACT && denominator <= EXACT {
        // Both convert exactly, so the division is the only rounding.
        return numerator as i64 as f64 / denominator as i64 as f64;
    }
    let quotient = by_long_division(magnitude, denominator);
    if numerator < 0 { -quotient } else { quotient }
}

fn by_long_division(numerator: u128, denominator: u128) -> f64 {
    if numerator == 0 {
        return 0.0;
    }
    // With the numerator moved to the top, one division is enough for a denominator of up to 72 bits.
    let shift = numerator.leading_zeros();
    let mut quotient = (numerator << shift) / denominator;
    let mut remainder = (numerator << shift) - quotient * denominator;
    let mut scale = 1.0 / (1u128 << shift) as f64;
    // With two bits beyond the mantissa, the lowest can stand for all of the remainder.
    while quotient < 1 << (f64::MANTISSA_DIGITS + 2) {
        let bits = (denominator - 1).leading_zeros().min(56);
        remainder <<= bits;
        quotient = (quotient << bits) | (remainder / denominator);
        remainder %= denominator;
        scale /= (1u64 << bits) as f64;
    }
    (quotient | u128::from(remainder != 0)) as f64 * scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_has_the_bits_of_its_text() {
        let numerators = [0, 1, -7, 9_007_199_254_740_993, 123_456_789_012_345_678_901_234_567, i128::MIN];
        for numerator in numerators {
            for scale in 0..=38 {
                let expected: f64 = format!("{numerator}e-{scale}").parse().unwrap();
                let found = rounded(numerator, 10u128.pow(scale));
                assert_eq!(found.to_bits(), expected.to_bits(), "{numerator}e-{scale}");
            }
        }
    }
}

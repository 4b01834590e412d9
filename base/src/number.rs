//! Numbers as they are written, shown and compared.

use crate::spelling::shorten;

/// The only NaN that leaves a program.
const NAN_BITS: u64 = 0x7ff8_0000_0000_0000;

/// Whole numbers up to here are all representable.
pub const LARGEST_WHOLE: f64 = 9_007_199_254_740_992.0;

/// The bits of `value` as they leave a program.
pub fn canonical_bits(value: f64) -> u64 {
    if value.is_nan() { NAN_BITS } else { value.to_bits() }
}

pub fn is_whole(value: f64) -> bool {
    value.is_finite() && value.trunc() == value
}

/// A number for a message: short, and exact when read back.
pub fn show(value: f64) -> String {
    if is_whole(value) && value.abs() < 1e16 { format!("{value}") } else { format!("{value:?}") }
}

/// Why a text has no value as a number. Each variant holds the text, cut to a length that suits a message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("`{0}` is not a number. Numbers look like `12`, `0.5`, `1e-3` or `0x1F`.")]
    Malformed(String),
    #[error("`{0}` is too large for a binary64 number, which ends near 1.8e308.")]
    TooLarge(String),
    #[error("`{0}` is not zero, but would round to zero. The smallest number is 5e-324.")]
    TooSmall(String),
}

/// The nearest binary64 to a number as the language writes it.
pub fn parse(text: &str) -> Result<f64, NumberError> {
    let (value, significand) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => (hexadecimal(digits), digits),
        None => (text.parse().ok(), text.split(['e', 'E']).next().unwrap_or(text)),
    };
    let shown = || shorten(text).into_owned();
    let Some(value) = value else {
        return Err(NumberError::Malformed(shown()));
    };
    if value.is_infinite() {
        return Err(NumberError::TooLarge(shown()));
    }
    if value == 0.0 && significand.bytes().any(|digit| matches!(digit, b'1'..=b'9')) {
        return Err(NumberError::TooSmall(shown()));
    }
    Ok(value)
}

fn hexadecimal(digits: &str) -> Option<f64> {
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let digits = digits.trim_start_matches('0');
    let (head, tail) = digits.split_at(digits.len().min(32));
    // The head holds far more than 53 bits, so the tail can only break a tie.
    let sticky = u128::from(tail.bytes().any(|digit| digit != b'0'));
    let head = u128::from_str_radix(head, 16).unwrap_or(0) | sticky;
    let mut value = head as f64;
    for _ in 0..tail.len() {
        value *= 16.0;
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_correctly() {
        let two_to = |power| 2f64.powi(power);
        for (text, value) in [("7.", 7.0), ("8.0e0", 8.0), ("5e-324", 5e-324), ("0e999", 0.0), ("0x1F", 31.0)]
        {
            assert_eq!(parse(text), Ok(value), "{text}");
        }
        assert_eq!(parse("0x20000000000001"), Ok(two_to(53)), "a tie goes to even");
        let just_above_a_tie = format!("0x20000000000001{}1", "0".repeat(29));
        assert_eq!(parse(&just_above_a_tie), Ok((two_to(53) + 2.0) * two_to(120)));
    }

    #[test]
    fn numbers_without_a_value_are_refused() {
        for text in ["0x", "1_000", "1.2.3", "1e", "0x1p3"] {
            assert_eq!(parse(text), Err(NumberError::Malformed(text.to_owned())));
        }
        for text in ["1e309", &format!("0x1{}", "0".repeat(256))] {
            assert!(matches!(parse(text), Err(NumberError::TooLarge(_))), "{text}");
        }
        assert_eq!(parse("1e-400"), Err(NumberError::TooSmall("1e-400".to_owned())));
    }
}

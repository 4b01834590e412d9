//! Integers and half-precision numbers as binary64, for the formats that store them.

/// An integer of at most 64 bits, unless binary64 would round it.
#[inline]
pub(crate) fn from_integer(integer: i128) -> Option<f64> {
    let magnitude = integer.unsigned_abs() as u64;
    let significand = magnitude.unbounded_shr(magnitude.trailing_zeros());
    if significand >> f64::MANTISSA_DIGITS != 0 {
        return None;
    }
    Some(if integer < 0 { -(magnitude as f64) } else { magnitude as f64 })
}

#[inline]
pub(crate) fn from_binary16(bits: u16) -> f64 {
    const SMALLEST_SUBNORMAL: f64 = 1.0 / (1 << 24) as f64;
    let exponent = bits >> 10 & 31;
    let fraction = u64::from(bits & 1023);
    let magnitude = match exponent {
        0 => fraction as f64 * SMALLEST_SUBNORMAL,
        31 if fraction == 0 => f64::INFINITY,
        31 => f64::NAN,
        _ => ((1024 + fraction) << (exponent - 1)) as f64 * SMALLEST_SUBNORMAL,
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

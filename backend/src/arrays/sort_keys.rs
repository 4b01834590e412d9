//! Maps numbers to integers that compare in the order of `sort`: ascending, −0 before +0, and NaN last.

const SIGN: u64 = 1 << 63;

/// Every NaN has this key.
pub(super) const NAN_KEY: u64 = 0xfff8_0000_0000_0000;

#[inline(always)]
pub(super) fn sort_key(number: f64) -> u64 {
    let bits = number.to_bits();
    let key = if bits & SIGN == 0 { bits | SIGN } else { !bits };
    if number.is_nan() { NAN_KEY } else { key }
}

#[inline(always)]
pub(super) fn from_sort_key(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key & !SIGN })
}

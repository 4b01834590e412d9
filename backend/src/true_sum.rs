//! Sums without rounding, for `fsum`, `fsum_by` and `fmean`. No order of adding or merging changes them.

use lanekeeper_data::memory;
use lanekeeper_lattice::elementary::scale;
use serde::{Deserialize, Serialize};

use crate::failure::Fault;

/// Every finite binary64 is a whole multiple of 2^-1074 below 2^1024. These digits hold that range,
/// and the carries of 2^53 additions.
pub(crate) const DIGITS: usize = 69;
const DIGIT_BITS: usize = 32;
const DIGIT_MASK: i64 = (1 << DIGIT_BITS) - 1;
/// The last digit counts in units of two to this power.
const MIN_EXPONENT: i32 = -1074;
/// A digit grows by less than 2^32 with each addition, so this many fit before carrying.
const ADDITIONS_BETWEEN_CARRIES: u32 = 1 << 29;

/// A sum as one long fixed-point number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LongSum {
    /// The least significant digit comes first. Until they are carried, any may be negative or too large.
    #[serde(with = "serde_big_array::BigArray")]
    digits: [i64; DIGITS],
    /// The number of additions since the digits were last carried.
    additions: u32,
    /// The sum of the infinities and NaNs alone, which no order changes either.
    non_finite: f64,
}

impl Default for LongSum {
    fn default() -> Self {
        Self { digits: [0; DIGITS], additions: 0, non_finite: 0.0 }
    }
}

impl LongSum {
    #[inline]
    pub(crate) fn add(&mut self, term: f64) {
        if !term.is_finite() {
            self.non_finite += term;
            return;
        }
        let exponent = (term.to_bits() >> 52 & 0x7ff) as usize;
        let fraction = term.to_bits() & ((1 << 52) - 1);
        // A subnormal number has no hidden bit, and the same scale as the smallest normal ones.
        let significand = if exponent == 0 { fraction } else { fraction | 1 << 52 };
        let position = exponent.saturating_sub(1);
        let shifted = u128::from(significand) << (position % DIGIT_BITS);
        let sign = if term.is_sign_negative() { -1 } else { 1 };
        for (part, digit) in self.digits[position / DIGIT_BITS..][..3].iter_mut().enumerate() {
            *digit += sign * ((shifted >> (part * DIGIT_BITS)) as i64 & DIGIT_MASK);
        }
        self.count_additions(1);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (digit, other_digit) in self.digits.iter_mut().zip(&other.digits) {
            *digit += other_digit;
        }
        self.non_finite += other.non_finite;
        self.count_additions(other.additions + 1);
    }

    fn count_additions(&mut self, additions: u32) {
        self.additions += additions;
        if self.additions >= ADDITIONS_BETWEEN_CARRIES {
            self.carry();
        }
    }

    /// Leaves every digit in range but the last, which keeps the sign.
    fn carry(&mut self) {
        for at in 0..DIGITS - 1 {
            self.digits[at + 1] += self.digits[at] >> DIGIT_BITS;
            self.digits[at] &= DIGIT_MASK;
        }
        self.additions = 0;
    }

    /// Leaves the digits of the magnitude, all in range, and returns whether the sum was negative.
    fn take_sign(&mut self) -> bool {
        self.carry();
        let is_negative = self.digits[DIGITS - 1] < 0;
        if is_negative {
            for digit in &mut self.digits {
                *digit = -*digit;
            }
            self.carry();
        }
        is_negative
    }

    /// Returns the sum of the infinities and NaNs, if there were any.
    pub(crate) fn non_finite(&self) -> Option<f64> {
        (self.non_finite != 0.0).then_some(self.non_finite)
    }

    /// Returns whether the finite terms' sum is negative, and the digits of its magnitude, unless those overflow.
    pub(crate) fn sign_and_digits(&self) -> Option<(bool, [u32; DIGITS])> {
        let mut magnitude = self.clone();
        let is_negative = magnitude.take_sign();
        let fits = magnitude.digits[DIGITS - 1] <= DIGIT_MASK;
        fits.then(|| (is_negative, magnitude.digits.map(|digit| digit as u32)))
    }

    pub(crate) fn from_sign_and_digits(is_negative: bool, digits: [u32; DIGITS]) -> Self {
        let sign = if is_negative { -1 } else { 1 };
        Self { digits: digits.map(|digit| sign * i64::from(digit)), ..Self::default() }
    }

    /// Returns the nearest binary64 number. A tie goes to the even one.
    pub(crate) fn rounded(mut self) -> f64 {
        if self.non_finite != 0.0 {
            return self.non_finite;
        }
        let is_negative = self.take_sign();
        let Some(top) = self.digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
        // Three digits hold at least 65 bits, and what lies below them can only break a tie.
        let lowest = top.saturating_sub(2);
        let mut head = 0u128;
        for &digit in self.digits[lowest..=top].iter().rev() {
            head = head << DIGIT_BITS | digit as u128;
        }
        let sticky = u128::from(self.digits[..lowest].iter().any(|&digit| digit != 0));
        // The cast rounds. Scaling then cannot: a sum in the subnormal range has fewer than 53 bits.
        let magnitude = scale((head | sticky) as f64, (lowest * DIGIT_BITS) as f64 + f64::from(MIN_EXPONENT));
        if is_negative { -magnitude } else { magnitude }
    }

    /// Returns the binary64 number nearest to the sum over `divisor`, which is not 0. A tie goes to the even one.
    fn rounded_quotient(mut self, divisor: u64) -> f64 {
        if self.non_finite != 0.0 {
            return self.non_finite;
        }
        let is_negative = self.take_sign();
        let Some(top) = self.digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
        // Long division goes on, into zeros below the last digit if need be, until the quotient has 65 bits.
        let mut unread = &self.digits[..=top];
        let mut exponent = ((top + 1) * DIGIT_BITS) as i32 + MIN_EXPONENT;
        let mut quotient = 0u128;
        let mut remainder = 0u128;
        while quotient >> 64 == 0 {
            let digit = unread.split_off_last().copied().unwrap_or(0);
            let dividend = remainder << DIGIT_BITS | digit as u128;
            quotient = quotient << DIGIT_BITS | (dividend / u128::from(divisor));
            remainder = dividend % u128::from(divisor);
            exponent -= DIGIT_BITS as i32;
        }
        let sticky = u128::from(remainder != 0 || unread.iter().any(|&digit| digit != 0));
        let magnitude = round_scaled(quotient | sticky, exponent);
        if is_negative { -magnitude } else { magnitude }
    }
}

/// Rounds `significand` · 2^`exponent` once, even if it is subnormal. The significand has from 65 to 96 bits.
fn round_scaled(significand: u128, exponent: i32) -> f64 {
    let bits = significand.ilog2() as i32 + 1;
    let dropped_bits = (bits - f64::MANTISSA_DIGITS as i32).max(MIN_EXPONENT - exponent);
    if dropped_bits > bits {
        return 0.0;
    }
    let kept = significand >> dropped_bits;
    let dropped = significand - (kept << dropped_bits);
    let half = 1 << (dropped_bits - 1);
    let rounds_up = dropped > half || (dropped == half && kept % 2 == 1);
    scale((kept + u128::from(rounds_up)) as f64, f64::from(exponent + dropped_bits))
}

/// A true sum that is small and quick while two binary64 numbers can hold it, as they usually can.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TrueSum {
    high: f64,
    low: f64,
    /// Whatever `high` and `low` could not hold.
    rest: Option<Box<LongSum>>,
}

/// Returns the rounded sum, and exactly what rounding lost. The loss is NaN if anything overflowed.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

impl TrueSum {
    /// Returns one empty sum for each group.
    pub(crate) fn table(groups: usize) -> Result<Vec<Self>, Fault> {
        let mut table = Vec::new();
        memory::grow(&mut table, groups)?;
        Ok(table)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, term: f64) {
        let (high, lost) = two_sum(self.high, term);
        let (low, lost) = two_sum(self.low, lost);
        if lost.is_nan() {
            return self.spill(term);
        }
        self.high = high;
        self.low = low;
        if lost != 0.0 {
            self.spill(lost);
        }
    }

    #[cold]
    fn spill(&mut self, term: f64) {
        self.rest.get_or_insert_default().add(term);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.add(other.high);
        self.add(other.low);
        if let Some(rest) = &other.rest {
            self.rest.get_or_insert_default().merge(rest);
        }
    }

    pub(crate) fn into_long(self) -> LongSum {
        let mut sum = self.rest.map_or_else(LongSum::default, |rest| *rest);
        sum.add(self.high);
        sum.add(self.low);
        sum
    }

    pub(crate) fn rounded(self) -> f64 {
        if self.rest.is_none() { self.high + self.low } else { self.into_long().rounded() }
    }

    /// Returns the true sum over `count`, rounded once, or NaN if `count` is 0.
    pub(crate) fn rounded_quotient(self, count: u64) -> f64 {
        if count == 0 {
            return f64::NAN;
        }
        if self.rest.is_none()
            && let Some(quotient) = quick_quotient(self.high, self.low, count as f64)
        {
            return quotient;
        }
        self.into_long().rounded_quotient(count)
    }
}

/// Returns (`high` + `low`) / `count`, rounded once, unless it takes long division to tell which way that rounds.
fn quick_quotient(high: f64, low: f64, count: f64) -> Option<f64> {
    /// This is far more than the relative error of the two roundings in the correction.
    const TOLERANCE: f64 = 1e-14;
    let (sum, lost) = two_sum(high, low);
    let estimate = sum / count;
    if lost == 0.0 {
        return Some(estimate);
    }
    // Away from underflow and overflow, the remainder of a rounded division is exact.
    if !(1e-250..1e300).contains(&sum.abs()) {
        return None;
    }
    let correction = ((-estimate).mul_add(count, sum) + lost) / count;
    let quotient = estimate + correction * (1.0 - TOLERANCE);
    (quotient == estimate + correction * (1.0 + TOLERANCE)).then_some(quotient)
}

#[cfg(test)]
mod tests {
    use num_bigint::BigInt;

    use super::*;

    fn mean(terms: &[f64], count: u64) -> f64 {
        let mut sum = TrueSum::default();
        for &term in terms {
            sum.add(term);
        }
        sum.rounded_quotient(count)
    }

    /// Returns a finite number as a multiple of the smallest one.
    fn exactly(number: f64) -> BigInt {
        let exponent = number.to_bits() >> 52 & 0x7ff;
        let fraction = number.to_bits() & ((1 << 52) - 1);
        let magnitude = match exponent {
            0 => BigInt::from(fraction),
            _ => BigInt::from(fraction | 1 << 52) << (exponent - 1),
        };
        if number < 0.0 { -magnitude } else { magnitude }
    }

    #[test]
    fn no_neighbour_of_a_mean_is_nearer_to_the_true_quotient() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let lowest = [0, 0, 40, 1000, 1900][random.usize(..5)];
            let exponents = lowest..=lowest + [0, 2, 60, 140][random.usize(..4)];
            // Short fractions make ties likely.
            let kept_bits = [u64::MAX, 3, 7 << 49][random.usize(..3)] & ((1 << 52) - 1) | 1 << 63;
            let terms: Vec<f64> = (0..random.usize(1..6))
                .map(|_| f64::from_bits(random.u64(..) & kept_bits | random.u64(exponents.clone()) << 52))
                .collect();
            let count = [2, 3, 6, random.u64(1..1000), random.u64(1..1 << 53)][random.usize(..5)];

            let found = mean(&terms, count);
            let sum: BigInt = terms.iter().map(|&term| exactly(term)).sum();
            let error = |quotient: f64| (exactly(quotient) * count - &sum).magnitude().clone();
            for neighbour in [found.next_down(), found.next_up()] {
                let wins_tie = error(found) == error(neighbour) && found.to_bits().is_multiple_of(2);
                assert!(error(found) < error(neighbour) || wins_tie, "{terms:?} over {count} gave {found:?}");
            }
        }
    }

    #[test]
    fn a_mean_overflows_only_with_its_elements() {
        assert_eq!(mean(&[f64::MAX; 3], 3), f64::MAX);
        assert_eq!(mean(&[0.1; 3], 3), 0.1);
        assert_eq!(mean(&[-0.0, -0.0], 2).to_bits(), 0);
        assert_eq!(mean(&[1.0, f64::NEG_INFINITY], 2), f64::NEG_INFINITY);
        assert!(mean(&[f64::INFINITY, f64::NEG_INFINITY], 2).is_nan());
        assert!(mean(&[], 0).is_nan());
    }
}

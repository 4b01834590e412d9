//! Sums without rounding, for `fsum` and `fsum_by`. No order of adding or merging changes them.

use lanekeeper_data::memory;
use lanekeeper_lattice::elementary::scale;
use serde::{Deserialize, Serialize};

use crate::failure::Fault;

/// Every finite binary64 is a whole multiple of 2^-1074 below 2^1024. These digits hold that range,
/// and the carries of 2^53 additions.
const DIGITS: usize = 69;
const DIGIT_BITS: usize = 32;
const DIGIT_MASK: i64 = (1 << DIGIT_BITS) - 1;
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

    /// Returns the nearest binary64 number. A tie goes to the even one.
    pub(crate) fn rounded(mut self) -> f64 {
        if self.non_finite != 0.0 {
            return self.non_finite;
        }
        self.carry();
        let is_negative = self.digits[DIGITS - 1] < 0;
        if is_negative {
            for digit in &mut self.digits {
                *digit = -*digit;
            }
            self.carry();
        }
        let Some(top) = self.digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
        // Three digits hold at least 65 bits, and what lies below them can only break a tie.
        let lowest = top.saturating_sub(2);
        let mut head = 0u128;
        for &digit in self.digits[lowest..=top].iter().rev() {
            head = head << DIGIT_BITS | digit as u128;
        }
        let sticky = u128::from(self.digits[..lowest].iter().any(|&digit| digit != 0));
        // The cast rounds. Scaling then cannot: a sum in the subnormal range has fewer than 53 bits.
        let magnitude = scale((head | sticky) as f64, (lowest * DIGIT_BITS) as f64 - 1074.0);
        if is_negative { -magnitude } else { magnitude }
    }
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

    pub(crate) fn rounded(self) -> f64 {
        let Some(mut rest) = self.rest else { return self.high + self.low };
        rest.add(self.high);
        rest.add(self.low);
        rest.rounded()
    }
}

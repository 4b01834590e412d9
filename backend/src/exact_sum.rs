//! The accumulator of `fsum`, for callers that split the data themselves, among processes for example.
//!
//! Its bytes depend on its value alone. Version 1 of their format is:
//!
//! | bytes | meaning |
//! |---|---|
//! | 1 | the version |
//! | 1 | 0 for a finite sum that is not negative, 1 for a negative one, 2 for +∞, 3 for −∞, 4 for NaN |
//! | 1 | `skipped`, the number of zero digits that are left out below the first |
//! | 4 each | the magnitude's digits, little-endian, in units of 2^(32 · `skipped` − 1074) |
//!
//! The first and last digits are not zero. Zero, the infinities and NaN have none, and skip none.

use std::sync::Mutex;

use lanekeeper_base::control::Control;

use crate::cpu::Schedule;
use crate::failure::Failure;
use crate::kernels::add_exactly;
use crate::threads::Threads;
use crate::true_sum::{DIGITS, LongSum, TrueSum};

const VERSION: u8 = 1;
const NOT_NEGATIVE: u8 = 0;
const NEGATIVE: u8 = 1;
const POSITIVE_INFINITY: u8 = 2;
const NEGATIVE_INFINITY: u8 = 3;
const NOT_A_NUMBER: u8 = 4;

/// A thread takes this many elements at a time.
const CHUNK: usize = 1 << 16;
/// Fewer elements than this do not repay starting a thread.
const MIN_ELEMENTS_PER_THREAD: usize = 1 << 19;

/// A sum that has not been rounded. No order of adding or merging changes it.
#[derive(Clone, Debug, Default)]
pub struct ExactSum(LongSum);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExactSumError {
    #[error("an exact sum cannot reach 2^1134")]
    Overflow,
    #[error("this exact sum was stored in format {0}, but this release of Lanekeeper reads format {VERSION}")]
    UnknownVersion(u8),
    #[error("this stored exact sum is damaged")]
    Damaged,
}

impl ExactSum {
    pub fn of(elements: &[f64], schedule: Schedule, control: &Control) -> Result<Self, Failure> {
        let lanes = schedule.simd.lanes()?;
        let chunks = Mutex::new(elements.chunks(CHUNK));
        let next_chunk = || chunks.lock().expect("taking a chunk does not panic").next();
        let total = Mutex::new(TrueSum::default());
        Threads::new(schedule.workers).together(elements.len() / MIN_ELEMENTS_PER_THREAD, &|| {
            let mut partial = TrueSum::default();
            while !control.is_stopped()
                && let Some(chunk) = next_chunk()
            {
                add_exactly(lanes, chunk, &mut partial);
            }
            total.lock().expect("merging does not panic").merge(&partial);
        });
        if control.is_stopped() {
            return Err(Failure::Stopped);
        }
        Ok(Self(total.into_inner().expect("merging does not panic").into_long()))
    }

    /// No data is large enough to overflow, but adding a sum to itself again and again is.
    pub fn merged(&self, other: &Self) -> Result<Self, ExactSumError> {
        let mut sum = self.0.clone();
        sum.merge(&other.0);
        let (is_negative, digits) = sum.sign_and_digits().ok_or(ExactSumError::Overflow)?;
        Ok(match sum.non_finite() {
            Some(number) => Self::non_finite(number),
            None => Self(LongSum::from_sign_and_digits(is_negative, digits)),
        })
    }

    /// Returns what `fsum` gives for all the elements.
    pub fn rounded(&self) -> f64 {
        let rounded = self.0.clone().rounded();
        if rounded.is_nan() { f64::NAN } else { rounded }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        if let Some(number) = self.0.non_finite() {
            let kind = match number {
                f64::INFINITY => POSITIVE_INFINITY,
                f64::NEG_INFINITY => NEGATIVE_INFINITY,
                _ => NOT_A_NUMBER,
            };
            return vec![VERSION, kind, 0];
        }
        let (is_negative, digits) = self.0.sign_and_digits().expect("no sum is made that overflows");
        let start = digits.iter().position(|&digit| digit != 0).unwrap_or(0);
        let end = digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1);
        let mut bytes = vec![VERSION, if is_negative { NEGATIVE } else { NOT_NEGATIVE }, start as u8];
        bytes.extend(digits[start..end].iter().flat_map(|digit| digit.to_le_bytes()));
        bytes
    }

    /// Accepts only what [`to_bytes`](Self::to_bytes) can give.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ExactSumError> {
        let sum = match *bytes {
            [version, ..] if version != VERSION => return Err(ExactSumError::UnknownVersion(version)),
            [_, POSITIVE_INFINITY, ..] => Self::non_finite(f64::INFINITY),
            [_, NEGATIVE_INFINITY, ..] => Self::non_finite(f64::NEG_INFINITY),
            [_, NOT_A_NUMBER, ..] => Self::non_finite(f64::NAN),
            [_, kind, skipped, ref stored @ ..] => {
                let mut digits = [0; DIGITS];
                for (digit, stored) in digits.iter_mut().skip(skipped.into()).zip(stored.as_chunks().0) {
                    *digit = u32::from_le_bytes(*stored);
                }
                Self(LongSum::from_sign_and_digits(kind == NEGATIVE, digits))
            }
            _ => return Err(ExactSumError::Damaged),
        };
        if sum.to_bytes() == bytes { Ok(sum) } else { Err(ExactSumError::Damaged) }
    }

    fn non_finite(number: f64) -> Self {
        let mut sum = LongSum::default();
        sum.add(number);
        Self(sum)
    }
}

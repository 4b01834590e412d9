//! Stored values as binary64 numbers.

use lanekeeper_base::date::{self, NANOSECONDS_PER_DAY};
use lanekeeper_base::ratio;

use super::chunk::{Converter, NOT_CONVERTED};
use super::problem::ParquetProblem;
use super::value_type::{ValueType, decimal_text, nanoseconds_of_int96, signed, trimmed_text, unsigned};
use super::values::Values;
use crate::csv::is_gap;
use crate::files::Quoted;
use crate::widening::{from_binary16, from_integer};

pub(super) struct Numbers {
    value_type: ValueType,
    missing: Option<f64>,
    /// Whether a text was a number.
    pub(super) has_number: bool,
    /// Whether a text was a date.
    pub(super) has_date: bool,
}

impl Numbers {
    pub(super) fn new(value_type: ValueType, missing: Option<f64>) -> Self {
        Self { value_type, missing, has_number: false, has_date: false }
    }

    /// A text is read as a cell of a CSV file is, with a decimal point and nothing between its thousands.
    fn parse(&mut self, text: &str) -> Result<f64, ParquetProblem> {
        if let Ok(value) = fast_float2::parse::<f64, _>(text) {
            if value.is_infinite() && text.contains(|character: char| character.is_ascii_digit()) {
                return Err(ParquetProblem::TooLarge(Quoted::new(text)));
            }
            self.has_number |= value.is_finite();
            Ok(value)
        } else if let Some(days) = date::parse(text.as_bytes()) {
            self.has_date = true;
            Ok(days)
        } else if text.is_empty() {
            self.missing.ok_or(ParquetProblem::EmptyText)
        } else if is_gap(text) {
            self.missing.ok_or_else(|| ParquetProblem::Gap(Quoted::new(text)))
        } else {
            Err(ParquetProblem::NotANumber(Quoted::new(text)))
        }
    }

    /// Converts the common types in tight loops. If it gives false, the elements are unspecified.
    fn try_all_at_once(&self, values: &Values, elements: &mut [f64]) -> bool {
        let Some((width, bytes)) = values.fixed() else { return false };
        let divisor = match self.value_type {
            ValueType::Float64 => return fill(elements, bytes, f64::from_le_bytes),
            ValueType::Float32 => return fill(elements, bytes, |stored| f32::from_le_bytes(stored).into()),
            ValueType::Signed => 1.0,
            // Binary64 holds these powers of ten exactly.
            ValueType::Decimal { scale: scale @ 0..=22, .. } => 10u128.pow(scale) as f64,
            ValueType::Time { units_per_day } => units_per_day as f64,
            _ => return false,
        };
        // If every integer converts exactly, the division is the only rounding.
        let mut magnitudes = 0;
        let mut divide = |integer: i64| {
            magnitudes |= integer.unsigned_abs();
            integer as f64 / divisor
        };
        let is_big_endian = matches!(self.value_type, ValueType::Decimal { is_big_endian: true, .. });
        let is_filled = match (is_big_endian, width) {
            (false, 4) => fill(elements, bytes, |stored| f64::from(i32::from_le_bytes(stored)) / divisor),
            (false, 8) => fill(elements, bytes, |stored| divide(i64::from_le_bytes(stored))),
            (true, 1..=8) => {
                for (index, element) in elements.iter_mut().enumerate() {
                    let rest = &bytes[index * width..];
                    *element = divide(match rest.first_chunk() {
                        Some(word) => i64::from_be_bytes(*word) >> (64 - 8 * width),
                        None => big_endian(&rest[..width]).expect("it is narrow") as i64,
                    });
                }
                true
            }
            (true, 16) => fill(elements, bytes, |stored| {
                divide(i64::try_from(i128::from_be_bytes(stored)).unwrap_or(i64::MAX))
            }),
            _ => false,
        };
        is_filled && magnitudes >> f64::MANTISSA_DIGITS == 0
    }
}

impl Converter for Numbers {
    fn null(&mut self) -> Result<f64, ParquetProblem> {
        self.missing.ok_or(ParquetProblem::Null)
    }

    fn one(&mut self, stored: &[u8]) -> Result<f64, ParquetProblem> {
        let exactly = |integer: i128| from_integer(integer).ok_or(ParquetProblem::InexactInteger(integer));
        Ok(match self.value_type {
            ValueType::Boolean | ValueType::Unsigned => exactly(unsigned(stored).into())?,
            ValueType::Signed => exactly(signed(stored).into())?,
            ValueType::Float16 => from_binary16(unsigned(stored) as u16),
            ValueType::Float32 => f32::from_bits(unsigned(stored) as u32).into(),
            ValueType::Float64 => f64::from_bits(unsigned(stored)),
            ValueType::Decimal { scale, is_big_endian } => {
                let integer = if is_big_endian { big_endian(stored) } else { Some(signed(stored).into()) };
                match (integer, 10u128.checked_pow(scale)) {
                    (Some(integer), Some(power)) => ratio::rounded(integer, power),
                    _ => decimal_text(stored, scale, is_big_endian)?.parse().expect("it is a number"),
                }
            }
            ValueType::Time { units_per_day } => ratio::rounded(signed(stored).into(), units_per_day.into()),
            ValueType::Int96 => ratio::rounded(nanoseconds_of_int96(stored), NANOSECONDS_PER_DAY),
            ValueType::Text => self.parse(trimmed_text(stored)?)?,
            ValueType::Uuid => return Err(ParquetProblem::Uuid),
        })
    }

    fn many(&self, values: &Values, elements: &mut [f64]) -> bool {
        let is_done = self.try_all_at_once(values, elements);
        if !is_done {
            elements.fill(NOT_CONVERTED);
        }
        is_done
    }
}

/// Converts values of `N` bytes each, and gives whether there was one for each element.
fn fill<const N: usize>(elements: &mut [f64], bytes: &[u8], mut convert: impl FnMut([u8; N]) -> f64) -> bool {
    let (values, _) = bytes.as_chunks();
    for (element, &stored) in elements.iter_mut().zip(values) {
        *element = convert(stored);
    }
    values.len() == elements.len()
}

/// A signed integer, if it has 1 to 16 bytes.
fn big_endian(stored: &[u8]) -> Option<i128> {
    let (&first, rest) = stored.split_first().filter(|_| stored.len() <= size_of::<i128>())?;
    Some(rest.iter().fold((first as i8).into(), |integer, &byte| integer << 8 | i128::from(byte)))
}

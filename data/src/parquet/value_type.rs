//! What a column's stored bytes stand for.

use lanekeeper_base::date::NANOSECONDS_PER_DAY;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::schema::types::ColumnDescriptor;

use super::problem::ParquetProblem;

/// The widest decimal that writers have takes 256 bits, and holds this many digits.
const MAX_DECIMAL_DIGITS: i32 = 76;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueType {
    Boolean,
    Signed,
    Unsigned,
    Float16,
    Float32,
    Float64,
    /// A signed integer over `10^scale`. It is big-endian if it is stored as an array of bytes.
    Decimal {
        scale: u32,
        is_big_endian: bool,
    },
    /// A signed count of some unit since 1970-01-01. A date's unit is the day.
    Time {
        units_per_day: u64,
    },
    /// The nanoseconds since midnight, and then the Julian day.
    Int96,
    Text,
    Uuid,
}

impl ValueType {
    /// The crate has checked that the column's annotation suits its physical type.
    pub(super) fn of(column: &ColumnDescriptor) -> Result<Self, ParquetProblem> {
        let unsupported = |values| Err(ParquetProblem::UnsupportedType(values));
        let per_second = |units: u64| Ok(Self::Time { units_per_day: units * 86_400 });
        // The older annotation is filled in from the newer one, wherever it can say the same.
        match column.logical_type_ref() {
            Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS => {
                return per_second(1_000_000_000);
            }
            Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::MICROS => {
                return per_second(1_000_000);
            }
            Some(LogicalType::Timestamp(_)) => return per_second(1000),
            Some(LogicalType::Time(_)) => return unsupported("times of day"),
            Some(LogicalType::Float16) => return Ok(Self::Float16),
            Some(LogicalType::Uuid) => return Ok(Self::Uuid),
            Some(LogicalType::Geometry(_) | LogicalType::Geography(_)) => return unsupported("shapes"),
            Some(LogicalType::_Unknown { .. }) => return unsupported("values of an unknown type"),
            _ => {}
        }
        let physical = column.physical_type();
        let is_bytes = matches!(physical, PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY);
        match column.converted_type() {
            ConvertedType::DECIMAL if (0..=MAX_DECIMAL_DIGITS).contains(&column.type_scale()) => {
                Ok(Self::Decimal { scale: column.type_scale() as u32, is_big_endian: is_bytes })
            }
            ConvertedType::DECIMAL => unsupported("decimals of more than 76 digits"),
            ConvertedType::DATE => Ok(Self::Time { units_per_day: 1 }),
            ConvertedType::TIMESTAMP_MILLIS => per_second(1000),
            ConvertedType::TIMESTAMP_MICROS => per_second(1_000_000),
            ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS => unsupported("times of day"),
            ConvertedType::INTERVAL => unsupported("intervals"),
            ConvertedType::BSON => unsupported("BSON documents"),
            ConvertedType::UINT_8
            | ConvertedType::UINT_16
            | ConvertedType::UINT_32
            | ConvertedType::UINT_64 => Ok(Self::Unsigned),
            _ => Ok(match physical {
                PhysicalType::BOOLEAN => Self::Boolean,
                PhysicalType::INT32 | PhysicalType::INT64 => Self::Signed,
                PhysicalType::INT96 => Self::Int96,
                PhysicalType::FLOAT => Self::Float32,
                PhysicalType::DOUBLE => Self::Float64,
                // Hive and Impala leave their strings without an annotation.
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY => Self::Text,
            }),
        }
    }
}

/// A little-endian integer of at most 8 bytes.
pub(super) fn unsigned(stored: &[u8]) -> u64 {
    stored.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// A little-endian integer of 1 to 8 bytes.
pub(super) fn signed(stored: &[u8]) -> i64 {
    let unused_bits = 64 - 8 * stored.len();
    (unsigned(stored) << unused_bits) as i64 >> unused_bits
}

pub(super) fn nanoseconds_of_int96(stored: &[u8]) -> i128 {
    const JULIAN_DAY_OF_1970: i64 = 2_440_588;
    let (nanoseconds, day) = stored.split_at(8);
    i128::from(signed(day) - JULIAN_DAY_OF_1970) * NANOSECONDS_PER_DAY as i128
        + i128::from(signed(nanoseconds))
}

/// A decimal of any width, with no zeros at the end of its fraction.
pub(super) fn decimal_text(stored: &[u8], scale: u32, is_big_endian: bool) -> Result<String, ParquetProblem> {
    const MAX_BYTES: usize = 32;
    if stored.len() > MAX_BYTES {
        return Err(ParquetProblem::UnsupportedType("decimals of more than 76 digits"));
    }
    let integer =
        if is_big_endian { num_bigint::BigInt::from_signed_bytes_be(stored) } else { signed(stored).into() };
    Ok(crate::labels::decimal_label(integer.sign() == num_bigint::Sign::Minus, integer.magnitude(), scale))
}

pub(super) fn trimmed_text(stored: &[u8]) -> Result<&str, ParquetProblem> {
    str::from_utf8(stored).map(str::trim).map_err(|_| ParquetProblem::NotText)
}

//! ISO 8601 dates and times, as days since 1970-01-01.

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, civil};

use crate::ratio;

pub const NANOSECONDS_PER_DAY: u128 = 86_400_000_000_000;

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// The days since 1970-01-01 of a text such as `1998-09-02` or `1998-09-02T06:00:00+02:00`, rounded once. A time
/// follows a `T` or a blank, and is in UTC unless it says otherwise.
pub fn parse(text: &[u8]) -> Option<f64> {
    // jiff also reads `19980902`, which is a number, and the name of a zone, which it would not apply here.
    if !matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _, ..]) || text.contains(&b'[') {
        return None;
    }
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    let since_epoch = local.duration_since(EPOCH) - SignedDuration::from_secs(offset.seconds().into());
    Some(ratio::rounded(since_epoch.as_nanos(), NANOSECONDS_PER_DAY))
}

/// The shortest spelling of a time: its date alone if it is at midnight. There is none beyond the year 9999.
pub fn spelling(nanoseconds_since_epoch: i128) -> Option<String> {
    let time = EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanoseconds_since_epoch)?).ok()?;
    Some(if time.time() == civil::Time::midnight() { time.date().to_string() } else { time.to_string() })
}

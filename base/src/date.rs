//! ISO 8601 dates and times, as days since 1970-01-01.

use jiff::{SignedDuration, civil};

use crate::ratio;

pub const NANOSECONDS_PER_DAY: u128 = 86_400_000_000_000;

const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// The days since 1970-01-01 of a text such as `1998-09-02` or `1998-09-02T06:00:00+02:00`, rounded once. A time
/// follows a `T` or a blank, may leave out its seconds or give a fraction of them, and is in UTC unless it says
/// otherwise.
///
/// jiff's parser is not used, because it takes more spellings than these, and reads a leap second as the one before.
#[inline]
pub fn parse(text: &[u8]) -> Option<f64> {
    let (&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2], rest) = text.split_first_chunk()? else {
        return None;
    };
    let year = two_digits([y1, y2], 99)? * 100 + two_digits([y3, y4], 99)?;
    let month = two_digits([m1, m2], 12)?;
    let day = two_digits([d1, d2], 31)?;
    let date = civil::Date::new(year as i16, month as i8, day as i8).ok()?;
    let midnight = date.duration_since(EPOCH.date()).as_secs();
    match rest {
        [] => Some((midnight / SECONDS_PER_DAY) as f64),
        [b'T' | b' ', time @ ..] => with_time(midnight, time),
        _ => None,
    }
}

/// The days to a time on the date that starts at the second `midnight`.
fn with_time(midnight: i64, text: &[u8]) -> Option<f64> {
    /// With more digits, the count of fractions since 1970 might not fit.
    const MAX_FRACTION_DIGITS: usize = 24;
    let (&[h1, h2, b':', m1, m2], mut rest) = text.split_first_chunk()? else { return None };
    let mut seconds = midnight + hours_and_minutes([h1, h2], [m1, m2])?;
    let mut fraction: &[u8] = &[];
    if let [b':', s1, s2, after @ ..] = rest {
        seconds += two_digits([*s1, *s2], 59)?;
        rest = after;
        if let [b'.' | b',', after @ ..] = rest {
            (fraction, rest) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
            if !(1..=MAX_FRACTION_DIGITS).contains(&fraction.len()) {
                return None;
            }
        }
    }
    seconds -= seconds_ahead_of_utc(rest)?;
    let count =
        fraction.iter().fold(i128::from(seconds), |count, digit| count * 10 + i128::from(digit - b'0'));
    Some(ratio::rounded(count, SECONDS_PER_DAY as u128 * 10u128.pow(fraction.len() as u32)))
}

fn seconds_ahead_of_utc(zone: &[u8]) -> Option<i64> {
    let (sign, hours, minutes) = match *zone {
        [] | [b'Z'] => return Some(0),
        [sign, h1, h2] => (sign, [h1, h2], *b"00"),
        [sign, h1, h2, m1, m2] | [sign, h1, h2, b':', m1, m2] => (sign, [h1, h2], [m1, m2]),
        _ => return None,
    };
    let seconds = hours_and_minutes(hours, minutes)?;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

/// The seconds in so many hours and minutes.
fn hours_and_minutes(hours: [u8; 2], minutes: [u8; 2]) -> Option<i64> {
    Some(two_digits(hours, 23)? * 3600 + two_digits(minutes, 59)? * 60)
}

#[inline]
fn two_digits(digits: [u8; 2], max: i64) -> Option<i64> {
    let [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = digits else { return None };
    Some(i64::from((tens - b'0') * 10 + (ones - b'0'))).filter(|&value| value <= max)
}

/// The shortest spelling of a time: its date alone if it is at midnight. There is none beyond the year 9999.
pub fn spelling(nanoseconds_since_epoch: i128) -> Option<String> {
    let time = EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanoseconds_since_epoch)?).ok()?;
    Some(if time.time() == civil::Time::midnight() { time.date().to_string() } else { time.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_times_are_days_rounded_once() {
        let cases = [
            ("1970-01-01", 0.0),
            ("1998-09-02", 10_471.0),
            ("2000-02-29", 11_016.0),
            ("0001-01-01", -719_162.0),
            ("9999-12-31", 2_932_896.0),
            ("1998-09-02T06:00", 10_471.25),
            ("1998-09-02 06:00:00.000Z", 10_471.25),
            ("1998-09-02T08:00:00+02", 10_471.25),
            ("1998-09-02T11:30:00+0530", 10_471.25),
            ("1998-09-01T23:30:00-06:30", 10_471.25),
            ("1998-09-02 06:00:01", 904_716_001.0 / 86_400.0),
            ("1969-12-31T23:59:59,25", -0.75 / 86_400.0),
            ("1970-01-01T00:00:00.000000000001", 1.0 / 86_400e12),
        ];
        for (text, days) in cases {
            assert_eq!(parse(text.as_bytes()).map(f64::to_bits), Some(f64::to_bits(days)), "{text}");
        }
    }

    #[test]
    fn other_spellings_and_days_that_do_not_exist_are_refused() {
        let dates =
            ["", "19980902", "1998-9-2", "1998/09/02", "02-09-1998", "1998-09", "1900-02-29", "1998-00-01"];
        for text in dates {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
        let times = ["Z", "T", "T06", "T060000", "t06:00", "T24:00", "T06:60", "T23:59:60", "T06:00:00."];
        let zones =
            ["T06:00+2", "T06:00 02", "T06:00+24:00", "T06:00 UTC", "T06:00Z[UTC]", "T06:00+02:00:01"];
        for time in times.into_iter().chain(zones) {
            assert_eq!(parse(format!("1998-09-02{time}").as_bytes()), None, "{time}");
        }
    }
}

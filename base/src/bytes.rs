//! Amounts of memory, as people read and write them.

const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an amount of memory looks like `512M`, `1.5GiB` or `4096`")]
pub struct InvalidAmount;

/// The amount in the largest unit that it fills, with one decimal unless it is a whole number of those.
pub fn show(bytes: u64) -> String {
    let power = bytes.max(1).ilog2() / 10;
    let unit = UNITS[power as usize];
    let unit_bytes = 1024u64.pow(power);
    if bytes.is_multiple_of(unit_bytes) {
        format!("{} {unit}", bytes / unit_bytes)
    } else {
        format!("{:.1} {unit}", bytes as f64 / unit_bytes as f64)
    }
}

/// Reads `4096`, `64K`, `1.5GiB` or `200 MB`. A bare letter is a power of 1024, as `KiB` is; `KB` is 1000.
pub fn parse(text: &str) -> Result<u64, InvalidAmount> {
    let unit_start = text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let number: f64 = number.trim().parse().map_err(|_| InvalidAmount)?;
    let bytes = number * bytes_in_unit(unit).ok_or(InvalidAmount)?;
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(InvalidAmount) }
}

fn bytes_in_unit(unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_uppercase();
    let (prefix, base) = match unit.as_bytes() {
        [] | [b'B'] => return Some(1.0),
        [prefix] | [prefix, b'I', b'B'] => (prefix, 1024f64),
        [prefix, b'B'] => (prefix, 1000f64),
        _ => return None,
    };
    let power = match prefix {
        b'K' => 1,
        b'M' => 2,
        b'G' => 3,
        b'T' => 4,
        _ => return None,
    };
    Some(base.powi(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_and_shown() {
        assert_eq!(
            ["4096", "64k", "1.5GiB", "200 MB"].map(|text| parse(text).unwrap()),
            [4096, 65536, 3 << 29, 200_000_000]
        );
        assert!(["", "0", "-1M", "M", "1X", "1iB"].iter().all(|text| parse(text).is_err()));
        assert_eq!([0, 1023, 2048, 3 << 29].map(show), ["0 B", "1023 B", "2 KiB", "1.5 GiB"]);
    }
}

//! Amounts of memory, as people read and write them.

const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

pub fn show(bytes: u64) -> String {
    let unit = bytes.max(1).ilog2() / 10;
    match bytes % (1 << (10 * unit)) {
        0 => format!("{} {}", bytes >> (10 * unit), UNITS[unit as usize]),
        _ => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * unit)) as f64, UNITS[unit as usize]),
    }
}

/// Reads `4096`, `64K`, `1.5GiB` or `200 MB`. A bare letter is a power of 1024, as `KiB` is; `KB` is 1000.
pub fn parse(text: &str) -> Result<u64, String> {
    let (number, unit) =
        text.split_at(text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let power = |letter: &str| {
        ["K", "M", "G", "T"].iter().position(|known| *known == letter).map(|index| index as i32 + 1)
    };
    let scale = match (unit.strip_suffix("IB"), unit.strip_suffix('B')) {
        _ if matches!(&*unit, "" | "B") => Some(1.0),
        (None, Some(letter)) => power(letter).map(|power| 1000f64.powi(power)),
        (letter, _) => power(letter.unwrap_or(&unit)).map(|power| 1024f64.powi(power)),
    };
    match (number.trim().parse::<f64>(), scale) {
        (Ok(number), Some(scale)) if number * scale >= 1.0 => Ok((number * scale) as u64),
        _ => Err("an amount of memory looks like `512M`, `1.5GiB` or `4096`".to_owned()),
    }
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

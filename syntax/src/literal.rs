//! The values of number and string tokens.

/// The nearest binary64 to a number token, or why it has none.
pub fn number(text: &str) -> Result<f64, String> {
    let shown = crate::spelling::shorten(text);
    let (value, significand) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => (hexadecimal(digits), digits),
        None => (text.parse().ok(), text.split(['e', 'E']).next().unwrap_or(text)),
    };
    match value {
        None => Err(format!("`{shown}` is not a number. Numbers look like `12`, `0.5`, `1e-3` or `0x1F`.")),
        Some(value) if value.is_infinite() => {
            Err(format!("`{shown}` is too large for a binary64 number, which ends near 1.8e308."))
        }
        Some(0.0) if significand.bytes().any(|digit| matches!(digit, b'1'..=b'9')) => {
            Err(format!("`{shown}` is not zero, but would round to zero. The smallest number is 5e-324."))
        }
        Some(value) => Ok(value),
    }
}

fn hexadecimal(digits: &str) -> Option<f64> {
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let digits = digits.trim_start_matches('0');
    let (head, tail) = digits.split_at(digits.len().min(32));
    // The head holds far more than 53 bits, so the tail can only break a tie.
    let sticky = u128::from(tail.bytes().any(|digit| digit != b'0'));
    let head = u128::from_str_radix(head, 16).unwrap_or(0) | sticky;
    Some(tail.bytes().fold(head as f64, |value, _| value * 16.0))
}

/// The text that a string token stands for, or what is wrong with it.
pub fn string(token: &str) -> Result<String, String> {
    let mut text = String::new();
    let mut characters = token.chars().skip(1);
    while let Some(character) = characters.next() {
        match character {
            '"' => return Ok(text),
            '\\' => match characters.next() {
                Some(escaped @ ('"' | '\\')) => text.push(escaped),
                Some(other) => {
                    return Err(format!(
                        "`\\{}` is not an escape. Write `\\\\` for a backslash, or use `/` in a path.",
                        other.escape_debug()
                    ));
                }
                None => break,
            },
            _ => text.push(character),
        }
    }
    Err("This string has no closing `\"` on its line.".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_correctly() {
        let two_to = |power| 2f64.powi(power);
        for (text, value) in [("7.", 7.0), ("8.0e0", 8.0), ("5e-324", 5e-324), ("0e999", 0.0), ("0x1F", 31.0)]
        {
            assert_eq!(number(text), Ok(value), "{text}");
        }
        assert_eq!(number("0x20000000000001"), Ok(two_to(53)), "a tie goes to even");
        let just_above_a_tie = format!("0x20000000000001{}1", "0".repeat(29));
        assert_eq!(number(&just_above_a_tie), Ok((two_to(53) + 2.0) * two_to(120)));
    }

    #[test]
    fn numbers_without_a_value_are_refused() {
        for text in
            ["1e309", "1e-400", "0x", "1_000", "1.2.3", "1e", "0x1p3", &format!("0x1{}", "0".repeat(256))]
        {
            assert!(number(text).is_err(), "{text}");
        }
    }

    #[test]
    fn strings_have_two_escapes() {
        assert_eq!(string(r#""a\"b\\c""#).as_deref(), Ok(r#"a"b\c"#));
        assert!(string(r#""data\new.csv""#).unwrap_err().contains("not an escape"));
        assert!(string(r#""open\""#).unwrap_err().contains("no closing"));
    }
}

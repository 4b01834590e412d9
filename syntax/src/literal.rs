//! The values of number and string tokens.

pub use lanekeeper_base::number::parse as number;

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
    fn strings_have_two_escapes() {
        assert_eq!(string(r#""a\"b\\c""#).as_deref(), Ok(r#"a"b\c"#));
        assert!(string(r#""data\new.csv""#).unwrap_err().contains("not an escape"));
        assert!(string(r#""open\""#).unwrap_err().contains("no closing"));
    }
}

//! The values of number and string tokens.

pub use lanekeeper_base::number::parse as number;

/// Why a string token stands for no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StringError {
    #[error("`\\{}` is not an escape. Write `\\\\` for a backslash, or use `/` in a path.", .0.escape_debug())]
    UnknownEscape(char),
    #[error("This string has no closing `\"` on its line.")]
    Unclosed,
}

/// The text that a string token stands for.
pub fn string(token: &str) -> Result<String, StringError> {
    let mut text = String::new();
    let mut characters = token.chars().skip(1);
    while let Some(character) = characters.next() {
        match character {
            '"' => return Ok(text),
            '\\' => match characters.next() {
                Some(escaped @ ('"' | '\\')) => text.push(escaped),
                Some(other) => return Err(StringError::UnknownEscape(other)),
                None => break,
            },
            _ => text.push(character),
        }
    }
    Err(StringError::Unclosed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_have_two_escapes() {
        assert_eq!(string(r#""a\"b\\c""#).as_deref(), Ok(r#"a"b\c"#));
        assert_eq!(string(r#""data\new.csv""#), Err(StringError::UnknownEscape('n')));
        assert_eq!(string(r#""open\""#), Err(StringError::Unclosed));
    }
}

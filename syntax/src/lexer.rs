//! Splits text into tokens. No token but whitespace spans a line end, so lexing can start at any line.

use crate::kind::SyntaxKind::{self, *};

/// The kind and byte length of the first token of `text`, which must not be empty.
///
/// Words that are keywords only in their place (`func`, `const`, `return`, `and`, `or`) come back as names.
pub(crate) fn first_token(text: &str) -> (SyntaxKind, usize) {
    let bytes = text.as_bytes();
    let run = |keep: fn(u8) -> bool| bytes.iter().position(|&byte| !keep(byte)).unwrap_or(bytes.len());
    match (bytes[0], bytes.get(1)) {
        (first, _) if is_blank(first) => (Whitespace, run(is_blank)),
        (b'0'..=b'9', _) => (Number, number_length(bytes)),
        (first, _) if is_name_byte(first) => {
            let length = run(is_name_byte);
            (word_kind(&text[..length]), length)
        }
        (b'/', Some(b'/')) => (Comment, run(|byte| !is_line_end(byte))),
        (b'#', _) => (HashComment, run(|byte| !is_line_end(byte))),
        (b'"', _) => (String, string_length(bytes)),
        (b'*', Some(b'*')) => (StarStar, 2),
        (b':', Some(b'=')) => (Define, 2),
        (b'=', Some(b'>')) => (Arrow, 2),
        (b'=', Some(b'=')) => (EqualEqual, 2),
        (b'!', Some(b'=')) => (NotEqual, 2),
        (b'<', Some(b'=')) => (LessEqual, 2),
        (b'>', Some(b'=')) => (GreaterEqual, 2),
        (first, _) => (symbol_kind(first), text.chars().next().map_or(1, char::len_utf8)),
    }
}

/// Whether `text` can name a value, a field or a function.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text != "return" && first_token(text) == (Name, text.len())
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | 0x0b | 0x0c)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn word_kind(word: &str) -> SyntaxKind {
    match word {
        "exact" => ExactKw,
        "replay" => ReplayKw,
        "approx" => ApproxKw,
        "ungrounded" => UngroundedKw,
        _ => Name,
    }
}

fn symbol_kind(byte: u8) -> SyntaxKind {
    match byte {
        b'(' => LParen,
        b')' => RParen,
        b'[' => LBracket,
        b']' => RBracket,
        b'{' => LBrace,
        b'}' => RBrace,
        b',' => Comma,
        b':' => Colon,
        b'.' => Dot,
        b'@' => At,
        b'=' => Equals,
        b'+' => Plus,
        b'-' => Minus,
        b'*' => Star,
        b'/' => Slash,
        b'<' => Less,
        b'>' => Greater,
        _ => Stray,
    }
}

/// Takes all that looks like one number, so that `1_000` or `1.2.3` is one mistake and not three tokens.
fn number_length(bytes: &[u8]) -> usize {
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    (1..bytes.len())
        .find(|&at| match bytes[at] {
            b'+' | b'-' => hexadecimal || !matches!(bytes[at - 1], b'e' | b'E'),
            byte => !is_name_byte(byte) && byte != b'.',
        })
        .unwrap_or(bytes.len())
}

/// An unclosed string ends with its line.
fn string_length(bytes: &[u8]) -> usize {
    let mut escaped = false;
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        if is_line_end(byte) {
            return at;
        }
        if byte == b'"' && !escaped {
            return at + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    bytes.len()
}

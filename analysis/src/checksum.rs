//! The checksum that a `@bless` may carry, and its written forms.

use std::fmt;

/// A checksum over a column's little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checksum {
    Fnv(u32),
    Blake3([u8; 32]),
}

impl Checksum {
    /// Reads `blake3:` and 64 hexadecimal digits.
    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let digits = text.strip_prefix("blake3:")?;
        if digits.len() != 64 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        let mut hash = [0; 32];
        for (byte, at) in hash.iter_mut().zip((0..).step_by(2)) {
            *byte = u8::from_str_radix(&digits[at..at + 2], 16).ok()?;
        }
        Some(Self::Blake3(hash))
    }
}

/// As it is written between the brackets of `@bless(…)`.
impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fnv(hash) => write!(formatter, "{hash:#010x}"),
            Self::Blake3(hash) => {
                write!(formatter, "\"blake3:{}\"", hash.map(|byte| format!("{byte:02x}")).concat())
            }
        }
    }
}

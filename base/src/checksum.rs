//! The checksum that a `@bless` may carry, and its written forms.

use std::fmt;

/// A checksum over a column's little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checksum {
    Fnv(u32),
    Blake3([u8; 32]),
    /// The hash goes on over a key's labels, so only an `as: key` source can have this form.
    Blake3WithLabels([u8; 32]),
}

impl Checksum {
    /// Reads `blake3:` or `blake3+labels:`, and then 64 hexadecimal digits.
    pub fn from_text(text: &str) -> Option<Self> {
        match text.split_once(':')? {
            ("blake3", digits) => from_hex(digits).map(Self::Blake3),
            ("blake3+labels", digits) => from_hex(digits).map(Self::Blake3WithLabels),
            _ => None,
        }
    }

    pub fn covers_labels(self) -> bool {
        matches!(self, Self::Blake3WithLabels(_))
    }
}

fn from_hex(digits: &str) -> Option<[u8; 32]> {
    if digits.len() != 64 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    let mut hash = [0; 32];
    for (index, byte) in hash.iter_mut().enumerate() {
        *byte = u8::from_str_radix(&digits[2 * index..2 * index + 2], 16).ok()?;
    }
    Some(hash)
}

fn to_hex(hash: &[u8; 32]) -> String {
    hash.map(|byte| format!("{byte:02x}")).concat()
}

/// Shows the checksum as it is written between the brackets of `@bless(…)`.
impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fnv(hash) => write!(formatter, "{hash:#010x}"),
            Self::Blake3(hash) => write!(formatter, "\"blake3:{}\"", to_hex(hash)),
            Self::Blake3WithLabels(hash) => write!(formatter, "\"blake3+labels:{}\"", to_hex(hash)),
        }
    }
}

//! Outside data as a program names it. Nothing here opens a file.

use std::fmt;
use std::path::PathBuf;

/// A column of a data file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSource {
    pub path: PathBuf,
    pub column: Option<String>,
    /// The bits of the number that stands in for an empty cell.
    pub missing: Option<u64>,
    pub as_key: bool,
}

/// Data that a checksum can be taken of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    File(FileSource),
    /// `source(count:)`
    Counted(u64),
}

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

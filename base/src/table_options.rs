//! The options that say how a table is read.

/// An option that is `None` is left to the reader, which works it out, warns, or refuses the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TableOptions {
    /// The number that stands in for a gap, stored as its bits so that NaN equals itself.
    pub missing: Option<u64>,
    pub separator: Option<Separator>,
    pub decimal: Option<DecimalMark>,
    /// The mark that starts a line to skip. An empty mark says that no line is a comment.
    pub comment: Option<String>,
    pub blank_rows: Option<BlankRows>,
    pub header: HeaderLine,
}

impl TableOptions {
    /// The options that say how the file is written, as against what to put in its gaps.
    pub fn without_missing(&self) -> Self {
        Self { missing: None, ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    /// Strings have no escape for a tab, so a backslash and a `t` stand for one.
    pub fn from_text(text: &str) -> Option<Self> {
        match *text.as_bytes() {
            [b' '] => Some(Self::Blanks),
            [b'\t'] | [b'\\', b't'] => Some(Self::Byte(b'\t')),
            [byte] if byte != b'"' && !byte.is_ascii_alphanumeric() => Some(Self::Byte(byte)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub fn from_text(text: &str) -> Option<Self> {
        match text {
            "." => Some(Self::Point),
            "," => Some(Self::Comma),
            _ => None,
        }
    }

    pub fn character(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What becomes of a row of separators alone, or of an empty line in a file of one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlankRows {
    Skip,
    /// It is a row of gaps.
    Keep,
}

/// Where the names of the columns are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HeaderLine {
    /// The reader looks for them.
    #[default]
    Found,
    /// They are on this line, counted from 1.
    At(u64),
    /// The file has none, and its columns are `c1`, `c2` and so on.
    Absent,
}

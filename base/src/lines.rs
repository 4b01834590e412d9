//! Lines and columns as people count them. LF, CRLF and CR all end a line.

use text_size::{TextRange, TextSize};

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A text with the index of its lines.
#[derive(Debug, PartialEq, Eq)]
pub struct IndexedText {
    text: String,
    lines: LineIndex,
}

impl IndexedText {
    /// The text must be shorter than 4 GiB.
    pub fn new(text: String) -> Self {
        Self { lines: LineIndex::new(&text), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> &LineIndex {
        &self.lines
    }
}

/// Both start at 1. Columns count characters, and a byte-order mark is not one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct LineIndex {
    starts: Vec<u32>,
    /// Where the bytes are that continue a character, so that a column on a huge line needs no scan.
    continuations: Vec<u32>,
    length: u32,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let first = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let starts = std::iter::once(first).chain(line_starts(bytes)).map(|start| start as u32).collect();
        let continuations = match text.is_ascii() {
            true => Vec::new(),
            false => (0..).zip(bytes).filter(|&(_, byte)| byte & 0xc0 == 0x80).map(|(at, _)| at).collect(),
        };
        Self { starts, continuations, length: text.len() as u32 }
    }

    pub fn line_column(&self, offset: TextSize) -> LineColumn {
        let offset = u32::from(offset).max(self.starts[0]);
        let line = self.starts.partition_point(|&start| start <= offset);
        let characters_before = |at: u32| at - self.continuations.partition_point(|&byte| byte < at) as u32;
        let column = characters_before(offset) - characters_before(self.starts[line - 1]) + 1;
        LineColumn { line: line as u32, column }
    }

    /// The bytes of a line, with its line end. A line past the last is empty.
    pub fn line_range(&self, line: u32) -> TextRange {
        let start = |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.length).into();
        TextRange::new(start(line.saturating_sub(1)), start(line))
    }
}

/// The offset after each line end.
pub fn line_starts(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_after_any_line_end() {
        let text = "\u{feff}a\r\né😀b\rc\n\td";
        let index = LineIndex::new(text);
        let place = |letter| {
            let at = index.line_column((text.find(letter).unwrap() as u32).into());
            (at.line, at.column)
        };
        assert_eq!(['a', 'b', 'c', 'd'].map(place), [(1, 1), (2, 3), (3, 1), (4, 2)]);
        assert_eq!(&text[index.line_range(2)], "é😀b\r");
    }
}

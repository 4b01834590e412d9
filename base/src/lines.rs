//! Converts between byte offsets and lines and columns, as people and as editors count them. LF, CRLF and CR all
//! end a line.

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

/// A line and a column for people to read. Both start at 1. Columns count characters, and a byte-order mark is not
/// one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

/// A line and a column as an editor counts them. Both start at 0, and a [`ColumnRule`] says what a column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EditorPosition {
    pub line: u32,
    pub column: u32,
}

/// How the column of an [`EditorPosition`] is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnRule {
    pub encoding: PositionEncoding,
    /// Whether a byte-order mark at the start of the text takes up columns like any other character.
    pub counts_byte_order_mark: bool,
}

/// The encoding whose code units a column counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PositionEncoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// The lines of one text. Lookups are binary searches, so a huge line needs no scan.
#[derive(Debug, PartialEq, Eq)]
pub struct LineIndex {
    /// The offset at which each line starts. The first line starts after any byte-order mark.
    starts: Vec<u32>,
    /// The offset at which each line's text ends, before its line end.
    ends: Vec<u32>,
    /// The offsets of the bytes that continue a character.
    continuations: Vec<u32>,
    /// The offsets of the characters that take two code units in UTF-16.
    surrogate_pairs: Vec<u32>,
    length: u32,
}

impl LineIndex {
    /// The text must be shorter than 4 GiB.
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let length = text.len() as u32;
        let first_start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut starts = vec![first_start as u32];
        let mut ends = Vec::new();
        for start in line_starts(bytes) {
            let line_end_length = if bytes[..start].ends_with(b"\r\n") { 2 } else { 1 };
            ends.push((start - line_end_length) as u32);
            starts.push(start as u32);
        }
        ends.push(length);

        let mut continuations = Vec::new();
        let mut surrogate_pairs = Vec::new();
        if !text.is_ascii() {
            for (offset, character) in text.char_indices() {
                let offset = offset as u32;
                for byte in 1..character.len_utf8() as u32 {
                    continuations.push(offset + byte);
                }
                if character.len_utf16() == 2 {
                    surrogate_pairs.push(offset);
                }
            }
        }
        Self { starts, ends, continuations, surrogate_pairs, length }
    }

    /// The number of lines, which is at least 1.
    pub fn line_count(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn line_column(&self, offset: TextSize) -> LineColumn {
        let offset = u32::from(offset).max(self.starts[0]);
        let line = self.line_containing(offset);
        let column = self.units_between(self.starts[line], offset, PositionEncoding::Utf32);
        LineColumn { line: line as u32 + 1, column: column + 1 }
    }

    /// The bytes of a line, counted from 1, with its line end. A line past the last is empty.
    pub fn line_range(&self, line: u32) -> TextRange {
        let start = |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.length).into();
        TextRange::new(start(line.saturating_sub(1)), start(line))
    }

    /// The position of `offset`. An offset inside a CRLF has the position of the CR.
    pub fn editor_position(&self, offset: TextSize, rule: ColumnRule) -> EditorPosition {
        let line = self.line_containing(offset.into());
        let start = self.line_start(line, rule);
        let offset = u32::from(offset).clamp(start, self.ends[line]);
        EditorPosition { line: line as u32, column: self.units_between(start, offset, rule.encoding) }
    }

    /// The offset of `position`. One that is inside a character, or past the end of its line or of the text, is moved
    /// back to the nearest place that exists.
    pub fn offset(&self, position: EditorPosition, rule: ColumnRule) -> TextSize {
        let line = position.line as usize;
        let Some(&end) = self.ends.get(line) else { return self.length.into() };
        let start = self.line_start(line, rule);

        // This bisects the line for the last byte whose character starts at or before the column.
        let mut low = start;
        let mut high = end;
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            if self.units_between(start, self.character_start(middle), rule.encoding) <= position.column {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        self.character_start(low).into()
    }

    /// The line that holds `offset`, counted from 0.
    fn line_containing(&self, offset: u32) -> usize {
        self.starts[1..].partition_point(|&start| start <= offset)
    }

    fn line_start(&self, line: usize, rule: ColumnRule) -> u32 {
        if line == 0 && rule.counts_byte_order_mark { 0 } else { self.starts[line] }
    }

    fn character_start(&self, mut offset: u32) -> u32 {
        while self.continuations.binary_search(&offset).is_ok() {
            offset -= 1;
        }
        offset
    }

    /// The number of code units that the bytes from `start` to `end` take in `encoding`.
    fn units_between(&self, start: u32, end: u32, encoding: PositionEncoding) -> u32 {
        let count_in_range = |offsets: &[u32]| {
            (offsets.partition_point(|&at| at < end) - offsets.partition_point(|&at| at < start)) as u32
        };
        let bytes = end - start;
        match encoding {
            PositionEncoding::Utf8 => bytes,
            PositionEncoding::Utf16 => {
                bytes - count_in_range(&self.continuations) + count_in_range(&self.surrogate_pairs)
            }
            PositionEncoding::Utf32 => bytes - count_in_range(&self.continuations),
        }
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

    #[test]
    fn a_byte_order_mark_takes_columns_only_where_the_rule_says_so() {
        use PositionEncoding::{Utf8, Utf16, Utf32};
        let text = "\u{feff}😀a";
        let index = LineIndex::new(text);
        let letter = TextSize::of(text) - TextSize::of('a');
        for (encoding, with_mark, without_mark) in [(Utf8, 7, 4), (Utf16, 3, 2), (Utf32, 2, 1)] {
            for (counts_byte_order_mark, column) in [(true, with_mark), (false, without_mark)] {
                let rule = ColumnRule { encoding, counts_byte_order_mark };
                let position = EditorPosition { line: 0, column };
                assert_eq!(index.editor_position(letter, rule), position);
                assert_eq!(index.offset(position, rule), letter);
            }
        }
    }
}

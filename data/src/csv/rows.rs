//! Splits text into rows of cells, and leaves out comments.
//!
//! Quotes are read as the `csv` crate reads them, and a test holds the two together. That crate is not used here
//! because it copies every cell, read or not, hides empty lines and unclosed quotes, and knows neither runs of
//! blanks nor comment marks of several characters.

use std::ops::Range;

use lanekeeper_base::table_options::Separator;

use super::marks::Marks;
use super::problem::TableProblem;

/// Keeps an unclosed quote from pulling a whole file into memory.
pub(super) const MAX_ROW_BYTES: usize = 16 << 20;
/// Files that were put end to end may have one of these at the start of any line.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The cells of one line, or of several if a quoted cell spans them. An empty line has no cells.
#[derive(Default)]
pub(super) struct Row<'a> {
    /// The offset of the row's first byte in the file's text.
    pub(super) offset: u64,
    /// Whether the line starts with `#`, outside any quotes.
    pub(super) starts_with_hash: bool,
    /// The text that the row is a part of.
    text: &'a [u8],
    /// The cells that are no plain slice of `text`, such as those with a doubled quote.
    rewritten: Vec<u8>,
    /// Where each cell is in `text`. Positions past its end go on into `rewritten`.
    cells: Vec<Range<usize>>,
}

impl Row<'_> {
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell beyond the row's end is empty.
    #[inline]
    pub(super) fn cell(&self, position: usize) -> &[u8] {
        let Some(&Range { start, end }) = self.cells.get(position) else { return &[] };
        let length = self.text.len();
        self.text.get(start..end).unwrap_or_else(|| &self.rewritten[start - length..end - length])
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|position| self.cell(position))
    }

    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(|cell| cell.iter().all(u8::is_ascii_whitespace))
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn filled_width(&self) -> usize {
        let last = (0..self.len()).rfind(|&position| !self.cell(position).trim_ascii().is_empty());
        last.map_or(0, |last| last + 1)
    }

    /// Keeps a cell made of `quoted`, in which a doubled quote stands for one, and `rest`, and gives its place.
    #[cold]
    fn rewrite(&mut self, quoted: &[u8], rest: &[u8]) -> Range<usize> {
        let start = self.text.len() + self.rewritten.len();
        let mut bytes = quoted.iter();
        while let Some(&byte) = bytes.next() {
            self.rewritten.push(byte);
            if byte == b'"' {
                bytes.next();
            }
        }
        self.rewritten.extend_from_slice(rest);
        start..self.text.len() + self.rewritten.len()
    }
}

pub(super) struct RowReader<'a> {
    text: &'a [u8],
    /// The offset of `text` in the file's text.
    text_offset: u64,
    /// Where the next line starts in `text`. `marks` has given all the marks before it, and no others.
    position: usize,
    marks: Marks<'a>,
    splits_at_blanks: bool,
    /// The mark that starts a comment. It is empty if there is none.
    comment: &'a [u8],
}

impl<'a> RowReader<'a> {
    /// `text` starts at the start of a line, `offset` bytes into the file's text.
    pub(super) fn new(text: &'a [u8], offset: u64, separator: Separator, comment: &'a str) -> Self {
        let separators = match separator {
            Separator::Byte(byte) => [byte; 2],
            Separator::Blanks => *b" \t",
        };
        Self {
            text,
            text_offset: offset,
            position: 0,
            marks: Marks::new(text, separators),
            splits_at_blanks: separator == Separator::Blanks,
            comment: comment.as_bytes(),
        }
    }

    /// The offset of the next line.
    pub(super) fn offset(&self) -> u64 {
        self.text_offset + self.position as u64
    }

    /// Overwrites `row` with the next row, or returns false at the end. After an error, `row` has its offset.
    #[inline]
    pub(super) fn read(&mut self, row: &mut Row<'a>) -> Result<bool, TableProblem> {
        row.text = self.text;
        row.cells.clear();
        row.rewritten.clear();
        loop {
            row.offset = self.offset();
            if self.text[self.position..].starts_with(BYTE_ORDER_MARK) {
                self.position += BYTE_ORDER_MARK.len();
                self.marks.seek(self.position);
            }
            let line = &self.text[self.position..];
            let Some(&first) = line.first() else { return Ok(false) };
            row.starts_with_hash = first == b'#';
            let is_comment = self.comment.first() == Some(&first) && line.starts_with(self.comment);
            let split = if is_comment || is_line_end(first) {
                self.skip_line();
                Ok(())
            } else {
                self.split_line(row)
            };
            if self.offset() - row.offset > MAX_ROW_BYTES as u64 {
                return Err(TableProblem::RowTooLong);
            }
            if !is_comment {
                return split.map(|()| true);
            }
        }
    }

    #[inline]
    fn split_line(&mut self, row: &mut Row<'a>) -> Result<(), TableProblem> {
        // Local copies can stay in registers for the whole line.
        let mut marks = self.marks.clone();
        let mut start = self.position;
        loop {
            let (mut end, mut byte) = marks.next();
            let mut cell = start..end;
            if byte == b'"' {
                // A quote is special only at the start of a cell.
                let closing = if end == start { Some(closing_quote(&mut marks, self.text)) } else { None };
                while byte == b'"' {
                    (end, byte) = marks.next();
                }
                cell = match closing {
                    None => start..end,
                    Some(Closing::Plain(quote)) if end == quote + 1 => start + 1..quote,
                    Some(Closing::Plain(quote) | Closing::AfterDoubled(quote)) => {
                        row.rewrite(&self.text[start + 1..quote], &self.text[quote + 1..end])
                    }
                    Some(Closing::Never) => {
                        self.position = self.text.len();
                        return Err(TableProblem::UnclosedQuote);
                    }
                };
            }
            if !(self.splits_at_blanks && end == start) {
                row.cells.push(cell);
            }
            if is_line_end(byte) {
                self.marks = marks;
                self.pass_line_end(end);
                return Ok(());
            }
            start = end + 1;
        }
    }

    fn skip_line(&mut self) {
        loop {
            let (position, byte) = self.marks.next();
            if is_line_end(byte) {
                return self.pass_line_end(position);
            }
        }
    }

    /// Moves past the line end that `marks` has just given.
    #[inline]
    fn pass_line_end(&mut self, position: usize) {
        self.position = (position + 1).min(self.text.len());
        if self.text[position..].starts_with(b"\r\n") {
            self.marks.next();
            self.position += 1;
        }
    }
}

/// Where the quotes of a cell close.
enum Closing {
    Plain(usize),
    AfterDoubled(usize),
    Never,
}

/// Takes marks up to the quote that closes the one that `marks` has just given.
#[inline(always)]
fn closing_quote(marks: &mut Marks, text: &[u8]) -> Closing {
    let mut has_doubled = false;
    loop {
        match marks.next() {
            (position, b'"') if text.get(position + 1) == Some(&b'"') => {
                marks.next();
                has_doubled = true;
            }
            (position, b'"') if has_doubled => return Closing::AfterDoubled(position),
            (position, b'"') => return Closing::Plain(position),
            (position, _) if position == text.len() => return Closing::Never,
            _ => {}
        }
    }
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

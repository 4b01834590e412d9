//! Splits text into rows of cells, and leaves out comments.
//!
//! This drives `csv_core` itself, because the `csv` crate's reader hides empty lines and unclosed quotes, and
//! knows neither runs of blanks nor comment marks of several characters.

use std::io::{self, Read};

use csv_core::ReadRecordResult;
use lanekeeper_base::table_options::Separator;

use super::problem::TableProblem;

/// Keeps an unclosed quote from pulling a whole file into memory.
pub(super) const MAX_ROW_BYTES: usize = 16 << 20;
const BUFFER_BYTES: u64 = 1 << 16;

/// The cells of one line, or of several if a quoted cell spans them. An empty line has no cells.
#[derive(Default)]
pub(super) struct Row {
    /// The offset of the row's first byte in the file's text.
    pub(super) offset: u64,
    /// Whether the line starts with `#`, outside any quotes.
    pub(super) starts_with_hash: bool,
    /// The cells, one after another, and then room for the parser to write in.
    bytes: Vec<u8>,
    /// Where each cell ends in `bytes`. Only the first `length` are in use.
    ends: Vec<usize>,
    length: usize,
}

impl Row {
    pub(super) fn len(&self) -> usize {
        self.length
    }

    /// A cell beyond the row's end is empty.
    #[inline]
    pub(super) fn cell(&self, position: usize) -> &[u8] {
        if position >= self.length {
            return &[];
        }
        let start = if position == 0 { 0 } else { self.ends[position - 1] };
        &self.bytes[start..self.ends[position]]
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.length).map(|position| self.cell(position))
    }

    /// All the cells, with nothing between them.
    pub(super) fn joined(&self) -> &[u8] {
        if self.length == 0 { &[] } else { &self.bytes[..self.ends[self.length - 1]] }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.joined().trim_ascii_start().is_empty()
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn filled_width(&self) -> usize {
        let last = (0..self.length).rfind(|&position| !self.cell(position).trim_ascii().is_empty());
        last.map_or(0, |last| last + 1)
    }
}

pub(super) struct RowReader<'a, R> {
    input: Buffered<R>,
    /// There is no parser if runs of blanks separate the cells.
    parser: Option<csv_core::Reader>,
    /// The mark that starts a comment. It is empty if there is none.
    comment: &'a [u8],
}

impl<'a, R: Read> RowReader<'a, R> {
    /// `input` starts at the start of a line, `offset` bytes into the file's text.
    pub(super) fn new(input: R, offset: u64, separator: Separator, comment: &'a str) -> Self {
        let parser = match separator {
            Separator::Byte(byte) => Some(csv_core::ReaderBuilder::new().delimiter(byte).build()),
            Separator::Blanks => None,
        };
        let input = Buffered { input, buffer: Vec::new(), consumed: 0, offset };
        Self { input, parser, comment: comment.as_bytes() }
    }

    /// The offset of the next line.
    pub(super) fn offset(&self) -> u64 {
        self.input.offset
    }

    /// Overwrites `row` with the next row, or returns false at the end. After an error, `row` has its offset.
    pub(super) fn read(&mut self, row: &mut Row) -> Result<bool, TableProblem> {
        while !self.comment.is_empty() && self.input.peek(self.comment.len())?.starts_with(self.comment) {
            self.input.skip_line()?;
        }
        row.offset = self.input.offset;
        row.length = 0;
        let Some(&first) = self.input.peek(1)?.first() else { return Ok(false) };
        row.starts_with_hash = first == b'#';
        if is_line_end(first) {
            self.input.skip_line()?;
            return Ok(true);
        }
        match &mut self.parser {
            Some(parser) => split_at_separator(&mut self.input, parser, row)?,
            None => split_at_blanks(&mut self.input, row)?,
        }
        Ok(true)
    }
}

fn split_at_separator(
    input: &mut Buffered<impl Read>,
    parser: &mut csv_core::Reader,
    row: &mut Row,
) -> Result<(), TableProblem> {
    let mut written = 0;
    loop {
        let available = input.peek(1)?;
        // The last line may lack its end. One is supplied, which only an open quote can swallow.
        let is_at_end = available.is_empty();
        let text: &[u8] = if is_at_end { b"\n" } else { available };
        let (result, read, bytes, cells) =
            parser.read_record(text, &mut row.bytes[written..], &mut row.ends[row.length..]);
        let ends_in_return = text[..read].ends_with(b"\r");
        written += bytes;
        row.length += cells;
        if !is_at_end {
            input.consume(read);
        }
        if input.offset - row.offset > MAX_ROW_BYTES as u64 {
            return Err(TableProblem::RowTooLong);
        }
        match result {
            ReadRecordResult::InputEmpty if is_at_end => return Err(TableProblem::UnclosedQuote),
            ReadRecordResult::InputEmpty => {}
            ReadRecordResult::OutputFull => row.bytes.resize((2 * row.bytes.len()).max(64), 0),
            ReadRecordResult::OutputEndsFull => row.ends.resize((2 * row.ends.len()).max(8), 0),
            ReadRecordResult::Record | ReadRecordResult::End => {
                if ends_in_return {
                    input.skip(b'\n')?;
                }
                return Ok(());
            }
        }
    }
}

/// Quotes work as in CSV, so a cell may hold blanks, or be empty.
fn split_at_blanks(input: &mut Buffered<impl Read>, row: &mut Row) -> Result<(), TableProblem> {
    row.bytes.clear();
    row.ends.clear();
    let mut is_in_cell = false;
    let mut is_in_quotes = false;
    while let Some(&byte) = input.peek(1)?.first() {
        if is_line_end(byte) && !is_in_quotes {
            break;
        }
        input.consume(1);
        match byte {
            b'"' if is_in_quotes => {
                // A doubled quote stands for one, and a single quote closes the cell's quotes.
                is_in_quotes = input.skip(b'"')?;
                if is_in_quotes {
                    row.bytes.push(byte);
                }
            }
            b'"' if !is_in_cell => {
                is_in_cell = true;
                is_in_quotes = true;
            }
            b' ' | b'\t' if !is_in_quotes => {
                if is_in_cell {
                    row.ends.push(row.bytes.len());
                }
                is_in_cell = false;
            }
            _ => {
                is_in_cell = true;
                row.bytes.push(byte);
            }
        }
        if input.offset - row.offset > MAX_ROW_BYTES as u64 {
            return Err(TableProblem::RowTooLong);
        }
    }
    if is_in_quotes {
        return Err(TableProblem::UnclosedQuote);
    }
    if is_in_cell {
        row.ends.push(row.bytes.len());
    }
    row.length = row.ends.len();
    Ok(input.skip_line()?)
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Unlike a `BufReader`, this can look ahead by several bytes.
struct Buffered<R> {
    input: R,
    buffer: Vec<u8>,
    consumed: usize,
    /// The offset of the next byte in the file's text.
    offset: u64,
}

impl<R: Read> Buffered<R> {
    /// Gives at least the next `count` bytes, unless the input ends first.
    #[inline]
    fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.consumed < count {
            self.buffer.drain(..self.consumed);
            self.consumed = 0;
            self.input.by_ref().take(BUFFER_BYTES.max(count as u64)).read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
        self.offset += count as u64;
    }

    /// Consumes `byte` if it comes next, and says whether it did.
    fn skip(&mut self, byte: u8) -> io::Result<bool> {
        let is_next = self.peek(1)?.first() == Some(&byte);
        if is_next {
            self.consume(1);
        }
        Ok(is_next)
    }

    /// Consumes the rest of the line, and its end.
    fn skip_line(&mut self) -> io::Result<()> {
        while self.peek(1)?.first().is_some_and(|&byte| !is_line_end(byte)) {
            self.consume(1);
        }
        self.skip(b'\r')?;
        self.skip(b'\n')?;
        Ok(())
    }
}

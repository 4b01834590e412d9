//! The rows near the top of a file that may be its header, under each separator that it may have.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::Path;

use lanekeeper_base::table_options::{DecimalMark, HeaderLine, Separator, TableOptions};

use super::problem::{Refusal, TableProblem};
use super::rows::{MAX_ROW_BYTES, Row, RowReader, is_line_end};
use super::{cell, text};

/// Ties go to the first. So a file of one column splits at semicolons, and its commas stay in their cells.
const SEPARATORS: [u8; 4] = *b";\t,|";
const MAX_TITLE_ROWS: usize = 100;
/// A header is found only if it starts within this many bytes.
const MAX_TITLE_BYTES: u64 = 1 << 20;

pub(super) struct Top {
    /// At least one split has a row.
    pub(super) splits: Vec<SplitRows>,
    /// Whether there is a NUL byte, which no text has.
    pub(super) is_binary: bool,
    pub(super) starts_with_comment: bool,
}

/// The rows that are not blank, as one separator splits them.
pub(super) struct SplitRows {
    pub(super) separator: Separator,
    pub(super) rows: Vec<CandidateRow>,
}

/// A row that may be a title, the header or data.
pub(super) struct CandidateRow {
    pub(super) offset: u64,
    /// The offset of the line after the row.
    pub(super) end: u64,
    pub(super) cells: Vec<String>,
    /// The number of cells up to the last that is not empty.
    pub(super) width: usize,
    /// The number of cells that are not empty.
    pub(super) filled: usize,
    /// The number of cells that start with a letter.
    pub(super) words: usize,
    pub(super) has_number: bool,
}

impl Top {
    /// With `header:`, each split holds just the names: those on that line, or `c1`, `c2` and so on.
    pub(super) fn read(path: &Path, options: &TableOptions) -> Result<Self, Refusal> {
        let start = match options.header {
            HeaderLine::At(line) => {
                text::offset_of_line(path, line)?.ok_or(TableProblem::NoHeaderOnLine { line })?
            }
            HeaderLine::Found | HeaderLine::Absent => 0,
        };
        let bytes = read_first_lines(text::open_at(path, start)?)?;
        let comment = match options.header {
            // The line that `header:` names is the header, even if it is marked as a comment.
            HeaderLine::At(_) => "",
            HeaderLine::Found | HeaderLine::Absent => options.comment.as_deref().unwrap_or_default(),
        };
        let separators = match options.separator {
            Some(separator) => vec![separator],
            None => SEPARATORS.map(Separator::Byte).to_vec(),
        };

        let mut splits = Vec::new();
        let mut refusal = None;
        for separator in separators {
            let mut split = SplitRows { separator, rows: Vec::new() };
            // Another separator may well have no such fault.
            if let Err(fault) = split.add_rows(RowReader::new(&bytes[..], start, separator, comment)) {
                refusal = Some(fault);
            }
            splits.push(split);
        }
        if splits.iter().all(|split| split.rows.is_empty()) {
            return Err(refusal.unwrap_or_else(|| match options.header {
                HeaderLine::At(line) => TableProblem::NoHeaderOnLine { line }.into(),
                HeaderLine::Found | HeaderLine::Absent => TableProblem::Empty.into(),
            }));
        }
        splits.retain(|split| !split.rows.is_empty());

        match options.header {
            HeaderLine::Found => {}
            HeaderLine::At(line) => {
                splits.retain(|split| split.rows[0].offset == start);
                if splits.is_empty() {
                    return Err(TableProblem::NoHeaderOnLine { line }.into());
                }
                for split in &mut splits {
                    split.rows.truncate(1);
                }
            }
            HeaderLine::Absent => {
                // A comma may be a decimal mark or a separator, but outside quotes it cannot be both.
                if options.decimal == Some(DecimalMark::Comma) && splits.len() > 1 && !bytes.contains(&b'"') {
                    splits.retain(|split| split.separator != Separator::Byte(b','));
                }
                splits = vec![numbered_columns(&splits)];
            }
        }
        let starts_with_comment = !comment.is_empty() && bytes.starts_with(comment.as_bytes());
        Ok(Self { splits, is_binary: bytes.contains(&0), starts_with_comment })
    }

    /// The likeliest header when there is no name to look for. Decimal commas split a row of numbers into more
    /// cells than its header has, so only words count.
    pub(super) fn wordiest_row(&self) -> &CandidateRow {
        let rows = self.splits.iter().flat_map(|split| &split.rows);
        rows.min_by_key(|row| (Reverse(row.words), row.offset)).expect("the top has a row")
    }
}

impl SplitRows {
    fn add_rows(&mut self, mut rows: RowReader) -> Result<(), Refusal> {
        let mut row = Row::default();
        // One more row shows whether the lowest possible header has data beneath it.
        while self.rows.len() < MAX_TITLE_ROWS + 2 {
            if !rows.read(&mut row).map_err(|problem| Refusal::in_row(row.offset, problem))? {
                break;
            }
            let cells = row.cells().map(|cell| text::of_cell(cell).into_owned()).collect();
            let candidate = CandidateRow::new(row.offset, rows.offset(), cells);
            if candidate.filled == 0 {
                continue;
            }
            // Split at blanks, the `#` that `numpy.savetxt` puts before its header looks like one more name.
            if self.separator == Separator::Blanks
                && let Some(above) = self.rows.last_mut()
                && above.cells[0] == "#"
                && above.cells.len() == candidate.cells.len() + 1
                && !row.starts_with_hash
            {
                *above = CandidateRow::new(above.offset, above.end, above.cells.split_off(1));
            }
            self.rows.push(candidate);
        }
        Ok(())
    }
}

impl CandidateRow {
    fn new(offset: u64, end: u64, cells: Vec<String>) -> Self {
        Self {
            offset,
            end,
            width: cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1),
            filled: cells.iter().filter(|cell| !cell.is_empty()).count(),
            words: cells.iter().filter(|cell| cell.starts_with(char::is_alphabetic)).count(),
            has_number: cells.iter().any(|cell| cell::is_number(cell)),
            cells,
        }
    }

    /// A cell beyond the row's end is empty.
    pub(super) fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", String::as_str)
    }
}

/// The header of a file that has none. Its separator is the first that splits the rows, evenly if any does.
fn numbered_columns(splits: &[SplitRows]) -> SplitRows {
    let rank = |split: &&SplitRows| {
        let length = split.rows[0].cells.len();
        let is_even = length > 1 && split.rows.iter().all(|row| row.cells.len() == length);
        // `false` sorts first, so several even columns beat several uneven ones, which beat a single column.
        (length == 1, !is_even)
    };
    let split = splits.iter().min_by_key(rank).expect("the top has a row");
    let names = (1..=split.rows[0].cells.len()).map(|number| format!("c{number}")).collect();
    SplitRows { separator: split.separator, rows: vec![CandidateRow::new(0, 0, names)] }
}

/// Reads the whole lines that start within [`MAX_TITLE_BYTES`], and at least one more.
fn read_first_lines(mut input: impl Read) -> io::Result<Vec<u8>> {
    const STEP_BYTES: u64 = 1 << 16;
    // Two lines end within this many bytes that are CR or LF.
    const LINE_END_BYTES: usize = 4;
    let mut bytes = Vec::new();
    input.by_ref().take(MAX_TITLE_BYTES).read_to_end(&mut bytes)?;
    let mut line_ends = 0;
    while line_ends < LINE_END_BYTES && bytes.len() < 3 * MAX_ROW_BYTES {
        let before = bytes.len();
        if input.by_ref().take(STEP_BYTES).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        }
        line_ends += bytes[before..].iter().filter(|&&byte| is_line_end(byte)).count();
    }
    if let Some(last) = bytes.iter().rposition(|&byte| is_line_end(byte)) {
        bytes.truncate(last + 1);
    }
    Ok(bytes)
}

//! CSV as people save it. The file streams past once, and only the columns asked for are kept.

mod header;
mod keys;
mod numbers;
mod text;

use std::io::{Cursor, Read};
use std::path::Path;

use csv::ByteRecord;
use lanekeeper_analysis::FileSource;

use self::header::Header;
use self::keys::Keys;
use self::numbers::{Mark, Numbers};
use super::{Column, ReadError, cannot_read};

/// The header must end within this many bytes.
const TOP_BYTES: u64 = 1 << 20;
/// Keeps an unclosed quote from pulling a whole file into memory.
const MOST_ROW_BYTES: u64 = 16 << 20;
/// A row that is put after the file. If it does not come out as a row, a quote has swallowed it, which the
/// parser would not report. It is the end-of-file character of DOS, so a file may hold it already.
const END_ROW: &[u8] = b"\x1a";

const EMPTY_CELL: &str = "the cell is empty; fill it, or give the source a `missing:` number";
const OUT_OF_MEMORY: &str = "there is not enough memory for the column";

enum Cells {
    Numbers(Box<Numbers>),
    Keys(Box<Keys>),
}

/// A file that is being read.
struct Table<'a> {
    path: &'a Path,
    header: Header,
    /// For each source, its place in a row.
    positions: Vec<usize>,
}

/// The sources are all of one file.
pub(super) fn read(sources: &[&FileSource]) -> Result<Vec<Column>, ReadError> {
    let path = &sources[0].path;
    let refuse = |source: usize, cause: String| ReadError { source, message: cannot_read(path, cause) };
    let mut top: Vec<u8> = Vec::new();
    let rest = text::open(path)
        .and_then(|mut text| text.by_ref().take(TOP_BYTES).read_to_end(&mut top).map(|_| text))
        .map_err(|error| refuse(0, error.to_string()))?;
    let wanted: Vec<&str> = sources.iter().filter_map(|source| source.column.as_deref()).collect();
    let header = Header::find(&top, &wanted).ok_or_else(|| refuse(0, "it is empty".to_owned()))?;
    if header.end == TOP_BYTES {
        return Err(refuse(0, "no header ends within its first MiB".to_owned()));
    }
    let position = |(index, source): (usize, &&FileSource)| {
        header.position(source.column.as_deref()).map_err(|cause| refuse(index, cause))
    };
    let positions = sources.iter().enumerate().map(position).collect::<Result<_, _>>()?;
    let table = Table { path, header, positions };

    table.check_gaps(sources)?;
    let mut cells: Vec<Cells> = sources.iter().map(|source| table.cells_for(source)).collect();
    let body = top[table.header.end as usize..].chain(rest);
    let last_row = table.scan(body, &mut cells)?;
    let last_row = last_row.ok_or_else(|| refuse(0, "it has no rows below its header".to_owned()))?;
    cells.into_iter().enumerate().map(|(source, cells)| table.finish(source, cells, &last_row)).collect()
}

impl Table<'_> {
    fn cells_for(&self, source: &FileSource) -> Cells {
        let missing = source.missing.map(f64::from_bits);
        if source.as_key {
            return Cells::Keys(Keys::new(source.column.as_deref().unwrap_or_default(), missing).into());
        }
        let has_semicolons = self.header.separator == b';' && self.header.names.len() > 1;
        Cells::Numbers(Numbers::new(if has_semicolons { Mark::Comma } else { Mark::Point }, missing).into())
    }

    /// In a file of one column, an empty cell looks like a blank row. That matters once gaps are expected.
    fn check_gaps(&self, sources: &[&FileSource]) -> Result<(), ReadError> {
        if self.header.names.len() == 1
            && let Some(source) = sources.iter().position(|source| source.missing.is_some())
            && let Some(line) = text::find_line(self.path, |offset, gap| gap && offset >= self.header.end)
        {
            let cause =
                "this may be a blank row or an empty cell; delete it, or write `\"\"` for an empty cell";
            return Err(self.error(Some(line - 1), Some(source), cause));
        }
        Ok(())
    }

    /// Gives each row's cells to `columns`, and returns the last row.
    fn scan(&self, body: impl Read, columns: &mut [Cells]) -> Result<Option<ByteRecord>, ReadError> {
        let input = body.chain(Cursor::new([b"\n", END_ROW].concat())).take(MOST_ROW_BYTES);
        let mut parser = header::parser(self.header.separator).from_reader(input);
        let (mut row, mut last_row) = (ByteRecord::new(), ByteRecord::new());
        let mut first_length: Option<usize> = None;
        loop {
            parser.get_mut().set_limit(MOST_ROW_BYTES);
            let is_read = parser.read_byte_record(&mut row);
            if !is_read.map_err(|error| ReadError { source: 0, message: cannot_read(self.path, error) })? {
                return Ok(first_length.map(|_| last_row));
            }
            let offset = self.offset(&row);
            if parser.get_ref().limit() == 0 {
                return Err(self.error_at(
                    offset,
                    None,
                    "the row is longer than 16 MiB; is a quote left open?",
                ));
            }
            if let Some(before) = row.as_slice().strip_suffix(END_ROW) {
                match before.last() {
                    None => continue,
                    Some(b'\n') => {
                        return Err(self.error_at(offset, None, "a quote opens and is never closed"));
                    }
                    Some(_) => {}
                }
            }
            if self.is_blank(&row) {
                continue;
            }
            if row.len() != self.header.names.len() {
                self.check_length(&row, first_length)?;
            }
            first_length.get_or_insert(row.len());
            for (source, (cells, &position)) in columns.iter_mut().zip(&self.positions).enumerate() {
                let cell = row.get(position).unwrap_or_default();
                let pushed = match cells {
                    Cells::Numbers(numbers) => numbers.push(cell, offset),
                    Cells::Keys(keys) => keys.push(cell, &row),
                };
                pushed.map_err(|cause| self.cell_error(&row, source, &cause))?;
            }
            std::mem::swap(&mut row, &mut last_row);
        }
    }

    /// A lone `""` is how a file of one column writes an empty cell.
    fn is_blank(&self, row: &ByteRecord) -> bool {
        let is_lone_cell = self.header.names.len() == 1 && row.len() == 1 && row.as_slice().is_empty();
        row.as_slice().trim_ascii_start().is_empty() && !is_lone_cell
    }

    /// Rows may end in empty cells that the header lacks, if all do. Any other difference may mean that cells
    /// have slipped into the wrong column.
    fn check_length(&self, row: &ByteRecord, first_length: Option<usize>) -> Result<(), ReadError> {
        let (length, width) = (row.len(), self.header.width());
        let is_padded = || row.iter().skip(width).all(|cell| cell.trim_ascii().is_empty());
        let advice = if length < width {
            "give it a cell for each column, or delete it if it is not data"
        } else if length == width || (first_length.is_none_or(|first| first == length) && is_padded()) {
            return Ok(());
        } else {
            "put quotes around a cell that holds the separator"
        };
        let cells = if length == 1 { "cell" } else { "cells" };
        let cause = format!("the row has {length} {cells} and the header has {width}; {advice}");
        Err(self.error_at(self.offset(row), None, &cause))
    }

    fn finish(&self, source: usize, cells: Cells, last_row: &ByteRecord) -> Result<Column, ReadError> {
        let refuse = |(offset, cause): (u64, String)| self.error_at(offset, Some(source), &cause);
        let elements = match cells {
            Cells::Keys(keys) => return Ok(keys.finish()),
            Cells::Numbers(numbers) => numbers.finish().map_err(refuse)?,
        };
        if is_total(last_row, &elements) {
            let cause = "this row is the total of those above it, and would count them twice; delete it";
            return Err(self.error_at(self.offset(last_row), Some(source), cause));
        }
        Ok(elements.into())
    }

    fn offset(&self, row: &ByteRecord) -> u64 {
        self.header.end + row.position().map_or(0, csv::Position::byte)
    }

    fn cell_error(&self, row: &ByteRecord, source: usize, cause: &str) -> ReadError {
        let is_gap_in_total = cause == EMPTY_CELL && has_total_label(row);
        let cause = if is_gap_in_total {
            "the cell is empty, in what looks like a row of totals; delete the row"
        } else {
            cause
        };
        self.error_at(self.offset(row), Some(source), cause)
    }

    fn error_at(&self, row_offset: u64, source: Option<usize>, cause: &str) -> ReadError {
        self.error(text::find_line(self.path, |offset, _| offset >= row_offset), source, cause)
    }

    /// Rows are numbered as the file's lines are, which is what an editor or a spreadsheet shows.
    fn error(&self, line: Option<u64>, source: Option<usize>, cause: &str) -> ReadError {
        let row = line.map(|line| format!(", row {line}")).unwrap_or_default();
        let name = source.map(|source| super::quoted(&self.header.names[self.positions[source]]));
        let column = name.map(|name| format!(", column {name}")).unwrap_or_default();
        ReadError {
            source: source.unwrap_or(0),
            message: format!("{}{row}{column}: {cause}", super::shown(self.path)),
        }
    }
}

/// Whether the last row is labelled as a total, and its number bears that out.
fn is_total(last_row: &ByteRecord, elements: &[f64]) -> bool {
    let [above @ .., total] = elements else { return false };
    // Loose, since a spreadsheet rounds what it shows.
    let is_sum = || (above.iter().sum::<f64>() - total).abs() < 1e-3 * total.abs();
    above.len() > 1 && has_total_label(last_row) && is_sum()
}

fn has_total_label(row: &ByteRecord) -> bool {
    row.iter().any(|cell| {
        let label = text::of_cell(cell).to_lowercase();
        matches!(label.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
    })
}

#[inline]
fn push<T>(elements: &mut Vec<T>, element: T) -> Result<(), String> {
    elements.try_reserve(1).map_err(|_| OUT_OF_MEMORY)?;
    elements.push(element);
    Ok(())
}

//! A range of a table's columns as one matrix: which row names them, and which they are.

use std::cmp::Reverse;

use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_base::table_options::HeaderLine;

use super::cell;
use super::header::Header;
use super::problem::{Refusal, TableProblem};
use super::top::{CandidateRow, SplitRows, Top};
use crate::files::Quoted;

/// The header of a matrix, with a position for each of its columns.
pub(super) fn find_header(source: &FileSource, range: &ColumnRange) -> Result<Header, Refusal> {
    let named_ends: Vec<FileSource> = [&range.from, &range.to]
        .into_iter()
        .flatten()
        .map(|name| FileSource { column: Some(name.clone()), read_as: ReadAs::Numbers, ..source.clone() })
        .collect();
    let header = if named_ends.is_empty() {
        find_unnamed_header(source)?
    } else {
        let named_ends: Vec<&FileSource> = named_ends.iter().collect();
        Header::find(&named_ends).map_err(|refusal| refusal.of_source(0))?
    };

    let first = if range.from.is_some() { header.positions[0] } else { 0 };
    let last =
        if range.to.is_some() { header.positions[named_ends.len() - 1] } else { first.max(header.width - 1) };
    if first > last {
        let from = Quoted::new(&header.names[first]);
        let to = Quoted::new(&header.names[last]);
        return Err(TableProblem::BackwardRange { from, to }.into());
    }
    // pandas and R write row numbers under an empty name, and those would pass for data.
    if let Some(position) = (first..=last).find(|&position| header.names[position].is_empty()) {
        return Err(TableProblem::UnnamedColumn { number: position + 1 }.into());
    }
    Ok(Header { positions: (first..=last).collect(), ..header })
}

/// With no name to look for, the header is the row that has the most names.
fn find_unnamed_header(source: &FileSource) -> Result<Header, Refusal> {
    let top = Top::read(&source.path, &source.options)?;
    if top.is_binary {
        return Err(TableProblem::Binary.into());
    }
    let rows = top.splits.iter().flat_map(|split| (0..split.rows.len()).map(move |index| (split, index)));
    let likeliest = rows.min_by_key(|&(split, index)| {
        let row = &split.rows[index];
        (Reverse(count_names(row)), !has_data_beneath(split, index), row.offset, Reverse(row.width))
    });
    let (split, index) = likeliest.expect("the top has a row");
    let row = &split.rows[index];

    // Data that is taken for the header, or for a title above it, would be left out unnoticed.
    if source.options.header == HeaderLine::Found {
        if count_names(row) == 0 {
            return Err(TableProblem::NoNames.into());
        }
        let is_data = |above: &&CandidateRow| {
            above.has_number && count_names(above) == 0 && above.filled >= row.width.min(2)
        };
        if let Some(data) = split.rows[..index].iter().find(is_data) {
            return Err(Refusal::in_row(data.offset, TableProblem::NumbersAboveHeader));
        }
    }
    Ok(Header {
        separator: split.separator,
        end: row.end,
        names: row.cells.clone(),
        width: row.width,
        positions: Vec::new(),
    })
}

fn count_names(row: &CandidateRow) -> usize {
    row.cells.iter().filter(|cell| is_name(cell)).count()
}

/// A name may start with a digit, as `10Y` does. Under the wrong separator a whole row of numbers is one cell,
/// so the letter of an exponent does not make a name.
fn is_name(cell: &str) -> bool {
    let has_letter = cell.starts_with(char::is_alphabetic)
        || cell.contains(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E'));
    let is_data = |text: &str| cell::is_gap(text.trim()) || cell::is_amount(text.trim());
    has_letter && !cell.split([',', ';', '\t', '|']).all(|piece| piece.is_empty() || is_data(piece))
}

fn has_data_beneath(split: &SplitRows, index: usize) -> bool {
    let width = split.rows[index].width;
    split.rows.get(index + 1).is_some_and(|beneath| {
        let fits = beneath.width <= width && beneath.cells.len() >= width;
        fits && count_names(beneath) == 0
    })
}

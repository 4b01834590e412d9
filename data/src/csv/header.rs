//! Finds the header of a source: the highest row that names its column and has its data beneath it.
//!
//! The choice rests on the file and that one source, never on what else is read.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use lanekeeper_base::date;
use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_base::table_options::{HeaderLine, Separator};

use super::problem::{Refusal, TableProblem};
use super::top::{CandidateRow, SplitRows, Top};
use super::{cell, text};
use crate::files::Quoted;
use crate::names::{ColumnIndex, ColumnNames, UnknownColumn, folded, folded_characters};

/// The header that some sources of one file share.
pub(super) struct Header {
    pub(super) separator: Separator,
    /// The offset at which the data starts.
    pub(super) end: u64,
    pub(super) names: Vec<String>,
    /// The number of cells up to the last that has a name.
    pub(super) width: usize,
    /// The position of each source's cell in a row.
    pub(super) positions: Vec<usize>,
}

/// A row that has a cell with the name of a column.
#[derive(Clone, Copy)]
struct ColumnMention<'a> {
    split: &'a SplitRows,
    /// The index of the row in `split`.
    index: usize,
    /// The position of the cell in the row.
    position: usize,
}

impl Header {
    /// The sources must be of one file, and have the same options apart from `missing:`.
    pub(super) fn find(sources: &[&FileSource]) -> Result<Self, Refusal> {
        let path = &sources[0].path;
        let top = Top::read(path, &sources[0].options)?;
        let mentions = find_mentions(&top, sources);
        let mut shared: Option<ColumnMention> = None;
        for (index, source) in sources.iter().enumerate() {
            let of_column: &[ColumnMention] = match &source.column {
                Some(column) => &mentions[&folded(column)],
                None => &[],
            };
            if of_column.is_empty() {
                return Err(Refusal::from(unknown_column(&top, source)).of_source(index));
            }
            let chosen =
                choose(path, of_column, &source.read_as).map_err(|refusal| refusal.of_source(index))?;
            let first = *shared.get_or_insert(chosen);
            if first.split.separator != chosen.split.separator || first.index != chosen.index {
                return Err(Refusal::from(disagreement(source, sources[0])).of_source(index));
            }
        }
        let shared = shared.expect("there is at least one source");
        let row = shared.row();
        Ok(Self {
            separator: shared.split.separator,
            end: row.end,
            names: row.cells.clone(),
            width: row.width,
            positions: find_positions(&row.cells, sources)?,
        })
    }
}

impl<'a> ColumnMention<'a> {
    fn row(self) -> &'a CandidateRow {
        &self.split.rows[self.index]
    }

    fn rows_beneath(self) -> &'a [CandidateRow] {
        &self.split.rows[self.index + 1..]
    }

    /// Whether the column has data between this row and `next`, the next that mentions it. That row may itself
    /// be data, as when a column is named `1`.
    fn has_data_beneath(self, next: Option<ColumnMention>, as_key: bool) -> bool {
        let header = self.row();
        let limit = next.map_or(u64::MAX, |next| next.row().offset);
        let is_named_by_number = cell::is_number(header.cell(self.position));
        let mut lines_of_text = 0;
        for row in self.rows_beneath().iter().take_while(|row| row.offset <= limit) {
            let cell = row.cell(self.position);
            let is_next = row.offset == limit;
            let fits = row.width <= header.width && row.cells.len() >= header.width;
            let is_data = if as_key {
                let is_header = is_next && next.is_some_and(|next| next.is_likelier_header_than(self));
                let is_text = fits && !is_header && (header.width > 1 || !cell.is_empty());
                lines_of_text += usize::from(is_text);
                // A title may have a subtitle, which looks just like a row with one cell of text.
                let may_be_subtitle = row.filled == 1 && lines_of_text == 1 && !row.has_number && !is_next;
                is_text && (!may_be_subtitle || next.is_some_and(|next| next.repeats_names_of(self)))
            } else if cell::is_gap(cell) || cell::is_amount(cell) {
                fits || (header.filled > 1 && !is_next)
            } else if date::parse(cell.as_bytes()).is_some() {
                // One date on a line of its own is as likely a subtitle.
                lines_of_text += 1;
                fits && (row.filled > 1 || lines_of_text > 1)
            } else if cell.is_empty() {
                fits && (row.has_number || is_next)
            } else {
                fits && is_named_by_number && row.has_number
            };
            if is_data {
                return true;
            }
        }
        false
    }

    /// Whether this row starts with all of several names in the `higher` one, as when a log gains a column.
    fn repeats_names_of(self, higher: ColumnMention) -> bool {
        let higher = higher.row();
        higher.filled > 1 && self.row().cells.starts_with(&higher.cells[..higher.width])
    }

    /// Whether this row looks like a header, and not like data of the `higher` one that happens to hold its name.
    fn is_likelier_header_than(self, higher: ColumnMention) -> bool {
        let row = self.row();
        let is_above_numbers = self.rows_beneath().first().is_some_and(|beneath| beneath.has_number);
        let words_to_beat = higher.row().words;
        if row.has_number {
            // A name such as `1` turns up in rows of data, however many words they have.
            let is_named_by_number = cell::is_number(row.cell(self.position));
            row.words > words_to_beat && (!is_named_by_number || row.width > higher.row().width)
        } else {
            row.words > words_to_beat || (row.words == words_to_beat && is_above_numbers)
        }
    }
}

/// The mentions of each source's column, by its folded name. One look at each cell serves all the sources.
fn find_mentions<'a>(top: &'a Top, sources: &[&FileSource]) -> HashMap<String, Vec<ColumnMention<'a>>> {
    let columns = sources.iter().filter_map(|source| source.column.as_deref());
    let mut mentions: HashMap<_, Vec<ColumnMention>> =
        columns.map(|column| (folded(column), Vec::new())).collect();
    // Under the wrong separator a whole line is one cell, and only its start needs to be folded.
    let longest = mentions.keys().map(String::len).max().unwrap_or(0);
    let mut name = String::new();
    for split in &top.splits {
        for (index, row) in split.rows.iter().enumerate() {
            for (position, cell) in row.cells.iter().enumerate() {
                // Data has empty cells too, so only the first row can have a column with no name.
                if cell.is_empty() && index > 0 {
                    continue;
                }
                name.clear();
                name.extend(folded_characters(cell).take(longest + 1));
                let Some(found) = mentions.get_mut(&name) else { continue };
                if found.last().is_none_or(|last| !std::ptr::eq(last.row(), row)) {
                    found.push(ColumnMention { split, index, position });
                }
            }
        }
    }
    mentions
}

/// Picks the header among the mentions of one column, which are in the order of the separators.
fn choose<'a>(
    path: &Path,
    mentions: &[ColumnMention<'a>],
    read_as: &ReadAs,
) -> Result<ColumnMention<'a>, Refusal> {
    // The row with the most words is the likeliest header, and the highest wins a tie.
    let wordiest = mentions.iter().min_by_key(|mention| (Reverse(mention.row().words), mention.row().offset));
    let wordiest = *wordiest.expect("the column is mentioned");

    // A line of one cell is a mention under every separator. It is judged under that of the likeliest header.
    let mut mentions = mentions.to_vec();
    mentions.sort_by_key(|mention| {
        let row = mention.row();
        (row.offset, Reverse(row.words), mention.split.separator != wordiest.split.separator)
    });
    mentions.dedup_by_key(|mention| mention.row().offset);

    for (index, &mention) in mentions.iter().enumerate() {
        let lower = &mentions[index + 1..];
        let has_beneath = |as_key| mention.has_data_beneath(lower.first().copied(), as_key);
        let has_data = match read_as {
            ReadAs::Numbers | ReadAs::Matrix(_) => has_beneath(false),
            ReadAs::Key => has_beneath(true),
            // A field has one header, whether its numbers or its labels are read.
            ReadAs::Field | ReadAs::FieldLabels => has_beneath(false) || has_beneath(true),
        };
        if !has_data {
            continue;
        }
        let Some(rival) = lower.iter().find(|lower| lower.is_likelier_header_than(mention)) else {
            return Ok(mention);
        };
        let higher = text::line_at(path, mention.row().offset)?;
        return Err(Refusal::in_row(rival.row().offset, TableProblem::TwoHeaders { higher }));
    }
    Ok(wordiest)
}

/// The place of each source's column among `names`.
fn find_positions(names: &[String], sources: &[&FileSource]) -> Result<Vec<usize>, Refusal> {
    let columns = ColumnIndex::new(names);
    let mut positions = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let wanted = source.column.as_deref().expect("a source with a header names its column");
        let position = columns.position_for(source, wanted).map_err(TableProblem::Name);
        positions.push(position.map_err(|problem| Refusal::from(problem).of_source(index))?);
    }
    Ok(positions)
}

fn unknown_column(top: &Top, source: &FileSource) -> TableProblem {
    if top.is_binary {
        return TableProblem::Binary;
    }
    let likeliest = top.wordiest_row();
    let Some(wanted) = source.column.as_deref() else {
        return TableProblem::NoColumnGiven { columns: ColumnNames::new(&likeliest.cells) };
    };
    if source.options.header == HeaderLine::Found && likeliest.words == 0 && top.starts_with_comment {
        return TableProblem::HeaderInComment { wanted: Quoted::new(wanted) };
    }
    TableProblem::UnknownColumn(UnknownColumn::new(wanted, &likeliest.cells))
}

/// The problem of two sources whose columns are named in different rows.
pub(super) fn disagreement(source: &FileSource, other: &FileSource) -> TableProblem {
    let name = |source: &FileSource| {
        let first_of_matrix = source.matrix_columns().and_then(|range| range.from.as_deref());
        Quoted::new(source.column.as_deref().or(first_of_matrix).unwrap_or("as: matrix"))
    };
    TableProblem::HeadersDisagree { column: name(source), other: name(other) }
}

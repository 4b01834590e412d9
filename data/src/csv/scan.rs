//! Checks the rows below a header, and keeps the cells of the columns that are asked for.

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_base::table_options::{BlankRows, DecimalMark, Separator};

use super::blocks::Block;
use super::header::Header;
use super::keys::Keys;
use super::learned::Learned;
use super::numbers::Numbers;
use super::problem::{NumberAdvice, Refusal, TableProblem, Warning, WarningKind};
use super::row_signs::{could_be_header, ends_in_sum, has_total_label, is_end_of_file};
use super::rows::{Row, RowReader};
use super::{cell, text};
use crate::column::Column;
use crate::memory;
use crate::names::folded;

const USUAL_COMMENT_MARKS: [&str; 3] = ["#", "//", "%"];

/// Collects the cells of one source.
enum Cells<'a> {
    Numbers(Numbers),
    Keys(Keys<'a>),
}

/// The rows of one kind that have been met.
#[derive(Default)]
struct RowTally {
    count: u64,
    first_offset: Option<u64>,
}

impl RowTally {
    fn add(&mut self, row: &Row) {
        self.count += 1;
        self.first_offset.get_or_insert(row.offset);
    }

    fn append(&mut self, next: &Self) {
        self.count += next.count;
        self.first_offset = self.first_offset.or(next.first_offset);
    }
}

/// The last row that is not blank, if its label says that it may be a row of totals.
struct PossibleTotal {
    offset: u64,
    /// The number of elements in each column when it had been added.
    elements: usize,
}

/// What has been gathered from some rows that follow one another.
pub(super) struct TableScan<'a> {
    sources: &'a [&'a FileSource],
    header: &'a Header,
    /// The first source that has `missing:`, for which a blank row may be a row of gaps.
    expecting_gaps: Option<usize>,
    pub(super) learned: Learned,
    columns: Vec<Cells<'a>>,
    /// The number of elements in each column.
    elements: usize,
    has_filled_rows: bool,
    possible_total: Option<PossibleTotal>,
    blank_rows_left_out: RowTally,
    rows_with_hash: RowTally,
    has_rows_without_hash: bool,
}

/// What one pass gives.
pub(super) struct Scanned {
    /// There is one column for each source.
    pub(super) columns: Vec<Column>,
    pub(super) warnings: Vec<Warning>,
}

impl<'a> TableScan<'a> {
    pub(super) fn new(sources: &'a [&'a FileSource], header: &'a Header, learned: Learned) -> Self {
        let cells_for = |source: &&'a FileSource| match source.read_as {
            ReadAs::Key | ReadAs::FieldLabels => Cells::Keys(Keys::new(source)),
            ReadAs::Numbers | ReadAs::Field | ReadAs::Matrix(_) => {
                Cells::Numbers(Numbers::new(source.options.missing.map(f64::from_bits)))
            }
        };
        Self {
            sources,
            header,
            expecting_gaps: sources.iter().position(|source| source.options.missing.is_some()),
            learned,
            columns: sources.iter().map(cells_for).collect(),
            elements: 0,
            has_filled_rows: false,
            possible_total: None,
            blank_rows_left_out: RowTally::default(),
            rows_with_hash: RowTally::default(),
            has_rows_without_hash: false,
        }
    }

    /// Adds the rows of a block that starts with one. If it ends within quotes, this gives back its last row.
    pub(super) fn add_block(&mut self, block: &Block) -> Result<Option<Block>, Refusal> {
        let comment = self.sources[0].options.comment.as_deref().unwrap_or_default();
        let mut rows = RowReader::new(&block.text, block.offset, self.header.separator, comment);
        let mut row = Row::default();
        let mut last_filled = None;
        let from = |offset: u64| &block.text[(offset - block.offset) as usize..];
        let open_row = loop {
            match rows.read(&mut row) {
                Ok(true) => {}
                Ok(false) => break None,
                Err(TableProblem::UnclosedQuote) => {
                    break Some(Block { offset: row.offset, text: from(row.offset).to_vec() });
                }
                Err(problem) => return Err(Refusal::in_row(row.offset, problem)),
            }
            if is_end_of_file(&row) {
                continue;
            }
            // A lone `""` is how a file of one column writes an empty cell.
            let is_lone_cell = self.header.names.len() == 1 && row.len() == 1 && row.cell(0).is_empty();
            if row.is_blank() && !is_lone_cell {
                self.add_blank_row(&row)?;
            } else {
                self.check_no_empty_line_above()?;
                self.add_row(&row).map_err(|refusal| self.explain(refusal, &row))?;
                last_filled = Some(PossibleTotal { offset: row.offset, elements: self.elements });
            }
        };
        if let Some(last) = last_filled {
            RowReader::new(from(last.offset), last.offset, self.header.separator, "").read(&mut row)?;
            self.has_filled_rows = true;
            self.possible_total = has_total_label(&row).then_some(last);
        }
        Ok(open_row)
    }

    /// Adds the scan of the rows that come next, which must have started from what this one has learned.
    pub(super) fn append(&mut self, next: Self) -> Result<(), TableProblem> {
        for pair in self.columns.iter_mut().zip(next.columns) {
            match pair {
                (Cells::Numbers(numbers), Cells::Numbers(next)) => numbers.append(next)?,
                (Cells::Keys(keys), Cells::Keys(next)) => keys.append(&next)?,
                (Cells::Numbers(_) | Cells::Keys(_), _) => unreachable!("both scans have the same sources"),
            }
        }
        if next.has_filled_rows {
            self.has_filled_rows = true;
            self.possible_total = next
                .possible_total
                .map(|total| PossibleTotal { elements: self.elements + total.elements, ..total });
        }
        self.learned = next.learned;
        self.elements += next.elements;
        self.blank_rows_left_out.append(&next.blank_rows_left_out);
        self.rows_with_hash.append(&next.rows_with_hash);
        self.has_rows_without_hash |= next.has_rows_without_hash;
        Ok(())
    }

    /// Makes room for about `factor` times the rows so far. Memory that is taken at once is quicker to fill, and
    /// what is not filled costs nothing.
    pub(super) fn expect_growth(&mut self, factor: f64) {
        const MARGIN: f64 = 1.1;
        let expected = (self.elements as f64 * factor * MARGIN) as u64;
        for cells in &mut self.columns {
            let (Cells::Numbers(Numbers { elements, .. }) | Cells::Keys(Keys { elements, .. })) = cells;
            // The estimate may be far too high, so a lack of memory refuses nothing yet.
            let Ok(mut larger) = memory::zeros(expected) else { return };
            larger.clear();
            larger.extend_from_slice(elements);
            *elements = larger;
        }
    }

    fn add_blank_row(&mut self, row: &Row) -> Result<(), Refusal> {
        // Where there are several columns, a row of gaps has separators.
        if self.header.names.len() > 1 && row.len() <= 1 {
            return Ok(());
        }
        match self.sources[0].options.blank_rows {
            Some(BlankRows::Keep) => self.add_cells(row)?,
            Some(BlankRows::Skip) => {}
            None => {
                self.blank_rows_left_out.add(row);
                if row.len() == 0 {
                    self.learned.empty_line.get_or_insert(row.offset);
                }
            }
        }
        Ok(())
    }

    /// Between the rows of a single column, an empty line is as likely a gap as not.
    fn check_no_empty_line_above(&self) -> Result<(), Refusal> {
        match (self.learned.empty_line, self.expecting_gaps) {
            (Some(offset), Some(source)) => {
                Err(Refusal::in_row(offset, TableProblem::BlankRowOrGap).of_source(source))
            }
            _ => Ok(()),
        }
    }

    fn add_row(&mut self, row: &Row) -> Result<(), Refusal> {
        if row.len() != self.header.names.len() {
            self.check_length(row).map_err(|problem| Refusal::in_row(row.offset, problem))?;
        }
        self.learned.first_length.get_or_insert(row.len());
        if !row.starts_with_hash {
            self.has_rows_without_hash = true;
        } else if !cell::is_gap(&text::of_cell(row.cell(0))) {
            self.rows_with_hash.add(row);
        }
        self.add_cells(row)
    }

    fn add_cells(&mut self, row: &Row) -> Result<(), Refusal> {
        let header = self.header;
        for (source, (cells, &position)) in self.columns.iter_mut().zip(&header.positions).enumerate() {
            let cell = row.cell(position);
            let refuse = |problem| Refusal::in_row(row.offset, problem).of_source(source);
            match cells {
                Cells::Numbers(numbers) => {
                    numbers.push(cell, &mut self.learned.notations[source], row.offset).map_err(refuse)?;
                }
                Cells::Keys(keys) => {
                    let is_name = keys.push(cell).map_err(refuse)?;
                    if is_name && self.learned.is_header(row, header, self.sources[source], source) {
                        return Err(refuse(TableProblem::SecondHeader));
                    }
                }
            }
        }
        self.elements += 1;
        Ok(())
    }

    /// Rows may end in empty cells that the header lacks, if all do. Any other difference may mean that cells
    /// have slipped into the wrong column.
    fn check_length(&self, row: &Row) -> Result<(), TableProblem> {
        let length = row.len();
        let width = self.header.width;
        let is_like_first = self.learned.first_length.is_none_or(|first| first == length);
        if length < width {
            Err(TableProblem::TooFewCells { length, width })
        } else if length == width || (is_like_first && row.filled_width() <= width) {
            Ok(())
        } else if is_like_first && length == width + 1 {
            Err(TableProblem::RowNames { width })
        } else {
            Err(TableProblem::TooManyCells { length, width })
        }
    }

    /// Looks at the whole of a refused row for a likelier cause than the first fault in it.
    fn explain(&self, refusal: Refusal, row: &Row) -> Refusal {
        let name = folded(&self.header.names[self.header.positions[refusal.source.unwrap_or(0)]]);
        let names_column = row.cells().any(|cell| folded(&text::of_cell(cell)) == name);
        let mark = match self.sources[0].options.comment {
            Some(_) => None,
            None => USUAL_COMMENT_MARKS.into_iter().find(|mark| row.cell(0).starts_with(mark.as_bytes())),
        };
        let problem = match (refusal.problem, mark) {
            (problem @ (TableProblem::OutOfMemory | TableProblem::Gap { .. }), _) => problem,
            _ if names_column && could_be_header(row, self.header) => TableProblem::SecondHeader,
            (cause, Some(mark)) => TableProblem::InComment { cause: cause.into(), mark },
            (TableProblem::EmptyCell, None) if has_total_label(row) => TableProblem::GapInTotal,
            (TableProblem::NotANumber { cell, advice }, None)
                if self.sources[0].matrix_columns().is_some()
                    && !matches!(advice, NumberAdvice::LeadingMinus | NumberAdvice::BlankSeparator)
                    && self.elements == 0 =>
            {
                TableProblem::TextInMatrix { cell }
            }
            (TableProblem::NotANumber { cell, advice }, None)
                if self.is_text_field(refusal.source, &advice, row) =>
            {
                TableProblem::NotANumber { cell, advice: NumberAdvice::TextField }
            }
            (problem, None) => problem,
        };
        Refusal { problem, ..refusal }
    }

    /// Whether the source is a field of a `table`, and its cell is more like a text than a misspelt number.
    fn is_text_field(&self, source: Option<usize>, advice: &NumberAdvice, row: &Row) -> bool {
        source.is_some_and(|source| {
            let cell = text::of_cell(row.cell(self.header.positions[source]));
            let is_text =
                matches!(advice, NumberAdvice::GapKeyOrHeader) || cell.starts_with(char::is_alphabetic);
            self.sources[source].is_field() && is_text
        })
    }

    fn warnings(&self) -> Result<Vec<Warning>, Refusal> {
        let FileSource { path, options, .. } = self.sources[0];
        let mut doubts = Vec::new();
        if self.expecting_gaps.is_some() {
            doubts.push((WarningKind::BlankRowLeftOut, &self.blank_rows_left_out));
        }
        if options.comment.is_none() && self.has_rows_without_hash {
            doubts.push((WarningKind::PossibleComment, &self.rows_with_hash));
        }
        let mut warnings = Vec::new();
        for (kind, tally) in doubts {
            if let Some(offset) = tally.first_offset {
                let line = text::line_at(path, offset)?;
                warnings.push(Warning { path: path.clone(), line, rows: tally.count, kind });
            }
        }
        Ok(warnings)
    }

    pub(super) fn finish(self) -> Result<Scanned, Refusal> {
        if self.elements == 0 {
            return Err(TableProblem::NoRows.into());
        }
        let warnings = self.warnings()?;
        let has_semicolons = self.header.separator == Separator::Byte(b';') && self.header.names.len() > 1;
        let usual_mark = if has_semicolons { DecimalMark::Comma } else { DecimalMark::Point };
        let mut columns = Vec::new();
        for (source, cells) in self.columns.into_iter().enumerate() {
            let column = match cells {
                Cells::Keys(keys) => keys.finish(),
                Cells::Numbers(numbers) => {
                    let notation = &self.learned.notations[source];
                    let elements =
                        numbers.finish(notation, usual_mark).map_err(|refusal| refusal.of_source(source))?;
                    let missing = self.sources[source].options.missing;
                    if let Some(total) = &self.possible_total
                        && ends_in_sum(&elements[..total.elements], missing)
                    {
                        return Err(Refusal::in_row(total.offset, TableProblem::Total).of_source(source));
                    }
                    elements.into()
                }
            };
            columns.push(column);
        }
        Ok(Scanned { columns, warnings })
    }
}

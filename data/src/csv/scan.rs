//! One pass over the rows below a header, which keeps only the columns that are asked for.

use std::cell::LazyCell;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::table_options::{BlankRows, DecimalMark, Separator};

use super::header::Header;
use super::keys::Keys;
use super::numbers::{self, Numbers};
use super::problem::{NumberAdvice, Refusal, TableProblem, Warning, WarningKind};
use super::rows::{Row, RowReader};
use super::text;
use crate::column::Column;
use crate::names::folded;

/// DOS ends a file with this character, on a line of its own.
const END_OF_FILE: &[u8] = b"\x1a";
const USUAL_COMMENT_MARKS: [&str; 3] = ["#", "//", "%"];

/// Collects the cells of one source.
enum Cells {
    Numbers(Box<Numbers>),
    Keys(Box<Keys>),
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
}

struct TableScan<'a> {
    sources: &'a [&'a FileSource],
    header: &'a Header,
    columns: Vec<Cells>,
    /// The first source that has `missing:`, for which a blank row may be a row of gaps.
    expecting_gaps: Option<usize>,
    /// The number of cells in the first row of data.
    first_length: Option<usize>,
    /// The number of elements in each column.
    elements: usize,
    /// The last row that is not blank, which may turn out to be a row of totals.
    last_row: Row,
    /// The number of elements in each column when `last_row` had been added.
    elements_to_last_row: usize,
    /// The first empty line that was left out of a file of one column.
    empty_line: Option<u64>,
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

/// The sources must be those for which `header` was found.
pub(super) fn read(sources: &[&FileSource], header: &Header) -> Result<Scanned, Refusal> {
    let FileSource { path, options, .. } = sources[0];
    let comment = options.comment.as_deref().unwrap_or_default();
    let mut rows = RowReader::new(text::open_at(path, header.end)?, header.end, header.separator, comment);
    let mut scan = TableScan::new(sources, header);
    let mut row = Row::default();
    while rows.read(&mut row).map_err(|problem| Refusal::in_row(row.offset, problem))? {
        if row.joined() == END_OF_FILE {
            continue;
        }
        // A lone `""` is how a file of one column writes an empty cell.
        let is_lone_cell = header.names.len() == 1 && row.len() == 1 && row.joined().is_empty();
        if row.is_blank() && !is_lone_cell {
            scan.add_blank_row(&row)?;
        } else {
            scan.check_no_empty_line_above()?;
            scan.add_row(&row).map_err(|refusal| scan.explain(refusal, &row))?;
            std::mem::swap(&mut row, &mut scan.last_row);
        }
    }
    let warnings = scan.warnings()?;
    Ok(Scanned { columns: scan.finish()?, warnings })
}

impl<'a> TableScan<'a> {
    fn new(sources: &'a [&'a FileSource], header: &'a Header) -> Self {
        let has_semicolons = header.separator == Separator::Byte(b';') && header.names.len() > 1;
        let usual_mark = if has_semicolons { DecimalMark::Comma } else { DecimalMark::Point };
        let cells_for = |source: &&FileSource| {
            let missing = source.options.missing.map(f64::from_bits);
            if source.is_key() {
                Cells::Keys(Keys::new(source.column.as_deref().unwrap_or_default(), missing).into())
            } else {
                Cells::Numbers(Numbers::new(source.options.decimal, usual_mark, missing).into())
            }
        };
        Self {
            sources,
            header,
            columns: sources.iter().map(cells_for).collect(),
            expecting_gaps: sources.iter().position(|source| source.options.missing.is_some()),
            first_length: None,
            elements: 0,
            last_row: Row::default(),
            elements_to_last_row: 0,
            empty_line: None,
            blank_rows_left_out: RowTally::default(),
            rows_with_hash: RowTally::default(),
            has_rows_without_hash: false,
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
                    self.empty_line.get_or_insert(row.offset);
                }
            }
        }
        Ok(())
    }

    /// Between the rows of a single column, an empty line is as likely a gap as not.
    fn check_no_empty_line_above(&self) -> Result<(), Refusal> {
        match (self.empty_line, self.expecting_gaps) {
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
        self.first_length.get_or_insert(row.len());
        if !row.starts_with_hash {
            self.has_rows_without_hash = true;
        } else if !numbers::is_gap(&text::of_cell(row.cell(0))) {
            self.rows_with_hash.add(row);
        }
        self.add_cells(row)?;
        self.elements_to_last_row = self.elements;
        Ok(())
    }

    fn add_cells(&mut self, row: &Row) -> Result<(), Refusal> {
        let header = self.header;
        let could_be_header = LazyCell::new(|| could_be_header(row, header));
        for (source, (cells, &position)) in self.columns.iter_mut().zip(&header.positions).enumerate() {
            let cell = row.cell(position);
            let pushed = match cells {
                Cells::Numbers(numbers) => numbers.push(cell, row.offset),
                Cells::Keys(keys) => keys.push(cell, || *could_be_header),
            };
            pushed.map_err(|problem| Refusal::in_row(row.offset, problem).of_source(source))?;
        }
        self.elements += 1;
        Ok(())
    }

    /// Rows may end in empty cells that the header lacks, if all do. Any other difference may mean that cells
    /// have slipped into the wrong column.
    fn check_length(&self, row: &Row) -> Result<(), TableProblem> {
        let length = row.len();
        let width = self.header.width;
        let is_like_first = self.first_length.is_none_or(|first| first == length);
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
            (problem, None) => problem,
        };
        Refusal { problem, ..refusal }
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

    fn finish(self) -> Result<Vec<Column>, Refusal> {
        if self.elements == 0 {
            return Err(TableProblem::NoRows.into());
        }
        let may_end_in_total = has_total_label(&self.last_row);
        let mut columns = Vec::new();
        for (source, cells) in self.columns.into_iter().enumerate() {
            let column = match cells {
                Cells::Keys(keys) => keys.finish(),
                Cells::Numbers(numbers) => {
                    let elements = numbers.finish().map_err(|refusal| refusal.of_source(source))?;
                    let missing = self.sources[source].options.missing;
                    if may_end_in_total && ends_in_sum(&elements[..self.elements_to_last_row], missing) {
                        return Err(
                            Refusal::in_row(self.last_row.offset, TableProblem::Total).of_source(source)
                        );
                    }
                    elements.into()
                }
            };
            columns.push(column);
        }
        Ok(columns)
    }
}

/// Whether a row that holds a column's name has nothing to show that it is data.
fn could_be_header(row: &Row, header: &Header) -> bool {
    let has_digits = || row.cells().any(|cell| cell.trim_ascii().last().is_some_and(u8::is_ascii_digit));
    let repeats_names = || row.cells().zip(&header.names).all(|(cell, name)| text::of_cell(cell) == **name);
    row.len() > 1 && (!has_digits() || repeats_names())
}

/// Whether the last element is the sum of the others, with or without those that have the bits `missing`.
fn ends_in_sum(elements: &[f64], missing: Option<u64>) -> bool {
    let [above @ .., total] = elements else { return false };
    // The comparison is loose, since a spreadsheet rounds what it shows.
    let is_total = |sum: f64| (sum - total).abs() < 1e-3 * total.abs();
    let present = above.iter().filter(|element| Some(element.to_bits()) != missing);
    above.len() > 1 && (is_total(above.iter().sum()) || is_total(present.sum()))
}

fn has_total_label(row: &Row) -> bool {
    row.cells().any(|cell| {
        let label = text::of_cell(cell).to_lowercase();
        matches!(label.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
    })
}

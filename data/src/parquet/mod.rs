//! Reads the flat columns of a Parquet file, a column chunk (one column of one row group) at a time on each thread.
//!
//! `footer` opens the file, and `selection` finds the columns of the sources. `chunk` takes a chunk's `pages`
//! apart, and hands their `values` to `numbers` or `labels`. The `parquet` crate decodes the footer, the page
//! headers, the compression and the rarer encodings. Plain and dictionary pages, which are nearly all, are decoded
//! here, without an allocation or a reference count for each value.

mod chunk;
mod footer;
mod guard;
mod hybrid;
mod labels;
mod nesting;
mod numbers;
mod pages;
mod problem;
mod selection;
mod value_type;
mod values;

use std::path::Path;
use std::sync::Mutex;

use lanekeeper_base::control::Stopped;
use lanekeeper_base::source::{FileSource, ReadAs};

use self::footer::ParquetFile;
use self::labels::{Codes, EmptyLabel, SortedLabels};
use self::numbers::Numbers;
pub(crate) use self::problem::ParquetError;
use self::problem::{ParquetProblem, Refusal};
use self::selection::SelectedColumn;
use crate::column::Column;
use crate::context::ReadContext;
use crate::labels::LabelOrder;
use crate::{memory, parallel};

/// Below this many values, starting threads costs more than it saves.
const MIN_PARALLEL_VALUES: u64 = 1 << 15;

/// The names of the file's columns, from its footer.
pub(crate) fn column_names(path: &Path) -> Result<Vec<String>, ParquetError> {
    let file = ParquetFile::open(path).map_err(|problem| ParquetError::of_file(path, problem))?;
    Ok(file.names())
}

/// Reads sources that are all of one file.
pub(crate) fn read(sources: &[&FileSource], context: ReadContext) -> Result<Vec<Column>, ParquetError> {
    let path = &sources[0].path;
    let of_file = |problem| ParquetError::of_file(path, problem);
    let file = ParquetFile::open(path).map_err(of_file)?;
    let rows = file.rows().map_err(of_file)?;
    let selected = selection::select(&file, sources)?;
    let columns = read_columns(&file, rows, &selected, context);
    if file.was_written() {
        return Err(of_file(ParquetProblem::Changed));
    }

    let mut of_sources = vec![Vec::new(); sources.len()];
    for (selected, column) in selected.iter().zip(columns?) {
        of_sources[selected.source_index].push(column);
    }
    let join = |mut columns: Vec<Column>| match columns.len() {
        1 => Ok(columns.remove(0)),
        _ => Column::side_by_side(&columns).map_err(|_| of_file(ParquetProblem::TooManyRows { rows })),
    };
    of_sources.into_iter().map(join).collect()
}

fn read_columns(
    file: &ParquetFile,
    rows: u64,
    selected: &[SelectedColumn],
    context: ReadContext,
) -> Result<Vec<Column>, ParquetError> {
    let too_many_rows =
        || ParquetError::of_file(&selected[0].source.path, ParquetProblem::TooManyRows { rows });
    // A page of memory costs nothing until it is written, so rows that only the footer claims cost nothing either.
    let values = rows.saturating_mul(selected.len() as u64);
    if !memory::fits(values.saturating_mul(size_of::<f64>() as u64)) {
        return Err(too_many_rows());
    }
    let columns: Result<Vec<_>, _> = selected.iter().map(|_| memory::zeros(rows)).collect();
    let mut columns = columns.map_err(|_| too_many_rows())?;

    let threads = if values < MIN_PARALLEL_VALUES { 1 } else { context.threads };
    let advance = |done: usize| {
        context.control.advance((done as u128 * u128::from(file.length()) / u128::from(values)) as u64)
    };
    let readers: Vec<ColumnReader> = selected.iter().map(ColumnReader::new).collect();
    let outcomes =
        parallel::try_map(threads, chunk_parts(selected, &mut columns).into_iter(), |mut part| {
            let reader = &readers[part.column];
            match reader.read_chunk(file, &mut part, &advance) {
                Ok(outcome) => Ok((part, outcome)),
                Err(refusal) => Err(reader.selected.error(refusal.after(part.first_row))),
            }
        })?;

    let labels = parallel::try_map(threads, readers.into_iter().enumerate(), |(index, reader)| {
        let of_column = outcomes.iter().skip(index).step_by(selected.len());
        reader.finish(of_column.map(|(_, outcome)| outcome)).map_err(|problem| selected[index].error(problem))
    })?;
    parallel::try_map(threads, outcomes.into_iter(), |(part, outcome)| {
        if let (Some(labels), ChunkOutcome::Codes(codes)) = (&labels[part.column], outcome) {
            labels.renumber(codes, part.elements);
        }
        advance(0).map_err(|Stopped| selected[part.column].error(ParquetProblem::Stopped))
    })?;

    let with_labels = |(elements, labels): (Vec<f64>, Option<SortedLabels>)| match labels {
        Some(sorted) => Column::from(elements).with_key_texts(sorted.labels),
        None => Column::from(elements),
    };
    Ok(columns.into_iter().zip(labels).map(with_labels).collect())
}

/// The elements that one chunk fills.
struct ChunkPart<'a> {
    /// The index of the column among those that are selected.
    column: usize,
    /// The index of the chunk among those of the column.
    row_group: usize,
    first_row: usize,
    elements: &'a mut [f64],
}

/// The parts of all the columns, by row group and then by column. That is the order in which errors count.
fn chunk_parts<'a>(selected: &[SelectedColumn], columns: &'a mut [Vec<f64>]) -> Vec<ChunkPart<'a>> {
    let mut unassigned: Vec<&mut [f64]> = columns.iter_mut().map(Vec::as_mut_slice).collect();
    let mut parts = Vec::new();
    let mut first_row = 0;
    for (row_group, chunk) in selected[0].chunks.iter().enumerate() {
        let rows = chunk.num_values() as usize;
        for (column, rest) in unassigned.iter_mut().enumerate() {
            let elements = rest.split_off_mut(..rows).expect("the counts of rows were checked");
            parts.push(ChunkPart { column, row_group, first_row, elements });
        }
        first_row += rows;
    }
    parts
}

/// What the threads that read one column share.
struct ColumnReader<'a> {
    selected: &'a SelectedColumn<'a>,
    missing: Option<f64>,
    /// A thread takes one of these for a chunk and then puts it back, so there are no more of them than threads.
    codes: Mutex<Vec<Option<Codes>>>,
}

enum ChunkOutcome {
    Numbers(Numbers),
    /// The elements are codes, of the [`Codes`] at this index.
    Codes(usize),
}

impl<'a> ColumnReader<'a> {
    fn new(selected: &'a SelectedColumn<'a>) -> Self {
        Self {
            selected,
            missing: selected.source.options.missing.map(f64::from_bits),
            codes: Mutex::default(),
        }
    }

    fn read_chunk(
        &self,
        file: &ParquetFile,
        part: &mut ChunkPart,
        advance: &dyn Fn(usize) -> Result<(), Stopped>,
    ) -> Result<ChunkOutcome, Refusal> {
        let chunk = self.selected.chunks[part.row_group];
        let empty = match self.selected.source.read_as {
            ReadAs::Numbers | ReadAs::Matrix(_) | ReadAs::Field => {
                let mut numbers = Numbers::new(self.selected.value_type, self.missing);
                chunk::read(&file.file, chunk, &mut numbers, part.elements, advance)?;
                return Ok(ChunkOutcome::Numbers(numbers));
            }
            ReadAs::Key => self.missing.map_or(EmptyLabel::Refused, EmptyLabel::Replaced),
            ReadAs::FieldLabels => EmptyLabel::Kept,
        };
        let (index, mut codes) = self.take_codes(empty);
        chunk::read(&file.file, chunk, &mut codes, part.elements, advance)?;
        self.codes.lock().expect("no thread panics with the lock")[index] = Some(codes);
        Ok(ChunkOutcome::Codes(index))
    }

    fn take_codes(&self, empty: EmptyLabel) -> (usize, Codes) {
        let mut all = self.codes.lock().expect("no thread panics with the lock");
        let idle = all.iter_mut().enumerate().find_map(|(index, codes)| Some((index, codes.take()?)));
        idle.unwrap_or_else(|| {
            all.push(None);
            (all.len() - 1, Codes::new(self.selected.value_type, empty))
        })
    }

    /// Does what needs the whole column, and gives its labels if it is a key.
    fn finish<'b>(
        self,
        outcomes: impl Iterator<Item = &'b ChunkOutcome>,
    ) -> Result<Option<SortedLabels>, ParquetProblem> {
        let mut has_number = false;
        let mut has_date = false;
        for outcome in outcomes {
            if let ChunkOutcome::Numbers(numbers) = outcome {
                has_number |= numbers.has_number;
                has_date |= numbers.has_date;
            }
        }
        if has_number && has_date {
            return Err(ParquetProblem::DatesAndNumbers);
        }
        let codes = self.codes.into_inner().expect("no thread panics with the lock");
        let codes: Vec<Codes> = codes.into_iter().flatten().collect();
        let order = if self.selected.source.is_key() { LabelOrder::Bytes } else { LabelOrder::Field };
        if codes.is_empty() { Ok(None) } else { SortedLabels::new(codes, order).map(Some) }
    }
}

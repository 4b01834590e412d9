//! Finds the columns that some sources name.

use std::ops::RangeInclusive;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::table_options::{HeaderLine, TableOptions};
use parquet::file::metadata::ColumnChunkMetaData;

use super::footer::ParquetFile;
use super::problem::{ParquetError, ParquetProblem, Refusal};
use super::value_type::ValueType;
use crate::files::Quoted;
use crate::names::{ColumnIndex, ColumnNames};

/// A column to read. A matrix has one for each of its columns, and any other source has one.
pub(super) struct SelectedColumn<'a> {
    pub(super) source: &'a FileSource,
    pub(super) source_index: usize,
    name: Quoted,
    pub(super) value_type: ValueType,
    /// There is at least one.
    pub(super) chunks: Vec<&'a ColumnChunkMetaData>,
}

impl SelectedColumn<'_> {
    pub(super) fn error(&self, refusal: impl Into<Refusal>) -> ParquetError {
        let error = ParquetError::of_file(&self.source.path, refusal);
        ParquetError { source_index: self.source_index, column: Some(self.name.clone()), ..error }
    }
}

/// The file must have rows.
pub(super) fn select<'a>(
    file: &'a ParquetFile,
    sources: &[&'a FileSource],
) -> Result<Vec<SelectedColumn<'a>>, ParquetError> {
    let names = file.names();
    let index = ColumnIndex::new(&names);
    let mut selected = Vec::new();
    for (source_index, &source) in sources.iter().enumerate() {
        let error = |column, problem| ParquetError {
            source_index,
            column,
            ..ParquetError::of_file(&source.path, problem)
        };
        for position in positions(source, &names, &index).map_err(|problem| error(None, problem))? {
            let name = Quoted::new(&names[position]);
            let of_column = |problem| error(Some(name.clone()), problem);
            // Row numbers would pass for data.
            if source.matrix_columns().is_some() && names[position].starts_with("__index_level_") {
                return Err(of_column(ParquetProblem::PandasIndex));
            }
            let chunks = file.chunks(position).map_err(of_column)?;
            let value_type = ValueType::of(chunks[0].column_descr()).map_err(of_column)?;
            selected.push(SelectedColumn { source, source_index, name, value_type, chunks });
        }
    }
    Ok(selected)
}

fn positions(
    source: &FileSource,
    names: &[String],
    index: &ColumnIndex,
) -> Result<RangeInclusive<usize>, ParquetProblem> {
    if let Some(option) = csv_option(&source.options) {
        return Err(ParquetProblem::CsvOption(option));
    }
    let Some(range) = source.matrix_columns() else {
        let wanted = source.column.as_deref();
        let wanted = wanted.ok_or_else(|| ParquetProblem::NoColumnGiven(ColumnNames::new(names)))?;
        let position = index.position_for(source, wanted)?;
        return Ok(position..=position);
    };
    let first = range.from.as_deref().map_or(Ok(0), |name| index.position(name))?;
    let last = match &range.to {
        Some(name) => index.position(name)?,
        None => names.len().checked_sub(1).ok_or(ParquetProblem::NoRows)?,
    };
    if first > last {
        return Err(ParquetProblem::BackwardRange {
            from: Quoted::new(&names[first]),
            to: Quoted::new(&names[last]),
        });
    }
    Ok(first..=last)
}

/// The first of the given options that says how a CSV file is written.
fn csv_option(options: &TableOptions) -> Option<&'static str> {
    let TableOptions { missing: _, separator, decimal, comment, blank_rows, header } = options;
    let options = [
        ("separator", separator.is_some()),
        ("decimal", decimal.is_some()),
        ("comment", comment.is_some()),
        ("blank_rows", blank_rows.is_some()),
        ("header", *header != HeaderLine::Found),
    ];
    options.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
}

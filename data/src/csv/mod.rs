//! CSV as people save it.
//!
//! `top` splits the first rows under each possible separator, and `header` picks one of them for each source.
//! `pass` hands the `blocks` below it to several threads, where `scan` takes their `rows` into `numbers` and
//! `keys`. `matrix` finds the header for a range of columns.

mod blocks;
mod cell;
mod header;
mod keys;
mod learned;
mod marks;
mod matrix;
mod numbers;
mod pass;
mod problem;
mod row_signs;
mod rows;
mod scan;
mod spellings;
#[cfg(test)]
mod tests;
mod text;
mod top;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::table_options::{HeaderLine, TableOptions};
use rustc_hash::FxHashMap;

pub(crate) use self::cell::is_gap;
use self::header::Header;
use self::pass::Pace;
pub(crate) use self::problem::TableError;
use self::problem::{Refusal, TableProblem};
pub use self::problem::{Warning, WarningKind};
use self::top::Top;
use crate::column::Column;
use crate::context::ReadContext;
use crate::files::Quoted;

/// Sources whose options give them the same rows, so that one pass serves them all. A matrix has a pass to itself,
/// in which it stands once for each of its columns.
#[derive(Default)]
struct TablePass<'a> {
    sources: Vec<&'a FileSource>,
    /// The index of each source among all those of the file.
    indices: Vec<usize>,
}

/// Reads sources that are all of one file, and adds what is doubtful in it to `warnings`.
pub(crate) fn read(
    sources: &[&FileSource],
    context: ReadContext,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Column>, TableError> {
    read_in_blocks(sources, context, blocks::BLOCK_BYTES, warnings)
}

fn read_in_blocks(
    sources: &[&FileSource],
    context: ReadContext,
    block_bytes: usize,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Column>, TableError> {
    let mut passes = divide_into_passes(sources);
    let pace = Pace { context, block_bytes, passes: passes.len() as u64 };
    let mut headers = Vec::new();
    for pass in &mut passes {
        headers.push(pass.find_header().map_err(|refusal| pass.error(refusal, None))?);
    }
    check_headers_agree(&passes, &headers)?;

    let mut columns = vec![None; sources.len()];
    for (pass, header) in passes.iter().zip(&headers) {
        let scanned =
            pass::read(&pass.sources, header, pace).map_err(|refusal| pass.error(refusal, Some(header)))?;
        if pass.sources[0].matrix_columns().is_some() {
            let matrix = Column::side_by_side(&scanned.columns);
            columns[pass.indices[0]] =
                Some(matrix.map_err(|_| pass.error(TableProblem::OutOfMemory.into(), None))?);
        } else {
            for (&index, column) in pass.indices.iter().zip(scanned.columns) {
                columns[index] = Some(column);
            }
        }
        for warning in scanned.warnings {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    Ok(columns.into_iter().map(|column| column.expect("each source is in a pass")).collect())
}

/// The names in the file's likeliest header. Only the top of the file is read.
pub(crate) fn column_names(source: &FileSource) -> Result<Vec<String>, TableError> {
    let pass = TablePass { sources: vec![source], indices: vec![0] };
    let top = Top::read(&source.path, &source.options).map_err(|refusal| pass.error(refusal, None))?;
    if top.is_binary {
        return Err(pass.error(TableProblem::Binary.into(), None));
    }
    Ok(top.wordiest_row().cells.iter().filter(|name| !name.is_empty()).cloned().collect())
}

fn divide_into_passes<'a>(sources: &[&'a FileSource]) -> Vec<TablePass<'a>> {
    let mut by_options: FxHashMap<TableOptions, TablePass> = FxHashMap::default();
    let mut passes = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        if source.matrix_columns().is_some() {
            passes.push(TablePass { sources: vec![source], indices: vec![index] });
            continue;
        }
        let pass = by_options.entry(source.options.without_missing()).or_default();
        pass.sources.push(source);
        pass.indices.push(index);
    }
    passes.extend(by_options.into_values());
    passes.sort_by_key(|pass| pass.indices[0]);
    passes
}

/// Headers may differ only if the program has given the line of each.
fn check_headers_agree(passes: &[TablePass], headers: &[Header]) -> Result<(), TableError> {
    let Some(found) = passes.iter().position(|pass| pass.sources[0].options.header == HeaderLine::Found)
    else {
        return Ok(());
    };
    for (pass, header) in passes.iter().zip(headers) {
        if header.end != headers[found].end {
            let problem = header::disagreement(pass.sources[0], passes[found].sources[0]);
            return Err(pass.error(problem.into(), None));
        }
    }
    Ok(())
}

impl TablePass<'_> {
    /// Finds the header. That gives a matrix its width, so its source is then repeated for each column.
    fn find_header(&mut self) -> Result<Header, Refusal> {
        let source = self.sources[0];
        let Some(range) = source.matrix_columns() else { return Header::find(&self.sources) };
        let header = matrix::find_header(source, range)?;
        self.sources = vec![source; header.positions.len()];
        self.indices = vec![self.indices[0]; header.positions.len()];
        Ok(header)
    }

    /// Names the place of a refusal. `header` is this pass's, if it has been found.
    fn error(&self, refusal: Refusal, header: Option<&Header>) -> TableError {
        let Refusal { problem, row, source } = refusal;
        let path = &self.sources[0].path;
        let line = row.and_then(|offset| text::line_at(path, offset).ok());
        let column = source.and_then(|source| match header {
            Some(header) => Some(&header.names[header.positions[source]]),
            None => self.sources[source].column.as_ref(),
        });
        TableError {
            source_index: self.indices[source.unwrap_or(0)],
            path: path.clone(),
            line,
            column: column.map(|name| Quoted::new(name)),
            problem: Box::new(problem),
        }
    }
}

/// Appends an element, and refuses the table where `Vec::push` would abort for lack of memory.
#[inline]
fn push<T>(elements: &mut Vec<T>, element: T) -> Result<(), TableProblem> {
    if elements.len() == elements.capacity() {
        elements.try_reserve(1).map_err(|_| TableProblem::OutOfMemory)?;
    }
    elements.push(element);
    Ok(())
}

//! CSV as people save it.
//!
//! `top` splits the first rows under each possible separator, `header` picks one of them for each source, and
//! `scan` streams the rows below it into `numbers` and `keys`.

mod header;
mod keys;
mod numbers;
mod problem;
mod rows;
mod scan;
mod text;
mod top;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::table_options::{HeaderLine, TableOptions};
use rustc_hash::FxHashMap;

use self::header::Header;
use self::problem::{Problem, Refusal};
pub use self::problem::{Warning, WarningKind};
use crate::files::quoted;
use crate::{Column, ReadError, shown};

/// Sources whose options give them the same rows, so that one pass serves them all.
#[derive(Default)]
struct Pass<'a> {
    sources: Vec<&'a FileSource>,
    /// The index of each source among all those of the file.
    indices: Vec<usize>,
}

/// Reads sources that are all of one file, and adds what is doubtful in it to `warnings`.
pub(super) fn read(sources: &[&FileSource], warnings: &mut Vec<Warning>) -> Result<Vec<Column>, ReadError> {
    let passes = divide_into_passes(sources);
    let mut headers = Vec::new();
    for pass in &passes {
        headers.push(Header::find(&pass.sources).map_err(|refusal| pass.error(refusal, None))?);
    }
    check_headers_agree(&passes, &headers)?;

    let mut columns = vec![None; sources.len()];
    for (pass, header) in passes.iter().zip(&headers) {
        let (of_pass, doubts) =
            scan::read(&pass.sources, header).map_err(|refusal| pass.error(refusal, Some(header)))?;
        for (&index, column) in pass.indices.iter().zip(of_pass) {
            columns[index] = Some(column);
        }
        for warning in doubts {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    Ok(columns.into_iter().map(|column| column.expect("each source is in a pass")).collect())
}

fn divide_into_passes<'a>(sources: &[&'a FileSource]) -> Vec<Pass<'a>> {
    let mut by_options: FxHashMap<TableOptions, Pass> = FxHashMap::default();
    for (index, source) in sources.iter().enumerate() {
        let pass = by_options.entry(source.options.without_missing()).or_default();
        pass.sources.push(source);
        pass.indices.push(index);
    }
    let mut passes: Vec<Pass> = by_options.into_values().collect();
    passes.sort_by_key(|pass| pass.indices[0]);
    passes
}

/// Headers may differ only if the program has given the line of each.
fn check_headers_agree(passes: &[Pass], headers: &[Header]) -> Result<(), ReadError> {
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

impl Pass<'_> {
    /// Rows are numbered as the file's lines are, which is what an editor or a spreadsheet shows.
    fn error(&self, refusal: Refusal, header: Option<&Header>) -> ReadError {
        let Refusal { problem, row, source } = refusal;
        let path = &self.sources[0].path;
        let line = row.and_then(|offset| text::line_at(path, offset).ok());
        let column = source.and_then(|source| match header {
            Some(header) => Some(&header.names[header.positions[source]]),
            None => self.sources[source].column.as_ref(),
        });
        let place = match (line, column) {
            (Some(line), Some(column)) => format!("{}, row {line}, column {}", shown(path), quoted(column)),
            (Some(line), None) => format!("{}, row {line}", shown(path)),
            (None, _) => format!("cannot read {}", shown(path)),
        };
        ReadError { source: self.indices[source.unwrap_or(0)], message: format!("{place}: {problem}") }
    }
}

#[inline]
fn push<T>(elements: &mut Vec<T>, element: T) -> Result<(), Problem> {
    elements.try_reserve(1).map_err(|_| Problem::OutOfMemory)?;
    elements.push(element);
    Ok(())
}

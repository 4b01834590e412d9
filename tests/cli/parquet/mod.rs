//! Reading Parquet files. `tests/parquet_writers.py` reads those of other programs.

mod refusals;
mod values;
mod writing;

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_data::{Column, ReadContext};
use parquet::file::properties::WriterProperties;

use crate::harness::Project;

/// A file with this schema of one column, as the crate writes it by default.
fn one_column(field: &str, cells: &str) -> Vec<u8> {
    writing::file(field, &[cells], usize::MAX / 2, WriterProperties::builder())
}

fn saved(file: &[u8]) -> Project {
    Project::new().with("t.parquet", file)
}

fn source(project: &Project, column: &str, read_as: ReadAs, missing: Option<f64>) -> FileSource {
    let mut source = FileSource { read_as, ..FileSource::new(project.path("t.parquet"), Some(column)) };
    source.options.missing = missing.map(f64::to_bits);
    source
}

/// A refusal is given as its message, without the file's scratch folder.
fn read_all(sources: &[FileSource], context: ReadContext) -> Result<Vec<Column>, String> {
    let reading = lanekeeper_data::read(sources, context)
        .map_err(|error| error.to_string().replace(sources[0].path.to_str().unwrap(), "t.parquet"))?;
    Ok(reading.columns.into_iter().map(|(column, _)| column).collect())
}

fn read_x(file: &[u8], read_as: ReadAs, missing: Option<f64>) -> Result<Column, String> {
    let project = saved(file);
    Ok(read_all(&[source(&project, "x", read_as, missing)], ReadContext::default())?.remove(0))
}

/// The label of each row, with `|` between them.
fn labels_of_rows(key: &Column) -> String {
    let labels = key.key_texts().unwrap();
    key.iter().map(|&group| labels[group as usize].as_str()).collect::<Vec<_>>().join("|")
}

fn cells(rows: usize, cell: impl Fn(usize) -> String) -> String {
    (0..rows).map(cell).collect::<Vec<_>>().join("|")
}

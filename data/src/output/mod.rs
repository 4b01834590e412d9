//! Writes a run's outputs as one `.npy` file, one CSV or Parquet file, or a folder of `.npy` files.

mod columns;
mod csv;
mod parquet;

use std::io::{self, Write};
use std::path::{Path, PathBuf, is_separator};

use self::columns::OutputTable;
pub use self::columns::{Named, column_name};
use crate::files::{as_clause, has_extension};
use crate::{atomic, mapping, npy};

/// What a path to write outputs to stands for.
pub enum Destination {
    /// A `.npy` file, for a single output.
    Array,
    /// A CSV file, with the columns of each output.
    Csv,
    /// A Parquet file, with the same columns.
    Parquet,
    /// A folder, with a `.npy` file for each output.
    Folder,
}

/// Outputs could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {problem}", path.display())]
pub struct WriteError {
    path: PathBuf,
    problem: WriteProblem,
}

impl WriteError {
    fn new(path: &Path, problem: impl Into<WriteProblem>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }
}

#[derive(Debug, thiserror::Error)]
enum WriteProblem {
    #[error("{}", as_clause(.0))]
    Io(#[from] io::Error),
    #[error("two outputs are named `{0}`")]
    RepeatedName(String),
    #[error("{} is not a folder", .0.display())]
    NotAFolder(PathBuf),
    #[error("there is no folder {}", .0.display())]
    NoFolder(PathBuf),
    #[error("the file is read-only")]
    ReadOnly,
    #[error("it holds one output, and there are {outputs}; name a folder, a .csv file or a .parquet file")]
    NotOneOutput { outputs: usize },
    #[error("name a .npy, .csv or .parquet file, or a folder with `/` at its end")]
    UnknownExtension,
}

/// Writes the outputs in the format that `path` stands for. Each file is replaced atomically.
pub fn write(path: &Path, outputs: &[Named]) -> Result<(), WriteError> {
    let _span = tracing::debug_span!("write_outputs", ?path).entered();
    match destination(path, outputs.len())? {
        Destination::Array => replace(path, |out| npy::write(out, outputs[0].elements, outputs[0].width)),
        Destination::Csv => replace(path, |out| csv::write(out, &OutputTable::new(outputs))),
        Destination::Parquet => replace(path, |out| parquet::write(out, &OutputTable::new(outputs))),
        Destination::Folder => write_folder(path, outputs),
    }
}

fn write_folder(folder: &Path, outputs: &[Named]) -> Result<(), WriteError> {
    let mut names: Vec<&str> = outputs.iter().map(|output| output.name).collect();
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(WriteError::new(folder, WriteProblem::RepeatedName(pair[0].to_owned())));
    }
    std::fs::create_dir_all(folder).map_err(|error| WriteError::new(folder, error))?;
    for output in outputs {
        replace(&array_path(folder, output.name), |out| npy::write(out, output.elements, output.width))?;
    }
    Ok(())
}

/// The file for one output in a folder of outputs.
pub fn array_path(folder: &Path, output: &str) -> PathBuf {
    folder.join(format!("{output}.npy"))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), WriteError> {
    let replaced = atomic::replace(path, |out| {
        write(out)?;
        // An output may be a mapped input itself, which is then read until this moment.
        mapping::check_unchanged().map_err(io::Error::other)
    });
    replaced.map_err(|error| WriteError::new(path, error))
}

/// What `path` stands for. It refuses what [`write()`] would, as far as that is known before the run.
pub fn destination(path: &Path, outputs: usize) -> Result<Destination, WriteError> {
    let refuse = |problem: WriteProblem| Err(WriteError::new(path, problem));
    if path.is_dir() {
        return Ok(Destination::Folder);
    }
    if path.extension().is_none() || path.to_string_lossy().ends_with(is_separator) {
        let without_trailing_separator = path.components().as_path();
        return match without_trailing_separator.ancestors().find(|ancestor| ancestor.exists()) {
            Some(file) if !file.is_dir() => refuse(WriteProblem::NotAFolder(file.to_owned())),
            _ => Ok(Destination::Folder),
        };
    }
    if let Some(folder) = path.parent()
        && folder != Path::new("")
        && !folder.is_dir()
    {
        return refuse(WriteProblem::NoFolder(folder.to_owned()));
    }
    if path.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return refuse(WriteProblem::ReadOnly);
    }
    if has_extension(path, "csv") {
        Ok(Destination::Csv)
    } else if has_extension(path, "parquet") {
        Ok(Destination::Parquet)
    } else if !has_extension(path, "npy") {
        refuse(WriteProblem::UnknownExtension)
    } else if outputs != 1 {
        refuse(WriteProblem::NotOneOutput { outputs })
    } else {
        Ok(Destination::Array)
    }
}

//! Writes a run's outputs as one `.npy` file, one CSV file, or a folder of `.npy` files.

use std::io::{self, Write};
use std::path::{Path, PathBuf, is_separator};

use crate::files::{as_clause, has_extension};
use crate::{atomic, mapping, npy};

/// One output to write.
pub struct Named<'a> {
    pub name: &'a str,
    /// A matrix has its elements row by row.
    pub elements: &'a [f64],
    pub width: usize,
    /// If the output has one row for each group of a text key, this is the key's header and its texts.
    pub key: Option<(&'a str, &'a [String])>,
}

/// What a path to write outputs to stands for.
pub enum Destination {
    /// A `.npy` file, for a single output.
    Array,
    /// A CSV file, with the columns of each output.
    Table,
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
    #[error("it holds one output, and there are {outputs}; name a folder or a .csv file")]
    NotOneOutput { outputs: usize },
    #[error("name a .npy file, a .csv file, or a folder with `/` at its end")]
    UnknownExtension,
}

/// Writes the outputs in the format that `path` stands for. Each file is replaced atomically.
pub fn write(path: &Path, outputs: &[Named]) -> Result<(), WriteError> {
    let _span = tracing::debug_span!("write_outputs", ?path).entered();
    match destination(path, outputs.len())? {
        Destination::Array => replace(path, |out| npy::write(out, outputs[0].elements, outputs[0].width)),
        Destination::Table => replace(path, |out| write_table(out, outputs)),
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
        Ok(Destination::Table)
    } else if !has_extension(path, "npy") {
        refuse(WriteProblem::UnknownExtension)
    } else if outputs != 1 {
        refuse(WriteProblem::NotOneOutput { outputs })
    } else {
        Ok(Destination::Array)
    }
}

/// Keys come first. A column that is shorter than the longest ends in empty cells.
fn write_table(out: &mut dyn Write, outputs: &[Named]) -> io::Result<()> {
    let mut keys: Vec<(&str, &[String])> = Vec::new();
    for key in outputs.iter().filter_map(|output| output.key) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let separator = |column: usize| if column == 0 { "" } else { "," };
    let key_headers = keys.iter().map(|&(header, _)| header.to_owned());
    for (column, header) in key_headers.chain(outputs.iter().flat_map(column_headers)).enumerate() {
        write!(out, "{}{}", separator(column), text_cell(&header, column))?;
    }
    writeln!(out)?;
    let rows = outputs.iter().map(|output| output.elements.len() / output.width).max().unwrap_or(0);
    for row in 0..rows {
        for (column, (_, labels)) in keys.iter().enumerate() {
            let label = labels.get(row).map_or("", String::as_str);
            write!(out, "{}{}", separator(column), text_cell(label, column))?;
        }
        let mut column = keys.len();
        for output in outputs {
            for index in row * output.width..(row + 1) * output.width {
                out.write_all(separator(column).as_bytes())?;
                column += 1;
                if let Some(value) = output.elements.get(index) {
                    // These are the shortest digits that read back to the same bits. A whole number keeps its
                    // `.0`, or a reader that guesses types from the first rows would round the later ones.
                    write!(out, "{value:?}")?;
                }
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// A matrix `m` has the headers `m.0`, `m.1` and so on. No field starts with a digit, so no output has such a name.
fn column_headers(output: &Named) -> Vec<String> {
    if output.width == 1 {
        return vec![output.name.to_owned()];
    }
    (0..output.width).map(|column| format!("{}.{column}", output.name)).collect()
}

/// Besides a comma, these end a cell in some spreadsheet's settings.
const OTHER_SEPARATORS: [char; 5] = [';', '\t', '|', '\r', '\n'];

/// A cell that no spreadsheet runs as a formula, whichever separator it splits at.
fn text_cell(text: &str, column: usize) -> String {
    // A quote counts only at the start of a cell. For a spreadsheet that does not split at commas, that is
    // so in the first column alone, and in the others each piece of the text may become a cell.
    let cell: String = if column == 0 {
        escape_formula(text)
    } else {
        text.split_inclusive(OTHER_SEPARATORS).map(escape_formula).collect()
    };
    if cell.contains([',', '"']) || cell.contains(OTHER_SEPARATORS) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(text: &str) -> String {
    let start = text.trim_start_matches(|character: char| character.is_whitespace() || character == '"');
    let is_formula =
        start.starts_with(['=', '+', '-', '@']) && start.len() > 1 && start.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

//! Writes a run's outputs as one `.npy` file, one CSV file, or a folder of `.npy` files.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf, is_separator};

use crate::files::{as_clause, has_extension};
use crate::{atomic, mapping, npy};

pub struct Named<'a> {
    pub name: &'a str,
    pub elements: &'a [f64],
    /// For one element a group of a text key: the key's header, and its texts.
    pub key: Option<(&'a str, &'a [String])>,
}

pub enum Destination {
    Array,
    Table,
    Folder,
}

/// Each file is replaced atomically.
pub fn write(path: &Path, outputs: &[Named]) -> Result<(), String> {
    let write_array = |path: &Path, output: &Named| {
        replace(path, |out| npy::write(out, output.elements)).map_err(|error| cannot_write(path, error))
    };
    match destination(path, outputs.len())? {
        Destination::Array => write_array(path, &outputs[0]),
        Destination::Table => {
            replace(path, |out| write_table(out, outputs)).map_err(|error| cannot_write(path, error))
        }
        Destination::Folder => {
            let mut names: Vec<&str> = outputs.iter().map(|output| output.name).collect();
            names.sort_unstable();
            if let Some([name, _]) = names.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(cannot_write(path, format_args!("two outputs are named `{name}`")));
            }
            std::fs::create_dir_all(path).map_err(|error| cannot_write(path, error))?;
            outputs.iter().try_for_each(|output| write_array(&array_path(path, output.name), output))
        }
    }
}

/// The file for one output in a folder of outputs.
pub fn array_path(folder: &Path, output: &str) -> PathBuf {
    folder.join(format!("{output}.npy"))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    atomic::replace(path, |out| {
        write(out)?;
        // An output may be a mapped input itself, which is then read until this moment.
        mapping::check_unchanged().map_err(io::Error::other)
    })
}

/// What `path` stands for. It refuses what [`write`] would, as far as that is known before the run.
pub fn destination(path: &Path, outputs: usize) -> Result<Destination, String> {
    let refuse = |cause: &str| Err(cannot_write(path, cause));
    if path.is_dir() {
        return Ok(Destination::Folder);
    }
    if path.extension().is_none() || path.to_string_lossy().ends_with(is_separator) {
        return match path.components().as_path().ancestors().find(|ancestor| ancestor.exists()) {
            Some(file) if !file.is_dir() => refuse(&format!("{} is not a folder", file.display())),
            _ => Ok(Destination::Folder),
        };
    }
    if let Some(folder) = path.parent().filter(|folder| *folder != Path::new("") && !folder.is_dir()) {
        return refuse(&format!("there is no folder {}", folder.display()));
    }
    if path.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return refuse("the file is read-only");
    }
    match (has_extension(path, "csv"), has_extension(path, "npy")) {
        (true, _) => Ok(Destination::Table),
        (_, true) if outputs == 1 => Ok(Destination::Array),
        (_, true) => {
            refuse(&format!("it holds one output, and there are {outputs}; name a folder or a .csv file"))
        }
        _ => refuse("name a .npy file, a .csv file, or a folder with `/` at its end"),
    }
}

fn cannot_write(path: &Path, cause: impl Display) -> String {
    format!("cannot write {}: {}", path.display(), as_clause(cause))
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
    let headers = keys.iter().map(|key| key.0).chain(outputs.iter().map(|output| output.name));
    for (column, header) in headers.enumerate() {
        write!(out, "{}{}", separator(column), text_cell(header, column))?;
    }
    writeln!(out)?;
    for row in 0..outputs.iter().map(|output| output.elements.len()).max().unwrap_or(0) {
        for (column, (_, labels)) in keys.iter().enumerate() {
            let label = labels.get(row).map_or("", String::as_str);
            write!(out, "{}{}", separator(column), text_cell(label, column))?;
        }
        for (column, output) in (keys.len()..).zip(outputs) {
            out.write_all(separator(column).as_bytes())?;
            if let Some(value) = output.elements.get(row) {
                // These are the shortest digits that read back to the same bits. A whole number keeps its
                // `.0`, or a reader that guesses types from the first rows would round the later ones.
                write!(out, "{value:?}")?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Besides a comma, these end a cell in some spreadsheet's settings.
const OTHER_SEPARATORS: [char; 5] = [';', '\t', '|', '\r', '\n'];

/// A cell that no spreadsheet runs as a formula, whichever separator it splits at.
fn text_cell(text: &str, column: usize) -> String {
    // A quote counts only at the start of a cell. For a spreadsheet that does not split at commas, that is
    // so in the first column alone, and in the others each piece of the text may become a cell.
    let cell: String =
        if column == 0 { inert(text) } else { text.split_inclusive(OTHER_SEPARATORS).map(inert).collect() };
    if cell.contains([',', '"']) || cell.contains(OTHER_SEPARATORS) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn inert(text: &str) -> String {
    let start = text.trim_start_matches(|character: char| character.is_whitespace() || character == '"');
    let is_formula =
        start.starts_with(['=', '+', '-', '@']) && start.len() > 1 && start.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

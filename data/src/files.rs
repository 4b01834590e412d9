//! Opening data files, and naming them and their contents in messages.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::Path;

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Looks before it opens, because opening a named pipe waits for a writer.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()? {
        found if found.is_dir() => Err(io::Error::other("it is a folder")),
        found if !found.is_file() => Err(io::Error::other("it is a pipe or a device, not a regular file")),
        found if found.len() == 0 => Err(io::Error::other("it is empty")),
        _ => File::open(path),
    }
}

/// A path for a message: from the working folder if it lies there, since a program's own path is absolute.
pub fn shown(path: &Path) -> impl Display {
    let inside = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    inside.filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(path).display()
}

pub(crate) fn cannot_read(path: &Path, cause: impl Display) -> String {
    format!("cannot read {}: {}", shown(path), as_clause(cause))
}

/// The system's words for an error start with a capital and end with a number.
pub(crate) fn as_clause(cause: impl Display) -> String {
    let cause = cause.to_string();
    cause.split_once(" (os error").map_or_else(|| cause.clone(), |(words, _)| words.to_lowercase())
}

/// Text from a file, short enough for a message and safe for a terminal.
pub(crate) fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 40;
    let shown: String =
        text.chars().take(MAX_CHARACTERS).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(MAX_CHARACTERS).is_some() { "…" } else { "" })
}

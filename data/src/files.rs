//! Opening data files, and naming them and their contents in messages.

use std::fmt::{self, Display, Write};
use std::fs::File;
use std::io;
use std::path::Path;

/// Why a path that exists cannot hold data.
#[derive(Debug, thiserror::Error)]
enum NotData {
    #[error("it is a folder")]
    Folder,
    #[error("it is a pipe or a device, not a regular file")]
    Special,
    #[error("it is empty")]
    Empty,
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Opens a regular file that is not empty. It looks first, because opening a named pipe waits for a writer.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::other(NotData::Folder));
    }
    if !metadata.is_file() {
        return Err(io::Error::other(NotData::Special));
    }
    if metadata.len() == 0 {
        return Err(io::Error::other(NotData::Empty));
    }
    File::open(path)
}

/// A path for a message: from the working folder if it lies there, since a program's own path is absolute.
pub fn shown(path: &Path) -> impl Display {
    if let Ok(working_folder) = std::env::current_dir()
        && let Ok(inside) = path.strip_prefix(working_folder)
        && !inside.as_os_str().is_empty()
    {
        return inside.display();
    }
    path.display()
}

/// An error's words, fit to end a sentence. The system's own start with a capital and end with a number.
pub(crate) fn as_clause(error: &io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((words, _number)) => words.to_lowercase(),
        None => text,
    }
}

/// Text from a file, as an error keeps it. It displays in backquotes, cut short and safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Quoted {
    start: Box<str>,
    is_cut_short: bool,
}

impl Quoted {
    pub(crate) fn new(text: &str) -> Self {
        const MAX_CHARACTERS: usize = 40;
        let mut characters = text.chars();
        let start = characters.by_ref().take(MAX_CHARACTERS).collect();
        Self { start, is_cut_short: characters.next().is_some() }
    }
}

impl Display for Quoted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}", self.start.replace(char::is_control, "\u{fffd}"))?;
        if self.is_cut_short {
            formatter.write_char('…')?;
        }
        formatter.write_char('`')
    }
}

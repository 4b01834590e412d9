//! Keeps a command from writing over the files that it reads, or over a header that someone wrote by hand.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lanekeeper_analysis::with_imports;
use lanekeeper_backend::Argument;
use lanekeeper_plan::entry::Entry;

use crate::console::reason;
use crate::inputs::Inputs;

/// Every release puts these words on the first line of a header.
const HEADER_MARK: &str = ", lowered by Lanekeeper. Edit the source and lower it again.";
/// The first line holds a function's name and a file's, so this is ample.
const MAX_FIRST_LINE_BYTES: u64 = 1 << 20;

/// A file that a command refuses to write.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OverwriteError {
    #[error("cannot write {}: it is {}; name another file", path.display(), role.description())]
    Protected { path: PathBuf, role: FileRole },
    #[error("{} is a program's name; lowered code would replace it", path.display())]
    NamedAsProgram { path: PathBuf },
    #[error(
        "cannot write the header {}: `lane` did not write the file that is there; move it, or give `-o` another name",
        path.display()
    )]
    ForeignHeader { path: PathBuf },
    #[error(
        "cannot write the header {}: the file that is there cannot be read ({}); move it, or give `-o` another name",
        path.display(),
        reason(error)
    )]
    UnreadableHeader { path: PathBuf, error: io::Error },
}

/// The program, its imports, and the data files that the entry or its arguments name.
pub(crate) struct ProtectedFiles(Vec<(PathBuf, FileRole)>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FileRole {
    Program,
    Import,
    Table,
    Array,
}

impl FileRole {
    fn description(self) -> &'static str {
        match self {
            Self::Program => "the program itself",
            Self::Import => "a file that the program imports",
            Self::Table | Self::Array => "an input of the program",
        }
    }
}

impl ProtectedFiles {
    pub(crate) fn new(
        inputs: &Inputs,
        program: lanekeeper_analysis::File,
        entry: &Entry,
        arguments: &[Argument],
    ) -> Self {
        let mut files = Vec::new();
        for file in with_imports(&inputs.db, program) {
            let role = if file == program { FileRole::Program } else { FileRole::Import };
            files.push((file.path(&inputs.db).clone(), role));
        }
        for source in entry.checked.graph.files.iter().chain(arguments.iter().filter_map(Argument::file)) {
            let role = if lanekeeper_data::is_table(source) { FileRole::Table } else { FileRole::Array };
            files.push((source.path.clone(), role));
        }
        Self(files)
    }

    /// Refuses a path that leads to one of the files, however it is spelt.
    pub(crate) fn check(&self, destination: &Path) -> Result<(), OverwriteError> {
        refuse(destination, self.roles_of(destination).next())
    }

    /// Checks the path of a `.npy` file. It may replace an array, since that is how a program keeps a checkpoint.
    pub(crate) fn check_array(&self, destination: &Path) -> Result<(), OverwriteError> {
        refuse(destination, self.roles_of(destination).find(|&role| role != FileRole::Array))
    }

    fn roles_of(&self, destination: &Path) -> impl Iterator<Item = FileRole> {
        self.0.iter().filter(move |(path, _)| is_same_file(destination, path)).map(|&(_, role)| role)
    }
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    // The comparison opens both, and opening a named pipe waits for a writer.
    first.is_file() && second.is_file() && same_file::is_same_file(first, second).unwrap_or(false)
}

fn refuse(destination: &Path, role: Option<FileRole>) -> Result<(), OverwriteError> {
    match role {
        Some(role) => Err(OverwriteError::Protected { path: destination.to_owned(), role }),
        None => Ok(()),
    }
}

/// The user names only the `.c` file, so the header beside it is replaced only if nothing would be lost.
pub(crate) fn check_header(path: &Path) -> Result<(), OverwriteError> {
    match is_replaceable_header(path) {
        Ok(true) => Ok(()),
        Ok(false) => Err(OverwriteError::ForeignHeader { path: path.to_owned() }),
        Err(error) => Err(OverwriteError::UnreadableHeader { path: path.to_owned(), error }),
    }
}

fn is_replaceable_header(path: &Path) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(!path.exists());
    }
    let mut start = Vec::new();
    File::open(path)?.take(MAX_FIRST_LINE_BYTES).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).lines().next().is_none_or(|line| line.contains(HEADER_MARK)))
}

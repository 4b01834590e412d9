//! Finds the programs under a folder.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::console::{Console, reason};

/// What a command does with the files that it finds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Read,
    /// Files that a package manager or a build tool put there are not the user's to change.
    Rewrite,
}

/// Leaves out hidden names, which covers editors' lock files, and does not follow links to folders.
pub(crate) fn lane_files_under(folder: &Path, purpose: Purpose, console: &mut Console) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| purpose == Purpose::Read || !belongs_to_a_tool(entry))
        .build();
    let mut files = Vec::new();
    let errors_before = console.errors().len();
    for entry in walk {
        match entry.map(DirEntry::into_path) {
            Ok(path) if path.extension().is_some_and(|extension| extension == "lane") && !path.is_dir() => {
                files.push(path)
            }
            Ok(_) => {}
            Err(error) => report(&error, folder, console),
        }
    }
    // A mistyped folder must not pass for a clean one.
    if files.is_empty() && console.errors().len() == errors_before {
        console.error(format_args!("there are no .lane files under {}", folder.display()));
    }
    files
}

/// Whether this is a folder of installed packages, a Python or conda environment, or a cache such as Cargo's `target`.
fn belongs_to_a_tool(entry: &DirEntry) -> bool {
    const NAMES: [&str; 2] = ["node_modules", "site-packages"];
    const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (NAMES.iter().any(|name| entry.file_name() == *name)
            || MARKERS.iter().any(|marker| entry.path().join(marker).exists()))
}

fn report(error: &ignore::Error, place: &Path, console: &mut Console) {
    if let ignore::Error::WithPath { path, err } = error {
        return report(err, path, console);
    }
    let why = match error.io_error() {
        // The walker wraps the system's error in words of its own, which repeat the path.
        Some(wrapped) => reason(&wrapped.kind().into()),
        None => error.to_string(),
    };
    console.error(format_args!("cannot read {}: {why}", place.display()));
}

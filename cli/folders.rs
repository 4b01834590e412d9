//! Finds the programs under a folder.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use ignore::{DirEntry, WalkBuilder};
use lanekeeper_analysis::Language;
use lanekeeper_ide::{belongs_to_a_tool, read_source};
use lanekeeper_python_checker::has_contracts;

use crate::console::{Console, reason};

/// What a command does with the files that it finds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Read,
    /// Files that a package manager or a build tool put there are not the user's to change.
    Rewrite,
}

/// Which Python files a command takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PythonFiles {
    None,
    /// Of those in a folder, the readable ones that have a `# lane:` comment.
    WithContracts,
    All,
}

impl PythonFiles {
    /// The choice of a command that has the flag `--python`.
    pub(crate) fn for_flag(is_given: bool) -> Self {
        if is_given { Self::All } else { Self::WithContracts }
    }
}

/// Leaves out hidden names, which covers editors' lock files, and does not follow links to folders.
pub(crate) fn sources_under(
    folder: &Path,
    purpose: Purpose,
    python: PythonFiles,
    console: &mut Console,
) -> Vec<PathBuf> {
    let errors_before = console.errors().len();
    let mut files = lane_files_under(folder, purpose, console);
    let scripts = if python == PythonFiles::None { Vec::new() } else { python_files_under(folder) };
    let has_scripts = !scripts.is_empty();
    files.extend(
        scripts.into_iter().filter(|script| python == PythonFiles::All || is_readable_with_contracts(script)),
    );
    files.sort();

    // A mistyped folder must not pass for a clean one.
    if files.is_empty() && console.errors().len() == errors_before {
        let folder = folder.display();
        console.error(match python {
            PythonFiles::All => format!("there are no .lane or .py files under {folder}"),
            _ if has_scripts => format!(
                "there are no .lane files under {folder}, and no .py file has a `# lane:` comment; \
                 --python takes them all"
            ),
            _ => format!("there are no .lane files under {folder}"),
        });
    }
    files
}

fn lane_files_under(folder: &Path, purpose: Purpose, console: &mut Console) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| purpose == Purpose::Read || !is_folder_of_a_tool(entry))
        .build();
    let mut files = Vec::new();
    for entry in walk {
        match entry.map(DirEntry::into_path) {
            Ok(path) if path.extension().is_some_and(|extension| extension == "lane") && !path.is_dir() => {
                files.push(path)
            }
            Ok(_) => {}
            Err(error) => report(&error, folder, console),
        }
    }
    files
}

/// This reports no errors, since the walk for `.lane` files passes every folder that it does.
fn python_files_under(folder: &Path) -> Vec<PathBuf> {
    let follows_repository = is_tracked_by_git(folder);
    let walk = WalkBuilder::new(folder)
        .ignore(false)
        .require_git(follows_repository)
        .parents(follows_repository)
        .git_global(follows_repository)
        .filter_entry(|entry| !is_folder_of_a_tool(entry))
        .build();
    let paths = walk.flatten().map(DirEntry::into_path);
    paths.filter(|path| Language::of_path(path) == Language::Python && !path.is_dir()).collect()
}

/// Whether the folder is in a repository that does not ignore it. To name an ignored folder is to ask for its files,
/// so the rules above it then do not count.
fn is_tracked_by_git(folder: &Path) -> bool {
    let Ok(folder) = dunce::canonicalize(folder) else { return false };
    let Some(root) = folder.ancestors().find(|above| above.join(".git").exists()) else { return false };
    let ignores_it = |above: &Path| {
        let (rules, _) = Gitignore::new(above.join(".gitignore"));
        rules.matched_path_or_any_parents(folder.strip_prefix(above).unwrap_or(&folder), true).is_ignore()
    };
    !folder.ancestors().skip(1).take_while(|above| above.starts_with(root)).any(ignores_it)
}

fn is_readable_with_contracts(script: &Path) -> bool {
    read_source(script).is_ok_and(|bytes| has_contracts(&String::from_utf8_lossy(&bytes)))
}

fn is_folder_of_a_tool(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir()) && belongs_to_a_tool(entry.path())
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

//! Finds `.lane` files on disk, within limits.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::folders::Folders;

pub(crate) const LIMITS: &str = "200,000 files and folders, or 64 MiB of `.lane` files";
const MAX_ENTRIES: usize = 200_000;
const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// The folders of version control. They hold no programs, and each marks the root of a project.
const REPOSITORY_FOLDERS: [&str; 3] = [".git", ".hg", ".jj"];

#[derive(Default)]
pub(crate) struct FoundSources {
    pub(crate) paths: Vec<PathBuf>,
    /// The folder in which a limit stopped the search.
    pub(crate) stopped_in: Option<PathBuf>,
    /// The error of the first folder that the user may not list.
    pub(crate) denied: Option<ignore::Error>,
}

/// The files that a user thinks of as the workspace, and the neighbours of the `documents` outside it.
pub(crate) fn workspace(folders: &Folders, documents: &[PathBuf]) -> FoundSources {
    let mut walks: Vec<_> = folders.roots().iter().map(|root| ordinary_walk(root, None)).collect();
    let strays = documents.iter().filter(|document| !folders.contains(document));
    let mut stray_folders: Vec<_> = strays.filter_map(|document| document.parent()).collect();
    stray_folders.sort();
    stray_folders.dedup();
    walks.extend(stray_folders.into_iter().map(|folder| ordinary_walk(folder, Some(1))));
    sources(&walks, MAX_ENTRIES, MAX_SOURCE_BYTES)
}

/// Every file that might import one of the `imported` files, also in the places that [`workspace`] skips.
pub(crate) fn possible_importers(folders: &Folders, imported: &[PathBuf]) -> FoundSources {
    let mut walks = Vec::new();
    let mut roots = folders.roots();
    for folder in imported.iter().filter(|path| !folders.contains(path)).filter_map(|path| path.parent()) {
        match folder.ancestors().find(|ancestor| is_project_root(ancestor)) {
            Some(project) => roots.push(project.to_owned()),
            None => {
                roots.push(folder.to_owned());
                walks.extend(folder.ancestors().skip(1).map(|above| thorough_walk(above, Some(1))));
            }
        }
    }
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    walks.extend(roots.iter().map(|root| thorough_walk(root, None)));
    sources(&walks, MAX_ENTRIES, MAX_SOURCE_BYTES)
}

fn is_project_root(folder: &Path) -> bool {
    REPOSITORY_FOLDERS.iter().any(|name| folder.join(name).exists())
}

/// Files that Git ignores are searched too, since they can import a file like any other.
fn walk(root: &Path, max_depth: Option<usize>) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).max_depth(max_depth);
    walk
}

/// A walk that skips links, hidden entries and the folders that tools fill.
fn ordinary_walk(root: &Path, max_depth: Option<usize>) -> WalkBuilder {
    let mut walk = walk(root, max_depth);
    walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || name == "target")
    });
    walk
}

/// A walk that follows links, and skips only the folders of version control.
fn thorough_walk(root: &Path, max_depth: Option<usize>) -> WalkBuilder {
    let mut walk = walk(root, max_depth);
    walk.follow_links(true);
    walk.filter_entry(|entry| REPOSITORY_FOLDERS.iter().all(|name| entry.file_name() != *name));
    walk
}

fn sources(walks: &[WalkBuilder], max_entries: usize, max_bytes: u64) -> FoundSources {
    let _span = tracing::debug_span!("search_disk").entered();
    let mut sources = FoundSources::default();
    let mut bytes = 0;
    for (count, entry) in walks.iter().flat_map(WalkBuilder::build).enumerate() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                tracing::debug!(%error, "the search skips an entry");
                // Any other error is a link that leads nowhere or in a circle, and that hides no file.
                if error.io_error().is_some_and(|error| error.kind() == ErrorKind::PermissionDenied) {
                    sources.denied.get_or_insert(error);
                }
                continue;
            }
        };
        if is_source(&entry) {
            bytes += entry.metadata().map_or(0, |metadata| metadata.len());
        }
        if count >= max_entries || bytes > max_bytes {
            sources.stopped_in = Some(entry.path().parent().unwrap_or(entry.path()).to_owned());
            break;
        }
        if is_source(&entry) {
            sources.paths.push(entry.into_path());
        }
    }
    sources
}

fn is_source(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_file()) && entry.path().extension() == Some("lane".as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_says_when_a_limit_stopped_it() {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
        let search = |entries, bytes| sources(&[ordinary_walk(&examples, None)], entries, bytes);
        let all = search(MAX_ENTRIES, MAX_SOURCE_BYTES);
        assert!(all.paths.len() > 1 && all.stopped_in.is_none());
        for stopped in [search(1, MAX_SOURCE_BYTES), search(MAX_ENTRIES, 1)] {
            assert!(stopped.paths.is_empty() && stopped.stopped_in.is_some());
        }
    }
}

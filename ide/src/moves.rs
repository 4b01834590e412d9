//! Keeps imports and data paths leading to the same files, when files or folders are about to move.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use lanekeeper_analysis::{Database, Edit, File};

use crate::links::{WrittenPath, data_paths, import_paths};
use crate::loader::real_path;

/// A file or a folder that is about to get another path.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    /// Follows the links that lead to each path. If the entry itself is a link, it is that link that moves.
    pub fn new(from: &Path, to: &Path) -> Option<Self> {
        let entry = |path: &Path| Some(real_path(path.parent()?).join(path.file_name()?));
        Some(Self { from: entry(from)?, to: entry(to)? })
    }
}

/// The edits to make in `file` before the moves.
pub fn edits_for_moves(db: &Database, file: File, moves: &[Move]) -> Vec<Edit> {
    let path = file.path(db);
    let moved_path = moved(path, moves);
    let (Some(folder), Some(new_folder)) = (path.parent(), moved_path.as_ref().unwrap_or(path).parent())
    else {
        return Vec::new();
    };
    let mut edits = Vec::new();
    for WrittenPath { range, path } in import_paths(db, file).into_iter().chain(data_paths(db, file)) {
        if let Some(path) = rewritten(&path, folder, new_folder, moves) {
            edits.push(Edit::replace(file, range, path.replace('\\', "\\\\").replace('"', "\\\"")));
        }
    }
    edits
}

/// Where `path` is after the moves, if one of them takes it along.
fn moved(path: &Path, moves: &[Move]) -> Option<PathBuf> {
    let innermost = moves.iter().filter(|it| path.starts_with(&it.from)).max_by_key(|it| &it.from)?;
    let inside = path.strip_prefix(&innermost.from).ok()?;
    Some(innermost.to.components().chain(inside.components()).collect())
}

/// What to write in place of `written`, in a program that goes from `folder` to `new_folder`, if it must change.
fn rewritten(written: &str, folder: &Path, new_folder: &Path, moves: &[Move]) -> Option<String> {
    let target = resolved(folder, written);
    let reached = resolved(new_folder, written);
    let real = real_path(&target);
    let new_target = match moved(&target, moves) {
        Some(new_target) => new_target,
        None => moved(&real, moves).unwrap_or_else(|| target.clone()),
    };
    // A misplaced program may be moving to where its paths are right.
    let is_mended = !target.exists() && reached.exists();
    if reached == new_target || is_mended {
        return None;
    }
    let is_absolute = Path::new(written).is_absolute();
    let relative = if is_absolute { None } else { pathdiff::diff_paths(&new_target, new_folder) };
    let keeps_dot =
        written.starts_with("./") && relative.as_ref().is_some_and(|path| !path.starts_with(".."));
    let path = relative.unwrap_or(new_target).to_str()?.replace(MAIN_SEPARATOR, "/");
    // No string can hold a line end.
    (!path.contains(['\r', '\n'])).then(|| if keeps_dot { format!("./{path}") } else { path })
}

/// The path without `.` and `..`. A link stays in it where it can, so that `data/x.csv` is still read through `data`.
fn resolved(folder: &Path, written: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in folder.join(written).components() {
        if component != Component::ParentDir {
            path.push(component);
            continue;
        }
        if path.is_symlink() {
            path = real_path(&path);
        }
        path.pop();
    }
    path
}

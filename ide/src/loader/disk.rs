//! Reading source files, and telling when they have changed.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use lanekeeper_analysis::MAX_SOURCE_BYTES;

/// What the metadata of a file or a folder said when it was read. While that stays the same, it is not read again.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileStamp {
    size: u64,
    modified: SystemTime,
}

/// Returns `None` for a file that was written just now, since a coarse clock could give its next version the same
/// time.
pub(super) fn stamp(path: &Path) -> Option<FileStamp> {
    const COARSEST_CLOCK: Duration = Duration::from_secs(2);
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    (modified.elapsed().ok()? > COARSEST_CLOCK).then_some(FileStamp { size: metadata.len(), modified })
}

/// The bytes of a regular file, up to one past the limit on source text, which is enough to refuse it.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let limit = MAX_SOURCE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether this is a folder of installed packages, a Python or conda environment, or a cache such as Cargo's `target`.
pub fn belongs_to_a_tool(folder: &Path) -> bool {
    const NAMES: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];
    const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
    NAMES.iter().any(|name| folder.ends_with(name))
        || MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// The path with its links followed, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path
        .ancestors()
        .find_map(|ancestor| Some((dunce::canonicalize(ancestor).ok()?, path.strip_prefix(ancestor).ok()?)));
    let Some((mut real, missing)) = existing else { return path };
    for component in missing.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
        }
    }
    real
}

//! Where the commands' files go: one folder for each document, under the user's cache folder.

use std::fs::{self, DirBuilder};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use lanekeeper_data::atomic;
use lanekeeper_ide::CommandOutput;
use tower_lsp::lsp_types::Url;

use super::turns::Turn;
use crate::uri;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_NAME_LENGTH: usize = 48;

#[derive(Debug, thiserror::Error)]
pub(super) enum CacheError {
    #[error("There is no cache folder: {0}.")]
    NoFolder(#[from] etcetera::HomeDirError),
    #[error("Cannot write to the cache folder {}: {error}.", folder.display())]
    Unwritable { folder: PathBuf, error: io::Error },
}

pub(super) struct StoredOutput {
    /// The file that holds the text.
    pub(super) path: PathBuf,
    /// Whether a later command had written the usual file, so that this output has another.
    pub(super) is_overtaken: bool,
}

pub(super) fn store(
    document: &Url,
    entry: &str,
    output: &CommandOutput,
    turn: &Turn,
) -> Result<StoredOutput, CacheError> {
    let folders = etcetera::choose_base_strategy()?;
    let root = folders.cache_dir().join("lanekeeper").join("generated");
    let folder = root.join(folder_name(document));
    prune(&root);
    let stem = file_stem(entry);
    let usual_file = folder.join(format!("{stem}.{}", output.ending));
    let written = turn.write_if_latest(&usual_file, || write_files(&folder, &stem, output));
    let is_overtaken = written.is_none();
    let path = written
        .unwrap_or_else(|| write_files(&folder, &format!("{stem}.older-{}", turn.number), output))
        .map_err(|error| CacheError::Unwritable { folder, error })?;
    Ok(StoredOutput { path, is_overtaken })
}

fn write_files(folder: &Path, stem: &str, output: &CommandOutput) -> io::Result<PathBuf> {
    let path = |ending: &str| folder.join(format!("{stem}.{ending}"));
    create_private(folder)?;
    if let Some(header) = &output.header {
        atomic::replace(&path("h"), |out| out.write_all(header.as_bytes()))?;
    }
    atomic::replace(&path(output.ending), |out| out.write_all(output.text.as_bytes()))?;
    std::path::absolute(path(output.ending))
}

/// The file's name is for people to read, and the hash keeps namesakes apart.
fn folder_name(document: &Url) -> String {
    let path = uri::to_path(document);
    let name =
        path.as_deref().and_then(Path::file_stem).map_or("untitled".into(), |stem| stem.to_string_lossy());
    format!("{}-{}", plain(&name), short_hash(document.as_str()))
}

fn file_stem(entry: &str) -> String {
    let stem = plain(entry);
    if stem == entry { stem } else { format!("{stem}-{}", short_hash(entry)) }
}

fn plain(name: &str) -> String {
    name.chars()
        .take(MAX_NAME_LENGTH)
        .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' })
        .collect()
}

fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

/// Results may be as private as the data that they come from.
fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Removes old files, and the folders that were already old. Links are not followed, and what will not go stays.
fn prune(root: &Path) {
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_old = |item: &fs::DirEntry| {
        let age =
            item.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age > KEPT_FOR)
    };
    for folder in listed(root).filter(|item| item.file_type().is_ok_and(|kind| kind.is_dir())) {
        // Another server may just have made a new folder, and be about to fill it.
        let was_old = is_old(&folder);
        for file in listed(&folder.path()).filter(is_old) {
            if let Err(error) = fs::remove_file(file.path()) {
                tracing::debug!(%error, path = ?file.path(), "an old file stays in the cache");
            }
        }
        if was_old {
            // This fails for a folder that still has newer files.
            let _ = fs::remove_dir(folder.path());
        }
    }
}

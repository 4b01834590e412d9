//! `lane.verify` on a Python document. It runs the files on disk, so they must be what the editor shows.

use std::path::{Path, PathBuf};

use lanekeeper_analysis::File;
use lanekeeper_base::lines::BYTE_ORDER_MARK;
use lanekeeper_ide::scripts::Script;
use lanekeeper_ide::{EditorCommand, read_source, with_dependencies};

use super::arguments::Call;
use crate::snapshot::Snapshot;

#[derive(Debug, thiserror::Error)]
pub(super) enum UnusableScript {
    #[error("A Python document can only be verified.")]
    OtherCommand,
    #[error("Save {0} first: Verify runs the files on disk.")]
    Unsaved(String),
}

/// The script that the call means. `python` is the interpreter of the settings.
pub(super) fn prepare(
    call: &Call,
    python: Option<&Path>,
    snapshot: &Snapshot,
    file: File,
) -> Result<Script, UnusableScript> {
    let db = &snapshot.db;
    if call.command != EditorCommand::Verify {
        return Err(UnusableScript::OtherCommand);
    }
    for buffer in with_dependencies(db, [file]).into_iter().filter(|&other| snapshot.is_open(other)) {
        if !is_saved(buffer.path(db), buffer.text(db)) {
            return Err(UnusableScript::Unsaved(buffer.name(db)));
        }
    }
    let path = file.path(db).clone();
    let workspace_folder = snapshot.folders.roots().into_iter().find(|root| path.starts_with(root));
    Ok(Script {
        working_folder: workspace_folder.or_else(|| path.parent().map(PathBuf::from)),
        path,
        python: call.python_path.as_deref().or(python).map(PathBuf::from),
        arguments: call.script_arguments.iter().map(Into::into).collect(),
        golden: None,
    })
}

/// An editor may drop the byte-order mark, change the line ends and add a last one as it loads a file.
fn is_saved(path: &Path, buffer: &str) -> bool {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.trim_start_matches(BYTE_ORDER_MARK).trim_end().lines()
    }
    read_source(path).is_ok_and(|bytes| match std::str::from_utf8(&bytes) {
        Ok(saved) => lines(saved).eq(lines(buffer)),
        // The editor has decoded it from some other encoding, so only the ASCII can be compared.
        Err(_) => {
            let is_compared = |byte: &u8| byte.is_ascii_graphic();
            bytes.iter().copied().filter(is_compared).eq(buffer.bytes().filter(is_compared))
        }
    })
}

pub(super) fn name(script: &Script) -> String {
    script.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

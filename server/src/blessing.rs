//! The quick fixes that write today's checksums. Each is listed without its edit, and the data is read only when
//! the client resolves it.

use lanekeeper_analysis::{File, Fix};
use lanekeeper_backend::checksum;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{CodeAction, Range, Url};

use crate::snapshot::Snapshot;
use crate::worker::Worker;
use crate::{convert, transport, uri};

/// The seed of a counted source when `--world` is not given.
const DEFAULT_WORLD: u64 = 1;

/// Where an action was offered, so that it can be found again. It travels in the action's `data`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ActionOrigin {
    #[serde(deserialize_with = "uri::deserialize")]
    pub(crate) uri: Url,
    pub(crate) range: Range,
}

impl ActionOrigin {
    fn find(&self, title: &str, snapshot: &Snapshot, file: File) -> Option<Fix> {
        let actions = lanekeeper_ide::quick_fixes(&snapshot.db, file, snapshot.text_range(file, self.range));
        let lanekeeper_ide::Assist { title, edits, preferred, needs_checksums, .. } =
            actions.into_iter().find(|action| action.title == title)?;
        Some(Fix { title, edits, preferred, needs_checksums })
    }
}

pub(crate) async fn resolve(worker: &Worker, action: CodeAction) -> Result<CodeAction> {
    let Some(origin) = action.data.as_ref().and_then(|data| ActionOrigin::deserialize(data).ok()) else {
        return Ok(action);
    };
    let uri = origin.uri.clone();
    let title = action.title.clone();
    let find = move |snapshot: &Snapshot, file: File| origin.find(&title, snapshot, file);

    // No snapshot is held while the data is read, so edits go on, and the fix must be found again afterwards.
    let fix = worker.ask(uri.clone(), find.clone()).await?.flatten();
    let needed = fix.map(|fix| fix.needs_checksums).filter(|needed| !needed.is_empty());
    let needed = needed.ok_or_else(Error::content_modified)?;
    let reading = spawn_blocking(move || (checksum::for_fix(&needed, DEFAULT_WORLD), needed));
    let (checksums, needed) = reading.await.map_err(|_| transport::internal_error())?;
    let checksums = checksums.map_err(|error| transport::request_failed(error.to_string()))?;

    let edit = worker.ask(uri, move |snapshot, file| {
        let mut fix = find(snapshot, file).filter(|fix| fix.needs_checksums == needed)?;
        fix.fill_in(&checksums);
        convert::workspace_edit(snapshot, fix.edits)
    });
    let edit = edit.await?.flatten().ok_or_else(Error::content_modified)?;
    Ok(CodeAction { edit: Some(edit), ..action })
}

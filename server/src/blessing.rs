//! The quick fixes that write today's checksums. Each is listed without its edit, and the data is read only when
//! the client resolves it.

use lanekeeper_analysis::{File, Fix};
use lanekeeper_backend::checksum;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::{CodeAction, MessageType, Range, Url, WorkspaceEdit};

use crate::snapshot::{Snapshot, UnsafeEdit};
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

/// Why a fix that the user has picked gives no edit.
#[derive(Debug, thiserror::Error)]
enum BlessFailure {
    #[error("Cannot bless the data: {0}")]
    Data(#[from] checksum::ChecksumError),
    #[error("Nothing was blessed, because the program changed meanwhile. Pick the fix again.")]
    Outdated,
    #[error("Nothing was blessed: {0}")]
    UnsafeEdit(#[from] UnsafeEdit),
    #[error("Nothing was blessed, because of a bug. The server's log has the details.")]
    Internal,
}

impl From<Error> for BlessFailure {
    fn from(error: Error) -> Self {
        if error.code == ErrorCode::ContentModified { Self::Outdated } else { Self::Internal }
    }
}

pub(crate) async fn resolve(worker: &Worker, action: CodeAction) -> Result<CodeAction> {
    let Some(origin) = action.data.as_ref().and_then(|data| ActionOrigin::deserialize(data).ok()) else {
        return Ok(action);
    };
    let failure = match edit(worker, origin, action.title.clone()).await {
        Ok(edit) => return Ok(CodeAction { edit: Some(edit), ..action }),
        Err(failure) => failure,
    };
    let message = failure.to_string();
    if !worker.capabilities().shows_failed_actions {
        worker.show(MessageType::ERROR, message.clone());
    }
    Err(match failure {
        BlessFailure::Outdated => Error { message: message.into(), ..Error::content_modified() },
        BlessFailure::Internal => transport::internal_error(),
        BlessFailure::Data(_) | BlessFailure::UnsafeEdit(_) => transport::request_failed(message),
    })
}

async fn edit(
    worker: &Worker,
    origin: ActionOrigin,
    title: String,
) -> std::result::Result<WorkspaceEdit, BlessFailure> {
    let uri = origin.uri.clone();
    let find = move |snapshot: &Snapshot, file: File| origin.find(&title, snapshot, file);

    // No snapshot is held while the data is read, so edits go on, and the fix must be found again afterwards.
    let fix = worker.ask(uri.clone(), find.clone()).await?.flatten();
    let needed = fix.map(|fix| fix.needs_checksums).filter(|needed| !needed.is_empty());
    let needed = needed.ok_or(BlessFailure::Outdated)?;
    let reading = spawn_blocking(move || (checksum::for_fix(&needed, DEFAULT_WORLD), needed));
    let (checksums, needed) = reading.await.map_err(|_| BlessFailure::Internal)?;
    let checksums = checksums?;

    let filled = worker.ask(uri, move |snapshot, file| {
        let fix = find(snapshot, file).filter(|fix| fix.needs_checksums == needed);
        let mut fix = fix.ok_or(BlessFailure::Outdated)?;
        fix.fill_in(&checksums);
        fix.edits.iter().try_for_each(|edit| snapshot.check_editable(edit.span.file))?;
        let is_current = fix.edits.iter().all(|edit| edit.text.trim() == edit.span.text(&snapshot.db).trim());
        let edit = convert::workspace_edit(snapshot, fix.edits).ok_or(BlessFailure::Internal)?;
        Ok::<_, BlessFailure>((edit, is_current))
    });
    let (edit, is_current) = filled.await?.ok_or(BlessFailure::Outdated)??;
    if is_current {
        worker
            .show(MessageType::INFO, "The data has not changed, so its checksum stays as it is.".to_owned());
    }
    Ok(edit)
}

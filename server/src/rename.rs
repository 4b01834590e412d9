//! Rename across files. Every importer is updated, or the rename is refused with the name of the file in the way.

use std::path::PathBuf;

use lanekeeper_analysis::{Defect, Edit, File};
use lanekeeper_base::TextSize;
use lanekeeper_ide::RenameError;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    MessageType, OneOf, PrepareRenameResponse, RenameOptions, RenameParams, TextDocumentPositionParams, Url,
    WorkspaceEdit,
};

use crate::capabilities::ClientCapabilities;
use crate::snapshot::{Snapshot, UnsafeEdit};
use crate::worker::Worker;
use crate::workspace::{SearchResult, SearchScope, Workspace};
use crate::{convert, search, transport, uri};

#[derive(Debug, thiserror::Error)]
enum RenameRefusal {
    /// The reason lies in the program, and not in the workspace or the client.
    #[error(transparent)]
    Program(#[from] RenameError),
    #[error(
        "The workspace has over {}, so some uses might be missed. Open a smaller folder.",
        search::LIMITS
    )]
    WorkspaceTooLarge,
    #[error("{} may use the name, but cannot be read: {reason}.", .path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("{} may use the name, but cannot be read: it is too large.", .0.display())]
    FileTooLarge(PathBuf),
    #[error("{} is open under two paths, and its importers see the other buffer. Rename it there.", .0.display())]
    OpenTwice(PathBuf),
    #[error(transparent)]
    UnsafeEdit(#[from] UnsafeEdit),
    #[error("A file that uses the name has no URI.")]
    NoUri,
}

pub(crate) fn options(capabilities: ClientCapabilities) -> OneOf<bool, RenameOptions> {
    if !capabilities.prepares_rename {
        return OneOf::Left(true);
    }
    OneOf::Right(RenameOptions {
        prepare_provider: Some(true),
        work_done_progress_options: Default::default(),
    })
}

pub(crate) async fn prepare(
    worker: &Worker,
    at: TextDocumentPositionParams,
) -> Result<Option<PrepareRenameResponse>> {
    let answer = worker.ask_at(at, |snapshot, file, offset| {
        let name = lanekeeper_ide::prepare_rename(&snapshot.db, file, offset);
        Some(name.map(|name| PrepareRenameResponse::Range(snapshot.range(name))))
    });
    answer.await?.transpose().map_err(|error| transport::request_failed(error.to_string()))
}

pub(crate) async fn rename(
    worker: &Worker,
    workspace: &Workspace,
    params: RenameParams,
) -> Result<Option<WorkspaceEdit>> {
    let at = params.text_document_position.clone();
    let scope = move |snapshot: &Snapshot| match snapshot.cursor(&at) {
        Some((file, offset)) => scope(snapshot, file, offset),
        None => SearchScope::Buffers,
    };
    let question = move |snapshot: &Snapshot, found: &SearchResult| {
        let at = &params.text_document_position;
        let (file, offset) = snapshot.cursor(at)?;
        let edit = edit(snapshot, found, &at.text_document.uri, file, offset, &params.new_name);
        Some((edit, found.gap.as_ref().map(ToString::to_string)))
    };
    let Some((edit, gap)) = workspace.ask(worker, scope, question).await? else { return Ok(None) };
    let edit = edit.map_err(|refusal| transport::request_failed(refusal.to_string()))?;
    // To refuse here would let one huge `node_modules`, or one folder of another user, block every rename.
    if let Some(gap) = gap {
        worker.show(MessageType::WARNING, format!("The rename may have missed an importer: {gap}."));
    }
    Ok(Some(edit))
}

/// The files that may use the name at `offset`.
fn scope(snapshot: &Snapshot, file: File, offset: TextSize) -> SearchScope {
    let db = &snapshot.db;
    if !lanekeeper_ide::is_visible_to_importers(db, file, offset) {
        return SearchScope::Buffers;
    }
    let declaring_file =
        lanekeeper_ide::definition(db, file, offset).map_or(file, |declaration| declaration.file);
    let mut paths = vec![file.path(db).clone(), declaring_file.path(db).clone()];
    // No import can name a buffer such as `untitled:`.
    paths.retain(|path| path.extension() == Some("lane".as_ref()));
    paths.dedup();
    SearchScope::ImportersOf(paths)
}

fn edit(
    snapshot: &Snapshot,
    found: &SearchResult,
    uri: &Url,
    file: File,
    offset: TextSize,
    name: &str,
) -> std::result::Result<WorkspaceEdit, RenameRefusal> {
    let edits = lanekeeper_ide::rename(&snapshot.db, &found.files, file, offset, name)?;
    if lanekeeper_ide::is_visible_to_importers(&snapshot.db, file, offset) {
        check_importers_are_known(snapshot, found, uri, file)?;
    }
    for edits in edits.chunk_by(|one: &Edit, other| one.span.file == other.span.file) {
        snapshot.check_editable(edits[0].span.file)?;
    }
    convert::workspace_edit(snapshot, edits).ok_or(RenameRefusal::NoUri)
}

/// Checks that no importer of `file` can have been missed, or have been read as another text than its own.
fn check_importers_are_known(
    snapshot: &Snapshot,
    found: &SearchResult,
    uri: &Url,
    file: File,
) -> std::result::Result<(), RenameRefusal> {
    let db = &snapshot.db;
    if found.is_partial {
        return Err(RenameRefusal::WorkspaceTooLarge);
    }
    if let Some(real) = uri::to_path(uri).and_then(|path| dunce::canonicalize(path).ok())
        && real != *file.path(db)
        && snapshot.documents().iter().any(|document| *document.file.path(db) == real)
    {
        return Err(RenameRefusal::OpenTwice(real));
    }
    for other in &found.files {
        let path = other.path(db);
        match other.defect(db) {
            // An import of a file that is missing hides no use.
            Some(Defect::Unreadable(reason)) if path.is_file() => {
                return Err(RenameRefusal::Unreadable { path: path.clone(), reason: reason.to_string() });
            }
            Some(Defect::TooLarge) => return Err(RenameRefusal::FileTooLarge(path.clone())),
            _ => {}
        }
    }
    Ok(())
}

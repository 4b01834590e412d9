//! Updates imports and data paths when the user moves or renames files or folders.

use std::path::PathBuf;

use lanekeeper_ide::Move;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    FileOperationFilter, FileOperationPattern, FileOperationPatternKind, FileOperationRegistrationOptions,
    FileRename, MessageType, RenameFilesParams, Url, WorkspaceEdit,
    WorkspaceFileOperationsServerCapabilities,
};

use crate::snapshot::Snapshot;
use crate::worker::Worker;
use crate::workspace::{SearchResult, SearchScope, Workspace};
use crate::{convert, search, uri};

/// Each move costs a search of the workspace, so the client asks only about files that a program is likely to name.
const FILE_ENDINGS: [&str; 5] = ["lane", "csv", "tsv", "parquet", "npy"];

pub(crate) fn capabilities() -> WorkspaceFileOperationsServerCapabilities {
    let filter = |glob: String, kind| FileOperationFilter {
        scheme: Some("file".to_owned()),
        pattern: FileOperationPattern { glob, matches: Some(kind), options: None },
    };
    let mut filters =
        FILE_ENDINGS.map(|ending| filter(format!("**/*.{ending}"), FileOperationPatternKind::File)).to_vec();
    filters.push(filter("**".to_owned(), FileOperationPatternKind::Folder));
    WorkspaceFileOperationsServerCapabilities {
        will_rename: Some(FileOperationRegistrationOptions { filters }),
        ..Default::default()
    }
}

/// The client moves the files whatever the answer is. So this updates what it can, and warns of the rest.
pub(crate) async fn edit(
    worker: &Worker,
    workspace: &Workspace,
    params: RenameFilesParams,
) -> Result<Option<WorkspaceEdit>> {
    let moves: Vec<_> = params.files.iter().filter_map(move_of).collect();
    if moves.is_empty() {
        return Ok(None);
    }
    let scope = SearchScope::ImportersOf(moves.iter().map(|it| it.from.clone()).collect());
    let question =
        move |snapshot: &Snapshot, found: &SearchResult| edit_and_warnings(snapshot, found, &moves);
    let (edit, warnings) = workspace.ask(worker, |_| scope, question).await?;
    if !warnings.is_empty() {
        worker.show(
            MessageType::WARNING,
            format!("Some paths may not follow the move. {}", warnings.join(" ")),
        );
    }
    Ok(edit)
}

fn move_of(file: &FileRename) -> Option<Move> {
    let path = |spelling: &str| -> Option<PathBuf> { uri::to_path(&Url::parse(spelling).ok()?) };
    Move::new(&path(&file.old_uri)?, &path(&file.new_uri)?)
}

fn edit_and_warnings(
    snapshot: &Snapshot,
    found: &SearchResult,
    moves: &[Move],
) -> (Option<WorkspaceEdit>, Vec<String>) {
    let db = &snapshot.db;
    let mut edits = Vec::new();
    let mut warnings = Vec::new();
    for &file in &found.files {
        let of_file = lanekeeper_ide::edits_for_moves(db, file, moves);
        match snapshot.check_editable(file) {
            Ok(()) => edits.extend(of_file),
            Err(_) if of_file.is_empty() => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    // A move that has nothing to do with any program should pass in silence.
    let moves_program =
        found.files.iter().any(|file| moves.iter().any(|it| file.path(db).starts_with(&it.from)));
    if moves_program || !edits.is_empty() {
        warnings.extend(found.is_partial.then(|| format!("The workspace has over {}.", search::LIMITS)));
        warnings.extend(found.gap.as_ref().map(|gap| format!("Not every file was searched: {gap}.")));
    }
    let edit = if edits.is_empty() { None } else { convert::workspace_edit(snapshot, edits) };
    (edit, warnings)
}

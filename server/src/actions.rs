//! Code actions: quick fixes, fix-all and lowerings, in the form that the client has declared.

use lanekeeper_analysis::File;
use lanekeeper_ide::Assist;
use serde_json::json;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOptions, CodeActionOrCommand, CodeActionParams,
    CodeActionProviderCapability, CodeActionResponse, Command,
};

use crate::blessing::ActionOrigin;
use crate::capabilities::ClientCapabilities;
use crate::snapshot::Snapshot;
use crate::worker::{OnEdit, Worker};
use crate::{commands, convert};

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.lane");

pub(crate) fn options(capabilities: ClientCapabilities) -> CodeActionProviderCapability {
    if !capabilities.action_literals {
        return true.into();
    }
    let options = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, FIX_ALL]),
        resolve_provider: Some(true),
        ..Default::default()
    };
    options.into()
}

pub(crate) async fn list(worker: &Worker, params: CodeActionParams) -> Result<CodeActionResponse> {
    let only = params.context.only.unwrap_or_default();
    let origin = ActionOrigin { uri: params.text_document.uri, range: params.range };
    let answer = worker.ask_in_any_language(origin.uri.clone(), OnEdit::Fail, move |snapshot, file| {
        let actions = literals(snapshot, file, &origin, &only).into_iter();
        actions.filter_map(|action| in_declared_form(action, snapshot.capabilities)).collect()
    });
    Ok(answer.await?.unwrap_or_default())
}

/// The actions of the kinds in `only`. An empty list asks for the usual ones.
fn literals(
    snapshot: &Snapshot,
    file: File,
    origin: &ActionOrigin,
    only: &[CodeActionKind],
) -> Vec<CodeAction> {
    let mut actions = Vec::new();
    if only.is_empty() || includes(only, &CodeActionKind::QUICKFIX) {
        for fix in lanekeeper_ide::quick_fixes(&snapshot.db, file, snapshot.text_range(file, origin.range)) {
            if let Some(action) = literal(snapshot, CodeActionKind::QUICKFIX, fix, origin) {
                actions.push(action);
            }
        }
    }
    // Editors ask without a kind each time the cursor moves, which is too often to fix a whole file.
    if includes(only, &FIX_ALL)
        && let Some(fix) = lanekeeper_ide::fix_all(&snapshot.db, file)
        && let Some(action) = literal(snapshot, FIX_ALL, fix, origin)
    {
        actions.push(action);
    }
    if only.is_empty() && !file.is_python(&snapshot.db) {
        actions.extend(commands::actions(snapshot, file, &origin.uri, origin.range.start));
    }
    actions
}

/// Whether the client asked for `kind`. Kinds nest at their dots, so `source` includes `source.fixAll.lane`.
fn includes(asked: &[CodeActionKind], kind: &CodeActionKind) -> bool {
    let mut rests = asked.iter().filter_map(|asked| kind.as_str().strip_prefix(asked.as_str()));
    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The assist as a code action literal, or `None` if its edit cannot be given to this client.
fn literal(
    snapshot: &Snapshot,
    kind: CodeActionKind,
    action: Assist,
    origin: &ActionOrigin,
) -> Option<CodeAction> {
    let (edit, data) = if action.needs_checksums.is_empty() {
        (Some(convert::workspace_edit(snapshot, action.edits)?), None)
    } else if snapshot.capabilities.resolves_edits {
        (None, serde_json::to_value(origin).ok())
    } else {
        return None;
    };
    let resolves: Vec<_> =
        action.resolves.into_iter().map(|resolved| convert::diagnostic(snapshot, resolved)).collect();
    Some(CodeAction {
        title: action.title,
        kind: Some(kind),
        diagnostics: (!resolves.is_empty()).then_some(resolves),
        edit,
        data,
        is_preferred: (action.preferred && snapshot.capabilities.preferred_actions).then_some(true),
        ..CodeAction::default()
    })
}

/// The action in the form that the client has declared, or `None` if it has no way to take the action.
fn in_declared_form(action: CodeAction, capabilities: ClientCapabilities) -> Option<CodeActionOrCommand> {
    if capabilities.action_literals {
        return Some(action.into());
    }
    if let Some(command) = action.command {
        return Some(command.into());
    }
    let edit = action.edit.filter(|_| capabilities.takes_fixes_as_commands())?;
    Some(Command::new(action.title, commands::APPLY_EDIT.to_owned(), Some(vec![json!(edit)])).into())
}

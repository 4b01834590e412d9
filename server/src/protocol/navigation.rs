//! Definitions, references, highlights, rename and symbols, in the protocol's types.

use lanekeeper_analysis::File;
use lanekeeper_syntax::TextSize;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use super::snapshot::Snapshot;
use super::worker::Worker;
use super::workspace::{self, Found, Workspace};
use super::{convert, transport};
use crate::features::{self, Symbol};

pub(super) fn rename_options() -> RenameOptions {
    RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() }
}

/// Like [`Worker::ask_at`], with every file that can write the name there.
async fn ask_everywhere<T: Send + 'static>(
    worker: &Worker,
    workspace: &Workspace,
    at: TextDocumentPositionParams,
    question: impl FnOnce(&Snapshot, &Found, File, TextSize) -> T + Send + 'static,
) -> Result<Option<T>> {
    let cursor = move |snapshot: &Snapshot| {
        let file = snapshot.document(&at.text_document.uri)?.file;
        Some((file, snapshot.offset(file, at.position)))
    };
    let same_cursor = cursor.clone();
    let needs_search = move |snapshot: &Snapshot| {
        same_cursor(snapshot)
            .is_some_and(|(file, at)| features::is_visible_to_importers(&snapshot.db, file, at))
    };
    let placed = move |snapshot: &Snapshot, found: &Found| {
        cursor(snapshot).map(|(file, offset)| question(snapshot, found, file, offset))
    };
    workspace.ask(worker, needs_search, placed).await
}

pub(super) async fn definition(
    worker: &Worker,
    params: GotoDefinitionParams,
) -> Result<Option<GotoDefinitionResponse>> {
    let answer = worker.ask_at(params.text_document_position_params, |snapshot, file, offset| {
        snapshot.location(features::definition(&snapshot.db, file, offset)?).map(Into::into)
    });
    answer.await
}

pub(super) async fn highlights(
    worker: &Worker,
    params: DocumentHighlightParams,
) -> Result<Option<Vec<DocumentHighlight>>> {
    let answer = worker.ask_at(params.text_document_position_params, |snapshot, file, offset| {
        let highlights = features::highlights(&snapshot.db, file, offset).into_iter().map(|found| {
            let kind =
                if found.declares { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ };
            DocumentHighlight { range: snapshot.range(found.span), kind: Some(kind) }
        });
        Some(highlights.collect())
    });
    answer.await
}

pub(super) async fn references(
    worker: &Worker,
    workspace: &Workspace,
    params: ReferenceParams,
) -> Result<Option<Vec<Location>>> {
    let with_declarations = params.context.include_declaration;
    let answer = ask_everywhere(
        worker,
        workspace,
        params.text_document_position,
        move |snapshot, found, file, offset| {
            let all = features::references(&snapshot.db, &found.files, file, offset).into_iter();
            all.filter(|it| with_declarations || !it.declares)
                .filter_map(|it| snapshot.location(it.span))
                .collect()
        },
    );
    answer.await
}

pub(super) async fn prepare_rename(
    worker: &Worker,
    at: TextDocumentPositionParams,
) -> Result<Option<PrepareRenameResponse>> {
    let answer = worker.ask_at(at, |snapshot, file, offset| {
        let name = features::prepare_rename(&snapshot.db, file, offset);
        Some(name.map(|name| PrepareRenameResponse::Range(snapshot.range(name))))
    });
    answer.await?.transpose().map_err(transport::request_failed)
}

pub(super) async fn rename(
    worker: &Worker,
    workspace: &Workspace,
    params: RenameParams,
) -> Result<Option<WorkspaceEdit>> {
    let name = params.new_name;
    let answer = ask_everywhere(
        worker,
        workspace,
        params.text_document_position,
        move |snapshot, found, file, offset| {
            let edits = features::rename(&snapshot.db, &found.files, file, offset, &name)?;
            if found.is_partial {
                let limits = workspace::LIMITS;
                return Err(format!(
                    "The workspace has over {limits}, so some uses might be missed. Open a smaller folder."
                ));
            }
            convert::workspace_edit(snapshot, edits)
                .ok_or_else(|| "A file that uses the name has no URI.".to_owned())
        },
    );
    answer.await?.transpose().map_err(transport::request_failed)
}

pub(super) async fn document_symbols(
    worker: &Worker,
    params: DocumentSymbolParams,
) -> Result<Option<DocumentSymbolResponse>> {
    let answer = worker.ask(params.text_document.uri, |snapshot, file| {
        let outline = features::document_symbols(&snapshot.db, file);
        if snapshot.abilities.nests_symbols {
            return DocumentSymbolResponse::Nested(outline.iter().map(|it| nested(snapshot, it)).collect());
        }
        let mut symbols = Vec::new();
        for parent in &outline {
            symbols.extend(flat(snapshot, parent, None));
            let container = || Some(parent.name.text(&snapshot.db).to_owned());
            symbols.extend(parent.children.iter().filter_map(|child| flat(snapshot, child, container())));
        }
        DocumentSymbolResponse::Flat(symbols)
    });
    answer.await
}

pub(super) async fn workspace_symbols(
    worker: &Worker,
    workspace: &Workspace,
    params: WorkspaceSymbolParams,
) -> Result<Option<Vec<SymbolInformation>>> {
    let question = move |snapshot: &Snapshot, found: &Found| {
        let symbols = features::workspace_symbols(&snapshot.db, &found.files, &params.query);
        symbols.iter().filter_map(|it| flat(snapshot, it, Some(it.name.file.name(&snapshot.db)))).collect()
    };
    workspace.ask(worker, |_| true, question).await.map(Some)
}

fn kind(symbol: &Symbol) -> SymbolKind {
    match symbol.kind {
        features::SymbolKind::Package => SymbolKind::PACKAGE,
        features::SymbolKind::Function => SymbolKind::FUNCTION,
        features::SymbolKind::Value => SymbolKind::VARIABLE,
    }
}

#[allow(deprecated, reason = "the field `deprecated` must be given")]
fn nested(snapshot: &Snapshot, symbol: &Symbol) -> DocumentSymbol {
    let children: Vec<_> = symbol.children.iter().map(|child| nested(snapshot, child)).collect();
    DocumentSymbol {
        name: symbol.name.text(&snapshot.db).to_owned(),
        detail: symbol.detail.clone(),
        kind: kind(symbol),
        tags: None,
        deprecated: None,
        range: snapshot.range(symbol.whole),
        selection_range: snapshot.range(symbol.name),
        children: (!children.is_empty()).then_some(children),
    }
}

#[allow(deprecated, reason = "the field `deprecated` must be given")]
fn flat(snapshot: &Snapshot, symbol: &Symbol, container_name: Option<String>) -> Option<SymbolInformation> {
    Some(SymbolInformation {
        name: symbol.name.text(&snapshot.db).to_owned(),
        kind: kind(symbol),
        tags: None,
        deprecated: None,
        location: snapshot.location(symbol.name)?,
        container_name,
    })
}

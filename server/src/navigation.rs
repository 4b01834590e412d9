//! Definitions, references, highlights and symbols, in the protocol's types.

use lanekeeper_ide::Symbol;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use crate::snapshot::Snapshot;
use crate::worker::Worker;
use crate::workspace::{SearchResult, SearchScope, Workspace};

pub(crate) async fn definition(
    worker: &Worker,
    params: GotoDefinitionParams,
) -> Result<Option<GotoDefinitionResponse>> {
    let answer = worker.ask_at(params.text_document_position_params, |snapshot, file, offset| {
        snapshot.location(lanekeeper_ide::definition(&snapshot.db, file, offset)?).map(Into::into)
    });
    answer.await
}

pub(crate) async fn highlights(
    worker: &Worker,
    params: DocumentHighlightParams,
) -> Result<Option<Vec<DocumentHighlight>>> {
    let answer = worker.ask_at(params.text_document_position_params, |snapshot, file, offset| {
        let highlights = lanekeeper_ide::highlights(&snapshot.db, file, offset).into_iter().map(|found| {
            let kind =
                if found.declares { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ };
            DocumentHighlight { range: snapshot.range(found.span), kind: Some(kind) }
        });
        Some(highlights.collect())
    });
    answer.await
}

pub(crate) async fn references(
    worker: &Worker,
    workspace: &Workspace,
    params: ReferenceParams,
) -> Result<Option<Vec<Location>>> {
    let with_declarations = params.context.include_declaration;
    let at = params.text_document_position.clone();
    let scope = move |snapshot: &Snapshot| match snapshot.cursor(&at) {
        Some((file, offset)) if lanekeeper_ide::is_visible_to_importers(&snapshot.db, file, offset) => {
            SearchScope::Workspace
        }
        _ => SearchScope::Buffers,
    };
    let question = move |snapshot: &Snapshot, found: &SearchResult| {
        let (file, offset) = snapshot.cursor(&params.text_document_position)?;
        let all = lanekeeper_ide::references(&snapshot.db, &found.files, file, offset).into_iter();
        let wanted = all.filter(|it| with_declarations || !it.declares);
        Some(wanted.filter_map(|it| snapshot.location(it.span)).collect())
    };
    workspace.ask(worker, scope, question).await
}

pub(crate) async fn document_symbols(
    worker: &Worker,
    params: DocumentSymbolParams,
) -> Result<Option<DocumentSymbolResponse>> {
    let answer = worker.ask_as_sent(params.text_document.uri, |snapshot, file| {
        let outline = lanekeeper_ide::document_symbols(&snapshot.db, file);
        if snapshot.capabilities.nests_symbols {
            return DocumentSymbolResponse::Nested(outline.iter().map(|it| nested(snapshot, it)).collect());
        }
        let mut symbols = Vec::new();
        for parent in &outline {
            if let Some(symbol) = flat(snapshot, parent, None) {
                symbols.push(symbol);
            }
            let container = || Some(parent.name.text(&snapshot.db).to_owned());
            symbols.extend(parent.children.iter().filter_map(|child| flat(snapshot, child, container())));
        }
        DocumentSymbolResponse::Flat(symbols)
    });
    answer.await
}

pub(crate) async fn workspace_symbols(
    worker: &Worker,
    workspace: &Workspace,
    params: WorkspaceSymbolParams,
) -> Result<Option<Vec<SymbolInformation>>> {
    let question = move |snapshot: &Snapshot, found: &SearchResult| {
        let symbols = lanekeeper_ide::workspace_symbols(&snapshot.db, &found.files, &params.query);
        symbols.iter().filter_map(|it| flat(snapshot, it, Some(it.name.file.name(&snapshot.db)))).collect()
    };
    workspace.ask(worker, |_| SearchScope::Workspace, question).await.map(Some)
}

fn kind(symbol: &Symbol) -> SymbolKind {
    match symbol.kind {
        lanekeeper_ide::SymbolKind::Package => SymbolKind::PACKAGE,
        lanekeeper_ide::SymbolKind::Function => SymbolKind::FUNCTION,
        lanekeeper_ide::SymbolKind::Constant => SymbolKind::CONSTANT,
        lanekeeper_ide::SymbolKind::Value => SymbolKind::VARIABLE,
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

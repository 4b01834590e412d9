//! From the features' results to the protocol's types.

use lanekeeper_analysis::{Code, Edit, File};
use tower_lsp::lsp_types::*;

use super::blessing::Offer;
use super::snapshot::Snapshot;
use crate::features::{self, Action, Level, Mark, Settings};

const SOURCE: &str = "lane";

pub(super) fn diagnostics(snapshot: &Snapshot, file: File, settings: &Settings) -> Vec<Diagnostic> {
    let marks = features::marks(&snapshot.db, file).into_iter().filter_map(|mark| settings.adjust(mark));
    marks.map(|mark| diagnostic(snapshot, mark)).collect()
}

fn diagnostic(snapshot: &Snapshot, mark: Mark) -> Diagnostic {
    let related =
        |(span, message)| Some(DiagnosticRelatedInformation { location: snapshot.location(span)?, message });
    let related: Vec<_> = mark.related.into_iter().filter_map(related).collect();
    Diagnostic {
        range: snapshot.range(mark.span),
        severity: Some(match mark.level {
            Level::Error => DiagnosticSeverity::ERROR,
            Level::Warning => DiagnosticSeverity::WARNING,
            Level::Note => DiagnosticSeverity::INFORMATION,
            Level::Hint => DiagnosticSeverity::HINT,
        }),
        code: mark.code.map(|code| NumberOrString::String(code.name().to_owned())),
        source: Some(SOURCE.to_owned()),
        message: mark.message,
        related_information: (!related.is_empty()).then_some(related),
        tags: (mark.code == Some(Code::UnusedBinding)).then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..Diagnostic::default()
    }
}

/// Stands in for the diagnostics of a check that panicked, so that the file does not look clean.
pub(super) fn failed_check() -> Diagnostic {
    Diagnostic {
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some(SOURCE.to_owned()),
        message: "Lanekeeper failed to check this file, which is a bug. The server's log has the details."
            .to_owned(),
        ..Diagnostic::default()
    }
}

pub(super) fn hover(snapshot: &Snapshot, hover: features::Hover) -> Hover {
    Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: hover.markdown }),
        range: Some(snapshot.range(hover.span)),
    }
}

pub(super) fn code_action(
    snapshot: &Snapshot,
    kind: CodeActionKind,
    action: Action,
    offer: &Offer,
) -> Option<CodeActionOrCommand> {
    let (edit, data) = match action.needs_checksum {
        None => (Some(workspace_edit(snapshot, action.edits)?), None),
        Some(_) if snapshot.abilities.resolves_edits => (None, serde_json::to_value(offer).ok()),
        Some(_) => return None,
    };
    let mends: Vec<_> = action.mends.into_iter().map(|mark| diagnostic(snapshot, mark)).collect();
    Some(CodeActionOrCommand::CodeAction(CodeAction {
        title: action.title,
        kind: Some(kind),
        diagnostics: (!mends.is_empty()).then_some(mends),
        edit,
        data,
        is_preferred: action.preferred.then_some(true),
        ..CodeAction::default()
    }))
}

/// `None` if a file has no URI, since half a fix is worse than none.
pub(super) fn workspace_edit(snapshot: &Snapshot, mut edits: Vec<Edit>) -> Option<WorkspaceEdit> {
    edits.sort_by_key(|edit| {
        (edit.span.file.path(&snapshot.db), edit.span.range.start(), edit.span.range.end())
    });
    let mut files = Vec::new();
    for edits in edits.chunk_by(|one, other| one.span.file == other.span.file) {
        let text_edits = edits.iter().map(|edit| TextEdit::new(snapshot.range(edit.span), edit.text.clone()));
        files.push((snapshot.identify(edits[0].span.file)?, text_edits));
    }
    if !snapshot.abilities.versioned_edits {
        return Some(WorkspaceEdit::new(
            files.into_iter().map(|((uri, _), edits)| (uri, edits.collect())).collect(),
        ));
    }
    let documents = files.into_iter().map(|((uri, version), edits)| TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
        edits: edits.map(OneOf::Left).collect(),
    });
    Some(WorkspaceEdit {
        document_changes: Some(DocumentChanges::Edits(documents.collect())),
        ..Default::default()
    })
}

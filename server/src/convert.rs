//! Converts the features' results to the protocol's types.

use std::collections::HashMap;

use lanekeeper_analysis::{Code, Edit, File};
use lanekeeper_ide::{EditorDiagnostic, EditorSeverity, Settings};
use tower_lsp::lsp_types::*;

use crate::markup;
use crate::snapshot::Snapshot;

const SOURCE: &str = "lane";

pub(crate) fn diagnostics(snapshot: &Snapshot, file: File, settings: &Settings) -> Vec<Diagnostic> {
    if !settings.covers(&snapshot.db, file) {
        return Vec::new();
    }
    let all = lanekeeper_ide::diagnostics(&snapshot.db, file)
        .into_iter()
        .filter_map(|shown| settings.adjust(shown));
    all.map(|shown| diagnostic(snapshot, shown)).collect()
}

pub(crate) fn diagnostic(snapshot: &Snapshot, shown: EditorDiagnostic) -> Diagnostic {
    let related =
        |(span, message)| Some(DiagnosticRelatedInformation { location: snapshot.location(span)?, message });
    let related: Vec<_> = if snapshot.capabilities.related_information {
        shown.related.into_iter().filter_map(related).collect()
    } else {
        Vec::new()
    };
    let is_faded = snapshot.capabilities.unnecessary_tag && shown.code == Some(Code::UnusedBinding);
    Diagnostic {
        range: snapshot.range(shown.span),
        severity: Some(match shown.severity {
            EditorSeverity::Error => DiagnosticSeverity::ERROR,
            EditorSeverity::Warning => DiagnosticSeverity::WARNING,
            EditorSeverity::Note => DiagnosticSeverity::INFORMATION,
            EditorSeverity::Hint => DiagnosticSeverity::HINT,
        }),
        code: shown.code.map(|code| NumberOrString::String(code.name().to_owned())),
        source: Some(SOURCE.to_owned()),
        message: shown.message,
        related_information: (!related.is_empty()).then_some(related),
        tags: is_faded.then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..Diagnostic::default()
    }
}

/// Stands in for the diagnostics of a check that panicked, so that the file does not look clean.
pub(crate) fn failed_check() -> Diagnostic {
    Diagnostic {
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some(SOURCE.to_owned()),
        message: "Lanekeeper failed to check this file, which is a bug. The server's log has the details."
            .to_owned(),
        ..Diagnostic::default()
    }
}

pub(crate) fn hover(snapshot: &Snapshot, hover: lanekeeper_ide::Hover) -> Hover {
    Hover {
        contents: HoverContents::Markup(markup::content(
            &hover.markdown,
            snapshot.capabilities.markdown_in_hover,
        )),
        range: Some(snapshot.range(hover.span)),
    }
}

/// Returns `None` if a file has no URI or cannot be edited safely, since half a fix is worse than none.
pub(crate) fn workspace_edit(snapshot: &Snapshot, mut edits: Vec<Edit>) -> Option<WorkspaceEdit> {
    edits.sort_by_key(|edit| {
        (edit.span.file.path(&snapshot.db), edit.span.range.start(), edit.span.range.end())
    });
    let mut unversioned = HashMap::new();
    let mut versioned = Vec::new();
    for edits in edits.chunk_by(|one, other| one.span.file == other.span.file) {
        let file = edits[0].span.file;
        if let Err(error) = snapshot.check_editable(file) {
            tracing::debug!(%error, "an edit is withheld");
            return None;
        }
        let (uri, version) = snapshot.identify(file)?;
        let text_edits = edits.iter().map(|edit| TextEdit::new(snapshot.range(edit.span), edit.text.clone()));
        if snapshot.capabilities.versioned_edits {
            versioned.push(TextDocumentEdit {
                text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
                edits: text_edits.map(OneOf::Left).collect(),
            });
        } else {
            unversioned.insert(uri, text_edits.collect());
        }
    }
    if snapshot.capabilities.versioned_edits {
        Some(WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(versioned)),
            ..Default::default()
        })
    } else {
        Some(WorkspaceEdit::new(unversioned))
    }
}

/// The edits that format `file`, or `None` if it is to be left alone.
pub(crate) fn formatting(snapshot: &Snapshot, file: File) -> Option<Vec<TextEdit>> {
    if let Err(error) = snapshot.check_editable(file) {
        tracing::debug!(%error, "formatting is withheld");
        return None;
    }
    let edits = lanekeeper_ide::formatting(&snapshot.db, file)?;
    Some(edits.into_iter().map(|edit| TextEdit::new(snapshot.range(edit.span), edit.text)).collect())
}

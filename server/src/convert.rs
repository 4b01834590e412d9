//! From the features' results to the protocol's types.

use lanekeeper_analysis::{Code, Edit, File};
use lanekeeper_ide::{EditorDiagnostic, EditorSeverity, Settings};
use tower_lsp::lsp_types::*;

use crate::markup;
use crate::snapshot::Snapshot;

const SOURCE: &str = "lane";

pub(crate) fn diagnostics(snapshot: &Snapshot, file: File, settings: &Settings) -> Vec<Diagnostic> {
    let marks =
        lanekeeper_ide::diagnostics(&snapshot.db, file).into_iter().filter_map(|mark| settings.adjust(mark));
    marks.map(|mark| diagnostic(snapshot, mark)).collect()
}

pub(crate) fn diagnostic(snapshot: &Snapshot, mark: EditorDiagnostic) -> Diagnostic {
    let related =
        |(span, message)| Some(DiagnosticRelatedInformation { location: snapshot.location(span)?, message });
    let related: Vec<_> = if snapshot.capabilities.related_information {
        mark.related.into_iter().filter_map(related).collect()
    } else {
        Vec::new()
    };
    let is_faded = snapshot.capabilities.unnecessary_tag && mark.code == Some(Code::UnusedBinding);
    Diagnostic {
        range: snapshot.range(mark.span),
        severity: Some(match mark.level {
            EditorSeverity::Error => DiagnosticSeverity::ERROR,
            EditorSeverity::Warning => DiagnosticSeverity::WARNING,
            EditorSeverity::Note => DiagnosticSeverity::INFORMATION,
            EditorSeverity::Hint => DiagnosticSeverity::HINT,
        }),
        code: mark.code.map(|code| NumberOrString::String(code.name().to_owned())),
        source: Some(SOURCE.to_owned()),
        message: mark.message,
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

/// `None` if a file has no URI or cannot be edited safely, since half a fix is worse than none.
pub(crate) fn workspace_edit(snapshot: &Snapshot, mut edits: Vec<Edit>) -> Option<WorkspaceEdit> {
    edits.sort_by_key(|edit| {
        (edit.span.file.path(&snapshot.db), edit.span.range.start(), edit.span.range.end())
    });
    let mut files = Vec::new();
    for edits in edits.chunk_by(|one, other| one.span.file == other.span.file) {
        snapshot.check_editable(edits[0].span.file).ok()?;
        let text_edits = edits.iter().map(|edit| TextEdit::new(snapshot.range(edit.span), edit.text.clone()));
        files.push((snapshot.identify(edits[0].span.file)?, text_edits));
    }
    if !snapshot.capabilities.versioned_edits {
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

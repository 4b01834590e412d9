//! Diagnostics that have been found, and are not worded yet.
//!
//! Blame and spelling suggestions are slow, so they wait until repeats are dropped and the list is capped.

use super::Diagnostic;
use crate::code::Code;
use crate::db::Span;

pub(super) struct PendingDiagnostic<'db> {
    pub(super) code: Code,
    pub(super) span: Span,
    word: Box<dyn FnOnce() -> Diagnostic + 'db>,
}

impl PendingDiagnostic<'_> {
    pub(super) fn word(self) -> Diagnostic {
        (self.word)()
    }
}

#[derive(Default)]
pub(super) struct PendingDiagnostics<'db>(Vec<PendingDiagnostic<'db>>);

impl<'db> PendingDiagnostics<'db> {
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        self.add_later(diagnostic.code, diagnostic.span, || diagnostic);
    }

    /// `word` runs only if the diagnostic is reported.
    pub(super) fn add_later(&mut self, code: Code, span: Span, word: impl FnOnce() -> Diagnostic + 'db) {
        self.0.push(PendingDiagnostic { code, span, word: Box::new(word) });
    }

    pub(super) fn into_vec(self) -> Vec<PendingDiagnostic<'db>> {
        self.0
    }
}

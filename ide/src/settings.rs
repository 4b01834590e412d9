//! What the user has chosen to see. No setting changes a verdict.

use std::collections::BTreeMap;

use lanekeeper_analysis::{Code, Diagnostic};

use crate::diagnostics::{EditorDiagnostic, EditorSeverity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub class_hints: bool,
    pub kernel_hints: bool,
    pub lenses: bool,
    pub origin_hints: bool,
    /// The level to show a warning at, or `None` to hide it.
    pub warnings: BTreeMap<Code, Option<EditorSeverity>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            class_hints: true,
            kernel_hints: true,
            lenses: true,
            origin_hints: true,
            warnings: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The mark as the user wants it, or `None` if it is hidden.
    pub fn adjust(&self, mark: EditorDiagnostic) -> Option<EditorDiagnostic> {
        match (mark.code, mark.level) {
            (Some(code), level) => Some(EditorDiagnostic {
                level: self.warnings.get(&code).copied().unwrap_or(Some(level))?,
                ..mark
            }),
            (None, EditorSeverity::Hint) => {
                let is_shown = |blaming: &Diagnostic| self.warnings.get(&blaming.code) != Some(&None);
                (self.origin_hints && mark.causes.iter().any(is_shown)).then_some(mark)
            }
            (None, _) => Some(mark),
        }
    }
}

//! What the user has chosen to see. No setting changes a verdict.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanekeeper_analysis::{Code, Database, Diagnostic, File};

use crate::diagnostics::{EditorDiagnostic, EditorSeverity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub class_hints: bool,
    pub kernel_hints: bool,
    pub lenses: bool,
    pub origin_hints: bool,
    /// Whether Python documents get anything at all.
    pub python: bool,
    /// The interpreter that Verify runs a script in, unless the command names one.
    pub python_path: Option<PathBuf>,
    /// The severity at which to show each warning, or `None` to hide it.
    pub warnings: BTreeMap<Code, Option<EditorSeverity>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            class_hints: true,
            kernel_hints: true,
            lenses: true,
            origin_hints: true,
            python: true,
            python_path: None,
            warnings: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// Whether the file's language is turned on.
    pub fn covers(&self, db: &Database, file: File) -> bool {
        self.python || !file.is_python(db)
    }

    /// The diagnostic as the user wants it, or `None` if it is hidden.
    pub fn adjust(&self, mut diagnostic: EditorDiagnostic) -> Option<EditorDiagnostic> {
        if let Some(code) = diagnostic.code {
            if let Some(&chosen) = self.warnings.get(&code) {
                diagnostic.severity = chosen?;
            }
        } else if diagnostic.severity == EditorSeverity::Hint {
            // The hint at an origin is hidden once all the diagnostics that blame it are.
            let is_hidden = |cause: &Diagnostic| self.warnings.get(&cause.code) == Some(&None);
            if !self.origin_hints || diagnostic.underlying.iter().all(is_hidden) {
                return None;
            }
        }
        Some(diagnostic)
    }
}

//! What the editor shows and offers, one file for each feature, and the loader that the server shares
//! with the command line.
//!
//! A feature reads a snapshot of the database, and speaks in byte offsets. It knows no LSP type.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

mod builtins;
mod commands;
mod completion;
mod cursor;
mod definition;
mod diagnostics;
mod fix_all;
mod folding;
mod formatting;
mod hidden_uses;
mod hints;
mod hover;
mod languages;
mod lenses;
mod links;
mod loader;
mod lowerings;
mod markdown;
mod matching;
mod moves;
mod names;
mod python_hover;
mod quick_fixes;
mod records;
mod references;
mod rename;
mod renewals;
pub mod reports;
mod selection;
mod settings;
mod signature_help;
mod symbols;
mod table_hover;
mod tables;
#[cfg(test)]
mod testing;
mod tokens;
mod tree;

pub use commands::{
    CommandError, CommandOutput, EditorCommand, EditorTarget, Emit, Plots, ShownGraph, UnusableEntry,
    runnable_at, runnable_instead_of, verify_script,
};
pub use completion::{Completion, CompletionKind, WantedColumns, WantedFiles, completions};
pub use definition::definition;
pub use diagnostics::{EditorDiagnostic, EditorSeverity, diagnostics};
pub use fix_all::fix_all;
pub use folding::{Fold, FoldKind, folds};
pub use formatting::formatting;
pub use hints::{Hint, HintKind, hints};
pub use hover::{Hover, header_and_comment, hover};
pub use lanekeeper_python_checker::first_demand as first_python_demand;
pub use lanekeeper_python_verify as scripts;
pub use languages::{Checker, MAX_PYTHON_FIX_ROUNDS, preferred_edits};
pub use lenses::{LENS_ENTRY, PlanSize, lenses};
pub use links::{DocumentLink, links};
pub use loader::{Loader, belongs_to_a_tool, read_source, with_dependencies};
pub use lowerings::{LoweringOffer, entry_at, lowerings};
pub use moves::{Move, edits_for_moves};
pub use quick_fixes::{Assist, quick_fixes};
pub use references::{highlights, is_visible_to_importers, references};
pub use rename::{RenameError, prepare_rename, rename};
pub use selection::selections;
pub use settings::Settings;
pub use signature_help::{CallSignature, signature_help};
pub use symbols::{Symbol, SymbolKind, document_symbols, workspace_symbols};
pub use tokens::{SemanticToken, TokenKind, tokens};

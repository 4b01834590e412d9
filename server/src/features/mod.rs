//! What the editor shows and offers, one file for each feature.
//!
//! A feature reads a snapshot of the database, and speaks in byte offsets. It knows no LSP type.

mod commands;
mod completion;
mod cursor;
mod definition;
mod fix_all;
mod folding;
mod formatting;
mod hidden_uses;
mod hints;
mod hover;
mod lenses;
mod links;
mod lowerings;
mod markdown;
mod marks;
mod matching;
mod names;
mod quick_fixes;
mod records;
mod references;
mod rename;
mod selection;
mod settings;
mod signature_help;
mod symbols;
#[cfg(test)]
mod testing;
mod tokens;
mod tree;

pub(crate) use commands::{Emit, Graph, Product, Target, Task};
pub(crate) use completion::{Completion, CompletionKind, WantedFiles, completions};
pub(crate) use definition::definition;
pub(crate) use fix_all::fix_all;
pub(crate) use folding::{Fold, FoldKind, folds};
pub(crate) use formatting::formatting;
pub(crate) use hints::{Hint, HintKind, hints};
pub(crate) use hover::{Hover, hover};
pub(crate) use lenses::{LENS_ENTRY, lenses};
pub(crate) use links::{Link, links};
pub(crate) use lowerings::{Lowering, entry_at, lowerings};
pub(crate) use marks::{Level, Mark, marks};
pub(crate) use quick_fixes::{Action, quick_fixes};
pub(crate) use references::{highlights, is_visible_to_importers, references};
pub(crate) use rename::{prepare_rename, rename};
pub(crate) use selection::selections;
pub(crate) use settings::Settings;
pub(crate) use signature_help::{Form, signature_help};
pub(crate) use symbols::{Symbol, SymbolKind, document_symbols, workspace_symbols};
pub(crate) use tokens::{Token, TokenKind, tokens};

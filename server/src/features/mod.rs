//! What the editor shows and offers, one file for each feature.
//!
//! A feature reads a snapshot of the database, and speaks in byte offsets. It knows no LSP type.

mod commands;
mod fix_all;
mod formatting;
mod hover;
mod lowerings;
mod markdown;
mod marks;
mod quick_fixes;
#[cfg(test)]
mod testing;

pub(crate) use commands::{Emit, Graph, Product, Target, Task};
pub(crate) use fix_all::fix_all;
pub(crate) use formatting::formatting;
pub(crate) use hover::{Hover, hover};
pub(crate) use lowerings::{Lowering, entry_at, lowerings};
pub(crate) use marks::{Level, Mark, marks};
pub(crate) use quick_fixes::{Action, quick_fixes};

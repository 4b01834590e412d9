//! The text of a `.lane` file: tokens, a lossless tree, typed views of it, and the formatter.
//!
//! This crate knows no database and no meaning. It is internal to Lanekeeper: its items may change
//! in any release.

pub mod ast;
mod divisors;
mod error;
mod format;
mod kind;
mod lexer;
pub mod literal;
mod parse;
mod parser;

pub use divisors::{DivisorComment, divisor_comments};
pub use error::{Repair, SyntaxError};
pub use format::format;
pub use kind::{LaneLanguage, SyntaxElement, SyntaxKind, SyntaxNode, SyntaxToken};
pub use lexer::is_name;
pub use parse::Parse;
pub use parser::MAX_NESTING;
pub use rowan::{GreenNode, TextRange, TextSize};

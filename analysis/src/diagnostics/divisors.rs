//! The warning for `a // b`, which divides in Python and is a comment here.

use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{DivisorComment, TextRange, divisor_comments};

use super::Diagnostic;
use super::pending::PendingDiagnostics;
use crate::body::source_map;
use crate::code::Code;
use crate::db::{Database, Span};
use crate::names::constants::constant_read_in;
use crate::names::items::Function;

pub(super) fn check_divisors(db: &Database, function: Function, found: &mut PendingDiagnostics) {
    for (range, divisor) in ignored_divisors(db, function) {
        let span = Span { file: function.key(db).file, range: range + function.range(db).start() };
        let message = format!(
            "`//` starts a comment, so nothing is divided by `{}`. For floor division, write `floor(a / b)`; \
             if this is a remark, add a word to it.",
            shorten(divisor)
        );
        found.add(Diagnostic::new(Code::CommentAsDivisor, span, message));
    }
}

/// Each comment that would be a valid divisor where it stands, with its range in the function and that divisor.
///
/// A remark of one word is an expression too, so only comments whose names are all in scope count.
#[salsa::tracked]
fn ignored_divisors<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Vec<(TextRange, String)> {
    let mut ignored = Vec::new();
    for DivisorComment { operand, comment, divisor } in divisor_comments(&function.syntax(db)) {
        let at = operand.text_range().start();
        let is_in_scope = |name: &str| {
            source_map(db, function).in_scope(at).any(|local| *local.name == *name)
                || constant_read_in(db, function, name).is_some()
        };
        let mut names = divisor.syntax().descendants().filter_map(|node| ast::NameRef::cast(node)?.name());
        if names.all(|name| is_in_scope(name.text())) {
            ignored.push((comment.text_range(), divisor.syntax().text().to_string()));
        }
    }
    ignored
}

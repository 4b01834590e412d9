//! Rewrites `a @ b` as a call, so that it can have an `order:`.

use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange, TextSize};

use super::Edit;
use crate::catalogue::{ORDER_LABEL, matrix_product};
use crate::db::{Database, File, Span};
use crate::names::items::{Function, function_named};
use crate::root::positions::enclosing;

/// The edits that turn one `@` into a call. They leave the operands as they are, comments included, so the
/// edits for several operators of one chain do not overlap.
pub(super) struct CallEdits {
    /// This opens the call before the left operand, which is all of the chain up to the `@`.
    pub(super) open: Edit,
    /// These put a comma in place of the `@`.
    pub(super) comma: Vec<Edit>,
    /// This adds the `order:` and closes the call, after the right operand.
    pub(super) close: Edit,
}

/// Returns `None` if `operator` is no operator of a chain, as where the product is a call already.
pub(super) fn as_call(db: &Database, operator: Span, order: &str) -> Option<CallEdits> {
    let file = operator.file;
    let text = file.parse(db).text();
    let chain = enclosing::<ast::Chain>(db, operator)?;
    let links: Vec<_> = chain.links().collect();
    let is_operator = |token: &SyntaxToken| token.text_range() == operator.range;
    let right = links.iter().position(|(token, _)| token.as_ref().is_some_and(is_operator))?;
    let start = links[0].1.range().start();
    let left_end = links[right.checked_sub(1)?].1.range().end();
    let right_end = links[right].1.range().end();

    // In `return(a) @ b`, the call's name would run into the word before it.
    let follows_word = text[..start.into()].ends_with(|last: char| last.is_alphanumeric() || last == '_');
    let space = if follows_word { " " } else { "" };
    Some(CallEdits {
        open: Edit::insert(file, start, format!("{space}{}(", matrix_product().name)),
        comma: comma_for(text, left_end, operator),
        close: Edit::insert(file, right_end, format!(", {ORDER_LABEL}: {order})")),
    })
}

/// Puts a comma right after the left operand, and removes the operator.
fn comma_for(text: &str, left_end: TextSize, operator: Span) -> Vec<Edit> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let Span { file, range } = operator;
    let after = &text[range.end().into()..];
    let is_on_same_line = text[TextRange::new(left_end, range.start())].trim_matches(BLANKS).is_empty();
    if is_on_same_line {
        let comma = if after.starts_with(char::is_whitespace) { "," } else { ", " };
        return vec![Edit::replace(file, TextRange::new(left_end, range.end()), comma)];
    }
    let blanks = TextSize::of(after) - TextSize::of(after.trim_start_matches(BLANKS));
    vec![
        Edit::insert(file, left_end, ","),
        Edit::replace(file, TextRange::new(range.start(), range.end() + blanks), ""),
    ]
}

/// The function of `file` that hides the builtin behind `@`, if there is one.
pub(super) fn hiding_function(db: &Database, file: File) -> Option<Function<'_>> {
    function_named(db, file, matrix_product().name.into())
}

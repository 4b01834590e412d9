//! Converts between spans, functions and the nodes of a file's tree.

use lanekeeper_analysis::{Database, File, Function, Span, declarations};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxNode, SyntaxToken, TextRange, TextSize};

pub(crate) fn span_of(file: File, token: &SyntaxToken) -> Span {
    Span { file, range: token.text_range() }
}

pub(crate) fn function_span(db: &Database, function: Function) -> Span {
    Span { file: function.key(db).file, range: function.range(db) }
}

/// The span of a `range` that counts from the start of the function, as those of its source map do.
pub(crate) fn span_in(db: &Database, function: Function, range: TextRange) -> Span {
    Span { file: function.key(db).file, range: range + function.range(db).start() }
}

/// The smallest node that covers `span`, in the tree of the whole file.
pub(crate) fn node_at(db: &Database, span: Span) -> Option<SyntaxNode> {
    span.file.parse(db).syntax().covering_element(span.range).ancestors().next()
}

/// The function's node in the tree of the whole file. Unlike those of [`Function::syntax`], its ranges count from
/// the start of the file.
pub(crate) fn placed_syntax(db: &Database, function: Function) -> Option<ast::Function> {
    node_at(db, function_span(db, function))?.ancestors().find_map(ast::Function::cast)
}

/// The functions and constants that touch `range`, each with its start in the file. Every step is a query, so an edit interrupts
/// a walk over them.
pub(crate) fn functions_touching(
    db: &Database,
    file: File,
    range: TextRange,
) -> impl Iterator<Item = (Function<'_>, TextSize)> {
    let all = declarations(db, file);
    let first = all.partition_point(|function| function.range(db).end() < range.start());
    let starts = all[first..].iter().map(move |&function| (function, function.range(db).start()));
    starts.take_while(move |&(_, start)| start <= range.end())
}

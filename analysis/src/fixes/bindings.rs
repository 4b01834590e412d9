//! Finds room for a new binding that takes over part of a statement.

use lanekeeper_syntax::{SyntaxKind, SyntaxNode, TextRange, TextSize};

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::names::items::function_at;

/// The innermost binding or `return` around a node.
pub(super) fn statement_around(node: &SyntaxNode) -> Option<SyntaxNode> {
    node.ancestors().find(|node| matches!(node.kind(), SyntaxKind::Binding | SyntaxKind::Return))
}

/// Whether the expression at `span` can move above its statement. It cannot leave a step whose names it reads.
pub(super) fn can_move_above(db: &Database, span: Span, statement: &SyntaxNode) -> bool {
    let Some(function) = function_at(db, span.file, span.range.start()) else { return false };
    let map = source_map(db, function);
    let function_start = function.range(db).start();
    let moved = span.range - function_start;
    let statement = statement.text_range() - function_start;
    map.references.iter().filter(|read| moved.contains_range(read.range)).all(|read| {
        let declared = map.locals[read.local as usize].range;
        !statement.contains_range(declared) || moved.contains_range(declared)
    })
}

/// A line break and the indent if the statement that starts `at` also starts its line; otherwise a blank.
pub(super) fn statement_gap(db: &Database, file: File, at: TextSize) -> String {
    let parse = file.parse(db);
    let line = parse.lines().line_range(parse.lines().line_column(at).line);
    let before = &parse.text()[TextRange::new(line.start(), at)];
    let line = &parse.text()[line];
    let line_end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    if before.trim().is_empty() && !line_end.is_empty() {
        format!("{line_end}{before}")
    } else {
        " ".to_owned()
    }
}

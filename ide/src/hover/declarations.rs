//! The hovers for a function and for a constant: its text, and the comment above it.

use lanekeeper_analysis::{Database, Function, Span, constant_facts};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextRange};

use super::values::part;
use crate::markdown;
use crate::tree::function_span;

/// A hover shows at most this many lines of a constant, and this many characters of each.
const MAX_CONSTANT_LINES: usize = 12;
const MAX_CONSTANT_LINE_LENGTH: usize = 100;

pub(super) fn constant_page<'db>(db: &'db Database, constant: Function<'db>) -> String {
    let span = function_span(db, constant);
    let mut shown = String::new();
    for (index, line) in span.text(db).split(['\r', '\n']).filter(|line| !line.is_empty()).enumerate() {
        if index == MAX_CONSTANT_LINES {
            shown += "…\n";
            break;
        }
        // A backquote could end the fence around the code.
        let line = line.split('`').next().unwrap_or_default();
        match line.char_indices().nth(MAX_CONSTANT_LINE_LENGTH) {
            Some((end, _)) => shown += &format!("{}…\n", &line[..end]),
            None => shown += &format!("{line}\n"),
        }
    }
    let mut paragraphs = vec![format!("```lane\n{shown}```"), markdown_of(&comment_above(db, span))];
    if let Some(shape) = constant_facts(db, constant).as_ref().and_then(part) {
        paragraphs.push(shape);
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

pub(super) fn function_page<'db>(db: &'db Database, function: Function<'db>) -> String {
    let (header, comment) = header_and_comment(db, function);
    format!("```lane\n{header}\n```\n\n{}", markdown_of(&comment)).trim_end().to_owned()
}

/// A function's header and the comment above it, as plain text.
pub fn header_and_comment<'db>(db: &'db Database, function: Function<'db>) -> (String, String) {
    (header(&function.syntax(db)), comment_above(db, function_span(db, function)))
}

fn markdown_of(comment: &str) -> String {
    comment.split('\n').map(markdown::escape).collect::<Vec<_>>().join("\n")
}

/// The function's header on one line and without comments, however it is laid out.
fn header(function: &ast::Function) -> String {
    use SyntaxKind::{Comma, LBracket, LParen, RBracket, RParen};
    let end = function.body().map_or(function.range().end(), |body| body.range().start());
    let tokens = function.syntax().descendants_with_tokens().filter_map(|element| element.into_token());
    let mut header = String::new();
    for token in tokens.take_while(|token| token.text_range().start() < end) {
        match token.kind() {
            kind if kind.is_trivia() => continue,
            RParen | RBracket => header.truncate(header.trim_end_matches(',').len()),
            Comma | LParen | LBracket => {}
            _ if header.is_empty() || header.ends_with(['(', '[']) => {}
            _ => header.push(' '),
        }
        header += token.text();
    }
    header
}

/// The comment lines that end directly above `span`, if it starts its line.
fn comment_above(db: &Database, span: Span) -> String {
    let parse = span.file.parse(db);
    let text = parse.text();
    let own_line = span.start(db).line;
    let before = TextRange::new(parse.lines().line_range(own_line).start(), span.range.start());
    if !text[before].trim().is_empty() {
        return String::new();
    }
    let mut comments = Vec::new();
    for number in (1..own_line).rev() {
        let line = text[parse.lines().line_range(number)].trim_start_matches('\u{feff}').trim();
        let Some(comment) = line.strip_prefix("//") else { break };
        comments.push(comment.trim_start_matches('/').trim());
    }
    comments.reverse();
    comments.join("\n")
}

//! Adds, changes and removes the arguments of a call, in the layout that the call already has.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{AnyNodeRef, Arguments, Expr, ExprCall, StringFlags};
use ruff_text_size::{Ranged, TextRange};

use super::source::{Source, TextEdit};

/// Whether `*` or `**` hides some of the arguments.
pub(super) fn has_unpacking(arguments: &Arguments) -> bool {
    arguments.args.iter().any(Expr::is_starred_expr)
        || arguments.keywords.iter().any(|keyword| keyword.arg.is_none())
}

/// Whether the only argument is a generator that borrows the call's parentheses.
pub(super) fn is_bare_generator(arguments: &Arguments) -> bool {
    matches!(&*arguments.args, [Expr::Generator(generator)] if !generator.parenthesized)
}

/// Gives the keyword `name` this value, whether or not the call has it.
pub(super) fn set_keyword(
    source: &Source<'_>,
    call: &ExprCall,
    name: &str,
    value: &str,
) -> Option<Vec<TextEdit>> {
    match call.arguments.find_keyword(name) {
        Some(keyword) => set_value(source, &keyword.value, value),
        None => Some(append(
            source,
            &call.arguments,
            &format!("{name}={}", requoted(source, call.range(), value)?),
        )),
    }
}

pub(super) fn set_value(source: &Source<'_>, old: &Expr, value: &str) -> Option<Vec<TextEdit>> {
    let value = requoted(source, old.range(), value)?;
    (source.text[old.range()] != value).then(|| vec![TextEdit::replace(old.range(), value)])
}

/// Before Python 3.12, code in an f-string cannot use the quotes that enclose it.
fn requoted(source: &Source<'_>, site: TextRange, code: &str) -> Option<String> {
    if !code.contains('"') {
        return Some(code.to_owned());
    }
    let enclosing: Vec<char> = (source.covering(site)?.ancestors())
        .filter_map(|node| match node {
            AnyNodeRef::FString(string) => Some(string.flags.quote_style().as_char()),
            _ => None,
        })
        .collect();
    let quote = ['"', '\''].into_iter().find(|quote| !enclosing.contains(quote))?;
    Some(code.replace('"', &quote.to_string()))
}

pub(super) fn append(source: &Source<'_>, arguments: &Arguments, argument: &str) -> Vec<TextEdit> {
    let close = arguments.r_paren_range().start();
    let Some(last) = source.token_before(close) else { return Vec::new() };
    if is_bare_generator(arguments) {
        let open = TextEdit::insert(arguments.args[0].start(), "(");
        return vec![open, TextEdit::insert(last.end(), format!("), {argument}"))];
    }
    let last_start = arguments.iter_source_order().last().map(|last| last.start());
    let edit = match (last.kind(), last_start) {
        (_, None) => TextEdit::insert(last.end(), argument),
        (TokenKind::Comma, Some(start)) if source.starts_line(start) && source.starts_line(close) => {
            let line = format!("{}{argument},{}", source.indentation(start), source.line_break());
            TextEdit::insert(source.line_start(close), line)
        }
        (TokenKind::Comma, _) => TextEdit::insert(last.end(), format!(" {argument},")),
        _ => TextEdit::insert(last.end(), format!(", {argument}")),
    };
    vec![edit]
}

/// Removes one item from between brackets, with its comma. The comments round it stay.
pub(super) fn remove(source: &Source<'_>, item: TextRange) -> Vec<TextEdit> {
    let is_comma = |token: &&Token| token.kind() == TokenKind::Comma;
    let mut edits = Vec::new();
    let mut start = item.start();
    let mut end = item.end();
    if let Some(comma) = source.token_after(end).filter(is_comma) {
        if source.is_blank(end, comma.start()) {
            end = source.skip_spaces(comma.end());
        } else {
            edits.push(TextEdit::delete(comma.start(), comma.end()));
        }
    } else if let Some(comma) = source.token_before(start).filter(is_comma)
        && source.is_blank(comma.end(), start)
    {
        start = comma.start();
    }
    if source.line_end(end) == end {
        let above = source.previous_line_end(start).filter(|_| source.starts_line(start));
        // A backslash on the line above would be left to join the wrong line, or a comment.
        let above = above.filter(|above| !source.text[..above.to_usize()].ends_with('\\'));
        start = above.unwrap_or_else(|| source.skip_spaces_back(start));
    }
    edits.push(TextEdit::delete(start, end));
    edits
}

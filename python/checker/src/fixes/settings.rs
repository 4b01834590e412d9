//! Fixes that change how a program runs or what it promises. They are offered, and never applied unasked.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{AnyNodeRef, ExprCall};
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};

use super::arguments::{append, set_value};
use super::imports::Imports;
use super::source::{Rewrite, Source, TextEdit};

/// Gives a seed to a generator that is made without one.
pub(super) fn seed(source: &Source<'_>, call: &ExprCall) -> Option<Rewrite> {
    let arguments = &call.arguments;
    let edits = match arguments.find_argument_value("seed", 0) {
        Some(seed) if seed.is_none_literal_expr() => set_value(source, seed, "0")?,
        None if arguments.is_empty() => append(source, arguments, "0"),
        _ => return None,
    };
    Some(Rewrite::offered("Give it a seed", edits))
}

/// Adds a call such as `numpy.random.seed(0)` below the imports, where it runs once.
pub(super) fn setup(imports: &Imports<'_, '_>, call: &str) -> Option<Rewrite> {
    let (function, arguments) = call.strip_suffix(')')?.split_once('(')?;
    let edit = imports.call_after_imports(function, arguments)?;
    Some(Rewrite::offered(format!("Call `{call}` after the imports"), vec![edit]))
}

/// Runs the statement at `site` on one thread.
pub(super) fn limit_threads(
    source: &Source<'_>,
    imports: &Imports<'_, '_>,
    site: TextRange,
) -> Option<Rewrite> {
    let statement = source.covering(site)?.ancestors().find(|node| node.is_statement())?;
    let is_simple = matches!(
        statement,
        AnyNodeRef::StmtAssign(_)
            | AnyNodeRef::StmtAnnAssign(_)
            | AnyNodeRef::StmtAugAssign(_)
            | AnyNodeRef::StmtExpr(_)
            | AnyNodeRef::StmtReturn(_)
    );
    let before = source.token_before(statement.start()).map(|token| token.kind());
    if !is_simple || matches!(before, Some(TokenKind::Colon | TokenKind::Semi)) {
        return None;
    }
    let spelling = imports.spell("threadpoolctl.threadpool_limits", site)?;
    let indentation = source.indentation(statement.start());
    let step = if indentation.starts_with('\t') { "\t" } else { "    " };
    let start = source.start_with_comments(statement.start());
    let header = format!("{indentation}with {}(1):{}{step}", spelling.text, source.line_break());
    let mut edits = vec![TextEdit::insert(start, header)];
    // A line break within a string is no token, so no string changes.
    let lines = TextRange::new(start, statement.end());
    for token in source.tokens.iter().filter(|token| lines.contains(token.start())) {
        if token.kind() == TokenKind::NonLogicalNewline && source.line_end(token.end()) > token.end() {
            edits.push(TextEdit::insert(token.end(), step));
        }
    }
    Some(Rewrite {
        import: spelling.import,
        ..Rewrite::offered("Run it under `threadpool_limits(1)`", edits)
    })
}

/// Weakens the `# lane: replay` comment that starts at `comment`.
pub(super) fn same_cpu(text: &str, comment: TextSize) -> Option<Rewrite> {
    let (before, _) = text[comment.to_usize()..].split_once("replay")?;
    let end = comment + before.text_len() + "replay".text_len();
    Some(Rewrite::offered("Demand `replay same-cpu` instead", vec![TextEdit::insert(end, " same-cpu")]))
}

//! What can be folded away: the inside of brackets, runs of comments, and the imports.

use lanekeeper_analysis::{Database, File};
use lanekeeper_syntax::ast::AstNode;
use lanekeeper_syntax::{SyntaxElement, SyntaxKind, SyntaxNode, TextRange, TextSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    Brackets,
    Comments,
    Imports,
}

/// A range of several lines that can be folded. Its first line stays in view, and so does a closing bracket that
/// starts its line.
pub struct Fold {
    pub range: TextRange,
    pub kind: FoldKind,
}

/// The folds in written order. Of those that start on one line, only the longest is kept, as editors show one.
pub fn folds(db: &Database, file: File) -> Vec<Fold> {
    let parse = file.parse(db);
    let text = parse.text();
    let line = |offset: TextSize| parse.lines().line_column(offset).line;
    let is_multiline = |range: TextRange| text[range].contains(['\n', '\r']);

    let mut folds = Vec::new();
    if let Some(range) = parse.file().imports().map(|import| import.range()).reduce(TextRange::cover) {
        folds.push(Fold { range, kind: FoldKind::Imports });
    }
    let mut comment_runs: Vec<TextRange> = Vec::new();
    let mut pending: Vec<SyntaxElement> = vec![parse.syntax().into()];
    while let Some(element) = pending.pop() {
        let range = element.text_range();
        if element.kind() == SyntaxKind::Comment && starts_line(text, range.start()) {
            match comment_runs.last_mut() {
                Some(run) if line(run.end()) + 1 == line(range.start()) => *run = run.cover(range),
                _ => comment_runs.push(range),
            }
            continue;
        }
        let Some(node) = element.as_node() else { continue };
        // Most nodes lie on one line, and so hold nothing to fold.
        if !is_multiline(range) {
            continue;
        }
        // An edit need not wait for the rest of a long file.
        salsa::Database::unwind_if_revision_cancelled(db);
        if let Some(range) = bracketed(node, text) {
            folds.push(Fold { range, kind: FoldKind::Brackets });
        }
        // The children go on the stack in reverse, so that they come off in written order.
        let first_child = pending.len();
        pending.extend(node.children_with_tokens());
        pending[first_child..].reverse();
    }
    folds.extend(comment_runs.into_iter().map(|range| Fold { range, kind: FoldKind::Comments }));
    folds.retain(|fold| is_multiline(fold.range));
    folds.sort_by_cached_key(|fold| (line(fold.range.start()), std::cmp::Reverse(fold.range.end())));
    folds.dedup_by_key(|fold| line(fold.range.start()));
    folds
}

fn starts_line(text: &str, offset: TextSize) -> bool {
    let before = text[..offset.into()].trim_end_matches([' ', '\t', '\u{feff}']);
    before.is_empty() || before.ends_with(['\n', '\r'])
}

/// The range from the node's own opening bracket to the last thing before its closing one.
fn bracketed(node: &SyntaxNode, text: &str) -> Option<TextRange> {
    use SyntaxKind::{LBrace, LBracket, LParen, RBrace, RBracket, RParen};
    let mut children = node.children_with_tokens();
    let start =
        children.find(|child| matches!(child.kind(), LBrace | LBracket | LParen))?.text_range().start();
    let closer = children.find(|child| matches!(child.kind(), RBrace | RBracket | RParen));
    let end = closer.map_or(node.text_range().end(), |closer| closer.text_range().start());
    Some(TextRange::at(start, TextSize::of(text[TextRange::new(start, end)].trim_end())))
}

#[cfg(test)]
mod tests {
    use super::FoldKind::*;
    use super::*;
    use crate::testing::Fixture;

    fn lines(text: &str) -> Vec<(usize, usize, FoldKind)> {
        let Fixture { db, file, .. } = Fixture::new(text);
        let line = |offset| file.parse(&db).lines().line_column(offset).line as usize;
        folds(&db, file)
            .iter()
            .map(|fold| (line(fold.range.start()), line(fold.range.end()), fold.kind))
            .collect()
    }

    #[test]
    fn brackets_comments_and_imports_fold_with_any_line_end() {
        let text = "package p\nimport \"a.lane\"\nimport \"b.lane\"\n// One,\n// two.\n\n// Alone.\n\
                    func main() Float { // Trailing.\n// Alone.\n\
                    return iterate(times: 2, from: 0, with: (c, t) => {\nn := c\nreturn n\n})\n}\n";
        for end in ["\n", "\r\n", "\r"] {
            let expected = [(2, 3, Imports), (4, 5, Comments), (8, 13, Brackets), (10, 13, Brackets)];
            assert_eq!(lines(&text.replace('\n', end)), expected);
        }
    }

    #[test]
    fn one_line_does_not_fold_and_an_unclosed_body_does() {
        assert_eq!(lines("package p\nfunc f() Float { return 1\n}\n"), []);
        assert_eq!(lines("package p\nfunc f() Float {\na := 1\nreturn a\n\n"), [(2, 4, Brackets)]);
    }
}

//! A parsed file as the fixes see it: nodes by range, and the layout that an edit has to keep.

use std::cell::OnceCell;

use ruff_python_ast::find_node::{CoveringNode, covering_node};
use ruff_python_ast::token::{Token, TokenKind, Tokens};
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal, walk_node};
use ruff_python_ast::{AnyNodeRef, ExprCall, ExprContext, ModModule, Stmt};
use ruff_text_size::{Ranged, TextLen, TextRange, TextSize};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TextEdit {
    pub(super) range: TextRange,
    pub(super) text: String,
}

impl TextEdit {
    pub(super) fn replace(range: TextRange, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub(super) fn insert(at: TextSize, text: impl Into<String>) -> Self {
        Self::replace(TextRange::empty(at), text)
    }

    pub(super) fn delete(start: TextSize, end: TextSize) -> Self {
        Self::replace(TextRange::new(start, end), "")
    }
}

/// Sorts edits by offset. Those that touch are joined, so that no editor has to choose their order.
pub(super) fn in_order(import: Option<TextEdit>, edits: Vec<TextEdit>) -> Vec<TextEdit> {
    let mut edits: Vec<_> = import.into_iter().chain(edits).collect();
    edits.sort_by_key(|edit| (edit.range.start(), edit.range.end()));
    let mut joined: Vec<TextEdit> = Vec::new();
    for edit in edits {
        match joined.last_mut() {
            Some(last) if last.range.end() == edit.range.start() => {
                last.range = last.range.cover(edit.range);
                last.text += &edit.text;
            }
            _ => joined.push(edit),
        }
    }
    joined
}

/// A fix within one file.
#[derive(Debug)]
pub(super) struct Rewrite {
    pub(super) title: String,
    /// They do not overlap. Insertions at one offset are made in this order.
    pub(super) edits: Vec<TextEdit>,
    /// The import that the edits need, which several rewrites may share.
    pub(super) import: Option<TextEdit>,
    pub(super) preferred: bool,
}

impl Rewrite {
    pub(super) fn offered(title: impl Into<String>, edits: Vec<TextEdit>) -> Self {
        Self { title: title.into(), edits, import: None, preferred: false }
    }

    pub(super) fn preferred_if(self, preferred: bool) -> Self {
        Self { preferred, ..self }
    }
}

pub(super) struct Source<'a> {
    pub(super) text: &'a str,
    pub(super) module: &'a ModModule,
    pub(super) tokens: &'a Tokens,
    assigned: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str, module: &'a ModModule, tokens: &'a Tokens) -> Self {
        Self { text, module, tokens, assigned: OnceCell::new() }
    }

    /// The innermost node that holds `range`, with its ancestors.
    pub(super) fn covering(&self, range: TextRange) -> Option<CoveringNode<'a>> {
        self.module.range.contains_range(range).then(|| covering_node(self.module.into(), range))
    }

    /// The call that is written at exactly `range`.
    pub(super) fn call_at(&self, range: TextRange) -> Option<&'a ExprCall> {
        match self.covering(range)?.node() {
            AnyNodeRef::ExprCall(call) if call.range() == range => Some(call),
            _ => None,
        }
    }

    /// Every node below `root`, and `root` itself, in the order of the text.
    pub(super) fn nodes(root: AnyNodeRef<'a>) -> Vec<AnyNodeRef<'a>> {
        struct Collector<'a>(Vec<AnyNodeRef<'a>>);

        impl<'a> SourceOrderVisitor<'a> for Collector<'a> {
            fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
                self.0.push(node);
                TraversalSignal::Traverse
            }
        }

        let mut collector = Collector(Vec::new());
        walk_node(&mut collector, root);
        collector.0
    }

    /// Whether anything but an import binds `name`, in any scope of the file.
    pub(super) fn assigns(&self, name: &str) -> bool {
        let collect = || Self::nodes(self.module.into()).into_iter().filter_map(assigned_name).collect();
        self.assigned.get_or_init(collect).contains(name)
    }

    /// The last token that ends by `offset`, apart from comments and line breaks within brackets.
    pub(super) fn token_before(&self, offset: TextSize) -> Option<&'a Token> {
        let count = self.tokens.partition_point(|token| token.end() <= offset);
        self.tokens[..count].iter().rfind(|token| !token.kind().is_trivia())
    }

    /// The first token from `offset` on, apart from comments and line breaks within brackets.
    pub(super) fn token_after(&self, offset: TextSize) -> Option<&'a Token> {
        let count = self.tokens.partition_point(|token| token.start() < offset);
        self.tokens[count..].iter().find(|token| !token.kind().is_trivia())
    }

    /// Whether only spaces and tabs stand between two offsets.
    pub(super) fn is_blank(&self, start: TextSize, end: TextSize) -> bool {
        self.text[TextRange::new(start, end)].chars().all(is_space)
    }

    pub(super) fn skip_spaces(&self, offset: TextSize) -> TextSize {
        self.text.text_len() - self.text[offset.to_usize()..].trim_start_matches(is_space).text_len()
    }

    pub(super) fn skip_spaces_back(&self, offset: TextSize) -> TextSize {
        self.text[..offset.to_usize()].trim_end_matches(is_space).text_len()
    }

    /// Where the line of `offset` starts, after any byte order mark.
    pub(super) fn line_start(&self, offset: TextSize) -> TextSize {
        let before = &self.text[..offset.to_usize()];
        let line = before.rsplit(['\n', '\r']).next().unwrap_or(before);
        offset - line.trim_start_matches('\u{feff}').text_len()
    }

    /// Where the line of `offset` ends, before its line break.
    pub(super) fn line_end(&self, offset: TextSize) -> TextSize {
        let after = &self.text[offset.to_usize()..];
        offset + after.split(['\n', '\r']).next().unwrap_or(after).text_len()
    }

    /// Where the line above that of `offset` ends, if there is one.
    pub(super) fn previous_line_end(&self, offset: TextSize) -> Option<TextSize> {
        let before = &self.text[..self.line_start(offset).to_usize()];
        let above = before.strip_suffix("\r\n").or_else(|| before.strip_suffix(['\n', '\r']))?;
        Some(above.text_len())
    }

    pub(super) fn starts_line(&self, offset: TextSize) -> bool {
        self.is_blank(self.line_start(offset), offset)
    }

    pub(super) fn indentation(&self, offset: TextSize) -> &'a str {
        let start = self.line_start(offset);
        &self.text[TextRange::new(start, self.skip_spaces(start))]
    }

    /// The file's own line break, going by its first.
    pub(super) fn line_break(&self) -> &'static str {
        match &self.text.as_bytes()[self.line_end(TextSize::default()).to_usize()..] {
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r', ..] => "\r",
            _ => "\n",
        }
    }

    /// Where a statement's first line starts, or the first of the comments directly above it, which belong to it.
    pub(super) fn start_with_comments(&self, statement: TextSize) -> TextSize {
        let mut start = self.line_start(statement);
        while let Some(end) = self.previous_line_end(start) {
            let above = self.line_start(end);
            let first = self.skip_spaces(above);
            let index = self.tokens.partition_point(|token| token.end() <= first);
            let token = self.tokens.get(index).filter(|token| token.start() == first);
            let line = &self.text[TextRange::new(above, end)];
            // These two only work at the top of the file.
            let is_header = line.starts_with("#!") || line.contains("coding:") || line.contains("coding=");
            if is_header || token.is_none_or(|token| token.kind() != TokenKind::Comment) {
                break;
            }
            start = above;
        }
        start
    }

    /// Puts a statement after one of the module's own, with `gap` empty lines between them.
    pub(super) fn insert_after(&self, statement: &Stmt, gap: usize, code: &str) -> TextEdit {
        if self.token_after(statement.end()).is_some_and(|token| token.kind() == TokenKind::Semi) {
            return TextEdit::insert(statement.end(), format!("; {code}"));
        }
        TextEdit::insert(self.line_end(statement.end()), self.line_break().repeat(gap + 1) + code)
    }

    /// Replaces `range` with text that starts with a name, which must not run into a keyword, as in `return(a)`.
    pub(super) fn replace_with_word(&self, range: TextRange, text: &str) -> TextEdit {
        let follows_word = self.text[..range.start().to_usize()].ends_with(char::is_alphanumeric);
        TextEdit::replace(range, if follows_word { format!(" {text}") } else { text.to_owned() })
    }
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\x0c')
}

fn assigned_name(node: AnyNodeRef<'_>) -> Option<&str> {
    match node {
        AnyNodeRef::ExprName(name) if name.ctx != ExprContext::Load => Some(name.id.as_str()),
        AnyNodeRef::Parameter(parameter) => Some(parameter.name.as_str()),
        AnyNodeRef::StmtFunctionDef(function) => Some(function.name.as_str()),
        AnyNodeRef::StmtClassDef(class) => Some(class.name.as_str()),
        AnyNodeRef::ExceptHandlerExceptHandler(handler) => Some(handler.name.as_ref()?.as_str()),
        AnyNodeRef::PatternMatchAs(pattern) => Some(pattern.name.as_ref()?.as_str()),
        AnyNodeRef::PatternMatchStar(pattern) => Some(pattern.name.as_ref()?.as_str()),
        AnyNodeRef::PatternMatchMapping(pattern) => Some(pattern.rest.as_ref()?.as_str()),
        _ => None,
    }
}

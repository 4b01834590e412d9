//! The formatted text so far: indentation, line ends, comments and blank lines.

use super::piece::Gap;
use crate::kind::SyntaxKind::{Comment, Whitespace};
use crate::lexer::first_token;

const LINE_WIDTH: usize = 100;
const INDENT: usize = 4;

/// Deeper levels are not indented further, so the text grows by a bounded factor however it nests.
const MAX_LEVEL: usize = 10;

/// Where a gap may keep a blank line. One between two comments is always kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlankLine {
    /// A blank line stays where the author left one.
    Kept,
    /// No blank line comes first, as after an opening bracket or within a statement.
    NotFirst,
    /// A blank line always comes first, as between the items of a file.
    AlwaysFirst,
}

pub(super) struct Writer {
    text: String,
    line_end: &'static str,
    /// The width of the last line, in characters. It is 0 only at the start of the file.
    column: usize,
    pub(super) level: usize,
}

impl Writer {
    pub(super) fn new(byte_order_mark: &str, line_end: &'static str) -> Self {
        Self { text: byte_order_mark.to_owned(), line_end, column: 0, level: 0 }
    }

    pub(super) fn finish(self) -> String {
        self.text + self.line_end
    }

    pub(super) fn fits(&self, width: usize) -> bool {
        self.column.saturating_add(width) <= LINE_WIDTH
    }

    pub(super) fn write(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }

    /// Stays on this line, unless a comment ends it.
    pub(super) fn same_line(&mut self, gap: Gap, separator: &str) {
        if !gap.has_comment() {
            return self.write(separator);
        }
        self.write(separator.trim_end());
        self.level += 1;
        self.next_line(gap, BlankLine::NotFirst);
        self.level -= 1;
    }

    pub(super) fn next_line(&mut self, gap: Gap, blank_line: BlankLine) {
        let is_blank = self.comments(gap, blank_line);
        self.start_line(is_blank);
    }

    /// Ends a level. The comments before its closing bracket belong inside.
    pub(super) fn close_level(&mut self, gap: Gap) {
        self.comments(gap, BlankLine::Kept);
        self.level -= 1;
        self.start_line(false);
    }

    /// Writes the gap's comments, each after code or on its own line as it was. Says whether a blank line is due.
    pub(super) fn comments(&mut self, Gap(mut rest): Gap, mut blank_line: BlankLine) -> bool {
        let mut follows_code = self.column > 0;
        let mut was_blank = false;
        let is_due = |blank_line, was_blank| {
            blank_line == BlankLine::AlwaysFirst || (blank_line == BlankLine::Kept && was_blank)
        };
        while !rest.is_empty() {
            let (kind, length) = first_token(rest);
            let token = &rest[..length];
            rest = &rest[length..];
            if kind == Whitespace {
                let line_ends = token.matches(['\n', '\r']).count() - token.matches("\r\n").count();
                follows_code &= line_ends == 0;
                was_blank |= line_ends > 1;
            } else if kind == Comment {
                if follows_code {
                    self.write(" ");
                } else {
                    self.start_line(is_due(blank_line, was_blank));
                    blank_line = BlankLine::Kept;
                    was_blank = false;
                }
                self.write(token.trim_ascii_end());
            }
        }
        is_due(blank_line, was_blank)
    }

    fn start_line(&mut self, after_blank_line: bool) {
        if self.column == 0 {
            return;
        }
        self.text.push_str(self.line_end);
        if after_blank_line {
            self.text.push_str(self.line_end);
        }
        self.column = self.level.min(MAX_LEVEL) * INDENT;
        self.text.extend(std::iter::repeat_n(' ', self.column));
    }
}

//! A parsed file, and reparsing after an edit.
//!
//! A file is parsed in *sections*: each line that starts with `func name(` begins one. No valid
//! function holds such a line, so sections parse alone. That keeps an unclosed bracket from spoiling
//! the functions after it, and lets an edit reuse the green nodes of every section it left alone.
//! A constant begins no section, since a valid function can hold a line that reads `const name :=`.

use std::sync::Arc;

use lanekeeper_base::lines::{IndexedText, LineIndex};
use rowan::{GreenNode, NodeCache, TextRange, TextSize};

use crate::ast;
use crate::error::SyntaxError;
use crate::kind::{SyntaxKind, SyntaxNode, SyntaxToken};
use crate::lexer::first_token;
use crate::parser::{self, Section};

/// A text with its tree. The tree holds every byte, whatever the text is.
#[derive(Debug, PartialEq, Eq)]
pub struct Parse {
    text: Arc<IndexedText>,
    green: GreenNode,
    sections: Vec<(TextRange, Arc<Section>)>,
}

impl Parse {
    /// The text must be shorter than 4 GiB.
    pub fn new(text: String) -> Self {
        Self::reusing(text, None)
    }

    /// The same as [`Parse::new`], but parses only the sections that differ from this text's.
    pub fn reparse(&self, text: String) -> Self {
        Self::reusing(text, Some(self))
    }

    fn reusing(text: String, old: Option<&Self>) -> Self {
        let text = Arc::new(IndexedText::new(text));
        let ranges = section_ranges(text.text(), text.lines());
        let mut cache = NodeCache::default();
        let mut sections = Vec::with_capacity(ranges.len());
        for (index, &range) in ranges.iter().enumerate() {
            let source = &text.text()[range];
            let section = match old.and_then(|old| old.reusable_section(source, index, ranges.len())) {
                Some(section) => section,
                None => Arc::new(parser::section(source, index == 0, &mut cache)),
            };
            sections.push((range, section));
        }
        let children: Vec<_> = sections
            .iter()
            .flat_map(|(_, section)| section.green.children().map(|child| child.to_owned()))
            .collect();
        let green = GreenNode::new(SyntaxKind::File.into(), children);
        Self { text, green, sections }
    }

    /// The section of this parse that can stand for `source`, which is section `index` of a text with `count`.
    fn reusable_section(&self, source: &str, index: usize, count: usize) -> Option<Arc<Section>> {
        let same_at = |old_index: usize| {
            let (range, section) = self.sections.get(old_index)?;
            // The header is parsed by other rules than a function is.
            let has_same_kind = (old_index == 0) == (index == 0);
            (has_same_kind && self.text()[*range] == *source).then(|| section.clone())
        };
        // One edit leaves each other section at the same index, counted from the start or from the end.
        let from_end = (index + self.sections.len()).checked_sub(count);
        same_at(index).or_else(|| same_at(from_end?))
    }

    pub fn text(&self) -> &str {
        self.text.text()
    }

    /// The text without its tree, for what outlives this parse.
    pub fn indexed_text(&self) -> &Arc<IndexedText> {
        &self.text
    }

    pub fn lines(&self) -> &LineIndex {
        self.text.lines()
    }

    pub fn syntax(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.green.clone())
    }

    pub fn file(&self) -> ast::File {
        ast::File(self.syntax())
    }

    pub fn errors(&self) -> impl Iterator<Item = SyntaxError> {
        self.sections.iter().flat_map(|(range, section)| {
            section.errors.iter().map(|error| error.clone().moved_by(range.start()))
        })
    }

    /// The token that holds the byte at `offset`.
    pub fn token_at(&self, offset: TextSize) -> Option<SyntaxToken> {
        if usize::from(offset) >= self.text().len() {
            return None;
        }
        // `token_at_offset` is linear in siblings, and a chain can have a million.
        self.syntax().covering_element(TextRange::at(offset, 1.into())).into_token()
    }
}

/// The first range is the header, which may be empty.
fn section_ranges(text: &str, lines: &LineIndex) -> Vec<TextRange> {
    let line_starts = (2..=lines.line_count()).map(|line| lines.line_range(line).start());
    let starts = line_starts.filter(|&start| starts_function(&text[start.into()..]));
    let bounds: Vec<_> =
        std::iter::once(TextSize::new(0)).chain(starts).chain([TextSize::of(text)]).collect();
    bounds.windows(2).map(|pair| TextRange::new(pair[0], pair[1])).collect()
}

fn starts_function(line: &str) -> bool {
    fn unpadded(text: &str) -> &str {
        text.trim_start_matches([' ', '\t'])
    }
    let Some(rest) = unpadded(line).strip_prefix("func").filter(|rest| rest.starts_with([' ', '\t'])) else {
        return false;
    };
    let rest = unpadded(rest);
    if rest.is_empty() {
        return false;
    }
    let (kind, length) = first_token(rest);
    // `func return (…)` and `func and (…)` can also start with a value named `func`.
    let may_follow_a_value = matches!(&rest[..length], "return" | "and" | "or");
    kind == SyntaxKind::Name && !may_follow_a_value && unpadded(&rest[length..]).starts_with('(')
}

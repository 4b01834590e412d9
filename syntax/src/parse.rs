//! A parsed file, and reparsing after an edit.
//!
//! A file is parsed in *sections*: each line that starts with `func name(` begins one. No valid
//! function holds such a line, so sections parse alone. That keeps an unclosed bracket from spoiling
//! the functions after it, and lets an edit reuse the green nodes of every section it left alone.

use std::sync::Arc;

use lanekeeper_base::lines::{IndexedText, LineIndex, line_starts};
use rowan::{GreenNode, NodeCache};

use crate::lexer::first_token;
use crate::{SyntaxKind, SyntaxNode, SyntaxToken, TextRange, TextSize, ast, parser};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub range: TextRange,
    pub message: String,
    /// The text passed the nesting limit, and may be good otherwise.
    pub past_limit: bool,
    pub repair: Option<Repair>,
}

/// The text that was probably meant, in place of the error's range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair(pub String);

/// Its errors count from its own start, so that it can move.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Section {
    pub(crate) green: GreenNode,
    pub(crate) errors: Vec<SyntaxError>,
}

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
        let ranges = section_ranges(&text);
        let mut cache = NodeCache::default();
        let mut section = |index: usize| {
            let (source, is_header) = (&text[ranges[index]], index == 0);
            let reused = old.and_then(|old| {
                // One edit leaves each other section at the same place, counted from the start or the end.
                let from_end = (index + old.sections.len()).checked_sub(ranges.len());
                [Some(index), from_end].into_iter().flatten().find_map(|old_index| {
                    let (range, section) = old.sections.get(old_index)?;
                    ((old_index == 0) == is_header && old.text()[*range] == *source).then(|| section.clone())
                })
            });
            reused.unwrap_or_else(|| Arc::new(parser::section(source, is_header, &mut cache)))
        };
        let sections: Vec<_> = (0..ranges.len()).map(|index| (ranges[index], section(index))).collect();
        let children: Vec<_> = sections
            .iter()
            .flat_map(|(_, section)| section.green.children().map(|child| child.to_owned()))
            .collect();
        let green = GreenNode::new(SyntaxKind::File.into(), children);
        Self { text: Arc::new(IndexedText::new(text)), green, sections }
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
            section
                .errors
                .iter()
                .map(|error| SyntaxError { range: error.range + range.start(), ..error.clone() })
        })
    }

    /// The token that holds the byte at `offset`.
    pub fn token_at(&self, offset: TextSize) -> Option<SyntaxToken> {
        let byte = TextRange::at(offset, 1.into());
        // `token_at_offset` is linear in siblings, and a chain can have a million.
        (usize::from(offset) < self.text().len())
            .then(|| self.syntax().covering_element(byte).into_token())?
    }
}

/// The first range is the header, which may be empty.
fn section_ranges(text: &str) -> Vec<TextRange> {
    let starts = line_starts(text.as_bytes()).filter(|&start| starts_function(&text[start..]));
    let bounds: Vec<_> = std::iter::once(0)
        .chain(starts)
        .chain([text.len()])
        .map(|bound| TextSize::new(bound as u32))
        .collect();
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
    // `func return (…)` can also be a value named `func` before a `return`.
    kind == SyntaxKind::Name && &rest[..length] != "return" && unpadded(&rest[length..]).starts_with('(')
}

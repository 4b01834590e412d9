//! What can be typed at the cursor: only what is in scope and fits there.
//!
//! It reads the function around the cursor and the names of the others, never the whole tree.

mod collector;
mod context;
#[cfg(test)]
mod tests;

use lanekeeper_analysis::{Database, File, Span, function_at};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize};

use self::collector::Collector;
use self::context::CompletionContext;
use crate::cursor::{code_before, token_before};

pub struct Completions {
    /// What an item takes the place of.
    pub replaced: Span,
    /// The likeliest first.
    pub items: Vec<Completion>,
    /// Some were left out, so the editor should ask again as the word grows.
    pub is_incomplete: bool,
    /// Inside a path, whose items are on the disk.
    pub wanted_files: Option<WantedFiles>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct WantedFiles {
    /// Relative to the file's own folder.
    pub folder: String,
    pub extensions: &'static [&'static str],
}

pub struct Completion {
    pub kind: CompletionKind,
    pub label: String,
    pub detail: Option<String>,
    /// In Markdown.
    pub documentation: Option<&'static str>,
    /// What to write instead of the label, in an editor that has snippets.
    pub snippet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    Value,
    Function,
    Package,
    Field,
    Label,
    /// Such as `oracle`.
    Word,
    Keyword,
    Type,
    File,
    Folder,
}

impl Completion {
    pub fn new(kind: CompletionKind, label: impl Into<String>) -> Self {
        Self { kind, label: label.into(), detail: None, documentation: None, snippet: None }
    }
}

pub fn completions(db: &Database, file: File, offset: TextSize) -> Option<Completions> {
    let parse = file.parse(db);
    let is_word =
        |token: &SyntaxToken| token.text().starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    let word = match token_before(parse, offset) {
        Some(token) if token.kind() == SyntaxKind::String => return path(db, file, &token, offset),
        Some(token) if matches!(token.kind(), SyntaxKind::Comment | SyntaxKind::Number) => return None,
        Some(token) if is_word(&token) => token.text_range(),
        _ => TextRange::empty(offset),
    };
    let previous = code_before(parse, word.start());
    let anchor = previous.as_ref().map_or_else(TextRange::default, SyntaxToken::text_range);
    let gap = parse.text().get(anchor.end().into()..word.start().into())?;
    let place = CompletionContext::after(previous.as_ref(), gap.contains(['\n', '\r']))?;
    let mut offers = Collector {
        db,
        file,
        function: function_at(db, file, anchor.start()),
        anchor,
        word,
        typed: &parse.text()[TextRange::new(word.start(), offset)],
        following: &parse.text()[word.end().into()..],
        items: Vec::new(),
        is_incomplete: false,
    };
    offers.add_for(place);
    let Collector { items, is_incomplete, .. } = offers;
    Some(Completions { replaced: Span { file, range: word }, items, is_incomplete, wanted_files: None })
}

fn path(db: &Database, file: File, string: &SyntaxToken, offset: TextSize) -> Option<Completions> {
    let (parse, start) = (file.parse(db), string.text_range().start());
    let previous = code_before(parse, start)?;
    let extensions: &[&str] = match previous.kind() {
        SyntaxKind::ImportKw => &["lane"],
        SyntaxKind::Colon if code_before(parse, previous.text_range().start())?.text() == "file" => {
            &["csv", "npy"]
        }
        _ => return None,
    };
    let (typed, rest) = string.text()[1..].split_at_checked(usize::from(offset - start) - 1)?;
    // Past the closing quote, or in a path with escapes.
    if typed.contains(['"', '\\']) {
        return None;
    }
    let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let rest_of_name = rest.find(['/', '"']).map_or("", |end| &rest[..end]);
    let range = TextRange::new(offset - TextSize::of(name), offset + TextSize::of(rest_of_name));
    Some(Completions {
        replaced: Span { file, range },
        items: Vec::new(),
        is_incomplete: false,
        wanted_files: Some(WantedFiles { folder: folder.to_owned(), extensions }),
    })
}

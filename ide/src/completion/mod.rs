//! What can be typed at the cursor: only what is in scope and fits there.
//!
//! It reads the function around the cursor and the names of the others, never the whole tree.

mod collector;
mod columns;
mod context;
#[cfg(test)]
mod tests;

use lanekeeper_analysis::{Database, File, Span, function_at};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize};

use self::collector::Collector;
pub use self::columns::WantedColumns;
use self::context::CompletionContext;
use crate::builtins::is_data_path_label;
use crate::cursor::{code_before, token_before};

pub struct Completions {
    /// The text that an accepted item replaces.
    pub replaced: Span,
    /// The items, with the likeliest first.
    pub items: Vec<Completion>,
    /// Whether some items were left out, so that the editor should ask again as the word grows.
    pub is_incomplete: bool,
    /// This is set when the cursor is in a path. The caller then lists the items from the disk.
    pub wanted_files: Option<WantedFiles>,
    /// This is set after a table's dot. The items are then the fields that the function reads already, and the caller
    /// replaces them if it can read the file's columns.
    pub wanted_columns: Option<WantedColumns>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct WantedFiles {
    /// The folder to list, relative to that of the edited file.
    pub folder: String,
    pub extensions: &'static [&'static str],
}

pub struct Completion {
    pub kind: CompletionKind,
    pub label: String,
    pub detail: Option<String>,
    /// The documentation, in Markdown.
    pub documentation: Option<&'static str>,
    /// What to write instead of the label, in an editor that has snippets.
    pub snippet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    Value,
    Constant,
    Function,
    Package,
    Field,
    Label,
    /// A word that a builtin defines, such as `oracle`.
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
    let _span = tracing::debug_span!("completions").entered();
    let parse = file.parse(db);
    let is_word =
        |token: &SyntaxToken| token.text().starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    let word = match token_before(parse, offset) {
        Some(token) if token.kind() == SyntaxKind::String => {
            return path_completions(db, file, &token, offset);
        }
        Some(token) if matches!(token.kind(), SyntaxKind::Comment | SyntaxKind::Number) => return None,
        Some(token) if is_word(&token) => token.text_range(),
        _ => TextRange::empty(offset),
    };
    let previous = code_before(parse, word.start());
    let anchor = previous.as_ref().map_or_else(TextRange::default, SyntaxToken::text_range);
    let gap = parse.text().get(anchor.end().into()..word.start().into())?;
    let context = CompletionContext::after(previous.as_ref(), gap.contains(['\n', '\r']))?;
    let mut collector = Collector {
        db,
        file,
        function: function_at(db, file, anchor.start()),
        anchor,
        word,
        typed: &parse.text()[TextRange::new(word.start(), offset)],
        following: &parse.text()[word.end().into()..],
        items: Vec::new(),
        is_incomplete: false,
        wanted_columns: None,
    };
    collector.add_for(context);
    let Collector { items, is_incomplete, wanted_columns, .. } = collector;
    Some(Completions {
        replaced: Span { file, range: word },
        items,
        is_incomplete,
        wanted_files: None,
        wanted_columns,
    })
}

/// Completes the path in an `import` line or in the argument that names a data file.
fn path_completions(
    db: &Database,
    file: File,
    string: &SyntaxToken,
    offset: TextSize,
) -> Option<Completions> {
    let parse = file.parse(db);
    let start = string.text_range().start();
    let previous = code_before(parse, start)?;
    let extensions: &[&str] = match previous.kind() {
        SyntaxKind::ImportKw => &["lane"],
        SyntaxKind::Colon
            if is_data_path_label(code_before(parse, previous.text_range().start())?.text()) =>
        {
            &["csv", "npy", "parquet"]
        }
        _ => return None,
    };
    let (typed, rest) = string.text()[1..].split_at_checked(usize::from(offset - start) - 1)?;
    // Nothing is offered past the closing quote, or in a path with escapes.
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
        wanted_columns: None,
    })
}

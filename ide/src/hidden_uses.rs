//! Finds a place where an error keeps the server from telling whether a name is used, so that a rename would leave
//! it behind.

use lanekeeper_analysis::{Database, Defect, File, Span, function_at, source_map, with_imports};
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::{SyntaxKind, SyntaxNode, SyntaxToken, TextRange, TextSize};
use rustc_hash::FxHashSet;

use crate::names::{Definition, ResolvedName, name_at};
use crate::records::owner;
use crate::references::Occurrence;
use crate::tables::Table;
use crate::tree::{span_in, span_of};

pub(crate) enum HiddenUse {
    /// The name is written in a statement that did not parse.
    SyntaxError(Span),
    /// The name is written as a call, a label or a field, and another error keeps it from resolving.
    Unresolved(Span),
    /// The name is written in a file that is not UTF-8 text.
    Encoding(File),
}

/// Finds the first hidden use in `files`. `found` holds the occurrences of the name that did resolve.
pub(crate) fn hidden_use(
    db: &Database,
    files: &[File],
    resolved: &ResolvedName,
    found: &[Occurrence],
) -> Option<HiddenUse> {
    let name = resolved.span.text(db);
    let known: FxHashSet<_> = found.iter().map(|found| found.span).collect();
    let declaring_files: FxHashSet<_> =
        found.iter().filter(|it| it.declares).map(|it| it.span.file).collect();
    let is_private = matches!(resolved.definition, Definition::Local(function, index)
        if source_map(db, function).locals[index].kind != LocalKind::Parameter);
    for &file in files.iter().filter(|file| !is_private || declaring_files.contains(file)) {
        let text = file.parse(db).text();
        if matches!(file.defect(db), Some(Defect::NotUtf8(_) | Defect::Nul(_)))
            && !declaring_files.contains(&file)
        {
            // This is how the names and paths of a UTF-16 file can still be read.
            let text = text.replace('\0', "");
            if text.contains(name)
                && declaring_files.iter().any(|declaring| text.contains(&declaring.name(db)))
            {
                return Some(HiddenUse::Encoding(file));
            }
        }
        if !text.contains(name) || !may_import(db, file, &declaring_files) {
            continue;
        }
        for range in whole_words(text, name) {
            let span = Span { file, range };
            if known.contains(&span) {
                continue;
            }
            let Some(token) = file.parse(db).token_at(range.start()) else { continue };
            if token.kind().is_trivia() || !is_in_reach(db, resolved, span, &token) {
                continue;
            }
            if token.parent_ancestors().any(|node| is_broken(&node)) {
                return Some(HiddenUse::SyntaxError(span));
            }
            if !is_private && is_unresolved(db, resolved, file, &token) {
                return Some(HiddenUse::Unresolved(span));
            }
        }
    }
    None
}

/// Whether `file` is one of `declaring_files`, imports one at any distance, or may do so on a line that did not parse.
fn may_import(db: &Database, file: File, declaring_files: &FxHashSet<File>) -> bool {
    if with_imports(db, file).iter().any(|imported| declaring_files.contains(imported)) {
        return true;
    }
    let parse = file.parse(db);
    parse.errors().next().is_some()
        && declaring_files.iter().any(|declaring| parse.text().contains(&declaring.name(db)))
}

fn whole_words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = TextRange> + 'a {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.match_indices(word)
        .filter(move |&(at, _)| {
            !text[..at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name)
        })
        .map(move |(at, _)| TextRange::at(TextSize::new(at as u32), TextSize::of(word)))
}

/// A local can be meant in its scope, and a parameter also as a label wherever its function may be called.
fn is_in_reach(db: &Database, resolved: &ResolvedName, span: Span, token: &SyntaxToken) -> bool {
    let Definition::Local(function, index) = resolved.definition else { return true };
    let local = &source_map(db, function).locals[index];
    let scope = span_in(db, function, local.scope);
    if scope.file == span.file && scope.range.contains_range(span.range) {
        return true;
    }
    let item = token.parent_ancestors().take_while(|node| node.kind() != SyntaxKind::File).last();
    let text = span.file.parse(db).text();
    local.kind == LocalKind::Parameter
        && item.is_some_and(|item| {
            whole_words(&text[item.text_range()], &function.key(db).name).next().is_some()
        })
}

/// The parser ends a statement that had an error with an empty `Broken` node.
fn is_broken(node: &SyntaxNode) -> bool {
    node.kind() == SyntaxKind::Error
        || node.last_child().is_some_and(|last| last.kind() == SyntaxKind::Broken)
}

/// Whether the token stands where a name like that of `resolved` can, and means nothing there.
fn is_unresolved(db: &Database, resolved: &ResolvedName, file: File, token: &SyntaxToken) -> bool {
    let offset = token.text_range().start();
    let Some(parent) = token.parent() else { return false };
    let definition_at = |offset| name_at(db, file, offset).map(|other| other.definition);
    match (resolved.definition, parent.kind()) {
        (Definition::Function(_) | Definition::Package(_), SyntaxKind::Call)
        | (Definition::Constant(_) | Definition::Package(_), SyntaxKind::NameRef)
        | (Definition::Local(..), SyntaxKind::Arg) => definition_at(offset).is_none(),
        // A name before the dot that means nothing may be the package of a failed import.
        (Definition::Constant(_), SyntaxKind::FieldAccess) => parent.first_child().is_some_and(|base| {
            base.kind() == SyntaxKind::NameRef && definition_at(base.text_range().start()).is_none()
        }),
        (Definition::Field, SyntaxKind::FieldAccess) => {
            let is_constant = matches!(definition_at(offset), Some(Definition::Constant(_)));
            let record =
                function_at(db, file, offset).and_then(|function| owner(db, function, span_of(file, token)));
            !is_constant && record.is_none() && Table::of_field(db, span_of(file, token)).is_none()
        }
        _ => false,
    }
}

//! Finds the `import` statements of a Python file without parsing it.
//!
//! A file is parsed only when a check reaches it, and in a large project most imports are never reached. This scan
//! may also take a line of a string for an import, which does no more than load one file too many.

#[derive(Debug, PartialEq, Eq)]
pub(super) struct ImportLine<'a> {
    /// The dotted name, with its leading dots.
    pub(super) module: String,
    /// The names after `from … import`. Any of them may be a module too.
    pub(super) members: Vec<&'a str>,
}

const KEYWORD: &str = "import";

pub(super) fn import_lines(text: &str) -> Vec<ImportLine<'_>> {
    let mut lines = Vec::new();
    // No scan goes back past the end of the one before, which keeps this linear.
    let mut scanned = 0;
    for (at, _) in text.match_indices(KEYWORD) {
        let end = at + KEYWORD.len();
        if at < scanned || text[..at].ends_with(is_in_name) || text[end..].starts_with(is_in_name) {
            continue;
        }
        let head_start = scanned + start_of_head(&text[scanned..at]);
        scanned = end;
        if head_start > 0 && !text[..head_start].ends_with(['\n', '\r', ';', ':', '\u{feff}']) {
            continue;
        }
        let head = text[head_start..at].trim_start_matches(is_padding);
        let source = head.strip_prefix("from").filter(|rest| !rest.starts_with(is_in_name));
        if source.is_none() && !head.is_empty() {
            continue;
        }
        let (names, length) = listed_names(&text[end..]);
        scanned += length;
        match source {
            Some(source) => lines.push(ImportLine { module: source.replace(is_padding, ""), members: names }),
            None => {
                for name in names {
                    lines.push(ImportLine { module: name.to_owned(), members: Vec::new() });
                }
            }
        }
    }
    lines
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_in_dotted_name(character: char) -> bool {
    is_in_name(character) || character == '.'
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\u{c}')
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\\'
}

const CONTINUATIONS: [&str; 3] = ["\\\r\n", "\\\n", "\\\r"];

/// Where the names, dots and blanks at the end of `before` start, across any continued lines.
fn start_of_head(mut before: &str) -> usize {
    loop {
        before = before.trim_end_matches(|character| is_in_dotted_name(character) || is_blank(character));
        match CONTINUATIONS.iter().find_map(|continuation| before.strip_suffix(continuation)) {
            Some(earlier) => before = earlier,
            None => return before.len(),
        }
    }
}

/// The names of the list at the start of `text`, without those after `as`, and the length of that list.
fn listed_names(text: &str) -> (Vec<&str>, usize) {
    let mut names = Vec::new();
    let mut rest = text;
    let mut is_bracketed = false;
    let mut expects_name = true;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '(' => {
                is_bracketed = true;
                1
            }
            ',' => {
                expects_name = true;
                1
            }
            '#' if is_bracketed => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            '\n' | '\r' if is_bracketed => 1,
            _ if is_blank(first) => 1,
            _ if is_in_dotted_name(first) => {
                let length = rest.find(|character| !is_in_dotted_name(character)).unwrap_or(rest.len());
                if std::mem::take(&mut expects_name) {
                    names.push(&rest[..length]);
                }
                length
            }
            _ => match CONTINUATIONS.iter().find(|&continuation| rest.starts_with(continuation)) {
                Some(continuation) => continuation.len(),
                None => break,
            },
        };
        rest = &rest[length..];
    }
    (names, text.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let show = |line: ImportLine| format!("{}[{}]", line.module, line.members.join(" "));
        import_lines(text).into_iter().map(show).collect()
    }

    #[test]
    fn every_form_of_import_is_found() {
        let text = "\u{feff}import a.b as c, d\r\nif x: import é; from .import f\n\tfrom .. g \\\r\n import (h as i, # import\n j,\n)\nfrom k import *";
        assert_eq!(found(text), ["a.b[]", "d[]", "é[]", ".[f]", "..g[h j]", "k[]"]);
    }

    #[test]
    fn prose_and_longer_names_are_not_imports() {
        assert!(
            found("# import a\n>>> import b\nwe import c\nreimport d\nimportlib.e\nfromage import f")
                .is_empty()
        );
    }
}

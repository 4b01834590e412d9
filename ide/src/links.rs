//! The files that import lines and sources name. No data file is touched.

use std::path::{Path, PathBuf};

use lanekeeper_analysis::{Database, Defect, File, functions};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange, TextSize};

use crate::builtins::{is_data_path_label, reads_data_file};

pub struct DocumentLink {
    /// Where the path is written, without its quotes.
    pub range: TextRange,
    pub target: PathBuf,
}

pub fn links(db: &Database, file: File) -> Vec<DocumentLink> {
    let mut links = Vec::new();
    for (line, imported) in file.parse(db).file().imports().zip(file.imports(db)) {
        if let Some(imported) = imported
            && !matches!(imported.defect(db), Some(Defect::Unreadable(_)))
            && let Some(string) = line.string()
        {
            links.push(DocumentLink { range: inside_quotes(&string), target: imported.path(db).clone() });
        }
    }

    let folder = file.path(db).parent().unwrap_or(Path::new(""));
    for WrittenPath { range, path } in data_paths(db, file) {
        links.push(DocumentLink { range, target: folder.join(path) });
    }
    links
}

/// A path in a program. A relative one counts from the program's folder.
pub(crate) struct WrittenPath {
    /// Where the path is written, without its quotes.
    pub(crate) range: TextRange,
    pub(crate) path: String,
}

pub(crate) fn import_paths(db: &Database, file: File) -> Vec<WrittenPath> {
    let written = |line: ast::Import| {
        let path = line.path().filter(|path| !path.is_empty())?;
        Some(WrittenPath { range: inside_quotes(&line.string()?), path })
    };
    file.parse(db).file().imports().filter_map(written).collect()
}

pub(crate) fn data_paths(db: &Database, file: File) -> Vec<WrittenPath> {
    let mut paths = Vec::new();
    for function in functions(db, file) {
        let start = function.range(db).start();
        for text in function.syntax(db).syntax().descendants().filter_map(ast::Text::cast) {
            if names_data(&text)
                && let Some(path) = text.value().filter(|path| !path.is_empty())
                && let Some(string) = text.string()
            {
                paths.push(WrittenPath { range: inside_quotes(&string) + start, path });
            }
        }
    }
    paths
}

/// Whether `text` is the path that a source reads.
fn names_data(text: &ast::Text) -> bool {
    let label = text.syntax().parent().and_then(ast::Arg::cast).and_then(|argument| argument.label());
    let callee = text.syntax().ancestors().find_map(ast::Call::cast).and_then(|call| call.callee());
    label.is_some_and(|label| is_data_path_label(label.text()))
        && matches!(callee, Some((None, name)) if reads_data_file(name.text()))
}

/// The range between the quotes of a string, which must be well formed.
fn inside_quotes(string: &SyntaxToken) -> TextRange {
    let range = string.text_range();
    let quote = TextSize::of('"');
    TextRange::new(range.start() + quote, range.end() - quote)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    fn shown(Fixture { db, file, .. }: Fixture) -> Vec<String> {
        let show = |link: DocumentLink| {
            format!("{} → {}", &file.parse(&db).text()[link.range], link.target.display())
        };
        links(&db, file).into_iter().map(show).collect()
    }

    #[test]
    fn imports_and_data_files_are_links() {
        let main =
            r#"package m import "l.lane" func main() Float { return source(column: "c", file: "a\"b.csv") }"#;
        assert_eq!(
            shown(Fixture::importing(main, &[("lib/l.lane", "package l")])),
            ["l.lane → lib/l.lane", r#"a\"b.csv → a"b.csv"#]
        );
    }

    #[test]
    fn a_table_is_a_link_and_a_label_is_not() {
        let lines = r#"return count(table(file: "t.parquet").name == "a.csv")"#;
        assert_eq!(shown(Fixture::new(&in_main(lines))), ["t.parquet → t.parquet"]);
    }

    #[test]
    fn other_strings_are_not() {
        for lines in [r#"return f(file: "a.csv")"#, r#"return source(file: "")"#, r#"return source(file: ""#]
        {
            assert_eq!(shown(Fixture::new(&in_main(lines))), [""; 0], "{lines}");
        }
    }
}

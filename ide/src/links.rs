//! The files that import lines and sources name. No data file is touched.

use std::path::{Path, PathBuf};

use lanekeeper_analysis::{Database, Defect, File, functions};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange, TextSize};

use crate::tree::has_label;

pub struct DocumentLink {
    /// The path, without its quotes.
    pub range: TextRange,
    pub target: PathBuf,
}

pub fn links(db: &Database, file: File) -> Vec<DocumentLink> {
    let import_link = |(line, imported): (ast::Import, &Option<File>)| {
        let imported = imported.filter(|it| !matches!(it.defect(db), Some(Defect::Unreadable(_))))?;
        Some(DocumentLink { range: inside_quotes(&line.string()?), target: imported.path(db).clone() })
    };
    let lines = file.parse(db).file().imports().zip(file.imports(db));
    let mut links: Vec<DocumentLink> = lines.filter_map(import_link).collect();

    let folder = file.path(db).parent().unwrap_or(Path::new(""));
    for function in functions(db, file) {
        let start = function.range(db).start();
        let texts = function.syntax(db).syntax().descendants().filter_map(ast::Text::cast);
        links.extend(texts.filter(names_data).filter_map(|text| {
            let path = text.value().filter(|path| !path.is_empty())?;
            Some(DocumentLink { range: inside_quotes(&text.string()?) + start, target: folder.join(path) })
        }));
    }
    links
}

/// Whether it is the `file:` of a `source`.
fn names_data(text: &ast::Text) -> bool {
    let argument = text.syntax().parent().and_then(ast::Arg::cast);
    let callee = text.syntax().ancestors().find_map(ast::Call::cast).and_then(|call| call.callee());
    argument.is_some_and(|argument| has_label(&argument, "file"))
        && matches!(callee, Some((None, name)) if name.text() == "source")
}

/// The string must be well formed.
fn inside_quotes(string: &SyntaxToken) -> TextRange {
    let (range, quote) = (string.text_range(), TextSize::of('"'));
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
    fn other_strings_are_not() {
        for lines in [r#"return f(file: "a.csv")"#, r#"return source(file: "")"#, r#"return source(file: ""#]
        {
            assert_eq!(shown(Fixture::new(&in_main(lines))), [""; 0], "{lines}");
        }
    }
}

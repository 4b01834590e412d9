//! The outline of a file, and the search for functions and packages by name.

use lanekeeper_analysis::{Database, File, Function, Span, functions, signature, source_map};
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::ast::AstNode;

use crate::matching::closeness;
use crate::names::{Definition, declaration};
use crate::tree::{function_span, span_in};

/// A longer query finds the rest.
const MAX_MATCHES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Package,
    Function,
    Value,
}

pub struct Symbol {
    pub kind: SymbolKind,
    pub name: Span,
    pub whole: Span,
    pub detail: Option<String>,
    pub children: Vec<Symbol>,
}

/// The package, then each function with the bindings of its own body.
pub fn document_symbols(db: &Database, file: File) -> Vec<Symbol> {
    let with_bindings =
        |&function: &Function| Some(Symbol { children: bindings(db, function), ..header(db, function)? });
    package(db, file).into_iter().chain(functions(db, file).iter().filter_map(with_bindings)).collect()
}

/// The closest matches first.
pub fn workspace_symbols(db: &Database, files: &[File], query: &str) -> Vec<Symbol> {
    let mut matches = Vec::new();
    for &file in files {
        let package =
            declaration(db, Definition::Package(file)).map(|name| (name.text(db), Definition::Package(file)));
        let functions = functions(db, file).iter().map(|&it| (&*it.key(db).name, Definition::Function(it)));
        let named = package.into_iter().chain(functions);
        matches.extend(named.filter_map(|(name, named)| Some(((closeness(query, name)?, name), named))));
    }
    matches.sort_by_key(|&(rank, _)| rank);
    let symbol = |(_, named)| match named {
        Definition::Package(file) => package(db, file),
        Definition::Function(function) => header(db, function),
        _ => None,
    };
    matches.into_iter().filter_map(symbol).take(MAX_MATCHES).collect()
}

fn package(db: &Database, file: File) -> Option<Symbol> {
    let whole = Span { file, range: file.parse(db).file().package()?.range() };
    let name = declaration(db, Definition::Package(file))?;
    Some(Symbol { kind: SymbolKind::Package, name, whole, detail: None, children: Vec::new() })
}

fn header(db: &Database, function: Function) -> Option<Symbol> {
    let header = signature(db, function).to_string();
    Some(Symbol {
        kind: SymbolKind::Function,
        name: declaration(db, Definition::Function(function))?,
        whole: function_span(db, function),
        detail: header.find('(').map(|parameters| header[parameters..].to_owned()),
        children: Vec::new(),
    })
}

fn bindings(db: &Database, function: Function) -> Vec<Symbol> {
    let bindings = source_map(db, function).locals.iter().filter(|local| local.kind == LocalKind::Binding);
    let symbols = bindings.map(|local| Symbol {
        kind: SymbolKind::Value,
        name: span_in(db, function, local.range),
        whole: span_in(db, function, local.declaration),
        detail: local.written_class.map(|class| class.to_string()),
        children: Vec::new(),
    });
    symbols.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    const TEXT: &str = "package p
func sub_total(x Float) replay Float { replay y := x\n return y }
func () Float { return 1 }
func total() Float { half := }
func to_tally() Float { return 1 }";

    fn names(db: &Database, symbols: &[Symbol]) -> Vec<String> {
        symbols.iter().map(|symbol| symbol.name.text(db).to_owned()).collect()
    }

    #[test]
    fn the_outline_has_all_that_has_a_name() {
        let Fixture { db, file, .. } = Fixture::new(TEXT);
        let outline = document_symbols(&db, file);
        assert_eq!(names(&db, &outline), ["p", "sub_total", "total", "to_tally"]);
        assert_eq!(outline[1].detail.as_deref(), Some("(x Float) replay Float"));
        assert_eq!(outline[1].children[0].whole.text(&db), "replay y := x");
        assert_eq!(names(&db, &outline[2].children), ["half"]);
    }

    #[test]
    fn a_search_puts_the_closest_first() {
        let Fixture { db, file, .. } = Fixture::new(TEXT);
        assert_eq!(names(&db, &workspace_symbols(&db, &[file], "Total")), ["total", "sub_total", "to_tally"]);
        assert!(workspace_symbols(&db, &[file], "half").is_empty());
    }
}

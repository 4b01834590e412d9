//! The outline of a file, and the search for functions, constants and packages by name.

use lanekeeper_analysis::{Database, File, Function, Span, declarations, signature, source_map};
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::ast::AstNode;

use crate::matching::{Closeness, closeness};
use crate::names::{Definition, declaration};
use crate::tree::{function_span, span_in};

/// A search gives at most this many symbols. A longer query finds the rest.
const MAX_MATCHES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Package,
    Function,
    Constant,
    Value,
}

pub struct Symbol {
    pub kind: SymbolKind,
    pub name: Span,
    pub whole: Span,
    pub detail: Option<String>,
    pub children: Vec<Symbol>,
}

/// The package, then each constant, and each function with the bindings of its own body.
pub fn document_symbols(db: &Database, file: File) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    if let Some(package) = package(db, file) {
        symbols.push(package);
    }
    for &function in declarations(db, file) {
        if let Some(header) = header(db, function) {
            symbols.push(Symbol { children: bindings(db, function), ..header });
        }
    }
    symbols
}

/// A package, a function or a constant whose name matches a query. It costs far less to make than its [`Symbol`].
struct SymbolMatch<'db> {
    closeness: Closeness,
    name: &'db str,
    file: File,
    /// The function or the constant that matched, or `None` if the file's package did.
    function: Option<Function<'db>>,
}

/// The packages, functions and constants whose names match `query`, with the closest first.
pub fn workspace_symbols(db: &Database, files: &[File], query: &str) -> Vec<Symbol> {
    let mut matches = Vec::new();
    for &file in files {
        let mut consider = |name, function| {
            if let Some(closeness) = closeness(query, name) {
                matches.push(SymbolMatch { closeness, name, file, function });
            }
        };
        if let Some(package_name) = declaration(db, Definition::Package(file)) {
            consider(package_name.text(db), None);
        }
        for &function in declarations(db, file) {
            consider(&function.key(db).name, Some(function));
        }
    }
    matches.sort_by_key(|found| (found.closeness, found.name));
    let symbol = |found: SymbolMatch| match found.function {
        Some(function) => header(db, function),
        None => package(db, found.file),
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
    let is_constant = function.key(db).is_constant;
    Some(Symbol {
        kind: if is_constant { SymbolKind::Constant } else { SymbolKind::Function },
        name: declaration(db, Definition::Function(function))?,
        whole: function_span(db, function),
        detail: header.find('(').filter(|_| !is_constant).map(|parameters| header[parameters..].to_owned()),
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
    fn a_constant_is_listed_as_one() {
        let Fixture { db, file, .. } = Fixture::new("package p const side := (3)");
        for symbol in [&document_symbols(&db, file)[1], &workspace_symbols(&db, &[file], "side")[0]] {
            assert_eq!(
                (symbol.kind, symbol.name.text(&db), &symbol.detail),
                (SymbolKind::Constant, "side", &None)
            );
        }
    }

    #[test]
    fn a_search_puts_the_closest_first() {
        let Fixture { db, file, .. } = Fixture::new(TEXT);
        assert_eq!(names(&db, &workspace_symbols(&db, &[file], "Total")), ["total", "sub_total", "to_tally"]);
        assert!(workspace_symbols(&db, &[file], "half").is_empty());
    }
}

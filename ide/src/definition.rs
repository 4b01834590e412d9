//! Where a name is declared.

use lanekeeper_analysis::{Database, File, Function, Span, function_at};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{TextRange, TextSize};

use crate::names::{Definition, declaration, name_at};
use crate::records::{RecordResolver, field_named, owner};
use crate::tables::Table;
use crate::tree::node_at;

pub fn definition(db: &Database, file: File, offset: TextSize) -> Option<Span> {
    let Some(resolved) = name_at(db, file, offset) else { return imported_file(db, file, offset) };
    match resolved.definition {
        Definition::Field => field(db, resolved.span),
        definition => declaration(db, definition),
    }
}

/// A field of a literal leads to the type or the seed that the literal must match. Any other leads to its own record,
/// or to the call of its table.
fn field(db: &Database, field: Span) -> Option<Span> {
    if let Some(table) = Table::of_field(db, field) {
        return Some(table.call(db));
    }
    let function = function_at(db, field.file, field.range.start())?;
    let record = matched_record(db, function, field).or_else(|| owner(db, function, field))?;
    field_named(db, record, field.text(db))
}

/// The record that the literal around `field` must match.
fn matched_record<'db>(db: &'db Database, function: Function<'db>, field: Span) -> Option<Span> {
    let literal = ast::Field::cast(node_at(db, field)?)?.syntax().parent()?;
    RecordResolver::of(db, function).wanted(&literal)
}

/// The package clause, or else the start, of the file that the `import` line at `offset` names.
fn imported_file(db: &Database, file: File, offset: TextSize) -> Option<Span> {
    let line =
        file.parse(db).file().imports().position(|import| import.range().contains_inclusive(offset))?;
    let imported = (*file.imports(db).get(line)?).filter(|imported| imported.defect(db).is_none())?;
    declaration(db, Definition::Package(imported))
        .or(Some(Span { file: imported, range: TextRange::default() }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    const STATS: &str = "package stats\nfunc of(rows Float) Record[mean Float] { return {mean: rows} }";

    /// The file, and its text from the definition to the end of that line.
    fn found(text: &str) -> Option<String> {
        let Fixture { db, file, cursor } = Fixture::importing(text, &[("stats.lane", STATS)]);
        let span = definition(&db, file, cursor)?;
        let rest = span.file.parse(&db).text()[span.range.start().into()..].lines().next().unwrap();
        Some(format!("{}: {rest}", span.file.name(&db)))
    }

    #[test]
    fn a_name_leads_to_the_innermost_declaration() {
        let step = "return iterate(times: 2, from: x, with: (x, t) => x$0)";
        assert_eq!(found(&in_main(step)).unwrap(), "main.lane: x, t) => x)");
        assert_eq!(found(&in_main("return $0x")).unwrap(), "main.lane: x := indices(count: 100)");
    }

    #[test]
    fn names_lead_into_imports() {
        for (call, start) in [
            ("st$0ats.of(rows: 1).mean", "stats"),
            ("stats.o$0f(rows: 1).mean", "of(rows"),
            ("stats.of(ro$0ws: 1).mean", "rows Float"),
            ("stats.of(rows: 1).me$0an", "mean Float]"),
        ] {
            let text = format!("package p\nimport \"stats.lane\"\nfunc main() Float {{ return {call} }}");
            assert!(found(&text).unwrap().starts_with(&format!("stats.lane: {start}")), "{call}");
        }
        assert_eq!(found("package p\nimport \"st$0ats.lane\"").unwrap(), "stats.lane: stats");
    }

    #[test]
    fn a_field_of_a_literal_leads_to_the_type_that_it_matches() {
        let text = "package p\nfunc f() Record[a Float] {\nreturn {$0a: 1} }";
        assert_eq!(found(text).unwrap(), "main.lane: a Float] {");
    }

    #[test]
    fn builtins_numbers_and_unknown_names_lead_nowhere() {
        for line in ["return s$0um(x)", "return 1$0", "return y$0", "return x.a$0", "// x$0\nreturn x"] {
            assert_eq!(found(&in_main(line)), None, "{line}");
        }
    }
}

//! Every place where a name is written: for references, highlights and rename.

use lanekeeper_analysis::{
    Database, File, Function, Span, called_function, declarations, function_at, source_map, with_imports,
};
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxNode, SyntaxToken, TextSize};

use crate::names::{Definition, ResolvedName, builtin_name, declaration, name_at, resolve};
use crate::records::{field_named, owner, related_records};
use crate::tables::Table;
use crate::tree::{placed_syntax, span_in, span_of};

#[derive(Clone, Copy)]
pub struct Occurrence {
    pub span: Span,
    pub declares: bool,
}

/// Whether another file can write the name at `offset`, so that the workspace must be searched.
pub fn is_visible_to_importers(db: &Database, file: File, offset: TextSize) -> bool {
    name_at(db, file, offset).is_some_and(|resolved| match resolved.definition {
        Definition::Local(function, index) => {
            source_map(db, function).locals[index].kind == LocalKind::Parameter
        }
        Definition::PartOfBuiltin => false,
        Definition::Function(_)
        | Definition::Constant(_)
        | Definition::Predefined(_)
        | Definition::Package(_)
        | Definition::Field
        | Definition::Builtin => true,
    })
}

/// The occurrences of the name at `offset`, in the order of the paths and the text. `files` lists each file to
/// search once.
pub fn references(db: &Database, files: &[File], file: File, offset: TextSize) -> Vec<Occurrence> {
    name_at(db, file, offset).map_or_else(Vec::new, |resolved| occurrences(db, files, &resolved))
}

/// The occurrences of the name at `offset` in its own file.
pub fn highlights(db: &Database, file: File, offset: TextSize) -> Vec<Occurrence> {
    let Some(resolved) = name_at(db, file, offset) else { return Vec::new() };
    // Two fields of this file may be one only because of what an import does with them.
    let files =
        if matches!(resolved.definition, Definition::Field) { with_imports(db, file) } else { vec![file] };
    occurrences(db, &files, &resolved).into_iter().filter(|found| found.span.file == file).collect()
}

pub(crate) fn occurrences(db: &Database, files: &[File], resolved: &ResolvedName) -> Vec<Occurrence> {
    let _span = tracing::debug_span!("occurrences", files = files.len()).entered();
    let name = resolved.span.text(db);
    let mut declarations = Vec::new();
    if let Some(span) = declaration(db, resolved.definition) {
        declarations.push(span);
    }
    let mut uses = Vec::new();
    match resolved.definition {
        Definition::Local(function, index) => {
            let map = source_map(db, function);
            let reads = map.references.iter().filter(|read| read.local as usize == index);
            uses.extend(reads.map(|read| span_in(db, function, read.range)));
            if map.locals[index].kind == LocalKind::Parameter {
                for (file, call) in calls_of(db, files, function) {
                    let labels = call.args().filter_map(|argument| argument.label());
                    uses.extend(labels.filter(|label| label.text() == name).map(|it| span_of(file, &it)));
                }
            }
        }
        Definition::Function(function) => uses.extend(callees(calls_of(db, files, function))),
        Definition::Builtin => {
            let calls = calls_near(db, files, name);
            uses.extend(callees(calls.filter(|(file, call)| builtin_name(db, *file, call) == Some(name))));
        }
        Definition::Constant(_) | Definition::Predefined(_) | Definition::Package(_) => {
            for (file, token) in names_spelt(db, files, name) {
                if resolve(db, file, &token) == Some(resolved.definition) {
                    uses.push(span_of(file, &token));
                }
            }
        }
        Definition::Field => {
            let function = function_at(db, resolved.span.file, resolved.span.range.start());
            if let Some(table) = Table::of_field(db, resolved.span) {
                uses.extend(table.reads(db, name));
            } else if let Some(record) = function.and_then(|function| owner(db, function, resolved.span)) {
                let related = related_records(db, files, record);
                declarations
                    .extend(related.records.iter().filter_map(|&record| field_named(db, record, name)));
                uses.extend(related.reads.into_iter().filter(|read| read.text(db) == name));
            }
        }
        Definition::PartOfBuiltin => {}
    }
    let declarations = declarations.into_iter().map(|span| Occurrence { span, declares: true });
    let mut found: Vec<_> =
        declarations.chain(uses.into_iter().map(|span| Occurrence { span, declares: false })).collect();
    found.sort_by_key(|found| (found.span.file.path(db), found.span.range.start()));
    found.dedup_by_key(|found| found.span);
    found
}

/// The nodes of every function and constant whose text holds `word`. Searching the text is far cheaper than
/// walking a tree.
fn nodes_near(db: &Database, files: &[File], word: &str) -> impl Iterator<Item = (File, SyntaxNode)> {
    files.iter().flat_map(move |&file| {
        let text = file.parse(db).text();
        let near =
            declarations(db, file).iter().filter(move |function| text[function.range(db)].contains(word));
        let nodes =
            near.filter_map(|&function| placed_syntax(db, function)).flat_map(|it| it.syntax().descendants());
        nodes.map(move |node| (file, node))
    })
}

/// The calls of every function and constant whose text holds `word`.
pub(crate) fn calls_near(
    db: &Database,
    files: &[File],
    word: &str,
) -> impl Iterator<Item = (File, ast::Call)> {
    nodes_near(db, files, word).filter_map(|(file, node)| Some((file, ast::Call::cast(node)?)))
}

/// Each name in a function or a constant that is spelt `word`.
pub(crate) fn names_spelt(
    db: &Database,
    files: &[File],
    word: &str,
) -> impl Iterator<Item = (File, SyntaxToken)> {
    nodes_near(db, files, word).flat_map(move |(file, node)| {
        let tokens = node.children_with_tokens().filter_map(|child| child.into_token());
        let names = tokens.filter(move |token| token.kind() == SyntaxKind::Name && token.text() == word);
        names.map(move |token| (file, token))
    })
}

fn calls_of<'db>(
    db: &'db Database,
    files: &[File],
    function: Function<'db>,
) -> impl Iterator<Item = (File, ast::Call)> {
    let calls = calls_near(db, files, &function.key(db).name);
    calls.filter(move |(file, call)| called_function(db, *file, call) == Some(function))
}

fn callees(calls: impl Iterator<Item = (File, ast::Call)>) -> impl Iterator<Item = Span> {
    calls.filter_map(|(file, call)| Some(span_of(file, &call.callee()?.1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    /// `<` stands before each declaration and `>` before each use. The cursor is tried on every one.
    fn check(marked: &str) {
        let marked = format!("package p\n{marked}").replace("=>", "=@");
        let Fixture { db, file, .. } = Fixture::new(&marked.replace(['<', '>'], "").replace("=@", "=>"));
        let marks = marked.match_indices(['<', '>']).enumerate();
        let expected: Vec<_> =
            marks.map(|(before, (at, mark))| ((at - before) as u32, mark == "<")).collect();
        for &(cursor, _) in &expected {
            let found = highlights(&db, file, cursor.into());
            let found: Vec<_> =
                found.iter().map(|it| (u32::from(it.span.range.start()), it.declares)).collect();
            assert_eq!(found, expected, "from {cursor} in {marked}");
        }
    }

    #[test]
    fn a_parameter_is_found_in_labels_but_not_where_a_step_hides_it() {
        check(
            "func f(<x Float) Float { return >x + iterate(times: 2, from: >x, with: (x, t) => x) }
             func g(x Float) Float { return f(>x: x) }
             func main() Float { return g(x: 1) }",
        );
    }

    #[test]
    fn a_function_is_not_a_value_of_its_name() {
        check("func <mean(x Float) Float { return x }\nfunc main() Float { mean := >mean(1) return mean }");
        check("func main() Float { sum := >sum(1) return >sum(sum) + fsum(1) }");
    }

    #[test]
    fn a_field_is_followed_through_bindings_parameters_results_and_carries() {
        check(
            "func make() Record[<a Float] { r := ({<a: 1}) return r }
             func take(r Record[<a Float]) Float { return r.>a }
             func other(r Record[a Float]) Float { return r.a }
             func main() Float {
                 last := iterate(times: 2, from: make(), until: (c, t) => c.>a, with: (c, t) => {
                     apart := {a: c.>a}
                     return {<a: other(apart) + apart.a}
                 })
                 again := iterate(times: 2, from: last, with: (c, t) => {<a: c.>a})
                 return take(again) + make().>a + {a: 1}.a
             }",
        );
    }

    #[test]
    fn a_constant_is_found_wherever_no_local_hides_it() {
        check(
            "const <side := 3 const area := >side * >side
             func f(side Float) Float { return side }
             func main() Float { r := {>side} side := >side return side + r.side }",
        );
        check("const turn := 2 * >pi func main() Float { pi := >pi return pi }");
    }

    #[test]
    fn a_field_is_followed_through_the_row_and_the_carry_of_accumulate() {
        check(
            "func main() Float {
                 return accumulate({<a: [1, 2]}, from: {a: 0}, with: (c, row) => {a: c.a + row.>a}).a
             }",
        );
        check(
            "func main() Float {
                 return accumulate({a: [1, 2]}, from: {<a: 0}, with: (c, row) => {<a: c.>a + row.a}).>a
             }",
        );
    }

    #[test]
    fn labels_of_builtins_and_blanks_have_no_references() {
        for text in ["range(co$0unt: 1)", "1 + $0 2"] {
            let Fixture { db, file, cursor } =
                Fixture::new(&format!("package p func f() Float {{ return {text} }}"));
            assert!(references(&db, &[file], file, cursor).is_empty());
        }
    }
}

//! Fixes that bless a source or an opaque call.

use lanekeeper_base::source::Data;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::Op;
use lanekeeper_plan::entry::SourceMap;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextRange, TextSize};

use super::{Blamed, CHECKSUM_GAP, Edit, Fix};
use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::names::items::function_at;
use crate::root::positions::{Positioned, enclosing};

pub(super) fn fixes(blamed: &Blamed) -> Vec<Fix> {
    let db = blamed.db;
    let span = blamed.root.span_of(blamed.origin);
    let elsewhere = blamed.elsewhere(span);
    let mut fixes = Vec::new();
    if let Some(edits) = bless(db, span, Annotation::PLAIN, &mut FreshNames::default()) {
        let title = format!("Bless this `{}`{elsewhere}: vouch that its data stays the same", span.text(db));
        fixes.push(Fix::new(title, edits));
    }
    if let Some(data) = data(&blamed.root, blamed.origin)
        && let Some(mut fix) = with_checksum(db, span, None, data, &mut FreshNames::default())
    {
        fix.title += &elsewhere;
        fixes.push(fix);
    }
    fixes
}

/// What a source reads, if the text says.
pub(super) fn data(root: &Positioned, source: NodeId) -> Option<Data> {
    let graph = &root.checked().graph;
    if let Op::FileSource(index) = graph[source].op {
        Some(Data::File(graph.files[index as usize].clone()))
    } else if graph[source].op == Op::CountedSource {
        root.graph.lengths.of(source).map(Data::Counted)
    } else {
        None
    }
}

/// Names for new bindings: `data`, `data2` and so on. Fixes that are applied together must share one of these.
#[derive(Default)]
pub(super) struct FreshNames {
    tried: usize,
}

impl FreshNames {
    /// The next name that is not a local of the function with this map.
    fn unused_in(&mut self, map: &SourceMap) -> String {
        loop {
            self.tried += 1;
            let name = if self.tried == 1 { "data".to_owned() } else { format!("data{}", self.tried) };
            if map.locals.iter().all(|local| *local.name != *name) {
                return name;
            }
        }
    }
}

/// An `@bless` to write, with or without a checksum.
#[derive(Clone, Copy)]
struct Annotation<'a> {
    text: &'a str,
    /// The formatter gives an annotation with a checksum in quotes a line of its own.
    has_own_line: bool,
}

impl Annotation<'_> {
    const PLAIN: Self = Self { text: "@bless", has_own_line: false };

    /// The text and the blanks after it, for a statement that starts `at`.
    fn before(self, db: &Database, file: File, at: TextSize) -> String {
        let gap = if self.has_own_line { statement_gap(db, file, at) } else { " ".to_owned() };
        format!("{}{gap}", self.text)
    }
}

/// A line break and the indent if the statement that starts `at` also starts its line; otherwise a blank.
fn statement_gap(db: &Database, file: File, at: TextSize) -> String {
    let parse = file.parse(db);
    let line = parse.lines().line_range(parse.lines().line_column(at).line);
    let before = &parse.text()[TextRange::new(line.start(), at)];
    let line = &parse.text()[line];
    let line_end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    if before.trim().is_empty() && !line_end.is_empty() {
        format!("{line_end}{before}")
    } else {
        " ".to_owned()
    }
}

/// The fix that blesses a source with a checksum. `blessing` is the `@bless` that it has already, if any.
pub(super) fn with_checksum(
    db: &Database,
    source: Span,
    blessing: Option<Span>,
    data: Data,
    names: &mut FreshNames,
) -> Option<Fix> {
    let text = format!("@bless({CHECKSUM_GAP})");
    let annotation = Annotation { text: &text, has_own_line: matches!(data, Data::File(_)) };
    let edits = match blessing {
        Some(blessing) => vec![replace_blessing(db, blessing, annotation)],
        None => bless(db, source, annotation, names)?,
    };
    Some(Fix {
        needs_checksum: Some(data),
        ..Fix::new("Bless with the checksum of the data as it is now", edits)
    })
}

fn replace_blessing(db: &Database, blessing: Span, annotation: Annotation) -> Edit {
    let Span { file, range } = blessing;
    let rest = &file.parse(db).text()[range.end().into()..];
    let after_blanks = rest.trim_start_matches([' ', '\t']);
    // An annotation that ends its line, or stands before a comment, keeps what follows it.
    if after_blanks.starts_with(['\r', '\n', '/']) {
        return Edit::replace(file, range, annotation.text);
    }
    let blanks = TextSize::of(rest) - TextSize::of(after_blanks);
    let with_blanks = TextRange::new(range.start(), range.end() + blanks);
    Edit::replace(file, with_blanks, annotation.before(db, file, range.start()))
}

/// Puts the annotation on the binding of the call at `span`, in one edit.
///
/// A call that has no binding to itself takes two: one adds a binding, and the second puts its name in
/// place of the call.
fn bless(db: &Database, span: Span, annotation: Annotation, names: &mut FreshNames) -> Option<Vec<Edit>> {
    let call = enclosing::<ast::Call>(db, span)?;
    let statement = call
        .syntax()
        .ancestors()
        .find(|node| matches!(node.kind(), SyntaxKind::Binding | SyntaxKind::Return))?;
    let start = statement.text_range().start();
    let annotation = annotation.before(db, span.file, start);
    let is_bound = |binding: &ast::Binding| {
        binding.value().is_some_and(|value| value.without_parens().syntax() == call.syntax())
    };
    if ast::Binding::cast(statement.clone())
        .is_some_and(|binding| is_bound(&binding) && binding.bless().is_none())
    {
        return Some(vec![Edit::insert(span.file, start, annotation)]);
    }

    let function = function_at(db, span.file, start)?;
    let map = source_map(db, function);
    let function_start = function.range(db).start();
    let moved = call.range() - function_start;
    let statement = statement.text_range() - function_start;
    // Moving the call above its statement would take it away from the names of a step around it.
    let reads_step_name = map.references.iter().filter(|read| moved.contains_range(read.range)).any(|read| {
        let declared = map.locals[read.local as usize].range;
        statement.contains_range(declared) && !moved.contains_range(declared)
    });
    if reads_step_name {
        return None;
    }
    let name = names.unused_in(map);
    let binding = format!("{annotation}{name} := {}{}", call.syntax(), statement_gap(db, span.file, start));
    Some(vec![Edit::insert(span.file, start, binding), Edit::replace(span.file, call.range(), name)])
}

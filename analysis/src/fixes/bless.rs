//! Fixes that bless a source, a table or an opaque call.

use lanekeeper_base::source::{Data, NeededChecksum};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::Op;
use lanekeeper_plan::entry::SourceMap;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{TextRange, TextSize};

use super::bindings::{can_move_above, statement_around, statement_gap};
use super::{Blamed, Edit, Fix};
use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::names::items::function_at;
use crate::root::positions::{Positioned, enclosing};

/// An `@bless` that holds a [`CHECKSUM_GAP`](super::CHECKSUM_GAP).
const BLESS_WITH_GAP: &str = "@bless(\0)";

pub(super) fn fixes(blamed: &Blamed) -> Vec<Fix> {
    let db = blamed.db;
    if has_blessed_sibling(&blamed.root, blamed.origin) {
        return Vec::new();
    }
    let span = blamed.root.span_of(blamed.origin);
    let elsewhere = blamed.elsewhere(span);
    let mut fixes = Vec::new();
    if let Some(edits) = bless(db, span, Annotation::PLAIN, &mut FreshNames::default()) {
        let title = format!("Bless this `{}`{elsewhere}: vouch that its data stays the same", span.text(db));
        fixes.push(Fix::new(title, edits));
    }
    if let Some(data) = data(db, &blamed.root, blamed.origin)
        && let Some(mut fix) = with_checksum(db, span, None, data, &mut FreshNames::default())
    {
        fix.title += &elsewhere;
        fixes.push(fix);
    }
    fixes
}

/// Whether a node is a field of a table that has a field with an `@bless` of its own. To bless the table would
/// bless that field twice.
fn has_blessed_sibling(root: &Positioned, node: NodeId) -> bool {
    let graph = &root.checked().graph;
    graph
        .table_of(node)
        .is_some_and(|table| table.field_nodes().any(|field| graph.blessings.contains_key(&field)))
}

/// What the checksum of a source is taken of, if the text says. For a field, that is its table's file, unless the
/// field is blessed by itself.
pub(super) fn data(db: &Database, root: &Positioned, source: NodeId) -> Option<Data> {
    let graph = &root.checked().graph;
    if let Some(table) = graph.table_of(source)
        && (table.blessing.is_some() || !graph.blessings.contains_key(&source))
    {
        Some(Data::Table(table.source.path.clone()))
    } else if let Op::FileSource(index) = graph[source].op {
        Some(Data::File(graph.files[index as usize].clone()))
    } else if graph[source].op == Op::CountedSource {
        root.graph.lengths(db).of(source).map(Data::Counted)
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
struct Annotation {
    text: &'static str,
    /// The formatter gives an annotation with a checksum in quotes a line of its own.
    has_own_line: bool,
}

impl Annotation {
    const PLAIN: Self = Self { text: "@bless", has_own_line: false };

    /// The annotation that waits for this data's checksum.
    fn for_data(data: &Data) -> Self {
        Self { text: BLESS_WITH_GAP, has_own_line: !matches!(data, Data::Counted(_)) }
    }

    /// The text and the blanks after it, for a statement that starts `at`.
    fn before(self, db: &Database, file: File, at: TextSize) -> String {
        let gap = if self.has_own_line { statement_gap(db, file, at) } else { " ".to_owned() };
        format!("{}{gap}", self.text)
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
    let edits = match blessing {
        Some(blessing) => vec![replace_checksum(db, blessing, &data)],
        None => bless(db, source, Annotation::for_data(&data), names)?,
    };
    Some(Fix {
        needs_checksums: vec![NeededChecksum { data, upgrades: None }],
        ..Fix::new("Bless with the checksum of the data as it is now", edits)
    })
}

/// Puts an `@bless` that waits for this data's checksum in place of the one at `blessing`.
pub(super) fn replace_checksum(db: &Database, blessing: Span, data: &Data) -> Edit {
    let annotation = Annotation::for_data(data);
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
    let statement = statement_around(call.syntax())?;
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

    if !can_move_above(db, Span { range: call.range(), ..span }, &statement) {
        return None;
    }
    let name = names.unused_in(source_map(db, function_at(db, span.file, start)?));
    let binding = format!("{annotation}{name} := {}{}", call.syntax(), statement_gap(db, span.file, start));
    Some(vec![Edit::insert(span.file, start, binding), Edit::replace(span.file, call.range(), name)])
}

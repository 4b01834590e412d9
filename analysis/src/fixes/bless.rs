//! Fixes that bless a source or an opaque call.

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::Data;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blamed, CHECKSUM_GAP, Edit, Fix};
use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::items::function_at;
use crate::positions::{Positioned, enclosing};
use crate::root::{graph, roots};

pub(super) fn fixes(blamed: &Blamed) -> Vec<Fix> {
    let span = blamed.root.span(blamed.root.entry.checked[blamed.origin].site);
    let (word, place) = (span.text(blamed.db), blamed.elsewhere(span));
    let plain = bless(blamed.db, span, Annotation::PLAIN, &mut 0).map(|edits| {
        Fix::new(format!("Bless this `{word}`{place}: vouch that its data stays the same"), edits)
    });
    let with_checksum =
        data(&blamed.root, blamed.origin).and_then(|data| with_checksum(blamed.db, span, None, data, &mut 0));
    plain.into_iter().chain(with_checksum.map(|fix| Fix { title: fix.title + &place, ..fix })).collect()
}

/// What a source reads, if the text says.
fn data(root: &Positioned, source: NodeId) -> Option<Data> {
    match root.entry.checked[source].op {
        Op::FileSource(index) => Some(Data::File(root.entry.checked.graph.files[index as usize].clone())),
        Op::CountedSource => root.graph.lengths.of(source).map(Data::Counted),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Annotation<'a> {
    text: &'a str,
    /// As the formatter has it for a checksum in quotes.
    has_own_line: bool,
}

impl Annotation<'_> {
    const PLAIN: Self = Self { text: "@bless", has_own_line: false };

    /// The text and the blanks after it, for a statement that starts `at`.
    fn before(self, db: &Database, file: File, at: TextSize) -> String {
        format!(
            "{}{}",
            self.text,
            if self.has_own_line { statement_gap(db, file, at) } else { " ".to_owned() }
        )
    }
}

/// A line break and the indent if the statement that starts `at` also starts its line; otherwise a blank.
fn statement_gap(db: &Database, file: File, at: TextSize) -> String {
    let parse = file.parse(db);
    let line = parse.lines().line_range(parse.lines().line_column(at).line);
    let (before, line) = (&parse.text()[TextRange::new(line.start(), at)], &parse.text()[line]);
    let line_end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    if before.trim().is_empty() && !line_end.is_empty() {
        format!("{line_end}{before}")
    } else {
        " ".to_owned()
    }
}

/// `blessing` is where an `@bless` for the source is written already.
fn with_checksum(
    db: &Database,
    source: Span,
    blessing: Option<Span>,
    data: Data,
    names_tried: &mut usize,
) -> Option<Fix> {
    let text = format!("@bless({CHECKSUM_GAP})");
    let annotation = Annotation { text: &text, has_own_line: matches!(data, Data::File(_)) };
    let edits = match blessing {
        Some(span) => {
            let rest = &span.file.parse(db).text()[span.range.end().into()..];
            let next = rest.trim_start_matches([' ', '\t']);
            vec![if next.starts_with(['\r', '\n', '/']) {
                Edit { span, text }
            } else {
                let range = TextRange::at(
                    span.range.start(),
                    span.range.len() + TextSize::of(&rest[..rest.len() - next.len()]),
                );
                Edit::replace(span.file, range, annotation.before(db, span.file, range.start()))
            }]
        }
        None => bless(db, source, annotation, names_tried)?,
    };
    Some(Fix {
        needs_checksum: Some(data),
        ..Fix::new("Bless with the checksum of the data as it is now", edits)
    })
}

/// Puts the annotation on the binding of the call at `span`. A call that has no binding to itself gets one,
/// with a name after the first `names_tried`.
fn bless(db: &Database, span: Span, annotation: Annotation, names_tried: &mut usize) -> Option<Vec<Edit>> {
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
    let (map, function_start) = (source_map(db, function), function.range(db).start());
    let (moved, statement) = (call.range() - function_start, statement.text_range() - function_start);
    // Moving the call above its statement would take it away from the names of a step around it.
    let reads_step_name = map.references.iter().filter(|read| moved.contains_range(read.range)).any(|read| {
        let declared = map.locals[read.local as usize].range;
        statement.contains_range(declared) && !moved.contains_range(declared)
    });
    if reads_step_name {
        return None;
    }
    let next_name = || {
        *names_tried += 1;
        if *names_tried == 1 { "data".to_owned() } else { format!("data{names_tried}") }
    };
    let name = std::iter::repeat_with(next_name)
        .find(|name| map.locals.iter().all(|local| *local.name != **name))?;
    let binding = format!("{annotation}{name} := {}{}", call.syntax(), statement_gap(db, span.file, start));
    Some(vec![Edit::insert(span.file, start, binding), Edit::replace(span.file, call.range(), name)])
}

/// A written source that a demand needs, or that has a checksum.
#[derive(Clone, Debug)]
pub struct SourceToBless {
    pub span: Span,
    pub present: Option<Checksum>,
    /// The fix that writes today's checksum, or why there can be none.
    pub fix: Result<Fix, &'static str>,
}

/// The expansions of one written source that have one written `@bless`, or none.
#[derive(Default)]
struct Reading {
    present: Option<Checksum>,
    covers_a_record: bool,
    data: FxHashSet<Data>,
}

/// What `lane bless` works on, for a file that is not malformed. The sources may be in imported files.
pub fn sources_to_bless(db: &Database, file: File) -> Vec<SourceToBless> {
    let mut found = FxHashMap::<(Span, Option<Span>), Reading>::default();
    for root in roots(db, file) {
        let root = Positioned::new(db, graph(db, root));
        let checked = &*root.entry.checked;
        let is_demand =
            |node: &NodeId| checked[*node].op.demand().is_some_and(|demand| demand.class != Class::Approx);
        for source in checked
            .graph.upstream(checked.graph.ids().filter(is_demand))
            .into_iter()
            .filter(|&node| checked[node].op.is_source())
        {
            let blessing = checked.graph.blessings.get(&source);
            let written =
                (root.span(checked[source].site), blessing.map(|blessing| root.span(blessing.site)));
            let reading = found.entry(written).or_default();
            reading.data.extend(data(&root, source));
            if let Some(blessing) = blessing {
                reading.present = blessing.checksum;
                reading.covers_a_record =
                    matches!(checked.graph.instruction(blessing.site), Instruction::Bless { count: 2.., .. });
            }
        }
    }
    // Blessing a source where it is written would bless it twice for a caller that does so itself.
    let blessed: FxHashSet<_> =
        found.keys().filter(|(_, blessing)| blessing.is_some()).map(|key| key.0).collect();
    let mut found: Vec<_> = found
        .into_iter()
        .filter(|((span, blessing), _)| blessing.is_some() || !blessed.contains(span))
        .collect();
    found.sort_by_key(|((span, blessing), _)| {
        (
            span.file.path(db),
            span.range.start(),
            blessing.map(|span| (span.file.path(db), span.range.start())),
        )
    });
    let (mut names_tried, mut last_moved) = (0, None::<Span>);
    let mut source = |span: Span, blessing: Option<Span>, reading: Reading| {
        let is_moved =
            last_moved.is_some_and(|moved| moved.file == span.file && moved.range.contains_range(span.range));
        let fix = match Vec::from_iter(reading.data).as_slice() {
            _ if reading.covers_a_record => {
                Err("its `@bless` covers a whole record; bind and bless each source by itself")
            }
            _ if is_moved => Err("it is inside another source, which comes first; run `lane bless` again"),
            [data] => with_checksum(db, span, blessing, data.clone(), &mut names_tried)
                .ok_or("it has no binding of its own"),
            [] => Err("its count is known only when the program runs"),
            _ => Err("it gives different data to different calls"),
        };
        if let Ok([_new_binding, call]) = fix.as_ref().map(|fix| fix.edits.as_slice()) {
            last_moved = Some(call.span);
        }
        SourceToBless { span, present: reading.present, fix }
    };
    found.into_iter().map(|((span, blessing), reading)| source(span, blessing, reading)).collect()
}

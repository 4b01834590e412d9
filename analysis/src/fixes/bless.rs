//! Fixes that bless a source or an opaque call.

use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blamed, CHECKSUM_GAP, Edit, Fix};
use crate::body::source_map;
use crate::class::Class;
use crate::db::{Database, File, Span};
use crate::diagnostics::roots;
use crate::graph::{NodeId, Op};
use crate::items::function_at;
use crate::positions::{Positioned, enclosing};
use crate::root::graph;
use crate::source::{Checksum, Data};

pub(super) fn fixes(blamed: &Blamed) -> Vec<Fix> {
    let span = blamed.root.span(blamed.root.checked[blamed.origin].site);
    let (word, place) = (span.text(blamed.db), blamed.elsewhere(span));
    let plain = bless(blamed.db, span, "@bless", &mut FxHashSet::default()).map(|edits| {
        Fix::new(format!("Bless this `{word}`{place}: vouch that its data stays the same"), edits)
    });
    let with_checksum = data(&blamed.root, blamed.origin)
        .and_then(|data| with_checksum(blamed.db, span, None, data, &mut FxHashSet::default()));
    plain.into_iter().chain(with_checksum.map(|fix| Fix { title: fix.title + &place, ..fix })).collect()
}

/// What a source reads, if the text says.
fn data(root: &Positioned, source: NodeId) -> Option<Data> {
    match root.checked[source].op {
        Op::FileSource(index) => Some(Data::File(root.checked.files[index as usize].clone())),
        Op::CountedSource => root.checked.lengths.of(source).map(Data::Counted),
        _ => None,
    }
}

/// `blessing` is where an `@bless` for the source is written already.
fn with_checksum(
    db: &Database,
    source: Span,
    blessing: Option<Span>,
    data: Data,
    names: &mut FxHashSet<String>,
) -> Option<Fix> {
    let annotation = format!("@bless({CHECKSUM_GAP})");
    let edits = match blessing {
        Some(span) => vec![Edit { span, text: annotation }],
        None => bless(db, source, &annotation, names)?,
    };
    Some(Fix {
        needs_checksum: Some(data),
        ..Fix::new("Bless with the checksum of the data as it is now", edits)
    })
}

/// Puts the annotation on the binding of the call at `span`. A call that has no binding to itself gets one,
/// with a name that is not among `taken`.
fn bless(db: &Database, span: Span, annotation: &str, taken: &mut FxHashSet<String>) -> Option<Vec<Edit>> {
    let call = enclosing::<ast::Call>(db, span)?;
    let statement = call
        .syntax()
        .ancestors()
        .find(|node| matches!(node.kind(), SyntaxKind::Binding | SyntaxKind::Return))?;
    let start = statement.text_range().start();
    let is_bound = |binding: &ast::Binding| {
        binding.value().is_some_and(|value| value.without_parens().syntax() == call.syntax())
    };
    if ast::Binding::cast(statement.clone())
        .is_some_and(|binding| is_bound(&binding) && binding.bless().is_none())
    {
        return Some(vec![Edit::insert(span.file, start, format!("{annotation} "))]);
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
    let mut names = (1..).map(|number| if number == 1 { "data".to_owned() } else { format!("data{number}") });
    let name = names
        .find(|name| map.locals.iter().all(|local| *local.name != **name) && taken.insert(name.clone()))?;
    let parse = span.file.parse(db);
    let line = parse.lines().line_range(parse.lines().line_column(start).line);
    let (before, line) = (&parse.text()[TextRange::new(line.start(), start)], &parse.text()[line]);
    let line_end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    let gap = if before.trim().is_empty() && !line_end.is_empty() {
        format!("{line_end}{before}")
    } else {
        " ".to_owned()
    };
    let binding = format!("{annotation} {name} := {}{gap}", call.syntax());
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

/// What `lane bless` works on, for a file that is not malformed. The sources may be in imported files.
pub fn sources_to_bless(db: &Database, file: File) -> Vec<SourceToBless> {
    // Each written source, with its blessing and the different data that its expansions read.
    let mut found = FxHashMap::<Span, (Option<(Span, Option<Checksum>)>, FxHashSet<Data>)>::default();
    for root in roots(db, file) {
        let root = Positioned::new(db, graph(db, root));
        let checked = &*root.checked;
        let is_demand =
            |node: &NodeId| checked[*node].op.demand().is_some_and(|demand| demand.class != Class::Approx);
        for source in checked
            .upstream(checked.ids().filter(is_demand))
            .into_iter()
            .filter(|&node| checked[node].op.is_source())
        {
            let (blessing, read) = found.entry(root.span(checked[source].site)).or_default();
            *blessing = blessing.or(checked
                .blessings
                .get(&source)
                .map(|blessing| (root.span(blessing.site), blessing.checksum)));
            read.extend(data(&root, source));
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|(span, _)| (span.file.path(db), span.range.start()));
    let mut names = FxHashSet::default();
    let mut source = |span: Span, blessing: Option<(Span, Option<Checksum>)>, read: FxHashSet<Data>| {
        let covers_a_record = blessing
            .and_then(|(span, _)| enclosing::<ast::Binding>(db, span)?.value())
            .is_some_and(|value| matches!(value, ast::Expr::Record(_)));
        let fix = match Vec::from_iter(read).as_slice() {
            _ if covers_a_record => {
                Err("its `@bless` covers a whole record; bind and bless each source by itself")
            }
            [data] => with_checksum(db, span, blessing.map(|(span, _)| span), data.clone(), &mut names)
                .ok_or("it has no binding of its own"),
            [] => Err("its count is known only when the program runs"),
            _ => Err("it gives different data to different calls"),
        };
        SourceToBless { span, present: blessing.and_then(|(_, checksum)| checksum), fix }
    };
    found.into_iter().map(|(span, (blessing, read))| source(span, blessing, read)).collect()
}

//! Lists the sources that `lane bless` works on, each with the fix that writes its checksum.

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::Data;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::graph::Blessing;
use lanekeeper_lattice::{Class, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fix;
use super::bless::{FreshNames, data, with_checksum};
use crate::db::{Database, File, Span};
use crate::root::positions::Positioned;
use crate::root::{graph, roots};

/// A written source or table that a demand needs, or that has a checksum.
#[derive(Clone, Debug)]
pub struct SourceToBless {
    pub span: Span,
    /// The checksum that is written now.
    pub present: Option<Checksum>,
    /// The fix that writes today's checksum, or why there can be none.
    pub fix: Result<Fix, CannotBless>,
}

/// Why no checksum can be written for a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CannotBless {
    #[error("its `@bless` covers a whole record; bind and bless each source by itself")]
    InBlessedRecord,
    #[error("it is inside another source, which comes first; run `lane bless` again")]
    InsideAnotherSource,
    #[error("it has no binding of its own")]
    NoBinding,
    #[error("its count is known only when the program runs")]
    UnknownCount,
    #[error("it gives different data to different calls")]
    VaryingData,
}

/// Where a source is written, and where the `@bless` that it gets is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WrittenSource {
    span: Span,
    blessing: Option<Span>,
}

/// What is known of a [`WrittenSource`] from all its expansions.
#[derive(Default)]
struct SourceFacts {
    checksum: Option<Checksum>,
    is_in_blessed_record: bool,
    data: FxHashSet<Data>,
}

impl SourceFacts {
    /// The data that every expansion reads.
    fn only_data(&self) -> Result<Data, CannotBless> {
        if self.data.len() > 1 {
            return Err(CannotBless::VaryingData);
        }
        self.data.iter().next().cloned().ok_or(CannotBless::UnknownCount)
    }
}

/// What `lane bless` works on, for a file that is not malformed. The sources may be in imported files.
pub fn sources_to_bless(db: &Database, file: File) -> Vec<SourceToBless> {
    let _span = tracing::debug_span!("sources_to_bless", path = %file.path(db).display()).entered();
    let mut found = FxHashMap::default();
    for root in roots(db, file) {
        add_sources(db, &Positioned::new(db, graph(db, root)), &mut found);
    }
    // Blessing a source where it is written would bless it twice for a caller that does so itself.
    let blessed: FxHashSet<_> =
        found.keys().filter(|source| source.blessing.is_some()).map(|source| source.span).collect();
    found.retain(|source, _| source.blessing.is_some() || !blessed.contains(&source.span));
    let mut found: Vec<_> = found.into_iter().collect();
    let position = |span: Span| (span.file.path(db), span.range.start());
    found.sort_by_key(|(source, _)| (position(source.span), source.blessing.map(position)));

    let mut sources = Vec::new();
    let mut names = FreshNames::default();
    // This is the last call that a fix moves into a new binding. An edit inside it would overlap that fix.
    let mut last_moved: Option<Span> = None;
    for (WrittenSource { span, blessing }, facts) in found {
        let is_moved =
            last_moved.is_some_and(|moved| moved.file == span.file && moved.range.contains_range(span.range));
        let fix = if facts.is_in_blessed_record {
            Err(CannotBless::InBlessedRecord)
        } else if is_moved {
            Err(CannotBless::InsideAnotherSource)
        } else {
            facts.only_data().and_then(|data| {
                with_checksum(db, span, blessing, data, &mut names).ok_or(CannotBless::NoBinding)
            })
        };
        if let Ok(fix) = &fix
            && let [_new_binding, call] = &fix.edits[..]
        {
            last_moved = Some(call.span);
        }
        sources.push(SourceToBless { span, present: facts.checksum, fix });
    }
    sources
}

/// Adds the sources of one root that a demand needs, or that have a checksum.
fn add_sources(db: &Database, root: &Positioned, found: &mut FxHashMap<WrittenSource, SourceFacts>) {
    let graph = &root.checked().graph;
    let needs_grounding =
        |node: &NodeId| graph[*node].op.demand().is_some_and(|demand| demand.class != Class::Approx);
    // The checksum of a table is compared even if no demand needs a field of it.
    for table in &graph.tables {
        if let Some(Blessing { site, checksum: Some(checksum) }) = table.blessing {
            let source = WrittenSource { span: root.span(table.site), blessing: Some(root.span(site)) };
            let facts = found.entry(source).or_default();
            facts.checksum = Some(checksum);
            facts.data.insert(Data::Table(table.source.path.clone()));
        }
    }
    // The fields of a table all sit at its call, and so count as one source.
    for node in graph.upstream(graph.ids().filter(needs_grounding)) {
        if !graph[node].op.is_source() {
            continue;
        }
        let of_table = graph.table_of(node).and_then(|table| table.blessing.as_ref());
        let blessing = of_table.or(graph.blessings.get(&node));
        let source = WrittenSource {
            span: root.span_of(node),
            blessing: blessing.map(|blessing| root.span(blessing.site)),
        };
        let facts = found.entry(source).or_default();
        if let Some(data) = data(db, root, node) {
            facts.data.insert(data);
        }
        if let Some(blessing) = blessing {
            facts.checksum = blessing.checksum;
            facts.is_in_blessed_record =
                matches!(graph.instruction(blessing.site), Instruction::Bless { count: 2.., .. });
        }
    }
}

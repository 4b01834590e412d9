//! The queries that check one function as a root.
//!
//! Healing depends on context, so a root is expanded whole, and nothing smaller can be reused. A graph
//! is large, so what every edit asks for is the small `summary`. Graphs are kept only for `main`, which
//! the plan needs next, and for the few roots that a hover or a failure looks into.

pub(crate) mod entry;
pub(crate) mod limits;
pub(crate) mod occurrences;
pub(crate) mod overlap;
mod plain_lengths;
pub(crate) mod positions;
pub(crate) mod summary;
pub(crate) mod twins;

use std::sync::{Arc, OnceLock};

use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::{Reached, Site};
use lanekeeper_lattice::operation::{LabelOp, Op};
use lanekeeper_lattice::{NodeId, Poll};
use lanekeeper_plan::program::Lengths;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{body, callees, source_map};
use crate::db::{Db, File, Span, cancellation};
use crate::names::import_graph::with_imports;
use crate::names::items::{Function, FunctionKey, declarations};
use crate::root::limits::{MAX_TOTAL_SIZE, expansion, imported_expansion, recursive};

/// Every function and constant of `file` and of all that it imports, unless a limit forbids expanding them.
pub(crate) fn roots(db: &Db, file: File) -> Vec<Function<'_>> {
    if imported_expansion(db, file).is_within_limits() {
        roots_in(db, with_imports(db, file))
    } else {
        Vec::new()
    }
}

/// Every function and constant of those of `files` that hold program text.
pub(crate) fn roots_in(db: &Db, files: impl IntoIterator<Item = File>) -> Vec<Function<'_>> {
    let files = files.into_iter().filter(|file| file.defect(db).is_none());
    files.flat_map(|file| declarations(db, file)).copied().collect()
}

/// A root, then each function that it calls at any depth.
#[derive(Clone)]
pub(crate) struct ReachedFunctions {
    pub(crate) keys: Vec<FunctionKey>,
    /// These are in the order of `keys`.
    pub(crate) bodies: Vec<Reached>,
}

pub(crate) fn reached<'db>(db: &'db Db, root: Function<'db>) -> ReachedFunctions {
    let mut functions = vec![root];
    let mut indices = FxHashMap::from_iter([(root, 0)]);
    let mut bodies = Vec::new();
    while let Some(&function) = functions.get(bodies.len()) {
        let mut callee_indices = Vec::new();
        for callee in callees(db, function) {
            let key = callee.function.key(db);
            if recursive(db, key.file).contains_key(key) {
                callee_indices.push(None);
                continue;
            }
            let index = indices.entry(callee.function).or_insert_with(|| {
                functions.push(callee.function);
                functions.len() as u32 - 1
            });
            callee_indices.push(Some(*index));
        }
        bodies.push(Reached { body: body(db, function).clone(), callees: callee_indices });
    }
    ReachedFunctions { keys: functions.iter().map(|function| function.key(db).clone()).collect(), bodies }
}

/// A checked root, with what ties it to the database.
#[derive(Debug)]
pub(crate) struct RootGraph {
    pub(crate) checked: Arc<Checked>,
    /// The key of each of the graph's functions. The root's comes first.
    pub(crate) keys: Vec<FunctionKey>,
    lengths: OnceLock<Lengths>,
}

impl RootGraph {
    pub(crate) fn new(db: &Db, functions: ReachedFunctions) -> Self {
        let _span = tracing::debug_span!("check_root", root = &*functions.keys[0].name).entered();
        let cancellation = cancellation(db);
        let checked = Checked::new(functions.bodies, Poll::new(&cancellation));
        Self { checked: Arc::new(checked), keys: functions.keys, lengths: OnceLock::new() }
    }

    /// The lengths that the text gives. Most checks do without them, so they are worked out on first use.
    pub(crate) fn lengths(&self, db: &Db) -> &Lengths {
        self.lengths.get_or_init(|| Lengths::from_text(&self.checked.graph, Poll::new(&cancellation(db))))
    }

    /// The function that was checked as the root.
    pub(crate) fn root(&self) -> &FunctionKey {
        &self.keys[0]
    }

    /// The function that a site is written in.
    pub(crate) fn function_of(&self, site: Site) -> &FunctionKey {
        &self.keys[self.checked.graph.function_index(site)]
    }

    /// The distinct values that a key is made of, from left to right. A source or a parameter is its own only part.
    pub(crate) fn parts_of_key(&self, key: NodeId) -> Vec<NodeId> {
        let graph = &self.checked.graph;
        let mut parts = Vec::new();
        let mut pending = vec![key];
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop().map(|node| graph.passed_through(node)) {
            if !seen.insert(node) {
                continue;
            }
            if graph[node].op == Op::Labels(LabelOp::Key) {
                pending.extend(graph[node].operands.iter().rev());
            } else {
                parts.push(node);
            }
        }
        parts
    }

    pub(crate) fn written_at(&self, site: Site) -> InstructionKey {
        InstructionKey { function: self.function_of(site).clone(), instruction: site.instruction }
    }
}

/// Whether the limits allow `root` to be expanded. Ask before [`graph`] or [`summary::summary`].
pub(crate) fn is_expandable(db: &Db, root: Function) -> bool {
    let key = root.key(db);
    imported_expansion(db, key.file).size <= MAX_TOTAL_SIZE
        && !expansion(db, key.file).too_large.contains(key)
}

#[salsa::tracked(returns(clone), no_eq, lru = 16)]
pub(crate) fn graph<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Arc<RootGraph> {
    Arc::new(RootGraph::new(db, reached(db, root)))
}

/// Names an instruction of a function. Unlike a [`Site`], it is the same in all expansions and all roots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InstructionKey {
    pub(crate) function: FunctionKey,
    pub(crate) instruction: u32,
}

impl InstructionKey {
    pub(crate) fn span(&self, db: &Db) -> Span {
        let function = self.function.function(db).expect("a key is used in the revision that made it");
        let range = source_map(db, function).ranges[self.instruction as usize] + function.range(db).start();
        Span { file: self.function.file, range }
    }
}

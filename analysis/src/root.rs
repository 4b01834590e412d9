//! The queries that check one function as a root.
//!
//! Healing depends on context, so a root is expanded whole, and nothing smaller can be reused. A graph
//! is large, so what every edit asks for is the small `summary`. Graphs are kept only for `main`, which
//! the plan needs next, and for the few roots that a hover or a failure looks into.

use std::sync::Arc;

use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::check::{Checked, Decision, Failure};
use lanekeeper_lattice::graph::{BadBlessing, Reached, ScalarClaim, Site};
use lanekeeper_lattice::{Class, Kernel, NodeId, Poll};
use lanekeeper_plan::program::Lengths;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{Callee, body, callees};
use crate::db::{Db, File, cancellation};
use crate::import_graph::with_imports;
use crate::items::{Function, FunctionKey, functions};
use crate::limits::{TOTAL_SIZE, expansion, imported_expansion, recursive};

/// Every function of `file` and of all that it imports, unless a limit forbids expanding them.
pub(crate) fn roots(db: &Db, file: File) -> Vec<Function<'_>> {
    if imported_expansion(db, file).is_within_limits() {
        roots_in(db, with_imports(db, file))
    } else {
        Vec::new()
    }
}

/// Every function of those of `files` that hold program text.
pub(crate) fn roots_in(db: &Db, files: impl IntoIterator<Item = File>) -> Vec<Function<'_>> {
    let files = files.into_iter().filter(|file| file.defect(db).is_none());
    files.flat_map(|file| functions(db, file)).copied().collect()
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
        let index_of = |callee: &Callee<'db>| {
            let key = callee.function.key(db);
            if recursive(db, key.file).contains_key(key) {
                return None;
            }
            let index = indices.entry(callee.function).or_insert_with(|| {
                functions.push(callee.function);
                functions.len() as u32 - 1
            });
            Some(*index)
        };
        let callees = callees(db, function).iter().map(index_of).collect();
        bodies.push(Reached { body: body(db, function).clone(), callees });
    }
    ReachedFunctions { keys: functions.iter().map(|function| function.key(db).clone()).collect(), bodies }
}

/// A checked root, with what ties it to the database.
#[derive(Debug)]
pub(crate) struct RootGraph {
    pub(crate) checked: Arc<Checked>,
    /// The key of each of the graph's functions. The root's comes first.
    pub(crate) keys: Vec<FunctionKey>,
    pub(crate) lengths: Lengths,
}

impl RootGraph {
    pub(crate) fn new(db: &Db, functions: ReachedFunctions) -> Self {
        let cancellation = cancellation(db);
        let poll = Poll::new(&cancellation);
        let checked = Checked::new(functions.bodies, poll);
        let lengths = Lengths::from_text(&checked.graph, poll);
        Self { checked: Arc::new(checked), keys: functions.keys, lengths }
    }

    pub(crate) fn place(&self, site: Site) -> Place {
        Place {
            function: self.keys[self.checked.graph.function_index(site)].clone(),
            instruction: site.instruction,
        }
    }
}

/// Whether the limits allow `root` to be expanded. Ask before [`graph`] or [`summary`].
pub(crate) fn is_expandable(db: &Db, root: Function) -> bool {
    let key = root.key(db);
    imported_expansion(db, key.file).size <= TOTAL_SIZE && !expansion(db, key.file).too_large.contains(key)
}

#[salsa::tracked(returns(clone), no_eq, lru = 16)]
pub(crate) fn graph<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Arc<RootGraph> {
    Arc::new(RootGraph::new(db, reached(db, root)))
}

/// An instruction of a function, in all its expansions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) function: FunctionKey,
    pub(crate) instruction: u32,
}

/// Something to report, found in one root's graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) place: Place,
    pub(crate) site: Site,
    pub(crate) kind: FindingKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FindingKind {
    Failure(Failure),
    Unstable(Decision),
    BadBless(BadBlessing),
    LengthMismatch(String),
    TypeMismatch(String),
}

impl Finding {
    /// The value to walk back from, and what is wrong with it.
    pub(crate) fn fault(&self, checked: &Checked) -> Option<(NodeId, Fault)> {
        match self.kind {
            FindingKind::Failure(failure) => Some((failure.demand, checked.fault_of(failure))),
            FindingKind::Unstable(decision) => Some((decision.input, Fault::Unstable)),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    /// The class in each of the root's own slots.
    pub(crate) classes: Vec<Option<Class>>,
    pub(crate) result_class: Option<Class>,
    /// One of each kind at a place, at most.
    pub(crate) findings: Vec<Finding>,
    pub(crate) healed: usize,
    /// The reductions in the root's own text: the instruction, the kernel, and whether it was healed.
    pub(crate) kernels: Vec<(u32, Kernel, bool)>,
    /// The reductions that a demand for `exact` relies on. A fix must not give them a weaker order.
    pub(crate) serial: Vec<Place>,
}

#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Summary {
    match &*root.key(db).name {
        "main" => summarise(&graph(db, root)),
        _ => summarise(&RootGraph::new(db, reached(db, root))),
    }
}

fn summarise(root: &RootGraph) -> Summary {
    let checked = &*root.checked;
    let failures = checked.failures.iter().filter(|failure| !failure.hidden);
    let errors = failures
        .map(|&failure| (checked[failure.demand].site, FindingKind::Failure(failure)))
        .chain(checked.graph.bad_blessings.iter().map(|&(site, cause)| (site, FindingKind::BadBless(cause))));
    // What broken code hides could make any of these wrong.
    let warnings =
        (checked.unstable.decisions.iter().map(|&decision| (decision.site, FindingKind::Unstable(decision))))
            .chain(
                root.lengths
                    .faults
                    .iter()
                    .map(|fault| (fault.site, FindingKind::LengthMismatch(fault.to_string()))),
            )
            .chain(checked.graph.scalar_claims.iter().filter_map(|claim| type_mismatch(root, claim)))
            .filter(|_| !checked.graph.is_partial);
    let written_at = |site: Site| (checked.graph.frames[site.frame as usize].function, site.instruction);
    let mut seen = FxHashSet::default();
    let findings = errors
        .chain(warnings)
        .filter(|(site, kind)| seen.insert((written_at(*site), std::mem::discriminant(kind))))
        .map(|(site, kind)| Finding { place: root.place(site), site, kind })
        .collect();

    let mut seen = FxHashSet::default();
    let is_serial = |node: NodeId| checked[node].op.kernel().is_some_and(|kernel| kernel.is_serial());
    let serial =
        checked.graph.reductions.iter().filter(|&&(node, site)| is_serial(node) && seen.insert(written_at(site)));
    let own_kernel = |&(node, site): &(NodeId, Site)| {
        Some((site.instruction, checked[node].op.kernel()?, checked.healed_by.contains_key(&node)))
    };
    let own_slots = Slots { first: 0, count: checked.graph.functions[0].body.slots };
    Summary {
        classes: checked.graph.slots(0, own_slots).iter().map(|&node| checked.class(node)).collect(),
        result_class: checked.joined_class(&checked.graph.result),
        findings,
        healed: checked.healed_by.len(),
        kernels: checked
            .graph.reductions
            .iter()
            .filter(|(_, site)| site.frame == 0)
            .filter_map(own_kernel)
            .collect(),
        serial: serial.map(|&(_, site)| root.place(site)).collect(),
    }
}

fn type_mismatch(root: &RootGraph, claim: &ScalarClaim) -> Option<(Site, FindingKind)> {
    let checked = &*root.checked;
    let length = root.lengths.of(claim.node).filter(|&length| length > 1)?;
    let (declared, function) = (checked.graph.declared_at(claim.site)?, checked.graph.function_name(claim.site));
    let (site, subject) =
        match (checked.graph.instruction(claim.site), declared.layout.fields().get(claim.part as usize)) {
            (Instruction::Return, None) => (claim.site, format!("`{function}` returns")),
            (Instruction::Return, Some(field)) => {
                (claim.site, format!("`{function}` returns its field `{field}` as"))
            }
            _ => {
                let name = declared.layout.part_name(&declared.name, claim.part as usize);
                (checked.graph.call_path(claim.site).nth(1)?, format!("`{function}` takes `{name}` as"))
            }
        };
    let message = format!(
        "{subject} a `Float`, but it is a column of {length} elements here. Write `Column[Float]`, or reduce it."
    );
    Some((site, FindingKind::TypeMismatch(message)))
}

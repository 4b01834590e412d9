//! The little that is kept of each checked root: its classes, its kernels and what there is to report.

use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::check::{Checked, Decision, Failure};
use lanekeeper_lattice::graph::{BadBlessing, Site, TypeClaim, WrittenReduction};
use lanekeeper_lattice::signature::{Name, ValueType};
use lanekeeper_lattice::{Class, Kernel, NodeId, Poll};
use lanekeeper_plan::program::{KeyFault, KeyMismatch, LengthFaultKind, Lengths, NotAKey};
use rustc_hash::FxHashSet;

use super::{InstructionKey, RootGraph, graph, plain_lengths, reached};
use crate::db::{Db, cancellation};
use crate::names::items::Function;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    /// The class in each of the root's own slots.
    pub(crate) classes: Vec<Option<Class>>,
    pub(crate) result_class: Option<Class>,
    /// There is at most one of each kind for a written instruction.
    pub(crate) findings: Vec<Finding>,
    /// How many reductions were healed.
    pub(crate) healed: usize,
    /// The reductions in the root's own text.
    pub(crate) reductions: Vec<OwnReduction>,
    /// The reductions that a demand for `exact` relies on. A fix must not give them a weaker order.
    pub(crate) serial: Vec<InstructionKey>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct OwnReduction {
    pub(crate) instruction: u32,
    pub(crate) kernel: Kernel,
    pub(crate) is_healed: bool,
}

/// Something to report, found in one root's graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) written_at: InstructionKey,
    pub(crate) site: Site,
    pub(crate) kind: FindingKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FindingKind {
    Failure(Failure),
    Unstable(Decision),
    BadBless(BadBlessing),
    LengthMismatch(LengthFaultKind),
    TypeMismatch(TypeMismatch),
    KeyMismatch(KeyMismatch),
    NotAKey(NotAKey),
}

/// A value that is passed or returned where a type for smaller values is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TypeMismatch {
    pub(crate) function: Name,
    pub(crate) declared_on: DeclaredOn,
    pub(crate) written: ValueType,
    pub(crate) found: Oversized,
}

/// What the text says of a value that does not fit its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Oversized {
    Column { rows: u64 },
    Matrix { rows: Option<u64>, width: u64 },
}

/// Where in a function's header a type is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DeclaredOn {
    Result,
    ResultField(Name),
    /// The name is `parameter`, or `parameter.field`.
    Parameter(String),
}

impl Finding {
    /// The value to walk back from, and what is wrong with it, if the finding has an origin.
    pub(crate) fn fault(&self, checked: &Checked) -> Option<(NodeId, Fault)> {
        match self.kind {
            FindingKind::Failure(failure) => Some((failure.demand, checked.fault_of(failure))),
            FindingKind::Unstable(decision) => Some((decision.input, Fault::Unstable)),
            FindingKind::BadBless(_)
            | FindingKind::LengthMismatch(_)
            | FindingKind::TypeMismatch(_)
            | FindingKind::KeyMismatch(_)
            | FindingKind::NotAKey(_) => None,
        }
    }
}

#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Summary {
    // The plan asks for the graph of `main` next. Any other would only push a useful one out of the cache.
    if &*root.key(db).name == "main" {
        summarise(db, &graph(db, root))
    } else {
        summarise(db, &RootGraph::new(db, reached(db, root)))
    }
}

fn summarise(db: &Db, root: &RootGraph) -> Summary {
    let checked = &*root.checked;
    let graph = &checked.graph;
    let mut reductions = Vec::new();
    let mut serial = Vec::new();
    let mut seen_serial = FxHashSet::default();
    for &WrittenReduction { node, site } in &graph.reductions {
        let kernel = graph[node].op.kernel().expect("a reduction has a kernel");
        if site.frame == 0 {
            let is_healed = checked.healed_by.contains_key(&node);
            reductions.push(OwnReduction { instruction: site.instruction, kernel, is_healed });
        }
        if kernel.is_serial() && seen_serial.insert((graph.function_index(site), site.instruction)) {
            serial.push(root.written_at(site));
        }
    }
    let own_slots = Slots { first: 0, count: graph.functions[0].body.slots };
    Summary {
        classes: graph.slots(0, own_slots).iter().map(|&node| checked.class(node)).collect(),
        result_class: checked.joined_class(&graph.result),
        findings: findings(db, root),
        healed: checked.healed_by.len(),
        reductions,
        serial,
    }
}

fn findings(db: &Db, root: &RootGraph) -> Vec<Finding> {
    let checked = &*root.checked;
    let graph = &checked.graph;
    let mut findings = Vec::new();
    let mut seen = FxHashSet::default();
    let mut add = |site: Site, kind: FindingKind| {
        if seen.insert((graph.function_index(site), site.instruction, std::mem::discriminant(&kind))) {
            findings.push(Finding { written_at: root.written_at(site), site, kind });
        }
    };

    for &failure in checked.failures.iter().filter(|failure| !failure.hidden) {
        add(graph[failure.demand].site, FindingKind::Failure(failure));
    }
    for &(site, reason) in &graph.bad_blessings {
        add(site, FindingKind::BadBless(reason));
    }
    // What broken code hides could make any of the warnings wrong.
    if graph.is_partial {
        return findings;
    }
    for &decision in &checked.unstable.decisions {
        add(decision.site, FindingKind::Unstable(decision));
    }
    if plain_lengths::surely_agree(graph, Poll::new(&cancellation(db))) {
        return findings;
    }
    let lengths = root.lengths(db);
    for fault in &lengths.faults {
        add(fault.site, FindingKind::LengthMismatch(fault.kind));
    }
    for &fault in &lengths.per_group.faults {
        match fault {
            KeyFault::Mismatch(fault) => add(graph[fault.node].site, FindingKind::KeyMismatch(fault)),
            KeyFault::NotAKey(fault) => add(graph[fault.node].site, FindingKind::NotAKey(fault)),
        }
    }
    for claim in &graph.type_claims {
        if let Some((site, mismatch)) = type_mismatch(root, lengths, claim) {
            add(site, FindingKind::TypeMismatch(mismatch));
        }
    }
    findings
}

/// If the claim is false, gives the mismatch and where to report it: at the result's type, or at the call.
fn type_mismatch(root: &RootGraph, lengths: &Lengths, claim: &TypeClaim) -> Option<(Site, TypeMismatch)> {
    let graph = &root.checked.graph;
    let declared = graph.declared_at(claim.site)?;
    let part = claim.part as usize;
    let written = declared.types[part];
    let found = match (lengths.of(claim.node), lengths.width_of(claim.node)) {
        (rows, Some(width)) if width > 1 => Oversized::Matrix { rows, width },
        (Some(rows), _) if rows > 1 && written == ValueType::Float => Oversized::Column { rows },
        _ => return None,
    };
    let function = root.function_of(claim.site).name.clone();
    if graph.instruction(claim.site) == Instruction::Return {
        let field = declared.layout.fields().get(part).cloned();
        let declared_on = field.map_or(DeclaredOn::Result, DeclaredOn::ResultField);
        return Some((claim.site, TypeMismatch { function, declared_on, written, found }));
    }
    let call = graph.frames[claim.site.frame as usize].called_at?;
    let declared_on = DeclaredOn::Parameter(declared.layout.part_name(&declared.name, part));
    Some((call, TypeMismatch { function, declared_on, written, found }))
}

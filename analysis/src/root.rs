//! The queries that check one function as a root.
//!
//! Healing depends on context, so a root is expanded whole, and nothing smaller can be reused. A graph
//! is large, so what every edit asks for is the small `summary`. Graphs are kept only for `main`, which
//! the plan needs next, and for the few roots that a hover or a failure looks into.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{Instruction, Slots, body, callees};
use crate::class::{Class, Kernel};
use crate::db::{Db, File, Poll};
use crate::graph::blame::Fault;
use crate::graph::{Checked, Decision, Failure, NodeId, Reached, ScalarClaim, Site};
use crate::import_graph::with_imports;
use crate::items::{Function, FunctionKey, functions};
use crate::limits::{TOTAL_SIZE, expansion, imported_expansion, recursive};
use crate::signatures::Declared;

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

/// The root, then each function that it calls at any depth.
pub(crate) fn reached<'db>(db: &'db Db, root: Function<'db>) -> Vec<Reached> {
    let mut functions = vec![root];
    let mut places = FxHashMap::from_iter([(root, 0)]);
    let mut reached = Vec::new();
    while let Some(&function) = functions.get(reached.len()) {
        let body = body(db, function).clone();
        let mut place = |(&callee, (key, _)): (&Function<'db>, &(FunctionKey, u32))| {
            (!recursive(db, key.file).contains_key(key)).then(|| {
                *places.entry(callee).or_insert_with(|| {
                    functions.push(callee);
                    functions.len() as u32 - 1
                })
            })
        };
        let callees = if body.callees.is_empty() {
            Vec::new()
        } else {
            callees(db, function).iter().zip(&body.callees).map(&mut place).collect()
        };
        reached.push(Reached { key: function.key(db).clone(), body, callees });
    }
    reached
}

/// Whether the limits allow `root` to be expanded. Ask before [`graph`] or [`summary`].
pub(crate) fn is_expandable(db: &Db, root: Function) -> bool {
    let key = root.key(db);
    imported_expansion(db, key.file).size <= TOTAL_SIZE && !expansion(db, key.file).too_large.contains(key)
}

#[salsa::tracked(returns(clone), no_eq, lru = 16)]
pub(crate) fn graph<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Arc<Checked> {
    Arc::new(Checked::new(reached(db, root), Poll::of(db)))
}

/// An instruction of a function, in all its expansions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) function: FunctionKey,
    pub(crate) instruction: u32,
}

impl Checked {
    pub(crate) fn place(&self, site: Site) -> Place {
        Place { function: self.function_of(site).key.clone(), instruction: site.instruction }
    }

    /// The parameter or result that a `Parameter` or `Return` instruction stands for.
    pub(crate) fn declared_at(&self, site: Site) -> Option<&Declared> {
        let signature = &self.function_of(site).body.signature;
        match self.instruction(site) {
            Instruction::Parameter { index, .. } => Some(&signature.parameters[index as usize]),
            Instruction::Return => Some(&signature.result),
            _ => None,
        }
    }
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
    BadBless(&'static str),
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

impl Fault {
    /// The class that a fix must raise the origin to.
    pub(crate) fn needed_class(self) -> Class {
        if self == Self::WeakerThan(Class::Exact) { Class::Exact } else { Class::Replay }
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
        _ => summarise(&Checked::new(reached(db, root), Poll::of(db))),
    }
}

fn summarise(checked: &Checked) -> Summary {
    let failures = checked.failures.iter().filter(|failure| !failure.hidden);
    let errors = failures
        .map(|&failure| (checked[failure.demand].site, FindingKind::Failure(failure)))
        .chain(checked.bad_blessings.iter().map(|&(site, cause)| (site, FindingKind::BadBless(cause))));
    // What broken code hides could make any of these wrong.
    let warnings =
        (checked.unstable.decisions.iter().map(|&decision| (decision.site, FindingKind::Unstable(decision))))
            .chain(
                checked
                    .lengths
                    .faults
                    .iter()
                    .map(|fault| (fault.site, FindingKind::LengthMismatch(fault.message.clone()))),
            )
            .chain(checked.scalar_claims.iter().filter_map(|claim| type_mismatch(checked, claim)))
            .filter(|_| !checked.is_partial);
    let written_at = |site: Site| (checked.frames[site.frame as usize].function, site.instruction);
    let mut seen = FxHashSet::default();
    let findings = errors
        .chain(warnings)
        .filter(|(site, kind)| seen.insert((written_at(*site), std::mem::discriminant(kind))))
        .map(|(site, kind)| Finding { place: checked.place(site), site, kind })
        .collect();

    let mut seen = FxHashSet::default();
    let is_serial = |node: NodeId| checked[node].op.kernel().is_some_and(|kernel| kernel.is_serial());
    let serial =
        checked.reductions.iter().filter(|&&(node, site)| is_serial(node) && seen.insert(written_at(site)));
    let own_kernel = |&(node, site): &(NodeId, Site)| {
        Some((site.instruction, checked[node].op.kernel()?, checked.healed_by.contains_key(&node)))
    };
    let own_slots = Slots { first: 0, width: checked.functions[0].body.slots };
    Summary {
        classes: checked.slots(0, own_slots).iter().map(|&node| checked.class(node)).collect(),
        result_class: checked.joined_class(&checked.result),
        findings,
        healed: checked.healed_by.len(),
        kernels: checked
            .reductions
            .iter()
            .filter(|(_, site)| site.frame == 0)
            .filter_map(own_kernel)
            .collect(),
        serial: serial.map(|&(_, site)| checked.place(site)).collect(),
    }
}

fn type_mismatch(checked: &Checked, claim: &ScalarClaim) -> Option<(Site, FindingKind)> {
    let length = checked.lengths.of(claim.node).filter(|&length| length > 1)?;
    let (declared, function) = (checked.declared_at(claim.site)?, &checked.function_of(claim.site).key.name);
    let (site, subject) =
        match (checked.instruction(claim.site), declared.shape.fields().get(claim.part as usize)) {
            (Instruction::Return, None) => (claim.site, format!("`{function}` returns")),
            (Instruction::Return, Some(field)) => {
                (claim.site, format!("`{function}` returns its field `{field}` as"))
            }
            _ => {
                let name = declared.shape.part_name(&declared.name, claim.part as usize);
                (checked.call_path(claim.site).nth(1)?, format!("`{function}` takes `{name}` as"))
            }
        };
    let message = format!(
        "{subject} a `Float`, but it is a column of {length} elements here. Write `Column[Float]`, or reduce it."
    );
    Some((site, FindingKind::TypeMismatch(message)))
}

//! The limits on a program, and recursion. Expansion is counted on the call graph, before any is built.

use lanekeeper_syntax::MAX_NESTING;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{Callee, body, callees, nesting_of};
use crate::db::{Db, File};
use crate::names::import_graph::imports_first;
use crate::names::items::{Function, FunctionKey, declarations};

pub(crate) const MAX_CALL_DEPTH: u64 = 256;
const MAX_CALLS_IN_ROOT: u64 = 200_000;
const MAX_ROOT_SIZE: u64 = 5_000_000;
/// The limit on the expanded size of all the roots of a file and its imports.
pub(crate) const MAX_TOTAL_SIZE: u64 = 20_000_000;

/// The functions of a file in strongly connected components, callees first.
///
/// This is a query of its own, because most edits change a body's size and none of its calls.
#[salsa::tracked]
fn components(db: &dyn salsa::Database, file: File) -> Vec<Vec<Function<'_>>> {
    let mut calls = DiGraph::<Function, ()>::new();
    let vertices: FxHashMap<Function, NodeIndex> =
        declarations(db, file).iter().map(|&function| (function, calls.add_node(function))).collect();
    for caller in calls.node_indices() {
        for &callee in callees(db, calls[caller]).iter().filter_map(|callee| vertices.get(&callee.function)) {
            calls.add_edge(caller, callee, ());
        }
    }
    kosaraju_scc(&calls)
        .into_iter()
        .map(|component| component.into_iter().map(|vertex| calls[vertex]).collect())
        .collect()
}

/// For each function of `file` that can reach itself, the number of its cycle. Calls of these are not
/// expanded. An import that closes a cycle resolves nothing, so a cycle never leaves its file.
#[salsa::tracked]
pub(crate) fn recursive(db: &dyn salsa::Database, file: File) -> FxHashMap<FunctionKey, usize> {
    let mut cycles = FxHashMap::default();
    for (number, members) in components(db, file).iter().filter(|members| is_cycle(db, members)).enumerate() {
        for member in members {
            cycles.insert(member.key(db).clone(), number);
        }
    }
    cycles
}

fn is_cycle<'db>(db: &'db Db, component: &[Function<'db>]) -> bool {
    component.len() > 1 || callees(db, component[0]).iter().any(|callee| callee.function == component[0])
}

/// A limit on the expansion of one root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RootLimit {
    /// Reading a constant counts as a level of nesting, with the levels of that constant inside it.
    Nesting,
    CallDepth,
    Calls,
    Size,
}

/// What expanding one function as a root would take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct RootCost {
    nesting: u32,
    depth: u64,
    calls: u64,
    size: u64,
}

impl RootCost {
    fn add_calls(&mut self, callee: Self, times: u64) {
        self.depth = self.depth.max(callee.depth + 1);
        self.calls = self.calls.saturating_add(callee.calls.saturating_add(1).saturating_mul(times));
        self.size = self.size.saturating_add(callee.size.saturating_mul(times));
    }

    /// A read is no call, so it counts only toward the size and the nesting. `level` is that of the deepest.
    fn add_reads(&mut self, constant: Self, times: u64, level: u32) {
        self.nesting = self.nesting.max(constant.nesting.saturating_add(level + 1));
        self.size = self.size.saturating_add(constant.size.saturating_mul(times));
    }

    fn passed_limit(self) -> Option<RootLimit> {
        if self.nesting > MAX_NESTING {
            Some(RootLimit::Nesting)
        } else if self.depth > MAX_CALL_DEPTH {
            Some(RootLimit::CallDepth)
        } else if self.calls > MAX_CALLS_IN_ROOT {
            Some(RootLimit::Calls)
        } else if self.size > MAX_ROOT_SIZE {
            Some(RootLimit::Size)
        } else {
            None
        }
    }
}

/// What expanding the functions of one file would take.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Expansion {
    costs: FxHashMap<FunctionKey, RootCost>,
    /// Functions that pass a limit though none of their callees does, each with that limit.
    pub(crate) culprits: Vec<(FunctionKey, RootLimit)>,
    /// Every function that passes a limit. These must never be expanded.
    pub(crate) too_large: FxHashSet<FunctionKey>,
    /// The expanded size of all the file's functions together.
    pub(crate) size: u64,
    /// The function with the greatest expanded size, and that size.
    pub(crate) largest: Option<(FunctionKey, u64)>,
    /// The functions that the file's own functions call.
    pub(crate) called: FxHashSet<FunctionKey>,
}

/// This asks for the expansion of each import that the file calls into. Call [`ImportedExpansion::of`] first,
/// which goes from the last import up, so that the queries do not nest as deep as a chain of imports is long.
#[salsa::tracked]
pub(crate) fn own_expansion(db: &dyn salsa::Database, file: File) -> Expansion {
    let mut expansion = Expansion::default();
    let components = components(db, file);
    expansion.costs.reserve(components.len());
    expansion.called.reserve(components.len());
    for &function in components.iter().flatten() {
        let key = function.key(db);
        let body = body(db, function);
        let mut cost = RootCost { size: body.size, ..RootCost::default() };
        if key.is_constant {
            cost.nesting = nesting_of(db, function).own;
        }
        let mut has_too_large_callee = false;
        for (index, &Callee { function: callee, calls }) in callees(db, function).iter().enumerate() {
            let callee = callee.key(db);
            expansion.called.insert(callee.clone());
            if recursive(db, callee.file).contains_key(callee) {
                continue;
            }
            let of_callee = if callee.file == file { &expansion } else { own_expansion(db, callee.file) };
            if callee.is_constant {
                cost.add_reads(
                    of_callee.costs[callee],
                    u64::from(calls),
                    nesting_of(db, function).reads[index],
                );
            } else {
                cost.add_calls(of_callee.costs[callee], u64::from(calls));
            }
            has_too_large_callee |= of_callee.too_large.contains(callee);
        }
        if has_too_large_callee {
            expansion.too_large.insert(key.clone());
        } else if let Some(limit) = cost.passed_limit() {
            expansion.too_large.insert(key.clone());
            expansion.culprits.push((key.clone(), limit));
        }
        expansion.size = expansion.size.saturating_add(cost.size);
        if expansion.largest.as_ref().is_none_or(|&(_, size)| cost.size > size) {
            expansion.largest = Some((key.clone(), cost.size));
        }
        expansion.costs.insert(key.clone(), cost);
    }
    expansion
}

/// What expanding the functions of a file and its imports would take.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct ImportedExpansion {
    /// Those of [`Expansion::culprits`] for all the files.
    pub(crate) culprits: Vec<(FunctionKey, RootLimit)>,
    pub(crate) size: u64,
}

impl ImportedExpansion {
    /// Each file must come after its imports.
    pub(crate) fn of(db: &Db, files: &[File]) -> Self {
        let mut total = Self::default();
        for &file in files {
            let own = own_expansion(db, file);
            total.culprits.extend_from_slice(&own.culprits);
            total.size = total.size.saturating_add(own.size);
        }
        total
    }

    pub(crate) fn is_within_limits(&self) -> bool {
        self.culprits.is_empty() && self.size <= MAX_TOTAL_SIZE
    }
}

#[salsa::tracked]
pub(crate) fn imported_expansion(db: &dyn salsa::Database, file: File) -> ImportedExpansion {
    ImportedExpansion::of(db, &imports_first(db, [file], |_| true))
}

/// Gives [`own_expansion`] to a caller that has not looked at the imports yet.
pub(crate) fn expansion(db: &Db, file: File) -> &Expansion {
    imported_expansion(db, file);
    own_expansion(db, file)
}

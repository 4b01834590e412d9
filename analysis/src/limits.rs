//! The limits on a program, and recursion. Expansion is counted on the call graph, before any is built.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{Callee, body, callees};
use crate::db::{Db, File};
use crate::import_graph::imports_first;
use crate::items::{Function, FunctionKey, functions};

/// For a file together with all that it imports.
pub const SOURCE_BYTES: usize = 16 << 20;
const CALL_DEPTH: u64 = 256;
const CALLS_IN_ROOT: u64 = 200_000;
const ROOT_SIZE: u64 = 5_000_000;
pub(crate) const TOTAL_SIZE: u64 = 20_000_000;

/// The functions of a file in strongly connected components, callees first.
fn components<'db>(db: &'db Db, file: File) -> Vec<Vec<Function<'db>>> {
    let mut calls = DiGraph::<Function, ()>::new();
    let vertices: FxHashMap<Function, NodeIndex> =
        functions(db, file).iter().map(|&function| (function, calls.add_node(function))).collect();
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
    let is_cycle = |component: &Vec<Function>| {
        component.len() > 1 || callees(db, component[0]).iter().any(|callee| callee.function == component[0])
    };
    let cycles = components(db, file).into_iter().filter(is_cycle).enumerate();
    cycles
        .flat_map(|(cycle, members)| members.into_iter().map(move |member| (member.key(db).clone(), cycle)))
        .collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Extent {
    depth: u64,
    calls: u64,
    size: u64,
}

impl Extent {
    fn excess(self) -> Option<String> {
        if self.depth > CALL_DEPTH {
            Some(format!("makes calls more than {CALL_DEPTH} deep, which is the limit on depth of calls"))
        } else if self.calls > CALLS_IN_ROOT {
            Some("expands more than 200,000 calls, which is the limit on calls in one root".to_owned())
        } else if self.size > ROOT_SIZE {
            Some("expands to more than 5 million names, literals, operators and calls, which is the limit on the size of one root".to_owned())
        } else {
            None
        }
    }
}

/// What expanding the functions of one file would take.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Expansion {
    extents: FxHashMap<FunctionKey, Extent>,
    /// Functions that pass a limit though none of their callees does, with the rest of a sentence about it.
    pub(crate) culprits: Vec<(FunctionKey, String)>,
    /// Every function that passes a limit. These must never be expanded.
    pub(crate) too_large: FxHashSet<FunctionKey>,
    /// The expanded size of all the file's functions together.
    pub(crate) size: u64,
    /// The functions that the file's own functions call.
    pub(crate) called: FxHashSet<FunctionKey>,
}

/// This asks for the expansion of each import that the file calls into. Call [`ImportedExpansion::of`] first,
/// which goes from the last import up, so that the queries do not nest as deep as a chain of imports is long.
#[salsa::tracked]
pub(crate) fn own_expansion(db: &dyn salsa::Database, file: File) -> Expansion {
    let mut expansion = Expansion::default();
    for function in components(db, file).into_iter().flatten() {
        let key = function.key(db);
        let body = body(db, function);
        let mut extent = Extent { size: body.size, ..Extent::default() };
        let mut inherited = false;
        for &Callee { function: callee, calls } in callees(db, function) {
            let callee = callee.key(db);
            expansion.called.insert(callee.clone());
            if recursive(db, callee.file).contains_key(callee) {
                continue;
            }
            let of_callee = if callee.file == file { &expansion } else { own_expansion(db, callee.file) };
            let inner = of_callee.extents[callee];
            let times = u64::from(calls);
            extent.depth = extent.depth.max(inner.depth + 1);
            extent.calls = extent.calls.saturating_add(inner.calls.saturating_add(1).saturating_mul(times));
            extent.size = extent.size.saturating_add(inner.size.saturating_mul(times));
            inherited |= of_callee.too_large.contains(callee);
        }
        if let Some(excess) = extent.excess() {
            expansion.too_large.insert(key.clone());
            if !inherited {
                expansion.culprits.push((key.clone(), excess));
            }
        }
        expansion.size = expansion.size.saturating_add(extent.size);
        expansion.extents.insert(key.clone(), extent);
    }
    expansion
}

/// What expanding the functions of a file and its imports would take.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct ImportedExpansion {
    /// Those of [`Expansion::culprits`] for all the files.
    pub(crate) culprits: Vec<(FunctionKey, String)>,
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
        self.culprits.is_empty() && self.size <= TOTAL_SIZE
    }
}

#[salsa::tracked]
pub(crate) fn imported_expansion(db: &dyn salsa::Database, file: File) -> ImportedExpansion {
    ImportedExpansion::of(db, &imports_first(db, [file], |_| true))
}

/// [`own_expansion`], for a caller that has not looked at the imports yet.
pub(crate) fn expansion(db: &Db, file: File) -> &Expansion {
    imported_expansion(db, file);
    own_expansion(db, file)
}

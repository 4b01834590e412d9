//! The limits on a program, and recursion. Expansion is counted on the call graph, before any is built.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::{body, callees};
use crate::db::{Db, File};
use crate::items::{Function, FunctionKey, functions, with_imports};

/// For a file together with all that it imports.
pub const SOURCE_BYTES: usize = 16 << 20;
const CALL_DEPTH: u64 = 256;
const CALLS_IN_ROOT: u64 = 200_000;
const ROOT_SIZE: u64 = 5_000_000;
const TOTAL_SIZE: u64 = 20_000_000;

pub(crate) fn is_too_much_source(db: &Db, file: File) -> bool {
    with_imports(db, file).iter().map(|file| file.parse(db).text().len()).sum::<usize>() > SOURCE_BYTES
}

/// The functions of some files in strongly connected components, callees first.
fn components<'db>(db: &'db Db, files: &[File]) -> Vec<Vec<Function<'db>>> {
    let mut calls = DiGraph::<Function, ()>::new();
    let vertices: FxHashMap<Function, NodeIndex> = files
        .iter()
        .flat_map(|&file| functions(db, file))
        .map(|&function| (function, calls.add_node(function)))
        .collect();
    for caller in calls.node_indices() {
        for &callee in callees(db, calls[caller]).iter().filter_map(|callee| vertices.get(callee)) {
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
    let is_cycle =
        |component: &Vec<Function>| component.len() > 1 || callees(db, component[0]).contains(&component[0]);
    let cycles = components(db, &[file]).into_iter().filter(is_cycle).enumerate();
    cycles
        .flat_map(|(cycle, members)| members.into_iter().map(move |member| (member.key(db).clone(), cycle)))
        .collect()
}

#[derive(Clone, Copy, Default)]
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

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Expansion {
    /// Functions that pass a limit though none of their callees does, with the rest of a sentence about it.
    pub(crate) culprits: Vec<(FunctionKey, String)>,
    /// Every function that passes a limit. These must never be expanded.
    pub(crate) too_large: FxHashSet<FunctionKey>,
    pub(crate) total_too_large: bool,
    /// The functions that the file's own functions call.
    pub(crate) called: FxHashSet<FunctionKey>,
}

#[salsa::tracked]
pub(crate) fn expansion(db: &dyn salsa::Database, file: File) -> Expansion {
    let mut expansion = Expansion::default();
    let mut extents = FxHashMap::<Function, Extent>::default();
    let mut total = 0u64;
    for function in components(db, &with_imports(db, file)).into_iter().flatten() {
        let (key, body) = (function.key(db), body(db, function));
        let mut extent = Extent { size: body.size, ..Extent::default() };
        let mut inherited = false;
        for (callee, (callee_key, times)) in callees(db, function).iter().zip(&body.callees) {
            if key.file == file {
                expansion.called.insert(callee_key.clone());
            }
            if recursive(db, callee_key.file).contains_key(callee_key) {
                continue;
            }
            let (inner, times) = (extents[callee], u64::from(*times));
            extent.depth = extent.depth.max(inner.depth + 1);
            extent.calls = extent.calls.saturating_add(inner.calls.saturating_add(1).saturating_mul(times));
            extent.size = extent.size.saturating_add(inner.size.saturating_mul(times));
            inherited |= expansion.too_large.contains(callee_key);
        }
        if let Some(excess) = extent.excess() {
            expansion.too_large.insert(key.clone());
            expansion.culprits.extend((!inherited).then(|| (key.clone(), excess)));
        }
        total = total.saturating_add(extent.size);
        extents.insert(function, extent);
    }
    expansion.total_too_large = total > TOTAL_SIZE;
    expansion
}

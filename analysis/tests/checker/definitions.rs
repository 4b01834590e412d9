//! The language's definitions of healing, classes and failures, written out slowly, against the fast passes.

use std::collections::BTreeSet;

use lanekeeper_analysis::{Verdict, check, entry_named};
use lanekeeper_lattice::check::{Failure, FailureKind};
use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Op, Statistic};
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_testing::{Style, database, random_program};

fn reach(starts: &[NodeId], next: impl Fn(NodeId) -> Vec<NodeId>) -> BTreeSet<NodeId> {
    let mut found = BTreeSet::new();
    let mut pending = starts.to_vec();
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            pending.extend(next(node));
        }
    }
    found
}

fn inputs(graph: &Graph, node: NodeId) -> Vec<NodeId> {
    let mut inputs = graph[node].operands.to_vec();
    if let Some(own_loop) = graph.loops.iter().find(|each| each.recurrences.contains(&node.0)) {
        inputs.push(own_loop.carried[(node.0 - own_loop.recurrences.start) as usize]);
        if let Some((test, _)) = own_loop.until {
            inputs.push(test);
        }
    }
    inputs
}

fn reads(graph: &Graph, node: NodeId) -> Vec<NodeId> {
    match graph[node].op {
        Op::Len | Op::CommonLen | Op::Width | Op::Groups => Vec::new(),
        // A count measures its first operand, and reads its mask and its key.
        Op::Statistic(Statistic::Count, _) => inputs(graph, node).split_off(1),
        _ => inputs(graph, node),
    }
}

/// The node, or all the demands of its record.
fn as_one(graph: &Graph, node: NodeId) -> Vec<NodeId> {
    let record = |node: NodeId| graph[node].op.demand()?.record;
    match record(node) {
        Some(first) => graph.ids().filter(|&other| record(other) == Some(first)).collect(),
        None => vec![node],
    }
}

/// All that `starts` read at any distance, without going on from a node where `stops` holds.
fn reach_until(graph: &Graph, starts: &[NodeId], stops: impl Fn(NodeId) -> bool) -> BTreeSet<NodeId> {
    reach(starts, |node| {
        if stops(node) {
            return Vec::new();
        }
        as_one(graph, node).into_iter().flat_map(|member| reads(graph, member)).collect()
    })
}

/// The strongest kernel that any demand gives a healable reduction, by marking what escapes each demand.
fn healed_kernels(graph: &Graph) -> Vec<Option<Kernel>> {
    let mut kernels: Vec<_> = graph.ids().map(|node| graph.kernel_as_built(node)).collect();
    for node in graph.ids() {
        let Some(demand) = graph[node].op.demand() else { continue };
        let members = as_one(graph, node);
        let escaping = reach_until(graph, &graph.result, |node| members.contains(&node));
        let is_barrier = |node: NodeId| {
            graph[node].op.demand().is_some_and(|other| other.on_binding && other.class != demand.class)
        };
        for &private in reach_until(graph, &members, is_barrier).difference(&escaping) {
            if let Op::Reduce { healable: true, .. } | Op::Product { healable: true, .. } = graph[private].op
                && let Some(kernel) = &mut kernels[private.index()]
            {
                let raised = kernel.family().kernel_under(Some(demand.class));
                if raised.class() < kernel.class() {
                    *kernel = raised;
                }
            }
        }
    }
    kernels
}

/// The weakest class among the kernels that a node reads.
fn class(graph: &Graph, node: NodeId) -> Class {
    let read = reach(&[node], |node| reads(graph, node));
    read.iter().filter_map(|&node| graph[node].op.kernel()).map(Kernel::class).max().unwrap_or(Class::Exact)
}

fn is_ungrounded(graph: &Graph, node: NodeId) -> bool {
    let is_unblessed = |node: &NodeId| {
        matches!(graph[*node].op, Op::CountedSource | Op::Opaque) && !graph.blessings.contains_key(node)
    };
    reach(&[node], |node| inputs(graph, node)).iter().any(is_unblessed)
}

fn failures(graph: &Graph) -> Vec<Failure> {
    let mut failures: Vec<Failure> = Vec::new();
    for node in graph.ids() {
        let Some(demand) = graph[node].op.demand().filter(|demand| demand.class != Class::Approx) else {
            continue;
        };
        let kind = if is_ungrounded(graph, node) {
            FailureKind::Ungrounded
        } else if class(graph, node) > demand.class {
            FailureKind::TooWeak
        } else {
            continue;
        };
        let upstream = reach(&graph[node].operands, |node| graph[node].operands.to_vec());
        let hidden = failures.iter().any(|earlier| upstream.contains(&earlier.demand));
        failures.push(Failure { demand: node, kind, hidden });
    }
    failures
}

#[test]
fn the_fast_passes_agree_with_the_definitions() {
    let mut healed = 0;
    let mut failed = 0;
    let mut hidden = 0;
    for seed in 0..600 {
        let text = random_program(seed, Style::default());
        let (db, file) = database(&text);
        assert_ne!(check(&db, file).verdict, Verdict::Malformed, "{text}");
        let checked = entry_named(&db, file, "main").unwrap().checked;
        let graph = &checked.graph;

        let kernels: Vec<_> = graph.ids().map(|node| graph[node].op.kernel()).collect();
        assert_eq!(kernels, healed_kernels(graph), "{text}");
        let raised = graph.ids().filter(|&node| graph[node].op.kernel() != graph.kernel_as_built(node));
        assert_eq!(checked.healed_by.keys().copied().collect::<BTreeSet<_>>(), raised.collect(), "{text}");

        for node in graph.ids().filter(|&node| node != NodeId::UNKNOWN) {
            assert_eq!(checked.class(node), Some(class(graph, node)), "{node:?} of {text}");
            assert_eq!(checked.is_ungrounded(node), is_ungrounded(graph, node), "{node:?} of {text}");
        }
        assert_eq!(checked.failures, failures(graph), "{text}");

        healed += checked.healed_by.len();
        failed += checked.failures.len();
        hidden += checked.failures.iter().filter(|failure| failure.hidden).count();
    }
    assert!(healed > 300 && failed > 300 && hidden > 100, "too little was tried: {healed} {failed} {hidden}");
}

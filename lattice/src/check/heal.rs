//! Healing: a demand strengthens the reductions that nobody else can observe.

use rustc_hash::FxHashMap;

use super::Adjacency;
use super::dominators::Dominators;
use crate::graph::Graph;
use crate::operation::{Demand, Op};
use crate::{Class, NodeId, Poll};

/// Raises kernels, and returns for each raised reduction the demand that did it.
pub(super) fn heal(graph: &mut Graph, poll: Poll) -> FxHashMap<NodeId, NodeId> {
    let mut healed_by = FxHashMap::default();
    let mut demands = healing_demands(graph);
    if demands.is_empty() {
        return healed_by;
    }

    let reads = read_edges(graph);
    let dominators = Dominators::new(&reads, graph.nodes.len() + 1, result_vertex(graph), poll);
    // The nodes private to one demand are all, or none, of those private to a later one. So a node that
    // an outer demand has walked has nothing new for an inner demand of its class.
    demands.sort_unstable_by_key(|&demand| (dominators.rank(demand.0), demand));
    let mut walked_for_exact = vec![false; graph.nodes.len()];
    let mut walked_for_replay = vec![false; graph.nodes.len()];
    let mut steps = 0;
    for demand in demands {
        let class = graph[demand].op.demand().expect("only demands were listed").class;
        let walked = if class == Class::Exact { &mut walked_for_exact } else { &mut walked_for_replay };
        let mut pending = vec![demand.0];
        while let Some(node) = pending.pop() {
            poll.at(steps);
            steps += 1;
            let op = &mut graph.nodes[node as usize].op;
            if walked[node as usize] || is_barrier(*op, class) || escapes(&dominators, node, demand.0) {
                continue;
            }
            walked[node as usize] = true;
            if let Op::Reduce { kernel, healable: true } | Op::Product { kernel, healable: true } = op {
                let raised = kernel.family().kernel_under(Some(class));
                if raised.class() < kernel.class() {
                    *kernel = raised;
                    healed_by.insert(NodeId(node), demand);
                }
            }
            pending.extend(reads.row(node as usize));
        }
    }
    healed_by
}

/// The demands that might heal something, with one for all the fields of a record.
fn healing_demands(graph: &Graph) -> Vec<NodeId> {
    let Some(first_healable) = graph.reductions.iter().find(|written| graph[written.node].op.is_healable())
    else {
        return Vec::new();
    };
    // A demand reads only nodes built before it, except by way of a loop's carried edges.
    let earliest = if graph.loops.is_empty() { first_healable.node.index() } else { 0 };
    let can_heal = |node: NodeId| graph[node].op.demand().is_some_and(|demand| demand.class != Class::Approx);
    graph.ids().skip(earliest).filter(|&node| can_heal(node) && vertex(graph, node) == node.0).collect()
}

/// Whether the root's result can observe `node` by a way that does not pass through `demand`.
///
/// Healing such a node would change bits that nobody asked to pin.
fn escapes(dominators: &Dominators, node: u32, demand: u32) -> bool {
    let is_live = |vertex| dominators.rank(vertex).is_some();
    if is_live(demand) { !dominators.dominates(demand, node) } else { is_live(node) }
}

/// Whether healing for a demand of `class` stops at this node.
pub(super) fn is_barrier(op: Op, class: Class) -> bool {
    op.demand().is_some_and(|demand| demand.on_binding && demand.class != class)
}

/// A node's vertex in [`read_edges`]. The demands of one qualifier on a record count as one, the first of them.
pub(super) fn vertex(graph: &Graph, node: NodeId) -> u32 {
    if let Op::Demand(Demand { record: Some(first), .. }) = graph[node].op { first.0 } else { node.0 }
}

/// The extra vertex, after those of all the nodes, that reads the root's result.
pub(super) fn result_vertex(graph: &Graph) -> u32 {
    graph.nodes.len() as u32
}

/// For each vertex, the vertices that it reads.
pub(super) fn read_edges(graph: &Graph) -> Adjacency {
    let result = result_vertex(graph);
    let mut edges: Vec<_> = graph.result.iter().map(|&node| (result, vertex(graph, node))).collect();
    edges.reserve(2 * graph.nodes.len());
    for node in graph.ids() {
        let reader = vertex(graph, node);
        edges.extend(graph.reads(node).iter().map(|&read| (reader, vertex(graph, read))));
    }
    Adjacency::new(graph.nodes.len() + 1, &edges)
}

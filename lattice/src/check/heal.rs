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
    let is_healable = |op: Op| matches!(op, Op::Reduce { healable: true, .. });
    // A demand reads only nodes built before it, except by way of a loop's carried edges.
    let Some(&(first, _)) = graph.reductions.iter().find(|&&(node, _)| is_healable(graph[node].op)) else {
        return healed_by;
    };
    let earliest = if graph.loops.is_empty() { first } else { NodeId(0) };
    let is_healer =
        |&node: &NodeId| graph[node].op.demand().is_some_and(|demand| demand.class != Class::Approx);
    let demands: Vec<_> = graph
        .ids()
        .skip(earliest.index())
        .filter(is_healer)
        .filter(|&node| vertex(graph, node) == node.0)
        .collect();
    if demands.is_empty() {
        return healed_by;
    }

    let (reads, dominators) = reading_graph(graph, poll);
    // The nodes private to one demand are all, or none, of those private to a later one. So a node that
    // an outer demand has walked has nothing new for an inner demand of its class.
    let mut demands: Vec<_> = demands.into_iter().map(|demand| (dominators.rank(demand.0), demand)).collect();
    demands.sort_unstable();
    let mut walked = [Class::Exact, Class::Replay].map(|_| vec![false; graph.nodes.len()]);
    let mut steps = 0;
    for (rank, demand) in demands {
        let class = graph[demand].op.demand().expect("only demands were listed").class;
        // Healing a node that a reader outside the demand observes would change bits nobody asked to pin.
        let escapes = |node| {
            if rank.is_some() {
                !dominators.dominates(demand.0, node)
            } else {
                dominators.rank(node).is_some()
            }
        };
        let mut pending = vec![demand.0];
        while let Some(node) = pending.pop() {
            poll.at(steps);
            steps += 1;
            let op = &mut graph.nodes[node as usize].op;
            if is_barrier(*op, class)
                || escapes(node)
                || std::mem::replace(&mut walked[class as usize][node as usize], true)
            {
                continue;
            }
            if let Op::Reduce { kernel, healable: true } = op {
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

/// Whether healing for a demand of `class` stops at this node.
pub(super) fn is_barrier(op: Op, class: Class) -> bool {
    op.demand().is_some_and(|demand| demand.on_binding && demand.class != class)
}

/// The demands of one qualifier on a record count as one vertex, the first of them.
pub(super) fn vertex(graph: &Graph, node: NodeId) -> u32 {
    match graph[node].op {
        Op::Demand(Demand { record: Some(first), .. }) => first.0,
        _ => node.0,
    }
}

/// What each vertex reads. One more vertex, the last, reads the root's result.
pub(super) fn reads_table(graph: &Graph) -> Adjacency {
    let entry = graph.nodes.len() as u32;
    let mut edges: Vec<_> = graph.result.iter().map(|&node| (entry, vertex(graph, node))).collect();
    edges.reserve(2 * graph.nodes.len());
    for node in graph.ids() {
        let reader = vertex(graph, node);
        edges.extend(graph.reads(node).iter().map(|&read| (reader, vertex(graph, read))));
    }
    Adjacency::new(entry as usize + 1, &edges)
}

fn reading_graph(graph: &Graph, poll: Poll) -> (Adjacency, Dominators) {
    let reads = reads_table(graph);
    let dominators = Dominators::new(&reads, graph.nodes.len() + 1, graph.nodes.len() as u32, poll);
    (reads, dominators)
}

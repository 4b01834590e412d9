//! Healing: a demand strengthens the reductions that nobody else can observe.

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use super::skeleton::Skeleton;
use crate::graph::Graph;
use crate::operation::Op;
use crate::{Class, NodeId, Poll};

/// Raises kernels, and returns for each raised reduction the demand that did it.
pub(super) fn heal(graph: &mut Graph, poll: Poll) -> FxHashMap<NodeId, NodeId> {
    let mut healed_by = FxHashMap::default();
    let has_healable = graph.reductions.iter().any(|written| graph[written.node].op.is_healable());
    if !has_healable || !graph.nodes.iter().any(|node| healing_class(node.op).is_some()) {
        return healed_by;
    }

    let skeleton = Skeleton::new(graph, poll);
    let dominators = Dominators::new(&skeleton.reads, skeleton.nodes.len() + 1, skeleton.result(), poll);
    let mut demands: Vec<(u32, Class)> = (0..)
        .zip(&skeleton.nodes)
        .filter_map(|(vertex, &node)| Some((vertex, healing_class(graph[node].op)?)))
        .collect();
    // The nodes private to one demand are all, or none, of those private to a later one. So a node that
    // an outer demand has walked has nothing new for an inner demand of its class.
    demands.sort_unstable_by_key(|&(demand, _)| (dominators.rank(demand), demand));
    let mut walked_for_exact = vec![false; skeleton.nodes.len()];
    let mut walked_for_replay = vec![false; skeleton.nodes.len()];
    let mut pending = Vec::new();
    let mut steps = 0;
    for (demand, class) in demands {
        let walked = if class == Class::Exact { &mut walked_for_exact } else { &mut walked_for_replay };
        pending.push(demand);
        while let Some(vertex) = pending.pop() {
            poll.at(steps);
            steps += 1;
            let node = skeleton.nodes[vertex as usize];
            let op = &mut graph.nodes[node.index()].op;
            if walked[vertex as usize] || escapes(&dominators, vertex, demand) || is_barrier(*op, class) {
                continue;
            }
            walked[vertex as usize] = true;
            if let Op::Reduce { kernel, healable: true } | Op::Product { kernel, healable: true } = op {
                let raised = kernel.family().kernel_under(Some(class));
                if raised.class() < kernel.class() {
                    *kernel = raised;
                    healed_by.insert(node, skeleton.nodes[demand as usize]);
                }
            }
            pending.extend(skeleton.reads.row(vertex as usize));
        }
    }
    healed_by
}

/// The class that an operation heals for, if it is a demand that can heal.
fn healing_class(op: Op) -> Option<Class> {
    op.demand().map(|demand| demand.class).filter(|&class| class != Class::Approx)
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

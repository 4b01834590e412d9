//! Classes, grounding, and the demands that fail.

use std::ops::Range;

use super::{Adjacency, Failure, FailureKind};
use crate::graph::Graph;
use crate::operation::Access;
use crate::{Class, NodeId, Poll};

/// The least solution of `fact(node) = rule(node, facts)`, for a rule that only ever raises facts and
/// looks only at the node's inputs.
pub(super) fn fixed_point<T: Copy + PartialEq>(
    graph: &Graph,
    least: T,
    poll: Poll,
    rule: impl Fn(NodeId, &[T]) -> T,
) -> Vec<T> {
    let mut facts = vec![least; graph.nodes.len()];
    let mut sweep = |nodes: Range<u32>| {
        for node in nodes.map(NodeId) {
            poll.at(node.index());
            facts[node.index()] = rule(node, &facts);
        }
    };
    // Each outermost loop is swept twice, so that what comes after it sees what its carried edges bring.
    let mut swept = 0;
    for each in &graph.loops {
        let start = each.recurrences.start;
        if start >= swept {
            let carried = each.carried.iter().copied().chain(each.until.map(|(test, _)| test));
            let end = carried.map(|node| node.0 + 1).fold(each.recurrences.end, u32::max);
            sweep(swept..end);
            sweep(start..end);
            swept = end;
        }
    }
    sweep(swept..graph.nodes.len() as u32);
    // That settles most loops. In the others, each further sweep might get just one carried edge further,
    // so what is left spreads by worklist.
    let recurrences = graph.loops.iter().flat_map(|each| each.recurrences.clone());
    let mut pending: Vec<_> =
        recurrences.filter(|&node| rule(NodeId(node), &facts) != facts[node as usize]).collect();
    if pending.is_empty() {
        return facts;
    }
    let mut edges = Vec::with_capacity(2 * graph.nodes.len());
    for node in graph.ids() {
        edges.extend(graph.inputs(node).iter().map(|input| (input.0, node.0)));
    }
    let readers = Adjacency::new(graph.nodes.len(), &edges);
    for step in 0.. {
        poll.at(step);
        let Some(node) = pending.pop() else { break };
        let fact = rule(NodeId(node), &facts);
        if facts[node as usize] != fact {
            facts[node as usize] = fact;
            pending.extend(readers.row(node as usize));
        }
    }
    facts
}

/// Each node's class, and whether it is ungrounded.
pub(super) fn solve(graph: &Graph, poll: Poll) -> (Vec<Option<Class>>, Vec<bool>) {
    let rule = |node: NodeId, facts: &[(Option<Class>, bool)]| {
        let op = graph[node].op;
        let operands = op.description().operands;
        let mut class = op.own_class();
        let mut ungrounded = graph.needs_blessing(node);
        for (index, input) in graph.inputs(node).iter().enumerate() {
            // Only a recurrence has more inputs than operands, and it reads them all.
            let is_read = operands.get(index).is_none_or(|operand| operand.access != Access::Measured);
            let (input_class, input_ungrounded) = facts[input.index()];
            ungrounded |= input_ungrounded;
            // A length is `exact` whatever it measures, but that of broken code is still unknown.
            if is_read || input_class.is_none() {
                class = Class::join([class, input_class]);
            }
        }
        (class, ungrounded)
    };
    fixed_point(graph, (Some(Class::Exact), false), poll, rule).into_iter().unzip()
}

/// The demands that do not hold, in build order.
pub(super) fn failures(graph: &Graph, classes: &[Option<Class>], ungrounded: &[bool]) -> Vec<Failure> {
    let mut failures = Vec::new();
    // A node is spoiled if it is a failing demand, or has one among its operands at any distance.
    let mut spoiled = vec![false; graph.nodes.len()];
    for node in graph.ids() {
        let hidden =
            !failures.is_empty() && graph[node].operands.iter().any(|operand| spoiled[operand.index()]);
        spoiled[node.index()] = hidden;
        let Some(demand) = graph[node].op.demand() else { continue };
        let Some(class) = classes[node.index()] else { continue };
        let kind = if demand.class != Class::Approx && ungrounded[node.index()] {
            FailureKind::Ungrounded
        } else if !class.satisfies(demand.class) {
            FailureKind::TooWeak
        } else {
            continue;
        };
        failures.push(Failure { demand: node, kind, hidden });
        spoiled[node.index()] = true;
    }
    failures
}

//! Finds decisions that an `approx` value reaches: places where a last bit becomes another answer.

use super::classes::fixed_point;
use crate::graph::{Graph, Site};
use crate::operation::{Extreme, Generator, Op};
use crate::scalar::Elementwise;
use crate::{Class, Family, NodeId, Operands, Poll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub site: Site,
    /// The value that it decides on.
    pub input: NodeId,
    /// As in "this comparison".
    pub noun: &'static str,
}

#[derive(Debug, Default)]
pub struct Unstable {
    pub decisions: Vec<Decision>,
    /// For each node, whether a free reduction reaches it with no decision or `approx` demand on the way.
    /// Empty if nothing decides on an `approx` value.
    pub exposed: Vec<bool>,
}

/// Which of its operands a node decides on, and what to call that.
fn deciding(op: Op) -> Option<(std::ops::Range<usize>, &'static str)> {
    use Elementwise::*;
    Some(match op {
        Op::Map(op) if op.is_comparison() => (0..2, "comparison"),
        Op::Map(Floor | Ceil | Trunc | Round) => (0..1, "rounding"),
        Op::Map(Choose) => (0..1, "mask"),
        Op::Extreme(Extreme::ArgMin | Extreme::ArgMax) => (0..1, "choice of an index"),
        Op::Reduce { kernel, .. } if kernel.family() == Family::Keyed => (1..2, "key"),
        Op::Gather => (1..2, "index"),
        Op::Generate(Generator::Random) => (1..2, "stream"),
        _ => return None,
    })
}

/// What a node reads without deciding on it.
pub(super) fn undecided_reads(graph: &Graph, node: NodeId) -> Operands<NodeId> {
    let decided = match graph[node].op {
        Op::Demand(demand) if demand.class == Class::Approx => return Operands::default(),
        // After the seed and the step's result comes the test.
        Op::Recurrence(_) => 2..3,
        op => deciding(op).map_or(0..0, |(operands, _)| operands),
    };
    graph
        .reads(node)
        .iter()
        .enumerate()
        .filter(|(at, _)| !decided.contains(at))
        .map(|(_, &read)| read)
        .collect()
}

pub(super) fn find(graph: &Graph, classes: &[Option<Class>], poll: Poll) -> Unstable {
    let is_heard = |node: NodeId| graph[node].context.ambient != Some(Class::Approx);
    let mut candidates: Vec<(Site, &[NodeId], &str)> = Vec::new();
    for node in graph.ids().filter(|&node| is_heard(node)) {
        if let Some((operands, noun)) = deciding(graph[node].op) {
            candidates.push((graph[node].site, &graph[node].operands[operands], noun));
        }
    }
    for of_loop in graph.loops.iter().filter(|of_loop| is_heard(NodeId(of_loop.recurrences.start))) {
        candidates.extend(
            of_loop.until.as_ref().map(|(test, site)| (*site, std::slice::from_ref(test), "stopping test")),
        );
    }
    candidates
        .retain(|(_, inputs, _)| inputs.iter().any(|input| classes[input.index()] == Some(Class::Approx)));
    if candidates.is_empty() {
        return Unstable::default();
    }
    let exposed = fixed_point(graph, false, poll, |node, exposed| {
        graph[node].op.own_class() == Some(Class::Approx)
            || undecided_reads(graph, node).iter().any(|read| exposed[read.index()])
    });
    let unstable = |(site, inputs, noun): (Site, &[NodeId], &'static str)| {
        inputs.iter().find(|input| exposed[input.index()]).map(|&input| Decision { site, input, noun })
    };
    Unstable { decisions: candidates.into_iter().filter_map(unstable).collect(), exposed }
}

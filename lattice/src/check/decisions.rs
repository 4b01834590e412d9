//! Finds decisions that an `approx` value reaches: places where a last bit becomes another answer.

use super::classes::fixed_point;
use crate::graph::{Graph, Site};
use crate::operation::{Access, DecisionKind, Role};
use crate::{Class, NodeId, Operands, Poll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub site: Site,
    /// The value that it decides on.
    pub input: NodeId,
    pub kind: DecisionKind,
}

/// The decisions that may come out differently on another schedule.
#[derive(Debug, Default)]
pub struct Unstable {
    pub decisions: Vec<Decision>,
    /// For each node, whether a free reduction reaches it with no decision or `approx` demand on the way.
    /// This is empty if nothing decides on an `approx` value.
    pub exposed: Vec<bool>,
}

/// What a node reads without deciding on it. A demand for `approx` accepts what it reads, and so has none.
pub(super) fn undecided_reads(graph: &Graph, node: NodeId) -> Operands<NodeId> {
    if graph[node].op.demand().is_some_and(|demand| demand.class == Class::Approx) {
        return Operands::default();
    }
    if let Some(carried) = graph.carried_edges(node) {
        // The loop decides on its other carried edge, the stopping test.
        return Operands::from_iter([graph[node].operand(Role::Seed), carried.step]);
    }
    graph[node]
        .described_operands()
        .filter(|(operand, _)| operand.access != Access::Measured && operand.decision.is_none())
        .map(|(_, read)| read)
        .collect()
}

pub(super) fn find(graph: &Graph, classes: &[Option<Class>], poll: Poll) -> Unstable {
    let candidates = on_approx_values(graph, classes);
    if candidates.is_empty() {
        return Unstable::default();
    }
    let exposed = fixed_point(graph, false, poll, |node, exposed| {
        graph[node].op.own_class() == Some(Class::Approx)
            || undecided_reads(graph, node).iter().any(|read| exposed[read.index()])
    });
    let mut decisions = Vec::new();
    for Candidate { site, inputs, kind } in candidates {
        if let Some(&input) = inputs.iter().find(|input| exposed[input.index()]) {
            decisions.push(Decision { site, input, kind });
        }
    }
    Unstable { decisions, exposed }
}

/// A decision, with all the values that it decides on.
struct Candidate {
    site: Site,
    inputs: Operands<NodeId>,
    kind: DecisionKind,
}

/// The decisions on an `approx` value, apart from those that an `approx` binding around them accepts.
fn on_approx_values(graph: &Graph, classes: &[Option<Class>]) -> Vec<Candidate> {
    let is_accepted = |node: NodeId| graph[node].context.ambient == Some(Class::Approx);
    let is_approx = |node: &NodeId| classes[node.index()] == Some(Class::Approx);
    let mut candidates = Vec::new();
    for node in graph.ids() {
        if is_accepted(node) || !graph[node].operands.iter().any(is_approx) {
            continue;
        }
        let mut inputs = Operands::default();
        let mut kind = None;
        for (operand, input) in graph[node].described_operands() {
            if operand.decision.is_some() {
                inputs.push(input);
                kind = operand.decision;
            }
        }
        if let Some(kind) = kind
            && inputs.iter().any(is_approx)
        {
            candidates.push(Candidate { site: graph[node].site, inputs, kind });
        }
    }
    for each_loop in &graph.loops {
        if let Some((test, site)) = each_loop.until
            && is_approx(&test)
            && !is_accepted(NodeId(each_loop.recurrences.start))
        {
            let inputs = Operands::from_iter([test]);
            candidates.push(Candidate { site, inputs, kind: DecisionKind::StoppingTest });
        }
    }
    candidates
}

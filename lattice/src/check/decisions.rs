//! Finds decisions that an `approx` value reaches: places where a last bit becomes another answer.

use super::classes::fixed_point;
use crate::graph::{Graph, Site};
use crate::operation::{Access, DecisionKind, Op, Operand};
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

/// The decision that an operation makes on one of its inputs. What is worked out from labels has no last bit to
/// change, even where it has the class of an `approx` value per group.
fn decision_on(graph: &Graph, operand: Operand, input: NodeId) -> Option<DecisionKind> {
    operand.decision.filter(|_| !matches!(graph[input].op, Op::Labels(_)))
}

/// What a node reads without deciding on it. A demand for `approx` accepts what it reads, and so has none.
pub(super) fn undecided_reads(graph: &Graph, node: NodeId) -> Operands<NodeId> {
    if graph[node].op.demand().is_some_and(|demand| demand.class == Class::Approx) {
        return Operands::default();
    }
    if let Some(carried) = graph.carried_edges(node) {
        // The loop decides on its other carried edge, the stopping test.
        let mut reads = graph[node].operands;
        reads.push(carried.step);
        return reads;
    }
    graph[node]
        .described_operands()
        .filter(|&(operand, read)| {
            operand.access != Access::Measured && decision_on(graph, operand, read).is_none()
        })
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
    for candidate in candidates {
        if let Some(&decision) = candidate.iter().find(|decision| exposed[decision.input.index()]) {
            decisions.push(decision);
        }
    }
    Unstable { decisions, exposed }
}

/// The decisions of one node or one loop. Only the first that is unstable is reported.
type Candidate = Vec<Decision>;

/// The decisions on an `approx` value, apart from those that an `approx` binding around them accepts.
fn on_approx_values(graph: &Graph, classes: &[Option<Class>]) -> Vec<Candidate> {
    let is_accepted = |node: NodeId| graph[node].context.ambient == Some(Class::Approx);
    let is_approx = |node: &NodeId| classes[node.index()] == Some(Class::Approx);
    let mut candidates = Vec::new();
    for node in graph.ids() {
        if is_accepted(node) || !graph[node].operands.iter().any(is_approx) {
            continue;
        }
        let mut candidate = Candidate::new();
        for (operand, input) in graph[node].described_operands() {
            if let Some(kind) = decision_on(graph, operand, input) {
                candidate.push(Decision { site: graph[node].site, input, kind });
            }
        }
        if candidate.iter().any(|decision| is_approx(&decision.input)) {
            candidates.push(candidate);
        }
    }
    for each_loop in &graph.loops {
        if let Some((test, site)) = each_loop.until
            && is_approx(&test)
            && !is_accepted(NodeId(each_loop.recurrences.start))
        {
            candidates.push(vec![Decision { site, input: test, kind: DecisionKind::StoppingTest }]);
        }
    }
    candidates
}

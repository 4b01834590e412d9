//! How the outputs use each input, which decides whether a column is read for its numbers, its labels or both.

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::{Graph, Node};
use lanekeeper_lattice::operation::{Access, LabelOp, Op, Role};
use lanekeeper_plan::entry::Entry;

use super::needs::{self, Need};

/// The ways in which a node is read, directly or through demands and calls.
#[derive(Clone, Copy, Default)]
pub struct Use {
    /// Its labels are read or counted.
    pub for_labels: bool,
    /// It is the `key:` of a reduction whose `groups:` does not count its labels.
    pub as_numbered_key: bool,
    pub as_index: bool,
    /// Its elements are computed with or delivered.
    pub as_number: bool,
}

/// How an entry's outputs use each of its [parameter names](Entry::parameter_names).
pub fn parameter_uses(entry: &Entry) -> Vec<Use> {
    let graph = &entry.checked.graph;
    let uses = Uses::new(graph, &entry.outputs());
    let mut by_parameter = vec![Use::default(); entry.parameter_names().len()];
    for &node in &uses.nodes {
        if let Op::Parameter(index) = graph[node].op {
            by_parameter[index as usize] = uses.of(node);
        }
    }
    by_parameter
}

pub(super) struct Uses {
    /// The nodes that the outputs depend on, and the sources with a checksum, in build order.
    pub(super) nodes: Vec<NodeId>,
    needs: Vec<Need>,
    uses: Vec<Use>,
}

impl Uses {
    pub(super) fn new(graph: &Graph, outputs: &[(String, NodeId)]) -> Self {
        let mut delivered: Vec<NodeId> = outputs.iter().map(|&(_, node)| node).collect();
        delivered.extend(graph.checksummed().into_iter().map(|(node, _)| node));
        let nodes = graph.upstream(delivered.iter().copied());
        let needs = needs::of_nodes(graph, &delivered);
        let mut uses = vec![Use::default(); graph.nodes.len()];
        for &id in &nodes {
            let node = &graph[id];
            if matches!(node.op, Op::Demand(_) | Op::Opaque) {
                continue;
            }
            let is_computed = needs[id.index()] == Need::Elements;
            for (described, operand) in node.described_operands() {
                let operand = graph.passed_through(operand);
                let used = &mut uses[operand.index()];
                if described.access == Access::Labels || node.op == Op::Groups {
                    used.for_labels |= !is_read_by_groups(node, described.role);
                } else if !is_computed || described.access == Access::Measured {
                    continue;
                } else if described.role == Role::Key {
                    used.as_numbered_key |= !counts_labels_of(graph, node, operand);
                } else if described.role == Role::Index {
                    used.as_index = true;
                } else {
                    used.as_number = true;
                }
            }
            if let Some(carried) = graph.carried_edges(id).filter(|_| is_computed) {
                delivered.push(carried.step);
                delivered.extend(carried.test);
            }
        }
        for node in delivered {
            uses[graph.passed_through(node).index()].as_number = true;
        }
        Self { nodes, needs, uses }
    }

    pub(super) fn need(&self, node: NodeId) -> Need {
        self.needs[node.index()]
    }

    pub(super) fn of(&self, node: NodeId) -> Use {
        self.uses[node.index()]
    }
}

/// Whether an operand is the data of a `lookup` without `key:`, where the labels are those of its groups.
fn is_read_by_groups(node: &Node, role: Role) -> bool {
    role == Role::Labelled && matches!(node.op, Op::Labels(LabelOp::MatchingRows { by_groups: true, .. }))
}

/// Whether the `groups:` of a reduction is `groups(key)`.
fn counts_labels_of(graph: &Graph, reduction: &Node, key: NodeId) -> bool {
    reduction.optional_operand(Role::Groups).is_some_and(|groups| {
        let groups = &graph[graph.passed_through(groups)];
        groups.op == Op::Groups && graph.passed_through(groups.operand(Role::Data)) == key
    })
}

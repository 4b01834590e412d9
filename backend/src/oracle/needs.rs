//! How much of each node the result needs. Nothing else is computed, so nothing else can fail the run.

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{Family, NodeId};

/// Each need includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    Length,
    Elements,
}

pub(super) fn of_nodes(graph: &Graph, outputs: &[NodeId]) -> Vec<Need> {
    let mut needs = vec![Need::Nothing; graph.nodes.len()];
    let mut pending: Vec<_> = outputs.iter().map(|&output| (output, Need::Elements)).collect();
    while let Some((node, need)) = pending.pop() {
        if need <= needs[node.index()] {
            continue;
        }
        needs[node.index()] = need;
        match need {
            Need::Nothing => {}
            Need::Length => add_needs_of_length(graph, node, &mut pending),
            Need::Elements => {
                let of_inputs = if graph[node].op == Op::Len { Need::Length } else { Need::Elements };
                for &input in graph.inputs(node).iter() {
                    pending.push((input, of_inputs));
                }
            }
        }
    }
    needs
}

/// Adds to `pending` what the length of a node needs of its inputs.
fn add_needs_of_length(graph: &Graph, id: NodeId, pending: &mut Vec<(NodeId, Need)>) {
    let node = &graph[id];
    match node.op {
        Op::Map(_) | Op::Demand(_) | Op::Opaque => {
            for &operand in node.operands.iter() {
                pending.push((operand, Need::Length));
            }
        }
        // The seed and the step's result have a say in a carry's length, but the test has none.
        Op::Recurrence(_) => {
            pending.push((node.operand(Role::Seed), Need::Length));
            if let Some(carried) = graph.carried_edges(id) {
                pending.push((carried.step, Need::Length));
            }
        }
        Op::CountedSource | Op::Generate(_) => pending.push((node.operand(Role::Count), Need::Elements)),
        Op::Gather => pending.push((node.operand(Role::Index), Need::Length)),
        Op::Shift => pending.push((node.operand(Role::Data), Need::Length)),
        Op::Reduce { kernel, .. } => match kernel.family() {
            Family::Fold => {}
            Family::Scan => pending.push((node.operand(Role::Data), Need::Length)),
            Family::Keyed => pending.push((node.operand(Role::Groups), Need::Elements)),
        },
        Op::Unknown
        | Op::Constant(_)
        | Op::LiteralSize(_)
        | Op::Column(_)
        | Op::Parameter(_)
        | Op::FileSource(_)
        | Op::Extreme(_)
        | Op::Len
        | Op::Groups
        | Op::Tick(_) => {}
        _ => todo!(),
    }
}

//! How much of each node the result needs. Nothing else is computed, so nothing else can fail the run.

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::Op;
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
        let op = graph[node].op;
        for (index, &input) in graph.inputs(node).iter().enumerate() {
            let of_input = match need {
                Need::Elements if op == Op::Len => Need::Length,
                Need::Elements => Need::Elements,
                Need::Length => for_length(op, index),
                Need::Nothing => Need::Nothing,
            };
            pending.push((input, of_input));
        }
    }
    needs
}

/// What the length of an operation needs of its input with this index.
fn for_length(op: Op, index: usize) -> Need {
    let only = |wanted: usize, need: Need| if index == wanted { need } else { Need::Nothing };
    match op {
        Op::Map(_) | Op::Demand(_) | Op::Opaque => Need::Length,
        // The seed and the step's result have a say in a carry's length, but the test has none.
        Op::Recurrence(_) if index < 2 => Need::Length,
        Op::CountedSource | Op::Generate(_) => only(0, Need::Elements),
        Op::Gather => only(1, Need::Length),
        Op::Shift => only(0, Need::Length),
        Op::Reduce { kernel, .. } => match kernel.family() {
            Family::Fold => Need::Nothing,
            Family::Scan => Need::Length,
            Family::Keyed => only(2, Need::Elements),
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
        | Op::Recurrence(_)
        | Op::Tick(_) => Need::Nothing,
    }
}

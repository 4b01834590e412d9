//! How much of each node the result needs. Nothing else is computed, so nothing else can fail the run.

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Access, Arrangement, Op, Operand, Role, Statistic};
use lanekeeper_lattice::{Family, NodeId};

/// Each need includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Nothing,
    Rows,
    Shape,
    Elements,
}

pub(crate) fn of_nodes(graph: &Graph, outputs: &[NodeId]) -> Vec<Need> {
    let mut needs = vec![Need::Nothing; graph.nodes.len()];
    let mut pending: Vec<_> = outputs.iter().map(|&output| (output, Need::Elements)).collect();
    while let Some((id, need)) = pending.pop() {
        if need <= needs[id.index()] {
            continue;
        }
        needs[id.index()] = need;
        let node = &graph[id];
        for (described, operand) in node.described_operands() {
            pending.push((operand, of_operand(node.op, need, described)));
        }
        // The step's result has a say in a carry's shape, but the test has none.
        if let Some(carried) = graph.carried_edges(id) {
            pending.push((carried.step, need));
            if let Some(test) = carried.test.filter(|_| need == Need::Elements) {
                pending.push((test, need));
            }
        }
        if let Op::History(_) = node.op
            && let Some(times) = graph[node.operand(Role::Data)].optional_operand(Role::Times)
        {
            pending.push((times, Need::Elements));
        }
    }
    needs
}

/// What an operation needs of an operand, if this much of its own result is needed.
fn of_operand(op: Op, need: Need, operand: Operand) -> Need {
    match (need, operand.access) {
        (Need::Nothing, _) => Need::Nothing,
        // A `lookup` has the rows of its `at:`. The job has read all labels by the time that anything runs.
        (_, Access::Labels) if operand.role == Role::Sought => Need::Rows,
        (_, Access::Labels) => Need::Nothing,
        (Need::Elements, Access::Measured) if op == Op::Width => Need::Shape,
        (Need::Elements, Access::Measured) => Need::Rows,
        (Need::Elements, _) | (_, Access::Size) => Need::Elements,
        (_, Access::Scalar | Access::Measured) => Need::Nothing,
        (Need::Shape, Access::ByRow | Access::Whole) => Need::Shape,
        (Need::Rows, Access::ByRow | Access::Whole) => for_rows(op, operand.role),
    }
}

/// What the rows of a result need of an operand that is read.
fn for_rows(op: Op, role: Role) -> Need {
    let rows_of = |deciding: Role| if role == deciding { Need::Rows } else { Need::Nothing };
    match op {
        Op::Arrange(Arrangement::Transpose | Arrangement::Reshape) => Need::Shape,
        Op::Map(_)
        | Op::Demand(_)
        | Op::Opaque
        | Op::Recurrence(_)
        | Op::Shift
        | Op::Sort
        | Op::ArgSort
        | Op::Arrange(Arrangement::Windows | Arrangement::Beside)
        | Op::Statistic(Statistic::RunningSum, _) => Need::Rows,
        Op::Reduce { kernel, .. } if kernel.family() == Family::Scan => Need::Rows,
        Op::Gather => rows_of(Role::Index),
        Op::Product { .. } => rows_of(Role::Left),
        Op::Solve => rows_of(Role::Right),
        Op::Reduce { .. }
        | Op::Statistic(..)
        | Op::Extreme(_)
        | Op::History(_)
        | Op::CountedSource
        | Op::Generate(_)
        | Op::Unknown
        | Op::Constant(_)
        | Op::LiteralSize(_)
        | Op::Column(_)
        | Op::Parameter(_)
        | Op::FileSource(_)
        | Op::Len
        | Op::CommonLen
        | Op::Labels(_)
        | Op::Width
        | Op::Groups
        | Op::Tick(_) => Need::Nothing,
    }
}

//! The rows and the width of each operation's result. That the operands' shapes agree is already known.

use lanekeeper_lattice::Family;
use lanekeeper_lattice::operation::{Arrangement, LabelOp, Op, Role, Statistic};

use super::computed::{Computation, Computed};

pub(super) fn rows(of: &Computation) -> u64 {
    let rows_of = |role| of.operand(role).rows();
    match of.node.op {
        Op::Constant(_)
        | Op::LiteralSize(_)
        | Op::Extreme(_)
        | Op::Len
        | Op::CommonLen
        | Op::Width
        | Op::Groups => 1,
        Op::Column(index) => of.literal(index).len() as u64,
        Op::Parameter(_) | Op::FileSource(_) | Op::Labels(LabelOp::Key | LabelOp::Equals(_)) => {
            of.job.opened(of.input_of(of.id)).length
        }
        Op::Labels(LabelOp::MatchingRows { .. }) => rows_of(Role::Sought),
        Op::CountedSource | Op::Generate(_) => of.scalar(Role::Count) as u64,
        Op::Map(_) | Op::Arrange(Arrangement::Beside) => of.operands().map(Computed::rows).fold(1, u64::max),
        Op::Reduce { kernel, .. } => match kernel.family() {
            Family::Fold => 1,
            Family::Scan => rows_of(Role::Data),
            Family::Keyed => of.scalar(Role::Groups) as u64,
        },
        Op::Statistic(Statistic::RunningSum, _) => selected_rows(of),
        Op::Statistic(..) => of.optional_scalar(Role::Groups).map_or(1, |groups| groups as u64),
        Op::Gather => rows_of(Role::Index),
        Op::Shift
        | Op::Demand(_)
        | Op::Opaque
        | Op::Sort
        | Op::ArgSort
        | Op::Arrange(Arrangement::Windows) => rows_of(Role::Data),
        Op::Arrange(Arrangement::Transpose) => of.operand(Role::Data).width(),
        Op::Arrange(Arrangement::Reshape) => {
            rows_of(Role::Data) * of.operand(Role::Data).width() / of.scalar(Role::Width) as u64
        }
        Op::Product { .. } => rows_of(Role::Left),
        Op::Solve => rows_of(Role::Right),
        Op::History(index) => {
            let graph = &of.job.entry.checked.graph;
            super::ticks(graph, &graph.loops[index as usize], of.values).into()
        }
        Op::Unknown => unreachable!("a job has no broken code"),
        Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
    }
}

pub(super) fn width(of: &Computation) -> u64 {
    let width_of = |role| of.operand(role).width();
    let width_of_mask = || of.optional_operand(Role::Mask).map_or(1, Computed::width);
    match of.node.op {
        Op::Constant(_)
        | Op::LiteralSize(_)
        | Op::Column(_)
        | Op::CountedSource
        | Op::Generate(_)
        | Op::Len
        | Op::Labels(_)
        | Op::CommonLen
        | Op::Width
        | Op::Groups => 1,
        Op::Parameter(_) | Op::FileSource(_) => of.job.opened(of.input_of(of.id)).width,
        Op::Map(_) => of.operands().map(Computed::width).fold(1, u64::max),
        Op::Reduce { .. }
        | Op::Extreme(_)
        | Op::Gather
        | Op::Shift
        | Op::Demand(_)
        | Op::Opaque
        | Op::Sort
        | Op::ArgSort
        | Op::History(_) => width_of(Role::Data),
        Op::Statistic(Statistic::Count, _) => width_of_mask(),
        Op::Statistic(..) => width_of(Role::Data).max(width_of_mask()),
        Op::Arrange(Arrangement::Transpose) => of.operand(Role::Data).rows(),
        Op::Arrange(Arrangement::Reshape | Arrangement::Windows) => of.scalar(Role::Width) as u64,
        Op::Arrange(Arrangement::Beside) => width_of(Role::Left) + width_of(Role::Right),
        Op::Product { .. } | Op::Solve => width_of(Role::Right),
        Op::Unknown => unreachable!("a job has no broken code"),
        Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
    }
}

/// The rows that the data, the mask and the key of a reduction are broadcast to.
pub(super) fn selected_rows(of: &Computation) -> u64 {
    let operands = [Role::Data, Role::Mask, Role::Key].map(|role| of.optional_operand(role));
    operands.into_iter().flatten().map(Computed::rows).fold(1, u64::max)
}

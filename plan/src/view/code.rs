//! Each value as a line of code.

use lanekeeper_lattice::Family;
use lanekeeper_lattice::operation::{Generator, Role, Statistic};
use lanekeeper_lattice::scalar::Elementwise;

use super::PlanView;
use crate::planner::Storage;
use crate::program::{ArrayKind, Input, MatrixView, Operation, Reindexing, Shape, StorageOrder, ValueId};

pub(super) fn statement(view: &PlanView, id: ValueId) -> String {
    let program = &view.plan.program;
    let value = program[id];
    let name = view.name(id);
    let in_row = |role| element(view, value.operand(role));
    let whole = |role| view.name(value.operand(role));
    let expression = match value.operation {
        Operation::Map(op) => {
            let operands: Vec<_> = value.operands.iter().map(|&operand| element(view, operand)).collect();
            applied(op, &operands)
        }
        Operation::Copy => in_row(Role::Data),
        Operation::Generate(generator) => match generator {
            Generator::Range => "i".to_owned(),
            Generator::Random => format!("random(i, stream: {})", whole(Role::Stream)),
            Generator::Integers | Generator::Indices | Generator::World => format!("{}(i)", generator.name()),
        },
        Operation::Gather => {
            let read = format!("{}[{}]", whole(Role::Data), in_row(Role::Index));
            match value.optional_operand(Role::Fill) {
                Some(fill) => format!("{read} else {}", view.name(fill)),
                None => read,
            }
        }
        Operation::Shift(by) => {
            let by = view.size(by, 0);
            let row = match by.strip_prefix('-') {
                Some(back) => format!("i - {back}"),
                None => format!("i + {by}"),
            };
            format!("{}[{row}] else {}", whole(Role::Data), whole(Role::Fill))
        }
        Operation::Extreme(extreme) => format!("{} of {}", extreme.name(), in_row(Role::Data)),
        Operation::Reduce(kernel) => match kernel.family() {
            Family::Fold => return format!("{name} += {}", in_row(Role::Data)),
            Family::Keyed => return format!("{name}[{}] += {}", in_row(Role::Key), in_row(Role::Data)),
            Family::Scan => format!("running sum of {}", in_row(Role::Data)),
        },
        Operation::Size(size) => view.formula(size, 0),
        Operation::Column(index) => {
            return format!("{name} = a literal of {} numbers", program.columns[index as usize].len());
        }
        Operation::Input(Input::Parameter(_)) => return format!("{name} = an argument"),
        Operation::Input(input @ (Input::File(_) | Input::Labelled(_))) => {
            return format!("{name} = {}", view.input_name(input));
        }
        Operation::Constant(_)
        | Operation::Carry(..)
        | Operation::Tick(_)
        | Operation::Loop(_)
        | Operation::Last(..)
        | Operation::History(..)
        | Operation::Fault(_) => return name.to_owned(),
        Operation::Reindex(index) => {
            let Reindexing { from, to } = program.reindexings[index as usize];
            format!("element i of {}, as {}", seen(view, value.operand(Role::Data), from), view.shape(to))
        }
        Operation::Array(kind, index) => {
            let shapes = &program.array_shapes[index as usize];
            let described = value.operands.iter().zip(&shapes.operands);
            let operands: Vec<_> =
                described.map(|(&operand, &(_, seen_as))| seen(view, operand, seen_as)).collect();
            return format!("{name} = {}({})", array_name(kind), operands.join(", "));
        }
    };
    format!("{} = {expression}", element(view, id))
}

fn array_name(kind: ArrayKind) -> &'static str {
    match kind {
        ArrayKind::Product(_) => "matmul",
        ArrayKind::Reduce(kernel) => match kernel.family() {
            Family::Fold => "sum",
            Family::Scan => "scan",
            Family::Keyed => "sum_by",
        },
        ArrayKind::Statistic(Statistic::Count, _) => "count",
        ArrayKind::Statistic(Statistic::RoundedMean, _) => "fmean",
        ArrayKind::Statistic(Statistic::Extreme(extreme), _) => extreme.name(),
        ArrayKind::Statistic(Statistic::Quantile, _) => "quantile",
        ArrayKind::Statistic(Statistic::RunningSum, _) => "scan",
        ArrayKind::Sort => "sort",
        ArrayKind::ArgSort => "argsort",
        ArrayKind::Solve => "solve",
        ArrayKind::Beside => "beside",
        ArrayKind::Gather => "gather",
    }
}

/// An operand with the way that it is seen, as in `m [3 × 2, transposed]`.
fn seen(view: &PlanView, value: ValueId, seen_as: MatrixView) -> String {
    let name = view.name(value);
    if seen_as.shape == Shape::SCALAR {
        return name.to_owned();
    }
    let order = match seen_as.order {
        StorageOrder::RowMajor => "",
        StorageOrder::ColumnMajor => ", transposed",
        StorageOrder::Overlapping => ", windows",
    };
    format!("{name} [{}{order}]", view.shape(seen_as.shape))
}

/// The value's element in row `i`.
fn element(view: &PlanView, value: ValueId) -> String {
    match view.plan.storage(value) {
        Storage::Scalar | Storage::Fused => view.name(value).to_owned(),
        Storage::Given | Storage::Slot(_) => format!("{}[i]", view.name(value)),
    }
}

/// The operation with its operands, as the language writes it.
pub(super) fn applied(op: Elementwise, operands: &[String]) -> String {
    match operands {
        [only] if op.is_operator() => format!("{}{only}", op.name()),
        [left, right] if op.is_operator() => format!("{left} {} {right}", op.name()),
        _ => format!("{}({})", op.name(), operands.join(", ")),
    }
}

//! The parts of a job that more ranks do not make faster or smaller.

use std::fmt;

use lanekeeper_lattice::operation::{Merging, Role};
use lanekeeper_lattice::{Kernel, NodeId};
use lanekeeper_plan::program::{ArrayKind, Input, Operation, Value};

use super::RankPart;

/// Why a part of a job does not scale.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    SerialKernel(Kernel),
    MergesInOrder(Kernel),
    Gather,
    /// A broadcast, a transpose or a window is read in another order than it is stored in.
    Reindex,
    Array(ArrayKind),
    Accumulate,
    TableFile,
    Labels,
    Checksum,
    ColumnOutput {
        name: String,
    },
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SerialKernel(kernel) => write!(formatter, "{} runs on one rank at a time", kernel.name()),
            Self::MergesInOrder(kernel) => {
                write!(formatter, "{} hands its totals from rank to rank", kernel.name())
            }
            Self::Gather => write!(formatter, "gather collects its whole column on every rank"),
            Self::Reindex => {
                write!(formatter, "a broadcast, transpose or window collects its whole operand on every rank")
            }
            Self::Array(kind) => {
                write!(formatter, "{} collects its operands on every rank", array_name(*kind))
            }
            Self::Accumulate => write!(formatter, "accumulate takes its rows one at a time, on every rank"),
            Self::TableFile => write!(formatter, "every rank reads these columns of the table whole"),
            Self::Labels => write!(formatter, "every rank works this out from the labels of all the rows"),
            Self::Checksum => write!(formatter, "rank 0 checksums the whole source"),
            Self::ColumnOutput { name } => write!(formatter, "rank 0 collects all of `{name}`"),
        }
    }
}

fn array_name(kind: ArrayKind) -> &'static str {
    match kind {
        ArrayKind::Product(_) => "a matrix product",
        ArrayKind::Reduce(_) => "a reduction of a matrix",
        ArrayKind::Statistic(..) => "a statistic",
        ArrayKind::Sort => "sort",
        ArrayKind::ArgSort => "argsort",
        ArrayKind::Solve => "solve",
        ArrayKind::Beside => "beside",
        ArrayKind::Gather => "gather",
    }
}

/// Returns each bottleneck once, with the node that causes it, in the order of the nodes.
pub fn bottlenecks(part: &RankPart) -> Vec<(NodeId, Bottleneck)> {
    let program = &part.plan.program;
    let mut found = Vec::new();
    for value in &program.values {
        if let Some(bottleneck) = bottleneck_of(part, value) {
            found.push((value.node, bottleneck));
        }
    }
    for blessed in &program.blessed {
        found.push((blessed.node, Bottleneck::Checksum));
    }
    for output in &program.outputs {
        if program.length(output.value) > 1 {
            found.push((output.node, Bottleneck::ColumnOutput { name: output.name.clone() }));
        }
    }
    found.sort_by_cached_key(|(node, bottleneck)| (*node, bottleneck.to_string()));
    found.dedup();
    found
}

fn bottleneck_of(part: &RankPart, value: &Value) -> Option<Bottleneck> {
    let reads_a_column = || part.plan.program.length(value.operand(Role::Data)) > 1;
    match value.operation {
        Operation::Reduce(_) | Operation::Gather | Operation::Reindex(_) if !reads_a_column() => None,
        Operation::Reduce(kernel) if kernel.is_serial() => Some(Bottleneck::SerialKernel(kernel)),
        Operation::Reduce(kernel) => match kernel.merging() {
            Merging::InOrder => Some(Bottleneck::MergesInOrder(kernel)),
            Merging::Anywhere => None,
        },
        Operation::Gather => Some(Bottleneck::Gather),
        Operation::Reindex(_) => Some(Bottleneck::Reindex),
        Operation::Array(kind, _) => {
            let collects = value.operands.iter().any(|&operand| part.plan.program.length(operand) > 1);
            collects.then_some(Bottleneck::Array(kind))
        }
        Operation::History(..) => Some(Bottleneck::Accumulate),
        Operation::Input(Input::Labelled(_)) => Some(Bottleneck::Labels),
        Operation::Input(input) => part.job.tables.contains(&input).then_some(Bottleneck::TableFile),
        Operation::Constant(_)
        | Operation::Column(_)
        | Operation::Size(_)
        | Operation::Generate(_)
        | Operation::Map(_)
        | Operation::Copy
        | Operation::Extreme(_)
        | Operation::Shift(_)
        | Operation::Carry(..)
        | Operation::Tick(_)
        | Operation::Loop(_)
        | Operation::Last(..)
        | Operation::Fault(_) => None,
    }
}

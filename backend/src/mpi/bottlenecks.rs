//! The parts of a job that more ranks do not make faster or smaller.

use lanekeeper_lattice::{Family, Kernel, NodeId};
use lanekeeper_plan::program::{Operation, Value};

use super::Part;

/// Each with its place and why it does not scale, in the order of the places.
pub fn bottlenecks(Part { job, plan, .. }: &Part) -> Vec<(NodeId, String)> {
    let program = &plan.program;
    let of_value = |value: &Value| {
        let reads_a_column = || program.length(value.operands[0]) > 1;
        let why = match value.operation {
            Operation::Reduce(kernel) if kernel.is_serial() && reads_a_column() => {
                format!("{} runs on one rank at a time", kernel.name())
            }
            Operation::Reduce(kernel) if merges_in_order(kernel) && reads_a_column() => {
                format!("{} hands its totals from rank to rank", kernel.name())
            }
            Operation::Gather if reads_a_column() => {
                "gather collects its whole column on every rank".to_owned()
            }
            Operation::Input(input) if job.tables.contains(&input) => {
                "every rank reads the whole CSV file".to_owned()
            }
            _ => return None,
        };
        Some((value.node, why))
    };
    let checksums =
        program.blessed.iter().map(|blessed| (blessed.node, "rank 0 checksums the whole source".to_owned()));
    let columns = program.outputs.iter().filter(|output| program.length(output.value) > 1);
    let outputs = columns.map(|output| (output.node, format!("rank 0 collects all of `{}`", output.name)));
    let mut found: Vec<_> =
        program.values.iter().filter_map(of_value).chain(checksums).chain(outputs).collect();
    found.sort();
    found.dedup();
    found
}

fn merges_in_order(kernel: Kernel) -> bool {
    matches!(kernel, Kernel::FoldReplay | Kernel::KeyedReplay) || kernel.family() == Family::Scan
}

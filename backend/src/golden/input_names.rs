//! Says what an input is in the program's own words, where a golden file only numbers it.

use lanekeeper_base::spelling::list;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::Op;
use lanekeeper_plan::entry::Entry;

/// As in "`amount` in sales.csv" or "the labels of `region`". A parameter needs no description.
pub(super) fn describe(entry: &Entry, input: NodeId) -> Option<String> {
    let graph = &entry.checked.graph;
    if let Op::FileSource(index) = graph[input].op {
        let source = &graph.files[index as usize];
        let file = source.path.file_name()?.to_string_lossy();
        return Some(match &source.column {
            Some(column) => format!("`{column}` in {file}"),
            None => file.into_owned(),
        });
    }
    if !matches!(graph[input].op, Op::Labels(_)) {
        return None;
    }
    let parameters = entry.parameter_names();
    let mut names = Vec::new();
    let mut pending = vec![input];
    while let Some(node) = pending.pop() {
        let node = &graph[graph.passed_through(node)];
        if let Op::Labels(_) = node.op {
            pending.extend(node.operands.iter().rev());
        } else if let Op::Parameter(slot) = node.op {
            names.push(parameters[slot as usize].as_str());
        } else if let Op::FileSource(index) = node.op {
            names.extend(graph.files[index as usize].column.as_deref());
        }
    }
    names.dedup();
    Some(if names.is_empty() {
        format!("the labels read at {}", entry.location_of(input))
    } else {
        format!("the labels of {}", list(names, "and"))
    })
}

//! The first column of a CSV file for an output that is not per group.
//!
//! A running sum of totals, totals that went through a loop, and totals times a column have no labels. Yet a CSV
//! file of one over an `as: key` source starts with the key's texts. Released programs rely on that column, so it
//! stays wherever it is right.

use std::sync::Arc;

use lanekeeper_data::labels::Labels;
use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{Family, NodeId};
use rustc_hash::FxHashSet;

use super::Job;

/// The labels of the keys behind an output of this many rows, if they agree and have one for each row.
pub(super) fn of_output(job: &Job, output: NodeId, rows: usize) -> Option<Arc<Labels>> {
    let graph = &job.entry.checked.graph;
    if !graph.files.iter().any(|source| source.is_key()) {
        return None;
    }
    let keys = keys_behind(graph, output);
    // The total of a key with one group is broadcast, and says nothing of the rows.
    let mut labels = keys
        .iter()
        .filter_map(|key| job.labels.get(key))
        .filter(|labels| labels.group_count() > 1 || rows == 1);
    let first = labels.next().filter(|first| first.group_count() == rows)?;
    labels.all(|other| other.parts[0].texts == first.parts[0].texts).then(|| first.clone())
}

/// The `as: key` sources whose totals reach `output` through operations that keep each row in its place.
fn keys_behind(graph: &Graph, output: NodeId) -> Vec<NodeId> {
    let mut keys = Vec::new();
    let mut pending = vec![output];
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let node = &graph[id];
        let family = if let Op::Reduce { kernel, .. } = node.op { Some(kernel.family()) } else { None };
        let keeps_rows = matches!(node.op, Op::Map(_) | Op::Demand(_) | Op::Opaque | Op::Recurrence(_));
        if keeps_rows || family == Some(Family::Scan) {
            pending.extend(graph.inputs(id).iter());
        } else if family == Some(Family::Keyed) {
            let key = graph.under_demands(node.operand(Role::Key));
            if matches!(graph[key].op, Op::FileSource(index) if graph.files[index as usize].is_key()) {
                keys.push(key);
            }
        }
    }
    keys
}

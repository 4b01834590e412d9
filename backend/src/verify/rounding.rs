//! Makes the job in which some sums are rounded once, as if the author had written `fsum` and `fmean` for them.

use std::sync::Arc;

use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::columnwise::{Columnwise, ColumnwiseCall};
use lanekeeper_lattice::graph::{Graph, Node, Site};
use lanekeeper_lattice::operation::{Op, Selection, Statistic};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{NodeId, Poll};
use lanekeeper_plan::entry::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::Failure;
use crate::job::Job;
use crate::job::needs::{self, Need};

/// A builtin that rounds after each addition, and whose work can be spelled with one that rounds once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SumBuiltin {
    Sum,
    SumBy,
    Mean,
    Dot,
    Variance,
}

impl SumBuiltin {
    fn of(function: Columnwise, name: &str) -> Option<Self> {
        use Columnwise::*;
        match function {
            Sum if name == "sum_by" => Some(Self::SumBy),
            Sum => Some(Self::Sum),
            Mean => Some(Self::Mean),
            Dot => Some(Self::Dot),
            Variance => Some(Self::Variance),
            RoundedSum | IntegerSum | RoundedMean | Scan | Count | Extreme(_) | Quantile | Median | Sort
            | ArgSort | Gather | Shift => None,
        }
    }
}

/// One place in the text where a sum is written.
#[derive(Clone, Debug)]
pub struct WrittenSum {
    pub builtin: SumBuiltin,
    pub location: Location,
    /// Whether the call has an `order:`, which the builtins that round once do not take.
    pub has_order: bool,
    /// Its reductions, in every call of the function that holds it.
    pub(super) nodes: Vec<NodeId>,
}

/// The sums that the job computes, in the order that they are built.
pub(super) fn written_sums(job: &Job) -> Vec<WrittenSum> {
    let graph = &job.entry.checked.graph;
    let outputs: Vec<NodeId> = job.program.outputs.iter().map(|output| output.node).collect();
    let needs = needs::of_nodes(graph, &outputs);
    let mut sums: Vec<WrittenSum> = Vec::new();
    let mut indices = FxHashMap::default();
    for written in &graph.reductions {
        if needs[written.node.index()] != Need::Elements {
            continue;
        }
        let location = job.entry.location(written.site);
        let Some(call) = called_at(graph, written.site) else { continue };
        let Some(builtin) = SumBuiltin::of(call.function, location.text()) else { continue };
        let place = (graph.function_index(written.site), written.site.instruction);
        let index = *indices.entry(place).or_insert_with(|| {
            sums.push(WrittenSum { builtin, location, has_order: call.written.is_some(), nodes: Vec::new() });
            sums.len() - 1
        });
        sums[index].nodes.push(written.node);
    }
    sums
}

/// The job with these reductions rounded once. Every other node keeps its number, and its kernel after healing.
pub(super) fn rounding_once(job: &Job, reductions: &FxHashSet<NodeId>) -> Result<Job, Failure> {
    // Checking the same functions again gives the same graph, in a copy that can be changed.
    let mut checked = Checked::new(job.entry.checked.graph.functions.clone(), Poll::NEVER);
    let graph = &mut checked.graph;
    for id in graph.ids() {
        if let Op::Reduce { kernel, .. } = graph[id].op
            && reductions.contains(&id)
        {
            let kernel = kernel.family().rounded_once().expect("no scan is a written sum");
            graph.nodes[id.index()].op = Op::Reduce { kernel, healable: false };
        } else if let Some(mean) = as_rounded_mean(graph, &graph[id], reductions) {
            graph.nodes[id.index()] = mean;
        }
    }
    let outputs: Vec<_> =
        job.program.outputs.iter().map(|output| (output.name.clone(), output.node)).collect();
    let mut rounded = job.clone();
    rounded.entry.checked = Arc::new(checked);
    rounded.computing(&outputs)
}

/// The `fmean` that replaces a node, if that is the division of a mean whose sum is among `reductions`. Dividing
/// the rounded sum would round twice.
fn as_rounded_mean(graph: &Graph, node: &Node, reductions: &FxHashSet<NodeId>) -> Option<Node> {
    if node.op != Op::Map(Elementwise::Divide)
        || !reductions.contains(&node.operands[0])
        || !matches!(called_at(graph, node.site)?.function, Columnwise::Mean | Columnwise::Variance)
    {
        return None;
    }
    // The divisor counts the rows, so it has the data, the mask and the key that `fmean` takes.
    let rows = &graph[node.operands[1]];
    let selection = if let Op::Statistic(Statistic::Count, selection) = rows.op {
        selection
    } else if rows.op == Op::Len {
        Selection::default()
    } else {
        return None;
    };
    Some(Node { op: Op::Statistic(Statistic::RoundedMean, selection), operands: rows.operands, ..*node })
}

fn called_at(graph: &Graph, site: Site) -> Option<ColumnwiseCall> {
    if let Instruction::Columnwise(call) = graph.instruction(site) { Some(call) } else { None }
}

//! What becomes of labels in C, which has none: the caller numbers each key, and the rest is refused.

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{LabelOp, Op};
use lanekeeper_plan::program::{Input, Operation, Program, given_key};

use crate::failure::{Failure, NotInC};

/// The nodes that the results depend on, in build order, without those that only a key's labels come from.
pub(super) fn received_nodes(graph: &Graph) -> Vec<NodeId> {
    let mut is_received = vec![false; graph.nodes.len()];
    let mut pending = graph.result.clone();
    pending.extend(graph.checksummed().into_iter().map(|(node, _)| node));
    while let Some(node) = pending.pop() {
        if graph[node].op == Op::Labels(LabelOp::Key) && given_key(graph, node) != node {
            pending.push(given_key(graph, node));
        } else if !std::mem::replace(&mut is_received[node.index()], true)
            && graph[node].op != Op::Labels(LabelOp::Key)
        {
            pending.extend(graph.inputs(node).iter());
        }
    }
    graph.ids().filter(|node| is_received[node.index()]).collect()
}

/// Refuses the first operation that the function would need labels for.
pub(super) fn check(graph: &Graph, program: &Program) -> Result<(), Failure> {
    let refusal = |node: NodeId, what| Err(Failure::NotInC { site: graph[node].site, what });
    for value in &program.values {
        let Operation::Input(Input::Labelled(node)) = value.operation else { continue };
        let Op::Labels(op) = graph[node].op else {
            unreachable!("the input stands for an operation on labels")
        };
        match op {
            LabelOp::Key => {}
            LabelOp::Equals(_) => return refusal(node, NotInC::Comparison),
            LabelOp::MatchingRows { .. } => return refusal(node, NotInC::Lookup),
        }
    }
    let may_have_labels = |&operand: &NodeId| {
        let op = graph[graph.passed_through(operand)].op;
        if let Op::FileSource(index) = op {
            let source = &graph.files[index as usize];
            return source.is_key() || source.is_field();
        }
        matches!(op, Op::Parameter(_) | Op::Labels(LabelOp::Key))
    };
    for node in graph.upstream(graph.result.iter().copied()) {
        if graph[node].op == Op::Labels(LabelOp::Key) && !graph[node].operands.iter().all(may_have_labels) {
            return refusal(node, NotInC::KeyWithoutLabels);
        }
    }
    Ok(())
}

//! Builds the operations on labels: `key`, comparing with a text, and `lookup`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::build::Builder;
use crate::graph::Graph;
use crate::operation::{LabelOp, Op, Role};
use crate::scalar::Elementwise;
use crate::{NodeId, Operands};

/// The keys and texts that the builder has met.
#[derive(Default)]
pub(super) struct KnownLabels {
    /// The first key of these canonical operands.
    keys: FxHashMap<Operands<NodeId>, NodeId>,
    /// The index of each text in [`Graph::texts`].
    texts: FxHashMap<Arc<str>, u32>,
}

/// The key of one or more operands.
pub(super) fn key(builder: &mut Builder, operands: &[NodeId]) -> NodeId {
    let (first, others) = operands.split_at(operands.len().min(2));
    let mut key = key_node(builder, first);
    for &other in others {
        key = key_node(builder, &[key, other]);
    }
    key
}

/// The node keeps the demands on its operands, since a failure among them hides the failures after it.
fn key_node(builder: &mut Builder, operands: &[NodeId]) -> NodeId {
    let node = builder.shared_everywhere(Op::Labels(LabelOp::Key), operands);
    let graph = &mut builder.graph;
    let operands: Operands<NodeId> = operands.iter().map(|&operand| graph.canonical_key(operand)).collect();
    let canonical = match operands[..] {
        [only] if graph[only].op == Op::Labels(LabelOp::Key) => only,
        _ => *builder.known_labels.keys.entry(operands).or_insert(node),
    };
    if canonical != node {
        graph.canonical_keys.insert(node, canonical);
    }
    node
}

fn is_field(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[graph.passed_through(node)].op, Op::FileSource(index) if graph.files[index as usize].is_field())
}

/// What a `key:` without `groups:` stands for. A parameter may turn out to be a table field.
pub(super) fn implicit_key(builder: &mut Builder, written: NodeId) -> NodeId {
    let graph = &builder.graph;
    let is_parameter = matches!(graph[graph.passed_through(written)].op, Op::Parameter(_));
    if is_parameter || is_field(graph, written) { key(builder, &[written]) } else { written }
}

/// What a `key:` beside `groups:` stands for: its numbers, unless `groups:` counts the labels of the same field.
pub(super) fn key_beside_groups(builder: &mut Builder, written: NodeId, groups: NodeId) -> NodeId {
    let graph = &builder.graph;
    let groups = &graph[graph.passed_through(groups)];
    if groups.op != Op::Groups || !is_field(graph, written) {
        return written;
    }
    let counted = graph.canonical_key(groups.operand(Role::Data));
    let field: Operands<NodeId> = [graph.passed_through(written)].into_iter().collect();
    if builder.known_labels.keys.get(&field) == Some(&counted) { key(builder, &[written]) } else { written }
}

pub(super) fn groups(builder: &mut Builder, written: NodeId) -> NodeId {
    let counted = if is_field(&builder.graph, written) { key(builder, &[written]) } else { written };
    builder.shared(Op::Groups, &[counted])
}

/// Whether each row's label is `text`, or with `negated`, whether it is not.
pub(super) fn compare(builder: &mut Builder, labelled: NodeId, text: &Arc<str>, negated: bool) -> NodeId {
    let texts = &mut builder.graph.texts;
    let index = *builder.known_labels.texts.entry(text.clone()).or_insert_with(|| {
        texts.push(text.clone());
        texts.len() as u32 - 1
    });
    let equal = builder.shared(Op::Labels(LabelOp::Equals(index)), &[labelled]);
    if negated { builder.shared(Op::Map(Elementwise::Not), &[equal]) } else { equal }
}

/// Pops the operands of a `lookup`, and returns its result.
pub(super) fn lookup(builder: &mut Builder, has_key: bool, has_fill: bool) -> NodeId {
    let fill = has_fill.then(|| builder.pop_one());
    let sought = builder.pop_one();
    let key = has_key.then(|| builder.pop_one());
    let data = builder.pop_one();
    let matching = LabelOp::MatchingRows { by_groups: !has_key, has_fill };
    let rows = builder.shared(Op::Labels(matching), &[key.unwrap_or(data), sought]);
    let operands: Operands<NodeId> = [data, rows].into_iter().chain(fill).collect();
    builder.shared(Op::Gather, &operands)
}

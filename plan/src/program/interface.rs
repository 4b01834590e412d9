//! What goes into a program and what comes out of it.

use lanekeeper_base::checksum::Checksum;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{LabelOp, Op};
use lanekeeper_lattice::{Class, NodeId};

use super::{Length, ValueId};

/// A column that comes from outside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A parameter of the entry, or a field of one, counted from 0.
    Parameter(u32),
    /// An index into the graph's `files`.
    File(u32),
    /// What the [`Op::Labels`] at this node gives. A job computes it as it opens. Equal keys have one node here.
    Labelled(NodeId),
}

impl Input {
    /// The input that a node of the graph stands for, if it stands for one.
    pub fn read_by(graph: &Graph, node: NodeId) -> Option<Self> {
        let op = graph[node].op;
        if let Op::Parameter(slot) = op {
            Some(Self::Parameter(slot))
        } else if let Op::FileSource(index) = op {
            Some(Self::File(index))
        } else {
            matches!(op, Op::Labels(_)).then(|| Self::Labelled(graph.canonical_key(node)))
        }
    }
}

/// The node whose input stands for a [`LabelOp::Key`] while no input is open. The `key` of one parameter, or of one
/// source with `as: key`, is then that operand itself, so that emitted C takes it once.
pub fn given_key(graph: &Graph, key: NodeId) -> NodeId {
    let key = graph.canonical_key(key);
    debug_assert_eq!(graph[key].op, Op::Labels(LabelOp::Key));
    let [only] = graph[key].operands[..] else { return key };
    let only = graph.passed_through(only);
    let is_given_as_key = matches!(graph[only].op, Op::Parameter(_))
        || matches!(graph[only].op, Op::FileSource(index) if graph.files[index as usize].is_key());
    if is_given_as_key { only } else { key }
}

/// What is known of an input once it is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opened {
    /// The number of rows.
    pub length: u64,
    pub width: u64,
    /// The value of a scalar argument.
    pub scalar: Option<f64>,
    /// The number of labels, for a key.
    pub groups: Option<u64>,
}

/// A value that the program delivers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    pub class: Class,
    pub value: ValueId,
    /// The value holds rows of this many elements, one after another.
    pub width: super::Length,
    pub node: NodeId,
}

/// A source whose checksum must match before anything runs, whether or not it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blessed {
    pub node: NodeId,
    pub source: Source,
    pub checksum: Checksum,
}

/// Where the elements of a blessed source come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Input(Input),
    /// What `source(count:)` gives for this length.
    Counted(Length),
}

/// The inputs that must be open to compute `outputs`, each with its node. Equal keys repeat an input.
pub fn needed_inputs(checked: &Checked, outputs: impl IntoIterator<Item = NodeId>) -> Vec<(Input, NodeId)> {
    let mut inputs = Vec::new();
    for node in checked.graph.upstream(outputs) {
        if let Some(input) = Input::read_by(&checked.graph, node) {
            inputs.push((input, node));
        }
    }
    inputs
}

//! What goes into a program and what comes out of it.

use lanekeeper_base::checksum::Checksum;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, NodeId};

use super::{Length, ValueId};

/// A column that comes from outside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A parameter of the entry, or a field of one, counted from 0.
    Parameter(u32),
    /// An index into the graph's `files`.
    File(u32),
}

impl Input {
    /// The input that an operation of the graph reads, if it reads one.
    pub(super) fn read_by(op: Op) -> Option<Self> {
        if let Op::Parameter(slot) = op {
            Some(Self::Parameter(slot))
        } else if let Op::FileSource(index) = op {
            Some(Self::File(index))
        } else {
            None
        }
    }
}

/// What is known of an input once it is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opened {
    /// The number of rows.
    pub length: u64,
    pub width: u64,
    /// The value of a scalar argument.
    pub scalar: Option<f64>,
    /// The number of distinct texts, for a column read as keys.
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

/// The inputs that must be open to compute `outputs`, each with its node.
pub fn needed_inputs(checked: &Checked, outputs: impl IntoIterator<Item = NodeId>) -> Vec<(Input, NodeId)> {
    let mut inputs = Vec::new();
    for node in checked.graph.upstream(outputs) {
        if let Some(input) = Input::read_by(checked.graph[node].op) {
            inputs.push((input, node));
        }
    }
    inputs
}

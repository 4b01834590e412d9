//! What the oracle knows of each node, and how a node finds its operands.

use lanekeeper_data::Column;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::Node;
use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::program::Input;
use rustc_hash::FxHashMap;

use super::AnyAdding;
use crate::job::Job;

/// What the oracle has computed of a node, which is only as much as the result needs.
#[derive(Clone)]
pub(super) enum Computed {
    Nothing,
    Rows(u64),
    Shape {
        rows: u64,
        width: u64,
    },
    /// The elements, row by row.
    Elements(Column),
}

impl Computed {
    pub(super) fn rows(&self) -> u64 {
        match self {
            Self::Nothing => unreachable!("rows that are needed have been worked out"),
            Self::Rows(rows) | Self::Shape { rows, .. } => *rows,
            Self::Elements(elements) => (elements.len() / elements.width()) as u64,
        }
    }

    pub(super) fn width(&self) -> u64 {
        match self {
            Self::Nothing | Self::Rows(_) => unreachable!("a width that is needed has been worked out"),
            Self::Shape { width, .. } => *width,
            Self::Elements(elements) => elements.width() as u64,
        }
    }

    pub(super) fn elements(&self) -> &Column {
        match self {
            Self::Nothing | Self::Rows(_) | Self::Shape { .. } => {
                unreachable!("elements that are needed have been computed")
            }
            Self::Elements(elements) => elements,
        }
    }

    pub(super) fn grid(&self) -> Grid<'_> {
        Grid { elements: self.elements(), rows: self.rows() as usize, width: self.width() as usize }
    }
}

/// The elements of a value, by row and column.
#[derive(Clone, Copy)]
pub(super) struct Grid<'a> {
    pub(super) elements: &'a [f64],
    pub(super) rows: usize,
    pub(super) width: usize,
}

impl Grid<'_> {
    pub(super) const ZERO: Self = Grid { elements: &[0.0], rows: 1, width: 1 };

    /// A single row or column is broadcast over every other.
    #[inline]
    pub(super) fn at(self, row: usize, column: usize) -> f64 {
        let row = if self.rows == 1 { 0 } else { row };
        let column = if self.width == 1 { 0 } else { column };
        self.elements[row * self.width + column]
    }

    pub(super) fn column(self, column: usize) -> Vec<f64> {
        (0..self.rows).map(|row| self.at(row, column)).collect()
    }
}

/// A node that is no part of a loop's own state, with all that computing it takes.
pub(super) struct Computation<'a> {
    pub(super) job: &'a Job,
    pub(super) id: NodeId,
    pub(super) node: &'a Node,
    /// The present value of every node of the graph.
    pub(super) values: &'a [Computed],
    /// For the recurrences of an `accumulate`, the carry after each tick so far.
    pub(super) histories: &'a FxHashMap<NodeId, Vec<f64>>,
    pub(super) adding: AnyAdding<'a>,
}

impl Computation<'_> {
    pub(super) fn operand(&self, role: Role) -> &Computed {
        &self.values[self.node.operand(role).index()]
    }

    pub(super) fn optional_operand(&self, role: Role) -> Option<&Computed> {
        self.node.optional_operand(role).map(|operand| &self.values[operand.index()])
    }

    pub(super) fn grid(&self, role: Role) -> Grid<'_> {
        self.operand(role).grid()
    }

    pub(super) fn scalar(&self, role: Role) -> f64 {
        self.operand(role).elements()[0]
    }

    pub(super) fn optional_scalar(&self, role: Role) -> Option<f64> {
        self.optional_operand(role).map(|operand| operand.elements()[0])
    }

    /// Every operand, in the order of an elementwise operation's arguments.
    pub(super) fn operands(&self) -> impl Iterator<Item = &Computed> {
        self.node.operands.iter().map(|operand| &self.values[operand.index()])
    }

    /// The input that a node stands for, under any demands and calls.
    pub(super) fn input_of(&self, node: NodeId) -> Input {
        let graph = &self.job.entry.checked.graph;
        Input::read_by(graph, graph.passed_through(node)).expect("the node is an input")
    }

    pub(super) fn literal(&self, index: u32) -> &[f64] {
        &self.job.entry.checked.graph.columns[index as usize]
    }
}

//! A quick proof that a graph has no warning on lengths, types or keys.
//!
//! Finding those warnings takes an unfolding of the whole graph into a program, which costs as much as building it.
//! Most graphs have none, and hold only scalars and columns, whose rows one sweep can compare. This sweep gives up at
//! anything else, and at any doubt. It never words or places a fault, so giving up only costs time.

use std::num::NonZeroU64;

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};
use lanekeeper_lattice::graph::{Graph, Loop, Node, TypeClaim};
use lanekeeper_lattice::operation::{Access, Op, Role, ShapeRule};
use lanekeeper_lattice::signature::{Declared, ValueType};
use lanekeeper_lattice::{NodeId, Poll};

/// The rows of a scalar or a column, or `None` if only the inputs give them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Rows(Option<NonZeroU64>);

impl Rows {
    const ONE: Self = Self(Some(NonZeroU64::MIN));
    const UNKNOWN: Self = Self(None);

    fn known(rows: u64) -> Option<Self> {
        NonZeroU64::new(rows).map(|rows| Self(Some(rows)))
    }

    fn are_several(self) -> bool {
        self != Self::ONE && self != Self::UNKNOWN
    }

    /// The rows of two operands that are read row by row, unless they disagree.
    fn broadcast(self, other: Self) -> Option<Self> {
        if self.are_several() {
            (self == other || !other.are_several()).then_some(self)
        } else {
            Some(if other == Self::ONE { self } else { other })
        }
    }
}

/// Whether the graph is sure to have no such warning. It must hold no broken code.
pub(super) fn surely_agree(graph: &Graph, poll: Poll) -> bool {
    let signature = graph.signature();
    // A `Matrix` anywhere in the header makes each `.npy` file a possible matrix too.
    let mut header = signature.parameters.iter().chain([&signature.result]);
    if header.any(|declared| declared.types.contains(&ValueType::Matrix)) {
        return false;
    }
    let mut sweep = Sweep {
        graph,
        parameter_types: signature.parameters.iter().flat_map(|each| each.types.iter().copied()).collect(),
        rows: Vec::with_capacity(graph.nodes.len()),
    };
    for (index, node) in graph.nodes.iter().enumerate() {
        poll.at(index);
        let Some(rows) = sweep.rows_of(node) else { return false };
        sweep.rows.push(rows);
    }
    graph.loops.iter().all(|each| sweep.keeps_its_rows(each))
        && graph.type_claims.iter().all(|claim| sweep.holds(claim))
}

struct Sweep<'a> {
    graph: &'a Graph,
    /// The written type of each parameter and field of the root.
    parameter_types: Vec<ValueType>,
    /// The rows of each node so far.
    rows: Vec<Rows>,
}

impl Sweep<'_> {
    /// The rows of the next node, or `None` to give up.
    fn rows_of(&self, node: &Node) -> Option<Rows> {
        match node.op {
            // Every graph starts with this node, and only broken code reads it.
            Op::Unknown => Some(Rows::UNKNOWN),
            Op::Parameter(slot) if self.parameter_types[slot as usize] == ValueType::Float => Some(Rows::ONE),
            Op::Parameter(_) => Some(Rows::UNKNOWN),
            Op::FileSource(index) => {
                self.graph.files[index as usize].matrix_columns().is_none().then_some(Rows::UNKNOWN)
            }
            Op::Column(index) => Rows::known(self.graph.columns[index as usize].len() as u64),
            // The sweep takes it on trust that the step keeps these rows, and `keeps_its_rows` checks that.
            Op::Recurrence(_) => Some(self.rows[node.operand(Role::Seed).index()]),
            Op::Constant(_) | Op::LiteralSize(_) | Op::Tick(_) => Some(Rows::ONE),
            Op::CountedSource
            | Op::Generate(_)
            | Op::Map(_)
            | Op::Reduce { .. }
            | Op::Extreme(_)
            | Op::Gather
            | Op::Shift
            | Op::Len
            | Op::Demand(_)
            | Op::Opaque => self.rows_by_description(node),
            Op::CommonLen
            | Op::Width
            | Op::Groups
            | Op::Labels(_)
            | Op::Arrange(_)
            | Op::Product { .. }
            | Op::Statistic(..)
            | Op::Sort
            | Op::ArgSort
            | Op::Solve
            | Op::History(_) => None,
        }
    }

    fn rows_by_description(&self, node: &Node) -> Option<Rows> {
        let description = node.op.description();
        let mut common = Rows::ONE;
        for (operand, &input) in description.operands.iter().zip(node.operands.iter()) {
            let rows = self.rows[input.index()];
            match operand.access {
                Access::ByRow => common = common.broadcast(rows)?,
                Access::Scalar if rows.are_several() => return None,
                Access::Size if operand.role != Role::Count && self.whole_number(input).is_none() => {
                    return None;
                }
                Access::Scalar | Access::Size | Access::Whole | Access::Measured | Access::Labels => {}
            }
        }
        match description.shape {
            ShapeRule::Scalar => Some(Rows::ONE),
            ShapeRule::Broadcast => Some(common),
            ShapeRule::SameAs(role) => Some(self.rows[node.operand(role).index()]),
            ShapeRule::Size(Role::Count) => self.count(node.operand(Role::Count)),
            _ => None,
        }
    }

    fn whole_number(&self, node: NodeId) -> Option<f64> {
        let (Op::Constant(bits) | Op::LiteralSize(bits)) = self.graph[node].op else { return None };
        Some(f64::from_bits(bits)).filter(|&number| is_whole(number))
    }

    /// The rows that a `count:` asks for, if it is a valid literal or the `len` of a value.
    fn count(&self, node: NodeId) -> Option<Rows> {
        if self.graph[node].op == Op::Len {
            return Some(self.rows[self.graph[node].operand(Role::Data).index()]);
        }
        let count = self.whole_number(node).filter(|count| (1.0..=LARGEST_WHOLE).contains(count))?;
        Rows::known(count as u64)
    }

    /// Whether every tick of a loop sees the rows that the sweep gave it, and its `times:` and `until:` are valid.
    fn keeps_its_rows(&self, each: &Loop) -> bool {
        let mut carries = each.recurrences.clone().zip(&each.carried);
        each.times.is_some()
            && carries.all(|(carry, next)| self.rows[carry as usize] == self.rows[next.index()])
            && each.until.is_none_or(|(test, _)| !self.rows[test.index()].are_several())
    }

    fn holds(&self, claim: &TypeClaim) -> bool {
        let is_float = |declared: &Declared| declared.types[claim.part as usize] == ValueType::Float;
        !(self.rows[claim.node.index()].are_several()
            && self.graph.declared_at(claim.site).is_some_and(is_float))
    }
}

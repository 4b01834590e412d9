//! What a program assumes of the lengths that its text does not give.
//!
//! A run makes its program again with the real lengths, and so needs none of this. Emitted C cannot, and checks
//! these conditions instead. They cover values that are never computed too: `len(x + [1, 2, 3])` is the constant 3,
//! but only if `x` has three elements or one.

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Access, Role, ShapeRule};
use lanekeeper_lattice::{Family, NodeId, Poll};
use rustc_hash::FxHashSet;

use super::live::Liveness;
use super::unfold::SizeRead;
use super::{Length, LoopId, Operation, Program, Size, SizeId, Value, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LengthCondition {
    /// The formula, and each one that it refers to, passes its own checks.
    Valid(SizeId),
    /// The two lengths are equal, unless one is 1.
    Compatible(Length, Length),
    Equal(Length, Length),
    /// The size is a whole number.
    Whole(SizeId),
}

/// The values and carries that the outputs depend on, for their elements or only for their lengths.
struct Dependencies {
    liveness: Liveness,
    is_needed: Vec<bool>,
    carries: FxHashSet<(LoopId, u32)>,
}

/// The conditions that the shapes of matrices rest on, for the nodes that the outputs depend on.
pub(super) fn needed_assumptions(
    graph: &Graph,
    program: &Program,
    assumptions: &[(NodeId, LengthCondition)],
) -> Vec<LengthCondition> {
    let mut open = assumptions.iter().filter(|&&(_, condition)| !always_holds(condition)).peekable();
    if open.peek().is_none() {
        return Vec::new();
    }
    let needed = graph.upstream(program.outputs.iter().map(|output| output.node));
    open.filter(|(node, _)| needed.binary_search(node).is_ok()).map(|&(_, condition)| condition).collect()
}

/// Returns the distinct conditions on which the outputs rest. The program must still have its dead values.
pub(super) fn length_conditions(
    program: &Program,
    size_reads: &[SizeRead],
    assumed: Vec<LengthCondition>,
    poll: Poll,
) -> Vec<LengthCondition> {
    let dependencies = dependencies(program, size_reads, poll);
    let mut conditions = assumed;
    for id in program.ids() {
        let is_live = dependencies.liveness.is_live(id);
        if dependencies.is_needed[id.index()] {
            add_conditions_of_value(program, &program[id], is_live, &mut conditions);
        }
        let Operation::Loop(loop_id) = program[id].operation else { continue };
        let tick_loop = &program[loop_id];
        if is_live {
            for test in tick_loop.tests() {
                conditions.push(LengthCondition::Equal(program[test].length, Length::SCALAR));
            }
        }
        for (field, carry) in (0..).zip(&tick_loop.carries) {
            if tick_loop.ticks.end > 1 && dependencies.carries.contains(&(loop_id, field)) {
                conditions
                    .push(LengthCondition::Equal(program[carry.next].length, program[carry.seed].length));
            }
        }
    }
    let mut seen = FxHashSet::default();
    conditions.retain(|&condition| !always_holds(condition) && seen.insert(condition));
    conditions
}

fn dependencies(program: &Program, size_reads: &[SizeRead], poll: Poll) -> Dependencies {
    let liveness = Liveness::new(program, poll);
    let mut is_needed = vec![false; program.values.len()];
    let mut carries = FxHashSet::default();
    let mut pending: Vec<ValueId> = program.ids().filter(|&id| liveness.is_live(id)).collect();
    while let Some(id) = pending.pop() {
        if is_needed[id.index()] {
            continue;
        }
        is_needed[id.index()] = true;
        let value = &program[id];
        let first_read = size_reads.partition_point(|read| read.reader < id);
        for read in size_reads[first_read..].iter().take_while(|read| read.reader == id) {
            pending.push(read.operand);
        }
        for (described, operand) in value.described_operands() {
            // A fold has one element, a keyed sum one for each group and a gather one for each index, whatever
            // the length of their data.
            let is_length_ignored = value.operation.description().shape == ShapeRule::Scalar
                || is_keyed_sum(value)
                || (value.operation == Operation::Gather && described.role == Role::Data);
            if !is_length_ignored {
                pending.push(operand);
            }
        }
        if let Operation::Carry(loop_id, field)
        | Operation::Last(loop_id, field)
        | Operation::History(loop_id, field) = value.operation
        {
            let carry = program[loop_id].carries[field as usize];
            if program[loop_id].ticks.end > 1 {
                carries.insert((loop_id, field));
                pending.extend([carry.seed, carry.next]);
            } else if let Operation::Carry(..) = value.operation {
                pending.push(carry.seed);
            } else {
                pending.push(carry.next);
            }
        }
    }
    Dependencies { liveness, is_needed, carries }
}

fn add_conditions_of_value(
    program: &Program,
    value: &Value,
    is_live: bool,
    conditions: &mut Vec<LengthCondition>,
) {
    if let Length::Unknown(formula) = value.length {
        conditions.push(LengthCondition::Valid(formula));
    }
    // An unknown result has a formula that compares the operands' lengths. A known one has none.
    if let Operation::Map(_) = value.operation
        && value.length.known().is_some()
    {
        for &operand in value.operands.iter() {
            conditions.push(LengthCondition::Compatible(program[operand].length, value.length));
        }
    }
    if is_live && is_keyed_sum(value) {
        let terms = program[value.operand(Role::Data)].length;
        let keys = program[value.operand(Role::Key)].length;
        // The pass that computes the sum has the formula for two unknown lengths as its number of rows.
        let has_formula = terms.known().is_none() && keys.known().is_none();
        if !has_formula {
            conditions.push(LengthCondition::Compatible(terms, keys));
        }
    }
    for (described, operand) in value.described_operands() {
        if described.access == Access::Scalar {
            conditions.push(LengthCondition::Equal(program[operand].length, Length::SCALAR));
        }
    }
    if let Operation::Shift(Size::Unknown(offset)) = value.operation {
        conditions.push(LengthCondition::Whole(offset));
    }
}

fn is_keyed_sum(value: &Value) -> bool {
    matches!(value.operation, Operation::Reduce(kernel) if kernel.family() == Family::Keyed)
}

fn always_holds(condition: LengthCondition) -> bool {
    match condition {
        LengthCondition::Compatible(left, right) => left == right || [left, right].contains(&Length::SCALAR),
        LengthCondition::Equal(left, right) => left == right,
        LengthCondition::Valid(_) | LengthCondition::Whole(_) => false,
    }
}

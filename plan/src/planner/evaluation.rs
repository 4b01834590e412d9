//! How each value is computed, and how it reads its operands: the facts that fusion, tasks and groups all go by.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::Access;

use crate::program::size::{Broadcast, push_formula};
use crate::program::{Formula, Length, Operation, Program, SizeId, Value, ValueId};

/// The way in which a value comes about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evaluation {
    /// It is there before any task runs, or a loop supplies it.
    Supplied,
    /// It runs a loop.
    Loop,
    /// It is an elementwise operation on scalars.
    Scalar,
    /// It has one element for each row of a pass.
    Row,
    /// It consumes the rows of a pass.
    Reduction,
    /// It is a task of its own, which reads its operands whole.
    Array,
}

impl Evaluation {
    pub(super) fn of(value: &Value) -> Self {
        match value.operation {
            Operation::Map(_) if value.length == Length::SCALAR => Self::Scalar,
            Operation::Map(_)
            | Operation::Copy
            | Operation::Generate(_)
            | Operation::Gather
            | Operation::Shift(_)
            | Operation::Reindex(_) => Self::Row,
            Operation::Reduce(_) | Operation::Extreme(_) => Self::Reduction,
            Operation::Loop(_) => Self::Loop,
            Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Last(..)
            | Operation::History(..)
            | Operation::Fault(_) => Self::Supplied,
            Operation::Array(..) => Self::Array,
        }
    }
}

/// Whether one worker must compute the value.
pub(super) fn is_serial(value: &Value) -> bool {
    Evaluation::of(value) == Evaluation::Reduction && value.operation.kernel().is_some_and(Kernel::is_serial)
}

/// The rows of the pass that computes a value.
#[derive(Clone, Copy, PartialEq)]
enum PassRows {
    Length(Length),
    /// A keyed reduction's column and keys have different unknown lengths, either of which may turn out to be 1.
    GreaterOf(SizeId, SizeId),
}

fn pass_rows(program: &Program, value: &Value) -> PassRows {
    if Evaluation::of(value) != Evaluation::Reduction {
        return PassRows::Length(value.length);
    }
    let mut rows = Length::SCALAR;
    for (described, operand) in value.described_operands() {
        if described.access != Access::ByRow {
            continue;
        }
        rows = match rows.broadcast(program[operand].length) {
            Broadcast::To(length) => length,
            Broadcast::Undecided(column, keys) => return PassRows::GreaterOf(column, keys),
            Broadcast::Mismatch(..) => unreachable!("a program holds no value whose operands disagree"),
        };
    }
    PassRows::Length(rows)
}

/// The rows of the pass that computes a value. If no operand decides them, the program gets a new formula.
pub(super) fn rows_of_pass(program: &mut Program, value: ValueId) -> Length {
    match pass_rows(program, &program[value]) {
        PassRows::Length(rows) => rows,
        PassRows::GreaterOf(column, keys) => {
            Length::Unknown(push_formula(&mut program.formulas, Formula::Join(column, keys)))
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct OperandRead {
    pub(super) operand: ValueId,
    /// Whether each row of the reader's pass reads just the same row of this column. An operand that is or
    /// may be broadcast is needed whole.
    pub(super) is_by_row: bool,
}

pub(super) fn operand_reads(program: &Program, reader: ValueId) -> impl Iterator<Item = OperandRead> {
    let reader = &program[reader];
    let rows = pass_rows(program, reader);
    let is_in_a_pass = Evaluation::of(reader) != Evaluation::Array;
    reader.described_operands().map(move |(described, operand)| {
        let length = program[operand].length;
        let has_every_row = length != Length::SCALAR && PassRows::Length(length) == rows;
        OperandRead { operand, is_by_row: is_in_a_pass && described.access == Access::ByRow && has_every_row }
    })
}

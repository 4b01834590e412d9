//! Checks the invariants of a [`Program`] that the plan and the targets rely on.

use lanekeeper_lattice::operation::{Access, Fails, Role};

use super::{Length, MatrixView, Operation, Program, Reindexing, ScopedRead, StorageOrder, ValueId};

/// The first value that breaks an invariant. It is a fault of the pass that made the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("value {} {flaw}", value.0)]
pub struct InvalidProgram {
    pub value: ValueId,
    pub flaw: Flaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("reads a value that comes after it")]
    ReadsAhead,
    #[error("reads a value of a loop that it is not in")]
    ReadsIntoLoop,
    #[error("is not in the scope that its operation belongs to, or comes after the loop that computes it")]
    Misplaced,
    #[error("has other operands than its operation takes")]
    WrongOperands,
    #[error("has a carry whose values differ in length, or reads a column where it needs a scalar")]
    WrongLength,
}

pub(super) fn validate(program: &Program) -> Result<(), InvalidProgram> {
    // Scopes come first, because following them outwards ends only if they are sound.
    for check in [check_scope, check_reads, check_operands, check_views, check_loop_lengths] {
        for value in program.ids() {
            check(program, value).map_err(|flaw| InvalidProgram { value, flaw })?;
        }
    }
    Ok(())
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

fn require_length(program: &Program, value: ValueId, length: Length) -> Result<(), Flaw> {
    require(!program[value].length.contradicts(length), Flaw::WrongLength)
}

fn check_scope(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let value = &program[id];
    let is_in_its_scope = match value.operation {
        Operation::Input(_) | Operation::Column(_) => value.scope.is_none(),
        Operation::Carry(loop_id, _) | Operation::Tick(loop_id) => value.scope == Some(loop_id),
        Operation::Loop(loop_id) => program[loop_id].value == id && value.scope < Some(loop_id),
        Operation::Last(loop_id, _) | Operation::History(loop_id, _) => value.scope == program.outer(loop_id),
        Operation::Fault(_) => false,
        Operation::Constant(_)
        | Operation::Size(_)
        | Operation::Generate(_)
        | Operation::Map(_)
        | Operation::Copy
        | Operation::Reduce(_)
        | Operation::Extreme(_)
        | Operation::Gather
        | Operation::Shift(_)
        | Operation::Reindex(_)
        | Operation::Array(..) => true,
    };
    let precedes_its_loop = value.scope.is_none_or(|scope| id < program[scope].value);
    require(is_in_its_scope && precedes_its_loop, Flaw::Misplaced)
}

fn check_reads(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let check = |read: ScopedRead| {
        require(read.value < id, Flaw::ReadsAhead)?;
        let scope = program[read.value].scope;
        let is_visible = scope.is_none() || program.common_scope(scope, read.reader_scope) == scope;
        require(is_visible, Flaw::ReadsIntoLoop)
    };
    let reader = &program[id];
    for &value in reader.operands.iter() {
        check(ScopedRead { value, reader_scope: reader.scope })?;
    }
    if let Operation::Loop(loop_id) = reader.operation {
        for read in program.loop_reads(loop_id) {
            check(read)?;
        }
    }
    Ok(())
}

/// Compares the operands with the operation's description, by which the passes and the targets find them.
fn check_operands(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let value = &program[id];
    let mut operands = value.operands.iter();
    for described in value.operation.held_operands() {
        let Some(&operand) = operands.next() else {
            let is_optional = value.operation.description().fails == Fails::Without(described.role);
            return require(is_optional, Flaw::WrongOperands);
        };
        if described.access == Access::Scalar {
            require_length(program, operand, Length::SCALAR)?;
        }
    }
    require(operands.next().is_none(), Flaw::WrongOperands)
}

/// Each view must cover its operand exactly, or a kernel would read past it.
fn check_views(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let value = &program[id];
    let check = |flat: ValueId, view: MatrixView| {
        let Some((rows, width)) = view.shape.rows.known().zip(view.shape.width.known()) else {
            return Ok(());
        };
        let elements = if view.order == StorageOrder::Overlapping { rows + width - 1 } else { rows * width };
        require_length(program, flat, Length::Known(elements))
    };
    if let Operation::Reindex(index) = value.operation {
        let Reindexing { from, to } = program.reindexings[index as usize];
        check(value.operand(Role::Data), from)?;
        check(id, MatrixView::row_major(to))?;
    }
    if let Operation::Array(_, index) = value.operation {
        let shapes = &program.array_shapes[index as usize];
        require(shapes.operands.len() == value.operands.len(), Flaw::WrongOperands)?;
        for (&operand, &(_, view)) in value.operands.iter().zip(&shapes.operands) {
            check(operand, view)?;
        }
        check(id, MatrixView::row_major(shapes.result))?;
    }
    Ok(())
}

fn check_loop_lengths(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let value = &program[id];
    if let Operation::Carry(loop_id, field) = value.operation {
        require_length(program, program[loop_id].carries[field as usize].seed, value.length)?;
    }
    if let Operation::Last(loop_id, field) = value.operation {
        require_length(program, program[loop_id].carries[field as usize].next, value.length)?;
    }
    if let Operation::Loop(loop_id) = value.operation {
        let tick_loop = &program[loop_id];
        for test in tick_loop.tests() {
            require_length(program, test, Length::SCALAR)?;
        }
        // Only tick 0 may change the length of a carry.
        if tick_loop.ticks != (0..1) {
            for carry in &tick_loop.carries {
                require_length(program, carry.next, program[carry.seed].length)?;
            }
        }
    }
    Ok(())
}

//! Checks the invariants of a [`Program`] that the plan and the targets rely on.

use super::{Length, LoopId, Operation, Program, ValueId};

/// The first value that breaks an invariant. It is a fault of the pass that made the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidProgram {
    pub value: ValueId,
    pub flaw: Flaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It reads a value that comes after it.
    ReadsAhead,
    /// It reads a value of a loop that it is not in.
    ReadsIntoLoop,
    /// It is not in the scope that its operation belongs to, or it comes after the loop that computes it.
    Misplaced,
    /// A carry's values differ in length, or a test is not a scalar.
    WrongLength,
}

impl Program {
    pub fn validate(&self) -> Result<(), InvalidProgram> {
        // Places come first, because following scopes outwards ends only if they are sound.
        for check in [check_place, check_reads, check_lengths] {
            for value in self.ids() {
                check(self, value).map_err(|flaw| InvalidProgram { value, flaw })?;
            }
        }
        Ok(())
    }
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

fn check_place(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let value = &program[id];
    let is_in_place = match value.operation {
        Operation::Input(_) | Operation::Column(_) => value.scope.is_none(),
        Operation::Carry(of_loop, _) | Operation::Tick(of_loop) => value.scope == Some(of_loop),
        Operation::Loop(of_loop) => program[of_loop].value == id && value.scope < Some(of_loop),
        Operation::Last(of_loop, _) => value.scope == program.outer(of_loop),
        Operation::Fault(_) => false,
        Operation::Constant(_)
        | Operation::Size(_)
        | Operation::Generate(_)
        | Operation::Map(_)
        | Operation::Copy
        | Operation::Reduce(_)
        | Operation::Extreme(_)
        | Operation::Gather
        | Operation::Shift(_) => true,
    };
    require(is_in_place && value.scope.is_none_or(|scope| id < program[scope].value), Flaw::Misplaced)
}

fn check_reads(program: &Program, id: ValueId) -> Result<(), Flaw> {
    let check = |read: ValueId, reader: Option<LoopId>| {
        require(read < id, Flaw::ReadsAhead)?;
        let scope = program[read].scope;
        require(scope.is_none() || program.common_scope(scope, reader) == scope, Flaw::ReadsIntoLoop)
    };
    for &operand in program[id].operands.iter() {
        check(operand, program[id].scope)?;
    }
    if let Operation::Loop(of_loop) = program[id].operation {
        for (read, reader) in program.loop_reads(of_loop) {
            check(read, reader)?;
        }
    }
    Ok(())
}

fn check_lengths(program: &Program, id: ValueId) -> Result<(), Flaw> {
    // A length that only the inputs give is compared once they are open.
    let has_length = |value: ValueId, length: Length| match (program[value].length, length) {
        (Length::Known(found), Length::Known(expected)) => require(found == expected, Flaw::WrongLength),
        _ => Ok(()),
    };
    let value = &program[id];
    if let Operation::Carry(of_loop, field) = value.operation {
        has_length(program[of_loop].carries[field as usize].seed, value.length)?;
    }
    if let Operation::Last(of_loop, field) = value.operation {
        has_length(program[of_loop].carries[field as usize].next, value.length)?;
    }
    if let Operation::Loop(of_loop) = value.operation {
        let of_loop = &program[of_loop];
        for test in of_loop.until.into_iter().chain(of_loop.stopped) {
            has_length(test, Length::SCALAR)?;
        }
        if of_loop.ticks != (0..1) {
            for carry in &of_loop.carries {
                has_length(carry.next, program[carry.seed].length)?;
            }
        }
    }
    Ok(())
}

//! The validator's controls: programs that are broken on purpose.

use lanekeeper_lattice::Poll;
use lanekeeper_plan::program::{Flaw, Length, LoopId, Operation, Program, ValueId};

use crate::entry;

fn find(program: &Program, is_wanted: fn(Operation) -> bool) -> ValueId {
    program.ids().find(|&value| is_wanted(program[value].operation)).unwrap()
}

/// What the validator finds in a loop after `damage`, which is also given the step's one sum.
fn flaw_after(damage: impl Fn(&mut Program, ValueId)) -> Option<Flaw> {
    let entry = entry("Column[Float]", "return iterate(times: 3, from: x, with: (c, t) => c + y)");
    let mut program = Program::new(&entry.checked, &entry.outputs(), None, Poll::NEVER).unwrap();
    let sum = find(&program, |operation| matches!(operation, Operation::Map(_)));
    damage(&mut program, sum);
    program.validate().err().map(|invalid| invalid.flaw)
}

#[test]
fn each_kind_of_broken_program_is_caught() {
    assert_eq!(flaw_after(|_, _| {}), None);

    let reads_itself = flaw_after(|program, sum| program.values[sum.index()].operands[0] = sum);
    assert_eq!(reads_itself, Some(Flaw::ReadsAhead));

    let hoisted_without_its_carry = flaw_after(|program, sum| program.values[sum.index()].scope = None);
    assert_eq!(hoisted_without_its_carry, Some(Flaw::ReadsIntoLoop));

    let literal_in_a_loop = flaw_after(|program, _| {
        let literal = find(program, Operation::is_given);
        program.values[literal.index()].scope = Some(LoopId(0));
    });
    assert_eq!(literal_in_a_loop, Some(Flaw::Misplaced));

    let extra_operand = flaw_after(|program, sum| program.values[sum.index()].operands.push(ValueId(0)));
    assert_eq!(extra_operand, Some(Flaw::WrongOperands));

    let growing_carry = flaw_after(|program, sum| program.values[sum.index()].length = Length::Known(101));
    assert_eq!(growing_carry, Some(Flaw::WrongLength));
}

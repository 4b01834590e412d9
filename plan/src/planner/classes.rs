//! Checks the classes again on the rewritten program.

use lanekeeper_lattice::Class;

use crate::program::{Operation, Output, Program};

/// The first output that reads a kernel too weak for the class that the checker gave it.
pub fn weakened_output(program: &Program) -> Option<&str> {
    // What an `exact` output has passed needs no second look for a `replay` one.
    let mut seen = vec![false; program.values.len()];
    for class in [Class::Exact, Class::Replay] {
        for output in &program.outputs {
            if output.class == class && reads_weaker_kernel(program, output, &mut seen) {
                return Some(&output.name);
            }
        }
    }
    None
}

fn reads_weaker_kernel(program: &Program, output: &Output, seen: &mut [bool]) -> bool {
    let mut pending = vec![output.value];
    while let Some(id) = pending.pop() {
        if seen[id.index()] {
            continue;
        }
        seen[id.index()] = true;
        let value = &program[id];
        if value.operation.kernel().is_some_and(|kernel| !kernel.class().satisfies(output.class)) {
            return true;
        }
        if let Operation::Carry(loop_id, field)
        | Operation::Last(loop_id, field)
        | Operation::History(loop_id, field) = value.operation
        {
            let carry = program[loop_id].carries[field as usize];
            pending.extend([carry.seed, carry.next]);
            pending.extend(program[loop_id].tests());
        } else {
            pending.extend(value.operands.iter());
        }
    }
    false
}

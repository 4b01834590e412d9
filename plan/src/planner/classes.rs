//! Checks the classes again on the rewritten program.

use lanekeeper_lattice::Class;

use crate::program::{Operation, Program};

/// The first output that reads a kernel too weak for the class that the checker gave it.
pub fn weakened_output(program: &Program) -> Option<&str> {
    // What an `exact` output has passed needs no second look for a `replay` one.
    let mut seen = vec![false; program.values.len()];
    let outputs = [Class::Exact, Class::Replay]
        .into_iter()
        .flat_map(|class| program.outputs.iter().filter(move |output| output.class == class));
    for output in outputs {
        let mut pending = vec![output.value];
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut seen[value.index()], true) {
                continue;
            }
            match program[value].operation {
                Operation::Reduce(kernel) if !kernel.class().satisfies(output.class) => {
                    return Some(&output.name);
                }
                Operation::Carry(id, field) | Operation::Last(id, field) => {
                    let (of_loop, carry) = (&program[id], program[id].carries[field as usize]);
                    pending.extend(
                        [carry.seed, carry.next].into_iter().chain(of_loop.until).chain(of_loop.stopped),
                    );
                }
                _ => pending.extend(program[value].operands.iter()),
            }
        }
    }
    None
}

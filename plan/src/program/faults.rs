//! Decides when a value that has no length fails the run: before it starts, or only if some tick runs.

use lanekeeper_lattice::Poll;

use super::lengths::FaultId;
use super::{LengthFault, LoopId, Operation, Program, TickFault};

/// Fails with the first live fault, unless it arises in the later ticks of a loop that `until:` may stop after
/// tick 0. Such a loop gets the fault, and the value becomes a NaN that is never delivered.
///
/// A carry that does not keep its length is found before those ticks are walked for the last time, so it
/// always fails. The arguments are those that unfolding left.
pub(super) fn raise_or_defer(
    program: &mut Program,
    faults: &[(LengthFault, bool)],
    first_faults: &[FaultId],
    poll: Poll,
) -> Result<(), LengthFault> {
    if faults.is_empty() {
        return Ok(());
    }
    let (live, _) = program.liveness(poll);
    for value in program.ids().filter(|value| live[value.index()]) {
        let Operation::Fault(fault) = program[value].operation else { continue };
        let (cause, is_certain) = &faults[fault as usize];
        let may_prevent = |&id: &LoopId| {
            program[id].stopped.is_some()
                && live[program[id].value.index()]
                && fault >= first_faults[id.index()]
        };
        let Some(id) = program.enclosing(program[value].scope).find(may_prevent).filter(|_| *is_certain)
        else {
            return Err(cause.clone());
        };
        if program[id].fault.is_none() {
            let ticks_of = |id: LoopId| (program[program[id].value].node, program[id].ticks.clone());
            let mut ticks: Vec<_> = program.enclosing(Some(id)).map(ticks_of).collect();
            ticks.reverse();
            program.loops[id.index()].fault = Some(TickFault { cause: cause.clone(), ticks });
        }
        program.values[value.index()].operation = Operation::Constant(f64::NAN.to_bits());
    }
    Ok(())
}

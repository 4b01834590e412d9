//! Decides when a value that has no length fails the run: before it starts, or only if some tick runs.

use lanekeeper_lattice::Poll;

use super::lengths::FaultId;
use super::live::Liveness;
use super::{LengthFault, LoopId, Operation, Program, TickFault};

/// Fails with the first live fault, unless it arises in the later ticks of a loop that `until:` may stop after
/// tick 0. Such a loop gets the fault, and the value becomes a NaN that is never delivered.
///
/// A carry that does not keep its length is found before those ticks are walked for the last time, so it
/// always fails. `faults` and `first_faults` are as unfolding left them.
pub(super) fn raise_or_defer(
    program: &mut Program,
    faults: &[LengthFault],
    first_faults: &[FaultId],
    poll: Poll,
) -> Result<(), LengthFault> {
    if faults.is_empty() {
        return Ok(());
    }
    let liveness = Liveness::new(program, poll);
    for value in program.ids().filter(|&value| liveness.is_live(value)) {
        let Operation::Fault(fault_id) = program[value].operation else { continue };
        let fault = &faults[fault_id as usize];
        if !fault.kind.is_certain() {
            return Err(fault.clone());
        }
        let may_prevent = |&id: &LoopId| {
            let arose_inside = fault_id >= first_faults[id.index()];
            program[id].stopped.is_some() && liveness.is_live(program[id].value) && arose_inside
        };
        let Some(id) = program.enclosing(program[value].scope).find(may_prevent) else {
            return Err(fault.clone());
        };
        if program[id].fault.is_none() {
            program.loops[id.index()].fault = Some(tick_fault(program, id, fault));
        }
        program.values[value.index()].operation = Operation::Constant(f64::NAN.to_bits());
    }
    Ok(())
}

fn tick_fault(program: &Program, innermost: LoopId, cause: &LengthFault) -> TickFault {
    let mut ticks = Vec::new();
    for id in program.enclosing(Some(innermost)) {
        let tick_loop = &program[id];
        ticks.push((program[tick_loop.value].node, tick_loop.ticks.clone()));
    }
    ticks.reverse();
    TickFault { cause: cause.clone(), ticks }
}

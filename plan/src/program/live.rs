//! Finds the values that the outputs need, and removes the rest.

use lanekeeper_lattice::Poll;

use super::{Carry, LoopId, Operation, Program, TickLoop, Value, ValueId};

/// What the outputs of a program need.
pub(crate) struct Liveness {
    values: Vec<bool>,
    /// For each loop, which of its carries are live.
    carries: Vec<Vec<bool>>,
}

impl Liveness {
    pub(crate) fn new(program: &Program, poll: Poll) -> Self {
        let mut values = vec![false; program.values.len()];
        let mut carries: Vec<_> =
            program.loops.iter().map(|tick_loop| vec![false; tick_loop.carries.len()]).collect();
        let mut pending: Vec<_> = program.outputs.iter().map(|output| output.value).collect();
        for step in 0.. {
            poll.at(step);
            let Some(id) = pending.pop() else { break };
            if values[id.index()] {
                continue;
            }
            values[id.index()] = true;
            let value = &program[id];
            pending.extend(value.operands.iter());
            if let Operation::Carry(loop_id, field)
            | Operation::Last(loop_id, field)
            | Operation::History(loop_id, field) = value.operation
            {
                carries[loop_id.index()][field as usize] = true;
                let carry = program[loop_id].carries[field as usize];
                pending.extend([carry.seed, carry.next]);
            } else if let Operation::Loop(loop_id) = value.operation {
                pending.extend(program[loop_id].tests());
            }
        }
        Self { values, carries }
    }

    pub(crate) fn is_live(&self, value: ValueId) -> bool {
        self.values[value.index()]
    }
}

/// The same program with its dead values, carries and loops gone, and the rest numbered afresh.
pub(crate) fn without_dead(mut program: Program, poll: Poll) -> Program {
    let liveness = Liveness::new(&program, poll);
    let renumbering = Renumbering::new(&program, &liveness);

    let live_values = program.ids().filter(|&id| liveness.is_live(id));
    let values = live_values.map(|id| renumbering.value(&program[id])).collect();
    let mut loops = Vec::new();
    for (tick_loop, live_carries) in program.loops.iter().zip(&liveness.carries) {
        if liveness.is_live(tick_loop.value) {
            loops.push(renumbering.tick_loop(tick_loop, live_carries));
        }
    }
    for output in &mut program.outputs {
        output.value = renumbering.value_id(output.value);
    }
    Program { values, loops, ..program }
}

/// The new number of each live value, loop and carry, by its old one.
struct Renumbering {
    values: Vec<u32>,
    loops: Vec<u32>,
    carries: Vec<Vec<u32>>,
    /// For each old loop, the new scope of the values that were in it.
    scopes: Vec<Option<LoopId>>,
}

impl Renumbering {
    fn new(program: &Program, liveness: &Liveness) -> Self {
        let live_loops: Vec<_> =
            program.loops.iter().map(|tick_loop| liveness.is_live(tick_loop.value)).collect();
        let loops = new_numbers(&live_loops);
        let mut scopes: Vec<Option<LoopId>> = Vec::with_capacity(program.loops.len());
        for id in program.loop_ids() {
            let scope = if live_loops[id.index()] {
                Some(LoopId(loops[id.index()]))
            } else {
                // A dead loop may hold a value that is shared with live code. It moves to the loop around it.
                program.outer(id).and_then(|outer| scopes[outer.index()])
            };
            scopes.push(scope);
        }
        let carries = liveness.carries.iter().map(|live| new_numbers(live)).collect();
        Self { values: new_numbers(&liveness.values), loops, carries, scopes }
    }

    fn value_id(&self, old: ValueId) -> ValueId {
        ValueId(self.values[old.index()])
    }

    fn value(&self, old: &Value) -> Value {
        Value {
            operation: self.operation(old.operation),
            operands: old.operands.iter().map(|&operand| self.value_id(operand)).collect(),
            scope: old.scope.and_then(|id| self.scopes[id.index()]),
            ..*old
        }
    }

    fn operation(&self, old: Operation) -> Operation {
        let loop_id = |id: LoopId| LoopId(self.loops[id.index()]);
        let carry = |id: LoopId, field: u32| self.carries[id.index()][field as usize];
        match old {
            Operation::Carry(id, field) => Operation::Carry(loop_id(id), carry(id, field)),
            Operation::Last(id, field) => Operation::Last(loop_id(id), carry(id, field)),
            Operation::Tick(id) => Operation::Tick(loop_id(id)),
            Operation::Loop(id) => Operation::Loop(loop_id(id)),
            Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Generate(_)
            | Operation::Map(_)
            | Operation::Copy
            | Operation::Reduce(_)
            | Operation::Extreme(_)
            | Operation::Gather
            | Operation::Shift(_)
            | Operation::Reindex(_)
            | Operation::Array(..)
            | Operation::Fault(_) => old,
            Operation::History(id, field) => Operation::History(loop_id(id), carry(id, field)),
        }
    }

    fn tick_loop(&self, old: &TickLoop, live_carries: &[bool]) -> TickLoop {
        let mut carries = Vec::new();
        for (carry, &is_live) in old.carries.iter().zip(live_carries) {
            if is_live {
                carries.push(Carry { seed: self.value_id(carry.seed), next: self.value_id(carry.next) });
            }
        }
        TickLoop {
            ticks: old.ticks.clone(),
            unknown_end: old.unknown_end,
            carries,
            until: old.until.map(|test| self.value_id(test)),
            stopped: old.stopped.map(|test| self.value_id(test)),
            value: self.value_id(old.value),
            fault: old.fault.clone(),
        }
    }
}

/// For each item, how many live ones come before it.
fn new_numbers(live: &[bool]) -> Vec<u32> {
    let mut numbers = Vec::with_capacity(live.len());
    let mut count = 0;
    for &is_live in live {
        numbers.push(count);
        count += u32::from(is_live);
    }
    numbers
}

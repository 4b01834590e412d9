//! Runs a loop of scalars and short rows as one flat program, with a register for each element.
//!
//! Starting a task takes far longer than such a tick's arithmetic does. The program does what the loop's tasks
//! would, in their order, so it has their bits and their faults. On ranks, each rank runs the whole loop.
//!
//! The program is interpreted at first, and compiled to machine code once it has run many ticks.

mod compiler;
mod native;

use std::ops::Range;

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::program::{LoopId, ValueId};
use smallvec::SmallVec;

pub(super) use self::compiler::compile;
use self::native::LazyNativeLoop;
use super::engine::Engine;
use super::histories::OpenHistory;
use super::peers::own_rows;
use super::store::ReadGuard;
use crate::failure::{Failure, Fault, as_index};
use crate::kernels::StepFault;

/// A loop that needs more registers than this runs as tasks. It is a power of two, so that a mask can stand in
/// for a bounds check.
const MAX_REGISTERS: usize = 1 << 10;
/// After this many ticks, the loop reports its progress and checks whether to stop.
const TICKS_PER_REPORT: u32 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Register(u16);

impl Register {
    /// This always holds +0.0, which sums start from.
    const ZERO: Self = Self(0);
    const TICK: Self = Self(1);
    /// Nothing reads this.
    const DISCARDED: Self = Self(2);
    const RESERVED_COUNT: usize = 3;
}

/// The registers of a flat loop. A thread keeps them from one loop to the next.
pub(super) struct RegisterFile([f64; MAX_REGISTERS]);

impl Default for RegisterFile {
    fn default() -> Self {
        Self([0.0; MAX_REGISTERS])
    }
}

impl RegisterFile {
    #[inline(always)]
    fn get(&self, register: Register) -> f64 {
        self.0[usize::from(register.0) % MAX_REGISTERS]
    }

    #[inline(always)]
    fn set(&mut self, register: Register, number: f64) {
        self.0[usize::from(register.0) % MAX_REGISTERS] = number;
    }
}

#[derive(Default)]
pub(super) struct FlatLoop {
    /// The scalars and short rows from outside that are put in registers before the first tick, seeds too.
    loads: Vec<HeldValue>,
    /// The values from outside that are gathered from where they lie.
    tables: Vec<ValueId>,
    tick_reads: Vec<TickRead>,
    instructions: Vec<Instruction>,
    gathers: Vec<RowGather>,
    /// The registers of each history's row, in the order of the carries.
    recorded: Vec<Vec<Register>>,
    until: Option<Register>,
    /// Each pair is an element of a `next` and of its carry. No register is on both sides.
    moves: Vec<(Register, Register)>,
    lasts: Vec<HeldValue>,
    native: LazyNativeLoop,
}

/// A value with one register for each element.
struct HeldValue {
    value: ValueId,
    registers: Vec<Register>,
}

/// One element of a table's row whose index is the tick. The table has a row for every tick, so this cannot fail.
struct TickRead {
    table: usize,
    row_stride: usize,
    offset: usize,
    out: Register,
}

#[derive(Clone, Copy)]
struct Instruction {
    action: Action,
    operands: [Register; 3],
    out: Register,
    /// The result goes here too. That saves a carry its move, which would delay the next tick.
    carry: Register,
}

/// The commonest operations have actions of their own, which take one jump to reach. Those that name `Last` take
/// the result of the instruction before in place of an operand, and so do not wait for it to be stored and loaded.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Action {
    Add,
    Subtract,
    Multiply,
    LastPlus,
    LastMinus,
    MinusLast,
    LastTimes,
    Map(Elementwise),
    Copy,
    /// Its operands are the index and the fill. This is the index of the rest among the loop's `gathers`.
    Gather(u16),
}

/// One element of a row that is picked by any index.
struct RowGather {
    step: ValueId,
    /// The row of the result that it is in, which a fault names.
    result_row: u64,
    rows: usize,
    has_fill: bool,
    column: GatheredColumn,
}

enum GatheredColumn {
    Table { table: usize, row_stride: usize, offset: usize },
    Registers(Vec<Register>),
}

/// A history, and the registers that each tick adds to it.
struct Recording<'a> {
    /// This rank's elements of the history.
    own: &'a mut [f64],
    /// The index of the first of them in the whole history.
    first: usize,
    row: &'a [Register],
}

impl FlatLoop {
    /// Runs the loop, which must have a tick. If `tick_cost` is given, it reports its progress.
    pub(super) fn run(
        &self,
        engine: &Engine,
        id: LoopId,
        histories: &mut [OpenHistory],
        tick_cost: Option<u64>,
        registers: &mut RegisterFile,
    ) -> Result<(), Failure> {
        let program = &engine.plan.program;
        let planned = &program[id];
        for load in &self.loads {
            let guard = engine.store.read_whole(load.value, planned.value)?;
            for (&register, &element) in load.registers.iter().zip(guard.elements()) {
                registers.set(register, element);
            }
        }
        let mut guards = SmallVec::<[ReadGuard; 4]>::new();
        for &table in &self.tables {
            guards.push(engine.store.read_whole(table, planned.value)?);
        }
        let tables: SmallVec<[&[f64]; 4]> = guards.iter().map(ReadGuard::elements).collect();
        let mut recordings = SmallVec::<[Recording; 4]>::new();
        for (history, row) in histories.iter_mut().zip(&self.recorded) {
            recordings.push(Recording { first: history.first as usize, own: history.own_elements(), row });
        }

        for start in planned.ticks.clone().step_by(TICKS_PER_REPORT as usize) {
            let ticks = start..planned.ticks.end.min(start.saturating_add(TICKS_PER_REPORT));
            let native = self.native.get_if_hot(self, engine.lanes);
            let has_ended =
                match native.and_then(|code| code.run(ticks.clone(), &tables, &mut recordings, registers)) {
                    Some(has_ended) => has_ended,
                    None => self
                        .run_ticks(ticks.clone(), &tables, &mut recordings, registers)
                        .map_err(|(step, fault)| engine.job.failure(program[step].node, fault))?,
                };
            if let Some(tick_cost) = tick_cost {
                engine.control.advance(tick_cost * ticks.len() as u64)?;
            }
            if has_ended {
                break;
            }
            self.native.count_ticks(ticks.len());
        }
        // A last carry may take the slot of a table.
        drop(tables);
        drop(guards);

        for last in &self.lasts {
            let own = own_rows(engine.peers, last.registers.len() as u64);
            let mut guard = engine.store.write(last.value)?;
            for (element, row) in guard.elements().iter_mut().zip(own) {
                *element = registers.get(last.registers[row as usize]);
            }
        }
        Ok(())
    }

    /// Returns whether `until:` has ended the loop.
    #[inline(never)]
    fn run_ticks(
        &self,
        ticks: Range<u32>,
        tables: &[&[f64]],
        recordings: &mut [Recording],
        registers: &mut RegisterFile,
    ) -> Result<bool, StepFault> {
        let until = self.until.unwrap_or(Register::ZERO);
        let mut last = self.instructions.last().map_or(0.0, |instruction| registers.get(instruction.carry));
        for tick in ticks {
            registers.set(Register::TICK, tick.into());
            let tick = tick as usize;
            for read in &self.tick_reads {
                registers.set(read.out, tables[read.table][tick * read.row_stride + read.offset]);
            }
            for instruction in &self.instructions {
                let [a, b, c] = instruction.operands;
                last = match instruction.action {
                    Action::Add => registers.get(a) + registers.get(b),
                    Action::Subtract => registers.get(a) - registers.get(b),
                    Action::Multiply => registers.get(a) * registers.get(b),
                    Action::LastPlus => last + registers.get(a),
                    Action::LastMinus => last - registers.get(a),
                    Action::MinusLast => registers.get(a) - last,
                    Action::LastTimes => last * registers.get(a),
                    Action::Map(op) => apply(op, registers.get(a), registers.get(b), registers.get(c)),
                    Action::Copy => registers.get(a),
                    Action::Gather(index) => {
                        let gather = &self.gathers[usize::from(index)];
                        match gather.pick(registers.get(a), registers.get(b), tables, registers) {
                            Some(element) => element,
                            None => return Err(gather.fault(registers.get(a))),
                        }
                    }
                };
                registers.set(instruction.out, last);
                registers.set(instruction.carry, last);
            }
            for recording in &mut *recordings {
                // The elements of earlier ranks wrap around to large indices, so one test leaves out all others'.
                let start = (tick * recording.row.len()).wrapping_sub(recording.first);
                for (column, &register) in recording.row.iter().enumerate() {
                    if let Some(element) = recording.own.get_mut(start.wrapping_add(column)) {
                        *element = registers.get(register);
                    }
                }
            }
            if registers.get(until) != 0.0 {
                return Ok(true);
            }
            for &(next, carry) in &self.moves {
                registers.set(carry, registers.get(next));
            }
        }
        Ok(false)
    }
}

/// This is kept out of the loop over instructions, whose variables would no longer fit the processor's registers.
#[inline(never)]
fn apply(op: Elementwise, a: f64, b: f64, c: f64) -> f64 {
    op.apply([a, b, c])
}

impl RowGather {
    #[inline(never)]
    fn pick(&self, index: f64, fill: f64, tables: &[&[f64]], registers: &RegisterFile) -> Option<f64> {
        let Some(row) = as_index(index, self.rows) else { return self.has_fill.then_some(fill) };
        Some(match &self.column {
            GatheredColumn::Table { table, row_stride, offset } => tables[*table][row * row_stride + offset],
            GatheredColumn::Registers(column) => registers.get(column[row]),
        })
    }

    #[cold]
    fn fault(&self, index: f64) -> StepFault {
        (self.step, Fault::BadIndex { row: self.result_row, index, length: self.rows as u64 })
    }
}

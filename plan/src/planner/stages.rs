//! Gives each value a *stage*: that of an operand which it reads row by row, and later than one that it
//! needs whole.
//!
//! Only values of one stage share a task, so tasks cannot wait on each other in a circle. Strict reductions
//! have the odd stages to themselves, so that they never make parallel work serial.

use lanekeeper_lattice::Poll;

use super::evaluation::{Evaluation, is_serial, operand_reads};
use crate::program::{Operation, Program, ScopedRead, ValueId};

/// The stage of each value. Only those of one scope can be compared.
pub(super) fn stages(program: &Program, poll: Poll) -> Vec<u32> {
    let mut stages =
        Stages { program, of_values: vec![0; program.values.len()], of_loops: vec![0; program.loops.len()] };
    for id in program.ids() {
        poll.at(id.index());
        stages.assign(id);
    }
    stages.of_values
}

struct Stages<'a> {
    program: &'a Program,
    of_values: Vec<u32>,
    /// For each loop, the first stage at which all that it reads from its block is there.
    of_loops: Vec<u32>,
}

impl Stages<'_> {
    fn assign(&mut self, id: ValueId) {
        let program = self.program;
        let value = &program[id];
        let mut stage = 0;
        for read in operand_reads(program, id) {
            let scoped = ScopedRead { value: read.operand, reader_scope: value.scope };
            stage = stage.max(self.note_read(id, scoped, read.is_by_row));
        }
        if let Operation::Loop(loop_id) = value.operation {
            for read in program.loop_reads(loop_id) {
                stage = stage.max(self.note_read(id, read, false));
            }
            stage = stage.max(self.of_loops[loop_id.index()]);
        }
        let even_stage = stage.next_multiple_of(2);
        let odd_stage = stage | 1;
        self.of_values[id.index()] = if is_serial(value) { odd_stage } else { even_stage };
    }

    /// Returns the first stage that this read allows the reader. A read from outside the reader's loop delays
    /// that loop instead.
    fn note_read(&mut self, reader: ValueId, read: ScopedRead, is_by_row: bool) -> u32 {
        let operand_stage = self.of_values[read.value.index()];
        if let Some(holder) = self.program.loop_between(read) {
            let loop_stage = &mut self.of_loops[holder.index()];
            *loop_stage = (*loop_stage).max(operand_stage + 1);
            return 0;
        }
        let reader = &self.program[reader];
        // What a loop reads from its own ticks does not delay it.
        if read.reader_scope != reader.scope {
            return 0;
        }
        let operand = &self.program[read.value];
        match Evaluation::of(operand) {
            Evaluation::Supplied if operand.operands.is_empty() => 0,
            Evaluation::Row if is_by_row => operand_stage,
            Evaluation::Scalar if Evaluation::of(reader) == Evaluation::Scalar => operand_stage,
            // The reader is a last carry, which the loop's own task writes.
            Evaluation::Loop => operand_stage,
            Evaluation::Supplied
            | Evaluation::Row
            | Evaluation::Scalar
            | Evaluation::Reduction
            | Evaluation::Array => operand_stage + 1,
        }
    }
}

//! Derives from a pass of sums by one key the pass that only writes their terms, for a target that adds them itself.

use super::instruction::{Opcode, TileInstruction, TileOperand};
use super::pass::CompiledPass;
use super::tiling;

/// Whether the derived pass writes the keys too, after the terms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    Written,
    Unwritten,
}

impl CompiledPass {
    /// Returns the pass whose destinations are the terms of this one's results. It may be run from any row.
    ///
    /// This pass must have no destinations, and all its results must be sums by the same key.
    pub(crate) fn terms(&self, keys: Keys) -> Self {
        let mut destinations = self.results.clone();
        if keys == Keys::Written {
            destinations.push(self.results[0]);
        }
        // The registers follow the destinations.
        let moved = |index: usize| index + destinations.len();

        let mut instructions = Vec::new();
        for instruction in &self.instructions {
            let mut instruction = TileInstruction { prefetched_lines: 0..0, ..instruction.clone() };
            instruction.out = instruction.out.map(moved);
            for operand in instruction.operands.iter_mut() {
                if let TileOperand::Written(index) = operand {
                    *index = moved(*index);
                }
            }
            let Opcode::Reduce { reduction } = instruction.opcode else {
                instructions.push(instruction);
                continue;
            };
            let copy = |operand: usize, destination| TileInstruction {
                opcode: Opcode::Copy,
                operands: [instruction.operands[operand]].into_iter().collect(),
                out: Some(destination),
                ..instruction.clone()
            };
            instructions.push(copy(0, reduction));
            if keys == Keys::Written && reduction == 0 {
                instructions.push(copy(1, self.results.len()));
            }
        }

        write_without_copying(&mut instructions, destinations.len());

        let mut terms = Self {
            sources: self.sources.clone(),
            destinations,
            results: Vec::new(),
            is_serial: false,
            instructions,
            fused_loops: Vec::new(),
            reductions: Vec::new(),
            prefetched_sources: Vec::new(),
            ..*self
        };
        tiling::fit_to_processor(&mut terms);
        terms
    }

    /// Returns the sources that are read row by row, if putting their rows in another order does just that to the
    /// destinations.
    pub(crate) fn reorderable_sources(&self) -> Option<Vec<usize>> {
        let mut by_row = Vec::new();
        for instruction in &self.instructions {
            match instruction.opcode {
                Opcode::Map(_) | Opcode::Copy | Opcode::Broadcast | Opcode::Gather { .. } => {}
                Opcode::Generate { .. }
                | Opcode::Reindex { .. }
                | Opcode::Shift { .. }
                | Opcode::Reduce { .. } => {
                    return None;
                }
            }
            for operand in instruction.operands.iter() {
                if let TileOperand::Rows(source) = *operand {
                    by_row.push(source);
                }
            }
        }
        by_row.sort_unstable();
        by_row.dedup();
        let gathered = self.gathers();
        by_row.iter().all(|source| !gathered.contains_key(source)).then_some(by_row)
    }
}

/// Where a register is written only to be copied at once to a destination, writes that destination instead.
fn write_without_copying(instructions: &mut Vec<TileInstruction>, destination_count: usize) {
    for index in (1..instructions.len()).rev() {
        let copy = &instructions[index];
        let Some(register) = instructions[index - 1].out.filter(|&out| out >= destination_count) else {
            continue;
        };
        let reads_it =
            |instruction: &TileInstruction| instruction.operands.contains(&TileOperand::Written(register));
        let is_final_copy = matches!(copy.opcode, Opcode::Copy) && copy.out < Some(destination_count);
        if is_final_copy && reads_it(copy) && !instructions[index + 1..].iter().any(reads_it) {
            instructions[index - 1].out = instructions.remove(index).out;
        }
    }
}

//! Runs the instructions of a compiled pass over a range, a tile at a time.

use std::ops::Range;

use lanekeeper_data::memory;
use smallvec::SmallVec;

use super::View;
use super::elementwise::{gather, generate, map, shift};
use super::instruction::{Opcode, TileInstruction, TileOperand, WritableIndex};
use super::partials::Partials;
use super::pass::CompiledPass;
use super::reduction::Tile;
use super::reindex::reindex;
use super::simd::{LINE, prefetch};
use crate::failure::Fault;
use crate::generators::Generated;

/// A worker's room for the values that are never stored. Any pass can use it, and it grows to fit.
#[derive(Default)]
pub(crate) struct Registers {
    elements: Vec<f64>,
    /// A generator is started by the first tile of a range, since its stream is an operand.
    generators: Vec<Option<Generated>>,
}

/// See [`CompiledPass::run`] for what the arguments must be.
pub(super) fn run_range(
    code: &CompiledPass,
    rows: Range<u64>,
    sources: &[View],
    destinations: &mut [&mut [f64]],
    registers: &mut Registers,
    partials: &mut Partials,
) {
    // The extra line keeps the registers from all falling on the same cache sets.
    let stride = code.tile_rows + LINE;
    // One more line lets the first register start at a cache line.
    let needed = code.register_count * stride + LINE;
    if registers.elements.len() < needed {
        registers.elements.resize(needed, 0.0);
    }
    registers.generators.clear();
    registers.generators.resize(code.generator_count, None);

    let mut writable = SmallVec::<[&mut [f64]; 8]>::new();
    for destination in destinations {
        writable.push(destination);
    }
    let skipped = memory::before_cache_line(&registers.elements);
    for register in registers.elements[skipped..].chunks_mut(stride).take(code.register_count) {
        writable.push(register);
    }

    let mut interpreter = Interpreter {
        code,
        sources,
        writable: &mut writable,
        generators: &mut registers.generators,
        range_start: rows.start,
        first: rows.start,
        count: 0,
    };
    while interpreter.first < rows.end && !code.is_decided(partials) {
        interpreter.count = (rows.end - interpreter.first).min(code.tile_rows as u64) as usize;
        for instruction in &code.instructions {
            interpreter.prefetch_next_tile(&instruction.prefetched_lines);
            // After a fault, the steps before it go on. One of them may yet fail in a later row, and that is
            // the fault which the oracle reports.
            if partials.fault.is_none_or(|(failed, _)| instruction.step < failed)
                && let Err(fault) = interpreter.execute(instruction, partials)
            {
                partials.record(instruction.step, fault);
            }
        }
        interpreter.first += interpreter.count as u64;
    }
}

/// What the instructions of one range work on.
struct Interpreter<'a, 'rows> {
    code: &'a CompiledPass,
    sources: &'a [View<'a>],
    /// The range's rows of each destination, and then the registers.
    writable: &'a mut [&'rows mut [f64]],
    generators: &'a mut [Option<Generated>],
    range_start: u64,
    /// The first row of the current tile.
    first: u64,
    /// The number of rows in the current tile.
    count: usize,
}

impl Interpreter<'_, '_> {
    /// Returns where the tile lies in a destination, which holds the whole range, or in a register.
    #[inline(always)]
    fn tile_within(&self, index: WritableIndex) -> Range<usize> {
        let is_destination = index < self.code.destinations.len();
        let start = if is_destination { (self.first - self.range_start) as usize } else { 0 };
        start..start + self.count
    }

    #[inline(always)]
    fn prefetch_next_tile(&self, lines: &Range<usize>) {
        for &source in &self.code.prefetched_sources {
            let next_tile = self.sources[source].rows(self.first, self.count).as_ptr_range().end;
            for line in lines.clone() {
                prefetch(next_tile.wrapping_add(line * LINE));
            }
        }
    }

    #[inline(always)]
    fn execute(&mut self, instruction: &TileInstruction, partials: &mut Partials) -> Result<(), Fault> {
        // The output is taken out of the list, so that the rest of the list can be read while it is written.
        let (out, tile) = match instruction.out {
            Some(index) => (std::mem::take(&mut self.writable[index]), self.tile_within(index)),
            None => (&mut [][..], 0..0),
        };
        let result = self.compute(instruction, &mut out[tile], partials);
        if let Some(index) = instruction.out {
            self.writable[index] = out;
        }
        result
    }

    #[inline(always)]
    fn compute(
        &mut self,
        instruction: &TileInstruction,
        out: &mut [f64],
        partials: &mut Partials,
    ) -> Result<(), Fault> {
        let code = self.code;
        let first = self.first;
        let lanes = code.options.lanes;
        // An operand that the instruction lacks stays empty.
        let mut operands: [&[f64]; 3] = [&[]; 3];
        for (elements, operand) in operands.iter_mut().zip(instruction.operands.iter()) {
            *elements = match *operand {
                TileOperand::Rows(source) => self.sources[source].rows(first, self.count),
                TileOperand::Scalar(source) => self.sources[source].elements,
                TileOperand::Written(index) => &self.writable[index][self.tile_within(index)],
            };
        }
        match instruction.opcode {
            Opcode::Map(op) => map(lanes, op, &operands, out),
            Opcode::Copy => {
                let [column, ..] = operands;
                out.copy_from_slice(column);
            }
            Opcode::Broadcast => {
                let [scalar, ..] = operands;
                out.fill(scalar[0]);
            }
            Opcode::Generate { generator, state } => {
                let [stream, ..] = operands;
                let generated = match &mut self.generators[state] {
                    Some(generated) => generated,
                    unstarted @ None => {
                        let stream = stream.first().copied().unwrap_or(0.0);
                        unstarted.insert(Generated::new(generator, code.rows, stream, code.options.world)?)
                    }
                };
                generate(lanes, generated, first, out);
            }
            Opcode::Gather { source } => {
                let [indices, fill, _] = operands;
                gather(self.sources[source].elements, indices, fill.first().copied(), first, out)?;
            }
            Opcode::Reindex { source, strides } => {
                reindex(lanes, strides, self.sources[source].elements, first, out);
            }
            Opcode::Shift { source, by, halo } => {
                let [fill, ..] = operands;
                let halo = self.sources.get(code.sources.len() + halo).copied().unwrap_or(View::whole(&[]));
                shift([self.sources[source], halo], code.rows, first as i64 + by, fill[0], out);
            }
            Opcode::Reduce { reduction } => {
                let [elements, second, _] = operands;
                let tile = Tile { lanes, range_start: self.range_start, first, elements, second, out };
                code.reductions[reduction].kernel.absorb(tile, &mut partials.each[reduction])?;
            }
        }
        Ok(())
    }
}

//! Runs the instructions of a compiled pass over a range, a tile at a time.

use std::cell::Cell;
use std::ops::Range;

use lanekeeper_data::memory;
use smallvec::SmallVec;

use super::elementwise::{gather, generate, map, shift};
use super::fused::{BATCH, FusedLoop, FusedScratch, FusedTile};
use super::instruction::{Opcode, TileInstruction, TileOperand, WritableIndex};
use super::partials::Partials;
use super::pass::CompiledPass;
use super::reduction::{SummedTile, Tile};
use super::reindex::reindex;
use super::simd::{LINE, prefetch};
use super::{BLOCK, View};
use crate::failure::Fault;
use crate::generators::Generated;

/// A fused loop finds shorter columns in the nearest cache.
const MIN_ROWS_FOR_FUSED_PREFETCH: u64 = 1 << 12;

/// A worker's room for the values that are never stored. Any pass can use it, and it grows to fit.
#[derive(Default)]
pub(crate) struct Registers {
    elements: Vec<f64>,
    /// A generator is started by the first tile of a range, since its stream is an operand.
    generators: Vec<Option<Generated>>,
    fused: FusedScratch,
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
        fused_scratch: &mut registers.fused,
        range_start: rows.start,
        first: rows.start,
        count: 0,
    };
    while interpreter.first < rows.end && !code.is_decided(partials) {
        interpreter.count = interpreter.next_tile_rows(rows.end);
        interpreter.run_tile(partials);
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
    fused_scratch: &'a mut FusedScratch,
    range_start: u64,
    /// The first row of the current tile.
    first: u64,
    /// The number of rows in the current tile.
    count: usize,
}

impl Interpreter<'_, '_> {
    /// Returns how many of the rows before `end` the next tile takes. It is whole batches if a loop can use them.
    #[inline(always)]
    fn next_tile_rows(&self, end: u64) -> usize {
        let code = self.code;
        let mut count = (end - self.first).min(code.tile_rows as u64) as usize;
        let Some(fused) = code.fused_loops.first().filter(|_| count >= BATCH) else { return count };
        if code.fused_tile_rows > code.tile_rows {
            let reachable = fused.reachable(self.first..end, self.sources);
            if reachable.start == self.first {
                let longest = reachable.end.saturating_sub(self.first).min(code.fused_tile_rows as u64);
                count = count.max(longest as usize);
            }
        }
        count - count % BATCH
    }

    #[inline(always)]
    fn run_tile(&mut self, partials: &mut Partials) {
        let code = self.code;
        let rows = self.first..self.first + self.count as u64;
        let mut fused_loops = code.fused_loops.iter().peekable();
        let mut index = 0;
        while let Some(instruction) = code.instructions.get(index) {
            if let Some(fused) = fused_loops.next_if(|fused| fused.replaces.start == index)
                && self.count.is_multiple_of(BATCH)
                && partials.fault.is_none()
                && fused.reachable(rows.clone(), self.sources) == rows
            {
                self.run_fused(fused, partials);
                index = fused.replaces.end;
                continue;
            }
            self.prefetch_next_tile(&instruction.prefetched_lines);
            // After a fault, the steps before it go on. One of them may yet fail in a later row, and that is
            // the fault which the oracle reports.
            if partials.fault.is_none_or(|(failed, _)| instruction.step < failed)
                && let Err(fault) = self.execute(instruction, partials)
            {
                partials.record(instruction.step, fault);
            }
            index += 1;
        }
    }

    #[inline(never)]
    fn run_fused(&mut self, fused: &FusedLoop, partials: &mut Partials) {
        let Self { code, sources, range_start, first, count, .. } = *self;
        let lanes = code.options.lanes;
        let destination_count = code.destinations.len();
        let mut writable = SmallVec::<[&[Cell<f64>]; 8]>::new();
        for (index, rows) in self.writable.iter_mut().enumerate() {
            let start = if index < destination_count { (first - range_start) as usize } else { 0 };
            writable.push(Cell::from_mut(&mut rows[start..]).as_slice_of_cells());
        }
        let prefetches = code.rows >= MIN_ROWS_FOR_FUSED_PREFETCH;
        let tile =
            FusedTile { lanes, first, count, sources, writable: &writable, destination_count, prefetches };
        let all_totals = fused.run(&tile, self.fused_scratch);
        for (&reduction, totals) in fused.sums.iter().zip(all_totals.chunks(count / BLOCK)) {
            let tile = SummedTile { lanes, range_start, first, totals };
            code.reductions[reduction].kernel.absorb_totals(tile, &mut partials.each[reduction]);
        }
    }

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
                gather(lanes, self.sources[source].elements, indices, fill.first().copied(), first, out)?;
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

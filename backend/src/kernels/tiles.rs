//! Runs a compiled pass over a range, a tile at a time.

use std::ops::Range;

use lanekeeper_data::memory;
use smallvec::SmallVec;

use super::View;
use super::code::{Action, CompiledPass, Instruction, Operand, Place};
use super::elementwise::{gather, generate, map, shift};
use super::reduction::{Partials, Tile};
use super::simd::{LINE, prefetch};
use crate::failure::Fault;
use crate::generators::Generated;

/// A worker's room for what is never stored. Any pass can use it, and it grows to fit.
#[derive(Default)]
pub(crate) struct Registers {
    elements: Vec<f64>,
    generators: Vec<Option<Generated>>,
}

/// What the instructions of one range work on.
struct Frame<'a, 'places> {
    code: &'a CompiledPass,
    sources: &'a [View<'a>],
    places: &'a mut [&'places mut [f64]],
    generators: &'a mut [Option<Generated>],
    range_start: u64,
    /// The tile's first row, and how many it has.
    first: u64,
    count: usize,
}

impl CompiledPass {
    /// Runs `rows`, which must start at a multiple of the block and not be empty.
    ///
    /// `sources` has a view for each of [`CompiledPass::sources`], and `targets` just these rows of each of
    /// [`CompiledPass::targets`]. A serial pass goes on from the `partials` that the range before left.
    ///
    /// More views may follow, one for each of [`CompiledPass::shifts`], with the rows that its source lacks.
    pub(crate) fn run(
        &self,
        rows: Range<u64>,
        sources: &[View],
        targets: &mut [&mut [f64]],
        registers: &mut Registers,
        partials: &mut Partials,
    ) {
        if !self.is_serial || rows.start == 0 {
            partials.clear(self.reductions.len());
        }
        // The extra line keeps the registers from all falling on the same cache sets.
        let stride = self.shape.tile + LINE;
        if registers.elements.len() < self.registers * stride + LINE {
            registers.elements.resize(self.registers * stride + LINE, 0.0);
        }
        registers.generators.clear();
        registers.generators.resize(self.generators, None);
        let mut places = SmallVec::<[&mut [f64]; 8]>::new();
        targets.iter_mut().for_each(|target| places.push(&mut **target));
        let skipped = memory::before_cache_line(&registers.elements);
        registers.elements[skipped..]
            .chunks_mut(stride)
            .take(self.registers)
            .for_each(|register| places.push(register));
        let generators = &mut registers.generators[..];
        let mut frame = Frame {
            code: self,
            sources,
            places: &mut places,
            generators,
            range_start: rows.start,
            first: rows.start,
            count: 0,
        };
        while frame.first < rows.end && !self.is_decided(partials) {
            frame.count = (rows.end - frame.first).min(self.shape.tile as u64) as usize;
            for instruction in &self.instructions {
                frame.fetch(&instruction.fetches);
                // An earlier step may yet fail in a later row, and that is the fault which the oracle reports.
                if partials.fault.is_none_or(|(failed, _)| instruction.step < failed)
                    && let Err(fault) = frame.execute(instruction, partials)
                {
                    partials.record(instruction.step, fault);
                }
            }
            frame.first += frame.count as u64;
        }
    }

    /// Whether there is a fault that no later row can take the place of.
    pub(crate) fn is_decided(&self, partials: &Partials) -> bool {
        partials.fault.is_some_and(|(failed, _)| self.first_fallible.is_none_or(|first| failed <= first))
    }
}

impl Frame<'_, '_> {
    /// Where the tile lies in a place.
    #[inline(always)]
    fn span(&self, place: Place) -> Range<usize> {
        let start =
            if place < self.code.destinations.len() { (self.first - self.range_start) as usize } else { 0 };
        start..start + self.count
    }

    /// Asks for these lines of the next tile.
    #[inline(always)]
    fn fetch(&self, lines: &Range<usize>) {
        for &source in &self.code.streamed {
            let next_tile = self.sources[source].rows(self.first, self.count).as_ptr_range().end;
            lines.clone().for_each(|line| prefetch(next_tile.wrapping_add(line * LINE)));
        }
    }

    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction, partials: &mut Partials) -> Result<(), Fault> {
        // Taken out, so that the other places can be read meanwhile.
        let (out, span) = match instruction.out {
            Some(place) => (std::mem::take(&mut self.places[place]), self.span(place)),
            None => (&mut [][..], 0..0),
        };
        let result = self.compute(instruction, &mut out[span], partials);
        if let Some(place) = instruction.out {
            self.places[place] = out;
        }
        result
    }

    #[inline(always)]
    fn compute(
        &mut self,
        instruction: &Instruction,
        out: &mut [f64],
        partials: &mut Partials,
    ) -> Result<(), Fault> {
        let (code, first) = (self.code, self.first);
        let lanes = code.shape.lanes;
        let mut operands: [&[f64]; 3] = [&[]; 3];
        for (elements, operand) in operands.iter_mut().zip(instruction.operands.iter()) {
            *elements = match *operand {
                Operand::Rows(source) => self.sources[source].rows(first, self.count),
                Operand::Scalar(source) => self.sources[source].elements,
                Operand::Place(place) => &self.places[place][self.span(place)],
            };
        }
        match instruction.action {
            Action::Map(op) => map(lanes, op, &operands, out),
            Action::Copy => out.copy_from_slice(operands[0]),
            Action::Spread => out.fill(operands[0][0]),
            Action::Generate(generator, index) => {
                let stream = operands[0].first().copied().unwrap_or(0.0);
                let generated = match &mut self.generators[index] {
                    Some(generated) => generated,
                    unstarted => {
                        unstarted.insert(Generated::new(generator, code.rows, stream, code.shape.world)?)
                    }
                };
                generate(lanes, generated, first, out);
            }
            Action::Gather(source) => {
                gather(self.sources[source].elements, operands[0], operands[1].first().copied(), first, out)?
            }
            Action::Shift { source, by, index } => {
                let halo = self.sources.get(code.sources.len() + index).copied().unwrap_or(View::whole(&[]));
                shift([self.sources[source], halo], code.rows, first as i64 + by, operands[0][0], out)
            }
            Action::Reduce(index) => {
                let reducing = &code.reductions[index];
                let [elements, second, _] = operands;
                let tile = Tile { lanes, range_start: self.range_start, first, elements, second, out };
                reducing.kernel.absorb(tile, &mut partials.each[index])?;
            }
        }
        Ok(())
    }
}

//! What each kind of task does to the device's memory.

use std::ops::Range;

use lanekeeper_data::memory::zeros;
use lanekeeper_plan::planner;
use lanekeeper_plan::program::{Operation, ValueId};
use smallvec::SmallVec;

use super::atomics;
use super::chunks::Chunks;
use super::graph::Work;
use super::simulator::Simulator;
use crate::failure::{Failure, Fault};
use crate::kernels::View;

impl<'a> Simulator<'a> {
    pub(super) fn execute(&mut self, work: Work) -> Result<(), Failure> {
        let graph = self.graph;
        let granule_rows = |value: ValueId, granule: u32| indices(&graph[graph.home(value)].rows(granule));
        match work {
            Work::CopyIn(value, granule) => {
                let (rows, mut elements) = (granule_rows(value, granule), self.take(value)?);
                self.statistics.bytes_copied_in += 8 * rows.len() as u64;
                elements[rows.clone()].copy_from_slice(&self.given(value)[rows]);
                *self.memory.elements_mut(value) = elements;
            }
            Work::CopyOut(value, granule) => {
                let rows = granule_rows(value, granule);
                let mut elements = self.copied_out.remove(&value).map_or_else(|| self.zeros(value), Ok)?;
                self.statistics.bytes_copied_out += 8 * rows.len() as u64;
                elements[rows.clone()].copy_from_slice(&self.memory.elements(value)[rows]);
                self.copied_out.insert(value, elements);
            }
            Work::Scalars(task) => {
                let planner::Work::Scalars(steps) = &graph.plan[task].work else {
                    unreachable!("the task has scalars")
                };
                steps.iter().for_each(|&step| self.run_scalar(step));
            }
            Work::Chunk(task, chunk) => self.run_chunk(graph.pass(task), chunk)?,
            Work::Merge(task) => self.merge(graph.pass(task))?,
            Work::Bases(task, chunk) => self.add_bases(graph.pass(task), chunk)?,
            Work::Fence(_) => {}
        }
        Ok(())
    }

    /// An input or a literal, in the host's memory.
    pub(super) fn given(&self, value: ValueId) -> &'a [f64] {
        let program = &self.graph.plan.program;
        match program[value].operation {
            Operation::Input(input) => &self.job.inputs[&input],
            Operation::Column(index) => &program.columns[index as usize],
            other => unreachable!("the host does not hold {other:?}"),
        }
    }

    fn failure(&self, (step, fault): (ValueId, Fault)) -> Failure {
        self.job.failure(self.graph.plan.program[step].node, fault)
    }

    fn zeros(&self, value: ValueId) -> Result<Vec<f64>, Failure> {
        zeros(self.graph.plan.program.length(value)).map_err(|refusal| self.failure((value, refusal.into())))
    }

    /// The elements of the value's buffer, to be put back once they are written.
    pub(super) fn take(&mut self, value: ValueId) -> Result<Vec<f64>, Failure> {
        let elements = std::mem::take(self.memory.elements_mut(value));
        if elements.is_empty() { self.zeros(value) } else { Ok(elements) }
    }

    fn run_scalar(&mut self, step: ValueId) {
        let value = &self.graph.plan.program[step];
        let mut operands = [0.0; 3];
        for (number, &operand) in operands.iter_mut().zip(value.operands.iter()) {
            *number = self.memory.elements(operand)[0];
        }
        self.memory.elements_mut(step)[0] =
            if let Operation::Map(op) = value.operation { op.apply(operands) } else { operands[0] };
    }

    /// Lends `write` these rows of each target, and no rows in the place of a `None`.
    fn with_targets(
        &mut self,
        targets: impl Iterator<Item = Option<ValueId>>,
        rows: Range<u64>,
        write: impl FnOnce(&mut Self, &mut [&mut [f64]]),
    ) -> Result<(), Failure> {
        let mut columns = SmallVec::<[_; 4]>::new();
        for target in targets {
            columns.push((target, target.map_or(Ok(Vec::new()), |value| self.take(value))?));
        }
        let lent = columns.iter_mut().map(|(_, column)| column.get_mut(indices(&rows)).unwrap_or_default());
        write(self, &mut lent.collect::<SmallVec<[_; 4]>>());
        for (value, column) in columns.into_iter().filter_map(|(target, column)| Some((target?, column))) {
            *self.memory.elements_mut(value) = column;
        }
        Ok(())
    }

    fn run_chunk(&mut self, chunks: &Chunks, chunk: u32) -> Result<(), Failure> {
        let (code, own) = (&chunks.code, chunks.partial_of(chunk) as usize);
        let mut completed = chunks
            .partials
            .map(|buffer| std::mem::take(&mut self.memory[buffer].partials[own]))
            .unwrap_or_default();
        let targets = code.destinations.iter().copied().map(Some);
        self.with_targets(targets, chunks.rows(chunk), |Self { memory, registers, .. }, targets| {
            let sources: SmallVec<[_; 8]> =
                code.sources.iter().map(|&value| View::whole(memory.elements(value))).collect();
            code.run(chunks.rows(chunk), &sources, targets, registers, &mut completed.partials);
        })?;
        completed.turn = self.turn;
        if let Some(buffer) = chunks.partials {
            self.memory[buffer].partials[own] = completed;
        }
        Ok(())
    }

    fn merge(&mut self, chunks: &Chunks) -> Result<(), Failure> {
        let (code, buffer) = (&chunks.code, chunks.partials.expect("a pass that merges has partials"));
        for (chunk, completed) in (0..).zip(&mut self.memory[buffer].partials) {
            let rows = if code.is_serial { 0..code.rows } else { chunks.rows(chunk) };
            code.merge(rows, &mut completed.partials, &mut self.totals);
        }
        if let Some(fault) = self.totals.fault {
            return Err(self.failure(fault));
        }
        for (result, &value) in code.results.iter().enumerate() {
            let mut out = self.take(value)?;
            match self.graph.plan.program[value].operation {
                Operation::Reduce(kernel) if atomics::combines(kernel) => {
                    atomics::combine(
                        kernel,
                        chunks,
                        &self.memory[buffer].partials,
                        result,
                        &mut self.random,
                        &mut out,
                    );
                }
                _ => code.finish(result, &mut self.totals, &mut out).map_err(|fault| self.failure(fault))?,
            }
            *self.memory.elements_mut(value) = out;
        }
        Ok(())
    }

    fn add_bases(&mut self, chunks: &Chunks, chunk: u32) -> Result<(), Failure> {
        let buffer = chunks.partials.expect("a scan has partials");
        // The other targets may be freed or reused by now, so they are not lent.
        let is_scan =
            |value: ValueId| matches!(self.graph.plan.program[value].operation, Operation::Reduce(_));
        let scans: SmallVec<[_; 4]> =
            chunks.code.destinations.iter().map(|&value| is_scan(value).then_some(value)).collect();
        self.with_targets(scans.into_iter(), chunks.rows(chunk), |simulator, targets| {
            let bases = &simulator.memory[buffer].partials[chunk as usize].partials;
            chunks.code.add_bases(chunks.rows(chunk), bases, targets);
        })
    }
}

fn indices(rows: &Range<u64>) -> Range<usize> {
    rows.start as usize..rows.end as usize
}

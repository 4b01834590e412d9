//! The oracle: the language's definitions as plain serial loops. Every other target is tested against it.
//!
//! It adds from left to right, whatever kernel the checker chose. It uses no plan.

use lanekeeper_analysis::graph::Extreme;
use lanekeeper_analysis::program::{LoopId, Operation, ValueId};
use lanekeeper_analysis::scalar::{self, LARGEST_WHOLE, canonical_bits, is_whole};
use lanekeeper_analysis::{Family, Kernel};

use crate::control::Control;
use crate::data::Column;
use crate::failure::{Failure, Fault, as_index};
use crate::generators::Generated;
use crate::job::{Job, Output};
use crate::memory;
use crate::true_sum::{LongSum, TrueSum};

/// How to add a column, run along it, or total its groups. It must leave its result in the last argument.
pub type Adding = fn(Kernel, &[f64], &[usize], &mut [f64]);
/// The same, where it may keep notes.
type AnyAdding<'a> = &'a dyn Fn(Kernel, &[f64], &[usize], &mut [f64]);

pub fn run(job: &Job, control: &Control) -> Result<Vec<Output>, Failure> {
    run_adding(job, control, in_order)
}

/// The oracle with another way to add. Tests give it plain models of the pinned kernels.
pub fn run_adding(job: &Job, control: &Control, adding: Adding) -> Result<Vec<Output>, Failure> {
    run_with(job, control, &adding)
}

pub(crate) fn run_with(job: &Job, control: &Control, adding: AnyAdding) -> Result<Vec<Output>, Failure> {
    let program = &job.program;
    // A value is computed once, or once a tick of the innermost loop that it depends on.
    let (mut once, mut each_tick) = (Vec::new(), vec![Vec::new(); program.loops.len()]);
    for (value, scope) in program.ids().zip(program.outermost_scopes()) {
        scope.map_or(&mut once, |id| &mut each_tick[id.index()]).push(value);
    }
    let mut oracle = Oracle {
        job,
        control,
        adding,
        each_tick: &each_tick,
        columns: vec![None; program.values.len()],
        loops: vec![(0, Vec::new()); program.loops.len()],
    };
    control.expect(once.len() as u64);
    for value in once {
        oracle.compute(value)?;
        control.advance(1)?;
    }
    Ok(job.outputs(program.outputs.iter().map(|output| oracle.column(output.value).clone())))
}

struct Oracle<'a> {
    job: &'a Job,
    control: &'a Control,
    adding: AnyAdding<'a>,
    each_tick: &'a [Vec<ValueId>],
    columns: Vec<Option<Column>>,
    /// Each loop's tick and carries.
    loops: Vec<(u32, Vec<Column>)>,
}

/// Element `row`, where a scalar spreads over every row.
fn at(column: &[f64], row: usize) -> f64 {
    column[if column.len() == 1 { 0 } else { row }]
}

impl Oracle<'_> {
    fn column(&self, value: ValueId) -> &Column {
        self.columns[value.index()].as_ref().expect("operands come before their readers")
    }

    fn compute(&mut self, id: ValueId) -> Result<(), Failure> {
        let value = self.job.program[id];
        self.columns[id.index()] = Some(match value.operation {
            Operation::Loop(id) => return stacker::maybe_grow(64 << 10, 1 << 20, || self.iterate(id)),
            Operation::Input(input) => self.job.inputs[&input].clone(),
            Operation::Carry(id, field) | Operation::Last(id, field) => {
                self.loops[id.index()].1[field as usize].clone()
            }
            _ => self.elements(id).map_err(|fault| self.job.failure(value.node, fault))?.into(),
        });
        Ok(())
    }

    fn iterate(&mut self, id: LoopId) -> Result<(), Failure> {
        let of_loop = &self.job.program[id];
        let holds =
            |oracle: &Self, test: Option<ValueId>| test.is_some_and(|test| oracle.column(test)[0] != 0.0);
        self.loops[id.index()].1 =
            of_loop.carries.iter().map(|carry| self.column(carry.seed).clone()).collect();
        let mut stopped = holds(self, of_loop.stopped);
        for tick in of_loop.ticks.clone() {
            if stopped {
                break;
            }
            self.loops[id.index()].0 = tick;
            self.each_tick[id.index()].iter().try_for_each(|&value| self.compute(value))?;
            self.loops[id.index()].1 =
                of_loop.carries.iter().map(|carry| self.column(carry.next).clone()).collect();
            stopped = holds(self, of_loop.until);
            self.control.advance(0)?;
        }
        Ok(())
    }

    fn elements(&self, id: ValueId) -> Result<Vec<f64>, Fault> {
        let (program, value) = (&self.job.program, self.job.program[id]);
        let operand =
            |index: usize| value.operands.get(index).map_or(&[0.0][..], |&operand| self.column(operand));
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let mut out = memory::zeros(program.length(id))?;
        match value.operation {
            Operation::Constant(bits) => out[0] = f64::from_bits(bits),
            Operation::Column(index) => out.copy_from_slice(&program.columns[index as usize]),
            Operation::Tick(id) => out[0] = self.loops[id.index()].0.into(),
            Operation::Generate(generator) => {
                Generated::new(generator, out.len() as u64, a[0], self.job.world)?.fill(0, &mut out)
            }
            Operation::Map(op) => {
                for (row, out) in out.iter_mut().enumerate() {
                    *out = op.apply([at(a, row), at(b, row), at(c, row)]);
                }
            }
            Operation::Extreme(extreme) => out[0] = extreme_of(extreme, a),
            Operation::Gather => {
                for (row, out) in out.iter_mut().enumerate() {
                    *out = match as_index(b[row], a.len()) {
                        Some(index) => a[index],
                        None if value.operands.len() == 3 => c[0],
                        None => {
                            return Err(Fault::BadIndex {
                                row: row as u64,
                                index: b[row],
                                length: a.len() as u64,
                            });
                        }
                    };
                }
            }
            Operation::Shift(by) => {
                let by = by.value().expect("the inputs are open");
                for (row, out) in out.iter_mut().enumerate() {
                    *out = as_index(row as f64 + by, a.len()).map_or(b[0], |index| a[index]);
                }
            }
            Operation::Reduce(Kernel::FoldInteger) => out[0] = integer_sum(a)?,
            Operation::Reduce(Kernel::FoldRounded) => {
                let mut sum = LongSum::default();
                a.iter().for_each(|&element| sum.add(element));
                out[0] = sum.rounded();
            }
            Operation::Reduce(kernel) if kernel.family() == Family::Keyed => {
                self.keyed(kernel, a, b, &mut out)?
            }
            Operation::Reduce(kernel) => (self.adding)(kernel, a, &[], &mut out),
            other => unreachable!("{other:?} has no elements to work out once the inputs are open"),
        }
        Ok(out)
    }

    fn keyed(&self, kernel: Kernel, column: &[f64], keys: &[f64], totals: &mut [f64]) -> Result<(), Fault> {
        let (rows, groups) = (column.len().max(keys.len()), totals.len());
        let group = |row| {
            as_index(at(keys, row), groups).ok_or(Fault::BadKey {
                row: row as u64,
                key: at(keys, row),
                groups: groups as u64,
            })
        };
        let keys: Vec<_> = (0..rows).map(group).collect::<Result<_, _>>()?;
        if kernel != Kernel::KeyedRounded {
            (self.adding)(kernel, column, &keys, totals);
            return Ok(());
        }
        let mut sums = TrueSum::table(groups)?;
        keys.iter().enumerate().for_each(|(row, &key)| sums[key].add(at(column, row)));
        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total = sum.rounded());
        Ok(())
    }
}

fn in_order(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) {
    match kernel.family() {
        Family::Fold => column.iter().for_each(|element| out[0] += element),
        Family::Keyed => keys.iter().enumerate().for_each(|(row, &key)| out[key] += at(column, row)),
        Family::Scan => {
            let mut running = 0.0;
            for (out, element) in out.iter_mut().zip(column) {
                running += element;
                *out = running;
            }
        }
    }
}

fn integer_sum(column: &[f64]) -> Result<f64, Fault> {
    if let Some(row) = column.iter().position(|&element| !is_whole(element)) {
        return Err(Fault::NotWhole { row: row as u64, element: column[row] });
    }
    // Below 2^53 no addition rounds, and from there on the magnitudes cannot come back down.
    let (sum, magnitude) = column
        .iter()
        .fold((0.0, 0.0), |(sum, magnitude), element| (sum + element, magnitude + element.abs()));
    if magnitude < LARGEST_WHOLE { Ok(sum) } else { Err(Fault::IntegersTooLarge) }
}

fn extreme_of(extreme: Extreme, column: &[f64]) -> f64 {
    let pick = if matches!(extreme, Extreme::Min | Extreme::ArgMin) { scalar::min } else { scalar::max };
    let best = column.iter().copied().fold(column[0], pick);
    match extreme {
        Extreme::Min | Extreme::Max => best,
        Extreme::ArgMin | Extreme::ArgMax => {
            column.iter().take_while(|&&element| canonical_bits(element) != canonical_bits(best)).count()
                as f64
        }
    }
}

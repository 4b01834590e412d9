//! The definition of each operation: its length, and its elements.

use lanekeeper_base::number::{LARGEST_WHOLE, canonical_bits, is_whole};
use lanekeeper_data::{Column, memory};
use lanekeeper_lattice::operation::{Extreme, Generator, Op};
use lanekeeper_lattice::{Family, Kernel, scalar};
use lanekeeper_plan::program::Input;

use super::AnyAdding;
use crate::failure::{Fault, as_index};
use crate::generators::Generated;
use crate::job::Job;
use crate::true_sum::{LongSum, TrueSum};

/// As much of a node as the result needs.
#[derive(Clone)]
pub(super) enum Value {
    Nothing,
    Length(u64),
    Column(Column),
}

impl Value {
    fn length(&self) -> u64 {
        match self {
            Self::Nothing => unreachable!("a length that is needed has been worked out"),
            Self::Length(length) => *length,
            Self::Column(column) => column.len() as u64,
        }
    }

    pub(super) fn column(&self) -> &Column {
        match self {
            Self::Nothing | Self::Length(_) => unreachable!("elements that are needed have been computed"),
            Self::Column(column) => column,
        }
    }
}

/// A node that is no part of a loop's own state, with the present values of its operands.
pub(super) struct Operation<'a> {
    pub(super) job: &'a Job,
    pub(super) op: Op,
    pub(super) operands: [Option<&'a Value>; 3],
    pub(super) adding: AnyAdding<'a>,
}

/// Element `row`, where a scalar is broadcast over every row.
fn at(column: &[f64], row: usize) -> f64 {
    column[if column.len() == 1 { 0 } else { row }]
}

impl Operation<'_> {
    fn operand(&self, index: usize) -> &Value {
        self.operands[index].expect("the checker counted the operands")
    }

    /// An operand's elements. One that the operation does not have reads as the scalar 0.
    fn elements(&self, index: usize) -> &[f64] {
        self.operands[index].map_or(&[0.0], |operand| operand.column())
    }

    fn input(&self, input: Input) -> &Column {
        &self.job.inputs[&input]
    }

    fn literal(&self, index: u32) -> &[f64] {
        &self.job.entry.checked.graph.columns[index as usize]
    }

    pub(super) fn length(&self) -> u64 {
        match self.op {
            Op::Constant(_) | Op::LiteralSize(_) | Op::Extreme(_) | Op::Len | Op::Groups => 1,
            Op::Column(index) => self.literal(index).len() as u64,
            Op::Parameter(slot) => self.input(Input::Parameter(slot)).len() as u64,
            Op::FileSource(index) => self.input(Input::File(index)).len() as u64,
            Op::CountedSource | Op::Generate(_) => self.elements(0)[0] as u64,
            Op::Map(_) => self.operands.iter().flatten().map(|operand| operand.length()).fold(1, u64::max),
            Op::Reduce { kernel, .. } => match kernel.family() {
                Family::Fold => 1,
                Family::Scan => self.operand(0).length(),
                Family::Keyed => self.elements(2)[0] as u64,
            },
            Op::Gather => self.operand(1).length(),
            Op::Shift | Op::Demand(_) | Op::Opaque => self.operand(0).length(),
            Op::Unknown => unreachable!("a job has no broken code"),
            Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
        }
    }

    pub(super) fn column(&self) -> Result<Column, Fault> {
        let zeros = || memory::zeros(self.length());
        let elements = match self.op {
            Op::Parameter(slot) => return Ok(self.input(Input::Parameter(slot)).clone()),
            Op::FileSource(index) => return Ok(self.input(Input::File(index)).clone()),
            Op::Demand(_) | Op::Opaque => return Ok(self.operand(0).column().clone()),
            Op::Constant(bits) | Op::LiteralSize(bits) => vec![f64::from_bits(bits)],
            Op::Column(index) => self.literal(index).to_vec(),
            Op::Len => vec![self.operand(0).length() as f64],
            Op::Groups => {
                let labels = self.operand(0).column().key_texts().expect("the job checked that it is a key");
                vec![labels.len() as f64]
            }
            Op::CountedSource => self.generate(Generator::World, zeros()?)?,
            Op::Generate(generator) => self.generate(generator, zeros()?)?,
            Op::Map(op) => {
                let [a, b, c] = [0, 1, 2].map(|index| self.elements(index));
                let mut out = zeros()?;
                for (row, out) in out.iter_mut().enumerate() {
                    *out = op.apply([at(a, row), at(b, row), at(c, row)]);
                }
                out
            }
            Op::Reduce { kernel, .. } => self.reduce(kernel, zeros()?)?,
            Op::Extreme(extreme) => vec![extreme_of(extreme, self.elements(0))],
            Op::Gather => self.gather(zeros()?)?,
            Op::Shift => {
                let [column, by, fill] = [0, 1, 2].map(|index| self.elements(index));
                let mut out = zeros()?;
                for (row, out) in out.iter_mut().enumerate() {
                    *out = as_index(row as f64 + by[0], column.len()).map_or(fill[0], |index| column[index]);
                }
                out
            }
            Op::Unknown => unreachable!("a job has no broken code"),
            Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
        };
        Ok(elements.into())
    }

    fn generate(&self, generator: Generator, mut out: Vec<f64>) -> Result<Vec<f64>, Fault> {
        let stream = self.elements(1)[0];
        Generated::new(generator, out.len() as u64, stream, self.job.world)?.fill(0, &mut out);
        Ok(out)
    }

    fn gather(&self, mut out: Vec<f64>) -> Result<Vec<f64>, Fault> {
        let column = self.elements(0);
        let fill = self.operands[2].map(|fill| fill.column()[0]);
        for (row, &index) in self.elements(1).iter().enumerate() {
            let found = as_index(index, column.len()).map(|index| column[index]);
            out[row] = found.or(fill).ok_or(Fault::BadIndex {
                row: row as u64,
                index,
                length: column.len() as u64,
            })?;
        }
        Ok(out)
    }

    fn reduce(&self, kernel: Kernel, mut out: Vec<f64>) -> Result<Vec<f64>, Fault> {
        let column = self.elements(0);
        if kernel == Kernel::FoldInteger {
            out[0] = integer_sum(column)?;
        } else if kernel == Kernel::FoldRounded {
            let mut sum = LongSum::default();
            for &element in column {
                sum.add(element);
            }
            out[0] = sum.rounded();
        } else if kernel.family() == Family::Keyed {
            self.keyed(kernel, column, self.elements(1), &mut out)?;
        } else {
            (self.adding)(kernel, column, &[], &mut out);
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

pub(super) fn in_order(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) {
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

//! The definition of each operation: its length, and its elements.

use lanekeeper_base::number::{LARGEST_WHOLE, canonical_bits, is_whole};
use lanekeeper_data::{Column, memory};
use lanekeeper_lattice::graph::Node;
use lanekeeper_lattice::operation::{Extreme, Generator, Op, Role};
use lanekeeper_lattice::scalar::{self, Elementwise};
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::program::Input;

use super::AnyAdding;
use crate::failure::{Fault, as_index};
use crate::generators::Generated;
use crate::job::Job;
use crate::true_sum::{LongSum, TrueSum};

/// What the oracle has computed of a node, which is only as much as the result needs.
#[derive(Clone)]
pub(super) enum Computed {
    Nothing,
    Length(u64),
    Column(Column),
}

impl Computed {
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

/// A node that is no part of a loop's own state, with all that computing it takes.
pub(super) struct Computation<'a> {
    pub(super) job: &'a Job,
    pub(super) node: &'a Node,
    /// The present value of every node of the graph.
    pub(super) values: &'a [Computed],
    pub(super) adding: AnyAdding<'a>,
}

/// Element `row`, where a scalar is broadcast over every row.
fn at(column: &[f64], row: usize) -> f64 {
    column[if column.len() == 1 { 0 } else { row }]
}

impl Computation<'_> {
    fn operand(&self, role: Role) -> &Computed {
        &self.values[self.node.operand(role).index()]
    }

    fn elements(&self, role: Role) -> &[f64] {
        self.operand(role).column()
    }

    fn scalar(&self, role: Role) -> f64 {
        self.elements(role)[0]
    }

    fn optional_scalar(&self, role: Role) -> Option<f64> {
        self.node.optional_operand(role).map(|operand| self.values[operand.index()].column()[0])
    }

    /// Every operand, in the order of an elementwise operation's arguments.
    fn operands(&self) -> impl Iterator<Item = &Computed> {
        self.node.operands.iter().map(|operand| &self.values[operand.index()])
    }

    fn input(&self, input: Input) -> &Column {
        &self.job.inputs[&input]
    }

    fn literal(&self, index: u32) -> &[f64] {
        &self.job.entry.checked.graph.columns[index as usize]
    }

    pub(super) fn length(&self) -> u64 {
        match self.node.op {
            Op::Constant(_) | Op::LiteralSize(_) | Op::Extreme(_) | Op::Len | Op::Groups => 1,
            Op::Column(index) => self.literal(index).len() as u64,
            Op::Parameter(slot) => self.input(Input::Parameter(slot)).len() as u64,
            Op::FileSource(index) => self.input(Input::File(index)).len() as u64,
            Op::CountedSource | Op::Generate(_) => self.scalar(Role::Count) as u64,
            Op::Map(_) => self.operands().map(Computed::length).fold(1, u64::max),
            Op::Reduce { kernel, .. } => match kernel.family() {
                Family::Fold => 1,
                Family::Scan => self.operand(Role::Data).length(),
                Family::Keyed => self.scalar(Role::Groups) as u64,
            },
            Op::Gather => self.operand(Role::Index).length(),
            Op::Shift | Op::Demand(_) | Op::Opaque => self.operand(Role::Data).length(),
            Op::Unknown => unreachable!("a job has no broken code"),
            Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
            _ => todo!(),
        }
    }

    pub(super) fn column(&self) -> Result<Column, Fault> {
        let zeros = || memory::zeros(self.length());
        let elements = match self.node.op {
            Op::Parameter(slot) => return Ok(self.input(Input::Parameter(slot)).clone()),
            Op::FileSource(index) => return Ok(self.input(Input::File(index)).clone()),
            Op::Demand(_) | Op::Opaque => return Ok(self.operand(Role::Data).column().clone()),
            Op::Constant(bits) | Op::LiteralSize(bits) => vec![f64::from_bits(bits)],
            Op::Column(index) => self.literal(index).to_vec(),
            Op::Len => vec![self.operand(Role::Data).length() as f64],
            Op::Groups => {
                let labels =
                    self.operand(Role::Data).column().key_texts().expect("the job checked that it is a key");
                vec![labels.len() as f64]
            }
            Op::CountedSource => self.generate(Generator::World, zeros()?)?,
            Op::Generate(generator) => self.generate(generator, zeros()?)?,
            Op::Map(op) => self.map(op, zeros()?),
            Op::Reduce { kernel, .. } => self.reduce(kernel, zeros()?)?,
            Op::Extreme(extreme) => vec![extreme_of(extreme, self.elements(Role::Data))],
            Op::Gather => self.gather(zeros()?)?,
            Op::Shift => self.shift(zeros()?),
            Op::Unknown => unreachable!("a job has no broken code"),
            Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
            _ => todo!(),
        };
        Ok(elements.into())
    }

    fn map(&self, op: Elementwise, mut out: Vec<f64>) -> Vec<f64> {
        // The scalar rule takes three arguments, and ignores those that its operation does not have.
        let mut arguments: [&[f64]; 3] = [&[0.0]; 3];
        for (argument, operand) in arguments.iter_mut().zip(self.operands()) {
            *argument = operand.column();
        }
        let [first, second, third] = arguments;
        for (row, out) in out.iter_mut().enumerate() {
            *out = op.apply([at(first, row), at(second, row), at(third, row)]);
        }
        out
    }

    fn shift(&self, mut out: Vec<f64>) -> Vec<f64> {
        let column = self.elements(Role::Data);
        let offset = self.scalar(Role::Offset);
        let fill = self.optional_scalar(Role::Fill).unwrap_or(0.0);
        for (row, out) in out.iter_mut().enumerate() {
            *out = as_index(row as f64 + offset, column.len()).map_or(fill, |index| column[index]);
        }
        out
    }

    fn generate(&self, generator: Generator, mut out: Vec<f64>) -> Result<Vec<f64>, Fault> {
        let stream = self.optional_scalar(Role::Stream).unwrap_or(0.0);
        Generated::new(generator, out.len() as u64, stream, self.job.world)?.fill(0, &mut out);
        Ok(out)
    }

    fn gather(&self, mut out: Vec<f64>) -> Result<Vec<f64>, Fault> {
        let column = self.elements(Role::Data);
        let fill = self.optional_scalar(Role::Fill);
        for (row, &index) in self.elements(Role::Index).iter().enumerate() {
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
        let column = self.elements(Role::Data);
        match kernel {
            Kernel::FoldInteger => out[0] = integer_sum(column)?,
            Kernel::FoldRounded => {
                let mut sum = LongSum::default();
                for &element in column {
                    sum.add(element);
                }
                out[0] = sum.rounded();
            }
            Kernel::FoldStrict
            | Kernel::FoldReplay
            | Kernel::FoldFree
            | Kernel::FoldTree
            | Kernel::ScanStrict
            | Kernel::ScanReplay
            | Kernel::ScanFree => (self.adding)(kernel, column, &[], &mut out),
            Kernel::KeyedStrict | Kernel::KeyedReplay | Kernel::KeyedFree => {
                let groups = self.group_of_each_row(out.len())?;
                (self.adding)(kernel, column, &groups, &mut out);
            }
            Kernel::KeyedRounded => {
                let groups = self.group_of_each_row(out.len())?;
                let mut sums = TrueSum::table(out.len())?;
                for (row, &group) in groups.iter().enumerate() {
                    sums[group].add(at(column, row));
                }
                for (total, sum) in out.iter_mut().zip(sums) {
                    *total = sum.rounded();
                }
            }
        }
        Ok(out)
    }

    /// The keys of a keyed reduction as indices, with a scalar key broadcast over every row.
    fn group_of_each_row(&self, group_count: usize) -> Result<Vec<usize>, Fault> {
        let keys = self.elements(Role::Key);
        let rows = self.elements(Role::Data).len().max(keys.len());
        let mut groups = Vec::new();
        for row in 0..rows {
            let key = at(keys, row);
            let Some(group) = as_index(key, group_count) else {
                return Err(Fault::BadKey { row: row as u64, key, groups: group_count as u64 });
            };
            groups.push(group);
        }
        Ok(groups)
    }
}

/// Adds from left to right, whatever order the kernel has on other targets.
pub(super) fn in_order(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) {
    match kernel.family() {
        Family::Fold => {
            for element in column {
                out[0] += element;
            }
        }
        Family::Keyed => {
            for (row, &key) in keys.iter().enumerate() {
                out[key] += at(column, row);
            }
        }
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
    let mut sum = 0.0;
    let mut magnitudes = 0.0;
    for element in column {
        sum += element;
        magnitudes += element.abs();
    }
    // Below 2^53 no addition rounds, and from there on the magnitudes cannot come back down.
    if magnitudes < LARGEST_WHOLE { Ok(sum) } else { Err(Fault::IntegersTooLarge) }
}

fn extreme_of(extreme: Extreme, column: &[f64]) -> f64 {
    let least = || column.iter().copied().fold(column[0], scalar::min);
    let greatest = || column.iter().copied().fold(column[0], scalar::max);
    match extreme {
        Extreme::Min => least(),
        Extreme::Max => greatest(),
        Extreme::ArgMin => first_row_of(least(), column),
        Extreme::ArgMax => first_row_of(greatest(), column),
    }
}

/// Bits are compared, so that a NaN is found and the two zeros are told apart.
fn first_row_of(wanted: f64, column: &[f64]) -> f64 {
    let row = column.iter().position(|&element| canonical_bits(element) == canonical_bits(wanted));
    row.expect("an extreme is one of the elements") as f64
}

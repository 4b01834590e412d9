//! The definition of each operation's elements.

use lanekeeper_data::{Column, memory};
use lanekeeper_lattice::operation::{Arrangement, Generator, Op, Role, Statistic};
use lanekeeper_lattice::scalar::Elementwise;

use super::computed::{Computation, Grid};
use super::{algebra, reductions, shapes};
use crate::failure::{Fault, as_index};
use crate::generators::Generated;

pub(super) fn elements(of: &Computation) -> Result<Column, Fault> {
    let scalar = |number: f64| Ok(Column::from(vec![number]));
    match of.node.op {
        Op::Parameter(_) | Op::FileSource(_) | Op::Labels(_) => {
            Ok(of.job.inputs[&of.input_of(of.id)].clone())
        }
        Op::Demand(_) | Op::Opaque => Ok(of.operand(Role::Data).elements().clone()),
        Op::Constant(bits) | Op::LiteralSize(bits) => scalar(f64::from_bits(bits)),
        Op::Column(index) => Ok(of.literal(index).to_vec().into()),
        Op::Len => scalar(of.operand(Role::Data).rows() as f64),
        // An operand that is itself a common length has one row, and the other is a field.
        Op::CommonLen => scalar(of.operands().map(|operand| operand.rows()).fold(1, u64::max) as f64),
        Op::Width => scalar(of.operand(Role::Data).width() as f64),
        Op::Groups => {
            let key = of.job.opened(of.input_of(of.node.operand(Role::Data)));
            scalar(key.groups.expect("the job checked that it is a key") as f64)
        }
        Op::CountedSource => generate(of, Generator::World),
        Op::Generate(generator) => generate(of, generator),
        Op::Map(op) => map(of, op),
        Op::Reduce { kernel, .. } => {
            each_column(of, |column, out| reductions::reduce(of, kernel, column, out))
        }
        Op::Extreme(extreme) => {
            each_column(of, |column, out| reductions::statistic(of, Statistic::Extreme(extreme), column, out))
        }
        Op::Statistic(statistic, _) => {
            each_column(of, |column, out| reductions::statistic(of, statistic, column, out))
        }
        Op::Sort => sort(of, |column, row| column[row]),
        Op::ArgSort => sort(of, |_, row| row as f64),
        Op::Gather => gather(of),
        Op::Shift => moved(of, |row, column| (row as f64 + of.scalar(Role::Offset), column)),
        Op::Arrange(arrangement) => arrange(of, arrangement),
        Op::Product { kernel, .. } => each_element(of, |row, column| algebra::dot(of, kernel, row, column)),
        Op::Solve => {
            let right = of.grid(Role::Right);
            Ok(Column::from(algebra::solve(of.grid(Role::Left), right)?).with_width(right.width))
        }
        Op::History(_) => {
            let history = of.histories[&of.node.operand(Role::Data)].clone();
            Ok(Column::from(history).with_width(shapes::width(of) as usize))
        }
        Op::Unknown => unreachable!("a job has no broken code"),
        Op::Recurrence(_) | Op::Tick(_) => unreachable!("a loop sets its own carries and tick"),
    }
}

fn zeros(of: &Computation) -> Result<Vec<f64>, Fault> {
    Ok(memory::zeros(shapes::rows(of).saturating_mul(shapes::width(of)))?)
}

/// The result whose element in each row and column is what `element` gives.
fn each_element(of: &Computation, element: impl Fn(usize, usize) -> f64) -> Result<Column, Fault> {
    let width = shapes::width(of) as usize;
    let mut out = zeros(of)?;
    for (row, elements) in out.chunks_mut(width).enumerate() {
        for (column, out) in elements.iter_mut().enumerate() {
            *out = element(row, column);
        }
    }
    Ok(Column::from(out).with_width(width))
}

/// The result whose columns `fill` writes one by one, each into zeros.
fn each_column(
    of: &Computation,
    fill: impl Fn(usize, &mut [f64]) -> Result<(), Fault>,
) -> Result<Column, Fault> {
    let width = shapes::width(of) as usize;
    let mut out = zeros(of)?;
    if width == 1 {
        fill(0, &mut out)?;
        return Ok(out.into());
    }
    for column in 0..width {
        let mut elements = memory::zeros(shapes::rows(of))?;
        fill(column, &mut elements)?;
        for (row, element) in elements.into_iter().enumerate() {
            out[row * width + column] = element;
        }
    }
    Ok(Column::from(out).with_width(width))
}

fn map(of: &Computation, op: Elementwise) -> Result<Column, Fault> {
    // The scalar rule takes three arguments, and ignores those that its operation does not have.
    let mut arguments = [Grid::ZERO; 3];
    for (argument, operand) in arguments.iter_mut().zip(of.operands()) {
        *argument = operand.grid();
    }
    let [first, second, third] = arguments;
    each_element(of, |row, column| {
        op.apply([first.at(row, column), second.at(row, column), third.at(row, column)])
    })
}

fn generate(of: &Computation, generator: Generator) -> Result<Column, Fault> {
    let stream = of.optional_scalar(Role::Stream).unwrap_or(0.0);
    let mut out = zeros(of)?;
    Generated::new(generator, out.len() as u64, stream, of.job.world)?.fill(0, &mut out);
    Ok(out.into())
}

/// Takes each element from the row and column of the data that `place` gives, or the fill if there is no such row.
fn moved(of: &Computation, place: impl Fn(usize, usize) -> (f64, usize)) -> Result<Column, Fault> {
    let data = of.grid(Role::Data);
    let fill = of.optional_scalar(Role::Fill).unwrap_or(f64::NAN);
    each_element(of, |row, column| {
        let (row, column) = place(row, column);
        as_index(row, data.rows).map_or(fill, |row| data.at(row, column))
    })
}

fn gather(of: &Computation) -> Result<Column, Fault> {
    let indices = of.grid(Role::Index).elements;
    let length = of.operand(Role::Data).rows();
    if of.optional_operand(Role::Fill).is_none()
        && let Some(row) = indices.iter().position(|&index| as_index(index, length as usize).is_none())
    {
        return Err(Fault::BadIndex { row: row as u64, index: indices[row], length });
    }
    moved(of, |row, column| (indices[row], column))
}

fn arrange(of: &Computation, arrangement: Arrangement) -> Result<Column, Fault> {
    let width = shapes::width(of) as usize;
    match arrangement {
        Arrangement::Transpose => moved(of, |row, column| (column as f64, row)),
        Arrangement::Reshape => Ok(of.operand(Role::Data).elements().clone().with_width(width)),
        Arrangement::Windows => moved(of, |row, column| ((row + column + 1) as f64 - width as f64, 0)),
        Arrangement::Beside => {
            let left = of.grid(Role::Left);
            let right = of.grid(Role::Right);
            each_element(of, |row, column| match column.checked_sub(left.width) {
                Some(column) => right.at(row, column),
                None => left.at(row, column),
            })
        }
    }
}

/// For each column, writes what `pick` makes of its rows in ascending order.
fn sort(of: &Computation, pick: fn(&[f64], usize) -> f64) -> Result<Column, Fault> {
    each_column(of, |column, out| {
        let elements = of.grid(Role::Data).column(column);
        let mut rows: Vec<usize> = (0..elements.len()).collect();
        rows.sort_by(|&left, &right| reductions::ascending(elements[left], elements[right]));
        for (out, row) in out.iter_mut().zip(rows) {
            *out = pick(&elements, row);
        }
        Ok(())
    })
}

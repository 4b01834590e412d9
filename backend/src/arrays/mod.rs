//! The array operations, written once for every target that runs a plan: products, reductions of each column,
//! order statistics, sorting and solving.
//!
//! No bit of a result depends on the threads or the SIMD width. A free kernel here groups as its `replay` one does.

mod aggregates;
mod arrange;
mod cost;
mod folds;
mod matrix;
mod panels;
mod product;
mod quantile;
mod reduce;
mod scans;
mod selected;
mod sharing;
mod solve;
mod sort;
mod sort_keys;
mod statistics;
mod tables;
#[cfg(test)]
mod tests;

use lanekeeper_base::control::Control;
use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, Length};

pub(crate) use self::cost::cost;
pub(crate) use self::matrix::Matrix;
use self::selected::Selected;
use crate::failure::Fault;
use crate::kernels::Lanes;
use crate::threads::Threads;

/// What an array operation may use.
#[derive(Clone, Copy)]
pub(crate) struct Resources<'a> {
    pub(crate) lanes: Lanes,
    pub(crate) threads: &'a Threads,
    /// Long work looks here now and then, and returns early once the run is stopped. The caller must look too,
    /// before it uses the result.
    pub(crate) control: &'a Control,
}

fn extent(length: Length) -> usize {
    length.known().expect("the inputs are open") as usize
}

/// Computes an array operation from all the elements of each operand, and writes all of `out`, row by row.
pub(crate) fn run(
    kind: ArrayKind,
    shapes: &ArrayShapes,
    operands: &[&[f64]],
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let optional = |role: Role| {
        let index = shapes.operands.iter().position(|&(other, _)| other == role)?;
        Some(Matrix::new(operands[index], shapes.operands[index].1))
    };
    let operand = |role: Role| optional(role).expect("the operation requires this operand");
    let scalar = |role: Role| optional(role).map(|matrix| matrix.at(0, 0));
    let rows = extent(shapes.domain.rows);
    let width = extent(shapes.domain.width);
    let selected = || Selected {
        rows,
        width,
        data: optional(Role::Data).map(|data| data.broadcast(rows, width)),
        mask: optional(Role::Mask).map(|mask| mask.broadcast(rows, width)),
        key: optional(Role::Key).map(|key| key.broadcast(rows, 1)),
        groups: shapes.groups.map_or(1, extent),
    };
    match kind {
        ArrayKind::Product(kernel) => {
            product::multiply(kernel, operand(Role::Left), operand(Role::Right), out, resources)
        }
        ArrayKind::Reduce(kernel) => reduce::each_column(kernel, selected(), out, resources),
        ArrayKind::Statistic(statistic, _) => {
            statistics::each_column(statistic, selected(), scalar(Role::Fraction), out, resources)
        }
        ArrayKind::Sort => sort::sort(operand(Role::Data), out, resources),
        ArrayKind::ArgSort => sort::argsort(operand(Role::Data), out, resources),
        ArrayKind::Solve => solve::solve(operand(Role::Left), operand(Role::Right), out, resources),
        ArrayKind::Beside => arrange::beside(operand(Role::Left), operand(Role::Right), out, resources),
        ArrayKind::Gather => {
            arrange::gather(operand(Role::Data), operand(Role::Index), scalar(Role::Fill), out, resources)
        }
    }
}

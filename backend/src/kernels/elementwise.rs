//! The steps that give one element a row.

use lanekeeper_lattice::scalar::Elementwise;

use super::View;
use super::simd::vectorized;
use crate::failure::{Fault, as_index};
use crate::generators::Generated;

/// Expands to one tight loop for an operation. If it has two operands, either may be a scalar, which is broadcast.
macro_rules! each_row {
    ($out:ident, $operands:ident, |$a:ident| $definition:expr) => {
        for (out, &$a) in $out.iter_mut().zip($operands[0]) {
            *out = $definition;
        }
    };
    ($out:ident, $operands:ident, |$a:ident, $b:ident| $definition:expr) => {
        match [$operands[0], $operands[1]] {
            [&[$a], column] => {
                for (out, &$b) in $out.iter_mut().zip(column) {
                    *out = $definition;
                }
            }
            [column, &[$b]] => {
                for (out, &$a) in $out.iter_mut().zip(column) {
                    *out = $definition;
                }
            }
            [first, second] => {
                for ((out, &$a), &$b) in $out.iter_mut().zip(first).zip(second) {
                    *out = $definition;
                }
            }
        }
    };
    ($out:ident, $operands:ident, |$a:ident, $b:ident, $c:ident| $definition:expr) => {
        for (((out, &$a), &$b), &$c) in $out.iter_mut().zip($operands[0]).zip($operands[1]).zip($operands[2])
        {
            *out = $definition;
        }
    };
}

macro_rules! define_map {
    ($($variant:ident $name:literal |$($operand:ident),+| $definition:expr;)*) => {
        vectorized! {
            pub(super) fn map<S>(_simd: S, op: Elementwise, operands: &[&[f64]; 3], out: &mut [f64]) {
                match op {
                    $(Elementwise::$variant => each_row!(out, operands, |$($operand),+| $definition),)*
                }
            }
        }
    };
}

lanekeeper_lattice::with_elementwise!(define_map);

vectorized! {
    pub(super) fn generate<S>(_simd: S, generated: &mut Generated, first: u64, out: &mut [f64]) {
        generated.fill(first, out);
    }
}

pub(super) fn gather(
    column: &[f64],
    indices: &[f64],
    fill: Option<f64>,
    first: u64,
    out: &mut [f64],
) -> Result<(), Fault> {
    for ((out, &index), row) in out.iter_mut().zip(indices).zip(first..) {
        *out = match (as_index(index, column.len()), fill) {
            (Some(index), _) => column[index],
            (None, Some(fill)) => fill,
            (None, None) => return Err(Fault::BadIndex { row, index, length: column.len() as u64 }),
        };
    }
    Ok(())
}

/// Copies consecutive rows of a column of this `length`, starting at row `from`. Rows that lie outside the
/// column give `fill`. Between them, the two views must have all the other rows that are read.
pub(super) fn shift(views: [View; 2], length: u64, from: i64, fill: f64, out: &mut [f64]) {
    let count = out.len() as i64;
    let offset_in_out = |row: i64| (row - from).clamp(0, count) as usize;
    out[..offset_in_out(0)].fill(fill);
    for view in views {
        let start = offset_in_out(view.first as i64);
        let end = offset_in_out(view.first as i64 + view.elements.len() as i64);
        if start < end {
            out[start..end].copy_from_slice(view.rows((from + start as i64) as u64, end - start));
        }
    }
    out[offset_in_out(length as i64)..].fill(fill);
}

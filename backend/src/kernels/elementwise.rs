//! The steps that give one element a row.

use lanekeeper_lattice::elementary;
use lanekeeper_lattice::scalar::Elementwise;

use super::indices::{INDEX_BATCH, as_indices};
use super::simd::{LINE, vectorized};
use super::simd_lane::SimdLane;
use super::{Lanes, View};
use crate::failure::Fault;
use crate::generators::Generated;

/// The elementary functions use a [`SimdLane`] only if a register has at least this many elements.
const MIN_SIMD_WIDTH: usize = 4;
/// Fewer rows than this are computed one by one, since most of a lane would be padding.
const MIN_SIMD_ROWS: usize = 8;

pub(super) fn map(lanes: Lanes, op: Elementwise, operands: &[&[f64]; 3], out: &mut [f64]) {
    if op.is_elementary() && out.len() >= MIN_SIMD_ROWS && lanes.count() >= MIN_SIMD_WIDTH {
        map_lanes(lanes, op, operands, out);
    } else {
        map_rows(lanes, op, operands, out);
    }
}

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
            fn map_rows<S>(_simd: S, op: Elementwise, operands: &[&[f64]; 3], out: &mut [f64]) {
                match op {
                    $(Elementwise::$variant => each_row!(out, operands, |$($operand),+| $definition),)*
                }
            }
        }
    };
}

lanekeeper_lattice::with_elementwise!(define_map);

/// Expands to a loop that applies an elementary function to lanes of this many registers. The function is called
/// in one place only, even for a ragged tail, so that the compiler inlines it.
macro_rules! each_lane {
    ($simd:ident, $out:ident, $function:ident($($operand:ident),+), registers: $registers:literal) => {{
        let length = SimdLane::<S, $registers>::LENGTH;
        for (index, out) in $out.chunks_mut(length).enumerate() {
            elementary::$function($(SimdLane::<S, $registers>::load($simd, $operand, index * length)),+).store(out);
        }
    }};
}

vectorized! {
    /// Applies an elementary function. Its branches keep the compiler from vectorizing a loop over rows.
    ///
    /// Only the shortest functions gain from several registers. The longest would no longer be inlined, and so
    /// would lose the wider instructions.
    fn map_lanes<S>(simd: S, op: Elementwise, operands: &[&[f64]; 3], out: &mut [f64]) {
        use Elementwise::*;
        // The constant condition spares compiling every function for the narrow instruction sets.
        if const { S::F64_LANES >= MIN_SIMD_WIDTH } {
            let [x, y, _] = *operands;
            match op {
                Exp => each_lane!(simd, out, exp(x), registers: 4),
                Log => each_lane!(simd, out, log(x), registers: 2),
                Sin => each_lane!(simd, out, sin(x), registers: 1),
                Cos => each_lane!(simd, out, cos(x), registers: 1),
                Tanh => each_lane!(simd, out, tanh(x), registers: 1),
                Expm1 => each_lane!(simd, out, expm1(x), registers: 1),
                Log1p => each_lane!(simd, out, log1p(x), registers: 1),
                Erf => each_lane!(simd, out, erf(x), registers: 1),
                Pow => each_lane!(simd, out, pow(x, y), registers: 1),
                Add | Subtract | Multiply | Divide | Negate | Less | LessEqual | Greater | GreaterEqual
                | Equal | NotEqual | And | Or | Not | Choose | Abs | IsNan | Sqrt | Floor | Ceil | Trunc | Round | Fma | Mod
                | Min | Max => unreachable!("{op:?} is not an elementary function"),
            }
        } else {
            unreachable!("narrow registers are mapped by rows");
        }
    }
}

vectorized! {
    pub(super) fn generate<S>(_simd: S, generated: &mut Generated, first: u64, out: &mut [f64]) {
        generated.fill(first, out);
    }
}

pub(super) fn gather(
    lanes: Lanes,
    column: &[f64],
    at: &[f64],
    fill: Option<f64>,
    first: u64,
    out: &mut [f64],
) -> Result<(), Fault> {
    let mut indices = [0; INDEX_BATCH];
    for (batch, (out, at)) in out.chunks_mut(INDEX_BATCH).zip(at.chunks(INDEX_BATCH)).enumerate() {
        as_indices(lanes, at, &mut indices);
        let picked = pick_while_in_bounds(column, &indices, out);
        for (offset, (out, &index)) in out.iter_mut().zip(&indices).enumerate().skip(picked) {
            *out = match (element_at(column, index), fill) {
                (Some(element), _) => element,
                (None, Some(fill)) => fill,
                (None, None) => {
                    let row = first + (batch * INDEX_BATCH + offset) as u64;
                    return Err(Fault::BadIndex { row, index: at[offset], length: column.len() as u64 });
                }
            };
        }
    }
    Ok(())
}

#[inline(always)]
fn element_at(column: &[f64], index: u64) -> Option<f64> {
    column.get(usize::try_from(index).ok()?).copied()
}

/// Does the usual part of a gather in an unrolled loop, and returns how many rows that was.
#[inline(always)]
fn pick_while_in_bounds(column: &[f64], indices: &[u64], out: &mut [f64]) -> usize {
    let mut picked = 0;
    for (out, indices) in out.as_chunks_mut::<LINE>().0.iter_mut().zip(indices.as_chunks::<LINE>().0) {
        for (out, &index) in out.iter_mut().zip(indices) {
            let Some(element) = element_at(column, index) else { return picked };
            *out = element;
        }
        picked += LINE;
    }
    picked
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

#[cfg(test)]
mod tests {
    use lanekeeper_base::number::canonical_bits;
    use lanekeeper_lattice::scalar::Elementwise;
    use lanekeeper_testing::arguments::{hard_arguments, hard_powers};

    use super::map;
    use crate::kernels::Simd;

    fn elementary_functions() -> impl Iterator<Item = Elementwise> {
        Elementwise::ALL.iter().copied().filter(|op| op.is_elementary())
    }

    /// Compares every instruction set with the scalar rule. An operand of one element is broadcast.
    fn assert_scalar_bits(op: Elementwise, x: &[f64], y: &[f64]) {
        let rows = x.len().max(y.len());
        let operands = |row: usize| [x[row.min(x.len() - 1)], y[row.min(y.len() - 1)], 0.0];
        let expected: Vec<u64> = (0..rows).map(|row| canonical_bits(op.apply(operands(row)))).collect();
        for simd in Simd::available() {
            let mut out = vec![0.0; rows];
            map(simd.lanes().unwrap(), op, &[x, y, &[]], &mut out);
            for (row, found) in out.into_iter().enumerate() {
                assert_eq!(canonical_bits(found), expected[row], "{op:?} of {:?} on {simd}", operands(row));
            }
        }
    }

    /// `LANE_RANDOM_CASES` asks for a longer run than CI has time for.
    #[test]
    fn random_arguments_give_the_scalar_bits() {
        const CHUNK: usize = 1 << 14;
        let cases = std::env::var("LANE_RANDOM_CASES").map_or(20_000, |cases| cases.parse().unwrap());
        for x in hard_arguments(cases).chunks(CHUNK) {
            for op in elementary_functions().filter(|op| op.arity() == 1) {
                assert_scalar_bits(op, x, &[0.0]);
            }
        }
        for pairs in hard_powers(cases).chunks(CHUNK) {
            let (bases, powers): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            assert_scalar_bits(Elementwise::Pow, &bases, &powers);
        }
    }

    #[test]
    fn lanes_that_agree_and_lanes_that_diverge_give_the_scalar_bits() {
        // Sorted neighbours mostly take the same branches, and shuffled ones take different branches.
        let mut sorted = hard_arguments(3_000);
        sorted.sort_by(f64::total_cmp);
        let mut shuffled = sorted.clone();
        fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
        for op in elementary_functions() {
            assert_scalar_bits(op, &sorted, &[1.5]);
            assert_scalar_bits(op, &shuffled, &[1.5]);
        }
    }

    #[test]
    fn pow_gives_the_scalar_bits_on_a_broadcast_base() {
        assert_scalar_bits(Elementwise::Pow, &[-1.5], &hard_arguments(500));
    }

    #[test]
    fn ragged_tails_give_the_scalar_bits() {
        let x: Vec<f64> = (1..=70).map(|row| f64::from(row) / 13.0).collect();
        for op in elementary_functions() {
            for rows in 1..=x.len() {
                assert_scalar_bits(op, &x[..rows], &x[x.len() - rows..]);
            }
        }
    }
}

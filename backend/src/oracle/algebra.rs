//! The definitions of a matrix product and of `solve`.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Extreme, Role};

use super::computed::{Computation, Grid};
use super::reductions::extreme_of;
use crate::failure::Fault;

/// One element of a product.
pub(super) fn dot(of: &Computation, kernel: Kernel, row: usize, column: usize) -> f64 {
    let left = of.grid(Role::Left);
    let right = of.grid(Role::Right);
    let products: Vec<f64> =
        (0..left.width).map(|inner| left.at(row, inner) * right.at(inner, column)).collect();
    let mut total = [0.0];
    (of.adding)(kernel, &products, &[], &mut total);
    total[0]
}

/// Gaussian elimination with partial pivoting, in the order that the language fixes.
pub(super) fn solve(a: Grid, b: Grid) -> Result<Vec<f64>, Fault> {
    let size = a.rows;
    let mut a: Vec<Vec<f64>> = a.elements.chunks(a.width).map(<[f64]>::to_vec).collect();
    let mut b: Vec<Vec<f64>> = b.elements.chunks(b.width).map(<[f64]>::to_vec).collect();
    for k in 0..size {
        let magnitudes: Vec<f64> = a[k..].iter().map(|row| row[k].abs()).collect();
        let pivot = k + extreme_of(Extreme::ArgMax, &magnitudes) as usize;
        a.swap(k, pivot);
        b.swap(k, pivot);
        if a[k][k] == 0.0 {
            return Err(Fault::Singular { column: k as u64 });
        }
        for row in k + 1..size {
            let factor = a[row][k] / a[k][k];
            subtract_row(&mut a, row, factor, k);
            subtract_row(&mut b, row, factor, k);
        }
    }
    for k in (0..size).rev() {
        for element in &mut b[k] {
            *element /= a[k][k];
        }
        for (row, coefficients) in a[..k].iter().enumerate() {
            subtract_row(&mut b, row, coefficients[k], k);
        }
    }
    Ok(b.concat())
}

/// Subtracts `factor` times row `other` from row `target`.
fn subtract_row(rows: &mut [Vec<f64>], target: usize, factor: f64, other: usize) {
    let [target, other] = rows.get_disjoint_mut([target, other]).expect("the rows differ");
    for (element, subtracted) in target.iter_mut().zip(other.iter()) {
        *element -= factor * subtracted;
    }
}

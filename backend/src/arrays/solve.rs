//! `solve`: Gaussian elimination with partial pivoting, and back substitution.
//!
//! The language fixes which products each element loses, and in what order, but not when. So the steps of one
//! *panel* of columns are first done within it, and then reach all other rows together, as one matrix product that
//! adds from left to right. Adding `(-l) * u` gives the bits of subtracting `l * u`.

use std::ops::Range;

use lanekeeper_data::memory::zeros;

use super::product::add_products;
use super::{Matrix, Resources};
use crate::failure::Fault;
use crate::kernels::Lanes;
use crate::kernels::simd::vectorized;

const PANEL_WIDTH: usize = 48;

/// Writes the `x` for which `left @ x` is `right`, row by row.
pub(super) fn solve(left: Matrix, right: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    let size = left.rows;
    let panel_length = size * size.min(PANEL_WIDTH);
    let mut memory = zeros((size * size + panel_length) as u64)?;
    let (a, panel) = memory.split_at_mut(size * size);
    copy_by_rows(left, a);
    copy_by_rows(right, out);
    let mut system = System { a, b: out, size, b_width: right.width, panel, resources };

    let panels = (0..size).step_by(PANEL_WIDTH).map(|first| first..size.min(first + PANEL_WIDTH));
    for columns in panels.clone() {
        if resources.control.is_stopped() {
            return Ok(());
        }
        system.factor_panel(columns.clone())?;
        system.eliminate(columns);
    }
    for columns in panels.rev() {
        if resources.control.is_stopped() {
            return Ok(());
        }
        system.substitute(columns)?;
    }
    Ok(())
}

fn copy_by_rows(matrix: Matrix, out: &mut [f64]) {
    for (row, out_row) in out.chunks_exact_mut(matrix.width).enumerate() {
        for (column, element) in out_row.iter_mut().enumerate() {
            *element = matrix.at(row, column);
        }
    }
}

/// The equations `a @ x = b` as they are being solved. Both are stored by rows, and `b` turns into `x`.
struct System<'a> {
    a: &'a mut [f64],
    b: &'a mut [f64],
    size: usize,
    b_width: usize,
    /// The present panel's columns, each of `size` elements, so that pivots are sought in contiguous memory.
    panel: &'a mut [f64],
    resources: Resources<'a>,
}

impl System<'_> {
    /// Eliminates within the panel, and swaps the rows everywhere. It leaves the finished rows' part in `a`, and the
    /// negated multipliers below the diagonal of `panel`.
    fn factor_panel(&mut self, columns: Range<usize>) -> Result<(), Fault> {
        let size = self.size;
        let first = columns.start;
        let panel = &mut self.panel[..columns.len() * size];
        for row in first..size {
            for (offset, &element) in self.a[row * size..][columns.clone()].iter().enumerate() {
                panel[offset * size + row] = element;
            }
        }
        for step in columns.clone() {
            let offset = step - first;
            let pivot_row = step + largest_magnitude(&panel[offset * size..][step..size]);
            let pivot = panel[offset * size + pivot_row];
            if pivot == 0.0 {
                return Err(Fault::Singular { column: step as u64 });
            }
            if pivot_row != step {
                for column in panel.chunks_exact_mut(size) {
                    column.swap(step, pivot_row);
                }
                swap_rows(self.a, size, step, pivot_row, columns.end);
                swap_rows(self.b, self.b_width, step, pivot_row, 0);
            }
            self.a[step * size + step] = pivot;

            let (column, later_columns) = panel[offset * size..].split_at_mut(size);
            let multipliers = &mut column[step + 1..];
            for multiplier in multipliers.iter_mut() {
                *multiplier = -(*multiplier / pivot);
            }
            for (index, later) in (step + 1..).zip(later_columns.chunks_exact_mut(size)) {
                let finished = later[step];
                self.a[step * size + index] = finished;
                add_multiple(self.resources.lanes, &mut later[step + 1..], finished, multipliers);
            }
        }
        Ok(())
    }

    /// Applies the panel's steps to the columns of `a` on its right, and to `b`.
    fn eliminate(&mut self, steps: Range<usize>) {
        let multipliers = Matrix {
            elements: &self.panel[steps.start..],
            rows: self.size - steps.start,
            width: steps.len(),
            row_stride: 1,
            column_stride: self.size,
        };
        if steps.end < self.size {
            let rows = &mut self.a[steps.start * self.size + steps.end..];
            eliminate_in(multipliers, rows, self.size - steps.end, self.size, self.resources);
        }
        let rows = &mut self.b[steps.start * self.b_width..];
        eliminate_in(multipliers, rows, self.b_width, self.b_width, self.resources);
    }

    /// Finds these rows of `x`, from the last to the first, and subtracts their share from the higher rows.
    fn substitute(&mut self, steps: Range<usize>) -> Result<(), Fault> {
        let size = self.size;
        let width = self.b_width;
        for step in steps.clone().rev() {
            let (higher, rest) = self.b.split_at_mut(step * width);
            let solved = &mut rest[..width];
            for element in solved.iter_mut() {
                *element /= self.a[step * size + step];
            }
            for row in steps.start..step {
                let factor = -self.a[row * size + step];
                add_multiple(self.resources.lanes, &mut higher[row * width..][..width], factor, solved);
            }
        }
        if steps.start == 0 {
            return Ok(());
        }

        // A product adds from left to right, so both of its factors are copied with the last step first.
        let depth = steps.len();
        let mut solved = zeros((depth * width) as u64)?;
        for (copy, step) in solved.chunks_exact_mut(width).zip(steps.clone().rev()) {
            copy.copy_from_slice(&self.b[step * width..][..width]);
        }
        for (row, factors) in self.panel.chunks_exact_mut(depth).enumerate().take(steps.start) {
            for (factor, step) in factors.iter_mut().zip(steps.clone().rev()) {
                *factor = -self.a[row * size + step];
            }
        }
        let left = by_rows(self.panel, steps.start, depth, depth);
        add_products(left, by_rows(&solved, depth, width, width), self.b, width, self.resources);
        Ok(())
    }
}

fn by_rows(elements: &[f64], rows: usize, width: usize, row_stride: usize) -> Matrix<'_> {
    Matrix { elements, rows, width, row_stride, column_stride: 1 }
}

/// Applies a panel's steps to rows of `width` that start `stride` apart, of which the first are the panel's own.
fn eliminate_in(multipliers: Matrix, rows: &mut [f64], width: usize, stride: usize, resources: Resources) {
    let steps = multipliers.width;
    for row in 1..steps {
        let (higher, rest) = rows.split_at_mut(row * stride);
        for step in 0..row {
            let pivot_row = &higher[step * stride..][..width];
            add_multiple(resources.lanes, &mut rest[..width], multipliers.at(row, step), pivot_row);
        }
    }
    if multipliers.rows > steps {
        let (pivot_rows, lower_rows) = rows.split_at_mut(steps * stride);
        let lower = multipliers.row_range(steps, multipliers.rows - steps);
        add_products(lower, by_rows(pivot_rows, steps, width, stride), lower_rows, stride, resources);
    }
}

/// Computes `argmax(abs(column))`: the first NaN, or else the first of the largest.
fn largest_magnitude(column: &[f64]) -> usize {
    let mut best = 0;
    let mut largest = 0.0;
    for (index, element) in column.iter().enumerate() {
        if element.is_nan() {
            return index;
        }
        if element.abs() > largest {
            best = index;
            largest = element.abs();
        }
    }
    best
}

/// Swaps two rows from column `first` on.
fn swap_rows(elements: &mut [f64], width: usize, higher: usize, lower: usize, first: usize) {
    let (above, below) = elements.split_at_mut(lower * width);
    above[higher * width..][first..width].swap_with_slice(&mut below[first..width]);
}

/// Adds `factor` times each term to its sum.
#[inline]
fn add_multiple(lanes: Lanes, sums: &mut [f64], factor: f64, terms: &[f64]) {
    if let [sum] = sums {
        *sum += factor * terms[0];
    } else {
        add_multiple_by_vectors(lanes, sums, factor, terms);
    }
}

vectorized! {
    fn add_multiple_by_vectors<S>(_simd: S, sums: &mut [f64], factor: f64, terms: &[f64]) {
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += factor * term;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arrays::product::tests::{Stored, bits, on_each_machine, order_sensitive};

    /// Follows the language's definition word for word, on `a` and `b` side by side.
    fn plain(a: Matrix, b: Matrix) -> Result<Vec<f64>, Fault> {
        let size = a.rows;
        let side_by_side = |row| {
            let left = (0..size).map(|column| a.at(row, column));
            left.chain((0..b.width).map(|column| b.at(row, column))).collect()
        };
        let mut rows: Vec<Vec<f64>> = (0..size).map(side_by_side).collect();
        for k in 0..size {
            let first_nan = (k..size).find(|&i| rows[i][k].is_nan());
            let largest = (k..size).map(|i| rows[i][k].abs()).fold(0.0, f64::max);
            let first_largest = (k..size).find(|&i| rows[i][k].abs() == largest);
            rows.swap(k, first_nan.or(first_largest).unwrap());
            let pivot_row = rows[k].clone();
            if pivot_row[k] == 0.0 {
                return Err(Fault::Singular { column: k as u64 });
            }
            for row in &mut rows[k + 1..] {
                let l = row[k] / pivot_row[k];
                for (element, above) in row.iter_mut().zip(&pivot_row).skip(k) {
                    *element -= l * above;
                }
            }
        }
        for k in (0..size).rev() {
            for j in size..size + b.width {
                let x = rows[k][j] / rows[k][k];
                rows[k][j] = x;
                for row in &mut rows[..k] {
                    row[j] -= row[k] * x;
                }
            }
        }
        Ok(rows.iter().flat_map(|row| row[size..].to_vec()).collect())
    }

    /// Checks `solve` against the definition, and returns the result.
    fn checked(a: Matrix, b: Matrix) -> Result<Vec<f64>, Fault> {
        let expected = plain(a, b);
        on_each_machine(|resources| {
            let mut out = vec![f64::NAN; b.rows * b.width];
            let found = solve(a, b, &mut out, resources).map(|()| bits(&out));
            let wanted = expected.clone().map(|x| bits(&x));
            assert!(found == wanted, "{} by {} with {:?}", a.rows, b.width, resources.lanes);
        });
        expected
    }

    fn square(elements: &[f64]) -> Matrix<'_> {
        let size = elements.len().isqrt();
        by_rows(elements, size, size, size)
    }

    fn column(elements: &[f64]) -> Matrix<'_> {
        by_rows(elements, elements.len(), 1, 1)
    }

    #[test]
    fn has_the_bits_of_the_definition_around_each_panel_edge() {
        let sizes = [1, 2, 7, PANEL_WIDTH - 1, PANEL_WIDTH, PANEL_WIDTH + 1, 2 * PANEL_WIDTH + 5];
        for (size, width) in sizes.into_iter().zip([3, 1, 17, 2, 1, 19, 1]) {
            let a = order_sensitive(size * size, 1);
            let b = order_sensitive(size * width, 2);
            for stored in [Stored::ByRows, Stored::ByColumns] {
                checked(stored.view(&a, size, size), stored.view(&b, size, width)).unwrap();
            }
        }
    }

    #[test]
    fn threads_share_a_large_system() {
        let size = 270;
        checked(square(&order_sensitive(size * size, 3)), column(&order_sensitive(size, 4))).unwrap();
    }

    #[test]
    fn the_first_of_equal_pivots_is_taken() {
        let size = PANEL_WIDTH + 9;
        let signs: Vec<f64> = order_sensitive(size * size, 5).into_iter().map(f64::signum).collect();
        checked(square(&signs), column(&order_sensitive(size, 6))).unwrap();
    }

    #[test]
    fn a_nan_is_a_pivot_even_below_a_zero() {
        let x = checked(square(&[0.0, 1.0, f64::NAN, 2.0]), column(&[1.0, 2.0])).unwrap();
        assert!(x.iter().all(|element| element.is_nan()));
    }

    #[test]
    fn a_zero_multiplier_is_not_skipped() {
        let x = checked(square(&[1.0, 0.0, 0.0, 1.0]), column(&[f64::INFINITY, 2.0])).unwrap();
        assert!(x[1].is_nan());
    }

    #[test]
    fn a_zero_pivot_names_its_column() {
        let ones = [1.0; PANEL_WIDTH + 3];
        assert_eq!(checked(square(&[-0.0]), column(&ones[..1])), Err(Fault::Singular { column: 0 }));
        let dependent = square(&[1.0, 2.0, 2.0, 4.0]);
        assert_eq!(checked(dependent, column(&ones[..2])), Err(Fault::Singular { column: 1 }));

        let mut a = order_sensitive(ones.len() * ones.len(), 7);
        for row in a.chunks_exact_mut(ones.len()) {
            row[PANEL_WIDTH + 1] = 0.0;
        }
        assert_eq!(
            checked(square(&a), column(&ones)),
            Err(Fault::Singular { column: PANEL_WIDTH as u64 + 1 })
        );
    }
}

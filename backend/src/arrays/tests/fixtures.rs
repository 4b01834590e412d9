//! Matrices in every layout, and a way to run an operation on every instruction set and thread count.

use fastrand::Rng;
use lanekeeper_base::control::Control;
use lanekeeper_base::number::canonical_bits;

use crate::arrays::selected::Selected;
use crate::arrays::{Matrix, Resources};
use crate::failure::Fault;
use crate::kernels::Simd;
use crate::threads::Threads;

/// Draws one element.
pub(super) type Draw = fn(&mut Rng) -> f64;

/// These have so many magnitudes that nearly any other grouping changes their sum.
pub(super) fn order_sensitive(random: &mut Rng) -> f64 {
    (random.f64() - 0.5) * (1u64 << random.u32(..40)) as f64
}

pub(super) fn special(random: &mut Rng) -> f64 {
    let choices =
        [0.0, -0.0, 0.0, -0.0, 1.0, -1.0, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, -f64::NAN];
    choices[random.usize(..choices.len())]
}

pub(super) fn zeros(random: &mut Rng) -> f64 {
    if random.u8(..8) == 0 { 0.0 } else { -0.0 }
}

pub(super) fn whole(random: &mut Rng) -> f64 {
    f64::from(random.i32(-3..=3))
}

pub(super) struct OwnedMatrix {
    elements: Vec<f64>,
    layout: Matrix<'static>,
}

impl OwnedMatrix {
    pub(super) fn new(
        rows: usize,
        width: usize,
        [row_stride, column_stride]: [usize; 2],
        draw: Draw,
    ) -> Self {
        let length = (rows - 1) * row_stride + (width - 1) * column_stride + 1;
        let mut random = Rng::with_seed((length + row_stride) as u64);
        let elements = (0..length).map(|_| draw(&mut random)).collect();
        Self { elements, layout: Matrix { elements: &[], rows, width, row_stride, column_stride } }
    }

    /// Returns a row-major matrix, a transpose, windows, a broadcast row and a broadcast column.
    pub(super) fn in_each_layout(rows: usize, width: usize, draw: Draw) -> [Self; 5] {
        [[width, 1], [1, rows], [1, 1], [0, 1], [1, 0]].map(|strides| Self::new(rows, width, strides, draw))
    }

    pub(super) fn view(&self) -> Matrix<'_> {
        Matrix { elements: &self.elements, ..self.layout }
    }
}

pub(super) fn row_major(elements: &[f64], width: usize) -> Matrix<'_> {
    Matrix { elements, rows: elements.len() / width, width, row_stride: width, column_stride: 1 }
}

pub(super) fn all_of(data: Matrix) -> Selected {
    Selected { rows: data.rows, width: data.width, data: Some(data), mask: None, key: None, groups: 1 }
}

/// Applies `plain` to the index and the elements of each column, and sets the results side by side.
pub(super) fn side_by_side(data: Matrix, plain: impl Fn(usize, &[f64]) -> Vec<f64>) -> Vec<f64> {
    let mut result = Vec::new();
    for column in 0..data.width {
        let elements: Vec<f64> = (0..data.rows).map(|row| data.at(row, column)).collect();
        let values = plain(column, &elements);
        result.resize(values.len() * data.width, 0.0);
        for (row, value) in values.into_iter().enumerate() {
            result[row * data.width + column] = value;
        }
    }
    result
}

pub(super) type Operation<'a> = &'a dyn Fn(&mut [f64], Resources) -> Result<(), Fault>;

pub(super) struct Machines {
    threads: [Threads; 3],
    pub(super) control: Control,
}

impl Machines {
    pub(super) fn new() -> Self {
        Self { threads: [1, 2, 3].map(Threads::new), control: Control::default() }
    }

    /// Runs the operation on each instruction set, while the thread counts take turns.
    pub(super) fn results(&self, length: usize, operation: Operation) -> Vec<Result<Vec<f64>, Fault>> {
        let mut results = Vec::new();
        for (simd, threads) in Simd::available().into_iter().zip(self.threads.iter().cycle()) {
            let resources = Resources { lanes: simd.lanes().unwrap(), threads, control: &self.control };
            // Memory is reused between operations, so none may count on zeros.
            let mut out = vec![12345.0; length];
            results.push(operation(&mut out, resources).map(|()| out));
        }
        results
    }

    #[track_caller]
    pub(super) fn check(&self, case: &str, data: Matrix, expected: &[f64], operation: Operation) {
        let layout = Matrix { elements: &[], ..data };
        for (machine, result) in self.results(expected.len(), operation).into_iter().enumerate() {
            for (index, (&found, &expected)) in result.unwrap().iter().zip(expected).enumerate() {
                assert!(
                    canonical_bits(found) == canonical_bits(expected),
                    "{case} of {layout:?} on machine {machine}: element {index} is {found:?}, not {expected:?}"
                );
            }
        }
    }

    #[track_caller]
    pub(super) fn check_fault(&self, length: usize, expected: Fault, operation: Operation) {
        for result in self.results(length, operation) {
            assert_eq!(result.err(), Some(expected));
        }
    }
}

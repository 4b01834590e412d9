use lanekeeper_base::control::Control;

use super::*;
use crate::kernels::Simd;
use crate::threads::Threads;

const KERNELS: [Kernel; 3] = [Kernel::FoldReplay, Kernel::FoldStrict, Kernel::FoldTree];

/// Returns numbers of both signs and many magnitudes, so that sums in different orders differ.
pub(in crate::arrays) fn order_sensitive(count: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| (random.f64() - 0.5) * f64::from(1 << random.u32(..12))).collect()
}

/// Returns the bits as they would leave a program, where all NaNs are one.
pub(in crate::arrays) fn bits(elements: &[f64]) -> Vec<u64> {
    elements.iter().map(|&element| if element.is_nan() { f64::NAN } else { element }.to_bits()).collect()
}

/// Runs `check` at each SIMD width with two workers, and at the best with one and with five.
pub(in crate::arrays) fn on_each_machine(check: impl Fn(Resources)) {
    let mut machines = vec![(Simd::best(), 1), (Simd::best(), 5)];
    machines.extend(Simd::available().into_iter().map(|simd| (simd, 2)));
    for (simd, workers) in machines {
        let threads = Threads::new(workers);
        check(Resources { lanes: simd.lanes().unwrap(), threads: &threads, control: &Control::default() });
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::arrays) enum Stored {
    ByRows,
    ByColumns,
    Overlapping,
}

impl Stored {
    const ALL: [Self; 3] = [Self::ByRows, Self::ByColumns, Self::Overlapping];

    /// The view has no spare elements at its end, so a read past it panics.
    pub(in crate::arrays) fn view(self, elements: &[f64], rows: usize, width: usize) -> Matrix<'_> {
        let (row_stride, column_stride) = match self {
            Self::ByRows => (width, 1),
            Self::ByColumns => (1, rows),
            Self::Overlapping => (1, 1),
        };
        let last = (rows - 1) * row_stride + (width - 1) * column_stride;
        Matrix { elements: &elements[..=last], rows, width, row_stride, column_stride }
    }
}

/// Checks the fast loops against the plain one, with the work cut up for each of these numbers of threads.
fn check(factors: Factors, thread_counts: &[usize]) {
    let Factors { left, right, .. } = factors;
    for kernel in KERNELS {
        let order = Order::of(kernel);
        let mut expected = vec![f64::NAN; factors.elements()];
        plain::multiply(order, factors, &mut expected);
        let expected = bits(&expected);
        on_each_machine(|resources| {
            let case = format!(
                "{kernel:?} of {:?} and {:?} with {:?}",
                [left.rows, left.width, left.row_stride, left.column_stride],
                [right.rows, right.width, right.row_stride, right.column_stride],
                resources.lanes
            );
            for &threads in thread_counts {
                let mut out = vec![f64::NAN; expected.len()];
                sharing::multiply_on(threads, order, factors, &mut out, resources);
                assert!(bits(&out) == expected, "{case} for {threads} threads");
            }
            if factors.rows() == 1 || factors.work() <= MAX_PLAIN_WORK {
                let mut out = vec![f64::NAN; expected.len()];
                multiply(kernel, left, right, &mut out, resources).unwrap();
                assert!(bits(&out) == expected, "{case}");
            }
        });
    }
}

/// Checks shapes, given as rows, depth and width, with each operand stored in each way.
fn check_shapes(shapes: &[[usize; 3]], thread_counts: &[usize]) {
    for &[rows, depth, width] in shapes {
        let left = order_sensitive(rows * depth, 1);
        let right = order_sensitive(depth * width, 2);
        for (index, stored) in Stored::ALL.into_iter().enumerate() {
            let other = Stored::ALL[(index + depth) % Stored::ALL.len()];
            let left = stored.view(&left, rows, depth);
            check(Factors::new(left, other.view(&right, depth, width)), thread_counts);
        }
    }
}

#[test]
fn the_plain_loop_adds_as_the_kernels_are_defined() {
    let strict = |terms: &[f64]| terms.iter().fold(0.0, |sum, term| sum + term);
    for depth in (1..20).chain([63, 64, 65, 200, 777]) {
        let left = order_sensitive(depth, 3);
        let right = order_sensitive(depth, 4);
        let products: Vec<f64> = left.iter().zip(&right).map(|(left, right)| left * right).collect();
        let totals: Vec<f64> = products.chunks(64).map(strict).collect();
        let mut level = products.clone();
        while level.len() > 1 {
            level = level.chunks(2).map(strict).collect();
        }
        let factors =
            Factors::new(Stored::ByRows.view(&left, 1, depth), Stored::ByRows.view(&right, depth, 1));
        let mut found = [0.0; 3];
        for (kernel, out) in KERNELS.into_iter().zip(found.chunks_mut(1)) {
            plain::multiply(Order::of(kernel), factors, out);
        }
        assert_eq!(bits(&found), bits(&[strict(&totals), strict(&products), level[0]]), "{depth}");
    }
}

#[test]
fn tiles_have_the_plain_bits_at_each_edge() {
    let tile_edges = [[2, 1, 2], [5, 7, 3], [6, 8, 16], [12, 9, 17], [13, 63, 16], [2, 64, 33], [3, 65, 5]];
    let panel_edges = [[7, 255, 3], [2, 256, 9], [3, 257, 2], [2, 1800, 3], [2, 5, 193], [385, 3, 2]];
    check_shapes(&tile_edges, &[1, 3]);
    check_shapes(&panel_edges, &[1, 2, 7]);
}

#[test]
fn a_matrix_and_a_vector_have_the_plain_bits_at_each_edge() {
    let shapes =
        [[2, 1], [3, 7], [4, 8], [5, 9], [8, 64], [9, 65], [19, 130], [3, 2049], [9, 520], [2049, 3]];
    for [length, depth] in shapes {
        check_shapes(&[[length, depth, 1], [1, depth, length]], &[1, 3]);
    }
}

#[test]
fn a_row_times_a_column_has_the_plain_bits() {
    for depth in [1, 63, 64, 65, 513, 1100, 7000] {
        check_shapes(&[[1, depth, 1]], &[1, 2, 5]);
    }
}

#[test]
fn a_matrix_times_its_own_transpose_has_the_plain_bits() {
    for [size, depth] in [[2, 3], [19, 300], [50, 9], [210, 2]] {
        let elements = order_sensitive(size * depth, 7);
        for stored in Stored::ALL {
            let matrix = stored.view(&elements, size, depth);
            check(Factors::new(matrix, transpose(matrix)), &[1, 4]);
        }
    }
    // A square times itself shares its elements too, but is not symmetric.
    let elements = order_sensitive(20 * 20, 8);
    let square = Stored::ByRows.view(&elements, 20, 20);
    check(Factors::new(square, square), &[1]);
}

#[test]
fn only_a_tree_keeps_a_negative_zero() {
    for [rows, depth, width] in [[1, 1, 1], [7, 3, 5], [2, 300, 2], [9, 70, 1], [1, 300, 1]] {
        let left = vec![-0.0; rows * depth];
        let right = vec![1.0; depth * width];
        for stored in Stored::ALL {
            let factors = Factors::new(stored.view(&left, rows, depth), stored.view(&right, depth, width));
            check(factors, &[1, 2]);
            for (order, zero) in [(Order::Blocks, 0.0), (Order::Strict, 0.0), (Order::Tree, -0.0)] {
                let mut out = vec![f64::NAN; rows * width];
                plain::multiply(order, factors, &mut out);
                assert_eq!(bits(&out), bits(&vec![zero; rows * width]));
            }
        }
    }
}

#[test]
fn an_infinity_reaches_only_its_own_row_and_column() {
    for [rows, depth, width] in [[7, 259, 17], [9, 11, 1]] {
        let mut left = order_sensitive(rows * depth, 5);
        let mut right = order_sensitive(depth * width, 6);
        left[5] = f64::INFINITY;
        if width > 1 {
            right[5 * width] = f64::NEG_INFINITY;
        }
        for stored in [Stored::ByRows, Stored::ByColumns] {
            let right = Stored::ByRows.view(&right, depth, width);
            check(Factors::new(stored.view(&left, rows, depth), right), &[1]);
        }
    }
}

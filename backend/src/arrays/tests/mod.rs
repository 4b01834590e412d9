//! Compares the reductions, statistics and sorts with their plain definitions, bit for bit.

mod fixtures;
mod plain;

use lanekeeper_lattice::operation::{Extreme, Statistic};
use lanekeeper_lattice::{Family, Kernel};

use self::fixtures::{Draw, Machines, OwnedMatrix, all_of, order_sensitive, row_major, side_by_side};
use self::fixtures::{special, whole, zeros};
use super::selected::Selected;
use super::{Matrix, arrange, quantile, reduce, sort, statistics};
use crate::failure::Fault;

/// These rows and widths lie on each side of a panel and of a block.
const SMALL_SHAPES: [(usize, usize); 10] =
    [(1, 1), (1, 19), (2, 16), (3, 33), (20, 50), (63, 17), (64, 3), (65, 18), (200, 1), (1100, 2)];
/// These are long enough for threads, for several keyed blocks or strips, and for a sampled quantile.
const LARGE_SHAPES: [(usize, usize); 3] = [(140_001, 1), (4200, 33), (5, 27_000)];

const STATISTICS: [Statistic; 8] = [
    Statistic::Count,
    Statistic::RoundedMean,
    Statistic::Extreme(Extreme::Min),
    Statistic::Extreme(Extreme::Max),
    Statistic::Extreme(Extreme::ArgMin),
    Statistic::Extreme(Extreme::ArgMax),
    Statistic::Quantile,
    Statistic::RunningSum,
];

/// Returns small matrices of each kind of data in each layout, and large ones as they are stored and transposed.
fn matrices(small: &[Draw], large: Draw) -> Vec<OwnedMatrix> {
    let mut matrices = Vec::new();
    for (rows, width) in SMALL_SHAPES {
        for &draw in small {
            matrices.extend(OwnedMatrix::in_each_layout(rows, width, draw));
        }
    }
    for (rows, width) in LARGE_SHAPES {
        matrices.push(OwnedMatrix::new(rows, width, [width, 1], large));
        if width > 1 {
            matrices.push(OwnedMatrix::new(rows, width, [1, rows], large));
        }
    }
    matrices
}

/// Returns keys below 5, so that the sixth group has no rows.
fn keys(rows: usize) -> OwnedMatrix {
    OwnedMatrix::new(rows, 1, [1, 1], |random| f64::from(random.u8(..5)))
}

fn check_kernel(machines: &Machines, kernel: Kernel, data: Matrix) {
    let keys = keys(data.rows);
    let mut selected = all_of(data);
    if kernel.family() == Family::Keyed {
        selected = Selected { key: Some(keys.view()), groups: 6, ..selected };
    }
    let groups: Vec<usize> = keys.view().elements.iter().map(|&key| key as usize).collect();
    let expected = side_by_side(data, |_, column| plain::reduce(kernel, column, &groups, 6));
    machines.check(kernel.name(), data, &expected, &|out, resources| {
        reduce::each_column(kernel, selected, out, resources)
    });
}

#[test]
fn each_column_is_reduced_as_it_would_be_alone() {
    let machines = Machines::new();
    for data in matrices(&[order_sensitive, special, zeros], order_sensitive) {
        for &kernel in Kernel::ALL.iter().filter(|&&kernel| kernel != Kernel::FoldInteger) {
            check_kernel(&machines, kernel, data.view());
        }
    }
    for data in matrices(&[whole], whole) {
        check_kernel(&machines, Kernel::FoldInteger, data.view());
    }
}

#[test]
fn long_windows_are_summed_in_strips() {
    let windows = OwnedMatrix::new(70, 17_000, [1, 1], order_sensitive);
    for kernel in [Kernel::FoldReplay, Kernel::FoldTree] {
        check_kernel(&Machines::new(), kernel, windows.view());
    }
}

fn check_statistic(machines: &Machines, statistic: Statistic, selected: Selected, fraction: f64) {
    let data = selected.data();
    let expected = side_by_side(data, |index, column| {
        let mut groups = vec![Vec::new(); selected.groups];
        for row in 0..data.rows {
            if selected.mask.is_none_or(|mask| mask.at(row, index) != 0.0) {
                groups[selected.key.map_or(0, |key| key.at(row, 0) as usize)].push(row);
            }
        }
        plain::statistic(statistic, column, &groups, fraction)
    });
    let case = format!("{statistic:?}, masked: {}, groups: {}", selected.mask.is_some(), selected.groups);
    let selected = Selected { data: selected.data.filter(|_| statistic != Statistic::Count), ..selected };
    machines.check(&case, data, &expected, &|out, resources| {
        statistics::each_column(statistic, selected, Some(fraction), out, resources)
    });
}

#[test]
fn statistics_take_any_mask_and_key() {
    let machines = Machines::new();
    for (index, data) in matrices(&[order_sensitive, special, zeros], order_sensitive).iter().enumerate() {
        let data = data.view();
        let keys = keys(data.rows);
        // There are five layouts of data, so three of masks meet them all in turn.
        let strides = [[data.width, 1], [1, data.rows], [1, 0]][index % 3];
        let mask = OwnedMatrix::new(data.rows, data.width, strides, special);
        for mask in [None, Some(mask.view())] {
            for (key, groups) in [(None, 1), (Some(keys.view()), 6)] {
                for statistic in STATISTICS {
                    if statistic != Statistic::RunningSum || (key.is_some() && mask.is_none()) {
                        check_statistic(
                            &machines,
                            statistic,
                            Selected { mask, key, groups, ..all_of(data) },
                            0.3,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn a_sampled_quantile_is_that_of_the_sorted_column() {
    let machines = Machines::new();
    let rows = 40_000;
    let mut columns: Vec<Vec<f64>> = vec![(0..rows).map(|row| row as f64).collect(), vec![2.5; rows]];
    for draw in [order_sensitive, whole, zeros, special] {
        columns.push(OwnedMatrix::new(rows, 1, [1, 1], draw).view().elements.to_vec());
    }
    // The bounds from these samples miss the quantile, on one side and on the other.
    for outlier in [-1e9, 1e9] {
        let mut misleading = columns[0].clone();
        for row in quantile::sampled_rows(rows) {
            misleading[row] += outlier;
        }
        columns.push(misleading);
    }
    let few_rows = OwnedMatrix::new(rows, 1, [1, 1], |random| f64::from(random.u32(..5000) == 0));
    let no_rows = OwnedMatrix::new(rows, 1, [0, 0], |_| 0.0);
    for column in &columns {
        for mask in [None, Some(few_rows.view()), Some(no_rows.view())] {
            for fraction in [0.0, 1e-4, 1.0 / 7.0, 0.5, 0.875, 1.0] {
                let selected = Selected { mask, ..all_of(row_major(column, 1)) };
                check_statistic(&machines, Statistic::Quantile, selected, fraction);
            }
        }
    }
}

fn check_sorts(machines: &Machines, data: Matrix) {
    let rows = side_by_side(data, |_, column| plain::argsort(column).iter().map(|&row| row as f64).collect());
    machines.check("argsort", data, &rows, &|out, resources| sort::argsort(data, out, resources));
    let sorted: Vec<f64> =
        rows.iter().enumerate().map(|(index, &row)| data.at(row as usize, index % data.width)).collect();
    machines.check("sort", data, &sorted, &|out, resources| sort::sort(data, out, resources));
}

#[test]
fn sorting_is_stable_and_puts_nan_last() {
    let machines = Machines::new();
    // These differ only in the bits that an entry of `argsort` gives up to its row.
    let nearly_equal: Draw = |random| f64::from_bits(random.u64(1..4) << 60 | random.u64(..300));
    for data in matrices(&[order_sensitive, special, nearly_equal], nearly_equal) {
        check_sorts(&machines, data.view());
    }
    let ascending: Vec<f64> = (0..40_000).map(|row| f64::from(row / 3)).collect();
    let descending: Vec<f64> = ascending.iter().map(|element| -element).collect();
    for column in [ascending, descending, vec![1.0; 40_000]] {
        check_sorts(&machines, row_major(&column, 1));
    }
}

#[test]
fn rows_are_set_side_by_side_and_gathered() {
    let machines = Machines::new();
    for data in matrices(&[order_sensitive], order_sensitive) {
        let data = data.view();
        let row_of = |row| (0..data.width).map(move |column| data.at(row, column));
        let expected: Vec<f64> = (0..data.rows).flat_map(|row| row_of(row).chain([7.0, 8.0])).collect();
        machines.check("beside", data, &expected, &|out, resources| {
            arrange::beside(data, row_major(&[7.0, 8.0], 2), out, resources)
        });

        let indices: Vec<f64> = (0..=data.rows).rev().map(|row| row as f64).collect();
        let mut expected = vec![9.0; data.width];
        expected.extend((0..data.rows).rev().flat_map(row_of));
        machines.check("gather", data, &expected, &|out, resources| {
            arrange::gather(data, row_major(&indices, 1), Some(9.0), out, resources)
        });
    }
}

#[test]
fn a_fault_names_the_lowest_row() {
    let machines = Machines::new();
    let rows = 140_000;
    let mut numbers = vec![0.0; rows];
    numbers[65_535] = 0.5;
    numbers[65_536..].fill(-1.5);
    let numbers = row_major(&numbers, 1);
    let data = row_major(&[1.0, 2.0], 2).broadcast(rows, 2);
    let keyed = Selected { key: Some(numbers), groups: 3, ..all_of(data) };

    let bad_key = Fault::BadKey { row: 65_535, key: 0.5, groups: 3 };
    for kernel in [Kernel::KeyedStrict, Kernel::KeyedReplay, Kernel::KeyedRounded] {
        machines
            .check_fault(6, bad_key, &|out, resources| reduce::each_column(kernel, keyed, out, resources));
    }
    let nothing = row_major(&[0.0], 1).broadcast(rows, 2);
    for statistic in STATISTICS {
        let is_scan = statistic == Statistic::RunningSum;
        let selected = if is_scan { keyed } else { Selected { mask: Some(nothing), ..keyed } };
        machines.check_fault(if is_scan { 2 * rows } else { 6 }, bad_key, &|out, resources| {
            statistics::each_column(statistic, selected, Some(0.5), out, resources)
        });
    }
    let bad_index = Fault::BadIndex { row: 65_535, index: 0.5, length: rows as u64 };
    machines.check_fault(2 * rows, bad_index, &|out, resources| {
        arrange::gather(data, numbers, None, out, resources)
    });
}

#[test]
fn integer_sums_and_fractions_are_checked() {
    let machines = Machines::new();
    let half = (1u64 << 52) as f64;
    for (elements, fault) in [
        ([1.0, 2.0, 3.0, 0.5, 0.25, 4.0], Fault::NotWhole { row: 1, element: 0.5 }),
        ([half, 2.0, half, 0.0, 0.0, f64::INFINITY], Fault::NotWhole { row: 2, element: f64::INFINITY }),
        ([1.0, half, 1.0, -half, 1.0, 0.0], Fault::IntegersTooLarge),
    ] {
        machines.check_fault(2, fault, &|out, resources| {
            reduce::each_column(Kernel::FoldInteger, all_of(row_major(&elements, 2)), out, resources)
        });
    }
    // The limit holds for each column, and not for the matrix.
    check_kernel(&machines, Kernel::FoldInteger, row_major(&[half, half, half - 1.0, 1.0], 2));
    for fraction in [-0.1, 1.5] {
        machines.check_fault(1, Fault::BadFraction(fraction), &|out, resources| {
            let selected = all_of(row_major(&[1.0], 1));
            statistics::each_column(Statistic::Quantile, selected, Some(fraction), out, resources)
        });
    }
}

#[test]
fn a_stopped_run_sorts_nothing() {
    let machines = Machines::new();
    machines.control.stop();
    let data = OwnedMatrix::new(40_000, 1, [1, 1], order_sensitive);
    for result in machines.results(40_000, &|out, resources| sort::argsort(data.view(), out, resources)) {
        assert!(result.unwrap().iter().all(|&element| element == 12345.0));
    }
}

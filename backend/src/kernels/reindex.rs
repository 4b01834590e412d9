//! The step that reads a value in another order: a broadcast row or column, a transpose or a window.

use lanekeeper_plan::program::{Length, Reindexing, StorageOrder};

use super::simd::{LINE, vectorized};

/// The result's element in row `r` and column `c` is the operand's element `r * row + c * column`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strides {
    /// The width of the result.
    width: usize,
    row: usize,
    column: usize,
}

impl Strides {
    pub(super) fn new(Reindexing { from, to }: Reindexing) -> Self {
        let extent = |length: Length| length.known().expect("the inputs are open") as usize;
        let rows = extent(from.shape.rows);
        let width = extent(from.shape.width);
        let (row, column) = match from.order {
            StorageOrder::RowMajor => (width, 1),
            StorageOrder::ColumnMajor => (1, rows),
            StorageOrder::Overlapping => (1, 1),
        };
        Self {
            width: extent(to.width),
            row: if rows == 1 { 0 } else { row },
            column: if width == 1 { 0 } else { column },
        }
    }
}

vectorized! {
    /// Writes consecutive elements of the result, starting at `first`. It needs all the operand's `elements`.
    pub(super) fn reindex<S>(_simd: S, strides: Strides, elements: &[f64], first: u64, out: &mut [f64]) {
        let mut row = (first / strides.width as u64) as usize;
        let mut column = (first % strides.width as u64) as usize;
        // If all rows are the same, one row's worth is read, and the rest is copied from that.
        let read_count = if strides.row == 0 { out.len().min(strides.width) } else { out.len() };
        let mut done = 0;
        while done < read_count {
            let count = (strides.width - column).min(read_count - done);
            let source = &elements[row * strides.row + column * strides.column..];
            match strides.column {
                0 => fill_at_least(source[0], count, &mut out[done..]),
                1 => out[done..][..count].copy_from_slice(&source[..count]),
                stride => {
                    for (index, out) in out[done..][..count].iter_mut().enumerate() {
                        *out = source[index * stride];
                    }
                }
            }
            done += count;
            row += 1;
            column = 0;
        }
        while done < out.len() {
            let count = done.min(out.len() - done);
            out.copy_within(..count, done);
            done += count;
        }
    }
}

/// Fills the first `count` elements, and perhaps a few more, which the next row overwrites. Whole vectors spare a
/// short row the loop over its ragged end.
#[inline(always)]
fn fill_at_least(element: f64, count: usize, out: &mut [f64]) {
    match out.as_chunks_mut::<LINE>().0.get_mut(..count.div_ceil(LINE)) {
        Some(lines) => lines.fill([element; LINE]),
        None => out[..count].fill(element),
    }
}

#[cfg(test)]
mod tests {
    use super::{Strides, reindex};
    use crate::kernels::Simd;

    #[test]
    fn every_cut_of_every_layout_reads_the_elements_that_the_strides_name() {
        const ROWS: usize = 5;
        let elements: Vec<f64> = (0..200).map(f64::from).collect();
        for width in [1, 2, 7, 8, 19] {
            for (row, column) in [(0, 0), (1, 0), (0, 1), (1, 1), (1, ROWS), (width, 1)] {
                let strides = Strides { width, row, column };
                let mut expected = Vec::new();
                for r in 0..ROWS {
                    expected.extend((0..width).map(|c| elements[r * row + c * column]));
                }
                for (first, simd) in (0..expected.len()).zip(Simd::available().into_iter().cycle()) {
                    for end in first + 1..=expected.len() {
                        let mut out = vec![f64::NAN; end - first];
                        reindex(simd.lanes().unwrap(), strides, &elements, first as u64, &mut out);
                        assert_eq!(out, expected[first..end], "{strides:?}, {first}..{end}");
                    }
                }
            }
        }
    }
}

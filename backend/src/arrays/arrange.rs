//! `beside` and `gather`, which copy whole rows.

use super::sharing::{PART_ELEMENTS, Sharing};
use super::{Matrix, Resources};
use crate::failure::{Fault, as_index};

/// A call to copy memory pays off from about this many elements.
const MIN_BULK_COPY: usize = 8;

pub(super) fn beside(
    left: Matrix,
    right: Matrix,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let width = left.width + right.width;
    let rows = out.len() / width;
    let left = left.broadcast(rows, left.width);
    let right = right.broadcast(rows, right.width);
    each_row(out, width, resources, |row, out| {
        let (left_part, right_part) = out.split_at_mut(left.width);
        copy_row(&left, row, left_part);
        copy_row(&right, row, right_part);
        Ok(())
    })
}

pub(super) fn gather(
    data: Matrix,
    indices: Matrix,
    fill: Option<f64>,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    each_row(out, data.width, resources, |row, out| {
        let index = indices.at(row, 0);
        match (as_index(index, data.rows), fill) {
            (Some(source), _) => copy_row(&data, source, out),
            (None, Some(fill)) => out.fill(fill),
            (None, None) => return Err(Fault::BadIndex { row: row as u64, index, length: data.rows as u64 }),
        }
        Ok(())
    })
}

fn each_row(
    out: &mut [f64],
    width: usize,
    resources: Resources,
    write: impl Fn(usize, &mut [f64]) -> Result<(), Fault> + Sync,
) -> Result<(), Fault> {
    let sharing = Sharing::new(resources, out.len());
    sharing.for_each_chunk(out, PART_ELEMENTS.next_multiple_of(width), |first, part| {
        for (row, out) in (first / width..).zip(part.chunks_exact_mut(width)) {
            write(row, out)?;
        }
        Ok(())
    })
}

#[inline(always)]
fn copy_row(from: &Matrix, row: usize, out: &mut [f64]) {
    if from.column_stride == 1 && out.len() >= MIN_BULK_COPY {
        out.copy_from_slice(&from.elements[row * from.row_stride..][..out.len()]);
    } else {
        for (column, element) in out.iter_mut().enumerate() {
            *element = from.at(row, column);
        }
    }
}

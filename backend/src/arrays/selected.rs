//! The operands of a reduction or a statistic, and the rows that take part in it.

use super::Matrix;
use super::sharing::PART_ELEMENTS;
use crate::failure::{Fault, as_index};

/// The data and the mask have `rows` rows of `width`, and the key has `rows` rows of one.
#[derive(Clone, Copy)]
pub(super) struct Selected<'a> {
    pub(super) rows: usize,
    pub(super) width: usize,
    /// A count has no data.
    pub(super) data: Option<Matrix<'a>>,
    pub(super) mask: Option<Matrix<'a>>,
    pub(super) key: Option<Matrix<'a>>,
    /// This is 1 if there is no key.
    pub(super) groups: usize,
}

impl<'a> Selected<'a> {
    /// Returns the data, which for a count is all zeros.
    #[inline]
    pub(super) fn data(&self) -> Matrix<'a> {
        let zeros =
            Matrix { elements: &[0.0], rows: self.rows, width: self.width, row_stride: 0, column_stride: 0 };
        self.data.unwrap_or(zeros)
    }

    pub(super) fn elements(&self) -> usize {
        self.rows.saturating_mul(self.width)
    }

    /// Returns the same selection of `count` of the columns from `first` on, or of as many as there are.
    pub(super) fn columns(&self, first: usize, count: usize) -> Self {
        let width = count.min(self.width - first);
        Self {
            width,
            data: self.data.map(|data| data.columns(first, width)),
            mask: self.mask.map(|mask| mask.columns(first, width)),
            ..*self
        }
    }

    /// Returns how many columns to walk down together, if they are to be shared among this many threads.
    pub(super) fn strip_width(&self, threads: usize) -> usize {
        let layout = self.data.or(self.mask).unwrap_or(self.data());
        // Each contiguous column is a stream of its own, and the processor follows only so many.
        let for_the_cache = if layout.column_stride > 1 { 16 } else { 256 };
        let for_short_columns = PART_ELEMENTS / 8 / self.rows.max(self.groups);
        for_short_columns.max(for_the_cache).min(self.width.div_ceil(threads))
    }

    #[inline(always)]
    pub(super) fn takes_part(&self, row: usize, column: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask.at(row, column) != 0.0)
    }

    #[inline(always)]
    pub(super) fn group(&self, row: usize) -> Result<usize, Fault> {
        let Some(keys) = &self.key else { return Ok(0) };
        let key = keys.at(row, 0);
        match as_index(key, self.groups) {
            Some(group) => Ok(group),
            None => Err(Fault::BadKey { row: row as u64, key, groups: self.groups as u64 }),
        }
    }
}

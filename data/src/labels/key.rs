//! A key: each row's group, with the labels of the groups.

use std::sync::Arc;

use super::Labels;
use crate::column::Column;
use crate::memory::{self, OutOfMemory};
use crate::parallel;

/// A thread takes this many rows at a time, so a shorter column starts no thread.
pub(super) const PIECE_ROWS: usize = 1 << 17;

/// The groups are in the order of their labels: by the first part's text, then by the second's.
#[derive(Clone, Debug)]
pub struct Key {
    /// The group of each row. Under `as: key`, an empty cell holds the `missing:` number, which may be no group's.
    pub groups: Column,
    pub labels: Arc<Labels>,
}

impl Key {
    /// The key of a column that has texts. `name` heads its labels in an output.
    pub fn of_column(name: &str, column: Column) -> Option<Self> {
        let labels = Arc::new(Labels::of_column(name, column.key_texts()?.clone()));
        Some(Self { groups: column, labels })
    }

    /// For each row, 1 if the first part of its label is `text`, and otherwise 0.
    pub fn rows_labelled(self, text: &str, threads: usize) -> Result<Column, OutOfMemory> {
        let part = &self.labels.parts[0];
        let group = (0..self.labels.group_count()).find(|&group| part.text(group) == text);
        let wanted = group.map(|group| group as f64);
        rewrite_rows(self.groups, threads, |_, piece| {
            for element in piece {
                *element = f64::from(u8::from(Some(*element) == wanted));
            }
        })
    }
}

/// The group that an element of a key stands for, if it is one of `count`.
#[inline(always)]
pub(super) fn group_of(element: f64, count: usize) -> Option<usize> {
    let group = whole(element);
    ((element + SHIFT) - SHIFT == element && group < count).then_some(group)
}

/// Adding this to a whole number from 0 to 2^52 leaves that number in the lowest bits of the sum.
const SHIFT: f64 = (1u64 << 52) as f64;

/// A group's number as an index. A cast would also saturate, which takes several times as long.
#[inline(always)]
pub(super) fn whole(element: f64) -> usize {
    (element + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as usize
}

/// The column after `rewrite` has changed each piece of it, given the piece's first row. A column that nobody
/// shares is changed in place.
pub(super) fn rewrite_rows(
    column: Column,
    threads: usize,
    rewrite: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Column, OutOfMemory> {
    let (mut elements, shared) = match column.into_unshared() {
        Ok(elements) => (elements, None),
        Err(shared) => (memory::zeros(shared.len() as u64)?, Some(shared)),
    };
    parallel::try_map(threads, elements.chunks_mut(PIECE_ROWS).enumerate(), |(index, piece)| {
        let first_row = index * PIECE_ROWS;
        if let Some(shared) = &shared {
            piece.copy_from_slice(&shared[first_row..][..piece.len()]);
        }
        rewrite(first_row, piece);
        Ok::<_, OutOfMemory>(())
    })?;
    Ok(elements.into())
}

//! The form that every reduction takes: it absorbs tiles into a partial, and merges partials in row order.

use std::ops::Range;

use lanekeeper_plan::program::ValueId;

use super::simd::Lanes;
use crate::failure::Fault;
use crate::true_sum::TrueSum;

/// What one reduction keeps of a range, or of all the ranges merged so far. It starts empty.
///
/// Each kernel says what the numbers mean. Only `fsum` and `fsum_by` have sums.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Partial {
    pub(crate) numbers: Vec<f64>,
    pub(crate) sums: Vec<TrueSum>,
}

impl Partial {
    pub(super) fn is_empty(&self) -> bool {
        self.numbers.is_empty() && self.sums.is_empty()
    }

    /// The numbers of a kernel that keeps a fixed count of them.
    pub(super) fn state<const N: usize>(&mut self, initial: [f64; N]) -> &mut [f64; N] {
        if self.numbers.is_empty() {
            self.numbers.extend(initial);
        }
        self.numbers.first_chunk_mut().expect("a kernel keeps one layout")
    }

    /// Room for `count` more numbers.
    #[inline]
    pub(super) fn append(&mut self, count: usize) -> &mut [f64] {
        let start = self.numbers.len();
        self.numbers.resize(start + count, 0.0);
        &mut self.numbers[start..]
    }
}

/// One partial for each reduction of a pass. It can be used again, and then allocates nothing.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Partials {
    pub(crate) each: Vec<Partial>,
    /// Of the earliest step that has one, that in the lowest row. The partials then mean nothing.
    pub(crate) fault: Option<(ValueId, Fault)>,
}

impl Partials {
    pub(crate) fn piece_totals(&self, result: usize) -> &[f64] {
        &self.each[result].numbers
    }

    pub(crate) fn tables(&self, result: usize) -> &[f64] {
        &self.each[result].numbers
    }

    #[inline]
    pub(super) fn clear(&mut self, reductions: usize) {
        if self.each.len() < reductions {
            self.each.resize_with(reductions, Partial::default);
        }
        for partial in &mut self.each[..reductions] {
            partial.numbers.clear();
            partial.sums.clear();
        }
        self.fault = None;
    }

    /// Faults of one step must come in row order.
    pub(crate) fn record(&mut self, step: ValueId, fault: Fault) {
        if self.fault.is_none_or(|(earlier, _)| step < earlier) {
            self.fault = Some((step, fault));
        }
    }
}

pub(super) struct Tile<'a> {
    pub(super) lanes: Lanes,
    /// The first row of the range that the tile is part of.
    pub(super) range_start: u64,
    /// A multiple of the block.
    pub(super) first: u64,
    pub(super) elements: &'a [f64],
    /// The keys, or the factors of a product, or nothing.
    pub(super) second: &'a [f64],
    /// Where a scan writes.
    pub(super) out: &'a mut [f64],
}

impl Tile<'_> {
    /// The tile, cut wherever a row is a multiple of `size`. Each piece says whether it is the first of the
    /// range or starts at a cut; any other continues the last piece of the tile before.
    pub(super) fn pieces(&self, size: u64) -> impl Iterator<Item = (Range<usize>, bool)> + use<> {
        let (first, range_start) = (self.first, self.range_start);
        pieces(first..first + self.elements.len() as u64, size).map(move |rows| {
            let is_new = rows.start != first || first == range_start || first.is_multiple_of(size);
            ((rows.start - first) as usize..(rows.end - first) as usize, is_new)
        })
    }
}

/// The rows, cut wherever one is a multiple of `size`.
pub(super) fn pieces(mut rows: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let mut cut = rows.start - rows.start % size;
    std::iter::from_fn(move || {
        cut = cut.saturating_add(size);
        let piece = rows.start..cut.min(rows.end);
        rows.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merging {
    /// It needs the total of all the rows before.
    InOrder,
    /// It may start at any row, and neighbouring totals can be joined later.
    Anywhere,
}

pub(super) trait Reduction: Send + Sync {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault>;

    /// `partial` is that of `rows`, and `total` that of all the rows before them.
    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault>;

    fn merging(&self) -> Merging {
        Merging::InOrder
    }

    /// Extends a total that was merged anywhere by that of the rows from `seam` on. As given here, it suits a
    /// kernel whose total has the form of a partial.
    fn join(&self, total: &mut Partial, later: &mut Partial, seam: u64) {
        self.merge(seam..seam, later, total).expect("both totals have their memory");
    }

    /// Completes a scan's part of its column.
    fn add_bases(&self, _lanes: Lanes, _rows: Range<u64>, _bases: &Partial, _out: &mut [f64]) {}

    /// Writes the result of anything but a scan.
    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        out.copy_from_slice(&total.numbers[..out.len()]);
        Ok(())
    }
}

//! The ranges of rows that a pass is cut into, each with its own part of the columns that the pass writes.

use std::ops::Range;

use smallvec::SmallVec;

use crate::kernels::Partials;

/// The same rows of each destination of a pass.
pub(crate) type DestinationRows<'a> = SmallVec<[&'a mut [f64]; 4]>;

/// Hands out the ranges in row order. They end at multiples of `range_rows`, wherever the first one starts.
pub(crate) struct Ranges<'a> {
    /// The rows that have not been handed out.
    rows: Range<u64>,
    range_rows: u64,
    destinations: DestinationRows<'a>,
}

impl<'a> Ranges<'a> {
    pub(super) fn new(rows: Range<u64>, range_rows: u64, destinations: DestinationRows<'a>) -> Self {
        Self { rows, range_rows, destinations }
    }
}

impl<'a> Iterator for Ranges<'a> {
    type Item = (Range<u64>, DestinationRows<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.rows.start;
        let to_next_cut = self.range_rows - start % self.range_rows;
        let count = to_next_cut.min(self.rows.end - start);
        if count == 0 {
            return None;
        }
        self.rows.start += count;
        let mut parts = DestinationRows::new();
        for rest in &mut self.destinations {
            parts.push(rest.split_off_mut(..count as usize).expect("a destination has all the rows"));
        }
        Some((start..start + count, parts))
    }
}

/// A range with its partial results. It keeps its destinations, since a scan adds its bases after merging.
pub(crate) struct RangeInFlight<'a> {
    pub(crate) rows: Range<u64>,
    pub(crate) destinations: DestinationRows<'a>,
    pub(crate) partials: Partials,
}

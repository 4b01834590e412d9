//! What a table can accumulate for each group.

use lanekeeper_lattice::operation::Extreme;

use super::sort_keys::{from_sort_key, sort_key};
use super::tables::Aggregate;
use crate::kernels::{Lanes, add_exactly};
use crate::true_sum::TrueSum;

/// Adds from left to right, starting at +0.0.
pub(super) struct Sum;

impl Aggregate for Sum {
    type State = f64;

    #[inline(always)]
    fn add(&self, sum: &mut f64, _: usize, element: f64) {
        *sum += element;
    }

    fn merge(&self, sum: &mut f64, later: &f64) {
        *sum += later;
    }

    fn finish(&self, sum: f64) -> f64 {
        sum
    }
}

/// Keeps the true sum, and rounds once at the end.
#[derive(Clone, Copy)]
pub(super) enum Rounded {
    Sum,
    Mean,
}

#[derive(Clone, Default)]
pub(super) struct CountedSum {
    sum: TrueSum,
    count: u64,
}

impl Aggregate for Rounded {
    type State = CountedSum;

    #[inline(always)]
    fn add(&self, state: &mut CountedSum, _: usize, element: f64) {
        state.sum.add(element);
        state.count += 1;
    }

    fn add_slice(&self, lanes: Lanes, state: &mut CountedSum, _: usize, elements: &[f64]) {
        add_exactly(lanes, elements, &mut state.sum);
        state.count += elements.len() as u64;
    }

    fn merge(&self, state: &mut CountedSum, later: &CountedSum) {
        state.sum.merge(&later.sum);
        state.count += later.count;
    }

    fn finish(&self, state: CountedSum) -> f64 {
        match self {
            Self::Sum => state.sum.rounded(),
            Self::Mean => state.sum.rounded_quotient(state.count),
        }
    }
}

/// Looks for a minimum or a maximum, or for the lowest row that holds it.
pub(super) struct Search {
    /// A search for a minimum inverts the sort keys with this, so that the highest score is always the best.
    inversion: u64,
    wants_row: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    /// No element scores 0, which therefore stands for no rows. A NaN scores highest.
    score: u64,
    row: usize,
}

impl Search {
    pub(super) fn new(extreme: Extreme) -> Self {
        match extreme {
            Extreme::Min => Self { inversion: u64::MAX, wants_row: false },
            Extreme::Max => Self { inversion: 0, wants_row: false },
            Extreme::ArgMin => Self { inversion: u64::MAX, wants_row: true },
            Extreme::ArgMax => Self { inversion: 0, wants_row: true },
        }
    }
}

impl Aggregate for Search {
    type State = Candidate;

    #[inline(always)]
    fn add(&self, best: &mut Candidate, row: usize, element: f64) {
        let score = if element.is_nan() { u64::MAX } else { sort_key(element) ^ self.inversion };
        self.merge(best, &Candidate { score, row });
    }

    #[inline(always)]
    fn merge(&self, best: &mut Candidate, later: &Candidate) {
        if later.score > best.score {
            *best = *later;
        }
    }

    fn finish(&self, best: Candidate) -> f64 {
        match best.score {
            0 => f64::NAN,
            _ if self.wants_row => best.row as f64,
            u64::MAX => f64::NAN,
            score => from_sort_key(score ^ self.inversion),
        }
    }
}

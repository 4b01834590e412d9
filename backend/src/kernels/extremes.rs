//! `min`, `max`, `argmin` and `argmax` of a column. A maximum is found as the minimum of the negated elements.

use std::ops::Range;

use lanekeeper_base::number::canonical_bits;
use lanekeeper_lattice::operation::Extreme;
use lanekeeper_lattice::scalar;

use super::partials::BestElement;
use super::reduction::{NO_EMPTY_COLUMN, Reduction, Tile};
use super::simd::{LINE, vectorized};
use crate::failure::Fault;

pub(super) struct ExtremeFold(pub(super) Extreme);

impl ExtremeFold {
    fn sign(&self) -> f64 {
        match self.0 {
            Extreme::Min | Extreme::ArgMin => 1.0,
            Extreme::Max | Extreme::ArgMax => -1.0,
        }
    }

    fn wants_row(&self) -> bool {
        match self.0 {
            Extreme::ArgMin | Extreme::ArgMax => true,
            Extreme::Min | Extreme::Max => false,
        }
    }
}

/// Whether `later` takes the place of `best`. It does not in a tie, so that the lowest row stays.
fn improves(best: f64, later: f64) -> bool {
    canonical_bits(scalar::min(best, later)) != canonical_bits(best)
}

impl Reduction for ExtremeFold {
    type Partial = Option<BestElement>;
    type Total = Option<BestElement>;

    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault> {
        let best = partial.get_or_insert(BestElement { least: f64::INFINITY, row: tile.first });
        let sign = self.sign();
        let least = least(tile.lanes, tile.elements, sign);
        if !improves(best.least, least) {
            return Ok(());
        }
        best.least = least;
        if self.wants_row() {
            let is_least = |element: &f64| canonical_bits(sign * element) == canonical_bits(least);
            let offset = tile.elements.iter().position(is_least).expect("the least is one of the elements");
            best.row = tile.first + offset as u64;
        }
        Ok(())
    }

    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut Self::Partial,
        total: &mut Self::Total,
    ) -> Result<(), Fault> {
        self.join(total, partial, rows.start)
    }

    fn join(&self, total: &mut Self::Total, later: &mut Self::Total, _: u64) -> Result<(), Fault> {
        if let Some(later) = *later
            && total.is_none_or(|best| improves(best.least, later.least))
        {
            *total = Some(later);
        }
        Ok(())
    }

    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault> {
        let best = total.expect(NO_EMPTY_COLUMN);
        out[0] = if self.wants_row() { best.row as f64 } else { self.sign() * best.least };
        Ok(())
    }
}

vectorized! {
    /// Returns the least of the elements, after each is multiplied by `sign`.
    fn least<S>(_simd: S, elements: &[f64], sign: f64) -> f64 {
        let (groups, rest) = elements.as_chunks::<{ 2 * LINE }>();
        let mut least = rest.iter().fold(f64::INFINITY, |least, element| scalar::min(least, sign * element));
        if !groups.is_empty() {
            let mut lanes = [f64::INFINITY; 2 * LINE];
            for group in groups {
                for (lane, element) in lanes.iter_mut().zip(group) {
                    *lane = scalar::min(*lane, sign * element);
                }
            }
            least = lanes.into_iter().fold(least, scalar::min);
        }
        least
    }
}

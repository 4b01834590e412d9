//! The statistics of each column, over the rows that a mask keeps and for each group of a key.

use lanekeeper_lattice::operation::{Extreme, Statistic};

use super::aggregates::{Rounded, Search, Sum};
use super::panels::Fold;
use super::scans::ScanOrder;
use super::selected::Selected;
use super::sharing::Sharing;
use super::{Matrix, Resources, folds, quantile, scans, tables};
use crate::failure::Fault;
use crate::kernels::{BLOCK, keyed_block_rows};

pub(super) fn each_column(
    statistic: Statistic,
    selected: Selected,
    fraction: Option<f64>,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let sharing = Sharing::new(resources, selected.elements());
    // No statistic depends on the blocks. These are long enough to be worth a table each.
    let block_rows = keyed_block_rows(selected.groups) as usize;
    match statistic {
        Statistic::Count => count(selected, block_rows, out, sharing),
        Statistic::RoundedMean => tables::each_column(&Rounded::Mean, selected, block_rows, out, sharing),
        Statistic::Extreme(extreme) => match extreme_as_fold(extreme, selected) {
            Some(fold) => folds::each_column(fold, selected.data(), out, sharing),
            None => tables::each_column(&Search::new(extreme), selected, block_rows, out, sharing),
        },
        Statistic::Quantile => {
            quantile::each_column(selected, fraction.expect("a quantile has a fraction"), out, sharing)
        }
        Statistic::RunningSum => scans::each_column(ScanOrder::Strict, selected, out, sharing),
    }
}

fn count(selected: Selected, block_rows: usize, out: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    if selected.key.is_some() {
        let one = Matrix { elements: &[1.0], rows: 1, width: 1, row_stride: 0, column_stride: 0 };
        let ones = Selected { data: Some(one.broadcast(selected.rows, selected.width)), ..selected };
        return tables::each_column(&Sum, ones, block_rows, out, sharing);
    }
    if let Some(mask) = selected.mask {
        return folds::each_column(Fold::Count, mask, out, sharing);
    }
    out.fill(selected.rows as f64);
    Ok(())
}

/// Returns the fold that finds the extreme with vectors, if there is one.
fn extreme_as_fold(extreme: Extreme, selected: Selected) -> Option<Fold> {
    if selected.mask.is_some() || selected.key.is_some() {
        return None;
    }
    match extreme {
        Extreme::Min => Some(Fold::Extreme { sign: 1.0 }),
        Extreme::Max => Some(Fold::Extreme { sign: -1.0 }),
        Extreme::ArgMin | Extreme::ArgMax if selected.rows > BLOCK => None,
        Extreme::ArgMin => Some(Fold::RowOfExtreme { sign: 1.0 }),
        Extreme::ArgMax => Some(Fold::RowOfExtreme { sign: -1.0 }),
    }
}

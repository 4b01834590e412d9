//! The sums, running sums and keyed sums of each column. A free kernel groups as its `replay` one does.

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};
use lanekeeper_lattice::Kernel;

use super::aggregates::{Rounded, Sum};
use super::panels::Fold;
use super::scans::ScanOrder;
use super::selected::Selected;
use super::sharing::Sharing;
use super::{Matrix, Resources, folds, scans, tables};
use crate::failure::Fault;
use crate::kernels::keyed_block_rows;

pub(super) fn each_column(
    kernel: Kernel,
    selected: Selected,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    debug_assert!(selected.mask.is_none(), "the mask of a sum is expanded to a `choose`");
    let sharing = Sharing::new(resources, selected.elements());
    let data = selected.data();
    let block_rows = keyed_block_rows(selected.groups) as usize;
    match kernel {
        Kernel::FoldFree | Kernel::FoldReplay => folds::each_column(Fold::Replay, data, out, sharing),
        Kernel::FoldTree => folds::each_column(Fold::Tree, data, out, sharing),
        Kernel::FoldStrict => folds::each_column(Fold::Strict, data, out, sharing),
        Kernel::FoldInteger => integer_sums(data, out, sharing),
        Kernel::ScanFree | Kernel::ScanReplay => {
            scans::each_column(ScanOrder::Blocks, selected, out, sharing)
        }
        Kernel::ScanStrict => scans::each_column(ScanOrder::Strict, selected, out, sharing),
        Kernel::KeyedFree | Kernel::KeyedReplay => {
            tables::each_column(&Sum, selected, block_rows, out, sharing)
        }
        Kernel::KeyedStrict => tables::each_column(&Sum, selected, selected.rows, out, sharing),
        Kernel::FoldRounded | Kernel::KeyedRounded => {
            tables::each_column(&Rounded::Sum, selected, block_rows, out, sharing)
        }
    }
}

fn integer_sums(data: Matrix, out: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    folds::each_column(Fold::WholeMagnitudes, data, out, sharing)?;
    if sharing.is_stopped() {
        return Ok(());
    }
    if out.iter().all(|&magnitudes| magnitudes < LARGEST_WHOLE) {
        return folds::each_column(Fold::Replay, data, out, sharing);
    }
    for row in 0..data.rows {
        for column in 0..data.width {
            let element = data.at(row, column);
            if !is_whole(element) {
                return Err(Fault::NotWhole { row: row as u64, element });
            }
        }
    }
    Err(Fault::IntegersTooLarge)
}

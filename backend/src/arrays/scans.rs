//! The running sums of each column, or of each group in each column.

use lanekeeper_data::memory;

use super::selected::Selected;
use super::sharing::{SharedResult, Sharing};
use crate::failure::Fault;
use crate::kernels::BLOCK;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScanOrder {
    /// Each group has one running sum.
    Strict,
    /// Each block has a running sum of its own, which is added to the total of the blocks before it. There is no
    /// key.
    Blocks,
}

pub(super) fn each_column(
    order: ScanOrder,
    selected: Selected,
    out: &mut [f64],
    sharing: Sharing,
) -> Result<(), Fault> {
    let strip_width = selected.strip_width(sharing.threads);
    let out = SharedResult::new(out, selected.width);
    sharing.for_each(&mut (0..selected.width).step_by(strip_width), &|first_column| {
        scan_strip(order, selected.columns(first_column, strip_width), first_column, out, sharing)
    })
}

fn scan_strip(
    order: ScanOrder,
    strip: Selected,
    first_column: usize,
    out: SharedResult,
    sharing: Sharing,
) -> Result<(), Fault> {
    let data = strip.data();
    let mut table = memory::zeros(((1 + strip.groups) * strip.width) as u64)?;
    // A strict scan leaves its bases at +0.0. Adding that changes nothing, since a sum from +0.0 is never −0.0.
    let (bases, locals) = table.split_at_mut(strip.width);
    for first_row in (0..strip.rows).step_by(BLOCK) {
        if sharing.is_stopped() {
            break;
        }
        for row in first_row..strip.rows.min(first_row + BLOCK) {
            let locals = &mut locals[strip.group(row)? * strip.width..][..strip.width];
            for (column, (local, base)) in locals.iter_mut().zip(&*bases).enumerate() {
                *local += data.at(row, column);
                out.set(row, first_column + column, base + *local);
            }
        }
        if order == ScanOrder::Blocks {
            for (base, local) in bases.iter_mut().zip(&mut *locals) {
                *base += *local;
                *local = 0.0;
            }
        }
    }
    Ok(())
}

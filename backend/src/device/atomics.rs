//! Free sums, which combine in completion order as atomic additions would.
//!
//! A free kernel has one total for each core's share of the rows. Tasks are whole blocks, so one task may complete
//! several shares, as it does for any short column. Those land in a seeded order, like the lanes of one warp.

use lanekeeper_lattice::Kernel;

use super::chunks::Chunks;
use super::memory::Completed;

/// A free scan cannot: each base needs the totals before it.
pub(super) fn combines(kernel: Kernel) -> bool {
    matches!(kernel, Kernel::FoldFree | Kernel::KeyedFree)
}

/// Writes the pass's result with this index.
pub(super) fn combine(
    kernel: Kernel,
    chunks: &Chunks,
    completed: &[Completed],
    result: usize,
    random: &mut fastrand::Rng,
    out: &mut [f64],
) {
    if kernel == Kernel::FoldFree {
        let left = completed.iter().map(|chunk| (chunk.turn, chunk.partials.piece_totals(result)));
        let shares = share_totals(chunks, left);
        add_in_turn(shares.iter().map(|(turn, total)| (*turn, std::slice::from_ref(total))), random, out);
    } else {
        let groups = out.len();
        let left = completed.iter().map(|chunk| (chunk.turn, chunk.partials.tables(result)));
        add_in_turn(
            left.flat_map(|(turn, tables)| tables.chunks(groups).map(move |table| (turn, table))),
            random,
            out,
        );
    }
}

/// Each share's total, and the turn of the last task that had a part in it.
fn share_totals<'a>(chunks: &Chunks, left: impl Iterator<Item = (u64, &'a [f64])>) -> Vec<(u64, f64)> {
    let mut shares = vec![(0, 0.0); chunks.code.rows.div_ceil(chunks.free_rows) as usize];
    for (chunk, (turn, numbers)) in (0..).zip(left) {
        let rows = chunks.rows(chunk);
        // Where shares must be added from left to right, the kernel leaves every row; else a total for each share.
        let stride = if numbers.len() as u64 == rows.end - rows.start { 1 } else { chunks.free_rows };
        for (index, number) in (0..).zip(numbers) {
            let (latest, total) = &mut shares[((rows.start + index * stride) / chunks.free_rows) as usize];
            (*latest, *total) = (turn.max(*latest), *total + number);
        }
    }
    shares
}

fn add_in_turn<'a>(
    tables: impl Iterator<Item = (u64, &'a [f64])>,
    random: &mut fastrand::Rng,
    out: &mut [f64],
) {
    let mut tables: Vec<_> = tables.map(|(turn, table)| ((turn, random.u64(..)), table)).collect();
    tables.sort_by_key(|table| table.0);
    out.fill(0.0);
    for (_, table) in tables {
        out.iter_mut().zip(table).for_each(|(total, part)| *total += part);
    }
}

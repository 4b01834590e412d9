//! Free sums, which combine in completion order as atomic additions would.
//!
//! A free kernel has one total for each core's share of the rows. Tasks are whole blocks, so one task may complete
//! several shares, as it does for any short column. Those land in a seeded order, like the lanes of one warp.

use lanekeeper_lattice::Kernel;

use super::chunks::Chunks;
use super::memory::ChunkResult;

/// Whether the kernel's totals combine in completion order. A free scan's cannot, since each base needs the totals before it.
pub(super) fn combines(kernel: Kernel) -> bool {
    matches!(kernel, Kernel::FoldFree | Kernel::KeyedFree)
}

/// Writes the pass's result with this index.
pub(super) fn combine(
    kernel: Kernel,
    chunks: &Chunks,
    completed: &[ChunkResult],
    result: usize,
    random: &mut fastrand::Rng,
    out: &mut [f64],
) {
    if kernel == Kernel::FoldFree {
        let per_chunk = completed.iter().map(|chunk| (chunk.turn, chunk.partials.piece_totals(result)));
        let shares = share_totals(chunks, per_chunk);
        add_in_turn(shares.iter().map(|(turn, total)| (*turn, std::slice::from_ref(total))), random, out);
    } else {
        let groups = out.len();
        let per_chunk = completed.iter().map(|chunk| (chunk.turn, chunk.partials.tables(result)));
        add_in_turn(
            per_chunk.flat_map(|(turn, tables)| tables.chunks(groups).map(move |table| (turn, table))),
            random,
            out,
        );
    }
}

/// Returns for each share the turn of the last task that worked on it, and its total.
fn share_totals<'a>(chunks: &Chunks, per_chunk: impl Iterator<Item = (u64, &'a [f64])>) -> Vec<(u64, f64)> {
    let mut shares = vec![(0, 0.0); chunks.code.rows.div_ceil(chunks.free_rows) as usize];
    for (chunk, (turn, numbers)) in (0..).zip(per_chunk) {
        let rows = chunks.rows(chunk);
        // Where shares must be added from left to right, the kernel leaves every row. Otherwise it leaves
        // a total for each share.
        let stride = if numbers.len() as u64 == rows.end - rows.start { 1 } else { chunks.free_rows };
        for (index, number) in (0..).zip(numbers) {
            let (latest, total) = &mut shares[((rows.start + index * stride) / chunks.free_rows) as usize];
            *latest = turn.max(*latest);
            *total += number;
        }
    }
    shares
}

/// Adds up the tables in the order of their turns, and those of one turn in a seeded order.
fn add_in_turn<'a>(
    tables: impl Iterator<Item = (u64, &'a [f64])>,
    random: &mut fastrand::Rng,
    out: &mut [f64],
) {
    let mut tables: Vec<_> = tables.map(|(turn, table)| ((turn, random.u64(..)), table)).collect();
    tables.sort_by_key(|(order, _)| *order);
    out.fill(0.0);
    for (_, table) in tables {
        for (total, term) in out.iter_mut().zip(table) {
            *total += term;
        }
    }
}

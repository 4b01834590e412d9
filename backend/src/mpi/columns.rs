//! Moves rows of a split column between ranks.
//!
//! Every rank must make the same calls. In each, `own` is this rank's rows and `length` is the whole column's.

use std::ops::Range;

use lanekeeper_data::memory::{self, OutOfMemory};

use super::ranks::Ranks;
use crate::failure::Fault;

/// A message holds at most this many rows, so that moving a column takes little memory beside it.
const MAX_MESSAGE_ROWS: usize = 1 << 17;

/// The rows of other ranks that a `shift` reads on this one.
#[derive(Default)]
pub(super) struct Halo {
    /// The row of the column that the first element is in.
    pub(super) first: u64,
    pub(super) elements: Vec<f64>,
}

fn encode(elements: &[f64]) -> Vec<u8> {
    bytemuck::cast_slice(elements).to_vec()
}

fn decode(message: &[u8]) -> Vec<f64> {
    bytemuck::pod_collect_to_vec(message)
}

fn moved(rows: Range<u64>, by: i64) -> Range<i64> {
    rows.start as i64 + by..rows.end as i64 + by
}

/// Calls `take` on rank 0 with the whole column, a piece at a time and in order.
pub(super) fn stream(ranks: &Ranks, own: &[f64], length: u64, mut take: impl FnMut(&[f64])) {
    let split = ranks.split(length);
    if ranks.rank == 0 {
        take(own);
        for holder in 1..split.holders {
            for _ in split.rows(holder).step_by(MAX_MESSAGE_ROWS) {
                take(&decode(&ranks.receive_bytes(holder)));
            }
        }
    } else if ranks.rank < split.holders {
        for piece in own.chunks(MAX_MESSAGE_ROWS) {
            ranks.send_bytes(0, encode(piece));
        }
    }
}

/// Returns the whole column on rank 0, and an empty one on the others.
pub(super) fn collect(ranks: &Ranks, own: &[f64], length: u64) -> Result<Vec<f64>, Fault> {
    let room = memory::zeros(if ranks.rank == 0 { length } else { 0 });
    collect_into(ranks, room, own, length)
}

/// Returns the whole column on every rank.
pub(super) fn collect_everywhere(ranks: &Ranks, own: &[f64], length: u64) -> Result<Vec<f64>, Fault> {
    let mut whole = collect_into(ranks, memory::zeros(length), own, length)?;
    for piece in whole.chunks_mut(MAX_MESSAGE_ROWS) {
        let from_rank_0 = ranks.broadcast((ranks.rank == 0).then(|| piece.to_vec()));
        piece.copy_from_slice(&from_rank_0);
    }
    Ok(whole)
}

/// Fills rank 0's `room` with the column, unless any rank failed to allocate its own.
fn collect_into(
    ranks: &Ranks,
    room: Result<Vec<f64>, OutOfMemory>,
    own: &[f64],
    length: u64,
) -> Result<Vec<f64>, Fault> {
    let mut whole = ranks.agree_on_memory(length, room.map_err(Fault::from))?;
    let mut filled = 0;
    stream(ranks, own, length, |piece| {
        whole[filled..][..piece.len()].copy_from_slice(piece);
        filled += piece.len();
    });
    Ok(whole)
}

/// Exchanges the halos of a `shift` in which each row reads the one `by` further on.
pub(super) fn exchange_halo(ranks: &Ranks, own: &[f64], length: u64, by: i64) -> Halo {
    let split = ranks.split(length);
    let own_rows = split.rows(ranks.rank);
    let rows_read = |reader: usize, holder: usize| {
        let read = split.clamp(moved(split.rows(reader), by));
        let held = split.rows(holder);
        read.start.max(held.start)..read.end.min(held.end)
    };
    let other_holders = |rows: Range<i64>| -> Vec<usize> {
        split.holders_of(rows).filter(|&rank| rank != ranks.rank).collect()
    };

    let mut messages = Vec::new();
    for reader in other_holders(moved(own_rows.clone(), -by)) {
        let rows = rows_read(reader, ranks.rank);
        let start = (rows.start - own_rows.start) as usize;
        let end = (rows.end - own_rows.start) as usize;
        messages.push((reader, encode(&own[start..end])));
    }
    let senders = other_holders(moved(own_rows, by));
    let received = ranks.exchange(messages, &senders);
    let first = senders.first().map_or(0, |&sender| rows_read(ranks.rank, sender).start);
    Halo { first, elements: decode(&received.concat()) }
}

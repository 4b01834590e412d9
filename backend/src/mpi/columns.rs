//! Moves rows of a split column between ranks.

use std::ops::Range;

use lanekeeper_data::memory;

use super::Ranks;
use crate::failure::Fault;

/// The rows in one message, so that moving a column takes little memory beside it.
const MESSAGE_ROWS: usize = 1 << 17;

fn encode(elements: &[f64]) -> Vec<u8> {
    bytemuck::cast_slice(elements).to_vec()
}

fn decode(message: &[u8]) -> Vec<f64> {
    bytemuck::pod_collect_to_vec(message)
}

fn moved(rows: Range<u64>, by: i64) -> Range<i64> {
    rows.start as i64 + by..rows.end as i64 + by
}

impl Ranks<'_> {
    /// Shows rank 0 a whole column, a piece at a time and in order.
    pub(super) fn stream(&self, own: &[f64], length: u64, mut take: impl FnMut(&[f64])) {
        let split = self.split(length);
        if self.rank == 0 {
            take(own);
            for holder in 1..split.holders {
                for _ in split.rows(holder).step_by(MESSAGE_ROWS) {
                    take(&decode(&self.exchange(Vec::new(), &[holder])[0]));
                }
            }
        } else if self.rank < split.holders {
            own.chunks(MESSAGE_ROWS).for_each(|piece| _ = self.exchange(vec![(0, encode(piece))], &[]));
        }
    }

    /// The whole column on rank 0, and nothing on the others.
    pub(super) fn collect(&self, own: &[f64], length: u64) -> Result<Vec<f64>, Fault> {
        self.collect_into(
            memory::zeros(if self.rank == 0 { length } else { 0 }).map_err(Fault::from),
            own,
            length,
        )
    }

    /// The whole column on every rank.
    pub(super) fn collect_everywhere(&self, own: &[f64], length: u64) -> Result<Vec<f64>, Fault> {
        let mut whole = self.collect_into(memory::zeros(length).map_err(Fault::from), own, length)?;
        for piece in whole.chunks_mut(MESSAGE_ROWS) {
            let of_first = self.broadcast((self.rank == 0).then(|| piece.to_vec()));
            piece.copy_from_slice(&of_first);
        }
        Ok(whole)
    }

    fn collect_into(
        &self,
        room: Result<Vec<f64>, Fault>,
        own: &[f64],
        length: u64,
    ) -> Result<Vec<f64>, Fault> {
        let (mut whole, mut filled) = (self.agree_on_memory(length, room)?, 0);
        self.stream(own, length, |piece| {
            whole[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        });
        Ok(whole)
    }

    /// The rows of other ranks that this one reads if each of its rows reads the one `by` further on, and the first of them.
    pub(super) fn halo(&self, own: &[f64], length: u64, by: i64) -> (u64, Vec<f64>) {
        let split = self.split(length);
        let read_from = |reader: usize, holder: usize| {
            let (read, held) = (split.within(moved(split.rows(reader), by)), split.rows(holder));
            read.start.max(held.start)..read.end.min(held.end)
        };
        let own_rows = split.rows(self.rank);
        let others_holding =
            |by| split.holders_of(moved(own_rows.clone(), by)).filter(|&rank| rank != self.rank);
        let message = |reader| {
            let rows = read_from(reader, self.rank);
            (
                reader,
                encode(&own[(rows.start - own_rows.start) as usize..(rows.end - own_rows.start) as usize]),
            )
        };
        let holders: Vec<_> = others_holding(by).collect();
        let received = self.exchange(others_holding(-by).map(message).collect(), &holders);
        (holders.first().map_or(0, |&holder| read_from(self.rank, holder).start), decode(&received.concat()))
    }
}

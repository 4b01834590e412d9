//! Makes the key whose groups are the combinations that occur in two others.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::key::{PIECE_ROWS, group_of, rewrite_rows, whole};
use super::{Key, LabelPart, Labels};
use crate::memory::OutOfMemory;
use crate::parallel;

/// With up to this many possible pairs for each row, a bit for each takes less memory than the rows do.
const PAIRS_PER_ROW: usize = 32;
/// A table with the rank of up to this many possible pairs stays in a cache.
const MAX_TABLE_PAIRS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CombiningError {
    /// An operand has no label in this row.
    Unlabelled {
        row: usize,
    },
    OutOfMemory(OutOfMemory),
}

impl From<OutOfMemory> for CombiningError {
    fn from(error: OutOfMemory) -> Self {
        Self::OutOfMemory(error)
    }
}

/// The group of a row in the first key and in the second.
type Pair = (usize, usize);

impl Key {
    /// The same key, without the groups that no row has.
    pub fn occurring(self, threads: usize) -> Result<Self, CombiningError> {
        let count = self.labels.group_count();
        let groups = &self.groups[..];
        let pair_in = |row: usize| Some((group_of(groups[row], count)?, 0));
        let found = PairBitmap::new(groups.len(), (count, 1), pair_in, threads)?;
        if found.pairs().count() == count {
            return Ok(self);
        }
        let parts = parts_for(&self.labels, || found.pairs().map(|(group, _)| group));
        let groups = rewrite_rows(self.groups, threads, |_, piece| {
            for element in piece {
                *element = f64::from(found.rank((whole(*element), 0)));
            }
        })?;
        Ok(Self { groups, labels: Arc::new(Labels { parts }) })
    }

    /// The key of this one and another, which must have as many rows.
    pub fn combined(self, other: &Self, threads: usize) -> Result<Self, CombiningError> {
        let rows = self.groups.len();
        let counts = (self.labels.group_count(), other.labels.group_count());
        let firsts = &self.groups[..];
        let seconds = &other.groups[..];
        let pair_in =
            |row: usize| Some((group_of(firsts[row], counts.0)?, group_of(seconds[row], counts.1)?));
        let possible = counts.0.saturating_mul(counts.1);
        if possible > rows.saturating_mul(PAIRS_PER_ROW) {
            let found = SortedPairs::new(rows, counts.0, pair_in, threads)?;
            return self.numbered_by(&found, other, threads);
        }
        let found = PairBitmap::new(rows, counts, pair_in, threads)?;
        if possible <= MAX_TABLE_PAIRS {
            self.numbered_by(&PairTable::new(found), other, threads)
        } else {
            self.numbered_by(&found, other, threads)
        }
    }

    fn numbered_by(self, found: &impl PairSet, other: &Self, threads: usize) -> Result<Self, CombiningError> {
        let mut parts = parts_for(&self.labels, || found.pairs().map(|(first, _)| first));
        parts.extend(parts_for(&other.labels, || found.pairs().map(|(_, second)| second)));
        let seconds = &other.groups[..];
        let groups = rewrite_rows(self.groups, threads, |first_row, piece| {
            for (element, &second) in piece.iter_mut().zip(&seconds[first_row..]) {
                *element = f64::from(found.rank((whole(*element), whole(second))));
            }
        })?;
        Ok(Self { groups, labels: Arc::new(Labels { parts }) })
    }
}

/// The parts of `labels` for new groups, each of which lies within the old group that `old_groups` gives for it.
fn parts_for<I: Iterator<Item = usize>>(labels: &Labels, old_groups: impl Fn() -> I) -> Vec<LabelPart> {
    let renumbered = |part: &LabelPart| LabelPart {
        name: part.name.clone(),
        texts: part.texts.clone(),
        text_of_group: old_groups().map(|group| part.text_of_group[group]).collect(),
    };
    labels.parts.iter().map(renumbered).collect()
}

/// The distinct pairs of some rows.
trait PairSet: Sync {
    /// All of them, in ascending order.
    fn pairs(&self) -> impl Iterator<Item = Pair>;

    /// How many come before one of them.
    fn rank(&self, pair: Pair) -> u32;
}

/// One bit for each possible pair.
struct PairBitmap {
    second_count: usize,
    words: Vec<u64>,
    /// How many bits are set before each word.
    ranks: Vec<u32>,
}

impl PairBitmap {
    fn new(
        rows: usize,
        (first_count, second_count): (usize, usize),
        pair_in: impl Fn(usize) -> Option<Pair> + Sync,
        threads: usize,
    ) -> Result<Self, CombiningError> {
        let words: Vec<_> =
            (0..(first_count * second_count).div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        parallel::try_map(threads, (0..rows).step_by(PIECE_ROWS), |first_row| {
            for row in first_row..rows.min(first_row + PIECE_ROWS) {
                let (first, second) = pair_in(row).ok_or(CombiningError::Unlabelled { row })?;
                let index = first * second_count + second;
                let word = &words[index / 64];
                let bit = 1 << (index % 64);
                // Most rows repeat a pair. Only reading its bit lets the threads share the cache line.
                if word.load(Relaxed) & bit == 0 {
                    word.fetch_or(bit, Relaxed);
                }
            }
            Ok::<_, CombiningError>(())
        })?;
        let words: Vec<u64> = words.into_iter().map(AtomicU64::into_inner).collect();
        let mut ranks = Vec::with_capacity(words.len());
        let mut rank = 0;
        for word in &words {
            ranks.push(rank);
            rank += word.count_ones();
        }
        Ok(Self { second_count, words, ranks })
    }
}

impl PairSet for PairBitmap {
    fn pairs(&self) -> impl Iterator<Item = Pair> {
        let indices = self.words.iter().enumerate().flat_map(|(position, &word)| {
            // Each step clears the lowest bit.
            let remainders = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            remainders
                .take_while(|&rest| rest != 0)
                .map(move |rest| position * 64 + rest.trailing_zeros() as usize)
        });
        indices.map(|index| (index / self.second_count, index % self.second_count))
    }

    #[inline(always)]
    fn rank(&self, (first, second): Pair) -> u32 {
        let index = first * self.second_count + second;
        let lower_bits = self.words[index / 64] & ((1 << (index % 64)) - 1);
        self.ranks[index / 64] + lower_bits.count_ones()
    }
}

/// A bitmap with each pair's rank written out, which spares counting bits for each row.
struct PairTable {
    bitmap: PairBitmap,
    ranks: Vec<u32>,
}

impl PairTable {
    fn new(bitmap: PairBitmap) -> Self {
        let mut ranks = vec![0; bitmap.words.len() * 64];
        for ((first, second), rank) in bitmap.pairs().zip(0..) {
            ranks[first * bitmap.second_count + second] = rank;
        }
        Self { bitmap, ranks }
    }
}

impl PairSet for PairTable {
    fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.bitmap.pairs()
    }

    #[inline(always)]
    fn rank(&self, (first, second): Pair) -> u32 {
        self.ranks[first * self.bitmap.second_count + second]
    }
}

/// For each group of the first key, the groups of the second that occur with it, in ascending order.
struct SortedPairs {
    /// Where each group of the first key starts in `seconds`, and then where the last one ends.
    starts: Vec<u32>,
    seconds: Vec<u32>,
}

impl SortedPairs {
    /// Each thread hashes the pairs of its share of the rows, so only the distinct ones are sorted.
    fn new(
        rows: usize,
        first_count: usize,
        pair_in: impl Fn(usize) -> Option<Pair> + Sync,
        threads: usize,
    ) -> Result<Self, CombiningError> {
        let share = rows.div_ceil(threads).max(PIECE_ROWS);
        let shares = parallel::try_map(threads, (0..rows).step_by(share), |first_row| {
            let mut distinct = FxHashSet::default();
            for row in first_row..rows.min(first_row + share) {
                let (first, second) = pair_in(row).ok_or(CombiningError::Unlabelled { row })?;
                distinct.try_reserve(1).map_err(|_| OutOfMemory { elements: 2 * distinct.len() as u64 })?;
                distinct.insert((first as u64) << 32 | second as u64);
            }
            let mut sorted: Vec<u64> = distinct.into_iter().collect();
            sorted.sort_unstable();
            Ok::<_, CombiningError>(sorted)
        })?;
        let mut pairs: Vec<u64> = shares.into_iter().flatten().collect();
        // The stable sort finds the sorted shares, and only merges them.
        pairs.sort();
        pairs.dedup();

        let mut starts = vec![0; first_count + 1];
        for pair in &pairs {
            starts[(pair >> 32) as usize + 1] += 1;
        }
        for first in 0..first_count {
            starts[first + 1] += starts[first];
        }
        Ok(Self { starts, seconds: pairs.iter().map(|&pair| pair as u32).collect() })
    }

    fn seconds_of(&self, first: usize) -> &[u32] {
        &self.seconds[self.starts[first] as usize..self.starts[first + 1] as usize]
    }
}

impl PairSet for SortedPairs {
    fn pairs(&self) -> impl Iterator<Item = Pair> {
        (0..self.starts.len() - 1)
            .flat_map(|first| self.seconds_of(first).iter().map(move |&second| (first, second as usize)))
    }

    #[inline]
    fn rank(&self, (first, second): Pair) -> u32 {
        let within = self.seconds_of(first).partition_point(|&other| (other as usize) < second);
        self.starts[first] + within as u32
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::column::Column;

    fn key(groups: &[usize], count: usize) -> Key {
        let elements: Vec<f64> = groups.iter().map(|&group| group as f64).collect();
        let texts = (0..count).map(|group| group.to_string()).collect();
        Key::of_column("k", Column::from(elements).with_key_texts(texts)).unwrap()
    }

    #[test]
    fn few_and_many_possible_pairs_are_numbered_in_order_across_pieces() {
        for count in [70, 1000, 5000] {
            let firsts: Vec<usize> = (0..PIECE_ROWS + 999).map(|row| row * row % 1013 % count).collect();
            let seconds: Vec<usize> = (0..firsts.len()).map(|row| row / 10_000 * 37 % count).collect();
            let rows = || firsts.iter().copied().zip(seconds.iter().copied());
            let pairs: Vec<Pair> = rows().collect::<BTreeSet<_>>().into_iter().collect();

            let combined = key(&firsts, count).combined(&key(&seconds, count), 2).unwrap();
            assert_eq!(combined.labels.group_count(), pairs.len());
            for (group, (first, second)) in pairs.iter().enumerate() {
                assert!(combined.labels.of_group(group).eq([first.to_string(), second.to_string()]));
            }
            assert!(combined.groups.iter().map(|&group| pairs[group as usize]).eq(rows()));
        }
    }

    #[test]
    fn a_group_without_rows_is_dropped_and_a_row_without_a_group_is_refused() {
        let occurring = key(&[3, 1, 3], 4).occurring(1).unwrap();
        assert_eq!(occurring.groups[..], [1.0, 0.0, 1.0]);
        assert!(occurring.labels.of_group(1).eq(["3"]));
        assert_eq!(key(&[0, 2], 2).occurring(1).unwrap_err(), CombiningError::Unlabelled { row: 1 });
    }
}

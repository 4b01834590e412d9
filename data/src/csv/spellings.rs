//! Numbers the distinct cells of a column, with no allocation for each.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::problem::TableProblem;
use super::push;

/// A cell of up to this many bytes is told from all others by its [`Digest`].
const MAX_SHORT_BYTES: usize = 16;

/// Distinct cells as the file spells them, numbered in the order of first sight.
#[derive(Default)]
pub(super) struct Spellings {
    numbers: HashTable<(Digest, u32)>,
    /// The spellings, one after another.
    bytes: Vec<u8>,
    /// Where each spelling ends in `bytes`.
    ends: Vec<usize>,
}

/// All the bytes of a short cell, or the hash of a long one. Comparing these follows no pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Digest {
    words: [u64; 2],
    length: usize,
}

impl Digest {
    #[inline]
    fn of(cell: &[u8]) -> Self {
        let length = cell.len();
        // The two ends of a short cell cover it, and may overlap.
        let words = if length > MAX_SHORT_BYTES {
            [FxBuildHasher.hash_one(cell), 0]
        } else if let (Some(&start), Some(&end)) = (cell.first_chunk(), cell.last_chunk()) {
            [u64::from_le_bytes(start), u64::from_le_bytes(end)]
        } else if let (Some(&start), Some(&end)) = (cell.first_chunk(), cell.last_chunk()) {
            [u32::from_le_bytes(start).into(), u32::from_le_bytes(end).into()]
        } else {
            [cell.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]
        };
        Self { words, length }
    }

    /// Labels often differ only in their last digits, and folding a wide product spreads those over all the bits.
    #[inline]
    fn hash(self) -> u64 {
        let mix = |word: u64| {
            let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        mix(mix(self.words[0] ^ self.length as u64) ^ self.words[1])
    }
}

impl Spellings {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|number| self.get(number))
    }

    fn get(&self, number: usize) -> &[u8] {
        let start = if number == 0 { 0 } else { self.ends[number - 1] };
        &self.bytes[start..self.ends[number]]
    }

    /// The number of a cell's spelling. A new one gets the next number.
    #[inline]
    pub(super) fn number(&mut self, cell: &[u8]) -> Result<usize, TableProblem> {
        let digest = Digest::of(cell);
        let found = self.numbers.find(digest.hash(), |&(other, number)| {
            other == digest && (cell.len() <= MAX_SHORT_BYTES || self.get(number as usize) == cell)
        });
        match found {
            Some(&(_, number)) => Ok(number as usize),
            None => self.add(cell, digest),
        }
    }

    fn add(&mut self, cell: &[u8], digest: Digest) -> Result<usize, TableProblem> {
        let number = u32::try_from(self.len()).map_err(|_| TableProblem::OutOfMemory)?;
        let hash_of = |(digest, _): &(Digest, u32)| digest.hash();
        self.numbers.try_reserve(1, hash_of).map_err(|_| TableProblem::OutOfMemory)?;
        self.bytes.try_reserve(cell.len()).map_err(|_| TableProblem::OutOfMemory)?;
        self.numbers.insert_unique(digest.hash(), (digest, number), hash_of);
        self.bytes.extend_from_slice(cell);
        push(&mut self.ends, self.bytes.len())?;
        Ok(number as usize)
    }
}

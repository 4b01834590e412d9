//! Condenses every evaluation of an output in one run, and decides how to compare runs.

use std::collections::HashSet;

/// Past this many different values, evaluations are compared with their repeats.
const MAX_DISTINCT: usize = 100_000;

#[derive(Default)]
pub(crate) struct Evaluations {
    pub(crate) count: u64,
    /// Whether some were made in other threads or processes, and so have no fixed order.
    pub(crate) is_unordered: bool,
    chain: u64,
    total: u64,
    distinct: HashSet<u64>,
}

/// Golden files store fingerprints, so none of these may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matching {
    InOrder,
    InAnyOrder,
    /// Each worker repeats what it does as it starts, so with more workers the same values come more often.
    WithoutRepeats,
}

impl Evaluations {
    pub(crate) fn add(&mut self, digest: u64, is_in_order: bool) {
        self.count += 1;
        self.is_unordered |= !is_in_order;
        self.chain = mix(self.chain ^ mix(digest));
        self.total = self.total.wrapping_add(mix(digest));
        if self.distinct.len() < MAX_DISTINCT {
            self.distinct.insert(digest);
        }
    }

    pub(crate) fn fingerprint(&self, matching: Matching) -> u64 {
        match matching {
            Matching::InOrder => self.chain,
            Matching::InAnyOrder => self.total,
            Matching::WithoutRepeats => self.distinct.iter().copied().map(mix).fold(0, u64::wrapping_add),
        }
    }
}

impl Matching {
    /// The strictest that is fair to all these runs.
    pub(crate) fn of(runs: &[&Evaluations]) -> Self {
        if runs.iter().all(|run| !run.is_unordered) {
            Self::InOrder
        } else if runs.iter().all(|run| run.count == runs[0].count)
            || runs.iter().any(|run| run.distinct.len() == MAX_DISTINCT)
        {
            Self::InAnyOrder
        } else {
            Self::WithoutRepeats
        }
    }
}

/// One step of SplitMix64. A float's digest is little more than its bits, so errors could otherwise cancel in a sum.
fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

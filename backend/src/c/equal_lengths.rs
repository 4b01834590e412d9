//! A second plan, for the calls that broadcast no column.
//!
//! The text does not say whether two columns that meet have the same length, or one of them has one element. So its
//! plan stores the values of each length apart, where the engine, which knows the lengths, fuses them. Taking such
//! lengths to be equal gives the engine's loops, and the emitted function compares them to choose its plan.

use std::collections::BTreeSet;

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::operation::Access;
use lanekeeper_plan::planner::{Options, Plan, Work};
use lanekeeper_plan::program::Length;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

pub(super) struct EqualLengths {
    /// It has no length that the first plan lacks.
    pub(super) plan: Plan,
    /// The plan holds if the two lengths of every pair are equal.
    pub(super) pairs: BTreeSet<(Length, Length)>,
}

impl EqualLengths {
    /// Returns `None` if no column may be broadcast, or if one must be.
    pub(super) fn new(plan: &Plan, options: Options) -> Option<Self> {
        let pairs = meeting_lengths(plan);
        if pairs.is_empty() || !options.rewrite {
            return None;
        }
        let replacements = replacements(&pairs)?;
        let mut program = plan.program.clone();
        for value in &mut program.values {
            value.length = *replacements.get(&value.length).unwrap_or(&value.length);
        }
        // A length that is now known may contradict another, as that of a `fill:` would.
        program.validate().ok()?;
        Some(Self { plan: Plan::new(&program, options, Poll::NEVER).ok()?, pairs })
    }
}

/// Returns the length of each column that a pass may have to broadcast, with the rows of that pass.
fn meeting_lengths(plan: &Plan) -> BTreeSet<(Length, Length)> {
    let program = &plan.program;
    let mut pairs = BTreeSet::new();
    for task in &plan.tasks {
        let Work::Pass(pass) = &task.work else { continue };
        for (described, operand) in pass.steps.iter().flat_map(|&step| program[step].described_operands()) {
            let length = program[operand].length;
            if described.access == Access::ByRow && length != Length::SCALAR && length != pass.rows {
                pairs.insert((length, pass.rows));
            }
        }
    }
    pairs
}

/// Maps the lengths that the pairs connect to one of them, which is the known one if there is any. Returns `None` if
/// they connect two known lengths.
fn replacements(pairs: &BTreeSet<(Length, Length)>) -> Option<FxHashMap<Length, Length>> {
    // Known lengths sort first.
    let lengths: BTreeSet<_> = pairs.iter().flat_map(|&(left, right)| [left, right]).collect();
    let indices: FxHashMap<_, _> = lengths.iter().copied().zip(0..).collect();
    let mut sets = UnionFind::<usize>::new(lengths.len());
    for (left, right) in pairs {
        sets.union(indices[left], indices[right]);
    }
    let mut first_of_set = FxHashMap::default();
    let mut replacements = FxHashMap::default();
    for (index, &length) in lengths.iter().enumerate() {
        let first = *first_of_set.entry(sets.find_mut(index)).or_insert(length);
        if length.known().is_some() && length != first {
            return None;
        }
        replacements.insert(length, first);
    }
    Some(replacements)
}

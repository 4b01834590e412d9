//! The rules that change values. Each reads a snapshot and only proposes.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Operands, Poll};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::{Change, Draft, Edit, Premise, Proposal, Rule};
use crate::program::{LoopId, Operation, ValueId};

/// Moves what does not depend on a loop out of it. A value can go only with its operands, so each nest
/// of loops is one proposal.
pub(super) fn hoist(draft: &Draft) -> Vec<Proposal> {
    let program = &draft.program;
    if program.loops.is_empty() {
        return Vec::new();
    }
    let mut nests: Vec<LoopId> = Vec::new();
    for id in (0..program.loops.len() as u32).map(LoopId) {
        nests.push(program.outer(id).map_or(id, |outer| nests[outer.index()]));
    }
    let (outermost, mut proposals) = (program.outermost_scopes(), BTreeMap::<LoopId, Proposal>::new());
    for value in draft.present() {
        if let Some(scope) = program[value].scope.filter(|&scope| Some(scope) != outermost[value.index()]) {
            let proposal = proposals.entry(nests[scope.index()]).or_default();
            proposal.edits.push(Edit {
                rule: Rule::Hoist,
                value,
                change: Change::Move(outermost[value.index()]),
            });
            proposal.premises.push(Premise::Unchanged(value));
        }
    }
    proposals.into_values().collect()
}

/// Drops all that earlier rewrites left without a live reader.
pub(super) fn drop_dead(draft: &Draft, poll: Poll) -> Option<Proposal> {
    let (live, _) = draft.program.liveness(poll);
    let dead = || draft.present().filter(|value| !live[value.index()]);
    let edits: Vec<_> =
        dead().map(|value| Edit { rule: Rule::DropDead, value, change: Change::Drop }).collect();
    (!edits.is_empty()).then(|| Proposal { edits, premises: dead().map(Premise::NoOtherReader).collect() })
}

/// Folds constants, applies identities and merges twins in one sweep, each seeing what came before it.
/// Edits that rest on one another become one proposal, so a chain collapses in one round.
pub(super) fn simplify(draft: &Draft, poll: Poll) -> Vec<Proposal> {
    let program = &draft.program;
    let mut stands_for: Vec<_> = program.ids().collect();
    let mut operations: Vec<_> = program.values.iter().map(|value| value.operation).collect();
    let mut is_edited = vec![false; program.values.len()];
    let mut cascades = UnionFind::<u32>::new(program.values.len());
    let mut twins = FxHashMap::with_capacity_and_hasher(program.values.len(), Default::default());
    let mut edits = Vec::new();
    for id in draft.present() {
        poll.at(id.index());
        let value = program[id];
        let mut operands: Operands<_> =
            value.operands.iter().map(|operand| stands_for[operand.index()]).collect();
        let constants = operands.iter().map(|operand| match operations[operand.index()] {
            Operation::Constant(bits) => Some(bits),
            _ => None,
        });
        let (constants, first_edit) = (constants.collect::<Operands<_>>(), edits.len());
        let mut edit = |rule, change| edits.push(Edit { rule, value: id, change });
        if let Operation::Map(op) = value.operation {
            if let Some(bits) = folded(op, &constants) {
                edit(Rule::FoldConstants, Change::Constant(bits));
                (operations[id.index()], operands) = (Operation::Constant(bits), Operands::default());
            } else if let Some(kept) = kept_by_identity(op, &constants) {
                edit(Rule::Identity, Change::Replace(operands[kept]));
                stands_for[id.index()] = operands[kept];
            }
        }
        if stands_for[id.index()] == id {
            // The operation holds the kernel: a free sum and a pinned sum of one column are never twins.
            match twins.entry((operations[id.index()], operands, value.length, value.scope)) {
                Entry::Vacant(first) => _ = first.insert(id),
                Entry::Occupied(first) => {
                    edit(Rule::MergeTwins, Change::Replace(*first.get()));
                    stands_for[id.index()] = *first.get();
                }
            }
        }
        if edits.len() > first_edit {
            is_edited[id.index()] = true;
            for other in rests_on(draft, &stands_for, id).filter(|other| is_edited[other.index()]) {
                cascades.union(id.0, other.0);
            }
        }
    }

    let mut proposals = BTreeMap::<u32, Proposal>::new();
    for edit in edits {
        let proposal = proposals.entry(cascades.find_mut(edit.value.0)).or_default();
        proposal.premises.extend(rests_on(draft, &stands_for, edit.value).map(Premise::Unchanged));
        proposal.edits.push(edit);
    }
    for proposal in proposals.values_mut() {
        proposal.premises.sort_unstable();
        proposal.premises.dedup();
    }
    proposals.into_values().collect()
}

/// The values that were looked at to simplify `value`.
fn rests_on<'a>(
    draft: &'a Draft,
    stands_for: &'a [ValueId],
    value: ValueId,
) -> impl Iterator<Item = ValueId> + 'a {
    let with_operands =
        move |value: ValueId| std::iter::once(value).chain(draft.program[value].operands.iter().copied());
    with_operands(value)
        .chain(with_operands(stands_for[value.index()]))
        .flat_map(|value| [value, stands_for[value.index()]])
}

fn folded(op: Elementwise, constants: &[Option<u64>]) -> Option<u64> {
    let mut operands = [0.0; 3];
    for (operand, constant) in operands.iter_mut().zip(constants) {
        *operand = f64::from_bits((*constant)?);
    }
    Some(op.apply(operands).to_bits())
}

/// The operand that the operation gives back for every binary64. `x + 0` is not one, since it turns −0
/// into +0; nor are `x * 0` and `x - x`, for the infinities and NaN.
fn kept_by_identity(op: Elementwise, constants: &[Option<u64>]) -> Option<usize> {
    const ZERO: Option<u64> = Some(0f64.to_bits());
    const ONE: Option<u64> = Some(1f64.to_bits());
    match (op, constants) {
        (Elementwise::Multiply | Elementwise::Divide, [_, ONE]) | (Elementwise::Subtract, [_, ZERO]) => {
            Some(0)
        }
        (Elementwise::Multiply, [ONE, _]) => Some(1),
        _ => None,
    }
}

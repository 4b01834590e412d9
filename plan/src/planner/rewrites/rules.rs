//! The rules that change values. Each reads a snapshot and only proposes.

use std::collections::BTreeMap;

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Operands, Poll};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Change, Draft, Premise, Proposal, Rule, ValueEdit};
use crate::program::live::Liveness;
use crate::program::{Length, LoopId, Operation, Program, ValueId, scopes};

/// Moves what does not depend on a loop out of it. A value can go only with its operands, so each nest
/// of loops is one proposal.
pub(super) fn hoist(draft: &Draft) -> Vec<Proposal> {
    let program = &draft.program;
    if program.loops.is_empty() {
        return Vec::new();
    }
    // For each loop, the outermost loop of its nest.
    let mut nests: Vec<LoopId> = Vec::new();
    for id in program.loop_ids() {
        nests.push(program.outer(id).map_or(id, |outer| nests[outer.index()]));
    }
    let outermost_scopes = scopes::outermost(program);
    let mut proposals = BTreeMap::<LoopId, Proposal>::new();
    for value in draft.present() {
        let Some(scope) = program[value].scope else { continue };
        let outermost = outermost_scopes[value.index()];
        if outermost != Some(scope) {
            let proposal = proposals.entry(nests[scope.index()]).or_default();
            proposal.edits.push(ValueEdit { rule: Rule::Hoist, value, change: Change::Move(outermost) });
            proposal.premises.push(Premise::Unchanged(value));
        }
    }
    proposals.into_values().collect()
}

/// Drops all that earlier rewrites left without a live reader.
pub(super) fn drop_dead(draft: &Draft, poll: Poll) -> Option<Proposal> {
    let liveness = Liveness::new(&draft.program, poll);
    let mut proposal = Proposal::default();
    for value in draft.present().filter(|&value| !liveness.is_live(value)) {
        proposal.edits.push(ValueEdit { rule: Rule::DropDead, value, change: Change::Drop });
        proposal.premises.push(Premise::NoOtherReader(value));
    }
    if proposal.edits.is_empty() { None } else { Some(proposal) }
}

/// Folds constants, applies identities and merges common subexpressions in one sweep, each seeing what came
/// before it. Edits that rest on one another become one proposal, so a chain collapses in one round.
pub(super) fn simplify(draft: &Draft, poll: Poll) -> Vec<Proposal> {
    let program = &draft.program;
    let count = program.values.len();
    let mut simplifier = Simplifier {
        program,
        replacements: program.ids().collect(),
        operations: program.values.iter().map(|value| value.operation).collect(),
        first_with: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
        edits: Vec::new(),
    };
    let mut is_edited = vec![false; count];
    let mut chains = UnionFind::<u32>::new(count);
    for id in draft.present() {
        poll.at(id.index());
        let edits_before = simplifier.edits.len();
        simplifier.visit(id);
        if simplifier.edits.len() == edits_before {
            continue;
        }
        is_edited[id.index()] = true;
        for other in simplifier.rests_on(id).filter(|other| is_edited[other.index()]) {
            chains.union(id.0, other.0);
        }
    }

    let mut proposals = BTreeMap::<u32, Proposal>::new();
    for &edit in &simplifier.edits {
        let proposal = proposals.entry(chains.find_mut(edit.value.0)).or_default();
        proposal.premises.extend(simplifier.rests_on(edit.value).map(Premise::Unchanged));
        proposal.edits.push(edit);
    }
    for proposal in proposals.values_mut() {
        proposal.premises.sort_unstable();
        proposal.premises.dedup();
    }
    proposals.into_values().collect()
}

/// What two values must have in common to be merged. The operation holds the kernel, so a free sum and a
/// pinned sum of one column are never merged.
#[derive(PartialEq, Eq, Hash)]
struct Subexpression {
    operation: Operation,
    operands: Operands<ValueId>,
    length: Length,
    scope: Option<LoopId>,
}

/// The snapshot as it would be after the edits so far.
struct Simplifier<'a> {
    program: &'a Program,
    /// What each value's readers would read: usually itself.
    replacements: Vec<ValueId>,
    /// The operation that each value would have.
    operations: Vec<Operation>,
    /// The first value that computes each subexpression.
    first_with: FxHashMap<Subexpression, ValueId>,
    edits: Vec<ValueEdit>,
}

impl Simplifier<'_> {
    fn visit(&mut self, id: ValueId) {
        let value = self.program[id];
        let mut operands: Operands<_> =
            value.operands.iter().map(|operand| self.replacements[operand.index()]).collect();
        if let Operation::Map(op) = value.operation {
            if let Some(bits) = self.folded(op, &operands) {
                self.edits.push(ValueEdit {
                    rule: Rule::FoldConstants,
                    value: id,
                    change: Change::Constant(bits),
                });
                self.operations[id.index()] = Operation::Constant(bits);
                operands = Operands::default();
            } else if let Some(kept) = self.kept_by_identity(op, &operands) {
                self.replace(Rule::Identity, id, kept);
                return;
            }
        }
        let operation = self.operations[id.index()];
        let subexpression = Subexpression { operation, operands, length: value.length, scope: value.scope };
        let first = *self.first_with.entry(subexpression).or_insert(id);
        if first != id {
            self.replace(Rule::MergeCommonSubexpressions, id, first);
        }
    }

    fn replace(&mut self, rule: Rule, value: ValueId, with: ValueId) {
        self.edits.push(ValueEdit { rule, value, change: Change::Replace(with) });
        self.replacements[value.index()] = with;
    }

    /// The bits of the value, if it is a constant.
    fn constant(&self, value: ValueId) -> Option<u64> {
        if let Operation::Constant(bits) = self.operations[value.index()] { Some(bits) } else { None }
    }

    /// The bits of the result, if all the operands are constants.
    fn folded(&self, op: Elementwise, operands: &[ValueId]) -> Option<u64> {
        let mut numbers = [0.0; 3];
        for (number, &operand) in numbers.iter_mut().zip(operands) {
            *number = f64::from_bits(self.constant(operand)?);
        }
        Some(op.apply(numbers).to_bits())
    }

    /// The operand that the operation gives back for every binary64. `x + 0` is no such identity, since it
    /// turns −0 into +0; nor are `x * 0` and `x - x`, for the infinities and NaN.
    fn kept_by_identity(&self, op: Elementwise, operands: &[ValueId]) -> Option<ValueId> {
        let &[left, right] = operands else { return None };
        let is = |operand, number: f64| self.constant(operand) == Some(number.to_bits());
        let times_one = op == Elementwise::Multiply && is(right, 1.0);
        let divided_by_one = op == Elementwise::Divide && is(right, 1.0);
        let minus_zero = op == Elementwise::Subtract && is(right, 0.0);
        if times_one || divided_by_one || minus_zero {
            Some(left)
        } else if op == Elementwise::Multiply && is(left, 1.0) {
            Some(right)
        } else {
            None
        }
    }

    /// The values that were looked at to simplify `value`: itself, its replacement and their operands, each
    /// with its own replacement. Some come more than once.
    fn rests_on(&self, value: ValueId) -> impl Iterator<Item = ValueId> {
        let with_operands =
            |value: ValueId| std::iter::once(value).chain(self.program[value].operands.iter().copied());
        with_operands(value)
            .chain(with_operands(self.replacements[value.index()]))
            .flat_map(|value| [value, self.replacements[value.index()]])
    }
}

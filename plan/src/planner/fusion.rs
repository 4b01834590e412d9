//! Proposes which values are never stored, and which share a task.
//!
//! Each value gets a *stage*: that of an operand which it reads row by row, and later than one that it
//! needs whole. Only values of one stage share a task, so tasks cannot wait on each other in a circle.
//! Strict reductions have the odd stages to themselves, so that they never make parallel work serial.

use std::collections::BTreeMap;

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::operation::Generator;
use lanekeeper_lattice::scalar::Elementwise;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::rewrites::{Change, Edit, Premise, Proposal, Rule};
use super::shapes::{Role, is_serial, role};
use crate::program::{Length, Operation, Program, ValueId};

/// Up to this many quick operations cost less to repeat in each pass than to store and load.
const CHEAP_STEPS: u8 = 8;
/// Passes that merely read the same column are joined up to this many results. More would crowd the cache.
const MAX_SIBLINGS: u32 = 16;

pub(super) struct Fusion {
    pub(super) is_fused: Vec<bool>,
    /// For each stored value, the one that stands for its task.
    pub(super) leaders: Vec<ValueId>,
}

impl Fusion {
    pub(super) fn none(program: &Program) -> Self {
        Self { is_fused: vec![false; program.values.len()], leaders: program.ids().collect() }
    }
}

fn stages(program: &Program, poll: Poll) -> Vec<u32> {
    let mut stages = vec![0u32; program.values.len()];
    // For each loop, the first stage at which all that it reads from its block is there.
    let mut loop_stages = vec![0u32; program.loops.len()];
    for id in program.ids() {
        poll.at(id.index());
        let value = &program[id];
        let mut stage = 0;
        let loop_reads =
            if let Operation::Loop(id) = value.operation { Some(program.loop_reads(id)) } else { None };
        let reads = program.operand_reads(id).map(|(operand, by_row)| (operand, by_row, value.scope));
        for (operand, by_row, scope) in
            reads.chain(loop_reads.into_iter().flatten().map(|(read, scope)| (read, false, scope)))
        {
            let (after, producer) = (stages[operand.index()], role(&program[operand]));
            match program.loop_between(operand, scope) {
                Some(holder) => loop_stages[holder.index()] = loop_stages[holder.index()].max(after + 1),
                None if scope != value.scope => {}
                None if producer == Role::Supplied && program[operand].operands.is_empty() => {}
                None if (by_row && producer == Role::Row)
                    || (producer, role(value)) == (Role::Scalar, Role::Scalar) =>
                {
                    stage = stage.max(after)
                }
                None if producer == Role::Loop => stage = after,
                None => stage = stage.max(after + 1),
            }
        }
        if let Operation::Loop(id) = value.operation {
            stage = stage.max(loop_stages[id.index()]);
        }
        stages[id.index()] = if is_serial(value) { stage | 1 } else { stage.next_multiple_of(2) };
    }
    stages
}

/// The values that something needs whole, or in another scope.
fn must_be_stored(program: &Program) -> Vec<bool> {
    let mut stored = vec![false; program.values.len()];
    program.outputs.iter().for_each(|output| stored[output.value.index()] = true);
    for id in program.ids() {
        stored[id.index()] |= role(&program[id]) != Role::Row || program[id].length == Length::SCALAR;
        for (operand, by_row) in program.operand_reads(id) {
            stored[operand.index()] |= !by_row || program[operand].scope != program[id].scope;
        }
        if let Operation::Loop(id) = program[id].operation {
            program.loop_reads(id).for_each(|(read, _)| stored[read.index()] = true);
        }
    }
    stored
}

/// How many steps it takes to compute each value from stored ones, or more than [`CHEAP_STEPS`].
fn costs(program: &Program, stored: &[bool]) -> Vec<u8> {
    let mut costs: Vec<u8> = Vec::with_capacity(program.values.len());
    for (value, &stored) in program.values.iter().zip(stored) {
        let own = match value.operation {
            Operation::Map(op) if op.is_elementary() || op == Elementwise::Mod => u8::MAX,
            Operation::Map(Elementwise::Divide | Elementwise::Sqrt) => 4,
            Operation::Map(_) | Operation::Shift(_) | Operation::Generate(Generator::Range) => 1,
            _ => u8::MAX,
        };
        costs.push(if stored {
            0
        } else {
            value.operands.iter().fold(own, |cost, operand| cost.saturating_add(costs[operand.index()]))
        });
    }
    costs
}

/// Stored values, gathered into tasks.
struct Tasks {
    sets: UnionFind<u32>,
    sizes: Vec<u32>,
}

impl Tasks {
    fn join(&mut self, left: u32, right: u32, most: u32) -> bool {
        let (left, right) = (self.sets.find_mut(left), self.sets.find_mut(right));
        let size = self.sizes[left as usize] + self.sizes[right as usize];
        if size <= most && self.sets.union(left, right) {
            self.sizes[self.sets.find_mut(left) as usize] = size;
        }
        left == right || size <= most
    }
}

/// With `share`, passes of one stage that have a column in common become one.
pub(super) fn propose(program: &Program, share: bool, poll: Poll) -> Vec<Proposal> {
    let (stages, stored) = (stages(program, poll), must_be_stored(program));
    let costs = costs(program, &stored);
    let mut tasks =
        Tasks { sets: UnionFind::new(program.values.len()), sizes: vec![1; program.values.len()] };
    // For each column, a stored value of each pass that reads it row by row.
    let mut passes: Vec<SmallVec<[u32; 2]>> = vec![SmallVec::new(); program.values.len()];
    let mut scalar_tasks = FxHashMap::default();
    let mut fused_into = vec![None; program.values.len()];
    for id in program.ids().rev() {
        poll.at(id.index());
        let value = &program[id];
        let place = |value: u32| (program[ValueId(value)].scope, stages[value as usize]);
        if role(value) == Role::Scalar {
            tasks.join(id.0, *scalar_tasks.entry(place(id.0)).or_insert(id.0), u32::MAX);
            continue;
        }
        let mut readers = std::mem::take(&mut passes[id.index()]);
        readers.iter_mut().for_each(|reader| *reader = tasks.sets.find_mut(*reader));
        readers.sort_unstable_by_key(|&reader| (place(reader), reader));
        readers.dedup();
        if share {
            // A stored step and its readers of the same stage must all be joined, or they could form a circle.
            let most = |reader| {
                if role(value) == Role::Row && place(reader) == place(id.0) { u32::MAX } else { MAX_SIBLINGS }
            };
            readers.dedup_by(|later, earlier| {
                place(*later) == place(*earlier) && tasks.join(*later, *earlier, most(*later))
            });
        }
        if !stored[id.index()] && (readers.len() == 1 || costs[id.index()] <= CHEAP_STEPS) {
            fused_into[id.index()] = Some(readers[0]);
        } else {
            if let Some(&reader) = readers
                .iter()
                .find(|&&reader| share && role(value) == Role::Row && place(reader) == place(id.0))
            {
                tasks.join(id.0, reader, u32::MAX);
            }
            readers = SmallVec::from_elem(id.0, 1);
        }
        for (operand, _) in program.operand_reads(id).filter(|&(_, by_row)| by_row) {
            passes[operand.index()].extend_from_slice(&readers);
        }
    }

    // For each task: its first stored value, what is fused into it, and what joins it.
    let mut proposals = BTreeMap::<u32, (Option<ValueId>, Proposal, Proposal)>::new();
    for value in program.ids().filter(|&value| !matches!(role(&program[value]), Role::Supplied | Role::Loop))
    {
        let task = tasks.sets.find_mut(fused_into[value.index()].unwrap_or(value.0));
        let (leader, fused, joined) = proposals.entry(task).or_default();
        if fused_into[value.index()].is_some() {
            fused.edits.push(Edit { rule: Rule::Fuse, value, change: Change::Fuse });
            fused.premises.push(Premise::NoOtherReader(value));
        } else if let Some(leader) = Some(*leader.get_or_insert(value)).filter(|&leader| leader != value) {
            let rule = if role(&program[value]) == Role::Scalar { Rule::Fuse } else { Rule::SharePass };
            joined.premises.extend(joined.edits.is_empty().then_some(Premise::Unchanged(leader)));
            joined.premises.push(Premise::Unchanged(value));
            joined.edits.push(Edit { rule, value, change: Change::JoinTask(leader) });
        }
    }
    proposals
        .into_values()
        .flat_map(|(_, fused, joined)| [fused, joined])
        .filter(|proposal| !proposal.edits.is_empty())
        .collect()
}

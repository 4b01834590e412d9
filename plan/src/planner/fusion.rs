//! Proposes which values are never stored, and which share a task.

use std::collections::BTreeMap;

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::operation::Cost;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluation::{Evaluation, operand_reads};
use super::rewrites::{Change, Premise, Proposal, Rule, ValueEdit};
use super::stages::stages;
use crate::program::{Length, LoopId, Operation, Program, ValueId};

/// Up to this many simple operations cost less to repeat in each pass than to store and load.
const MAX_REPEATED_COST: u8 = 8;
/// Passes that merely read the same column are joined up to this many results. More would crowd the cache.
const MAX_SIBLINGS: u32 = 16;
const NO_LIMIT: u32 = u32::MAX;

/// Whether passes of one stage that have a column in common become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passes {
    Shared,
    Separate,
}

/// What the applied proposals decided.
pub(super) struct Fusion {
    pub(super) is_fused: Vec<bool>,
    /// For each stored value, the one that stands for its task.
    pub(super) leaders: Vec<ValueId>,
}

impl Fusion {
    /// Every value is stored, by a task of its own.
    pub(super) fn none(program: &Program) -> Self {
        Self { is_fused: vec![false; program.values.len()], leaders: program.ids().collect() }
    }
}

pub(super) fn propose(program: &Program, passes: Passes, poll: Poll) -> Vec<Proposal> {
    let count = program.values.len();
    let stages = stages(program, poll);
    let must_be_stored = must_be_stored(program);
    let mut fuser = Fuser {
        program,
        passes,
        stages,
        costs: costs(program, &must_be_stored),
        must_be_stored,
        tasks: TaskSets { sets: UnionFind::new(count), sizes: vec![1; count] },
        readers: vec![Readers::new(); count],
        scalar_tasks: FxHashMap::default(),
        fused_into: vec![None; count],
    };
    // Going backwards, all the readers of a value have their tasks before it is decided.
    for id in program.ids().rev() {
        poll.at(id.index());
        fuser.decide(id);
    }
    fuser.into_proposals()
}

/// For each value, whether something needs it whole, or in another scope.
fn must_be_stored(program: &Program) -> Vec<bool> {
    let mut stored = vec![false; program.values.len()];
    for output in &program.outputs {
        stored[output.value.index()] = true;
    }
    for id in program.ids() {
        let value = &program[id];
        if Evaluation::of(value) != Evaluation::Row || value.length == Length::SCALAR {
            stored[id.index()] = true;
        }
        for read in operand_reads(program, id) {
            if !read.is_by_row || program[read.operand].scope != value.scope {
                stored[read.operand.index()] = true;
            }
        }
        if let Operation::Loop(loop_id) = value.operation {
            for read in program.loop_reads(loop_id) {
                stored[read.value.index()] = true;
            }
        }
    }
    stored
}

/// What it costs to compute a row of each value from stored ones, in simple operations. The sums saturate.
fn costs(program: &Program, must_be_stored: &[bool]) -> Vec<u8> {
    let mut costs = vec![0u8; program.values.len()];
    for id in program.ids().filter(|id| !must_be_stored[id.index()]) {
        let value = &program[id];
        let mut cost = match value.operation.description().cost {
            Cost::Simple => 1,
            Cost::Division => 4,
            Cost::RandomAccess | Cost::Generator | Cost::Elementary => u8::MAX,
        };
        for operand in value.operands.iter() {
            cost = cost.saturating_add(costs[operand.index()]);
        }
        costs[id.index()] = cost;
    }
    costs
}

/// Stored values, gathered into tasks.
struct TaskSets {
    sets: UnionFind<u32>,
    /// For each value that represents a task, how many stored values that task has.
    sizes: Vec<u32>,
}

impl TaskSets {
    fn representative(&mut self, value: ValueId) -> ValueId {
        ValueId(self.sets.find_mut(value.0))
    }

    /// Joins the tasks of two values, unless that would store more than `max_size` values in one. Returns
    /// whether they are one task now.
    fn join(&mut self, left: ValueId, right: ValueId, max_size: u32) -> bool {
        let left = self.representative(left);
        let right = self.representative(right);
        if left == right {
            return true;
        }
        let size = self.sizes[left.index()] + self.sizes[right.index()];
        if size > max_size {
            return false;
        }
        self.sets.union(left.0, right.0);
        let joined = self.representative(left);
        self.sizes[joined.index()] = size;
        true
    }
}

/// When a value is computed. Only values that agree in this can share a task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ScopedStage {
    scope: Option<LoopId>,
    stage: u32,
}

/// One stored value of each pass that reads some column row by row.
type Readers = SmallVec<[ValueId; 2]>;

struct Fuser<'a> {
    program: &'a Program,
    passes: Passes,
    stages: Vec<u32>,
    must_be_stored: Vec<bool>,
    costs: Vec<u8>,
    tasks: TaskSets,
    /// The readers of each value that have been found so far.
    readers: Vec<Readers>,
    /// All the scalar operations of a stage are one task. This holds a value of each such task.
    scalar_tasks: FxHashMap<ScopedStage, ValueId>,
    /// For each value that is never stored, a stored value of the first pass that computes it.
    fused_into: Vec<Option<ValueId>>,
}

impl Fuser<'_> {
    fn stage(&self, value: ValueId) -> ScopedStage {
        ScopedStage { scope: self.program[value].scope, stage: self.stages[value.index()] }
    }

    /// Whether `value` can be a step of the pass that computes `reader`.
    fn can_be_step_of(&self, value: ValueId, reader: ValueId) -> bool {
        Evaluation::of(&self.program[value]) == Evaluation::Row && self.stage(value) == self.stage(reader)
    }

    /// Decides whether a value is fused or stored, and which task it joins.
    fn decide(&mut self, id: ValueId) {
        if Evaluation::of(&self.program[id]) == Evaluation::Scalar {
            let stage = self.stage(id);
            let task = *self.scalar_tasks.entry(stage).or_insert(id);
            self.tasks.join(id, task, NO_LIMIT);
            return;
        }
        let mut readers = self.take_readers(id);
        if self.passes == Passes::Shared {
            readers = self.join_readers(id, &readers);
        }

        let is_worth_fusing = readers.len() == 1 || self.costs[id.index()] <= MAX_REPEATED_COST;
        let computed_by = if is_worth_fusing && !self.must_be_stored[id.index()] {
            self.fused_into[id.index()] = Some(readers[0]);
            readers
        } else {
            if self.passes == Passes::Shared
                && let Some(&reader) = readers.iter().find(|&&reader| self.can_be_step_of(id, reader))
            {
                self.tasks.join(id, reader, NO_LIMIT);
            }
            Readers::from_elem(id, 1)
        };
        for read in operand_reads(self.program, id) {
            if read.is_by_row {
                self.readers[read.operand.index()].extend_from_slice(&computed_by);
            }
        }
    }

    /// The passes that read a value row by row, each once, in the order of their stages.
    fn take_readers(&mut self, value: ValueId) -> Readers {
        let mut readers = std::mem::take(&mut self.readers[value.index()]);
        for reader in &mut readers {
            *reader = self.tasks.representative(*reader);
        }
        readers.sort_unstable_by_key(|&reader| (self.stage(reader), reader));
        readers.dedup();
        readers
    }

    /// Joins the passes of one stage that read `value`, and returns those that remain.
    fn join_readers(&mut self, value: ValueId, readers: &[ValueId]) -> Readers {
        let mut remaining = Readers::new();
        for &reader in readers {
            if let Some(&previous) = remaining.last()
                && self.stage(previous) == self.stage(reader)
            {
                // A stored step and its readers of the same stage must all be joined, or they could form a circle.
                let max_size = if self.can_be_step_of(value, reader) { NO_LIMIT } else { MAX_SIBLINGS };
                if self.tasks.join(reader, previous, max_size) {
                    continue;
                }
            }
            remaining.push(reader);
        }
        remaining
    }

    fn into_proposals(mut self) -> Vec<Proposal> {
        let mut by_task = BTreeMap::<ValueId, TaskProposals>::new();
        for value in self.program.ids() {
            let rule_for_joining = match Evaluation::of(&self.program[value]) {
                Evaluation::Supplied | Evaluation::Loop | Evaluation::Array => continue,
                Evaluation::Scalar => Rule::Fuse,
                Evaluation::Row | Evaluation::Reduction => Rule::SharePass,
            };
            match self.fused_into[value.index()] {
                Some(reader) => by_task.entry(self.tasks.representative(reader)).or_default().fuse(value),
                None => by_task
                    .entry(self.tasks.representative(value))
                    .or_default()
                    .store(value, rule_for_joining),
            }
        }
        let proposals = by_task.into_values().flat_map(|task| [task.fused, task.joined]);
        proposals.filter(|proposal| !proposal.edits.is_empty()).collect()
    }
}

/// What is proposed for one task.
#[derive(Default)]
struct TaskProposals {
    /// The task's first stored value.
    leader: Option<ValueId>,
    /// The proposal for the values that the task computes and never stores.
    fused: Proposal,
    /// The proposal for the stored values that join the leader.
    joined: Proposal,
}

impl TaskProposals {
    fn fuse(&mut self, value: ValueId) {
        self.fused.edits.push(ValueEdit { rule: Rule::Fuse, value, change: Change::Fuse });
        self.fused.premises.push(Premise::NoOtherReader(value));
    }

    fn store(&mut self, value: ValueId, rule: Rule) {
        let Some(leader) = self.leader else {
            self.leader = Some(value);
            return;
        };
        if self.joined.edits.is_empty() {
            self.joined.premises.push(Premise::Unchanged(leader));
        }
        self.joined.premises.push(Premise::Unchanged(value));
        self.joined.edits.push(ValueEdit { rule, value, change: Change::JoinTask(leader) });
    }
}

//! The plan: how a program is run. It is a pure function of the program and the target's limits, and
//! nothing in it changes a pinned bit.
//!
//! This file is the pipeline: rewrite the values, fuse them into tasks, put the tasks in groups, and give the
//! stored columns slots.

mod buffers;
mod carries;
mod classes;
pub mod colouring;
mod error;
mod evaluation;
mod fusion;
mod groups;
mod plan;
pub mod rewrites;
mod stages;
mod tasks;
mod validator;

use lanekeeper_lattice::Poll;
use tracing::{debug, debug_span};

pub use self::classes::weakened_output;
pub use self::error::{DoesNotFit, PlanError};
use self::fusion::{Fusion, Passes};
use self::groups::Grouper;
use self::plan::block_index;
pub use self::plan::{Block, CarryValues, Overwrite, Pass, Plan, Slot, SlotId, Storage, Task, TaskId, Work};
use self::rewrites::Tape;
use crate::entry::Entry;
use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Without rewrites nothing is merged, folded, hoisted or fused: each value is a task of its own.
    pub rewrite: bool,
    /// The most bytes that slots may hold at once.
    pub memory: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { rewrite: true, memory: None }
    }
}

impl Plan {
    pub fn new(program: &Program, options: Options, poll: Poll) -> Result<Self, DoesNotFit> {
        let _span = debug_span!("plan", values = program.values.len()).entered();
        run_pipeline(program.clone(), options, Passes::Shared, poll).or_else(|cause| {
            // A shared pass stores all its columns at once, which a tight budget may not allow.
            debug!(%cause, "planning again without shared passes");
            run_pipeline(program.clone(), options, Passes::Separate, poll)
        })
    }

    /// The plan from the text alone, with no input open.
    pub fn from_text(entry: &Entry, options: Options) -> Result<Self, PlanError> {
        let program = Program::new(&entry.checked, &entry.outputs(), None, Poll::NEVER)?;
        Self::new(&program, options, Poll::NEVER)
            .map_err(|cause| PlanError::DoesNotFit { site: entry.checked.graph[cause.node].site, cause })
    }
}

fn run_pipeline(program: Program, options: Options, passes: Passes, poll: Poll) -> Result<Plan, DoesNotFit> {
    let mut tape = Tape::default();

    let mut program = validated("unfolding", program);
    if options.rewrite {
        program = validated("rewriting", rewrites::simplify(program, &mut tape, poll));
    }
    program = validated("copying carries", carries::with_own_nexts(program));
    assert_eq!(weakened_output(&program), None, "no rewrite weakens a class");

    let mut fusion = Fusion::none(&program);
    if options.rewrite {
        (program, fusion) = rewrites::fuse(program, passes, &mut tape, poll);
    }
    let mut plan = tasks::divide(program, &fusion, tape, poll);
    assign_groups_and_slots(&mut plan, options.memory, poll)?;
    Ok(plan)
}

/// Stops at a pass that has broken the program, before a target can give a wrong result from it.
fn validated(pass: &str, program: Program) -> Program {
    if let Err(invalid) = program.validate() {
        panic!("after {pass}, {invalid}");
    }
    program
}

/// A loop needs room for all that its block holds, so each block gets its groups and its slots before the
/// block around it does.
fn assign_groups_and_slots(plan: &mut Plan, budget: Option<u64>, poll: Poll) -> Result<(), DoesNotFit> {
    let _span = debug_span!("groups_and_slots", tasks = plan.tasks.len()).entered();
    let mut tasks_by_block = vec![Vec::new(); plan.blocks.len()];
    for (index, task) in plan.tasks.iter().enumerate() {
        tasks_by_block[block_index(task.scope)].push(TaskId(index as u32));
    }
    let innermost_first = plan.program.loop_ids().rev().map(Some).chain([None]);

    let mut grouper = Grouper::new(plan, budget);
    for scope in innermost_first {
        let block = block_index(scope);
        grouper.group(scope, &tasks_by_block[block], poll)?;
        let is_gapless = budget.is_some() && scope.is_none();
        buffers::assign(grouper.plan, scope, &grouper.is_kept, is_gapless, poll);
        grouper.footprints[block] = buffers::footprint(grouper.plan, scope, &grouper.footprints);
    }
    plan.peak_bytes = grouper.footprints[block_index(None)];
    plan.budget = budget;
    Ok(())
}

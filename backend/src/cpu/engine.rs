//! Runs the groups of a prepared plan in turn, and the tasks of each group.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use lanekeeper_base::control::Control;
use lanekeeper_plan::planner::{Plan, SlotId, TaskId};

use super::Run;
use super::array_tasks::run_array;
use super::clocks::Clocks;
use super::flat_loops::RegisterFile;
use super::keyed::KeyIndexes;
use super::loops::run_loop;
use super::passes::run_pass;
use super::peers::Peers;
use super::store::Store;
use super::tasks::{PreparedGroup, PreparedPlan, PreparedWork, ScalarStep};
use crate::failure::Failure;
use crate::job::Job;
use crate::kernels::{Lanes, Partials, Registers};
use crate::threads::Threads;

/// Nested loops recurse. When less stack than this is left, the next loop gets a new segment.
const STACK_RED_ZONE: usize = 128 << 10;
const STACK_SEGMENT: usize = 1 << 20;

/// All that the threads of one run share.
pub(super) struct Engine<'a> {
    pub(super) job: &'a Job,
    pub(super) plan: &'a Plan,
    pub(super) prepared: &'a PreparedPlan,
    pub(super) control: &'a Control,
    pub(super) store: Store<'a>,
    pub(super) lanes: Lanes,
    pub(super) threads: Threads,
    pub(super) peers: Option<&'a dyn Peers>,
    pub(super) key_indexes: KeyIndexes,
    /// There are none if nobody wants the timings.
    pub(super) clocks: Option<Clocks>,
}

/// What a thread uses again from task to task, so that a tick allocates nothing.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) registers: Registers,
    pub(super) partials: Partials,
    pub(super) totals: Partials,
    /// This holds a loop's scalar carries while they move.
    pub(super) scalars: Vec<f64>,
    pub(super) register_file: Option<Box<RegisterFile>>,
}

impl Engine<'_> {
    pub(super) fn run(self) -> Result<Run, Failure> {
        self.control.expect(self.prepared.watched_cost(self.plan));
        let scratch = &mut Scratch::default();
        for (group, finished_slots) in self.prepared.groups.iter().zip(self.slots_by_last_group()) {
            self.control.advance(0)?;
            self.run_group(group, scratch)?;
            for slot in finished_slots {
                self.store.release(slot);
            }
        }
        let timings = self.clocks.as_ref().map(Clocks::timings).unwrap_or_default();
        Ok(Run { outputs: self.job.outputs(self.store.take_outputs()), timings })
    }

    /// Returns, for each group that runs once, the slots that nothing needs after it.
    fn slots_by_last_group(&self) -> Vec<Vec<SlotId>> {
        let mut by_group = vec![Vec::new(); self.prepared.groups.len()];
        for &slot in &self.plan.block(None).slots {
            // An output's slot lasts past the last group.
            if let Some(slots) = by_group.get_mut(*self.plan[slot].groups.end() as usize) {
                slots.push(slot);
            }
        }
        by_group
    }

    #[inline]
    pub(super) fn run_group(&self, group: &PreparedGroup, scratch: &mut Scratch) -> Result<(), Failure> {
        for &id in &group.in_turn {
            self.run_task(id, scratch)?;
        }
        if group.side_by_side.is_empty() { Ok(()) } else { self.run_side_by_side(&group.side_by_side) }
    }

    /// If several tasks fail, the failure of the first in the plan is reported, whichever happened first.
    fn run_side_by_side(&self, tasks: &[TaskId]) -> Result<(), Failure> {
        let next = AtomicUsize::new(0);
        let failures = Mutex::new(Vec::new());
        self.threads.together(tasks.len(), &|| {
            let scratch = &mut Scratch::default();
            while let Some(&id) = tasks.get(next.fetch_add(1, Relaxed)) {
                if let Err(failure) = self.run_task(id, scratch) {
                    next.store(tasks.len(), Relaxed);
                    failures.lock().expect("no thread panics").push((id, failure));
                }
            }
        });
        let failures = failures.into_inner().expect("no thread panics");
        match failures.into_iter().min_by_key(|(id, _)| *id) {
            Some((_, failure)) => Err(failure),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn run_task(&self, id: TaskId, scratch: &mut Scratch) -> Result<(), Failure> {
        let task = self.prepared.task(id);
        let is_watched = task.is_watched();
        // Reading the clock would take longer than a small task of a tick does.
        let clocks = self.clocks.as_ref().filter(|_| is_watched || !task.is_in_loop);
        let started = clocks.map(|clocks| (clocks, Instant::now()));
        let mut threads = 1;
        match &task.work {
            PreparedWork::Scalars(steps) => {
                self.run_scalars(steps);
                if is_watched {
                    self.control.advance(task.cost)?;
                }
            }
            PreparedWork::Pass(pass) => threads = run_pass(self, pass, is_watched, scratch)?,
            PreparedWork::Array(array) => {
                run_array(self, array)?;
                threads = array.threads;
                if is_watched {
                    self.control.advance(task.cost)?;
                }
            }
            PreparedWork::Loop(id) => {
                stacker::maybe_grow(STACK_RED_ZONE, STACK_SEGMENT, || {
                    run_loop(self, *id, is_watched, scratch)
                })?;
            }
        }
        if let Some((clocks, started)) = started {
            clocks.record_run(id, started.elapsed(), threads);
        }
        Ok(())
    }

    fn run_scalars(&self, steps: &[ScalarStep]) {
        for &ScalarStep { op, operands: [a, b, c], out } in steps {
            let operands = [self.store.get(a), self.store.get(b), self.store.get(c)];
            self.store.set(out, op.apply(operands));
        }
    }
}

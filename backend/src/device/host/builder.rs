//! Gathers tasks into batches, and keeps the host's account of the device's memory.
//!
//! The host counts a buffer as held until the barrier after its last consumer, and adds a barrier when it needs
//! the room. So whether a program fits never depends on the order of dispatch.

use std::mem;

use lanekeeper_base::control::Control;
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Plan, Storage};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};

use super::MAX_RECORDED_TASKS;
use crate::device::graph::{
    BufferAccess, BufferId, BufferKind, DeviceBuffer, DeviceTask, DeviceWork, HostStep, RecordedLoop,
    TaskGraph,
};
use crate::device::recorder::Recorder;
use crate::device::{Options, chunks};
use crate::failure::{DeviceFull, Failure};
use crate::kernels::CompileOptions;

/// The host holds the whole graph, so its size needs a bound.
const MAX_TASKS: u64 = 1 << 22;

pub(super) struct GraphBuilder<'a> {
    pub(super) graph: TaskGraph,
    pub(super) compile_options: CompileOptions,
    entry: &'a Entry,
    options: &'a Options,
    control: &'a Control,
    is_allocated: Vec<bool>,
    /// The bytes of the buffers that are allocated and may get more consumers.
    held: u64,
    /// The bytes that are sure to be free after the next barrier.
    retiring: u64,
    next_task_id: u32,
    /// The loop that is being recorded.
    scope: Option<LoopId>,
    open_batch: Recorder,
}

impl<'a> GraphBuilder<'a> {
    pub(super) fn new(
        entry: &'a Entry,
        plan: Plan,
        compile_options: CompileOptions,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        let graph = graph_without_tasks(plan, compile_options.workers);
        let is_allocated = graph.buffers.iter().map(|buffer| buffer.kind == BufferKind::Scalar).collect();
        Self {
            graph,
            compile_options,
            entry,
            options,
            control,
            is_allocated,
            held: 0,
            retiring: 0,
            next_task_id: 0,
            scope: None,
            open_batch: Recorder::new(0),
        }
    }

    pub(super) fn scope(&self) -> Option<LoopId> {
        self.scope
    }

    pub(super) fn push_step(&mut self, step: HostStep) {
        match self.scope {
            None => self.graph.submitted.push(step),
            Some(id) => self.graph.bodies[id.index()].steps.push(step),
        }
    }

    /// Ends the open batch with a barrier, and opens one in `scope`.
    pub(super) fn enter_scope(&mut self, scope: Option<LoopId>) {
        let window = if !self.options.reduce_fan_in {
            0
        } else if scope.is_some() {
            MAX_RECORDED_TASKS
        } else {
            self.options.window
        };
        let ended = mem::replace(&mut self.open_batch, Recorder::new(window));
        let task_count = ended.len() as u32;
        if task_count > 0 {
            self.push_step(HostStep::Batch(ended.finish(self.next_task_id - task_count)));
        }
        self.scope = scope;
        self.retiring = 0;
    }

    pub(super) fn barrier(&mut self) {
        self.enter_scope(self.scope);
    }

    pub(super) fn add_buffer(&mut self, buffer: DeviceBuffer) -> BufferId {
        self.graph.buffers.push(buffer);
        self.is_allocated.push(false);
        BufferId(self.graph.buffers.len() as u32 - 1)
    }

    pub(super) fn is_allocated(&self, buffer: BufferId) -> bool {
        self.is_allocated[buffer.index()]
    }

    pub(super) fn allocate(&mut self, id: BufferId) -> Result<(), Failure> {
        let buffer = self.graph[id];
        let room = self.options.memory - self.held;
        if buffer.bytes > room {
            return Err(Failure::from(DeviceFull {
                site: self.site(buffer.value),
                for_partial_results: buffer.kind == BufferKind::Partials,
                needed: buffer.bytes,
                held: self.held,
                capacity: self.options.memory,
            }));
        }
        self.check_task_limit(buffer.value, buffer.length.div_ceil(buffer.granule))?;
        if buffer.bytes > room - self.retiring {
            self.barrier();
        }
        self.held += buffer.bytes;
        self.is_allocated[id.index()] = true;
        self.push_step(HostStep::Allocate(id));
        Ok(())
    }

    /// Notes that the buffer's last consumer has been submitted.
    pub(super) fn retire(&mut self, buffer: BufferId) {
        self.held -= self.graph[buffer].bytes;
        self.retiring += self.graph[buffer].bytes;
    }

    /// Fails, and blames `value`, if the graph cannot take `more` tasks.
    pub(super) fn check_task_limit(&self, value: ValueId, more: u64) -> Result<(), Failure> {
        let total = more.saturating_add(self.next_task_id.into());
        if total > MAX_TASKS {
            return Err(Failure::TooManyDeviceTasks { site: self.site(value), total, limit: MAX_TASKS });
        }
        Ok(())
    }

    pub(super) fn submit(
        &mut self,
        work: DeviceWork,
        mut accesses: Vec<BufferAccess>,
        nanoseconds: u64,
    ) -> Result<(), Failure> {
        self.control.advance(0)?;
        if self.scope.is_some() && self.open_batch.len() == MAX_RECORDED_TASKS {
            self.barrier();
        }
        for access in &mut accesses {
            let buffer = &mut self.graph.buffers[access.buffer.index()];
            access.is_counted = match buffer.kind {
                BufferKind::Scalar => false,
                BufferKind::Column => self.scope.is_none(),
                BufferKind::Partials => true,
            };
            if access.is_counted {
                buffer.consumers += 1;
            }
        }
        self.open_batch.add(DeviceTask { work, accesses: accesses.into(), nanoseconds });
        self.next_task_id += 1;
        Ok(())
    }

    fn site(&self, value: ValueId) -> Site {
        self.entry.checked.graph[self.graph.plan.program[value].node].site
    }
}

/// Returns a graph that has a buffer for each slot, input, literal and scalar of the plan.
fn graph_without_tasks(plan: Plan, cores: u64) -> TaskGraph {
    let mut buffers = Vec::new();
    let mut add_buffer = |kind: BufferKind, value: ValueId| {
        let length = plan.program.length(value);
        let bytes = if kind == BufferKind::Scalar { 0 } else { length.saturating_mul(8) };
        let granule = chunks::granule(length, cores);
        buffers.push(DeviceBuffer { kind, value, length, granule, bytes, consumers: 0 });
        BufferId(buffers.len() as u32 - 1)
    };
    // These come first, so that a slot's buffer has the slot's number.
    for slot in &plan.slots {
        add_buffer(BufferKind::Column, slot.values[0]);
    }
    let mut homes = Vec::new();
    let mut bodies: Vec<_> = plan.program.loops.iter().map(|_| RecordedLoop::default()).collect();
    for value in plan.program.ids() {
        homes.push(match plan.storage(value) {
            Storage::Slot(slot) => Some(BufferId(slot.0)),
            Storage::Given => Some(add_buffer(BufferKind::Column, value)),
            Storage::Scalar => Some(add_buffer(BufferKind::Scalar, value)),
            Storage::Fused => None,
        });
        if let Operation::Tick(id) = plan.program[value].operation {
            bodies[id.index()].ticks.push(value);
        }
    }
    let passes = plan.tasks.iter().map(|_| None).collect();
    TaskGraph { plan, buffers, homes, passes, submitted: Vec::new(), bodies }
}

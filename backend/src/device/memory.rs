//! The device's memory. It knows which value each granule holds, and so catches a read that comes too early or
//! too late.

use std::ops::{Index, IndexMut};

use lanekeeper_plan::program::ValueId;

use super::graph::{AccessMode, BufferAccess, BufferId, BufferKind, TaskGraph};
use super::hazard::Hazard;
use crate::kernels::Partials;

/// A freed buffer of fewer bytes keeps its host memory, since the next tick may want it again.
const MIN_RETURNED_BYTES: u64 = 4096;

pub(super) struct Memory<'a> {
    graph: &'a TaskGraph,
    buffers: Vec<BufferContents>,
    capacity: u64,
    used: u64,
    pub(super) peak: u64,
}

#[derive(Default)]
pub(super) struct BufferContents {
    state: BufferState,
    /// How many of its consumers have yet to retire.
    consumers: u32,
    /// The value that each granule holds. The last entry is for the fence's granule.
    values: Vec<Option<ValueId>>,
    /// This is empty until the first write.
    pub(super) elements: Vec<f64>,
    pub(super) partials: Vec<ChunkResult>,
}

/// What a chunk left, and how many tasks had run by then.
#[derive(Clone, Default)]
pub(super) struct ChunkResult {
    pub(super) partials: Partials,
    pub(super) turn: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum BufferState {
    #[default]
    Free,
    Allocated,
    /// It has been written, and counts against the capacity.
    InUse,
}

impl<'a> Memory<'a> {
    pub(super) fn new(graph: &'a TaskGraph, capacity: u64) -> Self {
        let buffers = graph.buffers.iter().map(|_| BufferContents::default()).collect();
        let mut memory = Self { graph, buffers, capacity, used: 0, peak: 0 };
        for id in (0..graph.buffers.len() as u32).map(BufferId) {
            if graph[id].kind == BufferKind::Scalar {
                memory.allocate(id);
                memory[id].elements = vec![0.0];
            }
        }
        memory
    }

    pub(super) fn allocate(&mut self, id: BufferId) {
        let buffer = self.graph[id];
        let contents = &mut self[id];
        contents.state = BufferState::Allocated;
        contents.consumers = buffer.consumers;
        contents.values.clear();
        contents.values.resize(buffer.fenced().end as usize, None);
        if buffer.kind == BufferKind::Partials {
            contents.partials.resize(buffer.length as usize, ChunkResult::default());
        }
    }

    /// Notes that one of the buffer's consumers has retired, and frees it after the last.
    pub(super) fn release(&mut self, id: BufferId) {
        let bytes = self.graph[id].bytes;
        let contents = &mut self.buffers[id.index()];
        contents.consumers = contents.consumers.saturating_sub(1);
        if contents.consumers > 0 {
            return;
        }
        if contents.state == BufferState::InUse {
            self.used -= bytes;
        }
        contents.state = BufferState::Free;
        if bytes >= MIN_RETURNED_BYTES {
            *contents = BufferContents::default();
        }
    }

    pub(super) fn check(&self, access: &BufferAccess) -> Result<(), Hazard> {
        let contents = &self[access.buffer];
        if contents.state == BufferState::Free {
            return Err(Hazard::Freed(access.buffer));
        }
        let holds = |granule: u32| contents.values[granule as usize] == Some(access.value);
        if access.is_write() || access.granules.clone().all(holds) {
            Ok(())
        } else {
            Err(Hazard::Unwritten(access.buffer))
        }
    }

    /// Notes a write that has been made.
    pub(super) fn record(&mut self, write: &BufferAccess) -> Result<(), Hazard> {
        self.check(write)?;
        let contents = &mut self.buffers[write.buffer.index()];
        contents.values[write.granules.start as usize..write.granules.end as usize].fill(Some(write.value));
        if contents.state == BufferState::Allocated {
            contents.state = BufferState::InUse;
            self.used += self.graph[write.buffer].bytes;
            self.peak = self.peak.max(self.used);
        }
        if self.used <= self.capacity { Ok(()) } else { Err(Hazard::OverCapacity(write.buffer)) }
    }

    /// Makes the buffer count as unwritten.
    pub(super) fn forget(&mut self, id: BufferId) {
        self[id].values.fill(None);
    }

    /// Notes that the host has written the whole value, between barriers.
    pub(super) fn record_whole(&mut self, value: ValueId) -> Result<(), Hazard> {
        self.record(&self.graph.access_whole(value, AccessMode::Write))
    }

    /// This makes no check, since a task's accesses are checked as a whole.
    pub(super) fn elements(&self, value: ValueId) -> &[f64] {
        &self[self.graph.home(value)].elements
    }

    pub(super) fn elements_mut(&mut self, value: ValueId) -> &mut Vec<f64> {
        &mut self.buffers[self.graph.home(value).index()].elements
    }

    pub(super) fn read(&self, value: ValueId) -> Result<&[f64], Hazard> {
        self.check(&self.graph.access_whole(value, AccessMode::Read))?;
        Ok(self.elements(value))
    }

    pub(super) fn set(&mut self, scalar: ValueId, number: f64) -> Result<(), Hazard> {
        self.elements_mut(scalar)[0] = number;
        self.record_whole(scalar)
    }
}

impl Index<BufferId> for Memory<'_> {
    type Output = BufferContents;

    fn index(&self, buffer: BufferId) -> &BufferContents {
        &self.buffers[buffer.index()]
    }
}

impl IndexMut<BufferId> for Memory<'_> {
    fn index_mut(&mut self, buffer: BufferId) -> &mut BufferContents {
        &mut self.buffers[buffer.index()]
    }
}

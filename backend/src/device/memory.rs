//! The device's memory. It knows which value each granule holds, and so catches a read that comes too early or
//! too late.

use std::ops::{Index, IndexMut};

use lanekeeper_plan::program::ValueId;

use super::graph::{Access, BufferId, Graph, Role};
use super::hazard::Hazard;
use crate::kernels::Partials;

pub(super) struct Memory<'a> {
    graph: &'a Graph,
    buffers: Vec<Contents>,
    capacity: u64,
    used: u64,
    pub(super) peak: u64,
}

#[derive(Default)]
pub(super) struct Contents {
    state: State,
    /// Those that have yet to retire.
    consumers: u32,
    /// For each granule, and the one that stands for them all.
    values: Vec<Option<ValueId>>,
    /// Empty until the first write.
    pub(super) elements: Vec<f64>,
    pub(super) partials: Vec<Completed>,
}

/// What a chunk left, and how many tasks had run by then.
#[derive(Clone, Default)]
pub(super) struct Completed {
    pub(super) partials: Partials,
    pub(super) turn: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Free,
    Allocated,
    /// It has been written, and counts against the capacity.
    InUse,
}

impl<'a> Memory<'a> {
    pub(super) fn new(graph: &'a Graph, capacity: u64) -> Self {
        let buffers = graph.buffers.iter().map(|_| Contents::default()).collect();
        let mut memory = Self { graph, buffers, capacity, used: 0, peak: 0 };
        for (id, _) in
            (0..).map(BufferId).zip(&graph.buffers).filter(|(_, buffer)| buffer.role == Role::Scalar)
        {
            memory.allocate(id);
            memory[id].elements = vec![0.0];
        }
        memory
    }

    pub(super) fn allocate(&mut self, id: BufferId) {
        let (buffer, contents) = (self.graph[id], &mut self[id]);
        (contents.state, contents.consumers) = (State::Allocated, buffer.consumers);
        contents.values.clear();
        contents.values.resize(buffer.fenced().end as usize, None);
        if buffer.role == Role::Partials {
            contents.partials.resize(buffer.length as usize, Completed::default());
        }
    }

    /// One of the buffer's consumers has retired.
    pub(super) fn release(&mut self, id: BufferId) {
        const WORTH_RETURNING: u64 = 4096;
        let (buffer, contents) = (&self.graph[id], &mut self.buffers[id.0 as usize]);
        contents.consumers = contents.consumers.saturating_sub(1);
        if contents.consumers == 0 {
            if std::mem::take(&mut contents.state) == State::InUse {
                self.used -= buffer.bytes;
            }
            // The host keeps what is small, since the next tick may want it again.
            if buffer.bytes >= WORTH_RETURNING {
                *contents = Contents::default();
            }
        }
    }

    pub(super) fn check(&self, access: &Access) -> Result<(), Hazard> {
        let contents = &self[access.buffer];
        if contents.state == State::Free {
            return Err(Hazard::Freed(access.buffer));
        }
        let holds = |granule: u32| contents.values[granule as usize] == Some(access.value);
        if access.is_write || access.granules.clone().all(holds) {
            Ok(())
        } else {
            Err(Hazard::Unwritten(access.buffer))
        }
    }

    /// Notes a write that has been made.
    pub(super) fn record(&mut self, write: &Access) -> Result<(), Hazard> {
        self.check(write)?;
        let contents = &mut self.buffers[write.buffer.0 as usize];
        contents.values[write.granules.start as usize..write.granules.end as usize].fill(Some(write.value));
        if std::mem::replace(&mut contents.state, State::InUse) == State::Allocated {
            self.used += self.graph[write.buffer].bytes;
            self.peak = self.peak.max(self.used);
        }
        if self.used <= self.capacity { Ok(()) } else { Err(Hazard::OverCapacity(write.buffer)) }
    }

    /// Makes the buffer count as unwritten.
    pub(super) fn forget(&mut self, id: BufferId) {
        self[id].values.fill(None);
    }

    /// An access by the host, between barriers.
    pub(super) fn whole(&self, value: ValueId, is_write: bool) -> Access {
        let buffer = self.graph.home(value);
        Access { buffer, granules: 0..self.graph[buffer].granules(), value, is_write, is_counted: false }
    }

    /// Unchecked: a task's accesses are checked as a whole.
    pub(super) fn elements(&self, value: ValueId) -> &[f64] {
        &self[self.graph.home(value)].elements
    }

    pub(super) fn elements_mut(&mut self, value: ValueId) -> &mut Vec<f64> {
        &mut self.buffers[self.graph.home(value).0 as usize].elements
    }

    pub(super) fn read(&self, value: ValueId) -> Result<&[f64], Hazard> {
        self.check(&self.whole(value, false)).map(|()| self.elements(value))
    }

    pub(super) fn set(&mut self, scalar: ValueId, number: f64) -> Result<(), Hazard> {
        self.elements_mut(scalar)[0] = number;
        self.record(&self.whole(scalar, true))
    }
}

impl Index<BufferId> for Memory<'_> {
    type Output = Contents;

    fn index(&self, buffer: BufferId) -> &Contents {
        &self.buffers[buffer.0 as usize]
    }
}

impl IndexMut<BufferId> for Memory<'_> {
    fn index_mut(&mut self, buffer: BufferId) -> &mut Contents {
        &mut self.buffers[buffer.0 as usize]
    }
}

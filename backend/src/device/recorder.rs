//! Gives each task of one batch its edges, from the memory that it touches.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edges::EdgeLists;
use super::fan_in::Window;
use super::graph::{Batch, BufferId, DeviceTask};

pub(super) struct Recorder {
    window: Window,
    tasks: Vec<DeviceTask>,
    producers: EdgeLists,
    dropped: EdgeLists,
    granules: FxHashMap<(BufferId, u32), GranuleUsers>,
}

#[derive(Default)]
struct GranuleUsers {
    writer: Option<u32>,
    /// The tasks that have read the granule since its last write.
    readers: SmallVec<[u32; 4]>,
}

impl Recorder {
    pub(super) fn new(window: usize) -> Self {
        Self {
            window: Window::new(window),
            tasks: Vec::new(),
            producers: EdgeLists::default(),
            dropped: EdgeLists::default(),
            granules: FxHashMap::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    /// A read waits for the writer. A write, as when a slot is reused, waits for the old writer and every old reader.
    pub(super) fn add(&mut self, task: DeviceTask) {
        let index = self.tasks.len() as u32;
        let mut producers = Vec::new();
        for access in &task.accesses {
            for granule in access.granules.clone() {
                let users = self.granules.entry((access.buffer, granule)).or_default();
                if let Some(writer) = users.writer {
                    producers.push(writer);
                }
                if access.is_write() {
                    producers.extend(users.readers.drain(..));
                    users.writer = Some(index);
                } else {
                    users.readers.push(index);
                }
            }
        }
        producers.retain(|&producer| producer != index);
        producers.sort_unstable();
        producers.dedup();
        let dropped = self.window.reduce(&mut producers);
        self.dropped.push(&dropped);
        self.producers.push(&producers);
        self.tasks.push(task);
    }

    pub(super) fn finish(self, first_id: u32) -> Batch {
        Batch::new(first_id, self.tasks, self.producers, self.dropped)
    }
}

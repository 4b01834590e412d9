//! Gives each task of one part its edges, from the memory that it touches.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fan_in::Window;
use super::graph::{BufferId, Lists, Part, Task};

pub(super) struct Recorder {
    window: Window,
    tasks: Vec<Task>,
    producers: Lists,
    dropped: Lists,
    granules: FxHashMap<(BufferId, u32), Users>,
}

#[derive(Default)]
struct Users {
    writer: Option<u32>,
    /// Since the last write.
    readers: SmallVec<[u32; 4]>,
}

impl Recorder {
    pub(super) fn new(window: usize) -> Self {
        let (tasks, producers, dropped, granules) = Default::default();
        Self { window: Window::new(window), tasks, producers, dropped, granules }
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    /// A read waits for the writer. A write, as when a slot is reused, waits for the old writer and every old reader.
    pub(super) fn add(&mut self, task: Task) {
        let (place, mut producers) = (self.tasks.len() as u32, Vec::new());
        for access in &task.accesses {
            for granule in access.granules.clone() {
                let users = self.granules.entry((access.buffer, granule)).or_default();
                producers.extend(users.writer);
                if access.is_write {
                    producers.extend(users.readers.drain(..));
                    users.writer = Some(place);
                } else {
                    users.readers.push(place);
                }
            }
        }
        producers.retain(|&producer| producer != place);
        producers.sort_unstable();
        producers.dedup();
        self.dropped.push(&self.window.reduce(&mut producers));
        self.producers.push(&producers);
        self.tasks.push(task);
    }

    pub(super) fn finish(self, first_id: u32) -> Part {
        Part::new(first_id, self.tasks, self.producers, self.dropped)
    }
}

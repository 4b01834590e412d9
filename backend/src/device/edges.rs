//! The edges of one batch of tasks.

use std::ops::Range;

/// A list of tasks for each task, in compressed sparse rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct EdgeLists {
    /// Where each task's list ends in `items`.
    ends: Vec<u32>,
    items: Vec<u32>,
}

impl EdgeLists {
    /// Adds the list of the next task.
    pub(super) fn push(&mut self, list: &[u32]) {
        self.items.extend(list);
        self.ends.push(self.items.len() as u32);
    }

    fn start(&self, task: usize) -> usize {
        if task == 0 { 0 } else { self.ends[task - 1] as usize }
    }

    pub(super) fn of(&self, task: usize) -> &[u32] {
        &self.items[self.start(task)..self.ends[task] as usize]
    }

    pub(super) fn edge_count(&self, tasks: Range<usize>) -> u64 {
        (self.start(tasks.end) - self.start(tasks.start)) as u64
    }

    /// Turns every edge round, by a counting sort.
    pub(super) fn reversed(&self) -> Self {
        let mut lengths = vec![0; self.ends.len()];
        for &item in &self.items {
            lengths[item as usize] += 1;
        }
        // Each list is empty at first, so it ends where it starts.
        let mut ends = Vec::with_capacity(lengths.len());
        let mut start = 0;
        for length in lengths {
            ends.push(start);
            start += length;
        }
        let mut items = vec![0; self.items.len()];
        for task in 0..self.ends.len() {
            for &item in self.of(task) {
                let end: &mut u32 = &mut ends[item as usize];
                items[*end as usize] = task as u32;
                *end += 1;
            }
        }
        Self { ends, items }
    }
}

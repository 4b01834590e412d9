//! Checks that any two tasks which touch the same memory, one of them writing, are ordered in the reduced graph.
//!
//! It shares no code with the recorder or the window, and finds a race whatever order a seed would give.

use lanekeeper_base::control::Control;

use super::graph::{Batch, BufferId, TaskGraph, batches};
use super::hazard::Hazard;
use crate::failure::Failure;

pub(super) fn validate(graph: &TaskGraph, control: &Control) -> Result<(), Failure> {
    let _span = tracing::debug_span!("validate_task_graph").entered();
    for batch in batches(&graph.submitted).chain(graph.recorded_batches()) {
        validate_batch(batch, control)?;
    }
    Ok(())
}

/// One task's use of one granule. These sort by granule, and then in the order of submission.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    buffer: BufferId,
    granule: u32,
    task: u32,
    is_write: bool,
}

/// Two tasks that must not run at the same time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Conflict {
    later: u32,
    earlier: u32,
    buffer: BufferId,
}

/// Pairs each touch with the writes just before and after it. All other pairs are ordered if these are.
fn sorted_conflicts(batch: &Batch) -> Vec<Conflict> {
    let mut touches = Vec::new();
    for (index, task) in (0..).zip(&batch.tasks) {
        for access in &task.accesses {
            for granule in access.granules.clone() {
                touches.push(Touch {
                    buffer: access.buffer,
                    granule,
                    task: index,
                    is_write: access.is_write(),
                });
            }
        }
    }
    touches.sort_unstable();

    let mut conflicts = Vec::new();
    for of_granule in
        touches.chunk_by(|left, right| left.buffer == right.buffer && left.granule == right.granule)
    {
        let mut last_write = None;
        for (index, touch) in of_granule.iter().enumerate() {
            // A write conflicts with the last write and every read since, and a read with the last write alone.
            let earlier_touches = if touch.is_write {
                &of_granule[last_write.unwrap_or(0)..index]
            } else if let Some(write) = last_write {
                &of_granule[write..=write]
            } else {
                &[]
            };
            for earlier in earlier_touches {
                if earlier.task != touch.task {
                    conflicts.push(Conflict {
                        later: touch.task,
                        earlier: earlier.task,
                        buffer: touch.buffer,
                    });
                }
            }
            if touch.is_write {
                last_write = Some(index);
            }
        }
    }
    conflicts.sort_unstable();
    conflicts
}

fn validate_batch(batch: &Batch, control: &Control) -> Result<(), Failure> {
    // For each task, this holds the latest one that is known to wait for it.
    let mut awaited_by = vec![0; batch.tasks.len()];
    let mut pending = Vec::new();
    for conflicts in sorted_conflicts(batch).chunk_by(|left, right| left.later == right.later) {
        control.advance(0)?;
        let later = conflicts[0].later;
        let first_unordered = |awaited_by: &[u32]| {
            conflicts.iter().find(|conflict| awaited_by[conflict.earlier as usize] != later)
        };

        pending.clear();
        for &producer in batch.producers.of(later as usize) {
            awaited_by[producer as usize] = later;
            pending.push(producer);
        }
        // Search the further ancestors, back to the earliest task in doubt. An edge is dropped only within the
        // window, so in a sound graph the search stays there too.
        let Some(&Conflict { earlier: earliest, .. }) = first_unordered(&awaited_by) else { continue };
        while let Some(task) = pending.pop() {
            for &producer in batch.producers.of(task as usize).iter().rev() {
                if producer < earliest {
                    break;
                }
                if awaited_by[producer as usize] != later {
                    awaited_by[producer as usize] = later;
                    pending.push(producer);
                }
            }
        }
        if let Some(conflict) = first_unordered(&awaited_by) {
            return Err(Failure::from(Hazard::Unordered {
                buffer: conflict.buffer,
                earlier: batch.first_id + conflict.earlier,
                later: batch.first_id + later,
            }));
        }
    }
    Ok(())
}

//! Checks that any two tasks which touch the same memory, one of them writing, are ordered in the reduced graph.
//!
//! It shares no code with the recorder or the window, and finds a race whatever order a seed would give.

use super::graph::{BufferId, Graph, Part, parts};
use super::hazard::Hazard;
use crate::control::Control;
use crate::failure::Failure;

pub(super) fn validate(graph: &Graph, control: &Control) -> Result<(), Failure> {
    parts(&graph.submitted).chain(graph.recorded_parts()).try_for_each(|part| validate_part(part, control))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Conflict {
    later: u32,
    earlier: u32,
    buffer: BufferId,
}

/// Each touch with the writes just before and after it. All other pairs are ordered if these are.
fn conflicts(part: &Part) -> Vec<Conflict> {
    let mut touches = Vec::new();
    for (place, task) in (0u32..).zip(&part.tasks) {
        for access in &task.accesses {
            touches.extend(
                access.granules.clone().map(|granule| (access.buffer, granule, place, access.is_write)),
            );
        }
    }
    touches.sort_unstable();
    let mut conflicts = Vec::new();
    for of_granule in touches.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
        let mut last_write = None;
        for (index, &(buffer, _, later, is_write)) in of_granule.iter().enumerate() {
            let before = if is_write {
                last_write.replace(index).unwrap_or(0)..index
            } else {
                last_write.map_or(0..0, |write| write..write + 1)
            };
            let others = of_granule[before].iter().filter(|touch| touch.2 != later);
            conflicts.extend(others.map(|touch| Conflict { later, earlier: touch.2, buffer }));
        }
    }
    conflicts.sort_unstable();
    conflicts
}

fn validate_part(part: &Part, control: &Control) -> Result<(), Failure> {
    // For each task, the latest one that is known to wait for it.
    let (mut awaited_by, mut pending) = (vec![0; part.tasks.len()], Vec::new());
    for of_task in conflicts(part).chunk_by(|left, right| left.later == right.later) {
        control.advance(0)?;
        let later = of_task[0].later;
        pending.clear();
        pending.extend(part.producers.of(later as usize));
        pending.iter().for_each(|&producer| awaited_by[producer as usize] = later);
        let unmet =
            |awaited_by: &[u32]| of_task.iter().find(|pair| awaited_by[pair.earlier as usize] != later);
        // An edge is dropped only within the window, so in a sound graph the search stays there too.
        let Some(&Conflict { earlier: lowest, .. }) = unmet(&awaited_by) else { continue };
        while let Some(task) = pending.pop() {
            for &producer in part.producers.of(task as usize).iter().rev().take_while(|&&task| task >= lowest)
            {
                if std::mem::replace(&mut awaited_by[producer as usize], later) != later {
                    pending.push(producer);
                }
            }
        }
        if let Some(pair) = unmet(&awaited_by) {
            let ids = [pair.earlier, later].map(|place| part.first_id + place);
            return Err(Hazard::Unordered(pair.buffer, ids).into());
        }
    }
    Ok(())
}

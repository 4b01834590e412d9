//! What the device catches in a task graph. No program can cause one; only a wrong graph can.

use std::fmt;

use super::graph::BufferId;
use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Hazard {
    /// Also memory that holds another value, or the one from the tick before.
    Unwritten(BufferId),
    Freed(BufferId),
    /// With the ids of the tasks.
    Unordered(BufferId, [u32; 2]),
    OverCapacity(BufferId),
    NeverReady(u32),
}

impl fmt::Display for Hazard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match *self {
            Hazard::Unwritten(BufferId(buffer)) => format!("a read of unwritten memory in buffer b{buffer}"),
            Hazard::Freed(BufferId(buffer)) => format!("a use of freed memory in buffer b{buffer}"),
            Hazard::Unordered(BufferId(buffer), [first, second]) => {
                format!(
                    "unordered tasks t{first} and t{second}, which touch the same memory in buffer b{buffer}"
                )
            }
            Hazard::OverCapacity(BufferId(buffer)) => format!("buffer b{buffer} passing its capacity"),
            Hazard::NeverReady(task) => format!("task t{task} waiting for ever"),
        };
        write!(formatter, "The device caught {what}. This is a bug in Lanekeeper, not in the program.")
    }
}

impl From<Hazard> for Failure {
    fn from(hazard: Hazard) -> Self {
        Self::Bug(Box::new(hazard))
    }
}

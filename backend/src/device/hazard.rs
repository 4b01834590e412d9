//! What the device catches in a task graph. No program can cause one; only a wrong graph can.

use super::graph::BufferId;
use crate::failure::Failure;

/// Tasks are given by their ids in the whole graph, as the listing shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Hazard {
    /// Memory also counts as unwritten if it holds another value, or the one from the tick before.
    #[error("a read of unwritten memory in buffer {0}")]
    Unwritten(BufferId),
    #[error("a use of freed memory in buffer {0}")]
    Freed(BufferId),
    #[error("unordered tasks t{earlier} and t{later}, which touch the same memory in buffer {buffer}")]
    Unordered { buffer: BufferId, earlier: u32, later: u32 },
    #[error("buffer {0} passing its capacity")]
    OverCapacity(BufferId),
    #[error("task t{task} waiting for ever")]
    NeverReady { task: u32 },
}

#[derive(Debug, thiserror::Error)]
#[error("The device caught {0}. This is a bug in Lanekeeper, not in the program.")]
pub(super) struct CaughtHazard(pub(super) Hazard);

impl From<Hazard> for Failure {
    fn from(hazard: Hazard) -> Self {
        Self::Bug(Box::new(CaughtHazard(hazard)))
    }
}

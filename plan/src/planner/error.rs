//! Why a program has no plan.

use std::fmt;

use lanekeeper_base::bytes;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::Site;

use crate::program::LengthFault;

/// Why the text of an entry gives no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Length(#[from] LengthFault),
    #[error("{cause}")]
    DoesNotFit { site: Site, cause: DoesNotFit },
}

impl PlanError {
    /// Where the operation that has no plan is written.
    pub fn site(&self) -> Site {
        match self {
            Self::Length(fault) => fault.site,
            Self::DoesNotFit { site, .. } => *site,
        }
    }
}

/// A task that the memory budget has no room for. All amounts are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct DoesNotFit {
    /// The task's loop, or else the largest column that it writes.
    pub node: NodeId,
    pub needed: u64,
    /// What other columns hold at that point.
    pub held: u64,
    pub budget: u64,
}

impl fmt::Display for DoesNotFit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "This needs {}", bytes::show(self.needed))?;
        if self.held > 0 {
            write!(formatter, " while other columns hold {}", bytes::show(self.held))?;
        }
        write!(formatter, ", but the memory budget is {}.", bytes::show(self.budget))
    }
}

//! Why a job gave no result. Every target reports the same fault in the same way.

mod fault;
mod labels;
mod ranks;
mod request;

use std::error::Error;
use std::path::PathBuf;

use lanekeeper_base::bytes;
use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::control::Stopped;
use lanekeeper_base::spelling::list;
use lanekeeper_data::ReadError;
use lanekeeper_data::hashing::FileHashError;
use lanekeeper_data::mapping::ChangedFile;
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::planner::PlanError;
use lanekeeper_plan::program::LengthFault;

pub use self::fault::Fault;
pub(crate) use self::fault::as_index;
pub use self::labels::{LabelFault, LabelOperand, WhyNoLabels};
pub use self::ranks::{RankDifference, RemoteFailure};
pub use self::request::RequestError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The caller asked the run to stop, through its [`Control`](crate::Control).
    #[error("The run was stopped.")]
    Stopped,

    #[error(transparent)]
    Request(#[from] RequestError),

    #[error("this machine has no {wanted}; it has {}", list(.available, "and"))]
    UnavailableSimd { wanted: &'static str, available: Vec<&'static str> },

    #[error("the window can be at most {widest} tasks wide")]
    WindowTooWide { widest: usize },

    #[error("the oracle has no schedules to vary; `verify` already compares `exact` outputs with it")]
    OracleHasNoSchedules,

    /// The data file of the source or parameter at `site` cannot be read.
    #[error("{error}")]
    Unreadable { site: Site, error: Box<ReadError> },

    /// The file of the `table` at `site` cannot be read for its checksum.
    #[error("{error}")]
    UnreadableTable { site: Site, error: FileHashError },

    /// Another process wrote to a mapped input while it was in use.
    #[error(transparent)]
    ChangedFile(#[from] ChangedFile),

    #[error(transparent)]
    ChecksumMismatch(Box<ChecksumMismatch>),

    /// The lengths of some operands do not agree, or no plan stays within the memory budget.
    #[error(transparent)]
    Plan(Box<PlanError>),

    /// The operation at `site` cannot work on the values that it was given.
    #[error("{fault}")]
    Fault { site: Site, fault: Fault },

    /// The `key`, `lookup` or comparison at `site` cannot work on the labels that it was given.
    #[error("{fault}")]
    Labels { site: Site, fault: Box<LabelFault> },

    #[error("{what}")]
    NotInC { site: Site, what: NotInC },

    #[error(transparent)]
    DeviceFull(#[from] DeviceFull),

    #[error("With this the device's graph has {total} tasks, but it can have at most {limit}.")]
    TooManyDeviceTasks { site: Site, total: u64, limit: u64 },

    /// Lowering failed without open inputs, so the length that it assumed for them may be to blame.
    #[error("{failure} {}", Self::assumed_length_note(*.length))]
    WithAssumedLength { failure: Box<Failure>, length: u64 },

    #[error("rank {rank} differs from rank 0 in its {difference}, so nothing was run")]
    RanksDiffer { rank: usize, difference: RankDifference },

    /// Another MPI rank failed, so this one stops too.
    #[error("on rank {rank}: {failure}")]
    OnRank { rank: usize, failure: Box<RemoteFailure> },

    /// A target's check of its own work failed. No program and no data should be able to cause this.
    #[error(transparent)]
    Bug(Box<dyn Error + Send + Sync>),
}

/// The kinds of failure that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// What was asked for does not fit the program or the machine, so nothing ran.
    Usage,
    /// The program cannot be computed with this data, or with this much memory.
    Run,
    /// The user asked for the run to stop.
    Stopped,
}

/// What emitted C cannot express.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotInC {
    #[error(
        "Emitted C receives no labels, so it cannot compare one with a text. Lower a function that takes the \
         comparison as a column of 0 and 1."
    )]
    Comparison,
    #[error(
        "Emitted C receives no labels, so it cannot `lookup` by them. Lower a function that takes the matching \
         rows as a column, and gathers at it."
    )]
    Lookup,
    #[error(
        "An operand of this `key` is neither a table field nor a key, so there is no key for C to receive."
    )]
    KeyWithoutLabels,
}

/// The data of a source no longer has the checksum in its `@bless`.
#[derive(Debug, thiserror::Error)]
#[error(
    "The data of this source has changed since it was blessed.\n  blessed: {blessed}\n  now:     {found}"
)]
pub struct ChecksumMismatch {
    pub site: Site,
    pub blessed: Checksum,
    pub found: Checksum,
    /// The file that holds the `@bless`, which may be an import.
    pub blessed_in: PathBuf,
    /// The seed of `source(count:)` in this run.
    pub world: u64,
}

/// The device has no room for a buffer. The sizes are in bytes.
#[derive(Debug, thiserror::Error)]
#[error(
    "The device needs {} for {}{}, but its memory is {}.",
    bytes::show(*.needed),
    if *.for_partial_results { "the partial results of this" } else { "this" },
    beside_other_buffers(*.held),
    bytes::show(*.capacity)
)]
pub struct DeviceFull {
    pub site: Site,
    /// Whether the buffer is for an operation's partial results, and not for its result.
    pub for_partial_results: bool,
    pub needed: u64,
    /// What other buffers hold at that point.
    pub held: u64,
    pub capacity: u64,
}

fn beside_other_buffers(held: u64) -> String {
    if held == 0 { String::new() } else { format!(" while other buffers hold {}", bytes::show(held)) }
}

impl From<Stopped> for Failure {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

impl Failure {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Stopped => Cause::Stopped,
            Self::Request(_)
            | Self::UnavailableSimd { .. }
            | Self::WindowTooWide { .. }
            | Self::OracleHasNoSchedules => Cause::Usage,
            Self::Unreadable { .. }
            | Self::UnreadableTable { .. }
            | Self::ChangedFile(_)
            | Self::ChecksumMismatch(_)
            | Self::Plan(_)
            | Self::Fault { .. }
            | Self::Labels { .. }
            | Self::NotInC { .. }
            | Self::DeviceFull(_)
            | Self::TooManyDeviceTasks { .. }
            | Self::WithAssumedLength { .. }
            | Self::RanksDiffer { .. }
            | Self::OnRank { .. }
            | Self::Bug(_) => Cause::Run,
        }
    }

    /// Where in the program it failed, if one operation is to blame.
    pub fn site(&self) -> Option<Site> {
        match self {
            Self::Unreadable { site, .. }
            | Self::UnreadableTable { site, .. }
            | Self::Fault { site, .. }
            | Self::Labels { site, .. }
            | Self::NotInC { site, .. }
            | Self::TooManyDeviceTasks { site, .. } => Some(*site),
            Self::ChecksumMismatch(mismatch) => Some(mismatch.site),
            Self::Plan(error) => Some(error.site()),
            Self::DeviceFull(full) => Some(full.site),
            Self::WithAssumedLength { failure, .. } => failure.site(),
            Self::Stopped
            | Self::Request(_)
            | Self::UnavailableSimd { .. }
            | Self::WindowTooWide { .. }
            | Self::OracleHasNoSchedules
            | Self::ChangedFile(_)
            | Self::RanksDiffer { .. }
            | Self::OnRank { .. }
            | Self::Bug(_) => None,
        }
    }

    /// The sentence that [`Failure::WithAssumedLength`] adds to the failure inside it.
    pub fn assumed_length_note(length: u64) -> String {
        format!("(The inputs are not open, so their length is taken to be {length}.)")
    }

    /// The form in which this failure is sent to the other MPI ranks.
    pub(crate) fn to_remote(&self) -> RemoteFailure {
        if let Self::Request(error) = self {
            RemoteFailure::Request(error.clone())
        } else {
            RemoteFailure::Described(self.to_string())
        }
    }
}

impl From<LengthFault> for Failure {
    fn from(fault: LengthFault) -> Self {
        PlanError::Length(fault).into()
    }
}

impl From<PlanError> for Failure {
    fn from(error: PlanError) -> Self {
        Self::Plan(Box::new(error))
    }
}

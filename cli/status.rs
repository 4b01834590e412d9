//! Exit statuses. Scripts rely on the numbers.

use lanekeeper_analysis::Verdict;

pub(crate) const HELP: &str = "Exit status: 0 fine, 1 rejected, 2 malformed, 3 usage or a file that cannot be read or written, \
     4 the run failed or its output could not be written, 5 a difference was found.";

/// Statuses are ordered, so that the status of several files is their maximum.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub(crate) enum Status {
    #[default]
    Fine = 0,
    Rejected = 1,
    Malformed = 2,
    /// The command line is wrong, a file cannot be read or written, or there is no entry function.
    Usage = 3,
    RunFailed = 4,
    /// `verify` or `fmt --check` found a difference.
    Difference = 5,
    /// The user pressed Ctrl-C. Shells give that the same number.
    Interrupted = 130,
}

/// How a command ended. `Err` means that it stopped early, and has already said why.
pub(crate) type CommandOutcome<T = Status> = Result<T, Status>;

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Accepted => Self::Fine,
            Verdict::Rejected => Self::Rejected,
            Verdict::Malformed => Self::Malformed,
        }
    }
}

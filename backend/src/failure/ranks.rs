//! The failures that only a run on several MPI ranks has.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::RequestError;

/// A failure as it travels from one rank to the others.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum RemoteFailure {
    /// This keeps its type, since each caller has its own words for arguments.
    #[error(transparent)]
    Request(RequestError),
    /// Any other failure concerns the sender's own files or memory, and the receiver can only show its words.
    #[error("{0}")]
    Described(String),
}

/// Something that all ranks must have in common, and do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RankDifference {
    Build,
    Program,
    Options,
    Blessings,
    InputShapes,
    Labels,
    ScalarInputs,
}

impl fmt::Display for RankDifference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Build => "version or build of `lane`",
            Self::Program => "program",
            Self::Options => "options",
            Self::Blessings => "blessings",
            Self::InputShapes => "data files' lengths or keys",
            Self::Labels => "data files' labels",
            Self::ScalarInputs => "data files of one element",
        })
    }
}

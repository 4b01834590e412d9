//! Why a command that computes gave no result.

use std::io;
use std::path::PathBuf;

use lanekeeper_backend::Failure;
use lanekeeper_data::WriteError;

use crate::console::cannot_write;
use crate::overwriting::OverwriteError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error(transparent)]
    Overwrite(#[from] OverwriteError),
    /// The outputs cannot go where `--output` says. This is found before the run.
    #[error(transparent)]
    Destination(#[from] WriteError),
    #[error("{}", cannot_write(path.display(), error))]
    UnwritableTrace { path: PathBuf, error: io::Error },
}

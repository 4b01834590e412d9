//! Why a script could not be verified at all.

use std::io;
use std::path::PathBuf;

use lanekeeper_backend::golden::GoldenValuesError;

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("cannot read {}: {}", .path.display(), .error.kind())]
    Unreadable { path: PathBuf, error: io::Error },

    #[error("cannot start the Python `{}`: {}", .python.display(), .error.kind())]
    NoPython { python: PathBuf, error: io::Error },

    #[error("cannot use the temporary folder: {0}")]
    TemporaryFolder(#[from] io::Error),

    #[error(transparent)]
    Golden(#[from] GoldenValuesError),

    #[error("stopped")]
    Stopped,
}

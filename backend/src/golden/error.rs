//! Why a golden file cannot be compared or written.

use std::io;
use std::path::PathBuf;

use lanekeeper_data::mapping::ChangedFile;

use super::reader::GoldenFormatError;

#[derive(Debug, thiserror::Error)]
pub enum GoldenError {
    /// `origin` describes the reduction that makes the output approx, and `location` is where that is written.
    #[error(
        "a golden file cannot hold `{name}`, which is approx: it depends on {origin} ({location}). \
         Demand `replay` of it, or give that reduction an `order:`."
    )]
    ApproxOutput { name: String, origin: String, location: String },

    #[error("{} does not exist", .path.display())]
    Missing { path: PathBuf },

    #[error("{} cannot be read: {}", .path.display(), cause_of(.error))]
    Unreadable { path: PathBuf, error: io::Error },

    #[error("{} {error}", .path.display())]
    Malformed { path: PathBuf, error: GoldenFormatError },

    #[error("{} cannot be written: {}", .path.display(), cause_of(.error))]
    Unwritable { path: PathBuf, error: io::Error },

    /// An input was written to during the runs, so their outputs are not fit to be stored or compared.
    #[error(transparent)]
    ChangedInput(#[from] ChangedFile),
}

/// The system's own words for an error end in its number, so its kind is given instead.
fn cause_of(error: &io::Error) -> String {
    if error.raw_os_error().is_some() { error.kind().to_string() } else { error.to_string() }
}

//! Why an editor's command gave no result.

use lanekeeper_analysis::EntryError;
use lanekeeper_backend::Failure;
use lanekeeper_base::bytes;
use lanekeeper_plan::entry::{Entry, Location};

use crate::reports::failure_message;

/// A failure names this many of the calls that led to it.
const MAX_CALLS: usize = 3;

/// The buffer has no function that the command can work on.
#[derive(Debug, thiserror::Error)]
pub enum UnusableEntry {
    #[error(transparent)]
    NotFound(#[from] EntryError),
    #[error("`{name}` cannot be {participle}, because the program is {verdict}.{}", error_lines(.errors, *.omitted))]
    NotAccepted {
        name: String,
        participle: &'static str,
        verdict: &'static str,
        /// The first few diagnostics, each with its line.
        errors: Vec<String>,
        omitted: usize,
    },
}

fn error_lines(errors: &[String], omitted: usize) -> String {
    let mut lines: String = errors.iter().map(|error| format!("\n{error}")).collect();
    if omitted > 0 {
        lines += &format!("\nand {omitted} more");
    }
    lines
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("{}", failure_message(.0))]
    Failed(#[from] Failure),
    #[error("Only the target `cpu` has C.")]
    DeviceHasNoC,
    #[error("Only the target `device` has a timeline.")]
    CpuHasNoTimeline,
    #[error("The text takes {}, too much for an editor. `{alternative}` writes it.", bytes::show(*.size))]
    TooLong { size: u64, alternative: &'static str },
}

impl CommandError {
    /// Where it failed, and then the nearest calls that led there. One of them is always in the entry's own file.
    pub fn places(&self, entry: &Entry) -> Vec<Location> {
        let Self::Failed(failure) = self else { return Vec::new() };
        let Some(site) = failure.site() else { return Vec::new() };
        let is_in_own_file = |place: &Location| place.file.path == entry.file().path;
        let mut outwards = entry.locations_out_from(site);
        let mut places: Vec<_> = outwards.by_ref().take(1 + MAX_CALLS).collect();
        if !places.iter().any(is_in_own_file) {
            places.extend(outwards.find(is_in_own_file));
        }
        places
    }

    /// Whether the user cancelled the command, which is then not worth a message.
    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Failed(Failure::Stopped))
    }
}

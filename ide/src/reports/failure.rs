//! Words a failed run for someone who has the `lane` command, by adding the flags and commands that would help.

use lanekeeper_backend::Failure;
use lanekeeper_backend::failure::{LabelFault, RemoteFailure, RequestError};

pub fn failure_message(failure: &Failure) -> String {
    match failure {
        Failure::Request(error) => request_message(error),
        Failure::ChecksumMismatch(mismatch) => {
            let program = lanekeeper_data::shown(&mismatch.blessed_in).to_string();
            let command = command_to_accept(&program, mismatch.world);
            format!("{mismatch}\nIf the new data is right, accept it with `{command}`.")
        }
        Failure::Labels { fault, .. } => match &**fault {
            LabelFault::OlderChecksum { blessed_in, .. } => {
                let program = lanekeeper_data::shown(blessed_in).to_string();
                format!("{fault}\nUpgrade it with `{}`.", command_to_accept(&program, 1))
            }
            _ => fault.to_string(),
        },
        Failure::DeviceFull(full) => format!("{full} `--memory` gives it more."),
        Failure::WithAssumedLength { failure, length } => {
            format!("{} {}", failure_message(failure), Failure::assumed_length_note(*length))
        }
        Failure::OnRank { rank, failure: remote } => match &**remote {
            RemoteFailure::Request(error) => message_from_rank(*rank, &request_message(error)),
            RemoteFailure::Described(message) => message_from_rank(*rank, message),
        },
        _ => failure.to_string(),
    }
}

/// Words what an MPI rank other than the one that prints has found.
pub fn message_from_rank(rank: usize, message: &str) -> String {
    format!("on rank {rank}: {message}")
}

/// Whether the failure is mended by giving `lane` other options, which an editor's commands cannot do.
pub(crate) fn is_about_options(failure: &Failure) -> bool {
    matches!(
        failure,
        Failure::Request(RequestError::RepeatedArgument { .. } | RequestError::MissingArgument { .. })
    )
}

fn request_message(error: &RequestError) -> String {
    match error {
        RequestError::RepeatedArgument { name } => format!("`--arg {name}` is given twice"),
        RequestError::MissingArgument { entry, name } => {
            let table = name.split_once('.').map_or_else(String::new, |(record, _)| {
                format!("; or `--arg {record}=FILE.csv` gives it a whole table")
            });
            format!("`{entry}` needs `--arg {name}=…`: a number, FILE.npy or FILE.csv:COLUMN{table}")
        }
        _ => error.to_string(),
    }
}

/// What to run so that the blessings of a program cover its data as it is now.
pub fn command_to_accept(program: &str, world: u64) -> String {
    let world = if world == 1 { String::new() } else { format!(" --world {world}") };
    format!("lane bless --update{world} {program}")
}

//! What the runs of a script showed, as plain values. `ide` puts them into words.

use std::path::PathBuf;
use std::process::ExitStatus;

use lanekeeper_analysis::Cause;
use lanekeeper_backend::golden::GoldenOutcome;
use serde::Deserialize;

pub struct ScriptVerification {
    /// The script's path, and the folder in which it ran. Both are absolute.
    pub script: PathBuf,
    pub working_folder: PathBuf,
    /// How many runs were compared. Traced runs are not among them.
    pub runs: usize,
    pub outputs: Vec<ScriptOutput>,
    pub failures: Vec<ScriptFailure>,
    /// The names of the assumed values that never ran or cannot be compared. Unlike demands, they fail nothing.
    pub untested_assumptions: Vec<String>,
    pub unvaried: Vec<Unvaried>,
    pub golden: Option<GoldenOutcome>,
}

/// A demanded or assumed value, or what the script prints.
pub struct ScriptOutput {
    pub name: String,
    pub promise: Promise,
    /// What is printed has no place.
    pub place: Option<Place>,
    /// How often the first run evaluated it. For what is printed, this counts bytes.
    pub evaluations: u64,
    /// How many different results there were, in the runs whose cause the promise forbids.
    pub patterns: usize,
    pub causes: Vec<Cause>,
    pub movement: Option<Movement>,
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Promise {
    #[serde(rename = "replay")]
    Replay,
    #[serde(rename = "replay same-cpu")]
    ReplaySameCpu,
    #[serde(rename = "assume")]
    Assume,
    Printed,
}

impl Promise {
    pub(crate) fn forbids(self, cause: Cause) -> bool {
        self != Self::ReplaySameCpu || cause != Cause::Cpu
    }

    pub(crate) fn is_demand(self) -> bool {
        matches!(self, Self::Replay | Self::ReplaySameCpu)
    }
}

/// Two runs in which an output differs.
pub struct Movement {
    /// How they differ, as in "on 2 threads and on 1".
    pub change: String,
    /// They are quoted for a POSIX shell.
    pub commands: [String; 2],
}

/// A part of one line. The numbers start at 1 and count characters, and the path is absolute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Place {
    pub path: PathBuf,
    pub line: u32,
    pub column: u32,
    pub end_column: u32,
}

/// The first statement whose result differs, among those that an output depends on.
#[derive(Clone, Debug, Deserialize)]
pub struct Origin {
    pub statement: Place,
    pub expression: Place,
    /// The runs parted in a loop that was too long to trace whole, and the statement was picked from its text.
    pub is_inferred: bool,
}

pub enum ScriptFailure {
    /// The script did not end well. With a status of 0, it left without running Python's exit handlers.
    Exit {
        command: String,
        status: ExitStatus,
        last_errors: String,
        place: Option<Place>,
    },
    BadContract {
        place: Place,
    },
    NeverRan {
        name: String,
        place: Place,
        is_compiled: bool,
    },
    Uncomparable {
        name: String,
        place: Place,
        kind: String,
    },
}

/// A variation that could not be made.
pub enum Unvaried {
    /// The environment has chosen this library's instruction set.
    Pinned { library: &'static str, variable: &'static str },
    /// The library has no switch for its instruction set.
    InstructionSet { library: &'static str },
    /// The library has no switch for its number of threads or ranks.
    Workers { library: &'static str },
    /// The machine has no older instruction set to fall back on.
    Machine,
    /// Threads never run at the same time, and some libraries start only one.
    OneCore,
}

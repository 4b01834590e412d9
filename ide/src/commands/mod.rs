//! Lowering, running, verifying and drawing a function of a buffer.
//!
//! Only [`EditorCommand::entry`] reads the database. The rest works on that plain value, so an edit never waits for it.

mod error;
mod graph;
mod lower;
mod plot;
mod run;
mod runnable;

use lanekeeper_analysis::{Database, Diagnostic, Drawing, File, Severity, Verdict, check, entry_named};
use lanekeeper_backend::Control;
use lanekeeper_plan::entry::Entry;
use serde::{Deserialize, Serialize};

pub use self::error::{CommandError, UnusableEntry};
pub use self::plot::Plots;
pub use self::run::verify_script;
pub use self::runnable::{runnable_at, runnable_instead_of};
use crate::reports::is_about_options;

/// A refusal quotes this many errors. The buffer's diagnostics have them all.
const MAX_ERRORS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditorCommand {
    Lower(EditorTarget, Emit),
    Run(EditorTarget),
    Verify,
    Graph,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditorTarget {
    #[default]
    Cpu,
    Device,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Emit {
    #[default]
    Plan,
    Kernels,
    Json,
    Tape,
    C,
    Timeline,
}

/// What a command made.
pub struct CommandOutput {
    pub text: String,
    /// What follows the entry's name in the file's name. Editors choose colours by it.
    pub ending: &'static str,
    /// The header that goes with C.
    pub header: Option<String>,
    pub graph: Option<ShownGraph>,
    pub plots: Option<Plots>,
}

/// As much of the value graph as an editor can lay out.
pub struct ShownGraph {
    pub drawing: Drawing,
    /// How many nodes the drawing leaves out.
    pub omitted: usize,
}

impl CommandOutput {
    fn new(text: String, ending: &'static str) -> Self {
        Self { text, ending, header: None, graph: None, plots: None }
    }
}

impl EditorCommand {
    /// The function `name` as a plain value, or why this command cannot be done with it.
    pub fn entry(self, db: &Database, file: File, name: &str) -> Result<Entry, UnusableEntry> {
        let report = check(db, file);
        let verdict = match report.verdict {
            Verdict::Accepted => return Ok(entry_named(db, file, name)?),
            // Its drawing shows the blame.
            Verdict::Rejected if self == Self::Graph => return Ok(entry_named(db, file, name)?),
            Verdict::Rejected => "rejected",
            Verdict::Malformed => "malformed",
        };
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity() == Severity::Error;
        let errors: Vec<_> = report.diagnostics.iter().filter(is_error).collect();
        let quote =
            |error: &&Diagnostic| format!("{}: {}", error.span.line_seen_from(db, file), error.message);
        Err(UnusableEntry::NotAccepted {
            name: name.to_owned(),
            participle: self.past_participle(),
            verdict,
            errors: errors.iter().take(MAX_ERRORS).map(quote).collect(),
            omitted: errors.len().saturating_sub(MAX_ERRORS) + report.omitted_errors,
        })
    }

    pub fn perform(self, entry: &Entry, control: &Control) -> Result<CommandOutput, CommandError> {
        let _span = tracing::debug_span!("command", command = ?self, entry = %entry.name()).entered();
        match self {
            Self::Lower(target, emit) => lower::lower(entry, target, emit, control),
            Self::Run(target) => Ok(run::run(entry, target, control)?),
            Self::Verify => Ok(run::verify(entry, control)?),
            Self::Graph => Ok(graph::draw(entry)),
        }
    }

    /// Whether the command computes the function, and so needs one that takes no arguments.
    pub fn runs_program(self) -> bool {
        matches!(self, Self::Run(_) | Self::Verify | Self::Lower(_, Emit::Timeline))
    }

    /// Whether [`Control::progress`] measures the whole command. For `verify` it starts again with each schedule.
    pub fn is_measured(self) -> bool {
        matches!(self, Self::Run(_))
    }

    /// The title of the progress bar, such as "Running main".
    pub fn title(self, entry: &Entry) -> String {
        let verb = match self {
            Self::Lower(..) => "Lowering",
            Self::Run(_) => "Running",
            Self::Verify => "Verifying",
            Self::Graph => "Drawing",
        };
        format!("{verb} {}", entry.name())
    }

    /// Words an error with its place, and each call that led there.
    pub fn explain(self, entry: &Entry, error: &CommandError) -> String {
        let mut message = format!("`{}` could not be {}.\n", entry.name(), self.past_participle());
        let CommandError::Failed(failure) = error else { return format!("{message}{error}") };
        let places = error.places(entry);
        if let Some(place) = places.first() {
            message += &format!("{place}: ");
        }
        message += &error.to_string();
        for call in places.iter().skip(1) {
            message += &format!("\ncalled at {call}");
        }
        if is_about_options(failure) {
            message += "\nOptions are given to `lane` in a terminal.";
        }
        message
    }

    fn past_participle(self) -> &'static str {
        match self {
            Self::Lower(..) => "lowered",
            Self::Run(_) => "run",
            Self::Verify => "verified",
            Self::Graph => "drawn",
        }
    }
}

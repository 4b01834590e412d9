//! Lowering, running, verifying and drawing a function of a buffer.
//!
//! Only [`Task::entry`] reads the database. The rest works on that plain value, so an edit never waits for it.

mod graph;
mod lower;
mod run;

use lanekeeper_analysis::{Database, Diagnostic, Drawing, File, Severity, Verdict, check, entry_named};
use lanekeeper_backend::{Cause, Control, Failure};
use lanekeeper_plan::entry::Entry;
use serde::{Deserialize, Serialize};

/// The buffer's diagnostics have them all.
const MAX_ERRORS: usize = 3;
/// Of those that led to a failure.
const MAX_CALLS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Lower(Target, Emit),
    Run(Target),
    Verify,
    Graph,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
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

/// What a task made.
pub struct Product {
    pub text: String,
    /// What follows the entry's name in the file's name. Editors choose colours by it.
    pub ending: &'static str,
    /// The header that goes with C.
    pub header: Option<String>,
    pub graph: Option<Graph>,
}

pub struct Graph {
    pub drawing: Drawing,
    /// How many nodes the drawing leaves out.
    pub omitted: usize,
}

impl Product {
    fn new(text: String, ending: &'static str) -> Self {
        Self { text, ending, header: None, graph: None }
    }
}

impl Task {
    /// The function `name` as a plain value, or why this task cannot be done with it.
    pub fn entry(self, db: &Database, file: File, name: &str) -> Result<Entry, String> {
        let report = check(db, file);
        let state = match report.verdict {
            Verdict::Accepted => return entry_named(db, file, name),
            // Its drawing shows the blame.
            Verdict::Rejected if self == Self::Graph => return entry_named(db, file, name),
            Verdict::Rejected => "rejected",
            Verdict::Malformed => "malformed",
        };
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity() == Severity::Error;
        let errors: Vec<_> = report.diagnostics.iter().filter(is_error).collect();
        let mut message = format!("`{name}` cannot be {}, because the program is {state}.", self.words().1);
        for error in errors.iter().take(MAX_ERRORS) {
            message += &format!("\n{}: {}", error.span.line_seen_from(db, file), error.message);
        }
        match errors.len().saturating_sub(MAX_ERRORS) + report.omitted_errors {
            0 => Err(message),
            more => Err(format!("{message}\nand {more} more")),
        }
    }

    pub fn perform(self, entry: &Entry, control: &Control) -> Result<Product, Failure> {
        match self {
            Self::Lower(target, emit) => lower::lower(entry, target, emit, control),
            Self::Run(target) => run::run(entry, target, control),
            Self::Verify => run::verify(entry, control),
            Self::Graph => Ok(graph::draw(entry)),
        }
    }

    /// Whether [`Control::progress`] measures the whole task. For `verify` it starts again with each schedule.
    pub fn is_measured(self) -> bool {
        matches!(self, Self::Run(_))
    }

    /// As in "Running main".
    pub fn title(self, entry: &Entry) -> String {
        format!("{} {}", self.words().0, entry.name())
    }

    /// The failure with its place, and each call that led there.
    pub fn explain(self, entry: &Entry, failure: &Failure) -> String {
        let mut places = failure.site().into_iter().flat_map(|site| entry.locations_out_from(site));
        let place = places.next().map_or_else(String::new, |place| format!("{place}: "));
        let mut message =
            format!("`{}` could not be {}.\n{place}{}", entry.name(), self.words().1, failure.to_string());
        message.extend(places.take(MAX_CALLS).map(|call| format!("\ncalled at {call}")));
        if failure.cause() == Cause::Usage && failure.to_string().contains("`--") {
            message += "\nOptions are given to `lane` in a terminal.";
        }
        message
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Lower(..) => ("Lowering", "lowered"),
            Self::Run(_) => ("Running", "run"),
            Self::Verify => ("Verifying", "verified"),
            Self::Graph => ("Drawing", "drawn"),
        }
    }
}

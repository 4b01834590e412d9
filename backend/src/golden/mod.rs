//! Golden files: pinned outputs, stored to be compared on another day or another machine.

mod comparison;
mod fingerprint;
mod format;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use lanekeeper_analysis::graph::NodeId;
use lanekeeper_analysis::{Class, Entry};
use serde_json::{Value, json};

use self::comparison::Comparison;
pub use self::format::{Golden, ReadError};
use self::format::{Stored, sampled_rows};
use crate::atomic;
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::verify::{Report, Verdict};

/// Room for 50,000 long outputs. It keeps a data file that is named by mistake from filling memory.
const MOST_BYTES: u64 = 64 << 20;

impl Golden {
    fn new<'a>(job: &Job, outputs: impl Iterator<Item = &'a Output>) -> Self {
        let stored = |Output { name, class, elements }: &Output| {
            let length = elements.len() as u64;
            let samples = sampled_rows(length).map(|row| elements[row as usize]).collect();
            (name.clone(), Stored { class: *class, length, hash: fingerprint::of_column(elements), samples })
        };
        Self { outputs: outputs.map(stored).collect(), ..fingerprint::of_job(job) }
    }
}

/// A golden file that is fit to be compared or written. Finding that out first spares the runs if it is not.
pub struct GoldenFile {
    path: PathBuf,
    /// `None` if it is to be written.
    stored: Option<Golden>,
}

/// What became of a golden file.
pub struct Outcome {
    path: PathBuf,
    action: Action,
}

enum Action {
    Written,
    /// The runs failed or disagreed, so there was nothing to store.
    NotWritten,
    Compared(Comparison),
}

impl GoldenFile {
    pub fn open(path: &Path, update: bool, entry: &Entry) -> Result<Self, Failure> {
        refuse_approx(entry)?;
        let refusal = |words: String| Err(Failure::usage(format!("{} {words}", path.display())));
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return refusal(format!("cannot be read: {}", error.kind()));
            }
            Err(_) if !update => return refusal("does not exist; add `--update` to write it".to_owned()),
            _ => {}
        }
        let stored = match (Golden::read(&bytes), update) {
            (Ok(stored), false) => Some(stored),
            // A merge may have damaged it. But a file of another kind, or of a later release, is not ours to replace.
            (Ok(_) | Err(ReadError::Damaged { .. }), true) => None,
            (Err(_), true) if bytes.trim_ascii().is_empty() => None,
            (Err(error), _) => return refusal(error.to_string()),
        };
        Ok(Self { path: path.to_owned(), stored })
    }

    /// Compares the file with the report's outputs, or writes them to it.
    pub fn settle(self, job: &Job, report: &Report) -> Result<Outcome, Failure> {
        let now = Golden::new(job, report.findings.iter().map(|finding| &finding.output));
        let action = match self.stored {
            Some(stored) => Action::Compared(Comparison::new(&stored, &now)),
            None if report.verdict() != Verdict::Verified => Action::NotWritten,
            None => {
                atomic::replace(&self.path, |file| write!(file, "{now}")).map_err(|error| {
                    Failure::usage(format!("{} cannot be written: {}", self.path.display(), error.kind()))
                })?;
                Action::Written
            }
        };
        Ok(Outcome { path: self.path, action })
    }
}

fn refuse_approx(entry: &Entry) -> Result<(), Failure> {
    let checked = &*entry.checked;
    let is_approx = |output: &(String, NodeId)| checked.class(output.1) == Some(Class::Approx);
    let Some((name, node)) = entry.outputs().into_iter().find(is_approx) else { return Ok(()) };
    let origin = entry.weakened_by(node).expect("an approx value has an origin");
    let mut sites = checked.nodes.iter().map(|node| node.site).skip(1);
    let site = sites.find(|&site| entry.span(site) == origin.span).expect("the origin is a node");
    Err(Failure::usage(format!(
        "a golden file cannot hold `{name}`, which is approx: it depends on {} ({}). Demand `replay` of it, or give that reduction an `order:`.",
        origin.words,
        entry.location(site)
    )))
}

impl Outcome {
    pub(crate) fn differs(&self) -> bool {
        matches!(&self.action, Action::Compared(comparison) if comparison.differs())
    }

    pub(crate) fn write_human(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = self.path.to_string_lossy();
        match &self.action {
            Action::Written => writeln!(out, "The outputs are stored in {path}."),
            Action::NotWritten => writeln!(out, "{path} is left as it was, since the runs do not agree."),
            Action::Compared(comparison) => comparison.write_human(&path, out),
        }
    }

    pub(crate) fn json(&self) -> Value {
        let path = self.path.to_string_lossy();
        match &self.action {
            Action::Written => json!({"path": path, "status": "written"}),
            Action::NotWritten => json!({"path": path, "status": "not-written"}),
            Action::Compared(comparison) => comparison.json(&path),
        }
    }
}

//! Golden files: pinned outputs, stored to be compared on another day or another machine.

mod comparison;
mod file;
mod fingerprint;
mod format;
mod reader;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::Entry;
use serde_json::{Value, json};

use self::comparison::Comparison;
pub use self::format::Golden;
use self::format::{Invocation, Sample, Stored, Version, sampled_indices};
pub use self::reader::{Damage, ReadError};
use lanekeeper_data::{atomic, mapping};

use crate::failure::Failure;
use crate::job::{Job, Output, Request};
use crate::verify::{Report, Verdict};

impl Golden {
    fn new(job: &Job, report: &Report, invocation: Invocation, version: Version) -> Self {
        let mut golden = Self { invocation: Some(invocation), ..fingerprint::of_job(job, version) };
        // There is one finding for each of the program's outputs, in their order.
        for (index, finding) in report.findings.iter().enumerate() {
            let labels = job.key_of(index).map(|(_, labels)| &**labels);
            golden.outputs.insert(finding.output.name.clone(), Stored::new(&finding.output, labels));
        }
        golden
    }
}

impl Stored {
    fn new(output: &Output, labels: Option<&[String]>) -> Self {
        let length = output.elements.len() as u64;
        let sample = |index: u64| Sample {
            index,
            value: output.elements[index as usize],
            label: labels.map_or_else(Vec::new, |labels| vec![labels[index as usize].clone()]),
        };
        Self {
            class: output.class,
            length,
            width: 1,
            hash: fingerprint::of_column(&output.elements),
            labels_hash: labels.map(fingerprint::of_labels),
            samples: sampled_indices(length).map(sample).collect(),
        }
    }
}

impl Invocation {
    fn new(entry: &Entry, request: &Request) -> Self {
        let mut arguments: Vec<String> =
            request.arguments.iter().map(|argument| format!("{}={}", argument.name, argument.text)).collect();
        arguments.sort_unstable();
        Self { entry: entry.name().to_owned(), arguments }
    }
}

/// A golden file that is fit to be compared or written. Finding that out first spares the runs if it is not.
pub struct GoldenFile {
    path: PathBuf,
    invocation: Invocation,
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
    pub fn open(path: &Path, update: bool, entry: &Entry, request: &Request) -> Result<Self, Failure> {
        refuse_approx(entry)?;
        let refusal = |words: String| Err(Failure::usage(format!("{} {words}", path.display())));
        let bytes = match file::read(path, update) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return refusal(format!("cannot be read: {}", cause_of(&error)));
            }
            Err(_) if update => Vec::new(),
            Err(_) => return refusal("does not exist; add `--update` to write it".to_owned()),
        };
        let stored = match (Golden::read(&bytes), update) {
            (Ok(stored), false) => Some(stored),
            // A merge may have damaged it. But a file of another kind, or of a later release, is not ours to replace.
            (Ok(_) | Err(ReadError::Damaged { .. }), true) => None,
            (Err(_), true) if bytes.trim_ascii().is_empty() => None,
            (Err(error), _) => return refusal(error.to_string()),
        };
        Ok(Self { path: path.to_owned(), invocation: Invocation::new(entry, request), stored })
    }

    /// Compares the file with the report's outputs, or writes them to it.
    pub fn settle(self, job: &Job, report: &Report) -> Result<Outcome, Failure> {
        let version = self.stored.as_ref().map_or(Version::LATEST, |stored| stored.version);
        let now = Golden::new(job, report, self.invocation, version);
        mapping::check_unchanged()?;
        let action = match self.stored {
            Some(stored) => Action::Compared(Comparison::new(&stored, &now)),
            None if report.verdict() != Verdict::Verified => Action::NotWritten,
            None => {
                atomic::replace(&self.path, |file| write!(file, "{now}")).map_err(|error| {
                    Failure::usage(format!("{} cannot be written: {}", self.path.display(), cause_of(&error)))
                })?;
                Action::Written
            }
        };
        Ok(Outcome { path: self.path, action })
    }
}

/// The system's own words for an error end in its number, so its kind is given instead.
fn cause_of(error: &io::Error) -> String {
    if error.raw_os_error().is_some() { error.kind().to_string() } else { error.to_string() }
}

fn refuse_approx(entry: &Entry) -> Result<(), Failure> {
    let checked = &*entry.checked;
    let is_approx = |output: &(String, NodeId)| checked.class(output.1) == Some(Class::Approx);
    let Some((name, node)) = entry.outputs().into_iter().find(is_approx) else { return Ok(()) };
    let origin =
        *checked.blame(node, Fault::WeakerThan(Class::Exact)).last().expect("an approx value has an origin");
    Err(Failure::usage(format!(
        "a golden file cannot hold `{name}`, which is approx: it depends on {} ({}). Demand `replay` of it, or give that reduction an `order:`.",
        entry.describe_origin(origin),
        entry.location_of(origin)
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

//! Golden files: pinned outputs, stored to be compared on another day or another machine.

mod array;
mod comparison;
mod error;
mod file;
mod fingerprint;
mod format;
mod input_names;
mod labelled;
mod mismatch;
mod reader;
mod values;

use std::path::{Path, PathBuf};

use lanekeeper_data::labels::Labels;
use lanekeeper_data::mapping;
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::Entry;

pub use self::array::{ArrayType, Precision};
pub use self::comparison::{ChangedInput, Comparison};
pub use self::error::GoldenError;
pub use self::format::{Golden, Invocation};
use self::format::{Sample, Stored, Version};
pub use self::mismatch::{Mismatch, OutputShape};
pub use self::reader::{Damage, GoldenFormatError};
pub use self::values::{GoldenValuesError, NamedValue, settle_values};
use crate::job::{Job, Output, Request};
use crate::verify::{Conclusion, Verification};

impl Golden {
    fn with_run(self, verification: &Verification, invocation: Invocation) -> Self {
        let mut golden = Self { invocation: Some(invocation), ..self };
        for finding in &verification.findings {
            let stored = Stored::new(&finding.output, &golden);
            golden.outputs.insert(finding.output.name.clone(), stored);
        }
        golden
    }
}

impl Stored {
    /// What `golden` would hold of an output.
    fn new(output: &Output, golden: &Golden) -> Self {
        let labels = output.labels.as_deref();
        let elements = output.elements.len() as u64;
        let width = output.elements.width() as u64;
        let sample = |index: u64| Sample {
            index,
            value: output.elements[index as usize],
            label: labels.map_or_else(Vec::new, |labels| labelled::label_of(labels, index / width)),
        };
        Self {
            class: output.class,
            length: elements / width,
            width,
            array: None,
            hash: fingerprint::of_output(&output.elements),
            labels_hash: labels.map(|labels| fingerprint::of_labels(&texts_by_row(labels))),
            samples: golden.sampled_indices(elements, labels.is_some()).map(sample).collect(),
        }
    }
}

fn texts_by_row(labels: &Labels) -> Vec<String> {
    (0..labels.group_count()).flat_map(|row| labels.of_group(row)).map(str::to_owned).collect()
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
    /// What the file holds, or `None` if it is to be written.
    stored: Option<Golden>,
}

/// What became of a golden file.
pub struct GoldenOutcome {
    pub path: PathBuf,
    pub action: GoldenAction,
}

pub enum GoldenAction {
    Written,
    /// The runs failed or disagreed, so there was nothing to store.
    NotWritten,
    Compared(Comparison),
}

impl GoldenFile {
    pub fn open(path: &Path, update: bool, entry: &Entry, request: &Request) -> Result<Self, GoldenError> {
        refuse_approx(entry)?;
        let stored = file::open(path, update)?;
        Ok(Self { path: path.to_owned(), invocation: Invocation::new(entry, request), stored })
    }

    /// Compares the file with the outputs that were verified, or writes them to it.
    pub fn settle(self, job: &Job, verification: &Verification) -> Result<GoldenOutcome, GoldenError> {
        let _span = tracing::debug_span!("golden", path = %self.path.display()).entered();
        let version = self.stored.as_ref().map_or(Version::LATEST, |stored| stored.version);
        let (fingerprints, input_nodes) = fingerprint::of_job(job, version);
        let now = fingerprints.with_run(verification, self.invocation);
        mapping::check_unchanged()?;
        let action = match self.stored {
            Some(stored) => {
                let outputs = verification.findings.iter().map(|finding| &finding.output);
                let mut comparison = Comparison::new(&stored, &now, outputs);
                for input in &mut comparison.changed_inputs {
                    input.description = input_nodes
                        .get(&input.name)
                        .and_then(|&node| input_names::describe(&job.entry, node));
                }
                GoldenAction::Compared(comparison)
            }
            None if verification.conclusion() != Conclusion::Verified => GoldenAction::NotWritten,
            None => {
                file::write(&self.path, &now)?;
                GoldenAction::Written
            }
        };
        Ok(GoldenOutcome { path: self.path, action })
    }
}

fn refuse_approx(entry: &Entry) -> Result<(), GoldenError> {
    let checked = &*entry.checked;
    let is_approx = |output: &(String, NodeId)| checked.class(output.1) == Some(Class::Approx);
    let Some((name, node)) = entry.outputs().into_iter().find(is_approx) else { return Ok(()) };
    let origin =
        *checked.blame(node, Fault::WeakerThan(Class::Exact)).last().expect("an approx value has an origin");
    Err(GoldenError::ApproxOutput {
        name,
        origin: entry.describe_origin(origin),
        location: entry.location_of(origin).to_string(),
    })
}

impl GoldenOutcome {
    pub fn differs(&self) -> bool {
        matches!(&self.action, GoldenAction::Compared(comparison) if comparison.differs())
    }
}

//! A checked program for another front end, which gets the command's own reports as text.

use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use lanekeeper_analysis::{Database, File, Verdict, with_imports};
use lanekeeper_backend::Failure;
use lanekeeper_ide::reports::failure_message;
use lanekeeper_plan::entry::Entry;

use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human, json};

/// A program and its imports, as they were when they were read.
pub struct LoadedProgram {
    inputs: Inputs,
    file: File,
}

/// What `lane check` says of a program.
pub struct CheckReport {
    pub verdict: Verdict,
    /// Each diagnostic as it is drawn for a person, without colour.
    pub messages: Vec<String>,
    /// The verdict in one line.
    pub summary: String,
    /// The array that `--format json` gives as `diagnostics`.
    pub diagnostics_json: String,
}

impl LoadedProgram {
    /// Reads a program with its imports. A file that is among `texts` is not read from the disk.
    pub fn new(path: &Path, texts: Vec<(PathBuf, String)>) -> Self {
        let mut inputs = Inputs::empty();
        let file = inputs.load_with_texts(path, texts);
        Self { inputs, file }
    }

    pub fn db(&self) -> &Database {
        &self.inputs.db
    }

    pub fn file(&self) -> File {
        self.file
    }

    /// The real path and the text of each file, from which [`LoadedProgram::new`] makes the same program again.
    pub fn texts(&self) -> Vec<(PathBuf, String)> {
        let files = with_imports(self.db(), self.file).into_iter();
        files.map(|file| (file.path(self.db()).clone(), self.inputs.text(file).to_owned())).collect()
    }

    pub fn check(&self) -> CheckReport {
        let checked = CheckedFile::new(&self.inputs, self.file);
        let messages = human::messages(&checked, &mut Seen::default());
        CheckReport {
            verdict: checked.report.verdict,
            messages: messages.iter().map(|message| strip_str(message).to_string()).collect(),
            summary: checked.summary(false),
            diagnostics_json: json::diagnostics(&checked),
        }
    }

    /// Words the failure of one of this program's entries, and points at its place if it has one.
    pub fn failure_report(&self, entry: &Entry, failure: &Failure) -> String {
        let message = failure_message(failure);
        let Some(site) = failure.site() else { return message };
        let drawn = human::failed_run(&CheckedFile::new(&self.inputs, self.file), entry, site, &message);
        strip_str(&drawn).to_string()
    }
}

//! The one place where checking and fixing go by a file's language.

use std::sync::Mutex;
use std::thread;

use lanekeeper_analysis::{
    self as lane, Database, Diagnostic, Edit, File, Fix, Language, Report, defect_diagnostic,
};
use lanekeeper_python_checker as python;
use rustc_hash::FxHashMap;

/// A `.lane` fix only ever strengthens a reduction, so its rounds end by themselves. Nothing proves that of Python.
pub const MAX_PYTHON_FIX_ROUNDS: usize = 16;

/// The analysis recurses along nested source and along calls.
const STACK_BYTES: usize = 16 << 20;

pub(crate) fn check(db: &Database, file: File) -> Report {
    Checker::default().check(db, file)
}

/// Checks many files of either language. No file that it has seen may change while it is in use.
#[derive(Default)]
pub struct Checker {
    lane: lane::Checker,
    prepared: FxHashMap<File, Report>,
}

impl Checker {
    /// A checker that has already gone through the readable Python files among `files`, on every core.
    pub fn prepared_for(db: &Database, files: &[File]) -> Self {
        let mut files = files.to_vec();
        files.retain(|file| file.is_python(db) && file.defect(db).is_none());
        // The largest go first, so that the threads end together.
        files.sort_by_key(|file| std::cmp::Reverse(file.text(db).len()));
        let threads = files.len().min(thread::available_parallelism().map_or(1, usize::from));
        let queue = Mutex::new(files.into_iter());
        let next = || queue.lock().ok()?.next();
        let prepared = thread::scope(|scope| {
            let mut workers = Vec::new();
            for _ in 0..threads {
                let snapshot = db.clone();
                let work = move || {
                    let checked = std::iter::from_fn(next).map(|file| (file, check_python(&snapshot, file)));
                    checked.collect::<Vec<_>>()
                };
                // If no thread starts, each file is checked when it is asked for.
                if let Ok(worker) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                    workers.push(worker);
                }
            }
            let joined = workers.into_iter().map(|worker| worker.join());
            joined
                .flat_map(|reports| reports.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        Self { lane: lane::Checker::default(), prepared }
    }

    pub fn check(&mut self, db: &Database, file: File) -> Report {
        match file.language(db) {
            Language::Lane => self.lane.check(db, file),
            Language::Python => self.prepared.remove(&file).unwrap_or_else(|| check_python(db, file)),
        }
    }
}

fn check_python(db: &Database, file: File) -> Report {
    match defect_diagnostic(db, file) {
        Some(defect) => Report::new(vec![defect], 0),
        None => python::check(db, file),
    }
}

/// The fixes for a diagnostic of this revision, best first.
pub(crate) fn fixes(db: &Database, diagnostic: &Diagnostic) -> Vec<Fix> {
    match diagnostic.anchor.file.language(db) {
        Language::Lane => lane::fixes(db, diagnostic),
        Language::Python => python::fixes(db, diagnostic),
    }
}

/// One round of the preferred fixes for `file`, in the files that `may_edit` allows. The edits of each file stand
/// together.
pub fn preferred_edits(db: &Database, file: File, may_edit: impl Fn(File) -> bool) -> Vec<Edit> {
    match file.language(db) {
        Language::Lane => lane::pin_all(db, file, may_edit),
        Language::Python => {
            let mut edits = python::fix_all(db, file, may_edit);
            edits.sort_by_key(|edit| edit.span.file.path(db));
            edits
        }
    }
}

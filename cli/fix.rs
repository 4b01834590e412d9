//! `lane fix`: applies preferred fixes in memory until none is left, and only then writes.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use lanekeeper_analysis::{File, MAX_SOURCE_BYTES, Verdict, apply_edits};
use lanekeeper_base::spelling::counted;
use lanekeeper_ide::{Checker, MAX_PYTHON_FIX_ROUNDS, preferred_edits};
use similar::{Algorithm, TextDiff};

use crate::console::Console;
use crate::folders::{Purpose, PythonFiles};
use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search for .lane files and .py files with a `# lane:` comment; `-` reads standard input and prints the fixed text
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take every .py file in a folder, and read standard input as Python
    #[arg(long)]
    python: bool,
    /// Print the changes as a unified diff, and write nothing
    #[arg(long)]
    diff: bool,
}

/// What has been done to one file in memory.
struct FileChange {
    original: String,
    edits: usize,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let python = PythonFiles::for_flag(arguments.python);
    let mut files = inputs.collect(&arguments.paths, Purpose::Rewrite, python, console);
    inputs.load(&files);
    files.retain(|&file| inputs.require_text(file, console).is_ok());
    let changes = pin_until_settled(inputs, &files, console)?;

    for &file in &files {
        write_fixed(inputs, file, changes.get(&file), arguments.diff, console);
    }
    let status = report_what_is_left(inputs, &files, console);
    if changes.is_empty() && status.max(console.status()) == Status::Fine {
        console.message("nothing to fix");
    }
    Ok(status)
}

/// Prints a file's diff, prints the text of standard input, or saves the file.
fn write_fixed(
    inputs: &Inputs,
    file: File,
    change: Option<&FileChange>,
    as_diff: bool,
    console: &mut Console,
) {
    let label = inputs.label(file, file);
    let text = inputs.text(file);
    // Text that is not UTF-8 was mended on the way in, so it cannot be passed through.
    if !as_diff && inputs.is_standard_input(file) && file.defect(&inputs.db).is_none() {
        console.result(|out| out.write_all(text.as_bytes()));
        return;
    }
    let Some(change) = change else { return };
    if as_diff {
        console.result(|out| write_diff(&label, &change.original, text, out));
        return;
    }
    // The console keeps the status of a failure, and the other files are still saved.
    if inputs.save(file, &change.original, text, console).is_ok() {
        console.message(format_args!("fixed {label}: {}", counted(change.edits, "edit")));
    }
}

fn report_what_is_left(inputs: &Inputs, files: &[File], console: &mut Console) -> Status {
    let mut status = Status::Fine;
    let mut seen = Seen::default();
    let mut checker = Checker::prepared_for(&inputs.db, files);
    for &file in files {
        let checked = CheckedFile::with_checker(inputs, file, &mut checker);
        human::print(&checked, &mut seen, console);
        if checked.report.verdict != Verdict::Accepted {
            console.message(checked.summary(true));
        }
        if checked.report.verdict == Verdict::Rejected {
            name_imports_to_edit(inputs, file, console);
        }
        status = status.max(checked.report.verdict.into());
    }
    status
}

/// Says which imports of `file` would have been edited, had they been named too.
fn name_imports_to_edit(inputs: &Inputs, file: File, console: &mut Console) {
    let argument = if inputs.is_standard_input(file) { "-".to_owned() } else { inputs.label(file, file) };
    let remaining = preferred_edits(&inputs.db, file, |_| true);
    let by_file = remaining.chunk_by(|one, next| one.span.file == next.span.file);
    for edits in by_file.filter(|edits| edits[0].span.file != file) {
        let import = inputs.label(edits[0].span.file, file);
        console.message(format_args!(
            "{import} needs an edit, but only the files named are changed; run `lane fix {argument} {import}`"
        ));
    }
}

/// Pinning an import for one file can matter to another, so all are asked again until none has an edit.
/// That ends, because an edit only ever strengthens a reduction, and Python has a limit on its rounds.
fn pin_until_settled(
    inputs: &mut Inputs,
    files: &[File],
    console: &mut Console,
) -> CommandOutcome<HashMap<File, FileChange>> {
    let mut checker = Checker::prepared_for(&inputs.db, files);
    let mut editable = HashSet::new();
    let mut reported = Vec::new();
    for &file in files {
        let report = checker.check(&inputs.db, file);
        if report.verdict != Verdict::Malformed {
            editable.insert(file);
            if !report.diagnostics.is_empty() {
                reported.push(file);
            }
        }
    }
    let mut changes = HashMap::new();
    let mut is_settled = false;
    let mut rounds = 0;
    while !is_settled {
        is_settled = true;
        rounds += 1;
        // An edit to an import can matter to a file that had nothing to report.
        let asked = if changes.is_empty() { &reported } else { files };
        for &file in asked.iter().filter(|file| editable.contains(file)) {
            if file.is_python(&inputs.db) && rounds > MAX_PYTHON_FIX_ROUNDS {
                continue;
            }
            let edits = preferred_edits(&inputs.db, file, |file| editable.contains(&file));
            for edits in edits.chunk_by(|one, next| one.span.file == next.span.file) {
                let edited = edits[0].span.file;
                let text = apply_edits(&inputs.db, edited, edits);
                if text.len() > MAX_SOURCE_BYTES {
                    let label = inputs.label(edited, file);
                    return Err(console.error(format_args!(
                        "fixing {label} would take it past 16 MiB, so no file was changed"
                    )));
                }
                let unchanged = || FileChange { original: inputs.text(edited).to_owned(), edits: 0 };
                changes.entry(edited).or_insert_with(unchanged).edits += edits.len();
                inputs.set_text(edited, text.into_bytes());
                is_settled = false;
            }
        }
    }
    Ok(changes)
}

fn write_diff(label: &str, old: &str, new: &str, out: &mut dyn Write) -> io::Result<()> {
    // Past this the diff is still right, though it may not be the shortest.
    const TIMEOUT: Duration = Duration::from_secs(2);
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).timeout(TIMEOUT).diff_lines(old, new);
    diff.unified_diff().header(label, label).to_writer(out)
}

//! What `lane run` and `lane verify` print with no options.

use std::io::{self, Write};

use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Control, Failure, Job, Output, Request, device, printing, verify};
use lanekeeper_data::Column;
use lanekeeper_plan::entry::Entry;

use super::{CommandOutput, EditorTarget};
use crate::reports::{RunCommand, VerifyReport};

/// An editor shows this many elements of each output.
const MAX_ELEMENTS: usize = 1000;
/// A matrix that is both long and wide keeps this many columns, so that it keeps some rows too.
const MIN_COLUMNS: usize = 20;

pub(super) fn run(entry: &Entry, target: EditorTarget, control: &Control) -> Result<CommandOutput, Failure> {
    let job = Job::new(entry.clone(), &Request::default(), control)?;
    let (target, ending) = match target {
        EditorTarget::Cpu => (Target::default(), "run.txt"),
        EditorTarget::Device => (Target::Device(device::Options::default()), "device-run.txt"),
    };
    let mut outputs = target.run(&job, control)?;
    let mut text = data_warnings(&job);
    for output in &mut outputs {
        if output.elements.len() > MAX_ELEMENTS {
            let shown = shorten(output);
            text += &format!(
                "# Only {shown} of `{}` are shown. `lane run --output` writes them all.\n",
                output.name
            );
        }
    }
    Ok(CommandOutput::new(text + &printed(|out| printing::text(&outputs, out)), ending))
}

/// Cuts a large output down to its first rows and columns, and says which part is left.
fn shorten(output: &mut Output) -> String {
    let width = output.elements.width();
    let rows = output.elements.len() / width;
    let shown_width = width.min(MIN_COLUMNS.max(MAX_ELEMENTS / rows));
    let shown_rows = rows.min(MAX_ELEMENTS / shown_width);
    let mut shown = Vec::new();
    for row in output.elements.chunks(width).take(shown_rows) {
        shown.extend_from_slice(&row[..shown_width]);
    }
    output.elements = Column::from(shown).with_width(shown_width);

    let row_noun = if width == 1 { "elements" } else { "rows" };
    let mut parts = Vec::new();
    if shown_rows < rows {
        parts.push(format!("the first {shown_rows} of the {rows} {row_noun}"));
    }
    if shown_width < width {
        parts.push(format!("the first {shown_width} of the {width} columns"));
    }
    parts.join(" and ")
}

pub(super) fn verify(entry: &Entry, control: &Control) -> Result<CommandOutput, Failure> {
    let request = Request::default();
    let job = Job::new(entry.clone(), &request, control)?;
    let verification = verify::run(&job, Target::default(), control)?;
    let command = RunCommand::new(&entry.file().path, entry.name(), &request);
    let report = VerifyReport { verification: &verification, golden: None, command };
    Ok(CommandOutput::new(data_warnings(&job) + &printed(|out| report.write_human(out)), "verify.txt"))
}

/// What the command line prints on standard error, as lines to put above a result.
fn data_warnings(job: &Job) -> String {
    job.warnings.iter().map(|warning| format!("# warning: {warning}\n")).collect()
}

pub(super) fn printed(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("writing to memory does not fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

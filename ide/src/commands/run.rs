//! What `lane run` and `lane verify` print with no options.

use std::io::{self, Write};

use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Control, Failure, Job, Request, device, printing, verify};
use lanekeeper_plan::entry::Entry;

use super::{CommandOutput, EditorTarget};
use crate::reports::{RunCommand, VerifyReport};

/// An editor shows this many elements of each output.
const MAX_ELEMENTS: usize = 1000;

pub(super) fn run(entry: &Entry, target: EditorTarget, control: &Control) -> Result<CommandOutput, Failure> {
    let job = Job::new(entry.clone(), &Request::default(), control)?;
    let (target, ending) = match target {
        EditorTarget::Cpu => (Target::default(), "run.txt"),
        EditorTarget::Device => (Target::Device(device::Options::default()), "device-run.txt"),
    };
    let mut outputs = target.run(&job, control)?;
    let mut text = data_warnings(&job);
    for output in outputs.iter_mut().filter(|output| output.elements.len() > MAX_ELEMENTS) {
        text += &format!(
            "# Only the first {MAX_ELEMENTS} of the {} elements of `{}` are shown. `lane run --output` writes them all.\n",
            output.elements.len(),
            output.name
        );
        output.elements = output.elements[..MAX_ELEMENTS].to_vec().into();
    }
    Ok(CommandOutput::new(text + &printed(|out| printing::text(&outputs, out)), ending))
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

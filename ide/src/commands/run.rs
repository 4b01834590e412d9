//! What `lane run` and `lane verify` print on a terminal, with no options.

use std::io::{self, Write};

use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Control, Failure, Job, Request, device, printing, verify};
use lanekeeper_plan::entry::Entry;
use lanekeeper_python_verify::{Script, ScriptError};

use super::plot::plots;
use super::{CommandOutput, EditorTarget};
use crate::reports::{RunCommand, ScriptReport, VerifyReport};

pub(super) fn run(entry: &Entry, target: EditorTarget, control: &Control) -> Result<CommandOutput, Failure> {
    let job = Job::new(entry.clone(), &Request::default(), control)?;
    let (target, ending) = match target {
        EditorTarget::Cpu => (Target::default(), "run.txt"),
        EditorTarget::Device => (Target::Device(device::Options::default()), "device-run.txt"),
    };
    let outputs = target.run(&job, control)?;
    let text = data_warnings(&job) + &printed(|out| printing::table(&outputs, None, out));
    Ok(CommandOutput { plots: Some(plots(&outputs)), ..CommandOutput::new(text, ending) })
}

pub(super) fn verify(entry: &Entry, control: &Control) -> Result<CommandOutput, Failure> {
    let request = Request::default();
    let job = Job::new(entry.clone(), &request, control)?;
    let verification = verify::run(&job, Target::default(), control)?;
    let command = RunCommand::new(&entry.file().path, entry.name(), &request);
    let report = VerifyReport { verification: &verification, golden: None, command };
    Ok(CommandOutput::new(data_warnings(&job) + &printed(|out| report.write_human(out)), "verify.txt"))
}

/// Runs a Python script as `lane verify` does.
pub fn verify_script(script: &Script, control: &Control) -> Result<CommandOutput, ScriptError> {
    let verification = lanekeeper_python_verify::verify(script, control)?;
    let report = ScriptReport { verification: &verification };
    Ok(CommandOutput::new(printed(|out| report.write_human(out)), "verify.txt"))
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

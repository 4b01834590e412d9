//! What `lane run` and `lane verify` print with no options.

use std::io::{self, Write};

use lanekeeper_backend::verify;
use lanekeeper_backend::{Control, Failure, Job, Request, cpu, device, printing};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner;

use super::{Product, Target};
use crate::reports::{RunCommand, VerifyReport};

/// For each output.
const MAX_ELEMENTS: usize = 1000;

pub(super) fn run(entry: &Entry, target: Target, control: &Control) -> Result<Product, Failure> {
    let job = Job::new(entry.clone(), &Request::default(), control)?;
    let (mut outputs, ending) = match target {
        Target::Cpu => {
            let plan = job.plan(planner::Options::default())?;
            (cpu::run(&job, &plan, cpu::Schedule::default(), control)?.outputs, "run.txt")
        }
        Target::Device => {
            (device::run(&job, &device::Options::default(), control)?.outputs, "device-run.txt")
        }
    };
    let mut text = data_warnings(&job);
    for output in outputs.iter_mut().filter(|output| output.elements.len() > MAX_ELEMENTS) {
        text += &format!(
            "# Only the first {MAX_ELEMENTS} of the {} elements of `{}` are shown. `lane run --output` writes them all.\n",
            output.elements.len(),
            output.name
        );
        output.elements = output.elements[..MAX_ELEMENTS].to_vec().into();
    }
    Ok(Product::new(text + &printed(|out| printing::text(&outputs, out)), ending))
}

pub(super) fn verify(entry: &Entry, control: &Control) -> Result<Product, Failure> {
    let request = Request::default();
    let job = Job::new(entry.clone(), &request, control)?;
    let verification = verify::run(&job, lanekeeper_backend::target::Target::default(), control)?;
    let command = RunCommand::new(&entry.file().path, entry.name(), &request);
    let report = VerifyReport { verification: &verification, golden: None, command };
    Ok(Product::new(data_warnings(&job) + &printed(|out| report.write_human(out)), "verify.txt"))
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

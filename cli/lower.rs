//! `lane lower`: what an accepted program becomes.

use std::num::NonZero;
use std::path::PathBuf;

use lanekeeper_analysis::Verdict;
use lanekeeper_backend::target::{self, LoweredForm, LoweredText};
use lanekeeper_backend::{Argument, Cause, Control, Request};
use lanekeeper_base::bytes;
use lanekeeper_ide::reports::failure_message;
use lanekeeper_plan::planner;

use crate::console::Console;
use crate::inputs::Inputs;
use crate::overwriting::{OverwriteError, ProtectedFiles, check_header};
use crate::report::{CheckedFile, checked_entry, human};
use crate::running::{FanIn, parse_argument};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The function to lower
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry: String,
    /// What to lower it for
    #[arg(long, value_enum, default_value_t)]
    target: LowerTarget,
    /// What to show
    #[arg(long, value_enum, default_value_t)]
    emit: EmitName,
    /// The most that stored columns may hold at once, such as 512M
    #[arg(long, value_name = "SIZE", value_parser = bytes::parse)]
    memory: Option<u64>,
    /// Plan each value as a task of its own
    #[arg(long)]
    no_rewrites: bool,
    /// Write to this file, in place of printing
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The device's cores [default: 8]
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<usize>>,
    /// For the device, an argument whose length need not be assumed: a number, F.npy, a table or TABLE:COLUMN
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = parse_argument)]
    given: Vec<Argument>,
    #[command(flatten)]
    fan_in: FanIn,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum LowerTarget {
    #[default]
    Cpu,
    /// The simulated device, whose kernels and plan come with its tasks, edges and buffers
    Device,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum EmitName {
    /// The kernel of each reduction
    #[default]
    Kernels,
    /// The fused loops, with their obligations, groups and slots
    Plan,
    /// The plan, for tools
    Json,
    /// Every rewrite that was proposed, then those that the plan needs
    Tape,
    /// C11; with -o X.c, also the header X.h
    C,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    let (entry, _) = checked_entry(inputs, file, &arguments.entry, Verdict::Accepted, console)?;
    let protected = ProtectedFiles::new(inputs, file, &entry, &arguments.given);
    check_destinations(&arguments, &protected).map_err(|error| console.error(error))?;
    let request = Request { arguments: arguments.given.clone(), ..Request::default() };
    let form = lowered_form(&arguments, &request, console)?;
    match target::lower(&entry, form, &Control::default()) {
        Ok(lowered) => deliver(&arguments, &lowered, console),
        Err(failure) if failure.cause() == Cause::Usage => Err(console.error(failure_message(&failure))),
        Err(failure) => {
            let checked = CheckedFile::new(inputs, file);
            let site = failure.site().unwrap_or_default();
            console.message(human::failed_run(&checked, &entry, site, &failure_message(&failure)));
            Err(Status::RunFailed)
        }
    }
}

/// Turns the flags into what to lower, and refuses those that do not go together.
fn lowered_form<'a>(
    arguments: &Arguments,
    request: &'a Request,
    console: &mut Console,
) -> CommandOutcome<LoweredForm<'a>> {
    let options = planner::Options { rewrite: !arguments.no_rewrites, memory: arguments.memory };
    let form = match (arguments.target, arguments.emit) {
        (LowerTarget::Device, EmitName::C) => return Err(console.error("`--emit c` is for `--target cpu`")),
        (LowerTarget::Device, EmitName::Kernels | EmitName::Plan) => {
            LoweredForm::Device(request, arguments.fan_in.device_options(arguments.workers, options))
        }
        (LowerTarget::Cpu, EmitName::Kernels) => LoweredForm::Kernels,
        (LowerTarget::Cpu, EmitName::Plan) => LoweredForm::Plan(options),
        (LowerTarget::Cpu, EmitName::C) => LoweredForm::C(options),
        (_, EmitName::Json) => LoweredForm::Json { options, is_indented: false },
        (_, EmitName::Tape) => LoweredForm::Tape(options),
    };
    if !request.arguments.is_empty() && !matches!(form, LoweredForm::Device(..)) {
        return Err(console.error("`--arg` is for the listing of `--target device`"));
    }
    Ok(form)
}

/// Where the header goes, if one is written.
fn header_path(arguments: &Arguments) -> Option<PathBuf> {
    let path = arguments.output.as_ref()?;
    let has_header = arguments.emit == EmitName::C && path.extension().is_some_and(|ending| ending == "c");
    has_header.then(|| path.with_extension("h"))
}

/// Looks at both files before either is written, so that a refusal leaves no C without its header.
fn check_destinations(arguments: &Arguments, protected: &ProtectedFiles) -> Result<(), OverwriteError> {
    let Some(path) = &arguments.output else { return Ok(()) };
    if path.extension().is_some_and(|ending| ending == "lane") {
        return Err(OverwriteError::NamedAsProgram { path: path.clone() });
    }
    protected.check(path)?;
    if let Some(header) = header_path(arguments) {
        protected.check(&header)?;
        check_header(&header)?;
    }
    Ok(())
}

fn deliver(arguments: &Arguments, lowered: &LoweredText, console: &mut Console) -> CommandOutcome {
    if let Some(note) = &lowered.note {
        console.message(format_args!("note: {note}"));
    }
    match &arguments.output {
        None => console.result(|out| out.write_all(lowered.text.as_bytes())),
        Some(path) => console.save(path, |out| out.write_all(lowered.text.as_bytes()))?,
    }
    if let (Some(path), Some(header)) = (header_path(arguments), &lowered.header) {
        console.save(&path, |out| out.write_all(header.as_bytes()))?;
    }
    Ok(Status::Fine)
}

//! `lane run`: checks a program, then computes it.

use std::path::PathBuf;

use lanekeeper_backend::data::{self, Named};
use lanekeeper_backend::{Failure, Job, Output, oracle, printing};

use crate::console::Console;
use crate::running::{Program, Running};
use crate::status::{Outcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    program: Program,
    /// Where to run it
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// Add a binding of the entry to the outputs; looking changes no kernel
    #[arg(long, value_name = "NAME")]
    show: Vec<String>,
    /// Write the result to F.npy, F.csv or a folder, in place of printing it
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Target {
    /// The serial reference
    #[default]
    Oracle,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// One element a line, as C's %.17g
    #[default]
    Text,
    /// Each output's class and bits
    Json,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> Outcome {
    let running = Running::new(&arguments.program, &arguments.show, console)?;
    let (job, outputs) = running.compute(console, |job, control| {
        if let Some(path) = &arguments.output {
            data::check_destination(path, job.program.outputs.len()).map_err(Failure::usage)?;
        }
        let outputs = match arguments.target {
            Target::Oracle => oracle::run(&job, control)?,
        };
        Ok((job, outputs))
    })?;
    deliver(&arguments, &job, &outputs, console)
}

fn deliver(arguments: &Arguments, job: &Job, outputs: &[Output], console: &mut Console) -> Outcome {
    if let Some(path) = &arguments.output {
        let named: Vec<_> = (0..)
            .zip(outputs)
            .map(|(index, output)| Named {
                name: &output.name,
                elements: &output.elements,
                key: job.key_of(index).map(|(header, texts)| (header, &**texts)),
            })
            .collect();
        data::write(path, &named).map_err(|message| console.error(message).max(Status::RunFailed))?;
    }
    match arguments.format {
        Format::Json => console.result(|out| printing::json(outputs, out)),
        Format::Text if arguments.output.is_none() => console.result(|out| printing::text(outputs, out)),
        Format::Text => {}
    }
    Ok(Status::Fine)
}

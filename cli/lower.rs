//! `lane lower`: the kernel that each reduction of an accepted program gets.

use std::path::PathBuf;

use lanekeeper_analysis::Verdict;

use crate::console::Console;
use crate::inputs::Inputs;
use crate::report::checked_entry;
use crate::status::{Outcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The function to lower
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry: String,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> Outcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    let (entry, _) = checked_entry(inputs, file, &arguments.entry, Verdict::Accepted, console)?;
    console.result(|out| {
        let kernels = entry.kernels();
        kernels.iter().try_for_each(|listed| {
            writeln!(out, "kernel n{} {} {}", listed.node.0, listed.name, listed.kernel.name())
        })
    });
    Ok(Status::Fine)
}

//! `lane dot`: the value graph for Graphviz. A rejected program is drawn too, since that shows its blame.

use std::path::PathBuf;

use lanekeeper_analysis::{Drawing, Verdict};

use crate::console::Console;
use crate::inputs::Inputs;
use crate::report::checked_entry;
use crate::status::CommandOutcome;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The function to draw
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry: String,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    let (entry, verdict) = checked_entry(inputs, file, &arguments.entry, Verdict::Rejected, console)?;
    console.result(|out| out.write_all(Drawing::new(&entry).to_dot().as_bytes()));
    Ok(verdict.into())
}

//! `lane man`: the manual pages, made from the same text as `--help`.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_mangen::Man;

use crate::console::{Console, cannot_write};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to write lane.1 and a page for each command, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub(crate) fn run(Arguments { folder }: Arguments, console: &mut Console) -> CommandOutcome {
    std::fs::create_dir_all(&folder)
        .map_err(|error| console.error(cannot_write(folder.display(), &error)))?;
    let mut lane = crate::Arguments::command().disable_help_subcommand(true);
    // This gives each command its full name and the global options.
    lane.build();
    for command in lane.get_subcommands().chain([&lane]) {
        let page = Man::new(command.clone()).source(concat!("Lanekeeper ", env!("CARGO_PKG_VERSION")));
        console.save(&folder.join(page.get_filename()), |out| page.render(out))?;
    }
    Ok(Status::Fine)
}

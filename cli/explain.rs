//! `lane explain`: a diagnostic's page, or the list of codes.

use lanekeeper_analysis::Code;
use lanekeeper_base::spelling::{closest, shorten};

use crate::console::Console;
use crate::status::{Outcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Such as class-violation; without one, every code is listed
    code: Option<String>,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> Outcome {
    let names = || Code::ALL.iter().map(|code| code.name());
    let Some(name) = arguments.code else {
        let width = names().map(str::len).max().unwrap_or_default();
        console.result(|out| {
            Code::ALL.iter().try_for_each(|code| writeln!(out, "{:width$}  {}", code.name(), code.summary()))
        });
        return Ok(Status::Fine);
    };
    let code = Code::named(&name).ok_or_else(|| {
        let hint = closest(&name, names())
            .map_or("`lane explain` lists them".to_owned(), |meant| format!("did you mean `{meant}`?"));
        console.error(format_args!("there is no diagnostic `{}`; {hint}", shorten(&name)))
    })?;
    console.result(|out| writeln!(out, "# {}\n\n{}", code.name(), code.page()));
    Ok(Status::Fine)
}

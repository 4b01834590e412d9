//! Picks a function to be lowered, drawn or run.

use lanekeeper_base::spelling::{closest, list};
use lanekeeper_plan::entry::Entry;

use crate::db::{Database, File};
use crate::items::{function_named, functions};
use crate::positions::Positioned;
use crate::root::{graph, is_expandable};

/// Fails with a message if there is no such function, or it passes a limit.
pub fn entry_named(db: &Database, file: File, name: &str) -> Result<Entry, String> {
    let names = || functions(db, file).iter().map(|function| &*function.key(db).name);
    match function_named(db, file, name.into()) {
        Some(function) if is_expandable(db, function) => Ok(Positioned::new(db, graph(db, function)).entry),
        Some(_) => Err(format!("`{name}` passes a limit, so it cannot be expanded")),
        None if names().next().is_none() => Err(format!("{} has no functions", file.name(db))),
        None => Err(match closest(name, names()) {
            Some(meant) => format!("{} has no function `{name}`; did you mean `{meant}`?", file.name(db)),
            None => format!(
                "{} has no function `{name}`; the entry can be {}",
                file.name(db),
                list(names(), "or")
            ),
        }),
    }
}

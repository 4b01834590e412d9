//! Picks a function to be lowered, drawn or run.

use lanekeeper_base::spelling::{closest, list};
use lanekeeper_plan::entry::Entry;

use crate::db::{Database, File};
use crate::names::items::{function_named, functions};
use crate::root::positions::Positioned;
use crate::root::{graph, is_expandable};

/// Why a name gives no entry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    #[error("`{name}` passes a limit, so it cannot be expanded")]
    PastLimit { name: String },
    #[error("{file} has no functions")]
    NoFunctions { file: String },
    #[error("{file} has no function `{name}`; did you mean `{meant}`?")]
    Misspelt { file: String, name: String, meant: String },
    #[error("{file} has no function `{name}`; the entry can be {}", list(functions, "or"))]
    Unknown { file: String, name: String, functions: Vec<String> },
}

/// The function of `file` with this name, checked as a root.
pub fn entry_named(db: &Database, file: File, name: &str) -> Result<Entry, EntryError> {
    let Some(function) = function_named(db, file, name.into()) else {
        return Err(no_such_function(db, file, name));
    };
    if !is_expandable(db, function) {
        return Err(EntryError::PastLimit { name: name.to_owned() });
    }
    Ok(Positioned::new(db, graph(db, function)).entry)
}

fn no_such_function(db: &Database, file: File, name: &str) -> EntryError {
    let functions: Vec<_> =
        functions(db, file).iter().map(|function| function.key(db).name.to_string()).collect();
    let file = file.name(db);
    if functions.is_empty() {
        return EntryError::NoFunctions { file };
    }
    match closest(name, functions.iter().map(String::as_str)) {
        Some(meant) => EntryError::Misspelt { file, name: name.to_owned(), meant: meant.to_owned() },
        None => EntryError::Unknown { file, name: name.to_owned(), functions },
    }
}

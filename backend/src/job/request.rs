//! What the user asks of an entry, and how that is matched with its parameters and bindings.

use std::str::FromStr;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::spelling::{closest, list};
use lanekeeper_lattice::NodeId;
use lanekeeper_plan::entry::Entry;

use crate::failure::Failure;

/// What to compute, apart from how.
#[derive(Clone, Debug)]
pub struct Request {
    pub arguments: Vec<Argument>,
    /// Bindings of the entry to add to the outputs.
    pub show: Vec<String>,
    /// The seed of `source(count:)`.
    pub world: u64,
}

impl Default for Request {
    fn default() -> Self {
        Self { arguments: Vec::new(), show: Vec::new(), world: 1 }
    }
}

/// `NAME=VALUE`, where the value is a number, `F.npy` or `F.csv:COLUMN`.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// As it was written.
    pub text: String,
    pub(super) value: Given,
}

#[derive(Clone, Debug)]
pub(super) enum Given {
    Number(f64),
    File(FileSource),
}

impl Argument {
    pub fn file(&self) -> Option<&FileSource> {
        if let Given::File(source) = &self.value { Some(source) } else { None }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        if let Given::Number(number) = self.value { Some(number) } else { None }
    }
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        const FORMS: &str = "write NAME=NUMBER, NAME=FILE.npy or NAME=FILE.csv:COLUMN";
        let (name, text) = written.split_once('=').ok_or(FORMS)?;
        let file = |path: &str, column: Option<&str>| Given::File(FileSource::new(path, column));
        let lower_case = text.to_ascii_lowercase();
        let (sign, digits) =
            text.strip_prefix('-').map_or((1.0, text.trim_start_matches('+')), |digits| (-1.0, digits));
        let value = match [".csv:", ".tsv:", ".txt:"]
            .iter()
            .find_map(|ending| Some(lower_case.find(ending)? + ending.len()))
        {
            Some(column) => file(&text[..column - 1], Some(&text[column..])),
            None if [".npy", ".csv", ".tsv"].iter().any(|ending| lower_case.ends_with(ending)) => {
                file(text, None)
            }
            None if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
                return Err(FORMS.to_owned());
            }
            None => Given::Number(
                sign * lanekeeper_base::number::parse(digits).map_err(|error| error.to_string())?,
            ),
        };
        Ok(Self { name: name.to_owned(), text: text.to_owned(), value })
    }
}

fn unknown(what: &str, name: &str, entry: &Entry, known: &[&str]) -> Failure {
    let advice = match closest(name, known.iter().copied()) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None if known.is_empty() => String::new(),
        None => format!("; it has {}", list(known, "and")),
    };
    Failure::usage(format!("`{}` has no {what} `{name}`{advice}", entry.name()))
}

pub(super) fn requested_outputs(entry: &Entry, show: &[String]) -> Result<Vec<(String, NodeId)>, Failure> {
    let mut outputs = entry.outputs();
    let bindings = if show.is_empty() { Vec::new() } else { entry.bindings() };
    for name in show {
        let is_asked = |binding: &&(String, NodeId)| {
            binding.0.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let shown: Vec<_> = bindings.iter().filter(is_asked).collect();
        if shown.is_empty() {
            return Err(unknown(
                "binding",
                name,
                entry,
                &bindings.iter().map(|binding| &*binding.0).collect::<Vec<_>>(),
            ));
        }
        for (name, node) in shown {
            // A field of the result may have the binding's name, and may or may not be the same value.
            let same_value = |other: NodeId| {
                entry.checked.graph.under_demands(other) == entry.checked.graph.under_demands(*node)
            };
            let name = match outputs.iter().find(|output| output.0 == *name) {
                Some(output) if same_value(output.1) => continue,
                Some(_) => format!("{}.{name}", entry.name()),
                None => name.clone(),
            };
            if outputs.iter().all(|output| output.0 != name) {
                outputs.push((name, *node));
            }
        }
    }
    Ok(outputs)
}

/// The argument for each parameter, in order.
pub(super) fn match_arguments<'a>(
    entry: &Entry,
    arguments: &'a [Argument],
) -> Result<Vec<&'a Argument>, Failure> {
    let names = entry.parameter_names();
    for (index, argument) in arguments.iter().enumerate() {
        if !names.contains(&argument.name) {
            return Err(unknown(
                "parameter",
                &argument.name,
                entry,
                &names.iter().map(String::as_str).collect::<Vec<_>>(),
            ));
        }
        if arguments[..index].iter().any(|earlier| earlier.name == argument.name) {
            return Err(Failure::usage(format!("`--arg {}` is given twice", argument.name)));
        }
    }
    let argument = |name: &String| {
        let missing = || {
            Failure::usage(format!(
                "`{}` needs `--arg {name}=…`: a number, FILE.npy or FILE.csv:COLUMN",
                entry.name()
            ))
        };
        arguments.iter().find(|argument| argument.name == *name).ok_or_else(missing)
    };
    names.iter().map(argument).collect()
}

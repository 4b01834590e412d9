//! The commands' names, and their one argument.

use std::path::PathBuf;

use lanekeeper_base::spelling::list;
use lanekeeper_ide::{EditorCommand, EditorTarget, Emit};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::{Position, Url};

use crate::uri;

pub(super) const LOWER: &str = "lane.lower";
pub(super) const RUN: &str = "lane.run";
pub(super) const VERIFY: &str = "lane.verify";
pub(super) const GRAPH: &str = "lane.graph";
pub(super) const NAMES: [&str; 4] = [LOWER, RUN, VERIFY, GRAPH];

/// A request that names no command of ours, or gives it the wrong arguments.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidCall {
    #[error("there is no command `{command}`; there are {}", list(NAMES, "and"))]
    UnknownCommand { command: String },
    #[error("`{command}` takes one argument, an object with a `uri`")]
    NotOneArgument { command: String },
    #[error("the argument of `{command}`: {error}")]
    MalformedArgument { command: String, error: serde_json::Error },
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) command: EditorCommand,
    pub(super) uri: Url,
    pub(super) entry: Option<String>,
    /// If no entry is named, the function around this position is meant.
    pub(super) position: Option<Position>,
    pub(super) show: bool,
    /// The interpreter for a Python document, in place of that in the settings.
    pub(super) python_path: Option<PathBuf>,
    pub(super) script_arguments: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `uri`", rename_all = "camelCase")]
struct CallArgument {
    #[serde(deserialize_with = "uri::deserialize")]
    uri: Url,
    entry: Option<String>,
    position: Option<Position>,
    target: Option<EditorTarget>,
    emit: Option<Emit>,
    show: Option<bool>,
    python_path: Option<PathBuf>,
    args: Option<Vec<String>>,
}

impl Call {
    pub(super) fn parse(command: &str, arguments: Vec<Value>) -> Result<Self, InvalidCall> {
        let build: fn(EditorTarget, Emit) -> EditorCommand = match command {
            LOWER => EditorCommand::Lower,
            RUN => |target, _| EditorCommand::Run(target),
            VERIFY => |_, _| EditorCommand::Verify,
            GRAPH => |_, _| EditorCommand::Graph,
            _ => return Err(InvalidCall::UnknownCommand { command: command.to_owned() }),
        };
        let Ok([argument]) = <[Value; 1]>::try_from(arguments) else {
            return Err(InvalidCall::NotOneArgument { command: command.to_owned() });
        };
        let CallArgument { uri, entry, position, target, emit, show, python_path, args } =
            CallArgument::deserialize(argument)
                .map_err(|error| InvalidCall::MalformedArgument { command: command.to_owned(), error })?;
        Ok(Self {
            command: build(target.unwrap_or_default(), emit.unwrap_or_default()),
            uri,
            entry,
            position,
            show: show.unwrap_or(true),
            python_path: python_path.filter(|path| !path.as_os_str().is_empty()),
            script_arguments: args.unwrap_or_default(),
        })
    }
}

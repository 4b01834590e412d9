//! The commands' names, and their one argument.

use lanekeeper_base::spelling::list;
use lanekeeper_ide::{Emit, Target, Task};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::{Position, Url};

use crate::uri;

pub(super) const LOWER: &str = "lane.lower";
pub(super) const RUN: &str = "lane.run";
pub(super) const VERIFY: &str = "lane.verify";
pub(super) const GRAPH: &str = "lane.graph";
pub(super) const NAMES: [&str; 4] = [LOWER, RUN, VERIFY, GRAPH];

#[derive(Clone)]
pub(super) struct Call {
    pub(super) task: Task,
    pub(super) uri: Url,
    pub(super) entry: Option<String>,
    /// Picks the function around it, if no entry is named.
    pub(super) position: Option<Position>,
    pub(super) show: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `uri`")]
struct Argument {
    #[serde(deserialize_with = "uri::deserialize")]
    uri: Url,
    entry: Option<String>,
    position: Option<Position>,
    target: Option<Target>,
    emit: Option<Emit>,
    show: Option<bool>,
}

impl Call {
    pub(super) fn parse(command: &str, arguments: Vec<Value>) -> Result<Self, String> {
        let task: fn(Target, Emit) -> Task = match command {
            LOWER => Task::Lower,
            RUN => |target, _| Task::Run(target),
            VERIFY => |_, _| Task::Verify,
            GRAPH => |_, _| Task::Graph,
            _ => return Err(format!("there is no command `{command}`; there are {}", list(NAMES, "and"))),
        };
        let Ok([argument]) = <[Value; 1]>::try_from(arguments) else {
            return Err(format!("`{command}` takes one argument, an object with a `uri`"));
        };
        let Argument { uri, entry, position, target, emit, show } = Argument::deserialize(argument)
            .map_err(|error| format!("the argument of `{command}`: {error}"))?;
        Ok(Self {
            task: task(target.unwrap_or_default(), emit.unwrap_or_default()),
            uri,
            entry,
            position,
            show: show.unwrap_or(true),
        })
    }
}

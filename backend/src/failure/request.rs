//! The ways in which a request can fail to fit its entry.

use lanekeeper_base::spelling::{closest, list};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum RequestError {
    #[error("`{entry}` has no binding `{name}`{}", suggestion(.name, .known))]
    UnknownBinding { entry: String, name: String, known: Vec<String> },

    #[error(
        "`{table}` is a table, and only a binding of numbers can be shown; bind one of its columns, as in \
         `x := {table}.{}`, and show `x`",
        .field.as_deref().unwrap_or("COLUMN")
    )]
    ShownTable { table: String, field: Option<String> },

    #[error("`{entry}` has no parameter `{name}`{}", suggestion(.name, .known))]
    UnknownParameter { entry: String, name: String, known: Vec<String> },

    #[error("the argument `{name}` is given twice")]
    RepeatedArgument { name: String },

    #[error("`{entry}` needs the argument `{name}`")]
    MissingArgument { entry: String, name: String },

    #[error(
        "`{name}` is a record, so it takes a whole table, or an argument for each field, such as `{field}`"
    )]
    NotATable { name: String, field: String },

    #[error("the argument `{name}` has no elements")]
    EmptyArgument { name: String },

    #[error("the argument `{name}` has {elements} elements, which do not fill rows of {width}")]
    PartialRow { name: String, elements: usize, width: usize },

    /// A plan was asked to run on inputs that would have been planned differently.
    #[error("these inputs do not have the shapes that `{entry}` was planned for")]
    OtherShapes { entry: String },
}

/// The end of a message about an unknown name: the name that was probably meant, or else all that there are.
fn suggestion(name: &str, known: &[String]) -> String {
    match closest(name, known.iter().map(String::as_str)) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None if known.is_empty() => String::new(),
        None => format!("; it has {}", list(known, "and")),
    }
}

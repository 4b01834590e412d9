//! Which function a command means. An editor gives no arguments, so it can run only those that take none.

use lanekeeper_analysis::{Database, File, function_at, functions, signature};
use lanekeeper_lattice::signature::Name;
use lanekeeper_syntax::TextSize;

/// A question with more choices than this would not be read.
const MAX_CHOICES: usize = 12;

/// The function around `cursor`, if it takes no arguments.
pub fn runnable_at(db: &Database, file: File, cursor: TextSize) -> Option<Name> {
    let function = function_at(db, file, cursor)?;
    let key = function.key(db);
    let is_runnable =
        !key.is_constant && !key.name.is_empty() && signature(db, function).parameters.is_empty();
    is_runnable.then(|| key.name.clone())
}

/// The functions to offer in place of `wanted`, if that is missing or takes arguments.
pub fn runnable_instead_of(db: &Database, file: File, wanted: &str) -> Vec<Name> {
    let mut names: Vec<Name> = functions(db, file)
        .iter()
        .filter(|&&function| signature(db, function).parameters.is_empty())
        .map(|function| function.key(db).name.clone())
        .filter(|name| !name.is_empty())
        .collect();
    if names.iter().any(|name| &**name == wanted) {
        return Vec::new();
    }
    names.truncate(MAX_CHOICES);
    names
}

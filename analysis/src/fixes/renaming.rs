//! New names, for a fix that needs a builtin which a function hides, or a binding of its own.

use lanekeeper_syntax::ast::{self, AstNode};

use super::Edit;
use crate::body::called_function;
use crate::db::{Database, File};
use crate::names::items::Function;

/// Gives a function that hides a builtin another name, in its header and in the calls of its own file.
pub(super) fn rename_hiding_function(db: &Database, function: Function) -> Vec<Edit> {
    let key = function.key(db);
    let name = unwritten_name(db, key.file, &format!("own_{}", key.name));
    let mut edits = Vec::new();
    if let Some(header) = function.syntax(db).name() {
        edits.push(Edit::replace(key.file, header.text_range() + function.range(db).start(), &name));
    }
    for call in key.file.parse(db).syntax().descendants().filter_map(ast::Call::cast) {
        if let Some((_, callee)) = call.callee()
            && called_function(db, key.file, &call).is_some_and(|called| called.key(db) == key)
        {
            edits.push(Edit::replace(key.file, callee.text_range(), &name));
        }
    }
    edits
}

/// `wanted`, with underscores after it until the file has that text nowhere. It can then clash with no name.
pub(super) fn unwritten_name(db: &Database, file: File, wanted: &str) -> String {
    let mut name = wanted.to_owned();
    while file.parse(db).text().contains(&name) {
        name.push('_');
    }
    name
}

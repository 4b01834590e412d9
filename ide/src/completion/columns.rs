//! Turns the names of a file's columns into the fields of its table.

use lanekeeper_analysis::field_identity;
use lanekeeper_base::source::FileSource;
use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::is_name;
use rustc_hash::FxHashSet;

use super::collector::narrow;
use super::{Completion, CompletionKind};

/// The cursor follows the dot after a table.
#[derive(Debug)]
pub struct WantedColumns {
    /// The table's file, with its options.
    pub source: FileSource,
    /// The word, up to the cursor.
    pub(super) typed: String,
}

impl WantedColumns {
    /// The items for a file with these columns, and whether some were left out for being too many.
    pub fn completions(&self, columns: &[String]) -> (Vec<Completion>, bool) {
        let mut seen = FxHashSet::default();
        let fields: Vec<_> = columns
            .iter()
            .filter_map(|column| Some((field_spelling(column)?, column)))
            .filter(|(field, _)| seen.insert(field_identity(field)))
            .collect();
        let mut offered = fields.iter().map(|(field, column)| (field.as_str(), column)).collect();
        let is_incomplete = narrow(&mut offered, &self.typed);
        let item = |(field, column): (&str, &&String)| Completion {
            detail: Some(shorten(column).replace(char::is_control, " ")),
            ..Completion::new(CompletionKind::Field, field)
        };
        (offered.into_iter().map(item).collect(), is_incomplete)
    }
}

/// A name in snake case that matches the column. There is none if it holds a character that no name may.
fn field_spelling(column: &str) -> Option<String> {
    // `numpy.savetxt` puts this before its header, and matching ignores it.
    let column = column.strip_prefix("# ").unwrap_or(column);
    let mut field = String::new();
    let mut previous = '_';
    for character in column.split_whitespace().collect::<Vec<_>>().join("_").chars() {
        if previous.is_ascii_lowercase() && character.is_ascii_uppercase() {
            field.push('_');
        }
        field.push(character.to_ascii_lowercase());
        previous = character;
    }
    if field_identity(&field).is_empty() {
        return None;
    }
    // Matching ignores `_`, which so makes a name of a number or a reserved word.
    [field.clone(), format!("_{field}")].into_iter().find(|field| is_name(field))
}

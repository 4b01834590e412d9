//! Matches the name that a program asks for with the names of a file's columns.

use std::collections::HashMap;
use std::fmt;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::spelling::closest;

use crate::files::Quoted;

/// The names of a file's columns, indexed so that a look-up does not grow with their number.
pub(crate) struct ColumnIndex<'a> {
    names: &'a [String],
    exact: HashMap<&'a str, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

/// A name picks no column, or several.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NameProblem {
    #[error(transparent)]
    Unknown(#[from] UnknownColumn),
    #[error("columns {first} and {second} are both named {name}; rename one")]
    Repeated { first: usize, second: usize, name: Quoted },
    #[error("{wanted} matches both {first} and {second}; spell it as one of them is spelt, or rename one")]
    Ambiguous { wanted: Quoted, first: Quoted, second: Quoted },
    #[error(
        "it has both {first} and {second}, and a table takes all spellings of a name for one field; read one of \
         them with `source`, or rename it"
    )]
    OneFieldForTwo { first: Quoted, second: Quoted },
}

/// A field's name picks none of a table's columns, or several.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct NoSuchColumn(NameProblem);

/// The position of each field among the columns of a table in memory, by the rule for a file's.
pub fn column_positions(names: &[String], fields: &[String]) -> Result<Vec<usize>, NoSuchColumn> {
    let index = ColumnIndex::new(names);
    fields.iter().map(|field| index.position(field).map_err(NoSuchColumn)).collect()
}

impl<'a> ColumnIndex<'a> {
    pub(crate) fn new(names: &'a [String]) -> Self {
        let mut index = Self { names, exact: HashMap::new(), loose: HashMap::new() };
        for (position, name) in names.iter().enumerate() {
            index.exact.entry(name).or_default().push(position);
            index.loose.entry(folded(name)).or_default().push(position);
        }
        index
    }

    /// The position of the column that `source` names as `wanted`.
    pub(crate) fn position_for(&self, source: &FileSource, wanted: &str) -> Result<usize, NameProblem> {
        let position = self.position(wanted)?;
        if source.has_other_spellings
            && let [first, second, ..] = self.loose[&folded(wanted)][..]
        {
            let [first, second] = [first, second].map(|position| Quoted::new(&self.names[position]));
            return Err(NameProblem::OneFieldForTwo { first, second });
        }
        Ok(position)
    }

    /// The position of the column that has exactly this name, or else of the one whose name differs only in
    /// letter case, blanks and `_`.
    pub(crate) fn position(&self, wanted: &str) -> Result<usize, NameProblem> {
        let found = self.exact.get(wanted).or_else(|| self.loose.get(&folded(wanted)));
        match *found.map_or(&[][..], Vec::as_slice) {
            [] => Err(UnknownColumn::new(wanted, self.names).into()),
            [position] => Ok(position),
            [first, second, ..] if self.names[first] == self.names[second] => {
                Err(NameProblem::Repeated { first: first + 1, second: second + 1, name: Quoted::new(wanted) })
            }
            [first, second, ..] => Err(NameProblem::Ambiguous {
                wanted: Quoted::new(wanted),
                first: Quoted::new(&self.names[first]),
                second: Quoted::new(&self.names[second]),
            }),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it has no column {wanted}{}; its columns are {columns}",
    nearest.as_ref().map(|name| format!(" (did you mean {name}?)")).unwrap_or_default()
)]
pub(crate) struct UnknownColumn {
    wanted: Quoted,
    nearest: Option<Quoted>,
    columns: ColumnNames,
}

impl UnknownColumn {
    pub(crate) fn new(wanted: &str, names: &[String]) -> Self {
        let folded_names: Vec<String> = names.iter().map(|name| folded(name)).collect();
        let nearest = closest(&folded(wanted), folded_names.iter().map(String::as_str))
            .and_then(|nearest| folded_names.iter().position(|name| name == nearest))
            .map(|position| Quoted::new(&names[position]));
        Self { wanted: Quoted::new(wanted), nearest, columns: ColumnNames::new(names) }
    }
}

/// The first few names of a file's columns, for a message that lists them.
#[derive(Debug)]
pub(crate) struct ColumnNames {
    listed: Vec<Quoted>,
    unlisted: usize,
}

impl ColumnNames {
    pub(crate) fn new(names: &[String]) -> Self {
        const MAX_LISTED: usize = 40;
        let mut names = names.iter().filter(|name| !name.is_empty());
        let listed = names.by_ref().take(MAX_LISTED).map(|name| Quoted::new(name)).collect();
        Self { listed, unlisted: names.count() }
    }
}

impl fmt::Display for ColumnNames {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed: Vec<String> = self.listed.iter().map(Quoted::to_string).collect();
        formatter.write_str(&listed.join(", "))?;
        if self.unlisted > 0 {
            write!(formatter, " and {} more", self.unlisted)?;
        }
        Ok(())
    }
}

/// A name without its case, blanks and underscores, so that `Unit Price` matches `unit_price`. The `# ` that
/// `numpy.savetxt` puts before its header is dropped too.
pub(crate) fn folded(name: &str) -> String {
    folded_characters(name).collect()
}

pub(crate) fn folded_characters(name: &str) -> impl Iterator<Item = char> {
    let name = name.strip_prefix("# ").unwrap_or(name);
    name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase)
}

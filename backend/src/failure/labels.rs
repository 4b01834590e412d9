//! Why `key`, `lookup` or a comparison with a text has no result.

use std::fmt;
use std::path::PathBuf;

use lanekeeper_base::spelling::shorten;

use super::Fault;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LabelFault {
    #[error("{operand} must be {}, but {reason}.", .operand.requirement())]
    NoLabels { operand: LabelOperand, reason: WhyNoLabels },

    #[error("The operands of `key` must have one length, but have {first} and {second} rows.")]
    LengthsDiffer { first: usize, second: usize },

    #[error(
        "Row {row} (counting from 0) of an operand of `key` has no label. Under `as: key` an empty cell is the \
         `missing:` number, while a table's field gives it the empty label."
    )]
    UnlabelledRow { row: usize },

    #[error(
        "Only a key of one column can be compared with a text, but this one has {parts}. Compare one of its columns."
    )]
    ComparesSeveralParts { parts: usize },

    #[error(
        "The labels that this `lookup` looks in and those of its `at:` must have as many parts, but have {known} \
         and {sought}."
    )]
    PartsDiffer { known: usize, sought: usize },

    #[error(
        "The `key:` of this `lookup` has the label {} in both rows {} and {} (counting from 0), so it cannot say \
         which one is meant.",
        quoted(.label),
        .rows[0],
        .rows[1]
    )]
    Repeated { label: Vec<String>, rows: [usize; 2] },

    #[error(
        "This `lookup` finds no row for {}, which its `at:` has in row {row} (counting from 0). `fill:` gives a \
         value for such rows.",
        sought_label(.label)
    )]
    Lacking { label: Vec<String>, row: usize },

    #[error(
        "This reads the labels of the key `{}`, but the checksum in its `@bless` vouches only for its numbers. It \
         needs the `blake3+labels:` form.",
        shorten(.column).escape_debug()
    )]
    OlderChecksum {
        column: String,
        /// The file that holds the `@bless`, which may be an import.
        blessed_in: PathBuf,
    },

    /// Memory has no room for the result.
    #[error(transparent)]
    Memory(Fault),
}

/// A place where labels are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelOperand {
    OfKey,
    Compared,
    LookupKey,
    LookupAt,
    /// The data of a `lookup` that has no `key:`.
    LookupData,
}

impl LabelOperand {
    fn requirement(self) -> &'static str {
        match self {
            Self::OfKey | Self::Compared | Self::LookupKey => "a table field or a key",
            Self::LookupAt => "a table field, a key or a value per group",
            Self::LookupData => "per group",
        }
    }
}

impl fmt::Display for LabelOperand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::OfKey => "What is used as a key here",
            Self::Compared => "What is compared with a text",
            Self::LookupKey => "The `key:` of a `lookup`",
            Self::LookupAt => "The `at:` of a `lookup`",
            Self::LookupData => "The first operand of a `lookup` without `key:`",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WhyNoLabels {
    #[error("it is a computed value, which has no labels")]
    Computed,
    #[error("it has been through a loop, which labels do not survive")]
    ThroughLoop,
    #[error("it is a source that is not read with `as: key`")]
    PlainSource,
    #[error("the argument `{0}` is given as numbers, not as texts")]
    NumericArgument(String),
    #[error("it is not a reduction with `key:`, nor computed elementwise from one")]
    NotPerGroup,
}

/// A label of one part is its quoted text, and one of several is a list in brackets.
fn quoted(label: &[String]) -> String {
    let texts: Vec<String> = label.iter().map(|text| format!("{:?}", shorten(text))).collect();
    if texts.len() == 1 { texts.concat() } else { format!("({})", texts.join(", ")) }
}

fn sought_label(label: &[String]) -> String {
    if label.is_empty() { "an empty cell".to_owned() } else { format!("the label {}", quoted(label)) }
}

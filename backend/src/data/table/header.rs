//! Finds the separator and the header row: those that give the columns that were asked for.

use std::cmp::Reverse;

use csv::{ByteRecord, ReaderBuilder};

use super::text;
use crate::data::quoted;

/// Ties go to the first. So a file of one column splits at semicolons, and its commas stay in their cells.
const SEPARATORS: [u8; 4] = *b";\t,|";
const MOST_TITLE_ROWS: usize = 100;
const MOST_LISTED: usize = 40;

pub(super) struct Header {
    pub(super) separator: u8,
    /// The offset of the first byte after it.
    pub(super) end: u64,
    pub(super) names: Vec<String>,
}

pub(super) fn parser(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder
}

impl Header {
    /// The first of the rows near the top that have most of `wanted`, and then most cells with text.
    pub(super) fn find(top: &[u8], wanted: &[&str]) -> Option<Self> {
        let rows = SEPARATORS.into_iter().flat_map(|separator| {
            let (mut parser, mut row) = (parser(separator).from_reader(top), ByteRecord::new());
            let rows = std::iter::from_fn(move || {
                parser.read_byte_record(&mut row).ok().filter(|&is_read| is_read)?;
                let names = row.iter().map(|cell| text::of_cell(cell).into_owned()).collect();
                Some(Self { separator, end: parser.position().byte(), names })
            });
            rows.filter(|row| row.named().next().is_some()).take(MOST_TITLE_ROWS + 1)
        });
        let wanted: Vec<String> = wanted.iter().map(|name| folded(name)).collect();
        rows.min_by_key(|row| {
            let names: Vec<String> = row.named().map(folded).collect();
            let found = wanted.iter().filter(|name| names.contains(name)).count();
            // Decimal commas split a row of numbers into more cells than its header has.
            let words = row.named().filter(|name| name.starts_with(char::is_alphabetic)).count();
            (Reverse((found, words)), row.end)
        })
    }

    fn named(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The cells up to the last that has a name.
    pub(super) fn width(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// An exact match wins over a loose one.
    pub(super) fn position(&self, wanted: Option<&str>) -> Result<usize, String> {
        let Some(wanted) = wanted else {
            return Err(format!("name one of its columns: {}", self.listed()));
        };
        let positions = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&at| is_match(&self.names[at])).collect()
        };
        let mut found = positions(&|name| name == wanted);
        if found.is_empty() {
            found = positions(&|name| is_same_name(name, wanted));
        }
        match found[..] {
            [] => Err(format!("it has no column {}; its columns are {}", quoted(wanted), self.listed())),
            [position] => Ok(position),
            [first, second, ..] => Err(format!(
                "columns {} and {} are both named {}; rename one",
                first + 1,
                second + 1,
                quoted(wanted)
            )),
        }
    }

    fn listed(&self) -> String {
        let listed = self.named().take(MOST_LISTED).map(quoted).collect::<Vec<String>>().join(", ");
        match self.named().skip(MOST_LISTED).count() {
            0 => listed,
            more => format!("{listed} and {more} more"),
        }
    }
}

pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    folded(one) == folded(other)
}

/// `Unit Price` is `unit_price`. `numpy.savetxt` starts its header with `#`.
fn folded(name: &str) -> String {
    let name = name.strip_prefix("# ").unwrap_or(name);
    name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase).collect()
}

//! Signs that a row is not data: a second header, a row of totals or the end of a file from DOS.

use super::header::Header;
use super::rows::Row;
use super::text;
use crate::names::folded;

/// Whether a row that holds a column's name has nothing to show that it is data.
pub(super) fn could_be_header(row: &Row, header: &Header) -> bool {
    let has_digits = || row.cells().any(|cell| cell.trim_ascii().last().is_some_and(u8::is_ascii_digit));
    let repeats_names = || row.cells().zip(&header.names).all(|(cell, name)| text::of_cell(cell) == **name);
    row.len() > 1 && (!has_digits() || repeats_names())
}

/// Whether the last element is the sum of the others, with or without those that have the bits `missing`.
pub(super) fn ends_in_sum(elements: &[f64], missing: Option<u64>) -> bool {
    let [above @ .., total] = elements else { return false };
    // The comparison is loose, since a spreadsheet rounds what it shows.
    let is_total = |sum: f64| (sum - total).abs() < 1e-3 * total.abs();
    let present = above.iter().filter(|element| Some(element.to_bits()) != missing);
    above.len() > 1 && (is_total(above.iter().sum()) || is_total(present.sum()))
}

pub(super) fn has_total_label(row: &Row) -> bool {
    row.cells().any(|cell| {
        let label = text::of_cell(cell).to_lowercase();
        matches!(label.trim_end_matches(':'), "total" | "totals" | "grand total" | "sum")
    })
}

/// Whether a row has the names of the header, and perhaps more, as when two files are put end to end.
pub(super) fn repeats_header(row: &Row, header: &Header) -> bool {
    let is_same = |(cell, name): (&[u8], &String)| folded(&text::of_cell(cell)) == folded(name);
    row.len() > 1 && row.cells().zip(&header.names).all(is_same)
}

/// DOS ends a file with one character, on a line of its own.
#[inline]
pub(super) fn is_end_of_file(row: &Row) -> bool {
    let mut filled = row.cells().filter(|cell| !cell.is_empty());
    matches!(filled.next(), Some([0x1a])) && filled.next().is_none()
}

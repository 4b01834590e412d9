//! What the text of one cell is: a gap, a number under some decimal mark, or something else.

use std::ops::RangeInclusive;

use lanekeeper_base::table_options::DecimalMark;

use super::problem::{NumberAdvice, TableProblem};
use crate::files::Quoted;

/// How R, spreadsheets, databases and Python write a value that is missing.
const GAPS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", "None"];

/// What one cell's spelling says about its column.
pub(super) enum Evidence {
    None,
    Decimal(DecimalMark),
    Thousands(DecimalMark),
    /// The mark is either. The value is given as if it were the decimal mark.
    Ambiguous(DecimalMark),
}

/// Whether a cell is one of the words for a gap.
pub(crate) fn is_gap(cell: &str) -> bool {
    GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell))
}

/// Whether a cell is a number in digits. `nan` and `inf` are left out, since they may be names.
pub(super) fn is_number(cell: &str) -> bool {
    // Under the wrong separator a whole line is one cell, which is not worth parsing.
    const MAX_BYTES: usize = 400;
    let starts_as_number = cell.starts_with(|first: char| first.is_ascii_digit() || "+-−.,".contains(first));
    starts_as_number && cell.len() <= MAX_BYTES && parse(cell).is_some()
}

/// Whether a cell is meant as a number, even one that is refused, such as `$5` or `12%`.
pub(super) fn is_amount(cell: &str) -> bool {
    parse(cell.trim_matches(|character: char| !character.is_alphanumeric())).is_some()
}

pub(super) fn not_a_number(cell: &str) -> TableProblem {
    if looks_like_date(cell) {
        return TableProblem::NotADate { cell: Quoted::new(cell) };
    }
    let has_digits = cell.contains(char::is_numeric) && !cell.starts_with('#');
    let advice = if has_digits && (cell.starts_with('(') || cell.ends_with('-')) {
        NumberAdvice::LeadingMinus
    } else if cell.contains([' ', '\t']) && cell.split_whitespace().all(is_number) {
        NumberAdvice::BlankSeparator
    } else if has_digits {
        NumberAdvice::DigitsOnly
    } else {
        NumberAdvice::GapKeyOrHeader
    };
    TableProblem::NotANumber { cell: Quoted::new(cell), advice }
}

/// Whether a cell is meant as a date or a time, as `02/09/1998`, `2 Sep 1998` and `06:00` are.
fn looks_like_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let cell = cell.to_lowercase();
    let is_digits =
        |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |part: &str| MONTHS.iter().any(|month| part.starts_with(month));
    let first_word = cell.split([' ', 't']).next().unwrap_or_default();
    let is_joined_by = |mark: char, parts: RangeInclusive<usize>| {
        parts.contains(&first_word.split(mark).count()) && first_word.split(mark).all(is_digits)
    };
    let words = || cell.split(|character: char| !character.is_alphanumeric());
    is_joined_by('-', 3..=3)
        || is_joined_by('/', 3..=3)
        || is_joined_by('.', 3..=3)
        || is_joined_by(':', 2..=3)
        || (words().any(is_month) && words().filter(|word| is_digits(word)).count() >= 2)
}

/// Reads a number with either decimal mark, and with or without separators between thousands.
pub(super) fn parse(cell: &str) -> Option<(f64, Evidence)> {
    const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
    let cell = cell.replace('−', "-");
    let (sign, unsigned) = cell.split_at(usize::from(cell.starts_with(['+', '-'])));
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let value = |whole: &str, point: &str, fraction: &str| -> Option<f64> {
        fast_float2::parse([sign, whole, point, fraction, exponent].concat()).ok()
    };
    let Some(at) = digits.rfind(['.', ',']) else {
        return Some((value(&ungrouped(digits, &SPACERS)?, "", "")?, Evidence::None));
    };
    let mark = if digits[at..].starts_with('.') { DecimalMark::Point } else { DecimalMark::Comma };
    let whole = &digits[..at];
    let fraction = &digits[at + 1..];
    if whole.contains(mark.character()) {
        // A mark that comes twice can only separate thousands.
        let whole = ungrouped(digits, &[mark.character()])?;
        Some((value(&whole, "", "")?, Evidence::Thousands(mark)))
    } else if whole.contains(mark.other().character()) {
        let whole = ungrouped(whole, &[mark.other().character()])?;
        Some((value(&whole, ".", fraction)?, Evidence::Thousands(mark.other())))
    } else {
        let is_ambiguous = fraction.len() == 3 && exponent.is_empty() && can_lead_groups(whole);
        let evidence = if is_ambiguous { Evidence::Ambiguous(mark) } else { Evidence::Decimal(mark) };
        Some((value(&ungrouped(whole, &SPACERS)?, ".", fraction)?, evidence))
    }
}

/// `digits` without `separators`, if those stand between groups of three.
fn ungrouped(digits: &str, separators: &[char]) -> Option<String> {
    let groups: Vec<&str> = digits.split(separators).collect();
    let is_group = |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    let is_well_grouped =
        groups.len() == 1 || (can_lead_groups(groups[0]) && groups[1..].iter().all(is_group));
    is_well_grouped.then(|| groups.concat())
}

/// Whether `digits` could stand before the first separator of thousands.
fn can_lead_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0') && digits.bytes().all(|d| d.is_ascii_digit())
}

//! A column of numbers, with a decimal point or a decimal comma.
//!
//! `1,234` and `1.234` can each be read two ways. The rest of their own column decides, so a column's bits
//! never depend on which other columns are read.

use super::{EMPTY_CELL, push, text};
use crate::data::quoted;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Point,
    Comma,
}

impl Mark {
    fn character(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What one cell's spelling says about its column.
enum Evidence {
    None,
    Decimal(Mark),
    Thousands(Mark),
    /// The mark is either. The value is given as if it were the decimal mark.
    Ambiguous(Mark),
}

/// The ambiguous cells that have one mark.
#[derive(Default)]
struct Undecided {
    /// The first one's row offset and text.
    first: Option<(u64, String)>,
    /// A bit for each element.
    elements: Vec<u64>,
}

pub(super) struct Numbers {
    missing: Option<f64>,
    /// The decimal mark that goes with the file's separator.
    usual: Mark,
    /// The decimal mark, and the cell that showed it.
    decimal: Option<(Mark, String)>,
    /// Whether a cell has shown that the other mark separates thousands.
    has_thousands: bool,
    undecided: [Undecided; 2],
    elements: Vec<f64>,
    scratch: Vec<u8>,
}

impl Numbers {
    pub(super) fn new(usual: Mark, missing: Option<f64>) -> Self {
        let (undecided, elements, scratch) = Default::default();
        Self { missing, usual, decimal: None, has_thousands: false, undecided, elements, scratch }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &[u8], row_offset: u64) -> Result<(), String> {
        let value = match self.plain(cell.trim_ascii()) {
            Some(value) => value,
            None => self.weigh(&text::of_cell(cell), row_offset)?,
        };
        push(&mut self.elements, value)
    }

    /// The fast path: a finite number that says nothing new about the column.
    #[inline]
    fn plain(&mut self, cell: &[u8]) -> Option<f64> {
        let cell = match self.decimal {
            Some((Mark::Point, _)) => cell,
            _ if cell.contains(&b'.') => return None,
            None => cell,
            Some((Mark::Comma, _)) => {
                self.scratch.clear();
                self.scratch.extend(cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
                &self.scratch
            }
        };
        fast_float2::parse::<f64, _>(cell).ok().filter(|value| value.is_finite())
    }

    fn weigh(&mut self, cell: &str, row_offset: u64) -> Result<f64, String> {
        if cell.is_empty() {
            return self.missing.ok_or_else(|| EMPTY_CELL.to_owned());
        }
        let (value, evidence) = parse(cell).ok_or_else(|| not_a_number(cell))?;
        if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) {
            return Err(format!("{} is too large for binary64", quoted(cell)));
        }
        match evidence {
            Evidence::None => {}
            Evidence::Decimal(mark) => self.settle(mark, cell)?,
            Evidence::Thousands(mark) => {
                self.settle(mark.other(), cell)?;
                self.has_thousands = true;
            }
            Evidence::Ambiguous(mark) => {
                let (undecided, at) = (&mut self.undecided[mark as usize], self.elements.len());
                undecided.first.get_or_insert_with(|| (row_offset, quoted(cell)));
                while undecided.elements.len() <= at / 64 {
                    push(&mut undecided.elements, 0)?;
                }
                undecided.elements[at / 64] |= 1 << (at % 64);
            }
        }
        Ok(value)
    }

    fn settle(&mut self, mark: Mark, cell: &str) -> Result<(), String> {
        match self.decimal.get_or_insert_with(|| (mark, quoted(cell))) {
            (settled, _) if *settled == mark => Ok(()),
            (_, earlier) => Err(format!(
                "{} and {earlier} above it have different decimal marks; use one in the whole column",
                quoted(cell)
            )),
        }
    }

    /// The error has the offset of the first row that stays ambiguous.
    pub(super) fn finish(mut self) -> Result<Vec<f64>, (u64, String)> {
        let decimal = self.decimal.map_or(self.usual, |(mark, _)| mark);
        let Undecided { first, elements } = &self.undecided[decimal.other() as usize];
        if let Some((row_offset, cell)) = first.as_ref().filter(|_| !self.has_thousands) {
            let mark = decimal.other().character();
            let cause = format!(
                "{cell} is ambiguous: its `{mark}` may mark decimals or thousands; write {} or {}",
                cell.replace(mark, &decimal.character().to_string()),
                cell.replace(mark, ""),
            );
            return Err((*row_offset, cause));
        }
        for (chunk, bits) in self.elements.chunks_mut(64).zip(elements) {
            for (_, element) in chunk.iter_mut().enumerate().filter(|(at, _)| bits >> at & 1 == 1) {
                // Exact: the answer is a whole number of at most six digits.
                *element = (*element * 1000.0).round();
            }
        }
        self.elements.shrink_to_fit();
        Ok(self.elements)
    }
}

fn not_a_number(cell: &str) -> String {
    let has_digits = cell.contains(char::is_numeric) && !cell.starts_with('#');
    let advice = if has_digits && (cell.starts_with('(') || cell.ends_with('-')) {
        "write a negative number with `-` before it"
    } else if has_digits {
        "write it in the digits 0 to 9, with no unit, currency sign or other text"
    } else {
        "for a gap, empty the cell and give `missing:`; for a column of texts, give `as: key`"
    };
    format!("{} is not a number; {advice}", quoted(cell))
}

fn parse(cell: &str) -> Option<(f64, Evidence)> {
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
    let mark = if digits[at..].starts_with('.') { Mark::Point } else { Mark::Comma };
    let (whole, fraction) = (&digits[..at], &digits[at + 1..]);
    if whole.contains(mark.character()) {
        Some((value(&ungrouped(digits, &[mark.character()])?, "", "")?, Evidence::Thousands(mark)))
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
    (groups.len() == 1 || (can_lead_groups(groups[0]) && groups[1..].iter().all(is_group)))
        .then(|| groups.concat())
}

fn can_lead_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0') && digits.bytes().all(|d| d.is_ascii_digit())
}

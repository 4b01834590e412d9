//! A column of numbers, with a decimal point or a decimal comma.
//!
//! `1,234` and `1.234` can each be read two ways. Without `decimal:`, the rest of their own column decides, so
//! a column's bits never depend on which other columns are read.

use lanekeeper_base::table_options::DecimalMark as Mark;

use super::problem::{Problem, Refusal};
use super::{push, text};
use crate::files::quoted;

/// How R, spreadsheets, databases and Python write a value that is missing.
const GAPS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", "None"];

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
    /// The decimal mark, and the cell that showed it, unless `decimal:` gave it.
    decimal: Option<(Mark, Option<String>)>,
    /// Whether a cell or `decimal:` has shown that the other mark separates thousands.
    has_thousands: bool,
    undecided: [Undecided; 2],
    elements: Vec<f64>,
    scratch: Vec<u8>,
}

impl Numbers {
    pub(super) fn new(given: Option<Mark>, usual: Mark, missing: Option<f64>) -> Self {
        Self {
            missing,
            usual,
            decimal: given.map(|mark| (mark, None)),
            has_thousands: given.is_some(),
            undecided: Default::default(),
            elements: Vec::new(),
            scratch: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &[u8], row_offset: u64) -> Result<(), Problem> {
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

    fn weigh(&mut self, cell: &str, row_offset: u64) -> Result<f64, Problem> {
        if cell.is_empty() {
            return self.missing.ok_or(Problem::EmptyCell);
        }
        if is_gap(cell) {
            return self.missing.ok_or_else(|| Problem::Gap { cell: quoted(cell) });
        }
        let (value, evidence) = parse(cell).ok_or_else(|| not_a_number(cell))?;
        if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) {
            return Err(Problem::TooLarge { cell: quoted(cell) });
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

    fn settle(&mut self, mark: Mark, cell: &str) -> Result<(), Problem> {
        match self.decimal.get_or_insert_with(|| (mark, Some(quoted(cell)))) {
            (settled, _) if *settled == mark => Ok(()),
            (_, Some(earlier)) => Err(Problem::MixedMarks { cell: quoted(cell), earlier: earlier.clone() }),
            (given, None) => Err(Problem::OtherMark { cell: quoted(cell), mark: given.character() }),
        }
    }

    /// A refusal is of the first row that stays ambiguous.
    pub(super) fn finish(mut self) -> Result<Vec<f64>, Refusal> {
        let decimal = self.decimal.map_or(self.usual, |(mark, _)| mark);
        let Undecided { first, elements } = &self.undecided[decimal.other() as usize];
        if let Some((row_offset, cell)) = first.as_ref().filter(|_| !self.has_thousands) {
            let mark = decimal.other().character();
            let problem = Problem::AmbiguousMark { cell: cell.clone(), mark, other: decimal.character() };
            return Err(Refusal::in_row(*row_offset, problem));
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

/// Whether a cell is one of the words for a gap.
pub(super) fn is_gap(cell: &str) -> bool {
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

fn not_a_number(cell: &str) -> Problem {
    let has_digits = cell.contains(char::is_numeric) && !cell.starts_with('#');
    let advice = if has_digits && (cell.starts_with('(') || cell.ends_with('-')) {
        "write a negative number with `-` before it"
    } else if cell.contains([' ', '\t']) && cell.split_whitespace().all(is_number) {
        "if blanks separate the columns, give `separator: \" \"`"
    } else if has_digits {
        "write it in the digits 0 to 9, with no unit, currency sign or other text"
    } else {
        "for a gap, write `NA` and give `missing:`; for a column of texts, give `as: key`; if the names are on \
         another line, give `header:`"
    };
    Problem::NotANumber { cell: quoted(cell), advice }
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

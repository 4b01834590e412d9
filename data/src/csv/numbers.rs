//! A column of numbers, with a decimal point or a decimal comma.
//!
//! `1,234` and `1.234` can each be read two ways. Without `decimal:`, the rest of their own column decides, so
//! a column's bits never depend on which other columns are read.

use lanekeeper_base::table_options::DecimalMark;

use super::problem::{NumberAdvice, Refusal, TableProblem};
use super::{push, text};
use crate::files::Quoted;

/// How R, spreadsheets, databases and Python write a value that is missing.
const GAPS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", "None"];

/// What one cell's spelling says about its column.
enum Evidence {
    None,
    Decimal(DecimalMark),
    Thousands(DecimalMark),
    /// The mark is either. The value is given as if it were the decimal mark.
    Ambiguous(DecimalMark),
}

/// The ambiguous cells that have one mark.
#[derive(Default)]
struct Undecided {
    /// The row offset and the text of the first such cell.
    first: Option<(u64, Quoted)>,
    /// A bit set of the indices of their elements.
    words: Vec<u64>,
}

impl Undecided {
    fn insert(&mut self, index: usize) -> Result<(), TableProblem> {
        while self.words.len() <= index / 64 {
            push(&mut self.words, 0)?;
        }
        self.words[index / 64] |= 1 << (index % 64);
        Ok(())
    }
}

/// The decimal mark of a column, once it is known.
struct KnownMark {
    mark: DecimalMark,
    /// The cell that showed it, unless `decimal:` gave it.
    shown_by: Option<Quoted>,
}

pub(super) struct Numbers {
    missing: Option<f64>,
    /// The decimal mark that goes with the file's separator.
    usual: DecimalMark,
    decimal: Option<KnownMark>,
    /// Whether a cell or `decimal:` has shown that the other mark separates thousands.
    has_thousands: bool,
    /// The ambiguous cells, indexed by their mark.
    undecided: [Undecided; 2],
    elements: Vec<f64>,
    scratch: Vec<u8>,
}

impl Numbers {
    pub(super) fn new(given: Option<DecimalMark>, usual: DecimalMark, missing: Option<f64>) -> Self {
        Self {
            missing,
            usual,
            decimal: given.map(|mark| KnownMark { mark, shown_by: None }),
            has_thousands: given.is_some(),
            undecided: Default::default(),
            elements: Vec::new(),
            scratch: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &[u8], row_offset: u64) -> Result<(), TableProblem> {
        let value = match self.parse_plain(cell.trim_ascii()) {
            Some(value) => value,
            None => self.parse_and_learn(&text::of_cell(cell), row_offset)?,
        };
        push(&mut self.elements, value)
    }

    /// The fast path: a finite number that says nothing new about the column.
    #[inline]
    fn parse_plain(&mut self, cell: &[u8]) -> Option<f64> {
        let cell = match self.decimal {
            Some(KnownMark { mark: DecimalMark::Point, .. }) => cell,
            _ if cell.contains(&b'.') => return None,
            None => cell,
            Some(KnownMark { mark: DecimalMark::Comma, .. }) => {
                self.scratch.clear();
                self.scratch.extend(cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
                &self.scratch
            }
        };
        fast_float2::parse::<f64, _>(cell).ok().filter(|value| value.is_finite())
    }

    /// The slow path, which also records what the cell's spelling says about the column's decimal mark.
    fn parse_and_learn(&mut self, cell: &str, row_offset: u64) -> Result<f64, TableProblem> {
        if cell.is_empty() {
            return self.missing.ok_or(TableProblem::EmptyCell);
        }
        if is_gap(cell) {
            return self.missing.ok_or_else(|| TableProblem::Gap { cell: Quoted::new(cell) });
        }
        let (value, evidence) = parse(cell).ok_or_else(|| not_a_number(cell))?;
        if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) {
            return Err(TableProblem::TooLarge { cell: Quoted::new(cell) });
        }
        match evidence {
            Evidence::None => {}
            Evidence::Decimal(mark) => self.settle(mark, cell)?,
            Evidence::Thousands(mark) => {
                self.settle(mark.other(), cell)?;
                self.has_thousands = true;
            }
            Evidence::Ambiguous(mark) => {
                let undecided = &mut self.undecided[mark as usize];
                undecided.first.get_or_insert_with(|| (row_offset, Quoted::new(cell)));
                undecided.insert(self.elements.len())?;
            }
        }
        Ok(value)
    }

    /// Records that `cell` has this decimal mark, and fails if the column is known to have the other.
    fn settle(&mut self, mark: DecimalMark, cell: &str) -> Result<(), TableProblem> {
        let known = self.decimal.get_or_insert_with(|| KnownMark { mark, shown_by: Some(Quoted::new(cell)) });
        if known.mark == mark {
            return Ok(());
        }
        let cell = Quoted::new(cell);
        match &known.shown_by {
            Some(earlier) => Err(TableProblem::MixedMarks { cell, earlier: earlier.clone() }),
            None => Err(TableProblem::OtherMark { cell, mark: known.mark.character() }),
        }
    }

    /// Decides the ambiguous cells, or refuses the first one if nothing in the column does.
    pub(super) fn finish(mut self) -> Result<Vec<f64>, Refusal> {
        let decimal = self.decimal.map_or(self.usual, |known| known.mark);
        let with_other_mark = &self.undecided[decimal.other() as usize];
        if !self.has_thousands
            && let Some((row_offset, cell)) = &with_other_mark.first
        {
            let mark = decimal.other().character();
            let problem =
                TableProblem::AmbiguousMark { cell: cell.clone(), mark, other: decimal.character() };
            return Err(Refusal::in_row(*row_offset, problem));
        }
        // These cells were read as if their mark were decimal, and it separates thousands.
        for (chunk, word) in self.elements.chunks_mut(64).zip(&with_other_mark.words) {
            for (bit, element) in chunk.iter_mut().enumerate() {
                if word >> bit & 1 == 1 {
                    // This is exact, since the answer is a whole number of at most six digits.
                    *element = (*element * 1000.0).round();
                }
            }
        }
        self.elements.shrink_to_fit();
        Ok(self.elements)
    }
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

fn not_a_number(cell: &str) -> TableProblem {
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

/// Reads a number with either decimal mark, and with or without separators between thousands.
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

//! A column of dates, or of numbers with a decimal point or a decimal comma.
//!
//! `1,234` and `1.234` can each be read two ways. Without `decimal:`, the rest of their own column decides, so
//! a column's bits never depend on which other columns are read.

use lanekeeper_base::date;
use lanekeeper_base::table_options::DecimalMark;

use super::cell::{self, Evidence};
use super::problem::{Refusal, TableProblem};
use super::{push, text};
use crate::files::Quoted;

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

    /// Adds the cells of rows whose elements start at the index `start`.
    fn append(&mut self, next: Self, start: usize) -> Result<(), TableProblem> {
        self.first = self.first.take().or(next.first);
        for index in 0..next.words.len() * 64 {
            if next.words[index / 64] >> (index % 64) & 1 == 1 {
                self.insert(start + index)?;
            }
        }
        Ok(())
    }
}

/// How a column is written, as far as its cells so far have shown. It bears on how the next one is read.
#[derive(Clone, PartialEq)]
pub(super) struct Notation {
    /// What the column holds, and the first cell that showed it.
    content: Option<(Content, Quoted)>,
    decimal: Option<KnownMark>,
    /// Whether a cell or `decimal:` has shown that the other mark separates thousands.
    has_thousands: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers,
    Dates,
}

/// The decimal mark of a column, once it is known.
#[derive(Clone, PartialEq)]
struct KnownMark {
    mark: DecimalMark,
    /// The cell that showed it, unless `decimal:` gave it.
    shown_by: Option<Quoted>,
}

impl Notation {
    pub(super) fn new(given: Option<DecimalMark>) -> Self {
        let decimal = given.map(|mark| KnownMark { mark, shown_by: None });
        Self { content: None, decimal, has_thousands: given.is_some() }
    }

    /// Records what `cell` is, and fails if the column is known to hold the other.
    fn settle_content(&mut self, content: Content, cell: &str) -> Result<(), TableProblem> {
        let (known, earlier) = self.content.get_or_insert_with(|| (content, Quoted::new(cell)));
        if *known == content {
            return Ok(());
        }
        Err(TableProblem::DatesAndNumbers { cell: Quoted::new(cell), earlier: earlier.clone() })
    }

    /// Records that `cell` has this decimal mark, and fails if the column is known to have the other.
    fn settle_mark(&mut self, mark: DecimalMark, cell: &str) -> Result<(), TableProblem> {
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
}

pub(super) struct Numbers {
    missing: Option<f64>,
    /// The ambiguous cells, indexed by their mark.
    undecided: [Undecided; 2],
    pub(super) elements: Vec<f64>,
    scratch: Vec<u8>,
}

impl Numbers {
    pub(super) fn new(missing: Option<f64>) -> Self {
        Self { missing, undecided: Default::default(), elements: Vec::new(), scratch: Vec::new() }
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        cell: &[u8],
        notation: &mut Notation,
        row_offset: u64,
    ) -> Result<(), TableProblem> {
        let plain = match notation.content {
            Some((Content::Numbers, _)) => self.parse_plain(cell.trim_ascii(), notation),
            Some((Content::Dates, _)) => date::parse(cell.trim_ascii()),
            None => None,
        };
        let value = match plain {
            Some(value) => value,
            None => self.parse_and_learn(&text::of_cell(cell), notation, row_offset)?,
        };
        push(&mut self.elements, value)
    }

    /// The fast path: a finite number that says nothing new about the column.
    #[inline]
    fn parse_plain(&mut self, cell: &[u8], notation: &Notation) -> Option<f64> {
        let cell = match notation.decimal {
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

    /// The slow path, which also records what the cell's spelling says about the column.
    fn parse_and_learn(
        &mut self,
        cell: &str,
        notation: &mut Notation,
        row_offset: u64,
    ) -> Result<f64, TableProblem> {
        if cell.is_empty() {
            return self.missing.ok_or(TableProblem::EmptyCell);
        }
        if cell::is_gap(cell) {
            return self.missing.ok_or_else(|| TableProblem::Gap { cell: Quoted::new(cell) });
        }
        if let Some(days) = date::parse(cell.as_bytes()) {
            notation.settle_content(Content::Dates, cell)?;
            return Ok(days);
        }
        let (value, evidence) = cell::parse(cell).ok_or_else(|| match notation.content {
            Some((Content::Dates, _)) => TableProblem::NotADate { cell: Quoted::new(cell) },
            Some((Content::Numbers, _)) | None => cell::not_a_number(cell),
        })?;
        notation.settle_content(Content::Numbers, cell)?;
        if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) {
            return Err(TableProblem::TooLarge { cell: Quoted::new(cell) });
        }
        match evidence {
            Evidence::None => {}
            Evidence::Decimal(mark) => notation.settle_mark(mark, cell)?,
            Evidence::Thousands(mark) => {
                notation.settle_mark(mark.other(), cell)?;
                notation.has_thousands = true;
            }
            Evidence::Ambiguous(mark) => {
                let undecided = &mut self.undecided[mark as usize];
                undecided.first.get_or_insert_with(|| (row_offset, Quoted::new(cell)));
                undecided.insert(self.elements.len())?;
            }
        }
        Ok(value)
    }

    /// Adds the cells of the rows that come next.
    pub(super) fn append(&mut self, next: Self) -> Result<(), TableProblem> {
        for (undecided, next) in self.undecided.iter_mut().zip(next.undecided) {
            undecided.append(next, self.elements.len())?;
        }
        self.elements.try_reserve(next.elements.len()).map_err(|_| TableProblem::OutOfMemory)?;
        self.elements.extend_from_slice(&next.elements);
        Ok(())
    }

    /// Decides the ambiguous cells, or refuses the first one if nothing in the column does. `usual` is the decimal
    /// mark that goes with the file's separator.
    pub(super) fn finish(mut self, notation: &Notation, usual: DecimalMark) -> Result<Vec<f64>, Refusal> {
        let decimal = notation.decimal.as_ref().map_or(usual, |known| known.mark);
        let with_other_mark = &self.undecided[decimal.other() as usize];
        if !notation.has_thousands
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

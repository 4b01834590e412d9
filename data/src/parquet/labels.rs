//! Stored values as the labels of a key.
//!
//! A row first gets the code of its value, in the order in which one thread met the values. When the whole column
//! is read, the labels are sorted and each code becomes a group number.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use lanekeeper_base::date::{self, NANOSECONDS_PER_DAY};
use rustc_hash::FxHashMap;

use super::chunk::{Converter, NOT_CONVERTED};
use super::problem::ParquetProblem;
use super::value_type::{ValueType, decimal_text, nanoseconds_of_int96, signed, trimmed_text, unsigned};
use super::values::Values;
use crate::labels::{LabelOrder, Numbering, number_label};
use crate::widening::from_binary16;

/// What a null or an empty text becomes.
#[derive(Clone, Copy)]
pub(super) enum EmptyLabel {
    /// It is a label like the others, as in a table's field.
    Kept,
    /// It is this number and has no label, as with `as: key` and `missing:`.
    Replaced(f64),
    Refused,
}

/// The distinct values that one thread has met in a column.
pub(super) struct Codes {
    value_type: ValueType,
    empty: EmptyLabel,
    /// Values of up to 15 bytes, each with its length in a last byte. Finding one follows no pointer.
    short: FxHashMap<(u64, u64), u32>,
    long: FxHashMap<Box<[u8]>, u32>,
    of_null: Option<u32>,
    /// The label of each code. Different values may have the same one.
    labels: Vec<String>,
}

impl Codes {
    pub(super) fn new(value_type: ValueType, empty: EmptyLabel) -> Self {
        let (short, long) = Default::default();
        Self { value_type, empty, short, long, of_null: None, labels: Vec::new() }
    }

    #[cold]
    fn add(&mut self, stored: &[u8]) -> Result<u32, ParquetProblem> {
        let label = spelling(self.value_type, stored)?;
        if label.is_empty() && matches!(self.empty, EmptyLabel::Refused) {
            return Err(ParquetProblem::EmptyText);
        }
        let code = self.push(label)?;
        match packed(stored) {
            Some(packed) => {
                self.short.try_reserve(1).map_err(|_| ParquetProblem::OutOfMemory)?;
                self.short.insert(packed, code)
            }
            None => {
                self.long.try_reserve(1).map_err(|_| ParquetProblem::OutOfMemory)?;
                self.long.insert(stored.into(), code)
            }
        };
        Ok(code)
    }

    fn push(&mut self, label: String) -> Result<u32, ParquetProblem> {
        let code = u32::try_from(self.labels.len()).map_err(|_| ParquetProblem::OutOfMemory)?;
        self.labels.try_reserve(1).map_err(|_| ParquetProblem::OutOfMemory)?;
        self.labels.push(label);
        Ok(code)
    }

    /// Adds the values of `other`, and gives the code here of each of its codes.
    fn absorb(&mut self, mut other: Self) -> Result<Vec<u32>, ParquetProblem> {
        let mut codes = vec![0; other.labels.len()];
        let mut label_of = |code: u32| std::mem::take(&mut other.labels[code as usize]);
        for (value, code) in other.short {
            codes[code as usize] = code_in(&mut self.short, value, &mut self.labels, || label_of(code));
        }
        for (value, code) in other.long {
            codes[code as usize] = code_in(&mut self.long, value, &mut self.labels, || label_of(code));
        }
        if let Some(code) = other.of_null {
            codes[code as usize] = self.push(String::new())?;
        }
        Ok(codes)
    }
}

fn code_in<V: Eq + Hash>(
    codes: &mut FxHashMap<V, u32>,
    value: V,
    labels: &mut Vec<String>,
    label: impl FnOnce() -> String,
) -> u32 {
    match codes.entry(value) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => {
            labels.push(label());
            *new.insert(labels.len() as u32 - 1)
        }
    }
}

#[inline]
fn packed(stored: &[u8]) -> Option<(u64, u64)> {
    let length = stored.len();
    let (low, high) = match (stored.first_chunk(), stored.last_chunk()) {
        _ if length >= 16 => return None,
        // The last 8 bytes overlap the first 8, and the shift drops that part.
        (Some(&first), Some(&last)) => {
            (u64::from_le_bytes(first), u64::from_le_bytes(last).unbounded_shr(8 * (16 - length as u32)))
        }
        _ => (unsigned(stored), 0),
    };
    Some((low, high | (length as u64) << 56))
}

/// An element holds its code as its bits, until [`SortedLabels::renumber`] replaces it.
impl Converter for Codes {
    fn null(&mut self) -> Result<f64, ParquetProblem> {
        let code = match (self.of_null, self.empty) {
            (_, EmptyLabel::Refused) => return Err(ParquetProblem::Null),
            (Some(code), _) => code,
            (None, _) => self.push(String::new())?,
        };
        self.of_null = Some(code);
        Ok(f64::from_bits(code.into()))
    }

    fn one(&mut self, stored: &[u8]) -> Result<f64, ParquetProblem> {
        let known = match packed(stored) {
            Some(packed) => self.short.get(&packed),
            None => self.long.get(stored),
        };
        let code = match known {
            Some(&code) => code,
            None => self.add(stored)?,
        };
        Ok(f64::from_bits(code.into()))
    }

    /// With many labels each look-up misses the cache. In a loop that does nothing else, the misses overlap.
    fn many(&self, values: &Values, elements: &mut [f64]) -> bool {
        const BATCH: usize = 256;
        let mut keys = Vec::with_capacity(BATCH);
        for (batch, elements) in elements.chunks_mut(BATCH).enumerate() {
            keys.clear();
            keys.extend((0..elements.len()).map(|index| packed(values.get(batch * BATCH + index))));
            for (element, key) in elements.iter_mut().zip(&keys) {
                let code = key.and_then(|key| self.short.get(&key));
                *element = code.map_or(NOT_CONVERTED, |&code| f64::from_bits(code.into()));
            }
        }
        false
    }
}

/// The labels of a whole column.
pub(super) struct SortedLabels {
    pub(super) labels: Vec<String>,
    /// For each thread's [`Codes`], the element that each code becomes.
    elements: Vec<Vec<f64>>,
}

impl SortedLabels {
    /// There is at least one of `of_threads`.
    pub(super) fn new(of_threads: Vec<Codes>, order: LabelOrder) -> Result<Self, ParquetProblem> {
        let mut of_threads = of_threads.into_iter();
        let mut all = of_threads.next().expect("a thread has read the column");
        let mut codes = vec![(0..all.labels.len() as u32).collect()];
        for other in of_threads {
            codes.push(all.absorb(other)?);
        }
        let Numbering { mut labels, groups } = Numbering::new(&all.labels, order);
        let replacement = match all.empty {
            EmptyLabel::Replaced(missing) if labels[0].is_empty() => {
                labels.remove(0);
                Some(missing)
            }
            _ => None,
        };
        let element = |code: &u32| match (groups[*code as usize], replacement) {
            (0, Some(missing)) => missing,
            (group, Some(_)) => f64::from(group - 1),
            (group, None) => f64::from(group),
        };
        let elements = codes.iter().map(|codes| codes.iter().map(element).collect()).collect();
        Ok(Self { labels, elements })
    }

    /// Turns the codes of one thread into group numbers.
    pub(super) fn renumber(&self, thread: usize, elements: &mut [f64]) {
        let of_code = &self.elements[thread][..];
        for element in elements {
            *element = of_code[element.to_bits() as usize];
        }
    }
}

/// The shortest text that stands for a value.
fn spelling(value_type: ValueType, stored: &[u8]) -> Result<String, ParquetProblem> {
    let time = |nanoseconds| date::spelling(nanoseconds).ok_or(ParquetProblem::DateWithoutLabel);
    Ok(match value_type {
        ValueType::Boolean => (stored[0] != 0).to_string(),
        ValueType::Signed => signed(stored).to_string(),
        ValueType::Unsigned => unsigned(stored).to_string(),
        ValueType::Float16 => number_label(shortest_binary16(unsigned(stored) as u16)),
        ValueType::Float32 => {
            let digits = f32::from_bits(unsigned(stored) as u32).to_string();
            number_label(digits.parse().expect("it is a number"))
        }
        ValueType::Float64 => number_label(f64::from_bits(unsigned(stored))),
        ValueType::Decimal { scale, is_big_endian } => decimal_text(stored, scale, is_big_endian)?,
        ValueType::Time { units_per_day } => {
            time(i128::from(signed(stored)) * (NANOSECONDS_PER_DAY as i128 / i128::from(units_per_day)))?
        }
        ValueType::Int96 => time(nanoseconds_of_int96(stored))?,
        ValueType::Text => trimmed_text(stored)?.to_owned(),
        ValueType::Uuid => {
            let digits: String = stored.iter().map(|byte| format!("{byte:02x}")).collect();
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
        }
    })
}

/// The number with the fewest digits that is nearer to this half-precision number than to its neighbours.
fn shortest_binary16(bits: u16) -> f64 {
    const MAX_DIGITS: usize = 5;
    let value = from_binary16(bits);
    if value == 0.0 || !value.is_finite() || value.trunc() == value {
        return value;
    }
    let neighbours = [from_binary16(bits - 1), from_binary16(bits + 1)];
    let is_nearest =
        |short: &f64| neighbours.iter().all(|other| (short - value).abs() < (short - other).abs());
    let rounded = |decimals: usize| format!("{value:.decimals$e}").parse().expect("it is a number");
    (0..MAX_DIGITS).map(rounded).find(is_nearest).unwrap_or(value)
}

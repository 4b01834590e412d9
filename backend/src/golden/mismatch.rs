//! How one output differs from the stored one.

use lanekeeper_base::number::canonical_bits;

use super::array::{ArrayType, Precision};
use super::format::{Sample, Stored};
use crate::verify::{ElementPosition, Spread};

/// The rows and the width of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputShape {
    pub rows: u64,
    pub width: u64,
}

/// How an output differs from the stored one. A label has one text for each part of its key.
#[derive(Clone, Debug)]
pub enum Mismatch {
    Added,
    Removed,
    /// The rows or the widths differ.
    Shape {
        stored: OutputShape,
        now: OutputShape,
    },
    /// Both are arrays, with different shapes or element types.
    Array {
        stored: ArrayType,
        now: ArrayType,
    },
    /// Groups have gone or come. Unless all rows are stored, more may be lost, and none is known to be gained.
    Groups {
        lost: Vec<Vec<String>>,
        gained: Vec<Vec<String>>,
        all_rows: bool,
    },
    /// The groups are the same, and `label` is the first that has moved to another row.
    Order {
        label: Vec<String>,
        stored_row: u64,
        row: u64,
    },
    /// The hashes of the labels differ, but every stored label is still there.
    UnsampledLabel,
    /// The hashes differ, but no stored element does.
    Unsampled {
        is_matrix: bool,
    },
    /// `position` is that of the first stored element that differs. Unless all are stored, the spread may be wider.
    Bits {
        position: ElementPosition,
        /// The same position, if the value is an array.
        subscripts: Option<Vec<u64>>,
        /// The label of that element's row, if the file has one.
        label: Option<Vec<String>>,
        stored: f64,
        now: f64,
        spread: Spread,
        all_rows: bool,
    },
}

/// A stored element, beside the one that the run gave for it.
pub(super) struct Pair<'a> {
    pub(super) stored: &'a Sample,
    /// The index of the run's element, where the elements are counted row by row.
    pub(super) index: u64,
    pub(super) now: f64,
}

impl Mismatch {
    /// Compares outputs whose rows mean the same: they have the same labels, or one of them has none.
    pub(super) fn by_position<'a>(stored: &'a Stored, now: &Stored, elements: &[f64]) -> Option<Self> {
        if let Some(mismatch) = Self::in_shape(stored, now) {
            return Some(mismatch);
        }
        let pair =
            |stored: &'a Sample| Pair { stored, index: stored.index, now: elements[stored.index as usize] };
        let pairs: Vec<Pair> = stored.samples.iter().map(pair).collect();
        let unsampled = Self::Unsampled { is_matrix: now.width != 1 || now.array.is_some() };
        Self::in_bits(stored, &pairs).or((stored.hash != now.hash).then_some(unsampled))
    }

    pub(super) fn in_shape(stored: &Stored, now: &Stored) -> Option<Self> {
        if let (Some(stored), Some(now)) = (&stored.array, &now.array) {
            return (stored != now).then(|| Self::Array { stored: stored.clone(), now: now.clone() });
        }
        let [stored, now] =
            [stored, now].map(|output| OutputShape { rows: output.length, width: output.width });
        (stored != now).then_some(Self::Shape { stored, now })
    }

    pub(super) fn in_bits(stored: &Stored, pairs: &[Pair]) -> Option<Self> {
        let first =
            pairs.iter().find(|pair| canonical_bits(pair.stored.value) != canonical_bits(pair.now))?;
        let spread = |pair: &Pair| match stored.array.as_ref().map(|array| array.precision) {
            Some(Precision::Single) => Spread::between_singles(pair.stored.value as f32, pair.now as f32),
            Some(Precision::Double) | None => Spread::between(pair.stored.value, pair.now),
        };
        let spreads = pairs.iter().map(spread);
        Some(Self::Bits {
            position: ElementPosition::new(first.index, stored.width),
            subscripts: stored.array.as_ref().map(|array| array.subscripts(first.stored.index)),
            label: stored.labels_hash.map(|_| first.stored.label.clone()),
            stored: first.stored.value,
            now: first.now,
            spread: spreads.fold(Spread::default(), Spread::widest),
            all_rows: stored.is_whole(),
        })
    }
}

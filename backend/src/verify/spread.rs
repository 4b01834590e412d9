//! How far apart the runs of one output lie.

use std::fmt;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::number::canonical_bits;
use lanekeeper_base::spelling::counted;
use lanekeeper_data::hashing::Hasher;
use rustc_hash::FxHashSet;

use crate::job::Output;
use crate::target::Target;

/// The distance between results, in the element where it is greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    /// Steps from one double to the next. The two zeros are no step apart, and infinity follows the largest.
    pub ulps: u64,
    /// An element was NaN in one result and a number in another, which no count of steps describes.
    pub nan: bool,
    /// The two numbers that lie so many steps apart. There are none if `ulps` is 0.
    pub values: Option<[f64; 2]>,
}

impl Spread {
    pub(crate) fn between(a: f64, b: f64) -> Self {
        let rank = |value: f64| value.abs().to_bits() as i64 * if value < 0.0 { -1 } else { 1 };
        let ulps = if a.is_nan() || b.is_nan() { 0 } else { rank(a).abs_diff(rank(b)) };
        Self { ulps, nan: a.is_nan() != b.is_nan(), values: (ulps > 0).then_some([a, b]) }
    }

    /// The distance in steps from one binary32 number to the next.
    pub(crate) fn between_singles(a: f32, b: f32) -> Self {
        let rank = |value: f32| i64::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 };
        let ulps = if a.is_nan() || b.is_nan() { 0 } else { rank(a).abs_diff(rank(b)) };
        Self { ulps, nan: a.is_nan() != b.is_nan(), values: (ulps > 0).then_some([a.into(), b.into()]) }
    }

    pub(crate) fn widest(self, other: Self) -> Self {
        let wider = if other.ulps > self.ulps { other } else { self };
        Self { nan: self.nan || other.nan, ..wider }
    }

    /// The difference of the two values over the larger magnitude. It is infinite if one of them is.
    pub fn relative(self) -> f64 {
        self.values.map_or(0.0, |[a, b]| relative_difference(a, b, a.abs().max(b.abs())))
    }
}

/// `|a - b| / scale`. Two NaNs do not differ, and otherwise one that is not finite differs infinitely.
pub(super) fn relative_difference(a: f64, b: f64, scale: f64) -> f64 {
    if a == b || (a.is_nan() && b.is_nan()) {
        0.0
    } else if !a.is_finite() || !b.is_finite() {
        f64::INFINITY
    } else if (a - b).is_finite() {
        (a - b).abs() / scale
    } else {
        (a / scale - b / scale).abs()
    }
}

/// The words assume that the results differ, so a distance of nothing is the sign of a zero.
impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match (self.ulps, self.nan) {
            (0, false) => "the sign of a zero".to_owned(),
            (0, true) => "NaN against a number".to_owned(),
            (ulps, false) => counted(ulps, "ulp"),
            (ulps, true) => format!("{}, and NaN against a number", counted(ulps, "ulp")),
        })
    }
}

/// Where an element lies in an output, counting from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementPosition {
    pub row: u64,
    /// This is `None` in an output of width 1.
    pub column: Option<u64>,
}

impl ElementPosition {
    /// The position of the element with this index, where the elements are counted row by row.
    pub(crate) fn new(index: u64, width: u64) -> Self {
        Self { row: index / width, column: (width != 1).then_some(index % width) }
    }
}

impl fmt::Display for ElementPosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column {
            Some(column) => write!(formatter, "row {}, column {column}", self.row),
            None => write!(formatter, "row {}", self.row),
        }
    }
}

/// Two runs that disagree, and the first element in which they do.
#[derive(Clone, Copy, Debug)]
pub struct Disagreement {
    pub schedules: [Target; 2],
    pub position: ElementPosition,
    pub values: [f64; 2],
}

/// All runs of one output so far. It holds one copy of the output, or three once that has moved.
pub(super) struct Tally {
    first_schedule: Target,
    first: Output,
    /// The hash of each result that differs from the first.
    other_patterns: FxHashSet<Checksum>,
    /// Each element's lowest and highest number.
    bounds: Vec<(f64, f64)>,
    nan: bool,
    pub(super) disagreement: Option<Disagreement>,
}

impl Tally {
    pub(super) fn new(schedule: Target, first: Output) -> Self {
        Self {
            first_schedule: schedule,
            first,
            other_patterns: FxHashSet::default(),
            bounds: Vec::new(),
            nan: false,
            disagreement: None,
        }
    }

    pub(super) fn add(&mut self, schedule: Target, elements: &[f64]) {
        let first = &*self.first.elements;
        let Some(index) = first_difference(first, elements) else { return };
        if self.disagreement.is_none() {
            let values = [first[index], elements[index]];
            let position = ElementPosition::new(index as u64, self.first.elements.width() as u64);
            self.disagreement =
                Some(Disagreement { schedules: [self.first_schedule, schedule], position, values });
            self.bounds = first.iter().map(|&element| (element, element)).collect();
        }
        if self.other_patterns.insert(Hasher::blake3().of_column(elements)) {
            for ((bounds, &element), first) in self.bounds.iter_mut().zip(elements).zip(first) {
                // `min` and `max` ignore a NaN, so it is noted apart.
                *bounds = (bounds.0.min(element), bounds.1.max(element));
                self.nan |= element.is_nan() != first.is_nan();
            }
        }
    }

    pub(super) fn patterns(&self) -> usize {
        1 + self.other_patterns.len()
    }

    pub(super) fn spread(&self) -> Spread {
        let spreads = self.bounds.iter().map(|&(lowest, highest)| Spread::between(lowest, highest));
        spreads.fold(Spread { nan: self.nan, ..Spread::default() }, Spread::widest)
    }

    pub(super) fn into_first(self) -> Output {
        self.first
    }
}

pub(super) fn first_difference(a: &[f64], b: &[f64]) -> Option<usize> {
    assert_eq!(a.len(), b.len(), "lengths are settled before any schedule runs");
    a.iter().zip(b).position(|(&a, &b)| canonical_bits(a) != canonical_bits(b))
}

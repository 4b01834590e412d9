//! Lengths and sizes, and how the lengths of two operands combine.
//!
//! A *size* is a number that is known before any kernel runs, such as a `count:`. Where the text alone does
//! not give a length or a size, it is a formula in the inputs.

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};
use lanekeeper_lattice::Operands;
use lanekeeper_lattice::scalar::Elementwise;

use super::{Input, SizeId};

/// How many elements a value has. No length is unknown once the inputs are open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Length {
    Known(u64),
    Unknown(SizeId),
}

/// What comes of reading two operands row by row.
#[derive(Clone, Copy)]
pub(crate) enum Broadcast {
    To(Length),
    /// The lengths differ, and neither is 1.
    Mismatch(u64, u64),
    /// Both lengths are unknown, and either may turn out to be 1.
    Undecided(SizeId, SizeId),
}

impl Length {
    pub const SCALAR: Self = Self::Known(1);

    pub fn known(self) -> Option<u64> {
        match self {
            Self::Known(length) => Some(length),
            Self::Unknown(_) => None,
        }
    }

    /// The bytes that a column of this length takes. One of unknown length counts for nothing.
    pub(crate) fn bytes(self) -> u64 {
        self.known().map_or(0, |length| length.saturating_mul(size_of::<f64>() as u64))
    }

    /// Whether the two are sure to differ. A length that only the inputs give is compared once they are open.
    pub(super) fn contradicts(self, other: Self) -> bool {
        matches!((self, other), (Self::Known(left), Self::Known(right)) if left != right)
    }

    #[inline]
    pub(crate) fn broadcast(self, other: Self) -> Broadcast {
        if self == other || other == Self::SCALAR {
            return Broadcast::To(self);
        }
        if self == Self::SCALAR {
            return Broadcast::To(other);
        }
        match (self, other) {
            (Self::Known(left), Self::Known(right)) => Broadcast::Mismatch(left, right),
            (Self::Known(_), Self::Unknown(_)) => Broadcast::To(self),
            (Self::Unknown(_), Self::Known(_)) => Broadcast::To(other),
            (Self::Unknown(left), Self::Unknown(right)) => Broadcast::Undecided(left, right),
        }
    }

    /// What `len` gives for a value of this length.
    pub(super) fn as_size(self) -> Size {
        match self {
            Self::Known(length) => Size::known(length as f64),
            Self::Unknown(id) => Size::Unknown(id),
        }
    }
}

/// A number that is known before any kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// The number, stored as its bits so that NaN equals itself.
    Known(u64),
    Unknown(SizeId),
}

impl Default for Size {
    fn default() -> Self {
        Self::known(0.0)
    }
}

impl Size {
    pub fn known(value: f64) -> Self {
        Self::Known(value.to_bits())
    }

    /// The length that this size measures. It must be the result of `len`.
    pub(super) fn as_length(self) -> Length {
        match self {
            Self::Known(bits) => Length::Known(f64::from_bits(bits) as u64),
            Self::Unknown(id) => Length::Unknown(id),
        }
    }

    /// The same number as a length, if it is known to be one.
    pub(super) fn known_count(self) -> Option<Length> {
        let count =
            self.value().filter(|&count| is_whole(count) && (1.0..=LARGEST_WHOLE).contains(&count))?;
        Some(Length::Known(count as u64))
    }

    pub fn value(self) -> Option<f64> {
        match self {
            Self::Known(bits) => Some(f64::from_bits(bits)),
            Self::Unknown(_) => None,
        }
    }
}

/// How to work out a size that the text does not give. It refers only to earlier formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// The rows of an input.
    LengthOf(Input),
    WidthOf(Input),
    GroupsOf(Input),
    /// The value of an argument, which must be a scalar.
    Argument(Input),
    Map(Elementwise, Operands<Size>),
    /// The same number, which must be whole and at least 1.
    Count(SizeId),
    /// The greater of two lengths, which must be equal unless one is 1.
    Join(SizeId, SizeId),
    /// The product of two lengths, which must not pass 2^53.
    Product(Length, Length),
    /// The first length over the second, which must divide it.
    Quotient(Length, Length),
}

/// Adds a formula to a program's list, and returns its id.
pub(crate) fn push_formula(formulas: &mut Vec<Formula>, formula: Formula) -> SizeId {
    let id = SizeId(formulas.len() as u32);
    formulas.push(formula);
    id
}

//! Why a value has no length, and the words for it.

use lanekeeper_base::number::show;
use lanekeeper_lattice::graph::Site;

/// A value that has no length, and so cannot be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct LengthFault {
    pub site: Site,
    pub kind: LengthFaultKind,
}

/// A `label` is that of the argument at fault, such as `count`. Its value is stored as `bits`, so that NaN
/// equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LengthFaultKind {
    #[error("Columns of {left} and {right} elements meet here. Lengths must be equal, unless one is 1.")]
    Mismatch { left: u64, right: u64 },
    #[error("`{label}:` must be a scalar, but has {length} elements.")]
    NotScalar { label: &'static str, length: u64 },
    #[error(
        "`{label}:` must be known before the run starts: a scalar made of literals, scalar arguments, `len` \
         and `groups`."
    )]
    NotASize { label: &'static str },
    #[error("`{label}:` must be a whole number, but is {}.", show_bits(*.bits))]
    NotWhole { label: &'static str, bits: u64 },
    #[error("`{label}:` is {}, but a column has at least one element.", show_bits(*.bits))]
    CountTooSmall { label: &'static str, bits: u64 },
    #[error("`{label}:` is {}, more elements than any memory holds.", show_bits(*.bits))]
    CountTooLarge { label: &'static str, bits: u64 },
    #[error("`groups` needs a source that is read with `as: key`.")]
    GroupsWithoutKeys,
    #[error(
        "This loop's carry has length {first} after tick 0 but {second} after tick 1. It must keep one length."
    )]
    CarryChangesLength { first: u64, second: u64 },
    #[error(
        "Too many nested loops change the length of their carry. Start each from a column of the final length."
    )]
    TooManyChangingLoops,
    #[error("This code is broken.")]
    BrokenCode,
    #[error("This input is not open.")]
    InputNotOpen,
}

impl LengthFaultKind {
    /// Whether the lengths are sure to be wrong. The other kinds only say that they could not be worked out.
    pub(super) fn is_certain(self) -> bool {
        !matches!(self, Self::TooManyChangingLoops | Self::BrokenCode | Self::InputNotOpen)
    }
}

fn show_bits(bits: u64) -> String {
    show(f64::from_bits(bits))
}

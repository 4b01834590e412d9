//! The operations that the elementary functions are written in, and their scalar form.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

/// A binary64 value in some form: a number, a SIMD register of numbers, or a variable in emitted code.
///
/// Each arithmetic operation rounds once, to nearest, and is never fused with another.
pub trait Lane:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    type Bits: Bits;
    /// The result of a comparison.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    /// Returns a constant. `self` gives only its context, such as an instruction set or the text being written.
    fn splat(self, value: f64) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// Rounds toward zero. The magnitude must be below 2^31, and the sign of a zero result is unspecified.
    fn truncate(self) -> Self;

    fn less(self, other: Self) -> Self::Mask;
    fn less_equal(self, other: Self) -> Self::Mask;
    fn equal(self, other: Self) -> Self::Mask;

    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
    /// Tests whether `bits` and `pattern` have a set bit in common.
    fn has_any(bits: Self::Bits, pattern: u64) -> Self::Mask;
    /// Returns the `N` entries of `table` that start at the index `first`.
    fn look_up<const N: usize>(table: &'static [f64], first: Self::Bits) -> [Self; N];

    /// Chooses between two values that are already computed.
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self;

    /// Chooses between two computations, and skips one that no element needs.
    ///
    /// A register may compute both for all its elements, so neither may fail on the other's arguments.
    fn branch_many<const N: usize>(
        mask: Self::Mask,
        then: impl FnOnce() -> [Self; N],
        otherwise: impl FnOnce() -> [Self; N],
    ) -> [Self; N];

    /// Applies `step` to the state once, and then again for as long as the mask that it returns is set.
    fn repeat<const N: usize>(
        state: [Self; N],
        step: impl Fn([Self; N]) -> ([Self; N], Self::Mask),
    ) -> [Self; N];

    /// Applies a long and rarely needed function, whose code is kept apart from its callers' under `name`.
    fn call_cold<const N: usize>(
        self,
        name: &'static str,
        function: impl FnOnce(Self) -> [Self; N],
    ) -> [Self; N];

    /// This is [`Lane::branch_many`] for one value.
    #[inline(always)]
    fn branch(mask: Self::Mask, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        let [value] = Self::branch_many(mask, || [then()], || [otherwise()]);
        value
    }

    #[inline(always)]
    fn below(self, bound: f64) -> Self::Mask {
        self.less(self.splat(bound))
    }

    #[inline(always)]
    fn above(self, bound: f64) -> Self::Mask {
        self.splat(bound).less(self)
    }

    #[inline(always)]
    fn at_least(self, bound: f64) -> Self::Mask {
        self.splat(bound).less_equal(self)
    }

    #[inline(always)]
    fn equals(self, value: f64) -> Self::Mask {
        self.equal(self.splat(value))
    }
}

/// An unsigned 64-bit integer in the same form as its [`Lane`]. No sum or difference may overflow.
pub trait Bits:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
    + Add<u64, Output = Self>
    + BitAnd<u64, Output = Self>
    + BitOr<u64, Output = Self>
    + Shl<u64, Output = Self>
    + Shr<u64, Output = Self>
{
}

impl Bits for u64 {}

impl Lane for f64 {
    type Bits = u64;
    type Mask = bool;

    #[inline(always)]
    fn splat(self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn abs(self) -> f64 {
        f64::abs(self)
    }

    #[inline(always)]
    fn sqrt(self) -> f64 {
        f64::sqrt(self)
    }

    /// `f64::trunc` would be a library call on baseline x86-64.
    #[inline(always)]
    fn truncate(self) -> f64 {
        f64::from(self as i32)
    }

    #[inline(always)]
    fn less(self, other: f64) -> bool {
        self < other
    }

    #[inline(always)]
    fn less_equal(self, other: f64) -> bool {
        self <= other
    }

    #[inline(always)]
    fn equal(self, other: f64) -> bool {
        self == other
    }

    #[inline(always)]
    fn to_bits(self) -> u64 {
        f64::to_bits(self)
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    #[inline(always)]
    fn has_any(bits: u64, pattern: u64) -> bool {
        bits & pattern != 0
    }

    #[inline(always)]
    fn look_up<const N: usize>(table: &'static [f64], first: u64) -> [f64; N] {
        *table[first as usize..].first_chunk().expect("the table covers every exponent")
    }

    #[inline(always)]
    fn select(mask: bool, then: f64, otherwise: f64) -> f64 {
        if mask { then } else { otherwise }
    }

    #[inline(always)]
    fn branch_many<const N: usize>(
        mask: bool,
        then: impl FnOnce() -> [f64; N],
        otherwise: impl FnOnce() -> [f64; N],
    ) -> [f64; N] {
        if mask { then() } else { otherwise() }
    }

    #[inline(always)]
    fn repeat<const N: usize>(mut state: [f64; N], step: impl Fn([f64; N]) -> ([f64; N], bool)) -> [f64; N] {
        loop {
            let (next, again) = step(state);
            if !again {
                return next;
            }
            state = next;
        }
    }

    #[inline(never)]
    fn call_cold<const N: usize>(self, _: &'static str, function: impl FnOnce(f64) -> [f64; N]) -> [f64; N] {
        function(self)
    }
}

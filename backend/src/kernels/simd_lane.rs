//! SIMD registers as a [`Lane`], so that the elementary functions run on all their elements at once.
//!
//! Each element goes through the same operations as in the scalar form, and so gets the same bits.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use bytemuck::Pod;
use lanekeeper_lattice::elementary::{Bits, Lane};
use pulp::Simd;

/// `R` registers of numbers.
///
/// An elementary function is one long chain of dependent operations. With several registers, the processor has
/// other chains to work on while one waits.
#[derive(Clone, Copy)]
pub(super) struct SimdLane<S: Simd, const R: usize> {
    simd: S,
    registers: [S::f64s; R],
}

/// Registers of unsigned integers. Sums wrap, since an element that a branch discards may hold anything.
#[derive(Clone, Copy)]
pub(super) struct SimdBits<S: Simd, const R: usize> {
    simd: S,
    registers: [S::u64s; R],
}

/// The result of a comparison, for each element.
#[derive(Clone, Copy)]
pub(super) struct SimdMask<S: Simd, const R: usize> {
    simd: S,
    registers: [S::m64s; R],
}

/// Applies a method of [`Simd`] to the operands' first registers, then to their second ones, and so on. The
/// result has the given type. A closure in its place might not be compiled with the wider instructions.
macro_rules! each_register {
    ($type:ident, $instruction:ident($first:ident $(, $other:ident)*)) => {{
        let simd = $first.simd;
        let mut registers = [simd.$instruction($first.registers[0] $(, $other.registers[0])*); R];
        for index in 1..R {
            registers[index] = simd.$instruction($first.registers[index] $(, $other.registers[index])*);
        }
        $type { simd, registers }
    }};
}

/// Views registers as their elements. What pulp lacks is a loop over these, which the compiler vectorizes.
#[inline(always)]
fn elements<Register: Pod, Element: Pod, const R: usize>(registers: &mut [Register; R]) -> &mut [Element] {
    bytemuck::cast_slice_mut(registers)
}

#[inline(always)]
fn cast_each<From: Pod, To: Pod, const R: usize>(registers: [From; R]) -> [To; R] {
    let mut cast = [To::zeroed(); R];
    for index in 0..R {
        cast[index] = bytemuck::cast(registers[index]);
    }
    cast
}

impl<S: Simd, const R: usize> SimdLane<S, R> {
    /// This is the number of elements in a lane.
    pub(super) const LENGTH: usize = R * S::F64_LANES;

    /// Loads the rows of an operand from `first` on. A scalar is broadcast.
    #[inline(always)]
    pub(super) fn load(simd: S, operand: &[f64], first: usize) -> Self {
        // Padding with the last row takes no branch that the real rows do not take.
        let mut registers = [simd.splat_f64s(operand[operand.len() - 1]); R];
        if let Some(rows) = operand.get(first..first + Self::LENGTH) {
            for (register, rows) in registers.iter_mut().zip(rows.chunks_exact(S::F64_LANES)) {
                *register = bytemuck::pod_read_unaligned(bytemuck::cast_slice(rows));
            }
        } else if let Some(rows) = operand.get(first..) {
            elements(&mut registers)[..rows.len()].copy_from_slice(rows);
        }
        Self { simd, registers }
    }

    /// Stores as many elements as `out` has room for.
    #[inline(always)]
    pub(super) fn store(self, out: &mut [f64]) {
        // A copy of a constant length is a few instructions, and any other is a call.
        if out.len() == Self::LENGTH {
            out.copy_from_slice(bytemuck::cast_slice(&self.registers));
        } else {
            let mut registers = self.registers;
            out.copy_from_slice(&elements(&mut registers)[..out.len()]);
        }
    }
}

impl<S: Simd, const R: usize> SimdBits<S, R> {
    #[inline(always)]
    fn splat(self, value: u64) -> Self {
        Self { registers: [self.simd.splat_u64s(value); R], ..self }
    }

    #[inline(always)]
    fn shift_each(mut self, mut counts: Self, shift: impl Fn(u64, u32) -> u64) -> Self {
        let counts: &[u64] = elements(&mut counts.registers);
        for (element, &count) in elements(&mut self.registers).iter_mut().zip(counts) {
            *element = shift(*element, count as u32);
        }
        self
    }
}

impl<S: Simd, const R: usize> SimdMask<S, R> {
    #[inline(always)]
    fn any(self) -> bool {
        let mut union = self.registers[0];
        for index in 1..R {
            union = self.simd.or_m64s(union, self.registers[index]);
        }
        self.simd.first_true_m64s(union) < S::F64_LANES
    }
}

/// Implements operators whose operands have the same type, each by the given method of [`Simd`].
macro_rules! register_operators {
    ($type:ident: $($trait:ident $method:ident $instruction:ident),+) => {$(
        impl<S: Simd, const R: usize> $trait for $type<S, R> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: Self) -> Self {
                each_register!($type, $instruction(self, right))
            }
        }
    )+};
}

/// Implements operators whose right operand is a constant, which is broadcast.
macro_rules! constant_operators {
    ($type:ident, $constant:ty: $($trait:ident $method:ident),+) => {$(
        impl<S: Simd, const R: usize> $trait<$constant> for $type<S, R> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: $constant) -> Self {
                self.$method(self.splat(right))
            }
        }
    )+};
}

register_operators!(SimdLane: Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);
register_operators!(SimdBits: Add add add_u64s, Sub sub sub_u64s);
register_operators!(SimdBits: BitAnd bitand and_u64s, BitOr bitor or_u64s, BitXor bitxor xor_u64s);
register_operators!(SimdMask: BitAnd bitand and_m64s, BitOr bitor or_m64s);
constant_operators!(SimdLane, f64: Add add, Sub sub, Mul mul, Div div);
constant_operators!(SimdBits, u64: Add add, BitAnd bitand, BitOr bitor, Shl shl, Shr shr);

impl<S: Simd, const R: usize> Shl for SimdBits<S, R> {
    type Output = Self;

    #[inline(always)]
    fn shl(self, counts: Self) -> Self {
        self.shift_each(counts, u64::wrapping_shl)
    }
}

impl<S: Simd, const R: usize> Shr for SimdBits<S, R> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, counts: Self) -> Self {
        self.shift_each(counts, u64::wrapping_shr)
    }
}

impl<S: Simd, const R: usize> Neg for SimdLane<S, R> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_bits(self.to_bits() ^ self.splat(-0.0).to_bits())
    }
}

impl<S: Simd, const R: usize> Not for SimdMask<S, R> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        each_register!(Self, not_m64s(self))
    }
}

impl<S: Simd, const R: usize> Bits for SimdBits<S, R> {}

impl<S: Simd, const R: usize> Lane for SimdLane<S, R> {
    type Bits = SimdBits<S, R>;
    type Mask = SimdMask<S, R>;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        Self { registers: [self.simd.splat_f64s(value); R], ..self }
    }

    #[inline(always)]
    fn abs(self) -> Self {
        each_register!(Self, abs_f64s(self))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        each_register!(Self, sqrt_f64s(self))
    }

    #[inline(always)]
    fn truncate(mut self) -> Self {
        for element in elements(&mut self.registers) {
            *element = f64::trunc(*element);
        }
        self
    }

    #[inline(always)]
    fn less(self, other: Self) -> SimdMask<S, R> {
        each_register!(SimdMask, less_than_f64s(self, other))
    }

    #[inline(always)]
    fn less_equal(self, other: Self) -> SimdMask<S, R> {
        each_register!(SimdMask, less_than_or_equal_f64s(self, other))
    }

    #[inline(always)]
    fn equal(self, other: Self) -> SimdMask<S, R> {
        each_register!(SimdMask, equal_f64s(self, other))
    }

    #[inline(always)]
    fn to_bits(self) -> SimdBits<S, R> {
        SimdBits { simd: self.simd, registers: cast_each(self.registers) }
    }

    #[inline(always)]
    fn from_bits(bits: SimdBits<S, R>) -> Self {
        Self { simd: bits.simd, registers: cast_each(bits.registers) }
    }

    #[inline(always)]
    fn has_any(bits: SimdBits<S, R>, pattern: u64) -> SimdMask<S, R> {
        let common = bits & pattern;
        let zero = bits.splat(0);
        !each_register!(SimdMask, equal_u64s(common, zero))
    }

    #[inline(always)]
    fn look_up<const N: usize>(table: &'static [f64], mut first: SimdBits<S, R>) -> [Self; N] {
        let mut entries = [Self::from_bits(first); N];
        let indices: &[u64] = elements(&mut first.registers);
        for (offset, entry) in entries.iter_mut().enumerate() {
            for (element, &index) in elements(&mut entry.registers).iter_mut().zip(indices) {
                // An element that a branch discards may have any index.
                *element = table[(index as usize).min(table.len() - N) + offset];
            }
        }
        entries
    }

    #[inline(always)]
    fn select(mask: SimdMask<S, R>, then: Self, otherwise: Self) -> Self {
        each_register!(Self, select_f64s(mask, then, otherwise))
    }

    /// A closure is compiled for the baseline unless it is inlined into code that has the wider instructions.
    /// So each is called in one place only, under `vectorize`, where the compiler is sure to inline it.
    #[inline(always)]
    fn branch_many<const N: usize>(
        mask: SimdMask<S, R>,
        then: impl FnOnce() -> [Self; N],
        otherwise: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let simd = mask.simd;
        let mut results = [Self { simd, registers: [simd.splat_f64s(0.0); R] }; N];
        if mask.any() {
            results = simd.vectorize(then);
        }
        if (!mask).any() {
            results = select_many(mask, results, simd.vectorize(otherwise));
        }
        results
    }

    #[inline(always)]
    fn repeat<const N: usize>(
        mut state: [Self; N],
        step: impl Fn([Self; N]) -> ([Self; N], SimdMask<S, R>),
    ) -> [Self; N] {
        let zero = state[0].splat(0.0);
        let mut is_running = zero.equal(zero);
        while is_running.any() {
            let (next, again) = step(state);
            state = select_many(is_running, next, state);
            is_running = is_running & again;
        }
        state
    }

    #[inline(never)]
    fn call_cold<const N: usize>(
        self,
        _: &'static str,
        function: impl FnOnce(Self) -> [Self; N],
    ) -> [Self; N] {
        self.simd.vectorize(
            #[inline(always)]
            || function(self),
        )
    }
}

#[inline(always)]
fn select_many<L: Lane, const N: usize>(mask: L::Mask, then: [L; N], mut otherwise: [L; N]) -> [L; N] {
    for index in 0..N {
        otherwise[index] = L::select(mask, then[index], otherwise[index]);
    }
    otherwise
}

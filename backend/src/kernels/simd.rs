//! Picks the instruction set at run time.

use std::fmt;
use std::str::FromStr;

use lanekeeper_base::spelling;

use crate::failure::Failure;

/// An instruction set that the kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Simd {
    Scalar,
    Sse2,
    Avx2,
    Avx512,
    Neon,
}

/// Why a name gives no instruction set.
#[derive(Debug, thiserror::Error)]
pub enum SimdError {
    /// The name is known, but this machine lacks the instruction set.
    #[error(transparent)]
    Unavailable(Failure),
    #[error("write `auto`, {}", spelling::list(Simd::ALL.map(Simd::name), "or"))]
    UnknownName,
}

impl Simd {
    const ALL: [Self; 5] = [Self::Scalar, Self::Sse2, Self::Neon, Self::Avx2, Self::Avx512];

    /// Returns the instruction sets that this machine has, narrowest first.
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|simd| simd.detect().is_some()).collect()
    }

    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::Scalar)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Sse2 => "sse2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    /// Returns the proof that this machine has the instruction set.
    pub(crate) fn lanes(self) -> Result<Lanes, Failure> {
        self.detect().ok_or_else(|| Failure::UnavailableSimd {
            wanted: self.name(),
            available: Self::available().into_iter().map(Self::name).collect(),
        })
    }

    fn detect(self) -> Option<Lanes> {
        match self {
            Self::Scalar => Some(Lanes::Scalar),
            Self::Sse2 => cfg!(target_arch = "x86_64").then_some(Lanes::Baseline),
            Self::Neon => cfg!(target_arch = "aarch64").then_some(Lanes::Baseline),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => pulp::x86::V3::try_new().map(Lanes::Avx2),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => pulp::x86::V4::try_new().map(Lanes::Avx512),
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => None,
        }
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Reads the name of an instruction set that this machine has, or `auto` for the best of them.
impl FromStr for Simd {
    type Err = SimdError;

    fn from_str(name: &str) -> Result<Self, SimdError> {
        if name == "auto" {
            return Ok(Self::best());
        }
        let simd = Self::ALL.into_iter().find(|simd| simd.name() == name).ok_or(SimdError::UnknownName)?;
        simd.lanes().map_err(SimdError::Unavailable)?;
        Ok(simd)
    }
}

/// An instruction set, with the proof that the machine has it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lanes {
    Scalar,
    /// Two lanes, in what every machine of this architecture has: SSE2 or NEON.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Lanes {
    pub(crate) fn count(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Baseline => 2,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => 4,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => 8,
        }
    }
}

/// Compiles a function once for each instruction set. Callers pass [`Lanes`] in place of the first parameter.
///
/// Only what is inlined into the body gets the wider instructions, so its helpers are `#[inline(always)]`.
macro_rules! vectorized {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$set:ident>(
            $simd:ident: $_set:ty, $($argument:ident: $type:ty),* $(,)?
        ) $(-> $result:ty)? $body:block
    ) => {
        $(#[$attribute])*
        $visibility fn $name(lanes: $crate::kernels::Lanes, $($argument: $type),*) $(-> $result)? {
            use $crate::kernels::Lanes;
            // This makes a closure `FnOnce`. One that could be called twice gets a wrapper, which is not inlined.
            #[cfg(target_arch = "x86_64")]
            fn once<R, F: FnOnce() -> R>(closure: F) -> F {
                closure
            }
            #[inline(always)]
            fn body<$set: pulp::Simd>($simd: $set, $($argument: $type),*) $(-> $result)? $body
            // This is kept apart, so that a call does not set up the stack frames of all the versions.
            #[inline(never)]
            fn plain<$set: pulp::Simd>(simd: $set, $($argument: $type),*) $(-> $result)? {
                body(simd, $($argument),*)
            }
            match lanes {
                Lanes::Scalar => plain(pulp::Scalar, $($argument),*),
                Lanes::Baseline => plain(pulp::Scalar128b, $($argument),*),
                #[cfg(target_arch = "x86_64")]
                Lanes::Avx2(simd) => simd.vectorize(once(#[inline(always)] move || body(simd, $($argument),*))),
                #[cfg(target_arch = "x86_64")]
                Lanes::Avx512(simd) => simd.vectorize(once(#[inline(always)] move || body(simd, $($argument),*))),
            }
        }
    };
}
pub(crate) use vectorized;

/// The number of elements in a cache line.
pub(crate) const LINE: usize = 8;

/// Asks for the cache line of an address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(_address: *const f64) {
    // SAFETY: every x86-64 machine has SSE, and a prefetch of any address has no effect that a program can see.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

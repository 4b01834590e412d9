//! The elementary functions, such as `exp`, `sin` and `pow`, with the same bits on every machine and target.
//!
//! Each function is written once, over a [`Lane`]. With `f64` as the lane it computes a number, with the
//! engine's SIMD lane a register of numbers, and with the C emitter's lane it writes a C function. The methods
//! and coefficients are fdlibm's.
//!
//! The bits are released: they are those of the `libm` crate 0.2.16, which the tests compare with. So no
//! threshold may move and no sum may be regrouped, even where that would be more accurate. Only the sign
//! and payload of a NaN are free, because every NaN leaves a program as the same one.
//!
//! This module uses nothing else in its crate.

mod error_function;
mod exponential;
mod floats;
mod lane;
mod logarithm;
mod power;
mod range_reduction;
#[cfg(test)]
mod tests;
mod trigonometric;

pub use error_function::erf;
pub use exponential::{exp, expm1, tanh};
pub use floats::scale;
pub use lane::{Bits, Lane};
pub use logarithm::{log, log1p};
pub use power::pow;
pub use trigonometric::{cos, sin};

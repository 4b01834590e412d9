//! Compares the scalar form with the `libm` crate, whose bits are the released ones.

use lanekeeper_testing::arguments::{hard_arguments, hard_powers};

/// The generators add this many random cases to their fixed ones.
const RANDOM_CASES: usize = 100_000;

fn is_same(found: f64, expected: f64) -> bool {
    found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan())
}

#[test]
fn functions_of_one_argument_give_the_released_bits() {
    for x in hard_arguments(RANDOM_CASES) {
        for (name, found, expected) in [
            ("exp", super::exp(x), libm::exp(x)),
            ("log", super::log(x), libm::log(x)),
            ("sin", super::sin(x), libm::sin(x)),
            ("cos", super::cos(x), libm::cos(x)),
            ("tanh", super::tanh(x), libm::tanh(x)),
            ("expm1", super::expm1(x), libm::expm1(x)),
            ("log1p", super::log1p(x), libm::log1p(x)),
            ("erf", super::erf(x), libm::erf(x)),
        ] {
            assert!(is_same(found, expected), "{name}({x:e}) is {found:e}, not {expected:e}");
        }
    }
}

#[test]
fn pow_gives_the_released_bits() {
    for (x, y) in hard_powers(RANDOM_CASES) {
        let found = super::pow(x, y);
        let expected = libm::pow(x, y);
        assert!(is_same(found, expected), "pow({x:e}, {y:e}) is {found:e}, not {expected:e}");
    }
}

#[test]
fn scaling_rounds_once() {
    for exponent in -1500..=1500 {
        for x in [0.0, 0.75, 1.0, 1.0_f64.next_up(), -1.5, 1.0 / 3.0, 7e28] {
            let found = super::scale(x, f64::from(exponent));
            assert!(is_same(found, libm::scalbn(x, exponent)), "{x} · 2^{exponent} is not {found:e}");
        }
    }
}

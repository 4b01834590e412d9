//! `fsum` and `fsum_by` against exact big-integer arithmetic.

use fastrand::Rng;
use num_bigint::{BigInt, Sign};

use crate::{bits, job, program, targets};

/// Returns the value as a whole number of units of 2^-1074.
fn exactly(value: f64) -> BigInt {
    let exponent = value.to_bits() >> 52 & 0x7ff;
    let fraction = value.to_bits() & ((1 << 52) - 1);
    let magnitude = if exponent == 0 {
        BigInt::from(fraction)
    } else {
        BigInt::from(fraction | 1 << 52) << (exponent - 1)
    };
    if value < 0.0 { -magnitude } else { magnitude }
}

/// Returns the nearest number, and whether there was a tie. It finds the neighbours by bisection on the bits, so
/// it shares no step with the product.
fn nearest(sum: BigInt) -> (f64, bool) {
    let magnitude = BigInt::from(sum.magnitude().clone());
    let at = |bits| exactly(f64::from_bits(bits));
    let mut below = 0;
    let mut above = f64::INFINITY.to_bits();
    while above - below > 1 {
        let middle = below + (above - below) / 2;
        if at(middle) <= magnitude { below = middle } else { above = middle }
    }
    let under = &magnitude - at(below);
    let over = at(above) - &magnitude;
    let rounds_down = under < over || (under == over && below % 2 == 0);
    let rounded = f64::from_bits(if rounds_down { below } else { above });
    (if sum.sign() == Sign::Minus { -rounded } else { rounded }, under == over)
}

fn column(rng: &mut Rng) -> Vec<f64> {
    let (low, high) =
        rng.choice([(0, 2), (0, 2046), (1000, 1040), (1020, 1023), (2040, 2046), (900, 1200)]).unwrap();
    let number = |rng: &mut Rng| {
        f64::from_bits(u64::from(rng.bool()) << 63 | rng.u64(low..=high) << 52 | rng.u64(..1 << 52))
    };
    let count = rng.choice([1, 2, 5, 40, 700]).unwrap();
    let mut terms: Vec<_> = (0..count).map(|_| number(rng)).collect();
    if rng.bool() {
        // All but one cancel, and half a last place of that one makes a tie.
        terms.extend(terms[1..].to_vec().iter().map(|term| -term));
        terms.push((terms[0].abs() - terms[0].abs().next_down()).abs() / 2.0);
        if let Some(tie_breaker) = rng.choice([None, None, Some(5e-324), Some(-5e-324)]).unwrap() {
            terms.push(tie_breaker);
        }
    }
    rng.shuffle(&mut terms);
    terms
}

#[test]
fn true_sums_are_rounded_once() {
    let mut rng = Rng::with_seed(1);
    let targets = targets();
    let mut ties = 0;
    let mut subnormals = 0;
    let mut overflows = 0;
    let mut cancellations = 0;
    for _ in 0..600 {
        let terms = column(&mut rng);
        let keys: Vec<_> = terms.iter().map(|_| rng.usize(..2)).collect();
        let mut group_sums = [BigInt::ZERO; 3];
        for (&term, &key) in terms.iter().zip(&keys) {
            group_sums[key] += exactly(term);
        }
        let (total, is_tie) = nearest(group_sums.iter().sum());
        let group_totals = group_sums.map(|sum| nearest(sum).0);
        let whole = job(&program(&format!("return fsum({terms:?})"))).unwrap();
        let grouped = job(&program(&format!("return fsum_by({terms:?}, key: {keys:?}, groups: 3)"))).unwrap();
        for (name, run) in &targets {
            assert_eq!(bits(&run(&whole).unwrap()[0].elements), bits(&[total]), "{name}: {terms:?}");
            assert_eq!(bits(&run(&grouped).unwrap()[0].elements), bits(&group_totals), "{name}: {terms:?}");
        }
        ties += u32::from(is_tie);
        subnormals += u32::from(total.is_subnormal());
        overflows += u32::from(total.is_infinite());
        cancellations += u32::from(terms.iter().any(|term| term.abs() > 1e20 * total.abs()));
    }
    let reached = [ties, subnormals, overflows, cancellations];
    assert!(
        reached.iter().all(|&count| count >= 10),
        "ties, subnormals, overflows, cancellations: {reached:?}"
    );
}

//! `fsum` and `fsum_by` against exact big-integer arithmetic.

use fastrand::Rng;
use num_bigint::{BigInt, Sign};

use crate::{bits, job, program, targets};

/// In units of 2^-1074.
fn exactly(value: f64) -> BigInt {
    let (exponent, fraction) = (value.to_bits() >> 52 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
    let magnitude = if exponent == 0 {
        BigInt::from(fraction)
    } else {
        BigInt::from(fraction | 1 << 52) << (exponent - 1)
    };
    if value < 0.0 { -magnitude } else { magnitude }
}

/// Finds the neighbours by bisection on the bits, so it shares no step with the product. Also says if it was a tie.
fn nearest(sum: BigInt) -> (f64, bool) {
    let magnitude = BigInt::from(sum.magnitude().clone());
    let at = |bits| exactly(f64::from_bits(bits));
    let (mut below, mut above) = (0, f64::INFINITY.to_bits());
    while above - below > 1 {
        let middle = below + (above - below) / 2;
        if at(middle) <= magnitude { below = middle } else { above = middle }
    }
    let (under, over) = (&magnitude - at(below), at(above) - &magnitude);
    let rounded = f64::from_bits(if (&under, below % 2) < (&over, above % 2) { below } else { above });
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
        terms.extend(rng.choice([None, None, Some(5e-324), Some(-5e-324)]).unwrap());
    }
    rng.shuffle(&mut terms);
    terms
}

#[test]
fn true_sums_are_rounded_once() {
    let mut rng = Rng::with_seed(1);
    let (targets, mut reached) = (targets(), [0; 4]);
    for _ in 0..600 {
        let terms = column(&mut rng);
        let keys: Vec<_> = terms.iter().map(|_| rng.usize(..2)).collect();
        let sum_of = |key: Option<usize>| {
            nearest(
                terms
                    .iter()
                    .zip(&keys)
                    .filter(|(_, own)| key.is_none_or(|key| key == **own))
                    .map(|(&term, _)| exactly(term))
                    .sum(),
            )
        };
        let (total, is_tie) = sum_of(None);
        let whole = job(&program(&format!("return fsum({terms:?})"))).unwrap();
        let grouped = job(&program(&format!("return fsum_by({terms:?}, key: {keys:?}, groups: 3)"))).unwrap();
        for (name, run) in &targets {
            assert_eq!(bits(&run(&whole).unwrap()[0].elements), bits(&[total]), "{name}: {terms:?}");
            assert_eq!(
                bits(&run(&grouped).unwrap()[0].elements),
                bits(&[sum_of(Some(0)).0, sum_of(Some(1)).0, 0.0]),
                "{name}: {terms:?}"
            );
        }
        let cancels = terms.iter().any(|term| term.abs() > 1e20 * total.abs());
        for (count, happened) in
            reached.iter_mut().zip([is_tie, total.is_subnormal(), total.is_infinite(), cancels])
        {
            *count += u32::from(happened);
        }
    }
    assert!(
        reached.iter().all(|&count| count >= 10),
        "ties, subnormals, overflows, cancellations: {reached:?}"
    );
}

//! What each builtin computes, and how runs fail, on every target.

use crate::{bits, job, program, targets};

const NAN: f64 = f64::NAN;

#[test]
fn builtins_give_their_defined_bits() {
    let cases: &[(&str, &[f64])] = &[
        ("return [1, 2] * 3 - [0.5, -1] / 2", &[2.75, 6.5]),
        ("return -[0, -2]", &[-0.0, 2.0]),
        ("x := [1, 2, 0] / [1, 1, 0] return (x < 2) + 2 * (x >= 2) + 4 * (x != x)", &[1.0, 2.0, 4.0]),
        (
            "return choose(when: [0, -0, 0, 3] / [1, 1, 0, 1], then: 7, else: [1, 2, 3, 4])",
            &[1.0, 2.0, 7.0, 7.0],
        ),
        ("return round([0.5, 1.5, 2.5, -0.5])", &[0.0, 2.0, 2.0, -0.0]),
        ("x := [-1.5, 1.5] return floor(x) + 10 * ceil(x) + 100 * trunc(x)", &[-112.0, 121.0]),
        ("return mod([7, -7, 1], [4, 4, 0])", &[3.0, -3.0, NAN]),
        ("return isnan([0, 1, -0, 2] / [0, 0, 1, 1])", &[1.0, 0.0, 0.0, 0.0]),
        ("return expm1([1e-20, -0, -50, 1.1])", &[1e-20, -0.0, -1.0, 2.0041660239464334]),
        ("return log1p([1e-20, -0, -2, 1])", &[1e-20, -0.0, NAN, std::f64::consts::LN_2]),
        ("return erf([-0, 1, -6])", &[-0.0, 0.8427007929497149, -1.0]),
        ("return fma(0.1, 10, -1)", &[5.551115123125783e-17]),
        ("x := [0.1, 0.1] return x * 10 - 1", &[0.0, 0.0]),
        ("return min([0, -0, 1, 0] / [1, 1, 1, 0], [-0, 0, 2, 5])", &[-0.0, -0.0, 1.0, NAN]),
        ("return max([0, -0, 1], [-0, 0, 2] / [1, 1, 0] * [1, 1, 0])", &[0.0, 0.0, NAN]),
        ("return min([0, -0, 0])", &[-0.0]),
        ("return argmin([0, -0, -0]) + 10 * argmax([3, 9, 1, 9])", &[11.0]),
        ("return argmax([5, 0, 0] / [1, 0, 0])", &[1.0]),
        ("return sum([1e16, 1, -1e16, 1], order: oracle)", &[1.0]),
        ("return sum([-0, -0], order: oracle)", &[0.0]),
        ("return fsum([1e16, 1, -1e16, 1])", &[2.0]),
        ("return fsum([1, -1] / 0)", &[NAN]),
        ("return isum(integers(count: 3))", &[1.0 - 1022.0 + 2043.0]),
        ("return scan([1e16, 1, -1e16, 1], order: oracle)", &[1e16, 1e16, 0.0, 1.0]),
        ("return mean([1, 2], order: oracle) + dot([1, 2], [3, 4], order: oracle)", &[12.5]),
        (
            "return sum_by([1e16, 5, 1, -1e16], key: [2, 0, 2, 2], groups: 4, order: oracle)",
            &[5.0, 0.0, 0.0, 0.0],
        ),
        ("return fsum_by([1e16, 5, 1, -1e16], key: [2, 0, 2, 2], groups: 3)", &[5.0, 0.0, 1.0]),
        ("return fsum_by(1, key: [1, 1, -0], groups: 2) + fsum_by([1, 2], key: 1, groups: 2)", &[1.0, 5.0]),
        ("return gather([5, 6], at: [1, 2, -1, 0.5, 0], fill: 9)", &[6.0, 9.0, 9.0, 9.0, 5.0]),
        ("return gather(4, at: [0, 0])", &[4.0, 4.0]),
        (
            "x := [1, 2, 3] return shift(x, by: 1, fill: 7) + 10 * shift(x, by: -2, fill: 0) + shift(x, by: 1e300, fill: 0)",
            &[2.0, 3.0, 17.0],
        ),
        ("return shift(4, by: 1, fill: 7) + shift(4, by: 0, fill: 7)", &[11.0]),
        ("return range(count: len([4, 5]) + 1)", &[0.0, 1.0, 2.0]),
        ("x := indices(count: 5) return gather(x, at: 4) + isum(x != source(count: 5))", &[0.0009765625]),
        ("return iterate(times: 4, from: 0, with: (c, t) => c * 10 + t)", &[123.0]),
        ("return iterate(times: 3, from: 0, with: (c, t) => c * 10 + len(c) + 0 * [1, 1])", &[122.0, 122.0]),
        (
            "return iterate(times: 1, from: [1, 2], with: (c, t) => range(count: len(c) + 1))",
            &[0.0, 1.0, 2.0],
        ),
        ("return iterate(times: 99, from: 1, with: (c, t) => c * 2, until: (c, t) => c > 10)", &[16.0]),
        (
            "return iterate(times: 99, from: 1, with: (c, t) => c * [2, 3], until: (c, t) => t == 0)",
            &[2.0, 3.0],
        ),
        (
            "return iterate(times: 99, from: 1, with: (c, t) => c * [2, 3], until: (c, t) => max(c) > 10)",
            &[8.0, 27.0],
        ),
        (
            "r := iterate(times: 3, from: {a: [1, 2], b: [3, 4]}, with: (s, t) => {a: s.b, b: s.a}) return r.a * 10 + r.b",
            &[31.0, 42.0],
        ),
        (
            "r := iterate(times: 2, from: {a: [0, 0], b: [0, 0]}, with: (s, t) => { n := s.a + s.b + 1 return {a: n, b: n} }) return r.a + r.b",
            &[6.0, 6.0],
        ),
        (
            "x := [1, 2] return iterate(times: 2, from: x, with: (c, t) => c) + iterate(times: 2, from: 0, with: (c, t) => x) + x",
            &[3.0, 6.0],
        ),
        ("a := iterate(times: 2, from: 1, with: (c, t) => c + 1) return a + 1", &[4.0]),
        (
            "x := [1, 2] _dead := iterate(times: 2, from: 0, with: (c, t) => x * 2 + c) return x * 2",
            &[2.0, 4.0],
        ),
        ("x := [1, 2] return iterate(times: 2, from: 0, with: (c, t) => x * 2 + c) + x * 2", &[6.0, 12.0]),
        (
            "return iterate(times: 3, from: [0, 1], with: (c, t) => c + iterate(times: 2, from: t, with: (d, u) => d + c * u))",
            &[4.0, 12.0],
        ),
        // Only what the result needs is computed.
        ("_dead := isum(0.5) + [1, 2] * [1, 2, 3] return len(isum(0.5))", &[1.0]),
        (
            "r := iterate(times: 3, from: {a: 0, b: 0}, with: (s, t) => {a: t, b: range(count: len(s.b) + 1)}) return r.a",
            &[2.0],
        ),
    ];
    for (name, run) in targets() {
        for (body, expected) in cases {
            let outputs = job(&program(body))
                .and_then(|job| run(&job))
                .unwrap_or_else(|failure| panic!("{name}: {body}: {failure:?}"));
            assert_eq!(
                bits(&outputs[0].elements),
                bits(expected),
                "{name}: {body}: {:?}",
                &outputs[0].elements[..]
            );
        }
    }
}

#[test]
fn a_failed_run_names_its_operation_and_its_lowest_bad_row() {
    let many =
        "n := range(count: 200000) bad := choose(when: (n == 70001) + (n > 150000), then: 2.5, else: 0)";
    let mut oracle_messages = Vec::new();
    for (name, run) in targets() {
        for (body, word, cause) in [
            (
                &*format!("{many} return sum_by(1, key: bad, groups: 3)"),
                "sum_by",
                "row 70001 (counting from 0) is 2.5",
            ),
            (
                &format!("{many} return fsum_by(n, key: 2 * bad, groups: 3)"),
                "fsum_by",
                "row 70001 (counting from 0) is 5",
            ),
            (&format!("{many} return sum(gather(n, at: bad))"), "gather", "row 70001"),
            (&format!("{many} return isum(bad)"), "isum", "row 70001"),
            ("return gather([1, 2], at: 0 / 0)", "gather", "is NaN"),
            ("return isum([4503599627370496, -4503599627370496])", "isum", "2^53"),
            ("return isum(1 / 0)", "isum", "is inf"),
            ("return random(count: 2, stream: -1)", "random", "is -1"),
            ("return [1, 2] + [1, 2, 3]", "+", "2 and 3 elements"),
            ("return indices(count: 0)", "indices", "at least one"),
            ("return range(count: fsum([1, 2]))", "range", "known before the run"),
            ("return range(count: 1e15)", "range", "memory"),
            (
                "return iterate(times: 3, from: 0, with: (c, t) => range(count: len(c) + 1), until: (c, t) => 1)",
                "iterate",
                "keep one length",
            ),
            (
                "return iterate(times: 3, from: 0, with: (c, t) => c, until: (c, t) => [0, 1])",
                "until",
                "must be a scalar",
            ),
            ("@bless(7) _x := source(count: 3) return 1", "source", "blessed: 0x00000007"),
            ("return source(file: \"absent.npy\")", "source", "absent.npy"),
        ] {
            let text = program(body);
            let Err(failure) = job(&text).and_then(|job| run(&job)) else { panic!("{name}: {body} ran") };
            let at = lanekeeper_testing::entry(&text)
                .location(failure.site().unwrap_or_else(|| panic!("{name}: {failure:?}")));
            assert!(
                at.text() == word && failure.to_string().contains(cause),
                "{name}: {body}: at {}: {}",
                at.text(),
                failure
            );
            // The operating system words part of the message for a missing file.
            if name == "oracle" && cause != "absent.npy" {
                oracle_messages.push(format!("{word}: {failure}"));
            }
        }
    }
    insta::assert_snapshot!("failed_runs", oracle_messages.join("\n"));
}

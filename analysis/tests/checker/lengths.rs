//! Holds the quick proof that lengths agree to the unfolding that it saves.

use fastrand::Rng;
use lanekeeper_analysis::{Code, check, entry_named};
use lanekeeper_lattice::Poll;
use lanekeeper_lattice::graph::TypeClaim;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::program::Lengths;
use lanekeeper_testing::database;

const LEAVES: &[&str] = &[
    "1",
    "2",
    "0.5",
    "0",
    "[4]",
    "[1, 2]",
    "[1, 2, 3]",
    "range(count: 2)",
    "column",
    "scalar",
    "source(file: \"x.npy\")",
    "source(file: \"x.csv\", as: matrix)",
];

/// Each `#` stands for an operand.
const FORMS: &[&str] = &[
    "(# + #)",
    "(# * #)",
    "choose(when: #, then: #, else: #)",
    "sum(#)",
    "max(#)",
    "scan(#)",
    "len(#)",
    "range(count: (#) + 0)",
    "range(count: len(#))",
    "range(count: same(#))",
    "random(count: 2, stream: #)",
    "gather(#, at: #)",
    "gather(#, at: #, fill: #)",
    "shift(#, by: 1, fill: #)",
    "shift(#, by: same(#), fill: 0)",
    "sum_by(#, key: #, groups: 2)",
    "transpose(#)",
    "same(#)",
    "takes_float(#)",
    "gives_float(#)",
    "iterate(times: 3, from: #, with: (c, t) => c + #)",
    "iterate(times: 3, from: #, with: (c, t) => #)",
    "iterate(times: same(#), from: #, with: (c, t) => c + t)",
    "iterate(times: 3, from: #, with: (c, t) => c + t, until: (c, t) => c > #)",
    "iterate(times: 3, from: {a: #, b: #}, with: (c, t) => {a: c.b, b: c.a + #}).a",
];

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.u32(..4) == 0 {
        return LEAVES[rng.usize(..LEAVES.len())].to_owned();
    }
    let mut pieces = FORMS[rng.usize(..FORMS.len())].split('#');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + &expression(rng, depth - 1) + piece)
}

#[test]
fn a_check_warns_of_just_the_lengths_and_types_that_unfolding_refutes() {
    let mut rng = Rng::with_seed(1);
    let mut counts = [[0; 2]; 2];
    for _ in 0..3000 {
        let depth = rng.u32(1..4);
        let text = format!(
            "package p
            func same(x Matrix) Matrix {{ return x }}
            func takes_float(x Float) Matrix {{ return x }}
            func gives_float(x Column) Float {{ return x }}
            func main(column Column, scalar Float) Column {{ return {} }}",
            expression(&mut rng, depth)
        );
        let (db, file) = database(&text);
        let checked = entry_named(&db, file, "main").unwrap().checked;
        let graph = &checked.graph;
        assert!(!graph.is_partial, "{text}");

        let lengths = Lengths::from_text(graph, Poll::NEVER);
        let is_refuted = |claim: &TypeClaim| {
            let is_float = graph.declared_at(claim.site).unwrap().types[0] == ValueType::Float;
            lengths.width_of(claim.node) > Some(1) || (is_float && lengths.of(claim.node) > Some(1))
        };
        let expected = [!lengths.faults.is_empty(), graph.type_claims.iter().any(is_refuted)];
        let diagnostics = check(&db, file).diagnostics;
        let warned = [Code::LengthMismatch, Code::TypeMismatch]
            .map(|code| diagnostics.iter().any(|diagnostic| diagnostic.code == code));
        assert_eq!(warned, expected, "{text}");
        counts[usize::from(expected[0])][usize::from(expected[1])] += 1;
    }
    assert!(
        counts[0][0] > 500 && counts[1][0] > 300 && counts[0][1] > 50,
        "too little was tried: {counts:?}"
    );
}

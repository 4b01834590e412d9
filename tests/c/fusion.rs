//! The loops that make emitted C fast, on the lengths at which they hand over to plain ones.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use lanekeeper_backend::{Argument, Control, Job, Request, cpu};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::Options;
use tempfile::TempDir;

use crate::harness::{BUILDS, caller, compile, function, narrower_builds};

const LANE_BAD_KEY: i32 = 5;
const LANE_BAD_INDEX: i32 = 6;

/// This calls a function of three columns, and writes its results' bits to a file. It reads each column from a file,
/// so that one build serves every length.
const DRIVER: &str = include_str!("three_columns.c");

/// A function of the columns `x`, `w` and `k`, with one result for each expression.
struct Subject {
    entry: Entry,
    folder: TempDir,
    expressions: &'static [&'static str],
}

impl Subject {
    fn new(expressions: &'static [&'static str]) -> Self {
        let (mut types, mut fields, mut outputs) = (Vec::new(), Vec::new(), String::new());
        for (index, expression) in expressions.iter().enumerate() {
            types.push(format!("f{index} Column[Float]"));
            fields.push(format!("f{index}: {expression}"));
            write!(outputs, ", outputs[{index}], &rooms[{index}]").unwrap();
        }
        let text = format!(
            "package p func f(x Column[Float], w Column[Float], k Column[Float]) Record[{}] {{ return {{{}}} }}",
            types.join(", "),
            fields.join(", ")
        );
        let entry = function(&text, "f");
        let folder = caller(&entry, &[(&[0.0][..], 0); 3]);
        let main = format!("#define COUNT {}\n#define OUTPUTS {outputs}\n{DRIVER}", expressions.len());
        fs::write(folder.path().join("main.c"), main).unwrap();
        Self { entry, folder, expressions }
    }

    fn compile(&self, build: &str) {
        compile(self.folder.path(), build).unwrap_or_else(|error| panic!("{}", error.messages));
    }

    /// Returns each result's bits, or the status of a failure.
    fn call(&self, columns: &[Vec<f64>; 3], arguments: &[&str]) -> Result<Vec<Vec<u64>>, i32> {
        let folder = self.folder.path();
        for (name, column) in ["x", "w", "k"].into_iter().zip(columns) {
            fs::write(folder.join(name), column.iter().flat_map(|x| x.to_ne_bytes()).collect::<Vec<_>>())
                .unwrap();
        }
        let mut command = Command::new(folder.join("a.out"));
        command
            .args(arguments)
            .current_dir(folder)
            .env("OMP_NUM_THREADS", "3")
            .env("OMP_WAIT_POLICY", "passive");
        let status = command.status().unwrap().code().unwrap();
        let read = |index: usize| {
            let bytes = fs::read(folder.join(index.to_string())).unwrap();
            bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()
        };
        if status == 0 { Ok((0..self.expressions.len()).map(read).collect()) } else { Err(status) }
    }

    fn assert_matches_the_engine(&self, columns: &[Vec<f64>; 3], arguments: &[&str], build: &str) {
        let given = ["x", "w", "k"].into_iter().zip(columns);
        let given = given.map(|(name, column)| Argument::from_array(name, column.clone().into()));
        let request = Request { arguments: given.collect(), ..Request::default() };
        let job = Job::new(self.entry.clone(), &request, &Control::default()).unwrap();
        let plan = job.plan(Options::default()).unwrap();
        let expected = cpu::run(&job, &plan, cpu::Schedule::default(), &Control::default()).unwrap().outputs;
        let found = self.call(columns, arguments).unwrap();
        let lengths = columns.each_ref().map(Vec::len);
        for ((expression, expected), found) in self.expressions.iter().zip(expected).zip(found) {
            let expected = expected.elements.iter().copied().map(canonical_bits);
            assert!(expected.eq(found), "{expression} on lengths {lengths:?} with {build}");
        }
    }
}

/// Returns numbers of both signs and many magnitudes, weights from 0 to 1, and keys below 9,000.
fn columns([x, w, k]: [usize; 3]) -> [Vec<f64>; 3] {
    let fraction = |row: usize, stride: f64| ((row + 1) as f64 * stride).fract();
    let number = |row| (fraction(row, 0.618_033_988_749_894_9) - 0.5) * f64::from(1 << (row % 11)) / 100.0;
    [
        (0..x).map(number).collect(),
        (0..w).map(|row| fraction(row, 0.754_877_666_246_692_7)).collect(),
        (0..k).map(|row| (fraction(row, 0.569_840_290_998_053_2) * 9000.0).floor()).collect(),
    ]
}

#[test]
fn columns_of_any_length_give_the_engines_bits() {
    let subject = Subject::new(&[
        "sum(w * (x - sum(w * x, order: blocks) / sum(w, order: blocks)) * x, order: blocks)",
        "sum(w * log(1 + exp(x)), order: tree)",
        "pow(w, x) + pow(w, 1.5) + sqrt(w) * sin(x * 1e6)",
        "min(x, w) / max(0 * x, -0 * w)",
        "fsum(x * w) + max(x - w)",
        "fsum(exp(60 * x) * w)",
        "scan(x * w + k, order: blocks)",
        "sum_by(w * tanh(x), key: k, groups: 9000, order: blocks)",
        "sum_by(x, key: mod(k, 7), groups: 7, order: blocks)",
        "sum_by(x, key: k, groups: 9000, order: oracle)",
        "fsum_by(x * w, key: mod(k, 7), groups: 7)",
        "gather(x, at: k - 4, fill: 3) * gather(w, at: 0)",
        "iterate(times: 3, from: range(count: 9000), with: (c, t) => sum_by(x * gather(c, at: 8999 - k), key: k, groups: 9000, order: blocks))",
    ]);
    let equal = [1, 7, 8, 65, 511, 513, 32768, 49153, 72001].map(|rows| [rows; 3]);
    let broadcast = [[1, 1025, 1025], [33000, 1, 33000], [33000, 33000, 1], [1, 1, 600]];
    for build in BUILDS {
        subject.compile(build);
        for lengths in equal.into_iter().chain(broadcast) {
            subject.assert_matches_the_engine(&columns(lengths), &[], build);
        }
    }
}

#[test]
fn long_columns_and_large_tables_give_the_engines_bits() {
    let subject = Subject::new(&[
        "sum(x * w, order: blocks)",
        "fsum(x * w)",
        "sum_by(x, key: k * 60, groups: 540000, order: blocks)",
    ]);
    for (build, rows) in [(BUILDS[1], (1 << 21) + 70), (BUILDS[3], (1 << 21) + 1)] {
        subject.compile(build);
        subject.assert_matches_the_engine(&columns([rows; 3]), &[], build);
    }
}

#[test]
fn a_true_sum_is_exact_at_every_scale() {
    let subject =
        Subject::new(&["fsum(x)", "fsum(x * 1e-310)", "fsum(x * 1e298)", "fsum(x * 1e307)", "fsum(x / w)"]);
    let [mut x, mut w, k] = columns([1100; 3]);
    // The halves cancel, so the sum is the speck alone.
    x = x.iter().copied().chain(x.iter().rev().map(|x| -x)).collect();
    x.insert(40, 1e-9 / 3.0);
    w.resize(x.len(), 1e-200);
    w[9] = 0.0;
    for build in [BUILDS[1], BUILDS[3]].into_iter().chain(narrower_builds()) {
        subject.compile(build);
        subject.assert_matches_the_engine(&[x.clone(), w.clone(), k.clone()], &[], build);
    }
}

#[test]
fn a_bad_key_or_index_anywhere_fails_and_writes_nothing() {
    let subject = Subject::new(&["x + 1", "sum_by(gather(x, at: w), key: k, groups: 9000, order: blocks)"]);
    let [x, _, k] = columns([40000; 3]);
    for build in [BUILDS[1], BUILDS[3]] {
        subject.compile(build);
        let bad_numbers = [-1.0, 0.5, -0.25, 5e-324, 40000.0, 1e300, -4.6e15, -1e16, f64::INFINITY, f64::NAN];
        for (bad, row) in bad_numbers.into_iter().zip([0, 511, 16384, 39999].into_iter().cycle()) {
            let mut spoilt = k.clone();
            spoilt[row] = bad;
            assert_eq!(
                subject.call(&[x.clone(), k.clone(), spoilt.clone()], &[]),
                Err(LANE_BAD_KEY),
                "{bad}"
            );
            assert_eq!(subject.call(&[x.clone(), spoilt, k.clone()], &[]), Err(LANE_BAD_INDEX), "{bad}");
        }
        let with_key = |key: f64| [x.clone(), vec![-0.0; x.len()], vec![key; x.len()]];
        assert_eq!(subject.call(&with_key(9000.0), &[]), Err(LANE_BAD_KEY));
        subject.assert_matches_the_engine(&with_key(-0.0), &[], build);
    }
}

#[test]
fn an_output_may_be_an_input() {
    let subject = Subject::new(&[
        "shift(x, by: -1, fill: 0) * w + k",
        "sum(x, order: blocks) * x / x + log(x)",
        "iterate(times: 4, from: x, with: (c, t) => shift(c, by: 1, fill: t) * w)",
    ]);
    for build in [BUILDS[1], BUILDS[3]] {
        subject.compile(build);
        for arguments in [&[][..], &["in-place"]] {
            subject.assert_matches_the_engine(&columns([33000; 3]), arguments, build);
        }
    }
}

#[test]
fn columns_of_unknown_lengths_are_fused() {
    let subject = Subject::new(&["sum(w * (x - 1) * (k + 1), order: blocks)"]);
    let source = fs::read_to_string(subject.folder.path().join("lowered.c")).unwrap();
    let (equal_lengths, broadcasting) = source.split_once("int lk_broadcasting_prepare").unwrap();
    assert!(!equal_lengths.contains("s->slot") && broadcasting.contains("s->slot"));
}

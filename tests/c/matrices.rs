//! Matrices, with shapes that the text gives and with shapes that only the arguments give.

use lanekeeper_backend::{Control, Job, Output, Request, cpu};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_plan::planner::Options;
use lanekeeper_testing::entry;

use crate::harness::{
    Argument, BUILDS, caller_with_arguments, compile, execute, function, lane, lowered, matches_the_engine,
    matches_the_engine_from, printed_bits, printed_widths,
};

const SANITISED: &str = "gcc -O1 -fopenmp -fsanitize=address,undefined -fno-sanitize-recover=all";

const PARAMETERS: &str = "a Matrix, b Matrix, v Column, k Column, g Float";

/// `a` and `v` have a row for each key in `k`, of which there are `g`, and `b` has a row for each column of `a`.
const PRODUCTS_AND_SUMS: &[&str] = &[
    "matmul(a, b, order: blocks)",
    "matmul(a, b, order: tree)",
    "matmul(a, b, order: oracle)",
    "matmul(transpose(a), a, order: tree)",
    "matmul(transpose(a), v, order: blocks)",
    "matmul(a, transpose(a), order: blocks)",
    "sum(a, order: blocks)",
    "sum(a, order: tree)",
    "sum(a * v, axis: 1, order: oracle)",
    "fsum(a) + fsum(a, axis: 1)",
    "isum(floor(a))",
    "scan(a, order: blocks)",
    "scan(a, axis: 1, order: oracle)",
    "scan(a, key: k, groups: g)",
    "sum_by(a, key: k, groups: g, order: blocks)",
    "sum_by(a, key: k, groups: g, where: v > 0, order: oracle)",
    "fsum_by(a, key: k, groups: g)",
    "variance(a, ddof: 1, key: k, groups: g, order: blocks)",
    "solve(matmul(b, transpose(b), order: oracle) + random(count: len(b), stream: 5) * (range(count: len(b)) == transpose(range(count: len(b)))), b)",
];

const STATISTICS: &[&str] = &[
    "count(a > 0) + count(v > 0)",
    "count(a > 0, key: k, groups: g) + count(key: k, groups: g)",
    "fmean(a) + fmean(v)",
    "fmean(a, where: a > 0, key: k, groups: g + 1)",
    "fmean(floor(a * 9) * 5e-324)",
    "fmean(a * 1e-307, axis: 1)",
    "min(a / floor(a))",
    "max(floor(a) * 0, axis: 1)",
    "argmin(floor(a) / floor(a + 3), where: v > 0)",
    "argmax(floor(a), key: k, groups: g + 1)",
    "median(a)",
    "median(floor(a) * 0, axis: 1)",
    "quantile(a, at: 0.37, where: a > -1, key: k, groups: g + 1)",
    "quantile(floor(a) / floor(a), at: 1, axis: 1)",
    "sort(floor(a) * 0 / floor(a + 3))",
    "sort(a, axis: 1)",
    "argsort(floor(a))",
];

const ARRANGEMENTS_AND_LOOPS: &[&str] = &[
    "transpose(a)",
    "(a > 0 and v > 0) + (a / a - 1 or not(floor(a))) * 2",
    "a - a[0] + v",
    "transpose(transpose(a) * 2 + transpose(v))",
    "reshape(transpose(a), width: width(a))",
    "beside(v, a, 7, a[0])",
    "a[k * 0 + len(a) - 1]",
    "gather(transpose(a), at: k - 1, fill: -0)",
    "shift(a, by: g - 1, fill: 3) + shift(a, by: -1, fill: 0, axis: 1)",
    "windows(v, width: g, fill: 0.5)",
    "mean(windows(v, width: 3), axis: 1, order: blocks)",
    "accumulate(v, from: -1 / 0, with: (peak, p) => max(peak, p))",
    "accumulate(a, from: 0, with: (level, row) => level * 0.9 + row)",
    "accumulate(a, from: a[0], with: (level, row) => level / 3 + row)",
    "iterate(times: g, from: 1, with: (c, t) => c * 0.3 + a + t)",
    "iterate(times: len(a), from: 0.1, with: (c, t) => c * 1.1 + t, until: (c, t) => c > 900)",
];

/// Returns the expression for each of [`PARAMETERS`].
fn arguments([rows, width, other_width, groups]: [usize; 4]) -> [String; 5] {
    let matrix = |rows: usize, width: usize, stream: u32| {
        format!("reshape(random(count: {}, stream: {stream}) * 7 - 3.5, width: {width})", rows * width)
    };
    [
        matrix(rows, width, 1),
        matrix(width, other_width, 2),
        format!("indices(count: {rows})"),
        format!("floor(random(count: {rows}, stream: 3) * {groups})"),
        groups.to_string(),
    ]
}

/// Returns a program whose `f` gives the fields, and whose `main` calls it.
fn program(fields: &[&str], arguments: &[String]) -> String {
    let mut types = Vec::new();
    let mut values = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        types.push(format!("f{index} Matrix"));
        values.push(format!("f{index}: {field}"));
    }
    let result = format!("Record[{}]", types.join(", "));
    format!(
        "package p\nfunc f({PARAMETERS}) {result} {{ return {{{}}} }}\nfunc main() {result} {{ return f({}) }}",
        values.join(",\n"),
        arguments.join(", ")
    )
}

fn on_the_engine(text: &str) -> Vec<Output> {
    let control = Control::default();
    let job = Job::new(entry(text), &Request::default(), &control).unwrap();
    let plan = job.plan(Options::default()).unwrap();
    cpu::run(&job, &plan, cpu::Schedule::default(), &control).unwrap().outputs
}

/// Holds the fields to the engine, for shapes that have extents of 1, end inside a tile, and are shared by threads.
fn holds_to_the_engine(fields: &[&str]) {
    let cases = [
        ([1, 1, 1, 1], SANITISED),
        ([1, 5, 7, 2], BUILDS[0]),
        ([70, 1, 3, 3], BUILDS[2]),
        ([330, 131, 133, 5], BUILDS[1]),
        ([201, 170, 2, 4], BUILDS[3]),
        ([67, 35, 129, 9], SANITISED),
    ];
    for (extents, build) in cases {
        let expressions = arguments(extents);
        let text = program(fields, &expressions);
        assert_eq!(matches_the_engine(&entry(&text), &[build], &text), fields.len());

        let mut given = Vec::new();
        for expression in &expressions {
            given.extend(on_the_engine(&format!("package p func main() Matrix {{ return {expression} }}")));
        }
        let given: Vec<_> =
            given.iter().map(|output| Argument::matrix(&output.elements, output.elements.width())).collect();
        let folder = caller_with_arguments(&function(&text, "f"), &given);
        compile(folder.path(), build).unwrap_or_else(|error| panic!("{}", error.messages));
        let expected = on_the_engine(&text);
        for threads in [1, 3] {
            let output = execute(folder.path(), threads);
            let found = printed_bits(&output);
            let widths = printed_widths(&output);
            for (index, field) in fields.iter().enumerate() {
                let elements = &expected[index].elements;
                let bits: Vec<_> = elements.iter().copied().map(canonical_bits).collect();
                assert!(found[index] == bits, "{field} for {extents:?} on {threads} threads");
                assert_eq!(widths[index], elements.width(), "{field} for {extents:?}");
            }
        }
    }
}

#[test]
fn products_and_sums_give_the_engines_bits() {
    holds_to_the_engine(PRODUCTS_AND_SUMS);
}

#[test]
fn statistics_give_the_engines_bits() {
    holds_to_the_engine(STATISTICS);
}

#[test]
fn arrangements_and_loops_give_the_engines_bits() {
    holds_to_the_engine(ARRANGEMENTS_AND_LOOPS);
}

#[test]
fn array_operations_keep_to_the_callers_modes_and_stack() {
    let fields = [
        "matmul(a * 1e-310, b, order: tree)",
        "sum_by(a / 3, key: k, groups: g, order: blocks)",
        "quantile(a * 1e-310, at: 0.3)",
        "fmean(a * 1e-310)",
        "sort(a / floor(a))",
    ];
    let text = program(&fields, &arguments([70_000, 2, 2, 3]));
    for driver in [include_str!("modes.c"), include_str!("small_stack.c")] {
        let builds = ["gcc -O0 -fopenmp -pthread", "clang -O3 -march=native -fopenmp -pthread"];
        assert_eq!(matches_the_engine_from(driver, &entry(&text), &builds, ""), fields.len());
    }
}

/// Returns the status of a function of two matrices of ones, each given as its rows and width, and a scalar.
fn status(expression: &str, a: [usize; 2], b: [usize; 2], q: f64) -> i32 {
    let text = format!("package p func f(a Matrix, b Matrix, q Float) Matrix {{ return {expression} }}");
    let ones = [1.0; 16];
    let matrix = |[rows, width]: [usize; 2]| Argument::matrix(&ones[..rows * width], width);
    let folder =
        caller_with_arguments(&function(&text, "f"), &[matrix(a), matrix(b), Argument::matrix(&[q], 1)]);
    compile(folder.path(), "clang -fsanitize=undefined -fsanitize-trap=all").unwrap();
    execute(folder.path(), 1).status.code().unwrap()
}

#[test]
fn bad_shapes_and_values_are_statuses() {
    let growing = "iterate(times: 3, from: a, with: (c, _) => transpose(c))";
    let cases = [
        ("a + b", [2, 1], [1, 3], 0.0, 0),
        ("a + b", [2, 3], [3, 2], 0.0, 4),
        ("a @ b", [2, 3], [1, 3], 0.0, 4),
        ("beside(a, b)", [2, 3], [3, 3], 0.0, 4),
        ("a[b]", [2, 3], [2, 2], 0.0, 4),
        ("solve(a, b)", [2, 3], [2, 1], 0.0, 4),
        ("reshape(a, width: q)", [2, 3], [1, 1], 4.0, 4),
        (
            "len(windows(range(count: q), width: q) + 1) + windows(range(count: q), width: q)",
            [1, 1],
            [1, 1],
            1e9,
            4,
        ),
        ("iterate(times: q, from: a, with: (c, _) => c + 1)", [2, 3], [1, 1], 0.0, 4),
        ("iterate(times: q, from: a, with: (c, _) => c + 1)", [2, 3], [1, 1], 2147483648.0, 4),
        ("accumulate(a, from: b, with: (c, row) => c + row)", [2, 3], [2, 3], 0.0, 4),
        (growing, [2, 2], [1, 1], 0.0, 0),
        (growing, [2, 3], [1, 1], 0.0, 4),
        ("min(a, where: 0, key: q, groups: 2)", [2, 3], [1, 1], 2.0, 5),
        ("a[q]", [2, 3], [1, 1], 2.0, 6),
        ("isum(a * q)", [2, 3], [1, 1], 0.5, 7),
        ("quantile(a, at: q)", [2, 3], [1, 1], f64::NAN, 10),
        ("solve(a, b)", [2, 2], [2, 1], 0.0, 11),
    ];
    for (expression, a, b, q, expected) in cases {
        assert_eq!(status(expression, a, b, q), expected, "{expression} of {a:?}, {b:?} and {q}");
    }
}

#[test]
fn a_checksum_covers_a_matrixs_width() {
    let elements = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6];
    let mut bytes: Vec<u8> = elements.iter().flat_map(|element: &f64| element.to_le_bytes()).collect();
    for width in [1_u64, 3] {
        if width != 1 {
            bytes.extend(width.to_le_bytes());
        }
        let fnv = bytes
            .iter()
            .fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let text = format!(
            "package p func main() Matrix {{ @bless({fnv}) m := source(file: \"m.npy\") return fsum(m) }}"
        );
        for (given_width, expected) in [(width as usize, 0), (2, 9)] {
            let folder = caller_with_arguments(&entry(&text), &[Argument::matrix(&elements, given_width)]);
            compile(folder.path(), SANITISED).unwrap();
            assert_eq!(execute(folder.path(), 1).status.code(), Some(expected), "{width} as {given_width}");
        }
    }
}

#[test]
fn the_executable_prints_a_row_on_each_line() {
    let text = "package p func main() Record[m Matrix, c Column, s Float] {
        m := [[1, 0.1, 3], [4, 5, 0]] / [[1, 1, 1], [1, 1, 0]] return {m, c: fsum(m, axis: 1), s: median([3, 1])} }";
    let folder = lowered("m.lane", text);
    compile(folder.path(), "gcc -std=c11 -pedantic -O2 -DLANE_MAIN").unwrap();
    let printed = String::from_utf8(execute(folder.path(), 1).stdout).unwrap();
    assert!(printed.starts_with("# m (exact)\n1 0.10000000000000001 3\n4 5 nan\n"), "{printed}");
    assert_eq!(printed.as_bytes(), lane(folder.path(), &["run", "m.lane"]).stdout);
}

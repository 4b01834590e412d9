//! Compiles emitted C with gcc and clang, and holds its bits against the engine's.

mod elementary;
mod environment;
mod fusion;
mod harness;
mod lengths;
mod matrices;
mod tables;

use std::fs;
use std::path::Path;

use lanekeeper_analysis::{Database, Verdict, check, entry_named};
use lanekeeper_backend::target::{self, LoweredForm};
use lanekeeper_backend::{Control, Failure, Job, Request, oracle};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_ide::Loader;
use lanekeeper_plan::planner::{self, Plan};
use lanekeeper_testing::{Style, entry, record_loop_program, runnable_program};

use crate::harness::{
    BUILDS, caller, caller_with_options, compile, execute, function, lane, lowered, matches_the_engine,
    printed_bits,
};

#[test]
fn the_examples_give_the_engines_bits() {
    let mut compared = 0;
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for found in fs::read_dir(examples).unwrap() {
        let path = found.unwrap().path();
        let mut db = Database::default();
        let file = Loader::default().load(&mut db, &path);
        if check(&db, file).verdict == Verdict::Accepted
            && let Ok(entry) = entry_named(&db, file, "main")
            // An example that compares with a text or looks up has no C.
            && !matches!(
                target::lower(&entry, LoweredForm::C(planner::Options::default()), &Control::default()),
                Err(Failure::NotInC { .. })
            )
        {
            compared += matches_the_engine(&entry, &BUILDS, &path.to_string_lossy());
        }
    }
    assert!(compared >= 15, "{compared}");
}

#[test]
fn random_programs_give_the_engines_bits() {
    let mut compared = 0;
    for seed in 0..60 {
        let rows = [70_001, 300, 1, 1025, 64][seed % 5];
        let text = runnable_program(seed as u64, Style { rows, ..Style::default() });
        compared += matches_the_engine(&entry(&text), &[BUILDS[seed % 4]], &text);
    }
    assert!(compared >= 90, "{compared}");
}

#[test]
fn random_programs_over_matrices_give_the_engines_bits() {
    for seed in 0..24 {
        let text = lanekeeper_testing::matrix_program(seed as u64);
        assert_eq!(matches_the_engine(&entry(&text), &[BUILDS[seed % 4]], &text), 2);
    }
}

/// Returns each output's bits from emitted C, or `None` if it has no plan or returns a failure.
fn outcome_in_c(text: &str, x: &[f64], rewrite: bool) -> Option<Vec<Vec<u64>>> {
    let entry = entry(text);
    let options = planner::Options { rewrite, memory: None };
    Plan::from_text(&entry, options).ok()?;
    let folder = caller_with_options(&entry, options, &[(x, 0)]);
    compile(folder.path(), BUILDS[0]).unwrap_or_else(|error| panic!("{text}\n{}", error.messages));
    let output = execute(folder.path(), 1);
    assert!(output.status.code().is_some(), "{text}\n{:?}", output.status);
    output.status.success().then(|| printed_bits(&output))
}

/// `LANE_LOOP_SEEDS` sets the number of programs for a longer search.
#[test]
fn random_loops_over_records_agree_with_the_oracle() {
    let seeds: u64 = std::env::var("LANE_LOOP_SEEDS").map_or(40, |count| count.parse().unwrap());
    let control = Control::default();
    let mut wrong_seeds = Vec::new();
    for seed in 0..seeds {
        let rows = [2, 3, 4, 70, 200][seed as usize % 5];
        let x: Vec<f64> = (0..rows).map(|row| ((row * 7 + 1) % 11) as f64).collect();
        let with_literal = record_loop_program(seed, &format!("{x:?}"), rows);
        let job = Job::new(entry(&with_literal), &Request::default(), &control);
        let has_faulty_tick =
            job.as_ref().is_ok_and(|job| job.program.loops.iter().any(|of_loop| of_loop.fault.is_some()));
        let outputs = job.and_then(|job| oracle::run(&job, &control));
        let bits = |column: &[f64]| column.iter().copied().map(canonical_bits).collect::<Vec<_>>();
        let expected =
            outputs.ok().map(|outputs| outputs.iter().map(|output| bits(&output.elements)).collect());

        // The length of a source is unknown until the call, so the C has to compare lengths itself. It does so
        // before it allocates, and so also for ticks that never run.
        let with_source = record_loop_program(seed, "source(file: \"x.npy\")", rows);
        let text = if seed % 4 < 2 || has_faulty_tick { with_literal } else { with_source };
        let found = outcome_in_c(&text, &x, seed % 2 == 0);
        if found != expected {
            eprintln!("seed {seed}\n{text}\n{found:?} is not {expected:?}");
            wrong_seeds.push(seed);
        }
    }
    assert!(wrong_seeds.is_empty(), "{wrong_seeds:?}");
}

#[test]
fn every_kernel_gives_the_engines_bits_at_its_edges() {
    let fields = [
        "sum(x, order: blocks)",
        "sum(x * y, order: tree)",
        "sum(x, order: oracle)",
        "fsum(x)",
        "fsum(x * 1e300) + fsum(x * 1e-300)",
        "fsum([9007199254740992, 1, 5e-324])",
        "fsum([5e-324, 1e308, -1e308])",
        "fsum([1.7e308, 1.7e308])",
        "isum(integers(count: n))",
        "scan(x, order: blocks)",
        "scan(x * y, order: oracle)",
        "sum_by(x, key: k, groups: 9000, order: blocks)",
        "sum_by(x, key: mod(k, 7), groups: 7, order: blocks)",
        "sum_by(x, key: k, groups: 9000, order: oracle)",
        "fsum_by(x, key: k, groups: 9000)",
        "min(odd, -odd) + max(odd, 0)",
        "min([0, -0]) / max([-0, 0, 1])",
        "argmin(odd) + argmax(k) * 10 + argmin([0, -0, -0]) / 10",
        "x * y + x",
        "fma(x, y, x)",
        "round(odd * 2.5) + mod(odd, 0.3) + (odd != odd)",
        "shift(x, by: 1e300, fill: 2) + shift(y, by: -65, fill: 1)",
        "gather(x, at: odd, fill: -0)",
        "random(count: 3, stream: 9007199254740992)",
    ];
    let listed = |item: fn(usize, &str) -> String| {
        fields.iter().enumerate().map(|(index, field)| item(index, field)).collect::<Vec<_>>().join(", ")
    };
    let text = format!(
        "package p func main() Record[{}] {{ n := 150001 x := indices(count: n) y := random(count: n, stream: 1) k := floor(y * 9000) \
         odd := [1, -0, 0, 0.2, -1, 0] / [1, 1, 1, 1, 0, 0] return {{{}}} }}",
        listed(|index, _| format!("f{index} Column[Float]")),
        listed(|index, field| format!("f{index}: {field}"))
    );
    assert_eq!(matches_the_engine(&entry(&text), &BUILDS, ""), fields.len());
}

#[test]
fn arguments_broadcast_and_bad_ones_are_return_codes() {
    let text = "package p func f(x Column[Float], k Column[Float], g Float) Column[Float] {
        grown := iterate(times: 3, from: 0, with: (c, t) => c + x * k, until: (c, t) => g == 4)
        return fsum_by(grown, key: k, groups: g) + isum(x) + gather([0, 0, 0], at: g - 2) + 0 * random(count: 1, stream: min(x)) }";
    let call = |x: &[f64], k: &[f64], g: f64| {
        let folder = caller(&function(text, "f"), &[(x, 0), (k, 0), (&[g], 0)]);
        compile(folder.path(), "clang -O1 -fsanitize=undefined -fsanitize-trap=all").unwrap();
        let output = execute(folder.path(), 1);
        if output.status.success() {
            Ok(printed_bits(&output).remove(0).into_iter().map(f64::from_bits).collect())
        } else {
            Err(output.status.code().unwrap())
        }
    };
    assert_eq!(call(&[2.0, 5.0], &[1.0, 1.0], 2.0), Ok(vec![7.0, 28.0]));
    assert_eq!(call(&[2.0], &[1.0, 1.0, 0.0], 2.0), Ok(vec![2.0, 14.0]));
    assert_eq!(call(&[2.0, 5.0], &[1.0], 4.0), Ok(vec![7.0, 14.0, 7.0, 7.0]));
    assert_eq!(call(&[2.0, 5.0], &[1.0, 1.0, 1.0], 2.0), Err(4));
    assert_eq!(call(&[2.0], &[1.0], 2.5), Err(4));
    assert_eq!(call(&[2.0], &[2.0], 2.0), Err(5));
    assert_eq!(call(&[2.0], &[1.0], 5.0), Err(6));
    assert_eq!(call(&[-2.0], &[1.0], 2.0), Err(8));
    assert_eq!(call(&[2.0, 2.5], &[1.0], 2.0), Err(7));
}

#[test]
fn any_name_is_safe_and_the_executable_prints_what_run_prints() {
    let name = "*\"??\\ é\n.lane";
    let text = "package int\nfunc main() Record[for Float, errno Column[Float], NAN Float] {\n\
        status := [0.1, -0, 1e22] // */ ??/\n    replay rows := sum(status) // /* \\\n    __x86_64 := {i: rows * 3, M_PI: 0 / 0}\n\
        return {for: __x86_64.i, errno: status / [1, 1, 0], NAN: -__x86_64.M_PI}\n}\n";
    let folder = lowered(name, text);
    for build in ["gcc -std=c11 -pedantic -O2 -DLANE_MAIN", "clang -std=c11 -pedantic -O2 -DLANE_MAIN"] {
        compile(folder.path(), build).unwrap();
        assert_eq!(
            String::from_utf8(execute(folder.path(), 1).stdout),
            String::from_utf8(lane(folder.path(), &["run", name]).stdout)
        );
    }
}

#[test]
fn a_checksum_of_either_kind_is_compared() {
    for count in [1, 9, 128, 129, 1000] {
        let program = |checksum: &str| {
            format!(
                "package p func main() Float {{ @bless({checksum}) x := source(count: {count}) return fsum(x) }}"
            )
        };
        for wrong in ["1".to_owned(), format!("\"blake3:{}\"", "0".repeat(64))] {
            let failure = Job::new(entry(&program(&wrong)), &Request::default(), &Control::default())
                .err()
                .unwrap()
                .to_string();
            let right = failure.split_once("now:").unwrap().1.split_whitespace().next().unwrap();
            for (checksum, status) in [(right, 0), (&wrong, 9)] {
                let folder = caller(&entry(&program(checksum)), &[]);
                compile(folder.path(), "gcc -O0").unwrap();
                assert_eq!(execute(folder.path(), 1).status.code(), Some(status), "{count} {checksum}");
            }
        }
    }
}

#[test]
fn an_unsafe_build_is_refused_or_fails_its_self_test() {
    let folder =
        lowered("a.lane", "package p func main() Float { return sum(indices(count: 99), order: blocks) }");
    for compiler in ["gcc", "clang"] {
        for flags in ["-ffast-math", "-Ofast", "-ffinite-math-only"] {
            assert!(
                compile(folder.path(), &format!("{compiler} -O2 -DLANE_MAIN {flags}"))
                    .unwrap_err()
                    .messages
                    .contains("Fast-math")
            );
        }
        for flags in [
            "-funsafe-math-optimizations",
            "-fassociative-math -fno-signed-zeros -fno-trapping-math",
            "-freciprocal-math",
        ] {
            compile(folder.path(), &format!("{compiler} -O2 -DLANE_MAIN {flags}")).unwrap();
            let output = execute(folder.path(), 1);
            assert!(
                output.stdout.is_empty()
                    && String::from_utf8_lossy(&output.stderr).contains("would change the bits"),
                "{compiler} {flags}"
            );
        }
    }
}

//! What the device adds to the other targets: seeds, a capacity, a timeline and a listing.

use std::collections::HashSet;

use insta::assert_snapshot;
use lanekeeper_analysis::entry_named;
use lanekeeper_backend::cpu::Schedule;
use lanekeeper_backend::device::{self, Options, Run, TaskKind};
use lanekeeper_backend::{Argument, Cause, Control, Failure, Job, Output, Request, oracle};
use lanekeeper_lattice::Class;
use lanekeeper_testing::{Style, runnable_program};

use crate::{bits, devices, job, on_cpu, on_device, program};

fn run(job: &Job, options: Options) -> Run {
    device::run(job, &options, &Control::default()).unwrap()
}

/// Returns the distinct bit patterns that the program's result has under 40 seeds.
fn patterns(body: &str, cores: usize) -> HashSet<Vec<u64>> {
    let job = job(&program(body)).unwrap();
    (0..40)
        .map(|seed| bits(&run(&job, Options { cores, seed, ..Options::default() }).outputs[0].elements))
        .collect()
}

fn lower(function: &str, arguments: &[(&str, f64)]) -> String {
    let arguments = arguments.iter().map(|&(name, number)| Argument::from_number(name, number)).collect();
    let (database, file) = lanekeeper_testing::database(&format!("package p\n{function}\n"));
    let entry = entry_named(&database, file, "f").unwrap();
    device::lower(
        &entry,
        &Request { arguments, ..Request::default() },
        &Options::default(),
        &Control::default(),
    )
    .unwrap()
}

#[test]
fn free_sums_move_with_the_seed_alone() {
    for rows in [40, 100, 1000, 100_000] {
        let x = format!("x := indices(count: {rows}) * random(count: {rows}, stream: 1)");
        for sum in ["sum(x)", "sum_by(x, key: x > 0, groups: 2)"] {
            assert!(patterns(&format!("{x} return {sum}"), 8).len() > 1, "{sum} of {rows}");
        }
        assert_eq!(patterns(&format!("{x} return sum(x, order: blocks)"), 8).len(), 1);
    }
}

#[test]
fn a_free_sum_follows_the_cores_chunks() {
    let four = |cores| patterns("return sum([1e16, 1, -1e16, 1])", cores);
    assert_eq!([four(1), four(2)], [1.0, 0.0].map(|sum| HashSet::from([bits(&[sum])])));
    assert_eq!(four(4), HashSet::from([0.0, 1.0, 2.0].map(|sum| bits(&[sum]))));

    // The chunk of rows 60 to 74 straddles two tasks. Only from left to right does it lose both ones.
    let straddling =
        "n := range(count: 150) return sum(1e16 * ((n == 63) - (n == 66)) + (n == 64) + (n == 65))";
    assert_eq!(patterns(straddling, 10), HashSet::from([bits(&[0.0])]));
}

#[test]
fn a_seed_repeats_its_bits_and_its_timeline() {
    let job = job(&program("x := indices(count: 5000)\nreturn scan(x) / sum(x * x)")).unwrap();
    let under = |seed| {
        let run = run(&job, Options { seed, timeline: Some(1000), ..Options::default() });
        (bits(&run.outputs[0].elements), run.statistics, run.timeline.unwrap())
    };
    assert!(under(5) == under(5) && under(5).2 != under(6).2);
}

#[test]
fn a_timeline_has_each_task_on_one_core_at_a_time_up_to_its_bound() {
    let job = job(&program("x := [1, 2, 3]\nreturn x * sum(indices(count: 4096), order: tree)")).unwrap();
    let traced = |most| run(&job, Options { cores: 4, timeline: Some(most), ..Options::default() });
    let Run { statistics, timeline: Some(timeline), .. } = traced(1000) else { panic!("no timeline") };
    assert_eq!((timeline.spans.len() as u64, timeline.omitted), (statistics.run.tasks, 0));
    assert_eq!((statistics.bytes_copied_in, statistics.bytes_copied_out), (24, 24));
    let mut free_from = [0; 4];
    for span in &timeline.spans {
        assert!(free_from[span.core as usize] <= span.start);
        free_from[span.core as usize] = span.start + span.duration;
    }
    assert!(free_from.iter().all(|&end| 0 < end && end <= statistics.simulated_nanoseconds));
    let merge = timeline.spans.iter().find(|span| span.kind == TaskKind::Merge).unwrap();
    assert!(merge.name.contains("fold_tree") && merge.line == 4, "{merge:?}");

    let short = traced(3).timeline.unwrap();
    assert_eq!((&short.spans[..], short.omitted), (&timeline.spans[..3], statistics.run.tasks - 3));
}

#[test]
fn a_tight_capacity_gives_the_same_bits_or_says_what_needed_how_much() {
    let mut fitted = 0;
    let mut refused = 0;
    for seed in 0..150 {
        let job = job(&runnable_program(seed, Style { rows: 700, ..Style::default() })).unwrap();
        let roomy = run(&job, Options::default());
        let memory = roomy.statistics.peak_bytes * (6 + seed % 5) / 10;
        let tight =
            |seed| device::run(&job, &Options { memory, seed, ..Options::default() }, &Control::default());
        match (tight(1), tight(2)) {
            (Ok(first), Ok(second)) => {
                fitted += 1;
                assert!(first.statistics.peak_bytes.max(second.statistics.peak_bytes) <= memory);
                for (output, expected) in first.outputs.iter().zip(&roomy.outputs) {
                    let is_free = output.class == Class::Approx;
                    assert!(is_free || bits(&output.elements) == bits(&expected.elements), "seed {seed}");
                }
            }
            (Err(first), Err(second)) => {
                refused += 1;
                assert!(
                    first.to_string() == second.to_string()
                        && first.site() == second.site()
                        && first.site().is_some(),
                    "seed {seed}: {first:?}"
                );
                assert!(matches!(first, Failure::DeviceFull(_)), "seed {seed}: {first:?}");
            }
            _ => panic!("seed {seed}: whether it fits depends on the order of dispatch"),
        }
    }
    assert!(fitted >= 10 && refused >= 10, "{fitted} fitted and {refused} were refused");
}

#[test]
fn an_input_counts_against_the_capacity() {
    let job = job(&program("return scan([1, 2, 3, 4], order: oracle)")).unwrap();
    let failure = on_device(&job, Options { memory: 40, ..Options::default() }).err().unwrap();
    assert_snapshot!(failure, @"The device needs 32 B for this while other buffers hold 32 B, but its memory is 40 B.");
    let outputs = on_device(&job, Options { memory: 80, ..Options::default() }).unwrap();
    assert_eq!(outputs[0].elements[..], oracle::run(&job, &Control::default()).unwrap()[0].elements[..]);
}

#[test]
fn a_graph_too_large_is_refused_and_an_endless_loop_stops() {
    let huge = job(&program("return sum(range(count: 1e15))")).unwrap();
    let failure = on_device(&huge, Options::default()).err().unwrap();
    assert!(matches!(failure, Failure::TooManyDeviceTasks { limit: 4_194_304, .. }), "{failure}");

    let endless = "return iterate(times: 2147483647, from: 0, with: (c, t) => c + t)";
    let job = job(&program(endless)).unwrap();
    let control = Control::default();
    let failure = std::thread::scope(|scope| {
        let running = scope.spawn(|| device::run(&job, &Options::default(), &control).err());
        while control.progress() == 0.0 && !running.is_finished() {
            std::thread::yield_now();
        }
        control.stop();
        running.join().unwrap()
    });
    assert_eq!(failure.map(|failure| failure.cause()), Some(Cause::Stopped));
}

#[test]
fn a_listing_says_which_lengths_were_assumed() {
    let centred = "func f(x Column[Float], n Float) Column[Float] { return x - sum(x) * range(count: n) }";
    assert_snapshot!("nominal_length", lower(centred, &[]));
    assert_snapshot!("length_from_an_argument", lower(centred, &[("n", 100.0)]));

    let with_literal = "func f(x Column[Float]) Float { return dot(x, [1, 2, 3]) }";
    assert_snapshot!("length_from_a_literal", lower(with_literal, &[]));

    let keyed = r#"func f() Column[Float] {
        k := source(file: "absent.csv", column: "k", as: key)
        return sum_by(1, key: k, groups: groups(k))
    }"#;
    assert_snapshot!("nominal_groups", lower(keyed, &[]));
}

#[test]
fn a_listing_shows_a_loop_once() {
    let smoothed = "func f() Column[Float] {
        return iterate(times: 3, from: range(count: 128), with: (c, t) => scan(shift(c, by: 1, fill: t)))
    }";
    assert_snapshot!("recorded_loop", lower(smoothed, &[]));
}

#[test]
fn a_long_listing_is_summarised() {
    let chain: String = (0..1000).map(|link| format!("x{} := x{link} - sum(x{link})\n", link + 1)).collect();
    let listing = lower(&format!("func f(x0 Column[Float]) Column[Float] {{\n{chain}return x1000 }}"), &[]);
    assert!(listing.lines().count() < 1000 && listing.contains("t0-t7") && listing.contains("more lines"));
}

/// Values of very different sizes, so that any other order of additions shows in the bits.
const MATRIX: &str = "
    x := (random(count: 2100, stream: 1) - 0.5) / (random(count: 2100, stream: 2) + 1e-9)
    m := reshape(x, width: 7)";

fn matrix_job(expression: &str) -> Job {
    job(&format!("package p\nfunc main() Matrix {{{MATRIX}\nreturn {expression}\n}}\n")).unwrap()
}

#[test]
fn matrices_and_histories_have_the_cpus_shape_and_bits() {
    for expression in [
        "m / max(m) - min(m, axis: 1)",
        "transpose(m) + reshape(x, width: 300)",
        "windows(x, width: 9) * 2",
        "matmul(transpose(m), m, order: blocks)",
        "matmul(transpose(x), x, order: oracle)",
        "beside(sort(x), argsort(x)) - quantile(x, at: 0.3)",
        "solve(m[range(count: 7)], transpose(m))",
        "iterate(times: len(m[range(count: 3)]), from: m, with: (c, t) => c / sum(c, axis: 1, order: blocks))",
        "accumulate(m, from: 0, with: (s, p) => s + 0.06 * (p - s))",
        "accumulate(m, from: m[0], with: (s, p) => p + s / sum(abs(s), axis: 1, order: blocks))",
        "accumulate(x[range(count: 99)], from: {a: 1, b: 2}, with: (s, p) => {a: s.b + p, b: s.a / 2}).b",
        "iterate(times: 3, from: m[range(count: 20)], with: (c, t) => accumulate(c, from: t, with: (s, p) => s / 2 + p))",
    ] {
        let job = matrix_job(expression);
        let Output { class, elements: expected, .. } =
            on_cpu(&job, Schedule::default(), true).unwrap().remove(0);
        if class == Class::Exact {
            let oracles = oracle::run(&job, &Control::default()).unwrap().remove(0).elements;
            assert!(bits(&oracles) == bits(&expected), "{expression}");
        }
        for options in devices() {
            let found = on_device(&job, options).unwrap().remove(0).elements;
            assert_eq!(found.width(), expected.width(), "{expression}");
            assert!(bits(&found) == bits(&expected), "{expression} on {options:?}");
        }
    }
}

#[test]
fn an_array_task_reports_the_oracles_fault() {
    for expression in [
        "solve([[1, 2], [2, 4]], transpose(reshape(x, width: 2)))",
        "m[range(count: 400)]",
        "quantile(m, at: 1 + abs(x[0]), axis: 1)",
        "sum_by(m, key: range(count: 300), groups: 5, order: blocks)",
        "accumulate(x, from: 0, with: (s, p) => s + 1 + 0 * sum(m[s + 0 * p], axis: 1))",
    ] {
        let job = matrix_job(expression);
        let expected = oracle::run(&job, &Control::default()).err().unwrap();
        for options in devices() {
            let found = on_device(&job, options).err().unwrap();
            assert_eq!((found.to_string(), found.site()), (expected.to_string(), expected.site()));
        }
    }
}

#[test]
fn a_timeline_has_the_outer_loop_and_the_whole_duration_even_when_it_is_cut() {
    let inner = "iterate(times: 2, from: s, with: (r, u) => r + 1)";
    let outer = format!("iterate(times: 9, from: 0, with: (s, t) => {inner}, until: (s, t) => s > 5)");
    let Run { statistics, timeline, .. } =
        run(&matrix_job(&outer), Options { timeline: Some(1), ..Options::default() });
    let timeline = timeline.unwrap();
    let [only] = &timeline.loops[..] else { panic!("{:?}", timeline.loops) };
    assert_eq!((only.ticks, only.tick_starts.len()), (3, 3));
    assert!(only.tick_starts[2] < only.end && only.end <= timeline.duration);
    assert_eq!(timeline.duration, statistics.simulated_nanoseconds);
}

#[test]
fn a_product_and_a_history_count_against_the_capacity_and_show_in_the_timeline() {
    for (expression, kind, spans) in [
        ("[[1, 2], [3, 4], [5, 6]] @ [[1, 2], [3, 4]]", TaskKind::Array, 1),
        ("accumulate([1, 2, 3, 4, 5, 6], from: 0, with: (s, p) => s + p)", TaskKind::History, 6),
    ] {
        let job = matrix_job(expression);
        let Run { statistics, timeline, .. } =
            run(&job, Options { timeline: Some(1000), ..Options::default() });
        assert_eq!(timeline.unwrap().spans.iter().filter(|span| span.kind == kind).count(), spans);
        assert_eq!(statistics.bytes_copied_out, 48);
        let needed = statistics.bytes_copied_in + 48;
        assert!(statistics.peak_bytes >= needed, "{expression}: {statistics}");
        let failure = on_device(&job, Options { memory: needed - 1, ..Options::default() }).err().unwrap();
        assert!(matches!(failure, Failure::DeviceFull(_)), "{expression}: {failure}");
    }
}

#[test]
fn a_listing_assumes_shapes_that_suit_the_matrices() {
    let assumed = |function: &str| lower(function, &[]).lines().nth(1).unwrap().to_owned();
    assert_snapshot!(
        assumed("func f(m Matrix, y Column[Float]) Matrix { return transpose(m) @ y }"),
        @"assumed, as no input is open: `m` has 4096 rows and 8 columns; `y` has 4096 rows"
    );
    assert_snapshot!(
        assumed("func f(m Matrix, y Column[Float]) Matrix { return solve(m, y) }"),
        @"assumed, as no input is open: `m` has 64 rows and 64 columns; `y` has 64 rows"
    );
    assert_snapshot!(
        assumed("func f(m Matrix) Matrix { return m @ [[1, 2], [3, 4], [5, 6]] }"),
        @"assumed, as no input is open: `m` has 4096 rows and 3 columns"
    );
}

#[test]
fn a_listing_shows_array_tasks_and_histories() {
    let smoothed = "func f() Matrix {
        m := reshape(range(count: 128), width: 2)
        return accumulate(m - sum(m, order: blocks), from: 0, with: (s, p) => s / 2 + p)
    }";
    assert_snapshot!("array_tasks_and_histories", lower(smoothed, &[]));
}

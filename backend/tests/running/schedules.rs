//! The engine under many schedules, against plain models of the pinned kernels.

use std::collections::HashSet;

use lanekeeper_backend::cpu::{self, Schedule, Simd};
use lanekeeper_backend::{Cause, Control, Failure, Job, Output, oracle};
use lanekeeper_lattice::{Class, Kernel};
use lanekeeper_plan::planner::{Options, Work};
use lanekeeper_testing::{Style, runnable_program};

use crate::ranks::{clusters, on_ranks};
use crate::{bits, devices, job, on_cpu, on_device, program, schedules, targets};

fn strict(elements: &[f64]) -> f64 {
    elements.iter().fold(0.0, |sum, element| sum + element)
}

/// Computes each pinned kernel as the language defines it. A free one adds in order.
pub(crate) fn model(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) {
    match kernel {
        Kernel::FoldReplay => out[0] = strict(&column.chunks(64).map(strict).collect::<Vec<_>>()),
        Kernel::FoldTree => {
            let mut level = column.to_vec();
            while level.len() > 1 {
                level = level
                    .chunks(2)
                    .map(|pair| pair.get(1).map_or(pair[0], |right| pair[0] + right))
                    .collect();
            }
            out[0] = level[0];
        }
        Kernel::ScanReplay | Kernel::ScanStrict | Kernel::ScanFree => {
            let block = if kernel == Kernel::ScanReplay { 64 } else { column.len() };
            let mut base = 0.0;
            for (elements, out) in column.chunks(block).zip(out.chunks_mut(block)) {
                let mut local = 0.0;
                for (element, out) in elements.iter().zip(out) {
                    local += element;
                    *out = base + local;
                }
                base += local;
            }
        }
        Kernel::KeyedReplay | Kernel::KeyedStrict | Kernel::KeyedFree => {
            let block = if kernel == Kernel::KeyedReplay { 65536.max(8 * out.len()) } else { keys.len() };
            for rows in (0..keys.len()).collect::<Vec<_>>().chunks(block) {
                let mut table = vec![0.0; out.len()];
                for &row in rows {
                    table[keys[row]] += column[row % column.len()];
                }
                for (total, part) in out.iter_mut().zip(table) {
                    *total += part;
                }
            }
        }
        Kernel::FoldFree | Kernel::FoldStrict | Kernel::FoldInteger => out[0] = strict(column),
        Kernel::FoldRounded | Kernel::KeyedRounded => unreachable!("the oracle computes true sums itself"),
    }
}

/// Holds each pinned output to its model, under these schedules and on every device and cluster. It returns how
/// many `approx` outputs moved.
fn compare(job: &Job, schedules: &[(Schedule, bool)], context: &str) -> usize {
    let on_devices = devices().into_iter().map(|options| (format!("{options:?}"), on_device(job, options)));
    let on_clusters = clusters()
        .into_iter()
        .map(|cluster| (format!("{cluster:?}"), on_ranks(job, cluster).map(|run| run.outputs)));
    compare_runs(job, on_cpus(job, schedules).chain(on_devices).chain(on_clusters), context)
}

/// Does the same under these schedules alone.
pub(crate) fn compare_on_cpu(job: &Job, schedules: &[(Schedule, bool)], context: &str) {
    compare_runs(job, on_cpus(job, schedules), context);
}

/// A schedule in words, and what the job gave under it.
type Run = (String, Result<Vec<Output>, Failure>);

fn on_cpus(job: &Job, schedules: &[(Schedule, bool)]) -> impl Iterator<Item = Run> {
    schedules.iter().map(|&(schedule, rewrite)| {
        (format!("{schedule:?}, rewrite: {rewrite}"), on_cpu(job, schedule, rewrite))
    })
}

fn compare_runs(job: &Job, runs: impl Iterator<Item = Run>, context: &str) -> usize {
    let modelled = oracle::run_adding(job, &Control::default(), model).unwrap();
    let serial = oracle::run(job, &Control::default()).unwrap();
    let mut seen = vec![HashSet::new(); modelled.len()];
    for (schedule, outputs) in runs {
        let outputs = outputs.unwrap_or_else(|failure| panic!("{context}\n{schedule}: {failure:?}"));
        for (index, output) in outputs.iter().enumerate() {
            let expected = match output.class {
                Class::Exact => &serial[index],
                Class::Replay => &modelled[index],
                Class::Approx => {
                    seen[index].insert(bits(&output.elements));
                    continue;
                }
            };
            assert!(
                bits(&output.elements) == bits(&expected.elements),
                "{context}\n`{}` under {schedule}",
                output.name
            );
        }
    }
    seen.iter().filter(|patterns| patterns.len() > 1).count()
}

/// Opens a program with one output for each expression.
pub(crate) fn outputs_of(bindings: &str, expressions: &[&str]) -> Job {
    let mut types = Vec::new();
    let mut values = Vec::new();
    for (index, expression) in expressions.iter().enumerate() {
        types.push(format!("f{index} Column[Float]"));
        values.push(format!("f{index}: {expression}"));
    }
    let types = types.join(", ");
    let values = values.join(", ");
    job(&format!("package p\nfunc main() Record[{types}] {{\n{bindings}\nreturn {{{values}}}\n}}\n")).unwrap()
}

/// Returns lengths on both sides of a block, a vector of blocks, a tile, the first thread, a keyed block and the
/// longest range.
fn lengths() -> impl Iterator<Item = u64> {
    [2, 16, 64, 128, 256, 512, 1024, 4096, 16384, 65536, 262144]
        .into_iter()
        .flat_map(|edge| [edge - 1, edge, edge + 1])
        .chain([777, 200_003])
}

#[test]
fn every_kernel_keeps_its_promise_at_every_edge() {
    let pinned = [
        "sum(x, order: blocks)",
        "sum(x, order: tree)",
        "dot(x + 1, u / 3, order: blocks) + dot(x, x, order: blocks) + sum(x * x, order: tree)",
        "dot(x, u, order: blocks) - sum(u * 3, order: blocks)",
        "sum(x, order: oracle)",
        "fsum(x)",
        "isum(k)",
        "scan(x, order: blocks)",
        "scan(x, order: oracle)",
        "sum_by(x, key: k, groups: 7, order: blocks)",
        "sum_by(x, key: k, groups: 7, order: oracle)",
        "fsum_by(x, key: k, groups: 7)",
        "argmin(k) + 1e6 * argmax(k) + min(x) * max(x)",
        "shift(x, by: 70, fill: 1) + shift(x, by: -1, fill: 2) + gather(x, at: k * 9, fill: 3)",
    ];
    let widths = Simd::available().into_iter().map(|simd| (Schedule { workers: 2, simd, tile: 2048 }, true));
    let schedules: Vec<_> = schedules().into_iter().chain(widths).collect();
    for rows in lengths() {
        let data = format!(
            "u := random(count: {rows}, stream: 1)\nx := indices(count: {rows}) * u\nk := floor(u * 7)"
        );
        compare(&outputs_of(&data, &pinned), &schedules, &data);
    }
}

/// Whole numbers add without rounding, so here a free kernel that lost or repeated a row would show.
#[test]
fn free_kernels_add_each_row_once() {
    for rows in lengths() {
        let job = outputs_of(
            &format!("x := integers(count: {rows})"),
            &["sum(x)", "scan(x)", "sum_by(x, key: abs(x) > 5e5, groups: 3)"],
        );
        let expected = oracle::run(&job, &Control::default()).unwrap();
        for (schedule, run) in targets() {
            for (output, expected) in run(&job).unwrap().iter().zip(&expected) {
                assert!(
                    bits(&output.elements) == bits(&expected.elements),
                    "`{}` of {rows} under {schedule}",
                    output.name
                );
            }
        }
    }
}

#[test]
fn keyed_blocks_of_different_sizes_share_a_pass() {
    let sums =
        [3, 8193, 9000, 40001].map(|groups| format!("sum_by(x, key: k, groups: {groups}, order: blocks)"));
    let data = "u := random(count: 2700001, stream: 2)\nx := u - 0.3\nk := floor(u * 3)";
    let job = outputs_of(data, &sums.each_ref().map(String::as_str));
    let plan = job.plan(Options::default()).unwrap();
    assert!(plan.tasks.iter().any(|task| matches!(task.work, Work::Pass(_)) && task.writes.len() == 4));
    compare(&job, &schedules()[..2], data);
}

#[test]
fn random_programs_keep_their_pinned_bits_and_move_the_others() {
    let lengths: Vec<_> = lengths().collect();
    let mut moved = 0;
    for seed in 0..400 {
        // One round takes every length, and the others only the short ones.
        let rows = lengths[seed % if seed < 2 * lengths.len() { lengths.len() } else { 24 }];
        let text = runnable_program(seed as u64, Style { rows, elementary: rows < 5000, ..Style::default() });
        moved += compare(&job(&text).unwrap(), &schedules(), &format!("seed {seed}\n{text}"));
    }
    assert!(moved >= 40, "only {moved} approx outputs moved");
}

#[test]
fn a_free_sum_follows_the_workers_chunks() {
    let sum = |job: &Job, workers| {
        on_cpu(job, Schedule { workers, ..Schedule::default() }, true).unwrap()[0].elements[0]
    };
    let four = job(&program("return sum([1e16, 1, -1e16, 1])")).unwrap();
    assert_eq!([sum(&four, 1), sum(&four, 2)], [1.0, 0.0]);

    // A chunk of 15 straddles the range that starts at row 2^18, and must still be added from left to right.
    let body = "n := range(count: 300000) return sum(1e16 * (n == 262143) + (n == 262144) + (n == 262145))";
    assert_eq!(sum(&job(&program(body)).unwrap(), 20000), 1e16);
}

#[test]
fn one_schedule_gives_the_same_free_bits_each_time() {
    let job = outputs_of(
        "x := random(count: 500000, stream: 3) - 0.5",
        &["sum(x)", "scan(x)", "sum_by(x, key: x > 0, groups: 2)"],
    );
    let run = |workers| {
        on_cpu(&job, Schedule { workers, ..Schedule::default() }, true)
            .unwrap()
            .iter()
            .map(|output| bits(&output.elements))
            .collect::<Vec<_>>()
    };
    let first = run(3);
    assert!((0..5).all(|_| run(3) == first));
    assert!(run(7).iter().zip(&first).all(|(other, first)| other != first));
}

#[test]
fn serial_passes_and_loops_of_one_group_run_side_by_side() {
    let heat = |rows| {
        format!(
            "iterate(times: 300, from: indices(count: {rows}), with: (c, t) => c + shift(c, by: 1, fill: t) / 4)"
        )
    };
    let serial = |rows| format!("sum(indices(count: {rows}), order: oracle)");
    let job = outputs_of("", &[&heat(900), &heat(901), &serial(99_000), &serial(99_001)]);
    assert!(job.plan(Options::default()).unwrap().block(None).groups.iter().any(|group| group.len() > 1));
    compare(&job, &schedules(), "side by side");
}

/// Returns all that a user sees of a run that must fail.
pub(crate) fn reported<T>(run: Result<T, Failure>) -> String {
    let failure = run.err().expect("the run fails");
    format!("{:?} at {:?}: {failure}", failure.cause(), failure.site())
}

#[test]
fn of_two_faults_in_one_pass_every_schedule_reports_the_oracles() {
    let body = "n := range(count: 300000) return isum(n / (n != 299000)) + sum_by(1, key: n == 5, groups: 1)";
    let job = job(&program(body)).unwrap();
    let expected = reported(oracle::run(&job, &Control::default()));
    for (schedule, _) in schedules() {
        assert_eq!(reported(on_cpu(&job, schedule, true)), expected, "{schedule:?}");
    }
    for options in devices().into_iter().filter(|options| options.rewrite) {
        assert_eq!(reported(on_device(&job, options)), expected, "{options:?}");
    }
    for cluster in clusters().into_iter().filter(|(_, options)| options.plan.rewrite) {
        assert_eq!(reported(on_ranks(&job, cluster)), expected, "{cluster:?}");
    }
}

#[test]
fn long_passes_and_deep_loops_run() {
    let chain: String = (0..20_000).map(|link| format!("x{} := x{link} * 0.999 + x0\n", link + 1)).collect();
    let long = job(&program(&format!("x0 := indices(count: 130)\n{chain}return x20000"))).unwrap();
    compare(&long, &schedules()[..2], "a long chain");

    let level = |depth: usize| {
        let step = if depth == 0 { "c + 1".to_owned() } else { format!("f{}(c) * 0.5", depth - 1) };
        format!(
            "func f{depth}(x Float) Float {{ return iterate(times: 1, from: x, with: (c, t) => {step}) }}\n"
        )
    };
    let deep = job(&(program("return f249([1, 2])") + &(0..250).map(level).collect::<String>())).unwrap();
    let plan = deep.plan(Options::default()).unwrap();
    let expected = oracle::run(&deep, &Control::default()).unwrap();
    let run = || cpu::run(&deep, &plan, Schedule::default(), &Control::default()).unwrap();
    let on_small_stack = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, run).unwrap().join().unwrap()
    });
    assert_eq!(bits(&on_small_stack.outputs[0].elements), bits(&expected[0].elements));
}

#[test]
fn endless_runs_report_progress_and_stop() {
    for body in [
        "return sum(range(count: 1e15), order: blocks)",
        "return sum(range(count: 1e15), order: oracle)",
        "return iterate(times: 2147483647, from: 0, with: (c, t) => iterate(times: 2147483647, from: c, with: (d, u) => d + u))",
    ] {
        let job = job(&program(body)).unwrap();
        let control = Control::default();
        let plan = job.plan(Options::default()).unwrap();
        let failure = std::thread::scope(|scope| {
            let running = scope.spawn(|| cpu::run(&job, &plan, Schedule::default(), &control).err());
            while control.progress() == 0.0 && !running.is_finished() {
                std::thread::yield_now();
            }
            control.stop();
            running.join().unwrap()
        });
        assert_eq!(failure.map(|failure| failure.cause()), Some(Cause::Stopped), "{body}");
    }
}

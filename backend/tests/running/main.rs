mod batches;
mod borrowed;
mod device;
mod fused;
mod hot_loops;
mod keyed;
mod language;
mod loops;
mod matrices;
mod ranks;
mod rounding;
mod schedules;
mod tables;
mod verify;

use lanekeeper_backend::cpu::{self, Schedule, Simd};
use lanekeeper_backend::device::Options as Device;
use lanekeeper_backend::{Control, Failure, Job, Output, Request};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_plan::planner::Options;

fn job(text: &str) -> Result<Job, Failure> {
    Job::new(lanekeeper_testing::entry(text), &Request::default(), &Control::default())
}

fn program(body: &str) -> String {
    format!("package p\nfunc main() Column[Float] {{\n{body}\n}}\n")
}

fn bits(elements: &[f64]) -> Vec<u64> {
    elements.iter().map(|&element| canonical_bits(element)).collect()
}

type RunOnTarget = Box<dyn Fn(&Job) -> Result<Vec<Output>, Failure>>;

/// Returns every way to run a job that must give the oracle's bits for `exact` values.
fn targets() -> Vec<(String, RunOnTarget)> {
    let mut targets: Vec<(String, RunOnTarget)> = vec![(
        "oracle".to_owned(),
        Box::new(|job| lanekeeper_backend::oracle::run(job, &Control::default())),
    )];
    for (schedule, rewrite) in schedules() {
        targets.push((
            format!("{schedule:?}, rewrite: {rewrite}"),
            Box::new(move |job| on_cpu(job, schedule, rewrite)),
        ));
    }
    for options in devices() {
        targets.push((format!("{options:?}"), Box::new(move |job| on_device(job, options))));
    }
    for cluster in ranks::clusters() {
        targets
            .push((format!("{cluster:?}"), Box::new(move |job| Ok(ranks::on_ranks(job, cluster)?.outputs))));
    }
    targets
}

/// Returns devices with several seeds and core counts, with and without rewrites and fan-in reduction.
fn devices() -> [Device; 5] {
    let usual = Device::default();
    [
        usual,
        Device { cores: 1, seed: 1, ..usual },
        Device { cores: 3, seed: 2, rewrite: false, window: 200, ..usual },
        Device { cores: 64, seed: 3, reduce_fan_in: false, ..usual },
        Device { cores: usize::MAX, seed: 4, ..usual },
    ]
}

fn on_device(job: &Job, options: Device) -> Result<Vec<Output>, Failure> {
    Ok(lanekeeper_backend::device::run(job, &options, &Control::default())?.outputs)
}

/// Returns schedules with each SIMD width and several worker counts and tiles, and for each whether to rewrite.
fn schedules() -> Vec<(Schedule, bool)> {
    let workers_tiles_and_rewrites = [
        (1, 1024, true),
        (2, 1, true),
        (3, 320, false),
        (7, 4096, true),
        (64, 512, false),
        (usize::MAX, usize::MAX, true),
        (2, 512, true),
    ];
    let widths = Simd::available().into_iter().rev().cycle();
    workers_tiles_and_rewrites
        .into_iter()
        .zip(widths)
        .map(|((workers, tile, rewrite), simd)| (Schedule { workers, simd, tile }, rewrite))
        .collect()
}

fn on_cpu(job: &Job, schedule: Schedule, rewrite: bool) -> Result<Vec<Output>, Failure> {
    let plan = job.plan(Options { rewrite, memory: None })?;
    Ok(cpu::run(job, &plan, schedule, &Control::default())?.outputs)
}

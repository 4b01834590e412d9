//! The schedules that are tried, how each is run, and the `lane run` command that repeats it.

use std::path::Path;

use lanekeeper_plan::planner;

use crate::control::Control;
use crate::cpu::{self, Simd};
use crate::failure::Failure;
use crate::job::{Job, Output, Request};
use crate::{device, oracle};

/// The larger ones cut columns at odd places, and leave some workers of a short column idle.
const WORKERS: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 64, 257];
/// One block, an odd number of blocks, and more than a cache holds.
const TILES: [usize; 3] = [64, 448, 16384];
/// Each gets a seed of its own. The repeats show what moves with the seed alone.
const DEVICE_CORES: [usize; 6] = [8, 8, 8, 1, 3, 64];

/// A target, with all that it may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// What `exact` outputs are compared with. It is never counted, as `replay` promises nothing about it.
    Oracle,
    Cpu(cpu::Schedule, planner::Options),
    Device(device::Options),
}

impl Default for Schedule {
    fn default() -> Self {
        Self::Cpu(cpu::Schedule::default(), planner::Options::default())
    }
}

impl Schedule {
    /// This schedule, then the usual departures from it, each once.
    pub(super) fn with_variations(self) -> Vec<Self> {
        let mut schedules = vec![self];
        let mut add = |schedule: Self| {
            if !schedules.contains(&schedule) {
                schedules.push(schedule);
            }
        };
        match self {
            Self::Oracle => {}
            Self::Cpu(given, options) => {
                WORKERS
                    .into_iter()
                    .for_each(|workers| add(Self::Cpu(cpu::Schedule { workers, ..given }, options)));
                // Each other choice is tried on a whole column and on a split one.
                for workers in [1, 3] {
                    let given = cpu::Schedule { workers, ..given };
                    Simd::available()
                        .into_iter()
                        .for_each(|simd| add(Self::Cpu(cpu::Schedule { simd, ..given }, options)));
                    TILES
                        .into_iter()
                        .for_each(|tile| add(Self::Cpu(cpu::Schedule { tile, ..given }, options)));
                    add(Self::Cpu(given, planner::Options { rewrite: !options.rewrite, ..options }));
                }
                let usual = device::Options::default();
                let memory = options.memory.unwrap_or(usual.memory);
                on_devices(device::Options { memory, rewrite: options.rewrite, ..usual }).for_each(add);
            }
            Self::Device(given) => {
                on_devices(given).for_each(&mut add);
                WORKERS.into_iter().for_each(|cores| add(Self::Device(device::Options { cores, ..given })));
                add(Self::Device(device::Options { reduce_fan_in: !given.reduce_fan_in, ..given }));
                add(Self::Device(device::Options { rewrite: !given.rewrite, ..given }));
                let options = planner::Options { rewrite: given.rewrite, memory: Some(given.memory) };
                add(Self::Cpu(cpu::Schedule::default(), options));
            }
        }
        schedules
    }

    pub fn run(self, job: &Job, control: &Control) -> Result<Vec<Output>, Failure> {
        match self {
            Self::Oracle => oracle::run(job, control),
            Self::Cpu(schedule, options) => {
                Ok(cpu::run(job, &job.plan(options)?, schedule, control)?.outputs)
            }
            Self::Device(options) => Ok(device::run(job, &options, control)?.outputs),
        }
    }

    /// The most bytes that it may store in columns.
    pub(super) fn budget(self) -> Option<u64> {
        match self {
            Self::Oracle => None,
            Self::Cpu(_, options) => options.memory,
            Self::Device(options) => Some(options.memory),
        }
    }

    /// Whether it has a plan within its memory budget.
    pub(super) fn fits(self, job: &Job) -> bool {
        match self {
            Self::Oracle => true,
            Self::Cpu(_, options) => options.memory.is_none() || job.plan(options).is_ok(),
            Self::Device(options) => device::fits(job, &options),
        }
    }

    /// The options of `lane run` that pick it. What the machine would otherwise decide is always among them.
    fn options(self) -> String {
        match self {
            Self::Oracle => "--target oracle".to_owned(),
            Self::Cpu(cpu::Schedule { workers, simd, tile }, planner::Options { rewrite, memory }) => {
                let mut words = vec![format!("--workers {workers} --simd {}", simd.name())];
                words.extend((tile != cpu::Schedule::TILE).then(|| format!("--tile {tile}")));
                words.extend(memory.map(|bytes| format!("--memory {bytes}")));
                words.extend((!rewrite).then(|| "--no-rewrites".to_owned()));
                words.join(" ")
            }
            Self::Device(device::Options { cores, seed, memory, reduce_fan_in, window, rewrite, .. }) => {
                let usual = device::Options::default();
                let mut words = vec![format!("--target device --workers {cores} --seed {seed}")];
                words.extend((memory != usual.memory).then(|| format!("--memory {memory}")));
                words.extend((window != usual.window).then(|| format!("--window {window}")));
                words.extend((!reduce_fan_in).then(|| "--no-fan-in-reduction".to_owned()));
                words.extend((!rewrite).then(|| "--no-rewrites".to_owned()));
                words.join(" ")
            }
        }
    }
}

/// The bytes that the oracle stores for a job, if they are more than the budget.
///
/// It keeps one column for each node to the end. As in a plan, inputs, literals and scalars are not counted.
pub(super) fn oracle_bytes_over(budget: Option<u64>, job: &Job) -> Option<u64> {
    let budget = budget?;
    let mut longest = vec![0; job.entry.checked.graph.nodes.len()];
    for id in job.program.ids() {
        let value = &job.program[id];
        let length = job.program.length(id);
        if length > 1 && !value.operation.is_given() {
            longest[value.node.index()] = length.max(longest[value.node.index()]);
        }
    }
    let bytes = longest.into_iter().fold(0, u64::saturating_add).saturating_mul(8);
    (bytes > budget).then_some(bytes)
}

fn on_devices(given: device::Options) -> impl Iterator<Item = Schedule> {
    (1..).zip(DEVICE_CORES).map(move |(offset, cores)| {
        Schedule::Device(device::Options { cores, seed: given.seed.wrapping_add(offset), ..given })
    })
}

/// The `lane run` command for a job, quoted for a POSIX shell, still without a schedule.
#[derive(Clone, Debug)]
pub struct RunCommand(String);

impl RunCommand {
    pub fn new(file: &Path, entry: &str, request: &Request) -> Self {
        let file = file.to_string_lossy();
        let looks_like_an_option = file.starts_with('-') && file != "-";
        let mut words = vec![if looks_like_an_option { format!("./{file}") } else { file.into_owned() }];
        if entry != "main" {
            words.extend(["--entry".to_owned(), entry.to_owned()]);
        }
        for argument in &request.arguments {
            words.extend(["--arg".to_owned(), format!("{}={}", argument.name, argument.text)]);
        }
        if request.world != Request::default().world {
            words.extend(["--world".to_owned(), request.world.to_string()]);
        }
        // No path that could be opened holds a NUL, so there is none to refuse.
        let quoted = shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str));
        Self(format!("lane run {}", quoted.expect("only a NUL cannot be quoted")))
    }

    pub(super) fn under(&self, schedule: Schedule) -> String {
        format!("{} {}", self.0, schedule.options())
    }
}

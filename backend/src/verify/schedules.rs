//! The schedules that are tried, and whether the memory budget has room for the oracle.

use lanekeeper_plan::planner;

use crate::cpu::{self, Simd};
use crate::device;
use crate::job::Job;
use crate::target::Target;

/// The larger ones cut columns at odd places, and leave some workers of a short column idle.
const WORKERS: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 64, 257];
/// These are one block, an odd number of blocks, and more than a cache holds.
const TILES: [usize; 3] = [64, 448, 16384];
/// Each gets a seed of its own. The repeats show what moves with the seed alone.
const DEVICE_CORES: [usize; 6] = [8, 8, 8, 1, 3, 64];

/// The given schedule, then the usual departures from it, each once.
pub(super) fn with_variations(given: Target) -> Vec<Target> {
    let variations = match given {
        Target::Oracle => Vec::new(),
        Target::Cpu(schedule, options) => cpu_variations(schedule, options),
        Target::Device(options) => device_variations(options),
    };
    let mut schedules = vec![given];
    for variation in variations {
        if !schedules.contains(&variation) {
            schedules.push(variation);
        }
    }
    schedules
}

fn cpu_variations(given: cpu::Schedule, options: planner::Options) -> Vec<Target> {
    let mut variations = Vec::new();
    for workers in WORKERS {
        variations.push(Target::Cpu(cpu::Schedule { workers, ..given }, options));
    }
    // Each other choice is tried on a whole column and on a split one.
    for workers in [1, 3] {
        let given = cpu::Schedule { workers, ..given };
        for simd in Simd::available() {
            variations.push(Target::Cpu(cpu::Schedule { simd, ..given }, options));
        }
        for tile in TILES {
            variations.push(Target::Cpu(cpu::Schedule { tile, ..given }, options));
        }
        variations.push(Target::Cpu(given, planner::Options { rewrite: !options.rewrite, ..options }));
    }
    let usual = device::Options::default();
    let memory = options.memory.unwrap_or(usual.memory);
    variations.extend(reseeded_devices(device::Options { memory, rewrite: options.rewrite, ..usual }));
    variations
}

fn device_variations(given: device::Options) -> Vec<Target> {
    let mut variations: Vec<Target> = reseeded_devices(given).collect();
    for cores in WORKERS {
        variations.push(Target::Device(device::Options { cores, ..given }));
    }
    variations.push(Target::Device(device::Options { reduce_fan_in: !given.reduce_fan_in, ..given }));
    variations.push(Target::Device(device::Options { rewrite: !given.rewrite, ..given }));
    let options = planner::Options { rewrite: given.rewrite, memory: Some(given.memory) };
    variations.push(Target::Cpu(cpu::Schedule::default(), options));
    variations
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
    if bytes > budget { Some(bytes) } else { None }
}

fn reseeded_devices(given: device::Options) -> impl Iterator<Item = Target> {
    (1..).zip(DEVICE_CORES).map(move |(offset, cores)| {
        Target::Device(device::Options { cores, seed: given.seed.wrapping_add(offset), ..given })
    })
}

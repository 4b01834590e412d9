//! The options that say what to compute, and where and how.

use std::num::NonZero;
use std::path::PathBuf;

use lanekeeper_backend::cpu::{Schedule, Simd};
use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Argument, device};
use lanekeeper_base::bytes;
use lanekeeper_plan::planner;

use super::argument::parse_argument;

/// What to compute.
#[derive(clap::Args)]
pub(crate) struct ProgramOptions {
    /// The program; `-` is standard input
    pub(crate) file: PathBuf,
    /// The function to run
    #[arg(long, default_value = "main", value_name = "NAME")]
    pub(crate) entry: String,
    /// An argument for the entry: a number, F.npy, F.csv:COLUMN or F.parquet:COLUMN; for a record, a whole table
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = parse_argument)]
    pub(crate) arguments: Vec<Argument>,
    /// The seed of `source(count:)`
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub(crate) world: u64,
}

/// Where and how to compute it. None of this moves a pinned bit, though the oracle is no schedule.
#[derive(clap::Args)]
pub(crate) struct ScheduleOptions {
    /// Where to run it
    #[arg(long, value_enum, default_value_t)]
    pub(crate) target: TargetName,
    /// How many workers share the rows; it may be more than the machine has cores [default: all cores; 8 on the device; 1 for each MPI rank]
    #[arg(long, value_name = "N")]
    pub(crate) workers: Option<NonZero<usize>>,
    /// The vector instructions: auto, scalar, sse2, avx2, avx512 or neon [default: auto]
    #[arg(long, value_name = "SET")]
    simd: Option<Simd>,
    /// The rows that a fused loop takes at a time, rounded up to 64 for each SIMD lane [default: 256]
    #[arg(long, value_name = "ROWS")]
    tile: Option<NonZero<usize>>,
    /// The seed of a device's dispatch order; the CPU has no use for it [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most that stored columns may take at once, such as 512M or 2GiB; on the device, its capacity
    #[arg(long, value_name = "SIZE", value_parser = bytes::parse)]
    memory: Option<u64>,
    /// Merge, fold, hoist and fuse nothing
    #[arg(long)]
    no_rewrites: bool,
    #[command(flatten)]
    fan_in: FanIn,
}

/// How the device drops edges that others imply.
#[derive(clap::Args)]
pub(crate) struct FanIn {
    /// On the device, keep every edge of the task graph
    #[arg(long)]
    no_fan_in_reduction: bool,
    /// On the device, how many tasks back a submitted task knows its ancestors [default: 64]
    #[arg(
        long,
        value_name = "TASKS",
        conflicts_with = "no_fan_in_reduction",
        value_parser = clap::value_parser!(u16).range(1..=device::Options::MAX_WINDOW as i64)
    )]
    window: Option<u16>,
}

impl FanIn {
    pub(crate) fn device_options(
        &self,
        workers: Option<NonZero<usize>>,
        plan: planner::Options,
    ) -> device::Options {
        let default = device::Options::default();
        device::Options {
            cores: workers.map_or(default.cores, NonZero::get),
            memory: plan.memory.unwrap_or(default.memory),
            reduce_fan_in: !self.no_fan_in_reduction,
            window: self.window.map_or(default.window, usize::from),
            rewrite: plan.rewrite,
            ..default
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TargetName {
    /// Fused loops, with SIMD and threads
    #[default]
    Cpu,
    /// The serial reference
    Oracle,
    /// A simulated accelerator, with its own memory and a seeded order of dispatch
    Device,
    /// The ranks that `mpirun` started, each with its own rows; for `run` only
    Mpi,
}

impl ProgramOptions {
    /// Whether any option is not at its default.
    pub(crate) fn is_any_given(&self) -> bool {
        self.entry != "main" || !self.arguments.is_empty() || self.world != 1
    }
}

impl ScheduleOptions {
    /// Whether any option is not at its default.
    pub(crate) fn is_any_given(&self) -> bool {
        let Self { target, workers, simd, tile, seed, memory, no_rewrites, fan_in } = self;
        *target != TargetName::default()
            || workers.or(*tile).is_some()
            || simd.is_some()
            || seed.or(*memory).is_some()
            || *no_rewrites
            || fan_in.no_fan_in_reduction
            || fan_in.window.is_some()
    }

    /// The target with all its options. MPI has none, since its ranks are other processes.
    pub(crate) fn local_target(&self) -> Option<Target> {
        match self.target {
            TargetName::Cpu => Some(Target::Cpu(self.schedule(), self.plan_options())),
            TargetName::Oracle => Some(Target::Oracle),
            TargetName::Device => Some(Target::Device(self.device_options())),
            TargetName::Mpi => None,
        }
    }

    pub(crate) fn schedule(&self) -> Schedule {
        let default = Schedule::default();
        Schedule {
            workers: self.workers.map_or(default.workers, NonZero::get),
            simd: self.simd.unwrap_or(default.simd),
            tile: self.tile.map_or(default.tile, NonZero::get),
        }
    }

    fn device_options(&self) -> device::Options {
        let options = self.fan_in.device_options(self.workers, self.plan_options());
        device::Options { seed: self.seed.unwrap_or(options.seed), ..options }
    }

    pub(crate) fn plan_options(&self) -> planner::Options {
        planner::Options { rewrite: !self.no_rewrites, memory: self.memory }
    }
}

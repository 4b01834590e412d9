//! The device target: a deterministic discrete-event simulator of an accelerator, which runs the real kernels
//! on its own memory.
//!
//! The host turns a plan into a task graph (`host`), drops the edges that others imply (`fan_in`) and has the
//! result checked (`validator`). Cores then take ready tasks in a seeded order (`simulator`).

mod atomics;
mod chunks;
mod costs;
mod edges;
mod fan_in;
mod graph;
mod hazard;
mod host;
mod listing;
mod loops;
mod memory;
mod nominal;
mod recorder;
mod simulator;
#[cfg(test)]
mod tests;
mod timeline;
mod validator;
mod work;

use std::fmt;

use lanekeeper_base::bytes;
use lanekeeper_base::control::Control;
use lanekeeper_plan::entry::Entry;

pub use self::graph::{Counts, TaskKind};
use self::nominal::NominalGraph;
use self::simulator::Simulator;
pub use self::timeline::{LoopSpan, TaskSpan, Timeline};
use crate::failure::Failure;
use crate::job::{Job, Output, Request};

/// The same options give the same bits and the same timeline on any host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub cores: usize,
    /// This decides the order in which cores take ready tasks, and how long each takes.
    pub seed: u64,
    /// The capacity, in bytes.
    pub memory: u64,
    /// Whether to drop the edges that others imply.
    pub reduce_fan_in: bool,
    /// How many tasks back a submitted task knows its ancestors. At most [`Options::MAX_WINDOW`].
    pub window: usize,
    /// Whether the planner may merge, fold, hoist and fuse the program's values.
    pub rewrite: bool,
    /// The most spans to keep in a timeline, or `None` for no timeline.
    pub timeline: Option<usize>,
}

impl Options {
    pub const MAX_WINDOW: usize = 4096;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cores: 8,
            seed: 0,
            memory: 8 << 30,
            reduce_fan_in: true,
            window: 64,
            rewrite: true,
            timeline: None,
        }
    }
}

pub struct Run {
    pub outputs: Vec<Output>,
    pub statistics: Statistics,
    pub timeline: Option<Timeline>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Statistics {
    /// This counts the tasks outside loops.
    pub submitted: Counts,
    /// This counts the tasks of each loop body once.
    pub recorded: Counts,
    /// This counts the tasks that ran, and so a body's once for each tick.
    pub run: Counts,
    pub simulated_nanoseconds: u64,
    pub peak_bytes: u64,
    pub bytes_copied_in: u64,
    pub bytes_copied_out: u64,
}

impl fmt::Display for Statistics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peak = bytes::show(self.peak_bytes);
        let copied_in = bytes::show(self.bytes_copied_in);
        let copied_out = bytes::show(self.bytes_copied_out);
        writeln!(formatter, "submitted: {}\nrecorded: {}\nrun: {}", self.submitted, self.recorded, self.run)?;
        writeln!(formatter, "memory: {peak} at the peak, {copied_in} copied in, {copied_out} copied out")?;
        write!(formatter, "simulated time: {:.3} us", self.simulated_nanoseconds as f64 / 1e3)
    }
}

pub fn run(job: &Job, options: &Options, control: &Control) -> Result<Run, Failure> {
    let _span = tracing::debug_span!("run_on_device", cores = options.cores, seed = options.seed).entered();
    let graph = host::build(&job.entry, &job.program, job.world, options, control)?;
    validator::validate(&graph, control)?;
    Simulator::new(job, &graph, options, control)?.run()
}

/// Whether the host can build a graph that the device has room for. The seed has no say in it.
pub(crate) fn fits(job: &Job, options: &Options) -> bool {
    host::build(&job.entry, &job.program, job.world, options, &Control::default()).is_ok()
}

/// Lists the kernels, tasks, edges and buffers of an entry, as text of a bounded length.
///
/// Data is opened only if an argument names a file. Otherwise lengths are assumed, and the text says which.
pub fn lower(
    entry: &Entry,
    request: &Request,
    options: &Options,
    control: &Control,
) -> Result<String, Failure> {
    let _span = tracing::debug_span!("lower_for_device").entered();
    let NominalGraph { graph, assumptions } = nominal::build(entry, request, options, control)?;
    validator::validate(&graph, control)?;
    Ok(listing::text(entry, &graph, options, &assumptions))
}

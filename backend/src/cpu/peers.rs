//! What the engine leaves to others when it is one rank of several.

use std::ops::Range;

use lanekeeper_data::memory::Buffer;
use lanekeeper_plan::program::ValueId;

use super::passes::Ranges;
use super::threads::Threads;
use crate::failure::Fault;
use crate::kernels::CompiledPass;

pub(crate) type Allocate = fn(u64) -> Result<Buffer, lanekeeper_data::memory::OutOfMemory>;

/// All ranks make the same calls in the same order, from the thread that started the run, and fail alike.
pub(crate) trait Peers: Sync {
    /// With this one.
    fn count(&self) -> usize;

    /// Those that this rank holds of a column of this length.
    fn own_rows(&self, length: u64) -> Range<u64>;

    /// Room for this rank's rows of a column.
    fn allocate(&self, length: u64, allocate: Allocate) -> Result<Buffer, Fault>;

    /// The sources and the results have this rank's rows.
    fn run_pass(
        &self,
        run: PassRun,
        sources: &[&[f64]],
        results: &mut [&mut [f64]],
    ) -> Result<(), (ValueId, Fault)>;

    /// What was kept from tick to tick can go.
    fn leave_outermost_loop(&self);
}

/// This rank's rows of a pass, and the threads to run them on.
pub(crate) struct PassRun<'a> {
    pub(crate) code: &'a CompiledPass,
    pub(crate) ranges: Ranges<'a>,
    pub(crate) pool: &'a Threads,
    pub(crate) threads: usize,
}

pub(super) fn own_rows(peers: Option<&dyn Peers>, length: u64) -> Range<u64> {
    peers.map_or(0..length, |peers| peers.own_rows(length))
}

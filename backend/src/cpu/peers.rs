//! What the engine leaves to others when it is one rank of several.

use std::ops::Range;
use std::sync::Arc;

use lanekeeper_data::memory::{Buffer, OutOfMemory};
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, ValueId};

use super::ranges::Ranges;
use crate::arrays::Resources;
use crate::failure::Fault;
use crate::kernels::{CompiledPass, StepFault};
use crate::threads::Threads;

/// Allocates a buffer of this many elements.
pub(crate) type Allocate = fn(u64) -> Result<Buffer, OutOfMemory>;

/// All ranks make the same calls in the same order, from the thread that started the run, and fail alike.
pub(crate) trait Peers: Sync {
    /// Returns the number of ranks, this one included.
    fn count(&self) -> usize;

    /// Returns the rows that this rank holds of a column of this length.
    fn own_rows(&self, length: u64) -> Range<u64>;

    /// Allocates room for this rank's rows of a column of this length.
    fn allocate(&self, length: u64, allocate: Allocate) -> Result<Buffer, Fault>;

    /// Runs a pass together with the other ranks. The sources and the results have this rank's rows only.
    fn run_pass(&self, run: PassRun, sources: &[&[f64]], results: &mut [&mut [f64]])
    -> Result<(), StepFault>;

    /// Returns all of a value that `reader` reads, of which this rank holds `own`.
    fn collect(&self, value: ValueId, own: &[f64], reader: ValueId) -> Result<Arc<Vec<f64>>, Fault>;

    /// Computes this rank's rows of an array operation, from whole operands.
    fn run_array(
        &self,
        kind: ArrayKind,
        shapes: &ArrayShapes,
        operands: &[&[f64]],
        own: &mut [f64],
        resources: Resources,
    ) -> Result<(), Fault>;

    /// Frees what was kept from tick to tick.
    fn leave_outermost_loop(&self);
}

/// The rows of a pass that this process runs, and the threads to run them on.
pub(crate) struct PassRun<'a> {
    pub(crate) code: &'a CompiledPass,
    pub(crate) ranges: Ranges<'a>,
    pub(crate) pool: &'a Threads,
    /// How many of the pool's threads the pass is worth.
    pub(crate) threads: usize,
}

/// Returns the rows that this process holds of a column of this length.
pub(super) fn own_rows(peers: Option<&dyn Peers>, length: u64) -> Range<u64> {
    peers.map_or(0..length, |peers| peers.own_rows(length))
}

//! The instructions of a compiled pass. Each does one step's work on one tile.

use std::ops::Range;

use lanekeeper_lattice::Operands;
use lanekeeper_lattice::operation::{Generator, Merging};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::program::ValueId;

use super::partials::{Partial, PartialKind};
use super::reduction::{AnyReduction, Reduction};
use super::reindex::Strides;

/// An index into what a pass writes: first its destinations, and then its registers.
pub(super) type WritableIndex = usize;

#[derive(Clone)]
pub(super) struct TileInstruction {
    pub(super) step: ValueId,
    pub(super) opcode: Opcode,
    pub(super) operands: Operands<TileOperand>,
    /// A reduction writes no rows, unless it is a scan.
    pub(super) out: Option<WritableIndex>,
    /// The cache lines of the next tile that this instruction prefetches, in each prefetched source.
    pub(super) prefetched_lines: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Map(Elementwise),
    Copy,
    /// Fills a tile with a scalar.
    Broadcast,
    /// Its operand is the stream, if the generator takes one.
    Generate {
        generator: Generator,
        /// The index of the generator's state, which lasts from tile to tile.
        state: usize,
    },
    /// Its operands are the indices and perhaps the fill.
    Gather {
        source: usize,
    },
    /// It has no operands.
    Reindex {
        source: usize,
        strides: Strides,
    },
    /// Its operand is the fill.
    Shift {
        source: usize,
        by: i64,
        /// The index of the view that holds the rows of other ranks, counted from the end of the sources.
        halo: usize,
    },
    /// Its operands are the elements, and then any keys or factors.
    Reduce {
        reduction: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TileOperand {
    /// The tile's rows of the source with this index.
    Rows(usize),
    /// The one element of the source with this index.
    Scalar(usize),
    /// What an earlier instruction wrote, or the old rows of a column that is being overwritten.
    Written(WritableIndex),
}

/// [`Operands`] fills its unused places with this.
impl Default for TileOperand {
    fn default() -> Self {
        Self::Scalar(0)
    }
}

/// A step that reduces, with the kernel that does it.
pub(super) struct ReductionStep {
    pub(super) step: ValueId,
    pub(super) kernel: Box<dyn AnyReduction>,
    pub(super) merging: Merging,
    pub(super) empty_partial: Partial,
    pub(super) empty_total: Partial,
    /// For a scan, the index of its column among the destinations.
    pub(super) destination: Option<usize>,
}

impl ReductionStep {
    /// `merging` is what the table of operations says of the step.
    pub(super) fn new<R: Reduction + 'static>(step: ValueId, merging: Merging, kernel: R) -> Self {
        Self {
            step,
            merging: if kernel.forces_row_order() { Merging::InOrder } else { merging },
            kernel: Box::new(kernel),
            empty_partial: R::Partial::empty(),
            empty_total: R::Total::empty(),
            destination: None,
        }
    }
}

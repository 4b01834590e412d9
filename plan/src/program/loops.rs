//! The loops of a program.

use std::ops::Range;

use lanekeeper_lattice::NodeId;

use super::{LengthFault, ValueId};

/// Some or all of the ticks of one `iterate`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickLoop {
    pub ticks: Range<u32>,
    /// Where only the inputs give the end of `ticks`, this is its formula, and `ticks` ends at the greatest that it
    /// may be. A loop that starts at tick 1 may then run no tick, and each last carry is its seed.
    pub unknown_end: Option<super::SizeId>,
    pub carries: Vec<Carry>,
    /// The scalar that stops the loop after a tick in which it is not zero.
    pub until: Option<ValueId>,
    /// A scalar from before the loop. If it is not zero, no tick runs and each last carry is its seed.
    pub stopped: Option<ValueId>,
    /// The value that runs the loop. It comes after all that is in the loop.
    pub value: ValueId,
    /// The run fails with this unless the loop is `stopped`.
    pub fault: Option<TickFault>,
}

impl TickLoop {
    pub(crate) fn may_run_no_tick(&self) -> bool {
        self.stopped.is_some() || (self.unknown_end.is_some() && self.ticks.start > 0)
    }

    /// The scalars that decide how many ticks run.
    pub(crate) fn tests(&self) -> impl Iterator<Item = ValueId> + use<> {
        [self.until, self.stopped].into_iter().flatten()
    }
}

/// What one tick hands to the next. `next` has the seed's length, except in a loop of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carry {
    /// What the first tick starts from.
    pub seed: ValueId,
    /// What a tick leaves for the one after it.
    pub next: ValueId,
}

/// Lengths that cannot agree in ticks which `until:` may prevent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickFault {
    pub cause: LengthFault,
    /// For each loop of the graph around the fault, outermost first: its first recurrence, and the ticks that
    /// have these lengths.
    pub ticks: Vec<(NodeId, Range<u32>)>,
}

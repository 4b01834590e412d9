//! Runs the steps of a fused loop on each strip in turn.
//!
//! Steps share memory as they would share `Cell`s, and a bounds check on each vector would cost as much as its
//! arithmetic. So the machine works on raw pointers. [`Machine::push`] checks each one against all the rows that
//! a run reaches, and no pointer leaves this file.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use lanekeeper_lattice::scalar::Elementwise;
use pulp::Simd;
use smallvec::SmallVec;

use super::action::{Action, with_fused_operations};
use super::strip::{Strip, Transpose, VECTORS, each_vector};
use crate::kernels::simd::{LINE, prefetch};
use crate::kernels::{BLOCK, Lanes};

/// The machine takes rows in batches of one block for each vector of a strip.
pub(in crate::kernels) const BATCH: usize = VECTORS * BLOCK;
/// The processor cannot foresee a walk across blocks, so the rows this far ahead are asked for in order.
const ROWS_AHEAD: usize = 3 * BATCH / 2;

/// What a step reads or writes.
#[derive(Clone, Copy)]
pub(super) enum Memory<'a> {
    /// The rows of a column, from the first that the machine runs.
    Rows(&'a [f64]),
    WritableRows(&'a [Cell<f64>]),
    /// One strip, which stays where it is as the rows go by. Its vectors lie as far apart as a column's do.
    Spill(&'a [Cell<f64>]),
    /// One total for each block.
    Totals(&'a [Cell<f64>]),
    /// For each strip, one sum for each of its vectors.
    Subtrees(&'a [Cell<f64>]),
}

/// A [`Memory`] that has been checked, in the form that is quickest to index.
#[derive(Clone, Copy)]
struct Place {
    start: *mut f64,
    /// All its bits are set for a column. It is zero for memory that is the same for every strip.
    row_mask: usize,
}

#[derive(Clone, Copy)]
struct Step {
    action: Action,
    places: [Place; 2],
}

/// Which rows the strip holds.
#[derive(Clone, Copy)]
struct Position {
    batch: usize,
    /// The strip's index within its batch.
    strip: usize,
    /// The row that its first vector starts at.
    row: usize,
    /// The number of rows from one of its vectors to the next.
    stride: usize,
}

pub(super) struct Machine<'a> {
    lanes: Lanes,
    batches: usize,
    /// Whether each vector of a strip comes from a block of its own. Otherwise a strip is consecutive rows.
    is_across_blocks: bool,
    steps: SmallVec<[Step; 16]>,
    prefetched: SmallVec<[*const f64; 8]>,
    borrowed: PhantomData<Memory<'a>>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(lanes: Lanes, batches: usize, is_across_blocks: bool) -> Self {
        let steps = SmallVec::new();
        Self { lanes, batches, is_across_blocks, steps, prefetched: SmallVec::new(), borrowed: PhantomData }
    }

    /// Adds a step. It panics unless the memory suits the action, and covers all the batches.
    #[inline(always)]
    pub(super) fn push(&mut self, action: Action, [first, second]: [Memory<'a>; 2]) {
        let has_strips = |memory| !matches!(memory, Memory::Totals(_) | Memory::Subtrees(_));
        let is_suited = if action == Action::Store {
            matches!(first, Memory::WritableRows(_) | Memory::Spill(_))
        } else if action == Action::SumAsTree {
            matches!(first, Memory::Subtrees(_))
        } else if matches!(action, Action::SumInAnyOrder | Action::SumLeftToRight) {
            matches!(first, Memory::Totals(_))
        } else {
            has_strips(first) && has_strips(second)
        };
        assert!(is_suited && (self.is_across_blocks || !action.needs_blocks()));
        self.steps.push(Step { action, places: [self.place(first), self.place(second)] });
    }

    /// Asks for a column's rows some time before the steps reach them.
    pub(super) fn prefetch(&mut self, column: Memory<'a>) {
        self.prefetched.push(self.place(column).start.wrapping_add(ROWS_AHEAD));
    }

    #[inline(always)]
    fn place(&self, memory: Memory<'a>) -> Place {
        let rows = self.batches * BATCH;
        let lanes = self.lanes.count();
        let (start, length, needed, row_mask): (*const f64, _, _, _) = match memory {
            Memory::Rows(column) => (column.as_ptr(), column.len(), rows, usize::MAX),
            Memory::WritableRows(column) => (column.as_ptr().cast(), column.len(), rows, usize::MAX),
            Memory::Spill(room) => {
                (room.as_ptr().cast(), room.len(), (VECTORS - 1) * self.stride() + lanes, 0)
            }
            Memory::Totals(totals) => (totals.as_ptr().cast(), totals.len(), rows / BLOCK, 0),
            Memory::Subtrees(subtrees) => {
                (subtrees.as_ptr().cast(), subtrees.len(), rows >> lanes.ilog2(), 0)
            }
        };
        assert!(length >= needed);
        Place { start: start.cast_mut(), row_mask }
    }

    /// Returns the number of rows from one vector of a strip to the next.
    pub(super) fn stride(&self) -> usize {
        if self.is_across_blocks { BLOCK } else { self.lanes.count() }
    }

    pub(super) fn run(&self) {
        /// This makes a closure `FnOnce`. One that could be called twice gets a wrapper, which is not inlined.
        #[cfg(target_arch = "x86_64")]
        fn once(closure: impl FnOnce()) -> impl FnOnce() {
            closure
        }
        match self.lanes {
            Lanes::Scalar | Lanes::Baseline => unreachable!("narrow vectors get no fused loops"),
            #[cfg(target_arch = "x86_64")]
            Lanes::Avx2(simd) => simd.vectorize(once(
                #[inline(always)]
                || self.run_with(simd),
            )),
            #[cfg(target_arch = "x86_64")]
            Lanes::Avx512(simd) => simd.vectorize(once(
                #[inline(always)]
                || self.run_with(simd),
            )),
        }
    }

    #[inline(always)]
    fn run_with<S: Transpose>(&self, simd: S) {
        // Each call becomes a loop of its own, whose constant stride spares a step half its instructions.
        if self.is_across_blocks {
            self.run_strips(simd, S::F64_LANES, BLOCK);
        } else {
            self.run_strips(simd, VECTORS * S::F64_LANES, S::F64_LANES);
        }
    }

    /// Within a batch, each strip starts `advance` rows after the one before.
    #[inline(always)]
    fn run_strips<S: Transpose>(&self, simd: S, advance: usize, stride: usize) {
        let strip_rows = VECTORS * S::F64_LANES;
        let steps = self.steps.as_slice();
        let (prefetched_pairs, unpaired) = self.prefetched.as_chunks::<2>();
        let mut strip = Zeroable::zeroed();
        for batch in 0..self.batches {
            for index in 0..BATCH / strip_rows {
                let first_prefetched = batch * BATCH + index * strip_rows;
                // Memory answers faster if two columns take turns than if one follows the other.
                for pair in prefetched_pairs {
                    for line in 0..strip_rows / LINE {
                        prefetch(pair[0].wrapping_add(first_prefetched + line * LINE));
                        prefetch(pair[1].wrapping_add(first_prefetched + line * LINE));
                    }
                }
                for column in unpaired {
                    for line in 0..strip_rows / LINE {
                        prefetch(column.wrapping_add(first_prefetched + line * LINE));
                    }
                }
                let at = Position { batch, strip: index, row: batch * BATCH + index * advance, stride };
                for step in steps {
                    strip = execute(simd, step, at, strip);
                }
            }
        }
    }
}

macro_rules! define_execute {
    (by_vector: $($by_vector:ident $method:ident),+; by_lane: $($by_lane:ident),+;) => {
        /// Returns what the strip holds after the step.
        #[inline(always)]
        fn execute<S: Transpose>(simd: S, step: &Step, at: Position, strip: Strip<S>) -> Strip<S> {
            let [first, second] = &step.places;
            match step.action {
                Action::Load => each_vector!(|index| first.load::<S>(at, index)),
                Action::Store => {
                    // The copy tells the compiler that no store changes the place.
                    let first = *first;
                    each_vector!(|index| first.store::<S>(at, index, strip[index]));
                    strip
                }
                Action::SubtractFrom => each_vector!(|index| simd.sub_f64s(first.load::<S>(at, index), strip[index])),
                Action::DivideInto => each_vector!(|index| simd.div_f64s(first.load::<S>(at, index), strip[index])),
                Action::Square => each_vector!(|index| simd.mul_f64s(strip[index], strip[index])),
                Action::SumInAnyOrder => {
                    add_in_any_order(simd, strip, first, at);
                    strip
                }
                Action::SumLeftToRight => {
                    each_vector!(|square| add_left_to_right(simd, strip, square, first, at));
                    strip
                }
                Action::SumAsTree => {
                    each_vector!(|square| add_as_tree(simd, strip, square, first, at));
                    strip
                }
                $(Action::$by_vector => each_vector!(|index| simd.$method(strip[index], first.load::<S>(at, index))),)+
                $(Action::$by_lane => each_vector!(|index| {
                    let operands = [strip[index], first.load::<S>(at, index), second.load::<S>(at, index)];
                    by_lane::<S, { Elementwise::$by_lane as usize }>(operands)
                }),)+
            }
        }
    };
}

with_fused_operations!(define_execute);

/// Applies a scalar rule to each lane. The compiler makes vector instructions of that, and drops unused operands.
#[inline(always)]
fn by_lane<S: Simd, const OP: usize>(operands: [S::f64s; 3]) -> S::f64s {
    let mut result = [operands[0]];
    let operands: &[f64] = cast_slice(&operands);
    for (lane, element) in cast_slice_mut::<_, f64>(&mut result).iter_mut().enumerate() {
        let of_lane = [operands[lane], operands[S::F64_LANES + lane], operands[2 * S::F64_LANES + lane]];
        *element = const { Elementwise::ALL[OP] }.apply(of_lane);
    }
    result[0]
}

#[inline(always)]
fn add_in_any_order<S: Simd>(simd: S, strip: Strip<S>, totals: &Place, at: Position) {
    let sum = simd.add_f64s(totals.load_square::<S>(at.batch, 0), tree(simd, strip, VECTORS));
    totals.store_square::<S>(at.batch, 0, sum);
}

/// Adds one square's rows of its blocks to their totals, if the strip has such a square.
#[inline(always)]
fn add_left_to_right<S: Transpose>(simd: S, strip: Strip<S>, square: usize, totals: &Place, at: Position) {
    if square >= VECTORS / S::F64_LANES {
        return;
    }
    let rows = simd.transpose(strip, square);
    let mut sum = totals.load_square::<S>(at.batch, square);
    each_vector!(|row| if row < S::F64_LANES {
        sum = simd.add_f64s(sum, rows[row]);
    });
    totals.store_square::<S>(at.batch, square, sum);
}

/// Adds those rows as a tree. Joining the subtrees here would take a loop, which makes the compiler spill the strip.
#[inline(always)]
fn add_as_tree<S: Transpose>(simd: S, strip: Strip<S>, square: usize, subtrees: &Place, at: Position) {
    if square < VECTORS / S::F64_LANES {
        let sum = tree(simd, simd.transpose(strip, square), S::F64_LANES);
        subtrees.store_square::<S>(at.batch * (BLOCK / S::F64_LANES) + at.strip, square, sum);
    }
}

/// Adds the first 4 or 8 vectors as a tree of neighbouring pairs.
#[inline(always)]
fn tree<S: Simd>(simd: S, [a, b, c, d, e, f, g, h]: Strip<S>, count: usize) -> S::f64s {
    let left = simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d));
    let right = simd.add_f64s(simd.add_f64s(e, f), simd.add_f64s(g, h));
    if count == VECTORS { simd.add_f64s(left, right) } else { left }
}

impl Place {
    #[inline(always)]
    fn vector<S: Simd>(self, at: Position, index: usize) -> *mut S::f64s {
        self.start.wrapping_add(at.row & self.row_mask).wrapping_add(index * at.stride).cast()
    }

    #[inline(always)]
    fn load<S: Simd>(self, at: Position, index: usize) -> S::f64s {
        // SAFETY: only columns and spills are loaded. A strip lies within its batch, which a column covers, and a
        // spill has room for one strip.
        unsafe { self.vector::<S>(at, index).read_unaligned() }
    }

    #[inline(always)]
    fn store<S: Simd>(self, at: Position, index: usize, vector: S::f64s) {
        // SAFETY: the bounds are those of a load, and only memory that came as `Cell`s is stored to.
        unsafe { self.vector::<S>(at, index).write_unaligned(vector) }
    }

    /// Totals and subtrees are rows of one number for each block of a batch. This returns one square's part of a row.
    #[inline(always)]
    fn load_square<S: Simd>(self, row: usize, square: usize) -> S::f64s {
        // SAFETY: totals have a row for each batch, and subtrees one for each strip.
        unsafe { self.start.add(row * VECTORS).cast::<S::f64s>().add(square).read_unaligned() }
    }

    #[inline(always)]
    fn store_square<S: Simd>(self, row: usize, square: usize, vector: S::f64s) {
        // SAFETY: the bounds are those of loading it, and totals and subtrees both came as `Cell`s.
        unsafe { self.start.add(row * VECTORS).cast::<S::f64s>().add(square).write_unaligned(vector) }
    }
}

//! Shares a product among threads: by parts of the result, or, if that is small, by segments of the inner dimension.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex};

use smallvec::SmallVec;

use super::method::{Method, Multiplier, PartSize};
use super::subtrees::{PanelTree, add_each};
use super::{Factors, Matrix, Order, Resources, nth_range, ranges, registers, tiles};
use crate::kernels::BLOCK;
use crate::kernels::simd::LINE;

/// Above this many elements, a result is shared by parts however long the inner dimension is.
const MAX_SEGMENTED_ELEMENTS: usize = 128 * 128;

/// A segment's block totals have at most this many elements, so that they are merged from the cache.
const MAX_SEGMENT_TOTALS: usize = 1 << 15;

const MAX_SEGMENT_DEPTH: usize = 1 << 16;

/// The rows that [`add_products`] gives to a thread at a time.
const BAND_ROWS: usize = 16 * tiles::MAX_TILE_ROWS;

const NO_PANIC: &str = "no thread panics while it holds the lock";

pub(super) fn multiply(order: Order, factors: Factors, out: &mut [f64], resources: Resources) {
    let threads = useful_threads(Method::of(factors), factors, resources);
    multiply_on(threads, order, factors, out, resources);
}

/// Cuts the work up for this many threads. Any smaller number can do it too.
pub(super) fn multiply_on(
    threads: usize,
    order: Order,
    factors: Factors,
    out: &mut [f64],
    resources: Resources,
) {
    let method = Method::of(factors);
    let factors = if method == Method::Tiles { factors.using_symmetry() } else { factors };
    let largest = method.largest_part();
    let is_one_part = factors.rows() <= largest.rows && factors.width() <= largest.width;
    let suits_segments = match method {
        // Threads that share a small result would each read or pack much of the same data.
        Method::Tiles | Method::Columns => threads > 1 && factors.depth() >= 4 * factors.rows().max(BLOCK),
        Method::Rows => factors.rows() == 1,
    };
    if is_one_part && suits_segments && order != Order::Strict && factors.elements() <= MAX_SEGMENTED_ELEMENTS
    {
        by_segments(method, order, factors, threads, out, resources);
    } else if is_one_part && threads == 1 {
        Multiplier::new(method, order, resources).multiply(factors, out);
    } else {
        by_parts(method, order, factors, threads, out, resources);
    }
    if factors.symmetric_corner.is_some() {
        mirror(out, factors.rows());
    }
}

/// Copies the upper triangle of a square to the lower one, in bands so that each cache line is fetched once.
fn mirror(square: &mut [f64], size: usize) {
    for band in ranges(size, LINE) {
        for column in 0..band.end {
            for row in band.start.max(column + 1)..band.end {
                square[row * size + column] = square[column * size + row];
            }
        }
    }
}

fn useful_threads(method: Method, factors: Factors, resources: Resources) -> usize {
    (factors.work() / method.min_work_per_thread()).clamp(1, resources.threads.count())
}

/// Cuts the result evenly into parts that are large, but enough for the threads.
fn part_size(method: Method, factors: Factors, threads: usize) -> PartSize {
    let smallest = method.smallest_part();
    let largest = method.largest_part();
    let mut down = factors.rows().div_ceil(largest.rows);
    let mut across = factors.width().div_ceil(largest.width);
    loop {
        let rows = factors.rows().div_ceil(down).next_multiple_of(smallest.rows);
        let width = factors.width().div_ceil(across).next_multiple_of(smallest.width);
        // The threads finish together if they get as many parts each, or many.
        let parts = down * across;
        let is_balanced = parts.is_multiple_of(threads) || parts >= 4 * threads;
        let can_narrow = width > smallest.width;
        let can_shorten = rows > smallest.rows;
        if is_balanced || !(can_narrow || can_shorten) {
            return PartSize { rows, width };
        }
        if can_narrow && (width > rows || !can_shorten) {
            across += 1;
        } else {
            down += 1;
        }
    }
}

fn by_parts(
    method: Method,
    order: Order,
    factors: Factors,
    threads: usize,
    out: &mut [f64],
    resources: Resources,
) {
    let size = part_size(method, factors, threads);
    let width = factors.width();
    // The parts of one band of rows interleave in memory, so each is computed apart and then copied in.
    let bands: SmallVec<[_; 4]> = out.chunks_mut(size.rows * width).map(Mutex::new).collect();
    let parts = bands.len() * width.div_ceil(size.width);
    let next_part = AtomicUsize::new(0);
    resources.threads.together(threads.min(parts), &|| {
        let mut multiplier = Multiplier::new(method, order, resources);
        let mut sums = Vec::new();
        while !resources.control.is_stopped() {
            let index = next_part.fetch_add(1, Relaxed);
            if index >= parts {
                break;
            }
            let band = index % bands.len();
            let columns = nth_range(width, size.width, index / bands.len());
            let part = factors.part(nth_range(factors.rows(), size.rows, band), columns.clone());
            if part.is_mirrored(0, part.width()) {
                continue;
            }
            if columns.len() == width {
                multiplier.multiply(part, &mut bands[band].lock().expect(NO_PANIC));
                continue;
            }
            sums.resize(part.elements(), 0.0);
            multiplier.multiply(part, &mut sums);
            let mut band = bands[band].lock().expect(NO_PANIC);
            for (out_row, row) in band.chunks_exact_mut(width).zip(sums.chunks_exact(columns.len())) {
                out_row[columns.clone()].copy_from_slice(row);
            }
        }
    });
}

/// What the segments so far add up to: in `sums` for blocks, and in `tree` for a tree.
struct Merged<'a> {
    segments: usize,
    sums: &'a mut [f64],
    tree: PanelTree,
}

/// Each thread computes a segment's block totals or its subtree, and waits for its turn to merge them. Segments are
/// taken in order and each one taken is merged, so the thread with the earliest never waits.
fn by_segments(
    method: Method,
    order: Order,
    factors: Factors,
    threads: usize,
    out: &mut [f64],
    resources: Resources,
) {
    let is_tree = order == Order::Tree;
    let elements = factors.elements();
    let cached_depth = if is_tree { usize::MAX } else { MAX_SEGMENT_TOTALS / elements * BLOCK };
    let wanted_depth = (factors.depth() / threads / 2).min(cached_depth).clamp(BLOCK, MAX_SEGMENT_DEPTH);
    // A power of two makes each segment both whole blocks and a complete subtree.
    let segment_depth = 1 << wanted_depth.ilog2();
    let segments = factors.depth().div_ceil(segment_depth);

    out.fill(0.0);
    let merged = Mutex::new(Merged { segments: 0, sums: out, tree: PanelTree::default() });
    let turn = Condvar::new();
    let next_segment = AtomicUsize::new(0);
    resources.threads.together(threads, &|| {
        let mut multiplier = Multiplier::new(method, order, resources);
        let mut totals = Vec::new();
        while !resources.control.is_stopped() {
            let index = next_segment.fetch_add(1, Relaxed);
            if index >= segments {
                break;
            }
            let segment = factors.panel(nth_range(factors.depth(), segment_depth, index));
            if is_tree {
                totals.resize(elements, 0.0);
                multiplier.multiply(segment, &mut totals);
            } else {
                totals.resize(elements * segment.depth().div_ceil(BLOCK), 0.0);
                multiplier.multiply_each_block(segment, &mut totals);
            }

            let guard = merged.lock().expect(NO_PANIC);
            let mut merged = turn.wait_while(guard, |merged| merged.segments < index).expect(NO_PANIC);
            if is_tree {
                merged.tree.push(resources.lanes, &mut totals);
            } else {
                add_each(resources.lanes, merged.sums, &totals);
            }
            merged.segments += 1;
            // Waking takes a system call even if no thread waits.
            if threads > 1 {
                turn.notify_all();
            }
        }
    });
    if is_tree {
        let mut merged = merged.into_inner().expect(NO_PANIC);
        merged.tree.finish(resources.lanes, merged.sums);
    }
}

/// Adds to each sum the products of its row of `left` and its column of `right`, one by one from left to right.
/// The rows of `sums` start `stride` apart.
pub(in crate::arrays) fn add_products(
    left: Matrix,
    right: Matrix,
    sums: &mut [f64],
    stride: usize,
    resources: Resources,
) {
    let factors = Factors::new(left, right);
    let bands = Mutex::new(ranges(factors.rows(), BAND_ROWS).zip(sums.chunks_mut(BAND_ROWS * stride)));
    let next_band = || bands.lock().expect(NO_PANIC).next();
    resources.threads.together(useful_threads(Method::Tiles, factors, resources), &|| {
        let mut scratch = Vec::new();
        while let Some((rows, band)) = next_band() {
            for columns in ranges(factors.width(), tiles::MAX_WIDTH) {
                let sums = &mut band[columns.start..];
                let part = factors.part(rows.clone(), columns);
                for inner in ranges(factors.depth(), registers::MAX_DEPTH) {
                    tiles::add_panel(
                        resources.lanes,
                        Order::Strict,
                        part.panel(inner),
                        sums,
                        stride,
                        &mut scratch,
                    );
                }
            }
        }
    });
}

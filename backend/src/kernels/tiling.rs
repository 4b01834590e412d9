//! Fits a compiled pass to the processor: what it fuses, how long its tiles are, and what it prefetches.

use super::BLOCK;
use super::fused::{BATCH, fuse};
use super::instruction::TileOperand;
use super::pass::CompiledPass;
use super::simd::LINE;

/// Narrower vectors get no fused loops.
const MIN_FUSED_LANES: usize = 4;
/// A fused loop starts afresh for each tile, which should not take much of the time.
const MIN_FUSED_TILE: usize = 2 * BATCH;
/// For fewer rows, starting a fused loop takes longer than it saves.
const MIN_FUSED_ROWS: u64 = 1 << 11;
/// Tiles shrink until the registers of a pass hold no more elements than this.
const MAX_REGISTER_ELEMENTS: usize = 1 << 20;
/// A direct pass has no registers and at most this many instructions. It has nothing to keep in cache, so it
/// takes long tiles and leaves prefetching to the processor.
const MAX_DIRECT_INSTRUCTIONS: usize = 4;
/// A direct pass takes this many tiles as one.
const DIRECT_TILE_FACTOR: usize = 128;
/// Shorter columns are likely to be in cache already.
const MIN_PREFETCHED_ROWS: u64 = 1 << 17;
/// More columns than this would push each other out of the cache.
const MAX_PREFETCHED_SOURCES: usize = 6;

pub(super) fn fit_to_processor(pass: &mut CompiledPass) {
    if pass.options.lanes.count() >= MIN_FUSED_LANES && pass.rows >= MIN_FUSED_ROWS {
        pass.fused_loops = fuse(&pass.instructions, &pass.reductions, pass.destinations.len());
    }
    pass.tile_rows = tile_rows(pass);
    let is_one_fused_loop =
        matches!(&pass.fused_loops[..], [only] if only.replaces.len() == pass.instructions.len());
    pass.fused_tile_rows = if is_one_fused_loop {
        pass.options.tile.saturating_mul(DIRECT_TILE_FACTOR).min(MAX_REGISTER_ELEMENTS)
    } else {
        pass.tile_rows
    };
    if !is_direct(pass) && pass.rows >= MIN_PREFETCHED_ROWS {
        plan_prefetching(pass);
    }
}

fn is_direct(pass: &CompiledPass) -> bool {
    pass.fused_loops.is_empty()
        && pass.register_count == 0
        && pass.instructions.len() <= MAX_DIRECT_INSTRUCTIONS
}

fn tile_rows(pass: &CompiledPass) -> usize {
    let factor = if is_direct(pass) { DIRECT_TILE_FACTOR } else { 1 };
    let wanted = pass.options.tile.saturating_mul(factor);
    let all_rows = usize::try_from(pass.rows).unwrap_or(usize::MAX);
    let longest = (MAX_REGISTER_ELEMENTS / pass.register_count.max(1)).min(all_rows).max(1);
    // The pinned kernels fill their vectors only if each lane gets a block.
    let unit = if pass.fused_loops.is_empty() { BLOCK * pass.options.lanes.count() } else { MIN_FUSED_TILE };
    let filling_lanes = wanted.clamp(1, longest).next_multiple_of(unit);
    filling_lanes.min(longest.next_multiple_of(BLOCK))
}

/// While one tile is worked on, each instruction asks for its share of the next, so that memory is never idle. A
/// fused loop prefetches for itself.
fn plan_prefetching(pass: &mut CompiledPass) {
    let mut is_fused = vec![false; pass.instructions.len()];
    for fused in &pass.fused_loops {
        is_fused[fused.replaces.clone()].fill(true);
    }
    let mut unfused = Vec::new();
    for (instruction, is_fused) in pass.instructions.iter_mut().zip(is_fused) {
        if !is_fused {
            unfused.push(instruction);
        }
    }

    let mut sources = Vec::new();
    for instruction in &unfused {
        for operand in instruction.operands.iter() {
            if let TileOperand::Rows(source) = *operand {
                sources.push(source);
            }
        }
    }
    sources.sort_unstable();
    sources.dedup();
    if sources.len() > MAX_PREFETCHED_SOURCES {
        return;
    }
    pass.prefetched_sources = sources;

    let lines = pass.tile_rows / LINE;
    let count = unfused.len();
    for (index, instruction) in unfused.into_iter().enumerate() {
        instruction.prefetched_lines = index * lines / count..(index + 1) * lines / count;
    }
}

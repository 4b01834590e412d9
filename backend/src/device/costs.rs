//! The cost model, in nanoseconds. It describes no real accelerator.

/// The one dispatcher hands out a task this often.
pub(super) const DISPATCH: u64 = 20;
/// What a task that retires pays for each entry of its wake list.
pub(super) const WAKE: u64 = 10;
pub(super) const BARRIER: u64 = 500;
/// A task takes longer than its cost by a seeded share, which is at most one in this.
pub(super) const JITTER: u64 = 8;

const LAUNCH: u64 = 200;
const ADDITIONS_PER_NANOSECOND: u64 = 4;
const BUS_LATENCY: u64 = 1000;
const BUS_BYTES_PER_NANOSECOND: u64 = 16;

pub(super) fn computing(additions: u64) -> u64 {
    LAUNCH + additions / ADDITIONS_PER_NANOSECOND
}

/// Returns the time to copy between the host and the device, in either direction.
pub(super) fn copying(elements: u64) -> u64 {
    BUS_LATENCY + elements * 8 / BUS_BYTES_PER_NANOSECOND
}

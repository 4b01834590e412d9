//! Columns that are refused with a message when memory cannot hold them.

use crate::failure::Fault;

/// Below this, asking the system what is free costs more than it can save.
const WORTH_ASKING: u64 = 64 << 20;

/// A column of zeros. Its pages cost nothing until they are written.
pub(crate) fn zeros(elements: u64) -> Result<Vec<f64>, Fault> {
    let refusal = Fault::OutOfMemory { elements };
    // The system hands out more than it has, and kills the process that then uses it.
    if !fits(elements.saturating_mul(8)) {
        return Err(refusal);
    }
    bytemuck::try_zeroed_vec(usize::try_from(elements).map_err(|_| refusal)?).map_err(|()| refusal)
}

pub(crate) fn fits(bytes: u64) -> bool {
    bytes < WORTH_ASKING || available().is_none_or(|free| bytes <= free)
}

/// How many more bytes this process can use, where the system says.
pub(crate) fn available() -> Option<u64> {
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let kibibytes = |table: &str, key: &str| {
        table.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    let system = read("/proc/meminfo")?;
    let free = (kibibytes(&system, "MemAvailable:")? + kibibytes(&system, "SwapFree:").unwrap_or(0)) << 10;
    let container_limit =
        read("/sys/fs/cgroup/memory.max").and_then(|limit| limit.trim().parse::<u64>().ok());
    let used = read("/proc/self/status").and_then(|status| kibibytes(&status, "RssAnon:")).unwrap_or(0) << 10;
    Some(container_limit.map_or(free, |limit| free.min(limit.saturating_sub(used))))
}

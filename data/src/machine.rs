//! What the system says this process may use.

use std::sync::LazyLock;

use sysinfo::{CGroupLimits, CpuRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// How many threads of this process can run at once.
pub fn usable_cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Counts the machine's cores, including those that a launcher or a container keeps this process from using.
pub fn all_cores() -> usize {
    let Ok(mut system) = System::new() else { return usable_cores() };
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.cpus().len()
}

/// How many more bytes this process can use, where the system says.
pub(crate) fn available_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    if system.total_memory() == 0 {
        return None;
    }
    let pid = sysinfo::get_current_pid().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    let cgroup = system.process(pid).and_then(|process| process.cgroup_limits());
    Some(within_cgroup(system.available_memory() + system.free_swap(), cgroup))
}

/// A cgroup's own figure for free memory counts cached files as used, though the system drops them on demand.
fn within_cgroup(free: u64, cgroup: Option<CGroupLimits>) -> u64 {
    cgroup.map_or(free, |cgroup| free.min(cgroup.total_memory.saturating_sub(cgroup.rss)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cgroup_limits_memory_but_its_cached_files_do_not() {
        let cgroup = CGroupLimits { total_memory: 100, free_memory: 5, free_swap: 0, rss: 30 };
        assert_eq!(within_cgroup(1000, Some(cgroup.clone())), 70);
        assert_eq!(within_cgroup(50, Some(cgroup)), 50);
        assert_eq!(within_cgroup(1000, None), 1000);
    }
}

//! What a user may choose about a run. Only `parameters` and `now` can change its result.

use std::path::PathBuf;

use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::data::{Time, TimeKind};
use crate::error::Result;
use crate::platform::{BROWSER_MEMORY_BYTES, IN_BROWSER, wall_clock};

/// The choices that a [`Session`](super::Session) runs with.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// 0 means one for each core.
    pub threads: usize,
    /// The bytes of input for each map task.
    pub split_size: u64,
    /// Rows go to disk so that about this many bytes are enough.
    pub memory: usize,
    /// Whether aggregates may use combiners.
    pub combiner: bool,
    /// Whether the optimizer may change the plan. Without it, there are no combiners either.
    pub optimize: bool,
    /// A name and a text for each `param` that is given a value.
    pub parameters: Vec<(String, String)>,
    /// What `now()` gives, as in `Some("2024-03-09T14:30:00Z".parse()?)`. By default it is the start of each run.
    pub now: Option<Time>,
    /// If set, `stream` and every path outside this folder are refused.
    pub sandbox: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 0,
            split_size: 8 << 20,
            memory: available_memory() / 2,
            combiner: true,
            optimize: true,
            parameters: Vec::new(),
            now: None,
            sandbox: None,
        }
    }
}

impl Settings {
    /// What `now()` gives in a run that starts at this moment. Whole milliseconds keep the printed time short.
    pub(super) fn time_of_run(&self) -> Result<Time> {
        let from_clock = || Time::new(i128::from(wall_clock()) * 1_000_000, TimeKind::Instant);
        self.now.map_or_else(from_clock, Ok)
    }
}

/// The memory of the machine, or the limit of this process's cgroup if that is less.
fn available_memory() -> usize {
    if IN_BROWSER {
        return BROWSER_MEMORY_BYTES;
    }
    let only_ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let bytes = System::new_with_specifics(only_ram).map_or(4 << 30, |mut system| {
        let id = Pid::from_u32(std::process::id());
        let no_details = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, no_details);
        let limits = system.process(id).and_then(Process::cgroup_limits);
        limits.map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory())
    });
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

/// The most that `memory` can be under `ulimit -v`. Stacks and the allocator reserve addresses that they never use.
pub(super) fn max_memory() -> usize {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if let Some(addresses) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return usize::try_from(addresses / 4).unwrap_or(usize::MAX);
    }
    usize::MAX
}

//! The module uses the allocator of the command, for its own memory only.
//!
//! That allocator keeps freed memory until it is next used. A command ends after its run, but Python may be idle for
//! hours. Nothing here changes a setting of the whole process, as the command's `allocator.rs` does.

use sysinfo::{Pid, System};

use crate::session::grading::memory_of;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// When this is dropped, the memory that has been freed goes back to the system.
pub struct GiveBackMemory;

impl Drop for GiveBackMemory {
    fn drop(&mut self) {
        mimalloc::collect(true);
    }
}

/// Keeps a run near its memory limit. Python's own data does not count, so it watches how the process grows.
#[derive(Default)]
pub struct MemoryWatch {
    system: Option<System>,
    at_start: Option<u64>,
}

impl MemoryWatch {
    /// If the system does not tell the size of the process, the run only takes more memory.
    pub fn keep_near(&mut self, limit: usize) {
        self.system = self.system.take().or_else(|| System::new().ok());
        let id = Pid::from_u32(std::process::id());
        let Some(resident) = self.system.as_mut().and_then(|system| memory_of(system, id)) else { return };
        if resident.saturating_sub(*self.at_start.get_or_insert(resident)) > limit as u64 {
            mimalloc::collect(true);
        }
    }
}

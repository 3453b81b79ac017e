//! What must be done even if the process has to end in the middle of a run.
//!
//! A run that is cancelled cleans up as its values are dropped. But a run may be too busy to notice, or be
//! waiting. Then another thread calls [`prepare_exit`], and does that work in its place.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::in_use;
use crate::threads::lock;

/// There is one list for the whole process, because a signal is sent to the whole process.
static PENDING: Mutex<Pending> =
    Mutex::new(Pending { next_number: 0, clean_ups: BTreeMap::new(), delays: BTreeMap::new() });

struct Pending {
    next_number: u64,
    clean_ups: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
    /// The longest time that the exit waits for each [`ExitDelay`].
    delays: BTreeMap<u64, Duration>,
}

impl Pending {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number
    }
}

/// Work that is done once: when this value is dropped, or else just before the process ends.
/// The work must not itself make or drop a `CleanUp` or an [`ExitDelay`].
pub struct CleanUp(u64);

impl CleanUp {
    pub fn new(work: impl FnOnce() + Send + 'static) -> Self {
        let mut pending = lock(&PENDING);
        let number = pending.take_number();
        pending.clean_ups.insert(number, Box::new(work));
        Self(number)
    }

    /// Says that the work is no longer needed.
    pub fn dismiss(self) {
        lock(&PENDING).clean_ups.remove(&self.0);
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        let _delay = ExitDelay::until_dropped();
        let work = lock(&PENDING).clean_ups.remove(&self.0);
        if let Some(work) = work {
            work();
        }
    }
}

/// Keeps the process from ending in the middle of some work, such as a commit.
/// Once the exit is being prepared, making one blocks forever. So no such work can begin then.
pub struct ExitDelay(u64);

impl ExitDelay {
    pub fn until_dropped() -> Self {
        Self::at_most(Duration::MAX)
    }

    pub fn at_most(limit: Duration) -> Self {
        let mut pending = lock(&PENDING);
        let number = pending.take_number();
        pending.delays.insert(number, limit);
        Self(number)
    }
}

impl Drop for ExitDelay {
    fn drop(&mut self) {
        lock(&PENDING).delays.remove(&self.0);
    }
}

/// Waits for every [`ExitDelay`], calls `announce`, and does every [`CleanUp`], the oldest first.
/// The caller must then end the process.
pub fn prepare_exit(announce: impl FnOnce()) {
    /// A run whose commit has just ended gets this long to report its success.
    const TIME_TO_REPORT: Duration = Duration::from_millis(30);
    let started = Instant::now();
    if !lock(&PENDING).delays.is_empty() {
        drop(wait_for_delays(started));
        std::thread::sleep(TIME_TO_REPORT);
    }
    let mut pending = wait_for_delays(started);
    announce();
    for work in std::mem::take(&mut pending.clean_ups).into_values() {
        work();
    }
    // The list stays locked, so that the other threads can neither commit nor make new folders.
    std::mem::forget(pending);
}

fn wait_for_delays(started: Instant) -> MutexGuard<'static, Pending> {
    loop {
        let pending = lock(&PENDING);
        if pending.delays.values().all(|&limit| started.elapsed() > limit) {
            return pending;
        }
        drop(pending);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A folder that only its owner can enter. It is removed when it is dropped, or before the process ends.
pub struct TemporaryFolder {
    path: PathBuf,
    _removal: CleanUp,
}

impl TemporaryFolder {
    pub fn new(prefix: &str) -> std::io::Result<Self> {
        let _delay = ExitDelay::until_dropped();
        let path = make_private_folder(&std::env::temp_dir(), prefix)?;
        let folder = path.clone();
        Ok(Self { path, _removal: CleanUp::new(move || remove_folder_in_use(&folder)) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Makes a folder whose name is the prefix and some random letters.
pub(super) fn make_private_folder(parent: &Path, prefix: &str) -> std::io::Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Ok(builder.prefix(prefix).tempdir_in(parent)?.keep())
}

/// Removes a folder in which other threads may still be making files.
pub(super) fn remove_folder_in_use(folder: &Path) {
    if in_use::remove_folder(folder).is_ok() {
        return;
    }
    // Those threads know only the old name, so under a new name the folder gets no more files.
    let renamed = folder.with_added_extension("removed");
    if fs::rename(folder, &renamed).is_ok() {
        // One file may have been on its way during the rename.
        let _ = fs::remove_dir_all(&renamed).or_else(|_| fs::remove_dir_all(&renamed));
    }
}

//! The lock that lets only one run at a time commit to a folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use same_file::Handle;

use super::clean_up::ExitDelay;
use super::in_use;
use crate::storage::errors::is_in_use;
use crate::storage::paths::shown;
use crate::storage::tree::Lock;

/// After this many refusals in a row, the user really may not write to the folder.
const MAX_DENIALS: u32 = 100;

/// A run holds this while it checks and changes the names in a folder. That takes only a few system calls.
pub struct FolderLock {
    path: PathBuf,
    _locked_file: Handle,
    /// A signal must not end the process between two moves of a commit.
    _delay: ExitDelay,
}

impl FolderLock {
    /// Makes the folder if it does not exist, and waits for its lock.
    pub fn acquire(folder: &Path) -> io::Result<Self> {
        let path = folder.join(".mrflow-lock");
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut denials = 0;
        while Instant::now() < deadline {
            let delay = ExitDelay::until_dropped();
            fs::create_dir_all(folder)?;
            let opened = File::create_new(&path).or_else(|error| match error.kind() {
                // A lock over a network needs a writable file, but another user's file can only be read.
                ErrorKind::AlreadyExists => {
                    File::options().write(true).open(&path).or_else(|_| File::open(&path))
                }
                _ => Err(error),
            });
            // The file that another run has just removed cannot be opened on Windows until that run closes it.
            let is_denied = opened.as_ref().is_err_and(in_use::is_denied_on_windows);
            denials = if is_denied { denials + 1 } else { 0 };
            let may_be_closed_soon =
                (1..MAX_DENIALS).contains(&denials) || opened.as_ref().is_err_and(is_in_use);
            match opened {
                Ok(file) if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) => {
                    // Each run removes the file when it is done, and a lock on a removed file protects nothing.
                    let locked_file = Handle::from_file(file)?;
                    if Handle::from_path(&path).is_ok_and(|current| current == locked_file) {
                        return Ok(Self { path, _locked_file: locked_file, _delay: delay });
                    }
                }
                Err(error) if error.kind() != ErrorKind::NotFound && !may_be_closed_soon => {
                    return Err(error);
                }
                _ => {
                    drop(delay);
                    std::thread::sleep(Duration::from_millis(2));
                }
            }
        }
        Err(io::Error::other(format!("another run has locked {} for a minute", shown(&path))))
    }
}

impl Lock for FolderLock {}

impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

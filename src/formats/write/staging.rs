//! Makes output appear whole or not at all.
//!
//! The output grows in a hidden folder beside its destination, and so on the same disk:
//!
//! ```text
//! .mrflow-staging-a1B2c3/
//!     lock        locked while the run lives; the system frees it however the run ends
//!     new         the output, until it is moved into place
//!     old/NAME    the old output, on a system that cannot exchange two folders in one move
//!     journal     for `append`, the moves that are under way
//!     scratch/
//! ```

mod append;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use same_file::Handle;

use super::guard::contents::local_files;
use super::{Target, guard, receipt};
use crate::error::Result;
use crate::syntax::tree::StoreMode;

const PREFIX: &str = ".mrflow-staging-";

/// The hidden place of one output. Dropping it removes it.
pub struct Staging {
    target: Arc<Target>,
    destination: PathBuf,
    folder: PathBuf,
    lock: Option<File>,
    /// The folders above the destination that had to be made, innermost first.
    made: Vec<PathBuf>,
}

impl Staging {
    /// Clears what dead runs left beside the destination, and makes a new place there.
    pub fn begin(target: &Arc<Target>) -> Result<Self> {
        let staging = Self::make(target, target.real_path()?).map_err(|error| target.failure(error))?;
        // Clearing may have put an old output back.
        staging.check(None)?;
        Ok(staging)
    }

    /// A place among the system's temporary files, for output that is uploaded instead of committed.
    pub fn temporary(target: &Arc<Target>) -> Result<Self> {
        Self::make(target, std::env::temp_dir().join("upload")).map_err(|error| target.failure(error))
    }

    fn check(&self, new: Option<&Path>) -> Result<()> {
        guard::check_replaceable(&self.target, &self.destination, new)
            .map_err(|error| error.at(self.target.span))
    }

    fn make(target: &Arc<Target>, destination: PathBuf) -> io::Result<Self> {
        let parent = parent_of(&destination);
        let made = parent.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect();
        let turn = Turn::take(parent)?;
        let dead = recover_dead(parent);
        let mut builder = tempfile::Builder::new();
        // The old output may be private, and the new one gets its permissions only at the end.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?.keep();
        let mut staging = Self { target: target.clone(), destination, folder, lock: None, made };
        // Where the file system has no locks, nobody can prove this run dead either.
        let _ = staging.lock.insert(File::create(staging.folder.join("lock"))?).try_lock();
        drop(turn);
        for folder in dead {
            let _ = fs::remove_dir_all(folder);
        }
        fs::create_dir(staging.scratch())?;
        Ok(staging)
    }

    /// The file or folder to make.
    pub fn output(&self) -> PathBuf {
        self.folder.join("new")
    }

    /// A folder for working files, on the same disk as the output.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    /// Marks the output as complete and moves it into place.
    pub fn commit(self) -> Result<()> {
        let failure = |error| self.target.failure(error);
        let (new, destination) = (self.output(), &self.destination);
        let is_append = self.target.mode == StoreMode::Append;
        let added = if is_append { local_files(&new).map_err(failure)? } else { Vec::new() };
        if new.is_dir() {
            append::sign_folders(&new, &added).map_err(failure)?;
            File::create(new.join("_SUCCESS")).and_then(|_| receipt::sign_folder(&new)).map_err(failure)?;
        }
        // After a power cut, output that is in place must be whole. The wait for the disk comes
        // before the turn, so that it holds up no other run.
        sync_all(&new).map_err(failure)?;
        let _turn = Turn::take(parent_of(destination)).map_err(failure)?;
        // A run may have died in its commit since this one began.
        recover_dead(parent_of(destination));
        self.check(Some(&new))?;
        if is_append && destination.exists() {
            let old = local_files(destination).map_err(failure)?;
            let appended = append::commit(&self.target, &self.folder, destination, &old, &added);
            return appended.map_err(|error| error.at(self.target.span));
        }
        if new.is_file() {
            // Without a state folder the output is still good; only replacing it needs `overwrite`.
            let _ = receipt::sign_file(&new, destination);
        }
        self.move_into_place().map_err(failure)?;
        // Each new name must reach the disk too.
        self.made.iter().chain([destination]).for_each(|path| sync_folder(parent_of(path)));
        Ok(())
    }

    fn move_into_place(&self) -> io::Result<()> {
        let (new, destination) = (self.output(), &self.destination);
        let Ok(old) = destination.metadata() else { return fs::rename(new, destination) };
        if old.is_dir() == new.is_dir() {
            // Some disks have no permissions to keep.
            let _ = fs::set_permissions(&new, old.permissions());
        }
        if old.is_file() && new.is_file() {
            fs::rename(&new, destination)?;
        } else if exchange(&new, destination).is_err() {
            set_aside(&self.folder, destination)?;
            fs::rename(&new, destination).inspect_err(|_| drop(restore(&self.folder)))?;
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let holds_only_copy = restore(&self.folder).is_err() || append::is_unfinished(&self.folder);
        self.lock = None;
        if !holds_only_copy {
            let _ = fs::remove_dir_all(&self.folder);
        }
        // These go only if they are empty.
        let _ = self.made.iter().try_for_each(fs::remove_dir);
    }
}

fn parent_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// The first of the two moves that stand in for an exchange.
fn set_aside(staging: &Path, destination: &Path) -> io::Result<()> {
    fs::create_dir(staging.join("old"))?;
    fs::rename(destination, staging.join("old").join(destination.file_name().unwrap_or_default()))
}

/// Puts the old output back, if a run stopped between the two moves.
fn restore(staging: &Path) -> io::Result<()> {
    if !staging.join("new").exists() || !staging.join("old").exists() {
        return Ok(());
    }
    for entry in fs::read_dir(staging.join("old"))? {
        let entry = entry?;
        let destination = staging.with_file_name(entry.file_name());
        if destination.symlink_metadata().is_err() {
            fs::rename(entry.path(), destination)?;
        }
    }
    Ok(())
}

/// Undoes the half-made commits of dead runs, and gives their folders, which can now be removed.
fn recover_dead(parent: &Path) -> Vec<PathBuf> {
    let is_staging = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
    };
    let is_dead = |folder: &PathBuf| match File::options().write(true).open(folder.join("lock")) {
        Ok(lock) => lock.try_lock().is_ok(),
        // A live run makes its folder and its lock within one turn.
        Err(error) => error.kind() == ErrorKind::NotFound,
    };
    let folders = fs::read_dir(parent).into_iter().flatten().flatten().filter(is_staging);
    let is_undone = |folder: &PathBuf| restore(folder).and_then(|()| append::undo(folder)).is_ok();
    folders.map(|entry| entry.path()).filter(|folder| is_dead(folder) && is_undone(folder)).collect()
}

/// Waits until a file, or all that is in a folder, is on the disk.
fn sync_all(path: &Path) -> io::Result<()> {
    let entries = receipt::walk(path)?;
    #[cfg(target_os = "linux")]
    if entries.len() > 64 {
        // One wait for the whole disk is far shorter than thousands of small ones.
        return Ok(rustix::fs::syncfs(File::open(path)?)?);
    }
    for (path, metadata) in entries {
        if metadata.is_dir() {
            sync_folder(&path);
        } else if metadata.len() > 0 {
            File::options().write(true).open(path)?.sync_all()?;
        }
    }
    Ok(())
}

/// Not every system can do this; Windows cannot even open a folder.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// One run's turn to check and change a folder's entries. It lasts a few calls to the system.
struct Turn {
    path: PathBuf,
    _lock: Handle,
}

impl Turn {
    fn take(folder: &Path) -> io::Result<Self> {
        let path = folder.join(".mrflow-lock");
        let deadline = Instant::now() + Duration::from_secs(60);
        while Instant::now() < deadline {
            fs::create_dir_all(folder)?;
            let opened = File::create_new(&path).or_else(|error| match error.kind() {
                // Locks over a network need a writable file, but another user's can only be read.
                ErrorKind::AlreadyExists => {
                    File::options().write(true).open(&path).or_else(|_| File::open(&path))
                }
                _ => Err(error),
            });
            match opened {
                Ok(file) if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) => {
                    // Each run removes the file as its turn ends, and a lock on a removed file is void.
                    let lock = Handle::from_file(file)?;
                    if Handle::from_path(&path).is_ok_and(|current| current == lock) {
                        return Ok(Self { path, _lock: lock });
                    }
                }
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => std::thread::sleep(Duration::from_millis(2)),
            }
        }
        Err(io::Error::other(format!("another run has held {} for a minute", path.display())))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a run leaves that dies after setting `out` aside.
    fn half_committed(parent: &Path) -> PathBuf {
        let staging = parent.join(format!("{PREFIX}dead"));
        for (folder, text) in [(staging.join("new"), "new"), (parent.join("out"), "old")] {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("part"), text).unwrap();
        }
        File::create(staging.join("lock")).unwrap();
        set_aside(&staging, &parent.join("out")).unwrap();
        staging
    }

    #[test]
    fn a_death_between_the_two_moves_gives_the_old_output_back() {
        let parent = tempfile::tempdir().unwrap();
        let staging = half_committed(parent.path());
        assert_eq!(recover_dead(parent.path()), [staging]);
        assert_eq!(fs::read_to_string(parent.path().join("out/part")).unwrap(), "old");
    }

    #[test]
    fn a_death_after_both_moves_does_not_revive_what_the_user_then_removed() {
        let parent = tempfile::tempdir().unwrap();
        let staging = half_committed(parent.path());
        fs::remove_dir_all(staging.join("new")).unwrap();
        assert_eq!(recover_dead(parent.path()), [staging]);
        assert!(!parent.path().join("out").exists());
    }

    #[test]
    fn a_live_run_is_left_alone() {
        let parent = tempfile::tempdir().unwrap();
        let lock = File::create(half_committed(parent.path()).join("lock")).unwrap();
        lock.lock().unwrap();
        assert!(recover_dead(parent.path()).is_empty());
        assert!(!parent.path().join("out").exists());
    }
}

//! The staging folder on a local disk. It is made beside the destination, so that both are on the same disk
//! and one rename can put the output in place.
//!
//! ```text
//! .mrflow-staging-a1B2c3/
//!     lock        locked while the run is alive; the system unlocks it however the run ends
//!     new         the output, until it is moved into place
//!     old/NAME    the old output, on a system that cannot exchange two folders in one step
//!     journal     for `append`, the moves that have been started
//!     scratch-1   a working file
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::clean_up::{CleanUp, make_private_folder, remove_folder_in_use};
use super::lock::FolderLock;
use super::system::{exchange, name_exists, sync_all, sync_folder};
use super::{in_use, journal};
use crate::error::Error;
use crate::storage::paths::{parent_of, shown};
use crate::storage::tree::{FileKind, FileTree, Lock, Move, STAGED_OUTPUT, StagingFolder};

const PREFIX: &str = ".mrflow-staging-";
const ALIVE_LOCK: &str = "lock";
const OLD_OUTPUT: &str = "old";

pub struct LocalStagingFolder {
    tree: Box<dyn FileTree>,
    destination: PathBuf,
    folder: PathBuf,
    /// The folders above the destination that had to be made, with the innermost first.
    created_parents: Vec<PathBuf>,
    _removal: CleanUp,
}

impl LocalStagingFolder {
    /// Cleans up after runs that died beside the destination, and makes a new staging folder there.
    pub fn create(tree: Box<dyn FileTree>, destination: &Path) -> io::Result<Self> {
        let parent = parent_of(destination);
        let created_parents: Vec<_> =
            parent.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect();
        let parent_lock = FolderLock::acquire(parent)?;
        let dead_folders = recover_dead_runs(&*tree, parent);
        // The old output may be private, and the new output gets its permissions only at the commit.
        let folder = make_private_folder(parent, PREFIX)?;
        let alive_lock = File::create(folder.join(ALIVE_LOCK)).inspect_err(|_| remove(&folder, &[]))?;
        // If the file system has no locks, no other run can conclude that this one is dead either.
        let _ = alive_lock.try_lock();
        let removal = CleanUp::new({
            let (folder, created_parents) = (folder.clone(), created_parents.clone());
            move || {
                let holds_only_copy = restore_old_output(&folder).is_err() || journal::exists(&folder);
                drop(alive_lock);
                if !holds_only_copy {
                    remove(&folder, &created_parents);
                }
            }
        });
        drop(parent_lock);
        for folder in dead_folders {
            let _ = fs::remove_dir_all(folder);
        }
        Ok(Self { tree, destination: destination.into(), folder, created_parents, _removal: removal })
    }

    fn rename_into_place(&self) -> io::Result<()> {
        let new = self.folder.join(STAGED_OUTPUT);
        let destination = &self.destination;
        let Ok(old) = destination.metadata() else { return in_use::rename(new, destination) };
        if old.is_dir() == new.is_dir() {
            // Some disks have no permissions.
            let _ = fs::set_permissions(&new, old.permissions());
        }
        if old.is_file() && new.is_file() {
            in_use::rename(&new, destination)?;
        } else if exchange(&new, destination).is_err() {
            move_old_output_away(&self.folder, destination)?;
            if let Err(error) = in_use::rename(&new, destination) {
                return Err(match restore_old_output(&self.folder) {
                    Ok(()) => error,
                    Err(_) => self.not_restored(error),
                });
            }
        }
        Ok(())
    }

    /// The error for a commit that can be neither finished nor undone.
    fn not_restored(&self, cause: io::Error) -> io::Error {
        let help = format!(
            "files of the old output may be in {}, so do not remove that folder; close the programs that \
             use the output, and run the script again, which first puts the old output back",
            shown(&self.folder)
        );
        let message = format!("cannot write {}: {cause}", shown(&self.destination));
        io::Error::other(Error::new(message).with_help(help))
    }
}

impl StagingFolder for LocalStagingFolder {
    fn path(&self) -> &Path {
        &self.folder
    }

    fn sync_staged_output(&self) -> io::Result<()> {
        sync_all(&*self.tree, &self.folder.join(STAGED_OUTPUT))
    }

    fn lock_destination(&self) -> io::Result<Box<dyn Lock + '_>> {
        let parent = parent_of(&self.destination);
        let lock = FolderLock::acquire(parent)?;
        // Another run may have died in the middle of its commit since this run began.
        recover_dead_runs(&*self.tree, parent);
        Ok(Box::new(lock))
    }

    fn replace_destination(&self) -> io::Result<()> {
        self.rename_into_place()?;
        // Each new name must reach the disk too.
        for path in self.created_parents.iter().chain([&self.destination]) {
            sync_folder(parent_of(path));
        }
        Ok(())
    }

    fn move_into_destination(&self, moves: Vec<Move>) -> io::Result<()> {
        journal::apply(&*self.tree, &self.folder, &self.destination, moves).map_err(|error| {
            // If this fails too, the staging folder stays, and the next run tries again.
            match journal::undo(&*self.tree, &self.folder) {
                Ok(()) => error,
                Err(_) => self.not_restored(error),
            }
        })
    }

    fn sync_destination(&self) {
        sync_folder(&self.destination);
    }
}

fn remove(staging: &Path, created_parents: &[PathBuf]) {
    remove_folder_in_use(staging);
    // These are removed only if they are empty.
    let _ = created_parents.iter().try_for_each(fs::remove_dir);
}

/// This is the first of the two renames that are needed where [`exchange`] does not work.
fn move_old_output_away(staging: &Path, destination: &Path) -> io::Result<()> {
    let old = staging.join(OLD_OUTPUT);
    fs::create_dir(&old)?;
    in_use::rename(destination, old.join(destination.file_name().unwrap_or_default()))
}

/// Puts the old output back, if a run stopped between the two renames.
fn restore_old_output(staging: &Path) -> io::Result<()> {
    let old = staging.join(OLD_OUTPUT);
    if !old.try_exists()? || !staging.join(STAGED_OUTPUT).try_exists()? {
        return Ok(());
    }
    for entry in fs::read_dir(old)? {
        let entry = entry?;
        let destination = staging.with_file_name(entry.file_name());
        if !name_exists(&destination) {
            in_use::rename(entry.path(), destination)?;
        }
    }
    Ok(())
}

/// Undoes the unfinished commits of dead runs, and gives their staging folders, which can now be removed.
/// The caller holds the lock of `parent`.
fn recover_dead_runs(tree: &dyn FileTree, parent: &Path) -> Vec<PathBuf> {
    let mut recovered = Vec::new();
    for (name, kind) in tree.list(parent).unwrap_or_default() {
        if kind != FileKind::Folder || !name.to_string_lossy().starts_with(PREFIX) {
            continue;
        }
        let staging = parent.join(name);
        if is_dead(&staging) && restore_old_output(&staging).is_ok() && journal::undo(tree, &staging).is_ok()
        {
            recovered.push(staging);
        }
    }
    recovered
}

fn is_dead(staging: &Path) -> bool {
    match File::options().write(true).open(staging.join(ALIVE_LOCK)) {
        Ok(lock) => lock.try_lock().is_ok(),
        // A live run makes its staging folder and this file before it releases the lock of the parent.
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::LocalFileSystem;

    /// Makes the files that a run leaves if it dies after it has moved `out` away.
    fn half_committed(parent: &Path) -> PathBuf {
        let staging = parent.join(format!("{PREFIX}dead"));
        for (folder, text) in [(staging.join("new"), "new"), (parent.join("out"), "old")] {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("part"), text).unwrap();
        }
        File::create(staging.join("lock")).unwrap();
        move_old_output_away(&staging, &parent.join("out")).unwrap();
        staging
    }

    #[test]
    fn a_death_between_the_two_moves_gives_the_old_output_back() {
        let parent = tempfile::tempdir().unwrap();
        let staging = half_committed(parent.path());
        assert_eq!(recover_dead_runs(&LocalFileSystem::default(), parent.path()), [staging]);
        assert_eq!(fs::read_to_string(parent.path().join("out/part")).unwrap(), "old");
    }

    #[test]
    fn a_death_after_both_moves_does_not_revive_what_the_user_then_removed() {
        let parent = tempfile::tempdir().unwrap();
        let staging = half_committed(parent.path());
        fs::remove_dir_all(staging.join("new")).unwrap();
        assert_eq!(recover_dead_runs(&LocalFileSystem::default(), parent.path()), [staging]);
        assert!(!parent.path().join("out").exists());
    }

    #[test]
    fn a_live_run_is_left_alone() {
        let parent = tempfile::tempdir().unwrap();
        let lock = File::create(half_committed(parent.path()).join("lock")).unwrap();
        lock.lock().unwrap();
        assert!(recover_dead_runs(&LocalFileSystem::default(), parent.path()).is_empty());
        assert!(!parent.path().join("out").exists());
    }
}

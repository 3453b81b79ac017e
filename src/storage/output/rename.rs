//! Commits output in a tree of folders, by renaming it from its staging folder to its destination.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;

use super::destination::{DataFile, Output, SUCCESS};
use super::record::{self, Author};
use super::{guard, parts};
use crate::error::{Error, Result};
use crate::storage::file_system::CommitMethod;
use crate::storage::paths::shown;
use crate::storage::tree::{FileTree, Move, STAGED_OUTPUT, StagingFolder};

pub struct CommitByRename {
    output: Arc<Output>,
    /// The real path of the destination.
    path: PathBuf,
    staging: Box<dyn StagingFolder>,
}

impl CommitMethod for CommitByRename {
    fn staging_folder(&self) -> &Path {
        self.staging.path()
    }

    fn commit(
        self: Box<Self>,
        tree: &dyn FileTree,
        _file_count: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<()> {
        let destination = &self.output.destination;
        let failure = |error| destination.write_error(error);
        let staged = self.staging.path().join(STAGED_OUTPUT);
        let mut appended = Vec::new();
        if destination.is_append() {
            appended = parts::list_data_files(tree, destination, &staged)?.files;
        }
        if !destination.is_one_file {
            write_partition_records(tree, &staged, &appended).map_err(failure)?;
            tree.create_file(&staged.join(SUCCESS)).map_err(failure)?;
            record::write_folder_record(tree, &staged).map_err(failure)?;
        }
        // Output that is in place must be complete even after a power cut. The wait for the disk comes
        // before the lock, so that it delays no other run.
        self.staging.sync_staged_output().map_err(failure)?;
        let _lock = self.staging.lock_destination().map_err(failure)?;
        // Both waits may have been long. From here on, the commit runs to its end.
        if is_cancelled() {
            return Err(Error::cancelled());
        }

        guard::check_replaceable(tree, &self.output, &self.path, Some(&staged))?;
        if destination.is_append() && tree.exists(&self.path) {
            return self.append(tree, &appended);
        }
        if destination.is_one_file {
            // Without its record the output is still good, but replacing it will need `overwrite`.
            let _ = record::write_file_record(tree, &staged, &self.path);
        }
        self.staging.replace_destination().map_err(failure)
    }
}

impl CommitByRename {
    pub fn set_up(tree: &dyn FileTree, output: Arc<Output>) -> Result<Self> {
        let destination = &output.destination;
        let path = guard::real_path_of(tree, destination)?;
        let staging = tree.create_staging_folder(&path).map_err(|error| destination.write_error(error))?;
        // Making the staging folder also cleans up after runs that died. That clean-up may restore old
        // output, so the destination is checked again.
        guard::check_replaceable(tree, &output, &path, None)?;
        Ok(Self { output, path, staging })
    }

    /// Moves new parts or `name=value` folders into the existing output. The caller holds the lock.
    fn append(&self, tree: &dyn FileTree, new: &[DataFile]) -> Result<()> {
        let destination = &self.output.destination;
        let failure = |error| destination.write_error(error);
        let old = parts::list_data_files(tree, destination, &self.path)?.files;
        let mut moves = parts::plan_moves(destination, &old, new)?;
        let is_own = is_own_or_empty(tree, &self.path).map_err(failure)?;
        if is_own {
            write_partition_records(tree, &self.path, &old).map_err(failure)?;
        }
        for planned in &moves {
            self.check_move(tree, planned)?;
        }
        moves.push(Move { from: SUCCESS.into(), to: SUCCESS.into(), is_folder: false });
        self.staging.move_into_destination(moves).map_err(failure)?;
        if is_own {
            // Without its record the output is still good, but replacing it will need `overwrite`.
            let _ = record::update_folder_record(tree, &self.path);
        }
        self.staging.sync_destination();
        Ok(())
    }

    /// Refuses a move that would go through a link, or replace something that is not mrflow's own.
    fn check_move(&self, tree: &dyn FileTree, planned: &Move) -> Result<()> {
        let destination = &self.output.destination;
        let to = self.path.join(&planned.to);
        let Some(existing) = to.ancestors().find(|path| tree.link_metadata(path).is_ok()) else {
            return Ok(());
        };
        // A link could lead anywhere. On a disk that ignores case, `city=lima` would be taken for `city=Lima`.
        if !tree.real_path(existing).is_ok_and(|real| real == existing && tree.is_folder(&real)) {
            let name = shown(existing.strip_prefix(&self.path).unwrap_or(existing));
            return Err(Error::new(format!(
                "cannot append to {:?}: {name} already exists there, and cannot be used as a folder",
                destination.path
            ))
            .with_help("it is a link, a file, or a folder whose name differs only in case; rename it"));
        }
        if existing == to
            && !is_own_or_empty(tree, existing).map_err(|error| destination.write_error(error))?
        {
            return Err(parts::not_own_folder(destination, &planned.to));
        }
        Ok(())
    }
}

/// Gives each `name=value` folder a record of its own. A later `append` may then replace that folder,
/// whatever has happened to the other folders.
fn write_partition_records(tree: &dyn FileTree, root: &Path, files: &[DataFile]) -> io::Result<()> {
    let folders: HashSet<_> =
        files.iter().map(DataFile::folder).filter(|folder| !folder.is_empty()).collect();
    for folder in folders.into_iter().map(|folder| root.join(folder)) {
        if record::author(tree, &folder)? == Author::Unknown {
            record::write_folder_record(tree, &folder)?;
        }
    }
    Ok(())
}

fn is_own_or_empty(tree: &dyn FileTree, folder: &Path) -> io::Result<bool> {
    Ok(tree.list(folder)?.is_empty() || record::author(tree, folder)? == Author::Mrflow)
}

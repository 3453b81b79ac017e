//! Makes the moves of an `append` on a local disk, so that either all of them happen or none.
//!
//! The moves are first written to a journal in the staging folder. If the run fails or dies between two moves,
//! the journal tells what to undo. Without it, the next run would add the same parts a second time.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::in_use;
use super::system::{exchange, name_exists, sync_folder};
use crate::storage::output::record::record_of;
use crate::storage::paths::parent_of;
use crate::storage::tree::{FileTree, Move, STAGED_OUTPUT};

const JOURNAL: &str = "journal";

#[derive(Serialize, Deserialize)]
struct Journal {
    /// The name of the output, which is beside the staging folder.
    #[cfg_attr(not(any(unix, windows)), serde(skip))]
    output: OsString,
    /// Each move has the output record of what it moves, so that undoing it never removes anything else.
    moves: Vec<(Move, String)>,
}

/// The three paths that one move uses.
struct MovePaths {
    staged: PathBuf,
    destination: PathBuf,
    /// What was at the destination goes here, if the system cannot exchange the two.
    backup: PathBuf,
}

impl Journal {
    /// A staging folder may have been copied together with another person's files, so its paths are not trusted.
    fn has_only_inner_paths(&self) -> bool {
        let is_inner =
            |path: &Path| path.components().all(|component| matches!(component, Component::Normal(_)));
        let mut paths = self.moves.iter().flat_map(|(planned, _)| [&planned.from, &planned.to]);
        is_inner(Path::new(&self.output)) && paths.all(|path| is_inner(Path::new(path)))
    }

    fn paths(&self, staging: &Path, index: usize) -> MovePaths {
        let (planned, _) = &self.moves[index];
        MovePaths {
            staged: staging.join(STAGED_OUTPUT).join(&planned.from),
            destination: staging.with_file_name(&self.output).join(&planned.to),
            backup: staging.join(format!("replaced-{index}")),
        }
    }

    fn save(&self, staging: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(staging)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.as_file().sync_all()?;
        in_use::persist(file, &staging.join(JOURNAL))?;
        sync_folder(staging);
        Ok(())
    }
}

/// Makes the moves. The last one must be that of `_SUCCESS`.
pub fn apply(tree: &dyn FileTree, staging: &Path, output: &Path, moves: Vec<Move>) -> io::Result<()> {
    let mut journal = Journal { output: output.file_name().unwrap_or_default().into(), moves: Vec::new() };
    for planned in moves {
        let record = record_of(tree, &staging.join(STAGED_OUTPUT).join(&planned.from))?;
        journal.moves.push((planned, record));
    }
    journal.save(staging)?;

    // Remove `_SUCCESS` first and add it last, so that no reader takes a half-changed folder for a finished one.
    let success = journal.paths(staging, journal.moves.len() - 1);
    if name_exists(&success.destination) {
        in_use::rename(&success.destination, &success.backup)?;
    }
    let mut changed_folders = HashSet::new();
    for index in 0..journal.moves.len() {
        let MovePaths { staged, destination, backup } = journal.paths(staging, index);
        if let Ok(old) = destination.metadata() {
            // Some disks have no permissions.
            let _ = fs::set_permissions(&staged, old.permissions());
            if exchange(&staged, &destination).is_err() {
                in_use::rename(&destination, backup)?;
                in_use::rename(staged, &destination)?;
            }
        } else {
            fs::create_dir_all(parent_of(&destination))?;
            in_use::rename(staged, &destination)?;
        }
        let folders = destination.ancestors().skip(1).take_while(|folder| folder.starts_with(output));
        changed_folders.extend(folders.map(PathBuf::from));
    }
    for folder in &changed_folders {
        sync_folder(folder);
    }
    in_use::remove_file(staging.join(JOURNAL))?;
    sync_folder(staging);
    Ok(())
}

/// Undoes the moves of a run that did not finish them.
pub fn undo(tree: &dyn FileTree, staging: &Path) -> io::Result<()> {
    let journal: Journal = match File::open(staging.join(JOURNAL)) {
        Ok(file) => serde_json::from_reader(io::BufReader::new(file))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
    };
    if !journal.has_only_inner_paths() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let output = staging.with_file_name(&journal.output);
    for (index, (_, expected)) in journal.moves.iter().enumerate() {
        let MovePaths { staged, destination, backup } = journal.paths(staging, index);
        // What cannot be read may be this run's own. Then the backup must stay for the next attempt.
        if name_exists(&destination) && record_of(tree, &destination)? == *expected {
            if !name_exists(&staged) {
                in_use::rename(&destination, staged)?;
            } else if staged.is_dir() {
                // After an exchange, the old folder is where the new one was.
                exchange(&staged, &destination)?;
            }
        }
        if name_exists(&backup) && !name_exists(&destination) && name_exists(parent_of(&destination)) {
            in_use::rename(backup, &destination)?;
        }
    }
    // The folders that were made for the moves are removed only if they are empty.
    for index in 0..journal.moves.len() {
        let destination = journal.paths(staging, index).destination;
        let mut folders = destination.ancestors().skip(1).take_while(|folder| *folder != output);
        let _ = folders.try_for_each(fs::remove_dir);
    }
    in_use::remove_file(staging.join(JOURNAL))
}

/// Whether a staging folder has moves that were started and are neither finished nor undone.
pub fn exists(staging: &Path) -> bool {
    name_exists(&staging.join(JOURNAL))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::output::destination::SUCCESS;
    use crate::storage::{LocalFileSystem, MemoryFileSystem};

    fn write(path: PathBuf, text: &str) {
        fs::create_dir_all(parent_of(&path)).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Adds two parts and replaces a folder. Then it stops, because a file is in the way of another folder.
    fn half_appended(parent: &Path) -> (PathBuf, PathBuf) {
        let staging = parent.join("staging");
        let output = parent.join("out");
        for name in ["a", "b", "d/p", "x/y/c", SUCCESS] {
            write(staging.join("new").join(name), "new");
        }
        for name in ["d/old", "x", SUCCESS] {
            write(output.join(name), "old");
        }
        let planned =
            |name: &str| Move { from: name.into(), to: name.into(), is_folder: ["d", "x/y"].contains(&name) };
        apply(
            &LocalFileSystem::default(),
            &staging,
            &output,
            ["a", "b", "d", "x/y", SUCCESS].map(planned).into(),
        )
        .unwrap_err();
        assert!(output.join("d/p").exists() && !output.join(SUCCESS).exists());
        (staging, output)
    }

    #[test]
    fn the_moves_of_an_unfinished_run_are_undone() {
        let parent = tempfile::tempdir().unwrap();
        let (staging, output) = half_appended(parent.path());
        undo(&LocalFileSystem::default(), &staging).unwrap();
        assert_eq!(fs::read_dir(&output).unwrap().count(), 3);
        assert!(output.join("d/old").exists() && !output.join("d/p").exists());
        assert_eq!(fs::read_to_string(output.join(SUCCESS)).unwrap(), "old");
        assert!(!exists(&staging));
    }

    #[test]
    fn moves_that_cannot_be_checked_are_undone_later() {
        let parent = tempfile::tempdir().unwrap();
        let (staging, output) = half_appended(parent.path());
        // This tree can read none of the files.
        undo(&MemoryFileSystem::default(), &staging).unwrap_err();
        undo(&LocalFileSystem::default(), &staging).unwrap();
        assert!(output.join("d/old").exists() && !output.join("d/p").exists());
    }

    #[test]
    fn a_part_that_was_edited_since_is_kept() {
        let parent = tempfile::tempdir().unwrap();
        let (staging, output) = half_appended(parent.path());
        write(output.join("a"), "the user's own");
        undo(&LocalFileSystem::default(), &staging).unwrap();
        assert!(output.join("a").exists() && !output.join("b").exists());
    }
}

//! Moves new parts or `name=value` folders into a local output that exists already.
//!
//! Each takes one move. All the moves are first written to a journal in the staging folder, so that
//! they can be undone if the run fails or dies between two of them. Otherwise the next run would add
//! the same parts a second time.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{exchange, parent_of, sync_folder};
use crate::error::{Error, Result};
use crate::formats::write::Target;
use crate::formats::write::guard::contents::{self, DataFile, Move};
use crate::formats::write::receipt::{self, Author};

const JOURNAL: &str = "journal";
const SUCCESS: &str = "_SUCCESS";

#[derive(Serialize, Deserialize)]
struct Journal {
    /// The output's name, beside the staging folder.
    output: OsString,
    /// Each with the receipt of what it moves, so that undoing it never takes away anything else.
    moves: Vec<(Move, String)>,
}

/// The three places of one move.
struct Places {
    staged: PathBuf,
    destination: PathBuf,
    /// For what was at the destination, where the system cannot exchange the two.
    aside: PathBuf,
}

impl Journal {
    /// A staging folder may have come with someone else's files, so its paths are not trusted.
    fn stays_inside(&self) -> bool {
        let is_inside = |path: &Path| path.components().all(|step| matches!(step, Component::Normal(_)));
        let mut paths = self.moves.iter().flat_map(|(step, _)| [&step.from, &step.to]);
        is_inside(Path::new(&self.output)) && paths.all(|path| is_inside(Path::new(path)))
    }

    fn places(&self, staging: &Path, index: usize) -> Places {
        let (step, _) = &self.moves[index];
        Places {
            staged: staging.join("new").join(&step.from),
            destination: staging.with_file_name(&self.output).join(&step.to),
            aside: staging.join(format!("replaced-{index}")),
        }
    }
}

/// Gives each `name=value` folder a receipt of its own. With it a later run may replace that folder,
/// whatever has become of the others.
pub fn sign_folders(root: &Path, files: &[DataFile]) -> io::Result<()> {
    let folders: HashSet<_> =
        files.iter().map(DataFile::folder).filter(|folder| !folder.is_empty()).collect();
    for folder in folders.into_iter().map(|folder| root.join(folder)) {
        if receipt::author(&folder)? == Author::Unknown {
            receipt::sign_folder(&folder)?;
        }
    }
    Ok(())
}

/// The caller holds the turn, and has checked that the new files fit the old.
pub fn commit(
    target: &Target,
    staging: &Path,
    output: &Path,
    old: &[DataFile],
    new: &[DataFile],
) -> Result<()> {
    let failure = |error| target.failure(error);
    let mut moves = contents::moves(target, old, new)?;
    let is_own = is_own_or_empty(output).map_err(failure)?;
    if is_own {
        sign_folders(output, old).map_err(failure)?;
    }
    for step in &moves {
        check_destination(target, output, step)?;
    }
    moves.push(Move { from: SUCCESS.into(), to: SUCCESS.into(), is_folder: false });
    if let Err(error) = apply(staging, output, moves) {
        // If this fails too, the staging folder stays, and the next run tries again.
        let _ = undo(staging);
        return Err(failure(error));
    }
    if is_own {
        // Without it the output is still good; only replacing it needs `overwrite`.
        let _ = receipt::sign_folder_again(output);
    }
    sync_folder(output);
    Ok(())
}

fn is_own_or_empty(folder: &Path) -> io::Result<bool> {
    Ok(fs::read_dir(folder)?.next().is_none() || receipt::author(folder)? == Author::Mrflow)
}

fn check_destination(target: &Target, output: &Path, step: &Move) -> Result<()> {
    let destination = output.join(&step.to);
    let Some(existing) = destination.ancestors().find(|path| path.symlink_metadata().is_ok()) else {
        return Ok(());
    };
    // A link could lead anywhere. On a disk that ignores case, `city=lima` would be taken for `city=Lima`.
    if !fs::canonicalize(existing).is_ok_and(|real| real == existing && real.is_dir()) {
        let within = existing.strip_prefix(output).unwrap_or(existing).display();
        return Err(Error::new(format!("cannot append to {:?}: its {within} is in the way", target.path))
            .with_help("it is a link, a file, or a folder whose name differs only in case; rename it"));
    }
    if existing == destination && !is_own_or_empty(existing).map_err(|error| target.failure(error))? {
        return Err(contents::foreign_folder(target, &step.to));
    }
    Ok(())
}

fn apply(staging: &Path, output: &Path, moves: Vec<Move>) -> io::Result<()> {
    let with_receipt =
        |step: Move| receipt::receipt_of(&staging.join("new").join(&step.from)).map(|it| (step, it));
    let moves = moves.into_iter().map(with_receipt).collect::<io::Result<_>>()?;
    let journal = Journal { output: output.file_name().unwrap_or_default().into(), moves };
    let mut file = tempfile::NamedTempFile::new_in(staging)?;
    file.write_all(&serde_json::to_vec(&journal)?)?;
    file.as_file().sync_all()?;
    file.persist(staging.join(JOURNAL))?;
    sync_folder(staging);

    // `_SUCCESS` goes first and comes back last, so that no reader takes a half-changed folder for a finished one.
    let success = journal.places(staging, journal.moves.len() - 1);
    if exists(&success.destination) {
        fs::rename(&success.destination, &success.aside)?;
    }
    let mut changed = HashSet::new();
    for index in 0..journal.moves.len() {
        let Places { staged, destination, aside } = journal.places(staging, index);
        if let Ok(old) = destination.metadata() {
            // Some disks have no permissions to keep.
            let _ = fs::set_permissions(&staged, old.permissions());
            if exchange(&staged, &destination).is_err() {
                fs::rename(&destination, aside)?;
                fs::rename(staged, &destination)?;
            }
        } else {
            fs::create_dir_all(parent_of(&destination))?;
            fs::rename(staged, &destination)?;
        }
        changed.extend(
            destination.ancestors().skip(1).take_while(|up| up.starts_with(output)).map(PathBuf::from),
        );
    }
    changed.iter().for_each(|folder| sync_folder(folder));
    fs::remove_file(staging.join(JOURNAL))?;
    sync_folder(staging);
    Ok(())
}

/// Takes back the moves of a run that did not finish them.
pub fn undo(staging: &Path) -> io::Result<()> {
    let journal: Journal = match File::open(staging.join(JOURNAL)) {
        Ok(file) => serde_json::from_reader(io::BufReader::new(file))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
    };
    if !journal.stays_inside() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let output = staging.with_file_name(&journal.output);
    for (index, (_, expected)) in journal.moves.iter().enumerate() {
        let Places { staged, destination, aside } = journal.places(staging, index);
        if receipt::receipt_of(&destination).is_ok_and(|found| found == *expected) {
            // After an exchange, the old folder lies where the new one was.
            if !exists(&staged) {
                fs::rename(&destination, staged)?;
            } else if staged.is_dir() {
                exchange(&staged, &destination)?;
            }
        }
        if exists(&aside) && !exists(&destination) && exists(parent_of(&destination)) {
            fs::rename(aside, &destination)?;
        }
    }
    // The folders that were made on the way go only if they are empty.
    for index in 0..journal.moves.len() {
        let destination = journal.places(staging, index).destination;
        let _ = destination.ancestors().skip(1).take_while(|up| *up != output).try_for_each(fs::remove_dir);
    }
    fs::remove_file(staging.join(JOURNAL))
}

pub fn is_unfinished(staging: &Path) -> bool {
    exists(&staging.join(JOURNAL))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: PathBuf, text: &str) {
        fs::create_dir_all(parent_of(&path)).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Adds two parts and replaces a folder. Then it stops, because a file is in the way of another folder.
    fn half_appended(parent: &Path) -> (PathBuf, PathBuf) {
        let (staging, output) = (parent.join("staging"), parent.join("out"));
        for name in ["a", "b", "d/p", "x/y/c", SUCCESS] {
            write(staging.join("new").join(name), "new");
        }
        for name in ["d/old", "x", SUCCESS] {
            write(output.join(name), "old");
        }
        let step =
            |name: &str| Move { from: name.into(), to: name.into(), is_folder: ["d", "x/y"].contains(&name) };
        apply(&staging, &output, ["a", "b", "d", "x/y", SUCCESS].map(step).into()).unwrap_err();
        assert!(output.join("d/p").exists() && !output.join(SUCCESS).exists());
        (staging, output)
    }

    #[test]
    fn the_moves_of_an_unfinished_run_are_undone() {
        let parent = tempfile::tempdir().unwrap();
        let (staging, output) = half_appended(parent.path());
        undo(&staging).unwrap();
        assert_eq!(fs::read_dir(&output).unwrap().count(), 3);
        assert!(output.join("d/old").exists() && !output.join("d/p").exists());
        assert_eq!(fs::read_to_string(output.join(SUCCESS)).unwrap(), "old");
        assert!(!is_unfinished(&staging));
    }

    #[test]
    fn a_part_that_was_edited_since_is_kept() {
        let parent = tempfile::tempdir().unwrap();
        let (staging, output) = half_appended(parent.path());
        write(output.join("a"), "the user's own");
        undo(&staging).unwrap();
        assert!(output.join("a").exists() && !output.join("b").exists());
    }
}

//! The job history: a numbered JSON file for each of the latest runs, in the state folder.

mod record;
mod redact;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, time};

pub use record::{Failure, Job, Phase, Record, Statement, Status, Task, VERSION};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::formats::state_folder;

/// When a run is recorded, the oldest beyond this many go.
pub const MAX_RUNS: usize = 200;

const FOLDER: &str = "history";

/// What a file in the history turned out to hold.
pub enum Stored {
    Record(Box<Record>),
    /// A later release wrote it, in this version of the format.
    Newer(u64),
    Unreadable(String),
}

/// Makes a folder within the state folder that only its owner can enter.
pub fn private_folder(name: &str) -> io::Result<PathBuf> {
    let folder = state_folder().ok_or(io::ErrorKind::NotFound)?.join(name);
    let mut builder = fs::DirBuilder::new();
    // On Windows, the folders of a user's profile are private already.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder).map(|()| folder)
}

/// Adds a run under the next number.
pub fn add(record: &Record) -> io::Result<()> {
    let (folder, bytes) = (private_folder(FOLDER)?, serde_json::to_vec(record)?);
    let earlier = numbers_in(&folder)?;
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut number = earlier.last().copied().unwrap_or(0);
    loop {
        number = number.checked_add(1).ok_or(io::ErrorKind::InvalidData)?;
        match options.write(true).create_new(true).open(path_of(&folder, number)) {
            // Another run that ended at the same time was first.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => break file?.write_all(&bytes)?,
        }
    }
    for &number in &earlier[..earlier.len().saturating_sub(MAX_RUNS - 1)] {
        let path = path_of(&folder, number);
        if fs::read(&path).is_ok_and(|bytes| newer_version(&bytes).is_none()) {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// The numbers of the recorded runs, oldest first.
pub fn numbers() -> Result<Vec<u64>> {
    let Some(folder) = state_folder().map(|state| state.join(FOLDER)) else { return Ok(Vec::new()) };
    match numbers_in(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        numbers => numbers.map_err(|error| Error::new(format!("cannot read {}: {error}", folder.display()))),
    }
}

pub fn read(number: u64) -> Stored {
    let path = path_of(&state_folder().unwrap_or_default().join(FOLDER), number);
    let stored = fs::read(path).and_then(|bytes| match newer_version(&bytes) {
        Some(version) => Ok(Stored::Newer(version)),
        None => Ok(Stored::Record(serde_json::from_slice(&bytes)?)),
    });
    stored.unwrap_or_else(|error| Stored::Unreadable(error.to_string()))
}

fn newer_version(bytes: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    serde_json::from_slice(bytes)
        .ok()
        .map(|Versioned { version }| version)
        .filter(|&version| version > VERSION)
}

fn path_of(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.json"))
}

fn numbers_in(folder: &Path) -> io::Result<Vec<u64>> {
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
    let mut numbers: Vec<u64> = fs::read_dir(folder)?.flatten().filter_map(number).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

fn microseconds(duration: time::Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

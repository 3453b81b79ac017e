//! Tells what mrflow wrote, unchanged since, from everything else.
//!
//! A receipt is a format version and a fingerprint of names, sizes and times. A folder holds its own,
//! as the name of an empty hidden file, in which no program can find data. A single file's is kept in
//! the state folder.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use same_file::Handle;

use crate::formats::names::FILE_MANAGER_FILES;
use crate::formats::state_folder;

/// Starts every receipt, and ends in the format version.
const PREFIX: &str = ".mrflow-v1-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Mrflow,
    /// mrflow wrote there, but what is there now is different.
    Changed,
    Unknown,
}

impl Author {
    /// Compares the receipts that were found with the one that the files would get now.
    pub fn judge(receipts: &[String], expected: &str) -> Self {
        match receipts {
            [] => Self::Unknown,
            _ if receipts.iter().any(|receipt| receipt == expected) => Self::Mrflow,
            _ => Self::Changed,
        }
    }
}

pub fn is_receipt(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Who wrote what is at a real path.
pub fn author(path: &Path) -> io::Result<Author> {
    // Another run may commit during the look, and half of its output would then seem a change.
    loop {
        let before = Handle::from_path(path)?;
        let author = look(path);
        if matches!(author, Ok(Author::Mrflow)) || Handle::from_path(path)? == before {
            return author;
        }
    }
}

fn look(path: &Path) -> io::Result<Author> {
    let receipts =
        if path.is_dir() { receipts_in(path)? } else { kept_for(path.as_os_str().as_encoded_bytes()) };
    // Someone else's folder may be huge, and is not walked.
    Ok(if receipts.is_empty() { Author::Unknown } else { Author::judge(&receipts, &receipt_of(path)?) })
}

fn receipts_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    Ok(names.filter(|name| is_receipt(name)).collect())
}

pub fn sign_folder(folder: &Path) -> io::Result<()> {
    File::create(folder.join(receipt_of(folder)?)).map(drop)
}

/// Replaces the receipt of a folder that mrflow has added to.
pub fn sign_folder_again(folder: &Path) -> io::Result<()> {
    receipts_in(folder)?.iter().try_for_each(|old| fs::remove_file(folder.join(old)))?;
    sign_folder(folder)
}

/// Records that `new` is about to become `destination`. The old file's receipt stays beside the new
/// one, so that whichever file a crash leaves is still known.
pub fn sign_file(new: &Path, destination: &Path) -> io::Result<()> {
    let mut receipts = vec![receipt_of(new)?];
    if destination.is_file() && look(destination)? == Author::Mrflow {
        receipts.push(receipt_of(destination)?);
    }
    keep_for(destination.as_os_str().as_encoded_bytes(), &receipts)
}

/// Puts the receipts for a single file, named by its real path or its address, in the state folder.
pub fn keep_for(file: &[u8], receipts: &[String]) -> io::Result<()> {
    let Some(kept) = kept_at(file) else { return Ok(()) };
    let folder = kept.parent().unwrap_or(&kept);
    fs::create_dir_all(folder)?;
    let mut record = tempfile::NamedTempFile::new_in(folder)?;
    record.write_all(receipts.join("\n").as_bytes())?;
    record.persist(&kept)?;
    Ok(())
}

pub fn kept_for(file: &[u8]) -> Vec<String> {
    let record = kept_at(file).and_then(|kept| fs::read_to_string(kept).ok());
    record.unwrap_or_default().lines().map(String::from).collect()
}

fn kept_at(file: &[u8]) -> Option<PathBuf> {
    Some(state_folder()?.join("stored").join(format!("{:032x}", fingerprint(file))))
}

/// The receipt that a file or folder would get now.
pub fn receipt_of(path: &Path) -> io::Result<String> {
    let mut lines = Vec::new();
    for (file, metadata) in walk(path)? {
        let within = file.strip_prefix(path).unwrap_or(&file);
        let name = within.file_name().unwrap_or_default().to_string_lossy();
        if metadata.is_dir() {
            lines.push(format!("{}/", within.display()));
        } else if !FILE_MANAGER_FILES.contains(&&*name) && !is_receipt(&name) {
            let time = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            lines.push(format!("{} {} {}", within.display(), metadata.len(), time.as_nanos()));
        }
    }
    Ok(receipt(lines))
}

/// The receipt for files that are each described by a line, in any order.
pub fn receipt(mut lines: Vec<String>) -> String {
    lines.sort_unstable();
    format!("{PREFIX}{:032x}", fingerprint(lines.join("\0").as_bytes()))
}

/// A path and everything below it, without following links.
pub fn walk(path: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut found = vec![(path.to_owned(), path.symlink_metadata()?)];
    let mut next = 0;
    while let Some((folder, metadata)) = found.get(next) {
        if metadata.is_dir() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                let metadata = path.symlink_metadata()?;
                found.push((path, metadata));
            }
        }
        next += 1;
    }
    Ok(found)
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
fn fingerprint(bytes: &[u8]) -> u128 {
    const START: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    bytes.iter().fold(START, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}

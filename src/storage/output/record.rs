//! The output record, by which mrflow knows that it wrote an output and that nothing has changed it since.
//!
//! A record is a format version and a hash of the names, sizes and times of the files. A folder holds its own
//! record, as the name of an empty hidden file, so that no program can mistake the record for data.
//! The record of a single file is kept in mrflow's state folder.

use std::io;
use std::path::Path;

use crate::storage::names::FILE_MANAGER_FILES;
use crate::storage::paths::shown;
use crate::storage::tree::{FileKind, FileTree};

/// Every record starts with this. It ends with the format version.
const PREFIX: &str = ".mrflow-v1-";

/// Who wrote an existing output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Mrflow,
    /// mrflow wrote there, but what is there now is different.
    Changed,
    Unknown,
}

impl Author {
    /// Compares the records that were found with the record that the files would get now.
    pub fn from_records(found: &[String], expected: &str) -> Self {
        match found {
            [] => Self::Unknown,
            _ if found.iter().any(|record| record == expected) => Self::Mrflow,
            _ => Self::Changed,
        }
    }
}

pub fn is_record(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Who wrote the file or folder at a real path.
pub fn author(tree: &dyn FileTree, path: &Path) -> io::Result<Author> {
    // If another run commits in the middle of this, half of its output would look like a change.
    loop {
        let is_same_file = tree.same_file_test(path)?;
        let author = compare_with_records(tree, path);
        if matches!(author, Ok(Author::Mrflow)) || is_same_file(path)? {
            return author;
        }
    }
}

fn compare_with_records(tree: &dyn FileTree, path: &Path) -> io::Result<Author> {
    let records = if tree.is_folder(path) {
        records_in_folder(tree, path)?
    } else {
        load_file_records(tree, path.as_os_str().as_encoded_bytes())
    };
    // A folder of another program may be huge, so it is not listed.
    if records.is_empty() {
        return Ok(Author::Unknown);
    }
    Ok(Author::from_records(&records, &record_of(tree, path)?))
}

fn records_in_folder(tree: &dyn FileTree, folder: &Path) -> io::Result<Vec<String>> {
    let names = tree.list(folder)?.into_iter().filter_map(|(name, _)| name.into_string().ok());
    Ok(names.filter(|name| is_record(name)).collect())
}

/// Adds a record to a folder that has none.
pub fn write_folder_record(tree: &dyn FileTree, folder: &Path) -> io::Result<()> {
    tree.create_file(&folder.join(record_of(tree, folder)?)).map(drop)
}

/// Replaces the record of a folder that mrflow has appended to.
pub fn update_folder_record(tree: &dyn FileTree, folder: &Path) -> io::Result<()> {
    for old in records_in_folder(tree, folder)? {
        tree.remove_file(&folder.join(old))?;
    }
    write_folder_record(tree, folder)
}

/// Records that the file `staged` is about to become `destination`. The record of the old file is kept too,
/// because a crash may leave either file there.
pub fn write_file_record(tree: &dyn FileTree, staged: &Path, destination: &Path) -> io::Result<()> {
    let mut records = vec![record_of(tree, staged)?];
    if tree.is_file(destination) && compare_with_records(tree, destination)? == Author::Mrflow {
        records.push(record_of(tree, destination)?);
    }
    save_file_records(tree, destination.as_os_str().as_encoded_bytes(), &records)
}

/// Saves the records of a single file. `file` is its real path or its address.
pub fn save_file_records(tree: &dyn FileTree, file: &[u8], records: &[String]) -> io::Result<()> {
    tree.save_state(&state_name(file), &records.join("\n"))
}

pub fn load_file_records(tree: &dyn FileTree, file: &[u8]) -> Vec<String> {
    tree.load_state(&state_name(file)).unwrap_or_default().lines().map(String::from).collect()
}

fn state_name(file: &[u8]) -> String {
    format!("stored/{:032x}", stable_hash(file))
}

/// The record that a file or folder would get now.
pub fn record_of(tree: &dyn FileTree, root: &Path) -> io::Result<String> {
    let mut lines = Vec::new();
    for (path, metadata) in tree.list_recursively(root)? {
        let relative = path.strip_prefix(root).unwrap_or(&path);
        let name = relative.file_name().unwrap_or_default().to_string_lossy();
        if metadata.kind == FileKind::Folder {
            lines.push(format!("{}/", shown(relative)));
        } else if !FILE_MANAGER_FILES.contains(&&*name) && !is_record(&name) {
            let version = metadata.version;
            lines.push(format!("{} {} {}", shown(relative), version.bytes, version.modified.max(0)));
        }
    }
    Ok(record_of_lines(lines))
}

/// The record for some files. Each line describes one of them, and the order does not matter.
pub fn record_of_lines(mut lines: Vec<String>) -> String {
    lines.sort_unstable();
    format!("{PREFIX}{:032x}", stable_hash(lines.join("\0").as_bytes()))
}

/// This is FNV-1a. The hash of the standard library may change from one release to the next.
fn stable_hash(bytes: &[u8]) -> u128 {
    const START: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    bytes.iter().fold(START, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}

//! Lists, reads and writes the files of a test, on the disk or in memory.

use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::storage::FileTree;

const COPY_BUFFER_BYTES: usize = 256 << 10;

pub fn cannot_read(path: &Path, error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::InvalidData {
        return Error::new(format!("cannot read {}: its text is not UTF-8", path.display()));
    }
    Error::new(format!("cannot read {}: {error}", path.display()))
}

pub fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
}

/// The absolute path, with all links resolved.
pub fn real_path(tree: &dyn FileTree, path: &Path) -> Result<PathBuf> {
    tree.real_path(path).map_err(|error| cannot_read(path, error))
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The paths directly inside a folder, in name order.
pub fn entries_of(tree: &dyn FileTree, folder: &Path) -> Result<Vec<PathBuf>> {
    let names = tree.list(folder).map_err(|error| cannot_read(folder, error))?;
    let mut entries: Vec<_> = names.into_iter().map(|(name, _)| folder.join(name)).collect();
    entries.sort();
    Ok(entries)
}

/// All files below a folder, in name order. A folder that is not searched is listed like a file.
pub fn files_below(tree: &dyn FileTree, folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(entries_of(tree, folder)?.into_iter().flat_map(|entry| expand(tree, entry)).collect())
}

/// The files below a folder, or else the path itself.
pub fn expand(tree: &dyn FileTree, path: PathBuf) -> Vec<PathBuf> {
    // No link to a folder is followed, because one student's link could lead over the whole disk.
    if !tree.is_folder(&path) || tree.is_link(&path) || is_hidden(&path) {
        return vec![path];
    }
    files_below(tree, &path).unwrap_or_else(|_| vec![path])
}

/// The first `max_bytes` of a file.
pub fn read_start(tree: &dyn FileTree, path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    tree.read_start(path, max_bytes).map_err(|error| cannot_read(path, error))
}

/// Writes a file that does not exist yet, and makes the folders above it.
pub fn write_new_file(tree: &dyn FileTree, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parents(tree, path)
        .and_then(|()| tree.create_file(path)?.write_all_at(content.as_ref(), 0))
        .map_err(|error| cannot_write(path, error))
}

/// Copies the files that have these paths inside `from`. It replaces no file.
pub fn copy_files(
    tree: &dyn FileTree,
    from: &Path,
    names: impl IntoIterator<Item = impl AsRef<Path>>,
    to: &Path,
) -> Result<()> {
    let mut buffer = vec![0; COPY_BUFFER_BYTES];
    for name in names {
        let (source_path, target_path) = (from.join(&name), to.join(&name));
        let read_error = |error| cannot_read(&source_path, error);
        let write_error = |error| cannot_write(&target_path, error);
        let source = tree.open_for_reading(&source_path).map_err(read_error)?;
        create_parents(tree, &target_path).map_err(write_error)?;
        let target = tree.create_file(&target_path).map_err(write_error)?;
        let mut position = 0;
        while let count @ 1.. = source.read_at(&mut buffer, position).map_err(read_error)? {
            target.write_all_at(&buffer[..count], position).map_err(write_error)?;
            position += count as u64;
        }
    }
    Ok(())
}

fn create_parents(tree: &dyn FileTree, path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !tree.exists(folder);
    let missing: Vec<_> = path.ancestors().skip(1).take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        // Another process may make the same folder at the same time.
        tree.create_folder(folder)
            .or_else(|error| if tree.is_folder(folder) { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::MemoryFileSystem;

    #[test]
    fn a_file_in_the_place_of_a_folder_is_named_as_the_cause() {
        let files = MemoryFileSystem::default();
        write_new_file(&files, Path::new("a/b"), "").unwrap();
        let error = write_new_file(&files, Path::new("a/b/c"), "").unwrap_err();
        assert_eq!(error.to_string(), "cannot write a/b/c: not a directory");
    }
}

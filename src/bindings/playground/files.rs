//! Sends files to the page, which keeps them when the worker is stopped.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Channel, Sender};
use crate::error::{Error, Result};
use crate::storage::{FileTree, MemoryFileSystem, is_record};
use crate::wording::quote;

/// When each file was last modified.
pub type Versions = BTreeMap<PathBuf, i128>;

pub fn versions(files: &MemoryFileSystem) -> Versions {
    let with_time = |path: PathBuf| files.metadata(&path).ok().map(|found| (path, found.version.modified));
    files.paths().into_iter().filter_map(with_time).collect()
}

/// Sends each file that has been written since, and gives the list of all changes.
pub fn send_changes(files: &MemoryFileSystem, mut before: Versions, send: Sender) -> Result<Json> {
    let mut written = Vec::new();
    for (path, modified) in versions(files) {
        if before.remove(&path) != Some(modified) {
            send(Channel::File, &files.get(&path).map_err(failure)?);
            written.push(json!({ "path": path, "modified": modified, "isHidden": is_hidden(&path) }));
        }
    }
    Ok(json!({ "written": written, "removed": Vec::from_iter(before.keys()), "state": files.state() }))
}

/// Sends a zip file that holds one folder.
pub fn send_zip(files: &MemoryFileSystem, folder: &str, send: Sender) -> Result<()> {
    let mut paths = files.paths();
    paths.retain(|path| path.starts_with(folder) && !is_hidden(path));
    if paths.is_empty() {
        return Err(Error::new(format!("there is no folder {}", quote(folder))));
    }
    let above = Path::new(folder).parent().unwrap_or(Path::new(""));
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(2));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for path in &paths {
        let name = path.strip_prefix(above).map_err(failure)?.to_string_lossy();
        zip.start_file(name, options).map_err(failure)?;
        files.get(path).and_then(|bytes| zip.write_all(&bytes)).map_err(failure)?;
    }
    send(Channel::Download, zip.finish().map_err(failure)?.get_ref());
    Ok(())
}

/// The record by which `store` knows its own output means nothing outside this page.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_record(&name.to_string_lossy()))
}

pub fn failure(cause: impl Display) -> Error {
    Error::new(cause.to_string())
}

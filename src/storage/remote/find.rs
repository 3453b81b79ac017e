//! Finds the remote files of a `load`.

use std::time::Duration;

use futures::{StreamExt, future};

use super::client::{Entry, RemotePath, TIMEOUT, names};
use super::marker::{self, MARKER};
use crate::error::Result;
use crate::storage::address::Address;
use crate::storage::lakehouse::TableFormat;
use crate::storage::names::is_ignored;
use crate::storage::paths::{NamePattern, before_wildcards, is_pattern, select_paths};
use crate::storage::status::FileStatus;

/// How many files in a folder called `metadata` are searched for a name from Iceberg's log.
const MAX_LOG_FILES: usize = 10_000;

/// The files that the address of a file, a folder or a pattern stands for.
pub fn find(path: &RemotePath) -> Result<Vec<FileStatus>> {
    // A folder may be changed file by file. If two listings agree, and no commit is running between them,
    // then neither of them saw half of a commit.
    let files = list_matches(path)?;
    let start = path.with_key(before_wildcards(&path.address.key));
    for folder in with_folders_above(&start).filter(|folder| !folder.address.key.is_empty()) {
        // An error is ignored, because the credentials may have no rights above the path itself.
        if let Ok(Some(_)) = folder.join(MARKER).file() {
            return Err(marker::unfinished_error(&folder));
        }
    }
    if list_matches(path)? != files {
        return Err(path.changed_error());
    }
    // A file that the script names exactly may be read even if it belongs to a table.
    if files.iter().any(|file| file.path.as_os_str() != &*path.address.to_string()) {
        refuse_tables(&tables_around(&start), &files)?;
    }
    Ok(files)
}

/// A folder, the folders above it, and the root.
fn with_folders_above(folder: &RemotePath) -> impl Iterator<Item = RemotePath> {
    let parent =
        |folder: &RemotePath| if folder.address.key.is_empty() { None } else { Some(folder.parent()) };
    std::iter::successors(Some(folder.clone()), parent)
}

/// The Delta, Iceberg and Hudi tables that a folder is, or lies in.
pub fn tables_around(start: &RemotePath) -> Vec<(Address, TableFormat)> {
    let table_at = async |folder: RemotePath, format: TableFormat| {
        let log = folder.join(format.log_folder()).store_path().ok()?;
        // An error ends the search, because the credentials may have no rights above the path itself.
        let files = folder.client.store.list(Some(&log)).take_while(|file| future::ready(file.is_ok()));
        let has_log = files.take(MAX_LOG_FILES).any(async |file| {
            file.is_ok_and(|file| format.is_log_file(file.location.filename().unwrap_or_default()))
        });
        if tokio::time::timeout(TIMEOUT, has_log).await.ok()? { Some((folder.address, format)) } else { None }
    };
    let mut searches = Vec::new();
    for folder in with_folders_above(start) {
        searches.extend(TableFormat::ALL.map(|format| table_at(folder.clone(), format)));
    }
    start.block_on(future::join_all(searches)).into_iter().flatten().collect()
}

fn refuse_tables(tables: &[(Address, TableFormat)], files: &[FileStatus]) -> Result<()> {
    for (table, format) in tables {
        let table = if table.key.is_empty() { table.to_string() } else { format!("{table}/") };
        if files.iter().any(|file| format.holds_data_file(&table, &file.path.to_string_lossy())) {
            return Err(format.cannot_load(&table));
        }
    }
    Ok(())
}

fn list_matches(path: &RemotePath) -> Result<Vec<FileStatus>> {
    let key = &path.address.key;
    // This error is reported last, because credentials with rights only to `folder/*` cannot ask for `folder`.
    let file = path.file();
    if let Ok(Some(file)) = &file
        && file.bytes > 0
    {
        return Ok(vec![path.file_status(file.clone())]);
    }
    let entries = path.list()?;
    if !entries.is_empty() {
        return select(path, entries, &[]);
    }
    if !is_pattern(key) {
        return Ok(file?.into_iter().map(|file| path.file_status(file)).collect());
    }
    let start = path.with_key(before_wildcards(key));
    let pattern = NamePattern::split(&key[start.address.key.len()..])?;
    select(&start, list_candidates(&start, &pattern[0])?, &pattern)
}

/// The files below `start` that match a pattern. It refuses half-finished output, and tables.
fn select(start: &RemotePath, entries: Vec<Entry>, pattern: &[NamePattern]) -> Result<Vec<FileStatus>> {
    let paths: Vec<_> = names(&entries).collect();
    let mut tables = Vec::new();
    for path in &paths {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if name == MARKER && !folder.split('/').any(|name| is_ignored(name, true)) {
            return Err(marker::unfinished_error(&start.join(folder)));
        }
        if let Some((table, format)) = TableFormat::of_log_file(path) {
            tables.push((start.address.join(table), format));
            tables.dedup();
        }
    }
    let is_selected = select_paths(pattern, &paths);
    let selected = entries.into_iter().zip(is_selected).filter(|(_, is_selected)| *is_selected);
    let files: Vec<_> = selected.map(|(entry, _)| start.file_status(entry)).collect();
    refuse_tables(&tables, &files)?;
    Ok(files)
}

/// The files that the first component of a pattern could match, so that not all of a large bucket is listed.
fn list_candidates(folder: &RemotePath, first: &NamePattern) -> Result<Vec<Entry>> {
    if first.is_any_depth() {
        return folder.list();
    }
    let path = folder.store_path()?;
    let request = folder.client.store.list_with_delimiter(Some(&path));
    let children = folder.block_on(folder.within(Duration::from_secs(3600), request))?;
    let mut entries: Vec<_> = children.objects.into_iter().map(|file| folder.entry(file)).collect();
    entries.retain(|file| !file.name.is_empty());
    for child in children.common_prefixes {
        let name = child.filename().unwrap_or_default();
        if first.may_match(name) {
            for file in folder.join(name).list()? {
                entries.push(Entry { name: format!("{name}/{}", file.name), ..file });
            }
        }
    }
    Ok(entries)
}

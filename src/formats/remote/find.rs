//! Finds the remote files of a `load`, and reads ranges of them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, future};
use object_store::{GetOptions, ObjectStore};

use super::marker::{self, MARKER};
use super::server::{Entry, Server};
use super::{Address, Scheme};
use crate::error::{Error, Result};
use crate::formats::lakehouse::TableKind;
use crate::formats::names::is_left_out;
use crate::formats::pattern::{self, Step, select_paths};

/// How many files of a folder called `metadata` are looked through for Iceberg's.
const MAX_LOG_FILES: usize = 10_000;

/// A remote file, as it was when it was found. Any number of threads may read it at once.
#[derive(Debug)]
pub struct Object {
    server: Arc<Server>,
    address: Address,
    entry: Entry,
}

/// The files that a file's, folder's or glob's address stands for, by name.
pub fn find(address: &Address) -> Result<Vec<Object>> {
    let server = Server::of(address)?;
    let entries = server.runtime.block_on(async {
        let entries = look(&server, address).await?;
        // A folder may be changed file by file. If no commit is under way between two looks that
        // agree, then neither saw half of one.
        let start = address.with_key(plain_start(&address.key));
        for folder in with_folders_above(&start) {
            // The keys in use may well have no rights above the path itself.
            if let Ok(Some(_)) = server.entry(&folder.join(MARKER).key).await {
                return Err(marker::unfinished(&server, &folder).await);
            }
        }
        if look(&server, address).await? != entries {
            return Err(changed(address));
        }
        // A file that is named exactly may be read, wherever it lies.
        if entries.iter().any(|entry| entry.key != address.key) {
            refuse_tables(&tables_around(&server, &start).await, &entries)?;
        }
        Ok(entries)
    })?;
    let object =
        |entry: Entry| Object { server: server.clone(), address: address.with_key(&entry.key), entry };
    Ok(entries.into_iter().map(object).collect())
}

/// The file with exactly this address, even while a commit changes its folder.
pub fn find_part(address: &Address) -> Result<Object> {
    let server = Server::of(address)?;
    let entry = server.runtime.block_on(server.entry(&address.key))?.ok_or_else(|| changed(address))?;
    Ok(Object { server, address: address.clone(), entry })
}

/// Without the bucket or the root.
fn with_folders_above(folder: &Address) -> impl Iterator<Item = Address> {
    std::iter::successors(Some(folder.clone()), |folder| Some(folder.split().0))
        .take_while(|up| !up.key.is_empty())
}

/// The Delta, Iceberg and Hudi tables that a folder is, or lies in.
pub async fn tables_around(server: &Server, folder: &Address) -> Vec<(Address, TableKind)> {
    let probe = async |(folder, kind): (Address, TableKind)| {
        let log = server.path(&folder.join(kind.log_folder()).key).ok()?;
        // A refusal ends the search, since the keys in use may have no rights above the path itself.
        let files = server.store.list(Some(&log)).take_while(|file| future::ready(file.is_ok()));
        let is_table = files.take(MAX_LOG_FILES).any(async |file| {
            file.is_ok_and(|file| kind.is_proved_by(file.location.filename().unwrap_or_default()))
        });
        let is_table = tokio::time::timeout(super::server::PATIENCE, is_table).await.ok()?;
        is_table.then_some((folder, kind))
    };
    let folders = with_folders_above(folder).chain([folder.with_key("")]);
    let probes = folders.flat_map(|folder| TableKind::ALL.map(|kind| (folder.clone(), kind))).map(probe);
    future::join_all(probes).await.into_iter().flatten().collect()
}

fn refuse_tables(tables: &[(Address, TableKind)], found: &[Entry]) -> Result<()> {
    for (table, kind) in tables {
        let start = if table.key.is_empty() { String::new() } else { format!("{}/", table.key) };
        if found.iter().any(|file| kind.holds_data_file(&start, &file.key)) {
            return Err(kind.cannot_load(&table.to_string()));
        }
    }
    Ok(())
}

/// The steps of a path before the first that has a wildcard.
fn plain_start(key: &str) -> &str {
    key.find(['*', '?', '[']).map_or(key, |wildcard| &key[..key[..wildcard].rfind('/').unwrap_or(0)])
}

async fn look(server: &Server, address: &Address) -> Result<Vec<Entry>> {
    let key = address.key.as_str();
    // Keys with rights only to `folder/*` are refused when they ask for `folder`.
    let file = server.entry(key).await;
    if let Ok(Some(file)) = &file
        && file.bytes > 0
    {
        return Ok(vec![file.clone()]);
    }
    let mut entries = server.list(key).await?;
    let (mut start, mut steps) = (key, Vec::new());
    if entries.is_empty() && plain_start(key) == key {
        return Ok(file?.into_iter().collect());
    } else if entries.is_empty() {
        start = plain_start(key);
        steps = pattern::steps(&key[start.len()..])?;
        entries = candidates(server, start, &steps[0]).await?;
    }

    let paths: Vec<_> =
        entries.iter().map(|entry| entry.key[start.len()..].trim_start_matches('/')).collect();
    let mut tables = Vec::new();
    for (entry, within) in entries.iter().zip(&paths) {
        let (folder, name) = within.rsplit_once('/').unwrap_or(("", within));
        if name == MARKER && !folder.split('/').any(|step| is_left_out(step, true)) {
            return Err(marker::unfinished(server, &address.with_key(&entry.key).split().0).await);
        }
        if let Some((table, kind)) = TableKind::of_log_file(within) {
            tables.push((address.with_key(start).join(table), kind));
            tables.dedup();
        }
    }
    let is_wanted = select_paths(&steps, &paths);
    let found: Vec<_> =
        entries.into_iter().zip(is_wanted).filter(|(_, wanted)| *wanted).map(|(entry, _)| entry).collect();
    refuse_tables(&tables, &found)?;
    Ok(found)
}

/// The files that a glob's first step does not rule out, so that a large bucket is not listed whole.
async fn candidates(server: &Server, folder: &str, first: &Step) -> Result<Vec<Entry>> {
    if first.is_any_depth() {
        return server.list(folder).await;
    }
    let path = server.path(folder)?;
    let children = server
        .ask_for(Duration::from_secs(3600), folder, server.store.list_with_delimiter(Some(&path)))
        .await?;
    let files = children.objects.into_iter().map(Entry::from);
    let mut entries: Vec<_> = files.filter(|file| file.key != folder).collect();
    for child in children.common_prefixes {
        if first.may_match(child.filename().unwrap_or_default()) {
            entries.extend(server.list(child.as_ref()).await?);
        }
    }
    Ok(entries)
}

fn changed(address: &Address) -> Error {
    Error::new(format!("{address} changed while it was being read")).with_help("run the script again")
}

/// The same file, unchanged.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address && self.entry == other.entry
    }
}

impl Eq for Object {}

impl Object {
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The same for all addresses of this version of the file. One HDFS goes by many names, so
    /// there the path and the tag decide.
    pub fn identity(&self) -> String {
        let Address { scheme, host, key } = &self.address;
        let bucket = if *scheme == Scheme::S3 { host } else { "" };
        format!("{bucket}/{key} {}", self.entry.tag.as_deref().unwrap_or_default())
    }

    pub fn bytes(&self) -> u64 {
        self.entry.bytes
    }

    /// Fetches `length` bytes, or as many as there are, in one request.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let end = offset.saturating_add(length as u64).min(self.entry.bytes);
        if offset >= end {
            return Ok(Bytes::new());
        }
        let attempts = async {
            // The S3 client retries by itself, and the HDFS client tries each replica only once.
            for pause in if self.server.hdfs.is_some() { &[100, 1000, 3000][..] } else { &[] } {
                match self.fetch(offset..end).await {
                    Err(_) => tokio::time::sleep(Duration::from_millis(*pause)).await,
                    answer => return answer,
                }
            }
            self.fetch(offset..end).await
        };
        let fetched = self.server.runtime.block_on(attempts);
        fetched.and_then(|bytes| bytes.ok_or_else(|| changed(&self.address))).map_err(io::Error::other)
    }

    /// Gives `None` if the file is no longer the one that was found.
    async fn fetch(&self, range: std::ops::Range<u64>) -> Result<Option<Bytes>> {
        let (server, key) = (&self.server, &self.entry.key);
        let path = server.path(key)?;
        let options =
            GetOptions { if_match: self.entry.tag.clone(), range: Some(range.into()), ..Default::default() };
        let request = async {
            match server.store.get_opts(&path, options).await {
                Err(object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. }) => {
                    Ok(None)
                }
                answer => answer?.bytes().await.map(Some),
            }
        };
        let bytes = server.ask(key, request).await?;
        // The HDFS client compares the tag before it opens the file, which leaves a gap.
        if server.hdfs.is_some() && server.entry(key).await?.is_none_or(|now| now.tag != self.entry.tag) {
            return Ok(None);
        }
        Ok(bytes)
    }
}

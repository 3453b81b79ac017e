//! Finds the remote files of a `load`, and reads ranges of them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use glob::{MatchOptions, Pattern};
use object_store::{GetOptions, ObjectStore};

use super::commit::{self, MARKER};
use super::server::{Entry, Server};
use super::{Address, Scheme};
use crate::error::{Error, Result};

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
        // On S3 a folder is replaced file by file. If no commit is under way between two looks that
        // agree, then neither saw half of one.
        if address.scheme == Scheme::S3 {
            let mut folder = address.with_key(plain_start(&address.key));
            while !folder.key.is_empty() {
                // The keys in use may well have no rights above the path itself.
                if let Ok(Some(marker)) = server.entry(&folder.join(MARKER).key).await {
                    return Err(commit::unfinished(&server, &address.with_key(marker.key)).await);
                }
                folder = folder.split().0;
            }
            if look(&server, address).await? != entries {
                return Err(changed(address));
            }
        }
        Ok(entries)
    })?;
    let object =
        |entry: Entry| Object { server: server.clone(), address: address.with_key(&entry.key), entry };
    Ok(entries.into_iter().map(object).collect())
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
    let (mut start, mut glob) = (key, None);
    if entries.is_empty() && plain_start(key) == key {
        return Ok(file?.into_iter().collect());
    } else if entries.is_empty() {
        start = plain_start(key);
        let rest = key[start.len()..].trim_start_matches('/');
        entries = candidates(server, start, rest).await?;
        glob = Some(pattern(rest)?);
    }

    let mut found = Vec::new();
    for entry in entries {
        let within = entry.key[start.len()..].trim_start_matches('/');
        let (folder, name) = within.rsplit_once('/').unwrap_or(("", within));
        if name == MARKER && !folder.split('/').any(is_hidden) {
            return Err(commit::unfinished(server, &address.with_key(&entry.key)).await);
        }
        if is_wanted(within, glob.as_ref()) {
            found.push(entry);
        }
    }
    Ok(found)
}

/// The files that a glob's first step does not rule out, so that a large bucket is not listed whole.
async fn candidates(server: &Server, folder: &str, glob: &str) -> Result<Vec<Entry>> {
    let first = glob.split('/').next().unwrap_or(glob);
    if first == "**" {
        return server.list(folder).await;
    }
    let (first, path) = (pattern(first)?, server.path(folder)?);
    let children = server
        .ask_for(Duration::from_secs(3600), folder, server.store.list_with_delimiter(Some(&path)))
        .await?;
    let files = children.objects.into_iter().map(Entry::from);
    let mut entries: Vec<_> = files.filter(|file| file.key != folder).collect();
    for child in children.common_prefixes {
        if first.matches(child.filename().unwrap_or_default()) {
            entries.extend(server.list(child.as_ref()).await?);
        }
    }
    Ok(entries)
}

fn pattern(glob: &str) -> Result<Pattern> {
    Pattern::new(glob).map_err(|error| Error::new(format!("`{glob}` is not a glob: {}", error.msg)))
}

/// Whether a file is not hidden, and the glob matches it or a folder above it.
fn is_wanted(path: &str, glob: Option<&Pattern>) -> bool {
    let asks_for = |step: &str| {
        let mut hidden_steps =
            glob.map_or("", Pattern::as_str).split('/').filter(|own| own.starts_with(['_', '.']));
        hidden_steps.any(|own| Pattern::new(own).is_ok_and(|own| own.matches(step)))
    };
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut starts = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    path.split('/').all(|step| !is_hidden(step) || asks_for(step))
        && glob.is_none_or(|glob| starts.any(|start| glob.matches_with(start, options)))
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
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

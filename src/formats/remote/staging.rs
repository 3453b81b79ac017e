//! The hidden place on a server in which output waits for its commit:
//!
//! ```text
//! .mrflow-staging-NAME/RUN/
//!     alive    rewritten every few seconds, since a server has no locks that die with a process
//!     new      the output
//!     journal  for `append`, the moves that are under way
//!     old      on HDFS, the old output, between the two renames
//! ```

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use super::marker::MARKER;
use super::server::{Entry, Server};
use super::{Address, Scheme, commit, find};
use crate::error::{Error, Result, quote};
use crate::formats::names::is_left_out_path;
use crate::formats::write::guard::contents::{self, DataFile};
use crate::formats::write::receipt::{self, Author};
use crate::formats::write::{Target, guard};
use crate::syntax::tree::StoreMode;

pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// A run that has been silent for so many seconds is dead.
const MAX_SILENCE: i64 = 60;
/// How long a failed run tries to clean up. What remains is cleared by a later one.
pub const TIDYING: Duration = Duration::from_secs(5);

/// The hidden place of one output. Dropping it removes it.
pub struct Staging {
    pub(super) target: Arc<Target>,
    pub(super) server: Arc<Server>,
    pub(super) destination: Address,
    pub(super) folder: Address,
    /// Set while this place holds the only whole output.
    pub(super) is_needed: bool,
    heartbeat: JoinHandle<()>,
}

pub(super) fn place(destination: &Address, run: &str) -> Address {
    let (parent, name) = destination.split();
    parent.join(&format!(".mrflow-staging-{name}/{run}"))
}

impl Staging {
    /// Clears what dead runs left beside the destination, and makes a new place there.
    pub fn begin(target: &Arc<Target>, destination: &Address) -> Result<Self> {
        let server = Server::of(destination)?;
        let run = RandomState::new().hash_one(std::process::id());
        let folder = place(destination, &format!("{run:016x}"));
        let alive = folder.join("alive").key;
        server.runtime.block_on(server.touch(&alive))?;
        let beating = server.clone();
        let heartbeat = server.runtime.spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let _ = beating.touch(&alive).await;
            }
        });
        let (target, destination) = (target.clone(), destination.clone());
        let staging = Self { target, server, destination, folder, is_needed: false, heartbeat };
        staging.server.runtime.block_on(staging.clear_dead())?;
        // Clearing may have put an old output back.
        check_replaceable(&staging.target, &staging.destination)?;
        Ok(staging)
    }

    /// The file or folder to make. Any process may upload there until the commit.
    pub fn output(&self) -> Address {
        self.folder.join("new")
    }

    /// Marks the output as complete and moves it into place. `files` is how many it must have.
    pub fn commit(mut self, files: usize) -> Result<()> {
        let runtime = self.server.runtime;
        runtime.block_on(commit::commit(&mut self, files))
    }

    /// Whether the run with this place has gone silent.
    pub(super) async fn is_dead(&self, folder: &Address) -> Result<bool> {
        match self.server.entry(&folder.join("alive").key).await? {
            Some(beat) => self.is_stale(&beat).await,
            None => Ok(true),
        }
    }

    /// Compares with this run's own heartbeat, since only the server's clock can be trusted.
    pub(super) async fn is_stale(&self, file: &Entry) -> Result<bool> {
        let now = self.server.entry(&self.folder.join("alive").key).await?;
        Ok(now.is_some_and(|now| now.written - file.written > MAX_SILENCE))
    }

    /// The places of the other runs that store to the same destination, or once did.
    pub(super) async fn other_runs(&self) -> Result<Vec<Address>> {
        let (server, all) = (&self.server, self.folder.split().0);
        let runs =
            server.ask(&all.key, server.store.list_with_delimiter(Some(&server.path(&all.key)?))).await?;
        Ok(runs
            .common_prefixes
            .into_iter()
            .map(|run| all.with_key(run))
            .filter(|run| *run != self.folder)
            .collect())
    }

    pub(super) async fn clear_dead(&self) -> Result<()> {
        for run in self.other_runs().await? {
            if self.is_dead(&run).await? && commit::release(self, &run).await? {
                // It may be another user's.
                let _ = self.server.delete_folder(&run.key).await;
            }
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.heartbeat.abort();
        let (server, folder) = (&self.server, &self.folder);
        let tidy = async {
            let _ = (&mut self.heartbeat).await;
            // With this gone, the next run need not wait to be sure that this one is over.
            server.ask_for(TIDYING, &folder.key, server.delete([folder.join("alive").key.as_str()])).await?;
            if !self.is_needed {
                server.delete_folder(&folder.key).await?;
            }
            // HDFS keeps empty folders. This one stays if another run is using it.
            if let Some(hdfs) = &server.hdfs {
                server.ask(&folder.key, hdfs.delete(&format!("/{}", folder.split().0.key), false)).await?;
            }
            Ok::<_, Error>(())
        };
        let _ = server.runtime.block_on(tidy);
    }
}

/// Refuses a destination that holds something mrflow may not replace.
pub fn check_replaceable(target: &Target, destination: &Address) -> Result<()> {
    let server = Server::of(destination)?;
    server.runtime.block_on(replaceable(target, &server, destination, None)).map(drop)
}

/// As [`check_replaceable`], and gives the files that are there. `new` is the run's output, once it is complete.
pub(super) async fn replaceable(
    target: &Target,
    server: &Server,
    destination: &Address,
    new: Option<&[DataFile]>,
) -> Result<Vec<Entry>> {
    let key = destination.key.as_str();
    let is_home =
        destination.scheme == Scheme::Hdfs && (key == "user" || destination.split().0.key == "user");
    if key.is_empty() || is_home {
        return Err(Error::new(format!(
            "storing to {} would wipe a bucket, a root or a home folder",
            quote(&target.path)
        ))
        .with_help("the output replaces its whole folder, so name a new one inside it"));
    }
    let mut entries = server.list(key).await?;
    let file = server.entry(key).await?;
    let old = data_files_of(destination, &entries);
    let is_committing = entries.iter().any(|entry| entry.key[key.len() + 1..] == *MARKER);
    if target.mode == StoreMode::Append {
        if file.is_some_and(|file| file.bytes > 0 || entries.is_empty()) {
            return Err(guard::not_a_folder(target));
        }
        if let Some((table, kind)) = find::tables_around(server, destination).await.first() {
            return Err(kind.cannot_append(&table.to_string()));
        }
        // The commit checks again, once it is alone. Reading a header waits for the server in its own way.
        if !is_committing {
            tokio::task::block_in_place(|| {
                contents::check_fits(target, &destination.to_string(), &old, None)
            })?;
        }
        return Ok(entries);
    }
    let author = match &file {
        Some(file) if entries.is_empty() => {
            Author::judge(&receipt::kept_for(destination.to_string().as_bytes()), &file_receipt(file))
        }
        _ => folder_author(key, &entries),
    };
    entries.extend(file);
    // What an unfinished commit left was that commit's to replace.
    if !entries.is_empty() && !is_committing {
        guard::check_author(target, || Ok(author))?;
    }
    if new.is_some() || guard::writes_no_folders(target) {
        contents::check_none_lost(target, &old, new.unwrap_or_default())?;
    }
    Ok(entries)
}

/// The files of an output folder that `load` would read.
pub fn data_files(folder: &Address) -> Result<Vec<DataFile>> {
    let server = Server::of(folder)?;
    Ok(data_files_of(folder, &server.runtime.block_on(server.list(&folder.key))?))
}

pub(super) fn data_files_of(folder: &Address, entries: &[Entry]) -> Vec<DataFile> {
    let file = |entry: &Entry| {
        Some(DataFile { path: entry.key.get(folder.key.len() + 1..)?.into(), bytes: entry.bytes })
    };
    entries.iter().filter_map(file).filter(|file| !is_left_out_path(&file.path)).collect()
}

pub(super) fn folder_author(folder: &str, entries: &[Entry]) -> Author {
    let names = entries.iter().filter_map(|entry| entry.key.get(folder.len() + 1..));
    let receipts: Vec<_> = names.filter(|name| receipt::is_receipt(name)).map(String::from).collect();
    Author::judge(&receipts, &folder_receipt(folder, entries))
}

fn describe(name: &str, entry: &Entry) -> String {
    format!("{name} {} {}", entry.bytes, entry.tag.as_deref().unwrap_or_default().trim_matches('"'))
}

pub(super) fn file_receipt(file: &Entry) -> String {
    receipt::receipt(vec![describe("", file)])
}

/// `_SUCCESS` is left out, so that it can be written last of all.
pub(super) fn folder_receipt(folder: &str, entries: &[Entry]) -> String {
    let named = entries.iter().filter_map(|entry| Some((entry.key.get(folder.len() + 1..)?, entry)));
    let data = named.filter(|(name, _)| {
        !name.rsplit('/').next().is_some_and(receipt::is_receipt) && ![commit::SUCCESS, MARKER].contains(name)
    });
    receipt::receipt(data.map(|(name, entry)| describe(name, entry)).collect())
}

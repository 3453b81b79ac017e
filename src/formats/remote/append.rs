//! Adds parts or `name=value` folders to an output on a server.
//!
//! The moves are first written to a journal in the staging folder, and the marker keeps readers out
//! until all are made. If the run dies, the next one to commit mends the output. On HDFS it renames
//! everything back. On S3 the old files of a folder are gone, so there it finishes the folders, and
//! deletes added parts, which the same script would add again.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use hdfs_native::Client;
use object_store::{ObjectStoreExt, PutMode};
use serde::{Deserialize, Serialize};

use super::commit::{COPIES_AT_ONCE, SUCCESS, exists, hdfs_path, rename};
use super::server::{Entry, Server, below};
use super::staging::{Staging, data_files_of, folder_author, folder_receipt};
use super::{Address, marker, upload};
use crate::error::Result;
use crate::formats::write::guard::contents::{self, Move};
use crate::formats::write::receipt::{self, Author};

#[derive(Serialize, Deserialize)]
struct Journal {
    moves: Vec<Move>,
    /// Whether all of the output was mrflow's own before.
    is_own: bool,
}

pub fn journal_of(run: &Address) -> Address {
    run.join("journal")
}

async fn read_journal(server: &Server, run: &Address) -> Result<Option<Journal>> {
    let key = journal_of(run).key;
    if server.entry(&key).await?.is_none() {
        return Ok(None);
    }
    let path = server.path(&key)?;
    let bytes = server.ask(&key, async { server.store.get(&path).await?.bytes().await }).await?;
    serde_json::from_slice(&bytes).map_err(|error| server.failure(&key, error))
}

/// Checks the output as it is now, and writes the journal. No other run may be committing.
async fn prepare(staging: &Staging, staged: &[Entry]) -> Result<Journal> {
    let (target, server, destination) = (&staging.target, &staging.server, &staging.destination);
    let entries = server.list(&destination.key).await?;
    let (old, new) = (data_files_of(destination, &entries), data_files_of(&staging.output(), staged));
    let new_part = staged.first().map(|part| destination.with_key(&part.key).to_string());
    // This reads a header, and reading waits for the server in its own way.
    tokio::task::block_in_place(|| {
        contents::check_fits(target, &destination.to_string(), &old, new_part.as_deref())
    })?;

    let is_own = is_own_or_empty(destination, &entries);
    let moves = contents::moves(target, &old, &new)?;
    for step in moves.iter().filter(|step| step.is_folder && !is_own) {
        let folder = destination.join(&step.to);
        if !is_own_or_empty(&folder, below(&entries, &folder.key)) {
            return Err(contents::foreign_folder(target, &step.to));
        }
    }
    let (journal, key) = (Journal { moves, is_own }, journal_of(&staging.folder).key);
    let text = serde_json::to_vec(&journal).map_err(|error| server.failure(&key, error))?;
    server.ask(&key, server.store.put(&server.path(&key)?, text.into())).await?;
    Ok(journal)
}

fn is_own_or_empty(folder: &Address, entries: &[Entry]) -> bool {
    let is_sign = |entry: &Entry| [SUCCESS, marker::MARKER].contains(&&entry.key[folder.key.len() + 1..]);
    entries.iter().all(is_sign) || folder_author(&folder.key, entries) == Author::Mrflow
}

/// Writes the receipts and `_SUCCESS`. Each `name=value` folder gets a receipt of its own, with which
/// a later run may replace it, whatever has become of the others.
async fn sign(server: &Server, output: &Address, journal: &Journal) -> Result<()> {
    let entries = server.list(&output.key).await?;
    let files = if journal.is_own { data_files_of(output, &entries) } else { Vec::new() };
    let moved = journal.moves.iter().filter(|step| step.is_folder).map(|step| step.to.as_str());
    let folders: BTreeSet<_> = files.iter().map(|file| file.folder()).chain(moved).collect();
    let mut receipts = Vec::new();
    for folder in folders.into_iter().filter(|folder| !folder.is_empty()).map(|folder| output.join(folder)) {
        let inside = below(&entries, &folder.key);
        if folder_author(&folder.key, inside) == Author::Unknown {
            receipts.push(folder.join(&folder_receipt(&folder.key, inside)).key);
        }
    }
    if journal.is_own {
        let is_old_receipt = |key: &&str| receipt::is_receipt(&key[output.key.len() + 1..]);
        server.delete(entries.iter().map(|entry| entry.key.as_str()).filter(is_old_receipt)).await?;
        receipts.push(output.join(&folder_receipt(&output.key, &entries)).key);
    }
    stream::iter(&receipts)
        .map(|key| server.touch(key))
        .buffer_unordered(COPIES_AT_ONCE)
        .try_collect::<()>()
        .await?;
    server.touch(&output.join(SUCCESS).key).await
}

async fn remove_success(server: &Server, output: &Address) -> Result<()> {
    let success = server.entry(&output.join(SUCCESS).key).await?;
    server.delete(success.iter().map(|entry| entry.key.as_str())).await
}

/// The commit on S3.
pub async fn copy_in(staging: &mut Staging, staged: &[Entry]) -> Result<()> {
    marker::take(staging, &[]).await?;
    let journal = match prepare(staging, staged).await {
        Ok(journal) => journal,
        Err(error) => return marker::remove(staging).await.and(Err(error)),
    };
    staging.is_needed = true;
    let copying = async {
        copy(staging, &staging.folder, &journal).await?;
        finish_copies(staging, &journal).await
    };
    copying.await.map_err(|error| error.with_help(marker::RUN_AGAIN))?;
    staging.is_needed = false;
    Ok(())
}

/// Makes all moves of a run. Doing so twice does no harm.
async fn copy(staging: &Staging, run: &Address, journal: &Journal) -> Result<()> {
    let (server, output, new) = (&*staging.server, &staging.destination, run.join("new"));
    let (old, staged) = (server.list(&output.key).await?, server.list(&new.key).await?);
    let (mut replaced, mut copies) = (Vec::new(), Vec::new());
    for step in &journal.moves {
        let (from, to) = (new.join(&step.from).key, output.join(&step.to).key);
        let files = below(&staged, &from);
        if files.is_empty() {
            return Err(server.failure(&from, "the uploaded files have gone"));
        }
        replaced.extend(below(&old, &to).iter().map(|entry| entry.key.as_str()));
        copies.extend(files.iter().map(|file| (file, format!("{to}{}", &file.key[from.len()..]))));
    }
    remove_success(server, output).await?;
    server.delete(replaced).await?;
    let copy = async |(file, to): (&Entry, String)| upload::copy(server, &file.key, &to, file.bytes).await;
    stream::iter(copies).map(copy).buffer_unordered(COPIES_AT_ONCE).try_collect().await
}

async fn finish_copies(staging: &Staging, journal: &Journal) -> Result<()> {
    marker::check_held(staging).await?;
    sign(&staging.server, &staging.destination, journal).await?;
    marker::remove(staging).await
}

/// On S3: makes the output whole after a run that died. The caller holds the marker, and this removes it.
pub async fn mend_copies(staging: &Staging, dead: &Address) -> Result<()> {
    let (server, output) = (&staging.server, &staging.destination);
    let Some(journal) = read_journal(server, dead).await? else { return marker::remove(staging).await };
    if journal.moves.iter().all(|step| step.is_folder) {
        copy(staging, dead, &journal).await?;
    } else {
        let added: Vec<_> = journal.moves.iter().map(|step| output.join(&step.to).key).collect();
        server.delete(added.iter().map(String::as_str)).await?;
    }
    finish_copies(staging, &journal).await
}

/// The commit on HDFS. The caller holds the turn.
pub async fn rename_in(staging: &mut Staging, hdfs: &Client, staged: &[Entry]) -> Result<()> {
    let journal = prepare(staging, staged).await?;
    staging.is_needed = true;
    let (server, output, run) = (&*staging.server, &staging.destination, &staging.folder);
    let renaming = async {
        marker::write(staging, Some(run), PutMode::Overwrite).await?;
        remove_success(server, output).await?;
        for (index, step) in journal.moves.iter().enumerate() {
            let (from, to, aside) = places(run, output, index, step);
            if exists(server, hdfs, &to).await? {
                rename(server, hdfs, &to, &aside).await?;
            } else {
                server.ask(&to.key, hdfs.mkdirs(&hdfs_path(&to.split().0), 0o755, true)).await?;
            }
            rename(server, hdfs, &from, &to).await?;
        }
        sign(server, output, &journal).await?;
        server.delete([journal_of(run).key.as_str()]).await
    };
    let outcome = renaming.await;
    if outcome.is_err() && undo_renames(staging, hdfs, run).await.is_err() {
        return outcome.map_err(|error| error.with_help(marker::RUN_AGAIN));
    }
    staging.is_needed = false;
    outcome.and(marker::remove(staging).await)
}

/// Where a move starts and ends, and where it puts what it replaces.
fn places(run: &Address, output: &Address, index: usize, step: &Move) -> (Address, Address, Address) {
    (run.join("new").join(&step.from), output.join(&step.to), run.join(&format!("replaced-{index}")))
}

/// On HDFS: takes back the moves of a run that did not finish them. The caller holds the turn.
pub async fn undo_renames(staging: &Staging, hdfs: &Client, run: &Address) -> Result<()> {
    let (server, output) = (&staging.server, &staging.destination);
    let Some(journal) = read_journal(server, run).await? else { return Ok(()) };
    for (index, step) in journal.moves.iter().enumerate() {
        let (from, to, aside) = places(run, output, index, step);
        if !exists(server, hdfs, &from).await? && exists(server, hdfs, &to).await? {
            rename(server, hdfs, &to, &from).await?;
        }
        if exists(server, hdfs, &aside).await? && !exists(server, hdfs, &to).await? {
            server.ask(&to.key, hdfs.mkdirs(&hdfs_path(&to.split().0), 0o755, true)).await?;
            rename(server, hdfs, &aside, &to).await?;
        }
    }
    sign(server, output, &Journal { moves: Vec::new(), ..journal }).await?;
    server.delete([journal_of(run).key.as_str()]).await
}

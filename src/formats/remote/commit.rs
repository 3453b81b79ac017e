//! Moves complete output from its hidden place to its destination.
//!
//! HDFS renames the old folder away and the new one in. S3 cannot rename, so there the files are
//! copied, and a marker in the destination keeps out both readers and other commits meanwhile.

use std::time::Duration;

use futures::future::{self, Either};
use futures::{StreamExt, TryStreamExt, stream};
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::marker::{self, MARKER};
use super::server::{Entry, Server};
use super::staging::{HEARTBEAT, Staging, data_files_of, file_receipt, folder_receipt, replaceable};
use super::{Address, append, upload};
use crate::error::Result;
use crate::formats::write::guard::contents::{self, DataFile};
use crate::formats::write::receipt;
use crate::syntax::tree::StoreMode;

pub const SUCCESS: &str = "_SUCCESS";

pub const COPIES_AT_ONCE: usize = 16;

pub async fn commit(staging: &mut Staging, files: usize) -> Result<()> {
    let (server, new) = (staging.server.clone(), staging.output().key);
    let one_file = staging.target.is_one_file();
    let staged =
        if one_file { server.entry(&new).await?.into_iter().collect() } else { server.list(&new).await? };
    if staged.len() != files {
        // A run that slept for long is taken for dead, and its files are cleared.
        return Err(server.failure(&new, "some of the uploaded files have gone; nothing was replaced"));
    }
    let is_append = staging.target.mode == StoreMode::Append;
    let new_files = data_files_of(&staging.output(), &staged);
    match &server.hdfs {
        Some(hdfs) => {
            if !one_file && !is_append {
                sign(&server, &staging.output(), &staged).await?;
            }
            let turn = take_turn(staging, hdfs).await?;
            let work = async {
                mend_renames(staging, hdfs).await?;
                if is_append {
                    append::rename_in(staging, hdfs, &staged).await
                } else {
                    replace(staging, hdfs, &new_files).await
                }
            };
            let outcome = keeping_fresh(&server, &turn, work).await;
            let _ = server.delete([turn.key.as_str()]).await;
            outcome?;
        }
        None if is_append => append::copy_in(staging, &staged).await?,
        None if one_file => copy_file(staging, &staged).await?,
        None => copy_folder(staging, &staged, &new_files).await?,
    }
    let destination = &staging.destination;
    if one_file && let Ok(Some(file)) = server.entry(&destination.key).await {
        // Without a state folder the output is still good; only replacing it needs `overwrite`.
        let _ = receipt::keep_for(destination.to_string().as_bytes(), &[file_receipt(&file)]);
    }
    // The place of a dead commit that this one took over is no longer needed.
    let _ = staging.clear_dead().await;
    Ok(())
}

async fn sign(server: &Server, folder: &Address, files: &[Entry]) -> Result<()> {
    server.touch(&folder.join(&folder_receipt(&folder.key, files)).key).await?;
    server.touch(&folder.join(SUCCESS).key).await
}

/// Makes the file that keeps other runs from renaming at the same time.
async fn take_turn(staging: &Staging, hdfs: &Client) -> Result<Address> {
    let (server, turn) = (&staging.server, staging.folder.split().0.join("turn"));
    loop {
        let request = async {
            match hdfs.create(&hdfs_path(&turn), WriteOptions::default()).await {
                Ok(mut file) => file.close().await.map(|()| true),
                Err(HdfsError::AlreadyExists(_)) => Ok(false),
                Err(HdfsError::RPCError(class, _)) if class.ends_with("AlreadyBeingCreatedException") => {
                    Ok(false)
                }
                Err(error) => Err(error),
            }
        };
        if server.ask(&turn.key, request).await? {
            return Ok(turn);
        }
        if let Some(taken) = server.entry(&turn.key).await?
            && staging.is_stale(&taken).await?
        {
            server.delete([turn.key.as_str()]).await?;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Renews a file while the work goes on, so that no other run takes this one for dead.
async fn keeping_fresh(
    server: &Server,
    file: &Address,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let mut work = std::pin::pin!(work);
    loop {
        match future::select(&mut work, std::pin::pin!(tokio::time::sleep(HEARTBEAT))).await {
            Either::Left((outcome, _)) => return outcome,
            Either::Right(_) => drop(server.touch(&file.key).await),
        }
    }
}

/// Undoes what other runs left half done. The caller holds the turn, so none of them is still at it.
async fn mend_renames(staging: &Staging, hdfs: &Client) -> Result<()> {
    for run in staging.other_runs().await? {
        append::undo_renames(staging, hdfs, &run).await?;
        release(staging, &run).await?;
    }
    if exists(&staging.server, hdfs, &staging.destination.join(MARKER)).await? {
        marker::remove(staging).await?;
    }
    Ok(())
}

async fn replace(staging: &mut Staging, hdfs: &Client, new_files: &[DataFile]) -> Result<()> {
    let (server, key) = (&*staging.server, &staging.destination.key);
    let [new, old, destination] =
        [&staging.output(), &staging.folder.join("old"), &staging.destination].map(hdfs_path);
    replaceable(&staging.target, server, &staging.destination, Some(new_files)).await?;
    let Some(existing) = status(server, hdfs, &staging.destination).await? else {
        return server.ask(key, hdfs.rename(&new, &destination, false)).await;
    };
    if existing.isdir != staging.target.is_one_file() {
        server.ask(key, hdfs.set_permission(&new, existing.permission.into())).await?;
    }
    if !existing.isdir && staging.target.is_one_file() {
        return server.ask(key, hdfs.rename(&new, &destination, true)).await;
    }
    staging.is_needed = true;
    server.ask(key, hdfs.rename(&destination, &old, false)).await?;
    let outcome = server.ask(key, hdfs.rename(&new, &destination, false)).await;
    staging.is_needed = outcome.is_err() && release(staging, &staging.folder).await.is_err();
    outcome
}

pub async fn rename(server: &Server, hdfs: &Client, from: &Address, to: &Address) -> Result<()> {
    server.ask(&to.key, hdfs.rename(&hdfs_path(from), &hdfs_path(to), false)).await
}

pub async fn exists(server: &Server, hdfs: &Client, address: &Address) -> Result<bool> {
    Ok(status(server, hdfs, address).await?.is_some())
}

pub fn hdfs_path(address: &Address) -> String {
    format!("/{}", address.key)
}

async fn status(
    server: &Server,
    hdfs: &Client,
    address: &Address,
) -> Result<Option<hdfs_native::client::FileStatus>> {
    let request = async {
        match hdfs.get_file_info(&hdfs_path(address)).await {
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    };
    server.ask(&address.key, request).await
}

/// Says whether the place of a run that is over can be deleted, once it has given back any old
/// output that it had set aside.
pub async fn release(staging: &Staging, run: &Address) -> Result<bool> {
    let (server, destination) = (&staging.server, &staging.destination);
    let Some(hdfs) = &server.hdfs else {
        let marker = marker::read(server, destination).await?;
        return Ok(
            marker.is_none_or(|marker| marker.holder != *run && marker.appending.as_ref() != Some(run))
        );
    };
    let exists = async |address: &Address| exists(server, hdfs, address).await;
    let old = run.join("old");
    if exists(&old).await? && exists(&run.join("new")).await? && !exists(destination).await? {
        rename(server, hdfs, &old, destination).await?;
    }
    // An unfinished `append` is undone by the next run that has the turn.
    Ok(!exists(&append::journal_of(run)).await?)
}

/// One object changes in one step, so it needs no marker.
async fn copy_file(staging: &Staging, staged: &[Entry]) -> Result<()> {
    let (server, key) = (&staging.server, &staging.destination.key);
    let old = replaceable(&staging.target, server, &staging.destination, None).await?;
    for file in staged {
        upload::copy(server, &file.key, key, file.bytes).await?;
    }
    server.delete(old.iter().map(|entry| entry.key.as_str()).filter(|old| old != key)).await
}

async fn copy_folder(staging: &mut Staging, staged: &[Entry], new_files: &[DataFile]) -> Result<()> {
    let (server, destination, new) = (&*staging.server, &staging.destination, staging.output());
    let marker = destination.join(MARKER);
    if marker::take(staging, new_files).await? {
        // Another run may have appended a folder just before the marker was taken.
        let old = server.list(&destination.key).await.map(|old| data_files_of(destination, &old));
        if let Err(error) = old.and_then(|old| contents::check_none_lost(&staging.target, &old, new_files)) {
            return marker::remove(staging).await.and(Err(error));
        }
    }
    staging.is_needed = true;
    let copying = async {
        // Delete `_SUCCESS` first and write it last, so that no reader takes a half-replaced folder for a finished one.
        let old = server.list(&destination.key).await?;
        server.delete([destination.join(SUCCESS).key.as_str()]).await?;
        let stale = old.iter().map(|entry| entry.key.as_str()).filter(|&key| key != marker.key);
        server.delete(stale).await?;
        if server.entry(&destination.key).await?.is_some() {
            server.delete([destination.key.as_str()]).await?;
        }
        let copy = async |file: &Entry| {
            upload::copy(server, &file.key, &destination.join(&file.key[new.key.len() + 1..]).key, file.bytes)
                .await
        };
        stream::iter(staged).map(copy).buffer_unordered(COPIES_AT_ONCE).try_collect::<()>().await?;
        marker::check_held(staging).await?;
        sign(server, destination, &server.list(&destination.key).await?).await?;
        marker::remove(staging).await
    };
    copying.await.map_err(|error| error.with_help(marker::whole_copy_help(&staging.folder)))?;
    staging.is_needed = false;
    Ok(())
}

//! Moves complete output from its hidden place to its destination.
//!
//! HDFS renames the old folder away and the new one in. S3 cannot rename, so there the files are
//! copied, and a marker in the destination keeps out both readers and other commits meanwhile.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hdfs_native::{Client, HdfsError, WriteOptions};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use super::server::{Entry, Server};
use super::staging::{Staging, file_receipt, folder_receipt, replaceable};
use super::{Address, upload};
use crate::error::{Error, Result};
use crate::io::write::receipt;

/// Holds the name of the run that is committing.
pub const MARKER: &str = "_COMMITTING";

const COPIES_AT_ONCE: usize = 16;

pub async fn commit(staging: &mut Staging, files: usize) -> Result<()> {
    let (server, new) = (staging.server.clone(), staging.output().key);
    let one_file = staging.target.is_one_file();
    let staged =
        if one_file { server.entry(&new).await?.into_iter().collect() } else { server.list(&new).await? };
    if staged.len() != files {
        // A run that slept for long is taken for dead, and its files are cleared.
        return Err(server.failure(&new, "some of the uploaded files have gone; nothing was replaced"));
    }
    match &server.hdfs {
        Some(hdfs) => {
            if !one_file {
                sign(&server, &staging.output(), &staged).await?;
            }
            let turn = take_turn(staging, hdfs).await?;
            let outcome = rename(staging, hdfs).await;
            let _ = server.delete([turn.key.as_str()]).await;
            outcome?;
        }
        None if one_file => copy_file(staging, &staged).await?,
        None => copy_folder(staging, &staged).await?,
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
    server.touch(&folder.join("_SUCCESS").key).await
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

async fn rename(staging: &mut Staging, hdfs: &Client) -> Result<()> {
    let (server, key) = (&*staging.server, &staging.destination.key);
    let [new, old, destination] =
        [&staging.output(), &staging.folder.join("old"), &staging.destination].map(hdfs_path);
    replaceable(&staging.target, server, &staging.destination).await?;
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

fn hdfs_path(address: &Address) -> String {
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
        let marker = read_marker(server, &destination.join(MARKER)).await?;
        return Ok(marker.is_none_or(|(owner, _)| owner != *run));
    };
    let exists = async |address: &Address| Ok::<_, Error>(status(server, hdfs, address).await?.is_some());
    let old = run.join("old");
    if exists(&old).await? && exists(&run.join("new")).await? && !exists(destination).await? {
        server.ask(&old.key, hdfs.rename(&hdfs_path(&old), &hdfs_path(destination), false)).await?;
    }
    Ok(true)
}

/// One object changes in one step, so it needs no marker.
async fn copy_file(staging: &Staging, staged: &[Entry]) -> Result<()> {
    let (server, key) = (&staging.server, &staging.destination.key);
    let old = replaceable(&staging.target, server, &staging.destination).await?;
    for file in staged {
        upload::copy(server, &file.key, key, file.bytes).await?;
    }
    server.delete(old.iter().map(|entry| entry.key.as_str()).filter(|old| old != key)).await
}

async fn copy_folder(staging: &mut Staging, staged: &[Entry]) -> Result<()> {
    let (server, destination, new) = (&*staging.server, &staging.destination, staging.output());
    let marker = destination.join(MARKER);
    take_marker(staging, &marker).await?;
    staging.is_needed = true;
    let copying = async {
        // The signs of wholeness go first and come back last.
        let old = server.list(&destination.key).await?;
        server.delete([destination.join("_SUCCESS").key.as_str()]).await?;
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
        if read_marker(server, &marker).await?.is_none_or(|(owner, _)| owner != staging.folder) {
            return Err(server.failure(&marker.key, "another run took over while this one was silent"));
        }
        sign(server, destination, &server.list(&destination.key).await?).await?;
        server.delete([marker.key.as_str()]).await
    };
    copying.await.map_err(|error| error.with_help(whole_copy_help(&staging.folder)))?;
    staging.is_needed = false;
    Ok(())
}

/// Waits for any live commit to end, and takes the place of a dead one.
async fn take_marker(staging: &Staging, marker: &Address) -> Result<()> {
    let (server, path) = (&staging.server, staging.server.path(&marker.key)?);
    loop {
        let mode = match read_marker(server, marker).await? {
            None => Some(PutMode::Create),
            // An earlier request arrived, though its answer did not.
            Some((owner, _)) if owner == staging.folder => return Ok(()),
            Some((owner, version)) => staging.is_dead(&owner).await?.then_some(PutMode::Update(version)),
        };
        if let Some(mode) = mode {
            replaceable(&staging.target, server, &staging.destination).await?;
            let request = async {
                let run = format!("1 {}", staging.folder.split().1);
                match server.store.put_opts(&path, run.into(), mode.into()).await {
                    Err(
                        object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. },
                    ) => Ok(false),
                    answer => answer.map(|_| true),
                }
            };
            if server.ask(&marker.key, request).await? {
                return Ok(());
            }
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// The place of the run that a marker names, after the marker's format version.
async fn read_marker(server: &Server, marker: &Address) -> Result<Option<(Address, UpdateVersion)>> {
    let path = server.path(&marker.key)?;
    let request = async {
        let answer = match server.store.get(&path).await {
            Err(object_store::Error::NotFound { .. }) => return Ok::<_, object_store::Error>(None),
            answer => answer?,
        };
        let version =
            UpdateVersion { e_tag: answer.meta.e_tag.clone(), version: answer.meta.version.clone() };
        let text = String::from_utf8_lossy(&answer.bytes().await?).into_owned();
        let run = text.split(' ').nth(1).unwrap_or_default();
        Ok(Some((super::staging::place(&marker.split().0, run), version)))
    };
    server.ask(&marker.key, request).await
}

/// The error for a `load` that meets a marker.
pub async fn unfinished(server: &Server, marker: &Address) -> Error {
    let error =
        Error::new(format!("{} is not whole: a run is replacing it, or died doing so", marker.split().0));
    match read_marker(server, marker).await {
        Ok(Some((owner, _))) => error.with_help(whole_copy_help(&owner)),
        _ => error.with_help("run the script again"),
    }
}

fn whole_copy_help(run: &Address) -> String {
    format!(
        "if the run that stores it is over, run it again; until then its whole output is in {}",
        run.join("new")
    )
}

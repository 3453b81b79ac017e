//! The file `_COMMITTING`, which says that a folder is being changed file by file.
//!
//! It keeps out readers, and on S3 other commits too. Its text is a format version and the name of
//! the run that holds it. For `append` the name of the run whose files are being put in place follows.
//! The two differ while one run finishes the work of another that died.

use std::time::Duration;

use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use super::server::Server;
use super::staging::{Staging, place, replaceable};
use super::{Address, append};
use crate::error::{Error, Result};
use crate::formats::write::guard::contents::DataFile;
use crate::syntax::tree::StoreMode;

pub const MARKER: &str = "_COMMITTING";

/// Runs are given by their staging folders.
pub struct Marker {
    pub holder: Address,
    pub appending: Option<Address>,
    version: UpdateVersion,
}

pub async fn read(server: &Server, folder: &Address) -> Result<Option<Marker>> {
    let key = folder.join(MARKER).key;
    let path = server.path(&key)?;
    let request = async {
        let answer = match server.store.get(&path).await {
            Err(object_store::Error::NotFound { .. }) => return Ok::<_, object_store::Error>(None),
            answer => answer?,
        };
        let version =
            UpdateVersion { e_tag: answer.meta.e_tag.clone(), version: answer.meta.version.clone() };
        let text = String::from_utf8_lossy(&answer.bytes().await?).into_owned();
        let mut runs = text.split(' ').skip(1).map(|run| place(folder, run));
        let holder = runs.next().unwrap_or_else(|| place(folder, ""));
        Ok(Some(Marker { holder, appending: runs.next(), version }))
    };
    server.ask(&key, request).await
}

/// False if another run was faster.
pub async fn write(staging: &Staging, appending: Option<&Address>, mode: PutMode) -> Result<bool> {
    let (server, key) = (&staging.server, staging.destination.join(MARKER).key);
    let runs: Vec<_> = [&staging.folder].into_iter().chain(appending).map(|run| run.split().1).collect();
    let path = server.path(&key)?;
    let request = async {
        match server.store.put_opts(&path, format!("1 {}", runs.join(" ")).into(), mode.into()).await {
            Err(object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. }) => {
                Ok(false)
            }
            answer => answer.map(|_| true),
        }
    };
    server.ask(&key, request).await
}

pub async fn remove(staging: &Staging) -> Result<()> {
    staging.server.delete([staging.destination.join(MARKER).key.as_str()]).await
}

/// Fails if this run was silent for so long that another has taken the marker.
pub async fn check_held(staging: &Staging) -> Result<()> {
    let (server, destination) = (&staging.server, &staging.destination);
    if read(server, destination).await?.is_none_or(|marker| marker.holder != staging.folder) {
        return Err(
            server.failure(&destination.join(MARKER).key, "another run took over while this one was silent")
        );
    }
    Ok(())
}

/// On S3: waits for any live commit to end, and takes the marker. Says whether the folder is whole,
/// which it is not after a run that died while it replaced the folder.
pub async fn take(staging: &Staging, new: &[DataFile]) -> Result<bool> {
    let (server, destination) = (&staging.server, &staging.destination);
    let is_append = staging.target.mode == StoreMode::Append;
    let mut is_whole = true;
    loop {
        let mode = match read(server, destination).await? {
            None => PutMode::Create,
            Some(marker) => {
                // This run holds it if an earlier request arrived, though its answer did not.
                let is_held = marker.holder == staging.folder;
                if !is_held && !staging.is_dead(&marker.holder).await? {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    continue;
                }
                let mode = PutMode::Update(marker.version);
                match marker.appending {
                    Some(dead) if dead != staging.folder => {
                        if write(staging, Some(&dead), mode).await? {
                            append::mend_copies(staging, &dead).await?;
                        }
                        continue;
                    }
                    _ if is_held => return Ok(is_whole),
                    _ if is_append => return Err(unfinished(server, destination).await),
                    _ => mode,
                }
            }
        };
        is_whole = mode == PutMode::Create;
        if !is_append {
            replaceable(&staging.target, server, destination, Some(new)).await?;
        }
        if write(staging, is_append.then_some(&staging.folder), mode).await? {
            return Ok(is_whole);
        }
    }
}

/// The error for a `load` that meets a marker in this folder.
pub async fn unfinished(server: &Server, folder: &Address) -> Error {
    let error = Error::new(format!("{folder} is not whole: a run is changing it, or died doing so"));
    match read(server, folder).await {
        Ok(Some(Marker { appending: Some(_), .. })) => error.with_help(RUN_AGAIN),
        Ok(Some(marker)) => error.with_help(whole_copy_help(&marker.holder)),
        _ => error.with_help("run the script again"),
    }
}

pub const RUN_AGAIN: &str =
    "if the run that appends to it is over, run it again; that mends the folder first";

pub fn whole_copy_help(run: &Address) -> String {
    format!(
        "if the run that stores it is over, run it again; until then its whole output is in {}",
        run.join("new")
    )
}

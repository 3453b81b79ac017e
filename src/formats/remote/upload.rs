//! Sends local files to a server, large ones in parts.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{MultipartUpload, ObjectStoreExt};

use super::Address;
use super::server::Server;
use crate::error::{Error, Result};
use crate::formats::write::receipt::walk;

/// S3 takes up to 10,000 parts, each of at least 5 MiB.
const PART_BYTES: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;
const FILES_AT_ONCE: usize = 8;
const PARTS_AT_ONCE: usize = 3;

/// Copies a file, or all files below a folder. Each appears only when it is complete.
pub fn upload(local: &Path, to: &Address, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<()> {
    let server = Server::of(to)?;
    let files = walk(local).map_err(unreadable)?.into_iter().filter(|(_, metadata)| metadata.is_file());
    let send = async |(path, metadata): (std::path::PathBuf, std::fs::Metadata)| {
        let steps = path.strip_prefix(local).unwrap_or(&path).iter();
        let address = steps.fold(to.clone(), |folder, step| folder.join(&step.to_string_lossy()));
        let mut file = File::open(&path).map_err(unreadable)?;
        let part_bytes = PART_BYTES.max(metadata.len().div_ceil(MAX_PARTS));
        let next_part = || {
            if is_cancelled() {
                return Err(Error::cancelled());
            }
            let mut part = Vec::with_capacity(part_bytes.min(metadata.len()) as usize);
            file.by_ref().take(part_bytes).read_to_end(&mut part).map_err(unreadable)?;
            Ok(part)
        };
        send_file(&server, &address.key, metadata.len(), next_part).await
    };
    server.runtime.block_on(stream::iter(files).map(send).buffer_unordered(FILES_AT_ONCE).try_collect())
}

async fn send_file(
    server: &Server,
    key: &str,
    bytes: u64,
    mut next_part: impl FnMut() -> Result<Vec<u8>>,
) -> Result<()> {
    if bytes <= PART_BYTES {
        return server.ask(key, server.store.put(&server.path(key)?, next_part()?.into())).await.map(drop);
    }
    let parts =
        stream::repeat_with(next_part).try_take_while(|part| std::future::ready(Ok(!part.is_empty())));
    send_parts(server, key, parts.map_ok(Into::into)).await
}

pub async fn send_parts(
    server: &Server,
    key: &str,
    parts: impl futures::Stream<Item = Result<object_store::PutPayload>>,
) -> Result<()> {
    let mut upload = server.ask(key, server.store.put_multipart(&server.path(key)?)).await?;
    let sending = async {
        let (mut parts, mut under_way) = (std::pin::pin!(parts), FuturesUnordered::new());
        while let Some(part) = parts.try_next().await? {
            under_way.push(server.ask(key, upload.put_part(part)));
            if under_way.len() == PARTS_AT_ONCE {
                under_way.try_next().await?;
            }
        }
        under_way.try_collect::<()>().await?;
        server.ask(key, upload.complete()).await.map(drop)
    };
    let outcome = sending.await;
    if outcome.is_err() {
        // S3 would otherwise keep the parts, unseen but paid for.
        let _ = server.ask_for(super::staging::TIDYING, key, upload.abort()).await;
    }
    outcome
}

/// Copies a file within one server. S3 does that itself only up to 5 GiB.
pub async fn copy(server: &Server, from: &str, to: &str, bytes: u64) -> Result<()> {
    let (source, destination) = (server.path(from)?, server.path(to)?);
    if bytes <= 5 << 30 {
        let patience = super::server::PATIENCE + std::time::Duration::from_secs(bytes >> 22);
        return server.ask_for(patience, to, server.store.copy(&source, &destination)).await;
    }
    let part_bytes = PART_BYTES.max(bytes.div_ceil(MAX_PARTS));
    let fetch =
        |start: u64| server.ask(from, server.store.get_range(&source, start..bytes.min(start + part_bytes)));
    let parts = stream::iter((0..bytes).step_by(part_bytes as usize)).then(fetch);
    send_parts(server, to, parts.map_ok(Into::into)).await
}

fn unreadable(error: std::io::Error) -> Error {
    Error::new(format!("cannot read the local copy of the output: {error}"))
}

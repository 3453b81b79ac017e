//! Sends files to a server, and copies files on it. A large file goes in several chunks.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutPayload};

use super::client::{CLEANUP_TIMEOUT, Entry, RemotePath, TIMEOUT};
use crate::error::{Error, Result};
use crate::storage::file::File;
use crate::storage::tree::{FileKind, FileTree, Metadata};

/// S3 takes a file in up to 10,000 chunks, each of at least 5 MiB.
const CHUNK_BYTES: u64 = 8 << 20;
const MAX_CHUNKS: u64 = 10_000;
/// S3 can copy a file by itself only up to this size.
const MAX_COPIED_BYTES: u64 = 5 << 30;
const UPLOADS_AT_ONCE: usize = 8;
const CHUNKS_AT_ONCE: usize = 3;
pub const COPIES_AT_ONCE: usize = 16;

/// Uploads a file, or all the files below a folder. Each appears only when it is complete.
pub fn upload(
    tree: &dyn FileTree,
    local: &Path,
    destination: &RemotePath,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<()> {
    let read_error =
        |error: io::Error| Error::new(format!("cannot read the local copy of the output: {error}"));
    let upload_file = async |(path, metadata): (PathBuf, Metadata)| {
        let names = path.strip_prefix(local).unwrap_or(&path).iter();
        let to = names.fold(destination.clone(), |folder, name| folder.join(&name.to_string_lossy()));
        let file = File::of_handle(tree.open_for_reading(&path).map_err(read_error)?, None);
        let read_chunk = async |range: Range<u64>| {
            if is_cancelled() {
                return Err(Error::cancelled());
            }
            let mut chunk = vec![0; (range.end - range.start) as usize];
            file.range(range).read_exact(&mut chunk).map_err(read_error)?;
            Ok(PutPayload::from(chunk))
        };
        let bytes = metadata.version.bytes;
        if bytes > CHUNK_BYTES {
            return send_chunks(&to, chunk_ranges(bytes).then(&read_chunk)).await;
        }
        let contents = read_chunk(0..bytes).await?;
        to.within(TIMEOUT, to.client.store.put(&to.store_path()?, contents)).await.map(drop)
    };
    let mut files = tree.list_recursively(local).map_err(read_error)?;
    files.retain(|(_, metadata)| metadata.kind == FileKind::File);
    destination.block_on(stream::iter(files).map(upload_file).buffer_unordered(UPLOADS_AT_ONCE).try_collect())
}

fn chunk_ranges(bytes: u64) -> impl Stream<Item = Range<u64>> {
    let size = CHUNK_BYTES.max(bytes.div_ceil(MAX_CHUNKS));
    stream::iter((0..bytes).step_by(size as usize).map(move |start| start..bytes.min(start + size)))
}

async fn send_chunks(to: &RemotePath, chunks: impl Stream<Item = Result<PutPayload>>) -> Result<()> {
    let mut upload = to.within(TIMEOUT, to.client.store.put_multipart(&to.store_path()?)).await?;
    let send = async {
        let mut chunks = std::pin::pin!(chunks);
        let mut running = FuturesUnordered::new();
        while let Some(chunk) = chunks.try_next().await? {
            running.push(to.within(TIMEOUT, upload.put_part(chunk)));
            if running.len() == CHUNKS_AT_ONCE {
                running.try_next().await?;
            }
        }
        running.try_collect::<()>().await?;
        to.within(TIMEOUT, upload.complete()).await.map(drop)
    };
    let outcome = send.await;
    if outcome.is_err() {
        // Otherwise S3 would keep the chunks. No listing shows them, but the user pays for them.
        let _ = to.within(CLEANUP_TIMEOUT, upload.abort()).await;
    }
    outcome
}

/// The copy of one file within a server.
pub struct FileCopy {
    from: RemotePath,
    to: RemotePath,
    bytes: u64,
}

/// The copies that take `files`, which are at or below `from`, to the same places at `to`.
pub fn plan_copies(from: &RemotePath, to: &RemotePath, files: &[Entry]) -> Vec<FileCopy> {
    let plan =
        |file: &Entry| FileCopy { from: from.join(&file.name), to: to.join(&file.name), bytes: file.bytes };
    files.iter().map(plan).collect()
}

pub fn copy_all(copies: &[FileCopy]) -> Result<()> {
    let Some(first) = copies.first() else { return Ok(()) };
    first.to.block_on(stream::iter(copies).map(copy).buffer_unordered(COPIES_AT_ONCE).try_collect())
}

async fn copy(FileCopy { from, to, bytes }: &FileCopy) -> Result<()> {
    let store = &to.client.store;
    let source = from.store_path()?;
    if *bytes <= MAX_COPIED_BYTES {
        // The server gets one more second for every 4 MiB.
        let limit = TIMEOUT + Duration::from_secs(bytes >> 22);
        return to.within(limit, store.copy(&source, &to.store_path()?)).await;
    }
    let chunks = chunk_ranges(*bytes).then(|range| from.within(TIMEOUT, store.get_range(&source, range)));
    send_chunks(to, chunks.map_ok(PutPayload::from)).await
}

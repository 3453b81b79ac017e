//! Reads a remote file. The many small reads that suit a disk become the few large requests that suit a network.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use bytes::Bytes;
use object_store::Error::{NotFound, Precondition};
use object_store::GetOptions;

use super::client::RemotePath;
use crate::error::Result;
use crate::storage::file::{File, ReadRange};
use crate::storage::status::RemoteVersion;
use crate::threads::lock;

/// The size of a request at a new position, such as for a header or for the end of a line.
const FIRST_REQUEST_BYTES: usize = 64 << 10;
/// The size of a request that starts where the last one ended.
const NEXT_REQUEST_BYTES: usize = 8 << 20;
/// The S3 client retries by itself, but the HDFS client tries each replica only once.
const HDFS_RETRY_MILLISECONDS: [u64; 3] = [100, 1000, 3000];

struct RemoteFile {
    path: RemotePath,
    version: RemoteVersion,
    /// The offset of the latest request, and its answer.
    latest: Mutex<(u64, Bytes)>,
}

pub fn open(path: RemotePath, version: RemoteVersion) -> File {
    File(Arc::new(RemoteFile { path, version, latest: Mutex::default() }))
}

impl ReadRange for RemoteFile {
    fn read_range(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize> {
        let (mut offset, mut bytes) = lock(&self.latest).clone();
        let latest_end = offset + bytes.len() as u64;
        if !(offset..latest_end).contains(&range.start) {
            let continues = latest_end > 0 && range.start == latest_end;
            let length = buffer.len().max(if continues { NEXT_REQUEST_BYTES } else { FIRST_REQUEST_BYTES });
            offset = range.start;
            let end = offset.saturating_add(length as u64).min(range.end).min(self.version.bytes);
            if offset >= end {
                return Ok(0);
            }
            let answer = self.fetch_with_retries(offset..end).map_err(io::Error::other)?;
            bytes = answer.ok_or_else(|| io::Error::other(self.path.changed_error()))?;
            *lock(&self.latest) = (offset, bytes.clone());
        }
        io::Read::read(&mut &bytes[(range.start - offset) as usize..], buffer)
    }
}

impl RemoteFile {
    fn fetch_with_retries(&self, range: Range<u64>) -> Result<Option<Bytes>> {
        if self.path.client.hdfs.is_some() {
            for pause in HDFS_RETRY_MILLISECONDS {
                match self.fetch(range.clone()) {
                    Err(_) => thread::sleep(Duration::from_millis(pause)),
                    answer => return answer,
                }
            }
        }
        self.fetch(range)
    }

    /// Gives `None` if the file is no longer the one that was found.
    fn fetch(&self, range: Range<u64>) -> Result<Option<Bytes>> {
        let client = &self.path.client;
        let etag = &self.version.etag;
        let path = self.path.store_path()?;
        let options = GetOptions { if_match: etag.clone(), range: Some(range.into()), ..Default::default() };
        let bytes = self.path.request(async {
            match client.store.get_opts(&path, options).await {
                Err(Precondition { .. } | NotFound { .. }) => Ok(None),
                answer => answer?.bytes().await.map(Some),
            }
        })?;
        // The HDFS client compares the tag before it opens the file, so the file can change in between.
        if client.hdfs.is_some() && self.path.file()?.is_none_or(|now| now.etag != *etag) {
            return Ok(None);
        }
        Ok(bytes)
    }
}

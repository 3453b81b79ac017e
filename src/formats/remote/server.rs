//! One connection per bucket or name node, and the calls that the rest of this module is made of.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hdfs_native_object_store::HdfsObjectStore;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use tokio::runtime::Runtime;

use super::{Address, Scheme, s3};
use crate::data::lock;
use crate::error::{Error, Result};

/// How long a server may stay silent. Shorter failures are retried within this time.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The clients are asynchronous, and the engine's threads wait for them here.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().thread_name("remote").enable_all().build());

type Servers = HashMap<(Scheme, String), Arc<Server>>;

#[derive(Debug)]
pub struct Server {
    pub store: Box<dyn ObjectStore>,
    /// For what only HDFS has: real folders, which can be renamed.
    pub hdfs: Option<hdfs_native::Client>,
    pub runtime: &'static Runtime,
    root: Address,
}

/// A file in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    pub bytes: u64,
    /// Changes whenever the file does.
    pub tag: Option<String>,
    /// In seconds, by the server's clock.
    pub written: i64,
}

impl From<ObjectMeta> for Entry {
    fn from(meta: ObjectMeta) -> Self {
        Self {
            key: meta.location.into(),
            bytes: meta.size,
            tag: meta.e_tag,
            written: meta.last_modified.timestamp(),
        }
    }
}

impl Server {
    pub fn of(address: &Address) -> Result<Arc<Self>> {
        static SERVERS: LazyLock<Mutex<Servers>> = LazyLock::new(Mutex::default);
        let mut servers = lock(&SERVERS);
        let name = (address.scheme, address.host.clone());
        if let Some(server) = servers.get(&name) {
            return Ok(server.clone());
        }
        let server = Arc::new(Self::connect(address.with_key(""))?);
        servers.insert(name, server.clone());
        Ok(server)
    }

    fn connect(root: Address) -> Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|error| failure(&root, error))?;
        let _inside = runtime.enter();
        if root.scheme == Scheme::S3 {
            return Ok(Self { store: Box::new(s3::connect(&root)?), hdfs: None, runtime, root });
        }
        let mut builder = hdfs_native::ClientBuilder::new().with_io_runtime(runtime.handle().clone());
        if !root.host.is_empty() {
            builder = builder.with_url(format!("hdfs://{}", root.host));
        }
        let client = builder.build().map_err(|error| failure(&root, error))?;
        Ok(Self { store: Box::new(HdfsObjectStore::new(client.clone())), hdfs: Some(client), runtime, root })
    }

    pub fn path(&self, key: &str) -> Result<Path> {
        Path::parse(key).map_err(|error| self.failure(key, error))
    }

    pub fn failure(&self, key: &str, cause: impl ToString) -> Error {
        failure(&self.root.with_key(key), cause)
    }

    /// Awaits one request about `key`.
    pub async fn ask<T, E: ToString>(
        &self,
        key: &str,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.ask_for(PATIENCE, key, request).await
    }

    pub async fn ask_for<T, E: ToString>(
        &self,
        patience: Duration,
        key: &str,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        match tokio::time::timeout(patience, request).await {
            Ok(answer) => answer.map_err(|error| self.failure(key, error)),
            Err(_) => Err(self.failure(key, format!("no answer for {} seconds", patience.as_secs()))),
        }
    }

    /// The file with just this key, if there is one.
    pub async fn entry(&self, key: &str) -> Result<Option<Entry>> {
        if key.is_empty() {
            return Ok(None);
        }
        let path = self.path(key)?;
        let request = async {
            match self.store.head(&path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|meta| Some(meta.into())),
            }
        };
        self.ask(key, request).await
    }

    /// Every file below a folder, by name. The clients fetch a page at a time.
    pub async fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let mut pages = self.store.list(Some(&self.path(folder)?));
        let mut entries: Vec<Entry> = Vec::new();
        while let Some(meta) = self.ask(folder, pages.try_next()).await? {
            entries.push(meta.into());
        }
        entries.sort_by(|left, right| left.key.split('/').cmp(right.key.split('/')));
        // Some S3 tools mark a folder with an empty object of its name.
        let is_mark = |index: usize| {
            let Entry { key, bytes, .. } = &entries[index];
            let next = entries.get(index + 1).and_then(|next| next.key.strip_prefix(key.as_str()));
            key == folder || *bytes == 0 && next.is_some_and(|rest| rest.starts_with('/'))
        };
        Ok((0..entries.len()).filter(|&index| !is_mark(index)).map(|index| entries[index].clone()).collect())
    }

    /// Writes an empty file, or renews its time.
    pub async fn touch(&self, key: &str) -> Result<()> {
        let Some(hdfs) = &self.hdfs else {
            return self.ask(key, self.store.put(&self.path(key)?, PutPayload::new())).await.map(drop);
        };
        // In one step, so that a run's folder is never seen without its heartbeat.
        let options = hdfs_native::WriteOptions::default().overwrite(true);
        self.ask(key, async { hdfs.create(&format!("/{key}"), options).await?.close().await }).await
    }

    pub async fn delete<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let paths = keys.into_iter().map(|key| self.path(key)).collect::<Result<Vec<_>>>()?;
        let Some(first) = paths.first().cloned() else { return Ok(()) };
        let mut deletions = self.store.delete_stream(stream::iter(paths).map(Ok).boxed());
        while self.ask(first.as_ref(), deletions.try_next()).await?.is_some() {}
        Ok(())
    }

    /// Deletes a folder with all that it holds.
    pub async fn delete_folder(&self, folder: &str) -> Result<()> {
        match &self.hdfs {
            Some(hdfs) => self.ask(folder, hdfs.delete(&format!("/{folder}"), true)).await.map(drop),
            None => self.delete(self.list(folder).await?.iter().map(|entry| entry.key.as_str())).await,
        }
    }
}

/// The part of a [listing](Server::list) that is the file with this key, or lies in the folder with it.
pub fn below<'a>(entries: &'a [Entry], key: &str) -> &'a [Entry] {
    let start = entries.partition_point(|entry| entry.key.split('/').lt(key.split('/')));
    let is_inside = |entry: &Entry| {
        entry.key.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    &entries[start..][..entries[start..].partition_point(is_inside)]
}

/// Every error of a client passes through here, where secrets are taken out.
pub fn failure(address: &Address, cause: impl ToString) -> Error {
    let cause = cause.to_string();
    let (cause, help) = match address.scheme {
        Scheme::S3 => (
            s3::without_secrets(&cause),
            "check that the server is up, the bucket exists, and AWS_REGION, AWS_ENDPOINT_URL and the keys are right",
        ),
        // What follows the first line is a Java stack trace.
        Scheme::Hdfs => (
            cause.lines().next().unwrap_or_default().replace("Generic HdfsObjectStore error: ", ""),
            "check that the name node and the data nodes are up, and that HADOOP_USER_NAME may use this path",
        ),
    };
    Error::new(format!("a request for {address} failed: {cause}")).with_help(help)
}

//! The staging folder on a server, in which uploaded output waits for its commit.
//!
//! ```text
//! .mrflow-staging-NAME/RUN/
//!     alive    the heartbeat, which is needed because a server has no locks that end with a process
//!     new      the output
//!     journal  for `append`, the moves that have been started
//!     old      on HDFS, the old output, between the two renames
//! ```

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use futures::channel::oneshot;
use object_store::ObjectStoreExt;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::client::{CLEANUP_TIMEOUT, Entry, RemotePath};
use super::guard;
use super::marker::staging_folder_of;
use crate::error::Result;
use crate::storage::file_system::FileSystem;
use crate::storage::output::destination::{DataFiles, Output};
use crate::storage::tree::STAGED_OUTPUT;

const ALIVE: &str = "alive";
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
/// A run counts as dead when its heartbeat is older than this.
const MAX_SILENT_SECONDS: i64 = 60;

/// The staging folder of this run. Dropping this value removes the folder.
pub struct Staging {
    pub local: Arc<dyn FileSystem>,
    pub output: Arc<Output>,
    pub destination: RemotePath,
    pub folder: RemotePath,
    /// This is set while the destination cannot be repaired without this folder.
    pub is_needed: Cell<bool>,
    heartbeat: Option<Heartbeat>,
}

impl Staging {
    pub fn create(local: Arc<dyn FileSystem>, output: Arc<Output>, destination: RemotePath) -> Result<Self> {
        let run = RandomState::new().hash_one(std::process::id());
        let folder = staging_folder_of(&destination, &format!("{run:016x}"));
        folder.block_on(folder.join(ALIVE).touch())?;
        let heartbeat = Some(Heartbeat::start(folder.join(ALIVE)));
        Ok(Self { local, output, destination, folder, is_needed: false.into(), heartbeat })
    }

    pub fn new_output(&self) -> RemotePath {
        self.folder.join(STAGED_OUTPUT)
    }

    pub fn check_replaceable(&self, new: Option<&DataFiles>) -> Result<Vec<Entry>> {
        guard::check_replaceable(self.local.tree(), &self.output, &self.destination, new)
    }

    /// Whether the heartbeat in another staging folder has stopped.
    pub fn is_dead(&self, run: &RemotePath) -> Result<bool> {
        run.join(ALIVE).file()?.map_or(Ok(true), |heartbeat| self.is_too_old(&heartbeat))
    }

    /// A heartbeat is compared with that of this run, because only the server's clock can be trusted.
    pub fn is_too_old(&self, heartbeat: &Entry) -> Result<bool> {
        let own = self.folder.join(ALIVE).file()?;
        Ok(own.is_some_and(|own| own.modified - heartbeat.modified > MAX_SILENT_SECONDS))
    }

    /// The staging folders of the other runs, alive or dead, that have the same destination.
    pub fn other_runs(&self) -> Result<Vec<RemotePath>> {
        let parent = self.folder.parent();
        let children =
            parent.request(parent.client.store.list_with_delimiter(Some(&parent.store_path()?)))?;
        let runs = children.common_prefixes.iter().map(|run| parent.with_key(run.as_ref()));
        Ok(runs.filter(|run| *run != self.folder).collect())
    }

    fn clean_up(&self) -> Result<()> {
        // Without the heartbeat, the next run need not wait to be sure that this one is over.
        let alive = self.folder.join(ALIVE);
        alive.block_on(alive.within(CLEANUP_TIMEOUT, alive.client.store.delete(&alive.store_path()?)))?;
        if !self.is_needed.get() {
            self.folder.delete_folder()?;
        }
        // HDFS keeps empty folders. This request fails if another run is using the folder.
        if let Some(hdfs) = &self.folder.client.hdfs {
            self.folder.request(hdfs.delete(&self.folder.parent().hdfs_path(), false))?;
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.heartbeat = None;
        let _ = self.clean_up();
    }
}

/// Renews a file every few seconds until this value is dropped. That shows other runs that this one is alive.
pub struct Heartbeat {
    file: RemotePath,
    /// Dropping this tells the task to stop.
    stop: Option<oneshot::Sender<()>>,
    task: JoinHandle<()>,
}

impl Heartbeat {
    pub fn start(file: RemotePath) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let renewed = file.clone();
        let task = file.client.runtime.spawn(async move {
            while timeout(HEARTBEAT_INTERVAL, &mut stopped).await.is_err() {
                let _ = renewed.touch().await;
            }
        });
        Self { file, stop: Some(stop), task }
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.stop = None;
        // A request that is still running could make the file again after it was deleted.
        let _ = self.file.block_on(self.file.within(CLEANUP_TIMEOUT, &mut self.task));
        self.task.abort();
    }
}

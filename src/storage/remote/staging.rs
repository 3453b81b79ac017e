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
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::oneshot;
use object_store::ObjectStoreExt;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::client::{CLEANUP_TIMEOUT, Entry, RemotePath};
use super::{guard, hdfs_commit, s3_commit, upload};
use crate::error::Result;
use crate::storage::file_system::{CommitProtocol, FileSystem};
use crate::storage::output::destination::{DataFiles, Output};
use crate::storage::output::record;
use crate::storage::tree::{FileTree, STAGED_OUTPUT, StagingFolder};

const ALIVE: &str = "alive";
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
/// A run counts as dead when its heartbeat is older than this.
const MAX_SILENT_SECONDS: i64 = 60;

/// Commits output by uploading it from a temporary folder on this computer.
pub struct UploadProtocol {
    temporary: Box<dyn StagingFolder>,
    staging: Staging,
}

impl UploadProtocol {
    /// Makes the staging folder, and cleans up after runs that died beside the destination.
    pub fn set_up(local: Arc<dyn FileSystem>, output: Arc<Output>, destination: RemotePath) -> Result<Self> {
        let run = RandomState::new().hash_one(std::process::id());
        let folder = staging_folder_of(&destination, &format!("{run:016x}"));
        folder.block_on(folder.join(ALIVE).touch())?;
        let heartbeat = Some(Heartbeat::start(folder.join(ALIVE)));
        let staging = Staging { local, output, destination, folder, is_needed: false.into(), heartbeat };
        staging.remove_dead_runs()?;
        // Removing a dead run may have put old output back.
        staging.check_replaceable(None)?;
        let tree = staging.local.tree();
        let temporary = tree.create_staging_folder(&tree.temporary_folder().join("upload"));
        Ok(Self {
            temporary: temporary.map_err(|error| staging.output.destination.write_error(error))?,
            staging,
        })
    }
}

impl CommitProtocol for UploadProtocol {
    fn staging_folder(&self) -> &Path {
        self.temporary.path()
    }

    fn commit(
        self: Box<Self>,
        tree: &dyn FileTree,
        file_count: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<()> {
        let staging = &self.staging;
        let is_one_file = staging.output.destination.is_one_file;
        let new = staging.new_output();
        upload::upload(tree, &self.temporary.path().join(STAGED_OUTPUT), &new, is_cancelled)?;
        let uploaded = if is_one_file { new.file()?.into_iter().collect() } else { new.list()? };
        if uploaded.len() != file_count {
            // If this run was paused for long, another run took it for dead and removed its files.
            return Err(new.error("some of the uploaded files have gone; nothing was replaced"));
        }
        match &new.client.hdfs {
            Some(hdfs) => hdfs_commit::commit(hdfs, staging, &uploaded)?,
            None => s3_commit::commit(staging, &uploaded)?,
        }
        if is_one_file && let Ok(Some(file)) = staging.destination.file() {
            // Without its record the output is still good, but replacing it will need `overwrite`.
            let address = staging.destination.address.to_string();
            let _ = record::save_file_records(tree, address.as_bytes(), &[guard::file_record(&file)]);
        }
        // If this run took over from a dead one, that run's staging folder is no longer needed.
        let _ = staging.remove_dead_runs();
        Ok(())
    }
}

/// The staging folder of this run. Dropping this value removes the folder.
pub struct Staging {
    local: Arc<dyn FileSystem>,
    pub output: Arc<Output>,
    pub destination: RemotePath,
    pub folder: RemotePath,
    /// This is set while the destination cannot be repaired without this folder.
    pub is_needed: Cell<bool>,
    heartbeat: Option<Heartbeat>,
}

pub fn staging_folder_of(destination: &RemotePath, run: &str) -> RemotePath {
    destination.parent().join(&format!(".mrflow-staging-{}/{run}", destination.address.name()))
}

impl Staging {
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
        Ok(runs.filter(|run| run.address != self.folder.address).collect())
    }

    fn remove_dead_runs(&self) -> Result<()> {
        for run in self.other_runs()? {
            if !self.is_dead(&run)? {
                continue;
            }
            let is_needed = match &run.client.hdfs {
                Some(hdfs) => hdfs_commit::recover(hdfs, &self.destination, &run)?,
                None => s3_commit::is_needed(&self.destination, &run)?,
            };
            if !is_needed {
                // The folder may belong to another user.
                let _ = run.delete_folder();
            }
        }
        Ok(())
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

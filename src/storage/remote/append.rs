//! The steps of `append` that are the same on S3 and HDFS.
//!
//! The moves are first written to a journal in the staging folder, and the marker keeps readers out until all
//! of them are made. If the run dies, the next run that commits uses the journal to repair the output.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use serde::{Deserialize, Serialize};

use super::client::{Entry, RemotePath, entries_at, names};
use super::guard::{data_files, folder_author, folder_record};
use super::marker::MARKER;
use super::staging::Staging;
use super::upload::COPIES_AT_ONCE;
use crate::error::Result;
use crate::storage::output::destination::{DataFile, SUCCESS};
use crate::storage::output::parts;
use crate::storage::output::record::{Author, is_record};
use crate::storage::tree::Move;

pub const JOURNAL: &str = "journal";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub moves: Vec<Move>,
    /// Whether all of the output was mrflow's own before.
    is_own: bool,
}

impl Journal {
    /// Checks the output as it is now, and writes the journal. No other run may be committing.
    pub fn create(staging: &Staging, uploaded: &[Entry]) -> Result<Self> {
        let destination = &staging.output.destination;
        let entries = staging.destination.list()?;
        let old = data_files(&staging.destination, &entries);
        let new = data_files(&staging.new_output(), uploaded);
        parts::check_can_append(&staging.output, &old, Some(&new))?;
        let is_own = is_own_or_empty(&entries);
        let moves = parts::plan_moves(destination, &old.files, &new.files)?;
        for planned in &moves {
            if planned.is_folder && !is_own && !is_own_or_empty(&entries_at(&entries, &planned.to)) {
                return Err(parts::not_own_folder(destination, &planned.to));
            }
        }
        let journal = Self { moves, is_own };
        let file = staging.folder.join(JOURNAL);
        let text = serde_json::to_vec(&journal).map_err(|error| file.error(error))?;
        file.request(file.client.store.put(&file.store_path()?, text.into()))?;
        Ok(journal)
    }

    /// The journal in a staging folder, if it has one.
    pub fn read(run: &RemotePath) -> Result<Option<Self>> {
        let file = run.join(JOURNAL);
        let Some((text, _)) = file.read_text()? else { return Ok(None) };
        serde_json::from_str(&text).map_err(|error| file.error(error))
    }

    /// Writes the output records, and then `_SUCCESS`. Each `name=value` folder gets a record of its own.
    /// A later `append` may then replace that folder, whatever has happened to the other folders.
    pub fn mark_complete(&self, output: &RemotePath) -> Result<()> {
        let entries = output.list()?;
        let own_files = if self.is_own { data_files(output, &entries).files } else { Vec::new() };
        let mut folders: BTreeSet<_> = own_files.iter().map(DataFile::folder).collect();
        folders.extend(self.moves.iter().filter(|planned| planned.is_folder).map(|planned| &*planned.to));
        folders.remove("");
        let mut records = Vec::new();
        for folder in folders {
            let files = entries_at(&entries, folder);
            if folder_author(&files) == Author::Unknown {
                records.push(output.join(folder).join(&folder_record(&files)));
            }
        }
        if self.is_own {
            output.delete(names(&entries).filter(|name| is_record(name)))?;
            records.push(output.join(&folder_record(&entries)));
        }
        let writes = stream::iter(&records).map(RemotePath::touch).buffer_unordered(COPIES_AT_ONCE);
        output.block_on(writes.try_collect::<()>())?;
        output.block_on(output.join(SUCCESS).touch())
    }
}

fn is_own_or_empty(entries: &[Entry]) -> bool {
    names(entries).all(|name| name == SUCCESS || name == MARKER) || folder_author(entries) == Author::Mrflow
}

/// Delete `_SUCCESS` first and write it last, so that no reader takes a half-changed folder for a finished one.
pub fn delete_success(output: &RemotePath) -> Result<()> {
    if output.join(SUCCESS).file()?.is_some() { output.delete([SUCCESS]) } else { Ok(()) }
}

//! Knows the files that mrflow stored itself. Every row of such a file is data, whatever it looks like.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use hashbrown::HashMap;

use super::Input;
use super::storage::real_path;
use crate::data::lock;
use crate::error::Result;
use crate::formats::Format;
use crate::formats::write::receipt::{Author, author};

#[derive(Debug, Default)]
pub struct Outputs {
    /// For the paths that were looked at, whether they are unchanged output. A folder is walked only once.
    known: Mutex<HashMap<PathBuf, bool>>,
    /// Set in a cluster's task, whose machine lacks the records of what was stored: the answer for each file.
    pub given: OnceLock<Vec<bool>>,
}

impl Input {
    /// The files of an input share these answers, which the first of them keeps.
    pub(super) fn outputs(&self) -> &Outputs {
        &self.sources[0].learned.outputs
    }

    /// Refuses a table whose header is in doubt, unless it is mrflow's own.
    pub(super) fn check_headers(&self) -> Result<()> {
        if !matches!(self.format, Format::Csv | Format::Tsv) {
            return Ok(());
        }
        for (file, source) in self.sources.iter().enumerate() {
            let table = source.shape(self.format, &self.options)?.table.as_ref();
            if let Some(error) = table.and_then(|table| table.header_doubt.as_ref())
                && !self.is_own_output(file)
            {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    /// This looks at the disk, so it is asked only about a file with a doubtful row.
    pub(super) fn is_own_output(&self, file: usize) -> bool {
        if let Some(given) = self.outputs().given.get() {
            return given.get(file) == Some(&true);
        }
        let source = &self.sources[file];
        if source.is_pipe() {
            return false;
        }
        let Ok(path) = real_path(&source.entry.path) else { return false };
        let is_level =
            |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        let folder = path.ancestors().skip(1).find(|folder| !is_level(folder));
        // A `name=value` folder may have a record of its own.
        let mut known = lock(&self.outputs().known);
        folder.into_iter().chain(path.parent()).chain([&*path]).any(|path| {
            *known
                .entry(path.into())
                .or_insert_with(|| author(path).is_ok_and(|author| author == Author::Mrflow))
        })
    }
}

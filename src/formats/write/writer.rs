//! The life of one output: the checks before the run, the writing, and the commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Encoded, Files, Staging, Target, guard};
use crate::error::{Result, Span};
use crate::formats::read::Input;
use crate::formats::{Host, remote};
use crate::syntax::tree::StoreMode;

impl Target {
    /// Refuses a path that overlaps an input, or that holds something mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>], _host: &Host) -> Result<()> {
        let check = || match &self.address {
            _ if self.mode == StoreMode::Append && self.is_one_file() => Err(guard::not_a_folder(self)),
            Some(address) => {
                guard::check_remote_overlap(self, address, inputs)?;
                remote::check_replaceable(self, address)
            }
            None => {
                let real = self.real_path()?;
                guard::check_overlap(self, &real, inputs)?;
                guard::check_replaceable(self, &real, None)
            }
        };
        check().map_err(|error| error.at(self.span))
    }

    /// Starts writing, out of sight.
    pub fn begin(self: &Arc<Self>, _host: &Host) -> Result<Writer> {
        let upload = self.address.as_ref().map(|address| remote::Staging::begin(self, address));
        let upload = upload.transpose().map_err(|error| error.at(self.span))?;
        let staging = if upload.is_some() { Staging::temporary(self)? } else { Staging::begin(self)? };
        let files = Files::new(self, &staging.output(), &staging.scratch())?;
        Ok(Writer { files, staging, upload, span: self.span })
    }

    pub(super) fn real_path(&self) -> Result<PathBuf> {
        guard::real_path(Path::new(&self.path)).map_err(|error| self.failure(error))
    }
}

/// Output in the making. Dropping it removes all that it wrote.
pub struct Writer {
    // Dropped first, because Windows cannot remove a folder with open files in it.
    files: Files,
    staging: Staging,
    /// For remote output, where the files go once they are complete.
    upload: Option<remote::Staging>,
    span: Span,
}

impl Writer {
    /// Appends rows; calls come in row order, from any thread.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        self.files.write(encoded)
    }

    /// Puts the output in place, and says how many files it has.
    pub fn commit(self) -> Result<usize> {
        self.commit_unless(&|| false)
    }

    /// As [`Writer::commit`], but gives up, with the old output intact, if the run is cancelled
    /// while Parquet is being encoded or files are being uploaded.
    pub fn commit_unless(self, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<usize> {
        let count = self.files.finish(is_cancelled)?;
        match self.upload {
            None => self.staging.commit()?,
            Some(upload) => remote::upload(&self.staging.output(), &upload.output(), is_cancelled)
                .and_then(|()| upload.commit(count))
                .map_err(|error| error.at(self.span))?,
        }
        Ok(count)
    }
}

//! Everything that the binder asks about the world outside the script.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::data::Value;
use crate::error::{Kind, Result, Stop};
use crate::formats::{Host, Input, InputReader, Location, ReadEvent, Request, Segment};
use crate::storage::{Access, check_in_sandbox, paths};

/// Answers the binder's questions about inputs and outputs. A catalog that only knows the fields of some
/// inputs, as an editor's may, needs only [`Catalog::describe`].
pub trait Catalog: Send + Sync {
    /// The files and fields of a `load`. With `all_keys`, JSON is scanned for all its keys.
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input>;

    /// Whether the files are still as they were when the input was described.
    fn is_current(&self, _input: &Input) -> bool {
        true
    }

    /// Shows `visit` the value of one field in each row, until it breaks or about `max_bytes` have been read.
    /// Returns whether `visit` saw every row.
    fn scan_field(
        &self,
        _input: &Arc<Input>,
        _field: usize,
        _max_bytes: u64,
        _visit: Visitor,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Whether a `load` of this path or pattern could read what is stored at `stored`.
    fn may_read(&self, pattern: &str, stored: &str) -> bool {
        pattern == stored
    }

    /// Fails if a script may not load from this path, or may not store to it.
    fn check_access(&self, _path: &str, _access: Access) -> Result<()> {
        Ok(())
    }

    /// Whether `stream` may start programs.
    fn allows_programs(&self) -> bool {
        true
    }
}

/// Is shown values one by one, and says when it has seen enough.
pub type Visitor<'a> = &'a mut dyn FnMut(&Value) -> ControlFlow<()>;

/// The catalog that answers by looking at the files of a host.
pub struct FileCatalog {
    pub host: Host,
    /// If this is set, `stream` and every path outside this folder are refused.
    pub sandbox: Option<PathBuf>,
}

impl Catalog for FileCatalog {
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input> {
        Input::open(location, all_keys, &self.host)
    }

    fn is_current(&self, input: &Input) -> bool {
        input.is_unchanged(&self.host)
    }

    /// An error in the input only ends the scan. The run will report it.
    fn scan_field(&self, input: &Arc<Input>, field: usize, max_bytes: u64, visit: Visitor) -> Result<bool> {
        // A pipe may have no end.
        const MAX_PIPE_BYTES: u64 = 4 << 20;
        let split_size = 1 << 20;
        let request = Request {
            wanted: (0..input.column_count()).map(|column| column == field).collect(),
            files: vec![true; input.files.len()],
            split_size,
            pack_files: true,
            number: 0,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut receive = |event| {
            let ReadEvent::Rows(batch) = event else { return Ok(()) };
            for row in 0..batch.row_count {
                if visit(&batch.columns[field].value(row)).is_break() {
                    return Err(Stop::Enough);
                }
            }
            Ok(())
        };
        for (count, split) in
            (0..).zip(InputReader::before_run(input, &self.host)?.splits_as_they_arrive(request))
        {
            self.host.check_cancelled()?;
            // The splits of a pipe have the sizes in which its bytes arrive, so their number means nothing.
            let is_within_limit = match split.as_ref().map(|split| &split.segments[..]) {
                Ok([Segment { file, range: Some(range), text: Some(_), .. }])
                    if input.files[*file].is_pipe() =>
                {
                    range.end <= max_bytes.min(MAX_PIPE_BYTES)
                }
                _ => count < max_bytes / split_size,
            };
            match split.map_err(Stop::Failed).and_then(|split| split.read(&mut receive)) {
                Ok(()) if is_within_limit => {}
                Err(Stop::Failed(error)) if error.kind == Kind::Cancelled => return Err(error),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn may_read(&self, pattern: &str, stored: &str) -> bool {
        paths::may_read(self.host.files.tree(), pattern, Path::new(stored))
    }

    fn check_access(&self, path: &str, access: Access) -> Result<()> {
        match &self.sandbox {
            Some(folder) => check_in_sandbox(self.host.files.tree(), folder, path, access),
            None => Ok(()),
        }
    }

    fn allows_programs(&self) -> bool {
        self.sandbox.is_none()
    }
}

//! The first step of `store`: it turns rows into bytes for their parts. Many threads do this at once.

use super::column_types::Statistics;
use super::compression::{Compression, MIN_COMPRESSED_BYTES, compress};
use super::target::Target;
use super::write::{FormatWriter, route, spool};
use crate::data::{Batch, Column};
use crate::error::Result;
use crate::storage::Part;

pub struct Encoder {
    pub(super) target: Target,
    pub(super) writer: Box<dyn FormatWriter>,
    /// Whether the rows are only spooled now, because the format needs a second pass.
    pub(super) spools_rows: bool,
}

/// Rows that are ready to be written.
pub struct Encoded {
    pub(super) parts: Vec<(Part, EncodedRows)>,
    pub(super) statistics: Statistics,
}

/// Some rows of one part.
pub struct EncodedRows {
    pub bytes: Vec<u8>,
    pub is_compressed: bool,
}

impl Encoded {
    /// The size of the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|(_, rows)| size_of::<(Part, EncodedRows)>() + rows.bytes.capacity()).sum()
    }
}

impl Target {
    pub fn encoder(&self) -> Result<Encoder> {
        let writer = self.writer()?;
        let spools_rows = writer.needs_second_pass();
        Ok(Encoder { target: self.clone(), writer, spools_rows })
    }
}

impl Encoder {
    /// Encodes rows, on any thread. `rows` has the target's fields, and `labels` suits its layout.
    pub fn encode(&self, rows: &Batch, labels: &[Column]) -> Result<Encoded> {
        let parts = self.encode_parts(rows, labels).map_err(|error| {
            // The parts are not in row order, and the error to report is that of the earliest row.
            self.writer.encode(rows).err().unwrap_or(error).at(self.target.destination.span)
        })?;
        let mut statistics = Statistics::default();
        if self.spools_rows {
            statistics = Statistics::of(&self.target.output.fields, &self.target.output.hints, rows);
        }
        Ok(Encoded { parts, statistics })
    }

    fn encode_parts(&self, rows: &Batch, labels: &[Column]) -> Result<Vec<(Part, EncodedRows)>> {
        let mut parts = Vec::new();
        for (part, rows) in route(&self.target.destination.layout, rows, labels)? {
            let encoded = if self.spools_rows {
                EncodedRows { bytes: spool::encode(&rows), is_compressed: false }
            } else {
                self.encode_in_format(&rows)?
            };
            parts.push((part, encoded));
        }
        Ok(parts)
    }

    /// Encodes rows in the format, and compresses the bytes if there are enough of them.
    pub(super) fn encode_in_format(&self, rows: &Batch) -> Result<EncodedRows> {
        let mut bytes = self.writer.encode(rows)?;
        let compression = self.target.compression;
        let is_compressed = compression != Compression::None && bytes.len() >= MIN_COMPRESSED_BYTES;
        if is_compressed {
            bytes =
                compress(&bytes, compression).map_err(|error| self.target.destination.write_error(error))?;
        }
        Ok(EncodedRows { bytes, is_compressed })
    }
}

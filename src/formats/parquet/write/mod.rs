//! Writes Parquet. A column has one type, and the type that holds every value is known only after the last row.
//! So the rows are spooled first, and the files are written in a second pass.

mod bounds;
mod checksum;
mod choose_type;
mod chunk;
mod dictionary;
mod file;
pub(super) mod leaf;
mod row_groups;
mod runs;
pub(super) mod schema;

use self::chunk::PageCompression;
use self::schema::Schema;
use crate::data::Batch;
use crate::error::Result;
use crate::formats::column_types::Statistics;
use crate::formats::compression::Compression;
use crate::formats::location::FormatOption;
use crate::formats::read::Input;
use crate::formats::write::{FormatWriter, Mismatch, OutputFields, SecondPass, spool};
use crate::wording::quote;

pub struct ParquetWriter {
    output: OutputFields,
    compression: PageCompression,
}

impl ParquetWriter {
    pub fn new(output: OutputFields) -> Self {
        Self { output, compression: PageCompression::Snappy }
    }
}

impl FormatWriter for ParquetWriter {
    /// The only option is `compression`.
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        if option.text()? != "snappy" {
            self.compression = match Compression::of_option(option.text()?)? {
                Compression::Gzip => PageCompression::Gzip,
                Compression::Zstd => PageCompression::Zstd,
                _ => PageCompression::None,
            };
        }
        Ok(())
    }

    fn has_own_compression(&self) -> bool {
        true
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        Ok(spool::encode(rows, spool::RowsSize::of(rows)))
    }

    fn needs_second_pass(&self) -> bool {
        true
    }

    fn second_pass(&self, statistics: &Statistics, existing: Option<&Input>) -> Result<SecondPass<'_>> {
        let schema = Schema::new(&self.output, statistics, existing)?;
        Ok(SecondPass::WriteFiles(Box::new(move |parts| file::write_files(&schema, self.compression, parts))))
    }

    fn keeps_existing_types(&self) -> bool {
        true
    }

    /// The new parts have the types of the existing parts, unless the folder was empty when the run began.
    fn append_mismatch(&self, name: &str, existing: &Input, new: Option<&Input>) -> Option<Mismatch> {
        if existing.own_fields() == new?.own_fields() {
            return None;
        }
        let reason = format!("{} was written during this run, with other columns or types", quote(name));
        Some(Mismatch { reason, help: "run the script again" })
    }
}

//! Writes Parquet. A column has one type, and the type that holds every value is known only after the last row.
//! So the rows are spooled first, and the files are written in a second pass.

mod checksum;
mod choose_type;
mod file;
mod leaf;
mod schema;

use parquet::basic::Compression as PageCodec;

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
    codec: PageCodec,
}

impl ParquetWriter {
    pub fn new(output: OutputFields) -> Self {
        Self { output, codec: PageCodec::SNAPPY }
    }
}

impl FormatWriter for ParquetWriter {
    /// The only option is `compression`.
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        if option.text()? != "snappy" {
            self.codec = match Compression::of_option(option.text()?)? {
                Compression::Gzip => PageCodec::GZIP(Default::default()),
                Compression::Zstd => PageCodec::ZSTD(Default::default()),
                _ => PageCodec::UNCOMPRESSED,
            };
        }
        Ok(())
    }

    fn has_own_compression(&self) -> bool {
        true
    }

    fn encode(&self, rows: &Batch) -> Result<Vec<u8>> {
        Ok(spool::encode(rows))
    }

    fn needs_second_pass(&self) -> bool {
        true
    }

    fn second_pass(&self, statistics: &Statistics, existing: Option<&Input>) -> Result<SecondPass<'_>> {
        let schema = Schema::new(&self.output, statistics, existing)?;
        Ok(SecondPass::WriteFile(Box::new(move |spooled, output, host| {
            file::write_file(&schema, self.codec, spooled, output, host).map_err(file::to_io_error)
        })))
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

//! Turns spooled rows into a Parquet file.

use std::io::{self, BufRead, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression as PageCodec;
use parquet::column::writer::{ColumnCloseResult, get_column_writer};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::checksum::ChecksumWriter;
use super::leaf::write_leaf;
use super::schema::Schema;
use crate::data::{Batch, Column};
use crate::formats::host::Host;
use crate::formats::parquet::styles::styles_metadata;
use crate::formats::write::spool;

const MAX_GROUP_ROWS: usize = 1 << 17;
const MAX_GROUP_BYTES: usize = 32 << 20;

/// Takes the cause out of an error again, so that a full disk is still recognised as one.
pub fn to_io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        _ => io::Error::other(error),
    }
}

pub fn write_file(
    schema: &Schema,
    codec: PageCodec,
    spooled: &mut dyn BufRead,
    output: impl Write + Send,
    host: &Host,
) -> Result<()> {
    let properties = WriterProperties::builder().set_compression(codec).build();
    let mut writer = SerializedFileWriter::new(output, schema.root.clone(), Arc::new(properties))?;
    let columns = writer.schema_descr().columns().iter().zip(&schema.leaves);
    let styles = columns.filter_map(|(column, leaf)| Some((column.path().parts(), leaf.style.as_ref()?)));
    writer.append_key_value_metadata(styles_metadata(styles));

    // Only the values decide where a group ends, so the file does not depend on the sizes of the batches.
    let mut group = Vec::new();
    let mut rows = 0;
    let mut bytes = 0;
    while let Some(batch) = spool::read(spooled)? {
        host.check_cancelled().map_err(io::Error::other)?;
        let mut start = 0;
        for row in 0..batch.row_count {
            rows += 1;
            bytes += batch.columns.iter().map(|column| cell_bytes(column, row)).sum::<usize>();
            if rows == MAX_GROUP_ROWS || bytes >= MAX_GROUP_BYTES {
                group.push(batch.slice(start..row + 1));
                write_group(&mut writer, schema, &std::mem::take(&mut group), host)?;
                start = row + 1;
                rows = 0;
                bytes = 0;
            }
        }
        group.push(batch.slice(start..batch.row_count));
    }
    if rows > 0 {
        write_group(&mut writer, schema, &group, host)?;
    }
    writer.close().map(drop)
}

/// The rough size of a cell. It is the same whichever form the column has.
fn cell_bytes(column: &Column, row: usize) -> usize {
    8 + match column {
        Column::Text(texts) => texts.slices[row].length as usize,
        Column::Number(_) | Column::Float(_) | Column::Bool(_) => 0,
        _ => {
            let value = column.value(row);
            value.as_text().map_or_else(|| value.bytes() - size_of_val(&value), str::len)
        }
    }
}

/// Encodes the columns of a row group in parallel, and writes them.
fn write_group(
    writer: &mut SerializedFileWriter<impl Write + Send>,
    schema: &Schema,
    batches: &[Batch],
    host: &Host,
) -> Result<()> {
    let columns = writer.schema_descr().columns();
    let properties = writer.properties();
    let encode = |leaf: usize| -> Result<(Bytes, ColumnCloseResult)> {
        let mut bytes = Vec::new();
        let pages = Box::new(ChecksumWriter(&mut bytes));
        let mut column = get_column_writer(columns[leaf].clone(), properties.clone(), pages);
        write_leaf(&mut column, &schema.leaves[leaf], batches)?;
        let summary = column.close()?;
        Ok((bytes.into(), summary))
    };
    let chunks = host.threads.map(0..columns.len(), encode);
    let mut group = writer.next_row_group()?;
    // If several columns have an error, that of the first is reported, whichever thread was faster.
    for chunk in chunks {
        let (bytes, summary) = chunk?;
        group.append_column(&bytes, summary)?;
    }
    group.close().map(drop)
}

//! Parquet. A column there has one type, and which will hold every value is known only after the last row.
//! So rows are first spooled while a survey watches them go by, and the real files are written at the end.

mod checksum;
mod schema;
mod shred;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression as Codec;
use parquet::column::writer::{ColumnCloseResult, get_column_writer};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;

use self::checksum::ChecksumWriter;
pub use self::schema::{Columns, Schema};
use super::pack::pack;
use super::{AutoStyle, Target, spool};
use crate::data::{Batch, Column};
use crate::formats::Compression;

const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 32 << 20;

/// Turns spooled rows into a Parquet file.
pub fn write(
    target: &Target,
    schema: &Schema,
    spooled: impl Read,
    file: &File,
    is_cancelled: &dyn Fn() -> bool,
) -> io::Result<()> {
    let output = Packing { file, compression: target.style.compression };
    write_groups(target, schema, BufReader::new(spooled), output, is_cancelled).map_err(|error| match error {
        // A full disk should still be recognised as one.
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        _ => io::Error::other(error),
    })
}

fn write_groups(
    target: &Target,
    schema: &Schema,
    mut spooled: impl BufRead,
    output: Packing,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<(), ParquetError> {
    let codec = match target.style.page_compression {
        None => Codec::SNAPPY,
        Some(Compression::Gzip) => Codec::GZIP(Default::default()),
        Some(Compression::Zstd) => Codec::ZSTD(Default::default()),
        Some(_) => Codec::UNCOMPRESSED,
    };
    let properties = WriterProperties::builder().set_compression(codec);
    let mut writer = SerializedFileWriter::new(output, schema.root.clone(), Arc::new(properties.build()))?;
    let styles = writer.schema_descr().columns().iter().zip(&schema.leaves);
    let styles: Vec<_> =
        styles.filter_map(|(column, leaf)| Some((column.path().parts(), leaf.style.as_ref()?))).collect();
    writer.append_key_value_metadata(KeyValue::new(
        AutoStyle::KEY.into(),
        serde_json::json!(styles).to_string(),
    ));

    // Groups end at rows that the values alone decide, so the bytes do not depend on the batches.
    let (mut group, mut rows, mut bytes) = (Vec::new(), 0, 0);
    while let Some(batch) = spool::read(&mut spooled)? {
        if is_cancelled() {
            return Err(ParquetError::General("cancelled".into()));
        }
        let mut start = 0;
        for row in 0..batch.rows {
            rows += 1;
            bytes += batch.columns.iter().map(|column| weight(column, row)).sum::<usize>();
            if rows == GROUP_ROWS || bytes >= GROUP_BYTES {
                group.push(batch.slice(start..row + 1));
                write_group(&mut writer, schema, &std::mem::take(&mut group))?;
                (start, rows, bytes) = (row + 1, 0, 0);
            }
        }
        group.push(batch.slice(start..batch.rows));
    }
    if rows > 0 {
        write_group(&mut writer, schema, &group)?;
    }
    writer.close().map(drop)
}

/// Roughly a cell's size, whichever form its column has.
fn weight(column: &Column, row: usize) -> usize {
    8 + match column {
        Column::Text(texts) => texts.slices[row].length as usize,
        Column::Number(_) | Column::Float(_) | Column::Bool(_) => 0,
        _ => {
            let value = column.value(row);
            value.as_text().map_or_else(|| value.bytes() - size_of_val(&value), str::len)
        }
    }
}

/// Encodes the columns of a row group side by side.
fn write_group(
    writer: &mut SerializedFileWriter<Packing>,
    schema: &Schema,
    batches: &[Batch],
) -> Result<(), ParquetError> {
    let (columns, properties) = (writer.schema_descr().columns(), writer.properties());
    let encode = |(leaf, column): (_, &ColumnDescPtr)| -> Result<(Bytes, ColumnCloseResult), ParquetError> {
        let mut bytes = Vec::new();
        let pages = Box::new(ChecksumWriter(&mut bytes));
        let mut column = get_column_writer(column.clone(), properties.clone(), pages);
        shred::write_leaf(&mut column, leaf, batches)?;
        let closed = column.close()?;
        Ok((bytes.into(), closed))
    };
    let chunks: Vec<_> = schema.leaves.par_iter().zip(columns).map(encode).collect();
    let mut group = writer.next_row_group()?;
    // Of several errors, that of the first column is reported, whichever thread was faster.
    for chunk in chunks {
        let (bytes, closed) = chunk?;
        group.append_column(&bytes, closed)?;
    }
    group.close().map(drop)
}

/// Compresses the file from outside, if its name ends in `.gz` or the like.
struct Packing<'a> {
    file: &'a File,
    compression: Compression,
}

impl Write for Packing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.compression {
            Compression::None => self.file.write(bytes),
            compression => self.file.write_all(&pack(bytes, compression)?).map(|()| bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Reads the rows of one row group.

use std::sync::Arc;

use parquet::column::reader::get_column_reader;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::fields::convert_column;
use super::footer::{Footer, SeekableFile, catch_panic};
use super::leaf::{BadRow, LeafReader, damaged};
use super::schema::{Node, NodeKind};
use crate::data::{BATCH_ROWS, Column};
use crate::error::{Result, Stop};
use crate::formats::read::{ExtraColumn, OpenFile, ReadEvent, RowReceiver, find_column};

pub struct RowGroup<'a> {
    pub file: &'a Arc<SeekableFile>,
    pub footer: &'a Footer,
    pub metadata: &'a RowGroupMetaData,
    /// The number of rows in the earlier groups.
    pub rows_before: i64,
}

impl<'a> RowGroup<'a> {
    pub fn read(&self, fills_missing: bool, receiver: &mut RowReceiver) -> Result<(), Stop> {
        let file = receiver.file;
        let rows = catch_panic(file, || self.row_count())?;
        let mut readers = Vec::new();
        for field in 0..file.input().own_fields().len() {
            if receiver.request.wanted[field]
                && let Some(column) = find_column(file, field, fills_missing)?
            {
                readers.push(catch_panic(file, || self.field_reader(field, column))?);
            }
        }
        for start in (0..rows).step_by(BATCH_ROWS) {
            let mut count = BATCH_ROWS.min(rows - start);
            let (mut columns, bad_row) = read_columns(file, &mut readers, count)?;
            // The rows before a bad row are still passed on.
            if let Some(bad_row) = &bad_row {
                count = count.min(bad_row.row);
                let kept: Vec<_> = (0..count as u32).collect();
                columns = columns.iter().map(|column| column.gather(&kept)).collect();
            }
            let rows_before = self.rows_before.saturating_add(start as i64);
            if count > 0 {
                // Parquet has no lines. A row's offset is its number from 0, and its line is its number from 1.
                let batch = receiver.batch(columns, count, |extra| {
                    let first = match extra {
                        ExtraColumn::Offset => rows_before,
                        ExtraColumn::LineNumber => rows_before + 1,
                        _ => receiver.first_origin() + rows_before + 1,
                    };
                    (first..first + count as i64).collect()
                });
                (receiver.receive)(ReadEvent::Rows(batch))?;
            }
            if let Some(BadRow { error, .. }) = bad_row {
                let place = file.place((rows_before + count as i64 + 1) as u64);
                let help = error.help.clone().unwrap_or("leave the column out, with `map` or `drop`".into());
                return Err(error.in_data(place).with_help(help).into());
            }
        }
        Ok(())
    }

    fn row_count(&self) -> Result<usize> {
        let rows = self.metadata.num_rows();
        if rows < 0 || self.metadata.columns().iter().any(|chunk| chunk.num_values() < rows) {
            return Err(damaged("its counts of rows disagree"));
        }
        Ok(rows as usize)
    }

    fn field_reader(&self, field: usize, column: usize) -> Result<FieldReader<'a>> {
        let node = &self.footer.nodes[column];
        let chunks = &self.metadata.columns()[self.footer.first_leaves[column]..];
        let rows = self.metadata.num_rows() as usize;
        let mut leaves = Vec::new();
        for ((column_type, style), chunk) in node.leaf_types().into_iter().zip(chunks) {
            let pages = SerializedPageReader::new(self.file.clone(), chunk, rows, None).map_err(damaged)?;
            leaves.push(LeafReader {
                reader: get_column_reader(chunk.column_descr_ptr(), Box::new(pages)),
                column: column_type,
                style,
                max_definition: chunk.column_descr().max_def_level(),
            });
        }
        Ok(FieldReader { field, node, leaves })
    }
}

/// Reads the next rows of all fields. It also returns the first of those rows that cannot be used.
fn read_columns(
    file: OpenFile,
    readers: &mut [FieldReader],
    rows: usize,
) -> Result<(Vec<Column>, Option<BadRow>)> {
    let fields = file.input().own_fields();
    let mut columns = vec![Column::NULL; fields.len()];
    let mut bad_rows = Vec::new();
    for reader in readers {
        let (name, ty) = &fields[reader.field];
        let (column, unreadable) = catch_panic(file, || reader.read(rows))?;
        let (column, inconvertible) = convert_column(column, rows, &reader.node.ty(), ty);
        columns[reader.field] = column;
        for BadRow { row, error } in unreadable.into_iter().chain(inconvertible) {
            bad_rows.push(BadRow { row, error: error.within(format!("column `{name}`")) });
        }
    }
    Ok((columns, bad_rows.into_iter().min_by_key(|bad| bad.row)))
}

/// Reads one field of a row group.
struct FieldReader<'a> {
    field: usize,
    node: &'a Node,
    leaves: Vec<LeafReader<'a>>,
}

impl FieldReader<'_> {
    /// Reads the next rows. It also returns the first of them that cannot be used.
    fn read(&mut self, rows: usize) -> Result<(Column, Option<BadRow>)> {
        let mut leaves: Vec<_> = self.leaves.iter_mut().map(|leaf| leaf.read(rows)).collect::<Result<_>>()?;
        let bad_row = leaves.iter_mut().filter_map(|leaf| leaf.bad_row.take()).min_by_key(|bad| bad.row);
        if let (NodeKind::Leaf(..), [leaf]) = (&self.node.kind, &leaves[..]) {
            return Ok((leaf.values.clone(), bad_row));
        }
        let values: Option<Vec<_>> = (0..rows).map(|_| self.node.next_value(&mut leaves)).collect();
        let values = values.ok_or_else(|| damaged("the parts of a nested column disagree"))?;
        Ok((Column::from_values(values), bad_row))
    }
}

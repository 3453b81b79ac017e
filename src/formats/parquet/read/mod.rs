//! Reads Parquet. Only the columns that the script uses are fetched, and only the pages that it needs of them.
//!
//! A file has row groups. A row group has a chunk for each leaf of the schema, and a chunk is a list of pages.

mod batch_size;
mod bounds;
mod chunk;
pub(super) mod convert;
mod cutter;
mod field_reader;
mod fields;
mod footer;
mod leaf;
mod nested;
mod page;
mod page_source;
pub(super) mod plain;
mod row_group;
mod runs;
mod schema;
mod spilled;

use self::cutter::RowGroupCutter;
use self::footer::Footer;
use self::row_group::RowGroup;
use crate::error::{Result, Stop};
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FormatReader, OpenFile, OpenInput, ReadTask, Request, Schema, SegmentCutter, check_missing_option,
};

#[derive(Default)]
pub struct ParquetReader {
    /// Whether the script says that a column which a file lacks is null.
    fills_missing: bool,
}

impl FormatReader for ParquetReader {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        if option.name == "missing" {
            check_missing_option(option)?;
            self.fills_missing = true;
        }
        Ok(())
    }

    fn read_schema(&self, input: &OpenInput, _all_keys: bool) -> Result<Schema> {
        fields::read_schema(input)
    }

    fn work_bytes(&self, file: OpenFile) -> u64 {
        Footer::work_bytes(file).unwrap_or(0).max(file.estimated_bytes())
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn SegmentCutter>> {
        Ok(Box::new(RowGroupCutter::new(Footer::of(file)?, request)))
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        task.for_each_segment(|segment, mut receiver| {
            let file = receiver.file;
            let footer = Footer::of(file)?;
            let seekable = footer.open(file)?;
            let rows = segment.range.clone().unwrap_or(0..footer.row_count());
            for group in footer.groups_with(&rows) {
                let all = footer.rows_of_group(group);
                let start = rows.start.max(all.start) - all.start;
                let end = rows.end.min(all.end) - all.start;
                RowGroup::new(file, &footer, &seekable, group, receiver.request, self.fills_missing)?
                    .read(start as usize..end as usize, &mut receiver)?;
            }
            Ok(())
        })
    }

    /// An origin holds the number of its row.
    fn line_of_origin(&self, _file: OpenFile, position_in_file: u64) -> Result<u64> {
        Ok(position_in_file)
    }
}

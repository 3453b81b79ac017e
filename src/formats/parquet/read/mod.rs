//! Reads Parquet. A segment is some row groups, and only the columns that the script uses are fetched.

mod fields;
mod footer;
mod leaf;
mod row_group;
mod schema;

use std::sync::Arc;

use self::footer::Footer;
use self::row_group::RowGroup;
use crate::error::{Result, Stop};
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FormatReader, OpenFile, OpenInput, ReadTask, Request, Schema, Segment, SegmentCutter,
    check_missing_option,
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

    fn cutter(&self, _file: OpenFile, _request: &Request) -> Result<Box<dyn SegmentCutter>> {
        Ok(Box::new(RowGroupCutter { next_group: 0 }))
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        task.for_each_segment(|segment, mut receiver| {
            let footer = Footer::of(receiver.file)?;
            let file = Arc::new(footer.open(receiver.file)?);
            let wanted_groups = segment.range.clone().unwrap_or(0..u64::MAX);
            let mut rows_before = 0i64;
            for (metadata, index) in footer.row_groups().iter().zip(0..wanted_groups.end) {
                if index >= wanted_groups.start {
                    RowGroup { file: &file, footer, metadata, rows_before }
                        .read(self.fills_missing, &mut receiver)?;
                }
                rows_before = rows_before.saturating_add(metadata.num_rows());
            }
            Ok(())
        })
    }

    /// An origin holds the number of its row.
    fn line_of_origin(&self, _file: OpenFile, position_in_file: u64) -> Result<u64> {
        Ok(position_in_file)
    }
}

struct RowGroupCutter {
    next_group: usize,
}

impl SegmentCutter for RowGroupCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        let groups = Footer::of(file)?.row_groups();
        let first = self.next_group;
        let mut bytes = 0;
        while self.next_group < groups.len() && bytes < size {
            bytes += groups[self.next_group].compressed_size().unsigned_abs();
            self.next_group += 1;
        }
        let is_last = self.next_group == groups.len();
        // For the progress bar, each group stands for an equal share of the file.
        let share = file.info.bytes() / groups.len().max(1) as u64;
        let range = first as u64..self.next_group as u64;
        let end_bytes = if is_last { file.info.bytes() } else { share * range.end };
        let bytes_on_disk = end_bytes - share * range.start;
        Ok(Segment { range: Some(range), is_last, ..Segment::entire_file(file.index, bytes_on_disk) })
    }
}

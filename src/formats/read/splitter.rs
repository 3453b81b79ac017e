//! Cuts an input into splits. Small files share a split, and a large file is cut into several.

use super::file::OpenInput;
use super::reader::{FormatReader, SegmentCutter};
use super::request::{Request, Segment};
use crate::error::Result;

/// Opening a file takes about as long as reading this many bytes.
const OPENING_COST_BYTES: u64 = 4096;

#[derive(Default)]
pub struct InputSplitter {
    /// Whether a file that can be read only from its start stays in one split, as it does in Hadoop.
    /// Otherwise it is decompressed here, and its segments carry the text.
    keeps_streams_together: bool,
    /// The index of the current file.
    file: usize,
    /// This is set while the current file is partly cut.
    cutter: Option<Box<dyn SegmentCutter>>,
}

impl InputSplitter {
    /// Makes splits that are sent to other processes.
    pub fn for_workers() -> Self {
        Self { keeps_streams_together: true, ..Self::default() }
    }

    /// The segments of the next split. There are no more splits after an error.
    pub fn next(
        &mut self,
        input: &OpenInput,
        reader: &dyn FormatReader,
        request: &Request,
    ) -> Option<Result<Vec<Segment>>> {
        let file_count = input.description.files.len();
        let mut segments = Vec::new();
        let mut size = 0;
        while self.file < file_count {
            if request.files[self.file] {
                let file = input.file(self.file);
                let bytes = reader.work_bytes(file);
                let is_large = bytes > request.split_size || file.info.is_pipe();
                if is_large && segments.is_empty() {
                    let segment = self.cut_large_file(input, reader, request);
                    if segment.is_err() {
                        self.file = file_count;
                    }
                    return Some(segment.map(|segment| vec![segment]));
                }
                let needs_new_split = is_large || !request.pack_files || size + bytes > request.split_size;
                if needs_new_split && !segments.is_empty() {
                    break;
                }
                // The cost is limited, so that even a small split can take up to 64 files.
                size += bytes + OPENING_COST_BYTES.min(request.split_size / 64);
                segments.push(Segment::entire_file(self.file, file.info.bytes()));
            }
            self.file += 1;
        }
        if segments.is_empty() { None } else { Some(Ok(segments)) }
    }

    fn cut_large_file(
        &mut self,
        input: &OpenInput,
        reader: &dyn FormatReader,
        request: &Request,
    ) -> Result<Segment> {
        let file = input.file(self.file);
        let mut cutter = match self.cutter.take() {
            Some(cutter) => cutter,
            None => reader.cutter(file, request)?,
        };
        let segment = if self.keeps_streams_together && !cutter.is_seekable() {
            Segment::entire_file(self.file, file.info.bytes())
        } else {
            cutter.next_segment(file, request.split_size.max(1))?
        };
        if segment.is_last {
            self.file += 1;
        } else {
            self.cutter = Some(cutter);
        }
        Ok(segment)
    }
}

//! Cuts an input into splits. Small files share a split, and a large file is cut into several.

use super::file::OpenInput;
use super::reader::{FormatReader, SegmentCutter};
use super::request::{Request, Segment};
use crate::error::Result;

/// Opening a file takes about as long as reading this many bytes.
const OPENING_COST_BYTES: u64 = 4096;

/// With this many files at a time, decompressing each in its own task beats feeding all threads from one file.
const ENOUGH_STREAMS: usize = 4;

/// What happens to a large file that can be read only from its start, such as a gzip file.
#[derive(Clone, Copy, Default)]
enum Streams {
    /// It is decompressed here, and its segments carry the text.
    #[default]
    Cut,
    /// It stays in one split, as it does in Hadoop.
    KeptWhole,
    /// It stays in one split if the later files are enough work for this many other threads.
    KeptWholeBeside(usize),
}

#[derive(Default)]
pub struct InputSplitter {
    streams: Streams,
    follows_pipes: bool,
    /// The index of the current file.
    file: usize,
    /// This is set while the current file is partly cut.
    cutter: Option<Box<dyn SegmentCutter>>,
}

impl InputSplitter {
    /// Makes splits of whatever a pipe has given, so that its rows do not wait for later ones.
    pub fn following_pipes() -> Self {
        Self { follows_pipes: true, ..Self::default() }
    }

    /// Makes splits that are sent to other processes.
    pub fn for_workers() -> Self {
        Self { streams: Streams::KeptWhole, ..Self::default() }
    }

    /// Makes splits that let these threads decompress several files at the same time.
    pub fn for_threads(threads: usize) -> Self {
        Self { streams: Streams::KeptWholeBeside(threads.min(ENOUGH_STREAMS) - 1), ..Self::default() }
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
        let is_first_segment = self.cutter.is_none();
        let mut cutter = match self.cutter.take() {
            Some(cutter) => cutter,
            None => reader.cutter(file, request)?,
        };
        if self.follows_pipes && file.info.is_pipe() && !file.is_compressed() {
            cutter.follow_pipe();
        }
        let segment = if is_first_segment && !cutter.is_seekable() && self.keeps_stream_whole(input, request)
        {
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

    fn keeps_stream_whole(&self, input: &OpenInput, request: &Request) -> bool {
        let file = input.file(self.file);
        match self.streams {
            Streams::Cut => false,
            Streams::KeptWhole => true,
            Streams::KeptWholeBeside(threads) => {
                // Files of about the same size count as equal.
                let enough_bytes = file.estimated_bytes() / 4 * 3 * threads as u64;
                let mut later_bytes = 0;
                let later_files = (self.file + 1..request.files.len()).filter(|&later| request.files[later]);
                !file.info.is_pipe()
                    && later_files.map(|later| input.file(later)).any(|later| {
                        later_bytes += later.estimated_bytes();
                        later_bytes >= enough_bytes
                    })
            }
        }
    }
}

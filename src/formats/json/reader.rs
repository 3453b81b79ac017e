//! Reads JSON. It has no header, so its fields are found by scanning the records for their keys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashSet;

use super::parser::{JsonHeader, JsonParser};
use super::record_ends::{JsonValues, Variant};
use crate::data::Type;
use crate::error::{Error, Result, Stop};
use crate::formats::limits::MAX_FIELDS;
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FormatData, FormatReader, InputSplitter, OpenFile, OpenInput, ReadEvent, ReadTask, Request, Schema,
    Segment, SegmentCutter,
};
use crate::formats::records::{
    HeadReader, Lines, RecordEnds, TextFile, TextOptions, USUAL_HEAD_BYTES, parse_segment, text_cutter,
    text_head,
};

/// The size of a split when only a sample is scanned for keys.
const SAMPLE_SPLIT_BYTES: u64 = 256 << 10;
/// The size of a split when all of the input is scanned for keys.
const SCAN_SPLIT_BYTES: u64 = 4 << 20;

pub struct JsonReader {
    pub variant: Variant,
    pub options: TextOptions,
}

/// What the scan of one split has found.
struct ScannedSplit {
    keys: Vec<Arc<str>>,
    first_error: Option<Error>,
}

impl FormatReader for JsonReader {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        self.options.set(option)
    }

    fn read_schema(&self, input: &OpenInput, all_keys: bool) -> Result<Schema> {
        let request = Request {
            wanted: vec![false; input.description.column_count()],
            files: vec![true; input.description.files.len()],
            split_size: if all_keys { SCAN_SPLIT_BYTES } else { SAMPLE_SPLIT_BYTES },
            pack_files: true,
            number: 0,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut splitter = InputSplitter::default();
        let splits = std::iter::from_fn(|| splitter.next(input, self, &request));
        let scanned: Vec<_> = if all_keys {
            self.scan_in_parallel(input, &request, splits)?
        } else {
            // The only way to learn whether a stream has a second split is to read it.
            splits.take(2).map(|split| self.scan_split(input, &request, split)).collect()
        };
        let is_from_sample = !all_keys && scanned.len() == 2;
        let mut seen = HashSet::new();
        let keys = scanned.iter().flat_map(|split| &split.keys).filter(|key| seen.insert(*key));
        let fields: Vec<_> = keys.map(|key| (key.to_string(), Type::Auto)).collect();
        // The run reports the errors. But with no fields at all, the script would first fail on an unknown name.
        match scanned.iter().find_map(|split| split.first_error.as_ref()) {
            Some(error) if fields.is_empty() && !is_from_sample => Err(error.clone()),
            _ => Ok(Schema { fields, is_from_sample, ..Schema::default() }),
        }
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn SegmentCutter>> {
        text_cutter(&self.open(file)?, request)
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        let mut parser = JsonParser::new(self.variant, task.input.description.own_fields(), task.request);
        self.parse(task, &mut parser)
    }

    fn line_of_origin(&self, file: OpenFile, position_in_file: u64) -> Result<u64> {
        self.open(file)?.line_of_origin(position_in_file)
    }
}

impl JsonReader {
    fn open<'a>(&'a self, file: OpenFile<'a>) -> Result<TextFile<'a>> {
        let head = text_head(file, &self.options, USUAL_HEAD_BYTES, |head| self.read_header(head))?;
        let record_ends: Arc<dyn RecordEnds> = match self.variant {
            Variant::Lines => Arc::new(Lines),
            Variant::Document => Arc::new(JsonValues),
        };
        Ok(TextFile { file, options: &self.options, head, record_ends })
    }

    /// Passes the `[` of a file that is one array.
    fn read_header(&self, head: &mut HeadReader) -> Result<FormatData> {
        let mut is_array = false;
        if self.variant == Variant::Document {
            while head.rest().trim_ascii_start().is_empty() && head.read_more()? {}
            let spaces = head.rest().len() - head.rest().trim_ascii_start().len();
            is_array = head.rest().get(spaces) == Some(&b'[');
            if is_array {
                head.advance(spaces + 1);
            }
        }
        FormatData::new(&JsonHeader { is_array })
    }

    fn parse(&self, task: ReadTask, parser: &mut JsonParser) -> Result<(), Stop> {
        let mut buffer = Vec::new();
        task.for_each_segment(|segment, receiver| {
            parse_segment(&self.open(receiver.file)?, segment, &mut buffer, parser, receiver)
        })
    }

    /// Scans all splits on the host's threads. The results are in the order of the splits.
    fn scan_in_parallel(
        &self,
        input: &OpenInput,
        request: &Request,
        splits: impl Iterator<Item = Result<Vec<Segment>>> + Send,
    ) -> Result<Vec<ScannedSplit>> {
        let has_too_many_keys = AtomicBool::new(false);
        let splits =
            splits.take_while(|_| !input.host.is_cancelled() && !has_too_many_keys.load(Ordering::Relaxed));
        let scanned = input.host.threads.map(splits, |split| {
            let scanned = self.scan_split(input, request, split);
            has_too_many_keys.fetch_or(scanned.keys.len() > MAX_FIELDS, Ordering::Relaxed);
            scanned
        });
        input.host.check_cancelled()?;
        Ok(scanned)
    }

    fn scan_split(&self, input: &OpenInput, request: &Request, split: Result<Vec<Segment>>) -> ScannedSplit {
        let segments = match split {
            Ok(segments) => segments,
            Err(error) => return ScannedSplit { keys: Vec::new(), first_error: Some(error) },
        };
        let mut parser = JsonParser::new(self.variant, &[], request);
        let mut first_error = None;
        let receive = &mut |event| {
            if let ReadEvent::BadRecord(error) = event {
                first_error.get_or_insert(error);
            }
            Ok(())
        };
        let task = ReadTask { input, request, segments: &segments, receive };
        if let Err(Stop::Failed(error)) = self.parse(task, &mut parser) {
            first_error.get_or_insert(error);
        }
        ScannedSplit { keys: parser.into_keys(), first_error }
    }
}

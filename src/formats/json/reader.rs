//! Reads JSON. It has no header, so its fields are found by scanning the records for their keys.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::parser::{JsonHeader, JsonParser};
use super::record_ends::{JsonValues, Variant};
use crate::data::Type;
use crate::error::{Error, Kind, Result, Stop};
use crate::formats::limits::MAX_FIELDS;
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FormatData, FormatReader, InputSplitter, OpenFile, OpenInput, ReadEvent, ReadTask, Request, Schema,
    Segment, SegmentCutter, first_repeated,
};
use crate::formats::records::{
    HeadReader, Lines, RecordEnds, TextFile, TextOptions, USUAL_HEAD_BYTES, parse_segment, text_cutter,
    text_head,
};
use crate::threads::lock;

/// The size of a split when only a sample is scanned for keys.
const SAMPLE_SPLIT_BYTES: u64 = 256 << 10;
/// The size of a split when all of the input is scanned for keys.
const SCAN_SPLIT_BYTES: u64 = 4 << 20;

const WHY_KEYS_WAIT: &str = "waiting for the end of the input, to find all keys of the JSON records; to start at \
                             once, name the keys in the `load`: `with columns = [\"a\", \"b\"]`";

pub struct JsonReader {
    pub variant: Variant,
    pub options: TextOptions,
    /// The keys that become fields, if the script names them.
    pub columns: Option<Vec<String>>,
}

/// The keys that a scan has found. Each has the number of its earliest split, and its position there.
type FoundKeys = Mutex<HashMap<Arc<str>, (usize, usize)>>;

impl FormatReader for JsonReader {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        if option.name == "columns" {
            self.columns = Some(key_names(option)?);
        }
        self.options.set(option)
    }

    fn read_schema(&self, input: &OpenInput, all_keys: bool) -> Result<Schema> {
        if let Some(columns) = &self.columns {
            let fields = columns.iter().map(|name| (name.clone(), Type::Auto)).collect();
            return Ok(Schema { fields, ..Schema::default() });
        }
        let request = Request {
            wanted: vec![false; input.description.column_count()],
            files: vec![true; input.description.files.len()],
            split_size: if all_keys { SCAN_SPLIT_BYTES } else { SAMPLE_SPLIT_BYTES },
            pack_files: true,
            number: 0,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut splitter = if all_keys { InputSplitter::default() } else { InputSplitter::following_pipes() };
        let splits = std::iter::from_fn(|| splitter.next(input, self, &request)).enumerate();
        let _buffer_owner = input.spare_buffer.start_keeping();
        let keys = FoundKeys::default();
        let scan = |(number, split): (usize, Result<Vec<Segment>>)| {
            split.and_then(|segments| self.scan_split(input, &request, number, segments, &keys))
        };
        let mut is_from_sample = false;
        let outcomes: Vec<_> = if all_keys {
            let goes_on = |_: &_| !input.host.is_cancelled() && lock(&keys).len() <= MAX_FIELDS;
            let scan_all = || input.host.map_as_tasks(splits.take_while(goes_on), scan);
            let file = input.files().find(|file| file.info.is_pipe()).unwrap_or(input.file(0));
            let outcomes = file.while_waiting(WHY_KEYS_WAIT, scan_all);
            input.host.check_cancelled()?;
            outcomes
        } else {
            // The sample of a pipe is what has arrived. Its size changes no result, because all keys are
            // searched for wherever they matter.
            let mut outcomes = Vec::new();
            for (number, split) in splits {
                let has_paused = split.as_ref().is_ok_and(|segments| segments.iter().all(Segment::is_pause));
                if !has_paused {
                    outcomes.push(scan((number, split)));
                }
                // The only way to learn whether a stream has a second split is to read it.
                is_from_sample = outcomes.len() == 2 || has_paused && !outcomes.is_empty();
                if is_from_sample {
                    break;
                }
            }
            outcomes
        };
        let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        // With more memory, there might be more fields.
        if let Some(error) = errors.clone().find(|error| error.kind == Kind::OutOfMemory) {
            return Err(error.clone());
        }
        let mut keys: Vec<_> = lock(&keys).drain().collect();
        keys.sort_unstable_by_key(|(_, place)| *place);
        let fields: Vec<_> = keys.into_iter().map(|(key, _)| (key.to_string(), Type::Auto)).collect();
        // The run reports the errors. But with no fields at all, the script would first fail on an unknown name.
        match errors.next() {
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

fn key_names(option: &FormatOption) -> Result<Vec<String>> {
    let names: Option<Vec<_>> = option
        .value
        .as_list()
        .and_then(|names| names.iter().map(|name| name.as_text().map(String::from)).collect());
    match names {
        Some(names) if first_repeated(&names).is_none() => Ok(names),
        _ => Err(option.wrong_value("a list of different keys, such as [\"id\", \"name\"]")),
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

    /// Adds the keys of a split, even if it has errors. It returns the first of those, or a lack of memory.
    fn scan_split(
        &self,
        input: &OpenInput,
        request: &Request,
        number: usize,
        segments: Vec<Segment>,
        keys: &FoundKeys,
    ) -> Result<()> {
        let mut parser = JsonParser::for_keys(self.variant, request);
        let mut first_error: Option<Error> = None;
        let receive = &mut |event| {
            if let ReadEvent::BadRecord(error) = event {
                first_error.get_or_insert(error);
            }
            Ok(())
        };
        if let Err(Stop::Failed(error)) =
            self.parse(ReadTask { input, request, segments, receive }, &mut parser)
            && (first_error.is_none() || error.kind == Kind::OutOfMemory)
        {
            first_error = Some(error);
        }
        let mut keys = lock(keys);
        for (position, key) in parser.into_keys().into_iter().enumerate() {
            let place = keys.entry(key).or_insert((number, position));
            *place = (number, position).min(*place);
        }
        first_error.map_or(Ok(()), Err)
    }
}

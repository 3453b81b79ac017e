//! Reads an input during a run: cuts it into splits, turns each split into rows, and finds the file and line of
//! a row again for an error message.
//!
//! An [`Input`] describes the files, and an [`OpenInput`] opens them. The [`InputSplitter`] makes the splits, each a
//! list of [`Segment`]s. The [`FormatReader`] of the files' format turns each segment into batches of rows.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::host::Host;
use super::open::reader_with_options;
use super::read::{
    FormatReader, Input, InputSplitter, MAX_LOADS, OpenInput, ReadEvent, ReadPurpose, ReadTask, Request,
    Segment, load_and_position,
};
use crate::error::{Place, Result, Stop};
use crate::storage::FileReader;
use crate::threads::lock;

/// A small input is cut into this many splits for each thread, so that the threads end at about the same time.
const SPLITS_PER_THREAD: u64 = 4;
/// It is not cut into smaller splits than this.
const MIN_SPLIT_BYTES: u64 = 256 << 10;

/// An [`Input`] is plain data. The open files and the caches that reading it needs are kept here.
pub struct InputReader {
    open_input: OpenInput,
    format_reader: Box<dyn FormatReader>,
}

impl InputReader {
    /// Makes a reader in the process that opened the input. No file is opened yet.
    pub fn new(input: &Arc<Input>, host: &Host) -> Result<Arc<Self>> {
        Self::with_open_input(OpenInput::for_run(input.clone(), host))
    }

    /// Makes a reader that looks at some rows before the run. What it reads from a pipe is saved for the run.
    pub fn before_run(input: &Arc<Input>, host: &Host) -> Result<Arc<Self>> {
        Self::with_open_input(OpenInput::for_run(input.clone(), host).before_run())
    }

    /// Makes a reader for an input that another process opened. Reading a file fails if it has another size or
    /// time here, unless it has only grown.
    pub fn on_worker(input: &Arc<Input>, host: &Host) -> Result<Arc<Self>> {
        let file_reader = FileReader::new(host.files.clone());
        Self::with_open_input(OpenInput::new(input.clone(), host, file_reader, ReadPurpose::RunOnWorker))
    }

    fn with_open_input(open_input: OpenInput) -> Result<Arc<Self>> {
        let input = &open_input.description;
        let format_reader = match &input.table {
            Some(table) => Box::new(table.clone()),
            None => reader_with_options(input.format, &input.location.options)?,
        };
        Ok(Arc::new(Self { open_input, format_reader }))
    }

    pub fn input(&self) -> &Arc<Input> {
        &self.open_input.description
    }

    /// The splits in row order.
    pub fn splits(
        self: &Arc<Self>,
        request: Request,
    ) -> impl Iterator<Item = Result<InputSplit>> + Send + use<> {
        self.cut(request, InputSplitter::default())
    }

    /// Like [`Self::splits`], but it waits for only one record of a pipe at a time.
    pub fn splits_as_they_arrive(
        self: &Arc<Self>,
        request: Request,
    ) -> impl Iterator<Item = Result<InputSplit>> + Send + use<> {
        self.cut(request, InputSplitter::following_pipes())
    }

    /// Like [`Self::splits`], but cut so that all threads have work. With `allows_large_splits`, several compressed
    /// files may be decompressed at the same time, each as one split. Without it, the rows of a pipe come as
    /// they arrive.
    pub fn splits_for_threads(
        self: &Arc<Self>,
        mut request: Request,
        allows_large_splits: bool,
    ) -> impl Iterator<Item = Result<InputSplit>> + Send + use<> {
        let threads = self.open_input.host.threads.count();
        let files = || self.open_input.files().filter(|file| request.files[file.index]);
        if threads > 1 && !files().any(|file| file.info.is_pipe()) {
            let bytes: u64 = files().map(|file| self.format_reader.work_bytes(file)).sum();
            let share = bytes / (SPLITS_PER_THREAD * threads as u64);
            request.split_size = request.split_size.min(share.max(MIN_SPLIT_BYTES));
        }
        let splitter = if allows_large_splits {
            InputSplitter::for_threads(threads)
        } else {
            InputSplitter::following_pipes()
        };
        self.cut(request, splitter)
    }

    /// Threads take turns to call `next`, so it does as little as it can.
    fn cut(
        self: &Arc<Self>,
        request: Request,
        mut splitter: InputSplitter,
    ) -> impl Iterator<Item = Result<InputSplit>> + Send + use<> {
        let reader = self.clone();
        let request = Arc::new(request);
        let buffer_owner = self.open_input.spare_buffer.start_keeping();
        std::iter::from_fn(move || {
            // The spare buffer is freed with this iterator.
            let _ = &buffer_owner;
            let segments = reader.next_split(&mut splitter, &request)?;
            Some(segments.map(|segments| InputSplit::new(reader.clone(), request.clone(), segments)))
        })
    }

    /// The segments of each split, to be sent to other processes. A file that can be read only from its start,
    /// such as a gzip file, is one segment.
    pub fn splits_for_workers(&self, request: Request) -> impl Iterator<Item = Result<Vec<Segment>>> {
        let mut splitter = InputSplitter::for_workers();
        std::iter::from_fn(move || {
            let mut split = self.next_split(&mut splitter, &request)?;
            // `is_own_output` matters only for formats with a header.
            if let Ok(segments) = &mut split
                && self.input().format.has_header()
            {
                for segment in segments {
                    segment.is_own_output = Some(self.open_input.file(segment.file).is_own_output());
                }
            }
            Some(split)
        })
    }

    fn next_split(&self, splitter: &mut InputSplitter, request: &Request) -> Option<Result<Vec<Segment>>> {
        let segments = splitter.next(&self.open_input, &*self.format_reader, request)?;
        Some(segments.map_err(|error| error.at(self.input().location.span)))
    }

    /// The file and line at the position that an origin holds. This may read the file again, to count its lines.
    fn place_of(&self, position: u64) -> Option<Place> {
        let files_so_far = self.input().files.partition_point(|file| file.first_origin <= position);
        let file = self.open_input.file(files_so_far.checked_sub(1)?);
        let line = self.format_reader.line_of_origin(file, position - file.info.first_origin).ok()?;
        Some(file.place(line))
    }
}

/// The input of one map task.
pub struct InputSplit {
    pub segments: Vec<Segment>,
    reader: Arc<InputReader>,
    request: Arc<Request>,
}

impl InputSplit {
    pub fn new(reader: Arc<InputReader>, request: Arc<Request>, segments: Vec<Segment>) -> Self {
        Self { segments, reader, request }
    }

    /// Reads the split. If `receive` stops the reading, its reason is returned unchanged.
    pub fn read(self, receive: &mut dyn FnMut(ReadEvent) -> Result<(), Stop>) -> Result<(), Stop> {
        let input = &self.reader.open_input;
        for segment in &self.segments {
            if let Some(is_own_output) = segment.is_own_output {
                let _ = input.file(segment.file).state.is_own_output.set(is_own_output);
            }
        }
        let mut has_receiver_stopped = false;
        let mut receive_and_note = |event| {
            let outcome = receive(event);
            has_receiver_stopped |= outcome.is_err();
            outcome
        };
        let task = ReadTask {
            input,
            request: &self.request,
            segments: self.segments,
            receive: &mut receive_and_note,
        };
        match self.reader.format_reader.read(task) {
            Err(Stop::Failed(error)) if !has_receiver_stopped => {
                Err(error.at(input.description.location.span).into())
            }
            outcome => outcome,
        }
    }
}

/// Remembers the inputs that were read, by the numbers of their `load`s.
#[derive(Default)]
pub struct Places {
    readers: Mutex<HashMap<usize, Arc<InputReader>>>,
}

impl Places {
    /// Makes the origins of an input known. `number` is the one in the request that reads the input.
    pub fn register(&self, reader: &Arc<InputReader>, number: usize) {
        lock(&self.readers).insert(number % MAX_LOADS, reader.clone());
    }

    /// This may read the file again, to count its lines.
    pub fn locate(&self, origin: i64) -> Option<Place> {
        let (number, position) = load_and_position(origin)?;
        let reader = lock(&self.readers).get(&number)?.clone();
        reader.place_of(position)
    }
}

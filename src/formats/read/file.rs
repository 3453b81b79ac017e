//! An input while it is being read: its open files, and what has been learned about each of them.

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hasher};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::input::{FileLayout, Input, InputFile, Sheet, TextHead};
use super::spare_buffer::SpareBuffer;
use crate::error::{Error, Place, Result};
use crate::formats::compression::{Codec, FirstBytes};
use crate::formats::host::Host;
use crate::formats::location::Location;
use crate::storage::{self, FileReader, FoundFile, SequentialReader, UnsupportedFormat};
use crate::threads::lock;
use crate::wording::quote;

/// How many times a file may have been compressed, as when a server compresses a `.gz` file again.
const MAX_LAYERS: usize = 4;

const HELP_SAME_FILES: &str = "every worker must find the same files under the same paths, and they must not \
                               change during the run: use a shared disk, hdfs:// or s3://";

/// An input that was opened but never read is forgotten after this many later ones.
const MAX_WAITING_INPUTS: usize = 16;

pub struct OpenInput {
    pub description: Arc<Input>,
    pub host: Host,
    pub file_reader: FileReader,
    pub spare_buffer: SpareBuffer,
    purpose: ReadPurpose,
    /// There is one state for each file.
    states: Vec<FileState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadPurpose {
    /// The fields are learned, before the run.
    Describe,
    Run,
    /// The files were found by another process, which may be on another machine.
    RunOnWorker,
}

/// The inputs that were described but are not yet read. An [`Input`] is plain data, so what is expensive to
/// learn again waits here for the run, such as a decompressed copy of a file or the directory of a zip file.
#[derive(Default)]
pub struct WaitingInputs(Mutex<Vec<WaitingInput>>);

struct WaitingInput {
    location: Location,
    /// This stands for the list of files, a copy of which may take much memory.
    files_hash: Option<u64>,
    file_reader: FileReader,
    states: Vec<FileState>,
}

/// What has been learned about one file. Each part is filled when it is first needed.
#[derive(Default)]
pub struct FileState {
    is_compressed: OnceLock<bool>,
    pub is_own_output: OnceLock<bool>,
    pub text_head: OnceLock<Result<TextHead>>,
    pub sheet: OnceLock<Arc<Sheet>>,
    /// The lines at some offsets, so that many errors do not each count from the start of the file.
    pub known_lines: Mutex<BTreeMap<u64, u64>>,
    /// The file stays open between reading its first bytes and reading its rows.
    kept_file: Mutex<Option<storage::File>>,
    found_on_worker: OnceLock<Result<Box<FoundFile>>>,
    format_state: OnceLock<Result<Box<dyn Any + Send + Sync>>>,
}

impl WaitingInputs {
    /// Frees the open files and the temporary copies of the inputs that were described but never read.
    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

impl OpenInput {
    pub fn new(description: Arc<Input>, host: &Host, file_reader: FileReader, purpose: ReadPurpose) -> Self {
        let states = description.files.iter().map(|_| FileState::default()).collect();
        Self {
            description,
            host: host.clone(),
            file_reader,
            spare_buffer: SpareBuffer::default(),
            purpose,
            states,
        }
    }

    /// Leaves what was learned about the files with the host, where [`Self::for_run`] finds it.
    pub fn keep_for_run(self) -> Arc<Input> {
        let Self { description, host, file_reader, states, .. } = self;
        let location = description.location.clone();
        let files_hash = hash_of_files(&description);
        let mut waiting = lock(&host.waiting_inputs.0);
        waiting.retain(|other| other.location != location);
        waiting.insert(0, WaitingInput { location, files_hash, file_reader, states });
        waiting.truncate(MAX_WAITING_INPUTS);
        description
    }

    pub fn for_run(description: Arc<Input>, host: &Host) -> Self {
        let files_hash = hash_of_files(&description);
        let is_same = |other: &WaitingInput| {
            other.location == description.location && files_hash.is_some() && other.files_hash == files_hash
        };
        let mut waiting = lock(&host.waiting_inputs.0);
        let Some(position) = waiting.iter().position(is_same) else {
            return Self::new(description, host, FileReader::new(host.files.clone()), ReadPurpose::Run);
        };
        let WaitingInput { file_reader, states, .. } = waiting.remove(position);
        Self {
            description,
            host: host.clone(),
            file_reader,
            spare_buffer: SpareBuffer::default(),
            purpose: ReadPurpose::Run,
            states,
        }
    }

    pub fn before_run(self) -> Self {
        Self { purpose: ReadPurpose::Describe, ..self }
    }

    /// Whether all that is read from a pipe is saved, so that it can be read again. Before the run it always
    /// is, because the run needs the same bytes.
    pub fn keeps_copy_of_pipes(&self) -> bool {
        self.purpose == ReadPurpose::Describe || self.description.keeps_copy_of_pipes
    }

    pub fn file(&self, index: usize) -> OpenFile<'_> {
        OpenFile { owner: self, index, info: &self.description.files[index], state: &self.states[index] }
    }

    pub fn files(&self) -> impl Iterator<Item = OpenFile<'_>> {
        (0..self.states.len()).map(|index| self.file(index))
    }
}

/// A hash of the names, sizes and times of the files.
fn hash_of_files(input: &Input) -> Option<u64> {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for file in input.found_files() {
        hasher.write(&postcard::to_allocvec(file).ok()?);
    }
    Some(hasher.finish())
}

/// One file of an [`OpenInput`].
#[derive(Clone, Copy)]
pub struct OpenFile<'a> {
    pub owner: &'a OpenInput,
    pub index: usize,
    pub info: &'a InputFile,
    pub state: &'a FileState,
}

/// The bytes of a file, with all compression undone.
pub struct Decompressed {
    pub first_bytes: FirstBytes,
    /// How many bytes of the file on disk have been read so far.
    pub disk_bytes_read: Arc<AtomicU64>,
}

struct CountingReader {
    stream: SequentialReader,
    count: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Waits through the pauses of a pipe, because a decoder may not be able to go on after an error.
pub struct Uninterrupted<R>(pub R);

impl<R: Read> Read for Uninterrupted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }
}

impl<'a> OpenFile<'a> {
    pub fn input(self) -> &'a Input {
        &self.owner.description
    }

    /// What was learned about the file before the run.
    pub fn layout(self) -> &'a FileLayout {
        &self.input().layouts[self.info.layout]
    }

    /// The file's column that holds a field, if it has one.
    pub fn column(self, field: usize) -> Option<usize> {
        self.input().column_in(self.info, field)
    }

    /// Does work that reads ahead in the file. If that is a pipe, the user can be told why no rows come out.
    pub fn while_waiting<T>(self, reason: &'static str, work: impl FnOnce() -> T) -> T {
        if self.info.is_pipe() { self.owner.host.files.pipes().while_waiting(reason, work) } else { work() }
    }

    pub fn place(self, line: u64) -> Place {
        Place { file: self.info.name().into(), line, sheet: self.sheet().map(|sheet| sheet.name.clone()) }
    }

    /// The sheet that was chosen, if the file is a workbook.
    pub fn sheet(self) -> Option<&'a Arc<Sheet>> {
        self.layout().sheet.as_ref().or(self.state.sheet.get())
    }

    /// What the format keeps about this file, such as the footer of Parquet. `make` is called only once.
    pub fn format_state<T: Any + Send + Sync>(self, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        match self.state.format_state.get_or_init(|| Ok(Box::new(make()?))) {
            Ok(state) => Ok(state.downcast_ref().expect("a format keeps one type of state")),
            Err(error) => Err(error.clone()),
        }
    }

    /// Whether mrflow stored the file, and it has not changed since. Finding this out takes time.
    pub fn is_own_output(self) -> bool {
        if let Some(sheet) = self.sheet() {
            return sheet.is_own_output;
        }
        *self.state.is_own_output.get_or_init(|| self.owner.file_reader.is_own_output(&self.info.found))
    }

    /// Whether the file is compressed, if that is known without opening it.
    pub fn known_compression(self) -> Option<bool> {
        self.layout().is_compressed.or(self.state.is_compressed.get().copied())
    }

    /// Whether the bytes must be decompressed before they can be read. This may open the file.
    pub fn is_compressed(self) -> bool {
        if self.known_compression().is_none() {
            // The code that reads the file next meets the same error, and reports it.
            let _ = self.decompress();
        }
        self.known_compression() == Some(true)
    }

    /// Guesses the size of the text, for sharing out the work. This does not open the file.
    pub fn estimated_bytes(self) -> u64 {
        match (self.info.found.member(), Codec::of_name(self.info.name())) {
            (Some(member), _) => member.unpacked_bytes,
            (None, (Some(_), _)) => self.info.bytes().saturating_mul(4),
            (None, (None, _)) => self.info.bytes(),
        }
    }

    pub fn read_error(self, cause: io::Error) -> Error {
        storage::read_error(self.info.name(), cause, self.known_compression() == Some(true))
    }

    /// Opens the file as it is on disk, for reading at any position.
    pub fn open(self) -> Result<storage::File> {
        self.open_raw_file().map_err(|error| self.read_error(error))
    }

    /// Opens the file for reading from its start, and undoes all compression.
    pub fn decompress(self) -> io::Result<Decompressed> {
        self.decompress_until(None)
    }

    /// Stops at a layer of the codec `kept`. That is for a format such as a workbook, which is itself a zip file.
    pub fn decompress_until(self, kept: Option<Codec>) -> io::Result<Decompressed> {
        let disk_bytes_read = Arc::<AtomicU64>::default();
        let stream = CountingReader { stream: self.open_raw_stream()?, count: disk_bytes_read.clone() };
        let read_first_bytes =
            if self.info.is_pipe() { FirstBytes::read_from_pipe } else { FirstBytes::read };
        let mut first_bytes = read_first_bytes(Box::new(stream))?;
        let mut codec = Codec::of_first_bytes(&mut first_bytes)?;
        // If the bytes are neither text nor any known format, the name decides. An empty part from Hadoop is
        // such a file. So is a damaged file, which then gets the error of its codec.
        if codec.is_none()
            && let (Some(named), _) = Codec::of_name(self.info.name())
            && !first_bytes.may_be_text()
            && first_bytes.binary_format().is_none()
        {
            codec = Some(named);
        }
        let _ = self.state.is_compressed.set(codec.is_some() && codec != kept);
        for _ in 0..=MAX_LAYERS {
            let Some(layer) = codec.filter(|&layer| Some(layer) != kept) else {
                return Ok(Decompressed { first_bytes, disk_bytes_read });
            };
            let compressed = Box::new(Uninterrupted(first_bytes.into_stream()));
            first_bytes = FirstBytes::read(layer.decoder(compressed, &self.owner.file_reader)?)?;
            codec = Codec::of_first_bytes(&mut first_bytes)?;
        }
        let name = format!("compressed more than {MAX_LAYERS} times");
        Err(UnsupportedFormat { name, help: "decompress it first" }.into())
    }

    fn open_raw_file(self) -> io::Result<storage::File> {
        let kept = lock(&self.state.kept_file).take();
        match kept {
            Some(file) => Ok(file),
            None => self.owner.file_reader.open(self.found_here()?),
        }
    }

    /// The bytes as they are on disk, or as they come out of their zip file.
    fn open_raw_stream(self) -> io::Result<SequentialReader> {
        if self.info.found.member().is_some() {
            let _ = self.state.is_compressed.set(true);
        }
        if self.info.found.is_stream() {
            return self.owner.file_reader.open_stream(self.found_here()?, self.owner.keeps_copy_of_pipes());
        }
        let file = self.open_raw_file()?;
        // During the run, the rows are read right after the first bytes, so the file is opened only once.
        if self.owner.purpose != ReadPurpose::Describe && self.known_compression().is_none() {
            *lock(&self.state.kept_file) = Some(file.clone());
        }
        Ok(Box::new(file.range(0..self.info.bytes())))
    }

    /// The file as this machine sees it. A worker checks that it is the file that the plan was made for.
    fn found_here(self) -> io::Result<&'a FoundFile> {
        if self.owner.purpose != ReadPurpose::RunOnWorker {
            return Ok(&self.info.found);
        }
        let find_again = || match self.owner.file_reader.find_again(&self.info.found) {
            Ok(found) => Ok(Box::new(found)),
            Err(cause) => Err(self.worker_error(cause)),
        };
        match self.state.found_on_worker.get_or_init(find_again) {
            Ok(found) => Ok(found),
            Err(error) => Err(io::Error::other(error.clone())),
        }
    }

    fn worker_error(self, cause: io::Error) -> Error {
        let error = if cause.kind() == io::ErrorKind::NotFound {
            Error::new(format!("there is no file or folder {}", quote(self.info.name())))
        } else {
            storage::read_error(self.info.name(), cause, false)
        };
        let help = match &error.help {
            Some(own_help) => format!("{HELP_SAME_FILES}\n{own_help}"),
            None => HELP_SAME_FILES.into(),
        };
        error.within("a worker cannot read the input").with_help(help)
    }
}

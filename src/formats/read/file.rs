//! An input while it is being read: its open files, and what has been learned about each of them.

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::input::{FileLayout, Input, InputFile, TextLayout};
use crate::data::lock;
use crate::error::{Error, Place, Result};
use crate::formats::compression::{Codec, FirstBytes};
use crate::formats::host::Host;
use crate::storage::{self, FileReader, FoundFile, Stream, UnsupportedFormat};
use crate::wording::quote;

/// How many times a file may have been compressed, as when a server compresses a `.gz` file again.
const MAX_LAYERS: usize = 4;

const HELP_SAME_FILES: &str = "every worker must find the same files under the same paths, and they must not \
                               change during the run: use a shared disk, hdfs:// or s3://";

pub struct OpenInput {
    pub input: Arc<Input>,
    pub host: Host,
    pub storage: FileReader,
    phase: Phase,
    /// Whether all that is read from a pipe is saved, so that it can be read again.
    pub saves_pipes: bool,
    /// There is one state for each file.
    states: Vec<FileState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    BeforeRun,
    Run,
    /// The files were found by another process, which may be on another machine.
    RunOnWorker,
}

/// What has been learned about one file. Each part is filled when it is first needed.
#[derive(Default)]
pub struct FileState {
    is_compressed: OnceLock<bool>,
    pub is_own_output: OnceLock<bool>,
    pub text_layout: OnceLock<Result<TextLayout>>,
    /// The lines at some offsets, so that many errors do not each count from the start of the file.
    pub known_lines: Mutex<BTreeMap<u64, u64>>,
    /// The file stays open between reading its first bytes and reading its rows.
    kept_file: Mutex<Option<storage::File>>,
    found_on_worker: OnceLock<Result<Box<FoundFile>>>,
    format_state: OnceLock<Result<Box<dyn Any + Send + Sync>>>,
}

impl OpenInput {
    pub fn new(input: Arc<Input>, host: &Host, storage: FileReader, phase: Phase, saves_pipes: bool) -> Self {
        let states = input.files.iter().map(|_| FileState::default()).collect();
        Self { input, host: host.clone(), storage, phase, saves_pipes, states }
    }

    pub fn file(&self, index: usize) -> OpenFile<'_> {
        OpenFile { owner: self, index, data: &self.input.files[index], state: &self.states[index] }
    }

    pub fn files(&self) -> impl Iterator<Item = OpenFile<'_>> {
        (0..self.states.len()).map(|index| self.file(index))
    }
}

/// One file of an [`OpenInput`].
#[derive(Clone, Copy)]
pub struct OpenFile<'a> {
    pub owner: &'a OpenInput,
    pub index: usize,
    pub data: &'a InputFile,
    pub state: &'a FileState,
}

/// The bytes of a file, with all compression undone.
pub struct Decompressed {
    pub first_bytes: FirstBytes,
    /// How many bytes of the stored file have been read so far.
    pub stored_bytes_read: Arc<AtomicU64>,
}

struct CountingReader {
    stream: Stream,
    count: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl<'a> OpenFile<'a> {
    pub fn input(self) -> &'a Input {
        &self.owner.input
    }

    /// What was learned about the file before the run.
    pub fn layout(self) -> &'a FileLayout {
        &self.input().layouts[self.data.layout]
    }

    /// The file's column that holds a field, if it has one.
    pub fn column(self, field: usize) -> Option<usize> {
        self.input().column_in(self.data, field)
    }

    pub fn place(self, line: u64) -> Place {
        Place { file: self.data.name().into(), line }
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
        *self.state.is_own_output.get_or_init(|| self.owner.storage.is_own_output(&self.data.found))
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
        match (self.data.found.member(), Codec::of_name(self.data.name())) {
            (Some(member), _) => member.unpacked_bytes,
            (None, (Some(_), _)) => self.data.bytes().saturating_mul(4),
            (None, (None, _)) => self.data.bytes(),
        }
    }

    pub fn read_error(self, cause: io::Error) -> Error {
        storage::read_error(self.data.name(), cause, self.known_compression() == Some(true))
    }

    /// Opens the file as it is stored, for reading at any position.
    pub fn open(self) -> Result<storage::File> {
        self.open_stored_file().map_err(|error| self.read_error(error))
    }

    /// Opens the file for reading from its start, and undoes all compression.
    pub fn decompress(self) -> io::Result<Decompressed> {
        let stored_bytes_read = Arc::<AtomicU64>::default();
        let stream = CountingReader { stream: self.open_stored_stream()?, count: stored_bytes_read.clone() };
        let mut first_bytes = FirstBytes::read(Box::new(stream))?;
        let mut codec = Codec::of_first_bytes(&mut first_bytes)?;
        // If the bytes are neither text nor any known format, the name decides. An empty part from Hadoop is
        // such a file. So is a damaged file, which then gets the error of its codec.
        if codec.is_none()
            && let (Some(named), _) = Codec::of_name(self.data.name())
            && !first_bytes.may_be_text()
            && first_bytes.binary_format().is_none()
        {
            codec = Some(named);
        }
        let _ = self.state.is_compressed.set(codec.is_some());
        for _ in 0..=MAX_LAYERS {
            let Some(layer) = codec else { return Ok(Decompressed { first_bytes, stored_bytes_read }) };
            first_bytes = FirstBytes::read(layer.decoder(first_bytes.into_stream(), &self.owner.storage)?)?;
            codec = Codec::of_first_bytes(&mut first_bytes)?;
        }
        let name = format!("compressed more than {MAX_LAYERS} times");
        Err(UnsupportedFormat { name, help: "unpack it first" }.into())
    }

    fn open_stored_file(self) -> io::Result<storage::File> {
        let kept = lock(&self.state.kept_file).take();
        match kept {
            Some(file) => Ok(file),
            None => self.owner.storage.open(self.found_here()?),
        }
    }

    /// The bytes as they are stored, or as they come out of their zip file.
    fn open_stored_stream(self) -> io::Result<Stream> {
        if self.data.found.member().is_some() {
            let _ = self.state.is_compressed.set(true);
        }
        if self.data.found.is_stream() {
            return self.owner.storage.open_stream(self.found_here()?, self.owner.saves_pipes);
        }
        let file = self.open_stored_file()?;
        // During the run, the rows are read right after the first bytes, so the file is opened only once.
        if self.owner.phase != Phase::BeforeRun && self.known_compression().is_none() {
            *lock(&self.state.kept_file) = Some(file.clone());
        }
        Ok(Box::new(file.range(0..self.data.bytes())))
    }

    /// The file as this machine sees it. A worker checks that it is the file that the plan was made for.
    fn found_here(self) -> io::Result<&'a FoundFile> {
        if self.owner.phase != Phase::RunOnWorker {
            return Ok(&self.data.found);
        }
        let find_again = || match self.owner.storage.find_again(&self.data.found) {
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
            Error::new(format!("there is no file or folder {}", quote(self.data.name())))
        } else {
            storage::read_error(self.data.name(), cause, false)
        };
        let help = match &error.help {
            Some(own_help) => format!("{HELP_SAME_FILES}\n{own_help}"),
            None => HELP_SAME_FILES.into(),
        };
        error.within("a worker cannot read the input").with_help(help)
    }
}

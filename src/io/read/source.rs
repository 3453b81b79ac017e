//! One file as UTF-8 text: decompressed and decoded.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::find::unreadable;
use super::options::Options;
use super::parquet::Footer;
use super::pipe;
use super::shape::{Learned, Shape};
use super::storage::{self, Entry, EntryKind};
use crate::error::{Error, Place, Result};
use crate::io::{Compression, Format};

pub const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub struct Source {
    pub entry: Entry,
    pub name: String,
    pub compression: Compression,
    /// The origin of its first byte, within its input.
    pub first_origin: u64,
    /// For each of the input's own fields, this file's column.
    pub columns: Vec<Option<usize>>,
    /// Whether a pipe keeps all that is read from it.
    pub saves_all: bool,
    pub footer: Option<Footer>,
    pub learned: Learned,
}

pub struct Decoded {
    pub reader: Box<dyn Read + Send>,
    pub encoding: &'static Encoding,
    /// How many bytes of the stored file have been read.
    pub stored: Arc<AtomicU64>,
}

struct Counted(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

impl Source {
    pub fn new(entry: Entry, name: String, first_origin: u64) -> Self {
        let (_, compression) = Format::of_name(&name);
        Self {
            entry,
            name,
            compression,
            first_origin,
            columns: Vec::new(),
            saves_all: true,
            footer: None,
            learned: Learned::default(),
        }
    }

    pub fn is_pipe(&self) -> bool {
        self.entry.kind == EntryKind::Pipe
    }

    /// Whether offsets in the text are positions in the file. Files that the system makes up as
    /// they are read claim to be empty.
    pub fn is_plain(&self, shape: &Shape) -> bool {
        self.compression == Compression::None && self.entry.bytes > 0 && shape.encoding == UTF_8
    }

    /// Whether the bytes must be unpacked before they can be read.
    pub fn is_compressed(&self) -> bool {
        self.compression != Compression::None
    }

    /// A guess at the size of the text, for sharing out the work. It does not open the file.
    pub fn estimated_bytes(&self) -> u64 {
        self.entry.bytes.saturating_mul(if self.is_compressed() { 4 } else { 1 })
    }

    pub fn place(&self, line: u64) -> Place {
        Place { file: self.name.clone(), line }
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        // A server's failure is explained already.
        let cause = match cause.downcast::<Error>() {
            Ok(error) => return error,
            Err(cause) => cause,
        };
        let error = unreadable(&self.name, &cause);
        if self.compression == Compression::None || cause.raw_os_error().is_some() {
            return error;
        }
        error.with_help("it is cut short, damaged, or not compressed in the way that its name says")
    }

    pub fn open(&self) -> Result<storage::File> {
        storage::File::open(&self.entry).map_err(|error| self.unreadable(error))
    }

    /// The bytes, and a count of how many have been read from the stored file.
    pub fn decompressed(&self) -> io::Result<(Box<dyn Read + Send>, Arc<AtomicU64>)> {
        let raw = match self.is_pipe() {
            true => Box::new(pipe::open(&self.entry.path, self.saves_all)?),
            false => storage::stream(&self.entry)?,
        };
        let stored = Arc::<AtomicU64>::default();
        let raw = Counted(raw, stored.clone());
        let bytes: Box<dyn Read + Send> = match self.compression {
            Compression::None => Box::new(raw),
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            Compression::Zstd => Box::new(zstd::Decoder::new(raw)?),
            Compression::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
        };
        Ok((bytes, stored))
    }

    /// The text from `start` on.
    pub fn decoded(&self, options: &Options, start: u64) -> Result<Decoded> {
        let open = || {
            let (mut bytes, stored) = self.decompressed()?;
            let mut first = Vec::with_capacity(BOM.len());
            bytes.by_ref().take(BOM.len() as u64).read_to_end(&mut first)?;
            let encoding = Encoding::for_bom(&first).map(|bom| bom.0).or(options.encoding).unwrap_or(UTF_8);
            let bytes = io::Cursor::new(first).chain(bytes);
            let mut reader: Box<dyn Read + Send> = match encoding == UTF_8 {
                true => Box::new(bytes),
                false => Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes)),
            };
            io::copy(&mut reader.by_ref().take(start), &mut io::sink())?;
            Ok(Decoded { reader, encoding, stored })
        };
        open().map_err(|error| self.unreadable(error))
    }
}

pub fn not_text(encoding: &'static Encoding) -> Error {
    Error::new(format!("this is not {} text", encoding.name())).with_help(
        "name the file's encoding, as in `with encoding = \"gbk\"`, \"windows-1252\" or \"utf-16le\"; \
         a workbook must first be saved as CSV",
    )
}

//! One file as UTF-8 text: decompressed and decoded.

mod codec;
mod hadoop;
mod head;
mod zip;

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use self::codec::Codec;
use self::head::{Binary, Head, Stream};
use self::zip::Archive;
pub use self::zip::Member;
use super::find::unreadable;
use super::options::Options;
use super::parquet::Footer;
use super::pipe;
use super::shape::{Learned, Shape};
use super::storage::{self, Changed, Entry, EntryKind};
use crate::data::{Value, lock};
use crate::error::{Error, Place, Result};

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// How many times a file may have been compressed, as when a server compresses a `.gz` file again.
const MAX_LAYERS: usize = 4;

#[derive(Debug)]
pub struct Source {
    pub entry: Entry,
    pub name: String,
    /// Known once the first bytes have been read.
    is_compressed: OnceLock<bool>,
    /// The origin of its first byte, within its input.
    pub first_origin: u64,
    /// For each of the input's own fields, this file's column.
    pub columns: Vec<Option<usize>>,
    /// The fields that this file may lack but its `name=value` folders give, with their values.
    pub defaults: Vec<(usize, Value)>,
    /// Whether a pipe keeps all that is read from it.
    pub saves_all: bool,
    /// Set where a file's top is read only just before its rows, so that one opening can serve both.
    pub keeps_file_open: bool,
    kept_file: Mutex<Option<storage::File>>,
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
        Self {
            entry,
            name,
            is_compressed: OnceLock::new(),
            first_origin,
            columns: Vec::new(),
            defaults: Vec::new(),
            saves_all: true,
            keeps_file_open: false,
            kept_file: Mutex::default(),
            footer: None,
            learned: Learned::default(),
        }
    }

    /// The file's column that holds a field, if it has one.
    pub fn column(&self, field: usize) -> Option<usize> {
        self.columns.get(field).copied().flatten()
    }

    pub fn is_pipe(&self) -> bool {
        self.entry.kind == EntryKind::Pipe
    }

    /// Whether offsets in the text are positions in the file. Files that the system makes up as
    /// they are read claim to be empty.
    pub fn is_plain(&self, shape: &Shape) -> bool {
        !self.is_compressed() && self.entry.bytes > 0 && shape.encoding == UTF_8
    }

    /// Whether the bytes must be unpacked before they can be read. It may open the file.
    pub fn is_compressed(&self) -> bool {
        if self.is_compressed.get().is_none() {
            // Whoever reads the file next meets the same error, and reports it.
            let _ = self.unpack();
        }
        self.is_compressed.get() == Some(&true)
    }

    /// A guess at the size of the text, for sharing out the work. It does not open the file.
    pub fn estimated_bytes(&self) -> u64 {
        match (&self.entry.member, Codec::of_name(&self.name).0) {
            (Some(member), _) => member.unpacked_bytes(),
            (None, Some(_)) => self.entry.bytes.saturating_mul(4),
            (None, None) => self.entry.bytes,
        }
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
        match cause.get_ref() {
            Some(inner) if inner.is::<Changed>() => {
                error.with_help("run the script again when the file is complete, or load a copy of it")
            }
            Some(inner) if let Some(binary) = inner.downcast_ref::<Binary>() => error.with_help(binary.help),
            _ if self.is_compressed.get() == Some(&true) && cause.raw_os_error().is_none() => {
                error.with_help("it is compressed, and cut short or damaged; copy or download it again")
            }
            _ => error,
        }
    }

    pub fn open(&self) -> Result<storage::File> {
        self.open_file().map_err(|error| self.unreadable(error))
    }

    fn open_file(&self) -> io::Result<storage::File> {
        let kept = lock(&self.kept_file).take();
        kept.map_or_else(|| storage::File::open(&self.entry), Ok)
    }

    /// The bytes as they are stored, or as they come out of their zip file.
    fn stored(&self) -> io::Result<Stream> {
        match &self.entry.member {
            Some(member) => {
                let _ = self.is_compressed.set(true);
                member.clone().open()
            }
            None if self.is_pipe() => Ok(Box::new(pipe::open(&self.entry.path, self.saves_all)?)),
            None if self.entry.bytes == 0 && self.entry.remote.is_none() => {
                storage::open_unsized(&self.entry)
            }
            None => {
                let file = self.open_file()?;
                let is_first_look = self.is_compressed.get().is_none();
                if self.keeps_file_open && is_first_look {
                    *lock(&self.kept_file) = Some(file.clone());
                }
                Ok(Box::new(file.range(0..self.entry.bytes)))
            }
        }
    }

    /// Undoes all compression. It also gives a count of the bytes read from the stored file.
    fn unpack(&self) -> io::Result<(Head, Arc<AtomicU64>)> {
        let stored = Arc::<AtomicU64>::default();
        let mut head = Head::read(Box::new(Counted(self.stored()?, stored.clone())))?;
        let mut codec = Codec::of_head(&mut head)?;
        // Where the bytes are neither text nor any known format, the name has the last word. An empty
        // part of Hadoop's is such a file, and so is a damaged one, which then gets a fitting error.
        if codec.is_none()
            && let (Some(named), _) = Codec::of_name(&self.name)
            && !head.may_be_text()
            && head.binary_format().is_none()
        {
            codec = Some(named);
        }
        let _ = self.is_compressed.set(codec.is_some());
        for _ in 0..=MAX_LAYERS {
            let Some(layer) = codec else { return Ok((head, stored)) };
            head = Head::read(layer.decoder(head.into_stream())?)?;
            codec = Codec::of_head(&mut head)?;
        }
        let name = format!("compressed more than {MAX_LAYERS} times");
        Err(Binary { name, help: "unpack it first" }.into())
    }

    /// The bytes, and a count of how many have been read from the stored file.
    pub fn decompressed(&self) -> io::Result<(Stream, Arc<AtomicU64>)> {
        self.unpack().map(|(head, stored)| (head.into_stream(), stored))
    }

    /// A file that cannot be read is reported later, when its rows are wanted.
    pub fn is_zip(&self) -> bool {
        let codec = self.stored().and_then(Head::read).and_then(|mut head| Codec::of_head(&mut head));
        matches!(codec, Ok(Some(Codec::Zip)))
    }

    /// Whether the bytes are Parquet. It fails if they are in a binary format that `load` cannot read.
    pub fn is_parquet(&self) -> Result<bool> {
        let head = match self.unpack() {
            Ok((head, _)) => head,
            Err(error) if error.get_ref().is_some_and(|cause| cause.is::<Binary>()) => {
                return Err(self.unreadable(error));
            }
            // Damage is reported later, when the rows are wanted.
            Err(_) => return Ok(false),
        };
        match head.binary_format() {
            Some(binary) if !head.is_parquet() => Err(self.unreadable(binary.into())),
            _ => Ok(head.is_parquet()),
        }
    }

    /// The files within this zip file, with their paths there.
    pub fn members(&self) -> Result<Vec<(String, Entry)>> {
        let _ = self.is_compressed.set(true);
        let list = || {
            let archive = if self.is_pipe() {
                Archive::copy_of(self.stored()?)?
            } else {
                Archive::Stored(self.entry.clone())
            };
            archive.members()
        };
        let members = list().map_err(|error| self.unreadable(error))?;
        Ok(members.into_iter().map(|(name, member)| (name, member.into_entry(&self.entry))).collect())
    }

    /// The text from `start` on.
    pub fn decoded(&self, options: &Options, start: u64) -> Result<Decoded> {
        let open = || {
            let (head, stored) = self.unpack()?;
            let encoding =
                Encoding::for_bom(&head.bytes).map(|bom| bom.0).or(options.encoding).unwrap_or(UTF_8);
            // UTF-16 has bytes of every value, so it may look like anything.
            if ![UTF_16LE, UTF_16BE].contains(&encoding)
                && let Some(binary) = head.binary_format()
            {
                return Err(binary.into());
            }
            let bytes = head.into_stream();
            let mut reader: Box<dyn Read + Send> = match encoding == UTF_8 {
                true => bytes,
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
        "if it is text, name the file's encoding, as in `with encoding = \"gbk\"`, \"windows-1252\" or \"utf-16le\"",
    )
}

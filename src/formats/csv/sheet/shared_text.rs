//! The text of one sheet, for all who read it.
//!
//! The header, the rows and the rules for totals each read the text from its start. Parsing a sheet is slow, so it
//! is done once, and only as far as some reader has come. The text so far is kept in a temporary file.

use std::io::{self, Read};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, Weak};

use encoding_rs::UTF_8;

use crate::error::{Error, Result};
use crate::formats::csv::file::CsvFileState;
use crate::formats::read::OpenFile;
use crate::formats::records::DecodedText;
use crate::memory::{Purpose, Reservation};
use crate::storage::{FileSystem, TemporaryFile};
use crate::threads::lock;

/// The text of a small sheet needs no temporary file.
const MAX_BYTES_IN_MEMORY: usize = 256 << 10;
/// So many workbooks of one input stay open between the reading of their headers and that of their rows.
const MAX_KEPT_FILES: usize = 16;

/// Adds some more text, and says whether any follows. The text before an error counts too.
type ConvertMore = dyn FnMut(&mut Vec<u8>) -> Result<bool> + Send;

/// A sheet that is open.
pub struct SheetSource {
    pub convert_more: Box<ConvertMore>,
    /// The memory that the open workbook takes.
    pub memory_bytes: usize,
    pub disk_bytes_read: Arc<AtomicU64>,
}

#[derive(Default)]
pub struct TextCache {
    /// The text, for as long as anything holds it.
    in_use: Weak<Mutex<SharedText>>,
    /// This holds the text if there is room for its workbook.
    _kept: Option<Arc<Mutex<SharedText>>>,
}

struct SharedText {
    /// The open workbook and its memory, until the sheet ends or fails.
    source: Result<Option<(SheetSource, Reservation)>>,
    disk_bytes_read: Arc<AtomicU64>,
    files: Arc<dyn FileSystem>,
    /// The start of the text.
    saved: Option<TemporaryFile>,
    saved_bytes: u64,
    /// The rest of the text so far.
    recent: Vec<u8>,
}

/// The text of a file's sheet from the offset `start` on. The sheet is opened unless it is open already.
pub fn read(
    file: OpenFile,
    start: u64,
    open: &dyn Fn(OpenFile) -> Result<SheetSource>,
) -> Result<DecodedText> {
    let mut cache = lock(&file.format_state(|| Ok(CsvFileState::default()))?.sheet_text);
    let text = match cache.in_use.upgrade() {
        Some(text) => text,
        None => {
            let source = open(file)?;
            let memory = &file.owner.host.memory;
            let room = memory.try_reserve(Purpose::Blocks, source.memory_bytes);
            let is_kept = room.is_some() && file.index < MAX_KEPT_FILES;
            let reservation = room.unwrap_or_else(|| memory.reserve(Purpose::Blocks, source.memory_bytes));
            let text = Arc::new(Mutex::new(SharedText {
                disk_bytes_read: source.disk_bytes_read.clone(),
                source: Ok(Some((source, reservation))),
                files: file.owner.host.files.clone(),
                saved: None,
                saved_bytes: 0,
                recent: Vec::new(),
            }));
            *cache = TextCache { in_use: Arc::downgrade(&text), _kept: is_kept.then(|| text.clone()) };
            text
        }
    };
    let disk_bytes_read = lock(&text).disk_bytes_read.clone();
    Ok(DecodedText {
        reader: Box::new(TextReader { text, position: start }),
        encoding: UTF_8,
        disk_bytes_read,
    })
}

impl SharedText {
    fn read_at(&mut self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        while position >= self.saved_bytes + self.recent.len() as u64 {
            if !self.convert_more()? {
                return Ok(0);
            }
        }
        match &self.saved {
            Some(saved) if position < self.saved_bytes => {
                saved.range(position..self.saved_bytes).read(buffer)
            }
            _ => (&self.recent[(position - self.saved_bytes) as usize..]).read(buffer),
        }
    }

    /// Returns false if the sheet had ended before.
    fn convert_more(&mut self) -> io::Result<bool> {
        let source = self.source.as_mut().map_err(|error| io::Error::other(error.clone()))?;
        let Some((source, _)) = source else { return Ok(false) };
        if self.recent.len() > MAX_BYTES_IN_MEMORY {
            let saved = match &mut self.saved {
                Some(saved) => saved,
                none => none.insert(TemporaryFile::new(self.files.tree())?),
            };
            if let Err(cause) = saved.append(&self.recent) {
                let error = Error::new(format!("cannot write a temporary file: {cause}"));
                self.source = Err(error.with_help("free some disk space, or set TMPDIR to another disk"));
                return Ok(true);
            }
            self.saved_bytes += self.recent.len() as u64;
            self.recent.clear();
        }
        match (source.convert_more)(&mut self.recent) {
            Ok(true) => {}
            Ok(false) => self.source = Ok(None),
            Err(error) => self.source = Err(error),
        }
        Ok(true)
    }
}

struct TextReader {
    text: Arc<Mutex<SharedText>>,
    position: u64,
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = lock(&self.text).read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

//! Appends encoded rows to the files of one output, within a budget of memory and of open files.

use std::io::{self, Write};
use std::sync::Arc;

use hashbrown::HashMap;

use super::compression::{Compression, compress};
use super::encoder::{EncodedRows, Encoder};
use super::limits::MAX_FOLDERS;
use super::write::WriteQueue;
use super::write::spool::{Piece, Spool, add_to_pieces};
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::storage::{FileSystem, OutputCommitter, OutputFile, Part};

/// This many files stay open. Any further file is opened for each write and closed again.
const MAX_OPEN_FILES: usize = 64;
/// Fewer bytes are not worth a call to the system.
const MIN_WRITE_BYTES: usize = 32 << 10;
/// The buffers of all files may take an eighth of the memory, within these bounds. So may the queue.
const MIN_BUFFERED_BYTES: usize = 4 << 20;
const MAX_BUFFERED_BYTES: usize = 32 << 20;

pub struct PartFiles {
    encoder: Arc<Encoder>,
    /// What every file starts with.
    file_start: Vec<u8>,
    parts: Vec<PartFile>,
    index_of_part: HashMap<Part, usize>,
    buffered_bytes: usize,
    max_buffered_bytes: usize,
    /// The large writes. They must be done before a file is read or finished.
    pub queue: Arc<WriteQueue>,
    // This is dropped after the parts, because Windows cannot remove a folder that has open files in it.
    place: FilePlace,
}

/// Where the files of an output are made.
pub enum FilePlace {
    Staging(OutputCommitter),
    /// The output is this one temporary file, which will be printed.
    Temporary(OutputFile, Arc<dyn FileSystem>),
}

struct PartFile {
    /// The name within the output folder.
    name: String,
    has_rows: bool,
    /// Whether the bytes are spooled rows, which wait for the second pass.
    is_spooled: bool,
    spooled_pieces: Vec<Piece>,
    spooled_rows: usize,
    /// The bytes that are not yet compressed and written.
    buffer: Vec<u8>,
    /// The file is made when the first bytes are written.
    file: Option<OutputFile>,
}

impl PartFiles {
    pub fn new(encoder: Arc<Encoder>, place: FilePlace, memory: &Memory) -> Result<Self> {
        let max_buffered_bytes = (memory.limit / 8).clamp(MIN_BUFFERED_BYTES, MAX_BUFFERED_BYTES);
        let file_start = encoder.format.file_start()?;
        Ok(Self {
            encoder,
            file_start,
            parts: Vec::new(),
            index_of_part: HashMap::new(),
            buffered_bytes: 0,
            max_buffered_bytes,
            queue: Arc::new(WriteQueue::new(max_buffered_bytes)),
            place,
        })
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    pub fn into_place(self) -> FilePlace {
        self.place
    }

    /// The index of a part's file. A part that is new gets the next index.
    pub fn find_or_add(&mut self, part: &Part) -> Result<usize> {
        if let Some(&index) = self.index_of_part.get(part) {
            return Ok(index);
        }
        let index = self.parts.len();
        if matches!(part, Part::Folder(_)) && index == MAX_FOLDERS {
            return Err(Error::new(format!(
                "`partition by each` would make more than {MAX_FOLDERS} folders"
            ))
            .with_help("partition by a field with fewer values, or use `partition by key % 16`")
            .at(self.encoder.target.destination.span));
        }
        self.parts.push(PartFile {
            name: self.encoder.target.destination.file_name(part),
            has_rows: false,
            is_spooled: self.encoder.spools_rows,
            spooled_pieces: Vec::new(),
            spooled_rows: 0,
            buffer: Vec::new(),
            file: None,
        });
        self.index_of_part.insert(part.clone(), index);
        Ok(index)
    }

    pub fn append(&mut self, index: usize, rows: EncodedRows) -> io::Result<()> {
        let part = &mut self.parts[index];
        let old_capacity = part.buffer.capacity();
        if let Some(size) = rows.spooled_size {
            part.spooled_rows += size.rows;
            self.encoder.format.check_row_count(part.spooled_rows).map_err(io::Error::other)?;
            add_to_pieces(&mut part.spooled_pieces, rows.bytes.len(), size);
        } else {
            let before = if part.has_rows { self.encoder.format.between_batches() } else { &self.file_start };
            part.buffer.extend_from_slice(before);
            part.has_rows = true;
        }
        let is_large = rows.is_compressed || rows.bytes.len() >= MIN_WRITE_BYTES;
        if !is_large {
            part.buffer.extend_from_slice(&rows.bytes);
        }
        self.buffered_bytes += part.buffer.capacity() - old_capacity;
        if is_large {
            self.flush(index)?;
            self.write_later(index, rows.bytes)?;
        } else if part.buffer.len() >= 2 * MIN_WRITE_BYTES {
            self.flush(index)?;
        }
        if self.buffered_bytes > self.max_buffered_bytes {
            for index in 0..self.parts.len() {
                self.flush(index)?;
            }
        }
        Ok(())
    }

    /// Writes the end of a part's file.
    pub fn finish(&mut self, index: usize) -> io::Result<()> {
        let mut rest = self.take_buffer(index);
        let part = &self.parts[index];
        if !part.has_rows {
            rest.extend_from_slice(&self.file_start);
        }
        rest.extend_from_slice(self.encoder.format.file_end(part.has_rows));
        // A compressed file with no rows still needs the header of its codec.
        if !rest.is_empty() || part.file.is_none() {
            self.compress_and_write(index, &rest)?;
        }
        self.take_or_create_file(index)?.finish()
    }

    /// Takes the spooled rows out of a part, which then starts again with no bytes.
    pub fn take_spool(&mut self, index: usize) -> Spool {
        let buffer = self.take_buffer(index);
        let part = &mut self.parts[index];
        part.is_spooled = false;
        Spool { file: part.file.take(), buffer, pieces: std::mem::take(&mut part.spooled_pieces) }
    }

    /// Takes the file out of a part, or makes the file if there is none yet.
    pub fn take_or_create_file(&mut self, index: usize) -> io::Result<OutputFile> {
        let part = &mut self.parts[index];
        match (part.file.take(), &mut self.place) {
            (Some(file), _) => Ok(file),
            (None, FilePlace::Staging(committer)) if part.is_spooled => committer.create_scratch_file(),
            (None, FilePlace::Staging(committer)) => committer.create_file(&part.name),
            (None, FilePlace::Temporary(_, file_system)) if part.is_spooled => {
                OutputFile::temporary(file_system)
            }
            (None, FilePlace::Temporary(file, _)) => Ok(file.clone()),
        }
    }

    fn take_buffer(&mut self, index: usize) -> Vec<u8> {
        let buffer = std::mem::take(&mut self.parts[index].buffer);
        self.buffered_bytes -= buffer.capacity();
        buffer
    }

    fn flush(&mut self, index: usize) -> io::Result<()> {
        let buffer = self.take_buffer(index);
        if buffer.is_empty() { Ok(()) } else { self.compress_and_write(index, &buffer) }
    }

    fn compress_and_write(&mut self, index: usize, bytes: &[u8]) -> io::Result<()> {
        let compression = self.encoder.target.compression;
        if compression == Compression::None || self.parts[index].is_spooled {
            self.write(index, bytes)
        } else {
            self.write(index, &compress(bytes, compression)?)
        }
    }

    fn write_later(&mut self, index: usize, bytes: Vec<u8>) -> io::Result<()> {
        match &mut self.parts[index].file {
            Some(file) if index < MAX_OPEN_FILES => {
                let held_bytes = bytes.capacity();
                self.queue.add(index, file.reserve(bytes)?, held_bytes)
            }
            _ => self.write(index, &bytes),
        }
    }

    fn write(&mut self, index: usize, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.take_or_create_file(index)?;
        file.write_all(bytes)?;
        if index >= MAX_OPEN_FILES {
            file.close();
        }
        self.parts[index].file = Some(file);
        Ok(())
    }
}

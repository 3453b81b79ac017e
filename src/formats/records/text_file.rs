//! One file of text whose start has been read.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::UTF_8;

use super::chunk::CHUNK_BYTES;
use super::decode::{DecodedText, TextOptions, decode};
use super::footer::WithoutFooter;
use super::record_ends::{LineCounter, RecordEnds};
use crate::error::Result;
use crate::formats::read::{OpenFile, TextHead};
use crate::threads::lock;

pub struct TextFile<'a> {
    pub file: OpenFile<'a>,
    pub options: &'a TextOptions,
    pub head: &'a TextHead,
    pub record_ends: Arc<dyn RecordEnds>,
}

impl TextFile<'_> {
    /// The text from the first record on, without the footer.
    pub fn records(&self) -> Result<DecodedText> {
        let mut text = decode(self.file, self.options, self.head.offset)?;
        if self.options.footer > 0 {
            text.reader = Box::new(WithoutFooter::new(text.reader, self, self.options.footer));
        }
        Ok(text)
    }

    /// Whether any of the records can be read without reading those before it.
    pub fn is_seekable(&self) -> bool {
        self.is_text_on_disk() && self.options.footer == 0
    }

    /// Whether offsets in the text are positions in the file on disk. That is not so for a file that claims to
    /// be empty, as those in `/proc` do.
    fn is_text_on_disk(&self) -> bool {
        !self.is_converted()
            && !self.file.is_compressed()
            && self.file.info.bytes() > 0
            && self.head.encoding == UTF_8
    }

    /// Whether the text is made from a file of another format, such as a workbook.
    pub fn is_converted(&self) -> bool {
        self.options.converter.is_some()
    }

    /// An origin usually holds an offset, and the line is counted only for an error. A pipe that is not saved
    /// cannot be read again for that, so its origins hold lines. So do those of a file that is slow to convert.
    pub fn origins_are_lines(&self) -> bool {
        self.is_converted() || self.file.info.is_pipe() && !self.file.owner.keeps_copy_of_pipes()
    }

    pub fn line_of_origin(&self, position_in_file: u64) -> Result<u64> {
        if self.origins_are_lines() { Ok(position_in_file) } else { self.line_at(position_in_file) }
    }

    /// The line that holds the byte at `offset`. It is found by reading the file again.
    pub fn line_at(&self, offset: u64) -> Result<u64> {
        let mut known_lines = lock(&self.file.state.known_lines);
        let (start, first_line) = match known_lines.range(..=offset).next_back() {
            Some((start, line)) => (*start, *line),
            None => (self.head.offset, self.head.first_line),
        };
        let mut reader: Box<dyn Read> = if self.is_text_on_disk() {
            Box::new(self.file.open()?.range(start..offset))
        } else {
            Box::new(decode(self.file, self.options, start)?.reader.take(offset.saturating_sub(start)))
        };
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut line_breaks = LineCounter::default();
        loop {
            let count = reader.read(&mut buffer).map_err(|error| self.file.read_error(error))?;
            if count == 0 {
                break;
            }
            line_breaks.add(&buffer[..count]);
        }
        let line = first_line + line_breaks.count;
        known_lines.insert(offset, line);
        Ok(line)
    }
}

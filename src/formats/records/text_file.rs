//! One file of text whose layout is known.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::UTF_8;

use super::chunk::CHUNK_BYTES;
use super::decode::{DecodedText, TextOptions, decode};
use super::footer::WithoutFooter;
use super::framing::{Framing, count_line_breaks};
use crate::data::lock;
use crate::error::Result;
use crate::formats::read::{OpenFile, TextLayout};

pub struct TextFile<'a> {
    pub file: OpenFile<'a>,
    pub options: &'a TextOptions,
    pub layout: &'a TextLayout,
    pub framing: Arc<dyn Framing>,
}

impl TextFile<'_> {
    /// The text from the first record on, without the footer.
    pub fn records(&self) -> Result<DecodedText> {
        let mut text = decode(self.file, self.options, self.layout.start)?;
        if self.options.footer > 0 {
            text.reader =
                Box::new(WithoutFooter::new(text.reader, self.framing.clone(), self.options.footer));
        }
        Ok(text)
    }

    /// Whether any of the records can be read without reading those before it.
    pub fn is_seekable(&self) -> bool {
        self.is_stored_as_text() && self.options.footer == 0
    }

    /// Whether offsets in the text are positions in the stored file. That is not so for a file that claims to
    /// be empty, as those in `/proc` do.
    fn is_stored_as_text(&self) -> bool {
        !self.file.is_compressed() && self.file.data.bytes() > 0 && self.layout.encoding == UTF_8
    }

    /// An origin usually holds an offset, and the line is counted only for an error. A pipe that is not saved
    /// cannot be read again for that, so its origins hold lines.
    pub fn origins_are_lines(&self) -> bool {
        self.file.data.is_pipe() && !self.file.owner.saves_pipes
    }

    pub fn line_of_origin(&self, distance: u64) -> Result<u64> {
        if self.origins_are_lines() { Ok(distance) } else { self.line_at(distance) }
    }

    /// The line that holds the byte at `offset`. It is found by reading the file again.
    pub fn line_at(&self, offset: u64) -> Result<u64> {
        let mut known_lines = lock(&self.file.state.known_lines);
        let (start, mut line) = match known_lines.range(..=offset).next_back() {
            Some((start, line)) => (*start, *line),
            None => (self.layout.start, self.layout.first_line),
        };
        let mut reader: Box<dyn Read> = if self.is_stored_as_text() {
            Box::new(self.file.open()?.range(start..offset))
        } else {
            Box::new(decode(self.file, self.options, start)?.reader.take(offset.saturating_sub(start)))
        };
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut is_after_return = false;
        while let count @ 1.. = reader.read(&mut buffer).map_err(|error| self.file.read_error(error))? {
            // A CRLF that is divided between two reads is one line break.
            line += count_line_breaks(&buffer[..count]) - u64::from(is_after_return && buffer[0] == b'\n');
            is_after_return = buffer[count - 1] == b'\r';
        }
        known_lines.insert(offset, line);
        Ok(line)
    }
}

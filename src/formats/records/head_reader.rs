//! Reads the start of a file of text, to learn its encoding, its header and where its records begin.

use std::io::{BufRead, BufReader, Read};

use encoding_rs::Encoding;

use super::chunk::CHUNK_BYTES;
use super::decode::{BOM, DecodedText, TextOptions, decode, not_text_error};
use super::long_record::{THIS_RECORD, grow};
use super::record_ends::{Lines, QuotedRanges, RecordEnds, count_line_breaks};
use crate::error::Result;
use crate::formats::limits::MAX_RECORD_BYTES;
use crate::formats::read::{FormatData, OpenFile, TextHead};
use crate::storage::SequentialReader;

/// This many bytes are enough for most headers.
pub const USUAL_HEAD_BYTES: usize = 4096;
/// Up to this size, each read doubles what is known of a file.
const MAX_DOUBLED_HEAD_BYTES: usize = 4 << 20;
/// A pipe is read one line at a time up to this many lines, so that no line is waited for that is not needed.
const MAX_SINGLE_LINES: usize = 100;

/// What the start of a file shows. If that is not known yet, at least `head_bytes` of the file are read for it.
/// `read_header` must then move the reader to the first record.
pub fn text_head<'a>(
    file: OpenFile<'a>,
    options: &TextOptions,
    head_bytes: usize,
    read_header: impl FnOnce(&mut HeadReader) -> Result<FormatData>,
) -> Result<&'a TextHead> {
    if let Some(head) = &file.layout().text {
        return Ok(head);
    }
    let read_head = || read_text_head(file, options, head_bytes, read_header);
    file.state.text_head.get_or_init(read_head).as_ref().map_err(Clone::clone)
}

/// The same as [`text_head`], but it always reads the file, and the result is not kept.
pub fn read_text_head(
    file: OpenFile,
    options: &TextOptions,
    head_bytes: usize,
    read_header: impl FnOnce(&mut HeadReader) -> Result<FormatData>,
) -> Result<TextHead> {
    let DecodedText { reader, encoding, .. } = decode(file, options, 0)?;
    let goes_by_lines = file.info.is_pipe() && options.footer == 0 && options.converter.is_none();
    let mut head = HeadReader {
        file,
        reader: BufReader::with_capacity(if goes_by_lines { USUAL_HEAD_BYTES } else { 1 }, reader),
        single_lines: if goes_by_lines { MAX_SINGLE_LINES } else { 0 },
        encoding,
        bytes: Vec::new(),
        used: 0,
        offset: 0,
        line: 1,
        has_ended: false,
    };
    head.read(head_bytes)?;
    let has_bom = head.rest().starts_with(BOM);
    if has_bom {
        head.advance(BOM.len());
    }
    head.skip_zeros()?;
    // UTF-16 has a zero in every other byte of English text.
    if head.rest().get(1) == Some(&0) {
        return Err(not_text_error(encoding).in_data(file.place(1)));
    }
    while head.line <= options.skip.unwrap_or(0) && head.skip_line()? {}
    if head.goes_by_lines() && head.rest().is_empty() && options.skip.is_some() {
        head.read_more()?;
    }
    let header = read_header(&mut head)?;
    Ok(TextHead { encoding, has_bom, offset: head.offset, first_line: head.line, header })
}

/// Reads the start of a file, only as far as is needed.
pub struct HeadReader<'a> {
    pub file: OpenFile<'a>,
    pub encoding: &'static Encoding,
    reader: BufReader<SequentialReader>,
    /// How many more reads end at a line break. The bytes in `rest` never depend on when they arrive.
    single_lines: usize,
    bytes: Vec<u8>,
    /// How many of the bytes have been passed.
    used: usize,
    /// The offset at which `rest` starts.
    pub offset: u64,
    /// The line on which `rest` starts.
    pub line: u64,
    /// Whether `rest` reaches the end of the file.
    pub has_ended: bool,
}

impl HeadReader<'_> {
    /// The bytes that have been read but not yet passed.
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    /// Whether [`Self::read_more`] waits for no more than one line.
    pub fn goes_by_lines(&self) -> bool {
        self.single_lines > 0
    }

    pub fn advance(&mut self, count: usize) {
        self.line += count_line_breaks(&self.rest()[..count]);
        self.offset += count as u64;
        self.used += count;
    }

    /// Returns false if there is no more, or if `rest` is already longer than any record may be.
    pub fn read_more(&mut self) -> Result<bool> {
        if self.has_ended || self.rest().len() > MAX_RECORD_BYTES {
            return Ok(false);
        }
        // A long record is read in smaller steps, so that little is read past its end.
        let known = self.rest().len();
        self.read(known.clamp(USUAL_HEAD_BYTES, MAX_DOUBLED_HEAD_BYTES).max(known / 8))?;
        Ok(true)
    }

    /// Call this before the work on `rest` takes so much memory besides it.
    pub fn make_room(&self, extra_bytes: usize) -> Result<()> {
        let outcome =
            self.file.owner.host.memory.make_room(self.bytes.len() + extra_bytes, || THIS_RECORD.into());
        outcome.map_err(|error| error.in_data(self.file.place(self.line)))
    }

    fn read(&mut self, count: usize) -> Result<()> {
        self.bytes.drain(..std::mem::take(&mut self.used));
        let length = self.bytes.len() + count;
        grow(&mut self.bytes, length, self.file.owner)
            .map_err(|error| error.in_data(self.file.place(self.line)))?;
        self.bytes.reserve(count);
        let is_one_line = self.goes_by_lines();
        self.single_lines = self.single_lines.saturating_sub(1);
        let mut reader = self.reader.by_ref().take(count as u64);
        let outcome = if is_one_line {
            reader.read_until(b'\n', &mut self.bytes)
        } else {
            reader.read_to_end(&mut self.bytes)
        };
        let read = outcome.map_err(|error| self.file.read_error(error))?;
        self.has_ended = read < count && !(is_one_line && read > 0 && self.bytes.ends_with(b"\n"));
        Ok(())
    }

    /// A log starts with zeros if it was emptied while its program continued to write.
    fn skip_zeros(&mut self) -> Result<()> {
        while self.rest().first() == Some(&0) {
            self.advance(self.rest().iter().take_while(|&&byte| byte == 0).count());
            if self.rest().len() < 2 && !self.has_ended {
                self.read(CHUNK_BYTES)?;
            }
        }
        Ok(())
    }

    /// Returns false at the end of the file.
    pub fn skip_line(&mut self) -> Result<bool> {
        loop {
            if let Some(end) = Lines.end_after(self.rest(), &QuotedRanges::default(), 0) {
                self.advance(end);
                return Ok(true);
            }
            // A CR at the end is kept, because an LF may follow it.
            let kept = usize::from(!self.has_ended && self.rest().ends_with(b"\r"));
            self.advance(self.rest().len() - kept);
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }
}

//! Reads the top of a file, to learn where its records start and how they are framed.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Mutex, OnceLock};

use encoding_rs::Encoding;

use super::MAX_RECORD_BYTES;
use super::blocks::BLOCK_BYTES;
use super::footer::WithoutFooter;
use super::framing::{Framing, Spans, count_line_breaks};
use super::options::Options;
use super::source::{BOM, Decoded, Source, not_text};
use super::stored::Outputs;
use super::table::{Findings, Table, read_header};
use crate::data::lock;
use crate::error::{Error, Result};
use crate::formats::Format;

/// What reading a file has shown so far.
#[derive(Debug, Default)]
pub struct Learned {
    pub findings: Findings,
    pub outputs: Outputs,
    shape: OnceLock<Result<Shape>>,
    /// The lines at some offsets, so that many errors do not each count from the top.
    known_lines: Mutex<BTreeMap<u64, u64>>,
}

/// What the top of a file says about the rest. Offsets count bytes of the decoded text.
#[derive(Debug)]
pub struct Shape {
    pub encoding: &'static Encoding,
    pub has_bom: bool,
    /// The offset and line of the first record.
    pub start: u64,
    pub first_line: u64,
    pub framing: Framing,
    /// `None` for other formats than CSV and TSV, and for a file with no rows at all.
    pub table: Option<Table>,
    /// Whether the records are the items of a JSON array.
    pub in_array: bool,
}

impl Source {
    /// The text from the first record on, without the footer.
    pub fn records(&self, options: &Options, shape: &Shape) -> Result<Decoded> {
        let mut decoded = self.decoded(options, shape.start)?;
        if options.footer > 0 {
            decoded.reader =
                Box::new(WithoutFooter::new(decoded.reader, shape.framing.clone(), options.footer));
        }
        Ok(decoded)
    }

    /// Whether any stretch of the records can be read without reading those before it.
    pub fn is_seekable(&self, options: &Options, shape: &Shape) -> bool {
        self.is_plain(shape) && options.footer == 0
    }

    /// Reads the top of the file, the first time that it is needed.
    pub fn shape(&self, format: Format, options: &Options) -> Result<&Shape> {
        self.learned.shape.get_or_init(|| self.read_shape(format, options)).as_ref().map_err(Error::clone)
    }

    fn read_shape(&self, format: Format, options: &Options) -> Result<Shape> {
        let Decoded { reader, encoding, .. } = self.decoded(options, 0)?;
        let mut top = Top {
            source: self,
            reader,
            encoding,
            bytes: Vec::new(),
            used: 0,
            offset: 0,
            line: 1,
            ended: false,
        };
        top.read(if format == Format::Text { 3 } else { 4096 })?;
        let has_bom = top.rest().starts_with(BOM);
        top.advance(if has_bom { BOM.len() } else { 0 });
        // UTF-16 has a zero in every other byte of English text.
        top.skip_zeros()?;
        if top.rest().get(1) == Some(&0) {
            return Err(not_text(encoding).in_data(self.place(1)));
        }
        while top.line <= options.skip.unwrap_or(0) && top.skip_line()? {}

        let (mut framing, mut table, mut in_array) = (Framing::Lines, None, false);
        if let Format::Csv | Format::Tsv = format {
            table = read_header(&mut top, format, options)?;
            if let Some(table) = &table {
                framing = table.dialect.framing(options);
            }
        } else if format == Format::Json {
            while top.rest().trim_ascii_start().is_empty() && top.read_more()? {}
            let gap = top.rest().len() - top.rest().trim_ascii_start().len();
            in_array = top.rest().get(gap) == Some(&b'[');
            top.advance(if in_array { gap + 1 } else { 0 });
            framing = Framing::Json;
        }
        Ok(Shape { encoding, has_bom, start: top.offset, first_line: top.line, framing, table, in_array })
    }

    /// The line that holds the byte at `offset`, found by reading the file again.
    pub fn line_at(&self, shape: &Shape, options: &Options, offset: u64) -> Result<u64> {
        let mut known = lock(&self.learned.known_lines);
        let nearest = known.range(..=offset).next_back();
        let (start, mut line) =
            nearest.map_or((shape.start, shape.first_line), |(start, line)| (*start, *line));
        let mut reader: Box<dyn Read> = match self.is_plain(shape) {
            true => Box::new(self.open()?.range(start..offset)),
            false => Box::new(self.decoded(options, start)?.reader.take(offset.saturating_sub(start))),
        };
        let (mut buffer, mut after_return) = (vec![0; BLOCK_BYTES], false);
        while let count @ 1.. = reader.read(&mut buffer).map_err(|error| self.unreadable(error))? {
            line += count_line_breaks(&buffer[..count]) - u64::from(after_return && buffer[0] == b'\n');
            after_return = buffer[count - 1] == b'\r';
        }
        known.insert(offset, line);
        Ok(line)
    }
}

/// The top of a file, read only as far as is needed.
pub struct Top<'a> {
    pub source: &'a Source,
    pub encoding: &'static Encoding,
    reader: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    used: usize,
    /// The offset and line at which `rest` starts.
    pub offset: u64,
    pub line: u64,
    pub ended: bool,
}

impl Top<'_> {
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    pub fn advance(&mut self, count: usize) {
        self.line += count_line_breaks(&self.rest()[..count]);
        self.offset += count as u64;
        self.used += count;
    }

    /// False if there is no more, or if `rest` already holds more than any record may.
    pub fn read_more(&mut self) -> Result<bool> {
        if self.ended || self.rest().len() > MAX_RECORD_BYTES {
            return Ok(false);
        }
        self.read(self.rest().len().max(4096))?;
        Ok(true)
    }

    fn read(&mut self, count: usize) -> Result<()> {
        self.bytes.drain(..std::mem::take(&mut self.used));
        self.bytes.reserve(count);
        let read = self.reader.by_ref().take(count as u64).read_to_end(&mut self.bytes);
        self.ended = read.map_err(|error| self.source.unreadable(error))? < count;
        Ok(())
    }

    /// A log that was emptied while its program went on writing starts with zeros.
    fn skip_zeros(&mut self) -> Result<()> {
        while self.rest().first() == Some(&0) {
            self.advance(self.rest().iter().take_while(|&&byte| byte == 0).count());
            if self.rest().len() < 2 && !self.ended {
                self.read(BLOCK_BYTES)?;
            }
        }
        Ok(())
    }

    /// False at the end of the file.
    pub fn skip_line(&mut self) -> Result<bool> {
        loop {
            if let Some(end) = Framing::Lines.end_after(self.rest(), &Spans::default(), 0) {
                self.advance(end);
                return Ok(true);
            }
            self.advance(self.rest().len() - usize::from(!self.ended && self.rest().ends_with(b"\r")));
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }
}

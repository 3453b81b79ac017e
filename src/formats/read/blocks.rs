//! Reads text in blocks of whole records that are small enough to stay in the processor's cache.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::MAX_RECORD_BYTES;
use super::framing::{Framing, Spans};
use super::output::Output;
use super::source::not_text;
use crate::error::{Error, Result};

pub const BLOCK_BYTES: usize = 128 << 10;
/// Zeros after the text, so that a loop can load whole words from its last bytes.
pub const SPARE_BYTES: usize = 16;
/// Holds the longest record with its line break.
pub const MAX_WINDOW: usize = MAX_RECORD_BYTES + 2;

pub struct Block {
    pub text: Arc<String>,
    /// Without the spare bytes.
    pub length: usize,
    pub spans: Spans,
}

/// Turns records into rows.
pub trait Parser {
    /// `range` is whole records of the block.
    fn parse(&mut self, block: &Block, range: Range<usize>, output: &mut Output) -> Result<()>;

    /// Called after the last record of a file.
    fn finish(&mut self, _output: &mut Output) -> Result<()> {
        Ok(())
    }
}

/// Feeds all of `reader` to the parser. `buffer` is kept between calls, to spare allocating it.
pub fn read(
    reader: &mut dyn Read,
    expected_bytes: u64,
    buffer: &mut Vec<u8>,
    parser: &mut dyn Parser,
    output: &mut Output,
) -> Result<()> {
    let (source, shape) = (output.source, output.shape());
    let usual = expected_bytes.saturating_add(1).min(BLOCK_BYTES as u64) as usize;
    let (mut window, mut carried) = (usual, Vec::new());
    loop {
        buffer.reserve_exact((window + SPARE_BYTES).saturating_sub(buffer.len()));
        buffer.resize(window, 0);
        buffer[..carried.len()].copy_from_slice(&carried);
        let (count, outcome) = fill(reader, &mut buffer[carried.len()..]);
        let bytes = &buffer[..carried.len() + count];
        let ended = bytes.len() < window;
        let mut spans = shape.framing.spans(bytes);
        let length = match ended && outcome.is_ok() {
            true => bytes.len(),
            false => shape.framing.last_end(bytes, &spans, bytes.len()).unwrap_or(0),
        };
        carried.clear();
        carried.extend_from_slice(&bytes[length..]);
        if length > 0 {
            spans.last_is_open &= carried.is_empty();
            buffer.truncate(length);
            let (text, invalid) = validated(std::mem::take(buffer), shape.encoding);
            let block = Block { text: Arc::new(text), length, spans };
            parse_around(&block, &invalid, &shape.framing, parser, output)?;
            output.end_block(&block);
            // If a stage kept the rows, the next block needs memory of its own.
            *buffer = Arc::into_inner(block.text).map(String::into_bytes).unwrap_or_default();
        }
        if ended {
            return outcome.map_err(|error| source.unreadable(error));
        }
        if carried.len() >= MAX_WINDOW {
            return Err(output.placed_after(too_long(&shape.framing)));
        }
        window = (2 * carried.len()).clamp(BLOCK_BYTES, MAX_WINDOW);
    }
}

/// Reads until the buffer is full or the reader ends. What came before an error still counts.
pub fn fill(reader: &mut dyn Read, buffer: &mut [u8]) -> (usize, io::Result<()>) {
    let mut count = 0;
    while count < buffer.len() {
        match reader.read(&mut buffer[count..]) {
            Ok(0) => break,
            Ok(more) => count += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (count, Err(error)),
        }
    }
    (count, Ok(()))
}

pub fn too_long(framing: &Framing) -> Error {
    Error::new(format!("a record cannot be longer than {} MiB", MAX_RECORD_BYTES >> 20)).with_help(
        match framing {
            Framing::Lines => "break it into lines; if it is one JSON array, load the file `as json`",
            Framing::Quoted { .. } => "look on this line for a quote that is never closed",
            Framing::Json => "make the file one array of smaller values, or JSON Lines",
        },
    )
}

/// The first stretch that was not text. A decoder leaves U+FFFD where it met one.
pub fn first_invalid(bytes: &[u8], encoding: &'static Encoding) -> Option<Range<usize>> {
    if let Err(error) = simdutf8::compat::from_utf8(bytes) {
        return Some(error.valid_up_to()..error.valid_up_to() + 1);
    }
    let replacement = "\u{fffd}".as_bytes();
    let found = if encoding == UTF_8 { None } else { memchr::memmem::find(bytes, replacement) };
    found.map(|start| start..start + replacement.len())
}

/// The bytes as text, with `?` for those that are none, and the positions of these.
fn validated(mut bytes: Vec<u8>, encoding: &'static Encoding) -> (String, Vec<u32>) {
    bytes.extend_from_slice(&[0; SPARE_BYTES]);
    let (mut invalid, mut checked) = (Vec::new(), 0);
    if encoding != UTF_8 {
        invalid.extend(memchr::memmem::find_iter(&bytes, "\u{fffd}").map(|start| start as u32));
    }
    while let Some(range) = first_invalid(&bytes[checked..], UTF_8) {
        checked += range.start;
        bytes[checked] = b'?';
        invalid.push(checked as u32);
    }
    invalid.sort_unstable();
    // SAFETY: the loop ends only when all before `checked` and all after it were found valid.
    // The standard library's check takes several times as long on text that is not ASCII.
    (unsafe { String::from_utf8_unchecked(bytes) }, invalid)
}

/// Parses a block, except for the records that hold invalid bytes.
fn parse_around(
    block: &Block,
    invalid: &[u32],
    framing: &Framing,
    parser: &mut dyn Parser,
    output: &mut Output,
) -> Result<()> {
    let bytes = &block.text.as_bytes()[..block.length];
    let mut done = 0;
    for position in invalid.iter().map(|&position| position as usize) {
        if position >= done {
            let start = framing.last_end(bytes, &block.spans, position + 1).unwrap_or(0).max(done);
            parser.parse(block, done..start, output)?;
            done = framing.end_after(bytes, &block.spans, position).unwrap_or(bytes.len());
            let error = not_text(output.shape().encoding);
            if block.spans.last_is_open && done == bytes.len() {
                return Err(output.placed(block, position, error));
            }
            output.bad_record(block, position, error)?;
        }
    }
    parser.parse(block, done..block.length, output)
}

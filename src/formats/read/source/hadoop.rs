//! The framing that Hadoop puts around Snappy and LZ4.
//!
//! A file is a row of blocks. A block is its unpacked length, followed by chunks until that length
//! is reached. A chunk is its packed length and its bytes. Lengths have four bytes, the highest first.

use std::io::{self, BufRead, Read};

use super::head::Head;

/// Hadoop's chunks have up to 256 KiB unless it is told otherwise.
const MAX_TRIED_CHUNK_BYTES: usize = 8 << 20;
/// Neither codec can pack data more tightly, so a damaged length cannot ask for more memory than this allows.
const MAX_RATIO: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCodec {
    Snappy,
    Lz4,
}

impl BlockCodec {
    /// Unpacks a chunk to the start of `output`, and gives its length, which is from 1 to `remaining`.
    fn unpack(self, chunk: &[u8], remaining: usize, output: &mut Vec<u8>) -> io::Result<usize> {
        let room = remaining.min(chunk.len().saturating_mul(MAX_RATIO));
        output.resize(output.len().max(room), 0);
        let output = &mut output[..room];
        let count = match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(chunk, output)?,
            Self::Lz4 => lz4_flex::block::decompress_into(chunk, output).map_err(io::Error::other)?,
        };
        if count == 0 { Err(io::Error::other("a block has an empty chunk")) } else { Ok(count) }
    }
}

/// The codec that can unpack the first chunk, if there is one.
pub fn recognise(head: &mut Head) -> io::Result<Option<BlockCodec>> {
    let mut lengths = &head.bytes[..];
    let (Ok(unpacked), Ok(packed)) = (read_length(&mut lengths), read_length(&mut lengths)) else {
        return Ok(None);
    };
    if unpacked == 0 || packed > MAX_TRIED_CHUNK_BYTES {
        return Ok(None);
    }
    head.extend_to(8 + packed)?;
    let Some(chunk) = head.bytes.get(8..8 + packed) else { return Ok(None) };
    // Snappy is first, because its chunks state their length, so it hardly accepts another's.
    let fits = |codec: &BlockCodec| codec.unpack(chunk, unpacked, &mut Vec::new()).is_ok();
    Ok([BlockCodec::Snappy, BlockCodec::Lz4].into_iter().find(fits))
}

fn read_length(packed: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; 4];
    packed.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes) as usize)
}

pub struct Blocks<R> {
    codec: BlockCodec,
    packed: R,
    /// How many bytes the later chunks of the current block must give.
    remaining: usize,
    chunk: Vec<u8>,
    unpacked: Vec<u8>,
    /// The part of `unpacked` that is still to be handed out.
    ready: std::ops::Range<usize>,
}

impl<R: BufRead> Blocks<R> {
    pub fn new(codec: BlockCodec, packed: R) -> Self {
        Self { codec, packed, remaining: 0, chunk: Vec::new(), unpacked: Vec::new(), ready: 0..0 }
    }

    /// Leaves nothing ready only at the end of the file.
    fn unpack_chunk(&mut self) -> io::Result<()> {
        while self.remaining == 0 {
            if self.packed.fill_buf()?.is_empty() {
                return Ok(());
            }
            self.remaining = read_length(&mut self.packed)?;
        }
        let length = read_length(&mut self.packed)?;
        self.chunk.clear();
        if self.packed.by_ref().take(length as u64).read_to_end(&mut self.chunk)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.ready = 0..self.codec.unpack(&self.chunk, self.remaining, &mut self.unpacked)?;
        self.remaining -= self.ready.len();
        Ok(())
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.unpack_chunk()?;
        }
        let count = (&self.unpacked[self.ready.clone()]).read(buffer)?;
        self.ready.start += count;
        Ok(count)
    }
}

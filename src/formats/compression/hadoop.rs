//! The framing that Hadoop puts around Snappy and LZ4.
//!
//! A file is a sequence of blocks. A block is its decompressed length, followed by chunks until that length
//! is reached. A chunk is its compressed length and its bytes. Lengths have four bytes, the highest first.

use std::io::{self, BufRead, Read};

use super::first_bytes::FirstBytes;

/// Hadoop's chunks have up to 256 KiB unless it is told otherwise.
const MAX_TRIED_CHUNK_BYTES: usize = 8 << 20;
/// Neither codec can compress data more tightly, so a damaged length cannot ask for more memory than this allows.
const MAX_RATIO: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCodec {
    Snappy,
    Lz4,
}

impl BlockCodec {
    /// Decompresses a chunk to the start of `output`, and gives its length, which is from 1 to `remaining`.
    fn decompress(self, chunk: &[u8], remaining: usize, output: &mut Vec<u8>) -> io::Result<usize> {
        let max_length = remaining.min(chunk.len().saturating_mul(MAX_RATIO));
        output.resize(output.len().max(max_length), 0);
        let output = &mut output[..max_length];
        let count = match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(chunk, output)?,
            Self::Lz4 => lz4_flex::block::decompress_into(chunk, output).map_err(io::Error::other)?,
        };
        if count == 0 { Err(io::Error::other("a block has an empty chunk")) } else { Ok(count) }
    }
}

/// The codec that can decompress the first chunk, if there is one.
pub fn recognise(first: &mut FirstBytes) -> io::Result<Option<BlockCodec>> {
    let mut lengths = &first.bytes[..];
    let (Ok(decompressed), Ok(compressed)) = (read_length(&mut lengths), read_length(&mut lengths)) else {
        return Ok(None);
    };
    if decompressed == 0 || compressed > MAX_TRIED_CHUNK_BYTES {
        return Ok(None);
    }
    first.extend_to(8 + compressed)?;
    let Some(chunk) = first.bytes.get(8..8 + compressed) else { return Ok(None) };
    // Snappy is tried first. Its chunks state their length, so it hardly ever accepts a chunk of LZ4.
    let fits = |codec: &BlockCodec| codec.decompress(chunk, decompressed, &mut Vec::new()).is_ok();
    Ok([BlockCodec::Snappy, BlockCodec::Lz4].into_iter().find(fits))
}

fn read_length(compressed: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; 4];
    compressed.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes) as usize)
}

pub struct BlockDecoder<R> {
    codec: BlockCodec,
    compressed: R,
    /// How many bytes the later chunks of the current block must give.
    remaining: usize,
    chunk: Vec<u8>,
    decompressed: Vec<u8>,
    /// The part of `decompressed` that is still to be read.
    ready: std::ops::Range<usize>,
}

impl<R: BufRead> BlockDecoder<R> {
    pub fn new(codec: BlockCodec, compressed: R) -> Self {
        Self { codec, compressed, remaining: 0, chunk: Vec::new(), decompressed: Vec::new(), ready: 0..0 }
    }

    /// After this, `ready` is empty only at the end of the file.
    fn decompress_chunk(&mut self) -> io::Result<()> {
        while self.remaining == 0 {
            if self.compressed.fill_buf()?.is_empty() {
                return Ok(());
            }
            self.remaining = read_length(&mut self.compressed)?;
        }
        let length = read_length(&mut self.compressed)?;
        self.chunk.clear();
        if self.compressed.by_ref().take(length as u64).read_to_end(&mut self.chunk)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.ready = 0..self.codec.decompress(&self.chunk, self.remaining, &mut self.decompressed)?;
        self.remaining -= self.ready.len();
        Ok(())
    }
}

impl<R: BufRead> Read for BlockDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.decompress_chunk()?;
        }
        let count = (&self.decompressed[self.ready.clone()]).read(buffer)?;
        self.ready.start += count;
        Ok(count)
    }
}

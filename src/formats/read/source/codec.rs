//! The kinds of compression that `load` reads, and how a file's first bytes show which one it has.

use std::io::{self, BufRead, BufReader, Read};

use super::hadoop::{self, BlockCodec};
use super::head::{Head, Stream};
use super::zip;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Zip,
    /// What Hadoop calls `.deflate`.
    Zlib,
    Lz4Frames,
    SnappyFrames,
    Hadoop(BlockCodec),
}

impl Codec {
    /// What a name such as `part-00000.gz` says, and the name without that extension.
    pub fn of_name(name: &str) -> (Option<Self>, &str) {
        let Some((stem, extension)) = name.rsplit_once('.') else { return (None, name) };
        let codec = match extension.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => Self::Gzip,
            "zst" | "zstd" => Self::Zstd,
            "bz2" => Self::Bzip2,
            "xz" => Self::Xz,
            "zip" => Self::Zip,
            "deflate" | "zlib" | "zz" => Self::Zlib,
            "sz" => Self::SnappyFrames,
            "snappy" => Self::Hadoop(BlockCodec::Snappy),
            "lz4" => Self::Hadoop(BlockCodec::Lz4),
            _ => return (None, name),
        };
        (Some(codec), stem)
    }

    /// What the first bytes say. Hadoop's blocks have no signature, so more of them may be read.
    pub fn of_head(head: &mut Head) -> io::Result<Option<Self>> {
        Ok(match head.bytes[..] {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // `pzstd` starts with a frame that readers skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', ref block @ ..]
                if (block.starts_with(b"1AY&SY") || block.starts_with(b"\x17rE8P\x90"))
                    && !head.is_plain_text() =>
            {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4Frames),
            [0xff, 6, 0, 0, b's', b'N', b'a', b'P', b'p', b'Y', ..] => Some(Self::SnappyFrames),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if is_zlib(head) => Some(Self::Zlib),
            [0, ..] => hadoop::recognise(head)?.map(Self::Hadoop),
            _ => None,
        })
    }

    /// Every decoder reads on through streams that were put end to end, and fails if one is cut short.
    pub fn decoder(self, packed: Stream) -> io::Result<Stream> {
        let packed = BufReader::with_capacity(32 << 10, packed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                // Large dumps are made with `zstd --long=31`, which the library refuses unless told.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
                Box::new(decoder)
            }
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(packed, true)),
            Self::Zip => zip::only_member(packed)?,
            Self::Zlib => Box::new(ZlibStreams(flate2::bufread::ZlibDecoder::new(packed))),
            Self::Lz4Frames => Box::new(Lz4Frames {
                decoder: lz4_flex::frame::FrameDecoder::new(NoEnd(packed)),
                is_between_frames: false,
            }),
            Self::SnappyFrames => Box::new(snap::read::FrameDecoder::new(packed)),
            Self::Hadoop(codec) => Box::new(hadoop::Blocks::new(codec, packed)),
        })
    }
}

/// The two bytes that start zlib data can also start a text, such as `x^2`. So the rest is tried.
fn is_zlib(head: &Head) -> bool {
    match io::copy(&mut flate2::bufread::ZlibDecoder::new(&head.bytes[..]), &mut io::sink()) {
        Ok(_) => true,
        Err(error) => error.kind() == io::ErrorKind::UnexpectedEof && head.is_binary(),
    }
}

struct ZlibStreams(flate2::bufread::ZlibDecoder<BufReader<Stream>>);

impl Read for ZlibStreams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            let nothing: Stream = Box::new(io::empty());
            let rest = std::mem::replace(self.0.get_mut(), BufReader::with_capacity(0, nothing));
            self.0.reset(rest);
        }
    }
}

struct Lz4Frames {
    decoder: lz4_flex::frame::FrameDecoder<NoEnd>,
    is_between_frames: bool,
}

impl Read for Lz4Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if buffer.is_empty() || self.is_between_frames && self.decoder.get_mut().0.fill_buf()?.is_empty()
            {
                return Ok(0);
            }
            // The library gives no bytes at the end of each frame.
            let count = self.decoder.read(buffer)?;
            self.is_between_frames = count == 0;
            if count > 0 {
                return Ok(count);
            }
        }
    }
}

/// The LZ4 library accepts a frame that stops between two blocks. This makes that an error.
struct NoEnd(BufReader<Stream>);

impl Read for NoEnd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it ends within a frame")),
            count => Ok(count),
        }
    }
}

//! The kinds of compression that `store` writes.
//!
//! Compressed streams that are put end to end are again a valid stream, so each thread can compress its own rows.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::wording::quote;

/// Fewer bytes compress badly, so they wait until there are more.
pub const MIN_COMPRESSED_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
}

impl Compression {
    /// The compression that a name such as `sales.csv.GZ` shows, and the name without that extension.
    pub fn of_file_name(name: &str) -> (Self, &str) {
        for compression in [Self::Gzip, Self::Zstd, Self::Bzip2] {
            if name.to_ascii_lowercase().ends_with(compression.extension()) {
                return (compression, &name[..name.len() - compression.extension().len()]);
            }
        }
        (Self::None, name)
    }

    /// Reads the value of the option `compression`.
    pub fn of_option(name: &str) -> Result<Self> {
        match name {
            "none" => Ok(Self::None),
            "gz" | "gzip" => Ok(Self::Gzip),
            "zst" | "zstd" => Ok(Self::Zstd),
            _ => Err(Error::new(format!("{} is not a kind of compression that mrflow writes", quote(name)))
                .with_help("use \"gz\", \"zst\" or \"none\"")),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::Bzip2 => ".bz2",
        }
    }
}

pub fn compress(bytes: &[u8], compression: Compression) -> io::Result<Vec<u8>> {
    match compression {
        Compression::None => Ok(bytes.to_vec()),
        Compression::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(bytes)?;
            encoder.finish()
        }
        Compression::Zstd => {
            let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            compressor.set_parameter(zstd::zstd_safe::CParameter::ChecksumFlag(true))?;
            compressor.compress(bytes)
        }
        Compression::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::default());
            encoder.write_all(bytes)?;
            encoder.finish()
        }
    }
}

/// Compresses the bytes of each write by themselves.
pub struct CompressingWriter<W> {
    pub output: W,
    pub compression: Compression,
}

impl<W: Write> Write for CompressingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.compression == Compression::None {
            return self.output.write(bytes);
        }
        self.output.write_all(&compress(bytes, self.compression)?)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

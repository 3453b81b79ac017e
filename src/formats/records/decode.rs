//! Turns the bytes of a file into UTF-8 text.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::options::TextOptions;
use crate::error::{Error, Result};
use crate::formats::read::file::{Decompressed, OpenFile};
use crate::storage::Stream;

/// The byte order mark.
pub const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct DecodedText {
    pub reader: Stream,
    /// The encoding that the file has.
    pub encoding: &'static Encoding,
    /// How many bytes of the stored file have been read so far.
    pub stored_bytes_read: Arc<AtomicU64>,
}

/// The text of a file, from the offset `start` on.
pub fn decode(file: OpenFile, options: &TextOptions, start: u64) -> Result<DecodedText> {
    let open = || {
        let Decompressed { first_bytes, stored_bytes_read } = file.decompress()?;
        let encoding = match Encoding::for_bom(&first_bytes.bytes) {
            Some((marked, _)) => marked,
            None => options.encoding.unwrap_or(UTF_8),
        };
        // UTF-16 has bytes of every value, so it may look like any binary format.
        if ![UTF_16LE, UTF_16BE].contains(&encoding)
            && let Some(unsupported) = first_bytes.binary_format()
        {
            return Err(unsupported.into());
        }
        let mut reader = first_bytes.into_stream();
        if encoding != UTF_8 {
            reader = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(reader));
        }
        io::copy(&mut reader.by_ref().take(start), &mut io::sink())?;
        Ok(DecodedText { reader, encoding, stored_bytes_read })
    };
    open().map_err(|error| file.read_error(error))
}

pub fn not_text_error(encoding: &'static Encoding) -> Error {
    Error::new(format!("this is not {} text", encoding.name())).with_help(
        "if it is text, name the file's encoding, as in `with encoding = \"gbk\"`, \"windows-1252\" or \"utf-16le\"",
    )
}

/// Whether the decoded bytes are all text. A decoder leaves U+FFFD where it met bytes that were not.
pub fn is_valid_text(bytes: &[u8], encoding: &'static Encoding) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok_and(|text| encoding == UTF_8 || !text.contains('\u{fffd}'))
}

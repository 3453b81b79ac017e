//! Turns the bytes of a file into UTF-8 text, with the options of `load` that all formats made of text have.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
use crate::formats::location::FormatOption;
use crate::formats::read::{Decompressed, OpenFile, Uninterrupted};
use crate::storage::SequentialReader;

#[derive(Default)]
pub struct TextOptions {
    pub encoding: Option<&'static Encoding>,
    /// How many lines at the start of each file are left out.
    pub skip: Option<u64>,
    /// How many records at the end of each file are left out.
    pub footer: usize,
    /// The text that starts a comment.
    pub comment: Option<String>,
    /// This is set for a format that is not text, but is read as text with one line for each row.
    pub converter: Option<Box<Converter>>,
}

/// Gives the text that stands for a file, from an offset on.
pub type Converter = dyn Fn(OpenFile, u64) -> Result<DecodedText> + Send + Sync;

impl TextOptions {
    /// Takes the option if it is one of these four, and ignores any other.
    pub fn set(&mut self, option: &FormatOption) -> Result<()> {
        match option.name.as_str() {
            "encoding" => {
                let label = option.value.as_text().unwrap_or_default();
                let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
                    return Err(option.wrong_value("the name of an encoding").with_help(
                        "some names are \"utf-8\", \"utf-16le\", \"gbk\", \"big5\", \"shift_jis\" and \"windows-1252\"",
                    ));
                };
                self.encoding = Some(encoding);
            }
            "skip" => self.skip = Some(option.checked_count("a number of lines")? as u64),
            "footer" => self.footer = option.checked_count("a number of rows")?,
            "comment" => {
                let is_valid = |text: &str| !text.is_empty() && !text.contains(['\n', '\r']);
                let comment =
                    option.checked_text(is_valid, "the text that starts a comment, such as \"#\"")?;
                self.comment = Some(comment.into());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn is_comment(&self, record: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|comment| record.starts_with(comment.as_bytes()))
    }
}

/// The byte order mark.
pub const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct DecodedText {
    pub reader: SequentialReader,
    /// The encoding that the file has.
    pub encoding: &'static Encoding,
    /// How many bytes of the file on disk have been read so far.
    pub disk_bytes_read: Arc<AtomicU64>,
}

/// The text of a file, from the offset `start` on.
pub fn decode(file: OpenFile, options: &TextOptions, start: u64) -> Result<DecodedText> {
    if let Some(convert) = &options.converter {
        return convert(file, start);
    }
    let open = || {
        let Decompressed { first_bytes, disk_bytes_read } = file.decompress()?;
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
            reader = Box::new(
                DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(Uninterrupted(reader)),
            );
        }
        io::copy(&mut reader.by_ref().take(start), &mut io::sink())?;
        Ok(DecodedText { reader, encoding, disk_bytes_read })
    };
    open().map_err(|error| file.read_error(error))
}

pub fn not_text_error(encoding: &'static Encoding) -> Error {
    Error::new(format!("this is not {} text", encoding.name())).with_help(
        "if it is text, give the file's encoding, as in `with encoding = \"gbk\"`, \"windows-1252\" or \
         \"utf-16le\"",
    )
}

/// Whether the decoded bytes are all text. A decoder leaves U+FFFD where it met bytes that were not.
pub fn is_valid_text(bytes: &[u8], encoding: &'static Encoding) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok_and(|text| encoding == UTF_8 || !text.contains('\u{fffd}'))
}

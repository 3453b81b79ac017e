//! The first bytes of a stream, and which binary format they show.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use file_format::{FileFormat, Kind};

use crate::storage::{HELP_LOAD_AS_XLSX, HELP_UNPACK, SequentialReader, UnsupportedFormat};

/// This many bytes are enough for every signature. That of a tar file comes last, at byte 257.
const FIRST_BYTES: usize = 512;

/// A compressed file that is cut off before this length may hold only letters, and look like text.
const MAX_SIGNATURE_BYTES: usize = 16;

const HELP_EXPORT: &str = "export the data as CSV or Parquet with a program that can open it";

/// The first bytes of a stream, with the rest of the stream.
pub struct FirstBytes {
    pub bytes: Vec<u8>,
    rest: SequentialReader,
}

impl FirstBytes {
    pub fn read(stream: SequentialReader) -> io::Result<Self> {
        let mut first = Self { bytes: Vec::with_capacity(FIRST_BYTES), rest: stream };
        first.extend_to(FIRST_BYTES)?;
        Ok(first)
    }

    /// As [`Self::read`], but a first line of plain text is enough. A slow pipe may give no more for a long time.
    pub fn read_from_pipe(stream: SequentialReader) -> io::Result<Self> {
        /// The formats with these signatures may start with such a line by chance.
        const PLAIN_SIGNATURES: [&[u8]; 3] = [b"BZh", b"x^", b"%PDF-"];
        let mut stream = BufReader::new(stream);
        let mut bytes = Vec::new();
        stream.by_ref().take(FIRST_BYTES as u64).read_until(b'\n', &mut bytes)?;
        let mut first = Self { bytes, rest: Box::new(stream) };
        if !first.is_plain_text() || PLAIN_SIGNATURES.iter().any(|start| first.bytes.starts_with(start)) {
            first.extend_to(FIRST_BYTES)?;
        }
        Ok(first)
    }

    /// Reads until there are this many bytes, or the stream ends.
    pub fn extend_to(&mut self, length: usize) -> io::Result<()> {
        let missing = length.saturating_sub(self.bytes.len());
        self.rest.by_ref().take(missing as u64).read_to_end(&mut self.bytes).map(drop)
    }

    /// The entire stream, with these bytes at its start.
    pub fn into_stream(self) -> SequentialReader {
        Box::new(io::Cursor::new(self.bytes).chain(self.rest))
    }

    fn is_utf8(&self) -> bool {
        // The bytes may end within a character.
        str::from_utf8(&self.bytes).err().is_none_or(|error| error.error_len().is_none())
    }

    /// Line ends, tabs and the codes for colours do not count as control bytes.
    fn has_control_bytes(&self) -> bool {
        self.bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x1a | 0x1c..=0x1f))
    }

    fn has_byte_order_mark(&self) -> bool {
        Encoding::for_bom(&self.bytes).is_some()
    }

    /// Whether the bytes may be text in some encoding. A file named `.gz` can be, because a browser may
    /// decompress a download and keep its name.
    pub fn may_be_text(&self) -> bool {
        let has_line = self.bytes.contains(&b'\n') || self.bytes.len() >= MAX_SIGNATURE_BYTES;
        self.has_byte_order_mark() || has_line && !self.is_binary() && !self.bytes.contains(&0)
    }

    pub fn is_plain_text(&self) -> bool {
        self.is_utf8() && !self.has_control_bytes()
    }

    /// Text in an old encoding is not UTF-8, and Hive separates cells with control bytes. So only both
    /// together show that the bytes are not text.
    pub fn is_binary(&self) -> bool {
        self.has_control_bytes() && !self.is_utf8()
    }

    /// The signature `PAR1` is followed by the header of a page, or by the footer. Both start with 0x15.
    pub fn is_parquet(&self) -> bool {
        self.bytes.starts_with(b"PAR1\x15") || self.bytes.starts_with(b"PAR1") && self.is_binary()
    }

    /// The binary format that the bytes show, for the error of a reader that expects text.
    ///
    /// Many signatures are ordinary letters, such as `BM` or `ORC`, so they count only among binary bytes.
    pub fn binary_format(&self) -> Option<UnsupportedFormat> {
        let bytes = &self.bytes[..];
        let contains = |part: &[u8]| memchr::memmem::find(bytes, part).is_some();
        let binary = |name: &str, help| Some(UnsupportedFormat { name: name.into(), help });
        if self.is_parquet() {
            return binary("a Parquet file", "load it separately from other files, with `as parquet`");
        }
        if bytes.starts_with(b"%PDF-") && contains(b" 0 obj") {
            return binary("a PDF document", "copy its text or its tables into a text or CSV file");
        }
        if bytes.starts_with(b"Obj\x01") && contains(b"avro.") {
            return binary("an Avro file", HELP_EXPORT);
        }
        // The start of a tar file or a database may happen to be UTF-8, but it has several zeros in a row.
        if !self.is_binary() && !contains(&[0, 0]) || self.has_byte_order_mark() {
            return None;
        }
        let (name, help) = match bytes {
            [b'O', b'R', b'C', ..] => ("an ORC file", HELP_EXPORT),
            [b'S', b'E', b'Q', 0..=6, ..] => {
                ("a Hadoop SequenceFile", "convert it to text with `hadoop fs -text`")
            }
            [b'R', b'C', b'F', 1, ..] => ("a Hive RCFile", HELP_EXPORT),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => ("a NumPy array", HELP_EXPORT),
            [0x80, 2 | 3, b'c' | b'}' | b']' | b'(', ..] | [0x80, 4 | 5, 0x95, ..] => {
                ("a Python pickle", HELP_EXPORT)
            }
            [0x89, b'H', b'D', b'F', ..] => ("an HDF5 file", HELP_EXPORT),
            [_, _, _, _, _, _, _, _, b'D', b'U', b'C', b'K', ..] => ("a DuckDB database", HELP_EXPORT),
            [b'X', b'\n', 0, 0, ..] | [b'R', b'D', b'X', _, b'\n', ..] => ("an R data file", HELP_EXPORT),
            [b'$', b'F', b'L', b'2' | b'3', ..] => ("an SPSS file", HELP_EXPORT),
            [113..=115, 1 | 2, 1, 0, ..] => ("a Stata file", HELP_EXPORT),
            _ if bytes.starts_with(b"<stata_dta>") => ("a Stata file", HELP_EXPORT),
            [0x02, 0x21, 0x4c, 0x18, ..] => ("in the legacy format of LZ4", HELP_UNPACK),
            [0x89, b'L', b'Z', b'O', ..] => ("an LZO file", HELP_UNPACK),
            _ => match FileFormat::from_bytes(bytes) {
                FileFormat::ArbitraryBinaryData | FileFormat::Empty => return None,
                FileFormat::CompoundFileBinary => {
                    ("an Excel workbook (.xls) or another old Office file", HELP_LOAD_AS_XLSX)
                }
                format => {
                    let help = match format.kind() {
                        Kind::Archive | Kind::Compressed => HELP_UNPACK,
                        Kind::Database | Kind::Other => HELP_EXPORT,
                        _ => "exclude it with a pattern such as \"in/*.csv\"",
                    };
                    return binary(
                        &format!("in the binary format {} (.{})", format.name(), format.extension()),
                        help,
                    );
                }
            },
        };
        binary(name, help)
    }
}

//! The first bytes of a stream, and which binary format they show.

use std::fmt;
use std::io::{self, Read};

use encoding_rs::Encoding;
use file_format::FileFormat;

pub type Stream = Box<dyn Read + Send>;

/// Enough for every signature. That of a tar file comes last, at byte 257.
const HEAD_BYTES: usize = 512;

/// A compressed file that is cut off before this length may be only letters.
const MAX_SIGNATURE_BYTES: usize = 16;

const EXPORT: &str = "export the data as CSV or Parquet with a program that can open it";
pub const UNPACK: &str = "unpack it first, and load the files that it holds";
pub const SAVE_AS_CSV: &str = "open it in a spreadsheet program, and save each sheet as CSV";

pub struct Head {
    pub bytes: Vec<u8>,
    rest: Stream,
}

/// A format that is not text: what to call it, and what the user can do.
#[derive(Debug)]
pub struct Binary {
    pub name: String,
    pub help: &'static str,
}

impl fmt::Display for Binary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it is {}", self.name)
    }
}

impl std::error::Error for Binary {}

impl From<Binary> for io::Error {
    fn from(binary: Binary) -> Self {
        Self::other(binary)
    }
}

impl Head {
    pub fn read(stream: Stream) -> io::Result<Self> {
        let mut head = Self { bytes: Vec::with_capacity(HEAD_BYTES), rest: stream };
        head.extend_to(HEAD_BYTES)?;
        Ok(head)
    }

    /// Reads on until there are so many bytes, or the stream ends.
    pub fn extend_to(&mut self, length: usize) -> io::Result<()> {
        let missing = length.saturating_sub(self.bytes.len());
        self.rest.by_ref().take(missing as u64).read_to_end(&mut self.bytes).map(drop)
    }

    /// The whole stream, with the head.
    pub fn into_stream(self) -> Stream {
        Box::new(io::Cursor::new(self.bytes).chain(self.rest))
    }

    fn is_utf8(&self) -> bool {
        // The head may end within a character.
        str::from_utf8(&self.bytes).err().is_none_or(|error| error.error_len().is_none())
    }

    /// Line ends, tabs and the codes for colours do not count.
    fn has_control_bytes(&self) -> bool {
        self.bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x1a | 0x1c..=0x1f))
    }

    fn has_byte_order_mark(&self) -> bool {
        Encoding::for_bom(&self.bytes).is_some()
    }

    /// Whether there is text in some encoding. A browser may unpack a download and keep its name.
    pub fn may_be_text(&self) -> bool {
        let has_line = self.bytes.contains(&b'\n') || self.bytes.len() >= MAX_SIGNATURE_BYTES;
        self.has_byte_order_mark() || has_line && !self.is_binary() && !self.bytes.contains(&0)
    }

    pub fn is_plain_text(&self) -> bool {
        self.is_utf8() && !self.has_control_bytes()
    }

    /// Text in an old encoding is not UTF-8, and Hive separates cells with control bytes. But hardly any text does both.
    pub fn is_binary(&self) -> bool {
        self.has_control_bytes() && !self.is_utf8()
    }

    /// The signature is followed by the header of a page, or by the footer. Both start with this byte.
    pub fn is_parquet(&self) -> bool {
        self.bytes.starts_with(b"PAR1\x15") || self.bytes.starts_with(b"PAR1") && self.is_binary()
    }

    /// Many signatures are ordinary letters, such as `BM` or `ORC`, so they count only among binary bytes.
    pub fn binary_format(&self) -> Option<Binary> {
        let bytes = &self.bytes[..];
        let contains = |part: &[u8]| memchr::memmem::find(bytes, part).is_some();
        let binary = |name: &str, help| Some(Binary { name: name.into(), help });
        if self.is_parquet() {
            return binary("a Parquet file", "load it apart from other files, with `as parquet`");
        }
        if bytes.starts_with(b"%PDF-") && contains(b" 0 obj") {
            return binary("a PDF document", "copy its text or its tables into a text or CSV file");
        }
        if bytes.starts_with(b"Obj\x01") && contains(b"avro.") {
            return binary("an Avro file", EXPORT);
        }
        // The head of a tar file or a database may happen to be UTF-8, but it has runs of zeros.
        if !self.is_binary() && !contains(&[0, 0]) || self.has_byte_order_mark() {
            return None;
        }
        match bytes {
            [b'O', b'R', b'C', ..] => return binary("an ORC file", EXPORT),
            [b'S', b'E', b'Q', 0..=6, ..] => {
                return binary("a Hadoop SequenceFile", "turn it into text with `hadoop fs -text`");
            }
            [b'R', b'C', b'F', 1, ..] => return binary("a Hive RCFile", EXPORT),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => return binary("a NumPy array", EXPORT),
            [0x80, 2 | 3, b'c' | b'}' | b']' | b'(', ..] | [0x80, 4 | 5, 0x95, ..] => {
                return binary("a Python pickle", EXPORT);
            }
            [0x89, b'H', b'D', b'F', ..] => return binary("an HDF5 file", EXPORT),
            [_, _, _, _, _, _, _, _, b'D', b'U', b'C', b'K', ..] => {
                return binary("a DuckDB database", EXPORT);
            }
            [b'X', b'\n', 0, 0, ..] | [b'R', b'D', b'X', _, b'\n', ..] => {
                return binary("an R data file", EXPORT);
            }
            [b'$', b'F', b'L', b'2' | b'3', ..] => return binary("an SPSS file", EXPORT),
            [113..=115, 1 | 2, 1, 0, ..] => return binary("a Stata file", EXPORT),
            _ if bytes.starts_with(b"<stata_dta>") => return binary("a Stata file", EXPORT),
            [0x02, 0x21, 0x4c, 0x18, ..] => return binary("in the legacy format of LZ4", UNPACK),
            [0x89, b'L', b'Z', b'O', ..] => return binary("an LZO file", UNPACK),
            _ => {}
        }
        match FileFormat::from_bytes(bytes) {
            FileFormat::ArbitraryBinaryData | FileFormat::Empty => None,
            FileFormat::CompoundFileBinary => {
                binary("an Excel workbook (.xls) or another old Office file", SAVE_AS_CSV)
            }
            format => {
                let name = format!("in the binary format {} (.{})", format.name(), format.extension());
                let help = match format.kind() {
                    file_format::Kind::Archive | file_format::Kind::Compressed => UNPACK,
                    file_format::Kind::Database | file_format::Kind::Other => EXPORT,
                    _ => "leave it out with a pattern such as \"in/*.csv\"",
                };
                binary(&name, help)
            }
        }
    }
}

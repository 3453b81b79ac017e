//! The file of a workbook. It is checked before calamine opens it, because calamine unpacks whatever it finds.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use zip::{CompressionMethod, DateTime, ZipArchive};

use super::ods_size::memory_of_cells;
use crate::error::{Error, Result};
use crate::formats::compression::{Codec, FirstBytes};
use crate::formats::read::OpenFile;
use crate::storage::{self, RangeReader, cannot_read, is_zip};

/// A workbook may always unpack to this size.
const FREE_UNPACKED_BYTES: u64 = 256 << 20;
/// A larger one may unpack to this many times the size of its file. Usual ones unpack to about 10 times.
const MAX_PACKING_RATIO: u64 = 200;
/// The memory for each byte of a part that calamine holds, such as the shared strings.
const MEMORY_PER_HELD_BYTE: u64 = 2;
/// The memory for each byte of binary cells, which calamine holds all at once.
const MEMORY_PER_BINARY_BYTE: u64 = 8;
/// The part that lists the sheets is searched up to this size.
const MAX_SHEET_LIST_BYTES: u64 = 4 << 20;
/// rust_xlsxwriter gives each part these permissions, and the earliest time that a zip file can have.
const OWN_PERMISSIONS: u32 = 0o600;
const BUFFER_BYTES: usize = 32 << 10;

/// The start of `.xls`, and of any workbook that has a password.
const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Xlsx,
    Xlsb,
    Xls,
    Ods,
}

pub struct Package {
    pub name: String,
    pub kind: Kind,
    disk_file: storage::File,
    length: u64,
    /// About how much memory the open workbook takes.
    pub memory_bytes: usize,
    /// Whether the workbook asks a spreadsheet program to calculate all its formulas when it is opened.
    pub needs_calculation: bool,
    /// Whether every part is packed as `store` packs it. Some programs keep the properties of a workbook that they
    /// change, but they pack it in their own way.
    pub has_own_packing: bool,
    /// How many bytes have been read. This is for the progress bar.
    pub bytes_read: Arc<AtomicU64>,
    /// The size of the file as it was found, which may be compressed.
    found_bytes: u64,
}

impl Package {
    pub fn open(file: OpenFile) -> Result<Self> {
        let name = file.info.name();
        let read_error = |cause| file.read_error(cause);
        let first_bytes = file.decompress_until(Some(Codec::Zip)).map_err(read_error)?.first_bytes;
        let is_zip = is_zip(&first_bytes.bytes);
        if !is_zip && !first_bytes.bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
            return Err(not_a_workbook(file, &first_bytes));
        }
        let (disk_file, length) = if file.info.found.is_stream() || file.is_compressed() {
            file.owner.file_reader.temporary_copy(&mut first_bytes.into_stream()).map_err(read_error)?
        } else {
            (file.open()?, file.info.bytes())
        };
        let mut package = Self {
            name: name.into(),
            kind: Kind::Xls,
            disk_file,
            length,
            memory_bytes: to_size(length.saturating_mul(MEMORY_PER_BINARY_BYTE)),
            needs_calculation: false,
            has_own_packing: is_zip,
            bytes_read: Arc::default(),
            found_bytes: file.info.bytes(),
        };
        if is_zip {
            package.examine_parts().map_err(|cause| storage::read_error(name, cause, true))?;
        }
        let memory = &file.owner.host.memory;
        if package.memory_bytes > memory.max_value_bytes() {
            let what = if package.kind == Kind::Xlsx { "the text of the workbook" } else { "the workbook" };
            let error = memory.too_large(&format!("{what} {name}"), package.memory_bytes);
            return Err(error.with_help("increase `--memory`, or save the sheet as CSV"));
        }
        Ok(package)
    }

    pub fn reader(&self) -> PackageReader {
        let file = self.disk_file.range(0..self.length);
        let counted = CountingReader { file, count: self.bytes_read.clone(), max_count: self.found_bytes };
        BufReader::with_capacity(BUFFER_BYTES, counted)
    }

    /// The most bytes that the parts of the workbook may unpack to. The text of a sheet has the same limit.
    pub fn max_unpacked_bytes(&self) -> u64 {
        self.length.saturating_mul(MAX_PACKING_RATIO).max(FREE_UNPACKED_BYTES)
    }

    /// Learns the kind of the workbook and the memory that it needs from the directory of its zip file.
    fn examine_parts(&mut self) -> io::Result<()> {
        let mut archive = ZipArchive::new(self.reader())?;
        let mut unpacked_bytes = 0u64;
        let mut memory_bytes = 0u64;
        self.kind = Kind::Xlsx;
        for index in 0..archive.len() {
            let part = archive.by_index_data(index)?;
            // Excel reads no others, and some of them pack far more tightly.
            if !matches!(part.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
                return Err(io::Error::other(
                    "it is a zip file with a kind of compression that no workbook has",
                ));
            }
            self.has_own_packing &= part.last_modified() == Some(DateTime::default())
                && part.unix_mode().is_some_and(|mode| mode & 0o777 == OWN_PERMISSIONS);
            let name = part.name()?.replace('\\', "/").to_ascii_lowercase();
            match &*name {
                "xl/workbook.bin" => self.kind = Kind::Xlsb,
                "content.xml" => self.kind = Kind::Ods,
                _ => {}
            }
            let memory_per_byte = match name.rsplit('/').next().unwrap_or_default() {
                "sharedstrings.xml" | "sharedstrings.bin" | "styles.xml" => MEMORY_PER_HELD_BYTE,
                last if last.starts_with("sheet") && last.ends_with(".bin") => MEMORY_PER_BINARY_BYTE,
                _ => 0,
            };
            unpacked_bytes = unpacked_bytes.saturating_add(part.size());
            memory_bytes = memory_bytes.saturating_add(part.size().saturating_mul(memory_per_byte));
        }
        if unpacked_bytes > self.max_unpacked_bytes() {
            return Err(io::Error::other(too_tightly_packed(&self.name)));
        }
        if self.kind == Kind::Ods {
            memory_bytes = memory_of_cells(BufReader::new(archive.by_name("content.xml")?))?;
        }
        self.memory_bytes = to_size(memory_bytes);
        if let Ok(part) = archive.by_name("xl/workbook.xml") {
            let mut xml = Vec::new();
            part.take(MAX_SHEET_LIST_BYTES).read_to_end(&mut xml)?;
            self.needs_calculation = memchr::memmem::find(&xml, br#"fullCalcOnLoad="1""#).is_some();
        }
        Ok(())
    }
}

fn to_size(bytes: u64) -> usize {
    bytes.try_into().unwrap_or(usize::MAX)
}

pub fn too_tightly_packed(name: &str) -> Error {
    let reason = format!(
        "it would unpack to more than {} MiB, and to more than {MAX_PACKING_RATIO} times its size",
        FREE_UNPACKED_BYTES >> 20
    );
    cannot_read(name, &reason)
        .with_help("if you trust the file, open it in a spreadsheet program and save it as CSV")
}

/// Many programs export CSV or HTML under the name of a workbook, because Excel opens those too.
fn not_a_workbook(file: OpenFile, first: &FirstBytes) -> Error {
    if let Some(format) = first.binary_format() {
        return file.read_error(format.into());
    }
    let text = String::from_utf8_lossy(&first.bytes);
    let (reason, help) = if first.bytes.is_empty() {
        ("it is empty", "save or copy the workbook again")
    } else if text.trim_start_matches('\u{feff}').trim_start().starts_with('<') {
        ("it is HTML or XML, not a workbook", "open it in a spreadsheet program, and save it as .xlsx or CSV")
    } else if first.may_be_text() || first.is_plain_text() {
        let help = if text.contains('\t') { "load it `as tsv`" } else { "load it `as csv`" };
        ("it is text, not a workbook", help)
    } else {
        ("it is not a workbook", "save or copy the workbook again")
    };
    cannot_read(file.info.name(), &reason).with_help(help)
}

pub type PackageReader = BufReader<CountingReader>;

pub struct CountingReader {
    file: RangeReader,
    count: Arc<AtomicU64>,
    /// Some bytes are read twice, but the progress must not pass the end of the file.
    max_count: u64,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        let count = self.count.load(Ordering::Relaxed) + length as u64;
        self.count.store(count.min(self.max_count), Ordering::Relaxed);
        Ok(length)
    }
}

impl Seek for CountingReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.file.seek(target)
    }
}

//! The files within a zip file.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use self_cell::{MutBorrow, self_cell};
use zip::read::{OwnedZipFileEntry, ZipFile, ZipReadOptions};
use zip::result::ZipError;

use super::head::{Binary, SAVE_AS_CSV, Stream, UNPACK};
use crate::formats::names::{is_documentation, is_left_out_path};
use crate::formats::read::storage::{Entry, EntryKind, File, RangeReader};

/// Where the bytes of a zip file are. Its list of files is at its end, so a stream needs a copy.
#[derive(Clone, Debug)]
pub enum Archive {
    Stored(Entry),
    Copy(File, u64),
}

#[derive(Debug)]
pub struct Member {
    archive: Archive,
    /// Its place in the zip file's list.
    pub index: usize,
    header: OwnedZipFileEntry,
}

impl Archive {
    pub fn copy_of(mut bytes: impl Read) -> io::Result<Self> {
        File::temporary(&mut bytes).map(|(file, length)| Self::Copy(file, length))
    }

    fn open(&self) -> io::Result<BufReader<RangeReader>> {
        Ok(BufReader::new(match self {
            Self::Stored(entry) => File::open(entry)?.range(0..entry.bytes),
            Self::Copy(file, length) => file.range(0..*length),
        }))
    }

    /// The files, with their paths. A workbook is a zip file too, and is refused.
    pub fn members(&self) -> io::Result<Vec<(String, Member)>> {
        let (list, mut members) = (zip::ZipArchive::new(self.open()?)?, Vec::new());
        for index in 0..list.len() {
            let header = list.by_index_data(index)?;
            // Some Windows programs write backslashes.
            let name = header.name()?.replace('\\', "/").trim_start_matches("./").to_owned();
            if let Some(binary) = document_with(&name) {
                return Err(binary.into());
            }
            if header.is_file() && !name.ends_with('/') {
                members.push((name, Member { archive: self.clone(), index, header: header.into() }));
            }
        }
        Ok(members)
    }
}

/// The kind of document that is a zip file with this file in it.
fn document_with(name: &str) -> Option<Binary> {
    let (name, help) = match name {
        "xl/workbook.xml" | "xl/workbook.bin" => ("an Excel workbook (.xlsx)", SAVE_AS_CSV),
        "Index/Document.iwa" => ("a Numbers or Pages document", SAVE_AS_CSV),
        "META-INF/manifest.xml" => ("an OpenDocument file (.ods or .odt)", SAVE_AS_CSV),
        "word/document.xml" => ("a Word document (.docx)", "save it as plain text"),
        "ppt/presentation.xml" => ("a PowerPoint presentation (.pptx)", "save its text as plain text"),
        _ => return None,
    };
    Some(Binary { name: name.into(), help })
}

/// For a zip file that shows itself only during the run, when the files of the `load` are settled.
pub fn only_member(bytes: impl Read) -> io::Result<Stream> {
    let mut members = Archive::copy_of(bytes)?.members()?;
    members.retain(|(name, _)| !is_left_out_path(name) && !is_documentation(name));
    match <[_; 1]>::try_from(members) {
        Ok([(_, member)]) => Arc::new(member).open(),
        Err(members) => Err(Binary {
            name: format!("a zip file of {} files", members.len()),
            help: "save it as a file whose name ends in .zip",
        }
        .into()),
    }
}

impl Member {
    /// `archive` is the entry of the zip file.
    pub fn into_entry(self, archive: &Entry) -> Entry {
        let bytes = self.header.compressed_size();
        Entry { kind: EntryKind::File, bytes, member: Some(Arc::new(self)), ..archive.clone() }
    }

    pub fn unpacked_bytes(&self) -> u64 {
        self.header.size()
    }

    /// The unpacked bytes. The library tests their checksum at the end.
    pub fn open(self: Arc<Self>) -> io::Result<Stream> {
        if self.header.encrypted() {
            let help = "unpack it with the password first";
            return Err(Binary { name: "protected by a password".into(), help }.into());
        }
        let file = MutBorrow::new(self.archive.open()?);
        let reader = MemberReader::try_new((self, file), |(member, file)| {
            member.header.as_ref().with_reader(file.borrow_mut(), ZipReadOptions::new())
        });
        match reader {
            Ok(reader) => Ok(Box::new(reader)),
            Err(ZipError::CompressionMethodNotSupported(_)) => Err(Binary {
                name: "compressed with a method that mrflow does not read".into(),
                help: UNPACK,
            }
            .into()),
            Err(error) => Err(error.into()),
        }
    }
}

/// The entry that holds a member says which version of which zip file it is in.
impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.header.crc32() == other.header.crc32()
    }
}

impl Eq for Member {}

type Unpacking<'a> = ZipFile<'a, BufReader<RangeReader>>;

self_cell!(
    /// The library's reader borrows the open file, so the two are kept together.
    struct MemberReader {
        owner: (Arc<Member>, MutBorrow<BufReader<RangeReader>>),
        #[not_covariant]
        dependent: Unpacking,
    }
);

impl Read for MemberReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_dependent_mut(|_, unpacking| unpacking.read(buffer))
    }
}

//! Reads a zip file as if it were a folder. The files in it are called its members.

use std::io::{self, BufReader, Read};
use std::path::MAIN_SEPARATOR;
use std::sync::Arc;

use hashbrown::HashSet;
use self_cell::{MutBorrow, self_cell};
use zip::read::{OwnedZipFileEntry, ZipFile, ZipReadOptions};
use zip::result::ZipError;

use super::found::{FoundFile, ZipMember};
use crate::error::Result;
use crate::storage::errors::{Changed, HELP_LOAD_AS_XLSX, HELP_SAVE_AS_CSV, HELP_UNPACK, UnsupportedFormat};
use crate::storage::file::{File, RangeReader};
use crate::storage::lakehouse::TableFormat;
use crate::storage::names::{is_documentation, is_ignored_path};
use crate::storage::paths::{NamePattern, select_paths};
use crate::storage::tree::SequentialReader;

/// Whether a file that starts with these bytes is a zip file. The second signature is that of an empty one.
pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

/// Splits a path such as `data.zip/2024/*.csv` into `data.zip` and `2024/*.csv`.
pub fn split_after_zip_name(path: &str) -> Option<(&str, &str)> {
    let end = path.to_ascii_lowercase().replace(MAIN_SEPARATOR, "/").rfind(".zip/")? + ".zip".len();
    Some((&path[..end], &path[end + 1..]))
}

/// The directory of a zip file.
#[derive(Debug)]
pub struct Archive {
    members: Vec<ZipMember>,
    /// There is one header for each of `members`.
    headers: Vec<OwnedZipFileEntry>,
    length: u64,
    /// A temporary copy of a zip file that came through a pipe.
    pub copy: Option<File>,
}

impl Archive {
    /// Many documents, such as Excel workbooks, are zip files too. Those are refused.
    pub fn read(zip_file: &File, length: u64) -> io::Result<Self> {
        let directory = zip::ZipArchive::new(BufReader::new(zip_file.range(0..length)))?;
        let mut archive = Self { members: Vec::new(), headers: Vec::new(), length, copy: None };
        for position in 0..directory.len() {
            let header = directory.by_index_data(position)?;
            // Some Windows programs write backslashes.
            let name = header.name()?.replace('\\', "/").trim_start_matches("./").to_owned();
            refuse_document(&name)?;
            if header.is_file() && !name.ends_with('/') {
                archive.members.push(ZipMember {
                    name,
                    unpacked_bytes: header.size(),
                    stored_bytes: header.compressed_size(),
                    index: archive.headers.len(),
                    checksum: header.crc32(),
                });
                archive.headers.push(header.into());
            }
        }
        Ok(archive)
    }

    /// The members that match a pattern. The empty pattern stands for all data files.
    pub fn select_members(&self, zip_file: &FoundFile, pattern: &str) -> Result<Vec<FoundFile>> {
        let names: Vec<&str> = self.members.iter().map(|member| member.name.as_str()).collect();
        let is_selected = select_paths(&NamePattern::split(pattern)?, &names);
        let mut selected: Vec<_> = self.members.iter().filter(|member| is_selected[member.index]).collect();
        if pattern.is_empty() && selected.iter().any(|member| !is_documentation(&member.name)) {
            selected.retain(|member| !is_documentation(&member.name));
        }
        let tables: HashSet<_> = names.iter().filter_map(|name| TableFormat::of_log_file(name)).collect();
        // A member that the script names exactly may be read even if it belongs to a table.
        for member in selected.iter().filter(|member| member.name != pattern) {
            let around = tables.iter().filter(|(table, format)| format.holds_data_file(table, &member.name));
            if let Some((table, format)) = around.min_by_key(|(table, format)| (*table, format.log_folder()))
            {
                return Err(format.cannot_load(&format!("{}/{table}", zip_file.name)));
            }
        }
        Ok(selected.into_iter().map(|member| zip_file.with_member(member.clone())).collect())
    }

    /// Fails unless exactly one member is a data file.
    pub fn only_member(&self) -> io::Result<&ZipMember> {
        let is_data = |member: &&ZipMember| !is_ignored_path(&member.name) && !is_documentation(&member.name);
        let data_files: Vec<_> = self.members.iter().filter(is_data).collect();
        if let [member] = data_files[..] {
            return Ok(member);
        }
        let name = format!("a zip file of {} files", data_files.len());
        Err(unsupported(&name, "save it as a file whose name ends in .zip"))
    }

    /// The unpacked bytes of a member. The library tests their checksum at the end.
    pub fn open_member(self: Arc<Self>, member: &ZipMember, zip_file: File) -> io::Result<SequentialReader> {
        if self.members.get(member.index) != Some(member) {
            return Err(Changed.into());
        }
        if self.headers[member.index].encrypted() {
            return Err(unsupported("protected by a password", "unpack it with the password first"));
        }
        let zip_file = MutBorrow::new(BufReader::new(zip_file.range(0..self.length)));
        let reader = MemberReader::try_new((self, zip_file), |(archive, zip_file)| {
            archive.headers[member.index].as_ref().with_reader(zip_file.borrow_mut(), ZipReadOptions::new())
        });
        match reader {
            Ok(reader) => Ok(Box::new(reader)),
            Err(ZipError::CompressionMethodNotSupported(_)) => {
                Err(unsupported("compressed with a method that mrflow does not read", HELP_UNPACK))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Fails if a member with this name shows that the zip file is a document.
fn refuse_document(member_name: &str) -> io::Result<()> {
    Err(match member_name {
        "xl/workbook.xml" | "xl/workbook.bin" => unsupported("an Excel workbook (.xlsx)", HELP_LOAD_AS_XLSX),
        "Index/Document.iwa" => unsupported("a Numbers or Pages document", HELP_SAVE_AS_CSV),
        "META-INF/manifest.xml" => unsupported("an OpenDocument file (.ods or .odt)", HELP_LOAD_AS_XLSX),
        "word/document.xml" => unsupported("a Word document (.docx)", "save it as plain text"),
        "ppt/presentation.xml" => {
            unsupported("a PowerPoint presentation (.pptx)", "save its text as plain text")
        }
        _ => return Ok(()),
    })
}

fn unsupported(name: &str, help: &'static str) -> io::Error {
    UnsupportedFormat { name: name.into(), help }.into()
}

type Decompressor<'a> = ZipFile<'a, BufReader<RangeReader>>;

self_cell!(
    /// The library's reader borrows the header and the open file, so they are kept together with it.
    struct MemberReader {
        owner: (Arc<Archive>, MutBorrow<BufReader<RangeReader>>),
        #[not_covariant]
        dependent: Decompressor,
    }
);

impl Read for MemberReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_dependent_mut(|_, decompressor| decompressor.read(buffer))
    }
}

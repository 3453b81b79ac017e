//! Files as they travel between the page and the engine, and a zip file of them.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zip::ZipArchive;

use crate::error::Result;
use crate::session::grading::files::{cannot_read, files_below, read_start, write_new_file};
use crate::storage::{FileTree, is_zip};

/// `folder.ts` has the same limit, for files that are not in a zip file.
const MAX_MEBIBYTES: u64 = 32;

/// The bytes of each file, by its relative path.
#[derive(Default, Serialize, Deserialize)]
pub struct Folder(pub BTreeMap<PathBuf, Bytes>);

/// JSON has no bytes, so there they are a text with one character, from U+0000 to U+00FF, for each byte.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bytes(Vec<u8>);

impl TryFrom<String> for Bytes {
    type Error = std::char::TryFromCharError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.chars().map(u8::try_from).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        bytes.0.into_iter().map(char::from).collect()
    }
}

impl Folder {
    pub fn read(tree: &dyn FileTree, folder: &Path) -> Result<Self> {
        let read = |path: PathBuf| {
            let bytes = Bytes(read_start(tree, &path, usize::MAX)?);
            Ok((path.strip_prefix(folder).unwrap_or(&path).into(), bytes))
        };
        files_below(tree, folder)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Writes the files into the working folder of `tree`.
    pub fn write(self, tree: &dyn FileTree) -> Result<()> {
        self.0.into_iter().try_for_each(|(path, bytes)| write_new_file(tree, &path, bytes.0))
    }

    /// If this is only a zip file, it gives the files in it, in a folder with the name of the zip file.
    pub fn unpack(self) -> Result<Self> {
        match self.0.first_key_value() {
            Some((path, Bytes(bytes))) if self.0.len() == 1 && is_zip(bytes) => {
                unzip(bytes, &path.with_extension("")).map_err(|error| {
                    // For `cannot_read`, invalid data is text that is not UTF-8.
                    cannot_read(path, io::Error::other(error))
                        .with_help("unpack the zip file, and open the folder of the assignment")
                })
            }
            _ => Ok(self),
        }
    }
}

fn unzip(bytes: &[u8], folder: &Path) -> io::Result<Folder> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut files = Folder::default();
    let mut room = MAX_MEBIBYTES << 20;
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let Some(name) = member.enclosed_name().filter(|_| member.is_file()) else { continue };
        let mut bytes = Vec::new();
        let length = member.take(room + 1).read_to_end(&mut bytes)?;
        room = room
            .checked_sub(length as u64)
            .ok_or_else(|| io::Error::other(format!("its files have more than {MAX_MEBIBYTES} MiB")))?;
        files.0.insert(folder.join(name), Bytes(bytes));
    }
    Ok(files)
}

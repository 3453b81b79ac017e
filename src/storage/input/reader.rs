//! Turns the paths of a `load` into files, and opens those files.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::duplicates::remove_duplicates;
use super::found::FoundFile;
use super::search::{HELP_IGNORED_NAMES, no_match};
use super::zip::{self, Archive};
use crate::data::Value;
use crate::error::{Error, Result};
use crate::storage::errors::{UnsupportedFormat, read_error};
use crate::storage::file::{File, TemporaryFile};
use crate::storage::file_system::{FileSystem, Folders};
use crate::storage::output::record::{Author, author};
use crate::storage::paths::shown;
use crate::storage::pipes::{Pipe, STANDARD_INPUT};
use crate::storage::status::{Contents, FileStatus};
use crate::storage::tree::SequentialReader;
use crate::threads::lock;
use crate::wording::quote;

/// How many files of one `load` may grow during the run. Each of them must be opened when it is found, so
/// only the most recently written files may grow. A log that is in use is among those.
const MAX_GROWING_FILES: usize = 64;

/// Finds and opens the files of one `load`. It caches what it learns, so each run needs a new one.
#[derive(Debug)]
pub struct FileReader {
    file_system: Arc<dyn FileSystem>,
    /// The zip files whose directories have been read.
    archives: Mutex<HashMap<PathBuf, Arc<Archive>>>,
    /// Says for each path that was looked at whether it is mrflow's unchanged output.
    own_outputs: Mutex<HashMap<PathBuf, bool>>,
}

impl FileReader {
    pub fn new(file_system: Arc<dyn FileSystem>) -> Self {
        Self { file_system, archives: Mutex::default(), own_outputs: Mutex::default() }
    }

    /// The files that a path or a list of paths stands for, in name order and each only once.
    pub fn find(&self, paths: &Value) -> Result<Vec<FoundFile>> {
        let mut found = Vec::new();
        for path in paths.as_list().unwrap_or(std::slice::from_ref(paths)) {
            let Some(path) = path.as_text() else {
                return Err(Error::new("`load` needs a path in quotes, or a list of paths"));
            };
            let files = self.find_one_path(path)?;
            if files.is_empty() {
                return Err(no_files_in(path).with_help(HELP_IGNORED_NAMES));
            }
            found.extend(files);
        }
        if found.is_empty() {
            return Err(Error::new("the list of paths to load is empty"));
        }
        let mut found = self.replace_zip_files_with_members(found)?;
        remove_duplicates(self.file_system.tree(), &mut found);
        found.sort_by(|left, right| left.name.cmp(&right.name));
        self.allow_growth(&mut found);
        Ok(found)
    }

    /// The file with exactly this path. Nothing is listed, so it does not matter if another run is
    /// committing to the same folder.
    pub fn find_exact(&self, path: &str) -> Result<FoundFile> {
        Ok(FoundFile::new(self.file_system.status(path)?, path))
    }

    /// Looks for a file that another process found, perhaps on another machine. It fails if the file here is
    /// different. A file that has only grown is read up to its earlier size.
    pub fn find_again(&self, file: &FoundFile) -> io::Result<FoundFile> {
        let mut file = file.clone();
        // A server compares the version on every request, so a remote file needs no check here.
        if let Contents::Local(version) = &mut file.status.contents {
            *version =
                version.on_this_machine(&*self.file_system.tree().open_for_reading(&file.status.path)?)?;
        }
        Ok(file)
    }

    /// Opens a file for reading at any position. The file must not be a [stream](FoundFile::is_stream).
    pub fn open(&self, file: &FoundFile) -> io::Result<File> {
        self.file_system.open(&file.status)
    }

    /// Opens any file for reading from its start. With `saves_all`, a pipe of any length can be read again.
    pub fn open_stream(&self, file: &FoundFile, saves_all: bool) -> io::Result<SequentialReader> {
        if let Some(member) = file.member() {
            let archive = self.archive(&file.status)?;
            let zip_file = archive.copy.clone().map_or_else(|| self.open(file), Ok)?;
            archive.open_member(member, zip_file)
        } else if file.is_pipe() {
            Ok(Box::new(self.open_pipe(file.path(), saves_all)?))
        } else if file.is_stream() {
            self.file_system.tree().open_stream(file.path())
        } else {
            Ok(Box::new(self.open(file)?.range(0..file.bytes())))
        }
    }

    /// Copies a stream into a file that disappears when it is dropped, and gives the file with its length.
    pub fn temporary_copy(&self, bytes: &mut dyn Read) -> io::Result<(File, u64)> {
        TemporaryFile::copy_of(self.file_system.tree(), bytes)
    }

    /// Opens the only data file in a zip file. This is for a zip file that is recognised during the run,
    /// when no more files can be added to the `load`.
    pub fn only_zip_member(&self, mut bytes: impl Read) -> io::Result<SequentialReader> {
        let (copy, length) = self.temporary_copy(&mut bytes)?;
        let archive = Arc::new(Archive::read(&copy, length)?);
        archive.clone().open_member(archive.only_member()?, copy)
    }

    /// Whether mrflow stored this file, and the output has not changed since. The first call for an output
    /// lists all its files.
    pub fn is_own_output(&self, file: &FoundFile) -> bool {
        let tree = self.file_system.tree();
        if file.comes_from_pipe() {
            return false;
        }
        let Ok(path) = tree.real_path(file.path()) else { return false };
        let is_name_value_folder =
            |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        let output_folder = path.ancestors().skip(1).find(|folder| !is_name_value_folder(folder));
        // The record may be that of the output folder, of one `name=value` folder, or of a single file.
        let mut own_outputs = lock(&self.own_outputs);
        for candidate in [output_folder, path.parent(), Some(&path)].into_iter().flatten() {
            let is_own = || author(tree, candidate).is_ok_and(|author| author == Author::Mrflow);
            if *own_outputs.entry(candidate.into()).or_insert_with(is_own) {
                return true;
            }
        }
        false
    }

    fn open_pipe(&self, path: &Path, saves_all: bool) -> io::Result<PipeReader> {
        let (pipes, tree) = (self.file_system.pipes(), self.file_system.tree());
        let pipe = pipes.open(tree, path)?;
        let saves_all = saves_all || pipes.is_read_again(tree, path);
        Ok(PipeReader { file_system: self.file_system.clone(), pipe, position: 0, saves_all })
    }

    fn find_one_path(&self, path: &str) -> Result<Vec<FoundFile>> {
        let files = self.file_system.find(path, Folders::Enter);
        let found_nothing = files.as_ref().map_or(true, Vec::is_empty);
        // The path may lead into a zip file.
        if found_nothing
            && let Some((zip_pattern, member_pattern)) = zip::split_after_zip_name(path)
            && let Ok(zip_files) = self.file_system.find(zip_pattern, Folders::Skip)
            && !zip_files.is_empty()
        {
            let member_pattern = &shown(Path::new(member_pattern));
            let mut members = Vec::new();
            for zip_file in zip_files {
                members.extend(self.members(&FoundFile::new(zip_file, zip_pattern), member_pattern)?);
            }
            return if members.is_empty() { Err(no_match(path)) } else { Ok(members) };
        }
        let describe = |status| {
            if path == STANDARD_INPUT {
                FoundFile::standard_input(status, self.file_system.tree().standard_input_is_terminal())
            } else {
                FoundFile::new(status, path)
            }
        };
        Ok(files?.into_iter().map(describe).collect())
    }

    /// Opening thousands of small files would be slow. So only the files named `.zip` are examined, unless the
    /// first file shows that these are zip files under other names.
    fn replace_zip_files_with_members(&self, files: Vec<FoundFile>) -> Result<Vec<FoundFile>> {
        let first = files.iter().min_by_key(|file| &file.name);
        let examines_all = first.is_some_and(|first| first.can_be_examined() && self.is_zip_file(first));
        let mut result = Vec::with_capacity(files.len());
        for file in files {
            let is_named_zip =
                file.name.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("zip"));
            if (examines_all || is_named_zip) && self.is_zip_file(&file) {
                let members = self.members(&file, "")?;
                if members.is_empty() {
                    return Err(no_files_in(&file.name));
                }
                result.extend(members);
            } else {
                result.push(file);
            }
        }
        Ok(result)
    }

    /// A file that cannot be read is reported later, when its rows are needed.
    fn is_zip_file(&self, file: &FoundFile) -> bool {
        let mut start = [0; 4];
        // The first line of a slow pipe may be shorter than the signature, so one byte is tried first.
        let mut read_start = |mut stream: SequentialReader| {
            stream.read_exact(&mut start[..1])?;
            if start[0] == b'P' { stream.read_exact(&mut start[1..]) } else { Ok(()) }
        };
        file.member().is_none()
            && self.open_stream(file, true).and_then(&mut read_start).is_ok()
            && zip::is_zip(&start)
            && !self.is_document(file)
    }

    /// A document such as a workbook is a zip file too, but it is one file and not a folder.
    fn is_document(&self, zip_file: &FoundFile) -> bool {
        let is_unsupported =
            |error: io::Error| error.get_ref().is_some_and(|cause| cause.is::<UnsupportedFormat>());
        self.archive(&zip_file.status).is_err_and(is_unsupported)
    }

    fn members(&self, zip_file: &FoundFile, pattern: &str) -> Result<Vec<FoundFile>> {
        let archive =
            self.archive(&zip_file.status).map_err(|error| read_error(&zip_file.name, error, true))?;
        archive.select_members(zip_file, pattern)
    }

    /// Reads the directory of a zip file once, however many of its members are opened.
    fn archive(&self, zip_file: &FileStatus) -> io::Result<Arc<Archive>> {
        let mut archives = lock(&self.archives);
        if let Some(archive) = archives.get(&zip_file.path) {
            return Ok(archive.clone());
        }
        let archive = Arc::new(if zip_file.contents == Contents::Pipe {
            // The directory is at the end of a zip file, so a pipe must be copied first.
            let mut pipe = self.open_pipe(&zip_file.path, true)?;
            let (copy, length) = self.temporary_copy(&mut pipe)?;
            let mut archive = Archive::read(&copy, length)?;
            archive.copy = Some(copy);
            archive
        } else {
            Archive::read(&self.file_system.open(zip_file)?, zip_file.bytes())?
        });
        archives.insert(zip_file.path.clone(), archive.clone());
        Ok(archive)
    }

    /// Saves a checksum of some bytes of each of the newest local files. If such a file is longer when it is
    /// read, the checksum shows whether it has only grown. Its old bytes can then still be read.
    fn allow_growth(&self, found: &mut [FoundFile]) {
        let mut local_files = Vec::new();
        for file in found.iter_mut().filter(|file| file.member().is_none()) {
            if let Contents::Local(version) = &mut file.status.contents {
                local_files.push((&file.status.path, version));
            }
        }
        local_files.sort_by_key(|(_, version)| Reverse(version.modified));
        for (path, version) in local_files.into_iter().take(MAX_GROWING_FILES) {
            // A file that cannot be opened is reported when it is read.
            if let Ok(handle) = self.file_system.tree().open_for_reading(path) {
                let _ = version.take_sample(&*handle);
            }
        }
    }
}

fn no_files_in(path: &str) -> Error {
    Error::new(format!("there are no files to read in {}", quote(path)))
}

/// Reads a pipe from its start.
struct PipeReader {
    file_system: Arc<dyn FileSystem>,
    pipe: Arc<Mutex<Pipe>>,
    position: u64,
    saves_all: bool,
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count =
            lock(&self.pipe).read_at(self.file_system.tree(), buffer, self.position, self.saves_all)?;
        self.position += count as u64;
        Ok(count)
    }
}

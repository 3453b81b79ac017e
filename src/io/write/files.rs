//! Appends encoded rows to the files of one output, within a fixed budget of memory and open files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hashbrown::{HashMap, HashSet};

use super::pack::pack;
use super::parquet::{self, Survey};
use super::route::Part;
use super::{Encoded, Layout, MOST_FOLDERS, Piece, Target};
use crate::error::{Error, Result, quote};
use crate::io::Format;

/// Further files are opened for each write and closed again.
const MOST_OPEN: usize = 64;
/// Fewer bytes are not worth a call to the system.
const SMALLEST_WRITE: usize = 32 << 10;
/// Over all files together.
const MOST_WAITING: usize = 32 << 20;

/// The files of one output. It writes wherever it is told; hiding them is [`super::Staging`]'s job.
pub struct Files {
    target: Arc<Target>,
    output: PathBuf,
    scratch: PathBuf,
    opening: Vec<u8>,
    parts: Vec<PartFile>,
    index_of: HashMap<Part, usize>,
    /// The folders made so far, within the output.
    folders: HashSet<String>,
    waiting_bytes: usize,
    survey: Survey,
}

struct PartFile {
    /// Within the output folder.
    name: String,
    has_rows: bool,
    /// Not yet written, nor compressed.
    waiting: Vec<u8>,
    /// Where the bytes go, once there is such a file.
    path: Option<PathBuf>,
    open: Option<File>,
}

impl Files {
    /// `output` is the file or folder to make. `scratch` is an existing folder for working files.
    pub fn new(target: &Arc<Target>, output: &Path, scratch: &Path) -> Result<Self> {
        if !target.style.one_file {
            fs::create_dir(output).map_err(|error| target.failure(error))?;
        }
        Ok(Self {
            target: target.clone(),
            output: output.into(),
            scratch: scratch.into(),
            opening: target.opening()?,
            parts: Vec::new(),
            index_of: HashMap::new(),
            folders: HashSet::new(),
            waiting_bytes: 0,
            survey: Survey::default(),
        })
    }

    /// Appends rows; calls come in row order.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        self.survey.merge(encoded.survey);
        for piece in encoded.pieces {
            let index = self.index_of(&piece.part)?;
            self.append(index, &piece).map_err(|error| self.target.failure(error))?;
        }
        Ok(())
    }

    /// Completes every file, empty parts too, and says how many there are.
    pub fn finish(mut self, is_cancelled: &dyn Fn() -> bool) -> Result<usize> {
        let numbered = match self.target.layout {
            Layout::Single => 1,
            Layout::Parts(parts) => parts,
            Layout::Folders(_) => 0,
        };
        for number in 0..numbered {
            self.index_of(&Part::Number(number))?;
        }
        for index in 0..self.parts.len() {
            let outcome = self.complete(index, is_cancelled);
            if is_cancelled() {
                return Err(Error::cancelled());
            }
            outcome.map_err(|error| self.target.failure(error))?;
        }
        Ok(self.parts.len())
    }

    fn index_of(&mut self, part: &Part) -> Result<usize> {
        if let Some(&index) = self.index_of.get(part) {
            return Ok(index);
        }
        if matches!(part, Part::Folder(_)) && self.parts.len() == MOST_FOLDERS {
            return Err(Error::new(format!(
                "`partition by each` would make more than {MOST_FOLDERS} folders"
            ))
            .with_help("partition by a field with fewer values, or use `partition by key % 16`")
            .at(self.target.span));
        }
        let name = self.target.file_name(part);
        self.parts.push(PartFile { name, has_rows: false, waiting: Vec::new(), path: None, open: None });
        self.index_of.insert(part.clone(), self.parts.len() - 1);
        Ok(self.parts.len() - 1)
    }

    fn append(&mut self, index: usize, piece: &Piece) -> io::Result<()> {
        let part = &mut self.parts[index];
        let held = part.waiting.capacity();
        if !part.has_rows {
            part.waiting.extend_from_slice(&self.opening);
        } else if self.target.format == Format::Json {
            part.waiting.push(b',');
        }
        part.has_rows = true;
        let goes_straight = piece.packed || piece.bytes.len() >= SMALLEST_WRITE;
        if !goes_straight {
            part.waiting.extend_from_slice(&piece.bytes);
        }
        self.waiting_bytes += part.waiting.capacity() - held;
        if goes_straight || part.waiting.len() >= 2 * SMALLEST_WRITE {
            self.flush(index)?;
        }
        if goes_straight {
            self.write_out(index, &piece.bytes)?;
        }
        if self.waiting_bytes > MOST_WAITING {
            (0..self.parts.len()).try_for_each(|index| self.flush(index))?;
        }
        Ok(())
    }

    fn flush(&mut self, index: usize) -> io::Result<()> {
        let waiting = std::mem::take(&mut self.parts[index].waiting);
        self.waiting_bytes -= waiting.capacity();
        if waiting.is_empty() { Ok(()) } else { self.pack_and_write(index, &waiting) }
    }

    fn pack_and_write(&mut self, index: usize, bytes: &[u8]) -> io::Result<()> {
        if self.target.style.packs_pieces() {
            self.write_out(index, &pack(bytes, self.target.style.compression)?)
        } else {
            self.write_out(index, bytes)
        }
    }

    fn write_out(&mut self, index: usize, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.open(index)?;
        file.write_all(bytes)?;
        self.parts[index].open = (index < MOST_OPEN).then_some(file);
        Ok(())
    }

    fn open(&mut self, index: usize) -> io::Result<File> {
        if let Some(file) = self.parts[index].open.take() {
            return Ok(file);
        }
        if let Some(path) = &self.parts[index].path {
            return File::options().append(true).open(path);
        }
        let path = match self.target.format {
            Format::Parquet => self.scratch.join(format!("rows-{index}")),
            _ => self.make_room_for(index)?,
        };
        File::create_new(self.parts[index].path.insert(path))
    }

    /// Makes the folders above a part's file, and gives the file's path.
    fn make_room_for(&mut self, index: usize) -> io::Result<PathBuf> {
        if self.target.style.one_file {
            return Ok(self.output.clone());
        }
        let name = &self.parts[index].name;
        for folder in name.match_indices('/').map(|(end, _)| &name[..end]) {
            if self.folders.insert(folder.into()) {
                // A new name that exists already is another's, on a system that ignores case.
                fs::create_dir(self.output.join(folder)).map_err(|error| match error.kind() {
                    io::ErrorKind::AlreadyExists => io::Error::other(format!(
                        "this disk cannot tell the folder {} from another that differs only in case or accents",
                        quote(folder)
                    )),
                    _ => error,
                })?;
            }
        }
        Ok(self.output.join(name))
    }

    fn complete(&mut self, index: usize, is_cancelled: &dyn Fn() -> bool) -> io::Result<()> {
        let part = &mut self.parts[index];
        let mut rest = std::mem::take(&mut part.waiting);
        if !part.has_rows {
            rest.extend_from_slice(&self.opening);
        }
        if self.target.format == Format::Json {
            rest.extend_from_slice(if part.has_rows { b"\n]\n" } else { b"]\n" });
        }
        if self.target.format == Format::Parquet {
            return self.complete_parquet(index, &rest, is_cancelled);
        }
        if !rest.is_empty() || part.path.is_none() {
            self.pack_and_write(index, &rest)?;
        }
        stamp(&self.open(index)?);
        Ok(())
    }

    fn complete_parquet(
        &mut self,
        index: usize,
        rest: &[u8],
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let file = File::create_new(self.make_room_for(index)?)?;
        let part = &mut self.parts[index];
        part.open = None;
        match &part.path {
            Some(spooled) => {
                parquet::write(
                    &self.target,
                    &self.survey,
                    File::open(spooled)?.chain(rest),
                    &file,
                    is_cancelled,
                )?;
                fs::remove_file(spooled)?;
            }
            None => parquet::write(&self.target, &self.survey, rest, &file, is_cancelled)?,
        }
        stamp(&file);
        Ok(())
    }
}

/// A file system's own clock ticks only every few milliseconds, so an edit right after the run could
/// leave a file's time as it was. It cannot match a time from the precise clock.
fn stamp(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}

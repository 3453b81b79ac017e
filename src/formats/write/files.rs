//! Appends encoded rows to the files of one output, within a fixed budget of memory and open files.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::pack::pack;
use super::parquet::{self, Columns, Schema};
use super::route::Part;
use super::survey::Survey;
use super::{Encoded, Layout, MAX_FOLDERS, Piece, Target, json, spool};
use crate::data::{Batch, Type};
use crate::error::{Error, Result, quote};
use crate::formats::Format;

/// Further files are opened for each write and closed again.
const MAX_OPEN: usize = 64;
/// Fewer bytes are not worth a call to the system.
const MIN_WRITE_BYTES: usize = 32 << 10;
/// Over all files together.
const MAX_WAITING: usize = 32 << 20;
/// So many bytes of spooled rows are read at a time, to be encoded side by side.
const UNSPOOL_BYTES: usize = 4 << 20;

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
    /// Whether new parts start as spooled rows.
    is_spooled: bool,
    survey: Survey,
    /// The columns of the Parquet output that this one is appended to.
    existing: Option<Columns>,
}

struct PartFile {
    /// Within the output folder.
    name: String,
    has_rows: bool,
    /// Whether the bytes are spooled rows, which wait for the end of the survey.
    is_spooled: bool,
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
        let existing = match target.format {
            Format::Parquet => target.last_part()?.and_then(|part| part.parquet_columns()),
            _ => None,
        };
        if existing.is_some() {
            // Names and shapes that differ are found before the work is done.
            Schema::new(target, &Survey::default(), existing.as_ref())
                .map_err(|error| error.at(target.span))?;
        }
        Ok(Self {
            target: target.clone(),
            existing,
            output: output.into(),
            scratch: scratch.into(),
            opening: target.opening()?,
            parts: Vec::new(),
            index_of: HashMap::new(),
            folders: HashSet::new(),
            waiting_bytes: 0,
            is_spooled: target.needs_survey(),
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
        let schema = match self.target.format {
            Format::Parquet => Some(Schema::new(&self.target, &self.survey, self.existing.as_ref())?),
            _ => None,
        };
        let json_types = json::surveyed_types(&self.target.fields, &self.survey);
        for index in 0..self.parts.len() {
            let outcome = match &schema {
                Some(schema) => self.complete_parquet(index, schema, is_cancelled),
                None if self.parts[index].is_spooled => self.complete_json(index, &json_types, is_cancelled),
                None => self.complete(index),
            };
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
        if matches!(part, Part::Folder(_)) && self.parts.len() == MAX_FOLDERS {
            return Err(Error::new(format!(
                "`partition by each` would make more than {MAX_FOLDERS} folders"
            ))
            .with_help("partition by a field with fewer values, or use `partition by key % 16`")
            .at(self.target.span));
        }
        let name = self.target.file_name(part);
        let is_spooled = self.is_spooled;
        self.parts.push(PartFile {
            name,
            has_rows: false,
            is_spooled,
            waiting: Vec::new(),
            path: None,
            open: None,
        });
        self.index_of.insert(part.clone(), self.parts.len() - 1);
        Ok(self.parts.len() - 1)
    }

    fn append(&mut self, index: usize, piece: &Piece) -> io::Result<()> {
        let part = &mut self.parts[index];
        let held = part.waiting.capacity();
        if !part.is_spooled {
            if !part.has_rows {
                part.waiting.extend_from_slice(&self.opening);
            } else if self.target.format == Format::Json {
                part.waiting.push(b',');
            }
            part.has_rows = true;
        }
        let goes_straight = piece.packed || piece.bytes.len() >= MIN_WRITE_BYTES;
        if !goes_straight {
            part.waiting.extend_from_slice(&piece.bytes);
        }
        self.waiting_bytes += part.waiting.capacity() - held;
        if goes_straight || part.waiting.len() >= 2 * MIN_WRITE_BYTES {
            self.flush(index)?;
        }
        if goes_straight {
            self.write_out(index, &piece.bytes)?;
        }
        if self.waiting_bytes > MAX_WAITING {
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
        if self.target.style.packs_pieces() && !self.parts[index].is_spooled {
            self.write_out(index, &pack(bytes, self.target.style.compression)?)
        } else {
            self.write_out(index, bytes)
        }
    }

    fn write_out(&mut self, index: usize, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.open(index)?;
        file.write_all(bytes)?;
        self.parts[index].open = (index < MAX_OPEN).then_some(file);
        Ok(())
    }

    fn open(&mut self, index: usize) -> io::Result<File> {
        if let Some(file) = self.parts[index].open.take() {
            return Ok(file);
        }
        if let Some(path) = &self.parts[index].path {
            return File::options().append(true).open(path);
        }
        let path = if self.parts[index].is_spooled {
            self.scratch.join(format!("rows-{index}"))
        } else {
            self.make_room_for(index)?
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

    fn complete(&mut self, index: usize) -> io::Result<()> {
        let part = &mut self.parts[index];
        let mut rest = std::mem::take(&mut part.waiting);
        self.waiting_bytes -= rest.capacity();
        if !part.has_rows {
            rest.extend_from_slice(&self.opening);
        }
        if self.target.format == Format::Json {
            rest.extend_from_slice(if part.has_rows { b"\n]\n" } else { b"]\n" });
        }
        if !rest.is_empty() || part.path.is_none() {
            self.pack_and_write(index, &rest)?;
        }
        stamp(&self.open(index)?);
        Ok(())
    }

    /// Lets `finish` read a part's spooled rows, and then removes them. The part starts anew, with no bytes.
    fn unspool(
        &mut self,
        index: usize,
        finish: impl FnOnce(&mut Self, &mut dyn Read) -> io::Result<()>,
    ) -> io::Result<()> {
        let part = &mut self.parts[index];
        let rest = std::mem::take(&mut part.waiting);
        self.waiting_bytes -= rest.capacity();
        (part.is_spooled, part.open) = (false, None);
        let Some(path) = part.path.take() else { return finish(self, &mut &rest[..]) };
        finish(self, &mut File::open(&path)?.chain(&rest[..]))?;
        fs::remove_file(path)
    }

    fn complete_parquet(
        &mut self,
        index: usize,
        schema: &Schema,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        self.unspool(index, |files, spooled| {
            let file = File::create_new(files.make_room_for(index)?)?;
            parquet::write(&files.target, schema, spooled, &file, is_cancelled)?;
            stamp(&file);
            Ok(())
        })
    }

    fn complete_json(
        &mut self,
        index: usize,
        types: &[Type],
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        self.unspool(index, |files, spooled| {
            let (mut spooled, target) = (BufReader::new(spooled), files.target.clone());
            let encode = |rows: &Batch| {
                target.piece(Part::Number(index), target.encode_rows(&json::retyped(rows, types))?)
            };
            let (mut batches, mut pieces) = (spool::read_some(&mut spooled, UNSPOOL_BYTES)?, Vec::new());
            while !(batches.is_empty() && pieces.is_empty() || is_cancelled()) {
                let mut encoded = Ok(Vec::new());
                // While some rows are encoded, those before them are written and those after them are read.
                let next = rayon::in_place_scope(|scope| {
                    scope.spawn(|_| encoded = batches.par_iter().map(encode).collect::<Result<_>>());
                    pieces.iter().try_for_each(|piece| files.append(index, piece))?;
                    spool::read_some(&mut spooled, UNSPOOL_BYTES)
                });
                (batches, pieces) = (next?, encoded.map_err(io::Error::other)?);
            }
            files.complete(index)
        })
    }
}

/// A file system's own clock ticks only every few milliseconds, so an edit right after the run could
/// leave a file's time as it was. It cannot match a time from the precise clock.
fn stamp(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}

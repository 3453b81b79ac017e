//! `store`: encodes rows, routes them to parts, and puts the output in place whole or not at all.
//!
//! There are three steps, and each knows nothing of the next. [`Target::encode`] turns rows into
//! bytes, on many threads. [`Files`] appends those bytes to part files. [`Staging`] gives the files
//! a hidden place to grow in, and swaps them for the old output in one move.

mod cells;
mod csv;
mod files;
pub(super) mod guard;
mod json;
mod lines;
mod pack;
mod parquet;
pub(super) mod receipt;
mod route;
mod staging;
mod style;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use files::Files;
pub use lines::write_lines;
pub use route::{Part, route};
pub use staging::Staging;

use self::style::Style;
use super::read::Input;
use super::remote::{self, Address};
use super::{Format, Location};
use crate::data::{Batch, Column, Type, Value};
use crate::error::{Error, Result, Span, quote};

/// The most parts in one output: as many as Hadoop's five-digit names can number.
pub const MOST_PARTS: usize = 100_000;

/// The most folders that `partition by each` may fill.
pub const MOST_FOLDERS: usize = 100_000;

/// How rows are spread over files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// No `partition`: one part, or one file.
    Single,
    /// Each row has one label, a whole number below this.
    Parts(usize),
    /// Each row has a label for each of these names, and goes to the folder `name=label/…`.
    Folders(Vec<String>),
}

/// A checked `store`. Making one touches nothing on disk.
#[derive(Debug)]
pub struct Target {
    pub format: Format,
    /// As the script gave it.
    pub path: String,
    pub layout: Layout,
    /// The path, if it is on S3 or HDFS.
    pub address: Option<Address>,
    fields: Vec<(String, Type)>,
    style: Style,
    overwrite: bool,
    reduced: bool,
    span: Span,
}

impl Target {
    /// Checks the format, options and layout. `reduced` chooses `part-r-` over `part-m-`.
    pub fn new(
        location: &Location,
        overwrite: bool,
        fields: Vec<(String, Type)>,
        layout: Layout,
        reduced: bool,
    ) -> Result<Self> {
        let span = location.span;
        let path = style::checked_path(&location.path).map_err(|error| error.at(span))?.to_owned();
        let address = remote::is_remote(&path)
            .then(|| Address::parse(&path))
            .transpose()
            .map_err(|error| error.at(span))?;
        let style = Style::new(&path, location)?;
        let target =
            Self { format: style.format, path, layout, address, fields, style, overwrite, reduced, span };
        target.check_layout().map_err(|error| error.at(span))?;
        Ok(target)
    }

    /// Whether the output is one file, rather than a folder of parts.
    pub fn is_one_file(&self) -> bool {
        self.style.one_file
    }

    fn check_layout(&self) -> Result<()> {
        let format = self.format.name();
        if self.style.one_file && self.layout != Layout::Single {
            let message = format!("{} is one file, so it cannot be partitioned", quote(&self.path));
            return Err(Error::new(message).with_help(format!(
                "store to a folder, as in `store \"out\" as {format}`, or drop the `partition`"
            )));
        }
        if matches!(self.layout, Layout::Parts(parts) if !(1..=MOST_PARTS).contains(&parts)) {
            return Err(Error::new(format!("an output has from 1 to {MOST_PARTS} parts")));
        }
        if self.fields.is_empty() && matches!(self.format, Format::Csv | Format::Tsv | Format::Parquet) {
            return Err(Error::new(format!("no field is left to store in the {format} files"))
                .with_help("keep a field besides those that name the folders, or store as jsonl"));
        }
        if self.format == Format::Tsv && self.style.header {
            lines::check_tsv_names(&self.fields)?;
        }
        self.opening().map(drop)
    }

    /// Refuses a path that overlaps an input, or that holds something mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>]) -> Result<()> {
        let check = || match &self.address {
            Some(address) => {
                guard::check_remote_overlap(self, address, inputs)?;
                remote::check_replaceable(self, address)
            }
            None => {
                let real = self.real_path()?;
                guard::check_overlap(self, &real, inputs)?;
                guard::check_replaceable(self, &real)
            }
        };
        check().map_err(|error| error.at(self.span))
    }

    /// Encodes rows, on any thread. `rows` has the target's fields, and `labels` suits its layout.
    pub fn encode(&self, rows: &Batch, labels: &[Column]) -> Result<Encoded> {
        let encode = |(part, rows): (Part, Batch)| {
            let bytes = self.encode_rows(&rows)?;
            let packed = self.style.packs_pieces() && bytes.len() >= pack::SMALLEST_WORTH_PACKING;
            let bytes = if packed {
                pack::pack(&bytes, self.style.compression).map_err(|error| self.failure(error))?
            } else {
                bytes
            };
            Ok(Piece { part, bytes, packed })
        };
        let pieces = route::route(&self.layout, rows, labels)
            .and_then(|groups| groups.into_iter().map(encode).collect::<Result<_>>())
            // Parts are not in row order, and the error to report is that of the earliest row.
            .map_err(|error| self.encode_rows(rows).err().unwrap_or(error).at(self.span))?;
        let survey = match self.format {
            Format::Parquet => parquet::Survey::of(&self.fields, rows),
            _ => parquet::Survey::default(),
        };
        Ok(Encoded { pieces, survey })
    }

    fn encode_rows(&self, rows: &Batch) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        match self.format {
            Format::Text => lines::write_text(&mut output, rows, &self.style, &self.fields)?,
            Format::Tsv => lines::write_tsv(&mut output, rows, &self.style, &self.fields)?,
            Format::Csv => csv::write(&mut output, rows, &self.style)?,
            Format::JsonLines => json::write_lines(&mut output, rows, &self.fields),
            Format::Json => json::write_items(&mut output, rows, &self.fields),
            Format::Parquet => parquet::spool(&mut output, rows),
        }
        Ok(output)
    }

    /// What every file starts with, even one with no rows.
    fn opening(&self) -> Result<Vec<u8>> {
        let mut opening = Vec::from(if self.style.bom { "\u{feff}" } else { "" });
        if self.format == Format::Json {
            opening.push(b'[');
        } else if self.style.header {
            let name = |(name, _): &(String, Type)| Column::Constant(Value::text(name));
            let names = Batch::new(self.fields.iter().map(name).collect(), 1);
            opening.extend(self.encode_rows(&names).map_err(|error| error.within("the header"))?);
        }
        Ok(opening)
    }

    /// The name of a part's file within the output folder.
    pub fn file_name(&self, part: &Part) -> String {
        let (folder, number) = match part {
            Part::Number(number) => ("", *number),
            Part::Folder(folder) => (folder.as_str(), 0),
        };
        let task = if self.reduced { 'r' } else { 'm' };
        format!("{folder}part-{task}-{number:05}{}", self.style.extension())
    }

    /// Starts writing, out of sight.
    pub fn begin(self: &Arc<Self>) -> Result<Writer> {
        let upload = self.address.as_ref().map(|address| remote::Staging::begin(self, address));
        let upload = upload.transpose().map_err(|error| error.at(self.span))?;
        let staging = if upload.is_some() { Staging::temporary(self)? } else { Staging::begin(self)? };
        let files = Files::new(self, &staging.output(), &staging.scratch())?;
        Ok(Writer { files, staging, upload, span: self.span })
    }

    fn real_path(&self) -> Result<PathBuf> {
        guard::real_path(Path::new(&self.path)).map_err(|error| self.failure(error))
    }

    /// The error for a failure of the file system.
    fn failure(&self, error: io::Error) -> Error {
        let help = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                "nothing was replaced; make room, compress the output, or store it on another disk"
            }
            _ => "nothing was replaced; check the path, and that you may write to the folder that holds it",
        };
        Error::new(format!("cannot write {}: {error}", quote(&self.path))).with_help(help).at(self.span)
    }
}

/// Rows that are ready to be written.
pub struct Encoded {
    pieces: Vec<Piece>,
    survey: parquet::Survey,
}

/// Some rows of one part.
struct Piece {
    part: Part,
    bytes: Vec<u8>,
    /// Whether the bytes are compressed already.
    packed: bool,
}

impl Encoded {
    /// The memory held.
    pub fn bytes(&self) -> usize {
        self.pieces.iter().map(|piece| size_of::<Piece>() + piece.bytes.capacity()).sum()
    }
}

/// Output in the making. Dropping it removes all that it wrote.
pub struct Writer {
    // Dropped first, because Windows cannot remove a folder with open files in it.
    files: Files,
    staging: Staging,
    /// For remote output, where the files go once they are complete.
    upload: Option<remote::Staging>,
    span: Span,
}

impl Writer {
    /// Appends rows; calls come in row order, from any thread.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        self.files.write(encoded)
    }

    /// Puts the output in place, and says how many files it has.
    pub fn commit(self) -> Result<usize> {
        self.commit_unless(&|| false)
    }

    /// As [`Writer::commit`], but gives up, with the old output intact, if the run is cancelled
    /// while Parquet is being encoded or files are being uploaded.
    pub fn commit_unless(self, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<usize> {
        let count = self.files.finish(is_cancelled)?;
        match self.upload {
            None => self.staging.commit()?,
            Some(upload) => remote::upload(&self.staging.output(), &upload.output(), is_cancelled)
                .and_then(|()| upload.commit(count))
                .map_err(|error| error.at(self.span))?,
        }
        Ok(count)
    }
}

//! `store`: encodes rows, routes them to parts, and puts the output in place whole or not at all.
//!
//! There are three steps, and each knows nothing of the next. [`Target::encode`] turns rows into
//! bytes, on many threads. [`Files`] appends those bytes to part files. [`Staging`] gives the files
//! a hidden place to grow in, and swaps them for the old output in one move.

mod auto_style;
mod cells;
mod column_type;
mod csv;
mod files;
pub(super) mod guard;
mod json;
mod lines;
mod nested;
mod pack;
mod parquet;
mod plain;
pub(super) mod receipt;
mod route;
mod spool;
mod staging;
mod style;
mod survey;
mod writer;

use std::io;

pub use auto_style::AutoStyle;
pub use column_type::{ColumnType, StoredType, nanoseconds_in};
pub use files::Files;
pub use lines::write_lines;
pub use route::{Part, route};
pub use staging::Staging;
pub use survey::Hint;
pub use writer::Writer;

use self::style::Style;
use self::survey::Survey;
use super::remote::{self, Address};
use super::{Format, Location};
use crate::data::{Batch, Column, Type, Value};
use crate::error::{Error, Result, Span, quote};
use crate::syntax::tree::StoreMode;

/// The most parts in one output: as many as Hadoop's five-digit names can number.
pub const MAX_PARTS: usize = 100_000;

/// The most folders that `partition by each` may fill.
pub const MAX_FOLDERS: usize = 100_000;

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
    /// One for each field.
    hints: Vec<Hint>,
    style: Style,
    pub mode: StoreMode,
    reduced: bool,
    span: Span,
}

impl Target {
    /// Checks the format, options and layout. `reduced` chooses `part-r-` over `part-m-`.
    pub fn new(
        location: &Location,
        mode: StoreMode,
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
        let hints = vec![Hint::None; fields.len()];
        let target =
            Self { format: style.format, path, layout, address, fields, hints, style, mode, reduced, span };
        target.check_layout().map_err(|error| error.at(span))?;
        Ok(target)
    }

    /// Says where each field's values come from, which helps to choose the types in Parquet and JSON.
    pub fn with_hints(self, hints: Vec<Hint>) -> Self {
        Self { hints, ..self }
    }

    /// Whether rows must wait until all are seen, because their values decide the types of the columns.
    fn needs_survey(&self) -> bool {
        match self.format {
            Format::Json | Format::JsonLines => {
                self.fields.iter().zip(&self.hints).any(|((_, ty), hint)| json::needs_survey(ty, hint))
            }
            format => format == Format::Parquet,
        }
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
        if matches!(self.layout, Layout::Parts(parts) if !(1..=MAX_PARTS).contains(&parts)) {
            return Err(Error::new(format!("an output has from 1 to {MAX_PARTS} parts")));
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

    /// Encodes rows, on any thread. `rows` has the target's fields, and `labels` suits its layout.
    pub fn encode(&self, rows: &Batch, labels: &[Column]) -> Result<Encoded> {
        let needs_survey = self.needs_survey();
        let encode = |(part, rows): (Part, Batch)| {
            if needs_survey {
                let mut bytes = Vec::new();
                spool::write(&mut bytes, &rows);
                return Ok(Piece { part, bytes, packed: false });
            }
            self.piece(part, self.encode_rows(&rows)?)
        };
        let pieces = route::route(&self.layout, rows, labels)
            .and_then(|groups| groups.into_iter().map(encode).collect::<Result<_>>())
            // Parts are not in row order, and the error to report is that of the earliest row.
            .map_err(|error| self.encode_rows(rows).err().unwrap_or(error).at(self.span))?;
        let survey =
            if needs_survey { Survey::of(&self.fields, &self.hints, rows) } else { Survey::default() };
        Ok(Encoded { pieces, survey })
    }

    /// Compresses the bytes of some rows, if they are enough to be worth it.
    fn piece(&self, part: Part, mut bytes: Vec<u8>) -> Result<Piece> {
        let packed = self.style.packs_pieces() && bytes.len() >= pack::MIN_COMPRESSED_BYTES;
        if packed {
            bytes = pack::pack(&bytes, self.style.compression).map_err(|error| self.failure(error))?;
        }
        Ok(Piece { part, bytes, packed })
    }

    fn encode_rows(&self, rows: &Batch) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        match self.format {
            Format::Text => lines::write_text(&mut output, rows, &self.style, &self.fields)?,
            Format::Tsv => lines::write_tsv(&mut output, rows, &self.style, &self.fields)?,
            Format::Csv => csv::write(&mut output, rows, &self.style)?,
            Format::JsonLines => json::write_lines(&mut output, rows, &self.fields),
            Format::Json => json::write_items(&mut output, rows, &self.fields),
            Format::Parquet => spool::write(&mut output, rows),
        }
        Ok(output)
    }

    /// What every file starts with, even one with no rows.
    fn opening(&self) -> Result<Vec<u8>> {
        let mut opening = Vec::from(if self.style.bom { "\u{feff}" } else { "" });
        if self.format == Format::Json {
            opening.push(b'[');
        } else if self.style.header && self.format == Format::Csv {
            csv::write_header(&mut opening, &self.fields, &self.style);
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

    /// The error for a failure of the file system.
    fn failure(&self, error: io::Error) -> Error {
        // An error of mrflow's own has its explanation already.
        let error = match error.downcast::<Error>() {
            Ok(error) => return error.at(self.span),
            Err(error) => error,
        };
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
    survey: Survey,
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

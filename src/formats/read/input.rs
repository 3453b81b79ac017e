//! The files of one `load`, and what is known about them before the run.
//!
//! All of this is plain data. It is a part of the plan, and can be sent to another machine.

use std::sync::Arc;

use encoding_rs::Encoding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::formats::column_types::StoredType;
use crate::formats::location::{Format, Location};
use crate::formats::memory_table::TableSlot;
use crate::storage::FoundFile;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub format: Format,
    /// The fields of the files themselves, then one for each level of `name=value` folders.
    pub fields: Vec<(String, Type)>,
    /// How many of the last `fields` come from folder names.
    pub folder_fields: usize,
    /// False if `fields` came from a sample of JSON records, so that later records may have more keys.
    pub complete: bool,
    /// The files are in the order of their names.
    pub files: Vec<InputFile>,
    /// The paths and patterns as the script gave them, without standard input.
    pub roots: Vec<String>,
    pub(in crate::formats) location: Location,
    /// The different layouts that the files have. Many files often share one.
    pub(in crate::formats) layouts: Vec<FileLayout>,
    /// The format's property of the same name.
    pub(in crate::formats) keeps_copy_of_pipes: bool,
    /// See [`Input::stored_type`]. It is empty if the format has no typed columns.
    pub(in crate::formats) stored_types: Vec<Option<StoredType>>,
    /// This is set if the rows are in the memory of this process. Such an input cannot be sent to another.
    #[serde(skip)]
    pub(in crate::formats) table: Option<TableSlot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    pub found: FoundFile,
    /// The values of the input's folder fields.
    pub folder_values: Vec<Value>,
    /// The fields that this file lacks but that its `name=value` folders give, with their values.
    pub(in crate::formats) defaults: Vec<(usize, Value)>,
    /// The origin of the file's first byte, within its input.
    pub(in crate::formats) first_origin: u64,
    /// The position of the file's layout in [`Input::layouts`].
    pub(in crate::formats) layout: usize,
    pub(in crate::formats) row_count: Option<u64>,
}

/// What was learned about a file before the run. What is `None` here is learned when the file is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileLayout {
    pub is_compressed: Option<bool>,
    pub text: Option<TextHead>,
    pub sheet: Option<Arc<Sheet>>,
    /// For each of the input's own fields, the file's column that holds it.
    pub columns: Arc<[Option<usize>]>,
}

/// The sheet that is read from a workbook.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    /// Whether mrflow stored the workbook, and no other program has saved it since.
    pub is_own_output: bool,
}

/// What the start of a file of text says about the rest. Offsets count bytes of the decoded text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextHead {
    pub encoding: &'static Encoding,
    pub has_bom: bool,
    /// The offset of the first record.
    pub offset: u64,
    /// The line of the first record.
    pub first_line: u64,
    pub header: FormatData,
}

/// A value whose type only one format knows, such as the header of a CSV file. It is kept serialised, so that
/// the types here need no variant for each format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FormatData(Arc<[u8]>);

impl FormatData {
    pub fn new(value: &impl Serialize) -> Result<Self> {
        postcard::to_allocvec(value)
            .map(|bytes| Self(bytes.into()))
            .map_err(|cause| Error::internal(cause.to_string()))
    }

    pub fn get<T: DeserializeOwned>(&self) -> Result<T> {
        postcard::from_bytes(&self.0).map_err(|cause| Error::internal(cause.to_string()))
    }
}

/// The columns that follow an input's fields in every batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraColumn {
    File,
    Offset,
    LineNumber,
    /// A number from which an error can work out the row's file and line. Origins grow in row order.
    Origin,
}

impl ExtraColumn {
    /// The columns in the order that they have in a batch.
    pub const ALL: [Self; 4] = [Self::File, Self::Offset, Self::LineNumber, Self::Origin];
    /// The columns that a script may use.
    pub const NAMEABLE_BY_SCRIPT: [Self; 3] = [Self::File, Self::Offset, Self::LineNumber];

    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Offset => "offset",
            Self::LineNumber => "line_number",
            Self::Origin => "origin",
        }
    }

    pub fn ty(self) -> Type {
        if self == Self::File { Type::Text } else { Type::Number }
    }
}

impl Input {
    /// The fields that the files themselves hold.
    pub fn own_fields(&self) -> &[(String, Type)] {
        &self.fields[..self.fields.len() - self.folder_fields]
    }

    /// The number of columns in a batch: the fields, then the extra columns.
    pub fn column_count(&self) -> usize {
        self.fields.len() + ExtraColumn::ALL.len()
    }

    /// The position of an extra column in a batch.
    pub fn column_of(&self, extra: ExtraColumn) -> usize {
        self.fields.len() + extra as usize
    }

    pub fn has_typed_columns(&self) -> bool {
        self.stored_types.iter().any(Option::is_some)
    }

    /// The type that a field has in the files, if they have typed columns and all agree on it.
    pub fn stored_type(&self, field: usize) -> Option<StoredType> {
        self.stored_types.get(field)?.clone()
    }

    pub(in crate::formats) fn found_files(&self) -> impl Iterator<Item = &FoundFile> {
        self.files.iter().map(|file| &file.found)
    }

    /// The column of a file that holds a field, if the file has one.
    pub(in crate::formats) fn column_in(&self, file: &InputFile, field: usize) -> Option<usize> {
        *self.layouts[file.layout].columns.get(field)?
    }
}

impl InputFile {
    /// The name that messages and the field `file` show.
    pub fn name(&self) -> &str {
        &self.found.name
    }

    /// The size of the file on disk.
    pub fn bytes(&self) -> u64 {
        self.found.bytes()
    }

    /// The number of rows, if the file states it, as Parquet does.
    pub fn row_count(&self) -> Option<u64> {
        self.row_count
    }

    /// Whether the file is standard input or another pipe, which gives each byte only once.
    pub fn is_pipe(&self) -> bool {
        self.found.is_pipe()
    }
}

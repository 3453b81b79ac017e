//! What a file system must know about the output of a `store`.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, Span};
use crate::storage::address::is_remote;
use crate::storage::errors::is_in_use;
use crate::storage::input::found::FoundFile;
use crate::storage::names::is_documentation;
use crate::syntax::tree::StoreMode;
use crate::wording::quote;

/// The most parts in one output. Hadoop numbers parts with five digits.
pub const MAX_PARTS: usize = 100_000;

/// The empty file that marks an output folder as complete, as in Hadoop.
pub const SUCCESS: &str = "_SUCCESS";

/// The path that stands for standard output.
pub const STANDARD_OUTPUT: &str = "-";

/// How rows are spread over files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// There is no `partition`, so all rows go to one part or one file.
    Single,
    /// Each row has one label, which is an integer below this number.
    Parts(usize),
    /// Each row has a label for each of these names, and goes to the folder `name=label/…`.
    Folders(Vec<String>),
}

/// One file of the output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Number(usize),
    /// The only file in a folder such as `year=2024/city=Beijing/`.
    Folder(String),
}

/// Where a `store` writes, and how its files are named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    /// The path as the script gave it.
    pub path: String,
    pub mode: StoreMode,
    pub layout: Layout,
    /// Whether the output is one file, rather than a folder of parts.
    pub is_one_file: bool,
    /// The word after `as`, for messages.
    pub format_name: String,
    /// What comes before the number in a part's name, such as `part-r-`.
    pub part_prefix: String,
    /// What comes after the number in a part's name, such as `.csv.gz`.
    pub part_extension: String,
    pub span: Span,
}

impl Destination {
    /// The path of a part's file within the output folder.
    pub fn file_name(&self, part: &Part) -> String {
        let (folder, number) = match part {
            Part::Number(number) => ("", *number),
            Part::Folder(folder) => (folder.as_str(), 0),
        };
        format!("{folder}{}{number:05}{}", self.part_prefix, self.part_extension)
    }

    pub fn is_standard_output(&self) -> bool {
        self.path == STANDARD_OUTPUT
    }

    pub(in crate::storage) fn is_append(&self) -> bool {
        self.mode == StoreMode::Append
    }

    /// Whether the output has `name=value` folders. Which ones it has is known only at the end of the run.
    pub(in crate::storage) fn has_folders(&self) -> bool {
        matches!(self.layout, Layout::Folders(_))
    }

    /// The error for a failure of the file system.
    pub fn write_error(&self, cause: io::Error) -> Error {
        // An error from mrflow itself has its message and help already.
        let cause = match cause.downcast::<Error>() {
            Ok(error) => return error.at(self.span),
            Err(cause) => cause,
        };
        if self.is_standard_output() {
            return Error::new(format!("cannot keep the output in the temporary folder: {cause}"))
                .with_help(
                    "free some disk space, set TMPDIR (TMP on Windows) to another folder, or store to a file",
                )
                .at(self.span);
        }
        let help = match cause.kind() {
            _ if is_in_use(&cause) => {
                "nothing was replaced; close it, and any file in it, in Excel and other programs, and run the \
                 script again; also check that it is not read-only, and that no terminal is in that folder"
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                "nothing was replaced; free some disk space, compress the output, or store it on another \
                 disk"
            }
            _ => {
                "nothing was replaced; check the path, and that you may write to the folder that contains it"
            }
        };
        Error::new(format!("cannot write {}: {cause}", quote(&self.path))).with_help(help).at(self.span)
    }

    /// The error when the new parts do not fit the existing ones.
    pub fn append_error(&self, reason: String, help: &str) -> Error {
        Error::new(format!("cannot append to {}: {reason}", quote(&self.path)))
            .with_help(format!("{help}, or store to another folder"))
    }
}

/// A destination, with the checks for `append` that depend on the format.
pub struct Output {
    pub destination: Destination,
    pub checker: Box<dyn PartChecker>,
}

/// Checks that `load` will be able to read the existing parts and the appended ones as one table.
pub trait PartChecker: Send + Sync {
    /// Checks the name of each existing part.
    fn check_name(&self, name: &str) -> Result<()>;
    /// Checks the last existing part that has rows. At the commit, `new_path` is the path of a new part.
    fn check_contents(&self, old: &ExistingPart, new_path: Option<&str>) -> Result<()>;
}

/// A part that is in the output folder already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExistingPart {
    /// The path within the output folder.
    pub name: String,
    /// The real path or the address.
    pub path: String,
}

/// One `load` of the statement that stores the output.
pub struct InputFiles<'a> {
    /// The paths and patterns as the script gave them, without standard input.
    pub patterns: &'a [String],
    pub files: Vec<&'a FoundFile>,
}

/// The files in an output folder that `load` would read.
#[derive(Debug, Default)]
pub struct DataFiles {
    /// The real path or the address of the output folder.
    pub root: String,
    /// These are in name order.
    pub files: Vec<DataFile>,
}

impl DataFiles {
    pub fn part(&self, file: &DataFile) -> ExistingPart {
        let path = if is_remote(&self.root) {
            format!("{}/{}", self.root, file.name)
        } else {
            Path::new(&self.root).join(&file.name).to_string_lossy().into()
        };
        ExistingPart { name: file.name.clone(), path }
    }

    pub fn last_with_rows(&self) -> Option<ExistingPart> {
        let last = self.files.iter().rfind(|file| file.bytes > 0 && !is_documentation(&file.name))?;
        Some(self.part(last))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataFile {
    /// The path within the output folder, written with `/`.
    pub name: String,
    pub bytes: u64,
}

impl DataFile {
    /// The folder that holds the file. It is empty for a part that is directly in the output folder.
    pub fn folder(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// The folders on the way to a file, such as `year=2024` and `year=2024/month=5`.
pub fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}

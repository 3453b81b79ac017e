//! Recognises Delta, Iceberg and Hudi tables.
//!
//! Such a table keeps files that were deleted or replaced, and only its log says which ones count.
//! Reading all its files would count old rows, and a file that is added to it would be ignored.

use std::fs;
use std::path::Path;

use crate::error::{Error, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableKind {
    Delta,
    Iceberg,
    Hudi,
}

impl TableKind {
    pub const ALL: [Self; 3] = [Self::Delta, Self::Iceberg, Self::Hudi];

    /// The folder within the table that holds its log.
    pub fn log_folder(self) -> &'static str {
        match self {
            Self::Delta => "_delta_log",
            Self::Iceberg => "metadata",
            Self::Hudi => ".hoodie",
        }
    }

    /// Whether a file in the log folder proves that this is a table. Anyone may call a folder
    /// `metadata`, so Iceberg needs a name such as `v3.metadata.json` or `00003-ID.metadata.json`.
    pub fn is_proved_by(self, name: &str) -> bool {
        let is_numbered =
            name.strip_prefix('v').unwrap_or(name).starts_with(|first: char| first.is_ascii_digit());
        self != Self::Iceberg || is_numbered && name.contains(".metadata.json")
    }

    /// The kind of table that a local folder is, if it is one.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| {
            let Ok(log) = fs::read_dir(folder.join(kind.log_folder())) else { return false };
            *kind != Self::Iceberg
                || log.flatten().any(|file| kind.is_proved_by(&file.file_name().to_string_lossy()))
        })
    }

    /// If a path that is written with `/` is part of a table's log: the table's path with its last
    /// slash, and its kind.
    pub fn of_log_file(path: &str) -> Option<(&str, Self)> {
        let (mut start, name) = (0, path.rsplit('/').next()?);
        for folder in path.rsplit_once('/')?.0.split('/') {
            if let Some(kind) =
                Self::ALL.into_iter().find(|kind| kind.log_folder() == folder && kind.is_proved_by(name))
            {
                return Some((&path[..start], kind));
            }
            start += folder.len() + 1;
        }
        None
    }

    /// Whether a path lies in the table at `table`, which ends in a slash, and is not part of its log.
    pub fn holds_data_file(self, table: &str, path: &str) -> bool {
        path.strip_prefix(table).is_some_and(|within| within.split('/').next() != Some(self.log_folder()))
    }

    fn describe(self, table: &str) -> String {
        let kind = match self {
            Self::Delta => "a Delta",
            Self::Iceberg => "an Iceberg",
            Self::Hudi => "a Hudi",
        };
        format!("{} is {kind} table", quote(table.trim_end_matches('/')))
    }

    pub fn cannot_load(self, table: &str) -> Error {
        Error::new(format!(
            "{}, so its folder also holds rows that were deleted or replaced",
            self.describe(table)
        ))
        .with_help(
            "export the table as Parquet or CSV with a program that reads its log, such as Spark or DuckDB; \
                 or give `load` a list of the files that are in use",
        )
    }

    pub fn cannot_append(self, table: &str) -> Error {
        Error::new(format!("{}, so `append` cannot add to it", self.describe(table)))
            .with_help("its log would not list the new files; store to another folder")
    }
}

//! Compares a run's output with the parts that its folder holds already, on any file system.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::data::Value;
use crate::error::{Error, Result, quote};
use crate::formats::folder_names::level;
use crate::formats::names::{is_documentation, is_left_out};
use crate::formats::read::Input;
use crate::formats::write::route::folder_prefix;
use crate::formats::write::{Layout, MAX_PARTS, Part, Target};
use crate::formats::{Format, Location, Setting, remote};
use crate::syntax::name_as_written;
use crate::syntax::tree::StoreMode;

/// A file that `load` would read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataFile {
    /// Within the output folder, written with `/`.
    pub path: String,
    pub bytes: u64,
}

impl DataFile {
    /// Empty for a plain part.
    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// Its whole path, given the output's real path or address.
    pub fn path_in(&self, root: &str) -> String {
        if remote::is_remote(root) {
            format!("{root}/{}", self.path)
        } else {
            Path::new(root).join(&self.path).to_string_lossy().into()
        }
    }

    /// The folders on the way to it, such as `year=2024` and `year=2024/month=5`.
    fn folders(&self) -> impl Iterator<Item = &str> {
        self.path.match_indices('/').map(|(end, _)| &self.path[..end])
    }

    /// The names in its `name=value` folders, each with its `=`. Any other folder gives its whole name.
    fn folder_prefixes(&self) -> Vec<&str> {
        self.folder().split_terminator('/').filter_map(|step| step.split_inclusive('=').next()).collect()
    }
}

/// One step of `append`: a part or a `name=value` folder, and its path within the output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub to: String,
    pub is_folder: bool,
}

/// The data files below a local folder, in name order. It follows no links.
pub fn local_files(root: &Path) -> io::Result<Vec<DataFile>> {
    // Another run may replace a folder meanwhile.
    fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
        match outcome {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
    let (mut files, mut waiting) = (Vec::new(), vec![(root.to_owned(), String::new())]);
    while let Some((folder, within)) = waiting.pop() {
        for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            match unless_gone(entry.metadata())? {
                Some(found) if is_left_out(&name, found.is_dir()) => {}
                Some(found) if found.is_dir() => waiting.push((entry.path(), format!("{within}{name}/"))),
                Some(found) if found.is_file() => {
                    files.push(DataFile { path: format!("{within}{name}"), bytes: found.len() });
                }
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Refuses to replace an output that has a `name=value` folder which the new one lacks.
pub fn check_none_lost(target: &Target, old: &[DataFile], new: &[DataFile]) -> Result<()> {
    if target.mode != StoreMode::Replace {
        return Ok(());
    }
    let written: BTreeSet<_> = new.iter().flat_map(DataFile::folders).collect();
    let mut lost = BTreeSet::new();
    let mut example = None;
    for file in old {
        if let Some(folder) = file.folders().find(|folder| folder.contains('=') && !written.contains(folder))
        {
            lost.insert(folder);
            example.get_or_insert(file);
        }
    }
    let (Some(first), Some(example)) = (lost.first(), example) else { return Ok(()) };
    let others = match lost.len() - 1 {
        0 => String::new(),
        1 => " and 1 more folder".into(),
        count => format!(" and {count} more folders"),
    };
    let keep =
        if has_layout(target, example) { String::new() } else { format!("{} and ", layout_cure(example)) };
    Err(Error::new(format!(
        "storing to {} would remove its folder {}{others}, which this run does not write",
        quote(&target.path),
        quote(first)
    ))
    .with_help(format!(
        "to keep what is there, {keep}end the `store` with `append`; to remove it, end the `store` with `overwrite`"
    )))
}

fn has_layout(target: &Target, file: &DataFile) -> bool {
    let names = if let Layout::Folders(names) = &target.layout { &names[..] } else { &[] };
    names.iter().map(|name| folder_prefix(name)).eq(file.folder_prefixes())
}

/// How to get the layout that a file has.
fn layout_cure(file: &DataFile) -> String {
    let names: Option<Vec<_>> =
        file.folder_prefixes().iter().map(|prefix| prefix.strip_suffix('=')).collect();
    match names.as_deref() {
        None => "move that folder away".into(),
        Some([]) => "leave out `partition by each`".into(),
        Some(names) => {
            let names: Vec<_> = names.iter().map(|name| name_as_written(name)).collect();
            format!("use `partition by each {}`", names.join(", "))
        }
    }
}

fn cannot_append(target: &Target, reason: String, cure: String) -> Error {
    Error::new(format!("cannot append to {}: {reason}", quote(&target.path)))
        .with_help(format!("{cure}, or store to another folder"))
}

/// Refuses to append unless `load` can read the old parts and the new as one table. `root` is the
/// output's real path or address, and `new_part` is that of a part which this run has written.
pub fn check_fits(target: &Target, root: &str, old: &[DataFile], new_part: Option<&str>) -> Result<()> {
    for file in old.iter().filter(|file| !is_documentation(&file.path)) {
        if !has_layout(target, file) {
            let reason = format!("{} lies in other folders than this run's parts would", quote(&file.path));
            return Err(cannot_append(target, reason, layout_cure(file)));
        }
        // Hive's parts have no extension in any format, so those are judged by their bytes below.
        if let Some(format) = Input::format_of_name(&file.path) {
            check_format(target, file, format)?;
        }
    }
    let Some(last) = last_with_rows(old) else { return Ok(()) };
    let existing = open_part(target, &last.path_in(root))?;
    check_format(target, last, existing.format)?;
    match (target.format, new_part) {
        (Format::Csv | Format::Tsv, _) => check_columns(target, last, &existing),
        (Format::Parquet, Some(new_part)) => {
            check_types(target, last, &existing, &open_part(target, new_part)?)
        }
        _ => Ok(()),
    }
}

fn check_format(target: &Target, file: &DataFile, format: Format) -> Result<()> {
    if format == target.format {
        return Ok(());
    }
    let reason =
        format!("{} is {}, but this run writes {}", quote(&file.path), format.name(), target.format.name());
    Err(cannot_append(target, reason, format!("store `as {}`", format.name())))
}

fn last_with_rows(files: &[DataFile]) -> Option<&DataFile> {
    files.iter().rfind(|file| file.bytes > 0 && !is_documentation(&file.path))
}

/// A table is opened with the target's separator, and with its first row as the header.
fn open_part(target: &Target, path: &str) -> Result<Input> {
    let mut options = Vec::new();
    if matches!(target.format, Format::Csv | Format::Tsv)
        && Input::format_of_name(path) == Some(target.format)
    {
        let setting = |name: &str, value| Setting { name: name.into(), value, span: target.span };
        options.push(setting("separator", Value::text(&target.style.separator)));
        options.push(setting("header", Value::Bool(true)));
        options.push(setting("skip", Value::integer(0)));
    }
    let location = Location { path: Value::text(path), format: None, options, span: target.span };
    // Another run may be replacing this very part.
    let opened = Input::open_part(&location).or_else(|_| Input::open_part(&location));
    opened.map_err(|error| {
        error
            .within(format!("cannot append to {}", quote(&target.path)))
            .with_help("check that this part is whole and has the same separator, or store to another folder")
    })
}

/// Spark and Hive match the columns of CSV by position, so new ones may come only at the end.
fn check_columns(target: &Target, file: &DataFile, existing: &Input) -> Result<()> {
    let old: Vec<_> = existing.own_fields().iter().map(|(name, _)| name.trim()).collect();
    let new: Vec<_> = target.fields.iter().map(|(name, _)| name.trim()).collect();
    let (path, has_header) = (quote(&file.path), new.starts_with(&old));
    let (reason, cure) = match target.style.header {
        true if has_header => return Ok(()),
        true => (
            format!(
                "{path} starts with the cells {}, but this run's columns are {}",
                listed(&old),
                listed(&new)
            ),
            "give this run the same columns in the same order with `map`, and the same `separator` and `header`",
        ),
        false if has_header => {
            (format!("{path} has a header, but this run writes none"), "leave out `header = false`")
        }
        false if old.len() == new.len() => return Ok(()),
        false => (
            format!("the rows of {path} have {} cells, but those of this run have {}", old.len(), new.len()),
            "give this run the same columns with `map`, and the same `separator`",
        ),
    };
    Err(cannot_append(target, reason, cure.into()))
}

fn listed(names: &[&str]) -> String {
    names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ")
}

/// The Parquet writer takes over the schema that it finds. But the folder may have been empty then.
fn check_types(target: &Target, file: &DataFile, existing: &Input, new: &Input) -> Result<()> {
    if existing.own_fields() == new.own_fields() {
        return Ok(());
    }
    let reason = format!("{} was written during this run, with other columns or types", quote(&file.path));
    Err(cannot_append(target, reason, "run the script again".into()))
}

/// What `append` does with the new files: a folder keeps its name, and a plain part gets the next free number.
pub fn moves(target: &Target, old: &[DataFile], new: &[DataFile]) -> Result<Vec<Move>> {
    if let Layout::Folders(_) = target.layout {
        let folders: BTreeSet<_> = new.iter().map(DataFile::folder).collect();
        check_spellings(target, old, &folders)?;
        return Ok(folders
            .into_iter()
            .map(|name| Move { from: name.into(), to: name.into(), is_folder: true })
            .collect());
    }
    let first = old.iter().filter_map(|file| part_number(&file.path)).max().map_or(0, |last| last + 1);
    if first + new.len() > MAX_PARTS {
        let reason = format!("it would have more than {MAX_PARTS} parts");
        return Err(cannot_append(target, reason, "load its parts and store them as fewer".into()));
    }
    let renamed = |(file, number): (&DataFile, usize)| Move {
        from: file.path.clone(),
        to: target.file_name(&Part::Number(number)),
        is_folder: false,
    };
    Ok(new.iter().zip(first..).map(renamed).collect())
}

/// pandas writes `city=New%20York` where mrflow writes `city=New York`. Adding one beside the other would
/// count that city twice.
fn check_spellings(target: &Target, old: &[DataFile], written: &BTreeSet<&str>) -> Result<()> {
    let meaning = |folder: &str| {
        let value = |step| level(step).map(|(_, value)| value.to_json());
        folder.split('/').map(value).collect::<Vec<_>>()
    };
    let meanings: BTreeSet<_> = written.iter().map(|folder| meaning(folder)).collect();
    let mut others = old.iter().map(DataFile::folder).filter(|folder| !written.contains(folder));
    others
        .find(|folder| meanings.contains(&meaning(folder)))
        .map_or(Ok(()), |folder| Err(foreign_folder(target, folder)))
}

/// The number in `part-r-00007.csv`, or in Spark's `part-00007-ID.csv`.
fn part_number(name: &str) -> Option<usize> {
    let digits = name.strip_prefix("part-")?.trim_start_matches(['m', 'r', '-']);
    let number = digits.split(|char: char| !char.is_ascii_digit()).next()?.parse().ok()?;
    if number < MAX_PARTS { Some(number) } else { None }
}

/// The error for a `name=value` folder that `append` would replace, though it is not mrflow's own.
pub fn foreign_folder(target: &Target, folder: &str) -> Error {
    let reason = format!("its folder {} was not written by mrflow, or has changed since", quote(folder));
    cannot_append(target, reason, "remove or rename that folder if this run should replace it".into())
}

impl Target {
    /// For `append`, one of the parts that are there already.
    pub fn last_part(&self) -> Result<Option<Input>> {
        if self.mode != StoreMode::Append {
            return Ok(None);
        }
        let (root, files) = match &self.address {
            Some(address) => (address.to_string(), remote::data_files(address)?),
            None => {
                let real = self.real_path()?;
                (real.to_string_lossy().into(), local_files(&real).map_err(|error| self.failure(error))?)
            }
        };
        last_with_rows(&files).map(|last| open_part(self, &last.path_in(&root))).transpose()
    }
}

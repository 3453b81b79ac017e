//! Compares the parts of a new output with the parts that its folder holds already, on any file system.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::destination::{DataFile, DataFiles, Destination, Layout, MAX_PARTS, Output, Part, folders_above};
use crate::error::{Error, Result};
use crate::storage::folder_names::{FolderField, folder_prefix};
use crate::storage::names::{is_documentation, is_ignored};
use crate::storage::tree::{FileKind, FileTree, Move};
use crate::syntax::name_as_written;
use crate::syntax::tree::StoreMode;
use crate::wording::quote;

/// The data files below a folder. Links are not followed.
pub fn list_data_files(tree: &dyn FileTree, destination: &Destination, root: &Path) -> Result<DataFiles> {
    // Another run may replace a folder during the listing, so a missing file or folder is not an error.
    let is_gone =
        |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
    let mut files = Vec::new();
    // The systems do not agree on the error for listing a file.
    let mut waiting = if tree.is_file(root) { Vec::new() } else { vec![(root.to_owned(), String::new())] };
    while let Some((folder, prefix)) = waiting.pop() {
        let children = match tree.list(&folder) {
            Err(error) if is_gone(&error) => continue,
            children => children.map_err(|error| destination.write_error(error))?,
        };
        for (name, kind) in children {
            let path = folder.join(&name);
            let name = name.to_string_lossy();
            match kind {
                _ if is_ignored(&name, kind == FileKind::Folder) => {}
                FileKind::Folder => waiting.push((path, format!("{prefix}{name}/"))),
                FileKind::File => match tree.link_metadata(&path) {
                    Ok(file) => {
                        files.push(DataFile { name: format!("{prefix}{name}"), bytes: file.version.bytes })
                    }
                    Err(error) if is_gone(&error) => {}
                    Err(error) => return Err(destination.write_error(error)),
                },
                FileKind::Link | FileKind::Pipe => {}
            }
        }
    }
    files.sort();
    Ok(DataFiles { root: root.to_string_lossy().into(), files })
}

/// Refuses to replace an output that has a `name=value` folder which the new output does not have.
/// `new` is `None` before the run.
pub fn check_no_folder_is_lost(
    destination: &Destination,
    list_old: impl FnOnce() -> Result<DataFiles>,
    new: Option<&DataFiles>,
) -> Result<()> {
    let must_wait_for_folders = new.is_none() && destination.has_folders();
    if destination.mode != StoreMode::ReplaceOwnOutput || must_wait_for_folders {
        return Ok(());
    }
    let old = list_old()?;
    let new_files = new.iter().flat_map(|new| &new.files);
    let written: BTreeSet<_> = new_files.flat_map(|file| folders_above(&file.name)).collect();
    let mut lost = BTreeSet::new();
    let mut example = None;
    for file in &old.files {
        if let Some(folder) =
            folders_above(&file.name).find(|folder| folder.contains('=') && !written.contains(folder))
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
    let keep = if has_same_layout(destination, example) {
        String::new()
    } else {
        format!("{} and ", layout_help(example))
    };
    Err(Error::new(format!(
        "storing to {} would remove its folder {}{others}, which this run does not write",
        quote(&destination.path),
        quote(first)
    ))
    .with_help(format!(
        "to keep the existing data, {keep}end the `store` with `append`; to remove it, end the `store` with \
         `overwrite`"
    )))
}

/// Refuses to append unless `load` can read the old parts and the new parts as one table.
/// `new` is `None` before the run.
pub fn check_can_append(output: &Output, old: &DataFiles, new: Option<&DataFiles>) -> Result<()> {
    for file in old.files.iter().filter(|file| !is_documentation(&file.name)) {
        if !has_same_layout(&output.destination, file) {
            let reason =
                format!("{} is in a different folder layout than the parts of this run", quote(&file.name));
            return Err(output.destination.append_error(reason, &layout_help(file)));
        }
        output.checker.check_name(&file.name)?;
    }
    let Some(last) = old.last_with_rows() else { return Ok(()) };
    let new_part = new.and_then(|new| Some(new.part(new.files.first()?)));
    output.checker.check_contents(&last, new_part.as_ref().map(|part| part.path.as_str()))
}

/// The start of each folder above a file, such as `year=`. A folder without `=` gives its whole name.
fn folder_prefixes(file: &DataFile) -> Vec<&str> {
    file.folder().split_terminator('/').filter_map(|folder| folder.split_inclusive('=').next()).collect()
}

fn has_same_layout(destination: &Destination, file: &DataFile) -> bool {
    let names = if let Layout::Folders(names) = &destination.layout { &names[..] } else { &[] };
    names.iter().map(|name| folder_prefix(name)).eq(folder_prefixes(file))
}

/// Tells the user how to get the layout that an existing file has.
fn layout_help(file: &DataFile) -> String {
    let names: Option<Vec<_>> = folder_prefixes(file).iter().map(|prefix| prefix.strip_suffix('=')).collect();
    match names.as_deref() {
        None => "move that folder to another place".into(),
        Some([]) => "remove `partition by each`".into(),
        Some(names) => {
            let names: Vec<_> = names.iter().map(|name| name_as_written(name)).collect();
            format!("use `partition by each {}`", names.join(", "))
        }
    }
}

/// The moves that `append` must make. A `name=value` folder keeps its name, and a numbered part gets the
/// next free number.
pub fn plan_moves(destination: &Destination, old: &[DataFile], new: &[DataFile]) -> Result<Vec<Move>> {
    if destination.has_folders() {
        let folders: BTreeSet<_> = new.iter().map(DataFile::folder).collect();
        check_same_spelling(destination, old, &folders)?;
        let move_folder = |name: &str| Move { from: name.into(), to: name.into(), is_folder: true };
        return Ok(folders.into_iter().map(move_folder).collect());
    }
    let first = old.iter().filter_map(|file| part_number(&file.name)).max().map_or(0, |last| last + 1);
    if first + new.len() > MAX_PARTS {
        let reason = format!("it would have more than {MAX_PARTS} parts");
        return Err(destination.append_error(reason, "load its parts and store them as fewer parts"));
    }
    let move_part = |(file, number): (&DataFile, usize)| Move {
        from: file.name.clone(),
        to: destination.file_name(&Part::Number(number)),
        is_folder: false,
    };
    Ok(new.iter().zip(first..).map(move_part).collect())
}

/// pandas writes `city=New%20York` where mrflow writes `city=New York`. If one were added beside the other,
/// that city would be counted twice.
fn check_same_spelling(destination: &Destination, old: &[DataFile], written: &BTreeSet<&str>) -> Result<()> {
    let values_of = |folder: &str| -> Vec<_> {
        folder.split('/').map(|name| FolderField::parse(name).map(|field| field.value().to_json())).collect()
    };
    let written_values: BTreeSet<_> = written.iter().map(|folder| values_of(folder)).collect();
    for folder in old.iter().map(DataFile::folder) {
        if !written.contains(folder) && written_values.contains(&values_of(folder)) {
            return Err(not_own_folder(destination, folder));
        }
    }
    Ok(())
}

/// The number in `part-r-00007.csv`, or in Spark's `part-00007-ID.csv`.
fn part_number(name: &str) -> Option<usize> {
    let digits = name.strip_prefix("part-")?.trim_start_matches(['m', 'r', '-']);
    let number = digits.split(|char: char| !char.is_ascii_digit()).next()?.parse().ok()?;
    if number < MAX_PARTS { Some(number) } else { None }
}

/// The error when `append` would replace a `name=value` folder that is not mrflow's own.
pub fn not_own_folder(destination: &Destination, folder: &str) -> Error {
    let reason = format!("its folder {} was not written by mrflow, or has changed since", quote(folder));
    destination.append_error(reason, "remove or rename that folder if this run should replace it")
}

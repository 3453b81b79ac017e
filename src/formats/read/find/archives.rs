//! Puts the files within a zip file in its place, as if it were a folder.

use super::Found;
use crate::error::{Error, Result, quote};
use crate::formats::lakehouse::TableKind;
use crate::formats::names::is_documentation;
use crate::formats::pattern::{self, select_paths};

/// Takes a path such as `data.zip/2024/*.csv` apart after the zip file.
pub fn split_at_zip(path: &str) -> Option<(&str, &str)> {
    let end = path.to_ascii_lowercase().rfind(".zip/")? + ".zip".len();
    Some((&path[..end], &path[end + 1..]))
}

/// Opening thousands of small files here would be slow. So the name decides which ones are looked
/// at, unless the first file shows that these are zip files under other names.
pub fn expand_all(files: Vec<Found>) -> Result<Vec<Found>> {
    let is_zip = |file: &Found| file.entry.member.is_none() && file.source().is_zip();
    let first = files.iter().min_by_key(|file| &file.name);
    let looks_at_all = first.is_some_and(|first| first.can_be_examined() && is_zip(first));
    let mut expanded = Vec::with_capacity(files.len());
    for file in files {
        let is_named_zip = file.name.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("zip"));
        if (looks_at_all || is_named_zip) && is_zip(&file) {
            let members = expand(&file, "")?;
            if members.is_empty() {
                return Err(Error::new(format!("there are no files to read in {}", quote(&file.name))));
            }
            expanded.extend(members);
        } else {
            expanded.push(file);
        }
    }
    Ok(expanded)
}

/// The files within a zip file that match a pattern. The empty pattern asks for all its data.
pub fn expand(archive: &Found, pattern: &str) -> Result<Vec<Found>> {
    let members = archive.source().members()?;
    let names: Vec<&str> = members.iter().map(|(name, _)| name.as_str()).collect();
    let mut is_wanted = select_paths(&pattern::steps(pattern)?, &names);
    let has_data = names.iter().zip(&is_wanted).any(|(name, &wanted)| wanted && !is_documentation(name));
    if pattern.is_empty() && has_data {
        is_wanted.iter_mut().zip(&names).for_each(|(wanted, name)| *wanted &= !is_documentation(name));
    }
    let tables: hashbrown::HashSet<_> =
        names.iter().filter_map(|name| TableKind::of_log_file(name)).collect();
    let mut found = Vec::new();
    for ((name, entry), _) in members.iter().zip(is_wanted).filter(|(_, wanted)| *wanted) {
        let holders =
            tables.iter().filter(|(table, kind)| name != pattern && kind.holds_data_file(table, name));
        if let Some((table, kind)) = holders.min_by_key(|(table, kind)| (*table, kind.log_folder())) {
            return Err(kind.cannot_load(&format!("{}/{table}", archive.name)));
        }
        found.push(archive.member(name, entry.clone()));
    }
    Ok(found)
}

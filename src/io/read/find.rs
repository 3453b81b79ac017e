//! Turns the path of a `load` into files, and their `name=value` folders into fields.

use std::io;
use std::path::{Path, PathBuf};

use super::pipe::STANDARD_INPUT;
use super::storage::{self, Entry, EntryKind};
use crate::data::Value;
use crate::error::{Error, Result, nearest, quote};
use crate::io::remote::is_remote;

pub struct Found {
    pub entry: Entry,
    pub name: String,
    /// The `name=value` folders that it lies in.
    pub levels: Vec<(String, Value)>,
}

/// The files in name order, each once.
pub fn find(path: &Value) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in path.as_list().unwrap_or(std::slice::from_ref(path)) {
        let Some(path) = path.as_text() else {
            return Err(Error::new("`load` needs a path in quotes, or a list of paths"));
        };
        let before = found.len();
        find_one(path, &mut found)?;
        if found.len() == before {
            return Err(Error::new(format!("there are no files to read in {}", quote(path)))
                .with_help("names that start with `_` or `.` are read only when the path names them"));
        }
    }
    if found.is_empty() {
        return Err(Error::new("the list of paths to load is empty"));
    }
    found.sort_by(|left, right| left.name.cmp(&right.name));
    found.dedup_by(|left, right| left.entry.path == right.entry.path);
    Ok(found)
}

fn find_one(path: &str, found: &mut Vec<Found>) -> Result<()> {
    if path == STANDARD_INPUT {
        let entry = Entry::pipe(path.into());
        found.push(Found { entry, name: "standard input".into(), levels: Vec::new() });
        return Ok(());
    }
    let is_pattern = |text: &str| text.contains(['*', '?', '[']);
    let parts: Vec<_> = Path::new(path).iter().map(|part| part.to_string_lossy()).collect();
    if is_remote(path) {
        let named = parts.iter().take_while(|part| !is_pattern(part)).count();
        let mut files = storage::remote_files(path)?.into_iter();
        return files.try_for_each(|file| walk(file, named, &mut Vec::new(), found));
    }
    match storage::entry(path.into()) {
        // A file that is really called `report [1].csv` is no pattern.
        Ok(entry) => walk(entry, parts.len(), &mut Vec::new(), found),
        Err(_) if is_pattern(path) => {
            let fixed = parts.iter().take_while(|part| !is_pattern(part) && **part != ".").count();
            let is_named = |name: &str| parts.iter().any(|part| is_hidden(part) && glob_fits(part, name));
            let matches = storage::matching(path).map_err(|error| unreadable(path, &error))?;
            if matches.is_empty() {
                return Err(Error::new(format!("no file matches {}", quote(path))).with_help(RELATIVE));
            }
            for path in matches {
                let mut names = path.iter().skip(fixed).map(|name| name.to_string_lossy());
                if names.all(|name| !is_hidden(&name) || is_named(&name)) {
                    walk(entry(path)?, fixed, &mut Vec::new(), found)?;
                }
            }
            Ok(())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(missing(path)),
        Err(error) => Err(unreadable(path, &error)),
    }
}

const RELATIVE: &str = "a path is relative to the folder in which mrflow runs";

fn glob_fits(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

fn missing(path: &str) -> Error {
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    let siblings = storage::list(&Path::new(".").join(folder)).unwrap_or_default();
    let names = siblings.iter().filter_map(|path| path.file_name()?.to_str());
    let similar = Path::new(path).file_name().and_then(|name| nearest(name.to_str()?, names));
    let help = similar.map(|name| format!("did you mean {}?", quote(&folder.join(name).to_string_lossy())));
    Error::new(format!("there is no file or folder {}", quote(path)))
        .with_help(help.unwrap_or(RELATIVE.into()))
}

pub fn unreadable(name: &str, cause: &dyn std::fmt::Display) -> Error {
    Error::new(format!("cannot read {name}: {cause}"))
}

fn entry(path: PathBuf) -> Result<Entry> {
    storage::entry(path.clone()).map_err(|error| unreadable(&path.to_string_lossy(), &error))
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// `named` is how many parts of the path the script spelt out; `above` holds the folders being walked.
fn walk(here: Entry, named: usize, above: &mut Vec<PathBuf>, found: &mut Vec<Found>) -> Result<()> {
    let name = here.path.to_string_lossy().into_owned();
    if here.kind != EntryKind::Folder {
        let levels = if name.contains('=') { levels(&here.path, named) } else { Vec::new() };
        let name = if cfg!(windows) { name.replace('\\', "/") } else { name };
        found.push(Found { entry: here, name, levels });
        return Ok(());
    }
    let real = storage::real_path(&here.path).map_err(|error| unreadable(&name, &error))?;
    // A link back to an outer folder leads only to files that are found anyway.
    if above.contains(&real) {
        return Ok(());
    }
    above.push(real);
    for path in storage::list(&here.path).map_err(|error| unreadable(&name, &error))? {
        if !path.file_name().is_some_and(|name| is_hidden(&name.to_string_lossy())) {
            let inner = entry(path)?;
            if inner.kind != EntryKind::Pipe {
                walk(inner, named, above, found)?;
            }
        }
    }
    above.pop();
    Ok(())
}

/// Of the folders that the script spelt out, only the last ones count: a `name=value` far up
/// the path has nothing to do with the data.
fn levels(file: &Path, named: usize) -> Vec<(String, Value)> {
    let level = |folder: &std::ffi::OsStr| {
        let (name, value) = folder.to_str()?.split_once('=').filter(|(name, _)| !name.is_empty())?;
        let value = match value {
            "__HIVE_DEFAULT_PARTITION__" => Value::Null,
            "__EMPTY__" => Value::auto(""),
            _ => Value::auto(&percent_decoded(value)),
        };
        Some((percent_decoded(name), value))
    };
    let all: Vec<_> = file.parent().into_iter().flatten().map(level).collect();
    let first = all[..named.min(all.len())].iter().rposition(Option::is_none).unwrap_or(0);
    all.into_iter().skip(first).flatten().collect()
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend_from_slice(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

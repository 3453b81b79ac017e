//! Turns the path of a `load` into files.

mod archives;
mod levels;
mod repeats;
mod walk;

use std::cmp::Reverse;
use std::io::{self, IsTerminal};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use hashbrown::{HashMap, HashSet};

use self::levels::{Levels, levels};
use self::walk::{Walk, on_disk};
use super::Input;
use super::pipe::STANDARD_INPUT;
use super::source::Source;
use super::storage::{self, Entry, EntryKind};
use crate::data::Value;
use crate::error::{Error, Result, nearest, quote};
use crate::formats::Format;
use crate::formats::lakehouse::TableKind;
use crate::formats::pattern::is_pattern;
use crate::formats::remote::is_remote;

/// How many files of one `load` may grow during the run. Each must be opened when it is found, so
/// only the most recently written ones may. A log that is in use is among those.
const MAX_GROWING_FILES: usize = 64;

const RELATIVE: &str = "a path is relative to the folder in which mrflow runs";
const LEFT_OUT: &str =
    "names that start with `_` or `.`, and temporary files, are read only when the path names them";

pub struct Found {
    pub entry: Entry,
    pub name: String,
    /// The `name=value` folders that it lies in.
    pub levels: Levels,
    /// What its name says.
    pub format: Option<Format>,
}

impl Found {
    /// `pattern` is the path in the script that led to it.
    pub fn new(entry: Entry, pattern: &str) -> Self {
        let name = entry.path.to_string_lossy().into_owned();
        let name = if cfg!(windows) { name.replace('\\', "/") } else { name };
        let mut found = Self { format: Input::format_of_name(&name), levels: Vec::new(), entry, name };
        if found.name.contains('=') {
            let is_step = |step: &Component| *step != Component::CurDir;
            let file: PathBuf = found.entry.path.components().filter(is_step).collect();
            let written = Path::new(pattern).components().filter(is_step);
            let named = file.components().zip(written).take_while(|(own, written)| own == written).count();
            found.levels = levels(&file, named);
        }
        found
    }

    /// A file within this zip file.
    fn member(&self, name: &str, entry: Entry) -> Self {
        Self {
            entry,
            name: format!("{}/{name}", self.name),
            levels: [self.levels.clone(), levels(Path::new(name), 0)].concat(),
            format: Input::format_of_name(name).or(self.format),
        }
    }

    /// For a look at its first bytes.
    pub fn source(&self) -> Source {
        Source::new(self.entry.clone(), self.name.clone(), 0)
    }

    /// Whether its first bytes may be read before the run. A terminal or a named pipe could make even
    /// `check` wait.
    pub fn can_be_examined(&self) -> bool {
        let is_piped_in = || self.entry.path == Path::new(STANDARD_INPUT) && !io::stdin().is_terminal();
        self.entry.kind == EntryKind::File || is_piped_in()
    }
}

impl Input {
    /// The local files and folders that a pattern matches, as `load` would find them.
    pub fn matching_paths(pattern: &Path) -> Vec<PathBuf> {
        let paths = Walk::default().matches(&pattern.to_string_lossy()).unwrap_or_default();
        paths.iter().map(|path| on_disk(path).into()).collect()
    }
}

/// The files in name order, each once.
pub fn find(path: &Value) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in path.as_list().unwrap_or(std::slice::from_ref(path)) {
        let Some(path) = path.as_text() else {
            return Err(Error::new("`load` needs a path in quotes, or a list of paths"));
        };
        let files = find_one(path)?;
        if files.is_empty() {
            return Err(
                Error::new(format!("there are no files to read in {}", quote(path))).with_help(LEFT_OUT)
            );
        }
        found.extend(files);
    }
    if found.is_empty() {
        return Err(Error::new("the list of paths to load is empty"));
    }
    let mut found = archives::expand_all(found)?;
    repeats::remove_repeats(&mut found);
    found.sort_by(|left, right| left.name.cmp(&right.name));
    allow_growth(&mut found);
    Ok(found)
}

fn find_one(path: &str) -> Result<Vec<Found>> {
    if path == STANDARD_INPUT {
        let entry = Entry::pipe(path.into());
        return Ok(vec![Found { entry, name: "standard input".into(), levels: Vec::new(), format: None }]);
    }
    let files = find_entries(path, false);
    if !files.as_ref().is_ok_and(|files| !files.is_empty())
        && let Some((outer, inner)) = archives::split_at_zip(path)
        && let Ok(archives) = find_entries(outer, true)
        && !archives.is_empty()
    {
        let mut members = Vec::new();
        for archive in archives {
            members.extend(archives::expand(&Found::new(archive, outer), inner)?);
        }
        return if members.is_empty() { Err(no_match(path)) } else { Ok(members) };
    }
    Ok(files?.into_iter().map(|entry| Found::new(entry, path)).collect())
}

/// With `skips_folders`, a folder that matches does not stand for the files in it.
fn find_entries(path: &str, skips_folders: bool) -> Result<Vec<Entry>> {
    if is_remote(path) {
        let mut files = storage::remote_files(path)?;
        files.retain(|file| !skips_folders || file.path.extension() == Path::new(path).extension());
        return Ok(files);
    }
    let mut walk = Walk::default();
    let mut paths = match storage::entry(path.into()) {
        // A file that is really called `report [1].csv` is no pattern.
        Ok(entry) if entry.kind != EntryKind::Folder => return Ok(vec![entry]),
        Ok(folder) => vec![folder.path],
        Err(_) if is_pattern(path) => walk.matches(path)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(missing(path)),
        Err(error) => return Err(unreadable(path, &error)),
    };
    if paths.is_empty() {
        return Err(no_match(path));
    }
    paths.retain(|path| !skips_folders || path.is_file());
    let files = walk.files(paths)?;
    walk.check_folders()?;
    refuse_tables(&files, &walk.file_links)?;
    Ok(files)
}

/// Looks at every folder above the files, where they really are.
fn refuse_tables(files: &[Entry], file_links: &HashSet<PathBuf>) -> Result<()> {
    let (mut parents, mut kinds) = (HashSet::new(), HashMap::new());
    for Entry { path, .. } in files {
        let parent = on_disk(path.parent().unwrap_or(path));
        let real = if file_links.contains(path) {
            storage::real_path(path)
        } else if parents.insert(parent) {
            storage::real_path(parent).map(|parent| parent.join(path.file_name().unwrap_or_default()))
        } else {
            continue;
        };
        let Ok(real) = real else { continue };
        for (below, folder) in real.ancestors().zip(real.ancestors().skip(1)) {
            // The log itself may be read.
            if let Some(kind) =
                *kinds.entry(folder.to_owned()).or_insert_with(|| TableKind::of_folder(folder))
                && !below.ends_with(kind.log_folder())
            {
                let within = env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
                return Err(kind.cannot_load(&on_disk(within.unwrap_or(folder)).to_string_lossy()));
            }
        }
    }
    Ok(())
}

fn allow_growth(found: &mut [Found]) {
    let can_grow = |entry: &&mut Entry| entry.version.is_some() && entry.member.is_none();
    let mut entries: Vec<_> = found.iter_mut().map(|file| &mut file.entry).filter(can_grow).collect();
    entries.sort_by_key(|entry| Reverse(entry.version.as_ref().map(|version| version.modified)));
    entries.into_iter().take(MAX_GROWING_FILES).for_each(Entry::allow_growth);
}

fn no_match(path: &str) -> Error {
    Error::new(format!("no file matches {}", quote(path))).with_help(format!("{RELATIVE}; {LEFT_OUT}"))
}

fn missing(path: &str) -> Error {
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    let siblings = fs::read_dir(on_disk(folder)).into_iter().flatten().flatten();
    let names: Vec<_> = siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let similar = Path::new(path)
        .file_name()
        .and_then(|name| nearest(name.to_str()?, names.iter().map(String::as_str)));
    let help = similar.map(|name| format!("did you mean {}?", quote(&folder.join(name).to_string_lossy())));
    Error::new(format!("there is no file or folder {}", quote(path)))
        .with_help(help.unwrap_or(RELATIVE.into()))
}

pub fn unreadable(name: &str, cause: &dyn std::fmt::Display) -> Error {
    Error::new(format!("cannot read {name}: {cause}"))
}

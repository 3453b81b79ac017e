//! Learns an input's format and fields before the run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::UNIX_EPOCH;

use super::fields::{add_json_fields, add_table_fields};
use super::find::{Found, find, unreadable};
use super::options::Options;
use super::parquet::add_parquet_fields;
use super::pipe::STANDARD_INPUT;
use super::source::{Codec, Source};
use super::storage::{self, Entry, EntryKind, Versions};
use super::{Input, InputFile, MAX_FIELDS, places};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::convert_value;
use crate::formats::remote::{self, Address, is_remote};
use crate::formats::{Format, Location};

pub fn open(location: &Location, thorough: bool) -> Result<Input> {
    open_files(find(&location.path)?, location, thorough)
}

impl Input {
    /// What a name such as `sales.csv.xz` says about the format.
    pub fn format_of_name(mut name: &str) -> Option<Format> {
        while let (Some(_), stem) = Codec::of_name(name) {
            name = stem;
        }
        Format::of_name(name).0
    }

    /// The versions of the files that may grow, for another process that must read the same bytes.
    pub fn versions(&self) -> Versions {
        let sampled = |source: &Source| {
            let version = source.entry.version.clone().filter(|version| version.sample.is_some())?;
            Some((source.name.clone(), version))
        };
        self.sources.iter().filter_map(sampled).collect()
    }

    /// As [`Input::open`] for a sample, but it reads files that have grown only as far as they went in `versions`.
    pub fn open_as_of(location: &Location, versions: &Versions) -> Result<Self> {
        let open = || {
            let mut found = find(&location.path)?;
            for file in &mut found {
                if let Some(earlier) = versions.get(&file.name) {
                    file.entry.go_back_to(earlier).map_err(|error| file.source().unreadable(error))?;
                }
            }
            open_files(found, location, false)
        };
        open().map_err(|error| error.at(location.span))
    }

    /// Is the same in two processes that have found the same files, even on different machines.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for Source { name, entry, .. } in &self.sources {
            // Not every file system keeps fractions of a second.
            let modified = entry.version.as_ref().and_then(|version| version.modified);
            let seconds = modified.and_then(|time| Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs()));
            (name, entry.bytes, seconds, entry.remote.as_ref().map(|object| object.identity()))
                .hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Opens one part of an output that `append` adds to. `location` is its exact path, so nothing is
    /// searched for, and another run's commit to the same folder is no obstacle.
    pub fn open_part(location: &Location) -> Result<Self> {
        let path = location.path.to_string();
        let entry = if is_remote(&path) {
            Entry::remote(remote::find_part(&Address::parse(&path)?)?)
        } else {
            storage::entry(path.as_str().into()).map_err(|error| unreadable(&path, &error))?
        };
        open_files(vec![Found::new(entry, &path)], location, false)
    }
}

fn open_files(found: Vec<Found>, location: &Location, thorough: bool) -> Result<Input> {
    let format = location.format.map_or_else(|| shared_format(&found, location), Ok)?;
    let options = Options::new(&location.options, format)?;
    let shares = places::shares(found.iter().map(|file| &file.entry));
    let (mut files, mut sources, mut levels) = (Vec::new(), Vec::new(), Vec::new());
    for (Found { entry, name, levels: own, .. }, share) in found.into_iter().zip(shares) {
        let path = (entry.path.as_os_str() != STANDARD_INPUT).then(|| entry.path.clone());
        files.push(InputFile { name: name.clone(), path, bytes: entry.bytes, folder_values: Vec::new() });
        sources.push(Source::new(entry, name, share));
        levels.push(own);
    }
    let paths = location.path.as_list().unwrap_or(std::slice::from_ref(&location.path));
    let roots = paths.iter().map(Value::to_string).filter(|path| path != STANDARD_INPUT).collect();
    let location = location.clone();
    let mut input = Input {
        format,
        fields: Vec::new(),
        folder_fields: 0,
        complete: true,
        files,
        roots,
        location,
        options,
        sources,
    };
    match format {
        Format::Text => input.fields.push(("line".into(), Type::Text)),
        Format::Csv | Format::Tsv => add_table_fields(&mut input)?,
        Format::JsonLines | Format::Json => add_json_fields(&mut input, thorough)?,
        Format::Parquet => add_parquet_fields(&mut input)?,
    }
    if input.fields.len() > MAX_FIELDS {
        return Err(Error::new(format!("an input cannot have more than {MAX_FIELDS} different fields"))
            .with_help("where keys are data, put them inside one field and use `entries`"));
    }
    for source in &mut input.sources {
        source.saves_all = format == Format::Json;
        source.keeps_file_open = format == Format::Text;
    }
    add_folder_defaults(&mut input, &levels)?;
    add_folder_fields(&mut input, &levels);
    Ok(input)
}

/// Parquet is known by its first bytes, and the other formats by name. To save time only one file is
/// opened, and those whose names disagree with it.
fn shared_format(files: &[Found], location: &Location) -> Result<Format> {
    let by_name = |file: &Found| file.format.unwrap_or(Format::Text);
    // Text in UTF-16 may look like any binary format.
    let has_encoding = location.options.iter().any(|option| option.name == "encoding");
    let examined = |file: &Found| {
        let is_parquet = file.can_be_examined() && !has_encoding && file.source().is_parquet()?;
        Ok::<_, Error>(if is_parquet { Format::Parquet } else { by_name(file) })
    };
    let has_bytes = |file: &&Found| file.entry.bytes > 0 || file.entry.kind == EntryKind::Pipe;
    let first = files.iter().find(has_bytes).unwrap_or(&files[0]);
    let format = examined(first)?;
    for other in files.iter().filter(|other| by_name(other) != by_name(first)) {
        let other_format = examined(other)?;
        if other_format != format {
            let (one, another) = (format.name(), other_format.name());
            let example = if other.entry.member.is_some() { "in.zip" } else { "in" };
            return Err(Error::new(format!("{} is {one}, but {} is {another}", first.name, other.name)).with_help(
                format!("choose files of one format with a pattern such as \"{example}/*.csv\", or read all alike with `as text`"),
            ));
        }
    }
    Ok(format)
}

/// Some tools write a folder's field into its files as well. A file that lacks it takes its folder's value.
fn add_folder_defaults(input: &mut Input, levels: &[Vec<(String, Value)>]) -> Result<()> {
    for (source, levels) in input.sources.iter_mut().zip(levels) {
        for (name, value) in levels.iter().rev() {
            let Some(field) = input.fields.iter().position(|(field, _)| field == name) else { continue };
            if source.column(field).is_none() {
                let value = convert_value(value, &Type::Auto, &input.fields[field].1).map_err(|error| {
                    error.within(format_args!("the folder `{name}=…` of {}", source.name))
                })?;
                source.defaults.push((field, value));
            }
        }
    }
    Ok(())
}

/// Adds a field for each level of folders that is not a field of the files themselves.
fn add_folder_fields(input: &mut Input, levels: &[Vec<(String, Value)>]) {
    for (name, _) in levels.iter().flatten() {
        if input.fields.iter().any(|(field, _)| field == name) {
            continue;
        }
        input.fields.push((name.clone(), Type::Auto));
        input.folder_fields += 1;
        for (file, levels) in input.files.iter_mut().zip(levels) {
            let level = levels.iter().rfind(|(level, _)| level == name);
            file.folder_values.push(level.map_or(Value::Null, |(_, value)| value.clone()));
        }
    }
}

//! Learns an input's format and fields before the run.

use super::fields::{add_json_fields, add_table_fields};
use super::find::{Found, find};
use super::options::Options;
use super::parquet::add_parquet_fields;
use super::pipe::STANDARD_INPUT;
use super::source::Source;
use super::{Input, InputFile, MAX_FIELDS, places};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::io::{Format, Location};

pub fn open(location: &Location, thorough: bool) -> Result<Input> {
    let found = find(&location.path)?;
    let format = location.format.map_or_else(|| shared_format(&found), Ok)?;
    let options = Options::new(&location.options, format)?;
    let shares = places::shares(found.iter().map(|file| &file.entry));
    let (mut files, mut sources, mut levels) = (Vec::new(), Vec::new(), Vec::new());
    for (Found { entry, name, levels: own }, share) in found.into_iter().zip(shares) {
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
    input.sources.iter_mut().for_each(|source| source.saves_all = format == Format::Json);
    add_folder_fields(&mut input, &levels);
    Ok(input)
}

fn shared_format(files: &[Found]) -> Result<Format> {
    let format = |file: &Found| Format::of_name(&file.name).0.unwrap_or(Format::Text);
    let first = &files[0];
    match files.iter().find(|file| format(file) != format(first)) {
        None => Ok(format(first)),
        Some(other) => {
            let (one, another) = (format(first).name(), format(other).name());
            Err(Error::new(format!("{} is {one}, but {} is {another}", first.name, other.name)).with_help(
                "choose files of one format with a pattern such as \"in/*.csv\", or read all alike with `as text`",
            ))
        }
    }
}

/// Some tools write a folder's field into its files as well; then the files' own counts.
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

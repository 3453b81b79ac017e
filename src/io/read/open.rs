//! Learns an input's format and fields before the run.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use super::find::{Found, find};
use super::header::loose;
use super::json::JsonParser;
use super::options::Options;
use super::parquet::Footer;
use super::pipe::STANDARD_INPUT;
use super::source::Source;
use super::splits::{Cutter, Segment};
use super::{EXTRA_COLUMNS, Input, InputFile, MAX_FIELDS, Piece, Request, places, totals};
use crate::data::{Type, Value, lock};
use crate::error::{Error, Result};
use crate::io::{Format, Location};

/// How much JSON is read for a first idea of its keys.
const SAMPLE_BYTES: u64 = 256 << 10;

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

fn add_table_fields(input: &mut Input) -> Result<()> {
    let mut matcher = Matcher::default();
    for source in &mut input.sources {
        if let Some(table) = &source.shape(input.format, &input.options)?.table {
            source.columns = matcher.add(&table.names);
        }
    }
    if matcher.names.is_empty() {
        let Some(columns) = &input.options.columns else {
            return Err(Error::new(format!("{} is empty, so it has no header", input.files[0].name))
                .with_help(
                    "if that may happen, name the fields: `with header = true, columns = [\"a\", \"b\"]`",
                ));
        };
        matcher.add(columns);
    }
    input.fields = matcher.names.into_iter().map(|name| (name, Type::Auto)).collect();
    (0..input.files.len()).try_for_each(|file| totals::check_plain(input, file))
}

fn add_parquet_fields(input: &mut Input) -> Result<()> {
    let mut matcher = Matcher::default();
    for source in &mut input.sources {
        let footer = Footer::read(source)?;
        source.columns = matcher.add(&footer.names);
        input
            .fields
            .extend(matcher.names[input.fields.len()..].iter().map(|name| (name.clone(), Type::Null)));
        for ((name, known), column) in input.fields.iter_mut().zip(&source.columns) {
            let own = column.map_or(Type::Null, |column| footer.of_type(column));
            *known = shared_type(known, &own).ok_or_else(|| {
                Error::new(format!(
                    "column `{name}` is {own} in {}, but {known} in an earlier file",
                    source.name
                ))
                .with_help("load the files apart and `union` them")
            })?;
        }
        source.footer = Some(footer);
    }
    Ok(())
}

/// A type that holds the values of both as they are. Where a file has only nulls, any type fits.
fn shared_type(left: &Type, right: &Type) -> Option<Type> {
    match (left, right) {
        (Type::Null, known) | (known, Type::Null) => Some(known.clone()),
        (Type::List(left), Type::List(right)) => shared_type(left, right).map(Type::list_of),
        _ => (left == right).then(|| left.clone()),
    }
}

/// Matches the columns of several files by name, or else by name in any case and spacing.
#[derive(Default)]
struct Matcher {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// `None` where several fields fit.
    similar: HashMap<String, Option<usize>>,
}

impl Matcher {
    /// Adds a file's columns, and gives for each field so far the column that holds it.
    fn add(&mut self, names: &[String]) -> Vec<Option<usize>> {
        let mut columns = vec![None; self.names.len()];
        let mut unmatched = Vec::new();
        for (column, name) in names.iter().enumerate() {
            match self.exact.get(name) {
                Some(&field) => columns[field] = Some(column),
                None => unmatched.push((column, name)),
            }
        }
        for (column, name) in unmatched {
            match self.similar.get(&loose(name)) {
                Some(&Some(field)) if columns[field].is_none() => columns[field] = Some(column),
                known => {
                    self.similar.insert(loose(name), known.is_none().then_some(self.names.len()));
                    self.exact.insert(name.clone(), self.names.len());
                    self.names.push(name.clone());
                    columns.push(Some(column));
                }
            }
        }
        columns
    }
}

/// What one split of JSON shows.
#[derive(Default)]
struct Survey {
    keys: Vec<Arc<str>>,
    error: Option<Error>,
}

fn add_json_fields(input: &mut Input, thorough: bool) -> Result<()> {
    let request = Request {
        wanted: vec![false; EXTRA_COLUMNS.len()],
        files: vec![true; input.files.len()],
        split_size: if thorough { 4 << 20 } else { SAMPLE_BYTES },
        pack_files: true,
        number: 0,
    };
    let mut cutter = Cutter::default();
    let splits = std::iter::from_fn(|| cutter.next(input, &request));
    let is_stopped = || crate::io::STOP_SCANNING.load(std::sync::atomic::Ordering::Relaxed);
    let surveys = if thorough {
        let surveys = survey_all(input, &request, splits.take_while(|_| !is_stopped()));
        if is_stopped() { Err(Error::cancelled()) } else { Ok(surveys) }?
    } else {
        // Looking at the next split is the only way to learn whether a stream has one.
        splits.take(2).map(|segments| survey(input, &request, segments)).collect()
    };
    input.complete = thorough || surveys.len() < 2;
    let mut seen = HashSet::new();
    let keys = surveys.iter().flat_map(|survey| &survey.keys).filter(|key| seen.insert(*key));
    input.fields = keys.map(|key| (key.to_string(), Type::Auto)).collect();
    // Errors wait for the run, unless they would leave the script to fail on an unknown name.
    match surveys.iter().find_map(|survey| survey.error.clone()) {
        Some(error) if input.fields.is_empty() && input.complete => Err(error),
        _ => Ok(()),
    }
}

fn survey_all(
    input: &Input,
    request: &Request,
    splits: impl Iterator<Item = Result<Vec<Segment>>> + Send,
) -> Vec<Survey> {
    let splits = Mutex::new(splits.enumerate());
    let surveys = Mutex::new(Vec::new());
    let work = || {
        let next = || lock(&splits).next();
        while let Some((index, segments)) = next() {
            let survey = survey(input, request, segments);
            let has_too_many = survey.keys.len() > MAX_FIELDS;
            lock(&surveys).push((index, survey));
            if has_too_many {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        (1..std::thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    let mut surveys = std::mem::take(&mut *lock(&surveys));
    surveys.sort_by_key(|(index, _)| *index);
    surveys.into_iter().map(|(_, survey)| survey).collect()
}

fn survey(input: &Input, request: &Request, segments: Result<Vec<Segment>>) -> Survey {
    let mut parser = JsonParser::new(input, &request.wanted);
    parser.new_keys = Some(Vec::new());
    let (mut first_error, mut buffer) = (None, Vec::new());
    let mut receive = |piece| {
        if let Piece::BadRecord(error) = piece {
            first_error.get_or_insert(error);
        }
        Ok(())
    };
    let outcome = segments.and_then(|segments| {
        segments
            .iter()
            .try_for_each(|segment| segment.read(input, request, &mut buffer, &mut parser, &mut receive))
    });
    Survey { keys: parser.new_keys.unwrap_or_default(), error: first_error.or(outcome.err()) }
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

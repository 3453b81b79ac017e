//! Finds the fields of tables and of JSON, and matches those of several files.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use super::json::JsonParser;
use super::source::Source;
use super::splits::{Cutter, Segment};
use super::table::loose;
use super::{EXTRA_COLUMNS, Input, MAX_FIELDS, Piece, Request};
use crate::data::{Type, lock};
use crate::error::{Error, Result, nearest, quote};
use crate::syntax::name_as_written;

/// How much JSON is read for a first idea of its keys.
const SAMPLE_BYTES: u64 = 256 << 10;

pub fn add_table_fields(input: &mut Input) -> Result<()> {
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
    Ok(())
}

/// A column that a file lacks is null there, unless that would hide that it was only renamed: where another
/// file has the column, this one has a column that the other lacks, in the same place or of a similar name.
pub fn check_missing_column(input: &Input, source: &Source, field: usize) -> Result<()> {
    if source.defaults.iter().any(|(given, _)| *given == field) {
        return Ok(());
    }
    let other = input.sources.iter().find(|other| other.column(field).is_some());
    let Some(other) = other.filter(|_| !input.options.fills_missing) else { return Ok(()) };
    let name = &input.fields[field].0;
    let is_renamed = |&own: &usize| {
        source.column(own).is_some()
            && other.column(own).is_none()
            && (source.column(own) == other.column(field) || nearest(name, [&*input.fields[own].0]).is_some())
    };
    let Some(own_field) = (0..source.columns.len()).find(is_renamed) else { return Ok(()) };
    let (name, own) = (quote(name), quote(&input.fields[own_field].0));
    Err(Error::new(format!(
        "{} has no column {name}, but {own} where {} has {name}",
        source.name, other.name
    ))
    .with_help(format!(
        "add `with missing = null` to make each of them null in the files that lack it; \
             if they are one column, then join them: `set {0} = {0} ?? {1}`",
        name_as_written(&input.fields[field].0),
        name_as_written(&input.fields[own_field].0)
    )))
}

/// Matches the columns of several files by name, or else by name in any case and spacing.
#[derive(Default)]
pub struct Matcher {
    pub names: Vec<String>,
    exact: HashMap<String, usize>,
    /// `None` where several fields fit.
    similar: HashMap<String, Option<usize>>,
}

impl Matcher {
    /// Adds a file's columns, and gives for each field so far the column that holds it.
    pub fn add(&mut self, names: &[String]) -> Vec<Option<usize>> {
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

pub fn add_json_fields(input: &mut Input, thorough: bool) -> Result<()> {
    let request = Request {
        wanted: vec![false; EXTRA_COLUMNS.len()],
        files: vec![true; input.files.len()],
        split_size: if thorough { 4 << 20 } else { SAMPLE_BYTES },
        pack_files: true,
        number: 0,
    };
    let mut cutter = Cutter::default();
    let splits = std::iter::from_fn(|| cutter.next(input, &request));
    let is_stopped = || crate::formats::STOP_SCANNING.load(std::sync::atomic::Ordering::Relaxed);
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

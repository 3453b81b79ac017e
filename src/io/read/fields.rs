//! Finds the fields of tables and of JSON, and matches those of several files.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use super::header::loose;
use super::json::JsonParser;
use super::source::Source;
use super::splits::{Cutter, Segment};
use super::{EXTRA_COLUMNS, Input, MAX_FIELDS, Piece, Request, totals};
use crate::data::{Type, lock};
use crate::error::{Error, Result, quote};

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
    (0..input.files.len()).try_for_each(|file| totals::check_plain(input, file))
}

/// Filling in nulls would hide a column that was only renamed.
pub fn check_missing_column(input: &Input, source: &Source, field: usize) -> Result<()> {
    let name = &input.fields[field].0;
    Err(Error::new(format!(
        "{} has no column {}, though another file of this `load` has",
        source.name,
        quote(name)
    ))
    .with_help("keep only the shared columns with `map`, or load the files apart and `union` them"))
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

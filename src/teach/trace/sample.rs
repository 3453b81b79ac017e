//! Reads the first rows of a source, and deals them to map tasks.

use std::ops::Range;
use std::sync::Arc;

use super::{MAX_MAPPERS, TraceOptions};
use crate::data::{Batch, Value};
use crate::error::{Error, Kind, Result, printable};
use crate::expr::integer_range;

use crate::formats::{ExtraColumn, InputReader, Places, ReadEvent, Request};
use crate::jobs::{Flow, Source};
use crate::plan::Load;
use crate::teach::wording::counted;

/// What is read at once. A sample stops at the first block that fills it.
const BLOCK_BYTES: u64 = 64 << 10;

/// However few its rows are, no more of one file is kept.
const FILE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Sample {
    pub splits: Vec<Split>,
    /// How many rows were taken, if the source has more.
    pub cut_at: Option<usize>,
    /// The records that `try load` dropped.
    pub dropped: usize,
    /// For each column, whether it was read.
    pub read: Vec<bool>,
}

#[derive(Clone, Default)]
pub struct Split {
    pub title: String,
    pub rows: Vec<Vec<Value>>,
    /// What went wrong in reading on from these rows.
    pub failure: Option<Error>,
    /// Whether reading stopped before the end.
    has_more: bool,
}

/// `None` for a flow that reads what a job made.
pub fn sample(flow: &Flow, places: &Arc<Places>, options: &TraceOptions) -> Result<Option<Sample>> {
    let enough = options.rows.saturating_add(1);
    let mut sample = Sample { read: vec![true; flow.fields.len()], ..Sample::default() };
    let listed = |values: Vec<Value>| {
        vec![Split { rows: values.into_iter().map(|value| vec![value]).collect(), ..Split::default() }]
    };
    let mut files = match &flow.source {
        Source::Load(load, tolerant) => {
            // A reader wants to see whole rows, but a column that the script leaves alone must not fail it.
            let mut files = read(flow, load, *tolerant, enough, places, &mut sample);
            if sample.dropped > 0 || files.iter().any(|file| file.failure.is_some()) {
                let own = load.input.fields.len();
                sample.read =
                    (0..).zip(&flow.fields).map(|(index, field)| field.used || index >= own).collect();
                sample.dropped = 0;
                files = read(flow, load, *tolerant, enough, places, &mut sample);
            }
            files
        }
        Source::Range(start, end) => {
            listed(integer_range(&start.value()?, &end.value()?)?.take(enough).map(Value::integer).collect())
        }
        Source::Items(list) => {
            listed(list.value()?.as_list().unwrap_or_default().iter().take(enough).cloned().collect())
        }
        Source::Shared(_) | Source::Held(_) | Source::Job(_) => return Ok(None),
    };
    let is_cut = files.len() > MAX_MAPPERS
        || files.iter().any(|file| file.has_more)
        || files.iter().map(|file| file.rows.len()).sum::<usize>() > options.rows;
    if is_cut {
        files.truncate(MAX_MAPPERS.min(options.rows.max(1)));
        sample.cut_at = Some(share_out(&mut files, options.rows));
    }
    let mappers = options.mappers.unwrap_or(files.len().max(2)).clamp(1, MAX_MAPPERS);
    sample.splits =
        if mappers < files.len() { packed(&files, mappers) } else { divided(flow, &files, mappers) };
    Ok(Some(sample))
}

/// The first rows of each file, and of one file more than can be used.
fn read(
    flow: &Flow,
    load: &Load,
    tolerant: bool,
    enough: usize,
    places: &Arc<Places>,
    sample: &mut Sample,
) -> Vec<Split> {
    let chosen = (0..load.files.len()).filter(|&index| load.files[index]).take(MAX_MAPPERS + 1);
    let read_file = |index: usize| {
        let request = Request {
            wanted: sample.read.clone(),
            files: (0..load.files.len()).map(|other| other == index).collect(),
            split_size: BLOCK_BYTES,
            pack_files: false,
            number: load.number,
        };
        let (mut rows, mut bytes) = (Vec::new(), 0);
        let mut receive = |piece| {
            match piece {
                ReadEvent::SuspectRow(row, error) if !flow.drops(&row) => match tolerant {
                    true => sample.dropped += 1,
                    false => return Err(error),
                },
                ReadEvent::Rows(batch) | ReadEvent::SuspectRow(batch, _) => {
                    for row in 0..batch.rows {
                        if rows.len() == enough || bytes > FILE_BYTES {
                            return Err(Error::enough());
                        }
                        bytes += rows.push_mut(batch.row(row)).iter().map(Value::bytes).sum::<usize>();
                    }
                }
                ReadEvent::BadRecord(_) if tolerant => sample.dropped += 1,
                ReadEvent::BadRecord(error) => return Err(error),
                ReadEvent::Progress(_) => {}
            }
            Ok(())
        };
        let host = crate::formats::Host::new(crate::storage::default_file_system());
        let mut failure = InputReader::new(&load.input, &host)
            .map_err(crate::error::Stop::from)
            .and_then(|reader| {
                places.register(&reader, load.number);
                reader.splits(request).try_for_each(|split| split?.read(&mut |piece| Ok(receive(piece)?)))
            })
            .err()
            .map(Error::from);
        let has_more = failure.take_if(|error| error.kind == Kind::Enough).is_some();
        Split { title: printable(load.input.files[index].name()), rows, failure, has_more }
    };
    chosen.map(read_file).collect()
}

/// Cuts the files down to so many rows in all, the longest first, and gives the number left.
fn share_out(files: &mut [Split], most: usize) -> usize {
    let mut by_length: Vec<_> = files.iter_mut().collect();
    by_length.sort_by_key(|file| file.rows.len());
    let (count, mut taken) = (by_length.len(), 0);
    for (done, file) in by_length.into_iter().enumerate() {
        let share = (most - taken) / (count - done);
        if file.rows.len() > share {
            file.rows.truncate(share);
            file.failure = None;
        }
        taken += file.rows.len();
    }
    taken
}

/// So many runs of near-equal length, the longer ones first.
fn runs(length: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |run: usize| (run * length).div_ceil(count);
    (0..count).map(move |run| start(run)..start(run + 1))
}

/// Several files for each task, since there are fewer tasks than files.
fn packed(files: &[Split], mappers: usize) -> Vec<Split> {
    let pack = |run: Range<usize>| {
        let files = &files[run];
        let title = match files {
            [only] => only.title.clone(),
            _ => format!("{} and {}", files[0].title, counted(files.len() - 1, "more file")),
        };
        let read =
            files.iter().position(|file| file.failure.is_some()).map_or(files, |failed| &files[..=failed]);
        let rows = read.iter().flat_map(|file| file.rows.iter().cloned()).collect();
        Split { title, rows, failure: read.last().and_then(|file| file.failure.clone()), ..Split::default() }
    };
    runs(files.len(), mappers).map(pack).collect()
}

/// A task for each file. Each further task goes to the file whose tasks have the most rows.
fn divided(flow: &Flow, files: &[Split], mappers: usize) -> Vec<Split> {
    let mut counts = vec![1; files.len()];
    for _ in files.len()..mappers {
        let load = |&file: &usize| files[file].rows.len().div_ceil(counts[file]);
        let Some(busiest) = (0..files.len()).rev().max_by_key(load).filter(|file| load(file) > 1) else {
            break;
        };
        counts[busiest] += 1;
    }
    let divide = |(file, count): (&Split, usize)| {
        let split = |run: Range<usize>| Split {
            title: title(flow, file, run.clone()),
            failure: file.failure.clone().filter(|_| run.end == file.rows.len()),
            rows: file.rows[run].to_vec(),
            ..Split::default()
        };
        runs(file.rows.len(), count).map(split).collect::<Vec<_>>()
    };
    files.iter().zip(counts).flat_map(divide).collect()
}

fn title(flow: &Flow, file: &Split, run: Range<usize>) -> String {
    let stretch = |noun: &str, first: &dyn std::fmt::Display, last: &dyn std::fmt::Display| match run.len() {
        1 => format!("{noun} {first}"),
        _ => format!("{noun}s {first}–{last}"),
    };
    match (&flow.source, &file.rows[run.clone()]) {
        (Source::Load(..), []) => format!("{}, which has no rows", file.title),
        (_, []) => "no rows".into(),
        (Source::Load(load, _), rows) => {
            // A load's own fields are followed by `file`, `offset` and `line_number`.
            let line = load.input.column_of(ExtraColumn::LineNumber);
            let noun = load.input.format.position_name();
            format!("{}, {}", file.title, stretch(noun, &rows[0][line], &rows[rows.len() - 1][line]))
        }
        _ => stretch("item", &(run.start + 1), &run.end),
    }
}

impl Split {
    pub fn batch(&self) -> Batch {
        Batch::from_rows(self.rows.first().map_or(0, Vec::len), &self.rows)
    }
}

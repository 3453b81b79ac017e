//! Reads the first rows of an input, and divides them among map tasks.

use std::fmt::Display;
use std::ops::Range;

use super::options::{MAX_MAPPERS, TraceOptions};
use super::recording::Row;
use crate::data::{Batch, Value};
use crate::engine::{Context, LoadInput, StageInput};
use crate::error::{Error, Result, Stop};
use crate::formats::{ExtraColumn, ReadEvent, Request};
use crate::wording::{escape_controls, pluralize};

/// How much is read at once. A sample stops at the first split that fills it.
const SPLIT_BYTES: u64 = 64 << 10;

/// No more of one file is kept, however few its rows are.
const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Sample {
    pub splits: Vec<SampleSplit>,
    /// How many rows were taken, if the input has more.
    pub truncated_to: Option<usize>,
    /// The records that `try load` dropped.
    pub dropped: usize,
    /// For each column of a `load`, whether it was read.
    pub columns_read: Vec<bool>,
}

/// The input of one map task.
#[derive(Clone, Default)]
pub struct SampleSplit {
    pub title: String,
    pub rows: Vec<Row>,
    /// The error that came after these rows.
    pub failure: Option<Error>,
    /// Whether reading stopped before the end.
    has_more: bool,
}

impl SampleSplit {
    pub fn batch(&self) -> Batch {
        Batch::from_rows(self.rows.first().map_or(0, Vec::len), &self.rows)
    }
}

/// `None` for rows that an earlier job made. Those are traced whole.
pub fn read_sample(context: &Context, input: &StageInput, options: &TraceOptions) -> Result<Option<Sample>> {
    // One row more than is wanted shows whether the input goes on.
    let max_rows = options.rows.saturating_add(1);
    let one_file = |values: Vec<Value>| {
        vec![SampleSplit {
            rows: values.into_iter().map(|value| vec![value]).collect(),
            ..SampleSplit::default()
        }]
    };
    let mut sample = Sample::default();
    let mut files = match input {
        StageInput::Load(load) => {
            // The user wants to see whole rows. But a column that the script does not use must not cause
            // an error, so after any error the files are read again without those columns.
            sample.columns_read = vec![true; load.later_steps.fields.len()];
            let mut files = read_files(context, load, max_rows, &mut sample)?;
            if sample.dropped > 0 || files.iter().any(|file| file.failure.is_some()) {
                let own_fields = &load.later_steps.fields[..load.load.input.fields.len()];
                for (is_read, field) in sample.columns_read.iter_mut().zip(own_fields) {
                    *is_read = field.used;
                }
                sample.dropped = 0;
                files = read_files(context, load, max_rows, &mut sample)?;
            }
            files
        }
        StageInput::Range(numbers) => one_file(numbers.clone().take(max_rows).map(Value::integer).collect()),
        StageInput::Items(list) => {
            one_file(list.as_list().unwrap_or_default().iter().take(max_rows).cloned().collect())
        }
        _ => return Ok(None),
    };
    let is_too_long = files.len() > MAX_MAPPERS
        || files.iter().any(|file| file.has_more)
        || files.iter().map(|file| file.rows.len()).sum::<usize>() > options.rows;
    if is_too_long {
        files.truncate(MAX_MAPPERS.min(options.rows.max(1)));
        sample.truncated_to = Some(truncate_evenly(&mut files, options.rows));
    }
    let mappers = options.mappers.unwrap_or(files.len().max(2)).clamp(1, MAX_MAPPERS);
    sample.splits = if mappers < files.len() {
        pack_files(&files, mappers)
    } else {
        divide_files(input, &files, mappers)
    };
    Ok(Some(sample))
}

/// The first rows of each file. One file more than can be used shows whether there are too many files.
fn read_files(
    context: &Context,
    input: &LoadInput,
    max_rows: usize,
    sample: &mut Sample,
) -> Result<Vec<SampleSplit>> {
    let reader = input.reader(context)?;
    let load = &input.load;
    let mut files = Vec::new();
    for index in
        (0..load.is_file_wanted.len()).filter(|&index| load.is_file_wanted[index]).take(MAX_MAPPERS + 1)
    {
        let request = Request {
            wanted: sample.columns_read.clone(),
            files: (0..load.is_file_wanted.len()).map(|other| other == index).collect(),
            split_size: SPLIT_BYTES,
            pack_files: false,
            number: load.number,
            conditions: Vec::new(),
            parts: Vec::new(),
        };
        let mut file =
            SampleSplit { title: escape_controls(load.input.files[index].name()), ..SampleSplit::default() };
        let mut bytes = 0;
        let mut receive = |event| {
            match input.classify(event) {
                ReadEvent::Rows(batch) => {
                    for row in batch.each_row() {
                        if file.rows.len() == max_rows || bytes > MAX_FILE_BYTES {
                            return Err(Stop::Enough);
                        }
                        bytes += row.iter().map(Value::bytes).sum::<usize>();
                        file.rows.push(row);
                    }
                }
                ReadEvent::BadRecord(_) if input.has_try => sample.dropped += 1,
                ReadEvent::BadRecord(error) => return Err(error.at(input.span).into()),
                _ => {}
            }
            Ok(())
        };
        match reader.splits(request).try_for_each(|split| split?.read(&mut receive)) {
            Ok(()) => {}
            Err(Stop::Enough) => file.has_more = true,
            Err(Stop::Failed(error)) => file.failure = Some(error),
        }
        files.push(file);
    }
    Ok(files)
}

/// Shortens the longest files until there are at most `max_rows` in all. Gives the number of rows left.
fn truncate_evenly(files: &mut [SampleSplit], max_rows: usize) -> usize {
    let count = files.len();
    let mut shortest_first: Vec<_> = files.iter_mut().collect();
    shortest_first.sort_by_key(|file| file.rows.len());
    let mut taken = 0;
    for (done, file) in shortest_first.into_iter().enumerate() {
        let allowed = (max_rows - taken) / (count - done);
        if file.rows.len() > allowed {
            file.rows.truncate(allowed);
            file.failure = None;
        }
        taken += file.rows.len();
    }
    taken
}

/// Cuts `0..length` into `count` ranges of nearly equal length, the longer ones first.
fn even_ranges(length: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |index: usize| (index * length).div_ceil(count);
    (0..count).map(move |index| start(index)..start(index + 1))
}

/// Gives each task several files, because there are fewer tasks than files.
fn pack_files(files: &[SampleSplit], mappers: usize) -> Vec<SampleSplit> {
    let pack = |range: Range<usize>| {
        let files = &files[range];
        let title = match files {
            [only] => only.title.clone(),
            _ => format!("{} and {}", files[0].title, pluralize(files.len() - 1, "more file")),
        };
        let mut split = SampleSplit { title, ..SampleSplit::default() };
        for file in files {
            split.rows.extend_from_slice(&file.rows);
            split.failure.clone_from(&file.failure);
            if split.failure.is_some() {
                break;
            }
        }
        split
    };
    even_ranges(files.len(), mappers).map(pack).collect()
}

/// Gives each file a task. Each further task goes to the file whose tasks have the most rows.
fn divide_files(input: &StageInput, files: &[SampleSplit], mappers: usize) -> Vec<SampleSplit> {
    let mut task_counts = vec![1; files.len()];
    for _ in files.len()..mappers {
        let rows_per_task = |file: &usize| files[*file].rows.len().div_ceil(task_counts[*file]);
        match (0..files.len()).rev().max_by_key(rows_per_task) {
            Some(busiest) if rows_per_task(&busiest) > 1 => task_counts[busiest] += 1,
            _ => break,
        }
    }
    let mut splits = Vec::new();
    for (file, count) in files.iter().zip(task_counts) {
        for range in even_ranges(file.rows.len(), count) {
            splits.push(SampleSplit {
                title: title(input, file, range.clone()),
                failure: if range.end == file.rows.len() { file.failure.clone() } else { None },
                rows: file.rows[range].to_vec(),
                has_more: false,
            });
        }
    }
    splits
}

fn title(input: &StageInput, file: &SampleSplit, range: Range<usize>) -> String {
    let from_to = |noun: &str, first: &dyn Display, last: &dyn Display| match range.len() {
        1 => format!("{noun} {first}"),
        _ => format!("{noun}s {first}–{last}"),
    };
    match (input, &file.rows[range.clone()]) {
        (StageInput::Load(_), []) => format!("{}, which has no rows", file.title),
        (_, []) => "no rows".into(),
        (StageInput::Load(LoadInput { load, .. }), rows) => {
            let line = load.input.column_of(ExtraColumn::LineNumber);
            let lines =
                from_to(load.input.format.position_name(), &rows[0][line], &rows[rows.len() - 1][line]);
            format!("{}, {lines}", file.title)
        }
        _ => from_to("item", &(range.start + 1), &range.end),
    }
}

//! Makes a picture of a recording: the map side of every job, joins, and the output.

use std::collections::BTreeMap;

use super::picture::{Attempt, Group, Job, Line, Listing, Mapper, Pair, Picture, Record, Tags};
use super::recorder::{Recording, Row, TaskRecord};
use crate::data::{Batch, Value};
use crate::engine::{Counter, Report};
use crate::error::{Error, Result, printable};
use crate::formats::ExtraColumn;
use crate::formats::{Layout, Part, route};
use crate::jobs::{Flow, Join, Program, Source, Work};
use crate::plan::{End, Field, Step};
use crate::teach::outline::Unit;
use crate::teach::pairs::{ONLY_KEY, PairShape, shown_columns};
use crate::teach::partitioner::evaluated;
use crate::teach::summary::Statement;
use crate::teach::wording::{brief, counted, quoted, shown, tuple, written};

/// Of more parts than this, only those that have rows are drawn.
const MAX_EMPTY_PARTS: usize = 32;

pub struct Drawing<'a> {
    pub statement: &'a Statement<'a>,
    pub program: &'a Program,
    pub recording: &'a Recording,
    pub report: &'a Report,
    pub is_naive: bool,
}

impl Drawing<'_> {
    pub fn picture(&self) -> Result<Picture> {
        let tasks = self.program.flows.iter().flat_map(|flow| self.recording.tasks(flow));
        let rows = tasks.flat_map(|task| &task.gave).map(|(_, row)| row.clone()).collect();
        let mut picture = Picture { notes: self.notes(), rows, ..Picture::default() };
        for (index, unit) in self.statement.outline.units.iter().enumerate() {
            let mut job = self.job(index, unit);
            picture.verdict = self.shuffle(index, &mut job)?;
            picture.jobs.push(job);
            if picture.verdict.is_some() {
                // The jobs after a naive combiner were given the right rows, so they would mislead.
                return Ok(picture);
            }
        }
        if self.is_naive {
            return Err(Error::new("this statement has no reducer that could stand in for a combiner")
                .at(self.statement.plan.span)
                .with_help("use `--naive-combiner` with an aggregate, such as `avg price by city`"));
        }
        picture.output = self.output(&picture.rows)?;
        Ok(picture)
    }

    fn notes(&self) -> Vec<String> {
        let (mut notes, source) = (Vec::new(), self.statement.source);
        let dropped =
            |rows: usize, span| format!("`{}` dropped {}.", written(source, span), counted(rows, "row"));
        for unit in &self.statement.outline.units {
            let right = if let Some(Work::Join(join)) = unit.work() { &join.right[..] } else { &[] };
            for flow in right.iter().chain(unit.inputs) {
                let Some(sample) = self.recording.flow(flow).and_then(|record| record.sample.as_ref()) else {
                    continue;
                };
                notes.extend(sample.cut_at.map(|rows| {
                    let (rows, source) = (counted(rows, "row"), written(source, flow.span));
                    format!("This is a sample: only {rows} from the start of `{source}`. All counts and results are the sample's.")
                }));
                notes.extend((sample.dropped > 0).then(|| dropped(sample.dropped, flow.span)));
            }
        }
        notes.extend(self.report.dropped.iter().map(|tried| dropped(tried.rows as usize, tried.stage)));
        notes.dedup();
        notes
    }

    fn job(&self, index: usize, unit: &Unit) -> Job {
        let (summary, first) = (self.statement.summary(index), &unit.inputs[0]);
        let shape = match unit.work() {
            Some(Work::Shuffle(shuffle)) => Some(PairShape::of_shuffle(shuffle, first.output())),
            Some(Work::Join(join)) => Some(PairShape::of_join(join, first.output())),
            _ => None,
        };
        let mut maps: Vec<_> = summary.inputs.iter().map(|input| summary.mapping(input)).collect();
        maps.dedup();
        let mut job = Job {
            runs: self.recording.flow(first).map_or(0, |record| record.runs),
            reads: self.reads(first),
            map: maps.join("; or "),
            summary,
            ..Job::default()
        };
        for flow in unit.inputs {
            // A scan's rows end with copies of its keys and arguments.
            let width =
                if let Some(Work::Scan { width, .. }) = unit.work() { *width } else { flow.output().len() };
            let pair = |(from, row): &(usize, Row)| {
                let pair = shape
                    .as_ref()
                    .map_or_else(|| keyless(&flow.output()[..width], row), |shape| pair(shape, row));
                Pair { from: *from, ..pair }
            };
            for (position, task) in self.recording.tasks(flow).iter().enumerate() {
                let (split, records) = self.split(flow, position, task);
                let lost = task.lost.as_ref().map(|lost| Attempt {
                    records: lost.entered,
                    pairs: lost.gave.iter().map(pair).collect(),
                });
                let mut mapper = Mapper {
                    split,
                    records,
                    pairs: task.gave.iter().map(pair).collect(),
                    combined: None,
                    lost,
                };
                for pair in &mapper.pairs {
                    mapper.records[pair.from].tags.extend(pair.tags.iter().cloned());
                }
                job.mappers.push(mapper);
            }
        }
        match unit.job {
            Some((engine_job, _)) if unit.shuffle().is_some() => {
                job.counters = self.counters(engine_job.number)
            }
            Some((engine_job, reader)) if !matches!(engine_job.work, Work::Hold { .. }) => {
                if let Work::Join(join) = &engine_job.work {
                    job.table = self.table(join);
                }
                let listing = |task: &TaskRecord| {
                    let (fields, rows) = as_written(reader, &task.read);
                    listing(String::new(), fields, &rows)
                };
                job.results = self.recording.tasks(reader).iter().map(listing).collect();
            }
            _ => {}
        }
        job
    }

    fn counters(&self, job: usize) -> Vec<(&'static str, u64)> {
        // These two depend on how the engine stores rows, and say nothing about MapReduce.
        let is_told =
            |(counter, _): &(Counter, u64)| !matches!(counter, Counter::Spilled | Counter::ShuffleBytes);
        let counters = self.report.jobs.get(&job).copied().unwrap_or_default();
        counters.iter().filter(is_told).map(|(counter, amount)| (counter.name(), amount)).collect()
    }

    /// The fields of a flow's source that a reader is shown.
    fn source_fields(&self, flow: &Flow) -> Vec<Field> {
        let mut fields = as_written(flow, &[]).0.to_vec();
        if let (Source::Load(..), Some(sample)) =
            (&flow.source, self.recording.flow(flow).and_then(|record| record.sample.as_ref()))
        {
            fields = flow
                .fields
                .iter()
                .zip(&sample.read)
                .map(|(field, &used)| Field { used, ..field.clone() })
                .collect();
        }
        fields
    }

    fn reads(&self, flow: &Flow) -> String {
        let fields = self.source_fields(flow);
        let names = tuple(shown_columns(&fields).map(|column| brief(&fields[column].name)));
        match &flow.source {
            Source::Load(load, _) if load.input.format.has_lines() => {
                format!("(offset, {names})")
            }
            _ => names,
        }
    }

    /// A task's input: what to call it, and the records that the task got to.
    fn split(&self, flow: &Flow, position: usize, task: &TaskRecord) -> (String, Vec<Record>) {
        let split = self.recording.flow(flow).and_then(|record| record.sample.as_ref()?.splits.get(position));
        // A load's own fields are followed by `file`, `offset` and `line_number`.
        let (rows, offset) = match (&flow.source, split) {
            (Source::Load(load, _), Some(split)) => (
                split.rows[..task.entered].to_vec(),
                (load.input.format.has_lines()).then(|| load.input.column_of(ExtraColumn::Offset)),
            ),
            _ => (as_written(flow, &task.read[..task.entered]).1, None),
        };
        let fields = self.source_fields(flow);
        let columns: Vec<_> = shown_columns(&fields).collect();
        let record = |row: Row| Record {
            offset: offset.and_then(|column| row[column].as_whole()),
            text: match columns[..] {
                [only]
                    if fields[only].name == "line"
                        && let Some(line) = row[only].as_text() =>
                {
                    quoted(line)
                }
                _ => cells(&columns, &row),
            },
            tags: Tags::new(),
        };
        let title = split.map_or_else(|| self.statement.source_name(flow), |split| split.title.clone());
        (title, rows.into_iter().map(record).collect())
    }

    fn table(&self, join: &Join) -> Vec<Group> {
        #[expect(clippy::mutable_key_type, reason = "a regex's cache has no part in the order of values")]
        let mut groups: BTreeMap<Row, Group> = BTreeMap::new();
        for flow in &join.right {
            let shape = PairShape::of_join(join, flow.output());
            for (_, row) in self.recording.tasks(flow).iter().flat_map(|task| &task.gave) {
                let Pair { key, value, tags, .. } = pair(&shape, row);
                let group = groups.entry(row[row.len() - join.keys..].to_vec());
                group.or_insert_with(|| Group { key, tags, ..Group::default() }).values.push(value);
            }
        }
        groups.into_values().collect()
    }

    fn output(&self, rows: &[Row]) -> Result<Vec<Listing>> {
        let (plan, width) = (self.statement.plan, self.program.width);
        let layout = if let End::Store(..) = plan.end { &plan.layout } else { &Layout::Single };
        let mut parts: BTreeMap<_, (Part, Vec<Row>)> =
            every_part(layout).map(|part| (rank(&part), (part, Vec::new()))).collect();
        let batch = Batch::from_rows(plan.root.fields.len(), rows);
        for (part, batch) in route(layout, &batch, &batch.columns[width..])? {
            parts.insert(rank(&part), (part, batch.each_row().collect()));
        }
        let file = |(part, rows): (Part, Vec<Row>)| {
            listing(self.statement.destination(&part), &plan.root.fields, &rows)
        };
        Ok(parts.into_values().map(file).collect())
    }
}

/// The parts that are drawn even when they are empty.
pub fn every_part(layout: &Layout) -> impl Iterator<Item = Part> {
    let count = match *layout {
        Layout::Single => 1,
        Layout::Parts(parts @ ..=MAX_EMPTY_PARTS) => parts,
        _ => 0,
    };
    (0..count).map(Part::Number)
}

/// What parts are ordered by.
pub fn rank(part: &Part) -> (usize, String) {
    match part {
        Part::Number(number) => (*number, String::new()),
        Part::Folder(folder) => (usize::MAX, folder.clone()),
    }
}

/// A source's rows as its stage gives them. A join, for one, ends with a step that drops the second key.
fn as_written<'a>(flow: &'a Flow, rows: &[Row]) -> (&'a [Field], Vec<Row>) {
    let (mut fields, mut rows) = (&flow.fields[..], rows.to_vec());
    for step in
        flow.steps.iter().take_while(|step| step.span == flow.span && !matches!(flow.source, Source::Held(_)))
    {
        let Step::Project(values) = &step.step else { break };
        let project =
            |row: &Row| values.iter().map(|value| evaluated(value, row).unwrap_or_default()).collect();
        (fields, rows) = (&step.fields, rows.iter().map(project).collect());
    }
    (fields, rows)
}

fn cells(columns: &[usize], row: &[Value]) -> String {
    if columns.is_empty() {
        "(a row)".into()
    } else {
        tuple(columns.iter().map(|&column| shown(&row[column])))
    }
}

pub fn tag(value: &Value) -> String {
    if value.is_null() { "null".into() } else { brief(&value.to_string()) }
}

/// A row without a key is followed by its first value and its texts. A count that equals a key is chance.
fn row_tags<'a>(values: impl Iterator<Item = &'a Value>) -> Tags {
    let is_name = |(position, value): &(usize, &Value)| *position == 0 || value.as_text().is_some();
    values.enumerate().filter(is_name).map(|(_, value)| tag(value)).collect()
}

pub fn pair(shape: &PairShape, row: &[Value]) -> Pair {
    let value =
        tuple(shape.value.iter().map(|column| column.map_or("1".into(), |column| shown(&row[column]))));
    if shape.key.is_empty() {
        let names = shape
            .value
            .iter()
            .flatten()
            .map(|&column| &row[column])
            .filter(|value| value.as_text().is_some());
        let tags = names.map(tag).chain([ONLY_KEY.into()]).collect();
        return Pair { key: ONLY_KEY.into(), value, tags, ..Pair::default() };
    }
    let (key, mut tags): (_, Tags) =
        (cells(&shape.key, row), shape.key.iter().map(|&column| tag(&row[column])).collect());
    if tags.len() > 1 {
        tags.insert(0, key.clone());
    }
    Pair { key, value, tags, ..Pair::default() }
}

fn keyless(fields: &[Field], row: &[Value]) -> Pair {
    let columns: Vec<_> = shown_columns(fields).collect();
    Pair {
        value: cells(&columns, row),
        tags: row_tags(columns.iter().map(|&column| &row[column])),
        ..Pair::default()
    }
}

pub fn listing(title: String, fields: &[Field], rows: &[Row]) -> Listing {
    let columns: Vec<_> = shown_columns(fields).collect();
    let line = |row: &Row| {
        let values = columns.iter().map(|&column| &row[column]);
        Line { cells: values.clone().map(tag).collect(), tags: row_tags(values), ..Line::default() }
    };
    let names = columns.iter().map(|&column| printable(&fields[column].name)).collect();
    Listing { title, fields: names, lines: rows.iter().map(line).collect() }
}

//! Makes a picture of a recording: the map side of every job, the joins, and the output.

use std::collections::BTreeMap;

use super::options::TraceOptions;
use super::picture::{
    FailedAttempt, GroupPicture, InputRecord, JobPicture, Listing, MapperPicture, Pair, Tags,
};
use super::recording::{RecordedTask, Recording, Row};
use super::rows::{cells, drawn_parts, listing, pair, pair_without_key, part_order};
use crate::data::Batch;
use crate::engine::{Counter, Engine, Report};
use crate::error::Result;
use crate::expr::RuntimeValues;
use crate::formats::{ExtraColumn, Layout, route};
use crate::jobs::{Flow, Join, Program, Source, Work};
use crate::plan::{End, Field, Step};
use crate::teach::display::{in_quotes, script_text, shorten, tuple};
use crate::teach::pairs::{PairShape, shown_columns};
use crate::teach::partitioner::evaluate_on_row;
use crate::teach::summary::CompiledStatement;
use crate::wording::pluralize;

pub struct Drawing<'a> {
    pub statement: &'a CompiledStatement<'a>,
    pub options: &'a TraceOptions,
    pub engine: &'a Engine,
    pub program: &'a Program,
    pub recording: &'a Recording,
    pub report: &'a Report,
    pub runtime_values: &'a RuntimeValues,
    /// Whether the first reducer is drawn as its own combiner.
    pub is_naive: bool,
    /// Whether combiners are switched on.
    pub combines: bool,
}

impl Drawing<'_> {
    /// The rows that the statement gave.
    pub fn result_rows(&self) -> Vec<Row> {
        let tasks = self.program.flows.iter().flat_map(|flow| self.recording.tasks(flow));
        tasks.flat_map(|task| &task.output).map(|(_, row)| row.clone()).collect()
    }

    /// Says which inputs are only samples, and what `try` dropped.
    pub fn notes(&self) -> Vec<String> {
        let script = self.statement.source;
        let dropped = |rows, span| {
            format!("`{}` dropped {} because of an error.", script_text(script, span), pluralize(rows, "row"))
        };
        let mut notes = Vec::new();
        for numbered in &self.statement.outline.jobs {
            let right_side = if let Some(Work::Join(join)) = numbered.work() { &join.right[..] } else { &[] };
            for flow in right_side.iter().chain(numbered.inputs) {
                let Some(sample) = self.recording.sample(flow) else { continue };
                if let Some(rows) = sample.truncated_to {
                    let rows = pluralize(rows, "row");
                    let source = script_text(script, flow.span);
                    notes.push(format!("This is a sample: only {rows} from the start of `{source}`. All counts and results below are for this sample, not for the whole input."));
                }
                if sample.dropped > 0 {
                    notes.push(dropped(sample.dropped, flow.span));
                }
            }
        }
        notes.extend(self.report.dropped.iter().map(|by_try| dropped(by_try.rows as usize, by_try.stage)));
        notes.dedup();
        notes
    }

    /// Draws all of a job except its shuffle.
    pub fn draw_job(&self, index: usize) -> JobPicture {
        let numbered = &self.statement.outline.jobs[index];
        let summary = self.statement.summary(index);
        let first = &numbered.inputs[0];
        let mut maps: Vec<_> = summary.inputs.iter().map(|input| summary.describe_map(input)).collect();
        maps.dedup();
        let mut job = JobPicture {
            span: numbered.job_and_reader.map(|(job, _)| job.span),
            runs: self.recording.flow(first).map_or(0, |recorded| recorded.times_run),
            reads: self.record_form(first),
            map: maps.join("; for another input: "),
            mappers: numbered
                .inputs
                .iter()
                .flat_map(|flow| self.mappers(flow, numbered.work(), first))
                .collect(),
            summary,
            ..JobPicture::default()
        };
        job.counters = self.counters(job.summary.number, job.summary.shuffle.is_some());
        if job.mappers.is_empty() {
            job.map = match numbered.work() {
                Some(Work::Hold { .. }) => {
                    "no mapper runs, because an earlier job has already kept these rows"
                }
                _ => "no mapper runs, because there is no input, or because no later stage needs the rows",
            }
            .into();
        }
        let Some((_, reader)) = numbered.job_and_reader else { return job };
        match numbered.work() {
            Some(Work::Shuffle(_) | Work::Hold { .. }) => {}
            work @ Some(Work::Join(join)) if join.is_reduce_side => {
                job.mappers.extend(join.right.iter().flat_map(|flow| self.mappers(flow, work, flow)));
                job.combine = job.summary.describe_combiners();
                let right_reads = self.record_form(&join.right[0]);
                if right_reads != job.reads {
                    job.reads += &format!(" or {right_reads}");
                }
                self.draw_reduce_side_join(index, join, reader, &mut job);
            }
            work => {
                if let Some(Work::Join(join)) = work {
                    job.table = self.join_table(join);
                }
                for task in self.recording.tasks(reader) {
                    let (fields, rows) = self.as_script_sees(reader, &task.input);
                    job.results.push(listing(String::new(), fields, &rows));
                }
            }
        }
        job
    }

    /// The map tasks of one of a job's flows. All flows of a job name their pairs as the `first` does.
    fn mappers(&self, flow: &Flow, work: Option<&Work>, first: &Flow) -> Vec<MapperPicture> {
        let shape = match work {
            Some(Work::Shuffle(shuffle)) => Some(PairShape::of_shuffle(shuffle, first.output())),
            Some(Work::Join(join)) => Some(PairShape::of_join(join, first.output())),
            _ => None,
        };
        // The input of a scan ends with copies of its keys and arguments, which are not shown.
        let width = if let Some(Work::Scan { width, .. }) = work { *width } else { flow.output().len() };
        let draw = |(from, row): &(usize, Row)| match &shape {
            Some(shape) => Pair { from: *from, ..pair(shape, row) },
            None => Pair { from: *from, ..pair_without_key(&flow.output()[..width], row) },
        };
        let mut mappers = Vec::new();
        for (position, task) in self.recording.tasks(flow).iter().enumerate() {
            let (split, mut records) = self.split(flow, position, task);
            let pairs: Vec<_> = task.output.iter().map(draw).collect();
            for pair in &pairs {
                records[pair.from].tags.extend(pair.tags.iter().cloned());
            }
            let lost = task.failed_attempt.as_ref().map(|attempt| FailedAttempt {
                records: attempt.rows_mapped,
                pairs: attempt.output.iter().map(draw).collect(),
            });
            mappers.push(MapperPicture { split, records, pairs, combined: None, lost });
        }
        mappers
    }

    /// Hadoop's counters for a job that has a shuffle, and then those of the script.
    fn counters(&self, job: usize, has_shuffle: bool) -> Vec<(String, u64)> {
        // These two depend on how the engine stores rows, and say nothing about MapReduce.
        let is_shown = |(counter, _): &(Counter, u64)| {
            has_shuffle && !matches!(counter, Counter::Spilled | Counter::ShuffleBytes)
        };
        let counters = self.report.jobs.get(&job).copied().unwrap_or_default();
        let built_in =
            counters.iter().filter(is_shown).map(|(counter, amount)| (counter.name().into(), amount));
        let own =
            self.report.user_counters_of(job).into_iter().map(|(name, amount)| (shorten(&name), amount));
        built_in.chain(own).collect()
    }

    /// The fields of a flow's source, where those that are shown count as used.
    fn source_fields(&self, flow: &Flow) -> Vec<Field> {
        let (Source::Load { .. }, Some(sample)) = (&flow.source, self.recording.sample(flow)) else {
            return self.as_script_sees(flow, &[]).0.to_vec();
        };
        flow.fields
            .iter()
            .zip(&sample.columns_read)
            .map(|(field, &used)| Field { used, ..field.clone() })
            .collect()
    }

    /// What the mappers read, such as `(offset, line)`.
    fn record_form(&self, flow: &Flow) -> String {
        let fields = self.source_fields(flow);
        let names = tuple(shown_columns(&fields).map(|column| shorten(&fields[column].name)));
        if offset_column(flow).is_some() { format!("(offset, {names})") } else { names }
    }

    /// The title of a task's input, and the records that the task mapped.
    fn split(&self, flow: &Flow, position: usize, task: &RecordedTask) -> (String, Vec<InputRecord>) {
        let split = self.recording.sample(flow).and_then(|sample| sample.splits.get(position));
        let rows = match (&flow.source, split) {
            // The sample still has the columns that the script does not use.
            (Source::Load { .. }, Some(split)) => split.rows[..task.rows_mapped].to_vec(),
            _ => self.as_script_sees(flow, &task.input[..task.rows_mapped]).1,
        };
        let fields = self.source_fields(flow);
        let columns: Vec<_> = shown_columns(&fields).collect();
        let record = |row: Row| InputRecord {
            offset: offset_column(flow).and_then(|column| row[column].as_whole()),
            text: match columns[..] {
                [only]
                    if fields[only].name == "line"
                        && let Some(line) = row[only].as_text() =>
                {
                    in_quotes(line)
                }
                _ => cells(&columns, &row),
            },
            tags: Tags::new(),
        };
        let title = split.map_or_else(|| self.statement.source_name(flow), |split| split.title.clone());
        (title, rows.into_iter().map(record).collect())
    }

    /// Applies the steps that belong to the stage of a flow's source. For example, a join ends with a step
    /// that drops its second key, and the script never sees that key.
    pub fn as_script_sees<'f>(&self, flow: &'f Flow, rows: &[Row]) -> (&'f [Field], Vec<Row>) {
        let mut fields = &flow.fields[..];
        let mut rows = rows.to_vec();
        if matches!(flow.source, Source::Held(_)) {
            return (fields, rows);
        }
        for step in flow.steps.iter().take_while(|step| step.span == flow.span) {
            let Step::Project(values) = step.with_runtime_values(self.runtime_values).step else { break };
            for row in &mut rows {
                *row = values.iter().map(|value| evaluate_on_row(value, row).unwrap_or_default()).collect();
            }
            fields = &step.fields;
        }
        (fields, rows)
    }

    fn join_table(&self, join: &Join) -> Vec<GroupPicture> {
        #[expect(
            clippy::mutable_key_type,
            reason = "the cache of a regex has no part in the order of values"
        )]
        let mut groups: BTreeMap<Row, GroupPicture> = BTreeMap::new();
        for flow in &join.right {
            let shape = PairShape::of_join(join, flow.output());
            for (_, row) in self.recording.tasks(flow).iter().flat_map(|task| &task.output) {
                let Pair { key, value, tags, .. } = pair(&shape, row);
                let group = groups.entry(shape.key.iter().map(|&column| row[column].clone()).collect());
                group
                    .or_insert_with(|| GroupPicture { key, tags, ..GroupPicture::default() })
                    .values
                    .push(value);
            }
        }
        groups.into_values().collect()
    }

    /// In Hadoop each reducer writes a file, so a reader who sees several reducers may expect several files.
    pub fn note_on_files(&self, last_job: &JobPicture) -> Option<String> {
        let plan = self.statement.plan;
        if !matches!(plan.end, End::Store(..)) || plan.layout != Layout::Single || last_job.reducers.len() < 2
        {
            return None;
        }
        Some(format!(
            "Hadoop would write {} files here, one for each reducer. `mrflow run` writes one file, unless the \
             script ends with a `partition`.",
            last_job.reducers.len()
        ))
    }

    /// The part files that would hold these rows, or what would be printed.
    pub fn draw_output(&self, rows: &[Row]) -> Result<Vec<Listing>> {
        let plan = self.statement.plan;
        let layout = if let End::Store(..) = plan.end { &plan.layout } else { &Layout::Single };
        let draw = |part, rows: &[Row]| {
            (part_order(&part), listing(self.statement.destination(&part), &plan.root.fields, rows))
        };
        let mut files: BTreeMap<_, _> = drawn_parts(layout).map(|part| draw(part, &[])).collect();
        let batch = Batch::from_rows(plan.root.fields.len(), rows);
        for (part, batch) in route(layout, &batch, &batch.columns[self.program.output_width..])? {
            files.extend([draw(part, &batch.each_row().collect::<Vec<_>>())]);
        }
        Ok(files.into_values().collect())
    }
}

/// The column that says where in its file each record starts, if the flow reads a file of lines.
fn offset_column(flow: &Flow) -> Option<usize> {
    match &flow.source {
        Source::Load { load, .. } if load.input.format.has_lines() => {
            Some(load.input.column_of(ExtraColumn::Offset))
        }
        _ => None,
    }
}

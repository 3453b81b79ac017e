//! Draws a job from its combiners to its reducers, with one reducer for each part as Hadoop would have.

use std::collections::BTreeMap;

use super::drawing::{Drawing, every_part, listing, pair, rank, tag};
use super::naive::Naive;
use super::picture::{Group, Job, Pair, Reducer};
use super::recorder::Row;
use super::states::state_text;
use crate::engine::compare;
use crate::error::Result;
use crate::formats::{Layout, Part};
use crate::jobs::{self, Flow, Shuffle};
use crate::plan::{Field, Role};
use crate::teach::pairs::{PairShape, group_keys, result_columns, shown_columns};
use crate::teach::partitioner::Partitioner;
use crate::teach::wording::{brief, counted, tuple};

/// A pair on its way through the shuffle.
struct Sent {
    row: Row,
    key: Row,
    mapper: usize,
    place: usize,
}

struct Shuffling<'a> {
    shuffle: &'a Shuffle,
    shape: PairShape,
    partitioner: Option<Partitioner<'a>>,
    naive: Option<Naive<'a>>,
}

impl Drawing<'_> {
    /// Completes a job that has a shuffle. After a naive combiner, it gives the verdict on that.
    pub(super) fn shuffle(&self, index: usize, job: &mut Job) -> Result<Option<String>> {
        let unit = &self.statement.outline.units[index];
        let (Some((engine_job, reader)), Some(shuffle)) = (unit.job, unit.shuffle()) else { return Ok(None) };
        let naive = match &shuffle.reducer {
            jobs::Reducer::Aggregate(aggregates)
                if self.is_naive && !result_columns(aggregates).is_empty() =>
            {
                Some(Naive::new(aggregates)?)
            }
            _ => None,
        };
        let shape = PairShape::of_shuffle(shuffle, unit.inputs[0].output());
        let shuffling = Shuffling { shuffle, shape, partitioner: self.statement.partitioner(index), naive };

        let mut sent = Vec::new();
        let tasks = unit.inputs.iter().flat_map(|flow| self.recording.tasks(flow));
        for (number, (mapper, task)) in job.mappers.iter_mut().zip(tasks).enumerate() {
            let mut rows: Vec<_> = task.gave.iter().map(|(_, row)| row.clone()).collect();
            if shuffle.combines || shuffling.naive.is_some() {
                let combined;
                (combined, rows) =
                    shuffling.combine(&rows, self.recording.sent(engine_job.number, task.number))?;
                mapper.combined = Some(combined);
            }
            let send =
                |(place, row): (usize, Row)| Sent { key: shuffling.key(&row), row, mapper: number, place };
            sent.extend(rows.into_iter().enumerate().map(send));
        }
        sent.sort_by(|first, second| compare(&first.key, &second.key, &shuffle.keys));
        let made: Vec<_> = self.recording.tasks(reader).iter().flat_map(|task| &task.read).collect();
        shuffling.reduce(job, &sent, reader, &made)?;

        let combiners = job.summary.shuffle.iter().flat_map(|shuffle| &shuffle.combiners);
        let example = |example| format!("counterexample: {example}");
        job.combine = combiners
            .flat_map(|combiner| {
                std::iter::once(combiner.verdict()).chain(combiner.counterexample.iter().map(example))
            })
            .collect();
        Ok(shuffling.naive.is_some().then(|| naive_verdict(job)))
    }
}

impl Shuffling<'_> {
    fn key(&self, row: &Row) -> Row {
        self.shuffle.keys.iter().map(|key| row[key.column].clone()).collect()
    }

    /// One mapper's combined pairs, as they are shown and as rows, given what it made and what it sent.
    fn combine(&self, made: &[Row], sent: &[Row]) -> Result<(Vec<Pair>, Vec<Row>)> {
        #[expect(clippy::mutable_key_type, reason = "a regex's cache has no part in the order of values")]
        let mut by_key: BTreeMap<Row, (usize, Vec<Row>)> = BTreeMap::new();
        for (place, row) in made.iter().enumerate() {
            by_key.entry(self.key(row)).or_insert((place, Vec::new())).1.push(row.clone());
        }
        let keyed = |from: usize, value: String| Pair { value, from, ..pair(&self.shape, &made[from]) };
        if let Some(naive) = &self.naive {
            let reduced = by_key.values().map(|(from, rows)| {
                let results = naive.reduce(rows)?;
                Ok((keyed(*from, tuple(results.iter().map(tag))), [rows[0].clone(), results].concat()))
            });
            return reduced.collect();
        }
        let combined = sent.iter().filter_map(|row| {
            let (from, rows) = by_key.get(&self.key(row))?;
            let pair = match &self.shuffle.reducer {
                jobs::Reducer::Aggregate(aggregates) => keyed(*from, state_text(aggregates, row, rows)),
                _ => Pair { from: *from, ..pair(&self.shape, row) },
            };
            Some((pair, row.clone()))
        });
        Ok(combined.unzip())
    }

    /// Hands the sorted pairs to their reducers, and with them the rows that the engine `made` of each group.
    fn reduce(&self, job: &mut Job, sent: &[Sent], reader: &Flow, made: &[&Row]) -> Result<()> {
        let layout = self.partitioner.as_ref().map_or(&Layout::Single, |partitioner| partitioner.layout);
        let part_of =
            |sent: &Sent| self.partitioner.as_ref().and_then(|partitioner| partitioner.part(&sent.row));
        let parts: Vec<_> = sent.iter().map(|sent| rank(&part_of(sent).unwrap_or(Part::Number(0)))).collect();
        let mut ranks: Vec<_> =
            every_part(layout).map(|part| rank(&part)).chain(parts.iter().cloned()).collect();
        ranks.sort();
        ranks.dedup();
        // The results of `set … per` have no names of their own, and are hidden from later stages only.
        let is_aggregate = matches!(self.shuffle.reducer, jobs::Reducer::Aggregate(_));
        let reveal = |field: &Field| {
            let role = if is_aggregate && matches!(field.role, Role::Hidden | Role::GroupResult) {
                Role::Visible
            } else {
                field.role
            };
            Field { role, ..field.clone() }
        };
        let fields: Vec<_> = reader.fields.iter().map(reveal).collect();
        let reducer = |(position, (number, folder)): (usize, &(usize, String))| Reducer {
            name: if folder.is_empty() {
                number.to_string()
            } else {
                format!("{position} ({})", brief(folder))
            },
            groups: Vec::new(),
            output: listing(String::new(), &fields, &[]),
        };
        job.reducers = ranks.iter().enumerate().map(reducer).collect();

        let (width, mut made) = (group_keys(self.shuffle), made.iter().copied().peekable());
        let mut parts = parts.iter().map(|part| ranks.partition_point(|other| other < part));
        for members in sent.chunk_by(|first, second| first.key[..width] == second.key[..width]) {
            // A sort's partitioner may read more than the key, so one group's pairs can go separate ways.
            let mut groups: BTreeMap<usize, usize> = BTreeMap::new();
            for (position, (member, number)) in members.iter().zip(&mut parts).enumerate() {
                let (mapper, reducer) = (&mut job.mappers[member.mapper], &mut job.reducers[number]);
                let pair = &mut mapper.combined.as_mut().unwrap_or(&mut mapper.pairs)[member.place];
                pair.reducer = number;
                let from = *groups.entry(number).or_insert_with(|| {
                    let arithmetic =
                        self.partitioner.as_ref().and_then(|partitioner| partitioner.arithmetic(&member.row));
                    reducer.groups.push(Group { key: pair.key.clone(), arithmetic, ..Group::default() });
                    reducer.groups.len() - 1
                });
                let group = &mut reducer.groups[from];
                group.values.push(pair.value.clone());
                group.senders.push((member.mapper, member.place));
                if position == 0 || group.tags.is_empty() || width == 0 {
                    group.tags.extend(pair.tags.iter().cloned());
                }
                let Some(row) = made.next_if(|row| self.gives(member, position, row)) else { continue };
                let Some(mut line) = listing(String::new(), &fields, std::slice::from_ref(row)).lines.pop()
                else {
                    continue;
                };
                (line.from, line.tags) = (from, pair.tags.clone());
                if let Some(naive) = &self.naive {
                    let partial: Vec<_> = members.iter().map(|member| member.row.clone()).collect();
                    let (wrong, right) = naive.finish(&partial, row)?;
                    line.cells = shown_columns(&fields).map(|column| tag(&wrong[column])).collect();
                    line.right = right.map(|right| tuple(right.iter().map(tag)));
                }
                reducer.output.lines.push(line);
            }
        }
        if let ([], Some(row), [only]) = (sent, made.next(), &mut job.reducers[..]) {
            // An aggregate without keys gives its one row even where no pair came in.
            only.output = listing(String::new(), &fields, std::slice::from_ref(row));
        }
        Ok(())
    }

    /// Whether the next row of the output comes from the pair at this position of its group.
    fn gives(&self, member: &Sent, position: usize, row: &Row) -> bool {
        match &self.shuffle.reducer {
            jobs::Reducer::Identity => true,
            jobs::Reducer::Limit(limit) => position < limit.rows,
            // Under `try` a group may give nothing.
            jobs::Reducer::Aggregate(_) => position == 0 && row.starts_with(&member.key),
        }
    }
}

/// Says how the naive combiner did, and corrects what the engine, which ran without one, has counted.
fn naive_verdict(job: &mut Job) -> String {
    job.combine = vec!["naive: each mapper runs the reducer on its own pairs".into()];
    job.counters.clear();
    let lines: Vec<_> = job.reducers.iter().flat_map(|reducer| &reducer.output.lines).collect();
    match lines.iter().filter(|line| line.right.is_some()).count() {
        0 => {
            "The reducer did no harm as the combiner on these rows and splits, which does not prove it safe."
                .into()
        }
        wrong => format!(
            "The naive combiner spoilt {wrong} of {}: the reducer took partial results for single values.",
            counted(lines.len(), "result")
        ),
    }
}

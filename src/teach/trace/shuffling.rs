//! Draws a job from its combiners to the rows of its reducers.
//!
//! The states and the groups are the ones that the engine really had. The engine has a reduce task for
//! each range of keys. The drawing has a reducer for each part, as Hadoop does, and gives it its groups.

use std::collections::{BTreeMap, VecDeque};

use super::combining::state_text;
use super::drawing::Drawing;
use super::early_reducer::EarlyReducer;
use super::partitioning::{Partitioning, Rule};
use super::picture::{JobPicture, Line};
use super::recording::{RecordedShuffle, Row};
use super::reducers::{Place, Received, draw_reducers};
use super::rows::{line, pair};
use crate::data::sort::Key;
use crate::data::{Type, Value};
use crate::error::Result;
use crate::jobs::{Flow, Reducer, Shuffle, Source, Work};
use crate::plan::{Field, Role};
use crate::teach::pairs::PairShape;

/// One job with a shuffle, while it is drawn.
pub struct ShuffleDrawing<'a> {
    pub shuffle: &'a Shuffle,
    pub shape: PairShape,
    /// The fields of the reducers' rows.
    pub fields: Vec<Field>,
    pub early_reducer: Option<EarlyReducer>,
    /// For each mapper, the rows that its map function gave.
    pub mapped: Vec<Vec<Row>>,
    /// For each mapper, the rows that it sent, in the order that they are drawn.
    pub sent: Vec<Vec<Row>>,
    pub groups: Vec<Vec<Received>>,
}

impl<'a> Drawing<'a> {
    /// Completes a job that has a shuffle. If a mistake may have made its rows wrong, it gives a conclusion.
    pub(super) fn draw_shuffle(&self, index: usize, job: &mut JobPicture) -> Result<Option<String>> {
        let numbered = &self.statement.outline.jobs[index];
        let (Some((_, reader)), Some(shuffle)) = (numbered.job_and_reader, numbered.shuffle()) else {
            return Ok(None);
        };
        // A sort gives no answer for a key, so it cannot show a partial one.
        let splits_keys = self.options.naive_partitioner && shuffle.reducer != Reducer::Identity;
        let tasks: Vec<_> = numbered.inputs.iter().flat_map(|flow| self.recording.tasks(flow)).collect();
        let mapped: Vec<Vec<_>> =
            tasks.iter().map(|task| task.output.iter().map(|(_, row)| row.clone()).collect()).collect();
        let mut drawing = ShuffleDrawing {
            shuffle,
            shape: PairShape::of_shuffle(shuffle, numbered.inputs[0].output()),
            fields: output_fields(shuffle, reader),
            early_reducer: self.early_reducer(shuffle)?,
            sent: mapped.clone(),
            mapped,
            groups: Vec::new(),
        };
        let never_ran = RecordedShuffle::default();
        let recorded = self.recording.shuffles.get(&job.summary.number).unwrap_or(&never_ran);

        drawing.draw_combiners(job, &tasks, recorded);
        drawing.groups = drawing.find_senders(&recorded.groups(shuffle));
        if splits_keys && drawing.early_reducer.take().is_some() {
            job.combine
                .push("this trace does not run your `combine`, so that it shows only one mistake".into());
        }
        drawing.draw_early_reducer(job)?;

        let mut rule = self.partition_rule(index, shuffle.reducer == Reducer::Identity);
        if splits_keys {
            rule = Rule::RoundRobin { reducers: rule.reducer_count().unwrap_or(0).max(2) };
        }
        let partitioning = Partitioning::new(rule, drawing.partition_keys(), &drawing.sent);
        let places = draw_reducers(job, &partitioning, &drawing.groups, &drawing.drawn_fields());

        let output: Vec<_> = self.recording.tasks(reader).iter().flat_map(|task| &task.input).collect();
        if splits_keys {
            return self.draw_partial_answers(&drawing, job, &places, &output).map(Some);
        }
        drawing.draw_output(job, &places, &output)?;
        Ok(drawing.early_reducer.and_then(|early_reducer| early_reducer.judge(job)))
    }

    /// Says so if the drawn reducers could not run the scan that follows them, because they split one of its groups.
    #[expect(clippy::mutable_key_type, reason = "the cache of a regex has no part in the order of values")]
    pub(super) fn note_on_scan(&self, index: usize, job: &JobPicture) -> Option<String> {
        let [reader, after_scan] = self.statement.outline.flows_after(index)[..] else { return None };
        let Source::Job(scan) = &after_scan.source else { return None };
        let Work::Scan { width, aggregates } = &scan.work else { return None };
        let mut reducer_of_group = BTreeMap::new();
        let mut rows = self.recording.tasks(reader).iter().flat_map(|task| &task.output);
        let splits_group = rows.any(|(from, row)| {
            let reducer = job.reducer_of_rows.get(*from);
            *reducer_of_group.entry(row[*width..][..aggregates.key_count].to_vec()).or_insert(reducer)
                != reducer
        });
        splits_group.then(|| format!(
            "In job {}, the partitioner sends one group of the `scan` to several reducers. In Hadoop, each reducer would see \
             only a part of that group, and the result would be wrong. Use a `partition` by the `per` of the `scan`. \
             The rows below are the right ones.",
            job.summary.number
        ))
    }

    /// The script's own partitioner comes first, and `--reducers` is for the jobs that have none.
    pub(super) fn partition_rule(&self, index: usize, is_sort: bool) -> Rule<'a> {
        if let Some(partitioner) = self.statement.partitioner(index) {
            return Rule::Script(Box::new(partitioner.with_runtime_values(self.runtime_values)));
        }
        if let Some(reducers) = self.statement.outline.streaming_reducers(index) {
            return Rule::Streaming { reducers };
        }
        match self.options.reducers {
            Some(reducers @ 2..) if is_sort => Rule::Ranges { reducers },
            Some(reducers @ 2..) => Rule::Hash { reducers },
            _ => Rule::Single,
        }
    }
}

impl ShuffleDrawing<'_> {
    pub fn key(&self, row: &[Value]) -> Row {
        self.shuffle.keys.iter().map(|key| row[key.column].clone()).collect()
    }

    /// The key that a reader sees. Only a sort cares in which direction it is sorted.
    fn partition_keys(&self) -> Vec<Key> {
        match self.shuffle.reducer {
            Reducer::Identity => self.shuffle.keys.clone(),
            _ => Key::ascending(self.shape.key.iter().copied()),
        }
    }

    /// The value of a pair in the shuffle. After an aggregate's combiner, that is a state.
    pub fn value_text(&self, row: &Row) -> String {
        match &self.shuffle.reducer {
            Reducer::Aggregate(aggregates) if self.shuffle.combines => state_text(aggregates, row),
            _ => pair(&self.shape, row).value,
        }
    }

    /// Finds the mapper that sent each pair of each group. The shuffle keeps the pairs of one key in the
    /// order of their mappers, so the n-th pair of a key that arrives is the n-th that was sent.
    #[expect(clippy::mutable_key_type, reason = "the cache of a regex has no part in the order of values")]
    fn find_senders(&self, groups: &[Vec<Row>]) -> Vec<Vec<Received>> {
        let mut senders = BTreeMap::<Row, VecDeque<_>>::new();
        for (mapper, rows) in self.sent.iter().enumerate() {
            for (position, row) in rows.iter().enumerate() {
                senders.entry(self.key(row)).or_default().push_back((mapper, position));
            }
        }
        let mut receive = |row: &Row| {
            let (mapper, position) = senders.get_mut(&self.key(row))?.pop_front()?;
            Some(Received { row: row.clone(), value: self.value_text(row), mapper, position })
        };
        groups.iter().map(|group| group.iter().filter_map(&mut receive).collect()).collect()
    }

    /// Gives each reducer the `output` rows that the engine made of its groups.
    fn draw_output(&self, job: &mut JobPicture, places: &[Vec<Place>], output: &[&Row]) -> Result<()> {
        let groups: Vec<Vec<_>> = self.groups.iter().map(|pairs| pairs.iter().collect()).collect();
        for ((pairs, places), rows) in groups.iter().zip(places).zip(self.rows_of_groups(&groups, output)) {
            for (position, row) in rows {
                let (drawn_row, right) = match &self.early_reducer {
                    Some(early_reducer) => {
                        let partial_results: Vec<_> = pairs.iter().map(|pair| pair.row.clone()).collect();
                        early_reducer.finish(&partial_results, row)?
                    }
                    None => (row.clone(), None),
                };
                let correction = right.map(|right| format!("the right answer is {right}"));
                job.reducer_of_rows.push(places[position].reducer);
                self.add_lines(job, pairs[position], places[position], &drawn_row, correction);
            }
        }
        // An aggregate without keys gives its one row even where no pair came in.
        if let ([], [row, ..], [first, ..]) = (&groups[..], output, &mut job.reducers[..]) {
            first.output.lines.extend(self.lines(row));
        }
        Ok(())
    }

    /// Divides the rows that were made of some groups among those groups. Each row comes with the position
    /// in its group of the pair that it was made from.
    pub fn rows_of_groups<'r>(
        &self,
        groups: &[Vec<&Received>],
        output: &[&'r Row],
    ) -> Vec<Vec<(usize, &'r Row)>> {
        let mut output = output.iter().copied().peekable();
        let mut rows_of_group = |pairs: &Vec<&Received>| {
            let mut rows = Vec::new();
            for (position, pair) in pairs.iter().enumerate() {
                if let Some(row) = output.next_if(|row| self.is_made_from(row, pair, position)) {
                    rows.push((position, row));
                }
            }
            rows
        };
        groups.iter().map(&mut rows_of_group).collect()
    }

    /// Whether a row of the output comes from the pair at this position of its group.
    fn is_made_from(&self, row: &[Value], pair: &Received, position: usize) -> bool {
        match &self.shuffle.reducer {
            Reducer::Identity => true,
            Reducer::Limit(limit) => position < limit.rows,
            // Under `try`, a group may give no row.
            Reducer::Aggregate(aggregates) => {
                position == 0 && row.starts_with(&pair.row[..aggregates.key_count])
            }
        }
    }

    /// Draws the reducer's result for this pair's group.
    pub fn add_lines(
        &self,
        job: &mut JobPicture,
        pair: &Received,
        place: Place,
        row: &[Value],
        correction: Option<String>,
    ) {
        let tags = job.mappers[pair.mapper].sent_pairs()[pair.position].tags.clone();
        let placed =
            |line| Line { from: place.group, tags: tags.clone(), correction: correction.clone(), ..line };
        job.reducers[place.reducer].output.lines.extend(self.lines(row).into_iter().map(placed));
    }

    /// If the reducer gives a list of rows for each group: the fields of those rows.
    fn listed_fields(&self) -> Option<Vec<(String, Type)>> {
        let Reducer::Aggregate(aggregates) = &self.shuffle.reducer else { return None };
        match self.fields.last()?.ty.item()? {
            Type::Record(fields) if aggregates.gives_several_rows() => Some(fields.to_vec()),
            _ => None,
        }
    }

    /// The fields of the lines. Those of a listed row come after the keys.
    fn drawn_fields(&self) -> Vec<Field> {
        let mut fields = self.fields.clone();
        if let Some(listed) = self.listed_fields() {
            fields.pop();
            // The pairs of `reduce emit` do not keep the key of their group.
            if listed.iter().map(|(name, _)| name).eq(["key", "value"]) {
                fields.iter_mut().for_each(|key| key.role = Role::Hidden);
            }
            fields.extend(listed.into_iter().map(|(name, ty)| Field::new(&name, ty, Role::Visible)));
        }
        fields
    }

    pub fn lines(&self, row: &[Value]) -> Vec<Line> {
        let (Some(_), [keys @ .., list]) = (self.listed_fields(), row) else {
            return vec![line(&self.fields, row)];
        };
        let fields = self.drawn_fields();
        let draw = |record: &Value| {
            let Value::Record(record) = record else { return None };
            let values = record.iter().map(|(_, value)| value);
            Some(line(&fields, &keys.iter().chain(values).cloned().collect::<Row>()))
        };
        list.as_list().unwrap_or_default().iter().filter_map(draw).collect()
    }
}

/// The results of `set … per` are hidden from the later stages, but a reducer's output shows them.
fn output_fields(shuffle: &Shuffle, reader: &Flow) -> Vec<Field> {
    let mut fields = reader.fields.clone();
    if matches!(shuffle.reducer, Reducer::Aggregate(_)) {
        for field in fields
            .iter_mut()
            .filter(|field| matches!(field.role, Role::Hidden | Role::GroupResult | Role::ReducerRows))
        {
            field.role = Role::Visible;
        }
    }
    fields
}

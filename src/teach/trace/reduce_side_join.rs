//! Draws a join that shuffles both sides, as a textbook does: each value has a tag that names its side.

use std::collections::BTreeMap;

use super::drawing::Drawing;
use super::partitioning::Partitioning;
use super::picture::{JobPicture, Line};
use super::recording::Row;
use super::reducers::{Received, draw_reducers};
use super::rows::line;
use crate::data::Value;
use crate::data::sort::Key;
use crate::jobs::{BoundTest, Flow, Join, JoinLayout};
use crate::syntax::tree::{JoinKind, Operator};

impl Drawing<'_> {
    /// The mappers of both sides are drawn already, the left ones first.
    pub(super) fn draw_reduce_side_join(
        &self,
        index: usize,
        join: &Join,
        reader: &Flow,
        job: &mut JobPicture,
    ) {
        let JoinLayout { left_width, key_count, .. } = join.layout;
        let left = self.sent_keys(self.statement.outline.jobs[index].inputs, join.layout);
        let left_mappers = left.len();
        let sent = [left, self.sent_keys(&join.right, join.layout)].concat();

        let flows = self.statement.outline.jobs[index].inputs.iter().chain(&join.right);
        let tasks: Vec<_> = flows.flat_map(|flow| self.recording.tasks(flow)).collect();
        let bounds_of = |pair: &Received| {
            let (_, row) = &tasks[pair.mapper].output[pair.position];
            &row[row.len() - join.layout.tests().count()..]
        };
        let are_in_range = |left: &Received, right: &Received| {
            let bounds = bounds_of(left).iter().zip(bounds_of(right));
            join.layout.tests().zip(bounds).all(|(test, (left, right))| holds(test, left, right))
        };

        let mut groups = BTreeMap::<&[Value], Vec<Received>>::new();
        for (mapper, rows) in sent.iter().enumerate() {
            let side = if mapper < left_mappers { "left" } else { "right" };
            let drawn = &mut job.mappers[mapper];
            for pair in drawn.pairs.iter_mut().chain(drawn.lost.iter_mut().flat_map(|lost| &mut lost.pairs)) {
                pair.value =
                    if pair.value.is_empty() { side.into() } else { format!("({side}, {})", pair.value) };
            }
            for (position, (row, pair)) in rows.iter().zip(&drawn.pairs).enumerate() {
                let received = Received { row: row.clone(), value: pair.value.clone(), mapper, position };
                groups.entry(&row[left_width..]).or_default().push(received);
            }
        }
        let groups: Vec<_> = groups.into_values().collect();
        let keys = Key::ascending(left_width..left_width + key_count);
        let partitioning = Partitioning::new(self.partition_rule(index, false), keys, &sent);
        let output: Vec<_> =
            self.recording.tasks(reader).iter().flat_map(|task| task.input.clone()).collect();
        let (fields, output) = self.as_script_sees(reader, &output);
        let places = draw_reducers(job, &partitioning, &groups, fields);

        // The engine gives the rows in the order of the pairs that they were made from.
        let mut makers = Vec::new();
        for (pairs, places) in groups.iter().zip(&places) {
            let (left, right) = pairs.split_at(pairs.partition_point(|pair| pair.mapper < left_mappers));
            let can_match = join.layout.nulls_match || !pairs[0].row[left_width..].iter().any(Value::is_null);
            for (pair, place) in pairs.iter().zip(places) {
                let is_left = pair.mapper < left_mappers;
                let matches = match is_left {
                    _ if !can_match => 0,
                    true => right.iter().filter(|other| are_in_range(pair, other)).count(),
                    false => left.iter().filter(|other| are_in_range(other, pair)).count(),
                };
                let matches = if join.layout.is_asof { matches.min(1) } else { matches };
                makers.extend(std::iter::repeat_n(
                    (pair, *place),
                    rows_made(join.layout.kind, is_left, matches),
                ));
            }
        }
        makers.sort_by_key(|(pair, _)| (pair.mapper, pair.position));
        for ((pair, place), row) in makers.into_iter().zip(&output) {
            let tags = job.mappers[pair.mapper].pairs[pair.position].tags.clone();
            job.reducers[place.reducer].output.lines.push(Line {
                from: place.group,
                tags,
                ..line(fields, row)
            });
        }
        for reducer in &mut job.reducers {
            reducer.output.lines.sort_by_key(|line| line.from);
        }
    }

    /// For each mapper, the keys that it sent. They are in the columns where a row of the left side has them.
    fn sent_keys(&self, flows: &[Flow], layout: JoinLayout) -> Vec<Vec<Row>> {
        let key = |(_, row): &(usize, Row)| {
            [
                &vec![Value::Null; layout.left_width],
                &row[row.len() - layout.key_and_bound_count()..][..layout.key_count],
            ]
            .concat()
        };
        let tasks = flows.iter().flat_map(|flow| self.recording.tasks(flow));
        tasks.map(|task| task.output.iter().map(key).collect()).collect()
    }
}

fn holds(test: BoundTest, left: &Value, right: &Value) -> bool {
    let order = if test.has_auto { left.compare_as_autos(right) } else { left.cmp(right) };
    match test.operator {
        _ if left.is_null() || right.is_null() => false,
        Operator::Less => order.is_lt(),
        Operator::LessOrEqual => order.is_le(),
        Operator::Greater => order.is_gt(),
        _ => order.is_ge(),
    }
}

/// How many output rows one pair gives, if it matches this many of the other side. A match counts for its left pair.
fn rows_made(kind: JoinKind, is_left: bool, matches: usize) -> usize {
    match (kind, is_left) {
        (JoinKind::Inner | JoinKind::Cross, true) => matches,
        (JoinKind::Left | JoinKind::Full, true) => matches.max(1),
        (JoinKind::Semi, true) => matches.min(1),
        (JoinKind::Anti, true) | (JoinKind::Full, false) => usize::from(matches == 0),
        (_, false) => 0,
    }
}

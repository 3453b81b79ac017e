//! Schedules a join: which side runs first, and whether the right side is broadcast or both are shuffled.

use std::sync::Arc;

use super::{KEEP, Scheduler};
use crate::engine::join::{MAX_FILTERED_KEYS, make_key_filter};
use crate::engine::{
    Blocks, Operator, PhysicalNode, PhysicalStage, ReduceTaskKind, RightSide, Sink, StageInput, rows_in,
};
use crate::error::Result;
use crate::jobs::{Flow, Job, Join, JoinLayout, Shuffle};
use crate::syntax::tree::JoinKind;
use crate::threads::lock;

impl Scheduler<'_> {
    pub(super) fn run_join(&mut self, job: &Job, join: &Join) -> Result<Vec<PhysicalNode>> {
        let layout = join.layout;
        let first_flow = join.right[0].number;
        if let Some(right) =
            self.shared_by_rounds.as_ref().and_then(|shared| shared.right_sides.get(&first_flow)).cloned()
        {
            let left = self.prepare_left_side(&job.inputs, join)?;
            return Ok(vec![PhysicalNode::Operator(Operator::Probe { layout, right }, left)]);
        }
        let (left, right_rows) = self.run_sides(&job.inputs, join)?;
        let right = if join.is_reduce_side {
            None
        } else {
            self.executor.broadcast(self.context, layout, &right_rows)?
        };
        let Some(right) = right else {
            return self.run_reduce_side_join(job, layout, left, right_rows);
        };
        drop(right_rows);
        if let (RightSide::Table(table), JoinKind::Full) = (&right, layout.kind) {
            // A full join knows which right rows matched nothing only when all left rows are done.
            let unmatched = StageInput::Unmatched(table.clone());
            let nodes = vec![PhysicalNode::Operator(Operator::Probe { layout, right }, left)];
            let matched =
                self.run_stage(PhysicalStage { job: self.job_of(&job.inputs), nodes, sink: KEEP })?.blocks;
            return Ok(vec![
                PhysicalNode::Input(StageInput::Blocks(matched)),
                PhysicalNode::Input(unmatched),
            ]);
        }
        if let Some(shared) = &mut self.shared_by_rounds
            && join.passed_keys.filters.is_empty()
            && join.right.iter().all(|flow| shared.is_same_in_each_round(flow))
        {
            shared.right_sides.insert(first_flow, right.clone());
        }
        Ok(vec![PhysicalNode::Operator(Operator::Probe { layout, right }, left)])
    }

    /// Gives the nodes that will make the left rows, and the right rows themselves.
    fn run_sides(&mut self, left: &[Flow], join: &Join) -> Result<(Vec<PhysicalNode>, Blocks)> {
        if join.passed_keys.from_left {
            let left = self.run_first_side(left, join.layout.left_width, join)?;
            let right = self.run(&join.right, KEEP)?.blocks;
            return Ok((vec![PhysicalNode::Input(StageInput::Blocks(left))], right));
        }
        self.right_side_counts.retain(|ranking, _| !join.rankings.contains(ranking));
        let right = self.run_first_side(&join.right, join.layout.right_width, join)?;
        let counts = std::mem::take(&mut *lock(&self.last_ranking_counts));
        self.right_side_counts
            .extend(counts.into_iter().filter(|(ranking, _)| join.rankings.contains(ranking)));
        Ok((self.prepare_left_side(left, join)?, right))
    }

    fn prepare_left_side(&mut self, left: &[Flow], join: &Join) -> Result<Vec<PhysicalNode>> {
        let nodes = self.prepare_flows(left, join.is_reduce_side)?;
        if !join.needs_guard {
            return Ok(nodes);
        }
        // In a stage of its own, the left side fails before there is any output.
        let blocks = self.run_stage(PhysicalStage { job: self.job_of(left), nodes, sink: KEEP })?.blocks;
        Ok(vec![PhysicalNode::Input(StageInput::Blocks(blocks))])
    }

    /// The two bounds of an inequality have one ranking check, but the sides of a join run in different stages.
    /// At the end of a stage, this adds what its checks have seen of a right side.
    pub(super) fn add_right_side_counts(&self) {
        let counts = self.context.statistics.copy_ranking_counts();
        let mut of_right_sides = self.right_side_counts.clone();
        of_right_sides.retain(|ranking, _| counts.contains_key(ranking));
        self.context.statistics.add_ranking_counts(&of_right_sides);
        *lock(&self.last_ranking_counts) = counts;
    }

    /// Runs one side, and makes the filters that the other side will use. Its keys start at the column `width`.
    fn run_first_side(&mut self, flows: &[Flow], width: usize, join: &Join) -> Result<Blocks> {
        let nodes = self.prepare_flows(flows, join.is_reduce_side)?;
        let blocks = self.run_stage(PhysicalStage { job: self.job_of(flows), nodes, sink: KEEP })?.blocks;
        // A join may run again, and must not use the filters of its earlier run.
        for (_, number) in &join.passed_keys.filters {
            self.runtime_values.key_filters.remove(number);
        }
        if join.passed_keys.filters.is_empty() || rows_in(&blocks) > MAX_FILTERED_KEYS {
            return Ok(blocks);
        }
        let job = self.job_of(flows);
        let readable = self.executor.fetch(self.context, job, &blocks)?;
        for &(key, number) in &join.passed_keys.filters {
            let filter = make_key_filter(self.context, job, &readable, width + key, join.layout.nulls_match)?;
            self.runtime_values.key_filters.insert(number, Arc::new(filter));
        }
        Ok(blocks)
    }

    /// The first shuffle brings equal keys together. The second restores the order of the left side.
    fn run_reduce_side_join(
        &self,
        join_job: &Job,
        layout: JoinLayout,
        left: Vec<PhysicalNode>,
        right: Blocks,
    ) -> Result<Vec<PhysicalNode>> {
        let job = self.job_of(&join_job.inputs);
        let right = vec![PhysicalNode::Input(StageInput::Blocks(right))];
        let mut nodes = vec![
            PhysicalNode::Operator(Operator::TagSide { layout, is_right: true }, right),
            PhysicalNode::Operator(Operator::TagSide { layout, is_right: false }, left),
        ];
        if layout.kind == JoinKind::Full {
            nodes.reverse();
        }
        let mut reduces = vec![ReduceTaskKind::Join(layout)];
        if join_job.is_order_observed {
            reduces.push(ReduceTaskKind::RestoreOrder(layout));
        }
        // A broadcast join gives the rows from before a failure in its left side. This must give the same.
        let mut left_failure = None;
        for reduce in reduces {
            let is_map_output = matches!(reduce, ReduceTaskKind::Join(_));
            let stage = PhysicalStage {
                job,
                nodes,
                sink: Sink::Shuffle(Shuffle { is_map_output, ..reduce.shuffle() }),
            };
            let output = if is_map_output && layout.kind != JoinKind::Full {
                self.run_stage_until_failure(stage)?
            } else {
                self.run_stage(stage)?
            };
            left_failure = left_failure.or(output.failure);
            nodes = vec![PhysicalNode::Input(StageInput::Shuffled { job, reduce, buckets: output.buckets })];
        }
        nodes.extend(left_failure.map(|error| PhysicalNode::Input(StageInput::Failure(error))));
        Ok(nodes)
    }
}

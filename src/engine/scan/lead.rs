//! `lead` is `lag` on the rows in reverse order.
//!
//! The next row of a key may be far ahead, or may never come, so no buffer could wait for it. Instead all rows are
//! kept as blocks, which may go to disk. A first scan goes through them backwards.

use super::Scan;
use crate::data::Type;
use crate::engine::Tasks;
use crate::engine::tasks::with_each_batch;
use crate::jobs::{Aggregates, RowStep};
use crate::plan::{Call, CallKind, Field, Role, Step};

impl Scan {
    /// False if the backward pass has done all the work.
    pub fn keeps_states(&self) -> bool {
        let calls = &self.aggregates.calls;
        calls.is_empty() || calls.iter().any(|call| !matches!(call.kind, CallKind::Lead(_)))
    }

    /// If there is a `lead`: the scan that must run on the reversed rows first, and the columns that it needs as its
    /// keys and arguments. It gives the input of this scan, with the result of each `lead` as its argument.
    pub fn take_backward_pass(&mut self) -> Option<(Vec<usize>, Box<Scan>)> {
        let width = self.input_width();
        let keys = self.width..self.width + self.aggregates.key_count;
        let mut copied_columns: Vec<_> = keys.clone().collect();
        let mut output_columns: Vec<_> = (0..width).collect();
        let mut calls = Vec::new();
        let mut argument = keys.end;
        for call in &self.aggregates.calls {
            if let CallKind::Lead(distance) = call.kind {
                copied_columns.push(argument);
                output_columns[argument] = width + calls.len();
                calls.push(Call { kind: CallKind::Lag(distance), ..call.clone() });
            }
            argument += call.arguments.len();
        }
        if calls.is_empty() {
            return None;
        }
        let mut backward = Aggregates { calls, ..self.aggregates.clone() };
        if !self.keeps_states() {
            // Then this scan need not look its keys up.
            output_columns.drain(keys);
            self.aggregates.key_count = 0;
        }
        let field = Field::new("", Type::Auto, Role::Hidden);
        let fields = vec![field.clone(); output_columns.len()];
        let read = |column| field.column_expr(column, backward.results.span);
        let step = Step::Project(output_columns.into_iter().map(read).collect());
        backward.results = RowStep { step, fields, has_try: false, ..backward.results };
        Some((copied_columns, Box::new(Scan::new(self.job, width, backward))))
    }
}

/// The same tasks, with the rows of each batch in reverse order, and with copies of these columns appended.
pub(in crate::engine) fn reverse(copied_columns: Vec<usize>, tasks: Tasks) -> Tasks {
    with_each_batch(tasks, move |_, batch, push| {
        let mut reversed = batch.gather(&(0..batch.row_count as u32).rev().collect::<Vec<_>>());
        for &column in &copied_columns {
            reversed.columns.push(reversed.columns[column].clone());
        }
        push(reversed)
    })
}

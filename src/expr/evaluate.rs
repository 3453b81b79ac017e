//! Evaluates an expression on a batch, one operation at a time. A branch runs only on the rows that take it.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;

use super::columns::{
    in_every_row, interleave, one_value, replace_rows, row_by_row, to_flags, with_owner_rows,
};
use super::{
    Expr, Operation, OrderCheck, RankingCounts, arithmetic, compare, convert, failures, indexing, join_key,
    lambdas, order_check, part,
};
use crate::data::{Batch, Column, Fault, Faults, Lists, Slice, Value};
use crate::error::{Error, Result};
use crate::functions::tokens::tokenize;

/// The aggregates that failed, by column and row. Such a failure is an error only if an expression reads it.
pub type FailedAggregates = HashMap<(usize, usize), Fault>;

/// The rows that an expression is being evaluated on.
pub(super) struct Frame<'a> {
    batch: &'a Batch,
    failed_aggregates: Option<&'a FailedAggregates>,
    /// Counts how the ranked cells are written. Outside a task it is `None`, and each row is checked alone.
    ranking_counts: Option<&'a RefCell<RankingCounts>>,
    /// For each row of the frame, its row in the batch. It is `None` if the frame has all rows of the batch.
    selection: Option<Vec<u32>>,
    pub variables: Vec<Column>,
    pub rows: usize,
}

impl<'a> Frame<'a> {
    fn new(batch: &'a Batch) -> Self {
        Self {
            batch,
            failed_aggregates: None,
            ranking_counts: None,
            selection: None,
            variables: Vec::new(),
            rows: batch.row_count,
        }
    }

    fn batch_row(&self, row: usize) -> usize {
        self.selection.as_ref().map_or(row, |selection| selection[row] as usize)
    }

    /// Evaluates `expr` on some rows of this frame, with more variables in scope. A row may be given twice.
    pub fn evaluate_on(
        &self,
        expr: &Expr,
        rows: &[u32],
        variables: &[Column],
        faults: &mut Faults,
    ) -> Column {
        let outer = self.variables.iter().map(|variable| variable.gather(rows));
        let frame = Frame {
            selection: Some(rows.iter().map(|&row| self.batch_row(row as usize) as u32).collect()),
            variables: outer.chain(variables.iter().cloned()).collect(),
            rows: rows.len(),
            ..*self
        };
        with_owner_rows(rows, faults, |faults| frame.evaluate(expr, faults))
    }

    pub fn evaluate(&self, expr: &Expr, faults: &mut Faults) -> Column {
        if self.rows == 0 {
            return Column::NULL;
        }
        let first_new = faults.len();
        let column = self.compute(expr, faults);
        if faults.len() > first_new {
            self.locate(expr, &mut faults[first_new..]);
        }
        column
    }

    /// Adds to new faults where they happened, in the script and in the data.
    #[cold]
    fn locate(&self, expr: &Expr, faults: &mut [Fault]) {
        let origins = expr.origin().map(|origin| &self.batch.columns[origin]);
        let field = match (&expr.operation, expr.operands.first().map(|operand| &operand.operation)) {
            (Operation::Convert | Operation::Call(_), Some(Operation::Field { name, .. })) => Some(name),
            _ => None,
        };
        for fault in faults {
            if fault.error.span.is_none() {
                let error = fault.error.clone().at(expr.span);
                fault.error =
                    if let Some(name) = field { error.within(format_args!("field `{name}`")) } else { error };
            }
            fault.origin = fault.origin.or_else(|| origins?.value(self.batch_row(fault.row)).as_whole());
        }
    }

    fn compute(&self, expr: &Expr, faults: &mut Faults) -> Column {
        let operands = &expr.operands;
        match &expr.operation {
            Operation::Constant(value) => Column::Constant(value.clone()),
            Operation::Field { index, .. } => self.field(*index, faults),
            Operation::Variable { level, .. } => self.variables[*level].clone(),
            Operation::RuntimeValue(runtime_value) => {
                in_every_row(runtime_value.value.clone(), self.rows, faults)
            }
            Operation::And => self.and_or(operands, true, faults),
            Operation::Or => self.and_or(operands, false, faults),
            Operation::If => self.branch(operands, faults),
            Operation::Coalesce => {
                let first = self.evaluate(&operands[0], faults);
                let nulls: Vec<_> =
                    (0..self.rows as u32).filter(|&row| first.is_null(row as usize)).collect();
                let others = self.evaluate_on(&operands[1], &nulls, &[], faults);
                replace_rows(first, self.rows, nulls, others)
            }
            Operation::Try => {
                let mut caught = Faults::new();
                let column = self.evaluate(&operands[0], &mut caught);
                let failed_rows = caught.iter().map(|fault| fault.row as u32).collect();
                replace_rows(column, self.rows, failed_rows, Column::NULL)
            }
            Operation::Failure => {
                let mut caught = Faults::new();
                self.evaluate(&operands[0], &mut caught);
                failures::record(&caught, self.rows)
            }
            Operation::Raise => failures::raise(&self.evaluate(&operands[0], faults), self.rows, faults),
            Operation::CheckOrder(check) => self.check_order(check, operands, faults),
            Operation::Lambda(lambda, _) => lambdas::apply(*lambda, expr, self, faults),
            _ => {
                let columns: Vec<_> = operands.iter().map(|operand| self.evaluate(operand, faults)).collect();
                if self.rows == 1 || !columns.iter().all(|column| matches!(column, Column::Constant(_))) {
                    return apply(expr, &columns, self.rows, faults);
                }
                // All operands are constants, so the result is the same in every row and one row is enough.
                in_every_row(one_value(|failed| apply(expr, &columns, 1, failed)), self.rows, faults)
            }
        }
    }

    fn check_order(&self, check: &OrderCheck, operands: &[Expr], faults: &mut Faults) -> Column {
        let mut columns: Vec<_> = operands.iter().map(|operand| self.evaluate(operand, faults)).collect();
        let last = operands.len() - 1;
        match (check, self.ranking_counts) {
            (OrderCheck::Column(ranking), Some(ranking_counts)) => {
                let origins =
                    operands[last].origin().map_or(Column::NULL, |origin| self.field(origin, faults));
                let mut ranking_counts = ranking_counts.borrow_mut();
                let counts = ranking_counts.entry(ranking.clone()).or_default();
                order_check::count(counts, &operands[last], &columns[last], self.rows, &origins);
            }
            (OrderCheck::Constant, _) => {
                order_check::check_against_constant(operands, &columns[0], self.rows, faults)
            }
            _ => order_check::check_each_row(operands, &columns, self.rows, faults),
        }
        columns.swap_remove(0)
    }

    fn field(&self, index: usize, faults: &mut Faults) -> Column {
        if let Some(failed_aggregates) = self.failed_aggregates {
            for row in 0..self.rows {
                let fault = failed_aggregates.get(&(index, self.batch_row(row)));
                faults.extend(fault.map(|fault| Fault { row, ..fault.clone() }));
            }
        }
        let column = &self.batch.columns[index];
        self.selection.as_ref().map_or_else(|| column.clone(), |selection| column.gather(selection))
    }

    /// Evaluates `and` or `or`. The right side runs only on the rows where the left side equals `undecided`.
    fn and_or(&self, operands: &[Expr], undecided: bool, faults: &mut Faults) -> Column {
        let mut flags = Arc::unwrap_or_clone(to_flags(&self.evaluate(&operands[0], faults), self.rows));
        let undecided_rows: Vec<_> =
            (0..self.rows as u32).filter(|&row| flags[row as usize] == undecided).collect();
        let right =
            to_flags(&self.evaluate_on(&operands[1], &undecided_rows, &[], faults), undecided_rows.len());
        for (&row, &flag) in undecided_rows.iter().zip(right.iter()) {
            flags[row as usize] = flag;
        }
        Column::Bool(Arc::new(flags))
    }

    /// Evaluates `if`. Each condition runs only on the rows for which all earlier conditions were false.
    fn branch(&self, operands: &[Expr], faults: &mut Faults) -> Column {
        let mut remaining: Vec<u32> = (0..self.rows as u32).collect();
        let mut branches = Vec::new();
        for arm in operands.chunks(2) {
            let mut taken = std::mem::take(&mut remaining);
            if let [condition, _] = arm {
                let flags = to_flags(&self.evaluate_on(condition, &taken, &[], faults), taken.len());
                let mut flags = flags.iter();
                remaining = taken.extract_if(.., |_| flags.next() != Some(&true)).collect();
            }
            if !taken.is_empty() {
                let column = self.evaluate_on(&arm[arm.len() - 1], &taken, &[], faults);
                branches.push((taken, column));
            }
        }
        if let [(_, only)] = &branches[..] { only.clone() } else { interleave(&branches, self.rows) }
    }
}

/// The operations that evaluate all their operands, on all rows.
fn apply(expr: &Expr, columns: &[Column], rows: usize, faults: &mut Faults) -> Column {
    match &expr.operation {
        Operation::Arithmetic(operator) => arithmetic::apply(*operator, expr, columns, rows, faults),
        Operation::Compare(operator) => compare::apply(*operator, expr, columns, rows),
        Operation::JoinKey => join_key::apply(&columns[0], rows),
        Operation::In(members) => members.contains(&columns[0], &columns[1], rows),
        Operation::Matches => compare::search(&columns[0], &columns[1], rows),
        Operation::Not => {
            Column::Bool(Arc::new(to_flags(&columns[0], rows).iter().map(|flag| !flag).collect()))
        }
        Operation::NoArm => row_by_row(rows, faults, |row| {
            let value = columns[0].value(row);
            let shown = if value.is_null() { "null".into() } else { value.quoted() };
            Err(Error::new(format!("no arm of this `match` fits {shown}"))
                .with_help("add a last arm for all other values: `_ => …`"))
        }),
        Operation::List => {
            let width = columns.len();
            let item_column = |(item, column): (usize, &Column)| {
                ((0..rows).map(|row| (row * width + item) as u32).collect(), column.clone())
            };
            let items =
                interleave(&columns.iter().enumerate().map(item_column).collect::<Vec<_>>(), rows * width);
            Lists { slices: (0..rows).map(|row| Slice::new(row * width, (row + 1) * width)).collect(), items }
                .into()
        }
        Operation::Record(names) => row_by_row(rows, faults, |row| {
            Ok(Value::Record(
                names.iter().cloned().zip(columns.iter().map(|column| column.value(row))).collect(),
            ))
        }),
        Operation::Index => indexing::index(&columns[0], &columns[1], rows, faults),
        Operation::Slice => indexing::slice(columns, rows, faults),
        Operation::Range => indexing::ranges(columns, rows, faults),
        Operation::Convert => convert::apply(&columns[0], &expr.operands[0].ty, &expr.ty, rows, faults),
        Operation::Call(function) => function.call(columns, rows, faults),
        Operation::Summarize(aggregate) => lambdas::summarize(aggregate, expr, columns, rows, faults),
        Operation::Tokenize(separator) => tokenize(&columns[0], rows, separator, false).into(),
        Operation::Part { parts, value_is_part } => {
            part::part_of_each_row(&columns[0], *parts, *value_is_part, rows, faults)
        }
        _ => row_by_row(rows, faults, |_| Err(Error::internal(format!("{expr} cannot be evaluated here")))),
    }
}

impl Expr {
    /// Computes the value for each row. A row that fails is added to `faults`.
    pub fn evaluate(&self, batch: &Batch, faults: &mut Faults) -> Column {
        Frame::new(batch).evaluate(self, faults)
    }

    /// Like [`Expr::evaluate`], but in a task. The task's counts are later added to those of the other tasks.
    pub fn evaluate_in_task(
        &self,
        batch: &Batch,
        ranking_counts: &RefCell<RankingCounts>,
        faults: &mut Faults,
    ) -> Column {
        self.evaluate_results(batch, &FailedAggregates::new(), ranking_counts, faults)
    }

    /// Like [`Expr::evaluate_in_task`], but the columns are the results of aggregates, of which some failed.
    pub fn evaluate_results(
        &self,
        batch: &Batch,
        failed_aggregates: &FailedAggregates,
        ranking_counts: &RefCell<RankingCounts>,
        faults: &mut Faults,
    ) -> Column {
        let failed_aggregates = if failed_aggregates.is_empty() { None } else { Some(failed_aggregates) };
        Frame { failed_aggregates, ranking_counts: Some(ranking_counts), ..Frame::new(batch) }
            .evaluate(self, faults)
    }

    /// The value of an expression that reads no field.
    pub fn value(&self) -> Result<Value> {
        self.value_with(&[])
    }

    /// The value of a lambda's body that reads no field.
    pub fn value_with(&self, variables: &[Value]) -> Result<Value> {
        let batch = Batch::new(Vec::new(), 1);
        let variables = variables.iter().cloned().map(Column::Constant).collect();
        one_value(|faults| Frame { variables, ..Frame::new(&batch) }.evaluate(self, faults))
    }
}

//! Walks an expression once per batch. A branch runs only on the rows that take it.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{
    Censuses, Expr, Operation, OrderCheck, arithmetic, compare, convert, failures, indexing, join_key,
    lambdas, order_check, part,
};
use crate::data::{Batch, Column, ColumnBuilder, Fault, Faults, Lists, Slice, Value};
use crate::error::{Error, Result, quote};
use crate::functions::cutting::cut;

/// Aggregates that failed, by column and row. Each counts only if an expression reads it.
pub type Deferred = HashMap<(usize, usize), Fault>;

/// The rows that an expression is being evaluated on.
pub(super) struct Frame<'a> {
    batch: &'a Batch,
    deferred: Option<&'a Deferred>,
    /// Where the cells that are ranked are counted. Outside a run there is none, and each row is judged alone.
    censuses: Option<&'a RefCell<Censuses>>,
    /// The batch's row for each of ours, unless they are the same.
    selection: Option<Vec<u32>>,
    pub variables: Vec<Column>,
    pub rows: usize,
}

impl<'a> Frame<'a> {
    fn new(batch: &'a Batch) -> Self {
        Self {
            batch,
            deferred: None,
            censuses: None,
            selection: None,
            variables: Vec::new(),
            rows: batch.rows,
        }
    }

    fn batch_row(&self, row: usize) -> usize {
        self.selection.as_ref().map_or(row, |selection| selection[row] as usize)
    }

    /// Evaluates on some of these rows, which may repeat, with more variables in scope.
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
        blaming(rows, faults, |faults| frame.evaluate(expr, faults))
    }

    pub fn evaluate(&self, expr: &Expr, faults: &mut Faults) -> Column {
        if self.rows == 0 {
            return Column::NULL;
        }
        let known = faults.len();
        let column = self.compute(expr, faults);
        if faults.len() > known {
            self.describe(expr, &mut faults[known..]);
        }
        column
    }

    /// Gives new faults their place in the script and in the data.
    #[cold]
    fn describe(&self, expr: &Expr, faults: &mut [Fault]) {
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
            Operation::Slot(slot) => self.everywhere(slot.value.clone(), faults),
            Operation::And => self.logic(operands, true, faults),
            Operation::Or => self.logic(operands, false, faults),
            Operation::If => self.branch(operands, faults),
            Operation::Coalesce => {
                let first = self.evaluate(&operands[0], faults);
                let nulls: Vec<_> =
                    (0..self.rows as u32).filter(|&row| first.is_null(row as usize)).collect();
                let others = self.evaluate_on(&operands[1], &nulls, &[], faults);
                self.patched(first, nulls, others)
            }
            Operation::Try => {
                let mut caught = Faults::new();
                let column = self.evaluate(&operands[0], &mut caught);
                self.patched(column, caught.iter().map(|fault| fault.row as u32).collect(), Column::NULL)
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
                // Constants give the same in every row, so one row is enough.
                self.everywhere(one_value(|failed| apply(expr, &columns, 1, failed)), faults)
            }
        }
    }

    fn check_order(&self, check: &OrderCheck, operands: &[Expr], faults: &mut Faults) -> Column {
        let mut columns: Vec<_> = operands.iter().map(|operand| self.evaluate(operand, faults)).collect();
        let last = operands.len() - 1;
        match (check, self.censuses) {
            (OrderCheck::Column(ranking), Some(censuses)) => {
                let origins =
                    operands[last].origin().map_or(Column::NULL, |origin| self.field(origin, faults));
                let mut censuses = censuses.borrow_mut();
                let census = censuses.entry(ranking.clone()).or_default();
                order_check::count(census, &operands[last], &columns[last], self.rows, &origins);
            }
            (OrderCheck::Constant, _) => {
                order_check::judge_against_constant(operands, &columns[0], self.rows, faults)
            }
            _ => order_check::judge_rows(operands, &columns, self.rows, faults),
        }
        columns.swap_remove(0)
    }

    fn field(&self, index: usize, faults: &mut Faults) -> Column {
        if let Some(deferred) = self.deferred {
            for row in 0..self.rows {
                let fault = deferred.get(&(index, self.batch_row(row)));
                faults.extend(fault.map(|fault| Fault {
                    row,
                    error: fault.error.clone(),
                    origin: fault.origin,
                }));
            }
        }
        let column = &self.batch.columns[index];
        self.selection.as_ref().map_or_else(|| column.clone(), |selection| column.gather(selection))
    }

    /// The same value, or the same fault, in every row.
    fn everywhere(&self, outcome: Result<Value>, faults: &mut Faults) -> Column {
        Column::Constant(outcome.unwrap_or_else(|error| {
            faults.extend((0..self.rows).map(|row| Fault::new(row, error.clone())));
            Value::Null
        }))
    }

    /// `and` and `or`: the right side decides the rows whose left side is `undecided`.
    fn logic(&self, operands: &[Expr], undecided: bool, faults: &mut Faults) -> Column {
        let mut flags = Arc::unwrap_or_clone(truths(&self.evaluate(&operands[0], faults), self.rows));
        let open: Vec<_> = (0..self.rows as u32).filter(|&row| flags[row as usize] == undecided).collect();
        let right = truths(&self.evaluate_on(&operands[1], &open, &[], faults), open.len());
        open.iter().zip(right.iter()).for_each(|(&row, &flag)| flags[row as usize] = flag);
        Column::Bool(Arc::new(flags))
    }

    /// `if`: each condition sees only the rows that the ones before it have left.
    fn branch(&self, operands: &[Expr], faults: &mut Faults) -> Column {
        let mut left: Vec<u32> = (0..self.rows as u32).collect();
        let mut shares = Vec::new();
        for arm in operands.chunks(2) {
            let mut taken = std::mem::take(&mut left);
            if let [condition, _] = arm {
                let flags = truths(&self.evaluate_on(condition, &taken, &[], faults), taken.len());
                let mut flags = flags.iter();
                left = taken.extract_if(.., |_| flags.next() != Some(&true)).collect();
            }
            if !taken.is_empty() {
                let column = self.evaluate_on(&arm[arm.len() - 1], &taken, &[], faults);
                shares.push((taken, column));
            }
        }
        if shares.len() == 1 { shares.remove(0).1 } else { interleave(&shares, self.rows) }
    }

    /// The column, with some of its rows replaced.
    fn patched(&self, column: Column, rows: Vec<u32>, replacement: Column) -> Column {
        if rows.is_empty() {
            return column;
        }
        interleave(&[((0..self.rows as u32).collect(), column), (rows, replacement)], self.rows)
    }
}

/// Puts each share's values at its rows. Where shares overlap, the later one wins.
pub(super) fn interleave(shares: &[(Vec<u32>, Column)], rows: usize) -> Column {
    let mut builder = ColumnBuilder::default();
    let mut order = vec![0; rows];
    for (targets, column) in shares {
        targets
            .iter()
            .zip(builder.rows() as u32..)
            .for_each(|(&target, source)| order[target as usize] = source);
        builder.extend(column, 0..targets.len());
    }
    builder.finish().gather(&order)
}

/// A condition's rows. Null counts as false.
pub fn truths(column: &Column, rows: usize) -> Arc<Vec<bool>> {
    match column {
        Column::Bool(flags) => flags.clone(),
        _ => Arc::new((0..rows).map(|row| matches!(column.value(row), Value::Bool(true))).collect()),
    }
}

/// Runs code over rows that stand for others, and charges each of its faults to the row that `owners` names.
pub(super) fn blaming(
    owners: &[u32],
    faults: &mut Faults,
    run: impl FnOnce(&mut Faults) -> Column,
) -> Column {
    let known = faults.len();
    let column = run(faults);
    for fault in &mut faults[known..] {
        fault.row = owners[fault.row] as usize;
    }
    column
}

/// Runs code that makes a column of one row, and gives its value or its first fault.
pub(super) fn one_value(run: impl FnOnce(&mut Faults) -> Column) -> Result<Value> {
    let mut faults = Faults::new();
    let column = run(&mut faults);
    match faults.into_iter().next() {
        Some(fault) => Err(fault.error),
        None => Ok(column.value(0)),
    }
}

/// The slow, general way to compute a column.
pub(super) fn row_by_row(
    rows: usize,
    faults: &mut Faults,
    mut compute: impl FnMut(usize) -> Result<Value>,
) -> Column {
    Column::from_values((0..rows).map(|row| {
        compute(row).unwrap_or_else(|error| {
            faults.push(Fault::new(row, error));
            Value::Null
        })
    }))
}

/// The operations that evaluate all their operands, on all rows.
fn apply(expr: &Expr, columns: &[Column], rows: usize, faults: &mut Faults) -> Column {
    match &expr.operation {
        Operation::Arithmetic(operator) => arithmetic::apply(*operator, expr, columns, rows, faults),
        Operation::Compare(operator) => compare::apply(*operator, expr, columns, rows),
        Operation::JoinKey => join_key::apply(&columns[0], rows),
        Operation::In(members) => members.contain(&columns[0], &columns[1], rows),
        Operation::Matches => compare::search(&columns[0], &columns[1], rows),
        Operation::Not => {
            Column::Bool(Arc::new(truths(&columns[0], rows).iter().map(|flag| !flag).collect()))
        }
        Operation::NoArm => row_by_row(rows, faults, |row| {
            let value = columns[0].value(row);
            let shown = if value.is_null() { "null".into() } else { quote(&value.to_string()) };
            Err(Error::new(format!("no arm of this `match` fits {shown}"))
                .with_help("add a last arm for all other values: `_ => …`"))
        }),
        Operation::List => {
            let width = columns.len();
            let share = |(item, column): (usize, &Column)| {
                ((0..rows).map(|row| (row * width + item) as u32).collect(), column.clone())
            };
            let items = interleave(&columns.iter().enumerate().map(share).collect::<Vec<_>>(), rows * width);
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
        Operation::Call(function) => (function.kernel)(columns, rows, faults),
        Operation::Summarize(aggregate) => lambdas::summarize(aggregate, expr, columns, rows, faults),
        Operation::Cut(separator) => cut(&columns[0], rows, separator, false).into(),
        Operation::Part { parts, checked } => part::label(&columns[0], *parts, *checked, rows, faults),
        _ => unreachable!("`Frame::compute` has the other operations"),
    }
}

impl Expr {
    /// The value for each row. A row that fails is noted in `faults`.
    pub fn evaluate(&self, batch: &Batch, faults: &mut Faults) -> Column {
        Frame::new(batch).evaluate(self, faults)
    }

    /// As [`Expr::evaluate`], in a task of a run, which adds the `censuses` to those of the other tasks.
    pub fn evaluate_in_task(
        &self,
        batch: &Batch,
        censuses: &RefCell<Censuses>,
        faults: &mut Faults,
    ) -> Column {
        self.evaluate_results(batch, &Deferred::new(), censuses, faults)
    }

    /// As [`Expr::evaluate_in_task`], over the results of aggregates.
    pub fn evaluate_results(
        &self,
        batch: &Batch,
        deferred: &Deferred,
        censuses: &RefCell<Censuses>,
        faults: &mut Faults,
    ) -> Column {
        let deferred = if deferred.is_empty() { None } else { Some(deferred) };
        Frame { deferred, censuses: Some(censuses), ..Frame::new(batch) }.evaluate(self, faults)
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

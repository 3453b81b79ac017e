//! The states of a scan: one for each key and call.

use super::lag::Lag;
use super::moving::Moving;
use super::rank::Ranks;
use super::{Scan, lists_frame, lists_values};
use crate::data::keys::{ABSENT, KeyTable};
use crate::data::{Batch, BatchBuilder, Column, Fault, Faults, Size, Type, Value};
use crate::engine::Context;
use crate::engine::aggregation::key_text;
use crate::error::{Kind, Result, Stop};
use crate::expr::{Expr, FailedAggregates, convert_value};
use crate::functions::{Accumulator, AggregateProperty, COUNT, COUNT_DISTINCT};
use crate::plan::{Call, CallKind};

/// What an item of a running list takes while the list is made.
const BYTES_PER_ITEM: usize = 64;

/// Some rows after a scan.
pub(super) struct Scanned {
    /// The rows' own columns, and then the result of each call.
    pub batch: Batch,
    pub failed: FailedAggregates,
    /// The position of the first row in the batch that was added.
    pub first_row: usize,
    /// About how much the results take, without the lists of values.
    pub bytes: usize,
}

pub(super) struct States {
    table: KeyTable,
    /// The key of each group.
    keys: BatchBuilder,
    calls: Vec<CallStates>,
    /// The largest value that a state may still hold. A result may repeat it in every later row.
    largest_value: usize,
}

/// The state of one call, for each group.
enum CallStates {
    Aggregate(Box<dyn Accumulator>),
    Lag(Box<Lag>),
    Fill(Box<Lag>),
    Rank(Box<Ranks>),
    Moving(Box<Moving>),
    Fold(Box<Folds>),
}

/// How many columns [`States::save`] gives for a call.
pub(super) fn saved_width(call: &Call) -> usize {
    match call.kind {
        CallKind::Rank { .. } => 2 + call.arguments.len(),
        CallKind::Moving(..) => 1 + call.arguments.len(),
        _ => 1,
    }
}

struct Folds {
    step: Expr,
    states: Vec<Option<Value>>,
    value_bytes: usize,
    largest_state: usize,
}

impl States {
    pub fn new(scan: &Scan, table: KeyTable) -> Self {
        let states = |(call, &is_length_only): (&Call, &bool)| match &call.kind {
            _ if is_length_only && call.has(AggregateProperty::ListsEveryRow) => {
                CallStates::Aggregate((COUNT.start)(&[]))
            }
            _ if is_length_only => CallStates::Aggregate((COUNT_DISTINCT.start)(&call.argument_types())),
            CallKind::Aggregate(aggregate) => {
                CallStates::Aggregate((aggregate.start)(&call.argument_types()))
            }
            CallKind::CombinedFold(_) | CallKind::Selection { .. } => {
                unreachable!("only a reducer has derived calls")
            }
            CallKind::Lag(distance) => CallStates::Lag(Box::new(Lag::new(*distance))),
            // The backward pass has put the result in the place of the argument.
            CallKind::Lead(_) => CallStates::Lag(Box::new(Lag::new(0))),
            CallKind::Fill => CallStates::Fill(Box::new(Lag::new(1))),
            CallKind::Rank { is_dense } => {
                CallStates::Rank(Box::new(Ranks::new(*is_dense, call.argument_types())))
            }
            CallKind::Moving(aggregate, rows) => {
                CallStates::Moving(Box::new(Moving::new(aggregate, &call.argument_types(), *rows)))
            }
            CallKind::Fold(step) => CallStates::Fold(Box::new(Folds {
                step: step.clone(),
                states: Vec::new(),
                value_bytes: 0,
                largest_state: 0,
            })),
        };
        let calls = scan.aggregates.calls.iter().zip(&scan.is_length_only).map(states).collect();
        Self { table, keys: BatchBuilder::default(), calls, largest_value: 0 }
    }

    pub fn group_count(&self) -> usize {
        self.table.group_count()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.keys.bytes() + self.calls.iter().map(CallStates::bytes).sum::<usize>()
    }

    /// For states that cannot be divided by key any further. The last row of the batch has the largest.
    pub fn make_room(&self, context: &Context, scan: &Scan, batch: &Batch) -> Result<()> {
        let describe = || match scan.aggregates.key_count {
            0 => "the state of `scan` for the rows so far".into(),
            keys => {
                let key = Batch::new(scan.keys_of(batch).to_vec(), batch.row_count);
                format!("the state of `scan` for the key {}", key_text(&key, keys, batch.row_count - 1))
            }
        };
        context.memory().make_room(2 * self.bytes(), describe).map_err(|error| {
            let help = "allow more with `--memory`, or divide the rows among more keys with `per`";
            error.at(scan.aggregates.results.span).with_help(help)
        })
    }

    /// How many of the first rows have keys that the states know.
    pub fn known_rows(&self, scan: &Scan, batch: &Batch) -> usize {
        let groups = self.table.find(scan.keys_of(batch), batch.row_count);
        groups.iter().take_while(|&&group| group != ABSENT).count()
    }

    fn find_or_add(&mut self, scan: &Scan, batch: &Batch) -> Vec<u32> {
        let lookup = self.table.find_or_add(scan.keys_of(batch), batch.row_count);
        self.keys.extend(scan.keys_of(batch), lookup.rows_with_new_keys.iter().map(|&row| row as usize));
        let count = self.table.group_count();
        for states in &mut self.calls {
            match states {
                CallStates::Aggregate(accumulator) => accumulator.grow(count),
                CallStates::Lag(lag) | CallStates::Fill(lag) => lag.grow(count),
                CallStates::Rank(ranks) => ranks.grow(count),
                CallStates::Moving(moving) => moving.grow(count),
                CallStates::Fold(folds) => folds.states.resize(count, None),
            }
        }
        lookup.group_of_row
    }

    /// Adds the rows to their groups, and passes them on with their results. If the results are large, that
    /// happens a few rows at a time.
    pub fn add(
        &mut self,
        context: &Context,
        scan: &Scan,
        batch: &Batch,
        pass_on: &mut dyn FnMut(Scanned) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let groups = self.find_or_add(scan, batch);
        let argument_bytes = repeatable_bytes(scan, batch);
        let mut first_row = 0;
        while first_row < batch.row_count {
            context.check_cancelled()?;
            let later_bytes = argument_bytes.get(first_row..).unwrap_or_default();
            let end = first_row
                + self.rows_within(context.memory().batch_size, scan, &groups[first_row..], later_bytes);
            let rows = batch.slice(first_row..end);
            let (batch, failed) = self.add_rows(context, scan, &rows, &groups[first_row..end])?;
            let calls =
                || scan.aggregates.calls.iter().zip(&self.calls).filter(|(call, _)| may_repeat_values(call));
            let largest_state = |states: &CallStates| {
                if let CallStates::Fold(folds) = states { folds.largest_state } else { 0 }
            };
            let bytes = rows.row_count
                * (self.largest_value + calls().map(|(_, states)| largest_state(states)).sum::<usize>());
            self.largest_value = self.largest_value.min(calls().map(|(_, states)| states.bytes()).sum());
            pass_on(Scanned { batch, failed, first_row, bytes })?;
            first_row = end;
        }
        Ok(())
    }

    /// How many of the rows may be added at once, so that their results take about `max_bytes`.
    fn rows_within(
        &mut self,
        max_bytes: usize,
        scan: &Scan,
        groups: &[u32],
        argument_bytes: &[usize],
    ) -> usize {
        /// A state that grows in each row can outgrow the estimate, so few rows are added before it is checked.
        const MAX_ROWS_OF_GROWING_FOLD: usize = 256;
        let largest_value = argument_bytes.iter().copied().fold(self.largest_value, usize::max);
        let rows_of_call = |(call, states): (&Call, &CallStates)| match states {
            CallStates::Aggregate(accumulator) => {
                accumulator.running_rows_within(groups, max_bytes / BYTES_PER_ITEM)
            }
            CallStates::Fold(folds) if may_repeat_values(call) => {
                (max_bytes / (folds.largest_state + 1)).min(MAX_ROWS_OF_GROWING_FOLD)
            }
            CallStates::Moving(moving) if lists_frame(call) => {
                moving.rows_within(groups, max_bytes / (BYTES_PER_ITEM + largest_value))
            }
            _ => groups.len(),
        };
        let rows = scan
            .aggregates
            .calls
            .iter()
            .zip(&self.calls)
            .map(rows_of_call)
            .fold(groups.len(), usize::min)
            .max(1);
        if rows == groups.len() && rows.saturating_mul(largest_value) <= max_bytes {
            self.largest_value = largest_value;
            return rows;
        }
        for (row, &bytes) in argument_bytes.iter().take(rows).enumerate() {
            if row > 0 && (row + 1).saturating_mul(self.largest_value.max(bytes)) > max_bytes {
                return row;
            }
            self.largest_value = self.largest_value.max(bytes);
        }
        rows
    }

    fn add_rows(
        &mut self,
        context: &Context,
        scan: &Scan,
        batch: &Batch,
        groups: &[u32],
    ) -> Result<(Batch, FailedAggregates)> {
        let mut scanned = Batch::new(batch.columns[..scan.width].to_vec(), batch.row_count);
        let mut failed = FailedAggregates::new();
        let calls = scan.arguments_of(batch).zip(&scan.is_length_only);
        for (((call, arguments), &is_length_only), states) in calls.zip(&mut self.calls) {
            // The length of the list of all rows counts the nulls too.
            let arguments =
                if is_length_only && call.has(AggregateProperty::ListsEveryRow) { &[] } else { arguments };
            let mut faults = Faults::new();
            let results = match states {
                CallStates::Aggregate(accumulator) => accumulator.add_running(groups, arguments, &mut faults),
                CallStates::Lag(lag) => lag.add(groups, &arguments[0]),
                CallStates::Fill(lag) => lag.fill(groups, &arguments[0]),
                CallStates::Rank(ranks) => ranks.add(groups, arguments),
                CallStates::Moving(moving) => moving.add(groups, arguments, &mut faults),
                CallStates::Fold(folds) => folds.add(context, call, groups, arguments, &mut faults)?,
            };
            failed.extend(faults.into_iter().map(|fault| ((scanned.columns.len(), fault.row), fault)));
            scanned.columns.push(results);
        }
        Ok((scanned, failed))
    }

    /// A row for each group, with its key and the state of each call.
    pub fn save(mut self) -> Batch {
        drop(self.table);
        let mut saved = self.keys.finish();
        saved.columns.extend(self.calls.into_iter().flat_map(|states| match states {
            CallStates::Aggregate(mut accumulator) => vec![accumulator.save()],
            CallStates::Lag(lag) | CallStates::Fill(lag) => vec![lag.save()],
            CallStates::Rank(ranks) => ranks.save(),
            CallStates::Moving(moving) => moving.save(),
            // The list tells a state that is null from no state.
            CallStates::Fold(folds) => vec![Column::from_values(folds.states.into_iter().map(Value::list))],
        }));
        saved
    }

    /// Starts a group for each row, with the `saved` state of each call.
    pub fn restore(&mut self, scan: &Scan, rows: &Batch, mut saved: &[Column]) {
        let groups = self.find_or_add(scan, rows);
        self.largest_value = self
            .largest_value
            .max(Size::of(saved, rows.row_count, usize::MAX).bytes() / rows.row_count.max(1));
        for (states, call) in self.calls.iter_mut().zip(&scan.aggregates.calls) {
            let own;
            (own, saved) = saved.split_at(saved_width(call));
            match states {
                CallStates::Aggregate(accumulator) => accumulator.restore_running(&groups, &own[0]),
                CallStates::Lag(lag) | CallStates::Fill(lag) => lag.restore(&groups, &own[0]),
                CallStates::Rank(ranks) => ranks.restore(&groups, own),
                CallStates::Moving(moving) => moving.restore(&groups, own),
                CallStates::Fold(folds) => {
                    for (row, &group) in groups.iter().enumerate() {
                        if let Some([state]) = own[0].value(row).as_list() {
                            folds.set(group, state.clone());
                        }
                    }
                }
            }
        }
    }
}

impl CallStates {
    fn bytes(&self) -> usize {
        match self {
            Self::Aggregate(accumulator) => accumulator.bytes(),
            Self::Lag(lag) | Self::Fill(lag) => lag.bytes(),
            Self::Rank(ranks) => ranks.bytes(),
            Self::Moving(moving) => moving.bytes(),
            Self::Fold(folds) => size_of_val(&folds.states[..]) + folds.value_bytes,
        }
    }
}

/// Whether the results of many rows may each be a copy of one large value. Lists of values share their items.
fn may_repeat_values(call: &Call) -> bool {
    may_be_large(&call.ty) && !lists_values(call)
}

/// For each row, the size of the arguments that later results may repeat. It is empty if there are none.
fn repeatable_bytes(scan: &Scan, batch: &Batch) -> Vec<usize> {
    let mut sizes = Vec::new();
    for column in
        scan.arguments_of(batch).filter(|(call, _)| may_repeat_values(call)).flat_map(|(_, columns)| columns)
    {
        sizes.resize(batch.row_count, 0);
        if let Column::Text(texts) = column {
            sizes.iter_mut().zip(&texts.slices).for_each(|(size, slice)| *size += slice.length as usize);
            continue;
        }
        for (row, size) in sizes.iter_mut().enumerate() {
            *size += column.text(row).map_or_else(|| column.row_bytes(row), str::len);
        }
    }
    sizes
}

fn may_be_large(ty: &Type) -> bool {
    match ty {
        Type::Record(fields) => fields.iter().any(|(_, ty)| may_be_large(ty)),
        _ => matches!(ty, Type::Text | Type::Auto | Type::List(_)),
    }
}

impl Folds {
    fn set(&mut self, group: u32, state: Value) {
        let bytes = state.bytes();
        let before = self.states[group as usize].replace(state);
        self.value_bytes = self.value_bytes + bytes - before.map_or(0, |before| before.bytes());
        self.largest_state = self.largest_state.max(bytes);
    }

    fn add(
        &mut self,
        context: &Context,
        call: &Call,
        groups: &[u32],
        arguments: &[Column],
        faults: &mut Faults,
    ) -> Result<Column> {
        let mut results = Vec::with_capacity(groups.len());
        for (row, &group) in groups.iter().enumerate() {
            let item = arguments[0].value(row);
            let start = || arguments.get(1).map(|start| start.value(row));
            let next = match self.states[group as usize].clone().or_else(start) {
                so_far if item.is_null() => {
                    results.push(so_far.unwrap_or_default());
                    continue;
                }
                Some(so_far) => context.value_of(&self.step, &[so_far, item]),
                None => convert_value(&item, &call.arguments[0].ty, &call.ty),
            };
            results.push(match next {
                Ok(next) => {
                    self.set(group, next.clone());
                    next
                }
                Err(error) if error.kind == Kind::Failure => {
                    faults.push(Fault::new(row, error));
                    Value::Null
                }
                Err(error) => return Err(error),
            });
        }
        Ok(Column::from_values(results))
    }
}

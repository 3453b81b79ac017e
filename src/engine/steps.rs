//! The work on single rows: each step turns a batch into the next step's.

use std::cell::RefCell;

use super::{Event, Point, Push, Run};
use crate::data::{BATCH_ROWS, Batch, Column, Fault, Faults, Lists, Slice, TextKind, Value};
use crate::error::{Error, Result, quote};
use crate::expr::{Censuses, Expr, truths};
use crate::functions::cutting::{Separator, captures, cut, cut_short_lines};
use crate::jobs::{Flow, RowStep};
use crate::plan::{Field, Step};

impl Run<'_> {
    /// Pushes a batch through the steps, and on to `push`.
    pub(super) fn push_through(
        &self,
        steps: &[RowStep],
        task: usize,
        mut batch: Batch,
        push: Push,
    ) -> Result<()> {
        let Some((step, later)) = steps.split_first().filter(|_| batch.rows > 0) else {
            return if batch.rows > 0 { push(batch) } else { Ok(()) };
        };
        let mut faults = Faults::new();
        let kept = self.taking_census(|censuses| {
            let before = if step.tolerant && step.checks_a_column() { Some(batch.clone()) } else { None };
            let kept = apply(step, &mut batch, censuses, &mut faults);
            if let Some(before) = before.filter(|_| !faults.is_empty()) {
                // The rows that `try` drops are not ranked, so the census is taken again without them.
                let mut stays = vec![true; before.rows];
                faults.iter().for_each(|fault| stays[fault.row] = false);
                censuses.take();
                apply(step, &mut before.gather(&rows_where(&stays)), censuses, &mut Faults::new());
            }
            kept
        });
        self.settle(step, task, batch, kept, faults, &mut |batch| self.push_through(later, task, batch, push))
    }

    /// Passes on the rows that a step has kept. Under `try`, those that failed are dropped. Otherwise the
    /// rows before the first fault go on first, as a later step may fail on one of them.
    pub(super) fn settle(
        &self,
        step: &RowStep,
        task: usize,
        mut batch: Batch,
        mut kept: Option<Vec<u32>>,
        mut faults: Faults,
        push: Push,
    ) -> Result<()> {
        faults.sort_by_key(|fault| fault.row);
        faults.dedup_by_key(|fault| fault.row);
        if step.tolerant {
            self.tally((step.span, step.number), task, batch.rows, &faults);
        }
        if let Some(first) = faults.first() {
            let survives = |row: usize| {
                if step.tolerant {
                    faults.binary_search_by_key(&row, |fault| fault.row).is_err()
                } else {
                    row < first.row
                }
            };
            kept.get_or_insert_with(|| (0..batch.rows as u32).collect())
                .retain(|&row| survives(row as usize));
        }
        let mut push = |batch: Batch| {
            self.notify(Event::Rows { point: Point::After(step), task, batch: &batch });
            if batch.rows > 0 { push(batch) } else { Ok(()) }
        };
        let lists = matches!(step.step, Step::Explode(_)).then(|| batch.columns.pop()).flatten();
        batch = narrowed(batch, &step.fields);
        match (lists, kept.filter(|kept| kept.len() < batch.rows)) {
            (Some(lists), Some(kept)) => explode(&batch.gather(&kept), &lists.gather(&kept), &mut push),
            (Some(lists), None) => explode(&batch, &lists, &mut push),
            (None, Some(kept)) => push(batch.gather(&kept)),
            (None, None) => push(batch),
        }?;
        match faults.into_iter().next().filter(|_| !step.tolerant) {
            Some(fault) => Err(self.placed(fault.error.at(step.span), fault.origin)),
            None => Ok(()),
        }
    }
}

impl Flow {
    /// Whether the steps leave nothing of one row, without failing on it. This counts and reports nothing.
    pub fn drops(&self, row: &Batch) -> bool {
        drops(&self.steps, row)
    }
}

fn drops(steps: &[RowStep], row: &Batch) -> bool {
    let Some((step, later)) = steps.split_first() else { return false };
    let (mut row, mut faults) = (row.clone(), Faults::new());
    let kept = apply(step, &mut row, &RefCell::default(), &mut faults);
    if !faults.is_empty() {
        return step.tolerant;
    }
    if kept.is_some_and(|kept| kept.is_empty()) {
        return true;
    }
    let lists = matches!(step.step, Step::Explode(_)).then(|| row.columns.pop()).flatten();
    let row = narrowed(row, &step.fields);
    let Some(lists) = lists else { return drops(later, &row) };
    let mut drops_all = true;
    let outcome = explode(&row, &lists, &mut |rows| {
        drops_all &= (0..rows.rows).all(|index| drops(later, &rows.slice(index..index + 1)));
        Ok(())
    });
    outcome.is_ok() && drops_all
}

/// Drops the columns past the fields, and empties those that nothing reads.
pub(super) fn narrowed(mut batch: Batch, fields: &[Field]) -> Batch {
    batch.columns.truncate(fields.len());
    batch
        .columns
        .iter_mut()
        .zip(fields)
        .filter(|(_, field)| !field.used)
        .for_each(|(column, _)| *column = Column::NULL);
    batch
}

/// Changes the batch's columns, and gives the rows to keep unless that is all.
fn apply(
    step: &RowStep,
    batch: &mut Batch,
    censuses: &RefCell<Censuses>,
    faults: &mut Faults,
) -> Option<Vec<u32>> {
    let added = step.fields.get(batch.columns.len()..).unwrap_or_default();
    match &step.step {
        Step::Filter(test) => {
            return Some(rows_where(&truths(&test.evaluate_in_task(batch, censuses, faults), batch.rows)));
        }
        Step::Project(values) => {
            batch.columns =
                values.iter().map(|value| value.evaluate_in_task(batch, censuses, faults)).collect()
        }
        Step::Explode(list) => batch.columns.push(list.evaluate_in_task(batch, censuses, faults)),
        Step::Fields { text, separator, count, rest } => {
            let lines = text.evaluate_in_task(batch, censuses, faults);
            let wanted: Vec<_> = added.iter().map(|field| field.used).collect();
            if !rest && let Some(columns) = cut_short_lines(&lines, separator, &wanted) {
                batch.columns.extend(columns);
                return None;
            }
            let pieces = cut(&lines, batch.rows, separator, true);
            let kept = check_counts(&lines, &pieces, *count, *rest, |row, found| {
                faults.push(blame(text, batch, row, miscounted(&lines, row, found, added, separator)))
            });
            batch.columns.extend(piece_columns(&pieces, *count, added));
            return kept;
        }
        Step::Parse { text, regex, groups } => {
            let lines = text.evaluate_in_task(batch, censuses, faults);
            let wanted: Vec<_> =
                groups.iter().zip(added).filter(|(_, field)| field.used).map(|(&group, _)| group).collect();
            let (matched, columns) = captures(&lines, batch.rows, regex, &wanted);
            faults.extend((0..batch.rows).filter(|&row| !matched[row]).map(|row| {
                let error = Error::new(format!(
                    "the regex does not match {}",
                    quote(lines.text(row).unwrap_or_default())
                ));
                blame(
                    text,
                    batch,
                    row,
                    error.with_help("mend the regex, or write `try parse …` to drop such rows"),
                )
            }));
            let mut columns = columns.into_iter();
            batch.columns.extend(
                added
                    .iter()
                    .map(|field| field.used.then(|| columns.next()).flatten().unwrap_or(Column::NULL)),
            );
        }
    }
    None
}

/// Has no branch on the flags, which a processor could not predict.
pub(super) fn rows_where(flags: &[bool]) -> Vec<u32> {
    let (mut rows, mut count) = (vec![0; flags.len() + 1], 0);
    for (row, &flag) in (0..).zip(flags) {
        rows[count] = row;
        count += usize::from(flag);
    }
    rows.truncate(count);
    rows
}

fn blame(text: &Expr, batch: &Batch, row: usize, error: Error) -> Fault {
    Fault { row, error, origin: text.origin().and_then(|origin| batch.columns[origin].value(row).as_whole()) }
}

/// Reports the lines with a wrong number of pieces, and gives those that are not blank unless all are.
fn check_counts(
    lines: &Column,
    pieces: &Lists,
    count: usize,
    rest: bool,
    mut report: impl FnMut(usize, usize),
) -> Option<Vec<u32>> {
    let fits = |list: &Slice| list.length as usize == count || rest && list.length as usize > count;
    if count > 1 && pieces.slices.iter().fold(true, |all, list| all & fits(list)) {
        return None;
    }
    let is_blank = |row: usize| {
        pieces.slices[row].length <= 1 && lines.text(row).is_none_or(|line| line.trim_ascii().is_empty())
    };
    let kept: Vec<u32> = (0..pieces.slices.len() as u32).filter(|&row| !is_blank(row as usize)).collect();
    let lists = kept.iter().map(|&row| (row as usize, &pieces.slices[row as usize]));
    lists.filter(|(_, list)| !fits(list)).for_each(|(row, list)| report(row, list.length as usize));
    Some(kept)
}

fn miscounted(lines: &Column, row: usize, found: usize, wanted: &[Field], separator: &Separator) -> Error {
    let line = lines.text(row).unwrap_or_default();
    let is_used =
        |mark: &&str| line.contains(*mark) && !matches!(separator, Separator::Text(text) if text == mark);
    let mend = match ["\t", ",", ";", "|"].into_iter().find(is_used) {
        Some(mark) if line.split(mark).count() == wanted.len() => {
            format!("to cut at {mark:?}, add `on {mark:?}`")
        }
        _ if found > wanted.len() => "add `...rest` to take the further pieces as a list".into(),
        _ => "name another separator with `on`".into(),
    };
    let pieces = if found == 1 { "piece" } else { "pieces" };
    Error::new(format!(
        "{} has {found} {pieces} when cut at {separator}, where `fields` names {}",
        quote(line),
        wanted.len()
    ))
    .with_help(format!("{mend}; or write `try fields …` to drop such rows"))
}

/// A column of autos for each of the first `count` pieces, and a list of the rest for a field after those.
fn piece_columns<'a>(
    pieces: &'a Lists,
    count: usize,
    fields: &'a [Field],
) -> impl Iterator<Item = Column> + 'a {
    let cell = |piece: Slice| if piece.length == 0 { Slice::NULL } else { piece };
    let auto =
        |piece: Value| piece.as_text().filter(|text| !text.is_empty()).map(Value::auto).unwrap_or_default();
    fields.iter().enumerate().map(move |(position, field)| {
        let nth = |list: &Slice| (position < list.length as usize).then(|| list.start as usize + position);
        let others = |list: &Slice| {
            if list.is_null() {
                *list
            } else {
                Slice::new(list.range().end.min(list.start as usize + count), list.range().end)
            }
        };
        match (&pieces.items, position < count) {
            _ if !field.used => Column::NULL,
            (Column::Text(texts), true) => texts.resliced(
                pieces
                    .slices
                    .iter()
                    .map(|list| nth(list).map_or(Slice::NULL, |item| cell(texts.slices[item])))
                    .collect(),
                TextKind::Auto,
            ),
            (items, true) => Column::from_values(
                pieces
                    .slices
                    .iter()
                    .map(|list| nth(list).map(|item| auto(items.value(item))).unwrap_or_default()),
            ),
            (items, false) => {
                let items = match items {
                    Column::Text(texts) => {
                        texts.resliced(texts.slices.iter().copied().map(cell).collect(), TextKind::Auto)
                    }
                    _ => Column::from_values(
                        (0..items.length().unwrap_or(0)).map(|item| auto(items.value(item))),
                    ),
                };
                Lists { slices: pieces.slices.iter().map(others).collect(), items }.into()
            }
        }
    })
}

/// Repeats each row for each item of its list, with the item as one more column.
fn explode(batch: &Batch, lists: &Column, push: Push) -> Result<()> {
    let lists = lists.to_lists(batch.rows);
    let tiled = lists
        .slices
        .iter()
        .filter(|list| !list.is_null())
        .try_fold(0, |end, list| (list.start == end).then_some(end + list.length));
    if let Some(total) =
        tiled.map(|total| total as usize).filter(|&total| Some(total) == lists.items.length())
        && batch.columns.iter().all(|column| matches!(column, Column::Constant(_)))
    {
        // As in word count: the items are the rows already.
        return push(Batch::new(batch.columns.iter().cloned().chain([lists.items.clone()]).collect(), total));
    }
    let (mut rows, mut items) = (Vec::new(), Vec::new());
    for (row, list) in (0..).zip(&lists.slices) {
        items.extend(list.range().map(|item| item as u32));
        rows.resize(items.len(), row);
        if items.len() >= BATCH_ROWS || row as usize + 1 == batch.rows {
            let mut exploded = batch.gather(&rows);
            exploded.columns.push(lists.items.gather(&items));
            push(exploded)?;
            rows.clear();
            items.clear();
        }
    }
    Ok(())
}

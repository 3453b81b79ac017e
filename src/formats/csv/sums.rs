//! Finds the rows that hold the sums of other rows.

use hashbrown::HashMap;

use super::kinds::Amount;
use super::labels::Label;

/// A total may add up the rows since an earlier total. This many earlier totals are remembered for that.
const MAX_STARTS: usize = 32;
/// The most that rounding may have changed a total of integers, as a share of the total.
const MAX_ROUNDING: f64 = 0.05;
/// The same for a total of numbers with fractions.
const MAX_DECIMAL_ROUNDING: f64 = 0.15;

/// The numbers and the label of one row.
pub struct RowNumbers {
    /// The row's numbers with their columns.
    pub amounts: Vec<(usize, Amount)>,
    /// Only a row that may be a total has a label.
    pub label: Option<RowLabel>,
}

#[derive(PartialEq)]
pub struct RowLabel {
    pub kind: Label,
    /// The cell that holds the label. It may be empty.
    pub text: String,
}

impl RowNumbers {
    fn value(&self, column: usize) -> Option<f64> {
        let index = self.amounts.binary_search_by_key(&column, |(column, _)| *column).ok()?;
        let (_, amount) = self.amounts[index];
        Some(amount.value)
    }
}

/// The numbers of one column in some rows.
#[derive(Clone, Copy, Debug, Default)]
struct Sum {
    value: f64,
    /// The sum without signs.
    absolute: f64,
    /// How many numbers there are.
    count: usize,
    /// How many of the numbers are not zero.
    nonzero: usize,
    /// The value of each number's last digit, added up. Rounding may have changed the sum by half of this.
    precision: f64,
}

impl Sum {
    fn of(amount: Amount) -> Self {
        let mut sum = Self::default();
        sum.add(amount);
        sum
    }

    fn add(&mut self, amount: Amount) {
        self.value += amount.value;
        self.absolute += amount.value.abs();
        self.count += 1;
        self.nonzero += usize::from(amount.value != 0.0);
        self.precision += amount.step;
    }

    fn minus(self, other: Self) -> Self {
        Self {
            value: self.value - other.value,
            absolute: self.absolute - other.absolute,
            count: self.count - other.count,
            nonzero: self.nonzero - other.nonzero,
            precision: self.precision - other.precision,
        }
    }

    /// Whether a total, or a mean, agrees with this sum, as far as rounding allows.
    fn equals_total(self, total: Amount, label: Label) -> bool {
        // Positive and negative numbers often add up to zero by chance.
        if is_weak(label) && total.value == 0.0 {
            return false;
        }
        let count = self.count.max(1) as f64;
        let difference =
            (total.value - if label == Label::Mean { self.value / count } else { self.value }).abs();
        if difference <= 1e-12 * self.absolute {
            return true;
        }
        // In a row without a label, integers must add up exactly.
        let are_integers = self.precision >= count;
        if label == Label::Empty && are_integers {
            return false;
        }
        let zeros = (0..15).take_while(|&power| total.value % 10f64.powi(power + 1) == 0.0).count();
        let step = if zeros > 1 { 10f64.powi(zeros as i32) } else { total.step };
        let rounding = if label == Label::Mean { total.step } else { step + self.precision } / 2.0;
        let has_fewer_places = total.step > 2.0 * self.precision / count;
        let share = if are_integers { MAX_ROUNDING } else { MAX_DECIMAL_ROUNDING };
        difference <= rounding.min(share * total.value.abs())
            || has_fewer_places && difference <= total.step / 2.0
    }
}

/// The sums of all columns.
#[derive(Clone, Debug)]
pub struct Sums(Vec<Sum>);

impl Sums {
    pub fn of<'a>(rows: impl Iterator<Item = &'a RowNumbers>, width: usize) -> Self {
        let mut sums = Self(vec![Sum::default(); width]);
        for row in rows {
            sums.add(row);
        }
        sums
    }

    fn add(&mut self, row: &RowNumbers) {
        for &(column, amount) in &row.amounts {
            self.0[column].add(amount);
        }
    }

    /// Whether a row's number is about as large as the sum of its column, so that it may be the total of a longer
    /// file. The sums come from this many `rows`, and `is_included` says that this row is one of them.
    pub fn is_exceeded_by(&self, row: &RowNumbers, rows: usize, is_included: bool) -> bool {
        let label = match &row.label {
            Some(label) if label.kind != Label::Mean => label.kind,
            _ => return false,
        };
        row.amounts.iter().any(|&(column, amount)| {
            let sum = self.0[column].minus(if is_included { Sum::of(amount) } else { Sum::default() });
            // If positive and negative numbers cancel out, the sum says little. The average size is used then.
            let has_both_signs = sum.value.abs() < 0.5 * sum.absolute;
            let minimum = if label == Label::Total && has_both_signs {
                20.0 * sum.absolute / sum.count as f64
            } else {
                (1.0 - MAX_ROUNDING) * sum.value.abs().max(if has_both_signs { sum.absolute } else { 0.0 })
            };
            2 * sum.nonzero > rows && sum.nonzero > 2 && amount.value.abs() >= minimum
        })
    }
}

/// How many rows add up to this one in some column, if any do. `sum` gives their sum in a column.
fn count_summed_rows(row: &RowNumbers, sum: impl Fn(usize, Amount) -> Sum) -> Option<usize> {
    let label = row.label.as_ref()?;
    let mut columns = 0;
    let mut max_rows = 0;
    for &(column, amount) in &row.amounts {
        let sum = sum(column, amount);
        if sum.nonzero > 0 && sum.equals_total(amount, label.kind) {
            columns += 1;
            max_rows = max_rows.max(sum.nonzero);
        }
    }
    // Among many columns of small numbers, one adds up by chance.
    let is_enough =
        !is_weak(label.kind) || max_rows > 2 && label.kind != Label::Mean || 2 * columns >= row.amounts.len();
    if columns > 0 && is_enough { Some(max_rows) } else { None }
}

fn is_weak(label: Label) -> bool {
    matches!(label, Label::Weak | Label::Mean | Label::Empty)
}

/// For each row, whether it adds up the rows above it, those below it, or all others. Unless
/// `is_entire_table` is set, the table continues after these rows.
pub fn find_totals(rows: &[RowNumbers], width: usize, is_entire_table: bool) -> Vec<bool> {
    let mut is_total = subtotals(&rows.iter().collect::<Vec<_>>(), width, is_entire_table);
    if rows.first().is_some_and(|row| row.label.as_ref().is_some_and(|label| !label.text.is_empty())) {
        let from_below = subtotals(&rows.iter().rev().collect::<Vec<_>>(), width, is_entire_table);
        if from_below.last() == Some(&true) {
            is_total = from_below.into_iter().rev().collect();
        }
    }
    let data = || rows.iter().zip(&is_total).filter(|(_, is_total)| !**is_total).map(|(row, _)| row);
    let sums = Sums::of(data(), width);
    let count = data().count();
    for (row, is_total) in rows.iter().zip(&mut is_total).filter(|(_, is_total)| !**is_total) {
        let Some(label) = row.label.as_ref().filter(|label| !label.text.is_empty()) else { continue };
        let others = count_summed_rows(row, |column, amount| sums.0[column].minus(Sum::of(amount)));
        *is_total = if is_entire_table {
            label.kind != Label::Mean
                && others.is_some_and(|rows| rows > 1 + usize::from(is_weak(label.kind)))
        } else {
            sums.is_exceeded_by(row, count, true)
        };
    }
    if is_entire_table && let Some((last, above)) = rows.split_last() {
        let data: Vec<_> =
            above.iter().zip(&is_total).filter(|(_, is_total)| !**is_total).map(|(row, _)| row).collect();
        is_total[above.len()] |= is_summary(last, &data, width);
    }
    is_total
}

/// Whether the last row is a summary of the `data` although its numbers are not the sums. That happens if
/// some cells above it were left out, or if it holds means.
fn is_summary(last: &RowNumbers, data: &[&RowNumbers], width: usize) -> bool {
    let Some(RowLabel { kind: label, text }) = &last.label else { return false };
    if data.is_empty() || last.amounts.is_empty() || data.iter().any(|row| row.label == last.label) {
        return false;
    }
    let sums = Sums::of(data.iter().copied(), width);
    let is_too_large = |&(column, amount): &(usize, Amount)| amount.value.abs() > sums.0[column].absolute;
    let may_be_mean = |&(column, amount): &(usize, Amount)| {
        let above = || data.iter().filter_map(|row| row.value(column));
        amount.step < 1.0
            && above().any(|value| value <= amount.value)
            && above().any(|value| value >= amount.value)
    };
    match label {
        // This word is also the name of a company.
        Label::Total if text.eq_ignore_ascii_case("total") => last.amounts.iter().any(is_too_large),
        Label::Total => true,
        _ => (*label == Label::Mean || text == "All") && last.amounts.iter().all(may_be_mean),
    }
}

/// Takes ranks and row numbers out of the rows with a label. Row 3 is not a total just because 1 + 2 = 3.
/// `first` is the table's first column.
pub fn drop_row_numbers(rows: &mut [RowNumbers], first: usize) {
    for index in 0..rows.len() {
        if rows[index].label.is_none() {
            continue;
        }
        let counts_by_one = |three: &[RowNumbers], column: usize| {
            let step = |row: usize| Some(three[row + 1].value(column)? - three[row].value(column)?);
            step(0) == step(1) && step(0).is_some_and(|step| step.abs() == 1.0)
        };
        let is_row_number = |column: usize| {
            // The only number of the last row is rather an amount, as in `a,1`, `b,2`, `Total,3`.
            let is_amount = column != first && rows[index].amounts.len() == 1 && index + 1 == rows.len();
            let around = &rows[index.saturating_sub(2)..rows.len().min(index + 3)];
            !is_amount && around.windows(3).any(|three| counts_by_one(three, column))
        };
        let amounts = rows[index].amounts.iter().copied().filter(|&(column, _)| !is_row_number(column));
        rows[index].amounts = amounts.collect();
    }
}

/// Finds the rows that hold the sums of the rows before them. One row may do so by chance, so a label counts
/// only if most rows that have it add up, or if its row ends the table.
fn subtotals(rows: &[&RowNumbers], width: usize, is_entire_table: bool) -> Vec<bool> {
    let first_pass = match_running_sums(rows, width, |_| true);
    let mut counts = HashMap::<_, LabelCounts>::new();
    let mut weak_matches = 0;
    for (row, added) in rows.iter().zip(&first_pass) {
        if let Some(label) = &row.label {
            let count = counts.entry(label_group(label)).or_default();
            count.matches += usize::from(added.is_some());
            count.rows += 1;
            weak_matches += usize::from(is_weak(label.kind) && added.is_some());
        }
    }
    let has_real_sum = first_pass.iter().flatten().any(|&added| added > 1);
    let second_pass = match_running_sums(rows, width, |label| {
        let count = &counts[&label_group(label)];
        has_real_sum && 2 * count.matches > count.rows && (!is_weak(label.kind) || weak_matches > 1)
    });
    let mut is_total: Vec<_> = second_pass.iter().map(Option::is_some).collect();

    let last = rows.len().saturating_sub(1);
    // Many rows of a category called `Average` are near the average.
    if is_entire_table
        && let Some(RowLabel { kind: label, text }) = rows.last().and_then(|row| row.label.as_ref())
        && (*label != Label::Mean || counts[&(*label, text.as_str())].rows == 1)
    {
        let data = rows[..last].iter().zip(&is_total).filter(|(_, is_total)| !**is_total);
        let sums = Sums::of(data.map(|(row, _)| *row), width);
        let minimum = if *label == Label::Total { 1 } else { 2 };
        is_total[last] |=
            count_summed_rows(rows[last], |column, _| sums.0[column]).is_some_and(|rows| rows >= minimum);
    }
    is_total
}

/// The labels that are counted together. Among many titles that start with `All`, some add up by chance.
fn label_group(label: &RowLabel) -> (Label, &str) {
    (label.kind, if label.kind == Label::Weak { "" } else { &label.text })
}

#[derive(Default)]
struct LabelCounts {
    /// How many rows have the label.
    rows: usize,
    /// How many of those add up the rows before them.
    matches: usize,
}

/// For each row whose label passes `may_count`, this finds how many rows before it add up to it.
fn match_running_sums(
    rows: &[&RowNumbers],
    width: usize,
    may_count: impl Fn(&RowLabel) -> bool,
) -> Vec<Option<usize>> {
    let mut sums = Sums::of([].into_iter(), width);
    // The sums so far at the top of the table, after earlier totals, and after the latest row with a label.
    let mut starts = vec![sums.clone()];
    let mut latest = sums.clone();
    let mut found = Vec::with_capacity(rows.len());
    for row in rows {
        let is_candidate =
            row.label.as_ref().is_some_and(|label| label.kind != Label::Mean && may_count(label));
        let since = |start: &Sums| count_summed_rows(row, |column, _| sums.0[column].minus(start.0[column]));
        let matched =
            if is_candidate { starts.iter().chain([&latest]).filter_map(since).max() } else { None };
        if matched.is_none() {
            sums.add(row);
        } else {
            if starts.len() == MAX_STARTS {
                starts.remove(1);
            }
            starts.push(sums.clone());
        }
        if is_candidate {
            latest.0.clone_from(&sums.0);
        }
        found.push(matched);
    }
    found
}

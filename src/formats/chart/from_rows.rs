//! Makes a chart of the rows that the plan of a `plot` gives.

use super::axis::number_label;
use super::{Bar, Chart, MAX_SERIES, Marks, NULL_MARK, Plot, Point};
use crate::data::Value;
use crate::error::{Error, Result};
use crate::syntax::tree::PlotKind;

/// If the script names no kind, up to this many points on an axis of numbers are drawn as bars.
const MAX_POINTS_AS_BARS: usize = 8;

type Row = Vec<Value>;

impl Plot {
    /// Every row starts with the label of its series, and the position of its value among those of the plot.
    pub fn chart(&self, rows: &[Row]) -> Result<Chart> {
        let mut keys: Vec<&[Value]> = Vec::new();
        let mut series_of_row = Vec::new();
        for row in rows {
            let series = keys.iter().position(|key| *key == &row[..2]).unwrap_or(keys.len());
            if series == MAX_SERIES {
                return Err(Error::new(format!("a plot can have at most {MAX_SERIES} series"))
                    .with_help("keep fewer with `where`, or write a field with fewer values after `per`"));
            }
            if series == keys.len() {
                keys.push(&row[..2]);
            }
            series_of_row.push(series);
        }
        let rows = series_of_row.into_iter().zip(rows).map(|(series, row)| (series, &row[2..]));
        let mut chart = Chart {
            title: self.title.clone(),
            x_name: self.x_name.clone(),
            y_name: self.value_names.join(", "),
            series: keys.iter().map(|key| self.series_name(&key[0], &key[1])).collect(),
            marks: Marks::Bars(Vec::new()),
            note: None,
            width: self.width,
            height: self.height,
            row_count: 0,
        };
        match self.kind {
            _ if keys.is_empty() => chart.note = Some("there are no rows to plot".into()),
            PlotKind::Bars => chart.add_bars(rows),
            PlotKind::Lines => chart.add_lines(rows, self.is_kind_guessed),
            PlotKind::Histogram => chart.add_histogram(rows),
        }
        chart.row_count /= self.value_names.len().max(1);
        Ok(chart)
    }

    fn series_name(&self, label: &Value, which: &Value) -> String {
        let label = label_text(label);
        match self.value_names.get(count(which)) {
            Some(name) if label.is_empty() => name.clone(),
            Some(name) if self.value_names.len() > 1 => format!("{label} {name}"),
            _ => label,
        }
    }
}

impl Chart {
    fn add_bars<'a>(&mut self, rows: impl Iterator<Item = (usize, &'a [Value])>) {
        let mut bars = Vec::new();
        let mut all_bars = 0;
        for (series, row) in rows {
            let [all_rows, label, total, bar_count] = row else { continue };
            self.row_count = count(all_rows);
            all_bars = count(bar_count);
            bars.push((label_text(label), series, total.clone()));
        }
        if all_bars > bars.len() {
            self.note =
                Some(format!("the first {} of {all_bars} bars; `top` chooses the largest", bars.len()));
        }
        self.marks = Marks::Bars(group_bars(bars));
    }

    fn add_lines<'a>(&mut self, rows: impl Iterator<Item = (usize, &'a [Value])>, may_be_bars: bool) {
        let mut points: Vec<Vec<Point>> = vec![Vec::new(); self.series.len()];
        let mut has_time_axis = true;
        let mut as_bars = Vec::new();
        for (series, row) in rows {
            let [_column, rows, is_time, first_x, last_x, first, last, lowest, highest] = row else {
                continue;
            };
            self.row_count += count(rows);
            has_time_axis &= *is_time == Value::Bool(true);
            let (first_x, last_x) = (amount(first_x), amount(last_x));
            let point = |x, y: &Value| Some((x, y.as_float()?));
            let middle = first_x.midpoint(last_x);
            let column =
                [point(first_x, first), point(middle, lowest), point(middle, highest), point(last_x, last)];
            points[series].extend(column);
            as_bars.push((first_x, series, first));
        }
        points.iter_mut().for_each(Vec::dedup);
        let has_row_for_each_point = as_bars.len() == self.row_count;
        let is_few = as_bars.len() <= MAX_POINTS_AS_BARS * self.series.len();
        if may_be_bars && !has_time_axis && has_row_for_each_point && is_few {
            as_bars.sort_by(|(left, ..), (right, ..)| left.total_cmp(right));
            let to_bar = |(x, series, y): (f64, usize, &Value)| (x.to_string(), series, y.clone());
            self.marks = Marks::Bars(group_bars(as_bars.into_iter().map(to_bar).collect()));
        } else {
            self.marks = Marks::Lines { points, has_time_axis };
        }
    }

    fn add_histogram<'a>(&mut self, rows: impl Iterator<Item = (usize, &'a [Value])>) {
        let mut counts = vec![Vec::new(); self.series.len()];
        let (mut edges, mut labels) = (Vec::new(), Vec::new());
        for (series, row) in rows {
            let [bin, rows, start, step, is_whole, last] = row else { continue };
            if edges.is_empty() {
                let (start, step) = (amount(start), amount(step));
                edges = (0..=count(last) + 1)
                    .map(|edge| step.mul_add(edge as f64, start).min(f64::MAX))
                    .collect();
                let has_one_value_each = *is_whole == Value::Bool(true) && step == 1.0;
                let label = |bin: &[f64]| match [bin[0], bin[1]].map(|edge| number_label(edge, step / 100.0))
                {
                    [only, _] if has_one_value_each => only,
                    [from, to] => format!("{from} to {to}"),
                };
                labels = edges.windows(2).map(label).collect();
                counts.fill(vec![0; labels.len()]);
            }
            self.row_count += count(rows);
            if let Some(bin) = counts[series].get_mut(count(bin)) {
                *bin = count(rows) as u64;
            }
        }
        self.x_name = std::mem::replace(&mut self.y_name, "count".into());
        self.marks = Marks::Histogram { edges, labels, counts };
    }
}

/// Puts the bars with the same label together, in the order of their series.
fn group_bars(bars: Vec<(String, usize, Value)>) -> Vec<Bar> {
    let mut sorted: Vec<_> = bars.iter().collect();
    sorted.sort_by_key(|(label, series, _)| (bars.iter().position(|(other, ..)| other == label), *series));
    let mut grouped = Vec::new();
    for group in sorted.chunk_by(|left, right| left.0 == right.0) {
        for (position, (label, series, value)) in group.iter().enumerate() {
            let text = match value {
                // Six digits of a float are more than a bar can show.
                Value::Float(float) => number_label(*float, (float.abs() / 1e5).min(1.0)),
                _ => label_text(value),
            };
            let label = if position == 0 { Some(label.clone()) } else { None };
            grouped.push(Bar { label, series: *series, amount: amount(value), text });
        }
    }
    grouped
}

fn label_text(value: &Value) -> String {
    if value.is_null() { NULL_MARK.into() } else { value.to_string() }
}

fn amount(value: &Value) -> f64 {
    value.as_float().unwrap_or(0.0)
}

fn count(value: &Value) -> usize {
    amount(value) as usize
}

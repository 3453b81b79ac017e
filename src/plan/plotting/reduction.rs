//! The stages that reduce the rows of a `plot`. They are written in the language itself, so they run in
//! parallel, spill and work on a cluster as any others do.
//!
//! They start from the fields `x`, `series`, `which` and `y`. `which` is the position of `y` among the values
//! of the plot. They end with the fields that [`Plot::chart`] reads.

use super::choice::Choice;
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::formats::chart::{LINE_COLUMNS, MAX_BARS, MAX_SERIES, Plot, USUAL_BINS};
use crate::functions::CONCAT;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan};
use crate::plan::{Action, Join, function_call};
use crate::syntax::tree::{self, ExprKind, Grouping, Item, JoinKind, Name, PlotKind, StatementKind};
use crate::syntax::{name_as_written, parse};

impl Binder<'_> {
    /// `scalars` are those that the expressions of `choice` read.
    pub(super) fn reduce_for_plot(
        &mut self,
        rows: PartialPlan,
        choice: Choice,
        scalars: Vec<usize>,
        plot: &Plot,
    ) -> BindResult<PartialPlan> {
        // The script's own definitions must not change the meaning of these stages.
        let names = std::mem::take(&mut self.names);
        // An x that is not a number or a time is reported under its own name, unless these stages use that name.
        let is_free = |name: &str| {
            !["series", "which", "is_time", "y"].contains(&name.trim_end_matches(char::is_numeric))
        };
        let keeps_name =
            plot.kind == PlotKind::Lines && is_free(&plot.x_name) && !plot.x_name.contains(char::is_control);
        let x_name = if keeps_name { &plot.x_name } else { "x" };
        let reduced = self.with_plotted_fields(rows, choice, x_name, scalars, plot.kind).and_then(|rows| {
            match plot.kind {
                PlotKind::Bars => self.bars(rows),
                PlotKind::Lines => self.lines(rows, x_name),
                PlotKind::Histogram => self.histogram(rows, plot.bins),
            }
        });
        self.names = names;
        reduced
    }

    fn with_plotted_fields(
        &mut self,
        rows: PartialPlan,
        choice: Choice,
        x_name: &str,
        scalars: Vec<usize>,
        kind: PlotKind,
    ) -> BindResult<PartialPlan> {
        let Choice { x, series, values, .. } = choice;
        // A bar shows its number, so that stays exact if it can.
        let is_exact = kind == PlotKind::Bars && values.iter().all(|value| value.value.ty != Type::Float);
        let ty = if is_exact { Type::Number } else { Type::Float };
        let names: Vec<_> = (0..values.len()).map(|which| format!("y{which}")).collect();
        let needs_row_numbers = x.is_none() && kind != PlotKind::Histogram;
        let mut outputs = vec![NamedExpr::new("series", self.series_label(series)?)];
        outputs.extend(x.map(|x| NamedExpr::new(x_name, x.value)));
        for (name, value) in names.iter().zip(values) {
            outputs.push(NamedExpr::new(name, value.value.convert_to(&ty)));
        }
        let rows = PartialPlan { key: DefaultKey::None, has_sampled_fields: false, ..rows };
        let mut rows = rows.project(outputs, self.span, false)?.with_scalars(scalars);
        if needs_row_numbers {
            rows = self.number_as(rows, x_name)?;
        }
        if names.len() == 1 {
            return self.set(rows, &self.items(&["which = 0", "y = y0"])?, &[]);
        }
        let positions = self.expression(&format!("range(0, {})", names.len()))?;
        let rows = self.explode(rows, &positions, &Name::new("which", self.span))?;
        self.set(rows, &self.items(&[&format!("y = [{}][which]", names.join(", "))])?, &[])
    }

    fn series_label(&self, mut series: Vec<NamedExpr>) -> Result<Expr> {
        let text = |text| Expr::constant(Value::text(text), Type::Text, self.span);
        if series.len() <= 1 {
            return Ok(series.pop().map_or(text(""), |only| only.value));
        }
        let parts = series.into_iter().flat_map(|part| [text(" "), part.value]).skip(1);
        function_call(&CONCAT, parts.collect(), self.span)
    }

    /// Rows with the same label are added up. The bars stay in the order of their first rows.
    fn bars(&mut self, rows: PartialPlan) -> BindResult<PartialPlan> {
        let rows = self.number_as(rows, "row")?;
        let results = ["total = if count(y) > 0 then sum(y) else null", "rows = count()", "row = min(row)"];
        let rows = self.reduce_by(rows, &results, &["series", "which", "x"])?;
        let rows = self.with_summary(rows, &["bars = count()", "all_rows = sum(rows)"], &[])?;
        let by_row = tree::SortKey { value: self.expression("row")?, descending: false };
        let rows = self.sort(rows, &[by_row])?;
        let rows = self.take_at_most(rows, MAX_BARS)?;
        self.map(rows, &self.items(&["series", "which", "all_rows", "x", "total", "bars"])?)
    }

    /// For each narrow column of the picture, this keeps the first, the last, the lowest and the highest point.
    /// A line through those looks the same as one through all points.
    fn lines(&mut self, rows: PartialPlan, x_name: &str) -> BindResult<PartialPlan> {
        let x = name_as_written(x_name);
        let x_type = rows.find_exact(x_name).map_or(Type::Null, |column| rows.fields()[column].ty.clone());
        let (is_time, position) = match x_type {
            // A month such as `2024-03` starts on its first day.
            Type::Auto | Type::Text => (
                format!(r"text({x}) ~ /^\d{{4}}-\d\d/"),
                format!(
                    "if not is_time then float({x}) \
                     else if len(text({x})) == 7 then float(epoch(time(concat({x}, '-01')))) \
                     else float(epoch(time({x})))"
                ),
            ),
            Type::Date | Type::DateTime | Type::Time => ("true".into(), format!("float(epoch(time({x})))")),
            _ => ("false".into(), format!("float({x})")),
        };
        let rows = self.filter(rows, &self.expression(&format!("{x} != null"))?)?;
        let rows = self.set(rows, &self.items(&[&format!("is_time = {is_time}")])?, &[])?;
        let rows =
            self.map(rows, &self.items(&["series", "which", "is_time", &format!("x = {position}"), "y"])?)?;
        // The halves keep the difference of two huge floats from overflowing.
        let bounds = ["start = min(x) / 2", "width = max(x) / 2 - min(x) / 2"];
        let rows = self.with_summary(rows, &bounds, &[])?;
        let column =
            format!("column = if width > 0 then floor((x / 2 - start) / width * {LINE_COLUMNS}) else 0");
        let results = [
            "rows = count()",
            "is_time = all(is_time)",
            "first_x = min(x)",
            "last_x = max(x)",
            "first = min_by(y, x)",
            "last = max_by(y, x)",
            "lowest = min(y)",
            "highest = max(y)",
        ];
        let rows = self.reduce_by(rows, &results, &["series", "which", &column])?;
        // One more row than the series can have shows that there are too many series.
        self.take_at_most(rows, MAX_SERIES * (LINE_COLUMNS + 1) + 1)
    }

    /// Each row has the number of a bin, and the `start` and the `step` of all bins.
    fn histogram(&mut self, rows: PartialPlan, bins: Option<usize>) -> BindResult<PartialPlan> {
        let rows = self.filter(rows, &self.expression("y != null")?)?;
        let rows = self.map(rows, &self.items(&["series", "which", "y"])?)?;
        let count = bins.unwrap_or(USUAL_BINS);
        let share = format!("share = max(y) / {count} - min(y) / {count}");
        let bounds = ["lowest = min(y)", "highest = max(y)", "is_whole = all(y % 1 == 0)", &share];
        let last = format!("last = {}", count - 1);
        // A float such as 0.3 / 0.1 is slightly below 3, so a little is added before rounding down.
        let steps: &[&str] = match bins {
            Some(_) => &["step = if share > 0 then share else float(1)", "start = lowest", &last],
            None => &[
                "share = if share > 0 then share else greatest(abs(lowest) / 1e9, float(1))",
                "unit = float(pow(float(10), float(floor(log10(share)))))",
                "step = unit * (if share <= unit then 1 else if share <= 2 * unit then 2 else if share <= 5 * unit then 5 else 10)",
                "step = if is_whole then greatest(step, float(1)) else step",
                "start = float(floor(lowest / step + 1e-9)) * step",
                "last = greatest(0, floor(highest / step - start / step + 1e-9))",
            ],
        };
        let rows = self.with_summary(rows, &bounds, steps)?;
        let bin = "bin = least(greatest(0, floor(y / step - start / step + 1e-9)), last)";
        let results = [
            "rows = count()",
            "start = min(start)",
            "step = min(step)",
            "is_whole = all(is_whole)",
            "last = min(last)",
        ];
        let rows = self.reduce_by(rows, &results, &["series", "which", bin])?;
        self.take_at_most(rows, MAX_SERIES * (count + 2) + 1)
    }

    /// Adds the same fields to every row: aggregates of all rows, and then `steps`, each of which is a `set`.
    fn with_summary(
        &mut self,
        mut rows: PartialPlan,
        aggregates: &[&str],
        steps: &[&str],
    ) -> BindResult<PartialPlan> {
        let number = self.planner.next_number();
        let held = PartialPlan::new(Action::ReadHeldRows(number), rows.fields().to_vec(), self.span);
        let mut summary = self.reduce(held.clone(), &self.items(aggregates)?, &Grouping::Overall)?;
        for step in steps {
            summary = self.set(summary, &self.items(&[step])?, &[])?;
        }
        let fields: Vec<_> =
            rows.pass_through_job().into_iter().chain(summary.fields().iter().cloned()).collect();
        let join = Action::Join(Join::new(JoinKind::Inner, Vec::new(), Vec::new(), true));
        let joined = held.add_node(join, fields.clone(), self.span, false).add_input(summary);
        Ok(rows.add_node(Action::HoldRows(number), fields, self.span, false).add_input(joined))
    }

    fn number_as(&mut self, rows: PartialPlan, name: &str) -> BindResult<PartialPlan> {
        self.scan(rows, &self.items(&[&format!("{name} = count()")])?, &[None], &[])
    }

    fn reduce_by(&mut self, rows: PartialPlan, results: &[&str], keys: &[&str]) -> BindResult<PartialPlan> {
        self.reduce(rows, &self.items(results)?, &Grouping::By(self.items(keys)?))
    }

    fn take_at_most(&mut self, rows: PartialPlan, count: usize) -> BindResult<PartialPlan> {
        self.take(rows, &self.expression(&count.to_string())?, &[])
    }

    /// Each text is `name = EXPR`, or the name of a field.
    fn items(&self, texts: &[&str]) -> Result<Vec<Item>> {
        let item = |text: &&str| {
            let (name, value) = text.split_once(" = ").unwrap_or((text, text));
            Ok(Item { name: Some(Name::new(name, self.span)), value: self.expression(value)? })
        };
        texts.iter().map(item).collect()
    }

    fn expression(&self, text: &str) -> Result<tree::Expr> {
        match parse(text, 0)?.pop().map(|statement| statement.kind) {
            Some(StatementKind::Evaluate(mut expr)) => {
                move_to(&mut expr, self.span);
                Ok(expr)
            }
            _ => Err(Error::internal("a stage of `plot` is not an expression")),
        }
    }
}

/// Makes an expression that is not in the script point at the `plot`.
fn move_to(expr: &mut tree::Expr, span: Span) {
    expr.span = span;
    if let ExprKind::Name(name) | ExprKind::Call { name, .. } = &mut expr.kind {
        name.span = span;
    }
    expr.operands_mut().into_iter().for_each(|operand| move_to(operand, span));
}

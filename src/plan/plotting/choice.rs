//! Chooses what a `plot` leaves open: its kind, its values, its x axis and its series.

use crate::data::{Type, Value, iso};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::formats::chart::MAX_SERIES;
use crate::plan::Action;
use crate::plan::binder::Binder;
use crate::plan::first_values::first_values;
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::syntax::tree::PlotKind;

/// A bare `plot` looks at no more fields than this, because it reads the start of the input for each.
const MAX_FIELDS: usize = 40;
/// It draws no more values than this, because more are hard to tell apart.
const MAX_CHOSEN_VALUES: usize = 6;

pub struct Choice {
    pub kind: Option<PlotKind>,
    pub values: Vec<NamedExpr>,
    /// Without it, the rows are numbered.
    pub x: Option<NamedExpr>,
    pub series: Vec<NamedExpr>,
}

/// What a field seems to hold.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers,
    Times,
    Labels,
    /// An `auto` whose values cannot be seen before the run.
    Unknown,
}

impl Binder<'_> {
    pub(super) fn complete_choice(&mut self, rows: &PartialPlan, choice: &mut Choice) -> Result<PlotKind> {
        let is_bare = choice.values.is_empty();
        let is_histogram = choice.kind == Some(PlotKind::Histogram);
        let mut unused = Vec::new();
        if is_bare || choice.x.is_none() && !is_histogram {
            self.require_all_fields(rows);
            let used: Vec<_> = choice.values.iter().chain(&choice.x).chain(&choice.series).collect();
            for field in rows.keep_visible_fields(self.span).into_iter().take(MAX_FIELDS) {
                if used.iter().all(|used| used.value.as_field() != field.value.as_field()) {
                    unused.push((self.content_of(rows, &field.value)?, field));
                }
            }
        }
        if is_histogram {
            // In `plot histogram by age`, the x axis is the value.
            if is_bare && choice.x.is_some() {
                choice.values.extend(choice.x.take());
            } else if is_bare {
                choice.values.extend(take_values(&mut unused, rows).pop());
            }
            return check(choice, PlotKind::Histogram).map(|()| PlotKind::Histogram);
        }

        if choice.x.is_none() {
            choice.x = take_x(&mut unused, rows, choice);
        }
        if is_bare {
            choice.values = take_values(&mut unused, rows);
        }
        // The third field of `day, city, count` tells the series apart.
        if is_bare
            && choice.x.is_some()
            && choice.series.is_empty()
            && choice.values.len() == 1
            && unused.len() == 1
        {
            choice.series.extend(unused.pop().map(|(_, field)| field));
        }
        let x_content = choice.x.as_ref().map(|x| self.content_of(rows, &x.value)).transpose()?;
        let kind = choice.kind.unwrap_or(match x_content {
            _ if choice.values.is_empty() => PlotKind::Bars,
            Some(Content::Numbers | Content::Times) => PlotKind::Lines,
            Some(Content::Labels | Content::Unknown) => PlotKind::Bars,
            // One row of totals has no distribution.
            None if is_totals(rows) => PlotKind::Bars,
            None => PlotKind::Histogram,
        });
        if choice.values.is_empty() && kind == PlotKind::Bars && choice.x.is_some() {
            choice.values.push(self.plotted_constant("count", Value::integer(1), Type::Number));
        }
        if let (PlotKind::Lines, Some(Content::Labels), Some(x)) = (kind, x_content, &choice.x)
            // A `text` may still hold dates.
            && !matches!(x.value.ty, Type::Text | Type::Null)
        {
            let message = format!("lines need numbers or times on the x axis, but `{}` has neither", x.name);
            return Err(Error::new(message).at(x.value.span).with_help(
                "for labels, write `plot bars`; for dates in another form, convert them with `date(x, FORMAT)`",
            ));
        }
        check(choice, kind).map(|()| kind)
    }

    fn content_of(&self, rows: &PartialPlan, value: &Expr) -> Result<Content> {
        match &value.ty {
            Type::Number | Type::Float => return Ok(Content::Numbers),
            Type::Date | Type::DateTime | Type::Time => return Ok(Content::Times),
            Type::Auto => {}
            _ => return Ok(Content::Labels),
        }
        let values = first_values(value, &rows.node, &self.planner.subplans, &*self.planner.catalog)?;
        // A few markers such as `NA` do not make labels of a column. The run will report them.
        let are_most =
            |test: fn(&Value) -> bool| 2 * values.iter().filter(|value| test(value)).count() > values.len();
        Ok(if values.is_empty() {
            Content::Unknown
        } else if are_most(|value| value.as_float().is_some()) {
            Content::Numbers
        } else if are_most(|value| value.as_text().is_some_and(is_time_or_month)) {
            Content::Times
        } else {
            Content::Labels
        })
    }
}

fn is_time_or_month(text: &str) -> bool {
    iso::read(text).is_some() || text.len() == "2024-03".len() && iso::read(&format!("{text}-01")).is_some()
}

fn is_totals(rows: &PartialPlan) -> bool {
    matches!(&rows.node.action, Action::Aggregate(aggregation) if aggregation.keys.is_empty())
}

/// The first field of times. Otherwise it is the first field, if the rows look like a table of results.
fn take_x(unused: &mut Vec<(Content, NamedExpr)>, rows: &PartialPlan, choice: &Choice) -> Option<NamedExpr> {
    let is_bare = choice.values.is_empty();
    let first_of = |wanted| unused.iter().position(|(content, _)| *content == wanted);
    let is_only_value = is_bare && matches!(unused[..], [(Content::Numbers, _)]);
    let has_key = is_bare || rows.is_after_job || unused.len() == 1 || choice.kind == Some(PlotKind::Bars);
    let position = match first_of(Content::Times) {
        Some(position) => position,
        None if unused.is_empty() || is_only_value || !has_key || is_totals(rows) => return None,
        None if choice.kind == Some(PlotKind::Lines) || rows.is_after_job => 0,
        None => first_of(Content::Labels).unwrap_or(0),
    };
    Some(unused.remove(position).1)
}

/// The only result of the last aggregate, or else the first fields of numbers.
fn take_values(unused: &mut Vec<(Content, NamedExpr)>, rows: &PartialPlan) -> Vec<NamedExpr> {
    let is_result = |field: &NamedExpr| rows.value_alias.as_ref() == Some(&field.name);
    let has_result = unused.iter().any(|(content, field)| *content == Content::Numbers && is_result(field));
    let has_numbers = unused.iter().any(|(content, _)| *content == Content::Numbers);
    let wanted = if has_numbers { Content::Numbers } else { Content::Unknown };
    let values =
        unused.extract_if(.., |(content, field)| *content == wanted && (is_result(field) || !has_result));
    values.map(|(_, field)| field).take(MAX_CHOSEN_VALUES).collect()
}

fn check(choice: &Choice, kind: PlotKind) -> Result<()> {
    if choice.values.is_empty() {
        return Err(Error::new("there is no field of numbers to plot").with_help(
            "name the value, as in `plot price by day`, or count the rows first: `count by city | plot`",
        ));
    }
    if choice.values.len() > MAX_SERIES {
        return Err(Error::new(format!("a plot can have at most {MAX_SERIES} values")));
    }
    let is_numeric = |ty: &Type| matches!(ty, Type::Number | Type::Float | Type::Auto | Type::Null);
    if let Some(NamedExpr { name, value, .. }) =
        choice.values.iter().find(|value| !is_numeric(&value.value.ty))
    {
        let error = Error::new(format!("a plot needs numbers, but `{name}` has the type {}", value.ty));
        return Err(error.at(value.span).with_help(
            "convert it with `number(…)`, or write it after `by` to put it on the x axis: `plot count() by …`",
        ));
    }
    if let (Some(x), PlotKind::Histogram) = (&choice.x, kind) {
        return Err(Error::new("a histogram has its value on the x axis, so it has no `by`")
            .at(x.value.span)
            .with_help("for one histogram for each group, write `per` in place of `by`"));
    }
    Ok(())
}

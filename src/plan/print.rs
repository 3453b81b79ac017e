//! A plan as text: a line for each node, with its inputs indented below it, and then each subplan.
//!
//! After `->` come the columns of the node. One that is not output is in square brackets, and one that the
//! optimizer has pruned is `_`.

use std::fmt::{self, Display, Formatter};

use super::{Action, Aggregation, End, Field, Node, Plan, Sort, SortKey, Step};
use crate::expr::Expr;

impl Display for Plan {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match &self.end {
            End::Print => writeln!(formatter, "Print")?,
            End::Store(target, _) => writeln!(formatter, "Store {:?}", target.destination.path)?,
            End::PrintAs(target, _) => writeln!(formatter, "Print as {}", target.format.name())?,
            End::Plot(plot, _) => writeln!(formatter, "Plot {:?}", plot.kind)?,
            End::Expect(_) => writeln!(formatter, "Expect")?,
        }
        for root in self.roots() {
            write_tree(formatter, root, 1)?;
        }
        for (number, subplan) in &self.subplans.by_number {
            writeln!(formatter, "Subplan #{number}: {}", subplan.name)?;
            write_tree(formatter, &subplan.root, 1)?;
        }
        Ok(())
    }
}

fn write_tree(formatter: &mut Formatter<'_>, node: &Node, depth: usize) -> fmt::Result {
    let prefix = if node.has_try { "try " } else { "" };
    write!(formatter, "{}{prefix}{}", "  ".repeat(depth), describe(&node.action))?;
    if !node.is_order_observed {
        write!(formatter, ", in any order")?;
    }
    for number in &node.scalars {
        write!(formatter, " (reads #{number})")?;
    }
    writeln!(formatter, " -> {}", with_commas(node.fields.iter().map(column_name)))?;
    node.inputs.iter().try_for_each(|input| write_tree(formatter, input, depth + 1))
}

fn column_name(field: &Field) -> String {
    if !field.used {
        "_".into()
    } else if field.is_visible() {
        field.name.clone()
    } else {
        format!("[{}]", field.name)
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Load(load) => {
            let format = load.input.format.name();
            format!("Load {format}, {} of {} files", load.wanted_files().count(), load.is_file_wanted.len())
        }
        Action::Range(start, end) => format!("Range {start}, {end}"),
        Action::Items(list) => format!("Items {list}"),
        Action::LetRows(number) => format!("LetRows #{number}"),
        Action::ReadHeldRows(number) => format!("ReadHeldRows {number}"),
        Action::Step(Step::Filter(test)) => format!("Filter {test}"),
        Action::Step(Step::Project(values)) => format!("Project {}", Expr::comma_separated(values)),
        Action::Step(Step::Explode(list)) => format!("Explode {list}"),
        Action::Step(Step::Fields { text, separator, .. }) => format!("Fields of {text} on {separator}"),
        Action::Step(Step::Parse { text, regex, .. }) => format!("Parse {text} with /{}/", regex.as_str()),
        Action::Step(Step::Count { amounts, .. }) => format!("Count {}", Expr::comma_separated(amounts)),
        Action::Step(Step::EndPartition { labels, .. }) => {
            format!("EndPartition {}", Expr::comma_separated(labels))
        }
        Action::Aggregate(aggregation) => format!("Aggregate {}", describe_aggregation(aggregation)),
        Action::Scan(aggregation) => format!("Scan {}", describe_aggregation(aggregation)),
        Action::Sort(sort) => describe_sort(sort),
        Action::Take(rows) => format!("Take {rows}"),
        Action::NumberRows => "Number".into(),
        Action::Join(join) => {
            let pairs = join.left_keys.iter().zip(&join.right_keys);
            let tests = pairs.map(|(left, right)| format!("{left} == {right}"));
            let tests = tests.chain(join.inequalities.iter().map(ToString::to_string));
            let asof = if join.is_asof { " asof" } else { "" };
            let mut text = format!("Join {:?}{asof} on ({})", join.kind, with_commas(tests));
            let side = if join.passed_keys.from_left { "left" } else { "right" };
            for (_, number) in &join.passed_keys.filters {
                text += &format!(", making key filter {number} of the {side} side");
            }
            text
        }
        Action::Union => "Union".into(),
        Action::HoldRows(number) => format!("HoldRows {number}"),
        Action::Repeat(repeat) => format!("Repeat {} rounds, holding {}", repeat.rounds, repeat.previous),
        Action::Stream(stream) => format!("Stream {:?}", stream.command),
    }
}

fn describe_aggregation(aggregation: &Aggregation) -> String {
    let Aggregation { keys, calls, results, value_order, combines, derived, .. } = aggregation;
    let (calls, results) =
        derived.as_ref().map_or((calls, results), |derived| (&derived.calls, &derived.results));
    let calls = with_commas(calls.iter().map(ToString::to_string));
    let combiner = if *combines { ", with a combiner" } else { "" };
    let keys = Expr::comma_separated(keys);
    let order = if value_order.is_empty() {
        String::new()
    } else {
        format!(" in the order ({})", describe_order(value_order))
    };
    format!("({calls}) by ({keys}){order} giving ({}){combiner}", Expr::comma_separated(results))
}

fn describe_order(keys: &[SortKey]) -> String {
    with_commas(keys.iter().map(|key| format!("{}{}", key.value, if key.descending { " desc" } else { "" })))
}

fn describe_sort(sort: &Sort) -> String {
    let mut text = format!("Sort by {}", describe_order(&sort.keys));
    if let Some(limit) = sort.limit {
        let combiner = if limit.combines { ", with a combiner" } else { "" };
        text += &format!(", keeping {} per {} keys{combiner}", limit.rows, limit.group_key_count);
    }
    text
}

fn with_commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

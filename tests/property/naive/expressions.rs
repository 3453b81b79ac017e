//! The value of an expression in one row, or over one group.

use std::path::Path;

use mrflow::data::Value;

use super::aggregates::{best, summarize};
use super::operators::{binary, convert, hash, is_true, may_be_refused, number};
use super::{Named, Outcome, Row, Stop, afford, pipeline};
use crate::script::{Expr, Fold, Item, Kind, Rank};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub named: &'a Named,
    pub names: &'a [String],
    pub row: Option<&'a Row>,
    /// The rows that aggregates see.
    pub group: &'a [&'a Row],
    /// In a scan, those rows and the later ones of their group.
    pub whole_group: &'a [&'a Row],
    /// The parameters of the lambda that is being called.
    pub parameters: &'a [(&'a str, &'a Value)],
    /// Whether this is under `try`.
    pub is_tried: bool,
}

impl<'a> Scope<'a> {
    pub fn new(named: &'a Named, names: &'a [String]) -> Self {
        Self { named, names, row: None, group: &[], whole_group: &[], parameters: &[], is_tried: false }
    }

    pub fn at(self, row: &'a Row) -> Self {
        Self { row: Some(row), ..self }
    }

    pub fn items(self, items: &[Item]) -> Outcome<Vec<Value>> {
        items.iter().map(|(_, value)| self.value(value)).collect()
    }

    fn values(self, exprs: &[Expr]) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub fn value(self, expr: &Expr) -> Outcome<Value> {
        let holds = |expr| self.value(expr).map(|value| is_true(&value));
        Ok(match expr {
            Expr::Constant(value) => value.clone(),
            Expr::Name(name) => self.look_up(name),
            Expr::Binary("and", sides) => Value::Bool(holds(&sides[0])? && holds(&sides[1])?),
            Expr::Binary("or", sides) => Value::Bool(holds(&sides[0])? || holds(&sides[1])?),
            Expr::Binary("??", sides) => match self.value(&sides[0])? {
                Value::Null => self.value(&sides[1])?,
                value => value,
            },
            Expr::Binary(operator, sides) => {
                let sides = self.ranked(operator, self.values(&sides[..])?)?;
                binary(operator, &sides[0], &sides[1])?
            }
            Expr::If(parts) => self.value(if holds(&parts[0])? { &parts[1] } else { &parts[2] })?,
            Expr::Call("not", operands) => Value::Bool(!holds(&operands[0])?),
            Expr::Call("try", operands) => match (Scope { is_tried: true, ..self }).value(&operands[0]) {
                Err(Stop::Failed(_)) => Value::Null,
                outcome => outcome?,
            },
            Expr::Call(name, operands) => call(name, &self.ranked(name, self.values(operands)?)?)?,
            Expr::Method(name, operands, kind) => {
                let operands = self.values(operands)?;
                on_list(&operands[0], |items| {
                    method(name, &self.ranked(name, items.to_vec())?, &operands[1..], *kind)
                })?
            }
            Expr::Each(name, parts) => on_list(&self.value(&parts[0])?, |items| {
                let mut results = Vec::new();
                for item in items {
                    let result = Scope { parameters: &[("x", item)], ..self }.value(&parts[1])?;
                    results.extend(if *name == "map" {
                        Some(result)
                    } else {
                        is_true(&result).then(|| item.clone())
                    });
                }
                Ok(Value::list(results))
            })?,
            Expr::List(items) => Value::list(self.values(items)?),
            Expr::Record(fields) => Value::Record(
                fields.iter().map(|(name, _)| name.as_str().into()).zip(self.items(fields)?).collect(),
            ),
            Expr::Member(record, name) => match self.value(record)? {
                Value::Record(fields) => {
                    fields.iter().find(|(other, _)| **other == **name).unwrap().1.clone()
                }
                _ => Value::Null,
            },
            Expr::Index(list, index) => on_list(&self.value(list)?, |items| {
                let position = usize::try_from(if *index < 0 { items.len() as i64 + index } else { *index });
                position
                    .ok()
                    .and_then(|position| items.get(position))
                    .cloned()
                    .ok_or(Stop::Failed("no such item"))
            })?,
            Expr::Slice(text, start, end) => match self.value(text)?.as_text() {
                Some(text) => Value::text(&text.chars().take(*end).skip(*start).collect::<String>()),
                None => Value::Null,
            },
            Expr::Aggregate(name, operands, kind) => match &operands[..] {
                [] => Value::integer(self.group.len() as i64),
                [value] => summarize(name, &self.column(value)?, *kind)?,
                _ => best(*name == "max_by", &self.column(&operands[0])?, &self.column(&operands[1])?)?,
            },
            Expr::Values => self.collect(&Expr::Name("value".into()))?,
            Expr::Lag(value, rows) => self.column(value)?.into_iter().rev().nth(*rows).unwrap_or(Value::Null),
            Expr::Lead(value, rows) => {
                let values = Scope { group: self.whole_group, ..self }.column(value)?;
                values.into_iter().nth(self.group.len() - 1 + rows).unwrap_or(Value::Null)
            }
            Expr::Fill(value) => {
                self.column(value)?.into_iter().rfind(|value| !value.is_null()).unwrap_or(Value::Null)
            }
            Expr::Rank(rank) => self.rank(rank)?,
            Expr::Over(value, rows) => {
                Scope { group: &self.group[self.group.len().saturating_sub(*rows)..], ..self }.value(value)?
            }
            Expr::Fold(fold) => {
                let list = if fold.over_rows { self.collect(&fold.items)? } else { self.value(&fold.items)? };
                on_list(&list, |items| self.fold(fold, items))?
            }
            Expr::Scalar(rows) => pipeline(rows, self.named)?.rows[0].values[0].clone(),
        })
    }

    fn rank(self, rank: &Rank) -> Outcome<Value> {
        let is_before = |first: &Value, second: &Value| {
            !first.is_null()
                && (second.is_null()
                    || is_true(&binary(if rank.descends { ">" } else { "<" }, first, second).unwrap()))
        };
        let own = self.look_up(&rank.field);
        let mut earlier =
            Scope { group: self.whole_group, ..self }.column(&Expr::Name(rank.field.clone()))?;
        earlier.retain(|value| is_before(value, &own));
        if rank.is_dense {
            earlier.sort();
            earlier.dedup_by(|first, second| !is_before(first, second) && !is_before(second, first));
        }
        Ok(Value::integer(earlier.len() as i64 + 1))
    }

    /// Passes on the operands of an operator or function. Under `try`, the check on ranking decides rows.
    fn ranked(self, name: &str, values: Vec<Value>) -> Outcome<Vec<Value>> {
        let ranks = matches!(name, "<" | "<=" | ">" | ">=" | "least" | "greatest" | "min" | "max");
        if ranks && self.is_tried && may_be_refused(&values) { Err(Stop::Unsettled) } else { Ok(values) }
    }

    fn look_up(self, name: &str) -> Value {
        if let Some((_, value)) = self.parameters.iter().find(|(other, _)| *other == name) {
            return (*value).clone();
        }
        let row = self.row.unwrap();
        match self.names.iter().position(|other| other == name) {
            Some(position) => row.values[position].clone(),
            None => row.place.as_ref().unwrap()
                [["file", "offset", "line_number"].iter().position(|other| *other == name).unwrap()]
            .clone(),
        }
    }

    fn column(self, expr: &Expr) -> Outcome<Vec<Value>> {
        self.group.iter().map(|row| self.at(row).value(expr)).collect()
    }

    fn collect(self, expr: &Expr) -> Outcome<Value> {
        summarize("collect", &self.column(expr)?, Kind::Other)
    }

    fn fold(self, fold: &Fold, items: &[Value]) -> Outcome<Value> {
        let mut items = items.iter().filter(|item| !item.is_null());
        let start = match &fold.start {
            Some(start) => self.value(start)?,
            None => items.next().cloned().unwrap_or(Value::Null),
        };
        items.try_fold(convert(&start, fold.kind)?, |state, item| {
            afford(state.bytes(), 20_000)?;
            Scope { parameters: &[("a", &state), ("b", item)], ..self }.value(&fold.step)
        })
    }
}

fn on_list(list: &Value, work: impl FnOnce(&[Value]) -> Outcome<Value>) -> Outcome<Value> {
    list.as_list().map_or(Ok(Value::Null), work)
}

fn call(name: &str, operands: &[Value]) -> Outcome<Value> {
    let (first, text) = (&operands[0], operands[0].to_string());
    Ok(match name {
        "concat" => Value::text(&operands.iter().map(Value::to_string).collect::<String>()),
        "least" | "greatest" => best(name == "greatest", operands, operands)?,
        _ if operands.iter().any(Value::is_null) => Value::Null,
        "len" => Value::integer(first.as_list().map_or(text.chars().count(), <[_]>::len) as i64),
        "text" => Value::text(&text),
        "lower" => Value::text(&text.to_lowercase()),
        "basename" => Value::text(&Path::new(&text).file_name().unwrap().to_string_lossy()),
        "hash" => Value::integer(hash(&text)),
        "contains" => Value::Bool(text.contains(&operands[1].to_string())),
        "split" => Value::list(text.split(&operands[1].to_string()).map(Value::text)),
        "number" => convert(first, Kind::Number)?,
        "float" => convert(first, Kind::Float)?,
        "floor" => Value::Number(number(first)?.floor_divide(1.into())?),
        "round" => Value::Number(number(first)?.round(operands[1].as_whole().unwrap() as i32)?),
        _ => unreachable!("the function {name}"),
    })
}

fn method(name: &str, items: &[Value], operands: &[Value], kind: Kind) -> Outcome<Value> {
    let mut items = items.to_vec();
    match name {
        "sort" => items.sort(),
        "reverse" => items.reverse(),
        "take" => items.truncate(operands[0].as_whole().unwrap() as usize),
        "join" => {
            return Ok(Value::text(
                &items.iter().map(Value::to_string).collect::<Vec<_>>().join(&operands[0].to_string()),
            ));
        }
        _ => return summarize(name, &items, kind),
    }
    Ok(Value::list(items))
}

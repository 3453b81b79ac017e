//! The conversions that the binder adds. For example, the `auto` in `price + 1` is converted to a number.

use super::columns::{Items, in_every_row, one_value, row_by_row, with_owner_rows};

use crate::data::{Column, Faults, TimeKind, Type, Value, find_field};
use crate::error::{Error, Result};
use crate::functions::{Function, function, to_auto};
use crate::wording::quote;

/// The function that converts to this type, such as `number`.
fn converter(to: &Type) -> Option<&'static Function> {
    function(match to {
        Type::Text => "text",
        Type::Number => "number",
        Type::Float => "float",
        Type::Date => "date",
        Type::DateTime => "datetime",
        Type::Time => "time",
        Type::Bool => "bool",
        _ => return None,
    })
}

pub(super) fn apply(column: &Column, from: &Type, to: &Type, rows: usize, faults: &mut Faults) -> Column {
    match (column, from.item(), to) {
        _ if from == to => column.clone(),
        (Column::Constant(given), ..) if rows > 1 => in_every_row(value(given, from, to), rows, faults),
        (_, _, Type::Date) => {
            let times = apply(column, from, &Type::DateTime, rows, faults);
            row_by_row(rows, faults, |row| exact_date(times.value(row)))
        }
        _ if let Some(converter) = converter(to) => {
            converter.call(std::slice::from_ref(column), rows, faults)
        }
        (Column::List(_), Some(from), Type::List(to)) => {
            let items = Items::of(column, rows);
            let converted = with_owner_rows(&items.owners, faults, |faults| {
                apply(&items.values, &from, to, items.owners.len(), faults)
            });
            items.with_values(converted)
        }
        _ => row_by_row(rows, faults, |row| value(&column.value(row), from, to)),
    }
}

/// Converts to a date. Unlike `date(x)`, an implicit conversion must not drop a time of day.
fn exact_date(value: Value) -> Result<Value> {
    match value {
        Value::Time(time) if time.is_midnight() => Ok(Value::Time(time.with_kind(TimeKind::Date))),
        Value::Time(time) => Err(Error::new(format!("{time} has a time of day, so it is not a date"))
            .with_help("write `date(x)` to keep only the day, or use a `datetime` in place of the `date`")),
        _ => Ok(value),
    }
}

/// Converts one value.
pub fn value(given: &Value, from: &Type, to: &Type) -> Result<Value> {
    Ok(match (given, to) {
        (Value::Null, _) => Value::Null,
        _ if from == to => given.clone(),
        (_, Type::Auto) => to_auto(given),
        (Value::List(items), Type::List(to)) => {
            let from = from.item().unwrap_or(Type::Auto);
            Value::List(items.iter().map(|item| value(item, &from, to)).collect::<Result<_>>()?)
        }
        (Value::Record(fields), Type::Record(wanted)) => {
            let convert = |(name, to): &(String, Type)| {
                let from = match from {
                    Type::Record(types) => find_field(types, name),
                    _ => None,
                };
                Ok(match fields.iter().find(|(other, _)| **other == **name) {
                    Some((name, given)) => (name.clone(), value(given, from.unwrap_or(&Type::Auto), to)?),
                    None => (name.as_str().into(), Value::Null),
                })
            };
            if let Some((extra, _)) = fields.iter().find(|(name, _)| find_field(wanted, name).is_none()) {
                return Err(Error::new(format!("the record has a field {}, which {to} lacks", quote(extra))));
            }
            Value::Record(wanted.iter().map(convert).collect::<Result<_>>()?)
        }
        _ if converter(to).is_some() => {
            one_value(|faults| apply(&Column::Constant(given.clone()), from, to, 1, faults))?
        }
        (_, Type::List(_)) => {
            return Err(Error::new(format!("{} is not a list", given.quoted()))
                .with_help("cut text into a list with `split(x, \",\")`"));
        }
        _ => return Err(Error::new(format!("{} is not of the type {to}", given.quoted()))),
    })
}

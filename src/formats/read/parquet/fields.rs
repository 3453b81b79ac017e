//! The fields of a `load` of several Parquet files, whose columns may differ in type.

use super::Footer;
use crate::data::{Batch, Column, Faults, Number, Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::formats::read::Input;
use crate::formats::read::fields::Matcher;
use crate::formats::write::StoredType;

pub fn add_parquet_fields(input: &mut Input) -> Result<()> {
    let mut matcher = Matcher::default();
    for source in &mut input.sources {
        let footer = Footer::read(source)?;
        source.columns = matcher.add(&footer.names);
        source.footer = Some(footer);
    }
    for (field, name) in matcher.names.into_iter().enumerate() {
        let mut known = Type::Null;
        for (file, footer, column) in input.deciding_columns(field) {
            let own = footer.of_type(column);
            known = shared_type(&known, &own).ok_or_else(|| {
                Error::new(format!("column `{name}` is {own} in {file}, but {known} in an earlier file"))
                    .with_help(
                        "load the files apart, give them the same `with types = {…}`, and `union` them",
                    )
            })?;
        }
        input.fields.push((name, known));
    }
    Ok(())
}

impl Input {
    /// The columns that decide a field's type, with their files. One of nothing but nulls counts only if all
    /// are so, since programs give it any type.
    fn deciding_columns(&self, field: usize) -> Vec<(&str, &Footer, usize)> {
        let columns = self.sources.iter().filter_map(|source| {
            Some((source.name.as_str(), source.footer.as_ref()?, source.column(field)?))
        });
        let (null, filled): (Vec<_>, Vec<_>) =
            columns.partition(|(_, footer, column)| footer.is_all_null(*column));
        if !filled.is_empty() {
            return filled;
        }
        null.into_iter().filter(|(_, footer, column)| footer.of_type(*column) != Type::Null).take(1).collect()
    }

    /// The Parquet type of a field, if it is the same in all files.
    pub fn stored_type(&self, field: usize) -> Option<StoredType> {
        let columns = self.deciding_columns(field);
        let mut types = columns.iter().map(|(_, footer, column)| footer.nodes[*column].stored_type());
        let first = types.next()?;
        types.all(|other| other == first).then_some(first)
    }

    /// The names and types of the columns of the first file, if it is Parquet.
    pub fn parquet_columns(&self) -> Option<Vec<(String, StoredType)>> {
        let footer = self.sources.first()?.footer.as_ref()?;
        Some(footer.names.iter().cloned().zip(footer.nodes.iter().map(|node| node.stored_type())).collect())
    }
}

/// A type that holds the values of both.
fn shared_type(left: &Type, right: &Type) -> Option<Type> {
    match (left, right) {
        (Type::Null, known) | (known, Type::Null) => Some(known.clone()),
        (Type::Auto, _) | (_, Type::Auto) => Some(Type::Auto),
        (Type::List(left), Type::List(right)) => shared_type(left, right).map(Type::list_of),
        (Type::Record(left), Type::Record(right)) => {
            let mut fields = left.clone();
            for (name, ty) in right {
                match fields.iter_mut().find(|(other, _)| other == name) {
                    Some((_, known)) => *known = shared_type(known, ty)?,
                    None => fields.push((name.clone(), ty.clone())),
                }
            }
            Some(Type::Record(fields))
        }
        _ => left.common(right),
    }
}

/// A file's column as the type that all files share, and the first row whose value that would change.
pub fn converted(column: Column, rows: usize, from: &Type, to: &Type) -> (Column, Option<(usize, Error)>) {
    if from == to {
        return (column, None);
    }
    if (0..rows).all(|row| column.is_null(row)) {
        return (Column::NULL, None);
    }
    let (batch, mut faults) = (Batch::new(vec![column], rows), Faults::new());
    let converted =
        Expr::column(0, "", from.clone(), Span::default()).converted(to).evaluate(&batch, &mut faults);
    let failed = faults.into_iter().next().map(|fault| (fault.row, Error::new(fault.error.message.clone())));
    let rounded = (0..rows).find_map(|row| {
        let number = first_rounded(&batch.columns[0].value(row), to)?;
        let error = Error::new(format!("it has floats in other files, and no float is exactly {number}"));
        Some((
            row,
            error.with_help(
                "load the files apart, `with types = {…}` that make it `number`, and `union` them",
            ),
        ))
    });
    (converted, failed.or(rounded))
}

/// The first number in a value that would change by becoming a float.
fn first_rounded(value: &Value, to: &Type) -> Option<Number> {
    match (value, to) {
        (Value::Number(number), Type::Float) => {
            let is_exact = number.mantissa().abs() < 10i128.pow(15)
                || Number::from_float(number.to_float()) == Ok(*number);
            (!is_exact).then_some(*number)
        }
        (Value::List(items), Type::List(to)) => items.iter().find_map(|item| first_rounded(item, to)),
        (Value::Record(fields), Type::Record(types)) => fields.iter().find_map(|(name, value)| {
            first_rounded(value, &types.iter().find(|(other, _)| **other == **name)?.1)
        }),
        _ => None,
    }
}

//! The classic mistake, `job.setCombinerClass(MyReducer.class)`, made on purpose. Only a trace can make it.

use super::recorder::Row;
use super::states::over;
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, convert_value};
use crate::jobs::Aggregates;
use crate::plan::{Call, Field};
use crate::teach::pairs::{call_starts, result_columns};
use crate::teach::partitioner::evaluated;
use crate::teach::wording::plain;

pub struct Naive<'a> {
    aggregates: &'a Aggregates,
    results: Vec<(&'a Field, &'a Expr)>,
}

impl<'a> Naive<'a> {
    /// Fails where Hadoop would too: a combiner's output must have the form of its input.
    pub fn new(aggregates: &'a Aggregates) -> Result<Self> {
        let naive = Self { aggregates, results: result_columns(aggregates) };
        let is_numeric = |ty: &Type| matches!(ty, Type::Number | Type::Float | Type::Auto);
        for (field, result) in &naive.results {
            let arguments = naive.calls(result).flat_map(|(call, _)| call.arguments.iter().enumerate());
            let inputs: Vec<_> = arguments
                .filter(|(position, argument)| *position == 0 || argument.as_constant().is_none())
                .collect();
            let fits = |(_, input): &(usize, &Expr)| {
                plain(input) == plain(inputs[0].1)
                    && (input.ty == result.ty || is_numeric(&input.ty) && is_numeric(&result.ty))
            };
            if !inputs.iter().all(fits) {
                return Err(Error::new(format!("this reducer cannot be its own combiner: `{}` does not have the form of the values that it is made from", field.name))
                    .at(aggregates.results.span)
                    .with_help("try `--naive-combiner` on an aggregate that makes one number of many, such as `avg` or `median`"));
            }
        }
        Ok(naive)
    }

    /// The calls that a result reads, each with where its columns start in a pair.
    fn calls(&self, result: &Expr) -> impl Iterator<Item = (&'a Call, usize)> + use<'a> {
        let (read, keys) = (result.fields(), self.aggregates.keys);
        let calls = (keys..).zip(self.aggregates.calls.iter().zip(call_starts(self.aggregates)));
        calls.filter(move |(column, _)| read.contains(column)).map(|(_, call)| call)
    }

    fn result(&self, result: &Expr, pairs: &[Row]) -> Result<Value> {
        let calls = self.aggregates.calls.iter().zip(call_starts(self.aggregates));
        let values = calls.map(|(call, start)| over(call, start, pairs).unwrap_or_default());
        let row: Row = pairs[0][..self.aggregates.keys].iter().cloned().chain(values).collect();
        evaluated(result, &row).ok_or_else(|| {
            Error::new("as a combiner, this reducer fails on a part of some key's values")
                .at(self.aggregates.results.span)
                .with_help("try fewer `--mappers`, or leave `--naive-combiner` out")
        })
    }

    /// The reducer's results for the pairs of one key.
    pub fn reduce(&self, pairs: &[Row]) -> Result<Row> {
        self.results.iter().map(|(_, result)| self.result(result, pairs)).collect()
    }

    /// Reduces what the combiners sent: each a pair, followed by its results. Gives the `right` row with
    /// these results in it, and the right results if they differ.
    pub fn finish(&self, partial: &[Row], right: &Row) -> Result<(Row, Option<Row>)> {
        let (mut row, mut expected) = (right.clone(), Row::new());
        for (position, (field, result)) in self.results.iter().enumerate() {
            let mut pairs = partial.to_vec();
            for pair in &mut pairs {
                let value = pair[pair.len() - self.results.len() + position].clone();
                for (call, start) in self.calls(result).filter(|(call, _)| !call.arguments.is_empty()) {
                    pair[start] = convert_value(&value, &result.ty, &call.arguments[0].ty)?;
                }
            }
            let column = self.aggregates.results.fields.iter().position(|other| std::ptr::eq(other, *field));
            expected
                .push(std::mem::replace(&mut row[column.unwrap_or_default()], self.result(result, &pairs)?));
        }
        let is_wrong = row != *right;
        Ok((row, is_wrong.then_some(expected)))
    }
}

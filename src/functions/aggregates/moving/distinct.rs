//! The moving aggregates that count how often each value is in the frame.

use std::cmp::{Ordering, Reverse};

use hashbrown::HashMap;

use super::Method;
use super::multiset::Multiset;
use crate::data::order::ParsedValue;
use crate::data::{Column, Value, codec};
use crate::error::Result;
use crate::functions::aggregates::state::heap_bytes_of;
use crate::functions::to_auto;

/// `count_distinct`, which needs no order, and so can use a hash table.
#[derive(Default)]
pub(super) struct DistinctCount {
    /// The value of the current row, encoded.
    key: Vec<u8>,
}

#[derive(Default)]
pub(super) struct KeyCounts {
    counts: HashMap<Vec<u8>, usize>,
    key_bytes: usize,
}

impl DistinctCount {
    /// Returns `None` for null.
    fn key_of(&mut self, column: &Column, row: usize) -> Option<&[u8]> {
        self.key.clear();
        codec::write_key(&mut self.key, column, row);
        if column.is_null(row) { None } else { Some(&self.key) }
    }
}

impl Method for DistinctCount {
    type State = KeyCounts;

    fn enter(&mut self, state: &mut KeyCounts, arguments: &[Column], row: usize) {
        let Some(key) = self.key_of(&arguments[0], row) else { return };
        let count = state.counts.entry_ref(key).or_default();
        *count += 1;
        if *count == 1 {
            state.key_bytes += key.len();
        }
    }

    fn leave(&mut self, state: &mut KeyCounts, arguments: &[Column], row: usize) {
        let Some(key) = self.key_of(&arguments[0], row) else { return };
        let Some(count) = state.counts.get_mut(key) else { return };
        *count -= 1;
        if *count == 0 {
            state.counts.remove(key);
            state.key_bytes -= key.len();
        }
    }

    fn result(&mut self, state: &mut KeyCounts) -> Result<Value> {
        Ok(Value::integer(state.counts.len() as i64))
    }

    fn heap_bytes(state: &KeyCounts) -> usize {
        state.counts.capacity() * 2 * size_of::<(Vec<u8>, usize)>() + state.key_bytes
    }
}

/// `unique` and `tally`.
pub(super) enum DistinctValues {
    Values,
    /// The two items of a pair must have one type, so unless the values are numbers, both become `auto`s.
    Tally {
        as_autos: bool,
    },
}

#[derive(Default)]
pub(super) struct FormCounts {
    forms: Multiset<Form>,
    value_bytes: usize,
}

/// A value as it is written. Equal values from JSON may have several forms, and the result has the lowest.
#[derive(Clone)]
struct Form(ParsedValue);

impl Ord for Form {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0).then_with(|| self.0.value.form_order(&other.0.value))
    }
}

impl PartialOrd for Form {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Form {}

impl Method for DistinctValues {
    type State = FormCounts;

    fn enter(&mut self, state: &mut FormCounts, arguments: &[Column], row: usize) {
        let value = arguments[0].value(row);
        let bytes = heap_bytes_of(&value);
        if !value.is_null() && state.forms.add(Form(value.sort_key())) == 1 {
            state.value_bytes += bytes;
        }
    }

    fn leave(&mut self, state: &mut FormCounts, arguments: &[Column], row: usize) {
        let form = Form(arguments[0].value(row).sort_key());
        if state.forms.remove(&form) == Some(0) {
            state.value_bytes -= heap_bytes_of(&form.0.value);
        }
    }

    fn result(&mut self, state: &mut FormCounts) -> Result<Value> {
        let forms: Vec<_> = state.forms.counts().map(|(form, count)| (&form.0.value, count)).collect();
        Ok(Value::list(forms.chunk_by(|first, second| first.0 == second.0).map(|equal| {
            let value = equal[0].0.clone();
            let Self::Tally { as_autos } = *self else { return value };
            let pair = [value, Value::integer(equal.iter().map(|(_, count)| *count as i64).sum())];
            if as_autos { Value::list(pair.iter().map(to_auto)) } else { Value::list(pair) }
        })))
    }

    fn heap_bytes(state: &FormCounts) -> usize {
        state.forms.bytes() + state.value_bytes
    }
}

/// `mode`. Of several values that are equally frequent, it gives the smallest.
pub(super) struct MostFrequent;

#[derive(Default)]
pub(super) struct Frequencies {
    forms: FormCounts,
    values: Multiset<ParsedValue>,
    /// Each value with its count, the most frequent first.
    ranking: Multiset<(Reverse<usize>, ParsedValue)>,
}

impl Frequencies {
    fn change_count(&mut self, value: ParsedValue, old_count: usize, new_count: usize) {
        self.ranking.remove(&(Reverse(old_count), value.clone()));
        if new_count > 0 {
            self.ranking.add((Reverse(new_count), value));
        }
    }
}

impl Method for MostFrequent {
    type State = Frequencies;

    fn enter(&mut self, state: &mut Frequencies, arguments: &[Column], row: usize) {
        DistinctValues::Values.enter(&mut state.forms, arguments, row);
        if !arguments[0].is_null(row) {
            let value = arguments[0].value(row).sort_key();
            let count = state.values.add(value.clone());
            state.change_count(value, count - 1, count);
        }
    }

    fn leave(&mut self, state: &mut Frequencies, arguments: &[Column], row: usize) {
        DistinctValues::Values.leave(&mut state.forms, arguments, row);
        let value = arguments[0].value(row).sort_key();
        if let Some(count) = state.values.remove(&value) {
            state.change_count(value, count + 1, count);
        }
    }

    fn result(&mut self, state: &mut Frequencies) -> Result<Value> {
        let Some((_, value)) = state.ranking.first() else { return Ok(Value::Null) };
        let form = state.forms.forms.first_alike(&Form(value.clone()), |form| form.0.value == value.value);
        Ok(form.map(|form| form.0.value.clone()).unwrap_or_default())
    }

    fn heap_bytes(state: &Frequencies) -> usize {
        state.forms.forms.bytes() + state.values.bytes() + state.ranking.bytes() + 3 * state.forms.value_bytes
    }
}

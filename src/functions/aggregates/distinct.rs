//! The aggregates `unique`, `count_distinct` and `tally`. The state is a hash table of the group's values.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::state::{State, heap_bytes_of};
use crate::data::{Column, Value, codec};
use crate::error::Result;
use crate::functions::StateParts;
use crate::functions::conversions::to_auto;

/// What the aggregate gives as its result.
#[derive(Clone, Copy)]
pub(super) enum Gives {
    Values,
    Count,
    /// The two items of a pair must have one type, so unless the values are numbers, both become `auto`s.
    Tally {
        as_autos: bool,
    },
}

#[derive(Clone)]
pub(super) struct Distinct {
    gives: Gives,
    hasher: RandomState,
    counts: HashTable<(Value, i64)>,
    value_bytes: usize,
}

impl Distinct {
    pub fn new(gives: Gives) -> Self {
        Self { gives, hasher: RandomState::default(), counts: HashTable::new(), value_bytes: 0 }
    }

    fn count(&mut self, value: Value, times: i64) {
        let hash = |value: &Value| match value {
            Value::Text(text, _) => self.hasher.hash_one(&**text),
            Value::Number(number) => self.hasher.hash_one(number),
            _ => {
                let mut key = Vec::new();
                codec::write_key(&mut key, &Column::Constant(value.clone()), 0);
                self.hasher.hash_one(key)
            }
        };
        let entry = self.counts.entry(hash(&value), |(known, _)| *known == value, |(known, _)| hash(known));
        let mut entry = entry.or_insert_with(|| {
            self.value_bytes += heap_bytes_of(&value);
            (value.clone(), 0)
        });
        let (known, count) = entry.get_mut();
        *count += times;
        if value.form_order(known).is_lt() {
            *known = value;
        }
    }

    fn has_counts(&self) -> bool {
        matches!(self.gives, Gives::Tally { .. })
    }

    fn sorted(&self, item: impl Fn(&(Value, i64)) -> Value) -> Value {
        let mut entries: Vec<_> = self.counts.iter().collect();
        entries.sort_by_cached_key(|(value, _)| value.clone().sort_key());
        if entries.is_empty() { Value::Null } else { Value::list(entries.into_iter().map(item)) }
    }
}

impl State for Distinct {
    fn add(&mut self, arguments: &[Column], row: usize) {
        // A text that is already in the table does not have to be copied.
        if let Column::Text(texts) = &arguments[0]
            && let Some(text) = texts.get(row)
            && let Some((_, count)) = self.counts.find_mut(self.hasher.hash_one(text), |(known, _)| {
                matches!(known, Value::Text(known, kind) if **known == *text && *kind == texts.kind)
            })
        {
            *count += 1;
        } else if !arguments[0].is_null(row) {
            self.count(arguments[0].value(row), 1);
        }
    }

    fn merge(&mut self, saved: &Value) {
        for entry in saved.as_list().unwrap_or_default().chunks(if self.has_counts() { 2 } else { 1 }) {
            self.count(entry[0].clone(), entry.get(1).and_then(Value::as_whole).unwrap_or(1));
        }
    }

    fn save(self) -> Value {
        if self.has_counts() {
            Value::list(self.counts.into_iter().flat_map(|(value, count)| [value, Value::integer(count)]))
        } else {
            Value::list(self.counts.into_iter().map(|(value, _)| value))
        }
    }

    fn result(&self) -> Result<Value> {
        Ok(match self.gives {
            Gives::Count => Value::integer(self.counts.len() as i64),
            Gives::Values => self.sorted(|(value, _)| value.clone()),
            Gives::Tally { as_autos } => self.sorted(|(value, count)| {
                let pair = [value.clone(), Value::integer(*count)];
                if as_autos { Value::list(pair.iter().map(to_auto)) } else { Value::list(pair) }
            }),
        })
    }

    fn heap_bytes(&self) -> usize {
        self.counts.capacity() * size_of::<(Value, i64)>() + self.value_bytes
    }

    fn parts(&self) -> StateParts {
        match self.gives {
            Gives::Count => vec![("unique", self.sorted(|(value, _)| value.clone()))],
            Gives::Values | Gives::Tally { .. } => Vec::new(),
        }
    }
}

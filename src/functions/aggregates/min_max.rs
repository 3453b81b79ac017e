//! The fast path of `min` and `max`. It compares numbers, and `auto`s that are plain decimals, as integers.

use std::cmp::Ordering;

use super::min_max_by::Best;
use super::state::{self, State, States, grow_to};
use crate::data::{Column, Faults, Number, Numbers, TextBuilder, TextKind, Texts, Type, Value, prefetch_all};
use crate::functions::Accumulator;

pub(super) fn start(types: &[Type], wanted: Ordering) -> Box<dyn Accumulator> {
    let best_texts = match types.first() {
        Some(Type::Number) => None,
        Some(Type::Auto) => Some(Vec::new()),
        _ => return state::start(Best::new(wanted)),
    };
    Box::new(MinMax { wanted, keys: Numbers::default(), best_texts, others: States::new(Best::new(wanted)) })
}

struct MinMax {
    wanted: Ordering,
    /// For each group, the mantissa of its best value. For `min` it is negated, so that larger is always
    /// better. Null is the smallest integer, with or without negation, so it loses to every value.
    keys: Numbers,
    /// If the values are `auto`s, the text of each group's best value.
    best_texts: Option<Vec<ShortText>>,
    /// The best values among the rows that do not fit in `keys`. It is empty until there is such a row.
    others: States<Best>,
}

/// The text of a plain decimal, which is short enough to keep without allocating.
#[derive(Clone, Copy)]
struct ShortText {
    bytes: [u8; Self::MAX_LENGTH],
    length: u8,
    kind: TextKind,
}

impl ShortText {
    /// 18 digits, a sign and a point.
    const MAX_LENGTH: usize = 20;
    const NONE: Self = Self { bytes: [0; Self::MAX_LENGTH], length: 0, kind: TextKind::Auto };

    fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes()).ok().filter(|text| !text.is_empty())
    }

    fn set(&mut self, text: &[u8], kind: TextKind) {
        self.bytes[..text.len()].copy_from_slice(text);
        self.length = text.len() as u8;
        self.kind = kind;
    }
}

impl MinMax {
    fn groups(&self) -> usize {
        self.keys.mantissas.len()
    }

    /// Adds a column on the fast path. Returns `None`, and adds nothing, if its values do not fit in `keys`.
    fn add_to_keys(&mut self, groups: &[u32], column: &Column) -> Option<()> {
        let (numbers, texts) = match (column, &self.best_texts) {
            (Column::Number(numbers), None) => (numbers, None),
            (Column::Text(texts), Some(_)) if texts.kind.is_auto() => (texts.numbers()?, Some(texts)),
            _ => return None,
        };
        self.widen(numbers.scale);
        prefetch_all(&self.keys.mantissas, groups);
        let widened =
            if numbers.scale < self.keys.scale { Some(numbers.mantissas_at(self.keys.scale)?) } else { None };
        let mantissas = widened.as_ref().unwrap_or(&numbers.mantissas);
        match texts {
            Some(texts) => self.add_autos(groups, mantissas, texts),
            None => {
                let keys = &mut self.keys.mantissas[..];
                let sign = self.wanted as i64;
                for (&group, mantissa) in groups.iter().zip(mantissas) {
                    keys[group as usize] = keys[group as usize].max(mantissa.wrapping_mul(sign));
                }
            }
        }
        Some(())
    }

    fn add_autos(&mut self, groups: &[u32], mantissas: &[i64], texts: &Texts) {
        let Some(best_texts) = &mut self.best_texts else { return };
        let keys = &mut self.keys.mantissas[..];
        let sign = self.wanted as i64;
        for (row, (&group, mantissa)) in groups.iter().zip(mantissas).enumerate() {
            let key = mantissa.wrapping_mul(sign);
            let best = &mut keys[group as usize];
            if key >= *best
                && let Some(text) = texts.bytes(row)
            {
                let best_text = &mut best_texts[group as usize];
                let wins_tie = || match text.iter().cmp(best_text.bytes()) {
                    Ordering::Equal => texts.kind < best_text.kind,
                    order => order == self.wanted,
                };
                if key > *best || wins_tie() {
                    *best = key;
                    best_text.set(text, texts.kind);
                }
            }
        }
    }

    /// Raises the scale of all keys to at least this one. A value that no longer fits moves to `others`.
    fn widen(&mut self, scale: u8) {
        if scale <= self.keys.scale {
            return;
        }
        let factor = 10i64.pow((scale - self.keys.scale).into());
        for group in 0..self.groups() {
            let key = self.keys.mantissas[group];
            let widened = key.checked_mul(factor);
            if widened.is_none() && key != Numbers::NULL {
                let value = self.value_of_key(group);
                self.others().update(group as u32, |best| best.merge(&value));
            }
            self.keys.mantissas[group] = widened.unwrap_or(Numbers::NULL);
        }
        self.keys.scale = scale;
    }

    fn others(&mut self) -> &mut States<Best> {
        self.others.grow(self.groups());
        &mut self.others
    }

    /// The value that a group's key stands for.
    fn value_of_key(&self, group: usize) -> Value {
        match (self.keys.mantissas[group], &self.best_texts) {
            (Numbers::NULL, _) => Value::Null,
            (key, None) => Value::Number(Number::from_scaled(key * self.wanted as i64, self.keys.scale)),
            (_, Some(best_texts)) => best_texts[group]
                .text()
                .map_or(Value::Null, |text| Value::Text(text.into(), best_texts[group].kind)),
        }
    }

    fn best(&self, group: usize) -> Value {
        if self.others.is_empty() {
            return self.value_of_key(group);
        }
        let mut best = self.others.get(group).clone();
        best.merge(&self.value_of_key(group));
        best.save()
    }

    /// The best value of every group. This is both the state and the result.
    fn column(&self) -> Column {
        let is_plain_auto = |text: &ShortText| text.kind == TextKind::Auto;
        match &self.best_texts {
            None if self.others.is_empty() => {
                let mantissas = self.keys.mantissas.iter().map(|key| key.wrapping_mul(self.wanted as i64));
                Numbers { mantissas: mantissas.collect(), scale: self.keys.scale }.into()
            }
            Some(best_texts) if self.others.is_empty() && best_texts.iter().all(is_plain_auto) => {
                let mut texts = TextBuilder::with_capacity(TextKind::Auto, best_texts.len(), 0);
                for best_text in best_texts {
                    texts.push(best_text.text());
                }
                texts.finish()
            }
            _ => Column::from_values((0..self.groups()).map(|group| self.best(group))),
        }
    }
}

impl Accumulator for MinMax {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.keys.mantissas, group_count, Numbers::NULL);
        if let Some(best_texts) = &mut self.best_texts {
            grow_to(best_texts, group_count, ShortText::NONE);
        }
    }

    /// A saved state is just a value, so adding and merging are the same.
    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.merge(groups, &arguments[0]);
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        if !matches!(saved, Column::Constant(Value::Null)) && self.add_to_keys(groups, saved).is_none() {
            self.others().add(groups, std::slice::from_ref(saved));
        }
    }

    fn save(&mut self) -> Column {
        let saved = self.column();
        self.others.clear();
        self.keys = Numbers::default();
        if let Some(best_texts) = &mut self.best_texts {
            *best_texts = Vec::new();
        }
        saved
    }

    fn finish(&self, _: &mut Faults) -> Column {
        self.column()
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        self.best(group as usize)
    }

    fn bytes(&self) -> usize {
        let best_texts =
            self.best_texts.as_ref().map_or(0, |best_texts| best_texts.capacity() * size_of::<ShortText>());
        self.keys.mantissas.capacity() * size_of::<i64>() + best_texts + self.others.bytes()
    }
}

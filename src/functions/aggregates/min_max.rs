//! `min` and `max` of numbers, and of autos that are plain decimals, compared as 64-bit integers.

use std::cmp::Ordering;

use super::min_max_by::Best;
use super::state::{self, State, States, each_result, lengthen, or_note};
use crate::data::{Column, Faults, Number, Numbers, TextBuilder, TextKind, Texts, Type, Value, prefetch_all};
use crate::functions::Accumulator;

pub(super) fn start(types: &[Type], wanted: Ordering) -> Box<dyn Accumulator> {
    let best = Best::new(wanted);
    match types.first() {
        Some(ty @ (Type::Number | Type::Auto)) => Box::new(MinMax::new(best, *ty == Type::Auto, wanted)),
        _ => state::start(best),
    }
}

struct MinMax {
    wanted: Ordering,
    /// Each group's best mantissa, negated for `min` so that larger is always better. Null is the
    /// smallest integer, with or without negation, so it loses to everything.
    keys: Numbers,
    /// For autos, how each best was written.
    spellings: Option<Vec<Spelling>>,
    /// The best of the rows that had no key. It has no groups until there is such a row.
    others: States<Best>,
}

/// The text of a plain decimal, which is short enough to keep without allocating.
#[derive(Clone, Copy)]
struct Spelling {
    bytes: [u8; Self::MAX_LENGTH],
    length: u8,
    kind: TextKind,
}

impl Spelling {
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
        (self.length, self.kind) = (text.len() as u8, kind);
    }
}

impl MinMax {
    fn new(best: Best, is_auto: bool, wanted: Ordering) -> Self {
        Self {
            wanted,
            keys: Numbers::default(),
            spellings: is_auto.then(Vec::new),
            others: States::new(best),
        }
    }

    fn groups(&self) -> usize {
        self.keys.mantissas.len()
    }

    /// Adds a column through the keys, unless it is not of a form that has them.
    fn add_keyed(&mut self, groups: &[u32], column: &Column) -> Option<()> {
        let (numbers, texts) = match (column, &self.spellings) {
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
            Some(texts) => self.add_spelled(groups, mantissas, texts),
            None => {
                let (keys, sign) = (&mut self.keys.mantissas[..], self.wanted as i64);
                for (&group, mantissa) in groups.iter().zip(mantissas) {
                    keys[group as usize] = keys[group as usize].max(mantissa.wrapping_mul(sign));
                }
            }
        }
        Some(())
    }

    fn add_spelled(&mut self, groups: &[u32], mantissas: &[i64], texts: &Texts) {
        let Some(spellings) = &mut self.spellings else { return };
        let (keys, sign) = (&mut self.keys.mantissas[..], self.wanted as i64);
        for (row, (&group, mantissa)) in groups.iter().zip(mantissas).enumerate() {
            let key = mantissa.wrapping_mul(sign);
            let best = &mut keys[group as usize];
            if key >= *best
                && let Some(text) = texts.bytes(row)
            {
                let spelling = &mut spellings[group as usize];
                let wins_tie = || match text.iter().cmp(spelling.bytes()) {
                    Ordering::Equal => (texts.kind as u8) < spelling.kind as u8,
                    order => order == self.wanted,
                };
                if key > *best || wins_tie() {
                    *best = key;
                    spelling.set(text, texts.kind);
                }
            }
        }
    }

    /// Raises the scale of all keys to at least this one. A key that no longer fits joins `others`.
    fn widen(&mut self, scale: u8) {
        if scale <= self.keys.scale {
            return;
        }
        let factor = 10i64.pow((scale - self.keys.scale).into());
        for group in 0..self.groups() {
            let key = self.keys.mantissas[group];
            let widened = key.checked_mul(factor);
            if widened.is_none() && key != Numbers::NULL {
                let value = self.keyed(group);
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
    fn keyed(&self, group: usize) -> Value {
        match (self.keys.mantissas[group], &self.spellings) {
            (Numbers::NULL, _) => Value::Null,
            (key, None) => Value::Number(Number::scaled(key * self.wanted as i64, self.keys.scale)),
            (_, Some(spellings)) => spellings[group]
                .text()
                .map_or(Value::Null, |text| Value::Text(text.into(), spellings[group].kind)),
        }
    }

    fn best(&self, group: usize) -> Best {
        let mut best = self.others.get(group).clone();
        best.merge(&self.keyed(group));
        best
    }

    /// Every group's value at once, if the keys tell all. It is both the state and the result.
    fn column(&self) -> Option<Column> {
        match &self.spellings {
            _ if !self.others.is_empty() => None,
            None => {
                let mantissas =
                    self.keys.mantissas.iter().map(|key| key.wrapping_mul(self.wanted as i64)).collect();
                Some(Numbers { mantissas, scale: self.keys.scale }.into())
            }
            Some(spellings) if spellings.iter().all(|spelling| spelling.kind == TextKind::Auto) => {
                let mut texts = TextBuilder::with_capacity(TextKind::Auto, spellings.len(), 0);
                spellings.iter().for_each(|spelling| texts.push(spelling.text()));
                Some(texts.finish())
            }
            Some(_) => None,
        }
    }
}

impl Accumulator for MinMax {
    fn grow(&mut self, groups: usize) {
        lengthen(&mut self.keys.mantissas, groups, Numbers::NULL);
        if let Some(spellings) = &mut self.spellings {
            lengthen(spellings, groups, Spelling::NONE);
        }
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        if !matches!(arguments[0], Column::Constant(Value::Null))
            && self.add_keyed(groups, &arguments[0]).is_none()
        {
            self.others().add(groups, arguments);
        }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        if !matches!(saved, Column::Constant(Value::Null)) && self.add_keyed(groups, saved).is_none() {
            self.others().merge(groups, saved);
        }
    }

    fn save(&mut self) -> Column {
        let saved = self
            .column()
            .unwrap_or_else(|| Column::from_values((0..self.groups()).map(|group| self.best(group).save())));
        self.others.clear();
        (self.keys, self.spellings) = (Numbers::default(), self.spellings.as_ref().map(|_| Vec::new()));
        saved
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        self.column().unwrap_or_else(|| each_result(self, self.groups(), faults))
    }

    fn result(&self, group: u32, faults: &mut Faults) -> Value {
        if self.others.is_empty() {
            self.keyed(group as usize)
        } else {
            or_note(self.best(group as usize).result(), group, faults)
        }
    }

    fn bytes(&self) -> usize {
        let spellings =
            self.spellings.as_ref().map_or(0, |spellings| spellings.capacity() * size_of::<Spelling>());
        self.keys.mantissas.capacity() * size_of::<i64>() + spellings + self.others.bytes()
    }
}

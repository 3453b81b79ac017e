//! `min` and `max`. Numbers, floats and times are compared as integers, and so are `auto`s that stand for
//! plain decimals or for times. At the first value that is none of these, all groups move to the general path.

use std::cmp::Ordering;
use std::sync::Arc;

use super::best::BestValues;
use super::picks::Picks;
use super::state::grow_to;
use crate::data::sort::{float_of_signed_code, signed_float_code};
use crate::data::{Column, Faults, Numbers, TextBuilder, TextKind, Texts, TimeKind, Value, prefetch_all};
use crate::functions::Accumulator;

pub(super) fn start(wanted: Ordering) -> Box<dyn Accumulator> {
    Box::new(MinMax::new(wanted, Ties::KeepLowestForm))
}

/// Which of two equal values stays, where JSON would write them differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ties {
    KeepFirst,
    /// This does not depend on the order of merges. See [`Value::form_order`].
    KeepLowestForm,
}

pub(super) struct MinMax {
    /// How a better value compares with a worse one.
    pub wanted: Ordering,
    ties: Ties,
    group_count: usize,
    states: States,
    /// Only a scan uses it.
    running: Picks,
}

enum States {
    /// Every value so far was null.
    Empty,
    Integers(BestIntegers),
    Values(BestValues),
}

/// What the integers of a column stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Number,
    Float,
    Time(TimeKind),
    AutoNumber(TextKind),
    AutoTime(TextKind),
}

struct BestIntegers {
    meaning: Meaning,
    /// For `min` this is -1, and otherwise 1.
    sign: i64,
    /// For each group, the mantissa of its best value times `sign`, so that larger is always better.
    /// Null is the smallest integer with either sign, so it loses to every value.
    keys: Numbers,
    /// If the values are `auto`s, the text of each group's best value.
    texts: Vec<ShortText>,
}

/// The text of a number or a time, which is short enough to keep without allocating.
#[derive(Clone, Copy)]
struct ShortText {
    bytes: [u8; Self::MAX_LENGTH],
    length: u8,
}

impl ShortText {
    /// A time with nanoseconds and an offset has this length.
    const MAX_LENGTH: usize = 35;
    const NONE: Self = Self { bytes: [0; Self::MAX_LENGTH], length: 0 };

    fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes()).ok().filter(|text| !text.is_empty())
    }

    fn set(&mut self, text: &[u8]) {
        self.bytes[..text.len()].copy_from_slice(text);
        self.length = text.len() as u8;
    }
}

/// Integers that order as the rows of the column do, if it has such a form.
fn as_integers(column: &Column) -> Option<(Meaning, Arc<Numbers>)> {
    Some(match column {
        Column::Number(numbers) => (Meaning::Number, numbers.clone()),
        Column::Time(seconds, kind) => (Meaning::Time(*kind), seconds.clone()),
        Column::Float(floats) => {
            let mantissas = floats.iter().copied().map(signed_float_code).collect();
            (Meaning::Float, Arc::new(Numbers { mantissas, scale: 0 }))
        }
        Column::Text(texts) if texts.kind.is_auto() => {
            if texts.slices.iter().map(|slice| slice.length).max()? as usize > ShortText::MAX_LENGTH {
                return None;
            }
            match texts.numbers() {
                Some(numbers) => (Meaning::AutoNumber(texts.kind), numbers.clone()),
                None => (Meaning::AutoTime(texts.kind), as_integers(texts.times()?)?.1),
            }
        }
        _ => return None,
    })
}

impl BestIntegers {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.keys.mantissas, group_count, Numbers::NULL);
        if matches!(self.meaning, Meaning::AutoNumber(_) | Meaning::AutoTime(_)) {
            grow_to(&mut self.texts, group_count, ShortText::NONE);
        }
    }

    /// Gives the rows that became the best of their group. Adds nothing and gives `None` if the values do not fit.
    fn add(&mut self, groups: &[u32], column: &Column, numbers: &Numbers) -> Option<Vec<u32>> {
        if numbers.scale > self.keys.scale {
            self.keys = Numbers { mantissas: self.keys.mantissas_at(numbers.scale)?, scale: numbers.scale };
        }
        let widened =
            if numbers.scale < self.keys.scale { Some(numbers.mantissas_at(self.keys.scale)?) } else { None };
        let mantissas = widened.as_ref().unwrap_or(&numbers.mantissas);
        prefetch_all(&self.keys.mantissas, groups);
        if let Column::Text(texts) = column {
            return Some(self.add_autos(groups, mantissas, texts));
        }
        // To avoid a branch, every row is written to `winners`, but `count` grows only for a winner.
        let keys = &mut self.keys.mantissas[..];
        let mut winners = vec![0; groups.len() + 1];
        let mut count = 0;
        for (row, (&group, mantissa)) in (0..).zip(groups.iter().zip(mantissas)) {
            let key = mantissa.wrapping_mul(self.sign);
            let best = &mut keys[group as usize];
            winners[count] = row;
            count += usize::from(key > *best);
            *best = key.max(*best);
        }
        winners.truncate(count);
        Some(winners)
    }

    /// Two spellings of one value, such as `7` and `7.0`, are ordered by their bytes.
    fn add_autos(&mut self, groups: &[u32], mantissas: &[i64], texts: &Texts) -> Vec<u32> {
        let keys = &mut self.keys.mantissas[..];
        let mut winners = Vec::new();
        for (row, (&group, mantissa)) in groups.iter().zip(mantissas).enumerate() {
            let key = mantissa.wrapping_mul(self.sign);
            let best = &mut keys[group as usize];
            if key >= *best
                && let Some(text) = texts.bytes(row)
            {
                let best_text = &mut self.texts[group as usize];
                if key > *best || text.iter().cmp(best_text.bytes()) as i64 == self.sign {
                    *best = key;
                    best_text.set(text);
                    winners.push(row as u32);
                }
            }
        }
        winners
    }

    fn column(&self, groups: std::ops::Range<usize>) -> Column {
        let mantissas = self.keys.mantissas[groups.clone()].iter().map(|key| key.wrapping_mul(self.sign));
        let scale = self.keys.scale;
        match self.meaning {
            Meaning::Number => Numbers { mantissas: mantissas.collect(), scale }.into(),
            Meaning::Time(kind) => {
                Column::Time(Arc::new(Numbers { mantissas: mantissas.collect(), scale }), kind)
            }
            Meaning::Float => Column::Float(Arc::new(mantissas.map(float_of_signed_code).collect())),
            Meaning::AutoNumber(kind) | Meaning::AutoTime(kind) => {
                let mut texts = TextBuilder::with_capacity(kind, groups.len(), 0);
                for text in &self.texts[groups] {
                    texts.push(text.text());
                }
                texts.finish()
            }
        }
    }
}

impl MinMax {
    pub fn new(wanted: Ordering, ties: Ties) -> Self {
        Self { wanted, ties, group_count: 0, states: States::Empty, running: Picks::default() }
    }

    /// Gives the rows that became the best of their group.
    pub fn add_and_list_winners(&mut self, groups: &[u32], column: &Column) -> Vec<u32> {
        if (0..groups.len()).all(|row| column.is_null(row)) {
            return Vec::new();
        }
        if let Some(winners) = self.add_as_integers(groups, column) {
            return winners;
        }
        let mut values = match std::mem::replace(&mut self.states, States::Empty) {
            States::Empty => BestValues::default(),
            States::Integers(integers) => {
                BestValues::from_column(&integers.column(0..self.group_count), self.group_count)
            }
            States::Values(values) => values,
        };
        values.grow(self.group_count);
        let winners = values.add(groups, column, self.wanted, self.ties);
        self.states = States::Values(values);
        winners
    }

    fn add_as_integers(&mut self, groups: &[u32], column: &Column) -> Option<Vec<u32>> {
        if matches!(self.states, States::Values(_)) {
            return None;
        }
        // One constant batch should not move all groups to the slower path.
        let packed;
        let mut column = column;
        if matches!(column, Column::Constant(_) | Column::Values(_)) {
            packed = Column::from_values((0..groups.len()).map(|row| column.value(row)));
            column = &packed;
        }
        let (meaning, numbers) = as_integers(column)?;
        if matches!(self.states, States::Empty) {
            let sign = self.wanted as i64;
            self.states =
                States::Integers(BestIntegers { meaning, sign, keys: Numbers::default(), texts: Vec::new() });
            self.grow(self.group_count);
        }
        match &mut self.states {
            States::Integers(integers) if integers.meaning == meaning => {
                integers.add(groups, column, &numbers)
            }
            _ => None,
        }
    }
}

impl Accumulator for MinMax {
    fn grow(&mut self, group_count: usize) {
        self.group_count = self.group_count.max(group_count);
        match &mut self.states {
            States::Empty => {}
            States::Integers(integers) => integers.grow(group_count),
            States::Values(values) => values.grow(group_count),
        }
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.add_and_list_winners(groups, &arguments[0]);
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        let winners = self.add_and_list_winners(groups, &arguments[0]);
        self.running.grow(self.group_count);
        self.running.set_running(groups, &arguments[0], &winners)
    }

    /// A saved state is just a value, so adding and merging are the same.
    fn merge(&mut self, groups: &[u32], saved: &Column) {
        self.add_and_list_winners(groups, saved);
    }

    fn restore_running(&mut self, groups: &[u32], saved: &Column) {
        self.add_running(groups, std::slice::from_ref(saved), &mut Faults::new());
    }

    fn save(&mut self) -> Column {
        std::mem::replace(self, Self::new(self.wanted, self.ties)).finish(&mut Faults::new())
    }

    fn finish(&self, _: &mut Faults) -> Column {
        match &self.states {
            States::Empty => Column::NULL,
            States::Integers(integers) => integers.column(0..self.group_count),
            States::Values(values) => {
                Column::from_values((0..self.group_count).map(|group| values.value(group)))
            }
        }
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        let group = group as usize;
        match &self.states {
            States::Empty => Value::Null,
            States::Integers(integers) => integers.column(group..group + 1).value(0),
            States::Values(values) => values.value(group),
        }
    }

    fn bytes(&self) -> usize {
        let state_bytes = match &self.states {
            States::Empty => 0,
            States::Integers(BestIntegers { keys, texts, .. }) => {
                keys.mantissas.capacity() * size_of::<i64>() + texts.capacity() * size_of::<ShortText>()
            }
            States::Values(values) => values.bytes(),
        };
        state_bytes + self.running.bytes()
    }
}

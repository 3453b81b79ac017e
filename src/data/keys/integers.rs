//! Finds the groups of keys that are integers close to each other, as most ids are. An array has a place for each
//! possible key, so nothing is hashed or compared.

use std::hint::select_unpredictable;

use super::whole::{NOT_WHOLE, whole_keys};
use super::{ABSENT, Lookup};
use crate::data::numbers::range_of;
use crate::data::{Column, Numbers, TextBuilder, TextKind, pick, rows_where};

/// The first place of the array is for null. The integers follow in order.
const NULL_POSITION: u32 = 0;

#[derive(Default)]
pub(super) struct IntegerKeys {
    /// Whether the keys are texts such as `"7"`, which never equal numbers.
    are_texts: bool,
    /// The key of each group.
    keys: Vec<i64>,
    lowest: i64,
    /// For each position, its group or [`ABSENT`].
    groups: Vec<u32>,
}

impl IntegerKeys {
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    pub fn clear(&mut self) {
        for key in std::mem::take(&mut self.keys) {
            let position = self.position(key);
            self.groups[position as usize] = ABSENT;
        }
    }

    /// The key must be null or within the array.
    #[inline(always)]
    fn position(&self, key: i64) -> u32 {
        if key == Numbers::NULL {
            NULL_POSITION
        } else {
            (key.wrapping_sub(self.lowest) as u32).wrapping_add(1)
        }
    }

    fn has_place_for(&self, integer: i64) -> bool {
        integer >= self.lowest && integer.abs_diff(self.lowest) < self.groups.len().saturating_sub(1) as u64
    }

    /// Returns `None`, and adds nothing, if a key is no integer, or if the array would need over `max_positions`.
    pub fn find_or_add(&mut self, column: &Column, rows: usize, max_positions: usize) -> Option<Lookup> {
        let (numbers, are_texts) = match column {
            Column::Number(numbers) => (numbers, false),
            Column::Text(texts) if texts.dictionary().is_none() => (texts.numbers()?, true),
            _ => return None,
        };
        if numbers.scale > 0 || are_texts != self.are_texts && self.count() > 0 {
            return None;
        }
        let keys = whole_keys(column, rows);
        if are_texts && *keys != numbers.mantissas {
            return None;
        }
        self.make_room(&keys, max_positions)?;
        self.are_texts = are_texts;

        let positions: Vec<_> = keys.iter().map(|&key| self.position(key)).collect();
        let mut group_of_row = pick(&self.groups, &positions);
        let mut rows_with_new_keys = Vec::new();
        if group_of_row.contains(&ABSENT) {
            rows_with_new_keys = self.start_groups(&positions, &mut group_of_row);
            self.keys.extend(rows_with_new_keys.iter().map(|&row| keys[row as usize]));
        }
        Some(Lookup { group_of_row, rows_with_new_keys })
    }

    /// Gives a group to each position that has none, and returns the first rows of those groups.
    fn start_groups(&mut self, positions: &[u32], group_of_row: &mut [u32]) -> Vec<u32> {
        let absent: Vec<_> = group_of_row.iter().map(|&group| group == ABSENT).collect();
        let mut new_rows = rows_where(&absent);
        let mut count = 0;
        // To avoid a branch, every row is written to `new_rows`, but `count` grows only for a new key.
        for index in 0..new_rows.len() {
            let row = new_rows[index];
            let group = &mut self.groups[positions[row as usize] as usize];
            let is_new = *group == ABSENT;
            *group = select_unpredictable(is_new, (self.keys.len() + count) as u32, *group);
            group_of_row[row as usize] = *group;
            new_rows[count] = row;
            count += usize::from(is_new);
        }
        new_rows.truncate(count);
        new_rows
    }

    /// Makes sure that the array has a place for each of these keys.
    fn make_room(&mut self, keys: &[i64], max_positions: usize) -> Option<()> {
        let (mut lowest, mut highest) = range_of(keys)?.into_inner();
        if self.has_place_for(lowest) && self.has_place_for(highest) {
            return Some(());
        }
        if let Some(known) = range_of(&self.keys) {
            lowest = lowest.min(*known.start());
            highest = highest.max(*known.end());
        }
        let distance = usize::try_from(highest.abs_diff(lowest)).ok()?;
        // With a margin on each side, the array is seldom made again.
        let margin = (distance / 4).min(max_positions.checked_sub(distance)? / 2);
        self.lowest = lowest.checked_sub(margin as i64)?;
        self.groups.clear();
        self.groups.resize(distance + 2 * margin + 2, ABSENT);
        for (group, &key) in (0..).zip(&self.keys) {
            let position = self.position(key);
            self.groups[position as usize] = group;
        }
        Some(())
    }

    /// Each row's group, or [`ABSENT`].
    pub fn find(&self, column: &Column, rows: usize) -> Vec<u32> {
        let group = |(row, &key): (usize, &i64)| {
            let may_be_known = match key {
                NOT_WHOLE => column.is_null(row),
                _ => self.has_place_for(key) && column.text(row).is_some() == self.are_texts,
            };
            if may_be_known { self.groups[self.position(key) as usize] } else { ABSENT }
        };
        whole_keys(column, rows).iter().enumerate().map(group).collect()
    }

    /// The key of each group.
    pub fn into_column(self) -> Column {
        if !self.are_texts {
            return Column::integers(self.keys);
        }
        let mut texts = TextBuilder::new(TextKind::Plain);
        let mut digits = itoa::Buffer::new();
        for key in self.keys {
            texts.push(if key == Numbers::NULL { None } else { Some(digits.format(key)) });
        }
        texts.finish()
    }
}

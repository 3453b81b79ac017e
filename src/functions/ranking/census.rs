//! Counts the cells of a column by their spelling, and decides whether the column may be ranked.

use serde::{Deserialize, Serialize};

use super::{Spelling, cures};
use crate::data::{Column, Fault, Value};

/// The result is the same in whatever order cells are added and censuses are merged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    /// One for each spelling that has occurred.
    counts: Vec<Count>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Count {
    spelling: Spelling,
    cells: u64,
    /// Whether these cells have more than one text.
    is_varied: bool,
    example: Example,
}

/// The cell that an error names. The least is kept: that of the earliest row, or else the least text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Example {
    origin: i64,
    text: String,
    /// The expression that gave it, as a script would write it.
    subject: String,
}

/// The origin of a cell that comes from no loaded row.
const NO_ORIGIN: i64 = i64::MAX;

impl Census {
    /// Adds the first `rows` cells of a column. `origins` says which loaded row each came from.
    pub fn add_column(&mut self, column: &Column, rows: usize, origins: &Column, subject: &str) {
        let origin = |row: usize| match origins {
            _ if origins.is_null(row) => NO_ORIGIN,
            Column::Number(origins) => origins.mantissas[row],
            _ => origins.value(row).as_whole().unwrap_or(NO_ORIGIN),
        };
        match column {
            // The usual column holds only numbers, and their digits are read for the ranking anyway.
            Column::Text(texts) if texts.numbers().is_some() => {
                let known = || (0..rows).filter(|&row| !texts.slices[row].is_null());
                let earliest = known().map(origin).min();
                let candidates = known().filter(|&row| Some(origin(row)) == earliest);
                if let Some((origin, text)) = earliest.zip(candidates.filter_map(|row| texts.get(row)).min())
                {
                    self.add_cells(Spelling::Number, known().count() as u64, origin, text, subject);
                }
            }
            _ => (0..rows).for_each(|row| match column.text(row) {
                Some(text) => self.add_cells(Spelling::of(text), 1, origin(row), text, subject),
                None => self.add_other(&column.value(row), origin(row), subject),
            }),
        }
    }

    /// Adds one cell that comes from no loaded row.
    pub fn add(&mut self, value: &Value, subject: &str) {
        match value.as_text() {
            Some(text) => self.add_cells(Spelling::of(text), 1, NO_ORIGIN, text, subject),
            None => self.add_other(value, NO_ORIGIN, subject),
        }
    }

    /// A bool, list or record from JSON counts as a word.
    fn add_other(&mut self, value: &Value, origin: i64, subject: &str) {
        if !value.is_null() {
            self.add_cells(Spelling::Word, 1, origin, &value.to_string(), subject);
        }
    }

    #[inline]
    fn add_cells(&mut self, spelling: Spelling, cells: u64, origin: i64, text: &str, subject: &str) {
        let example = || Example { origin, text: text.into(), subject: subject.into() };
        let Some(count) = self.counts.iter_mut().find(|count| count.spelling == spelling) else {
            return self.counts.push(Count { spelling, cells, is_varied: false, example: example() });
        };
        let known = &count.example;
        count.cells += cells;
        count.is_varied = count.is_varied || known.text != text;
        if (origin, text, subject) < (known.origin, &known.text, &known.subject) {
            count.example = example();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for Count { spelling, cells, is_varied, example } in &other.counts {
            self.add_cells(*spelling, *cells, example.origin, &example.text, &example.subject);
            for count in self.counts.iter_mut().filter(|count| count.spelling == *spelling) {
                count.is_varied |= is_varied;
            }
        }
    }

    fn cells(&self, is_wanted: impl Fn(Spelling) -> bool) -> u64 {
        self.counts.iter().filter(|count| is_wanted(count.spelling)).map(|count| count.cells).sum()
    }

    /// Whether this is a column of text, in which anything may occur. Markers have no say in it.
    fn is_text(&self) -> bool {
        let words = self.cells(|spelling| spelling == Spelling::Word);
        let (values, misleading) = (self.cells(Spelling::ranks_by_value), self.cells(Spelling::misleads));
        // One word that stands among numbers again and again, such as `pending`, is a marker of its own.
        let has_varied_words =
            self.counts.iter().any(|count| count.spelling == Spelling::Word && count.is_varied);
        if values > 0 && !has_varied_words {
            return false;
        }
        words > values && words >= values + misleading || values + misleading == 0
    }

    /// The reason to refuse this column, if there is one. With `allows_words`, a stray word is no reason:
    /// an ascending sort puts it after all numbers, where it outranks none.
    pub fn fault(&self, allows_words: bool) -> Option<Fault> {
        if self.is_text() {
            return None;
        }
        let values = self.counts.iter().filter(|count| count.spelling.ranks_by_value());
        let usual = values.max_by_key(|count| (count.cells, count.spelling)).map(|count| count.spelling);
        let is_allowed = |spelling| Some(spelling) == usual || spelling == Spelling::Word && allows_words;
        let Count { spelling, example, .. } = self
            .counts
            .iter()
            .filter(|count| !is_allowed(count.spelling))
            .min_by_key(|count| count.spelling)?;
        let error = cures::explain(&example.text, *spelling, usual, &example.subject);
        let origin = if example.origin == NO_ORIGIN { None } else { Some(example.origin) };
        Some(Fault { row: 0, error, origin })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_is_the_same_however_the_cells_are_split() {
        let cells = ["5", "12", "N/A", "x", "y", "$5", "2024-03-05", "5/3/2024", "09:05"];
        let (mut random, mut refusals) = (fastrand::Rng::with_seed(11), 0);
        for _ in 0..2000 {
            let mut column: Vec<_> =
                (0..random.usize(1..8)).map(|_| Value::auto(cells[random.usize(..cells.len())])).collect();
            let mut whole = Census::default();
            column.iter().for_each(|cell| whole.add(cell, "x"));

            random.shuffle(&mut column);
            let mut merged = Census::default();
            for split in column.chunks(random.usize(1..4)) {
                let mut part = Census::default();
                part.add_column(&Column::from_values(split.to_vec()), split.len(), &Column::NULL, "x");
                merged.merge(&part);
            }
            let verdict = |census: &Census| census.fault(false).map(|fault| fault.error);
            assert_eq!(verdict(&merged), verdict(&whole), "{column:?}");
            refusals += usize::from(verdict(&whole).is_some());
        }
        assert!((500..1900).contains(&refusals), "{refusals}");
    }
}

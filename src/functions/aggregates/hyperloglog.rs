//! `approx_count_distinct`, with the HyperLogLog sketch.
//!
//! The last bits of a value's hash choose a *register*. The register remembers the longest run of zeros that the
//! other bits have ended with. A long run is rare, so it shows that there were many different values.
//! A sketch depends only on the set of hashes, so the order of rows and merges cannot change it.

pub(super) mod moving;

use super::collect::Collect;
use super::state::{grow_to, integers_of, save_parts, saved_parts};
use crate::data::codec::write_key;
use crate::data::{Column, Faults, Lists, Slice, TextBuilder, TextKind, Value};
use crate::functions::Accumulator;
use crate::functions::numbers::scramble;

/// A hash has 63 bits, so that it can be saved as an integer that is not negative.
const HASH_BITS: u32 = 63;
/// The standard error is `1.04 / sqrt(REGISTERS)`, which is 0.8%.
const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
/// A register holds the number of zeros plus 1, or 0 if no hash has chosen it.
const MAX_RANK: usize = (HASH_BITS - INDEX_BITS + 1) as usize;
/// Up to this many hashes are kept themselves, which takes less room than the registers.
const MAX_HASHES: usize = 1024;

#[derive(Clone)]
enum Sketch {
    /// The distinct hashes, in ascending order.
    Hashes(Vec<i64>),
    Registers(Box<Registers>),
}

#[derive(Clone)]
struct Registers {
    ranks: [u8; REGISTERS],
    /// How many registers have each rank. With this, a scan need not read all registers for each row.
    histogram: Histogram,
}

type Histogram = [u32; MAX_RANK + 1];

impl Registers {
    /// Returns whether the register has changed.
    #[inline]
    fn raise(&mut self, index: usize, rank: u8) -> bool {
        let old = self.ranks[index];
        if rank > old {
            self.histogram[usize::from(old)] -= 1;
            self.histogram[usize::from(rank)] += 1;
            self.ranks[index] = rank;
        }
        rank > old
    }

    #[inline]
    fn add(&mut self, hash: i64) -> bool {
        let (index, rank) = register_of(hash);
        self.raise(index, rank)
    }
}

/// The index of the register that a hash chooses, and the rank of the hash.
#[inline]
fn register_of(hash: i64) -> (usize, u8) {
    let zeros = (hash >> INDEX_BITS).trailing_zeros().min(HASH_BITS - INDEX_BITS);
    (hash as usize % REGISTERS, zeros as u8 + 1)
}

/// The count of a sketch that has seen more than [`MAX_HASHES`] hashes.
fn count_of_many(histogram: &Histogram) -> i64 {
    (estimate(histogram).round() as i64).max(MAX_HASHES as i64 + 1)
}

/// Ertl's estimator (2017), which needs no table of corrections. It uses only basic arithmetic, so every
/// machine gets the same digits. His term for full registers is left out: it matters only near 2^63 values.
fn estimate(histogram: &Histogram) -> f64 {
    let registers = REGISTERS as f64;
    let filled = histogram[1..].iter().rev().fold(0.0, |sum, &count| (sum + f64::from(count)) / 2.0);
    // For the share x of empty registers, this is x + x² + 2x⁴ + 4x⁸ + …
    let mut power = f64::from(histogram[0]) / registers;
    let mut empty = power;
    for step in 0..24 {
        power *= power;
        empty += power * f64::from(1 << step);
    }
    registers * registers / (2.0 * std::f64::consts::LN_2 * (filled + registers * empty))
}

impl Sketch {
    /// Returns whether the sketch has changed.
    #[inline]
    fn add(&mut self, hash: i64) -> bool {
        match self {
            Self::Registers(registers) => registers.add(hash),
            Self::Hashes(hashes) => match hashes.binary_search(&hash) {
                Ok(_) => false,
                Err(position) if hashes.len() < MAX_HASHES => {
                    hashes.insert(position, hash);
                    true
                }
                Err(_) => {
                    self.registers().add(hash);
                    true
                }
            },
        }
    }

    /// Changes to the form with registers, if needed.
    fn registers(&mut self) -> &mut Registers {
        match self {
            Self::Registers(registers) => registers,
            Self::Hashes(hashes) => {
                let mut registers = Box::new(Registers { ranks: [0; _], histogram: [0; _] });
                registers.histogram[0] = REGISTERS as u32;
                for &hash in hashes.iter() {
                    registers.add(hash);
                }
                *self = Self::Registers(registers);
                self.registers()
            }
        }
    }

    fn count(&self) -> i64 {
        match self {
            Self::Hashes(hashes) => hashes.len() as i64,
            Self::Registers(registers) => count_of_many(&registers.histogram),
        }
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Hashes(hashes) => hashes.capacity() * size_of::<i64>(),
            Self::Registers(_) => size_of::<Registers>(),
        }
    }
}

/// A hash with no random seed. It is the same for equal values in every form of column. Null has none.
#[inline]
fn hash(column: &Column, row: usize, key: &mut Vec<u8>) -> Option<i64> {
    let (bytes, is_text) = match column.text(row) {
        Some(text) => (text.as_bytes(), true),
        None if column.is_null(row) => return None,
        None => {
            key.clear();
            write_key(key, column, row);
            (&key[..], false)
        }
    };
    let (words, rest) = bytes.as_chunks();
    let last = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let start = scramble(bytes.len() as u64, u64::from(is_text) << 63);
    let state = words.iter().fold(start, |state, &word| scramble(state, u64::from_le_bytes(word)));
    Some((scramble(state, last) >> (u64::BITS - HASH_BITS)) as i64)
}

#[derive(Default)]
pub(super) struct HyperLogLog {
    sketches: Vec<Sketch>,
    heap_bytes: usize,
    /// In a scan, the count of each group, if its sketch has not changed since that was computed.
    known_counts: Vec<Option<i64>>,
}

impl HyperLogLog {
    /// `change` returns whether it has changed the sketch.
    #[inline]
    fn update(&mut self, group: u32, change: impl FnOnce(&mut Sketch) -> bool) {
        let sketch = &mut self.sketches[group as usize];
        let before = sketch.heap_bytes();
        if change(sketch) {
            self.heap_bytes = self.heap_bytes + sketch.heap_bytes() - before;
            if let Some(count) = self.known_counts.get_mut(group as usize) {
                *count = None;
            }
        }
    }
}

impl Accumulator for HyperLogLog {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.sketches, group_count, Sketch::Hashes(Vec::new()));
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let mut key = Vec::new();
        for (row, &group) in groups.iter().enumerate() {
            if let Some(hash) = hash(&arguments[0], row, &mut key) {
                self.update(group, |sketch| sketch.add(hash));
            }
        }
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        grow_to(&mut self.known_counts, self.sketches.len(), None);
        let mut key = Vec::new();
        let count_after = |(row, &group): (usize, &u32)| {
            if let Some(hash) = hash(&arguments[0], row, &mut key) {
                self.update(group, |sketch| sketch.add(hash));
            }
            *self.known_counts[group as usize].get_or_insert_with(|| self.sketches[group as usize].count())
        };
        Column::integers(groups.iter().enumerate().map(count_after).collect())
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let [hashes, ranks] = saved_parts(saved, groups.len());
        let (owners, hashes) = Collect::flatten(groups, &hashes);
        for (&group, hash) in owners.iter().zip(integers_of(&hashes, owners.len())) {
            self.update(group, |sketch| sketch.add(hash));
        }
        for (row, &group) in groups.iter().enumerate() {
            let Some(ranks) = ranks.text(row) else { continue };
            self.update(group, |sketch| {
                let registers = sketch.registers();
                for (index, rank) in ranks.bytes().enumerate() {
                    registers.raise(index, rank - b'0');
                }
                true
            });
        }
    }

    /// A state is a list of hashes, or a text with one character for each register.
    fn save(&mut self) -> Column {
        let sketches = std::mem::take(self).sketches;
        let mut hashes = Vec::new();
        let mut slices = Vec::with_capacity(sketches.len());
        let mut ranks = TextBuilder::new(TextKind::Plain);
        for sketch in &sketches {
            let first = hashes.len();
            match sketch {
                Sketch::Hashes(own) => {
                    hashes.extend_from_slice(own);
                    ranks.push(None);
                }
                Sketch::Registers(registers) => {
                    ranks.push_with(|text| {
                        text.extend(registers.ranks.iter().map(|rank| char::from(b'0' + rank)))
                    });
                }
            }
            slices.push(Slice::new(first, hashes.len()));
        }
        save_parts([Lists { slices, items: Column::integers(hashes) }.into(), ranks.finish()], sketches.len())
    }

    fn finish(&self, _: &mut Faults) -> Column {
        Column::integers(self.sketches.iter().map(Sketch::count).collect())
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        Value::integer(self.sketches[group as usize].count())
    }

    fn bytes(&self) -> usize {
        self.sketches.capacity() * size_of::<Sketch>() + size_of_val(&self.known_counts[..]) + self.heap_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_exact_for_few_values_and_close_for_many() {
        let mut sketch = Sketch::Hashes(Vec::new());
        let values = Column::integers((0..400_000).collect());
        let mut key = Vec::new();
        for row in 0..400_000 {
            sketch.add(hash(&values, row, &mut key).unwrap());
            let count = row as i64 + 1;
            if row < MAX_HASHES {
                assert_eq!(sketch.count(), count);
            } else if row % 997 == 0 {
                assert!((sketch.count() - count).abs() < count / 40, "{} for {count}", sketch.count());
            }
        }
    }
}

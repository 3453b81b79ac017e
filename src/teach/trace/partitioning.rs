//! Chooses the reducer of each pair. It needs only the rows and their key, so it serves any kind of job.

use super::recording::Row;
use super::rows::{cells, drawn_parts, part_order};
use crate::data::Value;
use crate::data::sort::{self, Key};
use crate::formats::{Layout, Part};
use crate::functions::hadoop_hash;
use crate::session::cost::partitioners::{even_ranges, hash_partition};
use crate::teach::display::in_quotes;
use crate::teach::pairs::ONLY_KEY;
use crate::teach::partitioner::Partitioner;
use crate::wording::pluralize;

pub enum Rule<'a> {
    /// One reducer gets every pair.
    Single,
    /// The script's own `partition`.
    Script(Box<Partitioner<'a>>),
    /// A Streaming job, whose pairs have the number of their part as their first key.
    Streaming { reducers: usize },
    /// Hadoop's `HashPartitioner`.
    Hash { reducers: usize },
    /// Hadoop's `TotalOrderPartitioner`.
    Ranges { reducers: usize },
    /// The mistake of `--naive-partitioner`.
    RoundRobin { reducers: usize },
}

/// The reducers of a job, and the one that each pair goes to.
pub struct Partitioning<'a> {
    rule: Rule<'a>,
    keys: Vec<Key>,
    /// For [`Rule::Ranges`]: the first and the last key of each reducer.
    ranges: Vec<(Row, Row)>,
    /// The parts that are drawn as reducers, in order.
    pub parts: Vec<Part>,
    /// For each mapper and each pair that it sent, a position in `parts`.
    pub reducer_of: Vec<Vec<usize>>,
}

/// A pair that a mapper sent.
struct SentPair {
    key: Row,
    mapper: usize,
    position: usize,
}

impl<'a> Partitioning<'a> {
    /// `sent` has the rows that each mapper sent, and `keys` are the columns of their key.
    pub fn new(rule: Rule<'a>, keys: Vec<Key>, sent: &[Vec<Row>]) -> Self {
        let mut partitioning =
            Self { rule, keys, ranges: Vec::new(), parts: Vec::new(), reducer_of: Vec::new() };
        let pairs = partitioning.sorted_pairs(sent);
        let groups: Vec<_> = pairs.chunk_by(|first, second| first.key == second.key).collect();
        if let Rule::Ranges { reducers } = partitioning.rule {
            let counts: Vec<_> = groups.iter().map(|group| group.len() as u64).collect();
            let key_at = |position: usize| groups[position][0].key.clone();
            partitioning.ranges = even_ranges(&counts, reducers)
                .into_iter()
                .map(|range| (key_at(range.start), key_at(range.end - 1)))
                .collect();
        }

        let mut chosen = Vec::new();
        for group in groups {
            for pair in group {
                // Equal keys may be written differently, as 1.5 and 1.50 are. So the first one stands for all.
                chosen.push(partitioning.part(
                    &group[0].key,
                    &sent[pair.mapper][pair.position],
                    chosen.len(),
                ));
            }
        }
        let layout = Layout::Parts(partitioning.rule.reducer_count().unwrap_or(0));
        let mut parts: Vec<_> = drawn_parts(&layout).chain(chosen.iter().cloned()).collect();
        parts.sort_by_cached_key(part_order);
        parts.dedup();

        let mut reducer_of: Vec<_> = sent.iter().map(|rows| vec![0; rows.len()]).collect();
        for (pair, part) in pairs.iter().zip(&chosen) {
            let order = part_order(part);
            reducer_of[pair.mapper][pair.position] = parts.partition_point(|other| part_order(other) < order);
        }
        Self { parts, reducer_of, ..partitioning }
    }

    /// This also counts the empty reducers that are not drawn.
    pub fn reducer_count(&self) -> usize {
        self.rule.reducer_count().unwrap_or(self.parts.len())
    }

    /// Describes a rule that the trace has chosen. The job's summary describes the rules of the script.
    pub fn describe(&self) -> Option<String> {
        let count = self.reducer_count();
        let over = format!("over {}", pluralize(count, "reducer"));
        Some(match self.rule {
            Rule::Single | Rule::Script(_) | Rule::Streaming { .. } => return None,
            Rule::Hash { .. } => match self.keys.len() {
                0 => format!(
                    "hash(key) % {count}, {over}. There is only one key, so one reducer gets every pair"
                ),
                1 => format!(
                    "hash(key) % {count}, or key % {count} for a whole number, {over} (HashPartitioner)"
                ),
                _ => {
                    format!("hash(key) % {count}, {over} (HashPartitioner). Tabs join the fields of the key")
                }
            },
            Rule::Ranges { .. } => {
                format!("a range of keys for each of {count} reducers (TotalOrderPartitioner)")
            }
            Rule::RoundRobin { .. } => {
                format!(
                    "a naive partitioner gives the pairs to {count} reducers in turn, and ignores the key"
                )
            }
        })
    }

    /// Shows why a pair goes to its reducer.
    pub fn arithmetic(&self, row: &[Value]) -> Option<String> {
        match &self.rule {
            Rule::Script(partitioner) => partitioner.arithmetic(row),
            Rule::Hash { reducers } => Some(hash(&self.key(row), *reducers).1),
            Rule::Ranges { .. } => self.describe_range(&self.key(row)),
            Rule::Single | Rule::Streaming { .. } | Rule::RoundRobin { .. } => None,
        }
    }

    fn key(&self, row: &[Value]) -> Row {
        self.keys.iter().map(|key| row[key.column].clone()).collect()
    }

    fn sorted_pairs(&self, sent: &[Vec<Row>]) -> Vec<SentPair> {
        let mut pairs = Vec::new();
        for (mapper, rows) in sent.iter().enumerate() {
            for (position, row) in rows.iter().enumerate() {
                pairs.push(SentPair { key: self.key(row), mapper, position });
            }
        }
        pairs.sort_by(|first, second| sort::compare(&first.key, &second.key, &self.keys));
        pairs
    }

    /// `turn` is the number of pairs that have got their part before this one.
    fn part(&self, key: &[Value], row: &[Value], turn: usize) -> Part {
        Part::Number(match &self.rule {
            Rule::Single => 0,
            Rule::Script(partitioner) => return partitioner.part(row).unwrap_or(Part::Number(0)),
            Rule::Streaming { .. } => key.first().and_then(Value::as_whole).unwrap_or(0) as usize,
            Rule::Hash { reducers } => hash(key, *reducers).0,
            Rule::Ranges { .. } => self.range_of(key),
            // The pairs of a key have neighbouring turns, so every key with two pairs shows the mistake.
            Rule::RoundRobin { reducers } => turn % reducers,
        })
    }

    fn range_of(&self, key: &[Value]) -> usize {
        self.ranges.partition_point(|(_, last)| sort::compare(last, key, &self.keys).is_lt())
    }

    fn describe_range(&self, key: &[Value]) -> Option<String> {
        let columns: Vec<_> = (0..key.len()).collect();
        let (first, last) = self.ranges.get(self.range_of(key))?;
        let [key, first, last] = [key, first, last].map(|key| cells(&columns, key));
        Some(format!("{key} is in the range from {first} to {last}"))
    }
}

impl Rule<'_> {
    /// `None` if the data decides it, as with a reducer for each folder.
    pub fn reducer_count(&self) -> Option<usize> {
        match self {
            Self::Single => Some(1),
            Self::Script(partitioner) => match *partitioner.layout {
                Layout::Single => Some(1),
                Layout::Parts(parts) => Some(parts),
                Layout::Folders(_) => None,
            },
            Self::Streaming { reducers }
            | Self::Hash { reducers }
            | Self::Ranges { reducers }
            | Self::RoundRobin { reducers } => Some(*reducers),
        }
    }
}

/// The reducer of a key by the rule of `partition by key % N`, and the arithmetic.
fn hash(key: &[Value], reducers: usize) -> (usize, String) {
    let only_key = [Value::text(ONLY_KEY)];
    let key = if key.is_empty() { &only_key } else { key };
    let partition = hash_partition(key, reducers);
    let part = partition.reducer;
    let arithmetic = match partition.hashed_text {
        Some(text) => {
            format!("hash({}) % {reducers} = {} % {reducers} = {part}", in_quotes(&text), hadoop_hash(&text))
        }
        None if key[0].is_null() => "null counts as 0".into(),
        None => format!("{} % {reducers} = {part}", key[0]),
    };
    (part, arithmetic)
}

//! A trace, ready to be shown: every value is short, printable text. The page gets this as JSON.

use serde::Serialize;

use super::recording::Row;
use crate::teach::summary::Summary;

/// One statement as it was asked for, and with its combiners switched the other way.
#[derive(Serialize)]
pub struct Views {
    pub main: Picture,
    pub other: Option<Picture>,
    /// Whether they are on in `main`.
    pub combines: bool,
}

#[derive(Default, Serialize)]
pub struct Picture {
    /// What a reader must know first, such as that the input is a sample.
    pub notes: Vec<String>,
    pub jobs: Vec<JobPicture>,
    /// The part files, or what is printed.
    pub output: Vec<Listing>,
    /// The conclusion under the trace.
    pub verdict: Option<String>,
    #[serde(skip)]
    pub rows: Vec<Row>,
}

#[derive(Default, Serialize)]
pub struct JobPicture {
    pub summary: Summary,
    /// How often it ran. The rows are those of the first time, the counters of all.
    pub runs: usize,
    /// What the mappers read, as in `(offset, line)`, and what they and the combiners do.
    pub reads: String,
    pub map: String,
    pub combine: Vec<String>,
    /// A join's right side.
    pub table: Vec<GroupPicture>,
    pub mappers: Vec<MapperPicture>,
    pub reducers: Vec<ReducerPicture>,
    /// The rows of a job without a shuffle.
    pub results: Vec<Listing>,
    pub counters: Vec<(&'static str, u64)>,
}

#[derive(Default, Serialize)]
pub struct MapperPicture {
    pub split: String,
    pub records: Vec<InputRecord>,
    pub pairs: Vec<Pair>,
    pub combined: Option<Vec<Pair>>,
    /// A first attempt that failed.
    pub lost: Option<FailedAttempt>,
}

#[derive(Serialize)]
pub struct FailedAttempt {
    pub records: usize,
    pub pairs: Vec<Pair>,
}

#[derive(Serialize)]
pub struct InputRecord {
    pub offset: Option<i64>,
    pub text: String,
    pub tags: Tags,
}

/// The keys that an item belongs to. It is shown when the user follows one of them, and a click follows the first.
pub type Tags = Vec<String>;

#[derive(Clone, Default, Serialize)]
pub struct Pair {
    /// Empty for a row that goes into no shuffle or join.
    pub key: String,
    pub value: String,
    pub tags: Tags,
    /// The record that it was made from or, after a combiner, the first of its pairs.
    pub from: usize,
    pub reducer: usize,
}

#[derive(Default, Serialize)]
pub struct ReducerPicture {
    pub name: String,
    pub groups: Vec<GroupPicture>,
    pub output: Listing,
}

#[derive(Default, Serialize)]
pub struct GroupPicture {
    pub key: String,
    pub tags: Tags,
    /// Why it came to this reducer.
    pub arithmetic: Option<String>,
    pub values: Vec<String>,
    /// For each value, its mapper and its position among the pairs that the mapper sent.
    pub senders: Vec<(usize, usize)>,
}

#[derive(Default, Serialize)]
pub struct Listing {
    pub title: String,
    pub fields: Vec<String>,
    pub lines: Vec<Line>,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub cells: Vec<String>,
    pub tags: Tags,
    /// The reducer's group that it was made from.
    pub from: usize,
    /// The right answer, if a naive combiner has made this one wrong.
    pub right: Option<String>,
}

impl Picture {
    pub fn combines(&self) -> bool {
        self.jobs.iter().flat_map(|job| &job.mappers).any(|mapper| mapper.combined.is_some())
    }
}

impl JobPicture {
    pub fn shuffled(&self) -> usize {
        self.reducers.iter().map(ReducerPicture::load).sum()
    }
}

impl MapperPicture {
    /// The pairs that go into the shuffle.
    pub fn sent_pairs(&mut self) -> &mut [Pair] {
        self.combined.as_mut().unwrap_or(&mut self.pairs)
    }
}

impl ReducerPicture {
    pub fn load(&self) -> usize {
        self.groups.iter().map(|group| group.values.len()).sum()
    }
}

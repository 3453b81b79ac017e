//! Random scripts that pass the type check, and most of which run to their end.

mod aggregates;
mod combining;
mod expressions;
mod stages;

use std::path::Path;
use std::rc::Rc;

use fastrand::Rng;

use crate::inputs::{COLUMNS, Format, Input};
use crate::script::{Kind, Pipeline, Script, Source, Stage};

pub struct Case {
    pub script: Script,
    /// Whether some work may rightly never be done, and so never fail: what `take` does not wait for,
    /// or a pipeline that is the value for rows that never come.
    pub is_lazy: bool,
    /// Whether every value that can fail goes into the output, so that the optimizer can spare no error.
    pub needs_all_work: bool,
    /// Whether the inputs fill several batches.
    pub is_large: bool,
}

/// What is known of the rows between two stages.
#[derive(Clone, Default)]
struct Shape {
    fields: Vec<(String, Kind)>,
    key: Key,
    /// Whether the rows still offer `file`, `offset` and `line_number`.
    has_place: bool,
    /// Whether `values` may be used.
    is_emitted: bool,
}

/// What an aggregate without `by` would group by.
#[derive(Clone, Default, PartialEq)]
enum Key {
    #[default]
    Nothing,
    Field(String),
    Unclear,
}

struct Generator<'a> {
    random: Rng,
    folder: &'a Path,
    most_rows: usize,
    inputs: Vec<Rc<Input>>,
    lets: Vec<(String, Pipeline, Shape)>,
    names_made: usize,
    is_lazy: bool,
}

/// Makes a script, and its inputs in `folder`.
pub fn case(seed: u64, folder: &Path) -> Case {
    let mut random = Rng::with_seed(seed);
    let is_large = random.u8(..40) == 0;
    let most_rows = if is_large { 6000 } else { random.choice([3, 12, 12, 40]).unwrap() };
    let mut generator = Generator {
        random,
        folder,
        most_rows,
        inputs: Vec::new(),
        lets: Vec::new(),
        names_made: 0,
        is_lazy: false,
    };
    let length = generator.random.usize(1..6);
    let is_classic = !seed.is_multiple_of(2) && !seed.is_multiple_of(5);
    let main = if seed.is_multiple_of(5) {
        generator.filters_after_jobs()
    } else if !is_classic {
        let (mut main, mut shape) = generator.pipeline(length, 2);
        if generator.one_in(6) {
            main.stages.extend(generator.partitioned(&mut shape));
        }
        main
    } else {
        generator.classic_job()
    };
    let needs_all_work = is_classic && matches!(main.stages[..], [Stage::Emit(..), Stage::Reduce { .. }]);
    let lets = generator.lets.into_iter().map(|(name, pipeline, _)| (name, pipeline)).collect();
    Case { script: Script { lets, main }, is_lazy: generator.is_lazy, needs_all_work, is_large }
}

impl Generator<'_> {
    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).unwrap().clone()
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(1..=most)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> String {
        self.names_made += 1;
        format!("f{}", self.names_made)
    }

    /// `depth` limits how far pipelines nest in this one.
    fn pipeline(&mut self, length: usize, depth: usize) -> (Pipeline, Shape) {
        let (mut pipeline, mut shape) = self.source(depth);
        for _ in 0..length {
            pipeline.stages.extend(self.stage(&mut shape, depth));
        }
        (pipeline, shape)
    }

    fn source(&mut self, depth: usize) -> (Pipeline, Shape) {
        match self.random.u8(..12) {
            0 => {
                let source = Source::Range(-2, self.random.i64(-2..self.most_rows as i64));
                (Pipeline { source, stages: Vec::new() }, Shape::of(vec![("n".into(), Kind::Number)]))
            }
            1..5 if !self.lets.is_empty() => self.named_rows(),
            1..4 if depth > 0 => {
                let length = self.random.usize(1..3);
                let (pipeline, shape) = self.pipeline(length, depth - 1);
                let name = self.name();
                self.lets.push((name, pipeline, shape));
                self.let_at(self.lets.len() - 1)
            }
            _ => self.load(),
        }
    }

    fn named_rows(&mut self) -> (Pipeline, Shape) {
        let index = self.random.usize(..self.lets.len());
        self.let_at(index)
    }

    fn let_at(&self, index: usize) -> (Pipeline, Shape) {
        let (name, _, shape) = &self.lets[index];
        (Pipeline::from(name), shape.clone())
    }

    fn load(&mut self) -> (Pipeline, Shape) {
        if self.inputs.is_empty() || self.one_in(2) {
            // Only the first input is large, or joins would be too much for the naive run.
            let most_rows = if self.inputs.is_empty() { self.most_rows } else { self.most_rows.min(40) };
            let folder = self.folder.join(format!("in{}", self.inputs.len()));
            self.inputs.push(Rc::new(Input::generate(&mut self.random, &folder, most_rows)));
        }
        let input = self.random.choice(&self.inputs).unwrap().clone();
        let kinds = [Kind::Digits, Kind::Auto, Kind::Auto, Kind::Digits, Kind::Digits];
        let mut shape = Shape {
            has_place: true,
            ..Shape::of(COLUMNS.map(String::from).into_iter().zip(kinds).collect())
        };
        let mut stages = Vec::new();
        match input.format {
            Format::Prose => {
                shape.fields = vec![("line".into(), Kind::Text)];
                stages.extend((!self.one_in(4)).then(|| self.split(&mut shape, "line".into())));
            }
            Format::Columns(separator) => {
                for (_, kind) in &mut shape.fields {
                    *kind = if *kind == Kind::Digits && self.random.bool() { Kind::Number } else { *kind };
                }
                let fields = Stage::Fields(
                    shape.fields.iter().map(|(name, kind)| (name.clone(), *kind == Kind::Number)).collect(),
                    separator,
                );
                stages.push(self.perhaps_tried(fields));
            }
            Format::Parquet => {
                for (_, kind) in &mut shape.fields {
                    *kind = if *kind == Kind::Digits { Kind::Number } else { Kind::Text };
                }
            }
            Format::Csv | Format::JsonLines => {}
        }
        (Pipeline { source: Source::Load(input), stages }, shape)
    }
}

impl Shape {
    fn of(fields: Vec<(String, Kind)>) -> Self {
        Self { fields, ..Self::default() }
    }

    fn kind(&self, name: &str) -> Option<Kind> {
        self.fields.iter().find(|(other, _)| other == name).map(|(_, kind)| *kind)
    }

    /// Changes the fields. A key lasts while its field does.
    fn keep(&mut self, fields: Vec<(String, Kind)>) {
        self.fields = fields;
        self.is_emitted &= self.kind("value").is_some();
        if matches!(&self.key, Key::Field(name) if self.kind(name).is_none()) {
            self.key = Key::Unclear;
        }
    }
}

impl From<&String> for Pipeline {
    fn from(name: &String) -> Self {
        Self { source: Source::Name(name.clone()), stages: Vec::new() }
    }
}

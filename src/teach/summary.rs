//! Describes each job in words. `explain` prints these summaries, and `trace` puts them above its rows.

use serde::Serialize;

use super::display::{expr_text, script_text, shorten, tuple};
use super::pairs::{PairShape, column_name, pair_names, result_columns};
use super::partitioner::Partitioner;
use crate::error::Span;
use crate::expr::{Expr, Operation};
use crate::formats::{Layout, Part};
use crate::jobs::{
    Aggregates, BoundTest, Flow, Join, Key, NumberedJob, Outline, Reducer, Shuffle, Source, Work,
};
use crate::optimize::{MergeOrder, Notes, SECONDARY_SORT};
use crate::plan::{Call, CallKind, End, Field, Inequality, Plan, Processes, Step};
use crate::syntax::tree::{JoinKind, StoreMode};
use crate::wording::{escape_controls, pluralize};

#[derive(Clone, Default, Serialize)]
pub struct Summary {
    pub number: usize,
    pub kind: &'static str,
    /// The stage that needs this job, as it was written.
    pub stage: String,
    /// The job that runs this one in each of its rounds.
    pub repeated_by: Option<usize>,
    pub inputs: Vec<InputSummary>,
    /// A join's right side.
    pub broadcast: Vec<InputSummary>,
    /// What the map tasks emit, as in `(key, 1)`.
    pub pair: Option<String>,
    pub shuffle: Option<ShuffleSummary>,
    pub strategy: Option<String>,
    /// What the reduce tasks do or, if there is no shuffle, what the job does.
    pub work: String,
    /// Stages that follow in the same tasks.
    pub then: Vec<String>,
    pub output: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct InputSummary {
    pub source: String,
    /// The job that makes these rows.
    pub job: Option<usize>,
    pub map: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct ShuffleSummary {
    pub key: Vec<String>,
    pub combines: bool,
    pub combiners: Vec<CombinerSummary>,
    pub partition: String,
    pub sort: String,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct CombinerSummary {
    pub aggregate: String,
    /// What the combiner keeps for each key. `None` means that there is no combiner.
    pub state: Option<String>,
    pub merge: Option<String>,
    pub reason: String,
    pub order: Option<&'static str>,
    pub counterexample: Option<String>,
    pub rewrite: Option<&'static str>,
    /// Whether the script has its own `combine`.
    #[serde(skip)]
    pub is_written: bool,
}

/// One compiled statement.
pub struct CompiledStatement<'a> {
    pub source: &'a str,
    pub plan: &'a Plan,
    pub notes: &'a Notes,
    pub outline: Outline<'a>,
}

impl<'a> CompiledStatement<'a> {
    /// The partitioner of the job at this position, if the script gives it one.
    pub fn partitioner(&self, index: usize) -> Option<Partitioner<'a>> {
        Partitioner::of_job(&self.outline, index, &self.plan.layout)
    }

    pub fn summary(&self, index: usize) -> Summary {
        let numbered = &self.outline.jobs[index];
        let span = numbered.job_and_reader.map(|(job, _)| job.span);
        let inputs = |flows: &[Flow]| flows.iter().map(|flow| self.input(flow, span)).collect();
        let mut summary = Summary {
            number: index + 1,
            kind: numbered.work().map_or("map only", Work::name),
            stage: span.map_or("map only".into(), |span| script_text(self.source, span)),
            repeated_by: numbered.repeated_by.map(|position| position + 1),
            inputs: inputs(numbered.inputs),
            work: self.work(index),
            then: numbered.tails.iter().flat_map(|flow| self.stages(flow, span)).collect(),
            output: if index == self.outline.last { Some(self.output()) } else { None },
            ..Summary::default()
        };
        if let Some(partition) = self.partition_after(index) {
            summary.then.retain(|then| *then != script_text(self.source, partition));
        }
        let flow = &numbered.inputs[0];
        match numbered.work() {
            Some(Work::Shuffle(shuffle)) => {
                let shape = PairShape::of_shuffle(shuffle, flow.output());
                summary.shuffle = Some(self.shuffle_summary(index, shuffle, &shape));
                summary.pair = Some(pair_names(flow, &shape));
            }
            Some(Work::Join(join)) if join.is_reduce_side => {
                summary.inputs.extend(inputs(&join.right));
                let shape = PairShape::of_join(join, flow.output());
                let key: Vec<_> = shape.key.iter().map(|&column| column_name(flow, column)).collect();
                let reason = "the reducer needs every row of both sides".into();
                let names = if key.is_empty() { "all".into() } else { tuple(key.iter().cloned()) };
                summary.pair = Some(format!("({names}, (side, row))"));
                summary.shuffle = Some(ShuffleSummary {
                    sort: match key.is_empty() {
                        true => "by nothing: there is no key, so one reducer gets all rows".into(),
                        false => format!("by {}", key.join(", then ")),
                    },
                    key,
                    combines: false,
                    combiners: vec![CombinerSummary { reason, ..CombinerSummary::default() }],
                    partition: self.partition_rule(index),
                });
            }
            Some(Work::Join(join)) => {
                summary.broadcast = inputs(&join.right);
                summary.pair = Some(pair_names(flow, &PairShape::of_join(join, flow.output())));
                summary.strategy = Some(match join.layout.key_count {
                    0 if join.layout.has_bounds() => "broadcast: every map task gets the right side as a sorted table, so there is no shuffle. \
                          If that table needs more than a quarter of the memory, one reducer sorts both sides instead"
                        .into(),
                    0 => "broadcast: every map task gets the whole right side, so there is no shuffle".into(),
                    _ => "broadcast: every map task gets the right side as a table, so there is no shuffle. \
                          If that table needs more than a quarter of the memory, both sides are shuffled by key instead"
                        .into(),
                });
            }
            _ => {}
        }
        summary
    }

    /// A `partition` after the reducer is described as the job's partition phase, and not again as a stage.
    fn partition_after(&self, index: usize) -> Option<Span> {
        self.partitioner(index)?;
        let flows = self.outline.flows_after(index);
        let first_labelled =
            flows.iter().flat_map(|flow| &flow.steps).find(|step| Field::any_is_label(&step.fields))?;
        if Field::any_is_label(&flows[0].fields) { None } else { Some(first_labelled.span) }
    }

    pub fn source_name(&self, flow: &Flow) -> String {
        let job = self.outline.producer_of(flow).unwrap_or_default() + 1;
        match &flow.source {
            Source::Load { load, .. } if !load.input.is_table() => {
                let files = load.wanted_files().count();
                format!("{} ({})", script_text(self.source, flow.span), pluralize(files, "file"))
            }
            Source::Load { .. } | Source::Range(..) | Source::Items(_) => script_text(self.source, flow.span),
            Source::Shared(shared) => format!("{}, the output of job {job}", shorten(&shared.name)),
            Source::Held(_) if matches!(self.outline.jobs[job - 1].work(), Some(Work::Repeat { .. })) => {
                format!("the rows that job {job} starts a round with")
            }
            Source::Held(_) | Source::Job(_) => format!("the output of job {job}"),
        }
    }

    fn input(&self, flow: &Flow, job: Option<Span>) -> InputSummary {
        let producer = self.outline.producer_of(flow).map(|position| position + 1);
        let mut map = self.stages(flow, job);
        if let Some(partition) =
            self.outline.producer_of(flow).and_then(|position| self.partition_after(position))
        {
            map.retain(|stage| *stage != script_text(self.source, partition));
        }
        InputSummary { source: self.source_name(flow), job: producer, map }
    }

    /// The stages of a flow. Steps are left out if they belong to the job at either end of the flow, or to a
    /// stage that contains the flow.
    fn stages(&self, flow: &Flow, job: Option<Span>) -> Vec<String> {
        let contains_flow = |span: Span| span.covers(flow.span);
        let mut stages = Vec::new();
        let mut last_span = None;
        for step in flow.steps.iter().filter(|step| !matches!(step.step, Step::EndPartition { .. })) {
            if let Some(key) = filtered_key(&step.step) {
                stages.push(format!("key filter on {}", expr_text(key)));
            } else if last_span.replace(step.span) != Some(step.span)
                && !self.is_left_out(step.span)
                && !contains_flow(step.span)
                && Some(step.span) != job
            {
                stages.push(script_text(self.source, step.span));
            }
        }
        stages
    }

    /// Whether this is a sort whose work the next shuffle does.
    fn is_left_out(&self, stage: Span) -> bool {
        self.notes.changes.iter().any(|change| change.stage == stage && change.rule == SECONDARY_SORT)
    }

    fn partition_rule(&self, index: usize) -> String {
        let is_streaming = self.outline.streaming_reducers(index).is_some();
        let has_parts = index == self.outline.last && self.plan.layout != Layout::Single;
        match self.partitioner(index) {
            Some(partitioner @ Partitioner { layout: &Layout::Parts(parts), .. }) => {
                format!("{}, over {}", partitioner.rule(self.source), pluralize(parts, "reducer"))
            }
            Some(partitioner) => format!("{}, with a reducer for each folder", partitioner.rule(self.source)),
            None if has_parts => {
                "one reducer gets every pair, because the part of a row does not depend on its key alone"
                    .into()
            }
            None if is_streaming => {
                "hash(key) chooses the part of each pair, and so the process that will reduce it".into()
            }
            None => "one reducer gets every pair".into(),
        }
    }

    fn shuffle_summary(&self, index: usize, shuffle: &Shuffle, shape: &PairShape) -> ShuffleSummary {
        let numbered = &self.outline.jobs[index];
        let name = |column| column_name(&numbered.inputs[0], column);
        let group_keys = shuffle.group_keys();
        let is_label = |key: &&Key| {
            matches!(shuffle.reducer, Reducer::Aggregate(_))
                && group_keys.contains(key)
                && !shape.key.contains(&key.column)
        };
        let shown_keys = shuffle.keys.iter().filter(|key| !is_label(key));
        let order: Vec<_> = shown_keys
            .map(|key| name(key.column) + if key.descending { " (descending)" } else { "" })
            .collect();
        let key: Vec<_> = shape.key.iter().map(|&column| name(column)).collect();
        let is_secondary_sort =
            matches!(shuffle.reducer, Reducer::Aggregate(_)) && group_keys.len() < shuffle.keys.len();
        let grouping =
            if is_secondary_sort { format!("; grouped by {}", key.join(", ")) } else { String::new() };
        ShuffleSummary {
            key,
            combines: shuffle.combines,
            combiners: self.combiners(numbered, shuffle),
            partition: self.partition_rule(index),
            sort: match order[..] {
                [] => "all pairs make one group".into(),
                _ => format!("by {}{grouping}", order.join(", then ")),
            },
        }
    }

    fn combiners(&self, numbered: &NumberedJob, shuffle: &Shuffle) -> Vec<CombinerSummary> {
        let mut combiners = Vec::new();
        let is_written = matches!(&shuffle.reducer, Reducer::Aggregate(aggregates) if aggregates.as_written().written_combiner.is_some());
        let stage = numbered.job_and_reader.map(|(job, _)| job.span);
        let has_columns = |columns: &[String]| match &shuffle.reducer {
            Reducer::Aggregate(aggregates) => {
                aggregates.as_written().results.fields.iter().map(|field| &field.name).eq(columns)
            }
            _ => true,
        };
        let decisions = self.notes.decisions.iter();
        for decision in
            decisions.filter(|decision| Some(decision.stage) == stage && has_columns(&decision.columns))
        {
            let verdict = &decision.verdict;
            let mut combiner = CombinerSummary {
                aggregate: shorten(&decision.subject),
                state: verdict.state.as_deref().map(escape_controls),
                merge: verdict.merge.as_deref().map(escape_controls),
                reason: escape_controls(&verdict.reason),
                order: verdict.order.map(|order| match order {
                    MergeOrder::Any => "the values may come in any order",
                    MergeOrder::Unknown => "it may need the values in order, which Hadoop would not give",
                    MergeOrder::Needed => "it needs the values in order, which Hadoop would not give",
                }),
                counterexample: verdict.counterexample.as_deref().map(escape_controls),
                rewrite: verdict.rewrite,
                is_written,
            };
            if let Reducer::Limit(limit) = shuffle.reducer {
                combiner.aggregate = "each mapper".into();
                combiner.state = Some(first_rows(limit.rows));
            }
            if !combiners.contains(&combiner) {
                combiners.push(combiner);
            }
        }
        if combiners.is_empty() {
            let reason = match shuffle.reducer {
                Reducer::Identity => "a sort has to pass every row on",
                _ => "combiners are switched off",
            };
            combiners.push(CombinerSummary { reason: reason.into(), ..CombinerSummary::default() });
        }
        combiners
    }

    fn work(&self, index: usize) -> String {
        let jobs = &self.outline.jobs;
        let Some(work) = jobs[index].work() else { return String::new() };
        match work {
            Work::Shuffle(shuffle) => match &shuffle.reducer {
                Reducer::Identity => "passes the rows on in their sorted order".into(),
                Reducer::Limit(limit) => format!("keeps {} of each group", first_rows(limit.rows)),
                Reducer::Aggregate(aggregates) if aggregates.gives_several_rows() => {
                    let input = if shuffle.combines {
                        "merges each key's states"
                    } else {
                        "goes through each key's values"
                    };
                    format!(
                        "{input}, and gives the rows of `{}`",
                        script_text(self.source, aggregates.results.span)
                    )
                }
                Reducer::Aggregate(aggregates) => describe_reduce(aggregates.as_written(), shuffle.combines),
            },
            Work::Join(join) if join.layout.has_bounds() => describe_range_join(join, &jobs[index].inputs[0]),
            Work::Join(join) if join.is_reduce_side => match join.layout.kind {
                JoinKind::Inner | JoinKind::Cross => "pairs each left row of a key with each right row",
                JoinKind::Left => {
                    "pairs the left and right rows of each key; a left row with no match stays, with nulls"
                }
                JoinKind::Full => {
                    "pairs the left and right rows of each key; a row with no match stays, with nulls"
                }
                JoinKind::Semi => "keeps the left rows of each key that has a right row",
                JoinKind::Anti => "keeps the left rows of each key that has no right row",
            }
            .into(),
            Work::Join(join) => match join.layout.kind {
                JoinKind::Inner if join.layout.key_count == 0 => "adds the table's one row to each row",
                JoinKind::Inner => "looks each key up in the table, and gives a row for each match",
                JoinKind::Left => "looks each key up in the table; a row without a match stays, with nulls",
                JoinKind::Full => {
                    "looks each key up in the table; the unmatched rows of both sides stay, with nulls"
                }
                JoinKind::Semi => "keeps the rows whose key is in the table",
                JoinKind::Anti => "keeps the rows whose key is not in the table",
                JoinKind::Cross => "pairs each row with every row of the table",
            }
            .into(),
            Work::Scan { aggregates, .. } => describe_scan(&aggregates.calls),
            Work::Take(rows) => format!("keeps {}, and then stops the mappers", first_rows(*rows)),
            Work::NumberRows => "counts the rows, and gives each its number".into(),
            Work::Hold { .. } => "holds the rows, so that the next jobs can read them twice".into(),
            Work::Repeat { repeat, until, .. } => {
                let first = index + 2;
                let last = jobs.iter().rposition(|job| job.repeated_by == Some(index)).unwrap_or(index) + 1;
                let jobs =
                    if first == last { format!("job {last}") } else { format!("jobs {first} to {last}") };
                let bound = if repeat.until_stable || !until.is_empty() { "up to " } else { "" };
                let rounds = pluralize(repeat.rounds, "round");
                format!("runs {jobs} for {bound}{rounds}, and gives the last one's rows")
            }
            Work::Stream(stream) => {
                let processes = match stream.processes {
                    Processes::One => "one process",
                    Processes::PerFile => "a process for each input file",
                    Processes::PerPart(_) => "a process for each part",
                };
                format!("pipes the rows through `{}`, with {processes}", shorten(&stream.command.join(" ")))
            }
        }
    }

    /// Where the rows of one part go.
    pub fn destination(&self, part: &Part) -> String {
        let output = match &self.plan.end {
            End::Store(target, _) => &target.destination,
            End::Print => return "the screen".into(),
            End::PrintAs(target, _) => return format!("standard output, as {}", target.format.name()),
            End::Plot(plot, _) => return escape_controls(&plot.describe()),
            End::Expect(_) => return "the comparison that `expect` makes".into(),
        };
        let folder = output.path.trim_end_matches('/');
        escape_controls(&match (output.mode, part) {
            _ if output.is_one_file => output.path.clone(),
            // The file's name is not known yet, because the commit picks the next free number.
            (StoreMode::Append, Part::Number(number)) => format!("{folder}/ (new part {})", number + 1),
            _ => format!("{folder}/{}", output.file_name(part)),
        })
    }

    fn output(&self) -> String {
        let first = self.destination(&Part::Number(0));
        match (&self.plan.end, &self.plan.layout) {
            (End::Store(target, _), layout) if target.destination.mode == StoreMode::Append => {
                let folder = escape_controls(target.destination.path.trim_end_matches('/'));
                match layout {
                    Layout::Folders(names) => {
                        format!("{}; the other folders in {folder}/ are kept", self.folder_pattern(names))
                    }
                    &Layout::Parts(parts) => format!("{} in {folder}/", pluralize(parts, "new part")),
                    Layout::Single => format!("1 new part in {folder}/"),
                }
            }
            (End::Store(target, _), &Layout::Parts(parts @ 2..)) => {
                format!("{first} … {}", target.destination.file_name(&Part::Number(parts - 1)))
            }
            (_, Layout::Folders(names)) => self.folder_pattern(names),
            _ => first,
        }
    }

    /// The path of the output, with `…` in place of the value in each folder's name.
    fn folder_pattern(&self, names: &[String]) -> String {
        self.destination(&Part::Folder(names.iter().map(|name| format!("{name}=…/")).collect()))
    }
}

fn describe_range_join(join: &Join, left: &Flow) -> String {
    let layout = join.layout;
    let names = |position: usize| {
        let sides = [(left, layout.left_width), (&join.right[0], layout.right_width)];
        sides.map(|(flow, width)| column_name(flow, width + layout.key_count + position))
    };
    let test =
        |(position, test): (usize, BoundTest)| names(position).join(&format!(" {} ", test.operator.symbol()));
    let tests = layout.tests().enumerate().map(test).collect::<Vec<_>>().join(" and ");
    let [_, sorted_by] = names(0);
    let rows = if layout.key_count > 0 { "the right rows of each key" } else { "the right rows" };
    let wants_largest = layout.tests().take(1).all(|test| Inequality::wants_small_right(test.operator));
    let result = match layout.kind {
        _ if layout.is_asof => {
            format!(
                "gives each left row the match with the {} {sorted_by}",
                if wants_largest { "largest" } else { "smallest" }
            )
        }
        JoinKind::Semi => "keeps the left rows that have a match".into(),
        JoinKind::Anti => "keeps the left rows that have no match".into(),
        _ => "gives a row for each match".into(),
    };
    let unmatched = match layout.kind {
        JoinKind::Left => "; a left row without a match stays, with nulls",
        JoinKind::Full => "; the unmatched rows of both sides stay, with nulls",
        JoinKind::Inner if layout.is_asof => "; a left row without a match is dropped",
        _ => "",
    };
    format!("sorts {rows} by {sorted_by}, searches them for {tests}, and {result}{unmatched}")
}

fn describe_scan(calls: &[Call]) -> String {
    let mut text = "goes through the rows in order, with a running state for each key".to_string();
    for call in calls {
        let how = match call.kind {
            CallKind::Lead(_) => "needs later rows, so all rows are first kept and read backwards".into(),
            CallKind::Fill => "remembers the last value that is not null".into(),
            CallKind::Rank { .. } => {
                "compares each row with the one before it, because the rows are sorted".into()
            }
            CallKind::Moving(_, rows) => format!(
                "remembers the last {}, and drops the oldest for each new one",
                pluralize(rows, "row")
            ),
            _ => continue,
        };
        text += &format!("; {} {how}", call.as_written());
    }
    text
}

/// The key that a step tests against the keys of the other side of a join, if it is such a step.
fn filtered_key(step: &Step) -> Option<&Expr> {
    let Step::Filter(test) = step else { return None };
    // A test that can fail stands inside `try(…) ?? true`.
    let mut parts = std::iter::successors(Some(test), |part| part.operands.first());
    parts.find(|part| matches!(part.operation, Operation::HasKey(_)))?.operands.first()
}

fn first_rows(count: usize) -> String {
    if count == 1 { "the first row".into() } else { format!("the first {count} rows") }
}

/// Describes what the reduce tasks of an aggregate do.
fn describe_reduce(aggregates: &Aggregates, combines: bool) -> String {
    let result = |(field, value): (&Field, &Expr)| {
        let text = escape_controls(&Call::describe_result(value, aggregates.key_count, &aggregates.calls));
        if field.is_visible() { format!("{} = {text}", escape_controls(&field.name)) } else { text }
    };
    let results: Vec<_> = result_columns(aggregates).into_iter().map(result).collect();
    match (results.is_empty(), combines) {
        (true, _) => "gives each key once".into(),
        (false, true) => format!("merges each key's states, and gives {}", results.join(", ")),
        (false, false) => format!("goes through each key's values, and gives {}", results.join(", ")),
    }
}

impl Summary {
    /// The lines about each combiner of the job, or about why it has none.
    pub fn describe_combiners(&self) -> Vec<String> {
        self.shuffle
            .iter()
            .flat_map(|shuffle| &shuffle.combiners)
            .flat_map(CombinerSummary::describe)
            .collect()
    }

    /// What the map tasks of one input do.
    pub fn describe_map(&self, input: &InputSummary) -> String {
        let stages = input.map.join(" | ");
        let ends_with_emit = input.map.last().is_some_and(|stage| stage.starts_with("emit"));
        match &self.pair {
            None if stages.is_empty() => "passes the rows on".into(),
            None => stages,
            Some(pair) if stages.is_empty() => format!("emits {pair}"),
            Some(pair) if pair == "(key, value)" && ends_with_emit => stages,
            Some(pair) => format!("{stages}, then emits {pair}"),
        }
    }
}

impl CombinerSummary {
    /// The verdict, and then a line for each detail.
    pub fn describe(&self) -> Vec<String> {
        let verdict = match &self.state {
            Some(state) => format!("{} keeps for each key: {state}", self.aggregate),
            None if self.aggregate.is_empty() && self.is_written => {
                format!("`mrflow run` would not use your combiner, because {}", self.reason)
            }
            None if self.aggregate.is_empty() => format!("no combiner, since {}", self.reason),
            None => format!("no combiner for {}: {}", self.aggregate, self.reason),
        };
        let details = [
            self.merge.as_ref().map(|merge| format!("it merges with {merge}, because {}", self.reason)),
            self.order.map(String::from),
            self.counterexample.as_ref().map(|example| format!("counterexample: {example}")),
            self.rewrite.map(|rewrite| format!("hint: {rewrite}")),
        ];
        [verdict].into_iter().chain(details.into_iter().flatten()).collect()
    }
}

//! What the REPL remembers, and how it defines and runs statements.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use console::{Style, Term, style};

use super::saving::SavedStatement;
use crate::cli::diagnostics::{Reporter, print_message, report_cancelled};
use crate::cli::preview::{self, View};
use crate::cli::printer::{Printer, print};
use crate::cli::progress::Progress;
use crate::cli::run::report_store;
use crate::cli::signals;
use crate::engine::{Counter, Observer, UserCounter};
use crate::error::{Error, Kind, Result, Stop};
use crate::ide::{code_tokens, stage_names, starts_with_pipe};
use crate::plan::{DefinedKind, End, Names, Plan};
use crate::session::{Pipeline, PrefixCache, Preview, Session, StatementSummary, on_large_stack};
use crate::syntax::tree::{Expr, ExprKind, Name, Statement, StatementKind};
use crate::syntax::{comment_above, name_as_written};
use crate::wording::{escape_controls, join_lines};

pub struct Repl {
    pub session: Session,
    pub cache: PrefixCache,
    pub last: LastPipelines,
    pub script: Vec<SavedStatement>,
    /// The names whose definitions have failed since a library changed, each with its error.
    pub broken: Vec<(String, Error)>,
    /// The comment lines that were entered last. They are the help of a definition that follows.
    comment: String,
    /// Whether `script` has the pipeline that was shown last, because it stored or expected.
    pub is_pipeline_in_script: bool,
    /// The scripts that `:save` has written. A file that still holds one of them may be replaced.
    pub saved_scripts: Vec<String>,
    /// The counters of the last statement that ran.
    pub last_counters: Option<Vec<(String, u64)>>,
    /// Whether that statement was stopped after its first rows.
    pub was_stopped: bool,
    /// Whether the last entry tried to start a new pipeline, and failed.
    has_failed_to_start: bool,
    /// The number of rows to show.
    pub rows: usize,
    pub view: View,
    progress: Option<Progress>,
}

/// The pipelines that an entry which starts with `|` can continue.
#[derive(Default)]
pub struct LastPipelines {
    /// The pipeline that was shown last, without its `store` or `expect`.
    pub shown: Option<Pipeline>,
    /// The last statement, if it is a `let` of rows or a `fn` that gives rows.
    pub open_definition: Option<OpenDefinition>,
}

/// A `let` or `fn` to which the user can still add stages.
#[derive(Clone)]
pub struct OpenDefinition {
    pub name: String,
    pub is_function: bool,
    /// The comment lines above it.
    comment: String,
    /// Its text starts with `let` or `fn`.
    pub pipeline: Pipeline,
    /// The definitions before this one.
    pub earlier_names: Names,
}

#[derive(PartialEq, Eq)]
pub enum EntryOutcome {
    Done,
    Failed,
    Cancelled,
    Quit,
}

impl OpenDefinition {
    /// Whether an entry that starts with `|` names this definition.
    fn is_used_by(&self, entry: &str) -> bool {
        let name = name_as_written(&self.name);
        let words: Vec<_> = code_tokens(entry).map(|token| token.text).collect();
        let is_value =
            |index: usize| !matches!(words[index - 1], "|" | "as") && words.get(index + 1) != Some(&"(");
        (1..words.len()).any(|index| words[index] == name && (self.is_function || is_value(index)))
    }
}

impl LastPipelines {
    /// The pipeline that an entry which starts with `|` continues, and its definition if it has one.
    pub fn continued_by(&self, entry: &str) -> Option<(&Pipeline, Option<&OpenDefinition>)> {
        match &self.open_definition {
            // After `let customers = …`, the entry `| join customers` continues the pipeline before the `let`.
            Some(open) if !open.is_used_by(entry) => Some((&open.pipeline, Some(open))),
            _ => Some((self.shown.as_ref()?, None)),
        }
    }
}

impl Repl {
    pub fn new(mut session: Session) -> Self {
        session.planner().is_interactive = true;
        Self {
            session,
            cache: PrefixCache::default(),
            last: LastPipelines::default(),
            script: Vec::new(),
            broken: Vec::new(),
            comment: String::new(),
            is_pipeline_in_script: false,
            saved_scripts: Vec::new(),
            last_counters: None,
            was_stopped: false,
            has_failed_to_start: false,
            rows: 20,
            view: View::Auto,
            progress: Progress::new(),
        }
    }

    /// Does what one entry says, and reports what went wrong.
    pub fn enter(&mut self, entry: &str) -> EntryOutcome {
        let entry = entry.trim();
        if code_tokens(entry).next().is_none() {
            self.remember_comment(entry);
            return EntryOutcome::Done;
        }
        let outcome = on_large_stack(|| Ok(self.dispatch(entry))).unwrap_or_else(|error| Err(error.into()));
        self.session.host().files.pipes().close_half_read();
        self.has_failed_to_start = outcome.is_err() && !entry.starts_with(':') && !starts_with_pipe(entry);
        match outcome {
            Ok(()) => EntryOutcome::Done,
            // The user typed `:quit`, or the reader of stdout has closed it.
            Err(Stop::Enough) => EntryOutcome::Quit,
            Err(Stop::Failed(error))
                if error.kind == Kind::Cancelled || self.session.host().is_cancelled() =>
            {
                if signals::is_ending() {
                    report_cancelled();
                } else {
                    print_message("\rcancelled");
                }
                EntryOutcome::Cancelled
            }
            Err(Stop::Failed(error)) => {
                Reporter::new(&self.session).report(&error);
                EntryOutcome::Failed
            }
        }
    }

    /// Takes an entry that has no code. An empty one ends the comment before it.
    pub fn remember_comment(&mut self, entry: &str) {
        match entry.trim() {
            "" => self.comment.clear(),
            lines => self.comment.extend([lines, "\n"]),
        }
    }

    fn dispatch(&mut self, entry: &str) -> Result<(), Stop> {
        let comment = std::mem::take(&mut self.comment);
        self.follow_libraries(entry);
        if let Some(command) = entry.strip_prefix(':') {
            self.run_command(command)
        } else if ["help", "quit", "exit"].contains(&entry) && !self.is_defined(entry) {
            self.run_command(entry)
        } else if starts_with_pipe(entry) {
            self.add_stages(entry)
        } else {
            self.session.host().files.pipes().forget_named();
            let is_definition =
                code_tokens(entry).next().is_some_and(|first| ["fn", "let", "param"].contains(&first.text));
            self.run_script(&if is_definition { comment + entry } else { entry.into() }, None)
                .map_err(|stop| stop.map_error(|error| self.suggest_pipe(entry, error)))
        }
    }

    fn is_defined(&self, name: &str) -> bool {
        self.session.names().defined(false).any(|defined| defined == name)
    }

    /// Adds a hint to the error of an entry that starts with a stage but has no `|` before it.
    fn suggest_pipe(&self, entry: &str, error: Error) -> Error {
        let first = code_tokens(entry).next().map_or("", |token| token.text);
        let is_call = entry.starts_with(&format!("{first}("));
        let is_stage = stage_names(true).any(|name| name == first) && !self.is_defined(first) && !is_call;
        if is_stage && self.last.continued_by(entry).is_some() {
            error.with_help(format!("to add a stage to the last pipeline, start with a bar: `| {first} …`"))
        } else {
            error
        }
    }

    /// Adds the stages of an entry that starts with `|` to the last pipeline.
    fn add_stages(&mut self, entry: &str) -> Result<(), Stop> {
        let (pipeline, open) = self.last.continued_by(entry).ok_or_else(no_pipeline)?;
        if self.has_failed_to_start {
            print_note(&format!("going on with {}", join_lines(&pipeline.text)));
        }
        let text = format!("{}\n  {entry}", pipeline.text);
        let Some(open) = open.cloned() else { return self.run_script(&text, None) };
        // A `let` cannot store, so a new statement stores its rows.
        let statement = format!("{} {entry}", name_as_written(&open.name));
        if !open.is_function
            && self.parse_pipeline(&statement).is_ok_and(|new| self.has_sink(&new.into_expr()))
        {
            return self.run_script(&statement, None);
        }
        self.replace_definition(open, &text)
    }

    /// Whether an expression ends in `store`, `plot` or `expect`, which may be in the body of a `fn`.
    fn has_sink(&mut self, expr: &Expr) -> bool {
        let names = self.session.names().clone();
        self.session.final_stage(expr, &names).is_some_and(|stage| stage.is_end())
    }

    /// Replaces the last `let` or `fn` by the one in `text`. If the new one has a mistake, the old one stays.
    pub fn replace_definition(&mut self, open: OpenDefinition, text: &str) -> Result<(), Stop> {
        let old_names = self.session.names().clone();
        let old_length = self.script.len();
        self.session.restore(open.earlier_names);
        let outcome = self.run_script(&(open.comment + text), None);
        if self.script.len() > old_length {
            self.script.remove(old_length - 1);
        } else {
            self.session.restore(old_names);
        }
        outcome
    }

    /// `file` is where the text comes from, unless the user typed it.
    pub fn parse(&mut self, text: &str, file: Option<&str>) -> Result<Vec<Statement>> {
        self.session.rename_latest_script("earlier input");
        self.session.name_next_script(file.unwrap_or("input"), file.map(Path::new));
        self.session.parse_script(text)
    }

    pub fn run_script(&mut self, text: &str, file: Option<&str>) -> Result<(), Stop> {
        for statement in self.parse(text, file)? {
            match &statement.kind {
                StatementKind::Evaluate(expr) => {
                    self.run(Pipeline::new(&self.session, expr, statement.span))?
                }
                _ => self.define(&statement)?,
            }
        }
        Ok(())
    }

    fn define(&mut self, statement: &Statement) -> Result<()> {
        let definition = self.make_definition(statement)?;
        let earlier_names = definition.names_before.clone();
        let place = self.session.sources().locate(statement.span);
        let comment = place.map(|place| comment_above(place.text, place.span.start)).unwrap_or_default();
        let comment: String =
            comment.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n").collect();
        let text = format!("{comment}{}", &self.session.source()[statement.span.start..statement.span.end]);
        self.script.push(SavedStatement { text, definition: Some(definition) });

        self.last.open_definition = None;
        let is_stage =
            self.session.names().definitions().next().is_some_and(|new| new.kind == DefinedKind::Stage);
        let (name, rows, is_function) = match &statement.kind {
            StatementKind::Let { name, value } if can_start_pipeline(value, &earlier_names) => {
                (name, value, false)
            }
            StatementKind::Function { name, body, .. } if is_stage || earlier_names.means_rows(body) => {
                (name, body, true)
            }
            _ => return Ok(()),
        };
        let pipeline = Pipeline::new(&self.session, rows, statement.span);
        if pipeline.stages.last().is_some_and(|last| last.kind.is_end()) {
            return Ok(());
        }
        if is_function {
            print_note(&format!(
                "a line that starts with | now adds to {0}, unless it calls {0}",
                name_as_written(&name.text)
            ));
        } else {
            self.describe_let(name);
        }
        let name = name.text.clone();
        self.last.open_definition =
            Some(OpenDefinition { name, is_function, comment, pipeline, earlier_names });
        Ok(())
    }

    /// Says which fields a new `let` has, and reserves its pipes.
    fn describe_let(&mut self, name: &Name) {
        let source = Expr { kind: ExprKind::Name(name.clone()), span: name.span };
        if self.session.names().means_rows(&source)
            && let Ok(plan) = self.plan_preview(&Pipeline::new(&self.session, &source, name.span))
        {
            for file in plan.inputs().iter().flat_map(|input| &input.files) {
                self.session.host().files.pipes().reserve(file.found.path());
            }
            let fields: Vec<_> = plan.fields().iter().map(|(name, _)| name_as_written(name)).collect();
            print_note(&format!("{} has rows of {}", name_as_written(&name.text), fields.join(", ")));
        }
    }

    /// Plans a pipeline whose rows will be shown. A terminal shows only the first rows, but a pipe gets all.
    pub fn plan_preview(&mut self, pipeline: &Pipeline) -> Result<Plan> {
        if !std::io::stdout().is_terminal() {
            return self.cache.plan(&mut self.session, pipeline);
        }
        self.session.with_sampled_json(|session| self.cache.plan(session, pipeline))
    }

    /// Gets the first rows of a plan, with a progress bar if that takes long.
    pub fn preview(&self, plan: Plan, rows: usize) -> Result<Preview> {
        let Some(progress) = &self.progress else { return self.session.preview(plan, rows, None) };
        progress.reset();
        let preview = self.session.preview(plan, rows, Some(progress));
        progress.hide();
        preview
    }

    /// Runs a plan and prints all that it gives, as `mrflow run` does.
    pub fn execute_to_end(&self, plan: Plan) -> Result<Option<StatementSummary>> {
        let progress = self.progress.as_ref().filter(|_| std::io::stdout().is_terminal());
        progress.inspect(|progress| progress.reset());
        let mut printer = Printer::new(progress);
        self.session.execute(plan, &mut printer, progress.map(|progress| progress as &dyn Observer))?;
        Ok(printer.take_summaries().pop())
    }

    fn run(&mut self, pipeline: Pipeline) -> Result<(), Stop> {
        self.check_not_broken(&pipeline.text)?;
        // The prefixes of the last pipeline stay too, because the user goes on with it if this one fails.
        let last_text = self.last.shown.as_ref().map_or("", |last| &last.text);
        self.cache.retain(|prefix| pipeline.text.starts_with(prefix) || last_text.starts_with(prefix));
        let plan = self.plan_preview(&pipeline)?;
        let started = Instant::now();
        let end = plan.end.clone();
        let prints = matches!(end, End::Print);
        let may_lack_fields = may_lack_json_keys(&plan);

        let (summary, was_stopped) = if prints && std::io::stdout().is_terminal() {
            let preview = self.preview(plan, self.rows)?;
            print(preview::draw(&preview, self.view, &Term::stdout(), &Style::new(), ""))?;
            (preview.summary, preview.was_stopped)
        } else {
            (self.execute_to_end(plan)?, false)
        };
        if let Some(summary) = summary {
            self.report(&summary, &end, may_lack_fields, started.elapsed());
            let counters = summary.report.counters();
            if counters.get(Counter::ShuffleBytes) > 0 {
                self.cache.record_shuffle(&pipeline);
            }
            let named = counters.iter().map(|(counter, amount)| (counter.name().into(), amount));
            self.last_counters =
                Some(named.chain(UserCounter::totals(&summary.report.user_counters)).collect());
            self.was_stopped = was_stopped;
        }

        // A small calculation, such as `24 * 60`, does not replace the last pipeline.
        if !pipeline.stages.is_empty() || can_start_pipeline(&pipeline.source, self.session.names()) {
            self.cache.retain(|prefix| pipeline.text.starts_with(prefix));
            // The last stage of a statement that does not print is its sink, or has the sink in its body.
            let stages = pipeline.stages.len().checked_sub(usize::from(!prints));
            let shown = stages.map(|stages| pipeline.prefix(stages));
            self.last = LastPipelines { shown, open_definition: None };
            self.is_pipeline_in_script = !prints;
            if !prints {
                self.script.push(SavedStatement { text: pipeline.text, definition: None });
            }
        }
        Ok(())
    }

    /// Prints what the user should know about a statement, besides its rows.
    fn report(&self, summary: &StatementSummary, end: &End, may_lack_fields: bool, time: Duration) {
        let reporter = Reporter::new(&self.session);
        summary.warnings.iter().for_each(|warning| reporter.warn(warning));
        summary.report.dropped.iter().for_each(|dropped| reporter.warn_of_dropped_rows(dropped));
        match end {
            End::Print if may_lack_fields => {
                print_note("later JSON records may have more keys; `| describe` finds them all")
            }
            End::Print | End::PrintAs(..) => {}
            End::Store(..) | End::Plot(..) => report_store(summary),
            End::Expect(_) => print_message("the rows are as expected"),
        }
        if time > Duration::from_secs(1) {
            print_note(&format!("took {:.1} s", time.as_secs_f64()));
        }
    }
}

fn can_start_pipeline(expr: &Expr, names: &Names) -> bool {
    names.means_rows(&names.join_prefixes(expr, &[])) || matches!(expr.kind, ExprKind::List(_))
}

/// Whether the result shows most fields of a JSON input whose keys were taken from a sample.
pub fn may_lack_json_keys(plan: &Plan) -> bool {
    let fields = plan.fields();
    let is_shown = |name: &String| fields.iter().any(|(shown, _)| shown == name);
    plan.inputs().iter().any(|input| {
        let shown = input.fields.iter().filter(|(name, _)| is_shown(name)).count();
        !input.complete && shown * 2 > input.fields.len()
    })
}

pub fn no_pipeline() -> Error {
    Error::new("there is no pipeline yet").with_help("start one, as in `load \"book.txt\" | split`")
}

/// Prints a dim remark, but only if a person can see it.
pub fn print_note(text: &str) {
    if std::io::stderr().is_terminal() {
        print_message(&style(escape_controls(text)).for_stderr().dim().to_string());
    }
}

//! What the REPL remembers, and how it takes in statements.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use console::{Style, Term, style};

use super::entries::{Entries, is_follow_up};
use super::tokens::significant;
use crate::cli::diagnostics::say;
use crate::cli::glance::Glance;
use crate::cli::kept::{Kept, mentions};
use crate::cli::pipeline::Pipeline;
use crate::cli::printer::{Printer, print};
use crate::cli::progress::Progress;
use crate::cli::run::summarize_store;
use crate::cli::wording::one_line;
use crate::engine::{Counter, Dropped};
use crate::error::{Error, Kind, Result, printable};
use crate::formats::Input;
use crate::plan::{End, Names, Plan};
use crate::session::{Ran, Session, on_large_stack};
use crate::syntax::tree::{Expr, ExprKind, Statement, StatementKind};
use crate::syntax::{STAGES, name_as_written};

pub struct Repl {
    pub session: Session,
    pub kept: Kept,
    entries: Entries,
    /// The pipeline that was shown last, without its `store` or `expect`.
    pub pipeline: Option<Pipeline>,
    /// Set while the last statement is a `let` of rows, which a `|` line then goes on with.
    pub open_let: Option<OpenLet>,
    /// For `:save`: the definitions, and the statements that store or expect.
    pub script: Vec<String>,
    pub is_pipeline_stored: bool,
    /// The scripts that `:save` has written. A file that still holds one may be replaced.
    pub saved: Vec<String>,
    /// The last statement that ran, and whether it was stopped after its first rows.
    pub last_run: Option<(Ran, bool)>,
    /// Whether the last entry tried to start a pipeline, and failed.
    is_false_start: bool,
    pub rows: usize,
    pub progress: Option<Progress>,
}

#[derive(Clone)]
pub struct OpenLet {
    pub name: String,
    /// Its text starts with `let`.
    pub pipeline: Pipeline,
    pub before: Names,
}

#[derive(PartialEq, Eq)]
pub enum Ending {
    Done,
    Failed,
    Cancelled,
    Quit,
}

impl Repl {
    pub fn new(mut session: Session) -> Self {
        session.planner().is_interactive = true;
        Self {
            session,
            kept: Kept::default(),
            entries: Entries::default(),
            pipeline: None,
            open_let: None,
            script: Vec::new(),
            is_pipeline_stored: false,
            saved: Vec::new(),
            last_run: None,
            is_false_start: false,
            rows: 20,
            progress: Progress::new(),
        }
    }

    /// Does what one entry says, and reports what went wrong.
    pub fn enter(&mut self, entry: &str) -> Ending {
        let entry = entry.trim();
        let is_bare_command = ["help", "quit", "exit"].contains(&entry)
            && self.session.names().listed(false).all(|name| name != entry);
        let outcome = on_large_stack(|| match entry.strip_prefix(':') {
            Some(command) => self.command(command),
            None if is_bare_command => self.command(entry),
            None if is_follow_up(entry) => self.follow_up(entry),
            None => {
                Input::forget_named_pipes();
                self.statements(entry, None).map_err(|error| self.hint_at_pipe(entry, error))
            }
        });
        Input::close_named_pipes();
        self.is_false_start = outcome.is_err() && !entry.starts_with(':') && !is_follow_up(entry);
        match outcome {
            Ok(()) => Ending::Done,
            Err(error) if error.kind == Kind::Enough => Ending::Quit,
            Err(error) if error.kind == Kind::Cancelled => {
                say("\rcancelled");
                Ending::Cancelled
            }
            Err(error) => {
                self.entries.report(self.session.source(), &error);
                Ending::Failed
            }
        }
    }

    fn hint_at_pipe(&self, entry: &str, error: Error) -> Error {
        let first = significant(entry).next().map_or("", |token| token.text);
        let is_stage = STAGES.iter().any(|stage| stage.follows_pipe() && stage.name == first)
            && !self.session.names().listed(false).any(|name| name == first)
            && !entry.starts_with(&format!("{first}("));
        if is_stage && self.continued(entry).is_some() {
            error.with_help(format!("to add a stage to the last pipeline, start with a bar: `| {first} …`"))
        } else {
            error
        }
    }

    /// The text that a line which starts with `|` goes on with, and the `let` if it is one.
    pub fn continued(&self, line: &str) -> Option<(&Pipeline, Option<&OpenLet>)> {
        // In `| join customers` after `let customers = …`, it is the pipeline before that is meant.
        let is_used = |name: &str| {
            let words: Vec<_> = significant(line).map(|token| token.text).collect();
            (1..words.len()).any(|index| {
                words[index] == name_as_written(name)
                    && !["|", "as"].contains(&words[index - 1])
                    && words.get(index + 1) != Some(&"(")
            })
        };
        match &self.open_let {
            Some(open) if !is_used(&open.name) => Some((&open.pipeline, Some(open))),
            _ => Some((self.pipeline.as_ref()?, None)),
        }
    }

    fn follow_up(&mut self, line: &str) -> Result<()> {
        let (pipeline, open) = self.continued(line).ok_or_else(no_pipeline)?;
        if self.is_false_start {
            note(&format!("going on with {}", one_line(&pipeline.text)));
        }
        let (text, open) = (format!("{}\n  {line}", pipeline.text), open.cloned());
        // A `let` cannot store, so its rows are stored by name.
        let is_end = significant(line).nth(1).is_some_and(|word| ["store", "expect"].contains(&word.text));
        match open {
            Some(open) if is_end => self.statements(&format!("{} {line}", name_as_written(&open.name)), None),
            Some(open) => self.redefine(open, &text),
            None => self.statements(&text, None),
        }
    }

    /// Puts another `let` in the place of the last one.
    pub fn redefine(&mut self, open: OpenLet, text: &str) -> Result<()> {
        let (names, statements) = (self.session.names().clone(), self.script.len());
        self.session.restore(open.before);
        let outcome = self.statements(text, None);
        if self.script.len() > statements {
            self.script.remove(statements - 1);
        } else {
            self.session.restore(names);
        }
        outcome
    }

    pub fn read(&mut self, text: &str, file: Option<&str>) -> Result<Vec<Statement>> {
        let statements = self.session.read(text);
        self.entries.add(self.session.source(), text, file);
        statements
    }

    pub fn statements(&mut self, text: &str, file: Option<&str>) -> Result<()> {
        if file.is_some() {
            Input::forget_named_pipes();
        }
        self.read(text, file)?.iter().try_for_each(|statement| match &statement.kind {
            StatementKind::Run(expr) => self.run(Pipeline::new(&self.session, expr, statement.span)),
            StatementKind::Let { name, .. }
            | StatementKind::Param { name, .. }
            | StatementKind::Function { name, .. } => self.define(statement, &name.text),
        })
    }

    fn define(&mut self, statement: &Statement, name: &str) -> Result<()> {
        let before = self.session.names().clone();
        self.session.define(statement)?;
        self.kept.retain(|text| !mentions(text, name));
        self.script.push(self.session.source()[statement.span.start..statement.span.end].into());
        self.open_let = None;
        if let StatementKind::Let { name, value } = &statement.kind
            && (before.means_rows(value) || matches!(value.kind, ExprKind::List(_)))
        {
            let pipeline = Pipeline::new(&self.session, value, statement.span);
            self.open_let = Some(OpenLet { name: name.text.clone(), pipeline, before });
            let source = Expr { kind: ExprKind::Name(name.clone()), span: name.span };
            if self.session.names().means_rows(&source)
                && let Ok(plan) = self.glance_at(&Pipeline::new(&self.session, &source, name.span))
            {
                plan.inputs().iter().for_each(|input| input.reserve_pipes());
                let fields: Vec<_> = plan.fields().iter().map(|(name, _)| name_as_written(name)).collect();
                note(&format!("{} has rows of {}", name_as_written(&name.text), fields.join(", ")));
            }
        }
        Ok(())
    }

    /// Plans a pipeline whose rows will only be looked at.
    pub fn glance_at(&mut self, pipeline: &Pipeline) -> Result<Plan> {
        self.session.planner().trusts_sample = std::io::stdout().is_terminal();
        let plan = self.plan(pipeline);
        self.session.planner().trusts_sample = false;
        plan
    }

    pub fn plan(&mut self, pipeline: &Pipeline) -> Result<Plan> {
        let names = self.session.names().clone();
        self.kept.plan(&mut self.session, pipeline, &names)
    }

    pub fn run(&mut self, pipeline: Pipeline) -> Result<()> {
        let current = self.pipeline.as_ref().map_or("", |current| &current.text);
        self.kept.retain(|text| pipeline.text.starts_with(text) || current.starts_with(text));
        let (plan, started) = (self.glance_at(&pipeline)?, Instant::now());
        let (end, is_sampled) = (plan.end.clone(), lacks_keys(&plan));
        let (ran, was_stopped) = if std::io::stdout().is_terminal() {
            let glance = Glance::take(&self.session, plan, self.rows, self.progress.as_ref())?;
            if matches!(end, End::Print) {
                print(glance.draw(&Term::stdout(), &Style::new(), "").as_bytes())?;
            }
            (glance.ran, glance.was_stopped)
        } else {
            let mut printer = Printer::new(None);
            self.session.execute(plan, &mut printer, None)?;
            (printer.statements.pop(), false)
        };
        if let Some(ran) = ran {
            self.tell_of(&ran, &end, is_sampled, started.elapsed());
            if ran.report.counters().get(Counter::ShuffleBytes) > 0 {
                self.kept.note_shuffle(&pipeline);
            }
            self.last_run = Some((ran, was_stopped));
        }
        // A sum on the side, such as `24 * 60`, leaves the pipeline as it was.
        let is_rows = !pipeline.stages.is_empty()
            || self.session.names().means_rows(&pipeline.source)
            || matches!(pipeline.source.kind, ExprKind::List(_));
        if is_rows {
            self.kept.retain(|text| pipeline.text.starts_with(text));
            (self.pipeline, self.open_let) = (Some(pipeline.without_end()), None);
            self.is_pipeline_stored = !matches!(end, End::Print);
            self.script.extend(self.is_pipeline_stored.then_some(pipeline.text));
        }
        Ok(())
    }

    fn tell_of(&self, ran: &Ran, end: &End, is_sampled: bool, time: Duration) {
        for dropped in &ran.report.dropped {
            let (entry, stage) = self.entries.locate(self.session.source(), dropped.stage);
            entry.report_dropped(&Dropped { stage, ..dropped.clone() });
        }
        match end {
            End::Print if is_sampled => note("later JSON records may have more keys; :schema finds them all"),
            End::Print => {}
            End::Store(..) => summarize_store(ran),
            End::Expect(_) => say("the rows are as expected"),
        }
        if time > Duration::from_secs(1) {
            note(&format!("took {:.1} s", time.as_secs_f64()));
        }
    }
}

/// Whether the fields shown are those of a sample of JSON, so that the data may hold more.
fn lacks_keys(plan: &Plan) -> bool {
    let fields = plan.fields();
    let is_shown = |(name, _): &&(String, _)| fields.iter().any(|(other, _)| other == name);
    plan.inputs()
        .iter()
        .any(|input| !input.complete && input.fields.iter().filter(is_shown).count() * 2 > input.fields.len())
}

pub fn no_pipeline() -> Error {
    Error::new("there is no pipeline yet").with_help("start one, as in `load \"book.txt\" | split`")
}

/// A dim remark, for a person only.
pub fn note(text: &str) {
    if std::io::stderr().is_terminal() {
        say(&style(printable(text)).for_stderr().dim().to_string());
    }
}

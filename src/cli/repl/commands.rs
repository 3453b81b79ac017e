//! The entries that start with `:`.

use std::io::Write;
use std::path::Path;

use console::{Style, Term};

use super::state::{Repl, no_pipeline, note};
use super::{help, plot};
use crate::cli::arguments::{Script, parse_size};
use crate::cli::glance::Glance;
use crate::cli::peek::peek;
use crate::cli::pipeline::{Pipeline, joined};
use crate::cli::printer::print;
use crate::cli::table::aligned;
use crate::cli::wording::{counted, one_line};
use crate::error::{Error, Result, nearest, printable, quote};
use crate::syntax::name_as_written;
use crate::syntax::tree::StatementKind;
use crate::teach;

/// The name, the argument and the summary of each.
pub const COMMANDS: [(&str, &str, &str); 12] = [
    ("help", "[NAME]", "explain a stage or function, with an example"),
    ("schema", "[PIPELINE]", "list the fields and their types"),
    ("peek", "[PIPELINE]", "show a few rows after every stage"),
    ("explain", "[PIPELINE]", "show the MapReduce jobs, and their combiners"),
    ("trace", "[PIPELINE]", "follow rows through map, combine, shuffle and reduce"),
    ("plot", "[PIPELINE]", "draw a bar chart of a key and a number"),
    ("counters", "", "show Hadoop's counters for the last run"),
    ("undo", "", "take the last stage off"),
    ("set", "[NAME VALUE]", "show the settings, or change one"),
    ("load", "FILE", "run a script as if it were typed"),
    ("save", "FILE [overwrite]", "write the definitions, stores and last pipeline as a script"),
    ("quit", "", "leave; so does Ctrl-D"),
];

pub const SETTINGS: [&str; 6] = ["rows", "threads", "split-size", "memory", "combiner", "optimize"];

const MAX_ROWS: usize = 100_000;

impl Repl {
    pub fn command(&mut self, entry: &str) -> Result<()> {
        let (name, argument) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let argument = argument.trim();
        if !argument.is_empty() && COMMANDS.iter().any(|&(other, takes, _)| other == name && takes.is_empty())
        {
            return Err(Error::new(format!("`:{name}` takes nothing after it")));
        }
        match name {
            "help" | "h" | "?" => print(help::about(argument)?.as_bytes()),
            "schema" => self.schema(argument),
            "peek" => {
                let (pipeline, names) = (self.subject(argument)?, self.session.names().clone());
                let (output, show) = ((Term::stdout(), Style::new()), |text: &str| print(text.as_bytes()));
                peek(&mut self.session, &mut self.kept, (&pipeline, &names), output, show)
            }
            "explain" | "trace" => self.teach(name, argument),
            "plot" => {
                let pipeline = self.subject(argument)?;
                let plan = self.glance_at(&pipeline)?;
                let glance = Glance::take(&self.session, plan, self.rows, self.progress.as_ref())?;
                print(plot::draw(&glance, Term::stdout().size().1.into())?.as_bytes())
            }
            "counters" => self.counters(),
            "undo" => self.undo(),
            "set" => self.set(argument),
            "load" => {
                let script = Script::read(Path::new(file_name(name, argument)?)).map_err(|error| {
                    error.with_help("`:load` runs a script; for data, write `load \"file\"`")
                })?;
                self.statements(&script.text, Some(&script.name))
            }
            "save" => self.save(argument),
            "quit" | "q" | "exit" => Err(Error::enough()),
            _ => Err(Error::new(format!("there is no command `:{name}`")).with_help(
                nearest(name, COMMANDS.map(|(name, ..)| name))
                    .map_or("`:help` lists the commands".into(), |near| format!("did you mean `:{near}`?")),
            )),
        }
    }

    /// The pipeline that a command is about: its argument, or else the last one. None of them stores.
    fn subject(&mut self, argument: &str) -> Result<Pipeline> {
        let text = match &self.open_let {
            _ if !argument.is_empty() && !argument.starts_with('|') => argument.into(),
            Some(open) => format!("{} {argument}", name_as_written(&open.name)),
            None => format!("{} {argument}", self.pipeline.as_ref().ok_or_else(no_pipeline)?.text),
        };
        match &self.read(&text, None)?[..] {
            [statement] if let StatementKind::Run(expr) = &statement.kind => {
                Ok(Pipeline::new(&self.session, expr, statement.span).without_end())
            }
            _ => Err(Error::new("this command takes one pipeline, or nothing for the last one")),
        }
    }

    fn schema(&mut self, argument: &str) -> Result<()> {
        let pipeline = self.subject(argument)?;
        let fields = self.plan(&pipeline)?.fields();
        let rows = fields.iter().map(|(name, ty)| [name_as_written(name), ty.to_string()]);
        print(aligned(rows).as_bytes())
    }

    /// Shows the jobs of the pipeline as a script would run it, with nothing kept from earlier.
    fn teach(&mut self, command: &str, argument: &str) -> Result<()> {
        let (pipeline, names) = (self.subject(argument)?, self.session.names().clone());
        let plan = self.session.planner().plan(&joined(pipeline.source, &pipeline.stages), &names)?;
        let text = match command {
            "explain" => teach::explain(&self.session, vec![plan], teach::ExplainFormat::Text),
            _ => teach::trace_text(&self.session, plan, &Default::default()),
        };
        print(text?.as_bytes())
    }

    fn counters(&self) -> Result<()> {
        let (ran, was_stopped) = self.last_run.as_ref().ok_or_else(no_pipeline)?;
        let counters = ran.report.counters();
        print(
            aligned(counters.iter().map(|(counter, amount)| [counter.name().into(), amount.to_string()]))
                .as_bytes(),
        )?;
        if *was_stopped {
            note("the run was stopped after its first rows, so these count only a part of the work");
        }
        note("stages whose rows were kept from an earlier entry did not run, and count for nothing");
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        let (pipeline, open) = self.continued("").ok_or_else(no_pipeline)?;
        let stages = pipeline.stages.len().checked_sub(1);
        let stages = stages.ok_or_else(|| Error::new("there is no stage left to take off"))?;
        let (text, open) = (pipeline.cut(stages).text, open.cloned());
        note(&one_line(&text));
        match open {
            Some(open) => self.redefine(open, &text),
            None => self.statements(&text, None),
        }
    }

    fn set(&mut self, argument: &str) -> Result<()> {
        let mut settings = self.session.settings().clone();
        let words: Vec<_> = argument.split([' ', '=']).filter(|word| !word.is_empty()).collect();
        let wrong = |wanted: &str| Error::new(format!("cannot set {argument}")).with_help(wanted);
        let number = |text: &str, most: usize| {
            let number = text.parse().ok().filter(|number| (1..=most).contains(number));
            number.ok_or_else(|| wrong(&format!("write a whole number from 1 to {most}")))
        };
        let switch = |text: &str| match text {
            "on" | "true" => Ok(true),
            "off" | "false" => Ok(false),
            _ => Err(wrong("write `on` or `off`")),
        };
        match words[..] {
            [] => return print(aligned(self.settings()).as_bytes()),
            ["rows", rows] => return number(rows, MAX_ROWS).map(|rows| self.rows = rows),
            ["threads", threads] => settings.threads = number(threads, 1024)?,
            ["split-size", size] => settings.split_size = parse_size(size).map_err(wrong)?,
            ["memory", size] => {
                settings.memory = parse_size(size).map_err(wrong)?.try_into().unwrap_or(usize::MAX)
            }
            ["combiner", state] => settings.combiner = switch(state)?,
            ["optimize", state] => settings.optimize = switch(state)?,
            _ => {
                return Err(wrong(&format!(
                    "write a setting and its value; there are {}",
                    SETTINGS.join(", ")
                )));
            }
        }
        self.session.change_settings(settings)
    }

    fn settings(&self) -> impl Iterator<Item = [String; 2]> {
        let settings = self.session.settings();
        let switch = |is_on| if is_on { "on" } else { "off" }.to_string();
        let size = |bytes: u64| indicatif::HumanBytes(bytes).to_string();
        let values = [
            self.rows.to_string(),
            if settings.threads == 0 { "one per core".into() } else { settings.threads.to_string() },
            size(settings.split_size),
            size(settings.memory as u64),
            switch(settings.combiner),
            switch(settings.optimize),
        ];
        SETTINGS.into_iter().zip(values).map(|(name, value)| [name.into(), value])
    }

    fn save(&mut self, argument: &str) -> Result<()> {
        let (argument, overwrites) =
            argument.strip_suffix(" overwrite").map_or((argument, false), |rest| (rest, true));
        let name = file_name("save", argument)?;
        let mut statements = self.script.clone();
        // A pipeline that was then stored is in the script already.
        if let Some(pipeline) = self.pipeline.clone().filter(|_| !self.is_pipeline_stored) {
            // A name that it uses may have been given another meaning since.
            self.glance_at(&pipeline)?;
            statements.push(pipeline.text);
        }
        if statements.is_empty() {
            return Err(no_pipeline());
        }
        let script: String = statements.iter().map(|statement| format!("{statement}\n")).collect();
        let is_own = std::fs::read_to_string(name).is_ok_and(|text| self.saved.contains(&text));
        let mut options = std::fs::File::options();
        let file =
            options.write(true).create(true).truncate(true).create_new(!overwrites && !is_own).open(name);
        file.and_then(|mut file| file.write_all(script.as_bytes())).map_err(|error| match error.kind() {
            std::io::ErrorKind::AlreadyExists => Error::new(format!("{} already exists", quote(name)))
                .with_help(format!("choose another name, or write `:save {name} overwrite`")),
            _ => Error::new(format!("cannot write {}: {error}", quote(name))),
        })?;
        self.saved.push(script);
        note(&format!(
            "saved {}; `mrflow run {}` runs it",
            counted(statements.len(), "statement"),
            printable(name)
        ));
        Ok(())
    }
}

fn file_name<'a>(command: &str, argument: &'a str) -> Result<&'a str> {
    Some(argument.trim().trim_matches(['"', '\''])).filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::new(format!("`:{command}` needs a file")).with_help(format!("write `:{command} words.mr`"))
    })
}

//! The entries that start with `:`.

use std::path::Path;

use indicatif::HumanBytes;

use super::help;
use super::state::{Repl, no_pipeline, print_note};
use crate::cli::arguments::{MAX_THREADS, parse_size, to_usize};
use crate::cli::peek::{Stream, peek};
use crate::cli::preview::View;
use crate::cli::printer::print;
use crate::error::{Error, Result, Stop};
use crate::plan::Plan;
use crate::session::{Pipeline, ScriptFile};
use crate::syntax::name_as_written;
use crate::syntax::tree::StatementKind;
use crate::teach;
use crate::wording::{closest_name, format_table, join_lines};

pub struct Command {
    pub name: &'static str,
    argument: &'static str,
    pub summary: &'static str,
}

impl Command {
    const fn new(name: &'static str, argument: &'static str, summary: &'static str) -> Self {
        Self { name, argument, summary }
    }

    pub fn usage(&self) -> String {
        format!(":{} {}", self.name, self.argument)
    }
}

pub const COMMANDS: [Command; 12] = [
    Command::new("help", "[NAME]", "explain a stage, a function, a term or a name of your own"),
    Command::new("schema", "[PIPELINE]", "list the fields, and the types seen in the first rows"),
    Command::new("peek", "[PIPELINE]", "show a few rows after every stage"),
    Command::new("explain", "[PIPELINE]", "show the MapReduce jobs, and their combiners"),
    Command::new("trace", "[OPTIONS] [PIPELINE]", "follow rows through map, combine, shuffle and reduce"),
    Command::new("plot", "[PIPELINE]", "draw the rows, as the stage `plot` does"),
    Command::new("counters", "", "show Hadoop's counters for the last run"),
    Command::new("undo", "", "take the last stage off"),
    Command::new("set", "[NAME VALUE]", "show the settings, or change one"),
    Command::new("load", "FILE", "run a script as if it were typed"),
    Command::new("save", "FILE [overwrite]", "write the definitions, stores and last pipeline as a script"),
    Command::new("quit", "", "leave; so does Ctrl-D"),
];

pub const SETTINGS: [&str; 7] = ["rows", "view", "threads", "split-size", "memory", "combiner", "optimize"];

const MAX_SHOWN_ROWS: usize = 100_000;

impl Repl {
    /// `entry` is the command and its argument, without the `:`.
    pub fn run_command(&mut self, entry: &str) -> Result<(), Stop> {
        let (name, argument) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let argument = argument.trim();
        let takes_nothing =
            COMMANDS.iter().any(|command| command.name == name && command.argument.is_empty());
        if takes_nothing && !argument.is_empty() {
            return Err(Error::new(format!("`:{name}` takes nothing after it")).into());
        }
        match name {
            "help" | "h" | "?" => print(help::explain(&self.session, argument)?),
            "schema" => {
                let pipeline = self.chosen_pipeline(argument)?;
                self.show_schema(&pipeline)
            }
            "peek" => {
                let pipeline = self.chosen_pipeline(argument)?;
                peek(&mut self.session, &mut self.cache, &pipeline, Stream::Stdout)
            }
            "explain" => {
                let pipeline = self.chosen_pipeline(argument)?;
                let plan = self.plan_without_cache(pipeline)?;
                print(teach::explain(&self.session, vec![plan], teach::ExplainFormat::Text)?)
            }
            "trace" => self.trace(argument),
            "plot" => {
                let pipeline = self.chosen_pipeline(argument)?;
                let pipeline = self.parse_pipeline(&format!("{}\n  | plot", pipeline.text))?;
                let plan = self.plan_preview(&pipeline)?;
                Ok(self.execute_to_end(plan).map(drop)?)
            }
            "counters" => self.show_counters(),
            "undo" => self.undo(),
            "set" => self.set(argument),
            "load" => {
                let script = ScriptFile::read(Path::new(file_name(name, argument)?)).map_err(|error| {
                    error.with_help("`:load` runs a script; for data, write `load \"file\"`")
                })?;
                self.session.host().files.pipes().forget_named();
                self.run_script(&script.text, Some(&script.name))
            }
            "save" => {
                let without_overwrite = argument.strip_suffix(" overwrite");
                Ok(self.save(
                    file_name(name, without_overwrite.unwrap_or(argument))?,
                    without_overwrite.is_some(),
                )?)
            }
            "quit" | "q" | "exit" => Err(Stop::Enough),
            _ => {
                let help = match closest_name(name, COMMANDS.map(|command| command.name)) {
                    Some(closest) => format!("did you mean `:{closest}`?"),
                    None => "`:help` lists the commands".into(),
                };
                Err(Error::new(format!("there is no command `:{name}`")).with_help(help).into())
            }
        }
    }

    /// The pipeline that a command is about: its argument, or else the last one. Any `store` is left out.
    pub(super) fn chosen_pipeline(&mut self, argument: &str) -> Result<Pipeline> {
        let text = if !argument.is_empty() && !argument.starts_with('|') {
            argument.into()
        } else if let Some(open) = self.last.open_definition.as_ref().filter(|open| !open.is_function) {
            format!("{} {argument}", name_as_written(&open.name))
        } else {
            format!("{} {argument}", self.last.shown.as_ref().ok_or_else(no_pipeline)?.text)
        };
        Ok(self.parse_pipeline(&text)?.without_sink())
    }

    pub(super) fn parse_pipeline(&mut self, text: &str) -> Result<Pipeline> {
        self.check_not_broken(text)?;
        match &self.parse(text, None)?[..] {
            [statement] if let StatementKind::Evaluate(expr) = &statement.kind => {
                Ok(Pipeline::new(&self.session, expr, statement.span))
            }
            _ => Err(Error::new("this command takes one pipeline, or nothing for the last one")),
        }
    }

    /// Plans a pipeline as a script would, so that all its jobs are in the plan.
    pub(super) fn plan_without_cache(&mut self, pipeline: Pipeline) -> Result<Plan> {
        let names = self.session.names().clone();
        self.session.planner().plan(&pipeline.into_expr(), &names)
    }

    fn show_counters(&self) -> Result<(), Stop> {
        let counters = self.last_counters.as_ref().ok_or_else(no_pipeline)?;
        print_pairs(counters.iter().map(|(name, amount)| [name.clone(), amount.to_string()]))?;
        if self.was_stopped {
            print_note("the run was stopped after its first rows, so these count only a part of the work");
        }
        print_note("stages whose rows were kept from an earlier entry did not run, and count for nothing");
        Ok(())
    }

    fn undo(&mut self) -> Result<(), Stop> {
        let (pipeline, open) = self.last.continued_by("").ok_or_else(no_pipeline)?;
        if pipeline.stages.is_empty() {
            return Err(Error::new("there is no stage left to take off").into());
        }
        let text = pipeline.prefix_text(pipeline.stages.len() - 1).to_owned();
        print_note(&join_lines(&text));
        match open.cloned() {
            Some(open) => self.replace_definition(open, &text),
            None => self.run_script(&text, None),
        }
    }

    fn set(&mut self, argument: &str) -> Result<(), Stop> {
        let mut settings = self.session.settings().clone();
        let words: Vec<_> = argument.split([' ', '=']).filter(|word| !word.is_empty()).collect();
        let refuse = |help: &str| Error::new(format!("cannot set {argument}")).with_help(help);
        let parse_number = |text: &str, max: usize| {
            let number = text.parse().ok().filter(|number| (1..=max).contains(number));
            number.ok_or_else(|| refuse(&format!("write a whole number from 1 to {max}")))
        };
        let parse_switch = |text: &str| match text {
            "on" | "true" => Ok(true),
            "off" | "false" => Ok(false),
            _ => Err(refuse("write `on` or `off`")),
        };
        match words[..] {
            [] => return self.show_settings(),
            ["rows", rows] => {
                self.rows = parse_number(rows, MAX_SHOWN_ROWS)?;
                return Ok(());
            }
            ["view", name] => {
                let view = View::ALL.into_iter().find(|view| view.name() == name);
                self.view = view.ok_or_else(|| refuse("write `auto`, `table` or `vertical`"))?;
                return Ok(());
            }
            ["threads", threads] => settings.threads = parse_number(threads, MAX_THREADS.into())?,
            ["split-size", size] => settings.split_size = parse_size(size).map_err(refuse)?,
            ["memory", size] => settings.memory = to_usize(parse_size(size).map_err(refuse)?),
            ["combiner", state] => settings.combiner = parse_switch(state)?,
            ["optimize", state] => settings.optimize = parse_switch(state)?,
            _ => {
                let help = format!("write a setting and its value; there are {}", SETTINGS.join(", "));
                return Err(refuse(&help).into());
            }
        }
        self.session.change_settings(settings)?;
        crate::cli::allocator::keep_near(self.session.host().memory.limit);
        Ok(())
    }

    fn show_settings(&self) -> Result<(), Stop> {
        let settings = self.session.settings();
        let on_or_off = |is_on| if is_on { "on" } else { "off" }.to_string();
        let values = [
            self.rows.to_string(),
            self.view.name().into(),
            if settings.threads == 0 { "one per core".into() } else { settings.threads.to_string() },
            HumanBytes(settings.split_size).to_string(),
            HumanBytes(settings.memory as u64).to_string(),
            on_or_off(settings.combiner),
            on_or_off(settings.optimize),
        ];
        print_pairs(SETTINGS.into_iter().zip(values).map(|(name, value)| [name.into(), value]))
    }
}

/// Prints names and their values in two columns.
fn print_pairs(pairs: impl Iterator<Item = [String; 2]>) -> Result<(), Stop> {
    print(format_table(pairs, |_| false))
}

/// The argument of a command, without any quotes around it.
fn file_name<'a>(command: &str, argument: &'a str) -> Result<&'a str> {
    let name = argument.trim().trim_matches(['"', '\'']);
    if name.is_empty() {
        let help = format!("write `:{command} words.mr`");
        return Err(Error::new(format!("`:{command}` needs a file")).with_help(help));
    }
    Ok(name)
}

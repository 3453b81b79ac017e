//! `:help`, from the same entries that the book's reference is made of.

use console::{Term, style};

use super::commands::COMMANDS;
use crate::cli::table::aligned;
use crate::error::{Error, Result, nearest};
use crate::functions::{Help, aggregates, functions};
use crate::plan::FORMS;
use crate::syntax::{STAGES, StageHelp};

/// Every function, list method and aggregate.
pub fn callables() -> impl Iterator<Item = (&'static str, &'static Help)> {
    let functions = functions().map(|function| (function.name, &function.help));
    let aggregates = aggregates().map(|aggregate| (aggregate.name, &aggregate.help));
    functions.chain(aggregates).chain(FORMS.iter().map(|(name, help)| (*name, help)))
}

pub fn topics() -> impl Iterator<Item = &'static str> {
    STAGES.iter().map(|stage| stage.name).chain(callables().map(|(name, _)| name))
}

pub fn about(name: &str) -> Result<String> {
    let name = name.trim_end_matches("()");
    if name.is_empty() {
        return Ok(overview());
    }
    // One name can be several things: `split` is a stage and a function.
    let stages = STAGES.iter().filter(|stage| stage.name == name).map(stage_entry);
    let calls = callables()
        .filter(|(other, _)| *other == name)
        .map(|(_, help)| entry(help.signature, help.summary, help.example.0, help.example.1));
    let commands = COMMANDS.iter().filter(|(other, ..)| *other == name.trim_start_matches(':')).map(
        |(name, argument, summary)| format!("{}\n  {summary}\n", style(format!(":{name} {argument}")).bold()),
    );
    let entries: Vec<_> = stages.chain(calls).chain(commands).collect();
    if entries.is_empty() {
        return Err(Error::new(format!("there is no stage or function `{name}`")).with_help(
            nearest(name, topics())
                .map_or("`:help` lists them".into(), |near| format!("did you mean `{near}`?")),
        ));
    }
    Ok(entries.join("\n"))
}

fn stage_entry(stage: &StageHelp) -> String {
    let bar = if stage.follows_pipe() { "| " } else { "" };
    entry(&format!("{bar}{}", stage.usage), stage.summary, stage.example, stage.output)
}

fn entry(usage: &str, summary: &str, example: &str, output: &str) -> String {
    let example =
        example.lines().map(|line| format!("  {} {}\n", style(">").dim(), super::editor::coloured(line)));
    let output = output.lines().map(|line| format!("  {}\n", line.replace('\t', "  ")));
    format!("{}\n  {summary}\n\n{}", style(usage).bold(), example.chain(output).collect::<String>())
}

fn overview() -> String {
    let stages = |follows_pipe| {
        STAGES.iter().filter(|stage| stage.follows_pipe() == follows_pipe).map(|stage| stage.name).collect()
    };
    let mut groups: Vec<(&str, Vec<&str>)> = vec![("Starts", stages(false)), ("Stages", stages(true))];
    for (name, help) in callables() {
        match groups.iter_mut().find(|(topic, _)| *topic == help.topic) {
            Some((_, names)) => names.push(name),
            None => groups.push((help.topic, vec![name])),
        }
    }
    let indent = groups.iter().map(|(topic, _)| topic.len() + 2).max().unwrap_or(0);
    let width = usize::from(Term::stdout().size().1).clamp(40, 100);
    let mut text = String::new();
    for (topic, names) in groups {
        text += &style(format!("{topic:indent$}")).bold().to_string();
        let mut column = indent;
        for name in names {
            if column + name.len() + 1 >= width {
                text += &format!("\n{:indent$}", "");
                column = indent;
            }
            text += &format!(" {name}");
            column += name.len() + 1;
        }
        text.push('\n');
    }
    let commands =
        COMMANDS.iter().map(|(name, argument, summary)| [format!(":{name} {argument}"), (*summary).into()]);
    format!(
        "{text}\n{}\nType a pipeline to see its first rows, then a line that starts with | to add\n\
         a stage. Tab completes, Ctrl-R searches, and Ctrl-C stops a run.\n",
        aligned(commands)
    )
}

//! The help that a script gives: its parameters, and the comments above its definitions.

use std::collections::BTreeSet;

use console::style;

use super::arguments::{EngineArguments, ScriptArguments};
use super::printer::print;
use super::repl::help::definitions;
use super::run::with_script;
use crate::error::{Error, Result};
use crate::plan::{Defined, DefinedKind};
use crate::session::{Parameter, ScriptFile, Session, Settings, on_large_stack};
use crate::syntax::comment_above;
use crate::syntax::tree::{Statement, StatementKind};
use crate::wording::{did_you_mean, escape_controls, format_table, join_lines};

/// `mrflow job.mr --help`.
pub fn show_usage(script: &ScriptArguments) -> u8 {
    let command = match &script.file {
        Some(file) => format!("mrflow {}", escape_controls(&file.to_string_lossy())),
        None => "mrflow -e SCRIPT".into(),
    };
    with_script(script, &EngineArguments::default(), |session, script| {
        let (statements, parameters) = parse(session, script)?;
        let mut text = String::new();
        for line in opening_comment(&script.text, &statements).lines() {
            text += &format!("{}\n", escape_controls(line));
        }
        if !text.is_empty() {
            text.push('\n');
        }
        text += &format!("{} {command} [OPTIONS]\n\n", style("Usage:").bold().underlined());
        if parameters.is_empty() {
            text += "The script has no parameters.\n";
        } else {
            text +=
                &format!("{}\n{}", style("Parameters:").bold().underlined(), parameter_table(&parameters));
        }
        print(text + "\n`mrflow help run` lists the options that every script has.\n")
    })
}

/// `mrflow help big job.mr`. Without a name, it shows every `fn`. `built_in` is mrflow's own help for the name.
pub fn show_definitions(name: Option<&str>, script: &ScriptArguments, built_in: Vec<String>) -> u8 {
    with_script(script, &EngineArguments::default(), |session, script| {
        define_names(session, script)?;
        let defined = || session.names().definitions();
        let is_wanted = |it: &Defined| match name {
            // The prefix of a library may be left out.
            Some(name) => it.name.rsplit_once('.').is_some_and(|(_, own)| own == name),
            None => matches!(it.kind, DefinedKind::Function | DefinedKind::Stage),
        };
        let names: BTreeSet<_> = defined().filter(is_wanted).map(|it| it.name).chain(name).collect();
        let sections: Vec<_> =
            names.iter().flat_map(|name| definitions(session, name)).chain(built_in).collect();
        if !sections.is_empty() {
            return print(sections.join("\n"));
        }
        let Some(name) = name else {
            return print(format!("{} defines no `fn`.\n", escape_controls(&script.name)));
        };
        let help = did_you_mean(name, defined().map(|it| it.name))
            .unwrap_or_else(|| format!("`mrflow help {}` shows its functions", script.name));
        Err(Error::new(format!("{} does not define `{name}`", script.name)).with_help(help).into())
    })
}

fn parse(session: &mut Session, script: &ScriptFile) -> Result<(Vec<Statement>, Vec<Parameter>)> {
    // The search must come first, but its error can be shown only after the session has the script's text.
    let parameters = session.parameters(&script.text);
    let statements = on_large_stack(|| session.parse_script(&script.text))?;
    Ok((statements, parameters?))
}

/// Gives the session the names of a script and its libraries. This needs no data, and no `-p`.
fn define_names(session: &mut Session, script: &ScriptFile) -> Result<()> {
    let (statements, parameters) = parse(session, script)?;
    let required = parameters.into_iter().filter(|parameter| parameter.default.is_none());
    let parameters = required.map(|parameter| (parameter.name, String::new())).collect();
    session.change_settings(Settings { parameters, ..session.settings().clone() })?;
    on_large_stack(|| {
        for statement in statements {
            match statement.kind {
                StatementKind::Evaluate(_) => {}
                // The session would also check the `let`, and for that it opens files.
                StatementKind::Let { .. } => {
                    let before = session.names().clone();
                    let after = session.planner().define(&statement, &before, None)?;
                    session.restore(after);
                }
                _ => session.define(&statement)?,
            }
        }
        Ok(())
    })
}

/// The first comment of a script, unless it is the help of the definition below it.
fn opening_comment(text: &str, statements: &[Statement]) -> String {
    let end = text.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
    let belongs_to_definition = statements.first().is_some_and(|first| {
        first.span.start == end
            && matches!(first.kind, StatementKind::Param { .. } | StatementKind::Function { .. })
    });
    if belongs_to_definition { String::new() } else { comment_above(text, end) }
}

fn parameter_table(parameters: &[Parameter]) -> String {
    let mut rows = Vec::new();
    for Parameter { name, default, help } in parameters {
        let note =
            default.as_ref().map_or("[required]".into(), |it| format!("[default: {}]", join_lines(it)));
        let mut option = format!("  -p {name}=VALUE");
        for line in format!("{help} {note}").trim_start().lines() {
            rows.push([std::mem::take(&mut option), line.into()]);
        }
    }
    format_table(rows, |_| false)
}

//! What Tab offers: commands, stages, functions, names, paths, and the fields at that point of a pipeline.

use std::sync::atomic::Ordering;

use super::commands::{COMMANDS, SETTINGS};
use super::help;
use super::state::Repl;
use super::tokens::{Kind, Token, significant, tokens};
use crate::error::printable;
use crate::formats::EXTRA_COLUMNS;
use crate::formats::{Format, STOP_SCANNING};
use crate::syntax::tree::{Statement, StatementKind};
use crate::syntax::{RESERVED, STAGES, name_as_written, parse};

/// The words of stages that are not reserved.
const KEYWORDS: [&str; 10] =
    ["desc", "asc", "from", "each", "overwrite", "append", "until", "stable", "mapper", "reducer"];
pub const JOIN_KINDS: [&str; 5] = ["left", "full", "semi", "anti", "cross"];

impl Repl {
    /// Where the word before the cursor starts, and what could stand in its place.
    pub fn complete(&mut self, typed: &str) -> (usize, Vec<String>) {
        let Some(command) = typed.trim_start().strip_prefix(':') else { return self.complete_script(typed) };
        let Some((command, argument)) = command.split_once(' ') else {
            return (
                typed.len() - command.len(),
                starting(command, COMMANDS.map(|(name, ..)| format!("{name} "))),
            );
        };
        let argument = argument.trim_start();
        let (start, candidates) = match command {
            "help" => (0, starting(argument, help::topics().map(String::from))),
            "set" => (0, starting(argument, SETTINGS.map(|name| format!("{name} ")))),
            "load" | "save" => paths(argument, ""),
            _ => self.complete_script(argument),
        };
        (typed.len() - argument.len() + start, candidates)
    }

    fn complete_script(&mut self, typed: &str) -> (usize, Vec<String>) {
        let start = match tokens(typed).last() {
            Some(last @ Token { kind: Kind::Text, is_open: true, .. }) => {
                let (quote, path) = last.text.split_at(1);
                let (start, candidates) = paths(path, quote);
                return (last.start + 1 + start, candidates);
            }
            Some(Token { kind: Kind::Word, start, .. }) => start,
            None | Some(Token { kind: Kind::Space | Kind::Sign, .. }) => typed.len(),
            Some(_) => return (typed.len(), Vec::new()),
        };
        let (before, word) = typed.split_at(start);
        let earlier: Vec<_> = significant(before).map(|token| token.text).collect();
        let stage = earlier.rsplit(|token| *token == "|").next().unwrap_or_default();
        let stages = |follows_pipe| {
            STAGES.iter().filter(move |stage| stage.follows_pipe() == follows_pipe).map(|stage| {
                match stage.name {
                    "range" => "range(".into(),
                    name => format!("{name} "),
                }
            })
        };
        let names: Vec<_> = self.session.names().listed(false).map(name_as_written).collect();
        let candidates = match earlier[..] {
            [.., "|"] | [.., "|", "try"] => {
                starting(word, stages(true).chain(JOIN_KINDS.map(|kind| format!("{kind} join "))))
            }
            [.., "as"] if stage.contains(&"load") || stage.first() == Some(&"store") => {
                starting(word, Format::ALL.map(|format| format.name().into()))
            }
            [.., "join" | "union" | "expect"] => starting(word, names.into_iter().chain(["load ".into()])),
            _ => {
                let (rows, mut candidates) = (self.rows_before(before), Vec::new());
                match &rows {
                    Some(rows) => candidates.extend(self.fields(rows, word)),
                    None => candidates.extend(stages(false)),
                }
                if !word.is_empty() || rows.is_none() {
                    candidates.extend(names);
                }
                if !word.is_empty() {
                    let own = self.session.names().listed(true).map(name_as_written);
                    let built_in = help::callables().map(|(name, _)| name.to_owned());
                    candidates.extend(own.chain(built_in).map(|name| name + "("));
                    let keywords = RESERVED
                        .iter()
                        .chain(&KEYWORDS)
                        .filter(|_| rows.is_some() || stage.contains(&"load"));
                    candidates.extend(keywords.map(|keyword| format!("{keyword} ")));
                }
                starting(word, candidates)
            }
        };
        (start, candidates)
    }

    /// The script whose last statement gives the rows for the stage that `before` ends in.
    fn rows_before(&self, before: &str) -> Option<String> {
        // For each open bracket: where its content starts, and its last bar.
        let mut levels = vec![(0, None)];
        for token in significant(before).filter(|token| token.kind == Kind::Sign) {
            match token.text {
                "(" | "[" | "{" => levels.push((token.end(), None)),
                ")" | "]" | "}" if levels.len() > 1 => drop(levels.pop()),
                "|" => levels.last_mut()?.1 = Some(token.start),
                ";" => levels.last_mut()?.1 = None,
                _ => {}
            }
        }
        let rows = levels.iter().rev().find_map(|&(start, bar)| Some(&before[start..bar?]))?;
        if !rows.trim().is_empty() && !rows.trim_start().starts_with('|') {
            return Some(rows.into());
        }
        Some(match self.continued(before)? {
            (_, Some(open)) => format!("{} {rows}", name_as_written(&open.name)),
            (pipeline, None) => format!("{} {rows}", pipeline.text),
        })
    }

    fn fields(&mut self, rows: &str, word: &str) -> Vec<String> {
        let mut fields = self.fields_of(rows).unwrap_or_default();
        // These can be named without being output, so the only way to know is to try.
        let offered = EXTRA_COLUMNS[..3].iter().chain(&["key", "value"]);
        for name in offered.filter(|name| !word.is_empty() && name.starts_with(word)) {
            fields.extend(self.fields_of(&format!("{rows} | map {name}")).map(|_| name.to_string()));
        }
        fields
    }

    /// Only checks the script, and takes in none of its definitions.
    fn fields_of(&mut self, script: &str) -> Option<Vec<String>> {
        let statements = parse(script, 0).ok()?;
        let (
            Statement { kind: StatementKind::Run(rows) | StatementKind::Let { value: rows, .. }, .. },
            earlier,
        ) = statements.split_last()?
        else {
            return None;
        };
        let names = self.session.names().clone();
        let planner = self.session.planner();
        // A key press must not wait for a whole JSON file to be read.
        planner.trusts_sample = true;
        STOP_SCANNING.store(true, Ordering::Relaxed);
        let names =
            earlier.iter().try_fold(names, |names, statement| planner.define(statement, &names, None));
        let plan = names.and_then(|names| planner.plan(rows, &names));
        STOP_SCANNING.store(false, Ordering::Relaxed);
        planner.trusts_sample = false;
        Some(plan.ok()?.fields().iter().map(|(name, _)| name_as_written(name)).collect())
    }
}

/// The candidates that fit what is typed, in any case and with or without backquotes.
fn starting(word: &str, candidates: impl IntoIterator<Item = String>) -> Vec<String> {
    let plain = |text: &str| text.trim_start_matches('`').to_lowercase();
    let mut fitting: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| is_safe(candidate) && plain(candidate).starts_with(&plain(word)))
        .collect();
    fitting.sort();
    fitting.dedup();
    fitting
}

/// The editor writes a candidate to the terminal as it is.
fn is_safe(candidate: &str) -> bool {
    printable(candidate) == candidate
}

/// Completes the last step of a path. A file's name is followed by the closing quote.
fn paths(typed: &str, quote: &str) -> (usize, Vec<String>) {
    let (folder, start) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let entries =
        std::fs::read_dir(if folder.is_empty() { "." } else { folder }).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_offered =
            name.starts_with(start) && is_safe(&name) && (!name.starts_with('.') || !start.is_empty());
        let name = if quote == "\"" { name.replace('\\', r"\\").replace('"', "\\\"") } else { name };
        is_offered.then(|| name + if entry.path().is_dir() { "/" } else { quote })
    });
    (folder.len(), starting("", names))
}

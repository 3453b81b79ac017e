//! Completes stages, functions, names, paths, and the fields that the rows have at that point of a pipeline.

use std::path::Path;
use std::sync::atomic::Ordering;

use super::hints::{callables, stage_names};
use super::tokens::{JOIN_KINDS, Token, TokenKind, code_tokens, tokens};
use crate::data::{Type, Value, find_field};
use crate::formats::{ExtraColumn, Format, InputFile};
use crate::plan::Plan;
use crate::session::Session;
use crate::syntax::tree::StatementKind;
use crate::syntax::{RESERVED, name_as_written, parse};
use crate::wording::escape_controls;

/// The words that stages use but that are not reserved.
const KEYWORDS: [&str; 10] =
    ["desc", "asc", "from", "each", "overwrite", "append", "until", "stable", "mapper", "reducer"];

/// Each stage with the words that only it uses.
const STAGE_WORDS: [(&str, &[&str]); 3] =
    [("plot", &["bars", "lines", "histogram"]), ("scan", &["over"]), ("try", &["else store"])];

/// The texts that could replace the end of what was typed.
#[derive(Default)]
pub struct Completions {
    /// Where the part that they replace starts.
    pub start: usize,
    pub candidates: Vec<String>,
}

impl Completions {
    /// Keeps the candidates that start with `word`. Case and an opening backquote make no difference.
    pub fn matching(word: &str, candidates: impl IntoIterator<Item = String>) -> Self {
        let normalize = |text: &str| text.trim_start_matches('`').to_lowercase();
        let mut candidates: Vec<_> = candidates.into_iter().collect();
        // An editor shows a candidate as it is, so it must not have control characters.
        candidates
            .retain(|text| normalize(text).starts_with(&normalize(word)) && escape_controls(text) == *text);
        candidates.sort();
        candidates.dedup();
        Self { start: 0, candidates }
    }

    /// Adapts the completions to a text with `offset` more bytes at its start.
    pub fn shift(self, offset: usize) -> Self {
        Self { start: self.start + offset, ..self }
    }
}

/// Completes a script. It plans pipelines to learn their fields, but it runs and defines nothing.
pub struct Completer<'a> {
    pub session: &'a mut Session,
    /// Takes a text that starts with `|`, and gives the earlier pipeline that it continues.
    pub earlier_pipeline: &'a dyn Fn(&str) -> Option<String>,
}

impl Completer<'_> {
    /// `typed` is the text before the cursor. The parser and the planner need a large stack.
    pub fn complete(&mut self, typed: &str) -> Completions {
        let start = match tokens(typed).last() {
            Some(Token { kind: TokenKind::Text, is_unclosed: true, text, start }) => {
                let (quote, path) = text.split_at(1);
                return complete_path(self.session, path, quote).shift(start + 1);
            }
            Some(Token { kind: TokenKind::Word, start, .. }) => start,
            None | Some(Token { kind: TokenKind::Space | TokenKind::Symbol, .. }) => typed.len(),
            Some(_) => return Completions::default().shift(typed.len()),
        };
        let (before, word) = typed.split_at(start);
        Completions::matching(word, self.candidates(before, word)).shift(start)
    }

    /// Everything that makes sense after `before`. The user has started to type it as `word`.
    fn candidates(&mut self, before: &str, word: &str) -> Vec<String> {
        let earlier: Vec<_> = code_tokens(before).map(|token| token.text).collect();
        let stage = earlier.rsplit(|token| *token == "|").next().unwrap_or_default();
        let is_load = stage.contains(&"load");
        let mut candidates = Vec::new();
        match earlier[..] {
            [.., "|"] | [.., "|", "try"] => {
                candidates.extend(stage_openings(true));
                candidates.extend(JOIN_KINDS.map(|kind| format!("{kind} join ")));
            }
            [.., "|", kind] if JOIN_KINDS.contains(&kind) => {
                candidates.push("join ".into());
                match kind {
                    "left" => candidates.push("asof join ".into()),
                    "asof" => candidates.push("left join ".into()),
                    _ => {}
                }
            }
            [.., "else"] if stage.first() == Some(&"try") && !has_open_if(stage) => {
                candidates.push("store ".into())
            }
            [.., "as"] if is_load || stage.contains(&"store") => {
                candidates.extend(Format::all().map(|format| format.name().into()));
            }
            [.., "join" | "union" | "expect"] => {
                candidates.extend(self.value_names());
                candidates.push("load ".into());
            }
            _ => {
                let input = self.input_of_stage(before);
                if let (Some(input), [path @ .., "."]) = (&input, &earlier[..]) {
                    let keys = self.nested_keys(input, path);
                    // After a dot, a function is called as a method. That is rare for a record.
                    if word.is_empty() || !Completions::matching(word, keys.clone()).candidates.is_empty() {
                        return keys;
                    }
                }
                candidates.extend(stage_words(stage, word));
                match &input {
                    Some(input) => candidates.extend(self.usable_fields(input, word)),
                    None => candidates.extend(stage_openings(false)),
                }
                if !word.is_empty() || input.is_none() {
                    candidates.extend(self.value_names());
                }
                // There are too many functions and keywords to list before the user types a letter.
                if !word.is_empty() {
                    candidates
                        .extend(self.session.names().defined(true).map(|name| name_as_written(name) + "("));
                    candidates.extend(callables().map(|help| format!("{}(", help.name)));
                    if input.is_some() || is_load {
                        candidates.extend(RESERVED.iter().chain(&KEYWORDS).map(|word| format!("{word} ")));
                    }
                }
            }
        }
        candidates
    }

    /// The names that `let` and `param` have defined.
    fn value_names(&self) -> impl Iterator<Item = String> {
        self.session.names().defined(false).map(name_as_written)
    }

    /// `before` ends inside a stage. This is a script whose last statement gives the rows for that stage.
    fn input_of_stage(&self, before: &str) -> Option<String> {
        /// The text inside a bracket that is still open, or the text outside all brackets.
        struct Level {
            start: usize,
            last_pipe: Option<usize>,
        }
        let mut levels = vec![Level { start: 0, last_pipe: None }];
        for token in code_tokens(before) {
            match token.text {
                "(" | "[" | "{" => levels.push(Level { start: token.end(), last_pipe: None }),
                ")" | "]" | "}" if levels.len() > 1 => drop(levels.pop()),
                "|" => levels.last_mut()?.last_pipe = Some(token.start),
                ";" => levels.last_mut()?.last_pipe = None,
                _ => {}
            }
        }
        let input = levels.iter().rev().find_map(|level| Some(&before[level.start..level.last_pipe?]))?;
        if input.trim().is_empty() || input.trim_start().starts_with('|') {
            Some(format!("{} {input}", (self.earlier_pipeline)(before)?))
        } else {
            Some(input.into())
        }
    }

    /// The fields that a stage after `input` can use.
    fn usable_fields(&mut self, input: &str, word: &str) -> Vec<String> {
        let mut fields = self.output_fields(input).unwrap_or_default();
        // Rows can offer these names without printing them, so the only way to know is to try them.
        for name in ExtraColumn::NAMEABLE_BY_SCRIPT.map(ExtraColumn::name).into_iter().chain(["key", "value"])
        {
            let is_wanted = !word.is_empty() && name.starts_with(word);
            if is_wanted && self.output_fields(&format!("{input} | map {name}")).is_some() {
                fields.push(name.into());
            }
        }
        fields
    }

    /// The keys of the record that the last of these tokens name, as `payload . commits` does. For JSON they are
    /// the keys in the first records.
    fn nested_keys(&mut self, input: &str, tokens: &[&str]) -> Vec<String> {
        let length = tokens.rchunks(2).take_while(|pair| pair.len() == 2 && pair[0] == ".").count();
        let names = tokens[tokens.len().saturating_sub(2 * length + 1)..].iter().step_by(2);
        let names: Vec<_> = names.map(|name| name.trim_matches('`').replace("``", "`")).collect();
        let (Some((field, path)), Some(plan)) = (names.split_first(), self.plan(input)) else {
            return Vec::new();
        };
        let fields = plan.fields();
        let inner_type = path.iter().fold(find_field(&fields, field), |ty, key| match ty {
            Some(Type::Record(fields)) => find_field(fields, key),
            other => other,
        });
        if let Some(Type::Record(fields)) = inner_type {
            return fields.iter().map(|(name, _)| name_as_written(name)).collect();
        }
        // A key press must not wait for a pipe.
        if plan.inputs().iter().flat_map(|input| &input.files).any(InputFile::is_pipe) {
            return Vec::new();
        }
        let mut keys = Vec::new();
        for value in plan.first_loaded_values(field, &*self.session.planner().catalog).unwrap_or_default() {
            let inner = path.iter().try_fold(&value, |value, key| match value {
                Value::Record(fields) => find_field(fields, key),
                _ => None,
            });
            if let Some(Value::Record(fields)) = inner {
                keys.extend(fields.iter().map(|(name, _)| name_as_written(name)));
            }
        }
        keys
    }

    /// The fields of the script's last statement, or `None` if the script has a mistake.
    fn output_fields(&mut self, script: &str) -> Option<Vec<String>> {
        Some(self.plan(script)?.fields().iter().map(|(name, _)| name_as_written(name)).collect())
    }

    fn plan(&mut self, script: &str) -> Option<Plan> {
        let statements = parse(script, 0).ok()?;
        let (last, earlier) = statements.split_last()?;
        let (StatementKind::Evaluate(rows) | StatementKind::Let { value: rows, .. }) = &last.kind else {
            return None;
        };
        let mut names = self.session.names().clone();
        // A key press must not wait until a whole JSON file has been read, so such a scan is cancelled.
        let cancelled = self.session.cancel_flag();
        let was_cancelled = cancelled.swap(true, Ordering::Relaxed);
        let plan = self.session.with_sampled_json(|session| {
            for statement in earlier {
                names = session.planner().define(statement, &names, None)?;
            }
            session.planner().plan(rows, &names)
        });
        cancelled.store(was_cancelled, Ordering::Relaxed);
        plan.ok()
    }
}

/// The words that may come next in this stage. Before the user types a letter, only the kinds of plot are offered.
fn stage_words(stage: &[&str], word: &str) -> Vec<String> {
    let applies = |name: &str| match name {
        "plot" => stage == ["plot"],
        _ => !word.is_empty() && stage.iter().take(2).any(|token| *token == name),
    };
    let words = STAGE_WORDS.iter().filter(|(name, _)| applies(name)).flat_map(|(_, words)| *words);
    words.map(|word| format!("{word} ")).collect()
}

/// Whether the last `else` of these tokens belongs to an `if`.
fn has_open_if(tokens: &[&str]) -> bool {
    let count = |word: &str| tokens.iter().filter(|token| **token == word).count();
    count("then") >= count("else")
}

/// The name of each stage, with the character that always comes after it.
fn stage_openings(follows_pipe: bool) -> impl Iterator<Item = String> {
    stage_names(follows_pipe).map(|name| if name == "range" { "range(".into() } else { format!("{name} ") })
}

/// Completes the last part of a path. It adds `/` to a folder, and the closing `quote` to a file.
pub fn complete_path(session: &Session, typed: &str, quote: &str) -> Completions {
    let (folder, prefix) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let folder_path = Path::new(if folder.is_empty() { "." } else { folder });
    let tree = session.host().files.tree();
    let mut candidates = Vec::new();
    for (name, _) in tree.list(folder_path).unwrap_or_default() {
        let Ok(mut name) = name.into_string() else { continue };
        let is_hidden = name.starts_with('.') && prefix.is_empty();
        if is_hidden || !name.starts_with(prefix) {
            continue;
        }
        let ending = if tree.is_folder(&folder_path.join(&name)) { "/" } else { quote };
        if quote == "\"" {
            name = name.replace('\\', r"\\").replace('"', "\\\"");
        }
        candidates.push(name + ending);
    }
    Completions::matching("", candidates).shift(folder.len())
}

//! Completes stages, functions, names, options, paths, and the fields that the rows have at that point of a pipeline.

use std::path::{Path, PathBuf};

use super::candidates::{Candidate, CandidateKind, Completions};
use super::context::Context;
use super::document::Document;
use super::hints::{callables, help_of_definition, starts_with_pipe};
use super::options::option_names;
use super::paths::complete_path_from;
use super::probe::{Fields, Prober};
use super::tokens::{JOIN_KINDS, Token, TokenKind, tokens};
use crate::data::{Type, Value, find_field};
use crate::formats::{ExtraColumn, Format, InputFile};
use crate::plan::{Defined, DefinedKind, Plan};
use crate::session::Session;
use crate::syntax::{RESERVED, STAGES, name_as_written};

/// The words that stages use but that are not reserved.
const KEYWORDS: [&str; 12] = [
    "desc",
    "asc",
    "from",
    "each",
    "overwrite",
    "append",
    "until",
    "stable",
    "mapper",
    "reducer",
    "let",
    "for",
];

/// Each stage with the words that only it uses.
const STAGE_WORDS: [(&str, &[&str]); 3] =
    [("plot", &["bars", "lines", "histogram"]), ("scan", &["over"]), ("try", &["else store"])];

/// How the user gets completions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trigger {
    /// By pressing Tab. The list is printed, so it should be short.
    Tab,
    /// By typing. The list can be scrolled, but it should not appear where it is of no use.
    Typing,
}

/// Completes an entry of a REPL. It plans pipelines to learn their fields, but it runs and defines nothing.
pub struct Completer<'a> {
    pub session: &'a mut Session,
    /// Takes a text that starts with `|`, and gives the earlier pipeline that it continues.
    pub earlier_pipeline: &'a dyn Fn(&str) -> Option<String>,
}

impl Completer<'_> {
    /// `typed` is the text before the cursor. The parser and the planner need a large stack.
    pub fn complete(&mut self, typed: &str) -> Completions {
        let earlier = match starts_with_pipe(typed) {
            true => (self.earlier_pipeline)(typed).unwrap_or_else(|| "`no rows`".into()) + " ",
            false => String::new(),
        };
        let document = Document::new(PathBuf::new(), format!("{earlier}{typed}"));
        let found = complete(self.session, &document, document.text.len(), Trigger::Tab);
        Completions { start: found.start.saturating_sub(earlier.len()), end: typed.len(), ..found }
    }
}

pub(super) fn complete(
    session: &mut Session,
    document: &Document,
    cursor: usize,
    trigger: Trigger,
) -> Completions {
    let line = document.line_around(cursor);
    let typed = tokens(&document.text[line.start..cursor]).last();
    let typed = typed.map(|token| Token { start: token.start + line.start, ..token });
    // The part of that token after the cursor. If a quote in the line is open, it is not clear where the token ends.
    let in_line = document.tokens_in(line);
    let is_clear = in_line.iter().all(|token| !token.is_unclosed);
    let whole = in_line.iter().find(|token| is_clear && token.start < cursor && cursor <= token.end());
    let rest = whole.map(|whole| &document.text[cursor..whole.end()]);
    let start = match typed {
        Some(text @ Token { kind: TokenKind::Text, is_unclosed: true, .. }) => {
            return complete_text(session, &Context::new(document, text.start), text, rest, trigger);
        }
        Some(Token { kind: TokenKind::Word, start, .. }) => start,
        None | Some(Token { kind: TokenKind::Space | TokenKind::Symbol, .. }) => cursor,
        // A value of an `f"…"` starts here.
        Some(Token { kind: TokenKind::Text, text, .. }) if text.ends_with('{') => cursor,
        Some(_) => return Completions::default().shift(cursor),
    };
    let word = &document.text[start..cursor];
    let context = Context::new(document, start);
    let is_brief = trigger == Trigger::Tab && word.is_empty();
    let mut search = Search { prober: Prober::new(session, document), context: &context, word, is_brief };
    let mut completions = Completions::matching(word, search.candidates()).shift(start);
    // A candidate brings its own backquotes.
    if word.starts_with('`') {
        completions.end += rest.map_or(0, str::len);
        completions.candidates.retain(|candidate| candidate.kind != CandidateKind::Keyword);
    }
    completions
}

/// Completes a path. `rest` is the part of the text after the cursor, if it has its closing quote.
fn complete_text(
    session: &Session,
    context: &Context,
    typed: Token,
    rest: Option<&str>,
    trigger: Trigger,
) -> Completions {
    let Some((opening, quote)) = [("\"", "\""), ("'", "'"), ("f\"", "\"")]
        .into_iter()
        .find(|(opening, _)| typed.text.starts_with(opening))
    else {
        return Completions::default().shift(typed.end());
    };
    let mut earlier = &context.tokens[..context.cursor];
    // The path may be one of a list.
    while let [before @ .., last] = earlier
        && (last.is_text() || matches!(last.text, "[" | ","))
    {
        earlier = before;
    }
    let keyword = earlier.last().map_or("", |token| token.text);
    if trigger == Trigger::Typing && !["load", "store", "use", "into"].contains(&keyword) {
        return Completions::default().shift(typed.end());
    }
    let base = if keyword == "use" { context.document.path.with_file_name("") } else { Path::new("").into() };
    let mut completions = complete_path_from(session, &base, &typed.text[opening.len()..], quote);
    if keyword == "use" {
        completions
            .candidates
            .retain(|name| name.kind == CandidateKind::Folder || name.text.ends_with(".mr"));
    }
    if let Some(rest) = rest {
        // The candidate replaces the whole name, and the text has its slash or its quote already.
        let name_end = rest.find('/').unwrap_or(rest.len().saturating_sub(1));
        completions.end += name_end;
        for candidate in &mut completions.candidates {
            if candidate.kind == CandidateKind::File || rest[name_end..].starts_with('/') {
                candidate.ending = "";
            }
        }
    }
    completions.shift(typed.start + opening.len())
}

/// Finds everything that makes sense at a place.
struct Search<'a> {
    prober: Prober<'a>,
    context: &'a Context<'a>,
    /// What the user has typed of it.
    word: &'a str,
    /// Whether only the most likely candidates are wanted.
    is_brief: bool,
}

impl Search<'_> {
    fn candidates(&mut self) -> Vec<Candidate> {
        let context = self.context;
        let stage = context.texts_since(context.stage_start());
        if context.cursor < context.body_start {
            return Vec::new();
        }
        if let [.., _, "."] = stage[..]
            && let Some(names) = self.names_in_library(context.cursor - 2)
        {
            return names;
        }
        if context.is_stage_name(context.cursor) {
            return self.stages(stage.last().copied().unwrap_or_default());
        }
        if let Some(names) = option_names(&stage) {
            return names
                .into_iter()
                .map(|name| Candidate::new(name, CandidateKind::Option, " = "))
                .collect();
        }
        match stage[..] {
            ["try", .., "else"] if !has_open_if(&stage) => vec![Candidate::keyword("store")],
            [.., "as"] if stage.contains(&"load") || stage.contains(&"store") => {
                Format::all().map(|format| Candidate::new(format.name(), CandidateKind::Format, "")).collect()
            }
            // A new name comes next.
            [.., "as" | "let" | "for"] | ["fn" | "param"] => Vec::new(),
            [.., "join" | "union" | "expect"] => {
                let mut sources = self.values();
                sources.extend(built_in_stages(false).filter(|stage| stage.text == "load"));
                sources
            }
            _ => self.expression(&stage),
        }
    }

    /// The stages that can follow `previous`, which is nothing, `try` or a kind of join.
    fn stages(&mut self, previous: &str) -> Vec<Candidate> {
        let join = |words: &str| Candidate::new(words, CandidateKind::Stage, " ");
        match previous {
            "left" => vec![join("join"), join("asof join")],
            "asof" => vec![join("join"), join("left join")],
            _ if JOIN_KINDS.contains(&previous) => vec![join("join")],
            _ => {
                let mut stages =
                    self.definitions("", |kind| matches!(kind, DefinedKind::Stage | DefinedKind::Prefix));
                stages.extend(built_in_stages(true));
                stages.extend(JOIN_KINDS.map(|kind| join(&format!("{kind} join"))));
                stages
            }
        }
    }

    /// The names of a library, if the token at `index` is its prefix.
    fn names_in_library(&mut self, index: usize) -> Option<Vec<Candidate>> {
        let context = self.context;
        let prefix = context.tokens[index].as_name().text;
        let is_hidden = context.text_at(index.wrapping_sub(1)) == "."
            || context.local_names().iter().any(|local| local.as_name().text == prefix);
        let is_prefix = |defined: Defined| defined.name == prefix && defined.kind == DefinedKind::Prefix;
        if is_hidden || !self.prober.names_at(context.statement.start).definitions().any(is_prefix) {
            return None;
        }
        let is_stage = context.is_stage_name(index);
        Some(self.definitions(&prefix, |kind| !is_stage || kind == DefinedKind::Stage))
    }

    fn expression(&mut self, stage: &[&str]) -> Vec<Candidate> {
        let context = self.context;
        let input = self.prober.input(context);
        if stage.last() == Some(&".") && context.text_at(context.cursor.wrapping_sub(2)) != "." {
            let mut candidates = input.map(|(_, plan)| self.nested_keys(&plan)).unwrap_or_default();
            // After a dot, a function is called as a method. That is rare for a record.
            if Completions::matching(self.word, candidates.clone()).candidates.is_empty() && !self.is_brief {
                candidates = self.functions();
            }
            return candidates;
        }
        let mut candidates = stage_words(stage, self.is_brief);
        let is_in_stage = context.input().is_some();
        if let Some((text, plan)) = &input {
            candidates.extend(fields(plan.fields()));
            candidates.extend(self.hidden_fields(text));
        }
        candidates.extend(self.fields_of_right_side());
        if stage.is_empty() && (!is_in_stage || context.text_at(context.cursor - 1) == "(") {
            let starts_statement = context.cursor == 0;
            let fits =
                |start: &Candidate| starts_statement || ["load", "range", "let"].contains(&&*start.text);
            candidates.extend(
                built_in_stages(false).filter(|start| fits(start) && !(self.is_brief && is_in_stage)),
            );
        }
        if !self.is_brief || !is_in_stage {
            candidates.extend(self.values());
        }
        // There are too many functions and keywords to print before the user types a letter.
        if !self.is_brief {
            candidates.extend(self.functions());
            if context.cursor > 0 {
                candidates.extend(RESERVED.iter().chain(&KEYWORDS).copied().map(Candidate::keyword));
            }
        }
        candidates
    }

    /// The local names, the `let`s, the `param`s and the prefixes.
    fn values(&mut self) -> Vec<Candidate> {
        let locals = self.context.local_names().into_iter();
        let mut values: Vec<_> =
            locals.map(|name| Candidate::new(name.text, CandidateKind::Variable, "")).collect();
        values.extend(self.definitions("", |kind| !is_function(kind)));
        values
    }

    fn functions(&mut self) -> Vec<Candidate> {
        let mut functions = self.definitions("", is_function);
        functions.extend(callables().map(|help| Candidate::built_in(help, CandidateKind::Function)));
        functions
    }

    /// The definitions of some kinds that have this prefix, which may be empty.
    fn definitions(&mut self, prefix: &str, is_wanted: impl Fn(DefinedKind) -> bool) -> Vec<Candidate> {
        let context = self.context;
        let names = self.prober.names_at(context.statement.start).clone();
        let prefixes: Vec<_> =
            names.definitions().filter(|defined| defined.kind == DefinedKind::Prefix).collect();
        let follows_pipe = context.is_stage_name(context.cursor - if prefix.is_empty() { 0 } else { 2 });
        let mut candidates = Vec::new();
        for defined in names.definitions().filter(|defined| is_wanted(defined.kind)) {
            let is_prefix = |(first, _): &(&str, &str)| prefixes.iter().any(|prefix| prefix.name == *first);
            let (own_prefix, name) =
                defined.name.split_once('.').filter(is_prefix).unwrap_or(("", defined.name));
            if own_prefix != prefix {
                continue;
            }
            let (kind, ending) = match defined.kind {
                DefinedKind::Stage if follows_pipe => {
                    (CandidateKind::OwnStage, if defined.parameters.len() > 1 { "(" } else { " " })
                }
                DefinedKind::Stage | DefinedKind::Function => (CandidateKind::OwnFunction, "("),
                DefinedKind::Prefix => (CandidateKind::Prefix, "."),
                _ => (CandidateKind::Variable, ""),
            };
            let mut candidate = Candidate::new(name_as_written(name), kind, ending);
            if is_function(defined.kind) {
                let parameters: Vec<_> =
                    defined.parameters.iter().map(|name| name_as_written(&name.text)).collect();
                candidate.detail = format!("{}({})", candidate.text, parameters.join(", "));
            }
            if let Some(place) = self.prober.session.sources().locate(defined.span) {
                candidate.help = help_of_definition(place.text, place.span.start);
            }
            candidates.push(candidate);
        }
        candidates
    }

    /// Rows can offer these names without printing them, so the only way to know is to try them.
    fn hidden_fields(&mut self, input: &str) -> Vec<Candidate> {
        let names = ExtraColumn::NAMEABLE_BY_SCRIPT
            .map(ExtraColumn::name)
            .into_iter()
            .chain(["key", "value", "values"]);
        let stage = self.context.stages().and_then(|mut stages| stages.pop()).unwrap_or_default();
        let is_in_reducer = matches!(self.context.text_at(stage.start), "reduce" | "combine");
        let mut candidates = Vec::new();
        for name in names.filter(|name| !self.word.is_empty() && name.starts_with(self.word)) {
            let stage = if name == "values" && is_in_reducer { "reduce" } else { "map" };
            let found = self.prober.fields(self.context, &format!("{input} | {stage} {name} = {name}"));
            candidates
                .extend(fields(found.unwrap_or_default()).into_iter().filter(|field| field.text == name));
        }
        candidates
    }

    /// After the `on` of a join, these are the fields of the other rows.
    fn fields_of_right_side(&mut self) -> Vec<Candidate> {
        let source = self.context.right_side_of_join();
        fields(source.and_then(|source| self.prober.fields(self.context, source)).unwrap_or_default())
    }

    /// The keys of the record before the dot, as in `payload.commits.`. For JSON they are the keys in the first records.
    fn nested_keys(&mut self, input: &Plan) -> Vec<Candidate> {
        let context = self.context;
        let Some(last) = context.cursor.checked_sub(2) else { return Vec::new() };
        let names = context.tokens[context.start_of_members(last)..=last].iter().step_by(2);
        let names: Vec<_> = names.map(|name| name.as_name().text).collect();
        let (field, path) = (&names[0], &names[1..]);
        let input_fields = input.fields();
        let inner_type = path.iter().fold(find_field(&input_fields, field), |ty, key| match ty {
            Some(Type::Record(fields)) => find_field(fields, key),
            other => other,
        });
        if let Some(Type::Record(members)) = inner_type {
            return fields(members.to_vec());
        }
        // A key press must not wait for a pipe.
        if input.inputs().iter().flat_map(|input| &input.files).any(InputFile::is_pipe) {
            return Vec::new();
        }
        let mut keys = Vec::new();
        for value in
            input.first_loaded_values(field, &*self.prober.session.planner().catalog).unwrap_or_default()
        {
            let inner = path.iter().try_fold(&value, |value, key| match value {
                Value::Record(fields) => find_field(fields, key),
                _ => None,
            });
            if let Some(Value::Record(members)) = inner {
                keys.extend(members.iter().map(|(name, _)| (name.to_string(), Type::Auto)));
            }
        }
        fields(keys)
    }
}

fn is_function(kind: DefinedKind) -> bool {
    matches!(kind, DefinedKind::Function | DefinedKind::Stage)
}

fn fields(fields: Fields) -> Vec<Candidate> {
    let candidate = |(name, ty): (String, Type)| Candidate {
        detail: ty.to_string(),
        ..Candidate::new(name_as_written(&name), CandidateKind::Field, "")
    };
    fields.into_iter().map(candidate).collect()
}

/// The stages that come after a `|`, or else the words that start a statement.
fn built_in_stages(follows_pipe: bool) -> impl Iterator<Item = Candidate> {
    let stages = STAGES.iter().filter(move |stage| stage.follows_pipe() == follows_pipe);
    stages.map(|stage| Candidate::built_in(stage, CandidateKind::Stage))
}

/// The words that may come next in this stage. A brief list has only the kinds of plot.
fn stage_words(stage: &[&str], is_brief: bool) -> Vec<Candidate> {
    let applies = |name: &str| match name {
        "plot" => stage == ["plot"],
        _ => !is_brief && stage.iter().take(2).any(|token| *token == name),
    };
    let words = STAGE_WORDS.iter().filter(|(name, _)| applies(name)).flat_map(|(_, words)| *words);
    words.copied().map(Candidate::keyword).collect()
}

/// Whether the last `else` of these tokens belongs to an `if`.
fn has_open_if(tokens: &[&str]) -> bool {
    let count = |word: &str| tokens.iter().filter(|token| **token == word).count();
    count("then") >= count("else")
}

//! The line editor: history, colours, hints, completion and entries of several lines.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::PathBuf;

use console::{Style, style};
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::completion::JOIN_KINDS;
use super::entries;
use super::state::{Ending, Repl, note};
use super::tokens::{Kind, significant, tokens};
use crate::cli::interrupts::Interrupts;
use crate::cli::printer::print;
use crate::error::{Error, Result};
use crate::session::history::private_folder;
use crate::session::on_large_stack;
use crate::syntax::{RESERVED, STAGES};

const PROMPT: &str = "mr> ";
const REMEMBERED_ENTRIES: usize = 2000;

pub fn converse(repl: Repl, interrupts: &Interrupts) -> Result<()> {
    let failure = |error: ReadlineError| Error::new(format!("cannot use the terminal: {error}"));
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .history_ignore_space(true)
        .max_history_size(REMEMBERED_ENTRIES);
    let mut editor: Editor<Assistant, FileHistory> =
        config.and_then(|config| Editor::with_config(config.build())).map_err(failure)?;
    editor.set_helper(Some(Assistant(RefCell::new(repl))));
    // The history is a comfort: nothing is said if it cannot be read or written.
    let history = history_file();
    let _ = history.as_ref().map(|file| editor.load_history(file));
    let example = coloured(r#"["to be or not to be"] | split | count"#);
    let name = style(concat!("mrflow ", env!("CARGO_PKG_VERSION"))).bold();
    print(format!("{name}   :help explains, Tab completes, Ctrl-D leaves\nTry: {example}\n\n").as_bytes())?;
    let prompt = (PROMPT, style(PROMPT).green().bold().to_string());
    loop {
        let entry = match editor.readline(&prompt) {
            Ok(entry) if entry.trim().is_empty() => continue,
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => {
                note("Ctrl-D or :quit leaves");
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(failure(error)),
        };
        let _ = editor.add_history_entry(entry.trim_end());
        let _ = history.as_ref().map(|file| editor.append_history(file));
        interrupts.forget();
        if editor.helper_mut().is_none_or(|Assistant(repl)| repl.get_mut().enter(&entry) == Ending::Quit) {
            return Ok(());
        }
        print(b"\n")?;
    }
}

fn history_file() -> Option<PathBuf> {
    Some(private_folder("repl").ok()?.join("entries"))
}

pub fn coloured(text: &str) -> String {
    let mut previous = "";
    let paint = |token: super::tokens::Token<'_>| {
        let is_stage = |follows_pipe| {
            STAGES.iter().any(|stage| stage.name == token.text && stage.follows_pipe() == follows_pipe)
        };
        let style = match token.kind {
            Kind::Comment => Style::new().dim(),
            Kind::Text => Style::new().green(),
            Kind::Number | Kind::Regex => Style::new().yellow(),
            Kind::Sign if token.text == "|" => Style::new().bold(),
            Kind::Word if is_stage(false) || previous == ":" && token.start == 1 => {
                Style::new().cyan().bold()
            }
            Kind::Word if previous == "|" && (is_stage(true) || JOIN_KINDS.contains(&token.text)) => {
                Style::new().cyan().bold()
            }
            Kind::Word if RESERVED.contains(&token.text) => Style::new().magenta(),
            _ => Style::new(),
        };
        // The stage's own word may follow these.
        if token.kind != Kind::Space && token.text != "try" && !JOIN_KINDS.contains(&token.text) {
            previous = &text[token.start..token.end()];
        }
        style.apply_to(token.text).to_string()
    };
    tokens(text).map(paint).collect()
}

struct Assistant(RefCell<Repl>);

impl rustyline::Helper for Assistant {}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let repl = &mut *self.0.borrow_mut();
        let (start, words) = on_large_stack(|| Ok(repl.complete(&line[..cursor]))).unwrap_or_default();
        let pair = |word: String| Pair {
            display: word.trim_end_matches([' ', '"', '\'']).into(),
            replacement: word,
        };
        Ok((start, words.into_iter().map(pair).collect()))
    }
}

/// What may follow a stage's name. It is only to be read, so the right arrow does not insert it.
struct Usage(&'static str);

impl Hint for Usage {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Usage;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Usage> {
        // Without colour it would look like typed text.
        if cursor < line.len() || !console::colors_enabled() {
            return None;
        }
        let words: Vec<_> = significant(line).collect();
        let (last, earlier) = words.split_last().filter(|(last, _)| &line[last.end()..] == " ")?;
        let follows_pipe = earlier.last().is_some_and(|token| token.text == "|");
        let stage =
            STAGES.iter().find(|stage| stage.name == last.text && stage.follows_pipe() == follows_pipe)?;
        let (_, rest) = stage.usage.split_once(&format!("{} ", stage.name))?;
        (!line.starts_with(':')).then_some(Usage(rest))
    }
}

impl Highlighter for Assistant {
    fn highlight<'line>(&self, line: &'line str, _: usize) -> Cow<'line, str> {
        coloured(line).into()
    }

    fn highlight_hint<'hint>(&self, hint: &'hint str) -> Cow<'hint, str> {
        style(hint).dim().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Validator for Assistant {
    /// An empty line ends even an unfinished entry, so that its mistake can be shown.
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let goes_on = !context.input().ends_with('\n') && entries::is_incomplete(context.input());
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

//! The line editor. It remembers entries, and shows the colours, hints and completions that `ide` finds.

use std::borrow::Cow;
use std::cell::RefCell;

use console::{Style, style};
use rustyline::completion::Pair;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::commands::{COMMANDS, SETTINGS};
use super::needs_another_line;
use super::state::{EntryOutcome, Repl, print_note};
use super::trace;
use crate::cli::preview::View;
use crate::cli::printer::print;
use crate::cli::signals;
use crate::error::{Error, Stop};
use crate::ide::{self, Candidate, CandidateKind, Completer, Completions, Highlight};
use crate::session::history::make_private_folder;
use crate::session::on_large_stack;
use crate::syntax::name_as_written;

const PROMPT: &str = "mr> ";
const MAX_REMEMBERED_ENTRIES: usize = 2000;

/// Reads and runs entries until the user leaves.
pub fn read_terminal(repl: Repl) -> Result<(), Stop> {
    let to_error = |error: ReadlineError| Error::new(format!("cannot use the terminal: {error}"));
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .history_ignore_space(true)
        .max_history_size(MAX_REMEMBERED_ENTRIES)
        .map_err(to_error)?;
    let mut editor: Editor<Helper, FileHistory> = Editor::with_config(config.build()).map_err(to_error)?;
    editor.set_helper(Some(Helper(RefCell::new(repl))));
    // The REPL works without its earlier entries, so errors about their file are ignored.
    let entries_file = make_private_folder("repl").map(|folder| folder.join("entries"));
    if let Ok(file) = &entries_file {
        let _ = editor.load_history(file);
    }

    let example = add_colours(r#"["to be or not to be"] | split | count"#);
    let name = style(concat!("mrflow ", env!("CARGO_PKG_VERSION"))).bold();
    print(format!("{name}   :help explains, Tab completes, Ctrl-D leaves\nTry: {example}\n\n"))?;
    let prompt = (PROMPT, style(PROMPT).green().bold().to_string());
    loop {
        signals::start_entry();
        let entry = match editor.readline(&prompt) {
            Ok(entry) if entry.trim().is_empty() => continue,
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => {
                print_note("Ctrl-D or :quit leaves");
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(to_error(error).into()),
        };
        let _ = editor.add_history_entry(entry.trim_end());
        if let Ok(file) = &entries_file {
            let _ = editor.append_history(file);
        }
        signals::start_entry();
        let Some(Helper(repl)) = editor.helper_mut() else { return Ok(()) };
        let outcome = repl.get_mut().enter(&entry);
        if signals::is_ending() {
            return Err(Error::cancelled().into());
        }
        if outcome == EntryOutcome::Quit {
            return Ok(());
        }
        print("\n")?;
    }
}

pub fn add_colours(text: &str) -> String {
    let style_of = |highlight| match highlight {
        Highlight::Plain => Style::new(),
        Highlight::Comment => Style::new().dim(),
        Highlight::Text => Style::new().green(),
        Highlight::NumberOrRegex => Style::new().yellow(),
        Highlight::Pipe => Style::new().bold(),
        Highlight::Stage => Style::new().cyan().bold(),
        Highlight::Keyword => Style::new().magenta(),
    };
    ide::highlight(text).into_iter().map(|(part, kind)| style_of(kind).apply_to(part).to_string()).collect()
}

impl Repl {
    /// Completes the text before the cursor, which is a command or a script.
    fn complete(&mut self, typed: &str) -> Completions {
        let Some(command) = typed.trim_start().strip_prefix(':') else { return self.complete_script(typed) };
        let Some((command, argument)) = command.split_once(' ') else {
            let names = COMMANDS.map(|command| format!("{} ", command.name));
            return matching_words(command, names).shift(typed.len() - command.len());
        };
        let last_word = argument.rsplit(' ').next().unwrap_or_default();
        if command == "trace" && last_word.starts_with("--") {
            return matching_words(last_word, trace::option_names()).shift(typed.len() - last_word.len());
        }
        let argument = argument.trim_start();
        let completions = match command {
            "help" => matching_words(argument, super::help::topics().map(String::from)),
            "set" if argument.starts_with("view ") => {
                let views = View::ALL.map(|view| view.name().to_owned());
                matching_words(last_word, views).shift(argument.len() - last_word.len())
            }
            "set" => matching_words(argument, SETTINGS.map(|name| format!("{name} "))),
            "load" | "save" => ide::complete_path(&self.session, argument, ""),
            _ => self.complete_script(argument),
        };
        completions.shift(typed.len() - argument.len())
    }

    fn complete_script(&mut self, typed: &str) -> Completions {
        let earlier_pipeline = |text: &str| match self.last.continued_by(text)? {
            (_, Some(open_let)) => Some(name_as_written(&open_let.name)),
            (pipeline, None) => Some(pipeline.text.clone()),
        };
        Completer { session: &mut self.session, earlier_pipeline: &earlier_pipeline }.complete(typed)
    }
}

fn matching_words(typed: &str, words: impl IntoIterator<Item = String>) -> Completions {
    Completions::matching(
        typed,
        words.into_iter().map(|word| Candidate::new(word, CandidateKind::Keyword, "")),
    )
}

/// Answers the questions that rustyline asks while the user types.
struct Helper(RefCell<Repl>);

impl rustyline::Helper for Helper {}

impl rustyline::completion::Completer for Helper {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let repl = &mut *self.0.borrow_mut();
        let completions = on_large_stack(|| Ok(repl.complete(&line[..cursor]))).unwrap_or_default();
        let to_pair = |candidate: String| Pair {
            display: candidate.trim_end_matches([' ', '"', '\'']).into(),
            replacement: candidate,
        };
        let mut candidates: Vec<_> = completions.candidates.iter().map(Candidate::whole).collect();
        candidates.sort();
        Ok((completions.start, candidates.into_iter().map(to_pair).collect()))
    }
}

/// What may follow a stage's name. It is only for reading, so the right arrow key does not insert it.
struct Usage(&'static str);

impl Hint for Usage {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Helper {
    type Hint = Usage;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Usage> {
        // Without colours, a hint would look like typed text.
        if cursor < line.len() || line.starts_with(':') || !console::colors_enabled() {
            return None;
        }
        ide::usage_hint(line).map(Usage)
    }
}

impl Highlighter for Helper {
    fn highlight<'line>(&self, line: &'line str, _: usize) -> Cow<'line, str> {
        add_colours(line).into()
    }

    fn highlight_hint<'hint>(&self, hint: &'hint str) -> Cow<'hint, str> {
        style(hint).dim().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Validator for Helper {
    /// An empty line ends even an unfinished entry, so that the user can see what is wrong with it.
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        if !context.input().ends_with('\n') && needs_another_line(context.input()) {
            Ok(ValidationResult::Incomplete)
        } else {
            Ok(ValidationResult::Valid(None))
        }
    }
}

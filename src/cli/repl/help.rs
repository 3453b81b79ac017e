//! `:help`. Its texts are the same as those of the book's reference and glossary.

use console::{Term, style};
use hashbrown::HashSet;

use super::commands::COMMANDS;
use super::editor::add_colours;
use super::trace;
use crate::error::{Error, Result};
use crate::ide::{callables, help_topics};
use crate::plan::{Defined, DefinedKind};
use crate::session::Session;
use crate::syntax::{Help, STAGES, comment_above, name_as_written};
use crate::teach::course::glossary;
use crate::wording::{did_you_mean, escape_controls, format_table, wrap};

/// Words and signs that are no stage, function or term.
struct Keyword {
    /// Its names, with commas between them.
    heading: &'static str,
    meaning: &'static str,
    /// The stages and terms that say more.
    topics: &'static [&'static str],
}

impl Keyword {
    const fn new(heading: &'static str, meaning: &'static str, topics: &'static [&'static str]) -> Self {
        Self { heading, meaning, topics }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.heading.split(", ")
    }
}

const KEYWORDS: &[Keyword] = &[
    Keyword::new(
        "by",
        "Chooses the key. `by n = EXPR` also gives the key the name `n`.",
        &["reduce", "sort", "partition"],
    ),
    Keyword::new(
        "fn",
        "Defines a function, or a stage of your own: `fn big(rows, limit) = rows | where n > limit` is `| big(3)`.",
        &["let", "use"],
    ),
    Keyword::new("let", "Gives a name to rows or to a value, as in `let limit = 3`.", &["fn", "param"]),
    Keyword::new("param", "Names a value that `-p name=value` sets, as in `param limit = 3`.", &["let"]),
    Keyword::new("overall", "Makes one group of all rows.", &["reduce"]),
    Keyword::new(
        "per",
        "Makes a stage work on each group separately, without merging its rows.",
        &["set", "scan", "top"],
    ),
    Keyword::new("desc, asc", "`desc` sorts from large to small, and `asc` from small to large.", &["sort"]),
    Keyword::new(
        "until, stable, until stable",
        "`until stable` stops when a round changes nothing.",
        &["repeat"],
    ),
    Keyword::new("left, left join", "A join that also keeps the left rows that have no match.", &["join"]),
    Keyword::new(
        "full, full join",
        "A join that also keeps the rows of both sides that have no match.",
        &["join"],
    ),
    Keyword::new(
        "semi, semi join",
        "A join that keeps the left rows that have a match, and adds no fields.",
        &["join"],
    ),
    Keyword::new("anti, anti join", "A join that keeps only the left rows that have no match.", &["join"]),
    Keyword::new("cross, cross join", "A join that pairs each left row with every right row.", &["join"]),
    Keyword::new("on", "Names the key of a join, or the separator of a text.", &["join", "split"]),
    Keyword::new("with", "Gives options to a stage.", &["load", "join", "store"]),
    Keyword::new(
        "reduce_side",
        "`with reduce_side = true` shuffles both sides of a join.",
        &["reduce-side join"],
    ),
    Keyword::new("as", "Gives a name, or chooses the format of a file.", &["explode", "repeat", "load"]),
    Keyword::new("into", "Says how many parts there are.", &["partition"]),
    Keyword::new("each", "`partition by each city` makes one folder for each city.", &["partition"]),
    Keyword::new(
        "overwrite, append",
        "`overwrite` replaces an old output, and `append` adds to it.",
        &["store"],
    ),
    Keyword::new(
        "line, line_number, file",
        "The text of a loaded line, its number, and the path of its file.",
        &["load"],
    ),
    Keyword::new("for, in", "`for x in xs` emits once for each item of the list `xs`.", &["emit"]),
    Keyword::new(
        "if, then, else",
        "`if TEST then A else B` gives A if the test is true, and otherwise B.",
        &["emit"],
    ),
    Keyword::new(
        "match",
        "`match k { \"a\" => 0, _ => 1 }` gives the result of the first case that fits `k`.",
        &["partition"],
    ),
    Keyword::new("and, or, not", "Combine tests, as in `a > 1 and not b > 5`.", &["where"]),
    Keyword::new(
        "==, !=, <, <=, >, >=",
        "Compare two values. `==` is \"equal\", and `!=` is \"not equal\".",
        &["where"],
    ),
    Keyword::new(
        "+, -, *, /, //, %",
        "Arithmetic. `//` divides and rounds down, and `%` gives the remainder.",
        &["set"],
    ),
    Keyword::new(
        "=>",
        "`x => x * x` is a small function. In `match`, the result of a case follows `=>`.",
        &["filter"],
    ),
    Keyword::new("??", "`a ?? b` gives `b` if `a` is null, and otherwise `a`.", &["null"]),
];

/// Explains everything that has this name. For example, `split` is both a stage and a function.
pub fn explain(session: &Session, name: &str) -> Result<String> {
    let name = name.trim_end_matches("()");
    if name.is_empty() {
        return Ok(overview(session));
    }
    let mut sections = [definitions(session, name), sections(name, ":help")].concat();
    for command in COMMANDS.iter().filter(|command| command.name == name.trim_start_matches(':')) {
        sections.push(format!("{}\n  {}\n", style(command.usage()).bold(), command.summary));
    }
    if name.trim_start_matches(':') == "trace" {
        sections.push(trace::options_help());
    }
    if sections.is_empty() {
        let mut known: Vec<&str> = topics().collect();
        known.extend(session.names().definitions().map(|defined| defined.name));
        let help = did_you_mean(name, known).unwrap_or("`:help` lists them".into());
        return Err(Error::new(format!("there is no stage, function or term `{name}`")).with_help(help));
    }
    Ok(sections.join("\n"))
}

/// A text for each stage, function, term and keyword that has this name. `help_command` is how the user asks for more.
pub fn sections(name: &str, help_command: &str) -> Vec<String> {
    let mut sections: Vec<_> =
        STAGES.iter().chain(callables()).filter(|help| help.name == name).map(section).collect();
    sections.extend(glossary::find(name).map(|term| definition(&term)));
    for keyword in KEYWORDS.iter().filter(|keyword| keyword.names().any(|other| other == name)) {
        let more: Vec<_> = keyword.topics.iter().map(|topic| format!("`{help_command} {topic}`")).collect();
        sections.push(format!(
            "{}\n  {}\n  See {}.\n",
            style(keyword.heading).bold(),
            keyword.meaning,
            more.join(", ")
        ));
    }
    sections
}

/// A text for each `fn`, `let` and `param` of the user that has this name. For a prefix, they are those of its library.
pub fn definitions(session: &Session, name: &str) -> Vec<String> {
    let is_wanted = |defined: &Defined| {
        defined.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    visible_definitions(session)
        .into_iter()
        .filter(is_wanted)
        .map(|defined| own_section(session, defined))
        .collect()
}

/// The definitions that no later one hides, oldest first.
fn visible_definitions(session: &Session) -> Vec<Defined<'_>> {
    let mut seen = HashSet::new();
    let is_visible = |defined: &Defined| {
        let is_function = matches!(defined.kind, DefinedKind::Function | DefinedKind::Stage);
        seen.insert((defined.name.to_owned(), is_function)) && defined.kind != DefinedKind::Prefix
    };
    let mut visible: Vec<_> = session.names().definitions().filter(is_visible).collect();
    visible.reverse();
    visible
}

/// How a definition is used, the comment above it, and its file.
fn own_section(session: &Session, defined: Defined) -> String {
    let parameters: Vec<_> =
        defined.parameters.iter().map(|parameter| name_as_written(&parameter.text)).collect();
    let (keyword, usage) = match defined.kind {
        DefinedKind::Stage | DefinedKind::Function => {
            ("fn", format!("{}({})", defined.name, parameters.join(", ")))
        }
        DefinedKind::Param => ("param", defined.name.into()),
        _ => ("let", defined.name.into()),
    };
    let mut lines = Vec::new();
    if let Some(place) = session.sources().locate(defined.span) {
        let start = place.text[..place.span.start].rfind(keyword).unwrap_or(place.span.start);
        lines.extend(comment_above(place.text, start).lines().map(String::from));
        if let (DefinedKind::Stage, [_, others @ ..]) = (defined.kind, &parameters[..]) {
            let arguments =
                if others.is_empty() { String::new() } else { format!("({})", others.join(", ")) };
            lines.push(format!("As a stage: | {}{arguments}", defined.name));
        }
        if place.path.is_some() {
            lines.push(format!("From {place}."));
        }
    }
    let heading = style(escape_controls(&format!("{keyword} {usage}"))).bold();
    lines.iter().fold(format!("{heading}\n"), |text, line| {
        text + format!("  {}", escape_controls(line)).trim_end() + "\n"
    })
}

/// Every name that `:help` explains, apart from the commands.
pub fn topics() -> impl Iterator<Item = &'static str> {
    help_topics()
        .chain(glossary::terms().flat_map(|term| term.names()))
        .chain(KEYWORDS.iter().flat_map(Keyword::names))
}

fn definition(term: &glossary::Term) -> String {
    format!("{}\n{}\n", style(term.heading).bold(), term.text())
}

fn section(help: &Help) -> String {
    let Help { usage, summary, example, output, .. } = help;
    let pipe = if help.follows_pipe() { "| " } else { "" };
    let mut text = format!("{}\n  {summary}\n\n", style(format!("{pipe}{usage}")).bold());
    for line in example.lines() {
        text += &format!("  {} {}\n", style(">").dim(), add_colours(line));
    }
    for line in output.lines() {
        text += &format!("  {}\n", line.replace('\t', "  "));
    }
    text
}

/// Lists the stages and the functions by topic.
pub fn index() -> String {
    let mut topics: Vec<(&str, Vec<&str>)> = Vec::new();
    for help in STAGES.iter().chain(callables()) {
        match topics.iter_mut().find(|(topic, _)| *topic == help.topic) {
            Some((_, names)) => names.push(help.name),
            None => topics.push((help.topic, vec![help.name])),
        }
    }
    let indent = topics.iter().map(|(topic, _)| topic.len() + 2).max().unwrap_or(0);
    let (_, screen_width) = Term::stdout().size();
    let names_width = usize::from(screen_width).clamp(40, 100).saturating_sub(indent + 2);
    let mut text = String::new();
    for (topic, names) in topics {
        let lines = wrap(names, names_width).join(&format!("\n{:indent$} ", ""));
        text += &format!("{} {lines}\n", style(format!("{topic:indent$}")).bold());
    }
    text
}

/// The index, the user's own names, and the commands.
fn overview(session: &Session) -> String {
    let mut text = index();
    let own: Vec<_> =
        visible_definitions(session).iter().map(|defined| escape_controls(defined.name)).collect();
    if !own.is_empty() {
        text += &format!(
            "\n{}\n  {}\n",
            style("Your own names").bold(),
            wrap(own.iter().map(String::as_str), 78).join("\n  ")
        );
    }
    let commands = COMMANDS.map(|command| [command.usage(), command.summary.into()]);
    format!(
        "{text}\n{}\nType a pipeline to see its first rows, then a line that starts with | to add\n\
         a stage. Tab completes, Ctrl-R searches, and Ctrl-C stops a run.\n\
         :help also explains terms, such as skew. `mrflow learn glossary` lists them.\n",
        format_table(commands, |_| false)
    )
}

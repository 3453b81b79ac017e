//! Recognises mistakes with libraries, stages of the script's own and local `let`s.

use super::hints::hint;
use super::mistakes::Mistake;
use super::pairs::{Rule, first_word};
use super::parts::Part;
use super::tree::{Expr, ExprKind, Operator};
use crate::error::{Error, Span};

pub(super) fn recognise(mistake: &Mistake) -> Option<Error> {
    [library, let_in, arguments_without_brackets].iter().find_map(|hint| hint(mistake))
}

/// The name after each `fn` that starts a line or follows a `;`.
pub(super) fn function_names(source: &str) -> impl Iterator<Item = &str> {
    after_keyword(source, "fn ").map(first_word).filter(|name| !name.is_empty())
}

fn after_keyword<'a>(source: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    let statements = source.split(['\n', ';']).map(|text| text.trim_start_matches([' ', '\t', '\u{feff}']));
    statements.filter_map(move |text| Some(text.strip_prefix(keyword)?.trim_start()))
}

/// Recognises `use` without quotes, and the forms that other languages have for it.
fn library(mistake: &Mistake) -> Option<Error> {
    let keyword = first_word(mistake.statement);
    if !mistake.stage.is_empty() || !matches!(keyword, "use" | "import" | "include" | "require" | "from") {
        return None;
    }
    let line = format!("{}{}", mistake.statement, mistake.rest.split(['\n', '\r', ';']).next()?);
    let words: Vec<_> = line[keyword.len()..].split_whitespace().collect();
    let name = words.first()?.trim_matches(['"', '\'', '<', '>']);
    if name.is_empty() || name.starts_with(['=', '|']) {
        return None;
    }
    let path = if name.ends_with(".mr") { name.to_owned() } else { format!("{name}.mr") };
    let prefix = if let [_, "as", prefix] = words[..] { format!(" as {prefix}") } else { String::new() };
    let form = format!("`use \"{path}\"{prefix}`");
    match keyword {
        "use" if name.starts_with("f\"") => hint(
            "the path of a library cannot be computed",
            "write the path itself, as in `use \"clean.mr\"`",
        ),
        "use" => hint("the path of a library goes in quotes", format!("write {form}")),
        "from" if words.contains(&"import") => {
            hint("mrflow has no `from … import`", format!("{form} gives all the names of a library"))
        }
        // `import sys` names no library of the user.
        "from" => None,
        "import" if name == words[0] && name != path && prefix.is_empty() => None,
        _ => hint(format!("mrflow has no `{keyword}`"), format!("to read a library, write {form}")),
    }
}

/// Recognises `let x = 1 in x + 1`. The `in` is read as an operator, so the parser only misses the `;`.
pub(super) fn let_in(mistake: &Mistake) -> Option<Error> {
    let (_, definition) = mistake.statement.rsplit_once("let ")?;
    let name = first_word(definition.trim_start());
    let mut words = definition.split(|char: char| !char.is_alphanumeric() && char != '_');
    let keyword = words.find(|&word| word == "in")?;
    if mistake.missing != Rule::missing_semicolon || !words.any(|word| word == name) {
        return None;
    }
    // The parser may have stopped only at the next statement.
    let start = mistake.position - definition.len() + (keyword.as_ptr().addr() - definition.as_ptr().addr());
    hint("a local `let` ends with `;`, and not with `in`", format!("write `let {name} = VALUE; RESULT`"))
        .map(|error| error.at(Span::new(start, start + keyword.len())))
}

/// At the start of a statement, `let x = 1 in x + 1` is valid syntax. So the binder's error, that the second `x` is
/// unknown, gets the hint. `value` is that of the `let`.
pub fn mention_let_in(error: Error, name: &str, value: &Expr) -> Error {
    let mut is_after_in = false;
    value.clone().visit_parts(&mut |part, _| {
        if let Part::Expr(Expr { kind: ExprKind::Binary(Operator::In, _, right), .. }) = part {
            is_after_in |=
                error.span.is_some_and(|span| (right.span.start..right.span.end).contains(&span.start));
        }
    });
    if !is_after_in || error.misuse.is_none() || !error.message.ends_with(&format!("`{name}`")) {
        return error;
    }
    error.with_help(format!(
        "a `let` ends with `;` or a line break, and not with `in`: write `let {name} = VALUE; RESULT`"
    ))
}

/// Recognises `| big 3`.
fn arguments_without_brackets(mistake: &Mistake) -> Option<Error> {
    if mistake.missing != Rule::missing_stage {
        return None;
    }
    let stage = mistake.rest.split(['\n', '\r', '|', ';', '#']).next()?.trim_end();
    let (name, arguments) = stage.split_once([' ', '\t'])?;
    let is_prefix = |prefix: &str| {
        after_keyword(mistake.source, "use ").any(|rest| {
            rest.rsplit_once(" as ").is_some_and(|(_, after)| first_word(after.trim_start()) == prefix)
        })
    };
    let is_own = match name.split_once('.') {
        Some((prefix, _)) => is_prefix(prefix),
        None => function_names(mistake.source).any(|function| function == name),
    };
    if !is_own {
        return None;
    }
    hint(
        format!("`{name}` is a `fn`, so its arguments go in round brackets"),
        format!("write `| {name}({})`", arguments.trim_start()),
    )
}

/// Whether the script or one of its libraries may have a `fn` with this name.
pub(super) fn may_define(source: &str, name: &str) -> bool {
    name.starts_with(['`', '_'])
        || has_library(source)
        || function_names(source).any(|function| function == name)
}

/// Whether the script has a library, which may define stages that the parser does not know.
pub(super) fn has_library(source: &str) -> bool {
    after_keyword(source, "use ").next().is_some()
}

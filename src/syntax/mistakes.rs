//! Finds the first syntax error, and says what was expected there.

use super::pairs::{Children, Pair, Pairs, Rule, first_word};
use super::reference::help_for;
use super::{MAX_NESTING, definition_hints, hints};
use crate::error::{Error, Kind, Result, Span};
use crate::wording::truncate_chars;

/// A syntax error, with what surrounds it.
pub struct Mistake<'a> {
    /// The grammar's rule for what is missing.
    pub missing: Rule,
    /// The script from here on.
    pub rest: &'a str,
    /// The word or symbol that was found here. It is empty at the end of a line.
    pub found: &'a str,
    /// The token before it in the same statement. It is empty at the start of a statement.
    pub previous: &'a str,
    /// The statement up to here.
    pub statement: &'a str,
    /// The first word of the enclosing stage, `load` or definition. It is empty if there is none.
    pub stage: &'a str,
    /// The innermost bracket that is open. It is empty if there is none.
    pub bracket: &'a str,
    /// The whole script, and those before it in the session.
    pub source: &'a str,
    /// The position of the mistake in `source`.
    pub position: usize,
}

/// Fails if `text` has a syntax error. `offset` is the position of `text` in the session's `source`.
pub fn check(pairs: Pairs, text: &str, source: &str, offset: usize) -> Result<()> {
    let mut context = Context::default();
    for pair in pairs.flatten() {
        match expected(pair.as_rule()) {
            Some(expected) => return Err(context.explain(&pair, expected, text, source, offset)),
            None => context.advance(&pair),
        }
    }
    Ok(())
}

/// Where the parser has noticed the first syntax error.
pub fn first_position(pairs: Pairs) -> Option<usize> {
    pairs.flatten().find(|pair| expected(pair.as_rule()).is_some()).map(|pair| pair.as_span().start())
}

/// What the parser expected, if this is one of the grammar's rules for mistakes.
fn expected(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::missing_arms => "`{` and the arms of `match`",
        Rule::missing_arrow => "`=>`",
        Rule::missing_as => "`as` and a name",
        Rule::missing_body => "a pipeline in round brackets",
        Rule::missing_by => "`by`",
        Rule::missing_close | Rule::too_deep => "a closing bracket",
        Rule::missing_colon => "`:`",
        Rule::missing_else => "`else`",
        Rule::missing_end => "`|` or the end of the statement",
        Rule::missing_equals => "`=`",
        Rule::missing_in => "`in` and a list",
        Rule::missing_name => "a name",
        Rule::missing_on => "`on`",
        Rule::missing_parameters => "the parameters in round brackets",
        Rule::missing_quote => "the closing `\"`",
        Rule::missing_reducer => "`reducer`",
        Rule::missing_second_name => "`,` and a second name",
        Rule::missing_semicolon => "`;` after the value of this `let`",
        Rule::missing_stage => "a stage",
        Rule::missing_then => "`then`",
        Rule::missing_value => "a value",
        Rule::missing_with => "`with`",
        Rule::unquoted_path => "a path in quotes",
        _ => return None,
    })
}

/// What is known from the tokens before a mistake.
#[derive(Default)]
struct Context<'a> {
    statement_start: usize,
    previous: Option<pest::Span<'a>>,
    stage: &'a str,
    /// The name of the latest stage, if that is not a built-in one.
    own_stage: Option<pest::Span<'a>>,
    /// Each open bracket, with the stage that was being read when it opened.
    brackets: Vec<(pest::Span<'a>, &'a str)>,
}

impl<'a> Context<'a> {
    fn advance(&mut self, pair: &Pair<'a>) {
        match pair.as_rule() {
            Rule::statement => {
                *self = Self { statement_start: pair.as_span().start(), ..Self::default() };
            }
            Rule::stage | Rule::import | Rule::binding | Rule::parameter | Rule::function => {
                let head = pair.clone().into_inner().find(|part| part.as_rule() != Rule::kw_try);
                let own_stage = head.as_ref().filter(|head| head.as_rule() == Rule::own_stage);
                self.own_stage =
                    own_stage.and_then(|stage| stage.find(Rule::name)).map(|name| name.as_span());
                self.stage = head.map_or("", |head| first_word(head.as_str()));
            }
            Rule::kw_join => self.stage = "join",
            Rule::kw_load if matches!(self.stage, "" | "let") => self.stage = "load",
            Rule::open_round | Rule::open_square | Rule::open_curly => {
                self.brackets.push((pair.as_span(), self.stage));
            }
            Rule::close_round | Rule::close_square | Rule::close_curly => {
                self.stage = self.brackets.pop().map_or("", |(_, stage)| stage);
            }
            _ => {}
        }
        if pair.clone().into_inner().next().is_none() {
            self.previous = Some(pair.as_span());
        }
    }

    fn explain(&self, pair: &Pair<'a>, expected: &str, text: &'a str, source: &str, offset: usize) -> Error {
        let start = pair.as_span().start();
        let rest = pair.as_str();
        let bracket = self.brackets.last().map(|(bracket, _)| *bracket);
        let mistake = Mistake {
            missing: pair.as_rule(),
            rest,
            found: first_token(pair.as_rule(), rest),
            previous: self.previous.map_or("", |token| token.as_str()),
            statement: &text[self.statement_start..start],
            stage: self.stage,
            bracket: bracket.map_or("", |bracket| bracket.as_str()),
            source,
            position: offset + start,
        };
        let place = |token: pest::Span| Span::new(offset + token.start(), offset + token.end());
        // The end of a line cannot be underlined, so the token before it is.
        let span = match self.previous {
            Some(previous) if mistake.found.is_empty() => place(previous),
            _ => Span::new(offset + start, offset + start + mistake.found.len()),
        };
        if mistake.missing == Rule::too_deep {
            return Error::new(format!("brackets are nested more than {MAX_NESTING} deep"))
                .at(span)
                .with_help("give the inner parts names with `let` or `fn`");
        }
        if !rest.is_empty() {
            // In `| filter(lambda x: …)`, the first mistake is the name of the stage.
            if let Some(name) =
                self.own_stage.filter(|name| !definition_hints::may_define(source, name.as_str()))
            {
                let own_stages: Vec<_> = definition_hints::function_names(source).collect();
                return hints::unknown_stage(name.as_str(), &own_stages).at(place(name));
            }
            return hints::recognise(&mistake).unwrap_or_else(|| mistake.general_error(expected)).at(span);
        }
        let error = match bracket {
            _ if let Some(error) = definition_hints::let_in(&mistake) => error,
            Some(bracket) => Error::new(format!("this `{}` is never closed", bracket.as_str()))
                .at(place(bracket))
                .with_help(format!("add the `{}`", mistake.closing_bracket())),
            None if mistake.previous == "|" => {
                Error::new("the script ends with a `|`").with_help("add a stage after it, or remove it")
            }
            None => mistake.general_error(expected),
        };
        error.at(span).with_kind(Kind::Incomplete)
    }
}

impl Mistake<'_> {
    pub fn closing_bracket(&self) -> &'static str {
        match self.bracket {
            "(" => ")",
            "[" => "]",
            _ => "}",
        }
    }

    /// The error for a mistake that `hints` does not recognise.
    fn general_error(&self, expected: &str) -> Error {
        let expected = match self.missing {
            Rule::missing_close => format!("`{}`", self.closing_bracket()),
            _ => expected.to_owned(),
        };
        let message = match self.found {
            "" => format!("expected {expected} after {}", show_token(self.previous)),
            found => format!("expected {expected}, but found {}", show_token(found)),
        };
        let form = match self.missing {
            Rule::missing_then | Rule::missing_else => "if CONDITION then VALUE else VALUE",
            Rule::missing_arms | Rule::missing_arrow => r#"match x { "a" => 0, "b", "c" => 1, _ => 2 }"#,
            Rule::missing_colon => "{name: VALUE, …}",
            Rule::missing_semicolon => "let NAME = VALUE; RESULT",
            Rule::missing_close => {
                let help =
                    format!("close the `{}`, or add the `,` or operator that is missing", self.bracket);
                return Error::new(message).with_help(help);
            }
            _ if self.stage == "use" => r#"use "PATH" [as NAME]"#,
            _ => help_for(self.stage).map_or("SOURCE | STAGE | …", |stage| stage.usage),
        };
        Error::new(message).with_help(format!("the form is `{form}`"))
    }
}

/// The word, string, path or symbol that `rest` starts with.
fn first_token(missing: Rule, rest: &str) -> &str {
    const PAIRS: [&str; 10] = ["&&", "||", "|>", "=>", "==", "!=", "<=", ">=", "//", ".."];
    let line = rest.split(['\n', '\r']).next().unwrap_or_default();
    let Some(first) = line.chars().next() else { return "" };
    let until = |end: fn(char) -> bool| line.find(end).unwrap_or(line.len());
    let length = match first {
        _ if missing == Rule::unquoted_path => until(|next| next.is_whitespace() || "|;)".contains(next)),
        '"' | '\'' | '`' => line[1..].find(first).map_or(line.len(), |inside| inside + 2),
        '0'..='9' => until(|next| !next.is_alphanumeric()),
        _ if PAIRS.iter().any(|pair| line.starts_with(pair)) => 2,
        _ => first_word(line).len().max(first.len_utf8()),
    };
    &line[..length]
}

/// Formats a token for a message. It shortens a long token, and escapes invisible characters.
pub fn show_token(token: &str) -> String {
    const MAX_LENGTH: usize = 40;
    let mut text = String::new();
    for character in truncate_chars(token, MAX_LENGTH).chars() {
        match character {
            '"' | '\'' | '\\' => text.push(character),
            _ => text.extend(character.escape_debug()),
        }
    }
    format!("`{text}`")
}

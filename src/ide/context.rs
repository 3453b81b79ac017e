//! Finds what surrounds a place in a statement: its stage, its pipeline and its local names.
//!
//! This works on tokens, because the statement in which the user types seldom parses.

use std::ops::Range;

use super::document::Document;
use super::tokens::{JOIN_KINDS, Token};

pub struct Context<'a> {
    pub document: &'a Document,
    /// Where the statement is in the document.
    pub statement: Range<usize>,
    /// The tokens of the statement. All ranges below are positions in this list.
    pub tokens: Vec<Token<'a>>,
    /// The number of tokens before the place.
    pub cursor: usize,
    /// The name and the parameters of the `fn` that the statement defines.
    pub function: Option<(Token<'a>, Vec<Token<'a>>)>,
    /// The first token after the `=` of a definition.
    pub body_start: usize,
    /// The statement itself, and then each bracket and each local `let` that is open at the place.
    levels: Vec<Level>,
}

#[derive(Default)]
struct Level {
    /// The first token of its pipeline or expression.
    start: usize,
    pipes: Vec<usize>,
    locals: Vec<Local>,
    /// If the level is the value of a local `let`, this is the name.
    defines: Option<usize>,
}

struct Local {
    name: usize,
    /// What a local `let` or a `repeat` gives to the name.
    value: Option<Range<usize>>,
}

impl<'a> Context<'a> {
    /// `position` must not be inside a token.
    pub fn new(document: &'a Document, position: usize) -> Self {
        let statement = document.statement_at(position);
        let tokens = document.tokens_in(statement.clone());
        let cursor = tokens.partition_point(|token| token.start < position);
        let mut context =
            Self { document, statement, tokens, cursor, function: None, body_start: 0, levels: Vec::new() };
        context.read_head();
        context.levels.push(Level { start: context.body_start.min(cursor), ..Level::default() });
        (context.body_start..cursor).for_each(|index| context.read_token(index));
        context
    }

    /// Reads `let NAME =`, `param NAME =` or `fn NAME(a, b) =`.
    fn read_head(&mut self) {
        let [word, name, ..] = self.tokens[..] else { return };
        if !matches!(word.text, "let" | "param" | "fn") || !name.is_word() {
            return;
        }
        let equals = self.tokens.iter().position(|token| token.text == "=");
        self.body_start = equals.map_or(usize::MAX, |equals| equals + 1);
        if word.text == "fn" {
            let parameters = self.tokens[..equals.unwrap_or(self.tokens.len())].iter().skip(2);
            self.function = Some((name, parameters.copied().filter(Token::is_word).collect()));
        }
    }

    fn read_token(&mut self, index: usize) {
        let token = self.tokens[index];
        let is_nested = self.levels.len() > 1;
        match token.text {
            _ if token.opens_bracket() => self.levels.push(Level { start: index + 1, ..Level::default() }),
            _ if token.closes_bracket() && is_nested => _ = self.levels.pop(),
            "=" if index >= self.body_start + 2 && self.starts_local_let(index - 2) => {
                self.levels.push(Level { start: index + 1, defines: Some(index - 1), ..Level::default() });
            }
            ";" => self.end_local_let(index),
            "|" => {
                let level = self.level_mut();
                // The names before the source are for all stages. The others end with their stage.
                let start = level.start;
                level.locals.retain(|local| local.name < start);
                level.pipes.push(index);
            }
            "," => {
                let level = self.level_mut();
                let last_pipe = level.pipes.last().copied().unwrap_or(0);
                level.locals.retain(|local| local.name < last_pipe);
            }
            "=>" => self.read_lambda(index),
            _ if token.is_word()
                && self.text_at(index.wrapping_sub(1)) == "as"
                && self.text_at(self.stage_start()) == "repeat" =>
            {
                let level = self.level_mut();
                let value = level.pipes.last().map(|&pipe| level.start..pipe);
                level.locals.push(Local { name: index, value });
            }
            _ => {}
        }
    }

    fn starts_local_let(&self, index: usize) -> bool {
        self.text_at(index) == "let" && self.tokens.get(index + 1).is_some_and(Token::is_word)
    }

    fn end_local_let(&mut self, semicolon: usize) {
        let Level { defines: Some(name), start, .. } = *self.level() else { return };
        self.levels.pop();
        let level = self.level_mut();
        if level.start + 1 == name {
            level.start = semicolon + 1;
        }
        level.locals.push(Local { name, value: Some(start..semicolon) });
    }

    /// Reads the parameters before a `=>`. In curly brackets, that sign belongs to a `match`.
    fn read_lambda(&mut self, arrow: usize) {
        if self.text_at(self.level().start.wrapping_sub(1)) != "(" {
            return;
        }
        let is_in_list = |index: &usize| self.tokens[*index].is_word() || self.text_at(*index) == ",";
        let mut names: Vec<_> = match self.text_at(arrow - 1) {
            ")" => (0..arrow - 1).rev().take_while(is_in_list).collect(),
            _ => vec![arrow - 1],
        };
        names.retain(|&name| self.tokens[name].is_word());
        self.level_mut().locals.extend(names.into_iter().map(|name| Local { name, value: None }));
    }

    fn level(&self) -> &Level {
        self.levels.last().expect("the level of the statement is never removed")
    }

    fn level_mut(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the level of the statement is never removed")
    }

    /// The text of a token, which is empty if there is no such token.
    pub fn text_at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The text from the first of these tokens to the last.
    pub fn text_of(&self, range: Range<usize>) -> &'a str {
        match self.tokens.get(range).unwrap_or_default() {
            [] => "",
            [only] => only.text,
            [first, .., last] => &self.document.text[first.start..last.end()],
        }
    }

    /// The texts of the tokens from `start` to the place.
    pub fn texts_since(&self, start: usize) -> Vec<&'a str> {
        (start..self.cursor).map(|index| self.text_at(index)).collect()
    }

    /// The first token of the stage or source that has the place, within the innermost brackets.
    pub fn stage_start(&self) -> usize {
        self.level().pipes.last().map_or(self.level().start, |pipe| pipe + 1)
    }

    /// Whether only `try` and words such as `left` stand between a pipe and the token at `index`.
    pub fn is_stage_name(&self, index: usize) -> bool {
        let comes_between = |index| self.text_at(index) == "try" || JOIN_KINDS.contains(&self.text_at(index));
        (0..index).rev().find(|&index| !comes_between(index)).is_some_and(|index| self.text_at(index) == "|")
    }

    /// The pipeline of which a stage has the place, perhaps within brackets: its source, and each stage up to that one.
    pub fn stages(&self) -> Option<Vec<Range<usize>>> {
        let level = self.levels.iter().rfind(|level| !level.pipes.is_empty())?;
        let starts = [level.start].into_iter().chain(level.pipes.iter().map(|pipe| pipe + 1));
        let last_end = self.end_from(level.pipes.last()? + 1, &["|"]);
        Some(
            starts
                .zip(level.pipes.iter().copied().chain([last_end]))
                .map(|(start, end)| start..end)
                .collect(),
        )
    }

    /// The text of that pipeline, up to the pipe before the stage.
    pub fn input(&self) -> Option<&'a str> {
        let level = self.levels.iter().rfind(|level| !level.pipes.is_empty())?;
        Some(self.text_of(level.start..*level.pipes.last()?))
    }

    /// The text between `join` and `on`, if the place comes after those.
    pub fn right_side_of_join(&self) -> Option<&'a str> {
        let stage = self.stages()?.pop()?;
        let join = stage
            .take_while(|&index| self.is_stage_name(index))
            .find(|&index| self.text_at(index) == "join")?;
        let on = self.end_from(join, &["on", "|"]);
        (on < self.cursor).then(|| self.text_of(join + 1..on))
    }

    /// Goes forward from `start` to one of these tokens, or to the end of the brackets that `start` is in.
    pub fn end_from(&self, start: usize, endings: &[&str]) -> usize {
        let mut depth = 0;
        for (index, token) in self.tokens.iter().enumerate().skip(start) {
            let closes = token.closes_bracket() || token.text == ";";
            if depth == 0 && (closes || endings.contains(&token.text)) {
                return index;
            }
            depth += usize::from(token.opens_bracket() || self.starts_local_let(index));
            depth -= usize::from(closes);
        }
        self.tokens.len()
    }

    /// The parameters and local names that can be used at the place, with the innermost last.
    pub fn local_names(&self) -> Vec<Token<'a>> {
        let mut names = self.function.as_ref().map_or(Vec::new(), |(_, parameters)| parameters.clone());
        // A `for` comes after the expression that uses its name.
        let stage = self.stages().and_then(|mut stages| stages.pop()).unwrap_or_default();
        let loops =
            self.tokens[stage].windows(3).filter(|words| words[0].text == "for" && words[2].text == "in");
        names.extend(loops.map(|words| words[1]));
        names.extend(self.locals().map(|local| self.tokens[local.name]));
        names
    }

    fn locals(&self) -> impl Iterator<Item = &Local> {
        self.levels.iter().flat_map(|level| &level.locals)
    }

    /// Makes an expression that means the same outside the statement: the local `let`s come before it.
    pub fn with_locals(&self, expression: &str) -> String {
        let mut text = String::from("(");
        for Local { name, value } in self.locals() {
            if let Some(value) = value {
                text += &format!("let {} = ({}); ", self.text_at(*name), self.text_of(value.clone()));
            }
        }
        format!("{text}{expression})")
    }

    /// The first token of `a.b.c`, if the token at `last` is its last name.
    pub fn start_of_members(&self, last: usize) -> usize {
        let mut first = last;
        while first >= 2 && self.text_at(first - 1) == "." && self.tokens[first - 2].is_word() {
            first -= 2;
        }
        first
    }
}

//! Explains the word under the pointer: a stage, a function, a name or a field.

use std::path::Path;

use super::context::Context;
use super::hints::{callables, help_of_definition};
use super::probe::{Fields, Prober};
use super::symbols::{Resolver, Symbol, SymbolKind};
use super::tokens::JOIN_KINDS;
use super::workspace::Workspace;
use crate::data::Type;
use crate::error::{Result, Span};
use crate::plan::End;
use crate::syntax::tree::{Expr, ExprKind, Name};
use crate::syntax::{Help, STAGES, name_as_written};
use crate::teach::combiner_verdicts;
use crate::wording::{escape_controls, pluralize};

/// A table may have thousands of fields.
const MAX_LISTED_FIELDS: usize = 50;

pub struct Hover {
    /// The word that is explained.
    pub span: Span,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// A piece of a script.
    Code(String),
    /// Words of mrflow's own, in Markdown.
    Prose(String),
    /// Lines that hold words of the user. They must be shown as they are.
    Text(String),
}

impl Workspace {
    pub fn hover(&self, path: &Path, position: usize) -> Result<Option<Hover>> {
        let Some(file) = Resolver::new(self).file(path) else { return Ok(None) };
        let document = &*file.document;
        let Some(token) = document.token_at(position) else { return Ok(None) };
        let mut session = self.session_for_probes(document)?;
        let context = Context::new(document, token.start);
        let mut explainer =
            Explainer { prober: Prober::new(&mut session, document), context: &context, blocks: Vec::new() };
        if context.tokens.get(context.cursor).is_some_and(|first| first.start == token.start) {
            explainer.explain(file.symbol_at(position).map(|(_, symbol)| symbol));
        }
        let blocks = explainer.blocks;
        Ok((!blocks.is_empty()).then_some(Hover { span: token.span(), blocks }))
    }
}

struct Explainer<'a> {
    prober: Prober<'a>,
    /// Its place is just before the word.
    context: &'a Context<'a>,
    blocks: Vec<Block>,
}

impl Explainer<'_> {
    fn explain(&mut self, symbol: Option<Symbol>) {
        let context = self.context;
        let index = context.cursor;
        let (token, previous, next) =
            (context.tokens[index], context.text_at(index.wrapping_sub(1)), context.text_at(index + 1));
        let is_stage = token.is_word() && context.is_stage_name(context.start_of_members(index));
        let is_source =
            context.stage_start() == index || matches!(previous, "try" | "join" | "union" | "expect");
        let start = STAGES.iter().find(|help| help.name == token.text && !help.follows_pipe());
        match (symbol, start) {
            (Some(symbol), _) if is_stage => {
                self.definition(&symbol);
                self.stage();
            }
            (Some(symbol), _) => {
                self.definition(&symbol);
                self.value(&symbol);
            }
            _ if is_stage => {
                let name = if JOIN_KINDS.contains(&token.text) { "join" } else { token.text };
                STAGES
                    .iter()
                    .filter(|help| help.name == name && help.follows_pipe())
                    .for_each(|help| self.help(help));
                if !self.blocks.is_empty() {
                    self.stage();
                }
            }
            (_, Some(help)) if is_source && matches!(help.name, "load" | "range") => {
                self.help(help);
                self.source(index);
            }
            _ if token.is_text() && previous == "load" => self.source(index - 1),
            (_, Some(help)) if index == 0 || help.name == "let" && context.text_at(index + 2) == "=" => {
                self.help(help)
            }
            _ if token.is_word() => {
                if next != "(" {
                    self.field();
                }
                // A function may also be passed by its name.
                if next == "(" || self.blocks.is_empty() && matches!(previous, "(" | ",") && next == ")" {
                    callables().filter(|help| help.name == token.text).for_each(|help| self.help(help));
                }
            }
            _ => {}
        }
    }

    fn help(&mut self, help: &Help) {
        self.blocks.extend([Block::Code(help.usage.into()), Block::Prose(help.summary.into())]);
    }

    fn definition(&mut self, symbol: &Symbol) {
        let name = name_as_written(&symbol.name.text);
        let text = &symbol.document.text;
        let statement = &text[symbol.statement.start..symbol.statement.end];
        self.blocks.push(Block::Code(match symbol.kind {
            SymbolKind::Function => {
                let parameters: Vec<_> =
                    symbol.parameters.iter().map(|name| name_as_written(&name.text)).collect();
                format!("fn {name}({})", parameters.join(", "))
            }
            SymbolKind::Let | SymbolKind::Param | SymbolKind::Prefix => {
                match statement.split_once(['\r', '\n']) {
                    Some((first_line, _)) => format!("{first_line} …"),
                    None => statement.into(),
                }
            }
            SymbolKind::LocalLet => format!("let {name}"),
            SymbolKind::Parameter | SymbolKind::Variable => name,
        }));
        match symbol.kind {
            SymbolKind::Parameter => self.blocks.push(Block::Prose("A parameter of this function.".into())),
            SymbolKind::LocalLet | SymbolKind::Variable => {
                self.blocks.push(Block::Prose("A local name.".into()))
            }
            SymbolKind::Prefix => {}
            _ => {
                let help = help_of_definition(text, symbol.name.span.start);
                self.blocks.extend((!help.is_empty()).then_some(Block::Text(help)));
            }
        }
    }

    /// Adds the fields or the type of a `let` or `param`.
    fn value(&mut self, symbol: &Symbol) {
        if !matches!(symbol.kind, SymbolKind::Let | SymbolKind::Param) {
            return;
        }
        let context = self.context;
        let first = context.start_of_members(context.cursor);
        let name = context.text_of(first..context.cursor + 1);
        // In its own definition, a name has its meaning only after the end.
        let position =
            if context.cursor < context.body_start { context.statement.end } else { context.statement.start };
        let parts = context.tokens[first..=context.cursor].iter().map(|token| token.as_name().text);
        let whole_name = Name::new(parts.collect::<String>(), Span::default());
        let expr = Expr { span: whole_name.span, kind: ExprKind::Name(whole_name) };
        if self.prober.names_at(position).means_rows(&expr) {
            if let Ok(probe) = self.prober.plan(position, name, 0) {
                self.fields("Its fields:", probe.plan.fields());
            }
        } else if let Ok(probe) = self.prober.plan(position, &format!("[{{value: {name}}}]"), 0) {
            let types =
                probe.plan.fields().into_iter().map(|(_, ty)| Block::Code(typed(&symbol.name.text, &ty)));
            self.blocks.extend(types);
        }
    }

    /// Adds the fields of the `load` or `range` that starts at this token.
    fn source(&mut self, start: usize) {
        let source = self.context.text_of(start..self.context.end_from(start, &["|", "on"]));
        if let Some(fields) = self.prober.fields(self.context, source) {
            self.fields("Its fields:", fields);
        }
    }

    /// Adds the fields after the stage, and what `explain` says about its combiner.
    fn stage(&mut self) {
        let context = self.context;
        let Some(stage) = context.stages().and_then(|mut stages| stages.pop()) else { return };
        let Some((input, input_plan)) = self.prober.input(context) else { return };
        if matches!(context.text_at(stage.start), "store" | "expect") {
            return self.fields("The fields that it gets:", input_plan.fields());
        }
        let up_to = |end: usize| format!("{input} | {}", context.text_of(stage.start..end));
        // A `combine` changes no field, and its verdict is that of the `reduce` after it.
        let is_combine = context.text_at(stage.start) == "combine";
        let end = if is_combine {
            context.end_from(context.end_from(stage.start, &["reduce"]), &["|"])
        } else {
            stage.end
        };
        let own_part = up_to(end);
        let Some(own) = self.prober.probe(context, &own_part) else { return };
        if !is_combine && own.plan.end == End::Print {
            self.fields("The fields after this stage:", own.plan.fields());
        }

        // Later stages can change the verdict, as `take` does for `sort`.
        let probe = self.prober.probe(context, &up_to(context.end_from(stage.start, &[]))).unwrap_or(own);
        let written = probe.start + input.len()..probe.start + own_part.len();
        let session = &*self.prober.session;
        let is_of_stage = |span: Span| {
            [span].into_iter().chain(session.callers(span)).any(|span| written.contains(&span.start))
        };
        let verdicts = combiner_verdicts(session, probe.plan, is_of_stage);
        if verdicts.is_empty() {
            self.blocks.push(Block::Prose("It needs no shuffle, and so no combiner.".into()));
        } else {
            self.blocks.extend([
                Block::Prose("Its shuffle and its combiner:".into()),
                Block::Text(verdicts.join("\n")),
            ]);
        }
    }

    /// Adds the type of a field that the stage reads or makes.
    fn field(&mut self) {
        let context = self.context;
        let index = context.cursor;
        let Some(stage) = context.stages().and_then(|mut stages| stages.pop()) else { return };
        let Some((input, _)) = self.prober.input(context) else { return };
        let name = context.text_of(context.start_of_members(index)..index + 1);
        let output = format!("{input} | {}", context.text_of(stage));
        let is_assigned = context.text_at(index + 1) == "=" && context.text_at(index + 2) != "=";
        let is_made = is_assigned || context.text_at(index - 1) == "as";
        let candidates = [(!is_made).then_some(&*input), context.right_side_of_join(), Some(&output)];
        for rows in candidates.into_iter().flatten() {
            if let Some([(_, ty)]) =
                self.prober.fields(context, &format!("{rows} | map value = {name}")).as_deref()
            {
                return self.blocks.push(Block::Code(typed(&context.tokens[index].as_name().text, ty)));
            }
        }
    }

    fn fields(&mut self, heading: &str, fields: Fields) {
        let mut lines: Vec<_> =
            fields.iter().take(MAX_LISTED_FIELDS).map(|(name, ty)| typed(name, ty)).collect();
        if fields.len() > MAX_LISTED_FIELDS {
            lines.push(format!("# and {}", pluralize(fields.len() - MAX_LISTED_FIELDS, "more field")));
        }
        self.blocks.extend([Block::Prose(heading.into()), Block::Code(lines.join("\n"))]);
    }
}

fn typed(name: &str, ty: &Type) -> String {
    escape_controls(&format!("{}: {ty}", name_as_written(name)))
}

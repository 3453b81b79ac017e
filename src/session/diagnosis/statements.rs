//! Checks the statements of a script or library in turn. A definition with a mistake still defines its name.

use std::sync::Arc;

use super::doubts::Doubt;
use super::findings::{Findings, Function};
use super::pipelines::Position;
use super::trees::{function_named, has_hole, mentions, null};
use super::{Checker, Code, DiagnosedStatement, Diagnosis};
use crate::error::{Kind, Result, Span};
use crate::plan::{Names, Plan};
use crate::session::Session;
use crate::session::libraries::{LibraryBinder, is_definition, not_a_definition};
use crate::session::statements::{MAX_STATEMENTS, check_statement_count};
use crate::syntax::parse_all;
use crate::syntax::tree::{Expr, ExprKind, Name, StageKind, Statement, StatementKind};

/// The file that a statement is in.
#[derive(Clone, Copy)]
enum File<'a> {
    /// `outputs` are the paths that any of its statements stores.
    Script {
        outputs: &'a [String],
    },
    Library {
        prefix: Option<&'a Name>,
    },
}

impl Checker<'_> {
    pub(super) fn script(&mut self, script: &str) -> Result<Diagnosis> {
        let start = self.session.add_script(script)?;
        let mut statements = self.findings.parse(self.session.source(), start);
        if let Err(error) = check_statement_count(&statements) {
            self.report(error);
            statements.truncate(MAX_STATEMENTS);
        }
        let outputs = self.all_outputs(&statements);
        let mut diagnosis = Diagnosis { names: self.session.names.clone(), ..Diagnosis::default() };
        statements.reverse();
        while let Some(statement) = &statements.pop() {
            let names = diagnosis.names.clone();
            if let Some(parts) = self.split_at_unfinished_line(statement, &names) {
                statements.extend(parts.into_iter().rev());
                continue;
            }
            let mut plan = None;
            diagnosis.names = self.statement(statement, &names, File::Script { outputs: &outputs });
            if let StatementKind::Evaluate(expr) = &statement.kind {
                plan = self.evaluate(statement, expr, &names, &mut diagnosis.unchecked);
            }
            diagnosis.statements.push(DiagnosedStatement { statement: statement.clone(), names, plan });
            self.session.host().check_cancelled()?;
        }
        let statements = diagnosis.statements.iter().map(|diagnosed| &diagnosed.statement);
        if !self.findings.is_cut_short && diagnosis.statements.len() < MAX_STATEMENTS {
            self.note_unused_lets(statements.clone());
        }
        self.findings.mention_later_definitions(statements, self.session.source());
        Ok(diagnosis)
    }

    /// The paths that a script stores. A `let` may load one of them, and be used only after it has been stored.
    fn all_outputs(&mut self, statements: &[Statement]) -> Vec<String> {
        let mut names = self.session.names.clone();
        for statement in statements {
            match &statement.kind {
                StatementKind::Evaluate(expr) => self.add_outputs(expr, &names),
                StatementKind::Use { .. } => {}
                _ => names = self.session.define_with_prefix(statement, &names, None).unwrap_or(names),
            }
        }
        std::mem::take(&mut self.session.planner.pending_outputs)
    }

    fn add_outputs(&mut self, expr: &Expr, names: &Names) {
        // A broken stage of the script's own would hide the `store` after it.
        let mut expr = expr.clone();
        if let ExprKind::Pipeline { stages, .. } = &mut expr.kind {
            let is_defined = |name: &Name| function_named(&name.text, names).is_some();
            stages.retain(|stage| !matches!(&stage.kind, StageKind::Own { name, .. } if !is_defined(name)));
        }
        self.session.planner.add_pending_output(&expr, names);
    }

    /// Checks a definition, and gives the names after the statement.
    fn statement(&mut self, statement: &Statement, names: &Names, file: File) -> Names {
        self.findings.missing_names.clear();
        self.findings.examined_stages.clear();
        match &statement.kind {
            StatementKind::Evaluate(_) => self.define_only(statement, names),
            StatementKind::Use { path, span, prefix } => {
                let names = self.define_only(statement, names);
                self.use_library(path, *span, prefix.as_ref(), &names)
            }
            StatementKind::Param { name, default } => {
                self.parameter(statement, name, default.as_ref(), names, file)
            }
            StatementKind::Let { name, value } => {
                let after = self.define_in(file, statement, names);
                self.findings.errors_about_lets.insert(name.text.clone(), Default::default());
                self.binding(name, &names.join_prefixes(value, &[]), names, after, file)
            }
            StatementKind::Function { name, parameters, body } => {
                let after = self.define_in(file, statement, names);
                let body = names.join_prefixes(body, parameters);
                self.function(name, Function { parameters: parameters.clone(), body, names: names.clone() });
                if matches!(file, File::Script { .. }) {
                    self.note_hidden_stage(name, &after);
                }
                after
            }
        }
    }

    /// Gives the names after a statement, and reports nothing.
    pub(super) fn define_only(&mut self, statement: &Statement, names: &Names) -> Names {
        self.session.planner.define(statement, names, None).unwrap_or_else(|_| names.clone())
    }

    /// Defines a `let` or `fn`, even if its name clashes with one from a library.
    fn define_in(&mut self, file: File, statement: &Statement, names: &Names) -> Names {
        self.session.define_with_prefix(statement, names, file.prefix()).unwrap_or_else(|error| {
            self.findings.add(Code::Library, error);
            self.define_only(statement, names)
        })
    }

    /// Checks a statement that runs. It counts the statement in `unchecked` if its input is not known.
    fn evaluate(
        &mut self,
        statement: &Statement,
        expr: &Expr,
        names: &Names,
        unchecked: &mut usize,
    ) -> Option<Plan> {
        let expr = names.join_prefixes(expr, &[]);
        if !self.findings.is_cut_short && !self.findings.doubts.affect(&expr, names) {
            match self.session.check_statement(statement, names) {
                Ok((_, checked)) => match checked.and_then(|checked| checked.plan) {
                    Some(plan) => {
                        self.note_plan(&plan);
                        return Some(plan);
                    }
                    None => *unchecked += 1,
                },
                Err(error) => self.report(error.at(statement.span)),
            }
        }
        self.examine(&expr, Position::Alone, names);
        self.add_outputs(&expr, names);
        None
    }

    /// Checks a `let`. `after` are the names with the `let` as it is written.
    fn binding(&mut self, name: &Name, value: &Expr, names: &Names, after: Names, file: File) -> Names {
        let outputs = match file {
            File::Script { outputs } => {
                Some(std::mem::replace(&mut self.session.planner.pending_outputs, outputs.into()))
            }
            File::Library { .. } => None,
        };
        // A script may not need all the files that its library names. Those that it needs are checked where it does.
        self.findings.catalog.set_hides_failures(outputs.is_none());
        let (failures, has_doubts) = (self.findings.failures, self.findings.doubts.affect(value, names));
        let mut names_after = after;
        if has_doubts || !self.binds_as_written(name, value, &names_after) {
            let rows = self.examine(value, Position::Alone, names);
            if has_doubts || self.findings.failures > failures {
                names_after = self.with_let(name, rows, names);
            }
        }
        self.findings.catalog.set_hides_failures(false);
        if let Some(outputs) = outputs {
            self.session.planner.pending_outputs = outputs;
        }
        names_after
    }

    /// Whether the latest definition, a `let`, can be bound. If it has a mistake, this reports the first.
    fn binds_as_written(&mut self, name: &Name, value: &Expr, names: &Names) -> bool {
        let rows = Expr { kind: ExprKind::Name(name.clone()), span: name.span };
        let outcome = match names.means_rows(&rows) {
            _ if self.findings.is_cut_short => Ok(false),
            true => self.plan_without_effects(rows, names).map(|plan| plan.is_some()),
            false => self.session.planner.check_unused(names).map(|()| true),
        };
        outcome.unwrap_or_else(|error| {
            self.report(error.at(value.span));
            false
        })
    }

    fn parameter(
        &mut self,
        statement: &Statement,
        name: &Name,
        default: Option<&Expr>,
        names: &Names,
        file: File,
    ) -> Names {
        let default = default.map(|default| names.join_prefixes(default, &[]));
        if !default.as_ref().is_some_and(|default| self.findings.doubts.affect(default, names)) {
            match self.session.define_with_prefix(statement, names, file.prefix()) {
                Ok(after) => return after,
                Err(error) if self.session.check_for_clash(&statement.kind, names).is_err() => {
                    self.findings.add(Code::Library, error);
                }
                Err(error) if default.is_some() => self.report(error.at(statement.span)),
                // An editor has no `-p`.
                Err(_) if self.findings.is_editor => {}
                Err(error) => {
                    let help = format!(
                        "the stages that use it are not checked; {}",
                        error.help.clone().unwrap_or_default()
                    );
                    self.findings.add(Code::NoValue, error.with_help(help));
                }
            }
        }
        if let Some(default) = &default {
            self.examine(default, Position::Alone, names);
        }
        self.findings.doubts.set(name, Some(Doubt::Unknown));
        self.define(
            StatementKind::Param { name: name.clone(), default: Some(null(name.span)) },
            name.span,
            names,
        )
    }

    /// Checks the body of a `fn` as far as that is possible without arguments.
    fn function(&mut self, name: &Name, function: Function) {
        let Function { parameters, body, names } = &function;
        // As a lambda, the body has its parameters as local names.
        let kind = ExprKind::Lambda { parameters: parameters.clone(), body: Box::new(body.clone()) };
        let mut lambda = Expr { kind, span: body.span };
        if !self.findings.doubts.cut_out(&mut lambda, names) || has_hole(&mut lambda) {
            self.findings.doubts.set(name, Some(Doubt::Unknown));
        }
        let inner = self.with_unknown(parameters, names);
        let failures = self.findings.failures;
        // A file is needed only if the `fn` is called, and is checked there.
        self.findings.catalog.set_hides_failures(true);
        self.examine(body, Position::Body, &inner);
        self.findings.catalog.set_hides_failures(false);
        // If the first parameter is misspelt, each use as a stage would fail for that reason too.
        let is_unused = |parameter: &Name| !mentions(&mut lambda, |name| name == parameter.text);
        if self.findings.failures > failures && parameters.first().is_some_and(is_unused) {
            self.findings.doubts.set(name, Some(Doubt::Unknown));
        }
        self.findings.functions.insert(name.span, Arc::new(function));
    }

    fn use_library(&mut self, path: &str, span: Span, prefix: Option<&Name>, names: &Names) -> Names {
        if !self.findings.skipped.contains(&span) {
            match self.session.use_library(path, span, prefix, names, self.findings) {
                Ok(after) => return after,
                Err(error) => self.findings.add(Code::Library, error),
            }
        }
        self.findings.doubts.add_missing_library(prefix);
        // With its prefix defined, `c.tidy` is still read as one name.
        names.import(&Names::default(), prefix, span, &|_| false).unwrap_or_else(|_| names.clone())
    }
}

impl<'a> File<'a> {
    fn prefix(self) -> Option<&'a Name> {
        match self {
            Self::Script { .. } => None,
            Self::Library { prefix } => prefix,
        }
    }
}

impl Findings {
    pub(super) fn parse(&mut self, source: &str, start: usize) -> Vec<Statement> {
        let parsed = parse_all(source, start);
        for found in parsed.errors {
            let error = found.cause.unwrap_or(found.error).at(Span::new(start, start));
            self.add(Code::Syntax, error.with_kind(Kind::Failure));
        }
        self.skipped.extend(parsed.skipped);
        self.is_cut_short |= parsed.is_cut_short;
        parsed.statements
    }
}

impl LibraryBinder for Findings {
    fn parse_definitions(&mut self, source: &str, start: usize) -> Result<Vec<Statement>> {
        let (definitions, others): (Vec<_>, Vec<_>) =
            self.parse(source, start).into_iter().partition(is_definition);
        for other in others {
            // A definition with a syntax error may not look like one.
            if !self.skipped.iter().any(|skipped| skipped.start == other.span.start) {
                self.add(Code::Library, not_a_definition(&other));
            }
        }
        Ok(definitions)
    }

    fn define(
        &mut self,
        session: &mut Session,
        statement: &Statement,
        names: &Names,
        prefix: Option<&Name>,
    ) -> Result<Names> {
        Ok(Checker { session, findings: self }.statement(statement, names, File::Library { prefix }))
    }
}

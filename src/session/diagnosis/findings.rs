//! What a check has found so far. It is shared by the script and its libraries.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::catalog::RememberingCatalog;
use super::doubts::{Doubts, suggestion};
use super::{Checker, Code, Diagnostic, Severity};
use crate::error::{Error, Kind, Span};
use crate::plan::Names;
use crate::syntax::MAX_ERRORS;
use crate::syntax::tree::{Expr, Name, Statement, StatementKind};

/// The most text that all probes of a check may bind. After that, it finds only the first mistake of a statement.
const MAX_PROBED_BYTES: usize = 4 << 20;

pub struct Findings {
    pub catalog: Arc<RememberingCatalog>,
    pub is_editor: bool,
    pub doubts: Doubts,
    /// Each `fn`, by the span of its name.
    pub functions: HashMap<Span, Arc<Function>>,
    /// Those whose bodies have been searched with the rows of the current statement.
    pub examined_stages: HashSet<Span>,
    /// The text that the parser has skipped.
    pub skipped: Vec<Span>,
    /// The size of all probes so far, in bytes of the script.
    pub probed_bytes: usize,
    /// The number of errors so far, with those that were not reported because they repeat another.
    pub failures: usize,
    /// Whether a part of the script has not been checked, because there are too many mistakes.
    pub is_cut_short: bool,
    /// The messages about missing names in the current statement. Each is given only once.
    pub missing_names: HashSet<String>,
    /// The same for the whole script, for names that are close to a definition.
    misspelt_names: HashSet<String>,
    /// For the name of each `let`, the messages that have been given at its uses.
    pub errors_about_lets: HashMap<String, HashSet<String>>,
    diagnostics: Vec<Diagnostic>,
    /// The position in `diagnostics` for each start, end and severity.
    places: HashMap<(usize, usize, Severity), usize>,
    /// The number of diagnostics of each severity, with those that are left out.
    counts: HashMap<Severity, usize>,
}

pub struct Function {
    pub parameters: Vec<Name>,
    pub body: Expr,
    /// The definitions before it.
    pub names: Names,
}

impl Findings {
    pub fn new(catalog: Arc<RememberingCatalog>, is_editor: bool) -> Self {
        Self {
            catalog,
            is_editor,
            doubts: Doubts::default(),
            functions: HashMap::new(),
            examined_stages: HashSet::new(),
            skipped: Vec::new(),
            probed_bytes: 0,
            failures: 0,
            is_cut_short: false,
            missing_names: HashSet::new(),
            errors_about_lets: HashMap::new(),
            misspelt_names: HashSet::new(),
            diagnostics: Vec::new(),
            places: HashMap::new(),
            counts: HashMap::new(),
        }
    }

    /// Adds a diagnostic, unless its place has one. So a mistake in a `fn` is reported once for all its calls.
    pub fn add(&mut self, code: Code, error: Error) {
        let span = error.span.unwrap_or_default();
        let key = (span.start, span.end, code.severity());
        if let Some(&position) = self.places.get(&key) {
            // The same error is more useful with the call that has led to it.
            let known = &mut self.diagnostics[position].error;
            if known.span.is_some_and(|known| known.call == 0) && span.call != 0 {
                *known = error;
            }
            return;
        }
        let count = self.counts.entry(code.severity()).or_default();
        *count += 1;
        if *count > MAX_ERRORS {
            self.is_cut_short |= code.severity() == Severity::Error;
            return;
        }
        self.places.insert(key, self.diagnostics.len());
        self.diagnostics.push(Diagnostic { code, error });
    }

    /// Gives better help where a script uses a name before the statement that defines it.
    pub fn mention_later_definitions<'s>(
        &mut self,
        statements: impl Iterator<Item = &'s Statement>,
        source: &str,
    ) {
        let mut definitions = HashMap::new();
        for statement in statements {
            let (name, codes) = match &statement.kind {
                StatementKind::Let { name, .. } | StatementKind::Param { name, .. } => {
                    (name, [Code::UnknownName, Code::UnknownField])
                }
                StatementKind::Function { name, .. } => (name, [Code::UnknownFunction, Code::UnknownStage]),
                _ => continue,
            };
            definitions.extend(codes.map(|code| ((name.text.as_str(), code), statement.span)));
        }
        for Diagnostic { code, error } in &mut self.diagnostics {
            let place = error.span.unwrap_or_default();
            let name = source.get(place.start..place.end).unwrap_or_default();
            let is_later =
                definitions.get(&(name, *code)).is_some_and(|definition| place.end <= definition.start);
            if is_later && !(*code == Code::UnknownField && suggestion(error).is_some()) {
                let advice = format!("`{name}` is defined later; move its definition above this line");
                // The first line is a guess, and the others list the fields.
                let facts = error.help.iter().flat_map(|help| help.lines().skip(1));
                *error = error.clone().with_help(facts.fold(advice, |help, line| help + "\n" + line));
            }
        }
    }

    pub fn is_out_of_probes(&self) -> bool {
        self.is_cut_short || self.probed_bytes > MAX_PROBED_BYTES
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// If `each` is misspelt in `rename lower(each(/./))`, the binder also refuses the form of the whole item.
    fn remove_results_of_misspelt_each(&mut self) {
        let is_each = |found: &&Diagnostic| {
            found.code == Code::UnknownFunction
                && suggestion(&found.error).is_some_and(|name| name.contains("`each`"))
        };
        let calls: Vec<_> =
            self.diagnostics.iter().filter(is_each).filter_map(|found| found.error.span).collect();
        let has_call = |place: Span| calls.iter().any(|&call| place.covers(call));
        self.diagnostics
            .retain(|found| !(found.code == Code::Invalid && found.error.span.is_some_and(has_call)));
    }

    pub fn into_diagnostics(mut self) -> Vec<Diagnostic> {
        self.remove_results_of_misspelt_each();
        self.diagnostics
            .sort_by_key(|found| (found.error.span.map(|span| span.start), found.code.severity()));
        let is_error = |found: &&Diagnostic| found.code.severity() == Severity::Error;
        if self.is_out_of_probes()
            && let Some(last) = self.diagnostics.iter().rfind(is_error)
        {
            let error = Error::new("there are too many mistakes, so some are not shown")
                .at(last.error.span.unwrap_or_default())
                .with_help("fix the mistakes that are shown, and check again");
            self.diagnostics.push(Diagnostic { code: Code::TooManyErrors, error });
        }
        self.diagnostics
    }
}

impl Checker<'_> {
    pub(super) fn code_of(&self, error: &Error) -> Code {
        if self.findings.catalog.has_given(error) { Code::Input } else { Code::of(error) }
    }

    /// Reports an error of the binder, unless a mistake in an earlier statement can have caused it.
    pub(super) fn report(&mut self, error: Error) {
        if error.kind == Kind::Cancelled {
            return;
        }
        self.findings.failures += 1;
        let code = self.code_of(&error);
        let is_result = match code {
            Code::Input => self.is_path_in_skipped_store(&error),
            // If several statements have the same wrong name, it is the definition that is misspelt.
            Code::UnknownName if suggestion(&error).is_some() && !self.findings.doubts.lacks_library => {
                !self.findings.misspelt_names.insert(error.message.clone())
            }
            _ if code.is_missing_definition() => {
                self.findings.doubts.may_be_from_library(code, &error)
                    || !self.findings.missing_names.insert(error.message.clone())
            }
            _ => self.repeats_error_about_let(&error),
        };
        if !is_result {
            self.findings.add(code, error);
        }
    }

    /// After `let rows = "a.csv"`, each use of `rows` has the same error, but there is only one mistake.
    fn repeats_error_about_let(&mut self, error: &Error) -> bool {
        let name = self.text(error.span.unwrap_or_default()).to_owned();
        self.findings
            .errors_about_lets
            .get_mut(&name)
            .is_some_and(|known| !known.insert(error.message.clone()))
    }

    /// Whether an earlier `store` of a missing file may have been lost to a syntax error.
    fn is_path_in_skipped_store(&self, error: &Error) -> bool {
        let Some(span) = error.span else { return false };
        let path = self.text(span).trim_matches(['"', '\'']);
        let earlier = self.findings.skipped.iter().filter(|skipped| skipped.end <= span.start);
        let folder = path.split('/').next().unwrap_or(path);
        let stores = |text: &str| text.contains(if text.contains("store") { folder } else { path });
        earlier.map(|&skipped| self.text(skipped)).any(|text| !text.contains("load") && stores(text))
    }

    pub(super) fn text(&self, span: Span) -> &str {
        self.session.source().get(span.start..span.end).unwrap_or_default()
    }
}

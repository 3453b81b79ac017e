//! Finds the definition of each name in a script, by the binder's rules of scope.
//!
//! The binder sees the body of a `fn` only in a call, and stops at a mistake. This sees every name, and needs no data.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::context::Context;
use super::document::Document;
use super::occurrences::{self, Given, Occurrence};
use super::workspace::Workspace;
use crate::error::Span;
use crate::session::MAX_LIBRARIES;
use crate::syntax::tree::{Name, Statement, StatementKind};

/// Something that a script defines.
#[derive(Clone)]
pub struct Symbol {
    pub document: Arc<Document>,
    pub name: Name,
    pub kind: SymbolKind,
    /// The statement that has the definition.
    pub statement: Span,
    /// The parameters of a `fn`.
    pub parameters: Arc<[Name]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Let,
    Param,
    Function,
    Prefix,
    /// A parameter of a `fn`.
    Parameter,
    LocalLet,
    /// A name that a lambda, a `for` or a `repeat` gives.
    Variable,
}

/// The file of a symbol, and the position of its name there.
pub type SymbolId = (PathBuf, usize);

impl Symbol {
    pub fn new(document: &Arc<Document>, name: &Name, kind: SymbolKind, statement: Span) -> Self {
        Self { document: document.clone(), name: name.clone(), kind, statement, parameters: Arc::default() }
    }

    pub fn id(&self) -> SymbolId {
        (self.document.path.clone(), self.name.span.start)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name.span == other.name.span && self.document.path == other.document.path
    }

    pub fn is_function(&self) -> bool {
        self.kind == SymbolKind::Function
    }

    /// Whether the files that use its library can see it.
    pub fn is_exported(&self) -> bool {
        matches!(self.kind, SymbolKind::Let | SymbolKind::Param | SymbolKind::Function)
    }
}

/// The names of one file.
pub struct FileSymbols {
    pub document: Arc<Document>,
    /// Every name that means a symbol, also where it is defined.
    pub occurrences: Vec<Occurrence>,
    /// The path of each `use`, with the file that it leads to.
    pub libraries: Vec<(Span, PathBuf)>,
    /// What this file gives to parameters and local `let`s, apart from the names of fields.
    pub given: Vec<(SymbolId, Given)>,
    /// The names that can only be fields.
    pub fields: Vec<String>,
    /// The meanings of each name, each with the position from which it holds. Functions have their own names.
    scope: HashMap<(String, bool), Vec<(usize, Symbol)>>,
}

impl FileSymbols {
    /// What a name means in the statement that starts at `position`. A prefix is part of the name.
    pub fn find(&self, name: &str, is_function: bool, position: usize) -> Option<&Symbol> {
        let meanings = self.scope.get(&(name.to_owned(), is_function))?;
        meanings.iter().rfind(|(from, _)| *from <= position).map(|(_, symbol)| symbol)
    }

    /// Whether a definition or a library gives a meaning to this name anywhere in the file.
    pub fn defines(&self, name: &str, is_function: bool) -> bool {
        self.find(name, is_function, usize::MAX).is_some()
    }

    /// The names under which the file knows a symbol. Each has its prefix, if there is one.
    pub fn names_of<'a>(&'a self, symbol: &'a Symbol) -> impl Iterator<Item = &'a str> {
        let has_symbol = |meanings: &[(usize, Symbol)]| meanings.iter().any(|(_, other)| other.is(symbol));
        self.scope
            .iter()
            .filter(move |(_, meanings)| has_symbol(meanings))
            .map(|((name, _), _)| name.as_str())
    }

    /// The name at a position, and what it means.
    pub fn symbol_at(&self, position: usize) -> Option<(Span, Symbol)> {
        let word = self.document.token_at(position).filter(|token| token.is_word())?;
        if self.document.skipped().iter().any(|span| (span.start..span.end).contains(&word.start)) {
            return Some((word.span(), self.guess(&Context::new(&self.document, word.start))?));
        }
        let found = self.occurrences.iter().find(|occurrence| occurrence.span.start == word.start)?;
        Some((found.span, found.symbol.clone()))
    }

    /// What the word at a place most likely means, in a part that does not parse.
    fn guess(&self, context: &Context) -> Option<Symbol> {
        let (index, start) = (context.cursor, context.statement.start);
        let name = context.tokens.get(index)?.as_name().text;
        let is_called =
            context.text_at(index + 1) == "(" || context.is_stage_name(context.start_of_members(index));
        if context.text_at(index.wrapping_sub(1)) == "." {
            let prefix = context.tokens.get(index.wrapping_sub(2))?.as_name().text;
            let method = || self.find(&name, true, start).filter(|_| is_called);
            return self.find(&format!("{prefix}.{name}"), is_called, start).or_else(method).cloned();
        }
        if let Some(local) = context.local_names().iter().rfind(|local| local.as_name().text == name) {
            let statement = Span::new(start, context.statement.end);
            return Some(Symbol::new(&self.document, &local.as_name(), SymbolKind::Variable, statement));
        }
        self.find(&name, is_called && context.text_at(index + 1) != ".", start).cloned()
    }

    fn define(&mut self, symbol: Symbol) {
        self.occurrences.push(Occurrence::new(symbol.name.span, symbol.clone()));
        self.add_to_scope(symbol.name.text.clone(), symbol.statement.end, symbol);
    }

    fn add_to_scope(&mut self, name: String, from: usize, symbol: Symbol) {
        self.scope.entry((name, symbol.is_function())).or_default().push((from, symbol));
    }

    /// What `use` takes from this file: the last meaning of each name, if the file itself defines that.
    fn exports(&self) -> impl Iterator<Item = &Symbol> {
        let latest = self.scope.values().filter_map(|meanings| meanings.last()).map(|(_, symbol)| symbol);
        latest.filter(|symbol| symbol.is_exported() && symbol.document.path == self.document.path)
    }
}

/// Finds the symbols of files, and of each file only once.
pub struct Resolver<'a> {
    workspace: &'a Workspace,
    /// A file is `None` if it cannot be read, and while it is being resolved. That ends a cycle of libraries.
    files: HashMap<PathBuf, Option<Arc<FileSymbols>>>,
    /// The number of files that are being resolved.
    depth: usize,
    /// The parameters and local `let`s that are called, so that they stand for functions.
    called: HashSet<SymbolId>,
}

impl<'a> Resolver<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: HashMap::new(), depth: 0, called: HashSet::new() }
    }

    /// `path` must be a real path.
    pub fn file(&mut self, path: &Path) -> Option<Arc<FileSymbols>> {
        if self.files.contains_key(path) || self.depth > MAX_LIBRARIES {
            return self.files.get(path)?.clone();
        }
        self.files.insert(path.into(), None);
        let document = self.workspace.document(path)?;
        let (occurrences, libraries, given, fields, scope) = Default::default();
        let mut file =
            FileSymbols { document: document.clone(), occurrences, libraries, given, fields, scope };
        self.depth += 1;
        document.statements().iter().for_each(|statement| self.add_statement(&mut file, statement));
        self.depth -= 1;
        let file = Arc::new(file);
        self.files.insert(path.into(), Some(file.clone()));
        Some(file)
    }

    /// A file and all the libraries that it leads to.
    pub fn with_libraries(&mut self, path: &Path) -> Vec<Arc<FileSymbols>> {
        let mut files = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = vec![path.to_owned()];
        while let Some(path) = waiting.pop() {
            if let Some(file) = self.file(&path).filter(|_| seen.insert(path)) {
                waiting.extend(file.libraries.iter().map(|(_, library)| library.clone()));
                files.push(file);
            }
        }
        files
    }

    fn add_statement(&mut self, file: &mut FileSymbols, statement: &Statement) {
        let document = file.document.clone();
        let symbol = |name, kind| Symbol::new(&document, name, kind, statement.span);
        let (defined, parameters, expr) = match &statement.kind {
            StatementKind::Evaluate(expr) => (None, &[][..], Some(expr)),
            StatementKind::Let { name, value } => (Some(symbol(name, SymbolKind::Let)), &[][..], Some(value)),
            StatementKind::Param { name, default } => {
                (Some(symbol(name, SymbolKind::Param)), &[][..], default.as_ref())
            }
            StatementKind::Function { name, parameters, body } => {
                let function =
                    Symbol { parameters: parameters[..].into(), ..symbol(name, SymbolKind::Function) };
                (Some(function), &parameters[..], Some(body))
            }
            StatementKind::Use { path, span, prefix } => {
                self.import(file, path, *span, prefix.as_ref());
                (prefix.as_ref().map(|prefix| symbol(prefix, SymbolKind::Prefix)), &[][..], None)
            }
        };
        if let Some(expr) = expr {
            let found = occurrences::find(file, statement.span, parameters, expr, &mut self.called);
            file.occurrences.extend(found.occurrences);
            file.given.extend(found.given);
            file.fields.extend(found.fields);
        }
        // The same prefix may be given to the same library twice, and is still one name.
        match defined {
            Some(prefix)
                if prefix.kind == SymbolKind::Prefix
                    && let Some(first) = file
                        .find(&prefix.name.text, false, statement.span.start)
                        .filter(|first| first.kind == prefix.kind) =>
            {
                file.occurrences.push(Occurrence::new(prefix.name.span, first.clone()));
            }
            Some(symbol) => file.define(symbol),
            None => {}
        }
    }

    fn import(&mut self, file: &mut FileSymbols, written: &str, span: Span, prefix: Option<&Name>) {
        let path = self.workspace.real_path(&file.document.path.with_file_name("").join(written));
        let Some(library) = self.file(&path) else { return };
        file.libraries.push((span, path));
        let prefix = prefix.map_or(String::new(), |prefix| format!("{}.", prefix.text));
        for symbol in library.exports() {
            file.add_to_scope(format!("{prefix}{}", symbol.name.text), span.end, symbol.clone());
        }
    }
}

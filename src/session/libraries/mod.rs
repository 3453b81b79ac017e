//! The statement `use`, which reads the definitions of another file.
//!
//! A library is parsed once for each script, however many files use it. Its statements are bound like those of
//! a script, but they start with no names.

mod clashes;
mod files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;

pub(super) use self::files::LibraryFile;
use self::files::LibraryPath;
use super::Session;
use crate::error::{Error, Kind, Result, Span};
use crate::plan::Names;
use crate::storage::paths::resolve;
use crate::syntax::parse;
use crate::syntax::tree::{Name, Statement, StatementKind};

/// The most libraries that a script may use, directly or through other libraries.
pub const MAX_LIBRARIES: usize = 100;

/// The most statements in those libraries together. A library counts once for each `use` of it.
pub const MAX_LIBRARY_STATEMENTS: usize = 20_000;

/// What a session knows of libraries.
#[derive(Default)]
pub(super) struct Libraries {
    /// The texts that stand in for files, by their real paths.
    given_texts: HashMap<PathBuf, String>,
    /// What each path gave when it was first read. It is `None` if the reading failed.
    first_reads: HashMap<LibraryPath, Option<LibraryFile>>,
    of_script: ScriptLibraries,
}

/// The libraries of the latest script.
#[derive(Default)]
struct ScriptLibraries {
    /// The statements of each library, by its real path.
    parsed: HashMap<PathBuf, Arc<[Statement]>>,
    /// The names of each library, for each choice of values for its own `param`s.
    bound: HashMap<(PathBuf, Vec<Option<String>>), Names>,
    /// The real path and the name of each file that waits for a `use` to end. The script is first.
    waiting: Vec<(Option<PathBuf>, String)>,
    file_count: usize,
    statement_count: usize,
}

impl Libraries {
    /// Makes the next `use` of each library read its file again.
    pub fn start_script(&mut self) {
        self.of_script = ScriptLibraries::default();
    }
}

/// Decides what happens at a mistake in a library. A run stops there, and `mrflow check` goes on.
pub(super) trait LibraryBinder {
    /// The statements of the library at `source[start..]`.
    fn parse_definitions(&mut self, source: &str, start: usize) -> Result<Vec<Statement>>;

    /// The names after one of them.
    fn define(
        &mut self,
        session: &mut Session,
        statement: &Statement,
        names: &Names,
        prefix: Option<&Name>,
    ) -> Result<Names>;
}

pub(super) struct StopAtMistake;

impl LibraryBinder for StopAtMistake {
    fn parse_definitions(&mut self, source: &str, start: usize) -> Result<Vec<Statement>> {
        // No further line will come, so a REPL must not wait for one.
        let statements = parse(source, start).map_err(|error| error.with_kind(Kind::Failure))?;
        match statements.iter().find(|statement| !is_definition(statement)) {
            Some(statement) => Err(not_a_definition(statement)),
            None => Ok(statements),
        }
    }

    fn define(
        &mut self,
        session: &mut Session,
        statement: &Statement,
        names: &Names,
        prefix: Option<&Name>,
    ) -> Result<Names> {
        session.define_with_prefix(statement, names, prefix)
    }
}

impl Session {
    /// Makes `use` take this text in place of the file at `path`, which need not exist. An editor gives its
    /// unsaved files in this way. The sandbox does not apply to such a text.
    pub fn set_library_text(&mut self, path: &Path, text: &str) {
        let path = resolve(self.host().files.tree(), path).unwrap_or_else(|_| path.into());
        self.libraries.given_texts.insert(path, text.into());
    }

    /// Whether some `use` of this session would now read another text than it did.
    pub fn have_libraries_changed(&self) -> bool {
        self.libraries.first_reads.iter().any(|(path, first)| self.read_library(path).ok() != *first)
    }

    /// Forgets which libraries were read, before all `use` statements are defined again.
    pub fn forget_libraries(&mut self) {
        self.libraries.first_reads.clear();
        self.libraries.start_script();
    }

    /// Gives `names` with the definitions of the library at `path`. `span` is that of the path.
    pub(super) fn use_library(
        &mut self,
        path: &str,
        span: Span,
        prefix: Option<&Name>,
        names: &Names,
        binder: &mut dyn LibraryBinder,
    ) -> Result<Names> {
        let user = self.sources.locate(span).ok_or_else(|| Error::internal("a `use` is in no script"))?;
        let path = self.find_library(path, user.name, user.path).map_err(|error| error.at(span))?;
        let real_user = user.path.and_then(|path| self.real_script_path(path));
        self.libraries.of_script.waiting.push((real_user, user.name.into()));
        let loaded = self.load_library(&path, span, prefix, names, binder);
        self.libraries.of_script.waiting.pop();
        let (real_path, library) = loaded.map_err(|error| error.at(span))?;
        self.import(names, &library, &real_path, prefix, span)
    }

    /// Gives the real path of a library, and the names at its end.
    fn load_library(
        &mut self,
        path: &LibraryPath,
        used_at: Span,
        prefix: Option<&Name>,
        names_of_user: &Names,
        binder: &mut dyn LibraryBinder,
    ) -> Result<(PathBuf, Names)> {
        let file = self.read_library(path);
        self.libraries.first_reads.entry(path.clone()).or_insert_with(|| file.clone().ok());
        let file = file?;
        self.check_for_cycle(&file)?;
        let statements = self.parse_library(&file, used_at, binder)?;
        self.libraries.of_script.statement_count += statements.len();
        if self.libraries.of_script.statement_count > MAX_LIBRARY_STATEMENTS {
            return Err(too_many_statements());
        }

        let given: Vec<_> = statements.iter().map(|statement| self.given_value(statement, prefix)).collect();
        let key = (file.path.clone(), given);
        if let Some(names) = self.libraries.of_script.bound.get(&key) {
            return Ok((file.path, names.clone()));
        }
        let mut names = names_of_user.for_library();
        for statement in statements.iter() {
            names = binder.define(self, statement, &names, prefix)?;
        }
        self.libraries.of_script.bound.insert(key, names.clone());
        Ok((file.path, names))
    }

    fn check_for_cycle(&self, file: &LibraryFile) -> Result<()> {
        let waiting = &self.libraries.of_script.waiting;
        let Some(start) = waiting.iter().position(|(path, _)| path.as_ref() == Some(&file.path)) else {
            return Ok(());
        };
        let chain: Vec<_> = waiting[start..].iter().map(|(_, name)| name.as_str()).collect();
        if let [only] = chain[..] {
            return Err(Error::new(format!("{only} uses itself")).with_help("remove this `use`"));
        }
        let used = chain[1..].join(", which uses ");
        Err(Error::new(format!("these files form a cycle: {0} uses {used}, which uses {0}", chain[0]))
            .with_help("move the definitions that they share into a library that uses none of them"))
    }

    fn parse_library(
        &mut self,
        file: &LibraryFile,
        used_at: Span,
        binder: &mut dyn LibraryBinder,
    ) -> Result<Arc<[Statement]>> {
        let libraries = &mut self.libraries.of_script;
        if let Some(statements) = libraries.parsed.get(&file.path) {
            return Ok(statements.clone());
        }
        libraries.file_count += 1;
        if libraries.file_count > MAX_LIBRARIES {
            return Err(too_many_libraries());
        }
        let start = self.sources.add_library(&file.name, &file.path, &file.text, used_at);
        let statements = binder.parse_definitions(self.sources.text(), start)?;
        Ok(libraries.parsed.entry(file.path.clone()).or_insert(statements.into()).clone())
    }
}

/// Whether a library may hold this statement.
pub(super) fn is_definition(statement: &Statement) -> bool {
    !matches!(statement.kind, StatementKind::Evaluate(_))
}

pub(super) fn not_a_definition(statement: &Statement) -> Error {
    Error::new("a library may hold only `fn`, `let`, `param` and `use`")
        .at(statement.span)
        .with_help("give this a name with `let` or `fn`, or move it into a script")
}

pub(super) fn too_many_libraries() -> Error {
    Error::new(format!("a script may use at most {MAX_LIBRARIES} libraries"))
        .with_help("the libraries of its libraries count too; join small libraries into one file")
}

pub(super) fn too_many_statements() -> Error {
    Error::new(format!("the libraries of a script may have at most {MAX_LIBRARY_STATEMENTS} statements"))
        .with_help("a library counts once for each `use` of it; remove the definitions that no script needs")
}

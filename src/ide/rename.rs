//! Renames a symbol in every file that uses it, and refuses if that would change what a script means.
//!
//! The edits are tried on a copy of the workspace. Afterwards every name must have the definition that it had before,
//! and every statement must have the same plan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use super::document::Document;
use super::guessed_input::guessed_inputs;
use super::hints::stage_names;
use super::navigation::FileSpan;
use super::occurrences::{Given, Naming};
use super::symbols::{FileSymbols, Resolver, Symbol, SymbolKind};
use super::tokens::{JOIN_KINDS, Token, without_backquotes};
use super::workspace::Workspace;
use crate::error::{Error, Result, Span};
use crate::formats::Input;
use crate::plan::{Plan, is_built_in};
use crate::syntax::name_as_written;

/// The changes to one file, in the order of its text.
pub struct FileEdits {
    pub document: Arc<Document>,
    /// Each span is replaced by its text.
    pub edits: Vec<(Span, String)>,
}

impl FileEdits {
    /// The text after the changes.
    pub fn apply(&self) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for (span, replacement) in &self.edits {
            text.extend([&self.document.text[copied..span.start], replacement]);
            copied = span.end;
        }
        text + &self.document.text[copied..]
    }
}

impl Workspace {
    /// The name that a rename at this position would change.
    pub fn name_to_rename(&self, path: &Path, position: usize) -> Result<FileSpan> {
        let mut resolver = Resolver::new(self);
        let (file, span, _) = symbol_to_rename(&mut resolver, path, position)?;
        Ok(FileSpan { document: file.document.clone(), span })
    }

    /// The edits that give a new name to the symbol at a position. `written` may be in backquotes.
    pub fn rename(&self, path: &Path, position: usize, written: &str) -> Result<Vec<FileEdits>> {
        let new_name = without_backquotes(written.trim());
        if new_name.is_empty() || new_name.contains(char::is_control) {
            return Err(Error::new("a name must have at least one character, and must be on one line"));
        }
        let mut resolver = Resolver::new(self);
        let (_, _, symbol) = symbol_to_rename(&mut resolver, path, position)?;
        if new_name == symbol.name.text {
            return Ok(Vec::new());
        }
        let files = self.files_that_see(&mut resolver, &symbol)?;
        let rename = Rename { symbol, new_name, files };
        rename.check_name()?;
        let edits = rename.files.iter().map(|file| rename.edits_in(file)).collect::<Result<Vec<_>>>()?;

        let mut renamed = self.clone();
        for file in edits.iter().filter(|file| !file.edits.is_empty()) {
            renamed.open(&file.document.path, file.apply());
        }
        rename.check_meanings(&renamed, &edits)?;
        for file in &rename.files {
            let all: Vec<_> = (0..file.document.statements().len()).collect();
            let without_plan = rename.check_plans(file, &all, self, &renamed, None)?;
            if !without_plan.is_empty() {
                for guess in rename.guess_inputs(&mut resolver, file)? {
                    rename.check_plans(file, &without_plan, self, &renamed, Some(&guess))?;
                }
            }
        }
        Ok(edits.into_iter().filter(|file| !file.edits.is_empty()).collect())
    }
}

fn symbol_to_rename(
    resolver: &mut Resolver,
    path: &Path,
    position: usize,
) -> Result<(Arc<FileSymbols>, Span, Symbol)> {
    let found = resolver.file(path).and_then(|file| Some((file.symbol_at(position)?, file)));
    match found {
        Some(((span, symbol), file)) if symbol.name.is_spelled() => Ok((file, span, symbol)),
        _ => Err(Error::new("only a name that a script defines can be renamed, such as a `let` or a `fn`")
            .with_help("to rename a field, use the stage `rename`")),
    }
}

struct Rename {
    symbol: Symbol,
    new_name: String,
    /// The file of the symbol, and all files that could use it.
    files: Vec<Arc<FileSymbols>>,
}

impl Rename {
    fn is_global(&self) -> bool {
        self.symbol.is_exported() || self.symbol.kind == SymbolKind::Prefix
    }

    /// Refuses a name that is taken, even if nothing would change today.
    fn check_name(&self) -> Result<()> {
        let Self { symbol, new_name, .. } = self;
        let is_stage = || stage_names(true).chain(JOIN_KINDS).any(|stage| stage == new_name);
        if symbol.is_function() && (is_built_in(new_name) || is_stage()) {
            return Err(refusal(format!("`{new_name}` is a built-in function or stage")));
        }
        for file in &self.files {
            for old in file.names_of(symbol) {
                let prefix = old.strip_suffix(&symbol.name.text).unwrap_or_default();
                if file.defines(&format!("{prefix}{new_name}"), symbol.is_function()) {
                    return Err(refusal(format!(
                        "`{new_name}` is already defined in {}",
                        file.document.name()
                    )));
                }
            }
            self.check_skipped_text(&file.document)?;
        }
        let is_its_neighbor = |other: &Symbol| {
            other.kind == SymbolKind::Parameter
                && other.statement == symbol.statement
                && other.name.text == *new_name
        };
        let own_file = self.files.iter().take(1).flat_map(|file| &file.occurrences);
        if symbol.kind == SymbolKind::Parameter && own_file.map(|found| &found.symbol).any(is_its_neighbor) {
            return Err(refusal(format!("the function already has a parameter `{new_name}`")));
        }
        Ok(())
    }

    /// Nobody can tell what a name means in a part that does not parse.
    fn check_skipped_text(&self, document: &Document) -> Result<()> {
        let Self { symbol, new_name, .. } = self;
        let is_in_scope = |span: &&Span| {
            self.is_global() || document.path == symbol.document.path && symbol.statement.covers(**span)
        };
        let skipped = document.skipped().iter().filter(is_in_scope);
        let words = skipped.flat_map(|span| document.tokens_in(span.start..span.end)).filter(Token::is_word);
        match words
            .map(|word| word.as_name())
            .find(|name| [&symbol.name.text, new_name].contains(&&name.text))
        {
            Some(name) => {
                let place = document.place(name.span);
                Err(Error::new(format!("`{}` is in a statement that has a mistake ({place})", name.text))
                    .with_help("correct that statement first"))
            }
            None => Ok(()),
        }
    }

    /// Whether the symbol is a parameter that stands for a field in every call. A field that is made from a local
    /// `let` always gets the name of that `let`.
    fn is_always_field(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut waiting = vec![self.symbol.id()];
        while let Some(id) = waiting.pop() {
            let all_given = self.files.iter().flat_map(|file| &file.given);
            for (_, given) in all_given.filter(|(receiver, _)| *receiver == id) {
                match given {
                    Given::Value => return false,
                    Given::SameAs(other) => waiting.extend(seen.insert(other).then(|| other.clone())),
                }
            }
        }
        self.symbol.kind == SymbolKind::Parameter
    }

    fn is_argument(&self) -> bool {
        matches!(self.symbol.kind, SymbolKind::Parameter | SymbolKind::LocalLet)
    }

    fn edits_in(&self, file: &FileSymbols) -> Result<FileEdits> {
        let Self { symbol, new_name, .. } = self;
        // If a call passes a field, the field has the name of that argument. Otherwise it has that of the parameter.
        let may_name_field = !self.is_always_field();
        let mut edits = Vec::new();
        for occurrence in file.occurrences.iter().filter(|occurrence| occurrence.symbol.is(symbol)) {
            let mut replacement = name_as_written(new_name);
            match &occurrence.naming {
                Naming::None => {}
                _ if !may_name_field => {}
                // In later stages, an argument means the field that was made from it. A new name would break that.
                &Naming::Item { start, ref field } if !self.is_argument() => {
                    let field = format!("{} = ", name_as_written(field));
                    if start == occurrence.span.start {
                        replacement.insert_str(0, &field);
                    } else {
                        edits.push((Span::new(start, start), field));
                    }
                }
                Naming::Item { .. } | Naming::Field => {
                    let place = file.document.place(occurrence.span);
                    return Err(Error::new(format!(
                        "a field gets its name from `{}` ({place})",
                        symbol.name.text
                    ))
                    .with_help("give that field a name of its own first, with `name = …`"));
                }
            }
            edits.push((occurrence.span, replacement));
        }
        edits.sort();
        Ok(FileEdits { document: file.document.clone(), edits })
    }

    /// Refuses a name that would hide another name, or that another name would hide.
    fn check_meanings(&self, renamed: &Workspace, edits: &[FileEdits]) -> Result<()> {
        let mut resolver = Resolver::new(renamed);
        for (before, FileEdits { document, .. }) in self.files.iter().zip(edits) {
            let after =
                resolver.file(&document.path).ok_or_else(|| Error::internal("a renamed file is lost"))?;
            let mut expected = meanings(before, |path, end| moved(edits, path, end));
            let mut found = meanings(&after, |_, end| end);
            expected.sort();
            found.sort();
            let is_missing_in = |all: &[Meaning], one: &Meaning| all.binary_search(one).is_err();
            let lost = expected.iter().find(|one| is_missing_in(&found, one));
            if let Some((end, ..)) = lost.or_else(|| found.iter().find(|one| is_missing_in(&expected, one))) {
                let place = after.document.place(Span::new(*end, *end));
                return Err(refusal(format!("`{}` would have another meaning in {place}", self.new_name)));
            }
        }
        Ok(())
    }

    /// Only the binder knows the fields of the inputs, which may clash with the new name, and all the ways in which
    /// a field gets a name. Gives the numbers of the statements that could not be compared.
    fn check_plans(
        &self,
        file: &FileSymbols,
        statements: &[usize],
        original: &Workspace,
        renamed: &Workspace,
        guess: Option<&Input>,
    ) -> Result<Vec<usize>> {
        let path = &file.document.path;
        let mut without_plan = Vec::new();
        for ((number, before), (_, after)) in
            original.plans(path, statements, guess)?.into_iter().zip(renamed.plans(path, statements, guess)?)
        {
            if before.is_err() {
                without_plan.push(number);
            }
            let reason = match (before, after) {
                (Ok(_), Err(error)) => error.message.clone(),
                (Ok(before), Ok(after)) if self.outline(&before) != self.outline(&after) => {
                    "its fields or its values would change".into()
                }
                _ => continue,
            };
            let place = file.document.place(file.document.statements()[number].span);
            return Err(refusal(format!(
                "`{}` does not fit the statement in {place}: {reason}",
                self.new_name
            )));
        }
        Ok(without_plan)
    }

    /// An unknown input is taken to have each field that the script and its libraries mention.
    fn guess_inputs(&self, resolver: &mut Resolver, script: &FileSymbols) -> Result<[Input; 2]> {
        let files = resolver.with_libraries(&script.document.path);
        let mentioned: BTreeSet<_> = files.iter().flat_map(|file| &file.fields).collect();
        // A field with the name of a `let` would be an error. Such a name is more likely that of a later field.
        let is_let = |name: &str| name == self.new_name || files.iter().any(|file| file.defines(name, false));
        guessed_inputs(mentioned.into_iter().map(String::as_str).filter(|name| !is_let(name)))
    }

    /// The names of a plan's fields, and its text without the old and the new name.
    fn outline(&self, plan: &Plan) -> (Vec<String>, Vec<String>) {
        let text = plan.to_string();
        let names = format!("{} {}", self.symbol.name.text, self.new_name);
        let renamed: Vec<_> = words(&names).collect();
        let words = words(&text).filter(|word| !renamed.contains(word)).map(String::from);
        (plan.fields().into_iter().map(|(name, _)| name).collect(), words.collect())
    }
}

/// The end of an occurrence, and the file and the end of the name in its definition.
type Meaning = (usize, PathBuf, usize);

fn meanings(file: &FileSymbols, moved: impl Fn(&Path, usize) -> usize) -> Vec<Meaning> {
    let mut meanings = Vec::new();
    for occurrence in &file.occurrences {
        let Symbol { document, name, .. } = &occurrence.symbol;
        let end = moved(&file.document.path, occurrence.span.end);
        meanings.push((end, document.path.clone(), moved(&document.path, name.span.end)));
    }
    meanings
}

/// Where the end of a name is after the edits.
fn moved(edits: &[FileEdits], path: &Path, end: usize) -> usize {
    let edits = edits.iter().filter(|file| file.document.path == path).flat_map(|file| &file.edits);
    let earlier = edits.take_while(|(span, _)| span.start < end);
    earlier.fold(end, |end, (span, text)| end + text.len() - (span.end - span.start))
}

/// The words, numbers and signs of a text. A name in backquotes may be several words.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_word_bounds().flat_map(|word| word.split(['.', '`'])).filter(|word| !word.trim().is_empty())
}

fn refusal(message: String) -> Error {
    Error::new(message).with_help("choose another name")
}

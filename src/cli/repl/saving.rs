//! `:save`, which writes the session as a script.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::definitions::Definition;
use super::state::{Repl, no_pipeline, print_note};
use crate::cli::preview::format_count;
use crate::error::{Error, Result};
use crate::storage::paths::{normalize, shown};
use crate::syntax::tree::{Statement, StatementKind};
use crate::wording::{escape_controls, quote};

/// A statement that `:save` writes: a definition, or one that has stored or expected.
pub struct SavedStatement {
    pub text: String,
    pub definition: Option<Definition>,
}

impl Repl {
    pub(super) fn save(&mut self, name: &str, overwrite: bool) -> Result<()> {
        let cannot_write = |error: std::io::Error| match error.kind() {
            ErrorKind::AlreadyExists => Error::new(format!("{} already exists", quote(name)))
                .with_help(format!("choose another name, or write `:save {name} overwrite`")),
            _ => Error::new(format!("cannot write {}: {error}", quote(name))),
        };
        let folder = folder_of_script(Path::new(name)).map_err(cannot_write)?;
        let text_of = |saved: &SavedStatement| {
            let moved = saved
                .definition
                .as_ref()
                .and_then(|definition| self.use_from(&folder, &definition.statement));
            moved.unwrap_or_else(|| saved.text.clone())
        };
        let mut statements: Vec<_> = self.script.iter().map(text_of).collect();
        if !self.is_pipeline_in_script
            && let Some(pipeline) = self.last.shown.clone()
        {
            // The pipeline is checked again, because a name that it uses may have a new definition.
            self.check_not_broken(&pipeline.text)?;
            self.plan_preview(&pipeline)?;
            statements.push(pipeline.text);
        }
        if statements.is_empty() {
            return Err(no_pipeline());
        }
        let script = statements.join("\n") + "\n";
        let was_saved_here = fs::read_to_string(name).is_ok_and(|text| self.saved_scripts.contains(&text));
        let file =
            if overwrite || was_saved_here { fs::File::create(name) } else { fs::File::create_new(name) };
        file.and_then(|mut file| file.write_all(script.as_bytes())).map_err(cannot_write)?;
        self.saved_scripts.push(script);
        let count = format_count(statements.len(), "statement");
        print_note(&format!("saved {count}; `mrflow run {}` runs it", escape_controls(name)));
        Ok(())
    }

    /// Writes a `use` for a script in this folder. It gives `None` if the statement can stay as it is.
    fn use_from(&self, folder: &Path, statement: &Statement) -> Option<String> {
        let StatementKind::Use { path, span, .. } = &statement.kind else { return None };
        let entered_in = self.session.sources().locate(*span)?.path.unwrap_or(Path::new("input"));
        let old_folder = folder_of_script(entered_in).ok()?;
        if old_folder == folder || Path::new(path).is_absolute() {
            return None;
        }
        let library = old_folder.join(path);
        let library = library.canonicalize().unwrap_or_else(|_| normalize(&library));
        let source = self.session.source();
        let (before, after) =
            (&source[statement.span.start..span.start], &source[span.end..statement.span.end]);
        // Rust writes the same escapes as a script has.
        Some(format!("{before}{:?}{after}", shown(&relative_path(folder, &library))))
    }
}

/// The real folder in which the `use` paths of a script start. The script need not exist yet.
fn folder_of_script(script: &Path) -> std::io::Result<PathBuf> {
    script.canonicalize().as_deref().unwrap_or(script).with_file_name(".").canonicalize()
}

/// The path from a folder to a file. Both are absolute. On Windows, another drive can only be named in full.
fn relative_path(folder: &Path, file: &Path) -> PathBuf {
    let up = folder
        .ancestors()
        .enumerate()
        .find_map(|(steps, above)| Some((steps, file.strip_prefix(above).ok()?)));
    up.map_or(file.into(), |(steps, below)| {
        std::iter::repeat_n(Path::new(".."), steps).chain([below]).collect()
    })
}

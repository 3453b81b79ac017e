//! Tells libraries from scripts, by what the files hold and by which of them use which.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::answer::libraries_used_by;
use crate::session::libraries::is_definition;
use crate::session::{ScriptFile, on_large_stack};
use crate::syntax::parse;

/// What is known of some `.mr` files. Nothing is known of one that cannot be read or parsed.
#[derive(Default)]
pub struct Uses {
    running: HashSet<PathBuf>,
    only_defining: HashSet<PathBuf>,
    /// These are real paths.
    used: HashSet<PathBuf>,
}

impl Uses {
    pub fn read<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut uses = Self::default();
        // Reading a pipe could wait for ever.
        for file in files.into_iter().filter(|file| file.is_file()) {
            let Ok((script, real_path)) = ScriptFile::read(file).map(|script| (script, file.canonicalize()))
            else {
                continue;
            };
            let Some((real_path, runs)) = real_path.ok().zip(has_statement_that_runs(&script.text)) else {
                continue;
            };
            let kind = if runs { &mut uses.running } else { &mut uses.only_defining };
            kind.insert(file.clone());
            uses.used.extend(libraries_used_by(&real_path, &script.text));
        }
        uses
    }

    pub fn runs(&self, file: &Path) -> bool {
        self.running.contains(file)
    }

    pub fn has_only_definitions(&self, file: &Path) -> bool {
        self.only_defining.contains(file)
    }

    /// Whether one of the files names this one in a `use`.
    pub fn is_used(&self, file: &Path) -> bool {
        file.canonicalize().is_ok_and(|path| self.used.contains(&path))
    }
}

/// The result is `None` if the text is empty or does not parse.
fn has_statement_that_runs(text: &str) -> Option<bool> {
    let runs = on_large_stack(|| {
        let statements = parse(text, 0)?;
        Ok((!statements.is_empty()).then(|| !statements.iter().all(is_definition)))
    });
    runs.ok().flatten()
}

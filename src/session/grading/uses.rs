//! Tells libraries from scripts, by what the files hold and by which of them use which.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use crate::session::libraries::is_definition;
use crate::session::{ScriptFile, on_large_stack};
use crate::storage::paths::normalize;
use crate::syntax::parse;
use crate::syntax::tree::StatementKind;

/// What the statements of one file are.
pub struct Outline {
    /// Whether it has a statement that runs.
    runs: bool,
    /// The absolute path of each library that it names. No such path has been opened.
    pub libraries: Vec<PathBuf>,
}

impl Outline {
    /// `path` is the real path of the file. The result is `None` if the text is empty or does not parse.
    pub fn new(path: &Path, text: &str) -> Option<Self> {
        let outline = on_large_stack(|| {
            let statements = parse(text, 0)?;
            let libraries = statements.iter().filter_map(|statement| match &statement.kind {
                StatementKind::Use { path: written, .. } => {
                    Some(normalize(&path.with_file_name("").join(written)))
                }
                _ => None,
            });
            let outline =
                Self { runs: !statements.iter().all(is_definition), libraries: libraries.collect() };
            Ok((!statements.is_empty()).then_some(outline))
        });
        outline.ok().flatten()
    }
}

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
            let Some(outline) = real_path.ok().and_then(|path| Outline::new(&path, &script.text)) else {
                continue;
            };
            let kind = if outline.runs { &mut uses.running } else { &mut uses.only_defining };
            kind.insert(file.clone());
            uses.used.extend(outline.libraries);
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

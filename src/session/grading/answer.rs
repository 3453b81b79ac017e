//! A script together with the texts of its own libraries.
//!
//! An answer runs in a sandbox, and its folder lies outside, beside those of other students. So the libraries
//! that it may use are read before the run, and the session gets their texts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::read_start;
use crate::error::Result;
use crate::session::script_file::{MAX_FILE_BYTES, decode};
use crate::session::{MAX_LIBRARIES, ScriptFile, Session, on_large_stack};
use crate::storage::FileTree;
use crate::storage::paths::normalize;
use crate::syntax::parse;
use crate::syntax::tree::StatementKind;

/// The script of a student, or a model solution.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// What messages call it. This has no folders, because a student may read the messages.
    name: String,
    pub text: String,
    /// Its real path. It is `None` if it has no libraries of its own.
    path: Option<String>,
    /// The text of each of them, by its absolute path.
    libraries: BTreeMap<String, String>,
}

impl Answer {
    pub fn without_file(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into(), path: None, libraries: BTreeMap::new() }
    }

    /// Reads the libraries that a script uses, if `may_use` allows their absolute paths. A library
    /// that is not read is left out, and the run reports that it is missing.
    pub fn new(tree: &dyn FileTree, script: &ScriptFile, may_use: impl Fn(&Path) -> bool) -> Self {
        let path = script.path.as_deref();
        let name =
            path.and_then(Path::file_name).map_or(script.name.as_str().into(), |name| name.to_string_lossy());
        let mut answer = Self::without_file(&name, &script.text);
        // A script without a file starts its paths in the working folder.
        let real_path = match path.filter(|path| tree.is_file(path)) {
            Some(path) => tree.real_path(path),
            None => tree.real_path(Path::new(".")).map(|folder| folder.join(&*name)),
        };
        let Ok(real_path) = real_path else { return answer };
        // Each library has two paths. They differ if it is used by a library that was reached through a link:
        // a session on the disk follows that link, and a session in memory cannot.
        let used_by = |real_path: &Path, path_in_memory: &Path, text: &str| {
            libraries_used_by(real_path, text).into_iter().zip(libraries_used_by(path_in_memory, text))
        };
        let mut waiting: Vec<_> = used_by(&real_path, &real_path, &script.text).collect();
        let mut seen = BTreeSet::new();
        // With one library too many, the run reports the limit.
        while seen.len() <= MAX_LIBRARIES
            && let Some((library, path_in_memory)) = waiting.pop()
        {
            if !seen.contains(&library)
                && may_use(&library)
                && tree.is_file(&library)
                && let (Ok(file), Ok(real_library)) = (read_script(tree, &library), tree.real_path(&library))
            {
                waiting.extend(used_by(&real_library, &path_in_memory, &file.text));
                if let Some(key) = path_in_memory.to_str() {
                    answer.libraries.entry(key.into()).or_insert_with(|| file.text.clone());
                }
                answer.libraries.extend(library.to_str().map(|key| (key.into(), file.text)));
                seen.insert(library);
            }
        }
        if !answer.libraries.is_empty() {
            answer.path = real_path.to_str().map(String::from);
        }
        answer
    }

    /// Makes it the next script of a session.
    pub fn introduce_to(&self, session: &mut Session) {
        session.name_next_script(&self.name, self.path.as_deref().map(Path::new));
        for (path, text) in &self.libraries {
            session.set_library_text(Path::new(path), text);
        }
    }
}

pub(super) fn read_script(tree: &dyn FileTree, path: &Path) -> Result<ScriptFile> {
    let name = path.display().to_string();
    let text = decode(&read_start(tree, path, MAX_FILE_BYTES + 1)?)
        .map_err(|error| error.within(format!("cannot read the script {name}")))?;
    Ok(ScriptFile { name, path: Some(path.into()), text })
}

/// The absolute path of each library that the script at `path` names. No such path is opened.
/// A script that does not parse names none.
pub(super) fn libraries_used_by(path: &Path, text: &str) -> Vec<PathBuf> {
    let libraries = on_large_stack(|| {
        let statements = parse(text, 0)?;
        let libraries = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Use { path: written, .. } => {
                Some(normalize(&path.with_file_name("").join(written)))
            }
            _ => None,
        });
        Ok(libraries.collect())
    });
    libraries.unwrap_or_default()
}

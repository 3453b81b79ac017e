//! A script together with the texts of its own libraries.
//!
//! An answer runs in a sandbox, and its folder lies outside, beside those of other students. So the libraries
//! that it may use are read before the run, and the session gets their texts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::uses::Outline;
use crate::session::{MAX_LIBRARIES, ScriptFile, Session};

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
    pub fn new(script: &ScriptFile, may_use: impl Fn(&Path) -> bool) -> Self {
        let path = script.path.as_deref();
        let name =
            path.and_then(Path::file_name).map_or(script.name.as_str().into(), |name| name.to_string_lossy());
        let mut answer = Self::without_file(&name, &script.text);
        // A script without a file starts its paths in the working folder.
        let real_path = match path.filter(|path| path.is_file()) {
            Some(path) => path.canonicalize(),
            None => Path::new(".").canonicalize().map(|folder| folder.join(&*name)),
        };
        let Ok(real_path) = real_path else { return answer };
        let used_by = |path: &Path, text: &str| {
            Outline::new(path, text).into_iter().flat_map(|outline| outline.libraries)
        };
        let mut waiting: Vec<PathBuf> = used_by(&real_path, &script.text).collect();
        // With one library too many, the run reports the limit.
        while answer.libraries.len() <= MAX_LIBRARIES
            && let Some(library) = waiting.pop()
        {
            let Some(key) = library.to_str().filter(|key| !answer.libraries.contains_key(*key)) else {
                continue;
            };
            if may_use(&library)
                && library.is_file()
                && let (Ok(file), Ok(real_library)) = (ScriptFile::read(&library), library.canonicalize())
            {
                waiting.extend(used_by(&real_library, &file.text));
                answer.libraries.insert(key.into(), file.text);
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

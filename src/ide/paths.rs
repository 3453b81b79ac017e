//! Completes the paths after `load`, `store` and `use`.

use std::path::Path;

use super::candidates::{Candidate, CandidateKind, Completions};
use crate::session::Session;
use crate::storage::is_remote;

/// A longer list helps nobody. It gets shorter when the user types on.
const MAX_NAMES: usize = 1000;

/// Completes the last part of a path. It ends a folder with `/`, and a file with the closing `quote`.
pub fn complete_path(session: &Session, typed: &str, quote: &'static str) -> Completions {
    complete_path_from(session, Path::new(""), typed, quote)
}

/// The same for a path that starts in the folder `base`.
pub(super) fn complete_path_from(
    session: &Session,
    base: &Path,
    typed: &str,
    quote: &'static str,
) -> Completions {
    let (folder, prefix) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let has_escapes = quote == "\"";
    let unescape =
        |text: &str| if has_escapes { text.replace("\\\"", "\"").replace(r"\\", r"\") } else { text.into() };
    let folder_path = base.join(unescape(folder));
    let folder_path = if folder_path.as_os_str().is_empty() { Path::new(".") } else { &folder_path };
    let tree = session.host().files.tree();
    let children = if is_remote(folder) { Vec::new() } else { tree.list(folder_path).unwrap_or_default() };

    let wanted = unescape(prefix);
    let mut names: Vec<_> = children.into_iter().filter_map(|(name, _)| name.into_string().ok()).collect();
    names.retain(|name| {
        let is_hidden = name.starts_with('.') && prefix.is_empty();
        // A text in single quotes cannot hold one.
        name.starts_with(&wanted) && !is_hidden && !(quote == "'" && name.contains('\''))
    });
    names.sort();
    let candidates = names.into_iter().take(MAX_NAMES).map(|name| {
        let is_folder = tree.is_folder(&folder_path.join(&name));
        let text = if has_escapes { name.replace('\\', r"\\").replace('"', "\\\"") } else { name };
        match is_folder {
            true => Candidate::new(text, CandidateKind::Folder, "/"),
            false => Candidate::new(text, CandidateKind::File, quote),
        }
    });
    Completions { end: prefix.len(), ..Completions::matching("", candidates) }.shift(folder.len())
}

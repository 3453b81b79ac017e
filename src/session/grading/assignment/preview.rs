//! What a student is shown of each case: the start of its inputs, and of its expected output.

use std::path::Path;

use serde::Serialize;

use super::{Case, Marker};
use crate::error::Result;
use crate::session::grading::files::read_start;
use crate::session::grading::output::read_expected;
use crate::storage::FileTree;
use crate::wording::{pluralize, truncate_chars};

/// Only the start of a long file is shown.
const MAX_SHOWN_LINES: usize = 20;
const MAX_SHOWN_CHARS: usize = 200;
const MAX_READ_BYTES: usize = 64 << 10;

#[derive(Serialize)]
pub struct CasePreview {
    /// It names the case, and its limit on pairs.
    pub heading: String,
    pub inputs: Vec<Excerpt>,
    /// It says how many input files are not shown, if there are any.
    pub more_inputs: Option<String>,
    pub expected: Vec<Excerpt>,
}

#[derive(Serialize)]
pub struct Excerpt {
    pub label: String,
    pub text: String,
}

impl Marker<'_> {
    pub fn previews(&self) -> Result<Vec<CasePreview>> {
        self.cases().map(|(case, expected)| self.preview(case, expected)).collect()
    }

    fn preview(&self, case: &Case, expected_path: &Path) -> Result<CasePreview> {
        let file_system = &self.assignment.file_system;
        let max_pairs = self.assignment.settings.max_pairs_of(case);
        let limit = max_pairs.map(|max| format!(", with at most {} in the shuffles", pluralize(max, "pair")));
        let mut inputs = Vec::new();
        for name in case.files.iter().take(MAX_SHOWN_LINES) {
            let text = start_of_file(file_system.tree(), &case.folder.join(name))?;
            inputs.push(Excerpt { label: name.to_string_lossy().into_owned(), text });
        }
        let left_out = case.files.len() - inputs.len();
        let expected = read_expected(file_system, expected_path)?.into_iter().map(|(name, lines)| Excerpt {
            label: if name.is_empty() {
                "Expected".into()
            } else {
                format!("Expected in the stored file {name}")
            },
            text: first_lines(&lines.join("\n")),
        });
        Ok(CasePreview {
            heading: format!("Case {}{}", case.title(), limit.unwrap_or_default()),
            inputs,
            more_inputs: (left_out > 0).then(|| format!("… and {}", pluralize(left_out, "more file"))),
            expected: expected.collect(),
        })
    }
}

fn start_of_file(tree: &dyn FileTree, path: &Path) -> Result<String> {
    let bytes = read_start(tree, path, MAX_READ_BYTES)?;
    if bytes.contains(&0) {
        return Ok("(not a plain text file)".into());
    }
    Ok(first_lines(&String::from_utf8_lossy(&bytes)))
}

fn first_lines(text: &str) -> String {
    let mut lines = text.lines();
    let mut shown: Vec<_> =
        lines.by_ref().take(MAX_SHOWN_LINES).map(|line| truncate_chars(line, MAX_SHOWN_CHARS)).collect();
    shown.extend(lines.next().map(|_| "…".into()));
    shown.join("\n")
}

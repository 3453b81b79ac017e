//! Compares what a script printed or stored with the expected output, line by line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Rubric;
use super::files::{copy_files, write_new_file};
use crate::data::{Batch, Value};
use crate::error::{Error, Result, Stop};
use crate::formats::write_lines;
use crate::session::differences::{ComparedRow, find_differences, normalize};
use crate::session::{RowListener, Session, Settings, StatementSummary};
use crate::storage::paths::shown;
use crate::storage::{FileSystem, FileTree};

const LINES_EXTENSION: &str = "txt";

/// What one statement printed or stored. By default it drops the printed rows.
#[derive(Default)]
pub struct ActualOutput {
    printed: Option<Vec<u8>>,
    stored_path: Option<String>,
}

/// The lines of each file, by its path within a folder.
type Files = BTreeMap<String, Vec<String>>;

impl ActualOutput {
    pub fn keeping_rows() -> Self {
        Self { printed: Some(Vec::new()), stored_path: None }
    }

    /// Writes this as an expected output: a stored folder to `path`, and all else as lines to `path.txt`.
    pub fn save(&self, file_system: &Arc<dyn FileSystem>, path: &Path) -> Result<PathBuf> {
        let tree = file_system.tree();
        let lines_path = path.with_extension(LINES_EXTENSION);
        match self.stored_path.as_deref().map(Path::new) {
            Some(stored) if tree.is_folder(stored) => {
                copy_files(tree, stored, read_files(file_system, stored)?.keys(), path)?;
                return Ok(path.into());
            }
            Some(stored) => {
                let lines = read_files(file_system, stored)?.into_values().flatten();
                write_new_file(tree, &lines_path, lines.map(|line| line + "\n").collect::<String>())?;
            }
            None => write_new_file(tree, &lines_path, self.printed.as_deref().unwrap_or_default())?,
        }
        Ok(lines_path)
    }

    /// Describes the differences. It fails only if a file cannot be read.
    pub fn compare(
        self,
        file_system: &Arc<dyn FileSystem>,
        expected_path: &Path,
        rubric: &Rubric,
    ) -> Result<Vec<String>> {
        let tree = file_system.tree();
        let expected = read_expected(file_system, expected_path)?;
        let all_lines = |files: Files| files.into_values().flatten().collect::<Vec<_>>();
        Ok(match self.stored_path.as_deref().map(Path::new) {
            Some(stored) if tree.is_folder(expected_path) && tree.is_folder(stored) => {
                compare_folders(&read_files(file_system, stored)?, &expected, rubric)
            }
            _ if tree.is_folder(expected_path) => {
                vec!["a folder of parts is expected, so end with `store \"out\"`".into()]
            }
            Some(stored) => {
                compare_lines(&all_lines(read_files(file_system, stored)?), &all_lines(expected), rubric)
            }
            None => {
                let text = String::from_utf8_lossy(self.printed.as_deref().unwrap_or_default());
                let lines: Vec<_> = text.lines().map(String::from).collect();
                compare_lines(&lines, &all_lines(expected), rubric)
            }
        })
    }
}

/// Compares tab-separated lines: as text or, with a tolerance, by the value of their numbers.
fn compare_lines(actual: &[String], expected: &[String], rubric: &Rubric) -> Vec<String> {
    let to_cell = |text: &str| normalize(&Value::text(text), rubric.tolerance > 0.0);
    let to_row =
        |line: &String| ComparedRow { cells: line.split('\t').map(to_cell).collect(), text: line.clone() };
    let to_rows = |lines: &[String]| lines.iter().map(to_row).collect();
    find_differences(to_rows(actual), to_rows(expected), !rubric.any_order, rubric.tolerance)
}

fn compare_folders(actual: &Files, expected: &Files, rubric: &Rubric) -> Vec<String> {
    let mut differences = Vec::new();
    for name in actual.keys().chain(expected.keys()).collect::<BTreeSet<_>>() {
        match (actual.get(name), expected.get(name)) {
            (Some(actual), Some(expected)) => {
                let in_file = compare_lines(actual, expected, rubric);
                differences.extend(in_file.iter().map(|difference| format!("{name}: {difference}")));
            }
            (Some(_), None) => differences.push(format!("unexpected file  {name}")),
            (None, _) => differences.push(format!("missing file  {name}")),
        }
    }
    differences
}

/// The folder or the file that [`ActualOutput::save`] has written for this path.
pub fn find_saved(tree: &dyn FileTree, path: &Path) -> PathBuf {
    if tree.is_folder(path) { path.into() } else { path.with_extension(LINES_EXTENSION) }
}

/// If the expected output is a single file, its name is empty.
pub fn read_expected(file_system: &Arc<dyn FileSystem>, path: &Path) -> Result<Files> {
    read_files(file_system, path).map_err(|error| error.within("the expected output"))
}

/// Reads a file or a folder with `load`, so that line ends, a BOM, compression and `_SUCCESS` do not matter.
fn read_files(file_system: &Arc<dyn FileSystem>, path: &Path) -> Result<Files> {
    const SCRIPT: &str = "param path = ''; load path as text | map file, line";
    let parameters = vec![("path".into(), path.to_string_lossy().into_owned())];
    let settings = Settings { threads: 1, parameters, ..Settings::default() };
    let mut session = Session::with_files(settings, file_system.clone())?;
    let relative_name = |file: &str| {
        let file = Path::new(file);
        shown(file.strip_prefix(shown(path)).unwrap_or(file))
    };
    // A span points into `SCRIPT`, so it would mean nothing in the student's script.
    let remove_span = |error: Error| Error::new(error.to_string());

    // An empty file gives no row, so the names come from the plan.
    let mut files = Files::new();
    for statement in session.check(SCRIPT).map_err(remove_span)? {
        for input in statement.plan.iter().flat_map(|plan| plan.inputs()) {
            files.extend(input.files.iter().map(|file| (relative_name(file.name()), Vec::new())));
        }
    }
    for row in session.run(SCRIPT).map_err(remove_span)?.tables.iter().flat_map(|table| &table.rows) {
        if let [file, line] = &row[..] {
            files.entry(relative_name(&file.to_string())).or_default().push(line.to_string());
        }
    }
    Ok(files)
}

impl RowListener for ActualOutput {
    fn rows(&mut self, rows: &Batch) -> Result<(), Stop> {
        if let Some(printed) = &mut self.printed {
            write_lines(printed, rows)?;
        }
        Ok(())
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        self.stored_path = summary.stored.map(|(path, _)| path);
        Ok(())
    }
}

//! Compares what a script printed or stored with the expected output, line by line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Rubric;
use crate::data::{Batch, Type};
use crate::error::{Error, Result};
use crate::formats::write_lines;
use crate::session::differences::{line_differences, listed};
use crate::session::{Listener, Ran, Session, Settings};

/// What one statement gave.
pub struct Printed {
    /// `None` where nobody will look at it.
    text: Option<Vec<u8>>,
    stored: Option<String>,
}

/// The lines of each file, by its path within a folder.
type Files = BTreeMap<String, Vec<String>>;

impl Printed {
    pub fn new(is_wanted: bool) -> Self {
        Self { text: is_wanted.then(Vec::new), stored: None }
    }

    /// Gives the difference, if there is one.
    pub fn compare(self, path: &Path, rubric: &Rubric) -> Result<Option<Error>> {
        let expected = read_expected(path)?;
        let differ = |actual: &[String], expected: &[String]| {
            line_differences(actual, expected, !rubric.any_order, rubric.tolerance)
        };
        let all = |files: Files| files.into_values().flatten().collect::<Vec<_>>();
        let stored = self.stored.as_deref().map(Path::new);
        let differences = match stored {
            Some(stored) if path.is_dir() && stored.is_dir() => {
                let actual = read(stored)?;
                let names: BTreeSet<_> = actual.keys().chain(expected.keys()).collect();
                let of_file = |name: &String| match (actual.get(name), expected.get(name)) {
                    (Some(actual), Some(expected)) => differ(actual, expected)
                        .iter()
                        .map(|difference| format!("{name}: {difference}"))
                        .collect(),
                    (Some(_), None) => vec![format!("unexpected file  {name}")],
                    (None, _) => vec![format!("missing file  {name}")],
                };
                names.into_iter().flat_map(of_file).collect()
            }
            _ if path.is_dir() => vec!["a folder of parts is expected, so end with `store \"out\"`".into()],
            Some(stored) => differ(&all(read(stored)?), &all(expected)),
            None => {
                let text = String::from_utf8_lossy(self.text.as_deref().unwrap_or_default());
                differ(&text.lines().map(String::from).collect::<Vec<_>>(), &all(expected))
            }
        };
        Ok((!differences.is_empty())
            .then(|| Error::new("the output is not as expected").with_help(listed(&differences))))
    }
}

pub fn read_expected(path: &Path) -> Result<Files> {
    read(path).map_err(|error| error.within("the expected output"))
}

/// Reads as a script would, so that line ends, a BOM, compression and `_SUCCESS` make no difference.
fn read(path: &Path) -> Result<Files> {
    let parameters = vec![("path".into(), path.to_string_lossy().into_owned())];
    let mut session = Session::new(Settings { threads: 1, parameters, ..Settings::default() })?;
    let within = |file: &str| {
        let name = Path::new(file).strip_prefix(path).unwrap_or(Path::new(file));
        name.to_string_lossy().replace('\\', "/")
    };
    // The spans are of this script, and would mean nothing in the one that is being graded.
    let unplaced = |error: Error| Error::new(error.to_string());
    let script = "param path = ''; load path as text | map file, line";
    let plans = session.check(script).map_err(unplaced)?.into_iter().filter_map(|statement| statement.plan);
    let inputs: Vec<_> = plans.flat_map(|plan| plan.inputs()).collect();
    let mut files: Files =
        inputs.iter().flat_map(|input| &input.files).map(|file| (within(&file.name), Vec::new())).collect();
    for row in session.run(script).map_err(unplaced)?.tables.into_iter().flat_map(|table| table.rows) {
        files.entry(within(&row[0].to_string())).or_default().push(row[1].to_string());
    }
    Ok(files)
}

impl Listener for Printed {
    fn table(&mut self, _: Vec<(String, Type)>) {}

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        self.text.as_mut().map_or(Ok(()), |text| write_lines(text, rows))
    }

    fn ran(&mut self, ran: Ran) -> Result<()> {
        self.stored = ran.stored.map(|(path, _)| path);
        Ok(())
    }
}

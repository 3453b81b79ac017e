//! What Python passes with each call.

use std::path::PathBuf;

use clap::{Args, Command, FromArgMatches};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use regex::{Captures, Regex};

use super::table::Table;
use crate::cli::trace::Options;
use crate::error::Result;
use crate::session::{ScriptFile, Settings};

/// The class of the same name in `package/mrflow/_request.py`.
#[derive(FromPyObject)]
pub struct Request {
    pub script: Script,
    pub tables: Vec<(String, Py<Table>)>,
    pub choices: Choices,
    /// Whether the session ends with this call.
    pub is_last: bool,
}

#[derive(FromPyObject)]
pub enum Script {
    Text(String),
    File(PathBuf),
}

#[derive(Clone, PartialEq, FromPyObject)]
pub struct Choices {
    /// The keywords, written as options of the command. So the command's code checks them.
    options: Vec<String>,
    parameters: Vec<(String, String)>,
    sandbox: Option<PathBuf>,
}

impl Script {
    pub fn read(self) -> Result<ScriptFile> {
        match self {
            Self::Text(text) => Ok(ScriptFile { name: "script".into(), path: None, text }),
            Self::File(path) => ScriptFile::read(&path),
        }
    }
}

impl Choices {
    /// The options of `trace` include those of the engine.
    pub fn parse(&self) -> PyResult<(Settings, Options)> {
        let command = Options::augment_args(Command::new("mrflow").no_binary_name(true));
        let matches = command.try_get_matches_from(&self.options);
        let options =
            matches.and_then(|matches| Options::from_arg_matches(&matches)).map_err(wrong_keyword)?;
        let Self { parameters, sandbox, .. } = self.clone();
        Ok((Settings { parameters, sandbox, ..options.engine.settings() }, options))
    }
}

/// The command's message, with `split_size` in the place of `--split-size <SIZE>`.
fn wrong_keyword(error: clap::Error) -> PyErr {
    let text = error.to_string();
    let message = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let option = Regex::new("'--([a-z-]+)[^']*'").expect("the regex is valid");
    let keyword = |found: &Captures| match found[1].strip_prefix("no-") {
        Some(name) => format!("`{name}=False`"),
        None => format!("`{}`", found[1].replace('-', "_")),
    };
    PyValueError::new_err(option.replace_all(message, keyword).into_owned())
}

//! A script from the page, with the options that the command would get.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::error::Result;
use crate::session::{Session, Settings};
use crate::storage::MemoryFileSystem;

#[derive(Default, Deserialize)]
pub struct Script {
    pub text: String,
    path: Option<String>,
    /// The values in the boxes of its `param`s.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Job {
    #[serde(flatten)]
    pub script: Script,
    no_combiner: bool,
    no_optimize: bool,
    now: Option<String>,
    split_size: Option<u64>,
    memory: Option<usize>,
}

impl Script {
    pub fn path(&self) -> &str {
        self.path.as_deref().unwrap_or("script.mr")
    }

    /// A new session, whose next script must be this one.
    pub fn session(&self, settings: Settings, files: &Arc<MemoryFileSystem>) -> Result<Session> {
        let mut session = Session::with_files(settings, files.clone())?;
        session.name_next_script(self.path(), Some(Path::new(self.path())));
        Ok(session)
    }
}

impl Job {
    pub fn session(&self, files: &Arc<MemoryFileSystem>) -> Result<Session> {
        let default = Settings::default();
        let settings = Settings {
            split_size: self.split_size.unwrap_or(default.split_size).max(1),
            memory: self.memory.unwrap_or(default.memory).clamp(1, default.memory),
            combiner: !self.no_combiner,
            optimize: !self.no_optimize,
            parameters: self.script.parameters.clone().into_iter().collect(),
            now: self.now.as_deref().map(str::parse).transpose()?,
            ..default
        };
        self.script.session(settings, files)
    }
}

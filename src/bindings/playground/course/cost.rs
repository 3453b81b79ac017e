//! What `mrflow trace --cost` prints. Lesson 12 is about it, and a limit on pairs is hard to meet without it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::Folder;
use super::wording::to_problem;
use crate::error::Result;
use crate::session::grading::{Answer, sandbox_in_memory};
use crate::session::{Session, Settings};
use crate::storage::MemoryFileSystem;
use crate::teach::{cost_text, plan_statements};

const SANDBOX: &str = "/.mrflow-cost";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    parameters: BTreeMap<String, String>,
    no_combiner: bool,
    now: Option<String>,
}

pub fn measure(answer: &Answer, inputs: Folder, options: Options) -> Result<Value> {
    let parameters = options.parameters.into_iter().collect();
    let now = options.now.as_deref().map(str::parse).transpose()?;
    let settings = Settings { parameters, now, combiner: !options.no_combiner, ..Settings::default() };
    let mut session = sandbox_in_memory(&MemoryFileSystem::default(), Path::new(SANDBOX), settings)?;
    inputs.write(session.host().files.tree())?;
    answer.introduce_to(&mut session);
    Ok(match tables(&mut session, &answer.text) {
        Ok(text) => json!({"text": text, "error": null}),
        Err(error) => json!({"text": "", "error": to_problem(&error, &session)}),
    })
}

fn tables(session: &mut Session, script: &str) -> Result<String> {
    session.expect_last_script();
    let shown = plan_statements(session, script)?;
    // Without these notes, the tables would seem to have all pairs that `max_pairs` counts.
    let notes = shown.skipped.into_iter().map(|note| Ok(note + "\n"));
    let tables = shown.plans.into_iter().map(|plan| cost_text(session, plan, None));
    Ok(notes.chain(tables).collect::<Result<Vec<_>>>()?.join("\n"))
}

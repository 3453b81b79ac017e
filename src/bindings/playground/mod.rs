//! The engine of the playground, which runs in a browser as WebAssembly.
//!
//! The page sends a [`Request`] as JSON, and gets JSON back. `engine/protocol.ts` has the same types for the page.
//! Large data, such as files, travels beside the JSON as plain bytes.

// Only `exports` leads into this module, but the rest can be checked for any target.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

mod course;
mod editor;
#[cfg(target_family = "wasm")]
mod exports;
mod files;
mod job;
mod offsets;
mod problem;
mod run;
mod teaching;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use self::editor::Editor;
use self::job::{Job, Script};
use crate::error::{Error, Result};
use crate::storage::{FileTree, MemoryFileSystem};

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request {
    /// The file's bytes are beside the request.
    Put {
        path: String,
        modified: u64,
    },
    Remove {
        path: String,
    },
    RestoreState {
        state: BTreeMap<String, String>,
    },
    Run {
        job: Job,
        max_rows: usize,
    },
    Explain {
        job: Job,
    },
    Trace {
        job: Job,
        options: teaching::Options,
    },
    Format {
        script: Script,
    },
    Parameters {
        script: Script,
    },
    Highlight {
        text: String,
    },
    Diagnostics {
        script: Script,
    },
    Complete {
        script: Script,
        offset: usize,
    },
    Hover {
        script: Script,
        offset: usize,
    },
    Zip {
        folder: String,
    },
    Course {
        request: Json,
    },
}

/// What some bytes for the page are.
#[derive(Clone, Copy)]
enum Channel {
    /// The JSON that ends a request.
    Reply = 0,
    /// The next piece of what a script prints, or of a zip file.
    Download = 1,
    /// A whole file. The files come in the order in which the reply lists them.
    File = 2,
    /// The message of a panic.
    Panic = 3,
}

type Sender = fn(Channel, &[u8]);

/// What lasts from one request to the next.
struct Playground {
    files: Arc<MemoryFileSystem>,
    editor: Editor,
    send: Sender,
}

impl Playground {
    fn new(send: Sender) -> Self {
        let files = Arc::new(MemoryFileSystem::default());
        Self { editor: Editor::new(files.clone()), files, send }
    }

    fn reply(&mut self, request: &[u8], bytes: Vec<u8>) {
        let request = serde_json::from_slice(request).map_err(|error| Error::new(error.to_string()));
        let reply = request.and_then(|request| {
            let may_write = matches!(request, Request::Run { .. });
            let before = may_write.then(|| files::versions(&self.files));
            let answer = self.answer(request, bytes)?;
            let changes = before.map(|before| files::send_changes(&self.files, before, self.send));
            Ok(json!({ "answer": answer, "changes": changes.transpose()? }))
        });
        let refusal =
            |error: Error| json!({ "refusal": { "message": error.to_string(), "help": error.help } });
        (self.send)(Channel::Reply, reply.unwrap_or_else(refusal).to_string().as_bytes());
    }

    /// A mistake in a script is part of the answer. An error means that the request itself was wrong.
    fn answer(&mut self, request: Request, bytes: Vec<u8>) -> Result<Json> {
        let Self { files, editor, send } = self;
        Ok(match request {
            Request::Put { path, modified } => {
                json!(files.restore(&path, bytes, modified).map_err(files::failure)?)
            }
            Request::Remove { path } => {
                files.remove(path);
                Json::Null
            }
            Request::RestoreState { state } => {
                let saved = state.iter().try_for_each(|(name, text)| files.save_state(name, text));
                json!(saved.map_err(files::failure)?)
            }
            Request::Run { job, max_rows } => run::run(&job, max_rows, files, *send)?,
            Request::Explain { job } => teaching::explain(&job, files)?,
            Request::Trace { job, options } => teaching::trace(&job, options, files)?,
            Request::Format { script } => editor::format(script, files)?,
            Request::Parameters { script } => editor::parameters(script, files)?,
            Request::Highlight { text } => editor::highlight(&text),
            Request::Diagnostics { script } => editor.diagnostics(script)?,
            Request::Complete { script, offset } => editor.complete(script, offset)?,
            Request::Hover { script, offset } => editor.hover(script, offset)?,
            Request::Zip { folder } => json!(files::send_zip(files, &folder, *send)?),
            Request::Course { request } => course::answer(request, files)?,
        })
    }
}

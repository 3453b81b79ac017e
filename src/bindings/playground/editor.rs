//! Asks `ide` what the editor wants to know.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::job::Script;
use super::offsets::{PageSpan, byte_offset, units};
use super::problem::Problem;
use super::teaching::text_result;
use crate::error::{Result, Span};
use crate::ide::{self, Block, Candidate, CandidateKind, Document, Highlight, Workspace};
use crate::session::{Parameter, Settings};
use crate::storage::MemoryFileSystem;
use crate::syntax;

/// No script is open in this workspace. It remembers what it has found out about the inputs.
pub struct Editor(Workspace);

impl Editor {
    pub fn new(files: Arc<MemoryFileSystem>) -> Self {
        let mut workspace = Workspace::new(files);
        workspace.roots.push(workspace.real_path(Path::new(".")));
        Self(workspace)
    }

    /// A workspace in which only this script is open.
    fn open(&self, script: Script) -> (Workspace, Document) {
        let mut workspace = self.0.clone();
        let path = workspace.real_path(Path::new(script.path()));
        workspace.set_parameters(script.parameters.into_iter().collect());
        workspace.open(&path, script.text.clone());
        (workspace, Document::new(path, script.text))
    }

    pub fn diagnostics(&self, script: Script) -> Result<Json> {
        let (workspace, document) = self.open(script);
        let problems = workspace.diagnose(&document)?.problems.into_iter().map(|found| {
            let mut problem = Problem::new(&found.error, found.code.severity(), None);
            problem.span = Some(PageSpan::new(&document.text, found.span));
            problem
        });
        Ok(json!(Vec::from_iter(problems)))
    }

    pub fn complete(&self, script: Script, offset: usize) -> Result<Json> {
        let (workspace, document) = self.open(script);
        let found = workspace.complete(&document, byte_offset(&document.text, offset))?;
        let PageSpan { from, to } = PageSpan::new(&document.text, Span::new(found.start, found.end));
        let candidates = Json::from_iter(found.candidates.into_iter().map(candidate));
        Ok(json!({ "from": from, "to": to, "candidates": candidates }))
    }

    pub fn hover(&self, script: Script, offset: usize) -> Result<Json> {
        let (workspace, document) = self.open(script);
        let Some(hover) = workspace.hover(&document.path, byte_offset(&document.text, offset))? else {
            return Ok(Json::Null);
        };
        let blocks = hover.blocks.into_iter().map(|block| match block {
            Block::Code(text) => json!({ "kind": "code", "text": text }),
            Block::Prose(text) => json!({ "kind": "prose", "text": text }),
            Block::Text(text) => json!({ "kind": "text", "text": text }),
        });
        let PageSpan { from, to } = PageSpan::new(&document.text, hover.span);
        Ok(json!({ "from": from, "to": to, "blocks": Json::from_iter(blocks) }))
    }
}

fn candidate(Candidate { text, kind, ending, detail, help }: Candidate) -> Json {
    let kind = match kind {
        CandidateKind::Field => "field",
        CandidateKind::Variable => "variable",
        CandidateKind::Prefix => "prefix",
        CandidateKind::OwnStage => "ownStage",
        CandidateKind::Stage => "stage",
        CandidateKind::Option => "option",
        CandidateKind::Format => "format",
        CandidateKind::Folder => "folder",
        CandidateKind::File => "file",
        CandidateKind::OwnFunction => "ownFunction",
        CandidateKind::Function => "function",
        CandidateKind::Keyword => "keyword",
    };
    json!({ "text": text, "kind": kind, "ending": ending, "detail": detail, "help": help })
}

pub fn highlight(text: &str) -> Json {
    let mut to = 0;
    let parts = ide::highlight(text).into_iter().filter_map(|(part, highlight)| {
        let from = to;
        to += units(part);
        let kind = match highlight {
            Highlight::Plain => return None,
            Highlight::Comment => "comment",
            Highlight::Text => "text",
            Highlight::NumberOrRegex => "number",
            Highlight::Pipe => "pipe",
            Highlight::Stage => "stage",
            Highlight::Keyword => "keyword",
        };
        Some(json!({ "from": from, "to": to, "kind": kind }))
    });
    parts.collect()
}

pub fn format(script: Script, files: &Arc<MemoryFileSystem>) -> Result<Json> {
    let mut session = script.session(Settings::default(), files)?;
    // The session must know the text, to draw an error in it.
    let formatted = session.add_script(&script.text).and_then(|_| syntax::format(&script.text));
    Ok(text_result(formatted, &[], &session))
}

pub fn parameters(script: Script, files: &Arc<MemoryFileSystem>) -> Result<Json> {
    let found = script.session(Settings::default(), files)?.parameters(&script.text).unwrap_or_default();
    let to_json =
        |Parameter { name, default, help }| json!({ "name": name, "default": default, "help": help });
    Ok(found.into_iter().map(to_json).collect())
}

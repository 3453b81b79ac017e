//! Finds the diagnostics of the open texts on a thread of its own, and sends them to the editor.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use lsp_server::Notification;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Notification as _,
    PublishDiagnosticsNotification, PublishDiagnosticsParams, Uri,
};

use super::editor::Editor;
use super::positions::Lines;
use super::{catch_bugs, message_with_help, send};
use crate::cli::diagnostics::print_message;
use crate::error::{Error, Result};
use crate::ide::{Problem, Report};
use crate::session::{Code, Severity, on_large_stack};

/// How often the files that the scripts read are compared with the disk. Not every editor can watch files.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The thread ends when this is dropped.
pub struct Publisher(Sender<Update>);

/// The state of the editor, and the text that has changed. Without one, anything may have changed.
type Update = (Editor, Option<PathBuf>);

impl Publisher {
    pub fn start() -> Result<Self> {
        let (sender, updates) = mpsc::channel();
        let work = move || {
            on_large_stack(move || {
                Worker::default().run(&updates);
                Ok(())
            })
        };
        std::thread::Builder::new()
            .spawn(work)
            .map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        Ok(Self(sender))
    }

    pub fn update(&self, editor: &Editor, changed: Option<PathBuf>) {
        let _ = self.0.send((editor.clone(), changed));
    }
}

#[derive(Default)]
struct Worker {
    editor: Option<Editor>,
    /// The texts to check. The one that was changed last is first.
    waiting: VecDeque<PathBuf>,
    /// The text that was checked last, unless the editor has changed it since.
    checked: Option<PathBuf>,
    /// The latest report on each text. It knows which files it has read.
    reports: BTreeMap<PathBuf, Report>,
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
}

impl Worker {
    fn run(&mut self, updates: &Receiver<Update>) {
        loop {
            // All updates are taken before the next check, so that fast typing makes no queue.
            match updates.recv_timeout(if self.waiting.is_empty() { POLL_INTERVAL } else { Duration::ZERO }) {
                Ok(update) => self.take(update),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => match self.waiting.pop_front() {
                    Some(path) => {
                        let found = self.check(&path);
                        updates.try_iter().for_each(|update| self.take(update));
                        // If the text was changed or closed during the check, the result is of no use.
                        if let (Some(found), Some(_)) = (found, &self.checked) {
                            self.publish(path, found);
                        }
                    }
                    None => {
                        let outdated = self.reports.iter().filter(|(_, report)| report.is_outdated());
                        self.waiting.extend(outdated.map(|(path, _)| path.clone()));
                    }
                },
            }
        }
    }

    fn take(&mut self, (editor, changed): Update) {
        for document in editor.workspace.open_documents() {
            if !self.waiting.contains(&document.path) && (changed.is_none() || document.may_use_libraries()) {
                self.waiting.push_back(document.path.clone());
            }
        }
        if let Some(path) = changed {
            self.waiting.retain(|other| *other != path);
            self.checked.take_if(|checked| *checked == path);
            let last = self.published.remove(&path);
            if let Some((uri, _)) = editor.open.get(&path) {
                // Its next diagnostics are sent even if they are the same, because the editor may have moved them.
                self.published.insert(path.clone(), no_diagnostics(uri.clone()));
                self.waiting.push_front(path);
            } else if let Some(last) = last {
                self.reports.remove(&path);
                send_diagnostics(&no_diagnostics(last.uri));
            }
        }
        self.editor = Some(editor);
    }

    fn check(&mut self, path: &Path) -> Option<PublishDiagnosticsParams> {
        let editor = self.editor.as_ref()?;
        let ((uri, version), document) = editor.open.get(path).zip(editor.workspace.document(path))?;
        let mut diagnostics = Vec::new();
        self.reports.remove(path);
        self.checked = Some(path.into());
        match catch_bugs(|| editor.workspace.diagnose(&document)) {
            Ok(report) => {
                let lines = Lines::new(&document.text);
                diagnostics.extend(report.problems.iter().map(|problem| diagnostic(problem, &lines, editor)));
                self.reports.insert(path.into(), report);
            }
            Err(error) => print_message(&format!("mrflow lsp: cannot check {uri}: {error}")),
        }
        Some(PublishDiagnosticsParams { uri: uri.clone(), version: Some(*version), diagnostics })
    }

    /// Sends diagnostics, unless the editor has them already.
    fn publish(&mut self, path: PathBuf, found: PublishDiagnosticsParams) {
        if self.published.get(&path) != Some(&found) {
            send_diagnostics(&found);
            self.published.insert(path, found);
        }
    }
}

fn no_diagnostics(uri: Uri) -> PublishDiagnosticsParams {
    PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() }
}

fn send_diagnostics(params: &PublishDiagnosticsParams) {
    send(Notification::new(PublishDiagnosticsNotification::METHOD.into(), params));
}

fn diagnostic(problem: &Problem, lines: &Lines, editor: &Editor) -> Diagnostic {
    let related = problem.related.iter().map(|(place, message)| DiagnosticRelatedInformation {
        location: editor.location(place),
        message: message.clone(),
    });
    Diagnostic {
        range: lines.range(problem.span),
        severity: Some(match problem.code.severity() {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            Severity::Note => DiagnosticSeverity::Information,
        }),
        code: Some(problem.code.name().to_owned().into()),
        code_description: None,
        source: Some("mrflow".into()),
        message: message_with_help(&problem.error).into(),
        tags: (problem.code == Code::UnusedLet).then(|| vec![DiagnosticTag::Unnecessary]),
        related_information: (!problem.related.is_empty()).then(|| related.collect()),
        data: None,
    }
}

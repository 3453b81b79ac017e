//! The life of the server, from `initialize` to `shutdown`, and the choice of what to do for each message.

use lsp_server::{ErrorCode, Notification, Request, Response};
use lsp_types::{
    CompletionRequest, DefinitionRequest, DidChangeTextDocumentParams, DidChangeWorkspaceFoldersParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, DocumentFormattingRequest, HoverRequest,
    LspNotificationMethod, LspRequestMethod, PrepareRenameRequest, ReferencesRequest, RenameRequest,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::editor::Editor;
use super::publisher::Publisher;
use super::{catch_bugs, message_with_help};
use crate::cli::diagnostics::print_message;
use crate::error::{Error, Kind, Result};

#[derive(Default)]
pub enum Server {
    #[default]
    New,
    Running(Box<Editor>, Publisher),
    ShutDown,
}

type Answer = Result<Value, (ErrorCode, String)>;

impl Server {
    pub fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        use LspRequestMethod::*;
        let answer = match (&*self, LspRequestMethod::from(method.as_str())) {
            (Self::New, Initialize) => self.initialize(&params).map_err(failure),
            (Self::New, _) => {
                Err((ErrorCode::ServerNotInitialized, "the first request must be `initialize`".into()))
            }
            (Self::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server has been shut down".into())),
            (_, Initialize) => {
                Err((ErrorCode::InvalidRequest, "the server has been initialized already".into()))
            }
            (_, Shutdown) => {
                *self = Self::ShutDown;
                Ok(Value::Null)
            }
            (Self::Running(editor, _), known) => match known {
                TextDocumentCompletion => call::<CompletionRequest>(editor, params, Editor::complete),
                TextDocumentHover => call::<HoverRequest>(editor, params, Editor::hover),
                TextDocumentDefinition => call::<DefinitionRequest>(editor, params, Editor::definition),
                TextDocumentReferences => call::<ReferencesRequest>(editor, params, Editor::references),
                TextDocumentPrepareRename => {
                    call::<PrepareRenameRequest>(editor, params, Editor::prepare_rename)
                }
                TextDocumentRename => call::<RenameRequest>(editor, params, Editor::rename),
                TextDocumentFormatting => call::<DocumentFormattingRequest>(editor, params, Editor::format),
                _ => Err((ErrorCode::MethodNotFound, format!("the server has no method `{method}`"))),
            },
        };
        match answer {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    fn initialize(&mut self, params: &Value) -> Result<Value> {
        *self = Self::Running(Box::new(Editor::new(params)), Publisher::start()?);
        const CHANGES_AS_EDITS: u8 = 2;
        Ok(json!({
            "serverInfo": { "name": "mrflow", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": "utf-16",
                "textDocumentSync": { "openClose": true, "change": CHANGES_AS_EDITS, "save": true },
                "completionProvider": { "triggerCharacters": [".", "\"", "'", "/", "`"] },
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": { "prepareProvider": true },
                "documentFormattingProvider": true,
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        }))
    }

    /// A notification has no answer, so a failure can only be logged.
    pub fn notice(&mut self, Notification { method, params }: Notification) {
        let Self::Running(editor, publisher) = self else { return };
        let outcome = catch_bugs(|| {
            use LspNotificationMethod::*;
            let changed = match LspNotificationMethod::from(method.as_str()) {
                TextDocumentDidOpen => {
                    Some(editor.open(read::<DidOpenTextDocumentParams>(params)?.text_document))
                }
                TextDocumentDidChange => Some(editor.change(read::<DidChangeTextDocumentParams>(params)?)?),
                TextDocumentDidClose => {
                    Some(editor.close(&read::<DidCloseTextDocumentParams>(params)?.text_document.uri))
                }
                WorkspaceDidChangeWorkspaceFolders => {
                    editor.change_folders(read::<DidChangeWorkspaceFoldersParams>(params)?.event);
                    None
                }
                TextDocumentDidSave | WorkspaceDidChangeWatchedFiles => None,
                _ => return Ok(()),
            };
            publisher.update(editor, changed);
            Ok(())
        });
        if let Err(error) = outcome {
            print_message(&format!("mrflow lsp: {method}: {error}"));
        }
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).map_err(|error| Error::new(format!("the parameters are wrong: {error}")))
}

fn call<R: lsp_types::Request>(
    editor: &Editor,
    params: Value,
    answer: fn(&Editor, R::Params) -> Result<R::Result>,
) -> Answer {
    let params = read(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    catch_bugs(|| answer(editor, params)).map(|result| json!(result)).map_err(failure)
}

fn failure(error: Error) -> (ErrorCode, String) {
    let code = if error.kind == Kind::Internal { ErrorCode::InternalError } else { ErrorCode::RequestFailed };
    (code, message_with_help(&error))
}

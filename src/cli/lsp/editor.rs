//! What the editor has told the server: its folders, its open texts, and what it can show.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{
    DidChangeTextDocumentParams, Location, TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri,
    WorkspaceFoldersChangeEvent,
};
use serde_json::Value;

use super::positions::Lines;
use super::uris::{file_name_for, path_of, uri_of};
use crate::error::{Error, Result};
use crate::ide::{FileSpan, Workspace};
use crate::storage::LocalFileSystem;

#[derive(Clone)]
pub struct Editor {
    pub workspace: Workspace,
    /// The URI and the version of each open text, by its path in the workspace.
    pub open: BTreeMap<PathBuf, (Uri, i32)>,
    /// The folders as the editor spells them, in the order of [`Workspace::roots`].
    folders: Vec<PathBuf>,
    pub shows_markdown: bool,
}

impl Editor {
    /// Takes only what it needs from the parameters of `initialize`, so that nothing else in them can be wrong.
    pub fn new(params: &Value) -> Self {
        let formats = params["capabilities"]["textDocument"]["hover"]["contentFormat"].as_array();
        let mut editor = Self {
            // Only the local disk is used, even if this build can reach servers.
            workspace: Workspace::new(Arc::new(LocalFileSystem::default())),
            open: BTreeMap::new(),
            folders: Vec::new(),
            shows_markdown: formats.is_none_or(|formats| formats.iter().any(|format| format == "markdown")),
        };
        let roots = match params["workspaceFolders"].as_array() {
            Some(folders) if !folders.is_empty() => folders.iter().map(|folder| &folder["uri"]).collect(),
            _ => vec![&params["rootUri"]],
        };
        editor.set_folders(roots.iter().filter_map(|root| path_of(&root.as_str()?.into())).collect());
        editor
    }

    pub fn change_folders(&mut self, event: WorkspaceFoldersChangeEvent) {
        let removed: Vec<_> = event.removed.iter().filter_map(|folder| path_of(&folder.uri)).collect();
        let kept = self.folders.iter().filter(|folder| !removed.contains(folder)).cloned();
        self.set_folders(kept.chain(event.added.iter().filter_map(|folder| path_of(&folder.uri))).collect());
    }

    fn set_folders(&mut self, folders: Vec<PathBuf>) {
        self.workspace.roots = folders.iter().map(|folder| self.workspace.real_path(folder)).collect();
        self.folders = folders;
    }

    /// This and the next two methods return the path that has changed.
    pub fn open(&mut self, text: TextDocumentItem) -> PathBuf {
        let path = self.path(&text.uri);
        self.workspace.open(&path, text.text);
        self.open.insert(path.clone(), (text.uri, text.version));
        path
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) -> Result<PathBuf> {
        let uri = params.text_document.text_document_identifier.uri;
        let path = self.path(&uri);
        let document = self.open.get(&path).and_then(|_| self.workspace.document(&path));
        let mut text = document.ok_or_else(|| Error::new(format!("{uri} is not open")))?.text.clone();
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(&text);
                    let (start, end) = (lines.offset(part.range.start), lines.offset(part.range.end));
                    text.replace_range(start.min(end)..start.max(end), &part.text);
                }
            }
        }
        self.workspace.open(&path, text);
        self.open.insert(path.clone(), (uri, params.text_document.version));
        Ok(path)
    }

    pub fn close(&mut self, uri: &Uri) -> PathBuf {
        let path = self.path(uri);
        self.workspace.close(&path);
        self.open.remove(&path);
        path
    }

    /// The path in the workspace. A text that is in no file is taken to be in the first folder.
    pub fn path(&self, uri: &Uri) -> PathBuf {
        if let Some((path, _)) = self.open.iter().find(|(_, (other, _))| other == uri) {
            return path.clone();
        }
        let in_first_folder = || self.folders.first().cloned().unwrap_or_default().join(file_name_for(uri));
        self.workspace.real_path(&path_of(uri).unwrap_or_else(in_first_folder))
    }

    /// The editor would open a file a second time if its URI were spelled in another way, or did not lead through a link.
    pub fn uri(&self, path: &Path) -> Uri {
        if let Some((uri, _)) = self.open.get(path) {
            return uri.clone();
        }
        let mut folders = self.workspace.roots.iter().zip(&self.folders);
        let respelled = folders.find_map(|(real, folder)| Some(folder.join(path.strip_prefix(real).ok()?)));
        uri_of(respelled.as_deref().unwrap_or(path))
    }

    pub fn location(&self, FileSpan { document, span }: &FileSpan) -> Location {
        Location::new(self.uri(&document.path), Lines::new(&document.text).range(*span))
    }
}

//! Asks `ide` for the answer to each request, and puts it into the types of the protocol.

use std::sync::Arc;

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionParams, CompletionResponse, Definition,
    DefinitionParams, DefinitionResponse, DocumentFormattingParams, Hover, HoverParams, Location,
    MarkupContent, MarkupKind, PrepareRenameParams, PrepareRenameResult, Range, ReferenceParams,
    RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};

use super::editor::Editor;
use super::positions::Lines;
use crate::error::{Kind, Result, Span};
use crate::ide::{Block, Candidate, CandidateKind, Document};
use crate::syntax;

impl Editor {
    /// The script and the byte that a request is about. A script that cannot be read gets an empty answer.
    fn place(&self, params: &TextDocumentPositionParams) -> Option<(Arc<Document>, usize)> {
        let document = self.workspace.document(&self.path(&params.text_document.uri))?;
        let offset = Lines::new(&document.text).offset(params.position);
        Some((document, offset))
    }

    pub fn complete(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let Some((document, offset)) = self.place(&params.text_document_position_params) else {
            return Ok(None);
        };
        let found = self.workspace.complete(&document, offset)?;
        let range = Lines::new(&document.text).range(Span::new(found.start, found.end));
        let has_backquote = document.text[found.start..offset].starts_with('`');
        let items = found.candidates.into_iter().enumerate();
        let items =
            items.map(|(rank, candidate)| completion_item(candidate, rank, range, has_backquote)).collect();
        // The list has only what fits the letters so far, and some fields appear only after their first letter.
        Ok(Some(CompletionList { is_incomplete: true, items, ..CompletionList::default() }.into()))
    }

    pub fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let Some((document, offset)) = self.place(&params.text_document_position_params) else {
            return Ok(None);
        };
        let Some(hover) = self.workspace.hover(&document.path, offset)? else { return Ok(None) };
        let show = |block: Block| match block {
            Block::Code(code) if self.shows_markdown => fenced("mrflow", &code),
            Block::Text(text) if self.shows_markdown => fenced("text", &text),
            Block::Code(text) | Block::Text(text) | Block::Prose(text) => text,
        };
        let value = hover.blocks.into_iter().map(show).collect::<Vec<_>>().join("\n\n");
        let kind = if self.shows_markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
        let range = Lines::new(&document.text).range(hover.span);
        Ok(Some(Hover { contents: MarkupContent { kind, value }.into(), range: Some(range) }))
    }

    pub fn definition(&self, params: DefinitionParams) -> Result<Option<DefinitionResponse>> {
        let place = self.place(&params.text_document_position_params);
        let found = place.and_then(|(document, offset)| self.workspace.definition(&document.path, offset));
        Ok(found.map(|found| Definition::from(self.location(&found)).into()))
    }

    pub fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let Some((document, offset)) = self.place(&params.text_document_position_params) else {
            return Ok(None);
        };
        let found = self.workspace.references(&document.path, offset, params.context.include_declaration)?;
        let mut locations = Vec::new();
        for in_file in found.chunk_by(|left, right| left.document.path == right.document.path) {
            let (uri, lines) = (self.uri(&in_file[0].document.path), Lines::new(&in_file[0].document.text));
            locations.extend(in_file.iter().map(|place| Location::new(uri.clone(), lines.range(place.span))));
        }
        Ok(Some(locations))
    }

    pub fn prepare_rename(&self, params: PrepareRenameParams) -> Result<Option<PrepareRenameResult>> {
        let Some((document, offset)) = self.place(&params.text_document_position_params) else {
            return Ok(None);
        };
        Ok(Some(self.location(&self.workspace.name_to_rename(&document.path, offset)?).range.into()))
    }

    pub fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let Some((document, offset)) = self.place(&params.text_document_position_params) else {
            return Ok(None);
        };
        let changes =
            self.workspace.rename(&document.path, offset, &params.new_name)?.into_iter().map(|file| {
                let lines = Lines::new(&file.document.text);
                let edits = file.edits.into_iter().map(|(span, text)| TextEdit::new(lines.range(span), text));
                (self.uri(&file.document.path), edits.collect())
            });
        Ok(Some(WorkspaceEdit { changes: Some(changes.collect()), ..WorkspaceEdit::default() }))
    }

    pub fn format(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let Some(document) = self.workspace.document(&self.path(&params.text_document.uri)) else {
            return Ok(None);
        };
        match syntax::format(&document.text) {
            Ok(formatted) => Ok(Some(changed_lines(&document.text, &formatted).into_iter().collect())),
            Err(error) if error.kind == Kind::Internal => Err(error),
            // The mistake is marked already. A message at each save would only disturb.
            Err(_) => Ok(None),
        }
    }
}

fn completion_item(candidate: Candidate, rank: usize, range: Range, has_backquote: bool) -> CompletionItem {
    let kind = match candidate.kind {
        CandidateKind::Field => CompletionItemKind::Field,
        CandidateKind::Variable => CompletionItemKind::Variable,
        CandidateKind::Prefix => CompletionItemKind::Module,
        CandidateKind::Stage | CandidateKind::Keyword => CompletionItemKind::Keyword,
        CandidateKind::OwnStage | CandidateKind::OwnFunction | CandidateKind::Function => {
            CompletionItemKind::Function
        }
        CandidateKind::Option => CompletionItemKind::Property,
        CandidateKind::Format => CompletionItemKind::EnumMember,
        CandidateKind::Folder => CompletionItemKind::Folder,
        CandidateKind::File => CompletionItemKind::File,
    };
    // In an editor the user types the space or the bracket, which lets the editor add the closing one.
    let is_path = matches!(candidate.kind, CandidateKind::Folder | CandidateKind::File);
    let new_text = if is_path { candidate.whole() } else { candidate.text.clone() };
    // The editor compares this with what was typed, which may start with a backquote or not.
    let filter_text = match (has_backquote, candidate.text.strip_prefix('`')) {
        (true, None) if !is_path => Some(format!("`{}`", candidate.text)),
        (false, Some(name)) if !is_path => Some(name.into()),
        _ => None,
    };
    let unless_empty = |text: String| (!text.is_empty()).then_some(text);
    CompletionItem {
        label: candidate.text,
        kind: Some(kind),
        detail: unless_empty(candidate.detail),
        documentation: unless_empty(candidate.help).map(Into::into),
        sort_text: Some(format!("{rank:05}")),
        filter_text,
        text_edit: Some(TextEdit::new(range, new_text).into()),
        ..CompletionItem::default()
    }
}

/// A block of Markdown in which the text stays text. Its fence is longer than any in the text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|char| char != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// One edit, without the equal lines at both ends. So the editor's cursor and marks stay where they are.
fn changed_lines(old: &str, new: &str) -> Option<TextEdit> {
    fn equal_bytes<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let start = equal_bytes(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let end = equal_bytes(old[start..].split_inclusive('\n').rev(), new[start..].split_inclusive('\n').rev());
    let range = Lines::new(old).range(Span::new(start, old.len() - end));
    (old != new).then(|| TextEdit::new(range, new[start..new.len() - end].into()))
}

//! Leads from a name to its definition, and to its other uses.

use std::path::Path;
use std::sync::Arc;

use super::document::Document;
use super::symbols::{FileSymbols, Resolver, Symbol, SymbolKind};
use super::workspace::Workspace;
use crate::error::{Result, Span};
use crate::syntax::tree::StatementKind;

/// A part of a script or library.
#[derive(Clone)]
pub struct FileSpan {
    pub document: Arc<Document>,
    pub span: Span,
}

impl Workspace {
    /// Where the name at a position is defined. For the path of a `use`, that is the start of the library.
    pub fn definition(&self, path: &Path, position: usize) -> Option<FileSpan> {
        let mut resolver = Resolver::new(self);
        let file = resolver.file(path)?;
        match file.libraries.iter().find(|(span, _)| (span.start..=span.end).contains(&position)) {
            Some((_, library)) => {
                Some(FileSpan { document: resolver.file(library)?.document.clone(), span: Span::default() })
            }
            None => file
                .symbol_at(position)
                .map(|(_, symbol)| FileSpan { document: symbol.document, span: symbol.name.span }),
        }
    }

    /// Every place that means the same as the name at a position.
    pub fn references(&self, path: &Path, position: usize, with_definition: bool) -> Result<Vec<FileSpan>> {
        let mut resolver = Resolver::new(self);
        let Some((_, symbol)) = resolver.file(path).and_then(|file| file.symbol_at(position)) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for file in self.files_that_see(&mut resolver, &symbol)? {
            let is_definition =
                |span: Span| span == symbol.name.span && file.document.path == symbol.document.path;
            let uses = file.occurrences.iter().filter(|occurrence| occurrence.symbol.is(&symbol));
            let mut spans: Vec<_> = uses.map(|occurrence| occurrence.span).collect();
            spans.retain(|span| with_definition || !is_definition(*span));
            spans.sort();
            found.extend(spans.into_iter().map(|span| FileSpan { document: file.document.clone(), span }));
        }
        Ok(found)
    }

    /// The file of a symbol, and the files that use that file, directly or through other libraries.
    pub(super) fn files_that_see(
        &self,
        resolver: &mut Resolver,
        symbol: &Symbol,
    ) -> Result<Vec<Arc<FileSymbols>>> {
        let mut found: Vec<_> = resolver.file(&symbol.document.path).into_iter().collect();
        // A parameter or a local `let` of a library can give its name to a field in another file.
        let mut statements = symbol.document.statements().iter();
        let is_script = statements.any(|statement| matches!(statement.kind, StatementKind::Evaluate(_)));
        if matches!(symbol.kind, SymbolKind::Prefix | SymbolKind::Variable)
            || is_script && !symbol.is_exported()
        {
            return Ok(found);
        }
        let scripts = match self.scripts(&symbol.document.path) {
            // A file with a statement that runs is seldom a library, so the search is not worth a refusal.
            Err(_) if is_script => return Ok(found),
            scripts => scripts?,
        };
        let mut others = Vec::new();
        for path in scripts.iter().filter(|path| **path != symbol.document.path) {
            // Most of the time goes into parsing, which a file without `use` does not need.
            if self.document(path).is_some_and(|document| document.may_use_libraries()) {
                others.extend(resolver.file(path));
            }
        }
        let mut next = 0;
        while let Some(library) = found.get(next).map(|file| file.document.path.clone()) {
            found.extend(
                others.extract_if(.., |file| file.libraries.iter().any(|(_, used)| *used == library)),
            );
            next += 1;
        }
        Ok(found)
    }
}

//! Turns a syntax tree into a typed logical plan. Every name is resolved here, before any row is read.

mod access;
mod binder;
mod catalog;
mod constants;
mod names;
mod nested_keys;
mod node;
mod quoted_regex;
mod rows;
mod sources;
mod stages;
mod values;
mod weight;

use std::sync::Arc;

pub use binder::{MAX_PLAN_NODES, Planner};
pub use catalog::{Catalog, FileCatalog};
pub use names::Names;
pub use node::*;
pub use values::{FORMS, built_in};

use crate::error::Span;
use crate::formats::Input;
use crate::formats::{Layout, Target};

/// One statement that runs.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Gives the fields to be output, then the labels that `layout` asks for.
    pub root: Arc<Node>,
    pub layout: Layout,
    pub end: End,
    /// The span of the statement.
    pub span: Span,
}

/// What becomes of a statement's rows.
#[derive(Clone, Debug)]
pub enum End {
    Print,
    Store(Arc<Target>, Span),
    Expect(Expectation),
}

#[derive(Clone, Debug)]
pub struct Expectation {
    /// Has the root's visible fields in the same order, or only `line`.
    pub rows: Arc<Node>,
    /// Whether the expected rows are lines of text, to be compared with the lines that would be printed.
    pub as_lines: bool,
    pub ordered: bool,
    pub tolerance: f64,
    pub span: Span,
}

impl Plan {
    /// The fields that are output.
    pub fn fields(&self) -> Vec<(String, crate::data::Type)> {
        self.root.visible().map(|(_, field)| (field.name.clone(), field.ty.clone())).collect()
    }

    /// Visits every node that running this may involve.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Node)) {
        self.root.visit(visitor);
        if let End::Expect(expectation) = &self.end {
            expectation.rows.visit(visitor);
        }
    }

    pub fn inputs(&self) -> Vec<Arc<Input>> {
        let mut inputs = self.root.loads();
        if let End::Expect(expectation) = &self.end {
            inputs.extend(expectation.rows.loads());
        }
        inputs
    }
}

//! Turns a syntax tree into a typed logical plan. This is called *binding*: every name is resolved and every
//! type is checked, before any row is read.
//!
//! The [`Planner`] binds one statement at a time, and asks a [`Catalog`] about the inputs. The [`Plan`] that
//! it gives is plain data, which can be compared, printed and serialized.

mod binder;
mod call_sites;
mod catalog;
mod combiners;
mod constants;
mod expansion;
mod expressions;
mod first_pass;
mod first_values;
mod imports;
mod lets;
mod limits;
mod lineage;
mod made_fields;
mod names;
mod nested_keys;
mod node;
mod own_stages;
mod planner;
mod plotting;
mod print;
mod quoted_regex;
mod repeatable;
mod rows;
mod sources;
mod stages;
mod subplans;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use catalog::{Catalog, FileCatalog, Visitor};
pub use combiners::{DerivedReducer, FoldCombiner, Guarded, Slot, WrittenCombiner};
pub use expressions::{FORMS, function_call, is_built_in};
pub use first_pass::{MAX_FOUND_FIELDS, QueryRunner};
pub use limits::{MAX_PLAN_NODES, MAX_STATEMENT_NODES};
pub use names::{Defined, DefinedKind, Names};
pub use node::*;
pub use own_stages::{FlatPipeline, Scoped};
pub use planner::Planner;
pub use stages::FAILURE_MEMBERS;
pub use subplans::{Subplan, Subplans};

use crate::data::Type;
use crate::error::{Error, Span};
use crate::formats::chart::Plot;
use crate::formats::{Input, Layout, Target};

/// The logical plan of one statement that runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The root gives the fields to be output, and then the labels that `layout` needs.
    pub root: Arc<Node>,
    /// The `let`s and scalars that the nodes refer to by number.
    pub subplans: Subplans,
    pub layout: Layout,
    pub end: End,
    /// The span of the statement.
    pub span: Span,
}

/// What is done with the rows of a statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Print,
    /// Prints them as a file of some format.
    PrintAs(Arc<Target>, Span),
    Store(Arc<Target>, Span),
    /// Draws them. The rows are those that the plot has made of its input.
    Plot(Arc<Plot>, Span),
    Expect(Expectation),
}

/// What an `expect` stage compares the rows with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// The expected rows. They have the root's visible fields in the same order, or only `line`.
    pub rows: Arc<Node>,
    /// Whether the expected rows are lines of text, to be compared with the lines that would be printed.
    pub as_lines: bool,
    pub ordered: bool,
    pub tolerance: f64,
    pub span: Span,
}

impl Plan {
    /// The names and types of the fields that are output.
    pub fn fields(&self) -> Vec<(String, Type)> {
        self.root.visible_types()
    }

    /// The root, and the root of the expected rows if the statement ends with `expect`.
    pub fn roots(&self) -> Vec<&Node> {
        match &self.end {
            End::Expect(expectation) => vec![&self.root, &expectation.rows],
            _ => vec![&self.root],
        }
    }

    /// Visits every node that may run, also those of the subplans.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Node)) {
        self.subplans.visit(&self.roots(), visitor);
    }

    /// The binder's warnings, in the order of the script. Call this before the optimizer, which may remove nodes.
    pub fn warnings(&self) -> Vec<Error> {
        let mut warnings = Vec::new();
        self.visit(&mut |node| warnings.extend(node.warning.clone()));
        warnings.sort_by_key(|warning| warning.span);
        warnings.dedup();
        warnings
    }

    /// The input of each `load` in the statement.
    pub fn inputs(&self) -> Vec<Arc<Input>> {
        self.subplans.inputs(&self.roots())
    }
}

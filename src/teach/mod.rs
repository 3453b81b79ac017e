//! Makes MapReduce visible. `explain` describes a statement's jobs, and `trace` follows real rows through them.
//!
//! Both speak in the script's own stages, so the columns and steps that only the engine needs stay out of sight.

pub mod course;
mod display;
mod explain;
mod outline;
mod pairs;
mod partitioner;
mod summary;
mod trace;
mod wording {
    pub use super::display::{
        expr_text as plain, in_quotes as quoted, script_text as written, shorten as brief, tuple,
        value_text as shown,
    };
    pub use crate::wording::{pluralize as counted, wrap as wrapped};
    pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
        crate::wording::align_columns(rows, |_| false)
    }
}

pub use explain::{ExplainFormat, explain};
pub use trace::{MAX_MAPPERS, PAGE_START, TraceOptions, trace_page, trace_text};

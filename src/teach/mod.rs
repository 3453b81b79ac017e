//! Makes MapReduce visible. `explain` describes a statement's jobs, and `trace` follows real rows through them.
//!
//! Both use the script's own stages, and hide the columns and steps that only the engine needs.

mod cost;
pub mod course;
mod display;
mod explain;
mod pairs;
mod partitioner;
mod statements;
mod summary;
mod trace;
mod verdicts;

pub use cost::cost_text;
pub use explain::{ExplainFormat, explain};
pub use statements::{ShownStatements, plan_statements};
pub use trace::{
    MAX_MAPPERS, MAX_REDUCERS, MAX_TRACED_ROWS, PAGE_START, TraceOptions, trace_page, trace_text,
};
pub use verdicts::combiner_verdicts;

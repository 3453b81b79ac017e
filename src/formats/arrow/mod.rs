//! Arrow, the format in which pandas, Polars, pyarrow and DuckDB pass tables to each other in memory.
//!
//! Types are mapped as for Parquet, and by the same code. The files here only move values between Arrow's buffers
//! and that code.

mod arrays;
mod leaves;
mod read;
mod rows;
mod table;
mod types;
mod write;

pub use table::ArrowTable;
pub use types::with_extension;
pub use write::ArrowTableBuilder;

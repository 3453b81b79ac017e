//! The functions behind `describe`, which is word count over the cells of a table.
//!
//! 1. [`CELLS`] turns each row into its cells, and a shuffle counts each distinct cell of each field.
//! 2. The aggregate `profile` looks at each distinct cell once, and sums up each field.
//! 3. [`DESCRIPTION`] makes the rows that the user sees.

mod cells;
mod description;

pub use cells::{CELLS, CellKind, SLOTS_PER_FIELD};
pub use description::DESCRIPTION;

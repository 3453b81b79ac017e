//! The one check on ranking `auto`s: would [their order](crate::data::order) mislead on this column?
//!
//! A single cell cannot tell. `100%` is a title among titles, and an amount among amounts. So tasks
//! take a [`Census`] of the cells that they rank, and the census of all tasks together gives the verdict.

mod census;
mod cures;
mod spelling;

pub use census::{Census, Purpose};
pub use cures::against_constant;
pub use spelling::Spelling;

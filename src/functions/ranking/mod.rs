//! Checks whether [the order of `auto`s](crate::data::order) would mislead on a column. For example, `$89` is
//! text, so it comes after `$1250`.
//!
//! One cell is not enough to decide: `100%` may be the title of a film, or an amount. So each task counts how
//! its cells are written, in a [`SpellingCounts`]. The counts of all tasks are added up, and then checked.

mod advice;
mod counts;
mod spelling;

pub use advice::against_constant;
pub use counts::{Purpose, SpellingCounts};
pub use spelling::Spelling;

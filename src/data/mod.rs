//! Types, values, exact numbers, and the batches of columns that carry rows through the engine.

mod batch;
mod builder;
mod calendar;
mod clock;
pub mod codec;
mod column;
pub mod copy;
mod digits;
mod faults;
pub mod iso;
pub mod json;
pub mod keys;
mod narrow;
mod number;
mod number_error;
mod numbers;
pub mod operand;
pub mod order;
mod pattern;
mod prefetch;
mod print;
mod records;
pub mod search;
mod size;
pub mod sort;
pub mod template;
mod texts;
mod time;
#[warn(missing_docs)]
mod types;
#[warn(missing_docs)]
mod value;

pub use batch::{BATCH_ROWS, Batch, BatchBuilder};
pub use builder::ColumnBuilder;
pub use clock::Clock;
pub use column::{Column, Lists, pick, rows_where, rows_with};
pub use faults::{Fault, Faults, value_or_fault};
pub use number::{Number, floor_division, multiply, times_power_of_ten};
pub use number_error::NumberError;
pub use numbers::{Numbers, range_of};
pub(crate) use pattern::CharClass;
pub use pattern::Pattern;
pub use prefetch::{prefetch, prefetch_all, prefetch_texts};
pub use print::{
    is_json_number, write_float, write_json, write_json_string, write_scaled, write_time, write_value,
};
pub use records::Records;
pub use size::Size;
pub use texts::{Dictionary, Slice, TextBuilder, Texts};
pub(crate) use time::not_in_iso_form;
pub use time::{Time, TimeKind};
pub use types::{Type, find_field};
pub use value::{Record, TextKind, Value, to_count};

#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;

//! Reads JSON text, as single values or straight into columns. The JSON formats and the function `json` use this.

mod columns;
mod keys;
mod parts;
mod scanner;

pub use columns::{FieldReaders, parse_column};
pub use keys::Keys;
pub use parts::WantedParts;
pub use scanner::{Expected, MAX_NESTING, MAX_VALUES, Scanned, Scanner, parse_value, parse_with_buffer};

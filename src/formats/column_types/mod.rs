//! What the formats with typed values share: the types that columns can have in a file, and the statistics from
//! which `store` chooses them.

mod auto_style;
mod nested;
pub mod plain;
mod short_float;
mod statistics;
mod stored_type;

pub use auto_style::AutoStyle;
pub use nested::{Step, leaf_entries, paths};
pub use plain::PlainNumber;
pub use short_float::widen_float;
pub use statistics::{LeafStatistics, Statistics, has};
pub use stored_type::{ColumnType, Hint, StoredType, TimeUnit};

//! What the formats with typed values share: the types that columns can have in a file, and the statistics from
//! which `store` chooses them.

pub mod auto_style;
pub mod nested;
pub mod plain;
pub mod statistics;
pub mod stored_type;

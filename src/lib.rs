//! mrflow, a MapReduce scripting language.

pub mod data;
pub mod error;
pub mod functions;
pub mod io;
pub mod syntax;

//! mrflow, a MapReduce scripting language.
//!
//! A [`Session`] runs scripts:
//!
//! ```
//! use mrflow::{Counter, Session, Settings};
//!
//! let mut session = Session::new(Settings::default())?;
//! let outcome = session.run(r#"["to be or not to be"] | split | count"#)?;
//! let first = &outcome.tables[0].rows[0];
//! assert_eq!(format!("{} {}", first[0], first[1]), "be 2");
//! assert_eq!(outcome.counters.get(Counter::MapOutput), 6);
//! # Ok::<(), mrflow::Error>(())
//! ```
//!
//! What is exported here at the top is the library's API. The modules are the engine's insides, in the
//! order that a script passes through them; they are public to be read, and may change.

pub mod cli;
pub mod cluster;
pub mod data;
pub mod engine;
pub mod error;
pub mod expr;
pub mod functions;
pub mod io;
pub mod jobs;
pub mod optimize;
pub mod plan;
pub mod session;
pub mod syntax;
pub mod teach;

pub use data::{Type, Value};
pub use engine::{Counter, Counters, Dropped};
pub use error::Error;
pub use session::{Outcome, Session, Settings, Table};

#[cfg(doctest)]
#[doc = include_str!("../book/src/library.md")]
struct LibraryPage;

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
//! What is exported here at the top is the library's API. The modules are the engine's insides; they are
//! public to be read, and may change. Each uses only those before it, so this is an order to read them in:
//!
//! 1. [`wording`]: how names, counts and data are written in messages.
//! 2. [`error`]: what went wrong, where, and how to mend it.
//! 3. [`platform`]: all that differs in a browser.
//! 4. [`threads`]: the threads and the clock that the core may use.
//! 5. [`memory`]: the account of memory that all operators draw on.
//! 6. [`data`]: values, and the batches of columns that carry rows.
//! 7. [`syntax`]: from a script's text to a tree.
//! 8. [`functions`]: the built-in functions and aggregates.
//! 9. [`expr`]: typed expressions, evaluated a batch at a time.
//! 10. [`storage`]: file systems, paths, and output that appears whole or not at all.
//! 11. [`formats`]: reading and writing files.
//! 12. [`plan`]: from a tree to a checked plan.
//! 13. [`optimize`]: rules that make a plan faster, and derive its combiners.
//! 14. [`jobs`]: from a plan to MapReduce jobs.
//! 15. [`engine`]: runs jobs on threads.
//! 16. [`local`]: the threads and processes of this machine.
//! 17. [`cluster`]: runs jobs on Spark.
//! 18. [`session`]: takes a script through all of these.
//! 19. [`teach`]: `explain` and `trace`.
//! 20. [`ide`]: what the REPL and the language server know about a half-typed script.
//! 21. [`cli`]: the `mrflow` command and its REPL. It is the default feature `cli`.
//! 22. `bindings`: the Python module and the playground, behind the features `python` and `playground`.

// The core must not use what clippy.toml lists.
#![cfg_attr(not(test), warn(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types))]

mod bindings;
#[cfg(feature = "cli")]
pub mod cli;
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it starts Spark")]
pub mod cluster;
pub mod data;
pub mod engine;
#[warn(missing_docs)]
pub mod error;
pub mod expr;
pub mod formats;
pub mod functions;
pub mod ide;
pub mod jobs;
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it has the threads and processes")]
pub mod local;
pub mod memory;
pub mod optimize;
pub mod plan;
pub mod platform;
#[warn(missing_docs)]
pub mod session;
pub mod storage;
pub mod syntax;
pub mod teach;
pub mod threads;
pub mod wording;

// The API must be documented. So each of these types, or its module, has `warn(missing_docs)`.
pub use data::{Type, Value};
pub use engine::{Counter, Counters, Dropped, UserCounter};
pub use error::Error;
pub use session::{Outcome, Session, Settings, Table};

#[cfg(doctest)]
#[doc = include_str!("../book/src/library.md")]
struct LibraryPage;

#[cfg(test)]
mod tests {
    use regex::Regex;

    #[test]
    fn each_module_uses_only_those_before_it() {
        let listed = Regex::new(r"(?m)^//! \d+\. \[?`(\w+)`").unwrap();
        let order: Vec<_> =
            listed.captures_iter(include_str!("lib.rs")).map(|found| found[1].to_owned()).collect();
        // A path that names no module, such as `crate::{…}`, could hide any, so it fails too.
        let used = Regex::new(r"\bcrate::(\w*)").unwrap();
        let files: Vec<_> = glob::glob("src/*/**/*.rs").unwrap().map(Result::unwrap).collect();
        assert!(files.len() > order.len());
        for file in files {
            let module = file.iter().nth(1).unwrap();
            let place =
                order.iter().position(|name| module == name.as_str()).expect("every module is listed");
            for found in used.captures_iter(&std::fs::read_to_string(&file).unwrap()) {
                assert!(
                    order[..=place].iter().any(|name| *name == found[1]),
                    "{} uses {}",
                    file.display(),
                    &found[0]
                );
            }
        }
    }
}

//! The formatter: its style, its promises, its limits and its command.
//!
//! `MRFLOW_FUZZ_SECONDS=600 cargo test --test formatting fuzz` fuzzes for that long.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod generate;
mod limits;
#[path = "../common/mutations.rs"]
mod mutations;
mod noise;
mod plans;
mod promises;
mod style;
mod tokens;

use std::sync::LazyLock;

use common::{paths_below, project};

/// Every script of the project that parses: those in files, in the book, and in the tests of the style.
static PROJECT_SCRIPTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut scripts: Vec<_> = style::cases().map(String::from).collect();
    for folder in ["examples", "benches/jobs", "book/src", "tests/cases", "tests/scripts"] {
        for (name, path) in paths_below(&project(folder)) {
            let text = || std::fs::read_to_string(&path).unwrap();
            if name.ends_with(".md") {
                let text = text();
                let blocks = text.split("```mr").skip(1).filter_map(|rest| rest.split("```").next());
                scripts.extend(blocks.filter_map(|block| Some(block.split_once('\n')?.1.into())));
            } else if name.ends_with(".mr") && folder == "tests/scripts" {
                scripts.extend(text().split("\n\n").map(String::from));
            } else if name.ends_with(".mr") {
                scripts.push(text());
            }
        }
    }
    scripts.sort();
    scripts.dedup();
    scripts.retain(|script| parses(script));
    assert!(scripts.len() > 800, "only {} scripts were found", scripts.len());
    scripts
});

fn parses(script: &str) -> bool {
    mrflow::syntax::parse(script, 0).is_ok()
}

/// A value as `{:?}` prints it, but without the positions in the script.
fn without_spans(value: &impl std::fmt::Debug) -> String {
    let text = format!("{value:?}");
    let mut parts = text.split("Span { start: ");
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.split_once('}').map_or(part, |(_, rest)| rest))).collect()
}

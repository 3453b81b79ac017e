//! Keeps the README and the book true. `PAGE=reading cargo test --test book` runs one page's examples.

mod blocks;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod generated;

use rayon::prelude::*;

use self::common::project;

/// The path and text of the README and of each page of the book.
fn pages() -> Vec<(String, String)> {
    let book = common::files_below(&project("book/src")).into_iter();
    let mut pages: Vec<_> = book
        .filter(|(name, _)| name.ends_with(".md"))
        .map(|(name, text)| (format!("book/src/{name}"), text))
        .collect();
    pages.extend(std::fs::read_to_string(project("README.md")).map(|text| ("README.md".into(), text)));
    pages
}

#[test]
fn every_example_does_what_its_page_says() {
    let wanted = std::env::var("PAGE").unwrap_or_default();
    let pages: Vec<_> = pages().into_iter().filter(|(path, _)| path.contains(&wanted)).collect();
    assert!(!pages.is_empty(), "no page is called {wanted}");
    let faults: Vec<_> = pages
        .par_iter()
        .flat_map_iter(|(path, text)| {
            blocks::run(text).into_iter().map(move |(line, fault)| format!("{path}:{line}: {fault}"))
        })
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_page_is_in_the_contents() {
    let summary = std::fs::read_to_string(project("book/src/SUMMARY.md")).unwrap();
    let pages = pages();
    let names = pages.iter().filter_map(|(path, _)| path.strip_prefix("book/src/"));
    let missing: Vec<_> =
        names.filter(|name| *name != "SUMMARY.md" && !summary.contains(&format!("({name})"))).collect();
    assert!(missing.is_empty(), "add {missing:?} to book/src/SUMMARY.md");
}

#[test]
fn the_limits_page_has_the_engines_figures() {
    use mrflow::{expr, plan, session, syntax};
    let page = std::fs::read_to_string(project("book/src/limits.md")).unwrap().replace(',', "");
    for row in [
        format!("| a script | {} MiB |", syntax::MAX_SCRIPT_BYTES >> 20),
        format!("statements in a script | {} |", session::MOST_STATEMENTS),
        format!("stages in a pipeline | {} |", syntax::MAX_STAGES),
        format!("open at once | {} |", syntax::MAX_NESTING),
        format!("in one chain | {} |", syntax::MAX_DEPTH),
        format!("written out | {} |", plan::LARGEST_PLAN),
        format!("`range` | {} items |", expr::LONGEST_LIST),
    ] {
        assert!(page.contains(&row), "{row}");
    }
}

//! Keeps the README and the book true. `PAGE=reading cargo test --test book` runs one page's examples.

mod blocks;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod course;
mod displays;
mod generated;
mod style;
mod vocabulary;

use rayon::prelude::*;

use self::common::project;

/// The path and text of the README and of each page of the book.
fn pages() -> Vec<(String, String)> {
    let book = common::files_below(&project("book/src")).into_iter();
    let mut pages: Vec<_> = book
        .filter(|(name, _)| name.ends_with(".md"))
        .map(|(name, text)| (format!("book/src/{name}"), text))
        .collect();
    pages.push(("README.md".into(), std::fs::read_to_string(project("README.md")).unwrap()));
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
fn every_page_is_in_the_contents_and_the_readme() {
    let [summary, readme] =
        ["book/src/SUMMARY.md", "README.md"].map(|path| std::fs::read_to_string(project(path)).unwrap());
    for (path, _) in pages() {
        let Some(name) = path.strip_prefix("book/src/").filter(|name| *name != "SUMMARY.md") else {
            continue;
        };
        assert!(summary.contains(&format!("({name})")), "add {name} to book/src/SUMMARY.md");
        let is_listed = name.starts_with("course/") || readme.contains(&format!("({path})"));
        assert!(is_listed, "add {path} to the table in README.md");
    }
}

#[test]
fn the_limits_page_has_the_engines_figures() {
    use mrflow::{expr, plan, session, syntax};
    let page = std::fs::read_to_string(project("book/src/limits.md")).unwrap().replace(',', "");
    for row in [
        format!("| a script | {} MiB |", syntax::MAX_SCRIPT_BYTES >> 20),
        format!("statements in a script | {} |", session::MAX_STATEMENTS),
        format!("of its libraries | {} |", session::MAX_LIBRARIES),
        format!("for each `use` | {} |", session::MAX_LIBRARY_STATEMENTS),
        format!("stages in a pipeline | {} |", syntax::MAX_STAGES),
        format!("open at once | {} |", syntax::MAX_NESTING),
        format!("in one chain | {} |", syntax::MAX_DEPTH),
        format!("expanded | {} |", plan::MAX_PLAN_NODES),
        format!("that it uses | {} |", plan::MAX_STATEMENT_NODES),
        format!("`range` | {} items |", expr::MAX_LIST_LENGTH),
    ] {
        assert!(page.contains(&row), "{row}");
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#\s]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for found in link.captures_iter(&blocks::parse(&text).1.join("\n")) {
            let page = project(&path);
            let target = if found[1].is_empty() { page } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap_or_default();
                blocks::parse(&text).1.into_iter().filter_map(anchor).any(|name| name == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{path}: {}", &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

/// What a link calls a line, if that is a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    Some(title.replace(|char: char| !char.is_alphanumeric() && !"-_".contains(char), ""))
}

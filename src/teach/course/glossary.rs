//! The terms of the course. Their source is the book's glossary, where each term has a heading.

use super::markdown_to_text;

const PAGE: &str = include_str!("../../../book/src/glossary.md");

pub struct Term {
    /// The names of the term, with commas between them.
    pub heading: &'static str,
    /// It is Markdown.
    pub definition: &'static str,
}

impl Term {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.heading.split(", ")
    }

    /// The definition as plain text for a terminal.
    pub fn text(&self) -> String {
        markdown_to_text(self.definition)
    }
}

pub fn terms() -> impl Iterator<Item = Term> {
    let sections = PAGE.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
    sections.map(|(heading, definition)| Term { heading: heading.trim(), definition })
}

/// Finds a term by any of its names. Case, hyphens and spaces do not matter, and the name may be a plural.
pub fn find(name: &str) -> Option<Term> {
    let with_name = |wanted: &str| terms().find(|term| term.names().any(|name| simplify(name) == wanted));
    let wanted = simplify(name);
    with_name(&wanted).or_else(|| with_name(wanted.strip_suffix('s')?))
}

/// The whole glossary as plain text for a terminal.
pub fn text() -> String {
    markdown_to_text(PAGE)
}

fn simplify(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '_'], "")
}

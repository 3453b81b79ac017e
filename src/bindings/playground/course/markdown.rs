//! Turns Markdown into a tree, from which the page makes its elements.
//!
//! The tree has no place for HTML or for the address of an image. So a teacher's text can run no code in the page,
//! and can make it fetch nothing.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

use crate::teach::course::{file_of_block, glossary, lesson_of_link};

/// The text inside deeper quotes or lists stays, but without its form. So no tree is too deep for the stack.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// The HTML of the course is comments for its tests. Its links lead to lessons, and its new terms are emphasized.
    Course,
    Teacher,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element {
        #[serde(flatten)]
        kind: Kind,
        children: Vec<Node>,
    },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Kind {
    /// An element of HTML without attributes.
    Plain {
        tag: &'static str,
    },
    Heading {
        level: u8,
    },
    NumberedList {
        start: u64,
    },
    Block {
        language: String,
        file: Option<String>,
    },
    WebLink {
        address: String,
    },
    LessonLink {
        number: usize,
    },
    TermLink {
        heading: &'static str,
    },
}

pub fn to_tree(markdown: &str, author: Author) -> Vec<Node> {
    let mut builder = TreeBuilder { events: Parser::new_ext(markdown, Options::ENABLE_TABLES), author };
    builder.read_children(0)
}

struct TreeBuilder<'a> {
    events: Parser<'a>,
    author: Author,
}

impl TreeBuilder<'_> {
    /// Reads up to the end of the element that has just started.
    fn read_children(&mut self, depth: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        let mut left_out_elements = 0;
        while let Some(event) = self.events.next() {
            match event {
                Event::Start(_) if depth == MAX_DEPTH => left_out_elements += 1,
                Event::End(_) if left_out_elements > 0 => left_out_elements -= 1,
                Event::Start(tag) => {
                    let children = self.read_children(depth + 1);
                    match self.kind_of(tag, &children) {
                        Some(kind) => nodes.push(Node::Element { kind, children }),
                        None => nodes.extend(children),
                    }
                }
                Event::End(_) => break,
                Event::Html(_) | Event::InlineHtml(_) if self.author == Author::Course => {}
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    push_text(&mut nodes, &text)
                }
                Event::SoftBreak => push_text(&mut nodes, " "),
                Event::Code(code) => nodes.push(plain("code", vec![Node::Text(code.into_string())])),
                Event::HardBreak => nodes.push(plain("br", Vec::new())),
                Event::Rule => nodes.push(plain("hr", Vec::new())),
                _ => {}
            }
        }
        nodes
    }

    /// Gives `None` if only the text inside is shown, as for an image or for a link that leads nowhere.
    fn kind_of(&self, tag: Tag, children: &[Node]) -> Option<Kind> {
        let is_course = self.author == Author::Course;
        let tag = match tag {
            Tag::Heading { level, .. } => return Some(Kind::Heading { level: level as u8 }),
            Tag::List(Some(start)) => return Some(Kind::NumberedList { start }),
            Tag::CodeBlock(CodeBlockKind::Fenced(label)) => return Some(block(&label)),
            Tag::CodeBlock(CodeBlockKind::Indented) => return Some(block("")),
            Tag::HtmlBlock if !is_course => return Some(block("")),
            Tag::Link { link_type: LinkType::Email, .. } => return None,
            Tag::Link { dest_url, .. } if is_web_address(&dest_url) => {
                return Some(Kind::WebLink { address: dest_url.into_string() });
            }
            Tag::Link { dest_url, .. } if is_course => {
                return lesson_of_link(&dest_url).map(|number| Kind::LessonLink { number });
            }
            Tag::Emphasis
                if is_course
                    && let [Node::Text(name)] = children
                    && let Some(term) = glossary::find(name) =>
            {
                return Some(Kind::TermLink { heading: term.heading });
            }
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Paragraph => "p",
            Tag::BlockQuote(_) => "blockquote",
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell => "td",
            _ => return None,
        };
        Some(Kind::Plain { tag })
    }
}

fn plain(tag: &'static str, children: Vec<Node>) -> Node {
    Node::Element { kind: Kind::Plain { tag }, children }
}

fn block(label: &str) -> Kind {
    let language = label.split(',').next().unwrap_or_default().into();
    Kind::Block { language, file: file_of_block(label).map(String::from) }
}

fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

fn push_text(nodes: &mut Vec<Node>, text: &str) {
    match nodes.last_mut() {
        Some(Node::Text(before)) => *before += text,
        _ => nodes.push(Node::Text(text.into())),
    }
}

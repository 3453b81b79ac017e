//! A plan in the making, with what the next stage must know about its rows.

use std::sync::Arc;

use hashbrown::HashSet;

use super::{Action, Field, Node, Role, Step};
use crate::error::{Error, Result, Span, nearest};
use crate::expr::Expr;
use crate::formats::EXTRA_COLUMNS;
use crate::formats::Layout;
use crate::syntax::name_as_written;
use crate::syntax::tree::Name;

#[derive(Clone)]
pub(super) struct Rows {
    pub node: Arc<Node>,
    pub key: Key,
    /// The fields that `key` and `value` mean where no field has that name.
    pub key_alias: Option<String>,
    pub value_alias: Option<String>,
    pub partition: Option<Partition>,
    /// Whether the fields are those of a sample of JSON records, so that there may be more.
    pub sampled: bool,
    /// Whether each row is still one loaded record.
    pub as_loaded: bool,
    /// Whether a stage across rows came before.
    pub across: bool,
    /// The number of nodes, counting those that are used twice as two.
    pub size: usize,
}

/// What an aggregate without `by` groups by.
#[derive(Clone, PartialEq)]
pub(super) enum Key {
    None,
    Field(String),
    /// Why the intent cannot be told.
    Unclear(String),
}

#[derive(Clone)]
pub(super) struct Partition {
    pub layout: Layout,
    /// The columns that the labels were computed from, while they last unchanged.
    pub sources: Vec<Option<usize>>,
    /// Whether these are just the reducers of a Streaming job, and no `partition` asked for them.
    pub is_incidental: bool,
    pub span: Span,
}

/// A field that a stage gives.
pub(super) struct Output {
    pub name: String,
    pub value: Expr,
    pub role: Role,
}

impl Output {
    pub fn new(name: &str, value: Expr) -> Self {
        Self { name: name.into(), value, role: Role::Visible }
    }
}

impl Rows {
    pub fn new(action: Action, fields: Vec<Field>, span: Span) -> Self {
        Self {
            node: Arc::new(Node::new(action, Vec::new(), fields, span)),
            key: Key::None,
            key_alias: None,
            value_alias: None,
            partition: None,
            sampled: false,
            as_loaded: false,
            across: false,
            size: 1,
        }
    }

    /// One row with no fields, for computing a single value.
    pub fn unit(span: Span) -> Self {
        let field = Field::new("n", crate::data::Type::Number, Role::Hidden);
        Self::new(Action::Range(Expr::integer(0, span), Expr::integer(1, span)), vec![field], span)
    }

    pub fn fields(&self) -> &[Field] {
        &self.node.fields
    }

    pub fn read(&self, index: usize, span: Span) -> Expr {
        self.fields()[index].read(index, span)
    }

    /// A field as it is.
    pub fn copy(&self, index: usize, span: Span) -> Output {
        let field = &self.fields()[index];
        Output { name: field.name.clone(), value: self.read(index, span), role: field.role }
    }

    /// The visible fields as they are.
    pub fn copies(&self, span: Span) -> Vec<Output> {
        self.node.visible().map(|(index, _)| self.copy(index, span)).collect()
    }

    pub fn exactly(&self, name: &str) -> Option<usize> {
        self.node.visible().find(|(_, field)| field.name == name).map(|(index, _)| index)
    }

    /// A field that has no such name, but answers to it.
    pub fn loosely(&self, name: &str) -> Option<usize> {
        let alias = match name {
            "key" => &self.key_alias,
            "value" => &self.value_alias,
            _ => &None,
        };
        let simplified = |name: &str| {
            name.to_lowercase().replace(|char: char| char.is_whitespace() || "_-.".contains(char), "")
        };
        let headers = self
            .node
            .visible()
            .filter(|(_, field)| field.role == Role::Header && simplified(&field.name) == simplified(name));
        match headers.map(|(index, _)| index).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            [] => self.exactly(alias.as_deref().unwrap_or(name)).or_else(|| self.offered(name)),
            _ => None,
        }
    }

    pub fn offered(&self, name: &str) -> Option<usize> {
        self.fields().iter().position(|field| field.role == Role::Offered && field.name == name)
    }

    /// The visible fields' names, for a message.
    pub fn listed(&self) -> String {
        const MAX_COUNT: usize = 20;
        let mut names: Vec<_> =
            self.node.visible().take(MAX_COUNT + 1).map(|(_, field)| name_as_written(&field.name)).collect();
        names.iter_mut().skip(MAX_COUNT).for_each(|name| *name = "…".into());
        names.join(", ")
    }

    pub fn unknown<'a>(&'a self, name: &Name, others: impl Iterator<Item = &'a str>) -> Error {
        let names = self.node.visible().map(|(_, field)| field.name.as_str());
        let mut help = match nearest(&name.text, names.chain(others)) {
            _ if EXTRA_COLUMNS[..3].contains(&name.text.as_str()) => format!(
                "loaded rows offer it only up to their first stage across rows; keep it with `set {0} = {0}` before that",
                name.text
            ),
            Some(near) => format!("did you mean {}?", backquoted(near)),
            None if matches!(&*name.text, "key" | "value") => {
                format!("`{0}` comes from `emit`, or from an aggregate that has just one {0}", name.text)
            }
            None if name.text == "values" => {
                "`values` is for a `reduce` after `emit`; for the list of a field, write `collect(FIELD)`"
                    .into()
            }
            None if self.node.visible().count() == 1 && self.exactly("line").is_some() => {
                format!(
                    "cut the line into fields first, as in `fields {}, other`, or load it `as csv`",
                    name_as_written(&name.text)
                )
            }
            None if self.as_loaded && self.node.visible().next().is_none() => {
                "the input is empty, or none of its records has a key".into()
            }
            None => format!("if it is meant as text, put it in quotes: \"{}\"", name.text),
        };
        if self.node.visible().next().is_none() {
            return Error::new(format!("nothing is named `{}`", name.text)).at(name.span).with_help(help);
        }
        help += &format!("\nthe fields here are: {}", self.listed());
        Error::new(format!("there is no field `{}`", name.text)).at(name.span).with_help(help)
    }

    /// Puts a node on top, and forgets a key whose field is gone.
    pub fn then(mut self, action: Action, fields: Vec<Field>, span: Span, tolerant: bool) -> Self {
        self.node = Arc::new(Node { tolerant, ..Node::new(action, vec![self.node], fields, span) });
        self.size += 1;
        if let Key::Field(name) = &self.key
            && self.exactly(name).is_none()
        {
            self.key = Key::Unclear(format!("the key `{name}` was dropped"));
        }
        self
    }

    /// Gives the top node another input.
    pub fn and(mut self, other: Rows) -> Self {
        self.size += other.size;
        Arc::make_mut(&mut self.node).inputs.push(other.node);
        self
    }

    /// Keeps these fields, and the hidden columns that still matter.
    pub fn project(mut self, outputs: Vec<Output>, span: Span, tolerant: bool) -> Result<Self> {
        let (fields, values) = self.arrange(outputs, span)?;
        Ok(self.then(Action::Step(Step::Project(values)), fields, span, tolerant))
    }

    /// The fields and values of a node that outputs these, and carries the hidden columns along.
    pub fn arrange(&mut self, mut outputs: Vec<Output>, span: Span) -> Result<(Vec<Field>, Vec<Expr>)> {
        let carried = (0..self.fields().len())
            .filter(|&index| matches!(self.fields()[index].role, Role::Offered | Role::Part));
        outputs.extend(carried.map(|index| self.copy(index, span)));
        if let Some(partition) = &mut self.partition {
            for source in &mut partition.sources {
                *source = source.and_then(|source| {
                    outputs.iter().position(|output| output.value.as_field() == Some(source))
                });
            }
        }
        let mut origins: Vec<_> = outputs.iter().filter_map(|output| output.value.origin()).collect();
        origins.sort_unstable();
        origins.dedup();
        let first_origin = outputs.len();
        outputs.extend(origins.iter().map(|&origin| self.copy(origin, span)));
        let place =
            |output: &Output| Some(first_origin + origins.binary_search(&output.value.origin()?).ok()?);
        let fields = fields_of(&outputs)?
            .into_iter()
            .zip(&outputs)
            .map(|(field, output)| Field { origin: place(output), ..field });
        Ok((fields.collect(), outputs.into_iter().map(|output| output.value).collect()))
    }

    /// The fields after a stage across rows that keeps its columns.
    pub fn fields_after_shuffle(&mut self) -> Vec<Field> {
        (self.across, self.as_loaded) = (true, false);
        let spent = |field: &Field| Field {
            role: if field.role == Role::Offered { Role::Hidden } else { field.role },
            ..field.clone()
        };
        self.fields().iter().map(spent).collect()
    }

    /// A Streaming job's parts say nothing about the parts of a job after it.
    pub fn forget_incidental_parts(&mut self) {
        if self.partition.take_if(|partition| partition.is_incidental).is_some() {
            let fields = Arc::make_mut(&mut self.node).fields.iter_mut();
            fields.filter(|field| field.role == Role::Part).for_each(|field| field.role = Role::Hidden);
        }
    }

    /// For stages that have no way to carry a row's part along.
    pub fn refuse_partition(&mut self, stage: &str) -> Result<()> {
        self.forget_incidental_parts();
        self.partition.as_ref().map_or(Ok(()), |partition| {
            Err(Error::new(format!("these parts cannot be kept through `{stage}`"))
                .at(partition.span)
                .with_help(format!("move the `partition` after the `{stage}`")))
        })
    }
}

/// The fields for these outputs, none of which comes from a loaded row.
pub(super) fn fields_of(outputs: &[Output]) -> Result<Vec<Field>> {
    let mut seen = HashSet::new();
    let field = |output: &'_ Output| {
        let field = Field::new(&output.name, output.value.ty.clone(), output.role);
        if field.is_visible() && !seen.insert(field.name.clone()) {
            return Err(Error::new(format!("two fields would be named `{}`", field.name))
                .at(output.value.span)
                .with_help("give one of them another name, as in `other = …` or `as other`"));
        }
        Ok(field)
    };
    outputs.iter().map(field).collect()
}

fn backquoted(name: &str) -> String {
    let written = name_as_written(name);
    if written == name { format!("`{name}`") } else { format!("{written} (with the backquotes)") }
}

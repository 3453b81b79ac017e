//! The plan of a pipeline up to some stage, with what the next stage must know about its rows.

use std::sync::Arc;

use hashbrown::HashSet;

use super::made_fields::MadeField;
use super::{Action, Field, Node, Role, Step};
use crate::data::Type;
use crate::error::{Error, Misuse, Result, Span};
use crate::expr::Expr;
use crate::formats::{ExtraColumn, Layout, loose_name};
use crate::syntax::name_as_written;
use crate::syntax::tree::Name;
use crate::wording::closest_name;

/// The name of a hidden column that says which file and line a row came from.
pub const ORIGIN: &str = "origin";
/// The name of the hidden column in which [`Action::NumberRows`] gives each row its number.
pub const ROW_NUMBER: &str = "row";

#[derive(Clone)]
pub struct PartialPlan {
    pub node: Arc<Node>,
    pub key: DefaultKey,
    /// If no field is named `key`, the name `key` in a script means this field. `value_alias` does the same for
    /// the name `value`.
    pub key_alias: Option<String>,
    pub value_alias: Option<String>,
    pub(super) made_fields: Vec<MadeField>,
    pub partition: Option<Partition>,
    /// Whether the fields are the keys in a sample of JSON records, so that the input may have more.
    pub has_sampled_fields: bool,
    /// Whether each row is still one loaded record.
    pub is_row_per_record: bool,
    /// Whether a stage came before that needs a job of its own, such as a sort or an aggregate.
    pub is_after_job: bool,
    /// The number of nodes, without those of subplans. A node that is used twice counts twice.
    pub size: usize,
}

/// What an aggregate without `by` groups by.
#[derive(Clone, PartialEq)]
pub enum DefaultKey {
    None,
    Field(String),
    /// It is not clear what the script means, for this reason.
    Unclear(String),
}

/// How a `partition` stage has labelled the rows.
#[derive(Clone)]
pub struct Partition {
    pub layout: Layout,
    /// The columns that the labels were computed from. One is `None` after a stage has changed or dropped it.
    pub source_columns: Vec<Option<usize>>,
    pub owner: PartitionOwner,
    pub span: Span,
}

/// Which job a partition is for. The labels stay on the rows as long as the later jobs can keep them.
#[derive(Clone, Copy, PartialEq)]
pub enum PartitionOwner {
    /// The next shuffle or, if there is none, the output.
    NextJob,
    /// The `partition` stands after a shuffle, and could be its partitioner.
    JobBefore,
    /// A shuffle after the `partition` has used the labels.
    FinishedJob,
    /// No `partition` has asked for the parts. They are the reducers of a Streaming job.
    Streaming,
}

/// A column that a stage computes.
pub struct NamedExpr {
    pub name: String,
    pub value: Expr,
    pub role: Role,
}

impl NamedExpr {
    pub fn new(name: &str, value: Expr) -> Self {
        Self { name: name.into(), value, role: Role::Visible }
    }

    pub fn hidden(name: &str, value: Expr) -> Self {
        Self { name: name.into(), value, role: Role::Hidden }
    }
}

impl PartialPlan {
    pub fn new(action: Action, fields: Vec<Field>, span: Span) -> Self {
        Self {
            node: Arc::new(Node::new(action, Vec::new(), fields, span)),
            key: DefaultKey::None,
            key_alias: None,
            value_alias: None,
            made_fields: Vec::new(),
            partition: None,
            has_sampled_fields: false,
            is_row_per_record: false,
            is_after_job: false,
            size: 1,
        }
    }

    /// One row with no visible fields. An expression that belongs to no row is evaluated on it.
    pub fn one_empty_row(span: Span) -> Self {
        let field = Field::new("n", Type::Number, Role::Hidden);
        Self::new(Action::Range(Expr::integer(0, span), Expr::integer(1, span)), vec![field], span)
    }

    pub fn fields(&self) -> &[Field] {
        &self.node.fields
    }

    /// The expression that reads the column at `index`.
    pub fn column_expr(&self, index: usize, span: Span) -> Expr {
        self.fields()[index].column_expr(index, span)
    }

    /// A column that passes a field on unchanged.
    pub fn keep_field(&self, index: usize, span: Span) -> NamedExpr {
        let field = &self.fields()[index];
        NamedExpr { name: field.name.clone(), value: self.column_expr(index, span), role: field.role }
    }

    /// The positions of the columns that have this role.
    pub fn columns_with(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.fields().len()).filter(move |&index| self.fields()[index].role == role)
    }

    pub fn visible_columns(&self) -> Vec<usize> {
        self.node.visible().map(|(index, _)| index).collect()
    }

    pub fn keep_visible_fields(&self, span: Span) -> Vec<NamedExpr> {
        self.node.visible().map(|(index, _)| self.keep_field(index, span)).collect()
    }

    /// The position of the visible field that has exactly this name.
    pub fn find_exact(&self, name: &str) -> Option<usize> {
        self.node.visible().find(|(_, field)| field.name == name).map(|(index, _)| index)
    }

    /// The position of the field that a name means. An exact name comes first.
    pub fn find_field(&self, name: &str) -> Option<usize> {
        self.find_exact(name).or_else(|| self.find_loose(name))
    }

    /// The position of a field that a name means without being its exact name: a header that is spelled a
    /// little differently, the field that `key` or `value` stands for, or a metadata field.
    pub fn find_loose(&self, name: &str) -> Option<usize> {
        // Dots are ignored too, because a name without backquotes cannot have one. The whole name is put in
        // lower case first, because the lower case of the Greek sigma depends on its place in the word.
        let simplify = |name: &str| loose_name(&name.to_lowercase()).replace('.', "");
        let wanted = simplify(name);
        let mut headers = self
            .columns_with(Role::VisibleFromHeader)
            .filter(|&index| simplify(&self.fields()[index].name) == wanted);
        if let Some(first) = headers.next() {
            return if headers.next().is_none() { Some(first) } else { None };
        }
        let alias = match name {
            "key" => self.key_alias.as_deref(),
            "value" => self.value_alias.as_deref(),
            _ => None,
        };
        self.find_exact(alias.unwrap_or(name)).or_else(|| self.find_metadata(name))
    }

    pub fn find_metadata(&self, name: &str) -> Option<usize> {
        self.fields().iter().position(|field| field.role == Role::Metadata && field.name == name)
    }

    /// The names of the visible fields, for a message.
    pub fn field_list(&self) -> String {
        const MAX_LISTED: usize = 20;
        let mut names: Vec<_> =
            self.node.visible().take(MAX_LISTED).map(|(_, field)| name_as_written(&field.name)).collect();
        if self.node.visible().count() > MAX_LISTED {
            names.push("…".into());
        }
        names.join(", ")
    }

    /// The error for a name that is not a field. `others` are further names that the script may have meant.
    pub fn unknown_field<'a>(&'a self, name: &Name, others: impl Iterator<Item = &'a str>) -> Error {
        let names = self.node.visible().map(|(_, field)| field.name.as_str());
        let mut help = match closest_name(&name.text, names.chain(others)) {
            _ if ExtraColumn::NAMEABLE_BY_SCRIPT.iter().any(|extra| extra.name() == name.text) => format!(
                "loaded rows have this field only until the first stage that works across rows, such as `sort`; to keep it, put `set {0} = {0}` before that stage",
                name.text
            ),
            _ if matches!(&*name.text, "True" | "False") => format!("write `{}`", name.text.to_lowercase()),
            _ if matches!(&*name.text, "None" | "NULL") => "write `null`".into(),
            Some(near) => format!("did you mean {}?", backquoted(near)),
            None if matches!(&*name.text, "key" | "value") => {
                format!("`{0}` comes from `emit`, or from an aggregate that has just one {0}", name.text)
            }
            None if name.text == "values" => {
                "`values` is for a `reduce` after `emit`; for the list of a field, write `collect(FIELD)`"
                    .into()
            }
            None if self.node.visible().count() == 1 && self.find_exact("line").is_some() => format!(
                "split the line into fields first, as in `fields {}, other`, or load it `as csv`",
                name_as_written(&name.text)
            ),
            None if self.is_row_per_record && self.node.visible().next().is_none() => {
                "the input is empty, or none of its records has a key".into()
            }
            None => format!("if you mean text, put it in quotes: \"{}\"", name.text),
        };
        if self.node.visible().next().is_none() {
            return Error::new(format!("nothing is named `{}`", name.text))
                .with_misuse(Misuse::UnknownName)
                .at(name.span)
                .with_help(help);
        }
        help += &format!("\nthe fields here are: {}", self.field_list());
        Error::new(format!("there is no field `{}`", name.text))
            .with_misuse(Misuse::UnknownField)
            .at(name.span)
            .with_help(help)
    }

    /// Adds a node that reads these rows. If it drops the field of the default key, that key becomes unclear.
    pub fn add_node(mut self, action: Action, fields: Vec<Field>, span: Span, has_try: bool) -> Self {
        self.node = Arc::new(Node { has_try, ..Node::new(action, vec![self.node], fields, span) });
        self.size += 1;
        if let DefaultKey::Field(name) = &self.key
            && self.find_exact(name).is_none()
        {
            self.key = DefaultKey::Unclear(format!("the key `{name}` was dropped"));
        }
        self
    }

    /// Gives the top node another input.
    pub fn add_input(mut self, other: PartialPlan) -> Self {
        self.size += other.size;
        Arc::make_mut(&mut self.node).inputs.push(other.node);
        self
    }

    /// Notes on the top node that its stage reads these scalars.
    pub fn with_scalars(mut self, scalars: Vec<usize>) -> Self {
        if !scalars.is_empty() {
            Arc::make_mut(&mut self.node).scalars.extend(scalars);
        }
        self
    }

    /// Adds a node that computes these columns, and keeps the hidden columns that are still needed.
    pub fn project(mut self, outputs: Vec<NamedExpr>, span: Span, has_try: bool) -> Result<Self> {
        let (fields, values) = self.fields_and_values(outputs, span)?;
        Ok(self.add_node(Action::Step(Step::Project(values)), fields, span, has_try))
    }

    /// The fields and expressions of a node that computes `outputs`. After them come the metadata, the
    /// labels, and the origins that all of these refer to.
    pub fn fields_and_values(
        &mut self,
        mut outputs: Vec<NamedExpr>,
        span: Span,
    ) -> Result<(Vec<Field>, Vec<Expr>)> {
        // The script does not list these columns, but later stages may need them.
        for (index, field) in self.fields().iter().enumerate() {
            if matches!(field.role, Role::Metadata | Role::PartLabel | Role::CopyOfInput | Role::Failure) {
                outputs.push(self.keep_field(index, span));
            }
        }
        // The columns that the labels were computed from get new positions.
        if let Some(partition) = &mut self.partition {
            for source in &mut partition.source_columns {
                *source = source.and_then(|source| {
                    outputs.iter().position(|output| output.value.as_field() == Some(source))
                });
            }
        }
        // Each origin column that an output needs is appended once, and the fields point to it.
        let mut origins: Vec<_> = outputs.iter().filter_map(|output| output.value.origin()).collect();
        origins.sort_unstable();
        origins.dedup();
        let first_origin = outputs.len();
        outputs.extend(origins.iter().map(|&origin| self.keep_field(origin, span)));
        let mut fields = fields_of(&outputs)?;
        for (field, output) in fields.iter_mut().zip(&outputs) {
            let position = output.value.origin().and_then(|origin| origins.binary_search(&origin).ok());
            field.origin_column = position.map(|position| first_origin + position);
        }
        Ok((fields, values_of(outputs)))
    }

    /// Notes that these rows go through a job that keeps their columns, and returns the fields after it.
    pub fn pass_through_job(&mut self) -> Vec<Field> {
        self.is_after_job = true;
        self.is_row_per_record = false;
        hide_metadata(self.fields().to_vec())
    }

    /// These rows after a job that has replaced all their fields, such as an aggregate.
    pub fn after_replacing_job(self) -> Self {
        Self {
            key: DefaultKey::None,
            key_alias: None,
            value_alias: None,
            has_sampled_fields: false,
            is_row_per_record: false,
            is_after_job: true,
            ..self
        }
    }

    /// `stream` with a mapper and a reducer (Hadoop Streaming) partitions its rows. This forgets those parts,
    /// because they do not decide the parts of a later job.
    pub fn forget_streaming_parts(&mut self) {
        if !self.partition.as_ref().is_some_and(|partition| partition.owner == PartitionOwner::Streaming) {
            return;
        }
        self.drop_labels();
    }

    /// Ends a partition that has been the partitioner of an earlier job, so that the next job can have its own.
    /// Folders are a form of the output, so they never end.
    pub fn end_earlier_partition(&mut self) {
        self.forget_streaming_parts();
        let Some(Partition {
            layout: layout @ Layout::Parts(_),
            span,
            owner: PartitionOwner::JobBefore | PartitionOwner::FinishedJob,
            ..
        }) = self.partition.clone()
        else {
            return;
        };
        let labels = self.columns_with(Role::PartLabel).map(|index| self.column_expr(index, span)).collect();
        let step = Action::Step(Step::EndPartition { layout, labels });
        *self = self.clone().add_node(step, self.fields().to_vec(), span, false);
        self.drop_labels();
    }

    /// Notes that a shuffle has used the labels of these rows, if they have any.
    pub fn mark_partition_used(&mut self) {
        if let Some(partition) = &mut self.partition
            && partition.owner != PartitionOwner::Streaming
        {
            partition.owner = PartitionOwner::FinishedJob;
        }
    }

    fn drop_labels(&mut self) {
        self.partition = None;
        for field in &mut Arc::make_mut(&mut self.node).fields {
            if field.role == Role::PartLabel {
                field.role = Role::Hidden;
            }
        }
    }

    /// Fails if the rows are partitioned for a job that is still to come. A stage that cannot keep the labels of its rows calls this.
    pub fn refuse_partition(&mut self, stage: &str) -> Result<()> {
        self.end_earlier_partition();
        let Some(partition) = &self.partition else { return Ok(()) };
        Err(Error::new(format!("`{stage}` cannot keep the parts that this `partition` makes"))
            .at(partition.span)
            .with_help(format!("move the `partition` after the `{stage}`")))
    }
}

/// The fields for these columns, without origins. Fails if two visible fields have the same name.
pub fn fields_of(outputs: &[NamedExpr]) -> Result<Vec<Field>> {
    let mut names = HashSet::new();
    let mut fields = Vec::new();
    for output in outputs {
        let field = Field::new(&output.name, output.value.ty.clone(), output.role);
        if field.is_visible() && !names.insert(&output.name) {
            return Err(Error::new(format!("two fields would be named `{}`", field.name))
                .at(output.value.span)
                .with_help("give one of them another name, as in `other = …` or `as other`"));
        }
        fields.push(field);
    }
    Ok(fields)
}

pub fn values_of(outputs: Vec<NamedExpr>) -> Vec<Expr> {
    outputs.into_iter().map(|output| output.value).collect()
}

/// A script can name `file`, `offset` and `line_number` only up to the first job.
pub fn hide_metadata(mut fields: Vec<Field>) -> Vec<Field> {
    for field in &mut fields {
        if field.role == Role::Metadata {
            field.role = Role::Hidden;
        }
    }
    fields
}

fn backquoted(name: &str) -> String {
    let written = name_as_written(name);
    if written == name { format!("`{name}`") } else { format!("{written} (with the backquotes)") }
}

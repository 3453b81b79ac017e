//! `stream`, which pipes rows through another program. A Hadoop Streaming job is two of these, with a sort
//! between.

use regex::Regex;

use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::null;
use crate::expr::{Expr, Operation};
use crate::formats::{Format, Layout};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::names::{Definition, Entry, Names};
use crate::plan::rows::{NamedExpr, PartialPlan, Partition, PartitionOwner};
use crate::plan::{Action, Field, Processes, Role, Sort, SortKey, Step, Stream};
use crate::syntax::tree::{self, ExprKind, Name};

/// In Streaming, the key of a line is the text before its first tab. The engine has put a tab into every
/// line.
const KEY_PATTERN: &str = "^([^\t]*)";

// The columns that a `stream` gives, and the key that a Streaming job appends to them.
const LINE: usize = 0;
const PART: usize = 1;
const KEY: usize = 2;

impl Binder<'_> {
    /// The rows for a mapper that directly follows its source. As in Hadoop, it gets the lines of a file as
    /// they are, whatever the file's name says. Only Parquet has no lines, and is sent as rows.
    pub fn mapper_input(&mut self, source: &tree::Expr, names: &Names) -> BindResult<PartialPlan> {
        let as_written = self.bind_rows(source, names);
        let Some((load, names)) = find_load(source, names) else { return as_written };
        if let Ok(rows) = &as_written
            && self.planner.subplans.inputs(&[&rows.node]).iter().any(|input| !input.format.has_lines())
        {
            return as_written;
        }
        let mut load = load.clone();
        load.location.format = Some(Name::new(Format::default().name(), source.span));
        let is_for_text = |name: &Name| matches!(&*name.text, "encoding" | "skip" | "comment" | "footer");
        load.location.options.retain(|(name, _)| is_for_text(name));
        match self.bind_rows(&tree::Expr { kind: ExprKind::Load(load.into()), span: source.span }, names) {
            // Only the line is kept, because the fields of `name=value` folders are not in the file.
            Ok(lines) => {
                let line = lines.keep_field(0, source.span);
                Ok(lines.project(vec![line], source.span, false)?)
            }
            Err(error) => as_written.and(Err(error)),
        }
    }

    pub fn stream_job(
        &mut self,
        rows: PartialPlan,
        mapper: &tree::Expr,
        reducer: &tree::Expr,
        into: Option<&tree::Expr>,
    ) -> BindResult<PartialPlan> {
        let span = self.span;
        let parts = into.map_or(Ok(1), |into| self.part_count(into))?;
        let file = rows.find_metadata("file");
        let mapped = self.pipe_through(rows, mapper, Processes::PerFile, file)?;
        let pairs = with_part_and_key(mapped, parts, span)?;
        let keys = [PART, KEY]
            .map(|index| SortKey { value: pairs.column_expr(index, span), descending: false })
            .into();
        let sorted = self.add_job_node(pairs, Action::Sort(Sort { keys, limit: None }));
        let reduced = self.pipe_through(sorted, reducer, Processes::PerPart(parts), Some(PART))?;
        if into.is_none() {
            return Ok(reduced);
        }
        let label = NamedExpr { role: Role::PartLabel, ..reduced.keep_field(PART, span) };
        let outputs = vec![reduced.keep_field(LINE, span), label];
        let partition = Partition {
            layout: Layout::Parts(parts),
            source_columns: vec![None],
            owner: PartitionOwner::Streaming,
            span,
        };
        Ok(PartialPlan { partition: Some(partition), ..reduced.project(outputs, span, false)? })
    }

    /// Sends the visible fields through a program. The column `per` chooses the process for each row.
    pub fn pipe_through(
        &mut self,
        mut rows: PartialPlan,
        command: &tree::Expr,
        processes: Processes,
        per: Option<usize>,
    ) -> BindResult<PartialPlan> {
        rows.refuse_partition("stream")?;
        self.require_all_fields(&rows);
        let stream = Stream { command: self.command(command)?, processes };
        let process = match per {
            Some(index) => rows.column_expr(index, self.span),
            None => null(&Type::Null, self.span),
        };
        let process_field = Field::new("part", process.ty.clone(), Role::Hidden);
        let mut fields = Vec::new();
        let mut values = Vec::new();
        for (index, field) in rows.node.visible() {
            fields.push(Field { origin_column: None, ..field.clone() });
            values.push(rows.column_expr(index, self.span));
        }
        fields.push(process_field.clone());
        values.push(process);
        let rows = rows.add_node(Action::Step(Step::Project(values)), fields, self.span, false);
        let fields = vec![Field::new("line", Type::Text, Role::Visible), process_field];
        Ok(self.add_node(rows, Action::Stream(stream), fields).after_replacing_job())
    }

    fn command(&mut self, written: &tree::Expr) -> BindResult<Vec<String>> {
        if !self.planner.catalog.allows_programs() {
            return Err(Error::new("`stream` cannot run a program in a sandbox")
                .at(written.span)
                .with_help("write the step with mrflow's own stages")
                .into());
        }
        match self.constant_value(written, "a command")?.as_list() {
            Some(words @ [_, ..]) => Ok(words.iter().map(Value::to_string).collect()),
            _ => Err(Error::new("a command is a list of a program and its arguments")
                .at(written.span)
                .with_help("write it as `[\"python3\", \"mapper.py\"]`; it runs without a shell")
                .into()),
        }
    }
}

/// Gives each line of a mapper the columns [`PART`] and [`KEY`], as Hadoop's hash partitioner computes them.
fn with_part_and_key(lines: PartialPlan, parts: usize, span: Span) -> Result<PartialPlan> {
    let regex = Regex::new(KEY_PATTERN).map_err(|error| Error::new(error.to_string()))?;
    let step = Step::Parse { text: lines.column_expr(LINE, span), regex: regex.into(), groups: vec![1] };
    let mut fields = lines.fields().to_vec();
    fields.push(Field::new("key", Type::Auto, Role::Hidden));
    let parsed = lines.add_node(Action::Step(step), fields, span, false);

    // An empty key is parsed as null, and must be hashed as the empty text.
    let empty = Expr::constant(Value::text(""), Type::Text, span);
    let key = parsed.column_expr(KEY, span).convert_to(&Type::Text);
    let key = Expr::new(Operation::Coalesce, vec![key, empty], Type::Text, span);
    let part =
        Expr::new(Operation::Part { parts, value_is_part: false }, vec![key.clone()], Type::Number, span);
    let outputs =
        vec![parsed.keep_field(LINE, span), NamedExpr::hidden("part", part), NamedExpr::hidden("key", key)];
    parsed.project(outputs, span, false)
}

/// If a source is a `load` or names one: that `load`, and the names that it can see.
fn find_load<'a>(source: &'a tree::Expr, names: &'a Names) -> Option<(&'a tree::Load, &'a Names)> {
    match &source.kind {
        ExprKind::Load(load) => Some((load, names)),
        ExprKind::Name(name) => match names.meaning(name)? {
            Entry { definition: Definition::Let { value, .. }, outer, .. } => find_load(value, outer),
            Entry { definition: Definition::Argument { value, scope, .. }, .. } => {
                find_load(value, &scope.names)
            }
            _ => None,
        },
        _ => None,
    }
}

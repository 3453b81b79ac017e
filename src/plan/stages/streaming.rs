//! `stream`: rows through another program, and Hadoop Streaming as two of those around a sort.

use std::sync::Arc;

use regex::Regex;

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::formats::Format;
use crate::formats::Layout;
use crate::plan::binder::Binder;
use crate::plan::names::{Definition, Entry, Names};
use crate::plan::rows::{Key, Output, Partition, Rows};
use crate::plan::{Action, Field, Processes, Role, Sort, SortKey, Step, Stream};
use crate::syntax::tree::{self, ExprKind, Name};

/// A Streaming line's key is all before its first tab. The reader has put a tab into every line.
const KEY: &str = "^([^\t]*)";

impl Binder<'_> {
    pub(super) fn stream(&mut self, rows: Rows, command: &tree::Expr) -> Result<Rows> {
        self.through(rows, command, Processes::One, None)
    }

    /// The rows for a mapper that directly follows its source. As in Hadoop, it gets the lines of a file as they
    /// are, whatever the file's name says. Only Parquet has no lines, and is sent as rows.
    pub(super) fn mapper_input(&mut self, source: &tree::Expr, names: &Names) -> Result<Rows> {
        let as_written = self.rows(source, names);
        let Some((load, names)) = load_behind(source, names) else { return as_written };
        let is_parquet = |rows: &Rows| rows.node.loads().iter().any(|input| input.format == Format::Parquet);
        if as_written.as_ref().is_ok_and(is_parquet) {
            return as_written;
        }
        let mut load = load.clone();
        load.location.format = Some(Name { text: Format::Text.name().into(), span: source.span });
        load.location
            .options
            .retain(|(name, _)| matches!(&*name.text, "encoding" | "skip" | "comment" | "footer"));
        match self.rows(&tree::Expr { kind: ExprKind::Load(load.into()), span: source.span }, names) {
            // The fields of `name=value` folders are not in the file.
            Ok(lines) => {
                let line = lines.copy(0, source.span);
                lines.project(vec![line], source.span, false)
            }
            Err(error) => as_written.and(Err(error)),
        }
    }

    pub(super) fn stream_job(
        &mut self,
        rows: Rows,
        mapper: &tree::Expr,
        reducer: &tree::Expr,
        into: Option<&tree::Expr>,
    ) -> Result<Rows> {
        let (parts, span) = (into.map_or(Ok(1), |into| self.parts(into))?, self.span);
        let file = rows.offered("file");
        let mapped = self.through(rows, mapper, Processes::PerFile, file)?;

        let regex = Arc::new(Regex::new(KEY).map_err(|error| Error::new(error.to_string()))?);
        let step = Step::Parse { text: mapped.read(0, span), regex, groups: vec![1] };
        let fields =
            mapped.fields().iter().cloned().chain([Field::new("key", Type::Auto, Role::Hidden)]).collect();
        let keyed = mapped.then(Action::Step(step), fields, span, false);
        let sides = vec![
            keyed.read(2, span).converted(&Type::Text),
            Expr::constant(Value::text(""), Type::Text, span),
        ];
        let key = Expr::new(Operation::Coalesce, sides, Type::Text, span);
        let part =
            Expr::new(Operation::Part { parts, checked: false }, vec![key.clone()], Type::Number, span);
        let hidden = |name, value| Output { role: Role::Hidden, ..Output::new(name, value) };
        let outputs = vec![keyed.copy(0, span), hidden("part", part), hidden("key", key)];
        let labelled = keyed.project(outputs, span, false)?;

        let keys =
            [1, 2].map(|index| SortKey { value: labelled.read(index, span), descending: false }).into();
        let sorted = self.across(labelled, Action::Sort(Sort { keys, limit: None }));
        let reduced = self.through(sorted, reducer, Processes::PerPart(parts), Some(1))?;
        if into.is_none() {
            return Ok(reduced);
        }
        let outputs = vec![reduced.copy(0, span), Output { role: Role::Part, ..reduced.copy(1, span) }];
        let partition =
            Partition { layout: Layout::Parts(parts), sources: vec![None], is_incidental: true, span };
        Ok(Rows { partition: Some(partition), ..reduced.project(outputs, span, false)? })
    }

    /// Sends the visible fields through a program. The column `per` chooses among its processes.
    fn through(
        &mut self,
        mut rows: Rows,
        command: &tree::Expr,
        processes: Processes,
        per: Option<usize>,
    ) -> Result<Rows> {
        rows.refuse_partition("stream")?;
        self.use_whole(&rows);
        let stream = Stream { command: self.command(command)?, processes };
        let per = per
            .map_or(Expr::constant(Value::Null, Type::Null, self.span), |index| rows.read(index, self.span));
        let chooser = Field::new("part", per.ty.clone(), Role::Hidden);
        let (mut fields, mut values): (Vec<_>, Vec<_>) = rows
            .node
            .visible()
            .map(|(index, field)| (Field { origin: None, ..field.clone() }, rows.read(index, self.span)))
            .unzip();
        fields.push(chooser.clone());
        values.push(per);
        let rows = rows.then(Action::Step(Step::Project(values)), fields, self.span, false);
        let rows = self.then(
            rows,
            Action::Stream(stream),
            vec![Field::new("line", Type::Text, Role::Visible), chooser],
        );
        Ok(Rows {
            key: Key::None,
            key_alias: None,
            value_alias: None,
            sampled: false,
            as_loaded: false,
            across: true,
            ..rows
        })
    }

    fn command(&mut self, written: &tree::Expr) -> Result<Vec<String>> {
        if self.planner.sandbox.is_some() {
            return Err(Error::new("`stream` cannot run a program in a sandbox")
                .at(written.span)
                .with_help("write the step with mrflow's own stages"));
        }
        match self.known(written, "a command")?.as_list() {
            Some(words @ [_, ..]) => Ok(words.iter().map(Value::to_string).collect()),
            _ => Err(Error::new("a command is a list of a program and its arguments")
                .at(written.span)
                .with_help("write it as `[\"python3\", \"mapper.py\"]`; no shell is involved")),
        }
    }
}

/// The `load` that a source is or names, and the names that it was written among.
fn load_behind<'a>(source: &'a tree::Expr, names: &'a Names) -> Option<(&'a tree::Load, &'a Names)> {
    match &source.kind {
        ExprKind::Load(load) => Some((load, names)),
        ExprKind::Name(name) => match names.find(&name.text, false)? {
            Entry { definition: Definition::Let { value, .. }, outer, .. } => load_behind(value, outer),
            Entry { definition: Definition::Argument(argument, scope), .. } => {
                load_behind(argument, &scope.names)
            }
            _ => None,
        },
        _ => None,
    }
}

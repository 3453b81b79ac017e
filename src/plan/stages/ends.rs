//! How a statement ends: its rows are printed, stored, or compared with expected ones.

use std::sync::Arc;

use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::formats::{Layout, Target};
use crate::plan::binder::Binder;
use crate::plan::rows::Rows;
use crate::plan::sources::lineage::Lineage;
use crate::plan::{Action, End, Expectation, Field, Node, Plan, Role, Step};
use crate::syntax::tree::{self, Name, Stage, StageKind, StoreMode};

impl Binder<'_> {
    pub(in crate::plan) fn end(&mut self, rows: Rows, stage: &Stage, span: Span) -> Result<Plan> {
        self.span = stage.span;
        let plan = match &stage.kind {
            _ if stage.tolerant => {
                Err(Error::new("`try` drops rows that fail in a stage, and cannot guard this one")
                    .with_help("remove the `try`"))
            }
            StageKind::Store { location, mode } => self.store(rows, location, *mode, span),
            StageKind::Expect { source, options } => self
                .expectation(&rows, source, options)
                .and_then(|expectation| self.plan(rows, None, End::Expect(expectation), span)),
            _ => unreachable!("only `store` and `expect` are passed"),
        };
        plan.map_err(|error| error.at(stage.span))
    }

    /// Finishes a plan. Its root gives the fields `shown`, by default the visible ones, then the labels.
    pub(in crate::plan) fn plan(
        &mut self,
        rows: Rows,
        shown: Option<Vec<usize>>,
        end: End,
        span: Span,
    ) -> Result<Plan> {
        if !(self.planner.trusts_sample && matches!(end, End::Print)) {
            self.use_whole(&rows);
        }
        let mut columns = shown.unwrap_or_else(|| rows.node.visible().map(|(index, _)| index).collect());
        columns.extend((0..rows.fields().len()).filter(|&index| rows.fields()[index].role == Role::Part));
        Ok(Plan { layout: layout(&rows), root: self.narrowed(rows, &columns), end, span })
    }

    fn narrowed(&self, rows: Rows, columns: &[usize]) -> Arc<Node> {
        if columns.iter().copied().eq(0..rows.fields().len()) {
            return rows.node;
        }
        let fields =
            columns.iter().map(|&index| Field { origin: None, ..rows.fields()[index].clone() }).collect();
        let (values, span) =
            (columns.iter().map(|&index| rows.read(index, self.span)).collect(), rows.node.span);
        rows.then(Action::Step(Step::Project(values)), fields, span, false).node
    }

    fn store(&mut self, rows: Rows, written: &tree::Location, mode: StoreMode, span: Span) -> Result<Plan> {
        let location = self.location(written)?;
        self.planner.may_store(&location)?;
        let mut shown: Vec<_> = rows.node.visible().map(|(index, _)| index).collect();
        if let Some(partition) = &rows.partition
            && let Layout::Folders(names) = &partition.layout
        {
            // `load` gives these fields back from the folder names, so the files leave them out.
            for index in names.iter().filter_map(|name| rows.exactly(name).or_else(|| rows.loosely(name))) {
                if rows.fields()[index].is_visible() && !is_label(&rows.node, index) {
                    let name = &rows.fields()[index].name;
                    return Err(Error::new(format!("the folders and a field are both named `{name}`, but hold different values"))
                        .at(partition.span)
                        .with_help(format!("give the folders another name, or `set {name} = …` first and then `partition by each {name}`")));
                }
                shown.retain(|&other| other != index);
            }
        }
        let rows = self.with_declared_types(rows, written, false)?;
        let fields = shown
            .iter()
            .map(|&index| (rows.fields()[index].name.clone(), rows.fields()[index].ty.clone()))
            .collect();
        let mut target = Target::new(&location, mode, fields, layout(&rows), rows.across)?;
        if target.format.has_kinds_of_cells() {
            let mut lineage = Lineage::default();
            target =
                target.with_hints(shown.iter().map(|&column| lineage.hint(&rows.node, column)).collect());
        }
        self.plan(rows, Some(shown), End::Store(Arc::new(target), self.span), span)
    }

    fn expectation(
        &mut self,
        actual: &Rows,
        source: &tree::Expr,
        options: &[(Name, tree::Expr)],
    ) -> Result<Expectation> {
        let expected = self.rows(source, &self.names.clone())?;
        self.use_whole(&expected);
        let fields: Vec<_> = expected.node.visible().collect();
        let is_lone = fields.len() == 1 && actual.node.visible().count() == 1;
        let as_lines = matches!(fields[..], [(_, only)] if only.name == "line" && matches!(only.ty, Type::Text | Type::Null));
        let columns = if as_lines || is_lone {
            vec![fields[0].0]
        } else {
            self.matched(actual, &expected, "`expect`")?
                .iter()
                .filter_map(|(_, _, expected)| expected.as_field())
                .collect()
        };
        let mut expectation = Expectation {
            rows: self.narrowed(expected, &columns),
            as_lines,
            ordered: true,
            tolerance: 0.0,
            span: self.span,
        };
        for setting in self.settings(options)? {
            match (&*setting.name, &setting.value) {
                ("order", Value::Bool(ordered)) => expectation.ordered = *ordered,
                ("tolerance", Value::Float(tolerance)) => expectation.tolerance = *tolerance,
                ("tolerance", value) if let Some(tolerance) = value.as_number() => {
                    expectation.tolerance = tolerance.to_float()
                }
                _ => {
                    return Err(Error::new("`expect` has no such option")
                        .at(setting.span)
                        .with_help("it takes `order = false` and `tolerance = 1e-9`"));
                }
            }
        }
        Ok(expectation)
    }
}

fn layout(rows: &Rows) -> Layout {
    rows.partition.as_ref().map_or(Layout::Single, |partition| partition.layout.clone())
}

/// Whether a column is an unchanged copy of the one that the label of the same name was copied from.
fn is_label(node: &Node, column: usize) -> bool {
    let mut labels = node.fields.iter().enumerate().filter(|(_, field)| field.role == Role::Part);
    labels.any(|(label, _)| same_source(node, column, label))
}

fn same_source(node: &Node, first: usize, second: usize) -> bool {
    let copied = |column: usize| match &node.action {
        Action::Step(Step::Project(values))
        | Action::Scan(crate::plan::Aggregation { results: values, .. }) => values[column].as_field(),
        Action::Aggregate(aggregation) => {
            aggregation.keys.get(aggregation.results[column].as_field()?)?.as_field()
        }
        _ => Some(column),
    };
    let below =
        if let Action::Shared(shared) = &node.action { Some(&shared.node) } else { node.inputs.first() };
    first == second
        || matches!((below, copied(first), copied(second)), (Some(below), Some(first), Some(second))
            if first.max(second) < below.fields.len() && same_source(below, first, second))
}

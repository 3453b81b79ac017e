//! How a statement ends: its rows are printed, stored, drawn, or compared with expected ones.

use std::sync::Arc;

use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::formats::{Format, Hint, Layout, Location, Target};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::limits::check_plan_size;
use crate::plan::lineage::Lineage;
use crate::plan::rows::PartialPlan;
use crate::plan::{Action, End, Expectation, Field, Node, Plan, Role, Step, Subplans};
use crate::storage::{Access, STANDARD_OUTPUT};
use crate::syntax::tree::{self, Name, Stage, StageKind, StoreMode};

impl Binder<'_> {
    pub fn end(&mut self, rows: PartialPlan, stage: &Stage, span: Span) -> BindResult<Plan> {
        self.span = stage.span;
        if stage.has_try {
            return Err(Error::new("this stage cannot drop rows that fail, so it cannot have `try`")
                .with_help("remove the `try`")
                .into());
        }
        match &stage.kind {
            StageKind::Store { location, mode } => self.store(rows, location, *mode, span),
            StageKind::Expect { source, options } => {
                let expectation = self.expectation(&rows, source, options)?;
                Ok(self.finish_plan(rows, None, End::Expect(expectation), span)?)
            }
            StageKind::Plot(plot) => self.plot(rows, plot, span),
            _ => unreachable!("only the stages that end a statement are passed"),
        }
    }

    /// Finishes a plan. Its root gives the columns `output`, by default the visible ones, and then the labels.
    pub fn finish_plan(
        &mut self,
        rows: PartialPlan,
        output: Option<Vec<usize>>,
        end: End,
        span: Span,
    ) -> Result<Plan> {
        if !(self.planner.trusts_sample && matches!(end, End::Print)) {
            self.require_all_fields(&rows);
        }
        let mut columns = output.unwrap_or_else(|| rows.visible_columns());
        columns.extend(rows.columns_with(Role::PartLabel));
        let layout = layout(&rows);
        let root = self.select_columns(rows, &columns);
        let mut plan = Plan { root, subplans: Subplans::default(), layout, end, span };
        plan.subplans = self.planner.subplans.used_by(&plan.roots());
        check_plan_size(&plan)?;
        Ok(plan)
    }

    fn select_columns(&self, rows: PartialPlan, columns: &[usize]) -> Arc<Node> {
        let keeps_all_columns_in_order = columns.iter().copied().eq(0..rows.fields().len());
        if keeps_all_columns_in_order {
            return rows.node;
        }
        let fields = columns
            .iter()
            .map(|&index| Field { origin_column: None, ..rows.fields()[index].clone() })
            .collect();
        let values = columns.iter().map(|&index| rows.column_expr(index, self.span)).collect();
        let span = rows.node.span;
        rows.add_node(Action::Step(Step::Project(values)), fields, span, false).node
    }

    fn store(
        &mut self,
        rows: PartialPlan,
        syntax: &tree::Location,
        mode: StoreMode,
        span: Span,
    ) -> BindResult<Plan> {
        let location = self.location(syntax)?;
        let is_printed = location.path.as_text() == Some(STANDARD_OUTPUT);
        if !is_printed {
            self.check_access(&location, Access::Store)?;
        }
        let mut output = rows.visible_columns();
        if let Some(partition) = &rows.partition
            && let Layout::Folders(names) = &partition.layout
        {
            // `load` gives these fields back from the folder names, so the files leave them out.
            for name in names {
                let Some(index) = rows.find_field(name) else { continue };
                let is_same = |label| self.have_same_source(&rows.node, index, label);
                if rows.fields()[index].is_visible() && !rows.columns_with(Role::PartLabel).any(is_same) {
                    let name = &rows.fields()[index].name;
                    return Err(folder_name_clash(name).at(partition.span).into());
                }
                output.retain(|&other| other != index);
            }
        }
        let rows = self.with_declared_types(rows, syntax, false)?;
        let output_fields = output.iter().map(|&index| &rows.fields()[index]);
        let fields = output_fields.map(|field| (field.name.clone(), field.ty.clone())).collect();
        let target = Target::new(&location, mode, fields, layout(&rows), rows.is_after_job)?;
        let target = with_hints(target, &rows.node, &output, &self.planner.subplans);
        let end = if is_printed { End::PrintAs(target, self.span) } else { End::Store(target, self.span) };
        Ok(self.finish_plan(rows, Some(output), end, span)?)
    }

    /// Whether two columns of a node are unchanged copies of the same column.
    fn have_same_source(&self, node: &Node, first: usize, second: usize) -> bool {
        if first == second {
            return true;
        }
        let input = match node.action {
            Action::LetRows(number) => Some(&self.planner.subplans[number].root),
            _ => node.inputs.first(),
        };
        match (input, copied_column(node, first), copied_column(node, second)) {
            (Some(input), Some(first), Some(second)) if first.max(second) < input.fields.len() => {
                self.have_same_source(input, first, second)
            }
            _ => false,
        }
    }

    fn expectation(
        &mut self,
        actual: &PartialPlan,
        source: &tree::Expr,
        options: &[(Name, tree::Expr)],
    ) -> BindResult<Expectation> {
        let expected = self.bind_rows(source, &self.names.clone())?;
        self.require_all_fields(&expected);
        let fields: Vec<_> = expected.node.visible().collect();
        let has_one_field = fields.len() == 1 && actual.node.visible().count() == 1;
        let is_line = |field: &Field| field.name == "line" && matches!(field.ty, Type::Text | Type::Null);
        let as_lines = matches!(fields[..], [(_, only)] if is_line(only));
        let columns: Vec<_> = if as_lines || has_one_field {
            expected.visible_columns()
        } else {
            let pairs = self.match_fields(actual, &expected, "`expect`")?;
            pairs.iter().filter_map(|pair| pair.right.as_field()).collect()
        };
        let rows = self.select_columns(expected, &columns);
        let mut expectation = Expectation { rows, as_lines, ordered: true, tolerance: 0.0, span: self.span };
        for setting in self.format_options(options)? {
            match (&*setting.name, &setting.value) {
                ("order", Value::Bool(ordered)) => expectation.ordered = *ordered,
                ("tolerance", Value::Float(tolerance)) => expectation.tolerance = *tolerance,
                ("tolerance", value) if let Some(tolerance) = value.as_number() => {
                    expectation.tolerance = tolerance.to_float()
                }
                _ => {
                    return Err(Error::new("`expect` has no such option")
                        .at(setting.span)
                        .with_help("it takes `order = false` and `tolerance = 1e-9`")
                        .into());
                }
            }
        }
        Ok(expectation)
    }
}

impl Plan {
    /// For each field that the statement prints, what is known about the origin of its values.
    pub fn hints(&self) -> Vec<Hint> {
        let mut lineage = Lineage::new(&self.subplans);
        self.root.visible().map(|(column, _)| lineage.hint(&self.root, column)).collect()
    }

    /// Makes a statement that prints its rows print them in this format, as `store "-"` does.
    pub fn print_as(&mut self, format: Format) -> Result<()> {
        if self.end != End::Print {
            return Ok(());
        }
        let span = self.span;
        let location =
            Location { path: Value::text(STANDARD_OUTPUT), format: Some(format), options: Vec::new(), span };
        let target =
            Target::new(&location, StoreMode::ReplaceOwnOutput, self.fields(), Layout::Single, false)?;
        let output: Vec<_> = self.root.visible().map(|(column, _)| column).collect();
        self.end = End::PrintAs(with_hints(target, &self.root, &output, &self.subplans), span);
        Ok(())
    }
}

/// Parquet and JSON give each column a type. Where a value came from (its lineage) helps the writer to choose
/// it: a column that comes unchanged from Parquet keeps the type that it had there.
fn with_hints(target: Target, node: &Node, output: &[usize], subplans: &Subplans) -> Arc<Target> {
    if !target.format.has_typed_cells() {
        return Arc::new(target);
    }
    let mut lineage = Lineage::new(subplans);
    Arc::new(target.with_hints(output.iter().map(|&column| lineage.hint(node, column)).collect()))
}

fn folder_name_clash(name: &str) -> Error {
    Error::new(format!("the folders and a field are both named `{name}`, but hold different values"))
        .with_help(format!(
            "give the folders another name, or `set {name} = …` first and then `partition by each {name}`"
        ))
}

fn layout(rows: &PartialPlan) -> Layout {
    rows.partition.as_ref().map_or(Layout::Single, |partition| partition.layout.clone())
}

/// The column of a node's input that one of its own columns is a copy of.
fn copied_column(node: &Node, column: usize) -> Option<usize> {
    match &node.action {
        Action::Step(Step::Project(values)) => values[column].as_field(),
        Action::Scan(scan) => scan.results[column].as_field(),
        Action::Aggregate(aggregation) => {
            aggregation.keys.get(aggregation.results[column].as_field()?)?.as_field()
        }
        _ => Some(column),
    }
}

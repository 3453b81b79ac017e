//! `partition`: gives each row a hidden label that says which output part it goes to.

use crate::data::Type;
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::formats::{Layout, MAX_PARTS};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::binary;
use crate::plan::rows::{NamedExpr, PartialPlan, Partition, PartitionOwner, fields_of};
use crate::plan::{Action, Aggregation, Node, Role, Step};
use crate::syntax::tree::{self, ExprKind, Operator, Partitioning};

impl Binder<'_> {
    pub fn partition(
        &mut self,
        mut rows: PartialPlan,
        partitioning: &Partitioning,
    ) -> BindResult<PartialPlan> {
        rows.forget_streaming_parts();
        if rows.partition.is_some() {
            return Err(Error::new("these rows are already partitioned")
                .with_help("each job has one `partition`; for nested folders, write `partition by each a, b`")
                .into());
        }
        let (layout, labels) = match partitioning {
            Partitioning::By { value, part_count } => {
                let names = self.names.clone();
                // Without `into`, the form of the value says how many parts there are.
                let (value, names) =
                    if part_count.is_some() { (value, &names) } else { names.as_written(value) };
                let (parts, label) =
                    self.with_names(names, |binder| binder.part_of_row(&rows, value, part_count.as_ref()))?;
                (Layout::Parts(parts), vec![NamedExpr::new("part", label)])
            }
            Partitioning::Into(count) => {
                let parts = self.part_count(count)?;
                let span = self.span;
                let row_column = rows.fields().len();
                rows = self.number_rows(rows);
                let row = rows.column_expr(row_column, span);
                let total = rows.column_expr(row_column + 1, span);
                // The label is `row * parts // total`, so each part gets an equal share of neighboring rows.
                let product = binary(Operator::Multiply, row, Expr::integer(parts as i64, span), span)?;
                let label = binary(Operator::FloorDivide, product, total, span)?;
                (Layout::Parts(parts), vec![NamedExpr::new("part", label)])
            }
            Partitioning::Each(items) => {
                let labels = self.expr_binder(&rows).named_keys(items, None)?;
                // This fails if two labels have the same name.
                fields_of(&labels)?;
                (Layout::Folders(labels.iter().map(|label| label.name.clone()).collect()), labels)
            }
        };
        let sources: Vec<_> = labels.iter().flat_map(|label| label.value.fields()).collect();
        let fits_job_before = could_partition_job_before(&rows.node, sources.clone());
        let owner = if fits_job_before { PartitionOwner::JobBefore } else { PartitionOwner::NextJob };
        let source_columns = sources.into_iter().map(Some).collect();
        rows.partition = Some(Partition { layout, source_columns, owner, span: self.span });
        let mut outputs = rows.keep_visible_fields(self.span);
        outputs.extend(labels.into_iter().map(|label| NamedExpr { role: Role::PartLabel, ..label }));
        Ok(self.project(rows, outputs)?)
    }

    /// Returns the number of parts, and the expression that gives each row's part.
    fn part_of_row(
        &mut self,
        rows: &PartialPlan,
        written: &tree::Expr,
        into: Option<&tree::Expr>,
    ) -> BindResult<(usize, Expr)> {
        // The value is either the part itself, or the part is the value modulo the number of parts.
        let (value, parts, value_is_part) = match (&written.kind, into) {
            (ExprKind::Binary(Operator::Modulo, value, parts), None) => {
                (self.expr_binder(rows).key(value)?, self.part_count(parts)?, false)
            }
            (_, Some(parts)) => (self.value(rows, written)?, self.part_count(parts)?, true),
            (ExprKind::Match { arms, .. }, None) => {
                let mut largest = 0;
                for arm in arms {
                    if self.value(rows, &arm.result)?.as_constant().is_none() {
                        let message =
                            "this `match` computes a part, so it does not say how many parts there are";
                        let help = "add `into N` after the `match`, where N is the number of parts";
                        return Err(Error::new(message).at(arm.result.span).with_help(help).into());
                    }
                    largest = largest.max(self.constant_count(&arm.result, "a part")?);
                }
                (self.value(rows, written)?, check_part_count(largest + 1, written)?, true)
            }
            _ => {
                return Err(Error::new("this does not say how many parts there are").at(written.span).with_help(
                    "write one of:\n  partition by key % 4\n  partition by match key { \"a\" => 0, _ => 1 }\n  \
                     partition by EXPR into 4\n  partition into 4\n  partition by each city",
                ).into());
            }
        };
        if value_is_part && !matches!(value.ty, Type::Number | Type::Float | Type::Auto) {
            return Err(Error::new(format!("a part is a number, and this is {}", value.ty))
                .at(written.span)
                .with_help(format!("to spread values over the parts, write `partition by x % {parts}`"))
                .into());
        }
        Ok((
            parts,
            Expr::new(Operation::Part { parts, value_is_part }, vec![value], Type::Number, written.span),
        ))
    }

    pub fn part_count(&mut self, written: &tree::Expr) -> BindResult<usize> {
        let parts = self.constant_value(written, "the number of parts")?;
        let parts = parts.as_count();
        Ok(check_part_count(parts.unwrap_or(0), written)?)
    }
}

/// Whether these rows come from a shuffle, and a label that reads these columns would keep each of its keys in one part.
fn could_partition_job_before(mut node: &Node, mut columns: Vec<usize>) -> bool {
    loop {
        match &node.action {
            Action::Aggregate(aggregation) => {
                return columns.iter().all(|&column| column < aggregation.keys.len());
            }
            Action::Sort(_) => return true,
            Action::Join(join) => {
                let key_columns: Vec<_> = join.left_keys.iter().flat_map(Expr::fields).collect();
                return join.is_reduce_side && columns.iter().all(|column| key_columns.contains(column));
            }
            Action::Step(Step::Project(values)) | Action::Scan(Aggregation { results: values, .. }) => {
                columns = columns.iter().flat_map(|&column| values[column].fields()).collect();
                columns.sort_unstable();
                columns.dedup();
                // The columns after those of a scan's input are its running results.
                if columns.last().is_some_and(|&last| last >= node.inputs[0].fields.len()) {
                    return false;
                }
            }
            // That job has its partitioner already.
            Action::Step(Step::EndPartition { .. }) => return false,
            Action::Step(_) if columns.iter().all(|&column| column < node.inputs[0].fields.len()) => {}
            _ => return false,
        }
        node = &node.inputs[0];
    }
}

fn check_part_count(parts: usize, written: &tree::Expr) -> Result<usize> {
    if (1..=MAX_PARTS).contains(&parts) {
        return Ok(parts);
    }
    Err(Error::new(format!("the number of parts must be a whole number from 1 to {MAX_PARTS}"))
        .at(written.span))
}

//! `partition`: gives each row a hidden label that says which output part it goes to.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::formats::{Layout, MAX_PARTS};
use crate::plan::Role;
use crate::plan::binder::Binder;
use crate::plan::rows::{Output, Partition, Rows, fields_of};
use crate::syntax::tree::{self, ExprKind, Operator, Partitioning};

impl Binder<'_> {
    pub(super) fn partition(&mut self, mut rows: Rows, partitioning: &Partitioning) -> Result<Rows> {
        rows.forget_incidental_parts();
        if rows.partition.is_some() {
            return Err(Error::new("these rows are already partitioned")
                .with_help("keep one `partition`; for nested folders, write `partition by each a, b`"));
        }
        let (layout, labels) = match partitioning {
            Partitioning::By { value, into } => {
                let (parts, label) = self.numbered_part(&rows, value, into.as_ref())?;
                (Layout::Parts(parts), vec![Output::new("part", label)])
            }
            Partitioning::Into(count) => {
                let (parts, span) = (self.parts(count)?, self.span);
                rows = self.numbered(rows);
                let [row, total] = [2, 1].map(|from_end| rows.read(rows.fields().len() - from_end, span));
                let calculate = |operator, left, right| {
                    Expr::new(Operation::Arithmetic(operator), vec![left, right], Type::Number, span)
                };
                let label = calculate(
                    Operator::FloorDivide,
                    calculate(Operator::Multiply, row, Expr::integer(parts as i64, span)),
                    total,
                );
                (Layout::Parts(parts), vec![Output::new("part", label)])
            }
            Partitioning::Each(items) => {
                let labels = self.on(&rows, None).named_keys(items, None)?;
                fields_of(&labels)?;
                (Layout::Folders(labels.iter().map(|label| label.name.clone()).collect()), labels)
            }
        };
        let sources = labels.iter().flat_map(|label| label.value.fields()).map(Some).collect();
        rows.partition = Some(Partition { layout, sources, is_incidental: false, span: self.span });
        let mut outputs = rows.copies(self.span);
        outputs.extend(labels.into_iter().map(|label| Output { role: Role::Part, ..label }));
        self.project(rows, outputs)
    }

    /// The number of parts, and each row's.
    fn numbered_part(
        &mut self,
        rows: &Rows,
        written: &tree::Expr,
        into: Option<&tree::Expr>,
    ) -> Result<(usize, Expr)> {
        let (value, parts, checked) = match (&written.kind, into) {
            (ExprKind::Binary(Operator::Modulo, value, parts), None) => {
                (self.on(rows, None).key(value)?, self.parts(parts)?, false)
            }
            (_, Some(parts)) => (self.value(rows, written)?, self.parts(parts)?, true),
            (ExprKind::Match { arms, .. }, None) => {
                let mut largest = 0;
                for arm in arms {
                    let part = self.count(&arm.result, "a part").map_err(|error| {
                        error.with_help("give each arm a fixed part, or add `into N` after the `match`")
                    })?;
                    largest = largest.max(part);
                }
                (self.value(rows, written)?, within_limit(largest + 1, written)?, true)
            }
            _ => {
                return Err(Error::new("this does not say how many parts there are").at(written.span).with_help(
                    "write one of:\n  partition by key % 4\n  partition by match key { \"a\" => 0, _ => 1 }\n  \
                     partition by EXPR into 4\n  partition into 4\n  partition by each city",
                ));
            }
        };
        if checked && !matches!(value.ty, Type::Number | Type::Float | Type::Auto) {
            return Err(Error::new(format!("a part is a number, and this is {}", value.ty))
                .at(written.span)
                .with_help(format!("to spread values over the parts, write `partition by x % {parts}`")));
        }
        Ok((parts, Expr::new(Operation::Part { parts, checked }, vec![value], Type::Number, written.span)))
    }

    pub(super) fn parts(&mut self, written: &tree::Expr) -> Result<usize> {
        let parts = self.known(written, "the number of parts")?;
        within_limit(Value::as_whole(&parts).and_then(|parts| parts.try_into().ok()).unwrap_or(0), written)
    }
}

fn within_limit(parts: usize, written: &tree::Expr) -> Result<usize> {
    if (1..=MAX_PARTS).contains(&parts) {
        return Ok(parts);
    }
    Err(Error::new(format!("the number of parts must be a whole number from 1 to {MAX_PARTS}"))
        .at(written.span))
}

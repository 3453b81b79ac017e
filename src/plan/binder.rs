//! The state of binding one statement. The binder's methods are in `sources`, `stages`, `expressions` and
//! `lets`.

use super::limits::Budget;
use super::names::Names;
use super::rows::{NamedExpr, PartialPlan};
use super::{End, Plan, Planner};
use crate::error::{Error, Span};
use crate::syntax::tree::{self, ExprKind};

pub struct Binder<'a> {
    pub planner: &'a mut Planner,
    /// No other binder of the session has this number.
    pub number: usize,
    pub names: Names,
    /// Counts the work of binding, so that a statement that is too large is refused quickly.
    pub budget: Budget,
    /// The span of the stage that is being bound.
    pub span: Span,
    /// Whether `try` stands before that stage.
    pub has_try: bool,
    /// A *scalar* is a pipeline that is used as a value. These are the numbers of those that the stage reads.
    pub scalars: Vec<usize>,
    /// Whether JSON is scanned for all its keys, and not only sampled.
    pub scans_all_json_keys: bool,
    /// This is set when the meaning of the statement could depend on a JSON key that the sample lacks.
    pub needs_all_json_keys: bool,
    /// This is set when `random` is called on rows that have no column to tell them apart.
    pub needs_row_numbers: bool,
}

/// Why binding ends without a result.
pub enum BindFailure {
    Failed(Error),
    /// The statement loads what an earlier one will store, so its fields are not known until that one has
    /// run.
    PendingOutput,
}

pub type BindResult<T> = Result<T, BindFailure>;

impl From<Error> for BindFailure {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl BindFailure {
    pub fn map_error(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Failed(error) => Self::Failed(change(error)),
            Self::PendingOutput => self,
        }
    }

    /// As [`Error::at`].
    pub fn at(self, span: Span) -> Self {
        self.map_error(|error| error.at(span))
    }
}

impl<'a> Binder<'a> {
    pub fn new(planner: &'a mut Planner, names: &Names) -> Self {
        Self {
            number: planner.next_number(),
            planner,
            names: names.clone(),
            budget: Budget::default(),
            span: Span::default(),
            has_try: false,
            scalars: Vec::new(),
            scans_all_json_keys: false,
            needs_all_json_keys: false,
            needs_row_numbers: false,
        }
    }

    /// Notes that a stage uses all the fields of these rows, so a sample of JSON keys is not enough.
    pub fn require_all_fields(&mut self, rows: &PartialPlan) {
        self.needs_all_json_keys |= rows.has_sampled_fields;
    }

    /// Runs `bind` for a part of the script that can see other names.
    pub fn with_names<T>(&mut self, names: &Names, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.names, names.clone());
        let bound = bind(self);
        self.names = outer;
        bound
    }

    /// Binds a statement that runs. One that is a single value becomes one row with the field `value`.
    pub fn statement(&mut self, expr: &tree::Expr) -> BindResult<Plan> {
        self.span = expr.span;
        let names = self.names.clone();
        let rows = if names.means_rows(expr) || matches!(expr.kind, ExprKind::List(_)) {
            let mut pipeline = self.flatten(expr, &names)?;
            let end = pipeline.stages.pop_if(|last| last.syntax.kind.is_end());
            let rows = self.pipeline(&pipeline)?;
            if let Some(end) = end {
                self.names = end.names.clone();
                return self.end(rows, &end.syntax, expr.span).map_err(|failure| failure.at(end.syntax.span));
            }
            rows
        } else {
            self.bind_stage(PartialPlan::one_empty_row(expr.span), |binder, row| {
                let value = binder.value(&row, expr)?;
                Ok(row.project(vec![NamedExpr::new("value", value)], expr.span, false)?)
            })?
        };
        Ok(self.finish_plan(rows, None, End::Print, expr.span)?)
    }
}

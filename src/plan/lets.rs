//! Binds each `let` once, however often it is used.
//!
//! The result is cached with the definition, so that later statements can use it while its files are
//! unchanged.

use std::sync::{Arc, Mutex};

use super::binder::{BindResult, Binder};
use super::limits::check_let_value;
use super::names::{Definition, Entry};
use super::rows::{NamedExpr, PartialPlan};
use super::{Action, Node, Subplan};
use crate::data::{Time, Type};
use crate::error::Result;
use crate::expr::{Expr, Operation, RuntimeValue};
use crate::syntax::{mention_let_in, tree};
use crate::threads::lock;

/// The largest value of a `let` with scalars in it that is copied to each place where it is used.
const MAX_COPIED_NODES: usize = 1_000;

/// What a `let` stands for.
pub struct Bound {
    /// The rows that it names. If it names a value, this is an empty pipeline that lists the scalars in that
    /// value.
    pub rows: PartialPlan,
    /// `None` if the `let` names rows.
    pub value: Option<Expr>,
}

/// The latest result of binding a `let`, or an argument of a `fn` that means rows.
#[derive(Default)]
pub struct Cache(Mutex<Option<Cached>>);

struct Cached {
    bound: Arc<Bound>,
    /// The number of the binder that made this, or that last found it to be current.
    binder: usize,
    /// Whether other binders may use it. This is false if it could lack some JSON keys.
    is_reusable: bool,
    /// What `now()` gave, if it was called. A later run must then bind the `let` again.
    now: Option<Time>,
}

impl Cache {
    pub fn is_reusable(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|cached| cached.is_reusable)
    }
}

impl Binder<'_> {
    /// What the `let` of this entry stands for.
    pub fn bind_let(&mut self, entry: &Entry) -> BindResult<Arc<Bound>> {
        let Definition::Let { value, is_rows, cache } = &entry.definition else {
            unreachable!("only a `let` is passed")
        };
        if let Some(bound) = self.look_up(cache) {
            return Ok(bound);
        }
        let clock_reads = self.planner.clock.reads;
        let bound = if *is_rows {
            let rows = self.bind_rows(value, &entry.outer);
            rows.map(|rows| Bound { rows: self.share_if_expensive(rows, &entry.name), value: None })
        } else {
            self.bind_let_value(value, entry)
        };
        let with_hint = |error| mention_let_in(error, &entry.name, value);
        let bound = Arc::new(bound.map_err(|failure| failure.map_error(with_hint))?);
        self.planner.bound_lets.push(Arc::downgrade(&bound));
        let is_reusable = !self.needs_all_json_keys;
        let now = self.planner.clock.time_if_read_since(clock_reads);
        *lock(&cache.0) = Some(Cached { bound: bound.clone(), binder: self.number, is_reusable, now });
        Ok(bound)
    }

    /// The rows that are passed to a `fn`. They are bound once, however often its body uses them.
    pub fn cached_rows(
        &mut self,
        cache: &Cache,
        bind: impl FnOnce(&mut Self) -> BindResult<PartialPlan>,
    ) -> BindResult<PartialPlan> {
        if let Some(bound) = self.look_up(cache) {
            return Ok(bound.rows.clone());
        }
        let rows = bind(self)?;
        let bound = Arc::new(Bound { rows: rows.clone(), value: None });
        *lock(&cache.0) = Some(Cached { bound, binder: self.number, is_reusable: false, now: None });
        Ok(rows)
    }

    /// Adds a scalar that the current stage reads, and returns the expression that reads it.
    pub fn add_scalar(&mut self, scalar: Subplan, ty: Type) -> Expr {
        let name = scalar.name.clone();
        let span = scalar.span;
        let number = self.planner.add_subplan(scalar);
        self.scalars.push(number);
        Expr::new(Operation::RuntimeValue(RuntimeValue::new(number, name)), Vec::new(), ty, span)
    }

    fn look_up(&mut self, cache: &Cache) -> Option<Arc<Bound>> {
        let mut cached = lock(&cache.0);
        let cached =
            cached.as_mut().filter(|cached| cached.now.is_none_or(|now| self.planner.clock.shows(now)))?;
        if cached.binder == self.number || cached.is_reusable && self.is_current(&cached.bound) {
            cached.binder = self.number;
            // A `let` that uses this one depends on the time too.
            self.planner.clock.reads += usize::from(cached.now.is_some());
            return Some(cached.bound.clone());
        }
        None
    }

    /// Whether binding a `let` again would give the same result.
    fn is_current(&self, bound: &Bound) -> bool {
        if bound.rows.has_sampled_fields && self.scans_all_json_keys {
            return false;
        }
        let inputs = self.planner.subplans.inputs(&[&bound.rows.node]);
        inputs.iter().all(|input| self.planner.catalog.is_current(input))
    }

    fn bind_let_value(&mut self, written: &tree::Expr, entry: &Entry) -> BindResult<Bound> {
        let outer_names = std::mem::replace(&mut self.names, entry.outer.clone());
        let outer_scalars = std::mem::take(&mut self.scalars);
        let mut value = self.value_without_row(written)?;
        // Each `let` of a chain such as `let b = a + a` would be twice as large as the one before.
        // Text and lists are still copied, so that a value which really doubles is refused.
        let may_grow = matches!(value.ty, Type::Text | Type::List(_) | Type::Record(_));
        if !self.scalars.is_empty() && !may_grow && value.size() > MAX_COPIED_NODES {
            value = self.value_as_scalar(value, &entry.name)?;
        }
        check_let_value(&value, written.span)?;
        self.names = outer_names;
        let scalars = std::mem::replace(&mut self.scalars, outer_scalars);
        Ok(Bound { rows: PartialPlan::one_empty_row(written.span).with_scalars(scalars), value: Some(value) })
    }

    /// Makes a pipeline of one row that computes the value, and returns the expression that reads it.
    fn value_as_scalar(&mut self, value: Expr, name: &str) -> Result<Expr> {
        let ty = value.ty.clone();
        let span = value.span;
        let rows =
            PartialPlan::one_empty_row(span).project(vec![NamedExpr::new("value", value)], span, false)?;
        let root = rows.with_scalars(std::mem::take(&mut self.scalars)).node;
        Ok(self.add_scalar(Subplan { name: name.into(), root, span, round: None, is_kept: false }, ty))
    }

    /// Rows that come from a job become a subplan, which runs once and is kept.
    /// Other rows are cheap to make again, so their nodes are put wherever the `let` is used.
    pub fn share_if_expensive(&mut self, rows: PartialPlan, name: &str) -> PartialPlan {
        let is_shared = matches!(rows.node.action, Action::LetRows(_));
        if is_shared || !rows.is_after_job {
            return rows;
        }
        self.require_all_fields(&rows);
        let span = rows.node.span;
        let subplan =
            Subplan { name: name.into(), root: rows.node.clone(), span, round: None, is_kept: true };
        let number = self.planner.add_subplan(subplan);
        let node = Node::new(Action::LetRows(number), Vec::new(), rows.fields().to_vec(), span);
        PartialPlan { node: Arc::new(node), size: 1, ..rows }
    }
}

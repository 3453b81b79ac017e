//! Visits every part of a syntax tree, so that a pass which changes names or spans need not know each kind of node.

use super::tree::{
    Clause, Expr, ExprKind, FieldPattern, Grouping, Item, KeyValue, Location, Name, Partitioning,
    ReducerOutput, Rejects, Selector, Stage, StageKind, Until,
};
use crate::error::Span;

/// A part of the tree. An expression or a stage is visited before the parts inside it.
pub enum Part<'a> {
    Expr(&'a mut Expr),
    Stage(&'a mut Stage),
    Name(&'a mut Name, NameRole),
    /// The span of an `else store`.
    Span(&'a mut Span),
}

/// What a name does in the place where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameRole {
    /// It is an expression, or the name in `split NAME`. It means a definition if there is one, or else a field.
    Value,
    /// It is called, as a function or as a stage.
    Function,
    /// A stage reads or makes a field with this name.
    Field,
    /// It defines a *local name*: that of a lambda's parameter, a local `let`, a `for` or a `repeat`.
    Local,
    /// It is a key of a record, an option, a format or a type.
    Label,
}

/// Gets each part, and the local names that can be seen there. The innermost is last.
pub type Visit<'a> = dyn FnMut(Part, &[Name]) + 'a;

/// Whether a name is one of the local names that can be seen at its place.
pub fn is_local(name: &Name, locals: &[Name]) -> bool {
    locals.iter().any(|local| local.text == name.text)
}

impl Expr {
    /// Visits this expression and everything inside it.
    pub fn visit_parts(&mut self, visit: &mut Visit) {
        Walk { visit, locals: Vec::new() }.expr(self);
    }
}

impl Part<'_> {
    pub fn span_mut(&mut self) -> &mut Span {
        match self {
            Part::Expr(expr) => &mut expr.span,
            Part::Stage(stage) => &mut stage.span,
            Part::Name(name, _) => &mut name.span,
            Part::Span(span) => span,
        }
    }
}

struct Walk<'a, 'b> {
    visit: &'a mut Visit<'b>,
    locals: Vec<Name>,
}

impl Walk<'_, '_> {
    fn expr(&mut self, expr: &mut Expr) {
        (self.visit)(Part::Expr(expr), &self.locals);
        let outer_locals = self.locals.len();
        match &mut expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Name(name) => self.name(name, NameRole::Value),
            ExprKind::Format(items) | ExprKind::List(items) => self.exprs(items),
            ExprKind::Spread(inner)
            | ExprKind::Negate(inner)
            | ExprKind::Not(inner)
            | ExprKind::Try(inner) => self.expr(inner),
            ExprKind::Formatted(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Index(left, right) => self.exprs([&mut **left, right]),
            ExprKind::Record(entries) => self.options(entries),
            ExprKind::If { condition, then, otherwise } => self.exprs([&mut **condition, then, otherwise]),
            ExprKind::Match { subject, arms } => {
                self.expr(subject);
                for arm in arms {
                    self.exprs(arm.patterns.iter_mut().chain([&mut arm.result]));
                }
            }
            ExprKind::Slice { subject, start, end } => {
                self.exprs([subject].into_iter().chain(start).chain(end).map(|operand| &mut **operand));
            }
            ExprKind::Member(subject, name) => {
                self.expr(subject);
                self.name(name, NameRole::Label);
            }
            ExprKind::Call { name, arguments } => self.call(name, arguments),
            ExprKind::Method { subject, name, arguments } => {
                self.expr(subject);
                self.call(name, arguments);
            }
            ExprKind::Lambda { parameters, body } => {
                parameters.iter_mut().for_each(|parameter| self.define(parameter));
                self.expr(body);
            }
            ExprKind::Let { name, value, body } => {
                self.expr(value);
                self.define(name);
                self.expr(body);
            }
            ExprKind::Load(load) => {
                self.location(&mut load.location);
                self.rejects(load.rejects.as_mut());
            }
            ExprKind::Pipeline { source, stages } => {
                self.expr(source);
                stages.iter_mut().for_each(|stage| self.stage(stage));
            }
        }
        self.locals.truncate(outer_locals);
    }

    fn stage(&mut self, stage: &mut Stage) {
        (self.visit)(Part::Stage(stage), &self.locals);
        let outer_locals = self.locals.len();
        self.stage_kind(&mut stage.kind);
        self.locals.truncate(outer_locals);
        self.rejects(stage.rejects.as_deref_mut());
    }

    fn stage_kind(&mut self, kind: &mut StageKind) {
        match kind {
            StageKind::Split { field, separator, name } => {
                field.iter_mut().for_each(|field| self.name(field, NameRole::Value));
                self.exprs(separator);
                self.fields(name);
            }
            StageKind::Fields { patterns, field, separator } => {
                patterns.iter_mut().for_each(|pattern| self.pattern(pattern));
                self.fields(field);
                self.exprs(separator);
            }
            StageKind::Parse { field, pattern } => {
                self.fields(field);
                self.expr(pattern);
            }
            StageKind::Where(value)
            | StageKind::Combine(value)
            | StageKind::Stream(value)
            | StageKind::Partition(Partitioning::Into(value)) => self.expr(value),
            StageKind::Map(items)
            | StageKind::Rename(items)
            | StageKind::Counter(items)
            | StageKind::Partition(Partitioning::Each(items)) => self.items(items),
            StageKind::Set { items, per } => self.items(items.iter_mut().chain(per)),
            StageKind::Drop(selectors) | StageKind::Distinct(selectors) => self.selectors(selectors),
            StageKind::Unpivot { fields, names } => {
                self.selectors(fields);
                self.fields(names.iter_mut().flat_map(|(name, value)| [name, value]));
            }
            StageKind::Pivot { items, on, grouping } => {
                self.items(items);
                self.expr(on);
                self.grouping(grouping);
            }
            StageKind::Describe => {}
            StageKind::Explode { list, name } => {
                self.expr(list);
                self.name(name, NameRole::Field);
            }
            StageKind::Emit { pairs, clauses } => {
                self.clauses(clauses);
                pairs.iter_mut().for_each(|pair| self.pair(pair));
            }
            StageKind::Reduce { output, grouping, clauses } => {
                self.grouping(grouping);
                self.clauses(clauses);
                match output {
                    ReducerOutput::Fields(items) => self.items(items),
                    ReducerOutput::Pair(pair) => self.pair(pair),
                }
            }
            StageKind::SingleAggregate { function, argument, grouping } => {
                self.name(function, NameRole::Label);
                self.exprs(argument);
                self.grouping(grouping);
            }
            StageKind::Scan { items, frames, per } => {
                self.items(items.iter_mut().chain(per));
                self.exprs(frames.iter_mut().flatten());
            }
            StageKind::Sort(keys) => self.exprs(keys.iter_mut().map(|key| &mut key.value)),
            StageKind::Take { count, per } => {
                self.expr(count);
                self.items(per);
            }
            StageKind::Top { count, by, per } => {
                self.exprs([count, by]);
                self.items(per);
            }
            StageKind::Join { source, on, options, .. } => {
                self.exprs([source].into_iter().chain(on));
                self.options(options);
            }
            StageKind::Union { source, options } | StageKind::Expect { source, options } => {
                self.expr(source);
                self.options(options);
            }
            StageKind::Repeat { count, name, body, until } => {
                self.expr(count);
                self.define(name);
                self.expr(body);
                if let Some(Until::Condition(test)) = until {
                    self.locals.push(Name::unspelled("next".into(), name.span));
                    self.expr(test);
                }
            }
            StageKind::StreamJob { mapper, reducer, part_count } => {
                self.exprs([mapper, reducer].into_iter().chain(part_count));
            }
            StageKind::Partition(Partitioning::By { value, part_count }) => {
                self.exprs([value].into_iter().chain(part_count));
            }
            StageKind::Store { location, .. } => self.location(location),
            StageKind::Plot(plot) => {
                self.items(plot.values.iter_mut().chain(&mut plot.by).chain(&mut plot.per));
                self.exprs(&mut plot.path);
                self.options(&mut plot.options);
            }
            StageKind::Own { name, arguments } => self.call(name, arguments),
        }
    }

    fn name(&mut self, name: &mut Name, role: NameRole) {
        (self.visit)(Part::Name(name, role), &self.locals);
    }

    fn define(&mut self, name: &mut Name) {
        self.name(name, NameRole::Local);
        self.locals.push(name.clone());
    }

    fn fields<'n>(&mut self, names: impl IntoIterator<Item = &'n mut Name>) {
        names.into_iter().for_each(|name| self.name(name, NameRole::Field));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn call(&mut self, name: &mut Name, arguments: &mut [Expr]) {
        self.name(name, NameRole::Function);
        self.exprs(arguments);
    }

    fn items<'i>(&mut self, items: impl IntoIterator<Item = &'i mut Item>) {
        for item in items {
            self.fields(&mut item.name);
            self.expr(&mut item.value);
        }
    }

    fn options(&mut self, options: &mut [(Name, Expr)]) {
        for (name, value) in options {
            self.name(name, NameRole::Label);
            self.expr(value);
        }
    }

    fn location(&mut self, location: &mut Location) {
        self.expr(&mut location.path);
        location.format.iter_mut().for_each(|format| self.name(format, NameRole::Label));
        self.options(&mut location.options);
    }

    fn rejects(&mut self, rejects: Option<&mut Rejects>) {
        if let Some(rejects) = rejects {
            (self.visit)(Part::Span(&mut rejects.span), &self.locals);
            self.location(&mut rejects.location);
        }
    }

    fn selectors(&mut self, selectors: &mut [Selector]) {
        for selector in selectors {
            match selector {
                Selector::Name(name) => self.name(name, NameRole::Field),
                Selector::Pattern(regex) => self.expr(regex),
            }
        }
    }

    fn pattern(&mut self, pattern: &mut FieldPattern) {
        match pattern {
            FieldPattern::Named { name, declared } => {
                self.name(name, NameRole::Field);
                declared.iter_mut().for_each(|ty| self.name(ty, NameRole::Label));
            }
            FieldPattern::Rest(name) => self.name(name, NameRole::Field),
            FieldPattern::Skipped => {}
        }
    }

    fn grouping(&mut self, grouping: &mut Grouping) {
        if let Grouping::By(keys) = grouping {
            self.items(keys);
        }
    }

    fn pair(&mut self, pair: &mut KeyValue) {
        self.exprs([&mut pair.key].into_iter().chain(&mut pair.value));
    }

    fn clauses(&mut self, clauses: &mut [Clause]) {
        for clause in clauses {
            match clause {
                Clause::For { name, list } => {
                    self.expr(list);
                    self.define(name);
                }
                Clause::If(test) => self.expr(test),
            }
        }
    }
}

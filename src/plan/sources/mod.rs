//! Where rows come from: `load`, lists, `range`, names, and pipelines in brackets.

mod declared;
pub(super) mod lineage;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::binder::{Binder, MAX_PLAN_NODES, too_large};
use super::names::{Bound, Definition, Entry, Names, Scope};
use super::rows::{Output, Rows};
use super::{Action, Field, Load, Role};
use crate::data::{Type, Value};
use crate::error::{Error, Kind, Result, Span, nearest};
use crate::expr::{Expr, Operation};
use crate::formats::EXTRA_COLUMNS;
use crate::formats::{Format, Location, Setting};
use crate::syntax::tree::{self, ExprKind};

impl Binder<'_> {
    /// Binds a source or a pipeline that was written among `names`.
    pub(super) fn rows(&mut self, expr: &tree::Expr, names: &Names) -> Result<Rows> {
        self.enter(1, expr.span)?;
        let outer = (std::mem::replace(&mut self.names, names.clone()), self.span, self.tolerant);
        (self.span, self.tolerant) = (expr.span, false);
        let rows = self.with_scalars(|binder| binder.source(expr, names));
        (self.names, self.span, self.tolerant) = outer;
        self.leave();
        rows.and_then(|rows| if rows.size > MAX_PLAN_NODES { Err(too_large(expr.span)) } else { Ok(rows) })
    }

    /// Binds rows, and puts the pipelines that they use as values on their top node.
    pub(super) fn with_scalars(&mut self, bind: impl FnOnce(&mut Self) -> Result<Rows>) -> Result<Rows> {
        let outer = std::mem::take(&mut self.scalars);
        let rows = bind(self);
        let scalars = std::mem::replace(&mut self.scalars, outer);
        let mut rows = rows?;
        if !scalars.is_empty() {
            scalars.iter().for_each(|scalar| scalar.node.visit(&mut |_| rows.size += 1));
            Arc::make_mut(&mut rows.node).scalars.extend(scalars);
        }
        Ok(rows)
    }

    fn source(&mut self, expr: &tree::Expr, names: &Names) -> Result<Rows> {
        match &expr.kind {
            ExprKind::Load(load) => self.load(load),
            ExprKind::Pipeline { source, stages } => self.pipeline(source, stages),
            ExprKind::Name(name) => match names.find(&name.text, false) {
                Some(Entry { definition: Definition::Round(rows), .. }) => Ok((**rows).clone()),
                Some(Entry { definition: Definition::Argument(argument, scope), .. }) => {
                    self.rows(argument, &scope.names)
                }
                Some(entry @ Entry { definition: Definition::Let { is_rows: true, .. }, .. }) => {
                    match self.defined(entry)? {
                        Bound::Rows(rows) => Ok(*rows),
                        Bound::Value(..) => self.items(expr),
                    }
                }
                Some(_) => self.items(expr),
                None => Err(Error::new(format!("nothing is named `{}`", name.text))
                    .at(name.span)
                    .with_help(match nearest(&name.text, names.listed(false)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => {
                        "a pipeline starts with `load \"path\"`, a list, `range(1, 10)`, or a name from `let`"
                            .into()
                    }
                })),
            },
            ExprKind::Call { name, arguments } if names.means_rows(expr) => {
                match names.find(&name.text, true) {
                    Some(entry) => {
                        let (body, scope) = expansion(
                            entry,
                            name,
                            arguments.iter(),
                            &Scope { names: names.clone(), stage: None },
                        )?;
                        self.rows(body, &scope.names)
                    }
                    None => {
                        let bounds =
                            arguments.iter().map(|bound| self.lone_value(bound)).collect::<Result<_>>()?;
                        let [start, end] = range_bounds(bounds, expr.span)?;
                        Ok(Rows::new(
                            Action::Range(start, end),
                            vec![Field::new("n", Type::Number, Role::Visible)],
                            expr.span,
                        ))
                    }
                }
            }
            _ => self.items(expr),
        }
    }

    fn items(&mut self, expr: &tree::Expr) -> Result<Rows> {
        let (list, span) = (self.lone_value(expr)?, expr.span);
        let Some(item) = list.ty.item().filter(|_| list.ty != Type::Auto) else {
            let help = if matches!(list.ty, Type::Text | Type::Auto) {
                "to read a file, put `load` before its path"
            } else {
                "put it in a list to make a row of it: `[…]`"
            };
            return Err(Error::new(format!(
                "rows are needed here, but this is one value of the type {}",
                list.ty
            ))
            .at(span)
            .with_help(help));
        };
        let name = if matches!(item, Type::Text | Type::Null) { "line" } else { "value" };
        let rows = Rows::new(Action::Items(list), vec![Field::new(name, item.clone(), Role::Visible)], span);
        let Type::Record(members) = item else { return Ok(rows) };
        let member = |(name, ty): &(String, Type)| {
            let operands = vec![rows.read(0, span), Expr::constant(Value::text(name), Type::Text, span)];
            Output::new(name, Expr::new(Operation::Index, operands, ty.clone(), span))
        };
        let outputs = members.iter().map(member).collect();
        rows.project(outputs, span, false)
    }

    fn load(&mut self, load: &tree::Load) -> Result<Rows> {
        let mut location = self.location(&load.location)?;
        location.options.extend(declared::text_fields(&load.location)?);
        self.planner.may_load(&location)?;
        let promised = |path: &str| self.planner.promised.iter().any(|stored| may_read(path, stored));
        if paths(&location.path).any(promised) {
            return Err(Error::new("an earlier statement has yet to store this").with_kind(Kind::Incomplete));
        }
        let input = Arc::new(match &self.planner.known_keys {
            Some(known) => known.open(&location),
            None => self
                .planner
                .catalog
                .describe(&location, self.thorough)
                .map_err(|error| error.at(location.span)),
        }?);
        let role =
            if matches!(input.format, Format::Csv | Format::Tsv) { Role::Header } else { Role::Visible };
        let own = input.fields.iter().map(|(name, ty)| Field::new(name, ty.clone(), role));
        let extra_types = [Type::Text, Type::Number, Type::Number];
        let offered =
            EXTRA_COLUMNS.iter().zip(extra_types).map(|(name, ty)| Field::new(name, ty, Role::Offered));
        let origin = Some(input.fields.len() + EXTRA_COLUMNS.len() - 1);
        let mut fields: Vec<_> = own.chain(offered).map(|field| Field { origin, ..field }).collect();
        fields.push(Field::new("origin", Type::Number, Role::Hidden));

        let (sampled, files) = (!input.complete, vec![true; input.files.len()]);
        let mut rows =
            Rows::new(Action::Load(Load { input, number: self.planner.loads, files }), fields, self.span);
        self.planner.loads += 1;
        Arc::make_mut(&mut rows.node).tolerant = load.tolerant;
        self.with_declared_types(Rows { sampled, as_loaded: true, ..rows }, &load.location, load.tolerant)
    }

    pub(super) fn location(&mut self, location: &tree::Location) -> Result<Location> {
        let format = location.format.as_ref().map(|name| {
            Format::ALL.into_iter().find(|format| format.name() == name.text.to_lowercase()).ok_or_else(
                || {
                    Error::new(format!("there is no format `{}`", name.text))
                        .at(name.span)
                        .with_help(format!("the formats are: {}", Format::ALL.map(Format::name).join(", ")))
                },
            )
        });
        let options: Vec<_> =
            location.options.iter().filter(|(name, _)| name.text != declared::TYPES).cloned().collect();
        Ok(Location {
            path: self.known(&location.path, "a path")?,
            format: format.transpose()?,
            options: self.settings(&options)?,
            span: location.path.span,
        })
    }

    pub(super) fn settings(&mut self, options: &[(tree::Name, tree::Expr)]) -> Result<Vec<Setting>> {
        let setting = |(name, value): &(tree::Name, tree::Expr)| {
            Ok(Setting {
                name: name.text.clone(),
                value: self.known(value, "an option")?,
                span: name.span.to(value.span),
            })
        };
        options.iter().map(setting).collect()
    }
}

/// The body of a script's function, and the scope in which its parameters are these arguments.
pub(super) fn expansion<'a, 'b>(
    entry: &'a Entry,
    name: &tree::Name,
    arguments: impl Iterator<Item = &'b tree::Expr> + Clone,
    caller: &Scope,
) -> Result<(&'a tree::Expr, Scope)> {
    let Definition::Function { parameters, body } = &entry.definition else {
        unreachable!("only a `fn` is passed")
    };
    if arguments.clone().count() != parameters.len() {
        let written: Vec<_> = parameters.iter().map(|parameter| parameter.text.as_str()).collect();
        return Err(Error::new(format!(
            "`{}` is given {} arguments, but takes {}",
            name.text,
            arguments.count(),
            parameters.len()
        ))
        .at(name.span)
        .with_help(format!("it is defined as `{}({})`", name.text, written.join(", "))));
    }
    let mut outer = entry.outer.clone();
    outer.call = caller.names.site(name.span);
    outer.rounds = caller.names.rounds.clone();
    let names = parameters.iter().zip(arguments).fold(outer, |names, (parameter, argument)| {
        names.with(&parameter.text, Definition::Argument(argument.clone(), caller.clone()))
    });
    Ok((body, Scope { names, stage: None }))
}

pub(super) fn range_bounds(bounds: Vec<Expr>, span: Span) -> Result<[Expr; 2]> {
    match <[Expr; 2]>::try_from(bounds) {
        Ok(bounds) if bounds.iter().all(|bound| matches!(bound.ty, Type::Number | Type::Auto)) => {
            Ok(bounds.map(|bound| bound.converted(&Type::Number)))
        }
        _ => Err(Error::new("`range` takes two whole numbers")
            .at(span)
            .with_help("`range(1, 10)` counts from 1 to 9")),
    }
}

pub(super) fn paths(path: &Value) -> impl Iterator<Item = &str> {
    path.as_list().unwrap_or(std::slice::from_ref(path)).iter().filter_map(Value::as_text)
}

/// Whether a path or glob could take in what is stored at another path, judging by the names alone.
fn may_read(path: &str, stored: &Path) -> bool {
    let steps = |path: &Path| {
        let mut steps = PathBuf::new();
        for step in std::path::absolute(path).unwrap_or_default().components() {
            if step != Component::ParentDir || !steps.pop() {
                steps.push(step);
            }
        }
        steps
    };
    let fits = |(wanted, there): (&std::ffi::OsStr, &std::ffi::OsStr)| {
        wanted == there
            || glob::Pattern::new(&wanted.to_string_lossy())
                .is_ok_and(|pattern| pattern.matches(&there.to_string_lossy()))
    };
    steps(Path::new(path)).iter().zip(&steps(stored)).all(fits)
}

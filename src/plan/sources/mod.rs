//! Where rows come from: `load`, lists, `range`, names, and pipelines in brackets.

mod declared;

use std::sync::Arc;

use super::binder::{BindFailure, BindResult, Binder};
use super::expansion::Called;
use super::limits::{MAX_PLAN_NODES, too_large};
use super::names::{Definition, Names};
use super::rows::{NamedExpr, ORIGIN, PartialPlan};
use super::{Action, Field, Load, Planner, Role};
use crate::data::Type;
use crate::error::{Error, Misuse, Result, Span};
use crate::expr::Expr;
use crate::expr::build::member;
use crate::formats::{ExtraColumn, Format, FormatOption, Input, Location};
use crate::platform::{HELP_USE_COMMAND, IN_BROWSER};
use crate::storage::{Access, STANDARD_INPUT, paths};
use crate::syntax::tree::{self, ExprKind};
use crate::wording::closest_name;

impl Binder<'_> {
    /// Binds a source or a pipeline, which can see `names`.
    pub fn bind_rows(&mut self, expr: &tree::Expr, names: &Names) -> BindResult<PartialPlan> {
        self.budget.enter(expr.span)?;
        let rows = self.bind_rows_with(expr.span, names, |binder| binder.bind_source(expr, names));
        self.budget.leave();
        rows
    }

    /// Runs `bind` for rows that have nothing to do with the stage around them.
    pub fn bind_rows_with(
        &mut self,
        span: Span,
        names: &Names,
        bind: impl FnOnce(&mut Self) -> BindResult<PartialPlan>,
    ) -> BindResult<PartialPlan> {
        let outer_names = std::mem::replace(&mut self.names, names.clone());
        let outer_span = std::mem::replace(&mut self.span, span);
        let outer_has_try = std::mem::replace(&mut self.has_try, false);
        let rows = self.with_scalars(bind);
        self.names = outer_names;
        self.span = outer_span;
        self.has_try = outer_has_try;
        let rows = rows?;
        if rows.size > MAX_PLAN_NODES { Err(too_large(span).into()) } else { Ok(rows) }
    }

    /// Runs `bind`, and notes on the top node of its rows which scalars it has read.
    pub fn with_scalars(
        &mut self,
        bind: impl FnOnce(&mut Self) -> BindResult<PartialPlan>,
    ) -> BindResult<PartialPlan> {
        let outer = std::mem::take(&mut self.scalars);
        let rows = bind(self);
        let scalars = std::mem::replace(&mut self.scalars, outer);
        Ok(rows?.with_scalars(scalars))
    }

    fn bind_source(&mut self, expr: &tree::Expr, names: &Names) -> BindResult<PartialPlan> {
        match &expr.kind {
            ExprKind::Load(load) => self.bind_load(load),
            ExprKind::Name(name) => {
                let entry = names.meaning(name).ok_or_else(|| unknown_source(name, names))?;
                match &entry.definition {
                    Definition::Round(rows) => Ok(rows.clone()),
                    Definition::Argument { value, scope, cache, .. } => {
                        self.cached_rows(cache, |binder| binder.bind_rows(value, &scope.names))
                    }
                    Definition::Table => Ok(self.input_as_rows(self.planner.tables[&entry.name].clone())),
                    Definition::Input(input) => self.input_rows(input),
                    Definition::Let { is_rows: true, .. } => Ok(self.bind_let(entry)?.rows.clone()),
                    _ => self.list_items(expr),
                }
            }
            ExprKind::Call { name, arguments }
                if name.text == "range" && matches!(names.called(name, |_| false), Called::BuiltIn(_)) =>
            {
                self.range(arguments, expr.span)
            }
            _ if names.means_rows(expr) => {
                let pipeline = self.flatten(expr, names)?;
                self.pipeline(&pipeline)
            }
            _ => self.list_items(expr),
        }
    }

    fn range(&mut self, arguments: &[tree::Expr], span: Span) -> BindResult<PartialPlan> {
        let bounds =
            arguments.iter().map(|bound| self.value_without_row(bound)).collect::<BindResult<_>>()?;
        let [start, end] = range_bounds(bounds, span)?;
        let fields = vec![Field::new("n", Type::Number, Role::Visible)];
        Ok(PartialPlan::new(Action::Range(start, end), fields, span))
    }

    /// A row for each item of a list. If the items are records, their members become the fields.
    fn list_items(&mut self, expr: &tree::Expr) -> BindResult<PartialPlan> {
        let span = expr.span;
        let list = self.value_without_row(expr)?;
        let item = match list.ty.item() {
            Some(item) if list.ty != Type::Auto => item,
            _ => return Err(not_rows(&list.ty).at(span).into()),
        };
        let name = if matches!(item, Type::Text | Type::Null) { "line" } else { "value" };
        let rows =
            PartialPlan::new(Action::Items(list), vec![Field::new(name, item.clone(), Role::Visible)], span);
        let Type::Record(members) = item else { return Ok(rows) };
        let read_member =
            |(name, ty): &(String, Type)| NamedExpr::new(name, member(rows.column_expr(0, span), name, ty));
        let outputs = members.iter().map(read_member).collect();
        Ok(rows.project(outputs, span, false)?)
    }

    fn bind_load(&mut self, load: &tree::Load) -> BindResult<PartialPlan> {
        let mut location = self.location(&load.location)?;
        location.options.extend(declared::text_fields(&load.location)?);
        self.check_loadable(&location)?;
        let described = self.planner.catalog.describe(&location, self.scans_all_json_keys);
        let input = described.map_err(|error| error.at(location.span))?;
        let mut rows = self.input_as_rows(Arc::new(input));
        Arc::make_mut(&mut rows.node).has_try = load.has_try;
        let convert =
            |binder: &mut Self, rows| binder.with_declared_types(rows, &load.location, load.has_try);
        match &load.rejects {
            Some(rejects) => self.load_with_rejects(rows, convert, rejects),
            None => Ok(convert(self, rows)?),
        }
    }

    fn input_as_rows(&mut self, input: Arc<Input>) -> PartialPlan {
        let role = if input.format.has_header() { Role::VisibleFromHeader } else { Role::Visible };
        let mut fields: Vec<_> =
            input.fields.iter().map(|(name, ty)| Field::new(name, ty.clone(), role)).collect();
        for extra in ExtraColumn::NAMEABLE_BY_SCRIPT {
            fields.push(Field::new(extra.name(), extra.ty(), Role::Metadata));
        }
        let origin_column = input.column_of(ExtraColumn::Origin);
        for field in &mut fields {
            field.origin_column = Some(origin_column);
        }
        fields.push(Field::new(ORIGIN, Type::Number, Role::Hidden));

        let has_sampled_fields = !input.complete;
        let files = vec![true; input.files.len()];
        let action = Action::Load(Load { input, number: self.planner.load_count, is_file_wanted: files });
        self.planner.load_count += 1;
        let mut rows = PartialPlan::new(action, fields, self.span);
        rows.has_sampled_fields = has_sampled_fields;
        rows.is_row_per_record = true;
        rows
    }

    /// Checks a location before anything there is opened.
    fn check_loadable(&self, location: &Location) -> BindResult<()> {
        let Planner { catalog, pending_outputs, is_interactive, .. } = &*self.planner;
        if *is_interactive && paths::texts(&location.path).any(|path| path == STANDARD_INPUT) {
            return Err(Error::new(
                "the REPL reads your statements from standard input, so it cannot be loaded",
            )
            .at(location.span)
            .with_help("save the data in a file, or pipe it into `mrflow run -e '…'`")
            .into());
        }
        let is_standard_input = |path: &str| [STANDARD_INPUT, "/dev/stdin"].contains(&path);
        if self.planner.script_is_standard_input && paths::texts(&location.path).any(is_standard_input) {
            return Err(Error::new("the script came from standard input, so no data is left there to load")
                .at(location.span)
                .with_help("save the script or the data in a file, or give the script after -e")
                .into());
        }
        if IN_BROWSER && paths::texts(&location.path).any(is_standard_input) {
            return Err(Error::new("a browser cannot read standard input")
                .at(location.span)
                .with_help(format!("add the data as a file, or {HELP_USE_COMMAND}"))
                .into());
        }
        self.check_access(location, Access::Load)?;
        let is_pending = |path: &str| pending_outputs.iter().any(|stored| catalog.may_read(path, stored));
        if paths::texts(&location.path).any(is_pending) { Err(BindFailure::PendingOutput) } else { Ok(()) }
    }

    pub fn check_access(&self, location: &Location, access: Access) -> Result<()> {
        for path in paths::texts(&location.path) {
            self.planner.catalog.check_access(path, access).map_err(|error| error.at(location.span))?;
        }
        Ok(())
    }

    /// Evaluates the path, format and options of a `load` or `store`.
    pub fn location(&mut self, location: &tree::Location) -> BindResult<Location> {
        let path = self.constant_value(&location.path, "a path")?;
        let format = location.format.as_ref().map(format_named).transpose()?;
        let options: Vec<_> =
            location.options.iter().filter(|(name, _)| name.text != declared::TYPES).cloned().collect();
        Ok(Location { path, format, options: self.format_options(&options)?, span: location.path.span })
    }

    pub fn format_options(&mut self, options: &[(tree::Name, tree::Expr)]) -> BindResult<Vec<FormatOption>> {
        let mut settings = Vec::new();
        for (name, written) in options {
            let value = self.constant_value(written, "an option")?;
            settings.push(FormatOption { name: name.text.clone(), value, span: name.span.to(written.span) });
        }
        Ok(settings)
    }
}

fn format_named(name: &tree::Name) -> Result<Format> {
    Format::named(&name.text.to_lowercase()).ok_or_else(|| {
        let names: Vec<_> = Format::all().map(Format::name).collect();
        Error::new(format!("there is no format `{}`", name.text))
            .at(name.span)
            .with_help(format!("the formats are: {}", names.join(", ")))
    })
}

fn unknown_source(name: &tree::Name, names: &Names) -> Error {
    if let Some(error) = names.missing_from_library(name) {
        return error;
    }
    let help = match closest_name(&name.text, names.defined(false)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "a pipeline starts with `load \"path\"`, a list, `range(1, 10)`, or a name from `let`".into(),
    };
    Error::new(format!("nothing is named `{}`", name.text))
        .with_misuse(Misuse::UnknownName)
        .at(name.span)
        .with_help(help)
}

fn not_rows(ty: &Type) -> Error {
    let help = if matches!(ty, Type::Text | Type::Auto) {
        "to read a file, put `load` before its path"
    } else {
        "to make a row from it, put it in a list: `[…]`"
    };
    Error::new(format!("rows are needed here, but this is one value of the type {ty}")).with_help(help)
}

pub fn range_bounds(bounds: Vec<Expr>, span: Span) -> Result<[Expr; 2]> {
    match <[Expr; 2]>::try_from(bounds) {
        Ok(bounds) if bounds.iter().all(|bound| matches!(bound.ty, Type::Number | Type::Auto)) => {
            Ok(bounds.map(|bound| bound.convert_to(&Type::Number)))
        }
        _ => Err(Error::new("`range` takes two whole numbers")
            .at(span)
            .with_help("`range(1, 10)` counts from 1 to 9")),
    }
}

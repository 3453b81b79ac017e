//! The stages that take a field apart: `split`, `fields`, `parse` and `explode`.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::functions::FunctionProperty;
use crate::functions::tokens::Separator;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::names::name_expr;
use crate::plan::quoted_regex::refuse_quoted_regex;
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan};
use crate::plan::{Action, Field, Role, Step};
use crate::syntax::tree::{self, FieldPattern, Name};

impl Binder<'_> {
    pub fn split(
        &mut self,
        rows: PartialPlan,
        field: Option<&Name>,
        separator: Option<&tree::Expr>,
        name: Option<&Name>,
    ) -> BindResult<PartialPlan> {
        // In `split comma`, the name may be a `let` or `param` that holds the separator.
        if let (Some(field), None) = (field, separator)
            && self.names.meaning(field).is_some()
            && !self.names.is_row_argument(field)
            && rows.find_exact(&field.text).is_none()
        {
            return self.split(rows, None, Some(&name_expr(field)), name);
        }
        let (text_column, text) = self.text_field(&rows, field, "split FIELD on …")?;
        let tokenize = Operation::Tokenize(self.separator(separator)?);
        let pieces = Expr::new(tokenize, vec![text.clone()], Type::list_of(Type::Text), self.span);
        let name = name.map_or("key", |name| &name.text);
        let rows = self.add_hidden_columns(rows, Step::Explode(pieces), &text, [(name, Type::Text)]);
        let piece = NamedExpr::new(name, rows.column_expr(rows.fields().len() - 1, self.span));
        let rows = self.replace_field(rows, text_column, vec![piece])?;
        Ok(PartialPlan { key: DefaultKey::Field(name.into()), key_alias: Some(name.into()), ..rows })
    }

    pub fn fields(
        &mut self,
        rows: PartialPlan,
        patterns: &[FieldPattern],
        field: Option<&Name>,
        separator: Option<&tree::Expr>,
    ) -> BindResult<PartialPlan> {
        let (text_column, text) = self.text_field(&rows, field, "fields … from FIELD")?;
        let rest = matches!(patterns.last(), Some(FieldPattern::Rest(_)));
        let step = Step::Fields { text: text.clone(), separator: self.separator(separator)?, rest };
        let pieces = patterns.iter().map(|pattern| match pattern {
            FieldPattern::Named { name, .. } => (name.text.as_str(), Type::Auto),
            FieldPattern::Skipped => ("_", Type::Auto),
            FieldPattern::Rest(name) => (name.text.as_str(), Type::list_of(Type::Auto)),
        });
        let first = rows.fields().len();
        let rows = self.add_hidden_columns(rows, step, &text, pieces);
        let mut outputs = Vec::new();
        for (index, pattern) in (first..).zip(patterns) {
            let (FieldPattern::Named { name, .. } | FieldPattern::Rest(name)) = pattern else { continue };
            let mut piece = rows.column_expr(index, name.span);
            if let FieldPattern::Named { declared: Some(ty), .. } = pattern {
                piece = piece.convert_to(&Type::from_name(&ty.text).map_err(|error| error.at(ty.span))?);
            }
            outputs.push(NamedExpr::new(&name.text, piece));
        }
        Ok(self.replace_field(rows, text_column, outputs)?)
    }

    pub fn parse(
        &mut self,
        rows: PartialPlan,
        field: Option<&Name>,
        pattern: &tree::Expr,
    ) -> BindResult<PartialPlan> {
        let (text_column, text) = self.text_field(&rows, field, "parse FIELD with …")?;
        let needs_groups = || {
            Error::new("`parse` needs a regex with named groups")
                .at(pattern.span)
                .with_help("name each part to keep, as in `/(?<ip>\\S+) (?<path>\\S+)/`")
        };
        let Value::Regex(regex) = self.constant_value(pattern, "the regex of `parse`")? else {
            return Err(needs_groups().into());
        };
        let (groups, names): (Vec<_>, Vec<_>) =
            regex.capture_names().enumerate().filter_map(|(group, name)| Some((group, name?))).unzip();
        if groups.is_empty() {
            return Err(needs_groups().into());
        }
        let first = rows.fields().len();
        let step = Step::Parse { text: text.clone(), regex: regex.clone(), groups };
        let rows = self.add_hidden_columns(rows, step, &text, names.iter().map(|&name| (name, Type::Auto)));
        let read_group = |(index, name)| NamedExpr::new(name, rows.column_expr(index, pattern.span));
        let outputs = (first..).zip(names).map(read_group).collect();
        Ok(self.replace_field(rows, text_column, outputs)?)
    }

    pub fn explode(&mut self, rows: PartialPlan, list: &tree::Expr, name: &Name) -> BindResult<PartialPlan> {
        let list = self.expr_binder(&rows).bind_list(list)?;
        // In `explode tags as tags`, the item replaces the list.
        let replaced = rows.find_exact(&name.text).filter(|index| list.fields().contains(index));
        self.add_row_for_each_item(rows, "explode", list, name, replaced)
    }

    /// The `for` of an `emit`. Its name hides a field that has the same name.
    pub fn for_each_item(
        &mut self,
        rows: PartialPlan,
        list: &tree::Expr,
        name: &Name,
    ) -> BindResult<PartialPlan> {
        let list = self.expr_binder(&rows).bind_list(list)?;
        let replaced = rows.find_exact(&name.text);
        self.add_row_for_each_item(rows, "for", list, name, replaced)
    }

    fn add_row_for_each_item(
        &mut self,
        rows: PartialPlan,
        word: &str,
        list: Expr,
        name: &Name,
        replaced: Option<usize>,
    ) -> BindResult<PartialPlan> {
        let item = list.ty.item().ok_or_else(|| {
            Error::new(format!("`{word}` needs a list, not {}", list.ty))
                .at(list.span)
                .with_help("make a list from text with `split(x, \",\")`")
        })?;
        let list = list.convert_to(&Type::list_of(item.clone()));
        let rows =
            self.add_hidden_columns(rows, Step::Explode(list.clone()), &list, [(name.text.as_str(), item)]);
        let output = NamedExpr::new(&name.text, rows.column_expr(rows.fields().len() - 1, name.span));
        let rows = self.replace_field(rows, replaced, vec![output])?;
        Ok(PartialPlan { key: DefaultKey::Unclear("`explode` gives rows no key".into()), ..rows })
    }

    /// The position of the field to take apart, and its value as text. If the script names no field, this is
    /// `line`, or else the only field. An argument that is an expression has no position.
    fn text_field(
        &mut self,
        rows: &PartialPlan,
        name: Option<&Name>,
        usage: &str,
    ) -> BindResult<(Option<usize>, Expr)> {
        let span = name.map_or(self.span, |name| name.span);
        let column = |index| rows.column_expr(index, span);
        let field = match (name, rows.find_exact("line")) {
            (Some(name), _) if self.names.is_row_argument(name) => self.value(rows, &name_expr(name))?,
            (Some(name), _) => column(self.field(rows, name)?),
            (None, Some(line)) => column(line),
            (None, None) => {
                self.require_all_fields(rows);
                let [only] = rows.visible_columns()[..] else {
                    let message = "the rows have no field `line`, so it is unclear which field to split";
                    let help = format!("write `{usage}` with one of: {}", rows.field_list());
                    return Err(Error::new(message).with_help(help).into());
                };
                column(only)
            }
        };
        if !matches!(field.ty, Type::Text | Type::Auto | Type::Null) {
            let help = if field.ty.item().is_some() {
                "for a row per item of a list, use `explode`"
            } else {
                "convert it to text first: `set x = text(x)`"
            };
            let message = format!("only text can be split, and `{field}` is {}", field.ty);
            return Err(Error::new(message).at(field.span).with_help(help).into());
        }
        Ok((field.as_field(), field.convert_to(&Type::Text)))
    }

    fn separator(&mut self, written: Option<&tree::Expr>) -> BindResult<Separator> {
        let Some(written) = written else { return Ok(Separator::WhiteSpace) };
        match self.constant_value(written, "a separator")? {
            Value::Text(text, _) if !text.is_empty() => {
                refuse_quoted_regex(&text, FunctionProperty::Splits, written.span)?;
                Ok(Separator::Text(text.to_string()))
            }
            Value::Regex(regex) => Ok(Separator::Regex(regex)),
            _ => Err(Error::new("a separator must be a regex, or text that is not empty")
                .at(written.span)
                .with_help("for a row per character, write `explode chars(line) as letter`")
                .into()),
        }
    }

    /// Adds a step that appends columns computed from `made_from`. They are hidden until `replace_field` makes them
    /// fields.
    pub fn add_hidden_columns<'n>(
        &self,
        mut rows: PartialPlan,
        step: Step,
        made_from: &Expr,
        added: impl IntoIterator<Item = (&'n str, Type)>,
    ) -> PartialPlan {
        if matches!(step, Step::Explode(_)) {
            rows.is_row_per_record = false;
        }
        let mut fields = rows.fields().to_vec();
        for (name, ty) in added {
            fields.push(Field { origin_column: made_from.origin(), ..Field::new(name, ty, Role::Hidden) });
        }
        self.add_node(rows, Action::Step(step), fields)
    }

    /// Puts new fields where the visible field `replaced` was, or at the end if there is no such field.
    fn replace_field(
        &self,
        rows: PartialPlan,
        replaced: Option<usize>,
        added: Vec<NamedExpr>,
    ) -> Result<PartialPlan> {
        let mut outputs = rows.keep_visible_fields(self.span);
        match rows.node.visible().position(|(index, _)| Some(index) == replaced) {
            Some(position) => {
                outputs.splice(position..=position, added);
            }
            None => outputs.extend(added),
        }
        self.project(rows, outputs)
    }
}
